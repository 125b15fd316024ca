/* Formats values much as C# writes them, by looking at their memory. */
#include "probes/runtimes/dotnet/types.h"

#include "probes/runtimes/shared/script_values.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TEXT_ROOM = 2 * STRING_MOST,
    REFERRED_MOST = 1024
};

bool is_on_stack(const void *address)
{
    static PROBE_LOCAL uintptr_t top;
    pthread_attr_t attributes;
    if (!top && !pthread_getattr_np(pthread_self(), &attributes)) {
        void *bottom;
        size_t size;
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
        top = (uintptr_t)bottom + size;
    }
    return (uintptr_t)address > (uintptr_t)__builtin_frame_address(0) && (uintptr_t)address < top;
}

bool read_safely(void *copy, const void *address, size_t size)
{
    if (is_on_stack(address) && is_on_stack((const char *)address + size))
        return memcpy(copy, address, size);
    return syscall(SYS_process_vm_readv, probe.pid, &(struct iovec){copy, size}, 1,
                   &(struct iovec){(void *)address, size}, 1, 0) == (long)size;
}

struct value value_of_object(object found)
{
    const struct type *type = found ? type_with((class_id)object_at(found)) : NULL;
    bool is_boxed = type && type->kind < KIND_CLASS;
    return (struct value){type, is_boxed ? found + sizeof(class_id) : found, false};
}

static bool seems_object(object found)
{
    object class;
    uintptr_t word;
    return !((uintptr_t)found % sizeof class) && read_safely(&class, found, sizeof class) &&
           read_safely(&word, class, sizeof word);
}

struct value value_followed(struct value value)
{
    if (!value.type || value.type->kind != KIND_REFERENCE)
        return value;
    object found = object_at(value.at);
    return value_of_object(found && value.is_doubtful && !seems_object(found) ? NULL : found);
}

static struct value value_in(struct value whole, const struct field *field)
{
    return (struct value){field->type, whole.at + field->offset, whole.is_doubtful};
}

struct value value_field(struct value value, const char *name)
{
    value = value_followed(value);
    const struct field *field =
        value.type && value.type->kind != KIND_ENUM ? field_named(value.type, name) : NULL;
    return field ? value_in(value, field) : (struct value){0};
}

int64_t value_integer(struct value value)
{
    uint64_t bits = 0;
    if (!value.type || !value.type->element)
        return 0;
    memcpy(&bits, value.at, value.type->size);
    enum element element = value.type->element;
    return element == ELEMENT_I1   ? (int8_t)bits
           : element == ELEMENT_I2 ? (int16_t)bits
           : element == ELEMENT_I4 ? (int32_t)bits
                                   : (int64_t)bits;
}

static size_t length_of(object found)
{
    return *(const uint32_t *)(found + OBJECT_LENGTH);
}

const char16_t *value_units(struct value value, size_t *count)
{
    value = value_followed(value);
    bool is_string = value.type && value.type->kind == KIND_STRING;
    *count = is_string ? length_of(value.at) : 0;
    return is_string ? (const char16_t *)(value.at + STRING_CHARACTERS) : NULL;
}

size_t value_text(struct value value, char *text, size_t room)
{
    size_t count;
    const char16_t *units = value_units(value, &count);
    return utf8_of(text, room, units, count);
}

void format_characters(struct value_text *text, const void *units, size_t count, char quote)
{
    char bytes[TEXT_MOST + 8];
    format_string(text, bytes, utf8_of(bytes, probe_string_room(), units, count), quote);
}

struct value array_start(struct value array, size_t *count)
{
    array = value_followed(array);
    *count = 0;
    if (!array.type || array.type->kind != KIND_ARRAY)
        return (struct value){0};
    *count = length_of(array.at);
    return (struct value){array.type->item, array.at + array.type->size, false};
}

bool value_names_secret(struct value value)
{
    char text[FILTER_NAME_SIZE];
    size_t size = value_text(value, text, sizeof text);
    return size && size < 64 && !strpbrk(text, " =") && probe_is_secret(text, size);
}

bool format_next_item(struct value_text *text, size_t index, size_t count, int depth)
{
    if (index >= count || text->is_full)
        return false;
    bool is_shown = index < ITEMS_MOST && depth < NESTING_MOST;
    if (is_shown)
        format_text(text, index ? ", " : "");
    else
        format_rest(text, ", ", index, count);
    return is_shown;
}

void format_in_row(struct value_text *text, struct value item, int depth, bool *is_secret)
{
    if (*is_secret)
        format_masked(text, item);
    else
        format_managed(text, item, depth + 1);
    *is_secret = !*is_secret && value_names_secret(item);
}

void format_items(struct value_text *text, struct items items, int depth)
{
    struct value first = items.first;
    size_t count = items.count;
    enum element element =
        first.type && first.type->kind == KIND_PRIMITIVE ? first.type->element : 0;
    if (element == ELEMENT_CHAR && !items.turn && !items.is_reversed) {
        format_characters(text, first.at, count, '"');
        return;
    }
    if (element == ELEMENT_U1 && probe_holds_secret((const char *)first.at, count)) {
        format_text(text, MASKED);
        return;
    }
    bool is_secret = false;
    format_text(text, "[");
    for (size_t i = 0;
         format_next_item(text, i, count, first.type ? depth : NESTING_MOST) && first.type; i++) {
        size_t place = items.is_reversed ? count - 1 - i
                       : items.turn      ? (items.start + i) % items.turn
                                         : i;
        struct value item = {first.type, first.at + place * first.type->size, first.is_doubtful};
        format_in_row(text, item, depth, &is_secret);
    }
    format_text(text, "]");
}

/* The elements of an array with several dimensions are in one row, after its sizes. */
static void format_array(struct value_text *text, struct value array, int depth)
{
    size_t count;
    struct value first = array_start(array, &count);
    const uint32_t *sizes = (const uint32_t *)(array.at + ARRAY_ELEMENTS);
    for (uint32_t i = 0; array.type->rank > 1 && i < array.type->rank; i++) {
        format_unsigned(text, sizes[i]);
        format_text(text, i + 1 < array.type->rank ? "x" : " ");
    }
    format_items(text, (struct items){.first = first, .count = count}, depth);
}

/* Gives the last name of a path such as "a.b.c", and leaves the value that it leads to. */
static const char *follow_path(struct value *value, const char *path, enum secrecy *secrecy)
{
    char name[NAME_SIZE];
    for (size_t size;; path += size + 1) {
        size = strcspn(path, ".");
        *(char *)mempcpy(name, path, size < sizeof name ? size : 0) = '\0';
        *value = value_field(*value, name);
        *secrecy = *secrecy ? SECRECY_FULL : secrecy_of(name);
        if (!path[size])
            return path;
    }
}

static void format_label(struct value_text *text, const char *name, int index)
{
    format_text(text, index ? ", " : "");
    format_text(text, name);
    format_text(text, ": ");
}

static void format_fields(struct value_text *text, struct value value, int depth)
{
    const struct type *type = value.type;
    bool hides = type->hides_fields;
    int count = 0;
    format_text(text, type->name);
    format_text(text, "{");
    for (const struct field *field = type->fields; field < type->fields + type->field_count;
         field++) {
        if (!field->is_shown)
            continue;
        if (depth >= NESTING_MOST || count == 2 * ITEMS_MOST || text->is_full) {
            hides = true;
            break;
        }
        format_label(text, field->name, count++);
        format_unless_secret(text, secrecy_of(field->name), value_in(value, field), depth + 1);
    }
    for (const char *const *path = type->paths; path && *path; path++) {
        struct value inner = value;
        enum secrecy secrecy = SECRECY_NONE;
        const char *name = follow_path(&inner, *path, &secrecy);
        if (!inner.type || depth >= NESTING_MOST) {
            hides = true;
            continue;
        }
        format_label(text, name, count++);
        format_unless_secret(text, secrecy, inner, depth + 1);
    }
    format_text(text, !hides ? "}" : count ? ", " ELLIPSIS "}" : ELLIPSIS "}");
}

void format_managed(struct value_text *text, struct value value, int depth)
{
    bool is_null = value.type && value.type->kind == KIND_REFERENCE && !object_at(value.at);
    value = value_followed(value);
    if (!value.type)
        format_text(text, is_null ? "null" : "?");
    else if (value.type->known)
        value.type->known->format_text(text, value, depth);
    else if (value.type->kind == KIND_POINTER || value.type->kind == KIND_PRIMITIVE)
        format_primitive(text, value, depth);
    else if (value.type->kind == KIND_ENUM)
        format_enum(text, value, depth);
    else if (value.type->kind == KIND_STRING)
        format_characters(text, value.at + STRING_CHARACTERS, length_of(value.at), '"');
    else if (value.type->kind == KIND_ARRAY)
        format_array(text, value, depth);
    else if (value.type->is_exception)
        format_thrown(text, value);
    else
        format_fields(text, value, depth);
}

void format_masked(struct value_text *text, struct value value)
{
    char secret[TEXT_ROOM];
    probe_remember_secret(secret, value_text(value, secret, sizeof secret));
    format_text(text, MASKED);
}

enum secrecy secrecy_of(const char *name)
{
    return !probe_is_secret(name, strlen(name)) ? SECRECY_NONE
           : strcasestr(name, "token")          ? SECRECY_OF_TOKEN
                                                : SECRECY_FULL;
}

static bool format_lexeme(struct value_text *text, struct value value, int depth)
{
    struct value_text trial;
    value_text_start(&trial);
    format_managed(&trial, value, depth);
    bool is_lexeme = spells_lexeme(&trial);
    if (is_lexeme)
        format_bytes(text, trial.text, trial.size);
    return is_lexeme;
}

void format_unless_secret(struct value_text *text, enum secrecy secrecy, struct value value,
                          int depth)
{
    if (!secrecy)
        format_managed(text, value, depth);
    else if (secrecy == SECRECY_FULL || !format_lexeme(text, value, depth))
        format_masked(text, value);
}

void format_referred(struct value_text *text, enum secrecy secrecy, const struct type *type,
                     const void *address)
{
    _Alignas(16) unsigned char copy[REFERRED_MOST];
    bool is_there = type && type->size <= sizeof copy && read_safely(copy, address, type->size);
    format_unless_secret(text, secrecy, (struct value){is_there ? type : NULL, copy, true}, 0);
}
