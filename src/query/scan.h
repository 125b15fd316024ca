/* Reading calls and their values in bulk, for analyses that pass over a whole trace. Ranges are of
 * call ids, from `first` up to `end`. */
#pragma once

#include "query/call.h"

/* As much of a call as gives the shape of the run. */
struct call_shape {
    uint32_t function;
    unsigned flags;
    int64_t descendants;
    bool is_hidden;
};

/* Fills shapes[id - first]. */
bool query_shapes(struct db *db, int64_t first, int64_t end, struct call_shape *shapes);
/* Sets marks[id - first] if output was written while that call was the last to have started. */
void query_output_marks(struct db *db, int64_t first, int64_t end, bool *marks);

/* Values as they are stored: unchecked, empty if absent, and valid only during the visit. */
struct stored_values {
    int64_t call;
    struct text arguments, result, exception;
};

/* Visitors give false to stop. They may run other queries, but no other scan. */

/* Only the calls that have values. */
void query_each_value(struct db *db, int64_t first, int64_t end,
                      bool (*visit)(void *context, const struct stored_values *values),
                      void *context);

/* Calls repeat their values, so a search asks about each distinct one first, and about few calls.
 * All zero but for the first two is a new one. */
struct sieve {
    /* Takes the JSON of one argument or result, or an argument's name without its quotes. */
    bool (*may_match)(void *context, struct text json);
    void *context;
    int64_t reached;         /* the latest call to be sifted */
    int64_t misses[1 << 15]; /* the ids of values that cannot match */
};

/* Only the calls that have an exception, or something that may match. */
void query_sift_values(struct db *db, int64_t first, int64_t end, struct sieve *sieve,
                       bool (*visit)(void *context, const struct stored_values *values),
                       void *context);

typedef bool call_and_values_visitor(void *context, const struct call *call,
                                     const struct stored_values *values);
/* Only the calls that last at least `shortest`. */
void query_each_call(struct db *db, int64_t first, int64_t end, int64_t shortest,
                     call_and_values_visitor *visit, void *context);
/* Every line of output, by number. */
void query_each_text(struct db *db, bool (*visit)(void *context, int64_t number, struct text text),
                     void *context);

/* Does a piece of work for each of two databases, side by side unless they are one. Each may use
 * only its own, and should be short: cancelling waits for both. */
void query_both(struct db *const *dbs, void (*work)(void *context), void *const *contexts);

bool query_has_values(struct db *db);
/* As against only the messages of exceptions. */
bool query_has_arguments(struct db *db);
/* The path of the stored source file that follows `path` ("" for the first), or NULL. It lives
 * until db_close. */
const char *query_source_after(struct db *db, const char *path);
