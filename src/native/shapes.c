#include "native/shapes.h"

#include "native/standard.h"
#include "native/template.h"
#include "values/bounds.h"

enum {
    ENUMERATORS_MOST = 2000,
};

/* A value that lies `offset` bytes into another. */
struct value {
    struct type type;
    const struct place *place;
    size_t offset;
    unsigned shift, bits;
    int depth;
    bool is_variant; /* of a Rust enum */
};

static void shape(struct shaper *shaper, struct value value);

void shaper_forget(struct shaper *shaper)
{
    while (shaper->names.count)
        free(shaper->names.items[--shaper->names.count]);
    shaper->definitions.count = 0;
    map_free(&shaper->name_index);
    map_free(&shaper->definition_index);
}

void shaper_free(struct shaper *shaper)
{
    shaper_forget(shaper);
    free(shaper->names.items);
    free(shaper->definitions.items);
    free(shaper->steps.items);
}

static const char *qualified_name(struct shaper *shaper, const struct type *type)
{
    int64_t *index = map_at(&shaper->name_index, (uintptr_t)type->die.addr);
    if (!*index) {
        struct buffer name = {0};
        type_qualified_name(type, &name);
        *ARRAY_ADD(shaper->names) = buffer_string(&name);
        *index = (int64_t)shaper->names.count;
    }
    return shaper->names.items[*index - 1];
}

static void complete(struct shaper *shaper, struct type *type)
{
    if (!type_is_record(type) || type->size)
        return;
    int64_t *index = map_at(&shaper->definition_index, (uintptr_t)type->die.addr);
    if (!*index) {
        *ARRAY_ADD(shaper->definitions) = *type;
        type_complete(ARRAY_LAST(shaper->definitions));
        *index = (int64_t)shaper->definitions.count;
    }
    type->die = shaper->definitions.items[*index - 1].die;
    type->size = shaper->definitions.items[*index - 1].size;
}

/* clang may only declare these, so they go by name. */
static bool is_string(const struct type *type)
{
    return type_is_record(type) &&
           (text_starts(text_of(type->name), TEXT("basic_string<char,")) ||
            text_starts(text_of(type->name), TEXT("basic_string_view<char,")));
}

bool shape_prepare(struct shaper *shaper, struct type *type)
{
    if (text_starts(text_of(type->name), TEXT("basic_string<")))
        return true;
    complete(shaper, type);
    return type->size && type_is_nontrivial(type);
}

/* Of a secret, only the strings are read, and nothing is spelled. */
static bool is_hiding(const struct shaper *shaper)
{
    return shaper->flags & STEP_IS_SECRET;
}

static void say(struct shaper *shaper, struct text text)
{
    for (size_t i = 0; i < text.size && !is_hiding(shaper); i++)
        buffer_add_char(shaper->template, (unsigned char)text.data[i] < ' ' ? '?' : text.data[i]);
}

static void add_field(struct shaper *shaper, const char *field)
{
    if (!is_hiding(shaper))
        buffer_printf(shaper->template, TEMPLATE_OPEN "%s" TEMPLATE_CLOSE, field);
}

static const struct piece *piece_at(const struct place *place, size_t offset)
{
    for (size_t i = 0; i < place->count; i++)
        if (offset - place->pieces[i].offset < place->pieces[i].size)
            return &place->pieces[i];
    return NULL;
}

/* Adds a step that reads `size` bytes and gives up to `given`. If that cannot be, it says why. */
static bool add_step(struct shaper *shaper, enum step_kind kind, struct value value, size_t size,
                     size_t given)
{
    const struct piece *piece = piece_at(value.place, value.offset);
    size_t into = piece ? value.offset - piece->offset : 0;
    if (!piece || size > piece->size - into) {
        say(shaper, TEXT(OPTIMIZED_OUT));
        return false;
    }
    if (shaper->steps.count >= shaper->most_steps || shaper->most_bytes + given > PLAN_MOST_BYTES) {
        say(shaper, TEXT(ELLIPSIS));
        return false;
    }
    shaper->most_bytes += given;
    *ARRAY_ADD(shaper->steps) = (struct plan_step){
        (uint8_t)kind, (uint8_t)piece->source, (uint8_t)shaper->flags, .size = (uint16_t)size,
        .at = piece->source == FROM_CONSTANT ? piece->at >> 8 * into : piece->at + (int64_t)into};
    return true;
}

static void add_enumerators(struct shaper *shaper, struct type type, unsigned bits)
{
    Dwarf_Die child;
    size_t count = 0;
    for (EACH_CHILD(child, &type.die)) {
        const char *name = dwarf_diename(&child);
        uint64_t number = die_number(&child, DW_AT_const_value);
        if (dwarf_tag(&child) != DW_TAG_enumerator || !name || count++ >= ENUMERATORS_MOST)
            continue;
        buffer_printf(shaper->template, " %llu=",
                      (unsigned long long)(bits < 64 ? number & ~(UINT64_MAX << bits) : number));
        say(shaper, text_of(name));
    }
}

static void shape_scalar(struct shaper *shaper, struct value value, char kind)
{
    size_t size = value.bits ? (value.shift + value.bits + 7) / 8 : value.type.size;
    unsigned bits = value.bits ? value.bits : (unsigned)size * 8;
    if (!kind || !size || size > 16) {
        say(shaper, TEXT(ELLIPSIS));
    } else if (!is_hiding(shaper) && add_step(shaper, STEP_COPY, value, size, size)) {
        buffer_printf(shaper->template, TEMPLATE_OPEN "%c%zu %u %u", kind, size, value.shift, bits);
        if (value.type.tag == DW_TAG_enumeration_type)
            add_enumerators(shaper, value.type, bits);
        buffer_add(shaper->template, TEXT(TEMPLATE_CLOSE));
    }
}

/* The template's letter, or 0. */
static char kind_of_number(struct type type)
{
    if (type.tag == DW_TAG_enumeration_type)
        return kind_of_number(type_of(&type.die)) == 'u' ? 'u' : 'i';
    switch (type.tag == DW_TAG_base_type ? die_number(&type.die, DW_AT_encoding) : 0) {
    case DW_ATE_boolean:
        return 'b';
    case DW_ATE_float:
        return type_is_x87(&type) ? 'x' : type.size == 4 || type.size == 8 ? 'f' : 0;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return type_is_character(&type) ? 'c' : 'i';
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
        return 'u';
    case DW_ATE_UTF:
        return strcmp(type.name, "char") ? 'u' : 'c';
    default:
        return 0;
    }
}

static void shape_complex(struct shaper *shaper, struct value value)
{
    value.type.size /= 2;
    char kind = type_is_x87(&value.type)                       ? 'x'
                : value.type.size == 4 || value.type.size == 8 ? 'f'
                                                               : 0;
    say(shaper, TEXT("{"));
    shape_scalar(shaper, value, kind);
    say(shaper, TEXT(", "));
    value.offset += value.type.size;
    shape_scalar(shaper, value, kind);
    say(shaper, TEXT("}"));
}

static void add_string(struct shaper *shaper, enum step_kind kind, struct value value, size_t size)
{
    if (add_step(shaper, kind, value, size, PLAN_STRING_ROOM))
        add_field(shaper, "s");
}

static void shape_string(struct shaper *shaper, struct value value)
{
    const char *name = qualified_name(shaper, &value.type);
    bool is_gnu = !strncmp(name, "std::__cxx11::", 14) || !strncmp(name, "std::basic_", 11);
    bool is_view = strstr(value.type.name, "basic_string_view<") == value.type.name;
    struct value length = value;
    if (!is_view && !is_gnu) {
        add_string(shaper, STEP_LIBCXX_STRING, value, 24);
    } else if (!is_view && !strstr(name, "std::__cxx11::")) {
        add_string(shaper, STEP_C_STRING, value, 8);
    } else {
        (is_view && is_gnu ? &value : &length)->offset += 8;
        if (add_step(shaper, STEP_LENGTH, length, 8, 0))
            add_string(shaper, STEP_COUNTED_STRING, value, 8);
    }
}

/* The last step takes in those of `inside`. Gives its index. */
static size_t shape_inside(struct shaper *shaper, const char *opener, struct value inside)
{
    size_t first = shaper->steps.count;
    add_field(shaper, opener);
    shape(shaper, inside);
    add_field(shaper, ")");
    shaper->steps.items[first - 1].size = (uint16_t)(shaper->steps.count - first);
    return first - 1;
}

static const struct place in_object = {1, {{0, SIZE_MAX, FROM_OBJECT, 0}}, false};

/* `value` is the pointer. */
static void shape_behind(struct shaper *shaper, struct value value, struct type type)
{
    if (add_step(shaper, STEP_FOLLOW, value, 8, 1))
        shape_inside(shaper, "(", (struct value){type, &in_object, .depth = value.depth});
}

/* With no `field`: whether a rule names any. */
static bool rule_names(struct shaper *shaper, const struct type *type, const char *field)
{
    return filter_has_kind(shaper->control, RULE_FIELDS) && type_is_record(type) &&
           (filter_field(shaper->control, type->name, type->alias, field) ||
            filter_field(shaper->control, qualified_name(shaper, type), NULL, field));
}

static void shape_pointer(struct shaper *shaper, struct value value)
{
    struct type target = type_of(&value.type.die);
    bool is_reference = type_is_reference(&value.type);
    if (!is_reference && type_is_character(&target)) {
        add_string(shaper, STEP_C_STRING, value, 8);
        return;
    }
    bool is_named = value.depth < NESTING_MOST && rule_names(shaper, &target, NULL);
    if (is_named)
        complete(shaper, &target);
    if (is_reference ? value.depth < NESTING_MOST && (target.size || is_string(&target))
                     : is_named && target.size)
        shape_behind(shaper, value, target);
    else
        shape_scalar(shaper, value, 'p');
}

static void shape_array(struct shaper *shaper, struct value value)
{
    Dwarf_Die dimension;
    struct value item = {type_of(&value.type.die), value.place, value.offset,
                         .depth = value.depth + 1};
    bool is_flat =
        !dwarf_child(&value.type.die, &dimension) && dwarf_siblingof(&dimension, &dimension);
    if (is_flat && value.type.size && type_is_character(&item.type)) {
        add_string(shaper, STEP_CHARACTERS, value, MIN(value.type.size, UINT16_MAX));
        return;
    }
    size_t count = item.type.size ? value.type.size / item.type.size : 0;
    size_t shown = is_flat && value.depth < NESTING_MOST ? MIN(count, ITEMS_MOST) : 0;
    say(shaper, TEXT("["));
    for (size_t i = 0; i < shown; i++, item.offset += item.type.size) {
        shape(shaper, item);
        say(shaper, i + 1 < count ? TEXT(", ") : TEXT(""));
    }
    say(shaper, shown < count || !count ? TEXT(ELLIPSIS "]") : TEXT("]"));
}

static void shape_secretly(struct shaper *shaper, struct value value, bool is_secret,
                           bool is_behind)
{
    unsigned flags = shaper->flags;
    if (is_secret) {
        say(shaper, TEXT(MASKED));
        shaper->flags = STEP_IS_SECRET;
    }
    if (is_behind)
        shape_behind(shaper, value, value.type);
    else
        shape(shaper, value);
    shaper->flags = flags;
}

struct fields {
    const struct type *owner;
    bool follows_rule, lacks_some;
    size_t count;
};

/* Such a name is the standard library's, or the compiler's. */
static bool is_reserved(const char *name)
{
    return !strncmp(name, "_vptr", 5) ||
           (name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z')));
}

static void shape_fields(struct shaper *shaper, struct value value, struct fields *fields,
                         int bases)
{
    Dwarf_Die child;
    struct member member;
    /* Which member of a union is in use is not known. */
    bool is_closed = bases > TYPE_DEPTH_MOST || value.depth >= NESTING_MOST ||
                     (value.type.tag == DW_TAG_union_type && !fields->follows_rule);
    fields->lacks_some |= !value.type.size;
    for (EACH_CHILD(child, &value.type.die)) {
        if (!type_member(&child, &member))
            continue;
        struct value field = {
            member.type,  value.place, value.offset + member.offset,
            member.shift, member.bits, .depth = value.depth + (member.name != NULL)};
        if (!is_closed && !member.name) {
            if (type_is_record(&member.type))
                shape_fields(shaper, field, fields, bases + 1);
        } else if (is_closed || (!fields->follows_rule &&
                                 (is_reserved(member.name) || fields->count == ITEMS_MOST))) {
            fields->lacks_some |= is_closed || strncmp(member.name, "_vptr", 5);
        } else if (!fields->follows_rule || rule_names(shaper, fields->owner, member.name)) {
            say(shaper, fields->count++ ? TEXT(", ") : TEXT(""));
            say(shaper, text_of(member.name));
            say(shaper, TEXT(": "));
            shape_secretly(shaper, field,
                           filter_is_secret(shaper->control, member.name, strlen(member.name)),
                           false);
        }
    }
}

static struct value member_of(struct value value, const struct member *member)
{
    return (struct value){member->type, value.place, value.offset + member->offset,
                          .depth = value.depth};
}

/* For what a pointer leads to. With no size, it cannot be shown. */
static struct type sized(struct shaper *shaper, struct type target)
{
    complete(shaper, &target);
    if (!target.size && is_string(&target)) {
        const char *name = qualified_name(shaper, &target);
        target.size = strstr(name, "std::__cxx11::") == name ? 32
                      : strstr(name, "std::__1::") == name   ? 24
                                                             : 0;
    }
    return target;
}

/* The items may take half of the room that is left. */
static void shape_vector(struct shaper *shaper, struct value value, const struct standard *vector)
{
    struct type item = sized(shaper, standard_item(&value.type, vector));
    if (!item.size || item.size > UINT16_MAX || value.depth >= NESTING_MOST) {
        say(shaper, TEXT("[" ELLIPSIS "]"));
        return;
    }
    if (!add_step(shaper, STEP_LENGTH, member_of(value, &vector->second), 8, 0) ||
        !add_step(shaper, STEP_ITEMS, member_of(value, &vector->first), 8, 2))
        return;
    size_t before = shaper->most_bytes;
    size_t index =
        shape_inside(shaper, "[", (struct value){item, &in_object, .depth = value.depth + 1});
    size_t each = shaper->most_bytes - before;
    size_t more = MIN((PLAN_MOST_BYTES - shaper->most_bytes) / 2 / MAX(each, 1), ITEMS_MOST - 1);
    shaper->most_bytes += more * each;
    shaper->steps.items[index].most_items = (uint8_t)(1 + more);
    shaper->steps.items[index].flags |= vector->kind == STANDARD_SLICE ? STEP_COUNTS : 0;
    shaper->steps.items[index].item_size = (uint16_t)item.size;
}

static void shape_owned(struct shaper *shaper, struct value pointer, bool is_array)
{
    struct type target = sized(shaper, type_of(&pointer.type.die));
    if (target.size && !is_array && pointer.depth++ < NESTING_MOST)
        shape_behind(shaper, pointer, target);
    else
        shape_scalar(shaper, pointer, 'p');
}

static bool is_rusts_own(struct shaper *shaper, struct type *type)
{
    return die_is_rust(&type->die) && standard_is_rusts(qualified_name(shaper, type));
}

/* False unless it is a class of the standard library that is known. */
static bool shape_standard(struct shaper *shaper, struct value value)
{
    struct standard standard = standard_of(&value.type);
    if (!standard.kind || (strncmp(qualified_name(shaper, &value.type), "std::", 5) &&
                           !is_rusts_own(shaper, &value.type)))
        return false;
    struct value first = member_of(value, &standard.first);
    if (standard.kind == STANDARD_WRAPPER) {
        shape(shaper, first);
    } else if (standard.kind == STANDARD_OWNER) {
        shape_owned(shaper, first, strstr(value.type.name, "[]"));
    } else if (standard.kind == STANDARD_VECTOR || standard.kind == STANDARD_SLICE) {
        shape_vector(shaper, value, &standard);
    } else if (standard.kind == STANDARD_TEXT) {
        if (add_step(shaper, STEP_LENGTH, member_of(value, &standard.second), 8, 0))
            add_string(shaper, STEP_COUNTED_STRING, first, 8);
    } else if (standard.kind == STANDARD_COUNTED) {
        say(shaper, (struct text){value.type.name, strcspn(value.type.name, "<")});
        say(shaper, TEXT("{size: "));
        shape(shaper, first);
        say(shaper, TEXT("}"));
    } else if (add_step(shaper, STEP_IF, member_of(value, &standard.second), 1, 1)) {
        shape_inside(shaper, "(", first);
    }
    return true;
}

/* Rust numbers the fields of a tuple, as __0, __1 and so on. */
static bool shape_tuple(struct shaper *shaper, struct value value)
{
    Dwarf_Die child;
    struct member member;
    size_t count = 0;
    if (!type_first_member(&value.type.die, &member) ||
        !text_equal(text_of(member.name), TEXT("__0")))
        return false;
    say(shaper, (struct text){value.type.name, strcspn(value.type.name, "<(")});
    say(shaper, TEXT("("));
    for (EACH_CHILD(child, &value.type.die)) {
        if (!type_member(&child, &member))
            continue;
        struct value field = member_of(value, &member);
        say(shaper, count ? TEXT(", ") : TEXT(""));
        if (field.depth++ >= NESTING_MOST || count++ == ITEMS_MOST) {
            say(shaper, TEXT(ELLIPSIS));
            break;
        }
        shape_secretly(
            shaper, field,
            filter_is_secret(shaper->control, value.type.name, strcspn(value.type.name, "<(")),
            false);
    }
    say(shaper, TEXT(")"));
    return true;
}

/* False if there was no room for it. */
static bool shape_variant(struct shaper *shaper, struct value value, struct value tag,
                          Dwarf_Die *variant, unsigned flags)
{
    struct member member;
    struct place number = {
        1, {{0, 8, FROM_CONSTANT, (int64_t)die_number(variant, DW_AT_discr_value)}}, false};
    if (!type_first_member(variant, &member) ||
        !add_step(shaper, STEP_LENGTH, (struct value){.place = &number}, 8, 0) ||
        !add_step(shaper, STEP_CASE, tag, tag.type.size, 1))
        return false;
    ARRAY_LAST(shaper->steps)->flags |= (uint8_t)flags;
    ARRAY_LAST(shaper->steps)->item_size = (uint16_t)tag.type.size;
    value.is_variant = true;
    value.type = member.type;
    shape_inside(shaper, "(", value);
    return true;
}

/* The variant that has no number of its own comes last. */
static bool shape_each_variant(struct shaper *shaper, struct value value, struct value tag,
                               Dwarf_Die *variants)
{
    Dwarf_Die variant, other = {0};
    unsigned flags = STEP_IS_FIRST;
    for (EACH_CHILD(variant, variants)) {
        if (!dwarf_hasattr(&variant, DW_AT_discr_value))
            other = dwarf_tag(&variant) == DW_TAG_variant ? variant : other;
        else if (shape_variant(shaper, value, tag, &variant, flags))
            flags = 0;
        else
            return false;
    }
    return !other.addr || shape_variant(shaper, value, tag, &other, flags | STEP_IS_DEFAULT);
}

/* All the variants are planned, or none. */
static void shape_variants(struct shaper *shaper, struct value value, Dwarf_Die *variants)
{
    struct member tag;
    size_t steps = shaper->steps.count, bytes = shaper->most_bytes, said = shaper->template->size;
    bool has_tag = type_first_member(variants, &tag) && tag.type.size <= 8;
    if (has_tag && shape_each_variant(shaper, value, member_of(value, &tag), variants))
        return;
    shaper->steps.count = steps;
    shaper->most_bytes = bytes;
    shaper->template->size = said;
    say(shaper, value.place->count ? TEXT(ELLIPSIS) : TEXT(OPTIMIZED_OUT));
}

/* False if it is to be shown as a struct of C's is. */
static bool shape_rust(struct shaper *shaper, struct value value)
{
    Dwarf_Die variants;
    struct member member;
    struct text name = {value.type.name, strcspn(value.type.name, "<")};
    if (type_variants(&value.type, &variants)) {
        shape_variants(shaper, value, &variants);
    } else if (!type_first_member(&value.type.die, &member)) {
        say(shaper, name);
    } else if (!value.is_variant && is_rusts_own(shaper, &value.type)) {
        say(shaper, name);
        say(shaper, TEXT("{" ELLIPSIS "}"));
    } else {
        return shape_tuple(shaper, value);
    }
    return true;
}

static void shape_record(struct shaper *shaper, struct value value)
{
    if (shape_standard(shaper, value) ||
        (die_is_rust(&value.type.die) && shape_rust(shaper, value)))
        return;
    const char *name = *value.type.name || !value.type.alias ? value.type.name : value.type.alias;
    struct fields fields = {&value.type, .follows_rule = rule_names(shaper, &value.type, NULL)};
    unsigned flags = shaper->flags;
    shaper->flags &= ~(unsigned)STEP_MAY_NAME_SECRET;
    say(shaper, (struct text){name, strcspn(name, "<")});
    say(shaper, TEXT("{"));
    shape_fields(shaper, value, &fields, 0);
    say(shaper, !fields.lacks_some ? TEXT("}")
                : fields.count     ? TEXT(", " ELLIPSIS "}")
                                   : TEXT(ELLIPSIS "}"));
    shaper->flags = flags;
}

static void shape(struct shaper *shaper, struct value value)
{
    struct type *type = &value.type;
    if (is_string(type))
        shape_string(shaper, value);
    else if (type_is_record(type))
        shape_record(shaper, value);
    else if (type->tag == DW_TAG_pointer_type || type_is_reference(type))
        shape_pointer(shaper, value);
    else if (type->tag == DW_TAG_array_type)
        shape_array(shaper, value);
    else if (type->tag == DW_TAG_unspecified_type)
        say(shaper, TEXT("NULL"));
    else if (type->tag == DW_TAG_base_type &&
             die_number(&type->die, DW_AT_encoding) == DW_ATE_complex_float)
        shape_complex(shaper, value);
    else
        shape_scalar(shaper, value, kind_of_number(*type));
}

void shape_value(struct shaper *shaper, const char *name, struct type type,
                 const struct place *place, bool is_secret)
{
    shaper->flags = *name ? STEP_MAY_NAME_SECRET : 0;
    buffer_add(shaper->template, TEXT(TEMPLATE_OPEN "A"));
    say(shaper, text_of(name));
    buffer_add(shaper->template, TEXT(TEMPLATE_CLOSE));
    shape_secretly(shaper, (struct value){type, place, .depth = 0}, is_secret, place->is_indirect);
}
