/* Finds a value, or the calls that meet a condition, one at a time and the earliest first. An
 * argument appears when its call starts, and a result or an exception when it ends. */
#pragma once

#include "analysis/find/condition.h"
#include "analysis/find/needle.h"

enum finding_kind {
    FOUND_ARGUMENT,
    FOUND_RETURN,
    FOUND_EXCEPTION,
    FOUND_VARIABLE,
    FOUND_OUTPUT,
    FOUND_SYSTEM,
    FOUND_CALL /* there was only a condition */
};

/* Ends with NULL. */
extern const char *const finding_kind_names[];

struct finding {
    enum finding_kind kind;
    int64_t time, call; /* `call` is 0 for output outside any call */
    uint32_t lane;
    int64_t line;         /* of output, or 0 */
    int argument;         /* its index */
    int64_t system_event; /* its number, or 0 */
    int64_t instant;      /* of an exception that its call did not end by, or 0 */
    int64_t change;       /* of a variable, or 0 */
};

/* One of the first two may be NULL. With both, the value is sought in the calls that pass. */
struct search {
    struct needle *needle;
    struct condition *condition;
    struct scope scope;
    unsigned left_out; /* 1 << kind for each kind that is not wanted */
};

struct finder;

/* What the search points to must outlive the result. */
struct finder *finder_open(struct db *db, const struct search *search);
bool finder_next(struct finder *finder, struct finding *finding);
/* How many per cent of the calls it has been through. */
int finder_progress(const struct finder *finder);
/* Whether a value that it has searched or tested was masked or cut. */
bool finder_met_partial(const struct finder *finder);
/* Whether the search is about arguments or results, and the trace has none. */
bool finder_lacks_values(struct finder *finder);
void finder_close(struct finder *finder);

/* Replaces `name` with the argument's, the variable's, the stream's or the operation's, and `json`
 * with what held the value. */
void finding_describe(struct db *db, const struct finding *finding, struct buffer *name,
                      struct buffer *json);
