/* A function's entry in DWARF. */
#pragma once

#include "base/buffer.h"
#include "native/symbols.h"

#include <elfutils/libdw.h>

struct debug_function {
    Dwarf_Die die, unit;
    uint64_t address;   /* as the DWARF has it */
    const char *symbol; /* "" if it has none */
    bool is_local;      /* no other module can call it */
    Dwarf_CFI *frames;  /* or NULL */
    uint32_t closings;  /* entries from before this last changed are gone */
};

/* For the function, or the part of one, that starts at an address. False if it has no entry. */
bool symbols_debug(struct symbols *symbols, const char *path, uint64_t mtime, uint64_t address,
                   struct debug_function *debug);

/* A module's file, and its debug information; or NULL. Both last until another module is asked for.
 */
Elf *symbols_elf(struct symbols *symbols, const char *path, uint64_t mtime);
Dwarf *symbols_dwarf(struct symbols *symbols, const char *path, uint64_t mtime);

/* Adds the whole path of a file that a unit names. */
void symbols_add_path(struct buffer *path, Dwarf_Die *unit, const char *file);
/* Whether a function is the standard library's or the system's, though compiled with the program.
 */
bool symbols_is_system(const char *name, const char *file);
