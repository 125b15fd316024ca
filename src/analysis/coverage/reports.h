/* Coverage as other tools read it. */
#pragma once

#include "analysis/coverage/coverage.h"

void report_lcov(struct buffer *out, const struct coverage *all);
/* `milliseconds` is the time of the run, since 1970. */
void report_cobertura(struct buffer *out, const struct coverage *all, int64_t milliseconds);
