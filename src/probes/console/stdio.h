/* What the files that capture stdio share. */
#pragma once

#include "probes/console/console.h"

#include <stdarg.h>
#include <stdio.h>

#define WITH_REST(last, call) \
    va_list rest;             \
    va_start(rest, last);     \
    int result = call;        \
    va_end(rest);             \
    return result

/* Whether what is put in the stream's buffer is worth claiming. */
bool stdio_is_watched(FILE *file);
/* Claims what has been added to the buffer of such a stream, which the caller has locked. */
void stdio_claim(FILE *file);
/* These bytes went through stderr, and are not to be recorded again as a fatal message. */
void last_words_saw(const char *bytes, size_t size);
