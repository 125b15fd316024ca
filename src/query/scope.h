/* The part of a trace that a question is about. */
#pragma once

#include "base/units.h"
#include "query/db.h"

struct scope {
    int64_t from, until;  /* calls that overlap from..until, cut to it; `until` is left out */
    const bool *threads;  /* by thread id; NULL for all */
    const char *function; /* a glob on function names; NULL for all */
    enum measure measure; /* what `total` and `self` are */
    int64_t run;          /* only the calls of this run; 0 for all */
    uint32_t only_thread; /* among `threads`; 0 for any. Quicker than a set of one */
};

#define WHOLE_TRACE ((struct scope){.until = INT64_MAX})

/* Reads "1.5s", "20ms" or a time of day as a time in this trace. */
bool parse_moment(struct db *db, const char *typed, int64_t *time, struct error *error);
/* Sets `threads[id]` for those whose name or tid the glob matches, or else whose process it
 * matches. False if there is none. */
bool select_threads(struct db *db, const char *glob, bool *threads);
/* Whether a name is, or matches, the glob; or any of several, one to a line. */
bool name_matches(const char *glob, const char *name);

/* "wall", "compensated", "cpu", "allocations" and so on. */
const char *measure_name(enum measure measure);
bool measure_is_time(const struct db *db, enum measure measure);
/* Wall time if the trace holds it, else the weight of its samples, else whatever it holds. */
enum measure default_measure(const struct db *db);
/* An amount of that measure, to be read by a person; "-" for UNKNOWN. */
struct label format_amount(const struct db *db, enum measure measure, int64_t amount);

/* Whether a call is part of the scope's run, if it has one. */
bool scope_has_call(struct db *db, const struct scope *scope, int64_t call);

/* Whether what happened in a call (0: in none) at a time is in the scope. Its function may be that
 * of any call on the stack. */
bool scope_has_moment(struct db *db, const struct scope *scope, int64_t time, int64_t lane,
                      int64_t call);

static inline bool scope_has_thread(const struct scope *scope, uint32_t thread)
{
    return (!scope->threads || scope->threads[thread]) &&
           (!scope->only_thread || scope->only_thread == thread);
}
