/* Names, files and lines for addresses in native programs. */
#pragma once

#include "probes/abi/filter.h"

/* Raises the limit on open files, so call it after the program has started. */
struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);

/* Opens a module's file now, so that it may be deleted or rebuilt later. False if it cannot. */
bool symbols_keep(struct symbols *symbols, const char *path, uint64_t mtime);
/* The same for a module whose file is not at its path, but can be opened as `source`. */
void symbols_keep_from(struct symbols *symbols, const char *path, uint64_t mtime,
                       const char *source);
/* Takes over the modules that another has open, and that it has not. */
void symbols_take_from(struct symbols *symbols, struct symbols *other);
/* Goes without the C library's lines, which take ten times as long to unpack as all the rest. */
void symbols_be_quick(struct symbols *symbols);
/* For one that is used while the program may be writing over its files: all but the largest are
 * copied into memory as they are opened. */
void symbols_read_copies(struct symbols *symbols);
/* The function at an address of a module. Its strings last until the next call. False if the file
 * is gone or has changed; like a function with no symbol, it is then named module+0xADDRESS. */
bool symbols_describe(struct symbols *symbols, const char *path, uint64_t mtime, uint64_t address,
                      struct function_facts *facts);
/* The module's table for native/go_table.h, or NULL. It lasts until the next call. */
const struct go_table *symbols_go(struct symbols *symbols, const char *path, uint64_t mtime);
/* Whether the file at a path has this build id, given in hex. If so, gives its mtime and its lowest
 * address. */
bool symbols_find_build(struct symbols *symbols, const char *path, const char *build_id,
                        uint64_t *mtime, uint64_t *base);
/* Whether the function that starts at an address takes a varying number of arguments. */
bool symbols_is_variadic(struct symbols *symbols, const char *path, uint64_t mtime, uint64_t start);
/* The start of the function around an address, by its symbol or else by the unwind table; or the
 * address itself. */
uint64_t symbols_start(struct symbols *symbols, const char *path, uint64_t mtime, uint64_t address);

struct symbol {
    const char *name; /* lasts until another module is asked for */
    uint64_t start;
    bool is_local;
};

/* Visits a module's functions in order. Of two at one address, the better name comes first. */
void symbols_visit(struct symbols *symbols, const char *path, uint64_t mtime,
                   void (*visit)(const struct symbol *symbol, void *context), void *context);
/* Its symbol as the file has it, or "". */
const char *symbols_symbol(struct symbols *symbols, const char *path, uint64_t mtime,
                           uint64_t address);
