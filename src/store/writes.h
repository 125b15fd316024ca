/* The rows of writes. Most writes are one plain line, whose row says all about them, so a series of
 * those has only its first one stored. A write waits here until the console hands its line over. */
#pragma once

#include "console/console.h"
#include "store/build.h"

enum {
    WAITING_MOST = 1024
};

struct waiting_write {
    uint32_t stream;
    struct origin origin;
    int64_t missing;
    struct buffer bytes;
};

/* All zero but for `build` is none. */
struct write_queue {
    struct build *build;
    struct waiting_write waiting[WAITING_MOST];
    size_t first, end;
    uint32_t stream; /* of the series, as the next two are */
    int64_t first_line, last_line;
};

void writes_add(struct write_queue *queue, uint32_t stream, struct origin origin, struct text bytes,
                int64_t missing);
void writes_see_line(struct write_queue *queue, int64_t number, const struct console_line *line);
/* Stores the rest, and frees what the queue holds. */
void writes_finish(struct write_queue *queue);

/* To the table of writes' or lines' positions. */
static inline void add_position(struct bulk_table *table, int64_t id, int64_t position)
{
    if (position)
        bulk_add(table, id, &position, 1, NULL, 0, 0);
}
