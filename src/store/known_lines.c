/* The lines of output that a trace has so far, so that a log does not add them again. */
#include "base/map.h"
#include "store/state.h"
#include "trace/survey.h"

enum {
    KEPT_OF_A_LINE = 4096
};

struct known_line {
    int64_t count, last_time;
};

struct known_lines {
    struct map index; /* by a line's key: one more than its place in the list */
    ARRAY(struct known_line) list;
    ARRAY(struct buffer) unfinished; /* by stream, up to its capacity */
    uint32_t syslog;
};

/* A syslog daemon begins a line in a way of its own, so only the message counts. */
static uint64_t key_of(struct text line, bool is_syslog)
{
    line.size = MIN(line.size, KEPT_OF_A_LINE);
    const char *colon = is_syslog ? text_find(line, TEXT(": ")) : NULL;
    return text_hash(text_trim(colon ? text_between(colon + 2, line.data + line.size) : line)) +
           is_syslog;
}

static void end_line(struct known_lines *known, uint32_t stream, int64_t time)
{
    struct buffer *line = &known->unfinished.items[stream];
    int64_t *place = map_at(&known->index, key_of(buffer_text(line), stream == known->syslog));
    if (!*place) {
        *ARRAY_ADD(known->list) = (struct known_line){.last_time = time};
        *place = (int64_t)known->list.count;
    }
    struct known_line *entry = &known->list.items[*place - 1];
    entry->count++;
    entry->last_time = MAX(entry->last_time, time);
    line->size = 0;
}

void trace_remember_lines(struct trace *trace)
{
    trace->known_lines = xcalloc(1, sizeof *trace->known_lines);
}

void known_lines_add(struct trace *trace, int64_t time, const struct written *written)
{
    struct known_lines *known = trace->known_lines;
    known->syslog = intern_find(&trace->streams, TEXT(STREAM_NAME_SYSLOG));
    ARRAY_RESERVE(known->unfinished, (size_t)written->stream + 1);
    struct buffer *line = &known->unfinished.items[written->stream];
    for (struct text rest = written->bytes; rest.size;) {
        const char *end = memchr(rest.data, '\n', rest.size);
        size_t size = end ? (size_t)(end - rest.data) : rest.size;
        buffer_add(line, (struct text){rest.data, MIN(size, KEPT_OF_A_LINE - line->size)});
        if (end)
            end_line(known, written->stream, time);
        rest = text_after(rest, size + 1);
    }
}

void known_lines_close(struct known_lines *known)
{
    for (uint32_t stream = 0; known && stream < known->unfinished.capacity; stream++) {
        if (known->unfinished.items[stream].size)
            end_line(known, stream, -MAX_TIME);
        buffer_free(&known->unfinished.items[stream]);
    }
}

bool trace_take_line(struct trace *trace, struct text line, bool is_syslog, int64_t *time)
{
    struct known_lines *known = trace->known_lines;
    int64_t place = known ? map_get(&known->index, key_of(line, is_syslog)) : 0;
    struct known_line *entry = place ? &known->list.items[place - 1] : NULL;
    if (!entry || !entry->count)
        return false;
    if (!--entry->count)
        *time = MAX(*time, entry->last_time);
    return true;
}

void known_lines_free(struct known_lines *known)
{
    if (!known)
        return;
    known_lines_close(known);
    map_free(&known->index);
    free(known->list.items);
    free(known->unfinished.items);
    free(known);
}
