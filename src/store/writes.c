#include "store/writes.h"

enum {
    LONGEST_WAITING = 4096
};

static struct waiting_write *oldest(struct write_queue *queue)
{
    return queue->first < queue->end ? &queue->waiting[queue->first % WAITING_MOST] : NULL;
}

static void end_series(struct write_queue *queue)
{
    struct build *build = queue->build;
    if (queue->last_line > queue->first_line)
        bulk_add(&build->output.write_lines, build->output.writes.last_key,
                 (int64_t[]){queue->first_line, queue->last_line}, 2, NULL, 0, 0);
    queue->first_line = queue->last_line = 0;
}

static void add_row(struct write_queue *queue, const struct waiting_write *write, struct text bytes)
{
    struct build *build = queue->build;
    int64_t id = build->output.writes.last_key + 1 + queue->last_line - queue->first_line;
    end_series(queue);
    bulk_add(&build->output.writes, id,
             (int64_t[]){[WRITE_ROW_STREAM] = write->stream,
                         [WRITE_ROW_TIME] = write->origin.time,
                         [WRITE_ROW_LANE] = write->origin.lane,
                         [WRITE_ROW_CALL] = write->origin.call,
                         [WRITE_ROW_MISSING] = write->missing},
             WRITE_ROW_INTEGERS, &bytes, 1, 1);
    add_position(&build->output.write_positions, id, write->origin.at);
}

static void store_oldest(struct write_queue *queue)
{
    add_row(queue, oldest(queue), buffer_text(&oldest(queue)->bytes));
    queue->first++;
}

void writes_add(struct write_queue *queue, uint32_t stream, struct origin origin, struct text bytes,
                int64_t missing)
{
    bool waits = bytes.size && bytes.size <= LONGEST_WAITING;
    while (queue->end - queue->first >= (waits ? WAITING_MOST : 1))
        store_oldest(queue);
    struct waiting_write *write = &queue->waiting[queue->end % WAITING_MOST];
    *write = (struct waiting_write){stream, origin, missing, write->bytes};
    if (waits) {
        buffer_set(&write->bytes, bytes);
        queue->end++;
    } else {
        add_row(queue, write, bytes);
    }
}

static bool is_line(const struct waiting_write *write, const struct console_line *line)
{
    const struct origin *a = &write->origin, *b = &line->segments[0].origin;
    struct text bytes = buffer_text(&write->bytes);
    return a->time == b->time && a->lane == b->lane && a->call == b->call && a->at == b->at &&
           write->stream == line->stream && !write->missing && bytes.size == line->text.size + 1 &&
           bytes.data[line->text.size] == '\n' &&
           (!line->text.size || !memcmp(bytes.data, line->text.data, line->text.size));
}

void writes_see_line(struct write_queue *queue, int64_t number, const struct console_line *line)
{
    while (oldest(queue) && oldest(queue)->origin.time < line->segments[0].origin.time)
        store_oldest(queue);
    if (!oldest(queue) || !is_line(oldest(queue), line))
        return;
    if (queue->last_line && queue->last_line == number - 1 && queue->stream == line->stream) {
        queue->first++;
    } else {
        store_oldest(queue);
        queue->first_line = number;
        queue->stream = line->stream;
    }
    queue->last_line = number;
}

void writes_finish(struct write_queue *queue)
{
    while (oldest(queue))
        store_oldest(queue);
    end_series(queue);
    for (size_t i = 0; i < WAITING_MOST; i++)
        buffer_free(&queue->waiting[i].bytes);
}
