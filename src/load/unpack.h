/* The files of an archive, in a private directory for as long as they are being loaded. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

struct unpacked {
    char *directory;
    ARRAY(char *) paths; /* of the traces, which are files or directories */
    ARRAY(char *) names; /* of the same, for messages: the archive's, and their own within it */
    int64_t others;      /* files that are no trace */
    char *first_other;   /* its name within the archive */
    bool is_damaged;
};

struct input;
/* `input` is open on an archive. Call unpacked_remove even if this sets its error. */
void unpack(struct input *input, const char *place, struct unpacked *unpacked);
void unpacked_remove(struct unpacked *unpacked);
