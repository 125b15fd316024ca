/* Whole reads and writes, and files that appear only once they are complete. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* False, with errno set, unless every byte was moved. */
bool write_at(int fd, const void *bytes, size_t size, int64_t offset);
bool read_at(int fd, void *bytes, size_t size, int64_t offset);

/* `input` may be "-", for standard input. */
bool is_same_file(const char *input, const char *output);

/* $TMPDIR, or /tmp; or where even that cannot be written, the current directory. */
const char *temporary_directory(void);

/* Removes a file or an empty directory if the program exits or is interrupted first. The latest
 * goes first. `path` must last until it is forgotten. */
void remove_on_exit(const char *path);
void forget_on_exit(const char *path);

/* A file, readable by its owner alone, being written beside the place where it will be. */
struct draft {
    char *path;
    int fd;
};

/* Whether a draft could take that name. */
bool draft_can_become(const char *path, bool replace, struct error *error);
bool draft_open(struct draft *draft, const char *path, struct error *error);
/* Gives the draft its name or, if `error` is set already, removes it. */
bool draft_close(struct draft *draft, const char *path, bool replace, struct error *error);
