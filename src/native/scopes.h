/* What an instruction stands for in the source: a function, and those inlined into it there. */
#pragma once

#include "base/memory.h"
#include "native/debug.h"

struct inline_scope {
    Dwarf_Die die;    /* of the function, or of one inlined call */
    const char *file; /* where it stands, for symbols_add_path; or NULL */
    uint64_t line;
};

typedef ARRAY(struct inline_scope) inline_scopes;

/* Replaces the list, outermost first. The address is as the DWARF has it. */
void scopes_at(struct debug_function *debug, uint64_t address, inline_scopes *scopes);
/* Replaces the name, and the path of the file that defines it, by those of an inlined call. */
void scope_describe(Dwarf_Die *unit, Dwarf_Die *call, struct buffer *name, struct buffer *path);

/* Where the function that starts at `start` stands while `instruction` runs, which may be in a part
 * or a copy of it elsewhere in the module. False if that instruction is none of its own. */
bool scopes_position(struct symbols *symbols, const char *path, uint64_t mtime, uint64_t start,
                     uint64_t instruction, struct buffer *file, uint64_t *line);
