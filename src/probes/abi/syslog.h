/* Messages to syslog (RFC 3164 and RFC 5424) and to the journal (its native protocol), as lines of
 * the stream RAW_STREAM_SYSLOG. Probes and the recorder share this. */
#pragma once

#include "base/text.h"

#include <sys/un.h>

enum {
    SYSLOG_HEAD_SIZE = 16,           /* as much as syslog_may_be looks at */
    SYSLOG_MESSAGE_MOST = 256 << 10, /* more than a socket takes by default */
    SYSLOG_LINE_SLACK = 32,          /* how much longer than its message a line may be */
};

/* Whether bytes that are sent on a socket begin as a message does. This makes no system call. */
bool syslog_may_be(struct text head);
/* Whether such bytes are one, on this socket of the caller's. `to` is the address that was given
 * with them, or NULL. A socket of -1 is one that is closed, or that cannot be asked. */
bool syslog_is_sent_on(int socket, const struct sockaddr_un *to, struct text head);
/* Whether all that is written to the socket goes to the journal, as under systemd-cat. */
bool syslog_takes_all_of(int socket);

/* Writes "LEVEL TAG: TEXT\n" with a NUL, and gives its size; 0 if the bytes are no message. */
size_t syslog_line(struct text message, char *line);
/* Writes the "LEVEL TAG: " alone. The tag may be empty. */
size_t syslog_heading(unsigned priority, struct text tag, char *line);

/* A library that fails to send a message connects again, and sends it once more. `last_failure`
 * is the sender's to keep, and 0 at first. */
bool syslog_is_second_try(uint64_t *last_failure, struct text line, bool has_failed);
