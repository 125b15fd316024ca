/* --lines. A runtime announces each source file with the statements in it that can run, so that
 * coverage knows of those that never do, and then reports each one as it starts. */
#pragma once

#include "base/text.h"
#include "probes/core/probe.h"

/* Whether the lines of a file are recorded. `module` may be NULL. */
bool probe_wants_lines(const char *file, const char *module, bool own);

/* Keeps a file's text, in UTF-8, as it is now. With no `text`, the file is read. */
void probe_source(const char *file, const char *text);

/* The text has a NUL after it. */
typedef void source_taker(const char *file, struct text text, void *context);
/* In a shelter. False if it is a plain file, and could not be read. */
bool probe_read_source(const char *file, source_taker *take, void *context);

/* Numbers `count` statements of a file in a row, and gives the first number. One at line 0 only
 * takes up its number, so that a runtime may number by line. A place may be announced again. */
uint32_t probe_statements(const char *file, const struct raw_place *places, size_t count);

/* Between probe_begin and probe_end: a statement starts to run, in the innermost shown call. */
void probe_hit(struct probe_thread *thread, uint32_t statement);

/* All of the above for a runtime whose statements are whole lines: start, add each line that can
 * run, and announce. */
struct file_lines {
    uint32_t first, count;
    bool *can_run; /* from line 1 */
};

bool file_lines_start(struct file_lines *lines);
void file_lines_add(struct file_lines *lines, long line);
void file_lines_announce(struct file_lines *lines, const char *file);
/* What was last announced for the file, or NULL. */
const struct file_lines *file_lines_of(const char *file);

/* 0 for a line that is not recorded. `lines` may be NULL. */
static inline uint32_t file_statement(const struct file_lines *lines, long line)
{
    return lines && line > 0 && line <= lines->count && lines->can_run[line - 1]
               ? lines->first + (uint32_t)line - 1
               : 0;
}
