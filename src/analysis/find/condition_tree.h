/* A parsed condition, between condition_parse.c and condition.c. */
#pragma once

#include "analysis/find/condition.h"

#include "base/pattern.h"
#include "values/value.h"

enum subject {
    SUBJECT_ARGUMENT,
    SUBJECT_RETURN,
    SUBJECT_EXCEPTION,
    SUBJECT_FUNCTION,
    SUBJECT_THREAD,
    SUBJECT_DURATION,
    SUBJECT_SELF,
    SUBJECT_DEPTH,
    SUBJECT_UNFINISHED
};

enum operation {
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_NOT,
    OPERATION_PRESENT,
    OPERATION_MATCH,
    OPERATION_ORDER
};

/* Which outcomes of a comparison pass. A match is EQUAL, and no match is LESS. */
enum {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4
};

struct clause {
    enum operation operation;
    size_t operands[2]; /* indexes, for the first three operations */

    enum subject subject;
    char *path; /* the argument's name and parts, or the result's parts, as typed */
    ARRAY(struct value_key) keys; /* of the path, which holds their names */
    bool was_tried, was_seen;
    uint64_t *recent; /* of values that were looked into: a hash, and below it two bits of truth */
    uint8_t *by_variables; /* by call: the truth of it for the values that the call set */
    int64_t rows_tested;   /* how many calls and changes the trace had when that was made */
    unsigned outcomes;
    char *word;
    bool is_number;
    long double number;
    struct regex *regex;
    ARRAY(uint8_t) verdicts; /* by function or lane: 0 until tried, then 1 more than the truth */
};

struct condition {
    ARRAY(struct clause) clauses; /* each after its operands, so the last is the whole */
    struct value_tree tree;
    struct buffer scratch;
    bool met_partial;
};
