/* What a variable held at a moment, as the change that last set it. Each answer takes a few binary
 * searches, whatever the size of the trace. */
#pragma once

#include "query/changes.h"

/* These give false if there is none by then. One that was deleted is given like any other. */

/* If other frames share it, the last change that any of them made. */
bool query_local(struct db *db, int64_t call, struct text name, struct point point,
                 struct change *change);
/* As the code of that call sees it. */
bool query_global(struct db *db, int64_t call, struct text name, struct point point,
                  struct change *change);
/* A field of an object, or an item by the spelling of its key. */
bool query_part(struct db *db, int64_t identity, struct text name, struct point point,
                struct change *change);
/* The last change, through any name, that shows new contents of that object. */
bool query_in_place(struct db *db, int64_t identity, struct point point, struct change *change);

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

/* Of every local, global and field with this name. */
struct series series_named(struct db *db, struct text name);
/* Of the variable, field or item that the change is of. */
struct series series_of(struct db *db, const struct change *change);
/* Of the contents of an object. */
struct series series_in_place(struct db *db, int64_t identity);
bool series_at(struct db *db, struct series series, int64_t index, struct change *change);
/* How many of them have happened by then. */
int64_t series_count_until(struct db *db, struct series series, struct point point);
