#include "analysis/coverage/coverage.h"

struct coverage coverage_of(const struct source_line *first, const struct source_line *end)
{
    struct coverage coverage = {first, end, 0};
    for (const struct source_line *line = first; line < end; line++)
        coverage.ran += line->hits > 0;
    return coverage;
}

bool coverage_next_file(const struct coverage *all, struct coverage *file)
{
    const struct source_line *first = file->end ? file->end : all->first, *end = first;
    while (end < all->end && end->file == first->file)
        end++;
    *file = coverage_of(first, end);
    return first != end;
}

double coverage_rate(const struct coverage *coverage)
{
    return coverage_lines(coverage) ? (double)coverage->ran / (double)coverage_lines(coverage) : 1;
}
