/* The framework's collections, tuples and exceptions, read from their private fields. */
#include "probes/dotnet/types.h"

enum {
    SPAN_ROOM = 4 * STRING_MOST,
    ENTRIES_SEARCHED = 1024
};

/* Another thread may be changing it, so no count is trusted beyond the array. */
static void spell_list(struct spelling *text, struct value list, int depth)
{
    size_t room, count = (size_t)value_integer(value_field(list, "_size"));
    struct value first = array_start(value_field(list, "_items"), &room);
    spell_items(text, first, count < room ? count : room, depth);
}

static void spell_span(struct spelling *text, struct value span, int depth)
{
    _Alignas(16) unsigned char copy[SPAN_ROOM];
    const struct type *item = span.type->item;
    struct value start = value_field(span, "_reference");
    size_t count = (uint32_t)value_integer(value_field(span, "_length"));
    size_t size = item ? count * item->size : 0;
    bool is_there = item && start.type && item->size * ITEMS_MOST <= sizeof copy &&
                    read_safely(copy, object_at(start.at), size < sizeof copy ? size : sizeof copy);
    spell_items(text, (struct value){is_there ? item : NULL, copy, true}, count, depth);
}

static void spell_keyed(struct spelling *text, struct value key, const char *separator,
                        struct value value, int depth)
{
    spell_managed(text, key, depth + 1);
    spell(text, separator);
    if (value_names_secret(key))
        spell_masked(text, value);
    else
        spell_managed(text, value, depth + 1);
}

/* A Dictionary or HashSet. An entry that is free has a link below -1. */
static void spell_table(struct spelling *text, struct value table, int depth)
{
    size_t room, used = (size_t)value_integer(value_field(table, "_count")), shown = 0;
    size_t count = used - (size_t)value_integer(value_field(table, "_freeCount"));
    struct value entry = array_start(value_field(table, "_entries"), &room);
    bool is_set = field_named(entry.type, "Next");
    spell(text, "{");
    for (size_t i = 0; entry.type && i < used && i < room; i++, entry.at += entry.type->size) {
        bool is_free = value_integer(value_field(entry, is_set ? "Next" : "next")) < -1;
        if (is_free && i < ENTRIES_SEARCHED)
            continue;
        if (!spell_next_item(text, shown++, count, is_free ? NESTING_MOST : depth))
            break;
        if (is_set)
            spell_managed(text, value_field(entry, "Value"), depth + 1);
        else
            spell_keyed(text, value_field(entry, "key"), ": ", value_field(entry, "value"), depth);
    }
    spell(text, "}");
}

/* A KeyValuePair too. */
static void spell_tuple(struct spelling *text, struct value tuple, int depth)
{
    bool is_secret = false;
    spell(text, "(");
    for (size_t i = 0; spell_next_item(text, i, tuple.type->field_count, depth); i++) {
        struct value item = value_field(tuple, tuple.type->fields[i].name);
        if (is_secret)
            spell_masked(text, item);
        else
            spell_managed(text, item, depth + 1);
        is_secret = !is_secret && value_names_secret(item);
    }
    spell(text, ")");
}

void spell_thrown(struct spelling *text, struct value exception)
{
    char message[SPELLING_MOST + STRING_MOST];
    size_t size = value_text(value_field(exception, "_message"), message, sizeof message);
    spell(text, exception.type ? exception.type->full_name : "?");
    spell(text, size ? ": " : "");
    spell_message(text, message, size);
    if ((size = value_text(value_field(exception, "_paramName"), message, sizeof message))) {
        spell(text, " (Parameter '");
        spell_message(text, message, size);
        spell(text, "')");
    }
}

speller *speller_among(const struct known_type *known, const char *name)
{
    while (known->name && strcmp(known->name, name))
        known++;
    return known->spell;
}

speller *collection_speller(const char *name)
{
    static const struct known_type known[] = {
        {"System.Collections.Generic.List", spell_list},
        {"System.Collections.ArrayList", spell_list},
        {"System.Collections.Generic.Dictionary", spell_table},
        {"System.Collections.Generic.HashSet", spell_table},
        {"System.Collections.Generic.KeyValuePair", spell_tuple},
        {"System.ValueTuple", spell_tuple},
        {"System.Tuple", spell_tuple},
        {"System.Span", spell_span},
        {"System.ReadOnlySpan", spell_span},
        {NULL, NULL},
    };
    return speller_among(known, name);
}
