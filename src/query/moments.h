/* Instants, counters and flows. */
#pragma once

#include "base/buffer.h"
#include "query/timeline.h"

struct instant {
    int64_t id, time, call;
    uint32_t lane;
    struct buffer name, arguments; /* plain text; a strict JSON object, or empty */
};

/* The lane's first instant at or after `time`, or its last before. `instant` starts as all zero. */
bool query_instant_from(struct db *db, uint32_t lane, int64_t time, bool backwards,
                        struct instant *instant);
/* Ids are consecutive, by lane and then time. */
bool query_instant(struct db *db, int64_t id, struct instant *instant);
/* The id of the next instant that says an exception was thrown; or 0. Start from 0. */
int64_t query_throw_after(struct db *db, int64_t id);
void instant_free(struct instant *instant);
/* For each column, the id of the lane's first instant in it, or 0. Gives whether there was any. */
bool query_instant_marks(struct db *db, uint32_t lane, const struct viewport *viewport,
                         int64_t *ids);

struct counter {
    uint32_t thread; /* the first of its process */
    const char *name;
    double min, max;
    int64_t first, end; /* the ids of its readings */
};

/* All series, by process and name. They live until db_close. */
const struct counter *query_counters(struct db *db, size_t *count);
/* For each column, the value at its end; NAN before the first. */
void query_counter_values(struct db *db, const struct counter *counter,
                          const struct viewport *viewport, double *values);

struct flow_link {
    int64_t call; /* at the other end */
    bool incoming;
};

/* The calls that flows tie this one to. Gives how many were put in `links`. */
size_t query_flows(struct db *db, int64_t call, struct flow_link *links, size_t room);
