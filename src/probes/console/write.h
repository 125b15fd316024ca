/* What the files that capture system calls share. */
#pragma once

#include "probes/console/console.h"

/* With its version, a name is the C library's own and not a sanitizer's. */
#ifdef __x86_64__
#define GLIBC_FIRST "GLIBC_2.2.5"
#else
#define GLIBC_FIRST "GLIBC_2.17"
#endif

/* Any function of the C library that stands for a system call takes its arguments as this does. */
typedef long system_function(long, long, long, long, long, long);

struct system_call {
    long number;
    system_function *function; /* NULL to make the call by its number */
    long arguments[6];
};

long system_call_make(const struct system_call *call);

/* Each makes a call, and records what it puts on the console. The first is for bytes in memory,
 * and the second for those that the kernel copies from another descriptor. */
long console_write(const struct system_call *call);
long console_copy(const struct system_call *call);
/* As console_write, but trusts what the descriptor was last seen to be. */
long console_write_if_likely(const struct system_call *call);
/* Makes a call that sends on a socket, and records it if it is for syslog or the journal. */
long syslog_send(const struct system_call *call);

/* Whether the program's memory can be read. */
bool is_readable(const void *start, size_t size);
bool are_readable(const struct iovec *parts, int count);

/* Whether the writes that the C library makes for itself come to console_write. */
extern __attribute__((visibility("hidden"))) bool inner_writes_are_taken;

/* Reports that a function's output is lost, unless they do. */
void tell_of_missing(const char *function);

/* Records glibc's fatal message, if there is a new one. */
void last_words_look(void);
