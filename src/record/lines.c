/* Statements, and their totals in a recording with no timeline. */
#include "record/reader.h"

void statements_add(struct reader *reader, uint32_t first, const char *file, const char *places)
{
    for (char *end; is_digit(*places); places = end + (*end == ' '), first++) {
        uint32_t line = (uint32_t)strtoul(places, &end, 10);
        uint32_t column = *end == ':' ? (uint32_t)strtoul(end + 1, &end, 10) : 0;
        if (line)
            *map_at(&reader->statements, first) =
                trace_statement(reader->trace, text_of(file), line, column);
    }
}

uint32_t statement_numbered(struct reader *reader, uint32_t number)
{
    uint32_t statement = (uint32_t)map_get(&reader->statements, number);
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

void replay_tallies(struct reader *reader, const struct chunk_entry *chunks, size_t count)
{
    const struct process *process = process_numbered(reader, chunks->header.process);
    for (size_t i = 0; i < count; i++) {
        struct text bytes = chunk_load(reader, &chunks[i]);
        const struct raw_tally *tally = (const struct raw_tally *)bytes.data;
        for (size_t left = bytes.size / sizeof *tally; left && tally->statement; left--, tally++) {
            uint32_t statement = statement_numbered(reader, tally->statement);
            int64_t total =
                time_of(reader, process, tally->total, tally->open ? tally->open_since : 0);
            int64_t self = time_of(reader, process, tally->self, tally->running_since);
            if (statement)
                trace_hit_totals(reader->trace, statement, tally->hits, total, MIN(self, total));
        }
    }
}
