/* Whether a program can take the probe. Probes and the recorder share this. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    PROGRAM_PATH_SIZE = 4096
};

enum program_kind {
    PROGRAM_TRACEABLE, /* or not a program at all, which exec will say */
    PROGRAM_STATIC,    /* or Go, which makes its own system calls however it is linked */
    PROGRAM_FOREIGN,   /* for another processor or C library */
    PROGRAM_PRIVILEGED,
};

/* Looks for a program as execvp does. `search` may be NULL. */
bool program_find(const char *name, const char *search, char path[PROGRAM_PATH_SIZE]);
/* A script is judged by its interpreter. */
enum program_kind program_kind(const char *path);
/* Go makes its own system calls, so it counts as static however it is linked. */
bool program_is_go(const char *path);
/* Whether a module is the C or C++ library, or the loader. */
bool program_is_runtime(const char *path);
/* A notice's kind, for all but PROGRAM_TRACEABLE. */
const char *program_notice(enum program_kind kind);
#define PROGRAM_NOTICE_NO_PROBE "programs not recorded, since they could not load the probe"
/* Whether a program or library was built with -fpatchable-function-entry. */
bool program_is_patchable(const char *path);
