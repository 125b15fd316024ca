/* Telling the user of processes that a signal ended. */
#pragma once

#include "analysis/step/deaths.h"

/* `tell`, for words that hold the program's own. */
void tell_printable(const struct buffer *words);
/* A line for each, as far as the kind `last`. With `frames`, so many of its stack follow each. */
void tell_deaths(struct db *db, const death_list *deaths, enum death_kind last, size_t frames);
/* For the end of `record`. Gives whether there was anything to tell. */
bool tell_recorded_deaths(const char *path, bool suggests_browser);
