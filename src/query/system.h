/* System events, numbered from 1 in order of time. */
#pragma once

#include "base/buffer.h"
#include "base/pattern.h"
#include "query/scope.h"
#include "trace/system.h"

/* All zero to begin with, and good for many queries. */
struct system_row {
    int64_t number, time, call; /* `call` is 0 outside any call */
    uint32_t lane, at;          /* the second is the position of that call, or 0 */
    struct system_event event;  /* its kind is SYSTEM_KIND_COUNT in an export without values */
    struct buffer text;         /* all of the event in one line, which its parts point into */
};

bool query_system_event(struct db *db, int64_t number, struct system_row *row);
void system_row_free(struct system_row *row);

struct system_filter {
    struct scope scope; /* its function matches any call on the event's stack */
    bool only_failed;
    unsigned left_out;           /* 1 << kind for each kind that is not wanted */
    const struct regex *pattern; /* for a row's text; NULL for all */
};

/* The nearest event after (or before) `number` that passes. Start from 0 (or INT64_MAX). */
bool query_next_system_event(struct db *db, const struct system_filter *filter, int64_t number,
                             bool backwards, struct system_row *row);
/* The number of the last event at or before that time; 0 if there is none. */
int64_t query_system_event_at(struct db *db, int64_t time);
