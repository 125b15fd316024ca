/* Source code as Source and Step show it. */
#pragma once

#include "analysis/sources.h"
#include "ui/session.h"

/* Adds a line in its syntax colours, up to `cells`. A faint `style` leaves them out. */
void add_code(struct line *line, const struct source_file *file, int64_t number, struct style style,
              int cells);
/* A file's name for a title, with a warning if the text is not the trace's own. */
void add_source_name(struct line *line, const char *path, enum source_origin origin);
