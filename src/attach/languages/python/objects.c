/* Reads strings, tuples, dicts and attributes. */
#include "attach/languages/python/python.h"

#include "base/unicode.h"

enum {
    LONGEST_NAME = 4096,
    MOST_ENTRIES = 1 << 14,
    /* In a type, after the head. */
    TYPE_NAME = 8,
    TYPE_BASIC_SIZE = 16,
    TYPE_AS_BUFFER = 144,
    TYPE_FLAGS = 152,
    TYPE_DICT_OFFSET = 272,
    SHARED_KEYS = 40, /* in a heap type, after the table that TYPE_AS_BUFFER points to */
    HAS_INLINE_VALUES = 1 << 2,
    HAS_MANAGED_DICT = 1 << 4,
    IS_STR = 1 << 28,
    IS_DICT = 1 << 29
};

/* The word that is so many bytes after an object's head. */
static uint64_t field(struct python *python, uint64_t object, uint64_t offset)
{
    return python_word(python, object + python->layout.head + offset);
}

static uint64_t type_field(struct python *python, uint64_t object, uint64_t offset)
{
    return field(python, field(python, object, -8), offset);
}

uint64_t python_slot(struct python *python, uint64_t slots, uint64_t index)
{
    uint64_t object = python_word(python, slots + 8 * index) & ~(uint64_t)PYTHON_SLOT_TAGS;
    return python_is(python, object, "cell") ? field(python, object, 0) : object;
}

struct text python_type_name(struct python *python, uint64_t object)
{
    return peek_string(&python->memory, type_field(python, object, TYPE_NAME));
}

bool python_is(struct python *python, uint64_t object, const char *type)
{
    return text_equal(python_type_name(python, object), text_of(type));
}

/* The bytes of a file's name that were not UTF-8 are kept as lone surrogates. */
static void add_character(struct buffer *text, uint32_t character)
{
    if (character >= 0xdc80 && character <= 0xdcff)
        buffer_add_char(text, (char)(character & 0xff));
    else
        utf8_add(text, character > 0x10ffff ? REPLACEMENT_CHARACTER : character);
}

struct text python_str(struct python *python, uint64_t object)
{
    const struct python_layout *layout = &python->layout;
    uint64_t length = field(python, object, 0);
    uint32_t state = (uint32_t)field(python, object, 16);
    state >>= layout->is_free_threaded && layout->minor >= 14 ? 8 : 2;
    size_t width = state & 7;
    bool is_compact = state & 8, is_ascii = state & 16, is_old = layout->minor < 12;
    uint64_t data = object + layout->head + (is_ascii ? (is_old ? 32 : 24) : (is_old ? 56 : 40));
    char units[4 * LONGEST_NAME];
    if (!(type_field(python, object, TYPE_FLAGS) & IS_STR) || !is_compact || !width || width > 4 ||
        length > LONGEST_NAME || !peek_read(&python->memory, data, units, length * width))
        return NO_TEXT;
    python->memory.text.size = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        memcpy(&character, units + i * width, width);
        add_character(&python->memory.text, character);
    }
    return buffer_text(&python->memory.text);
}

struct text python_bytes(struct python *python, uint64_t object)
{
    return python_is(python, object, "bytes")
               ? peek_bytes(&python->memory, object + python->layout.head + 16,
                            field(python, object, 0))
               : NO_TEXT;
}

uint64_t python_tuple_size(struct python *python, uint64_t tuple)
{
    return python_is(python, tuple, "tuple") ? MIN(field(python, tuple, 0), MOST_ENTRIES) : 0;
}

uint64_t python_tuple_item(struct python *python, uint64_t tuple, uint64_t index)
{
    return field(python, tuple, (python->layout.minor >= 14 ? 16 : 8) + 8 * index);
}

/* A dict's entries. Each ends with its key and its value, unless the values are kept apart. */
struct entries {
    uint64_t start, size, count;
    uint64_t values;
};

static struct entries entries_of(struct python *python, uint64_t keys, uint64_t values)
{
    struct entries entries = {.size = 24, .values = values};
    if (python->layout.minor < 11) {
        uint64_t slots = python_word(python, keys + 8);
        entries.start = keys + 40 + slots * (slots <= 0xff ? 1 : slots <= 0xffff ? 2 : 4);
        entries.count = python_word(python, keys + 32);
    } else {
        entries.start = keys + 32 + (UINT64_C(1) << (python_byte(python, keys + 9) & 63));
        entries.count = python_word(python, keys + 24);
        entries.size = python_byte(python, keys + 10) ? 16 : 24;
    }
    if (values && python->layout.minor >= 13)
        entries.values += 8;
    entries.count = MIN(entries.count, MOST_ENTRIES);
    return entries;
}

static struct entries dict_entries(struct python *python, uint64_t dict)
{
    if (!(type_field(python, dict, TYPE_FLAGS) & IS_DICT))
        return (struct entries){0};
    return entries_of(python, field(python, dict, 16), field(python, dict, 24));
}

/* From 3.11 an instance seldom has a dict: it has only values, and its class has the keys. */
static struct entries attributes_of(struct python *python, uint64_t object)
{
    const struct python_layout *layout = &python->layout;
    uint64_t flags = type_field(python, object, TYPE_FLAGS);
    if (layout->minor < 11 || !(flags & HAS_MANAGED_DICT)) {
        int64_t offset = (int64_t)type_field(python, object, TYPE_DICT_OFFSET);
        return dict_entries(python, offset > 0 ? python_word(python, object + offset) : 0);
    }
    uint64_t dict = python_word(python, object - (layout->is_free_threaded ? 8 : 24));
    if (dict && !(dict & 1))
        return dict_entries(python, dict);
    uint64_t values = layout->minor == 11   ? python_word(python, object - 32)
                      : layout->minor == 12 ? dict + (dict & 1)
                      : flags & HAS_INLINE_VALUES
                          ? object + type_field(python, object, TYPE_BASIC_SIZE)
                          : 0;
    uint64_t keys = python_word(python, type_field(python, object, TYPE_AS_BUFFER) + SHARED_KEYS);
    return values ? entries_of(python, keys, values) : (struct entries){0};
}

static uint64_t key_at(struct python *python, const struct entries *entries, uint64_t i)
{
    return python_word(python, entries->start + (i + 1) * entries->size - 16);
}

static uint64_t value_at(struct python *python, const struct entries *entries, uint64_t i)
{
    return python_word(python, entries->values ? entries->values + 8 * i
                                               : entries->start + (i + 1) * entries->size - 8);
}

uint64_t python_attribute(struct python *python, uint64_t object, const char *name)
{
    struct entries entries = attributes_of(python, object);
    for (uint64_t i = 0; i < entries.count; i++)
        if (text_equal(python_str(python, key_at(python, &entries, i)), text_of(name)))
            return value_at(python, &entries, i);
    return 0;
}

static uint64_t key_of(struct python *python, struct entries entries, uint64_t value)
{
    for (uint64_t i = 0; i < entries.count; i++)
        if (value_at(python, &entries, i) == value)
            return key_at(python, &entries, i);
    return 0;
}

uint64_t python_dict_key(struct python *python, uint64_t dict, uint64_t value)
{
    return key_of(python, dict_entries(python, dict), value);
}

uint64_t python_attribute_name(struct python *python, uint64_t object, uint64_t value)
{
    return key_of(python, attributes_of(python, object), value);
}
