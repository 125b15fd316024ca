/* --lines. A runtime announces each source file with the statements in it that can run, so that
 * coverage knows of those that never do, and then reports each one as it starts. */
#pragma once

#include "probes/core/probe.h"

/* Whether the lines of a file are recorded. `module` may be NULL. */
bool probe_wants_lines(const char *file, const char *module, bool own);

/* Keeps a file's text, in UTF-8, as it is now. With no `text`, the file is read. */
void probe_source(const char *file, const char *text);

/* Numbers `count` statements of a file in a row, and gives the first number. One at line 0 only
 * takes up its number, so that a runtime may number by line. A place may be announced again. */
uint32_t probe_statements(const char *file, const struct raw_place *places, size_t count);

/* Between probe_begin and probe_end: a statement starts to run, in the innermost shown call. */
void probe_hit(struct probe_thread *thread, uint32_t statement);
