/* The loader runs no code until it has all of a program's libraries, so no probe sees it fail.
 * Which it lacked is worked out afterwards, from the files. */
#pragma once

typedef void missing_library(void *context, const char *name, const char *needed_by);

/* Reports each that the program, or a library of its, needs and the loader would not find. `search`
 * is the value of LD_LIBRARY_PATH, or NULL. */
void needed_find_missing(const char *program, const char *search, missing_library *report,
                         void *context);
