/* Reads the structure of source code from its indentation and a few keywords, which serves every
 * language that is recorded as long as it is laid out in the usual way. */
#pragma once

#include "analysis/sources.h"

/* The name of the function that the line defines; empty if it defines none. */
struct text code_defines(const struct source_file *file, int64_t line);
/* Whether the line's code, as against a comment, a string or an import, uses that name. */
bool code_uses(const struct source_file *file, int64_t line, struct text name);
/* Whether two names in the file are one. */
bool code_same_name(const struct source_file *file, struct text a, struct text b);
/* Whether the line holds both a condition and, under it, a use of that name: `if (x) f();`. */
bool code_guards_in_line(const struct source_file *file, int64_t line, struct text name);
/* The same for a `return` or the like. */
bool code_may_leave(const struct source_file *file, int64_t line);
/* Adds the lines that continue this one, as long as a bracket is open. */
void code_add_rest(struct buffer *out, const struct source_file *file, int64_t line);
/* The line that opens the block around this one or, from an `else`, its `if`; 0 at the top. */
int64_t code_header(const struct source_file *file, int64_t line);
/* The line that defines the function around this one; 0 if there is none. */
int64_t code_function_around(const struct source_file *file, int64_t line);
/* Whether it is an `if`, a loop or the like. */
bool code_branches(const struct source_file *file, int64_t line);
/* Whether it is a `return`, a `raise`, a `continue` or the like. */
bool code_leaves(const struct source_file *file, int64_t line);
/* Whether it is an `else` or the like: another arm of a branch that began above. */
bool code_is_sequel(const struct source_file *file, int64_t line);
/* Whether it opens a loop, or a block that may be run as one. */
bool code_loops(const struct source_file *file, int64_t line);
/* Whether it is blank, a comment or an `else`, and so belongs with what follows it. */
bool code_is_prelude(const struct source_file *file, int64_t line);
/* The last line of a header that is broken inside brackets, or after a backslash. */
int64_t code_header_end(const struct source_file *file, int64_t line);
/* The last line of the block that the line opens; the end of its header if there is none. */
int64_t code_block_end(const struct source_file *file, int64_t line);
