/* Why a function has no call in a trace. */
#pragma once

#include "query/scope.h"

enum reason_kind {
    REASON_RAN,      /* it did */
    REASON_FILTERED, /* the recording's own settings may have left it out */
    REASON_PAUSED,
    REASON_CALLER,  /* the nearest function that leads to it and did run */
    REASON_BRANCH,  /* the line at which that one turned away */
    REASON_GUARD,   /* a condition that the call stands under, where lines were not recorded */
    REASON_INSTEAD, /* what that one did */
    REASON_UNKNOWN
};

extern const char *const reason_kind_names[];

struct reason {
    enum reason_kind kind;
    const char *function; /* that of `call`; NULL if there is none */
    int64_t call, time;   /* where it leads; `call` is 0 for nowhere */
    const char *file;     /* NULL if not known */
    int64_t line;
    char *detail; /* a sentence, which may hold text from the trace */
};

/* A caller is followed by what is known about it. All zero is an empty list. */
struct reason_list {
    struct reason *items;
    size_t count, capacity;
};

/* `function` is a name, the last part of one, or a glob. `reference` is a trace in which it ran;
 * without one, the source is searched. Replaces the list's contents. */
void why_not(struct db *db, const struct scope *scope, const char *function, struct db *reference,
             struct reason_list *reasons);
void reasons_free(struct reason_list *reasons);
/* The notice that names a function among those that could not be traced, in whole or in part; or
 * NULL. */
const struct notice *notice_of_untraced(struct db *db, const char *function);
