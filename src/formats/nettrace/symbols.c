#include "formats/nettrace/symbols.h"

#include "attach/languages/dotnet/methods.h"
#include "base/demangle.h"
#include "formats/scan.h"

enum {
    EVENT_PROCESS_EXISTS = 0,
    EVENT_PROCESS_STARTS = 1,
    EVENT_MAPPING = 3,
    EVENT_SYMBOL = 4
};

struct named_range {
    uint64_t start, last;
    uint32_t pid, name;
};

static struct text take_name(struct text *payload)
{
    return nettrace_bytes(payload, nettrace_number(payload, 2));
}

struct text announced_process(const struct nettrace_event *event)
{
    struct text payload = event->payload;
    nettrace_varint(&payload); /* its id in its own namespace */
    return event->id <= EVENT_PROCESS_STARTS ? take_name(&payload) : NO_TEXT;
}

void listed_symbols_note(struct listed_symbols *listed, const struct nettrace_event *event)
{
    struct text payload = event->payload;
    struct named_range range = {.pid = event->pid};
    if (event->id != EVENT_MAPPING && event->id != EVENT_SYMBOL)
        return;
    nettrace_varint(&payload); /* its id */
    if (event->id == EVENT_SYMBOL)
        nettrace_varint(&payload); /* its mapping's */
    range.start = nettrace_varint(&payload);
    range.last = nettrace_varint(&payload);
    if (event->id == EVENT_MAPPING)
        nettrace_varint(&payload); /* the offset in its file */
    range.name = intern_add(&listed->names, take_name(&payload));
    named_ranges *ranges = event->id == EVENT_SYMBOL ? &listed->symbols : &listed->mappings;
    *ARRAY_ADD(*ranges) = range;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct named_range *a = left, *b = right;
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->start, b->start);
}

void listed_symbols_sort(struct listed_symbols *listed)
{
    sort_items(listed->symbols.items, listed->symbols.count, sizeof(struct named_range),
               compare_ranges);
    sort_items(listed->mappings.items, listed->mappings.count, sizeof(struct named_range),
               compare_ranges);
}

/* Of the range that starts last at or before the address, if it reaches that far. */
static struct text name_at(const struct listed_symbols *listed, const named_ranges *ranges,
                           uint32_t pid, uint64_t address)
{
    struct named_range wanted = {.start = address, .pid = pid};
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_ranges(&ranges->items[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct named_range *range = low ? &ranges->items[low - 1] : NULL;
    return range && range->pid == pid && address <= range->last
               ? intern_text(&listed->names, range->name)
               : NO_TEXT;
}

/* Compiled code is listed as "instance void [Shop] Shop.Cart::Add(int32)[QuickJitted]", once for
 * each tier. */
static bool add_compiled_method(struct buffer *name, struct text symbol)
{
    const char *colons = text_find(symbol, TEXT("::"));
    if (!colons || !text_ends(symbol, TEXT("]")) || !text_find(symbol, TEXT(")[")))
        return false;
    struct text type = text_between(symbol.data, colons), rest = text_from(symbol, colons + 2);
    for (const char *module; (module = text_find(type, TEXT("] ")));)
        type = text_from(type, module + 2);
    char *type_copy = text_copy(type), *method = text_copy(take_until(&rest, '('));
    add_method_name(name, type_copy, method);
    free(type_copy);
    free(method);
    return true;
}

bool listed_symbols_name(const struct listed_symbols *listed, uint32_t pid, uint64_t address,
                         struct buffer *name)
{
    struct text symbol = name_at(listed, &listed->symbols, pid, address);
    struct text file = base_name(name_at(listed, &listed->mappings, pid, address));
    struct buffer scratch = {0};
    name->size = 0;
    if (symbol.size && !add_compiled_method(name, symbol))
        buffer_add(name, demangle(symbol, &scratch));
    else if (!symbol.size && file.size)
        buffer_printf(name, *file.data == '[' ? "%.*s" : "[%.*s]", TEXT_ARGS(file));
    buffer_free(&scratch);
    return name->size;
}

void listed_symbols_free(struct listed_symbols *listed)
{
    free(listed->symbols.items);
    free(listed->mappings.items);
    intern_free(&listed->names);
}
