/* What a variable held at a moment, as the change that last set it. Each answer takes a few binary
 * searches, whatever the size of the trace. */
#pragma once

#include "query/changes.h"

/* These give false if there is none by then. One that was deleted is given like any other. A change
 * with CHANGE_SEEN is given only if no line is known to have set that value. */

/* If other frames share it, the last change that any of them made. */
bool query_local(struct db *db, int64_t call, struct text name, struct point point,
                 struct change *change);
/* As the code of that call sees it. */
bool query_global(struct db *db, int64_t call, struct text name, struct point point,
                  struct change *change);
/* A field of an object, or an item by the spelling of its key. */
bool query_part(struct db *db, int64_t identity, struct text name, struct point point,
                struct change *change);
/* Whether any of its fields or items is ever recorded. */
bool query_has_parts(struct db *db, int64_t identity);
/* The last change, through any name, that shows new contents of that object. */
bool query_in_place(struct db *db, int64_t identity, struct point point, struct change *change);

/* That of the call's frame if it outlives the call, as a generator's does; else 0. */
int64_t query_frame_identity(struct db *db, int64_t call);

/* These replace the list's contents with up to `most`, in the order in which they were first set.
 */

void query_locals(struct db *db, int64_t call, struct point point, size_t most,
                  struct changes *list);
void query_parts(struct db *db, int64_t identity, struct point point, size_t most,
                 struct changes *list);

/* Changes in order of time, which can be read from any index. */
struct series {
    int64_t first, count;
};

/* The changes of one variable: those that lines made, and those with CHANGE_SEEN. */
struct variable_series {
    struct series set, seen;
};

static inline bool is_recorded(struct variable_series series)
{
    return series.set.count || series.seen.count;
}

/* Of every local, global and field with this name. */
struct variable_series series_named(struct db *db, struct text name);
/* The same for a name that may have been typed without its @ or $, or with one too many. */
struct variable_series series_named_loosely(struct db *db, struct text name);
/* Of the variable, field or item that the change is of. */
struct variable_series series_of(struct db *db, const struct change *change);
struct variable_series series_of_part(struct db *db, int64_t identity, struct text name);
/* Of an object's contents: as a whole, and of single fields and items. */
struct series series_in_place(struct db *db, int64_t identity);
struct series series_altered(struct db *db, int64_t identity);
bool series_at(struct db *db, struct series series, int64_t index, struct change *change);
/* How many of them have happened by then. */
int64_t series_count_until(struct db *db, struct series series, struct point point);
/* The last of those. */
bool series_last(struct db *db, struct series series, struct point point, struct change *change);
/* Whether two changes gave the same object, or equal values that are no objects. */
bool changes_agree(struct db *db, const struct change *a, const struct change *b);
