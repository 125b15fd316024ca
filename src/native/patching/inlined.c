#include "native/patching/inlined.h"

#include "base/map.h"
#include "native/debug.h"
#include "native/names.h"
#include "native/types.h"

enum {
    DEPTH_MOST = 200
};

struct search {
    const char *module;
    const struct choice *choice;
    struct missing *missing;
    Dwarf_Die unit;
    /* For this unit, by entry: the name of a declaration's scope; and whether it is inlined. */
    struct map scopes, origins;
    struct intern scope_names;
    ARRAY(Dwarf_Die) bodiless;
    struct buffer scope, name, alias, file, scratch;
};

static const char *symbol_of(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
}

/* gcc gives no symbol to a C++ function that other files cannot call. */
static void add_scope(struct search *search, Dwarf_Die declared)
{
    Dwarf_Attribute attribute;
    for (int i = 0; i < TYPE_DEPTH_MOST; i++)
        if (!dwarf_formref_die(dwarf_attr(&declared, DW_AT_abstract_origin, &attribute),
                               &declared) &&
            !dwarf_formref_die(dwarf_attr(&declared, DW_AT_specification, &attribute), &declared))
            break;
    int64_t scope = map_get(&search->scopes, (uintptr_t)declared.addr);
    if (scope)
        buffer_add(&search->name, intern_text(&search->scope_names, (uint32_t)scope));
}

static void judge(struct search *search, Dwarf_Die *die)
{
    const char *symbol = symbol_of(die), *name = die_name(die);
    const char *file = die_file(die, DW_AT_decl_file);
    search->name.size = search->alias.size = search->file.size = 0;
    if (symbol && *symbol) {
        native_name(&search->name, symbol, &search->scratch);
        native_signature(&search->alias, symbol, &search->scratch);
    } else if (name) {
        add_scope(search, *die);
        buffer_add(&search->name, text_of(name));
    }
    if (file)
        symbols_add_path(&search->file, &search->unit, file);
    struct function_facts facts = {buffer_string(&search->name), buffer_string(&search->alias),
                                   search->module, .file = buffer_string(&search->file)};
    /* The standard library's would bury the program's own, so they need to be named. */
    if ((symbols_is_system(facts.name, facts.file) || glob_matches("/rust*/*", facts.file)) &&
        choice_takes(search->choice, &(struct function_facts){.module = search->module}))
        return;
    if (!*facts.name || die_flag(die, DW_AT_artificial) || !choice_takes(search->choice, &facts))
        return;
    missing_add(search->missing, REFUSAL_INLINED, facts.name);
    if (map_get(&search->origins, (uintptr_t)die->addr))
        missing_add(search->missing, REFUSAL_PARTLY_INLINED, facts.name);
}

static void take_function(struct search *search, Dwarf_Die *die)
{
    if (search->scope.size && !dwarf_hasattr(die, DW_AT_linkage_name))
        *map_at(&search->scopes, (uintptr_t)die->addr) =
            intern_add(&search->scope_names, buffer_text(&search->scope));
    /* A call may be folded into a constant, and leave no inlined code. */
    if (!dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_low_pc) &&
        !dwarf_hasattr(die, DW_AT_ranges))
        *ARRAY_ADD(search->bodiless) = *die;
}

static void take_inlined_call(struct search *search, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    if (dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin) &&
        !(*map_at(&search->origins, (uintptr_t)origin.addr))++)
        *ARRAY_ADD(search->bodiless) = origin;
}

static void visit(struct search *search, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    for (EACH_CHILD(child, parent)) {
        int tag = dwarf_tag(&child);
        size_t scope_size = search->scope.size;
        const char *name = NULL;
        if (tag == DW_TAG_subprogram)
            take_function(search, &child);
        else if (tag == DW_TAG_inlined_subroutine)
            take_inlined_call(search, &child);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
                 tag == DW_TAG_structure_type)
            name = dwarf_hasattr(&child, DW_AT_name) ? die_name(&child) : "(anonymous namespace)";
        else if (tag != DW_TAG_lexical_block)
            continue;
        if (name)
            buffer_printf(&search->scope, "%s::", name);
        if (depth < DEPTH_MOST)
            visit(search, &child, depth + 1);
        search->scope.size = scope_size;
    }
}

void inlined_find(Dwarf *dwarf, const char *module, const struct choice *choice,
                  struct missing *missing)
{
    struct search search = {.module = module, .choice = choice, .missing = missing};
    Dwarf_Die split;
    for (Dwarf_CU *at = NULL; !dwarf_get_units(dwarf, at, &at, NULL, NULL, &search.unit, &split);) {
        if (split.addr && dwarf_tag(&split) == DW_TAG_compile_unit)
            search.unit = split;
        visit(&search, &search.unit, 0);
        while (search.bodiless.count)
            judge(&search, &search.bodiless.items[--search.bodiless.count]);
        map_free(&search.scopes);
        map_free(&search.origins);
    }
    intern_free(&search.scope_names);
    free(search.bodiless.items);
    struct buffer *buffers[] = {&search.scope, &search.name, &search.alias, &search.file,
                                &search.scratch};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}
