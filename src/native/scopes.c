#include "native/scopes.h"

#include "native/names.h"
#include "native/types.h"

void scopes_at(struct debug_function *debug, uint64_t address, inline_scopes *scopes)
{
    Dwarf_Die child;
    scopes->count = 0;
    *ARRAY_ADD(*scopes) = (struct inline_scope){.die = debug->die};
    for (int lacks = dwarf_child(&debug->die, &child); !lacks;) {
        int tag = dwarf_tag(&child);
        bool holds = (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
                     dwarf_haspc(&child, address) > 0;
        if (holds && tag == DW_TAG_inlined_subroutine) {
            ARRAY_LAST(*scopes)->file = die_file(&child, DW_AT_call_file);
            ARRAY_LAST(*scopes)->line = die_number(&child, DW_AT_call_line);
            *ARRAY_ADD(*scopes) = (struct inline_scope){.die = child};
        }
        lacks = holds ? dwarf_child(&child, &child) : dwarf_siblingof(&child, &child);
    }
    int number = 0;
    Dwarf_Line *line = dwarf_getsrc_die(&debug->unit, address);
    dwarf_lineno(line, &number);
    ARRAY_LAST(*scopes)->file = dwarf_linesrc(line, NULL, NULL);
    ARRAY_LAST(*scopes)->line = (uint64_t)MAX(number, 0);
}

void scope_describe(Dwarf_Die *unit, Dwarf_Die *call, struct buffer *name, struct buffer *path)
{
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
    const char *file = die_file(call, DW_AT_decl_file);
    name->size = 0;
    if (symbol && (!strncmp(symbol, "_Z", 2) || !strncmp(symbol, "_R", 2)))
        native_name(name, symbol, path);
    else
        buffer_add(name, text_of(die_name(call)));
    path->size = 0;
    if (file)
        symbols_add_path(path, unit, file);
}

/* Each unit has entries of its own for an inline function. */
static bool is_same_function(Dwarf_Die *one, Dwarf_Die *other)
{
    return die_number(one, DW_AT_decl_line) == die_number(other, DW_AT_decl_line) &&
           !strcmp(die_name(one), die_name(other));
}

bool scopes_position(struct symbols *symbols, const char *path, uint64_t mtime, uint64_t start,
                     uint64_t instruction, struct buffer *file, uint64_t *line)
{
    struct debug_function own, holder;
    uint64_t holder_start = symbols_start(symbols, path, mtime, instruction);
    if (!symbols_debug(symbols, path, mtime, start, &own) ||
        !symbols_debug(symbols, path, mtime, holder_start, &holder))
        return false;
    inline_scopes scopes = {0};
    scopes_at(&holder, holder.address + (instruction - holder_start), &scopes);
    size_t count = scopes.count;
    while (count && !is_same_function(&scopes.items[count - 1].die, &own.die))
        count--;
    bool is_known = count && scopes.items[count - 1].file;
    if (is_known) {
        symbols_add_path(file, &holder.unit, scopes.items[count - 1].file);
        *line = scopes.items[count - 1].line;
    }
    free(scopes.items);
    return is_known;
}
