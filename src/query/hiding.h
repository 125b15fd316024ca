/* Folding calls into their callers, for whoever reads the trace.
 *
 * While calls are hidden, query_call gives each as a leaf with `is_hidden` set, and what it called
 * as the children of its nearest caller that is shown. The calls are then still a tree with the
 * same ids in the same order, so code that walks them has only to pass over those leaves. Totals,
 * trees, timelines, searches and replays do so already.
 *
 * An outermost call has no caller to take its time, and a run needs its roots: those stay. */
#pragma once

#include "query/call.h"

struct hiding {
    const char *globs; /* on a function's name or file, one to a line; or NULL */
    bool libraries;
    bool recursion; /* a call whose caller, as shown, is the same function */
};

static inline bool hides_any(struct hiding hiding)
{
    return hiding.globs || hiding.libraries || hiding.recursion;
}

/* Why nothing can be hidden in this trace, or NULL. */
const char *hiding_refusal(struct db *db);
/* The globs are copied. Calls that were read before then are out of date. */
void db_hide(struct db *db, struct hiding hiding);
/* Its globs live until db_close. */
struct hiding db_hiding(const struct db *db);
/* For an analysis that needs every call. They nest. */
void db_suspend_hiding(struct db *db);
void db_resume_hiding(struct db *db);

/* Whether a glob of `struct hiding` would take this function. */
bool hiding_matches(const char *glob, const struct function *function);
/* That call, or if it is hidden, the one that stands for it. `id` may be 0. */
int64_t query_shown_call(struct db *db, int64_t id);
/* Adds what is folded into the call to its self. This reads its children, so query_call does not.
 */
void query_fold_self(struct db *db, struct call *call);
