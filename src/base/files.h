/* Whole reads and writes, and files that appear only once they are complete. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* False, with errno set, unless every byte was moved. */
bool write_at(int fd, const void *bytes, size_t size, int64_t offset);
bool read_at(int fd, void *bytes, size_t size, int64_t offset);

/* Moves a descriptor, which may be -1, clear of the standard three. It is closed on exec. */
int set_apart(int fd);
/* Closes each descriptor above those three that is not wanted. */
void close_others(bool (*is_wanted)(int fd, const void *context), const void *context);

/* How many more bytes all calls of write_at may add up to. Past that they fail
 * as on a full disk. There is no limit unless this is called. */
void limit_writes(int64_t bytes);
bool writes_are_over_limit(void);

/* `input` may be "-", for standard input. */
bool is_same_file(const char *input, const char *output);

/* $TMPDIR, or /tmp; or where even that cannot be written, the current directory. */
const char *temporary_directory(void);

/* Removes a directory and all that is in it. Safe in a signal handler. */
void remove_tree(const char *path);
/* Removes a file or an empty directory if the program exits or is interrupted first. The latest
 * goes first. `path` must last until it is forgotten. */
void remove_on_exit(const char *path);
void forget_on_exit(const char *path);
/* The same for one directory with all that is in it; NULL forgets that. */
void remove_tree_on_exit(const char *path);
/* For a child, which must leave its parent's files alone. */
void forget_all_on_exit(void);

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
