#include "probes/abi/syslog.h"

#include "probes/abi/kernel.h"
#include "probes/abi/logs.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    PRIORITY_MOST = 191,
    DEFAULT_LEVEL = 6, /* the journal's */
    LENGTH_SIZE = 8,
};

/* Takes "<30>" off, and gives that number; or -1. */
static int take_priority(struct text *text)
{
    int priority = 0;
    size_t at = 1;
    if (!text_starts(*text, TEXT("<")))
        return -1;
    for (; at < text->size && at <= 3 && is_digit(text->data[at]); at++)
        priority = priority * 10 + text->data[at] - '0';
    if (at == 1 || at == text->size || text->data[at] != '>' || priority > PRIORITY_MOST)
        return -1;
    *text = text_after(*text, at + 1);
    return priority;
}

/* The name of a field may be sent as a part of its own, or be longer than the head. */
static bool starts_with_field(struct text text)
{
    size_t size = 0;
    for (; size < text.size && size < SYSLOG_HEAD_SIZE; size++) {
        char c = text.data[size];
        if (c == '=' || c == '\n')
            break;
        if (!(c >= 'A' && c <= 'Z') && c != '_' && !(size && is_digit(c)))
            return false;
    }
    return size > 1;
}

bool syslog_may_be(struct text head)
{
    return take_priority(&head) >= 0 || starts_with_field(head);
}

/* All zero if it has none. */
static struct sockaddr_un peer_of(int socket)
{
    struct sockaddr_un peer = {0};
    KERNEL(getpeername, socket, &peer, &(socklen_t){sizeof peer});
    return peer;
}

static bool path_ends(const struct sockaddr_un *address, struct text end)
{
    struct text path = {address->sun_path, strnlen(address->sun_path, sizeof address->sun_path)};
    return address->sun_family == AF_UNIX && text_ends(path, end);
}

/* A datagram that begins with a priority is for some syslog daemon, wherever that listens. */
bool syslog_is_sent_on(int socket, const struct sockaddr_un *to, struct text head)
{
    struct sockaddr_un address = to ? *to : peer_of(socket);
    if (take_priority(&head) < 0)
        return path_ends(&address, TEXT("/journal/socket"));
    int type = 0;
    if (KERNEL(getsockopt, socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}))
        return to || errno == EBADF;
    bool is_pair = !to && address.sun_family == AF_UNIX && !*address.sun_path;
    return type == SOCK_DGRAM ? !is_pair : path_ends(&address, TEXT("log"));
}

bool syslog_takes_all_of(int socket)
{
    struct sockaddr_un peer = peer_of(socket);
    return path_ends(&peer, TEXT("/journal/stdout"));
}

static char *put(char *line, struct text text)
{
    return text.size ? mempcpy(line, text.data, text.size) : line;
}

size_t syslog_heading(unsigned priority, struct text tag, char *line)
{
    static const char levels[][9] = {"emerg ",   "alert ",  "crit ", "err ",
                                     "warning ", "notice ", "info ", "debug "};
    char *end = put(put(line, text_of(levels[priority % 8])), tag);
    return (size_t)(put(end, tag.size ? TEXT(": ") : NO_TEXT) - line);
}

static size_t write_line(unsigned priority, struct text tag, struct text text, char *line)
{
    while (text.size && (text.data[text.size - 1] == '\n' || !text.data[text.size - 1]))
        text.size--;
    char *end = put(line + syslog_heading(priority, tag, line), text);
    return (size_t)(stpcpy(end, "\n") - line);
}

static struct text take_until(struct text *text, char end)
{
    const char *found = text->size ? memchr(text->data, end, text->size) : NULL;
    struct text taken = found ? text_between(text->data, found) : *text;
    *text = text_after(*text, taken.size + 1);
    return taken;
}

/* As in "Jan  1 05:25:04 ". */
static bool starts_with_time(struct text text)
{
    static const char shape[] = "??? ?0 00:00:00 ";
    for (size_t i = 0; shape[i]; i++)
        if (i == text.size || (shape[i] == '0' ? !is_digit(text.data[i])
                                               : shape[i] != '?' && shape[i] != text.data[i]))
            return false;
    return true;
}

/* RFC 5424 has the version, time, host, program, process, kind and structured data first, each of
 * which is a hyphen if it is not known. */
static size_t line_of_syslog(unsigned priority, struct text text, char *line)
{
    struct text rest = text, tag = NO_TEXT;
    bool has_version = text_equal(take_until(&rest, ' '), TEXT("1"));
    struct text time = take_until(&rest, ' ');
    if (has_version && (text_equal(time, TEXT("-")) || (time.size > 19 && time.data[10] == 'T'))) {
        take_until(&rest, ' ');
        tag = take_until(&rest, ' ');
        take_until(&rest, ' ');
        take_until(&rest, ' ');
        text = text_after(rest, text_starts(rest, TEXT("- ")) ? 2 : 0);
        text = text_after(text, text_starts(text, TEXT("\xef\xbb\xbf")) ? 3 : 0);
    } else if (starts_with_time(text)) {
        text = text_after(text, strlen("Jan  1 05:25:04 "));
    }
    return write_line(priority, text_equal(tag, TEXT("-")) ? NO_TEXT : tag, text, line);
}

/* A field is "NAME=value\n", or "NAME\n" and then a value with its length before it. */
static struct text take_field(struct text *fields, struct text *name)
{
    struct text value = take_until(fields, '\n');
    size_t whole = value.size;
    *name = take_until(&value, '=');
    if (name->size < whole || fields->size < LENGTH_SIZE)
        return value;
    uint64_t size = 0;
    for (int i = LENGTH_SIZE; i--;)
        size = size << 8 | (unsigned char)fields->data[i];
    value = text_after(*fields, LENGTH_SIZE);
    value.size = size < value.size ? size : value.size;
    *fields = text_after(*fields, LENGTH_SIZE + value.size + 1);
    return value;
}

static size_t line_of_journal(struct text fields, char *line)
{
    struct text text = NO_TEXT, tag = NO_TEXT, name;
    unsigned level = DEFAULT_LEVEL;
    bool has_text = false;
    while (fields.size) {
        struct text value = take_field(&fields, &name);
        if (text_equal(name, TEXT("MESSAGE")) && !has_text) {
            text = value;
            has_text = true;
        } else if (text_equal(name, TEXT("SYSLOG_IDENTIFIER"))) {
            tag = value;
        } else if (text_equal(name, TEXT("PRIORITY")) && value.size == 1 && is_digit(*value.data)) {
            level = (unsigned)(*value.data - '0');
        }
    }
    return has_text ? write_line(level, tag, text, line) : 0;
}

size_t syslog_line(struct text message, char *line)
{
    int priority = take_priority(&message);
    return priority < 0 ? line_of_journal(message, line)
                        : line_of_syslog((unsigned)priority, message, line);
}

bool syslog_is_second_try(uint64_t *last_failure, struct text line, bool has_failed)
{
    uint64_t hash = has_failed || *last_failure ? log_hash(line) : 0;
    bool is_second = *last_failure && *last_failure == hash && !has_failed;
    *last_failure = has_failed ? hash : 0;
    return is_second;
}
