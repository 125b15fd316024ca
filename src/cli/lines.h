/* What `lines` and `coverage` share. */
#pragma once

#include "cli/question.h"
#include "query/lines.h"

extern const struct option_spec option_file;

/* The lines that the options select. False, after telling the user, if the trace has none at all.
 */
bool select_lines(struct question *question, struct source_line_list *lines);
