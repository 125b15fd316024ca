/* Statements, and their totals in a recording with no timeline. */
#include "formats/recording/reader.h"

void statements_add(struct reader *reader, uint32_t first, const char *file, const char *places)
{
    struct statements *statements = &reader->statements;
    int64_t *start = map_at(&statements->starts, text_hash(buffer_text(&reader->note)));
    bool is_new = !*start;
    if (is_new)
        *start = (int64_t)statements->known.count + 1;
    struct statement_range range = {first, .start = (size_t)*start - 1};
    uint32_t name = intern_add(&reader->names, text_of(file));
    for (char *end; is_digit(*places); places = end + (*end == ' '), range.count++) {
        uint32_t line = (uint32_t)strtoul(places, &end, 10);
        uint32_t column = *end == ':' ? (uint32_t)strtoul(end + 1, &end, 10) : 0;
        if (is_new)
            *ARRAY_ADD(statements->known) = (struct known_statement){
                line ? trace_statement(reader->trace, text_of(file), line, column) : 0, name, line,
                0};
    }
    if (range.count && range.start + range.count <= statements->known.count)
        *ARRAY_ADD(statements->ranges) = range;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct statement_range *a = left, *b = right;
    return COMPARE(a->first, b->first);
}

void statements_sort(struct statements *statements)
{
    sort_items(statements->ranges.items, statements->ranges.count, sizeof(struct statement_range),
               compare_ranges);
    statements->recent = NULL;
}

void statements_free(struct statements *statements)
{
    free(statements->ranges.items);
    free(statements->known.items);
    map_free(&statements->starts);
}

static int compare_with_range(const void *key, const void *item)
{
    const struct statement_range *range = item;
    uint32_t number = *(const uint32_t *)key;
    return number < range->first ? -1 : number - range->first >= range->count;
}

static struct known_statement *find_statement(struct reader *reader, uint32_t number)
{
    struct statements *statements = &reader->statements;
    const struct statement_range *range = statements->recent;
    if (statements->ranges.count && (!range || compare_with_range(&number, range)))
        range = statements->recent =
            bsearch(&number, statements->ranges.items, statements->ranges.count, sizeof *range,
                    compare_with_range);
    reader->is_stale |= !range;
    return range ? &statements->known.items[range->start + (number - range->first)] : NULL;
}

uint32_t statement_position(struct reader *reader, uint32_t number)
{
    struct known_statement *known = number ? find_statement(reader, number) : NULL;
    if (known && !known->position)
        known->position =
            trace_position(reader->trace, intern_text(&reader->names, known->file), known->line);
    return known ? known->position : 0;
}

uint32_t statement_numbered(struct reader *reader, uint32_t number)
{
    const struct known_statement *known = find_statement(reader, number);
    uint32_t statement = known ? known->number : 0;
    if (!statement)
        trace_notice(reader->trace, "hits of lines whose places were lost", NULL, 1);
    return statement;
}

/* `since` is when a stretch that never ended began, or 0. */
static int64_t time_of(const struct reader *reader, const struct process *process, int64_t ticks,
                       uint64_t since)
{
    return nanoseconds(reader,
                       (uint64_t)MAX(ticks, 0) + (since ? open_ticks(reader, process, since) : 0));
}

void replay_line_counters(struct reader *reader, const struct chunk_entry *chunks, size_t count)
{
    const struct process *process = process_numbered(reader, chunks->header.process);
    for (size_t i = 0; i < count; i++) {
        struct text bytes = chunk_load(reader, &chunks[i]);
        const struct raw_line_counter *line_counter = (const struct raw_line_counter *)bytes.data;
        for (size_t left = bytes.size / sizeof *line_counter; left && line_counter->statement;
             left--, line_counter++) {
            uint32_t statement = statement_numbered(reader, line_counter->statement);
            int64_t total = time_of(reader, process, line_counter->total,
                                    line_counter->open ? line_counter->open_since : 0);
            int64_t self =
                time_of(reader, process, line_counter->self, line_counter->running_since);
            if (statement)
                trace_hit_totals(reader->trace, statement, line_counter->hits, total,
                                 MIN(self, total));
        }
    }
}
