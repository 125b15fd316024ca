/* Which of the lines that can run did. */
#pragma once

#include "query/lines.h"

/* The lines of one file, or of all, in the order of query_lines. */
struct coverage {
    const struct source_line *first, *end;
    int64_t ran;
};

struct coverage coverage_of(const struct source_line *first, const struct source_line *end);
/* Begin with `file` all zero. */
bool coverage_next_file(const struct coverage *all, struct coverage *file);

static inline int64_t coverage_lines(const struct coverage *coverage)
{
    return coverage->end - coverage->first;
}

/* From 0 to 1. */
double coverage_rate(const struct coverage *coverage);
