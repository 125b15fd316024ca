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

/* Whether the writes that the C library makes for itself come to console_write. */
extern __attribute__((visibility("hidden"))) bool inner_writes_are_taken;

/* Records glibc's fatal message, if there is a new one. */
void last_words_look(void);
