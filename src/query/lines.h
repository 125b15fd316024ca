/* Source text, and the lines of it that ran. */
#pragma once

#include "query/call.h"

/* Replaces `text` with the file as the trace stores it or, with `or_at_hand`, as it is on this
 * machine now. It is valid UTF-8, with no byte order mark or CR before LF. */
enum source_origin {
    SOURCE_NONE,
    SOURCE_STORED,
    SOURCE_AT_HAND
};
enum source_origin query_source(struct db *db, const char *path, bool or_at_hand,
                                struct buffer *text);

/* A line that can run. The path lives until db_close. */
struct source_line {
    uint32_t id;
    const char *file;
    int64_t line;
    int64_t hits, total, self; /* see trace/line_times.h */
    int64_t first_hit;         /* in the scope; 0 if none is on the timeline */
};

struct source_line_list {
    struct source_line *items;
    size_t count, capacity;
};

/* Every such line of the files that a glob names (NULL: all), run or not, by file and line. A
 * narrowed scope takes a pass over its hits. Replaces the list's contents. */
void query_lines(struct db *db, const struct scope *scope, const char *files,
                 struct source_line_list *lines);

/* One statement, run once. A lane's hits have consecutive ids, in order of time. */
struct hit {
    int64_t id, time;
    int64_t call;       /* 0 outside any call */
    int64_t after_call; /* as in query_line_in_place */
    uint32_t lane, source_line;
    const char *file;
    int64_t line, column; /* the column is 0 if not known */
};

bool query_hit(struct db *db, int64_t id, struct hit *hit);
/* The id of the lane's first hit at or after that time, or one past its last. */
int64_t query_first_hit_from(struct db *db, uint32_t lane, int64_t time);
/* The id of the lane's first hit after that call started, or one past its last. */
int64_t query_first_hit_after(struct db *db, const struct call *call);
/* The same for after it ended. */
int64_t query_first_hit_past(struct db *db, const struct call *call);
/* The nearest hit after (or before) hit `id` that `call` itself made while `after_call` was the
 * last call to have started; as query_line_in_place does for output. */
bool query_hit_in_place(struct db *db, uint32_t lane, int64_t call, int64_t after_call, int64_t id,
                        bool backwards, struct hit *hit);
/* The nearest hit of that line after (or before) hit `id`, on any lane. */
bool query_next_hit_of(struct db *db, uint32_t source_line, int64_t id, bool backwards,
                       struct hit *hit);
