/* The framework's collections, wrappers, tuples and exceptions, read from their private fields. */
#include "probes/runtimes/dotnet/types.h"

enum {
    SPAN_ROOM = 4 * STRING_MOST,
    ENTRIES_SEARCHED = 1024
};

/* Another thread may be changing a collection, so no count is trusted beyond its array. */
static struct items items_in(struct value array, int64_t start, int64_t count)
{
    size_t room;
    struct items items = {.first = array_start(array, &room)};
    if (items.first.type && start >= 0 && count >= 0 && (size_t)(start + count) <= room) {
        items.first.at += (size_t)start * items.first.type->size;
        items.count = (size_t)count;
    } else if (!items.first.type && count > 0) {
        items.count = (size_t)count;
    }
    return items;
}

static struct items items_of_list(struct value list)
{
    return items_in(value_field(list, list.type->known->field), 0, integer_field(list, "_size"));
}

static void format_list(struct value_text *text, struct value list, int depth)
{
    format_items(text, items_of_list(list), depth);
}

static void format_stack(struct value_text *text, struct value stack, int depth)
{
    struct items items = items_of_list(stack);
    items.is_reversed = true;
    format_items(text, items, depth);
}

static void format_queue(struct value_text *text, struct value queue, int depth)
{
    struct items items = items_of_list(queue);
    array_start(value_field(queue, "_array"), &items.turn);
    items.start = (size_t)integer_field(queue, "_head");
    format_items(text, items, depth);
}

static void format_segment(struct value_text *text, struct value segment, int depth)
{
    format_items(text,
                 items_in(value_field(segment, "_array"), integer_field(segment, "_offset"),
                          integer_field(segment, "_count")),
                 depth);
}

/* It is a part of a string or array, or else of memory whose items are not shown. The top bit of
 * its index says whether that is pinned. */
static void format_memory(struct value_text *text, struct value memory, int depth)
{
    struct value whole = value_field(memory, "_object");
    int64_t start = integer_field(memory, "_index") & INT32_MAX;
    int64_t count = integer_field(memory, "_length") & INT32_MAX;
    size_t room;
    const char16_t *units = value_units(whole, &room);
    if (units && (size_t)(start + count) <= room)
        format_characters(text, units + start, (size_t)count, '"');
    else
        format_items(text, items_in(whole, start, count), depth);
}

static void format_single(struct value_text *text, struct value list, int depth)
{
    format_items(text, (struct items){.first = value_field(list, "_item"), .count = 1}, depth);
}

/* What only wraps another value is spelled as that. */
static void format_wrapped(struct value_text *text, struct value wrapper, int depth)
{
    struct value inner = value_field(wrapper, wrapper.type->known->field);
    const struct type *type = value_followed(inner).type;
    if (depth > NESTING_MOST)
        format_text(text, ELLIPSIS);
    else
        format_managed(text, inner,
                       depth + (type && type->known && type->known->format_text == format_wrapped));
}

static void format_span(struct value_text *text, struct value span, int depth)
{
    _Alignas(16) unsigned char copy[SPAN_ROOM];
    const struct type *item = span.type->item;
    struct value start = value_field(span, "_reference");
    size_t count = (uint32_t)integer_field(span, "_length");
    size_t size = item ? count * item->size : 0;
    bool is_there = item && start.type && item->size * ITEMS_MOST <= sizeof copy &&
                    read_safely(copy, object_at(start.at), size < sizeof copy ? size : sizeof copy);
    format_items(
        text, (struct items){.first = {is_there ? item : NULL, copy, true}, .count = count}, depth);
}

static void format_keyed(struct value_text *text, struct value key, struct value value, int depth)
{
    format_managed(text, key, depth + 1);
    format_text(text, ": ");
    if (value_names_secret(key))
        format_masked(text, value);
    else
        format_managed(text, value, depth + 1);
}

/* A Dictionary or HashSet. An entry that is free has a link below -1. */
static void format_table(struct value_text *text, struct value table, int depth)
{
    size_t room, used = (size_t)integer_field(table, "_count"), shown = 0;
    size_t count = used - (size_t)integer_field(table, "_freeCount");
    struct value entry = array_start(value_field(table, "_entries"), &room);
    bool is_set = field_named(entry.type, "Next");
    format_text(text, "{");
    for (size_t i = 0; entry.type && i < used && i < room; i++, entry.at += entry.type->size) {
        bool is_free = integer_field(entry, is_set ? "Next" : "next") < -1;
        if (is_free && i < ENTRIES_SEARCHED)
            continue;
        if (!format_next_item(text, shown++, count, is_free ? NESTING_MOST : depth))
            break;
        if (is_set)
            format_managed(text, value_field(entry, "Value"), depth + 1);
        else
            format_keyed(text, value_field(entry, "key"), value_field(entry, "value"), depth);
    }
    format_text(text, "}");
}

static void format_grouping(struct value_text *text, struct value group, int depth)
{
    struct value key = value_field(group, "_key");
    format_text(text, "{");
    format_managed(text, key, depth + 1);
    format_text(text, ": ");
    if (value_names_secret(key))
        format_text(text, MASKED);
    else
        format_items(text,
                     items_in(value_field(group, "_elements"), 0, integer_field(group, "_count")),
                     depth + 1);
    format_text(text, "}");
}

static void format_concurrent_table(struct value_text *text, struct value table, int depth)
{
    size_t locks, buckets, count = 0, shown = 0;
    struct value tables = value_followed(value_field(table, "_tables"));
    struct value each = array_start(value_field(tables, "_countPerLock"), &locks);
    for (; each.type && locks--; each.at += each.type->size)
        count += (uint32_t)value_integer(each);
    struct value bucket = array_start(value_field(tables, "_buckets"), &buckets);
    bool goes_on = bucket.type && buckets <= ENTRIES_SEARCHED * ITEMS_MOST;
    format_text(text, "{");
    if (!goes_on)
        format_next_item(text, 0, count, NESTING_MOST);
    for (; goes_on && buckets--; bucket.at += bucket.type->size)
        for (struct value node = value_followed(value_field(bucket, "_node"));
             node.type && (goes_on = format_next_item(text, shown++, count, depth));
             node = value_followed(value_field(node, "_next")))
            format_keyed(text, value_field(node, "_key"), value_field(node, "_value"), depth);
    format_text(text, "}");
}

/* A KeyValuePair too. */
static void format_tuple(struct value_text *text, struct value tuple, int depth)
{
    bool is_secret = false;
    format_text(text, "(");
    for (size_t i = 0; format_next_item(text, i, tuple.type->field_count, depth); i++) {
        struct value item = value_field(tuple, tuple.type->fields[i].name);
        format_in_row(text, item, depth, &is_secret);
    }
    format_text(text, ")");
}

void format_thrown(struct value_text *text, struct value exception)
{
    char message[VALUE_TEXT_MOST + STRING_MOST];
    size_t size = value_text(value_field(exception, "_message"), message, sizeof message);
    format_text(text, exception.type ? exception.type->full_name : "?");
    format_text(text, size ? ": " : "");
    format_message(text, message, size);
    if ((size = value_text(value_field(exception, "_paramName"), message, sizeof message))) {
        format_text(text, " (Parameter '");
        format_message(text, message, size);
        format_text(text, "')");
    }
}

const struct known_type known_collections[] = {
    {"System.Collections.Generic.List", format_list, "_items"},
    {"System.Collections.ArrayList", format_list, "_items"},
    {"System.Collections.Generic.Stack", format_stack, "_array"},
    {"System.Collections.Generic.Queue", format_queue, "_array"},
    {"System.Collections.Generic.Dictionary", format_table, NULL},
    {"System.Collections.Generic.HashSet", format_table, NULL},
    {"System.Collections.Concurrent.ConcurrentDictionary", format_concurrent_table, NULL},
    {"System.Collections.Generic.KeyValuePair", format_tuple, NULL},
    {"System.ValueTuple", format_tuple, NULL},
    {"System.Tuple", format_tuple, NULL},
    {"System.Span", format_span, NULL},
    {"System.ReadOnlySpan", format_span, NULL},
    {"System.Memory", format_memory, NULL},
    {"System.ReadOnlyMemory", format_memory, NULL},
    {"System.ArraySegment", format_segment, NULL},
    {"System.Linq.Grouping", format_grouping, NULL},
    {"System.Collections.Immutable.ImmutableArray", format_wrapped, "array"},
    {"System.Collections.ObjectModel.Collection", format_wrapped, "items"},
    {"System.Collections.ObjectModel.ObservableCollection", format_wrapped, "items"},
    {"System.Collections.ObjectModel.ReadOnlyCollection", format_wrapped, "list"},
    {"System.Collections.ObjectModel.ReadOnlyDictionary", format_wrapped, "m_dictionary"},
    {"System.IO.DirectoryInfo", format_wrapped, "FullPath"},
    {"System.IO.FileInfo", format_wrapped, "FullPath"},
    {"System.Uri", format_wrapped, "_string"},
    {"Microsoft.AspNetCore.Http.PathString", format_wrapped, "Value"},
    /* The compiler makes these of collection expressions. */
    {"<>z__ReadOnlyArray", format_wrapped, "_items"},
    {"<>z__ReadOnlyList", format_wrapped, "_items"},
    {"<>z__ReadOnlySingleElementList", format_single, NULL},
    {0},
};
