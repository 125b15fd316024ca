#include "store/build.h"

#include "base/varint.h"
#include "console/console.h"
#include "store/payload.h"
#include "store/writes.h"

struct line_writer {
    struct build *build;
    struct sorter placements;
    int64_t number, block[BLOCK_COLUMNS];
    struct buffer styles;
    struct write_queue writes;
};

static bool same_style(struct style a, struct style b)
{
    return !memcmp(&a, &b, sizeof a);
}

static struct text encode_styles(struct buffer *styles, const struct console_line *line)
{
    styles->size = 0;
    for (size_t i = 0; i < line->segment_count;) {
        struct style style = line->segments[i].style;
        size_t size = 0;
        for (; i < line->segment_count && same_style(line->segments[i].style, style); i++)
            size += line->segments[i].size;
        if (size == line->text.size && same_style(style, (struct style){0}))
            return NO_TEXT;
        unsigned char *start = (unsigned char *)buffer_room(styles, 4 * VARINT_MAX);
        unsigned char *at = varint_put(varint_put(start, size), style.foreground);
        styles->size +=
            (size_t)(varint_put(varint_put(at, style.background), style.attributes) - start);
    }
    return buffer_text(styles);
}

static void add_to_block(struct line_writer *writer, uint32_t stream, struct origin origin)
{
    int64_t *block = writer->block;
    block[BLOCK_FIRST_TIME] =
        block[BLOCK_STREAMS] ? MIN(block[BLOCK_FIRST_TIME], origin.time) : origin.time;
    block[BLOCK_LAST_TIME] = MAX(block[BLOCK_LAST_TIME], origin.time);
    block[BLOCK_STREAMS] |= stream_bit(stream);
    block[BLOCK_THREADS] |= thread_bit(writer->build->lanes.items[origin.lane - 1].thread);
}

static void end_block(struct line_writer *writer)
{
    struct bulk_table *blocks = &writer->build->output.blocks;
    if (writer->block[BLOCK_STREAMS])
        bulk_add(blocks, blocks->last_key + 1, writer->block, BLOCK_COLUMNS, NULL, 0, 0);
    memset(writer->block, 0, sizeof writer->block);
}

/* Gives how many there are. */
static int64_t add_fragments(struct line_writer *writer, const struct console_line *line)
{
    struct build *build = writer->build;
    int64_t count = 0;
    for (size_t i = 0, offset = 0; i < line->segment_count; count++) {
        struct origin origin = line->segments[i].origin;
        size_t size = 0;
        for (; i < line->segment_count && line->segments[i].origin.call == origin.call &&
               line->segments[i].origin.lane == origin.lane;
             i++)
            size += line->segments[i].size;
        if (count || i < line->segment_count)
            spool_add(&build->fragments, &build->trace->scratch,
                      (int64_t[]){writer->number, (int64_t)offset, (int64_t)size, origin.time,
                                  origin.lane, origin.call},
                      6);
        int64_t place = origin.after_call + (int64_t)build->lanes.count;
        sorter_add(&writer->placements, (int64_t[]){[PLACEMENT_PLACE] = place,
                                                    [PLACEMENT_LINE] = writer->number,
                                                    [PLACEMENT_CALL] = origin.call});
        add_to_block(writer, line->stream, origin);
        offset += size;
    }
    return count;
}

static void add_line(void *context, const struct console_line *line)
{
    struct line_writer *writer = context;
    writer->number++;
    struct origin first = line->segments[0].origin;
    int64_t columns[LINE_INTEGERS] = {[LINE_STREAM] = line->stream,
                                      [LINE_TIME] = first.time,
                                      [LINE_LANE] = first.lane,
                                      [LINE_CALL] = first.call,
                                      [LINE_FRAGMENTS] = add_fragments(writer, line)};
    struct text texts[] = {line->text.size ? line->text : TEXT(""),
                           encode_styles(&writer->styles, line)};
    bulk_add(&writer->build->output.lines, writer->number, columns, COUNT_OF(columns), texts, 2, 2);
    add_position(&writer->build->output.line_positions, writer->number, first.at);
    writes_see_line(&writer->writes, writer->number, line);
    if (writer->number % LINES_A_BLOCK == 0)
        end_block(writer);
}

static void write_placements(struct bulk_table *table, struct sorter *placements)
{
    for (const int64_t *placement; (placement = sorter_next(placements));)
        bulk_add(table, table->last_key + 1, placement, PLACEMENT_COLUMNS, NULL, 0, 0);
}

static uint32_t stream_of(const int64_t *write)
{
    return (uint32_t)(write[WRITE_STREAM] >> WRITE_STREAM_SHIFT);
}

/* The console keeps the order in which a terminal got its bytes, and each log that of its file. But
 * when a buffer let go of one says nothing about the others, so they are merged by the times at
 * which the bytes were produced. */
static void interleave_logs(struct build *build)
{
    struct sorter merged;
    const struct trace *trace = build->trace;
    int64_t(*latest)[2] = xcalloc(trace->streams.ends.count + 1, sizeof *latest);
    int64_t write[WRITE_FIELDS], count = 0;
    sorter_open(&merged, &build->trace->scratch, WRITE_FIELDS, WRITE_ARRIVAL + 1,
                SMALL_SORT_MEMORY);
    for (const int64_t *next; (next = sorter_next(&build->writes));) {
        /* Lines that are added to a recorded log are in an order of their own. */
        bool is_added = trace->has_joined && next[WRITE_ARRIVAL] >= trace->first_joined_write;
        int64_t *time = &latest[is_console(stream_of(next)) ? 0 : stream_of(next)][is_added];
        memcpy(write, next, sizeof write);
        write[WRITE_SHOWN] = *time = MAX(*time, write[WRITE_TIME]);
        write[WRITE_ARRIVAL] = count++;
        sorter_add(&merged, write);
    }
    sorter_close(&build->writes);
    build->writes = merged;
    free(latest);
}

void write_output(struct build *build)
{
    if (!is_console((int64_t)build->trace->streams.ends.count))
        interleave_logs(build);
    struct line_writer writer = {.build = build, .writes.build = build};
    sorter_open(&writer.placements, &build->trace->scratch, PLACEMENT_COLUMNS, PLACEMENT_PLACE + 1,
                SMALL_SORT_MEMORY);
    struct console *console = console_new(add_line, &writer);
    for (const int64_t *write;
         (write = sorter_next(&build->writes)) && !trace_failed(build->trace);) {
        struct payload payload =
            payload_load(&build->trace->scratch, write[WRITE_PAYLOAD], &build->payload);
        struct origin origin = {write[WRITE_TIME], write[WRITE_CALL], write[WRITE_AFTER_CALL],
                                (uint32_t)write[WRITE_LANE], 0};
        if (payload.text[1].size == sizeof origin.at)
            memcpy(&origin.at, payload.text[1].data, sizeof origin.at);
        uint32_t stream = stream_of(write);
        if (!(write[WRITE_STREAM] & WRITE_UNWRITTEN))
            writes_add(&writer.writes, stream, origin, payload.text[0], payload.number);
        if (payload.text[0].size)
            console_write(console, stream, payload.text[0], &origin);
        if (payload.number)
            console_missing(console, stream, payload.number, &origin);
    }
    console_finish(console);
    writes_finish(&writer.writes);
    end_block(&writer);
    write_placements(&build->output.placements, &writer.placements);
    sorter_close(&writer.placements);
    buffer_free(&writer.styles);
}
