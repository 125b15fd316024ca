#include "native/types.h"

#include <stdlib.h>

const char *die_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, int attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &value) ? 0 : value;
}

bool die_flag(Dwarf_Die *die, int attribute)
{
    Dwarf_Attribute found;
    bool value;
    return !dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &value) && value;
}

/* dwarf_decl_file takes 0 for none, but from DWARF 5 that is the unit's own file. */
const char *die_file(Dwarf_Die *die, int attribute)
{
    Dwarf_Attribute found;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (!dwarf_attr_integrate(die, attribute, &found) ||
        !dwarf_cu_die(found.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL))
        return NULL;
    return dwarf_filesrc(files, die_number(die, attribute), NULL, NULL);
}

bool die_is_rust(Dwarf_Die *die)
{
    Dwarf_Die unit;
    return dwarf_diecu(die, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Rust;
}

static bool follow(Dwarf_Die *die, int attribute, Dwarf_Die *target)
{
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target);
}

static size_t size_of(struct type *type)
{
    Dwarf_Word size;
    if (type->tag == DW_TAG_ptr_to_member_type)
        return type_of(&type->die).tag == DW_TAG_subroutine_type ? 16 : 8;
    if (type->tag == DW_TAG_unspecified_type) /* that of nullptr */
        return 8;
    return dwarf_aggregate_size(&type->die, &size) || size > UINT32_MAX ? 0 : size;
}

static _Thread_local int64_t types_given;

void types_begin(void)
{
    types_given = 0;
}

bool types_ran_out(void)
{
    return types_given > TYPES_MOST;
}

struct type type_of(Dwarf_Die *die)
{
    struct type type = {.name = ""};
    Dwarf_Die named;
    if (++types_given > TYPES_MOST || !follow(die, DW_AT_type, &named) ||
        dwarf_peel_type(&named, &type.die))
        return type;
    for (int i = 0; i < 3 && dwarf_tag(&named) != DW_TAG_typedef && named.addr != type.die.addr;
         i++)
        follow(&named, DW_AT_type, &named);
    type.alias = dwarf_tag(&named) == DW_TAG_typedef ? die_name(&named) : NULL;
    follow(&type.die, DW_AT_signature, &type.die);
    type.tag = dwarf_tag(&type.die);
    type.name = die_name(&type.die) ? die_name(&type.die) : "";
    type.size = size_of(&type);
    return type;
}

static bool is_record_tag(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool type_is_record(const struct type *type)
{
    return is_record_tag(type->tag);
}

bool type_is_reference(const struct type *type)
{
    return type->tag == DW_TAG_reference_type || type->tag == DW_TAG_rvalue_reference_type ||
           (type->tag == DW_TAG_pointer_type &&
            (*type->name == '&' || !strncmp(type->name, "alloc::boxed::Box<", 18)));
}

bool type_is_character(const struct type *type)
{
    return type->tag == DW_TAG_base_type && type->size == 1 && !strcmp(type->name, "char");
}

bool type_is_x87(const struct type *type)
{
    return type->tag == DW_TAG_base_type &&
           (strstr(type->name, "long double") || strstr(type->name, "_Float64x") ||
            strstr(type->name, "__float80"));
}

bool type_member(Dwarf_Die *child, struct member *member)
{
    int tag = dwarf_tag(child);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(child, DW_AT_declaration) || die_number(child, DW_AT_virtuality))
        return false;
    *member = (struct member){.name = die_name(child), .type = type_of(child)};
    member->bits = (unsigned)die_number(child, DW_AT_bit_size);
    uint64_t bit = die_number(child, DW_AT_data_member_location) * 8 +
                   die_number(child, DW_AT_data_bit_offset);
    /* Before DWARF 5, a bit field's place counts from the top of its storage. */
    if (dwarf_hasattr(child, DW_AT_bit_offset))
        bit += die_number(child, DW_AT_byte_size) * 8 - die_number(child, DW_AT_bit_offset) -
               member->bits;
    member->offset = bit / 8;
    member->shift = bit % 8;
    return member->offset <= UINT32_MAX;
}

bool type_variants(const struct type *type, Dwarf_Die *variants)
{
    Dwarf_Die die = type->die;
    if (type->tag == DW_TAG_structure_type)
        for (EACH_CHILD(*variants, &die))
            if (dwarf_tag(variants) == DW_TAG_variant_part)
                return true;
    return false;
}

bool type_first_member(Dwarf_Die *parent, struct member *member)
{
    Dwarf_Die child;
    for (EACH_CHILD(child, parent))
        if (type_member(&child, member))
            return true;
    return false;
}

void type_qualified_name(const struct type *type, struct buffer *name)
{
    Dwarf_Die die = type->die, *scopes = NULL;
    follow(&die, DW_AT_specification, &die);
    name->size = 0;
    for (int i = dwarf_getscopes_die(&die, &scopes) - 2; i > 0; i--)
        if (die_name(&scopes[i]))
            buffer_printf(name, "%s::", die_name(&scopes[i]));
    buffer_add(name, text_of(type->name));
    free(scopes);
}

/* `path` is what is left of the qualified name. */
static bool find_definition(Dwarf_Die *scope, struct text path, Dwarf_Die *found)
{
    Dwarf_Die child;
    for (EACH_CHILD(child, scope)) {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_namespace && !is_record_tag(tag))
            continue;
        struct text name = text_of(dwarf_diename(&child)), rest = text_after(path, name.size);
        if (!name.size || !text_starts(path, name))
            continue;
        if (!rest.size && is_record_tag(tag) && !dwarf_hasattr(&child, DW_AT_declaration)) {
            *found = child;
            return true;
        }
        if (text_starts(rest, TEXT("::")) && find_definition(&child, text_after(rest, 2), found))
            return true;
    }
    return false;
}

void type_complete(struct type *type)
{
    if (!type_is_record(type) || !dwarf_hasattr(&type->die, DW_AT_declaration))
        return;
    struct buffer name = {0};
    Dwarf *dwarf = dwarf_cu_getdwarf(type->die.cu);
    Dwarf_Die unit;
    type_qualified_name(type, &name);
    for (Dwarf_CU *at = NULL; !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL);)
        if (find_definition(&unit, buffer_text(&name), &type->die))
            break;
    type->size = size_of(type);
    buffer_free(&name);
}

static bool is_copy_or_move(Dwarf_Die *method, const struct type *owner)
{
    struct text name = text_of(dwarf_diename(method));
    if (!text_equal(name, (struct text){owner->name, strcspn(owner->name, "<")}))
        return false;
    Dwarf_Die parameter;
    size_t count = 0;
    bool takes_owner = false;
    for (EACH_CHILD(parameter, method)) {
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter ||
            die_flag(&parameter, DW_AT_artificial))
            continue;
        struct type type = type_of(&parameter);
        takes_owner = type_is_reference(&type) && !strcmp(type_of(&type.die).name, owner->name);
        count++;
    }
    return count == 1 && takes_owner;
}

static bool is_nontrivial(struct type type, int depth)
{
    for (; type.tag == DW_TAG_array_type && depth < TYPE_DEPTH_MOST; depth++)
        type = type_of(&type.die);
    if (!type_is_record(&type) || depth >= TYPE_DEPTH_MOST)
        return false;
    /* clang says so; for gcc it follows from the members. */
    if (dwarf_hasattr(&type.die, DW_AT_calling_convention))
        return die_number(&type.die, DW_AT_calling_convention) == DW_CC_pass_by_reference;
    /* gcc leaves out the members only of a class with virtual functions. */
    if (dwarf_hasattr(&type.die, DW_AT_declaration))
        return true;
    Dwarf_Die child;
    struct member member;
    size_t deleted = 0, usable = 0;
    for (EACH_CHILD(child, &type.die)) {
        if (die_number(&child, DW_AT_virtuality) ||
            (type_member(&child, &member) && is_nontrivial(member.type, depth + 1)))
            return true;
        if (dwarf_tag(&child) != DW_TAG_subprogram || !dwarf_diename(&child))
            continue;
        bool copies = is_copy_or_move(&child, &type), is_deleted = die_flag(&child, DW_AT_deleted);
        if ((copies || *dwarf_diename(&child) == '~') && !is_deleted &&
            !die_flag(&child, DW_AT_artificial) &&
            die_number(&child, DW_AT_defaulted) != DW_DEFAULTED_in_class)
            return true;
        deleted += copies && is_deleted;
        usable += copies && !is_deleted;
    }
    return deleted && !usable;
}

bool type_is_nontrivial(const struct type *type)
{
    return is_nontrivial(*type, 0);
}
