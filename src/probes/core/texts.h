/* The values of a function whose rule says "text": statements, messages and URLs. They are kept
 * longer than other strings, and a secret in one is masked where it stands. */
#pragma once

#include "probes/core/value_text.h"
#include "values/text_masks.h"

/* How many bytes of a string format_string may look at, for a runtime that must convert them. */
static inline size_t probe_string_room(void)
{
    return probe_current && probe_current->wants_text ? TEXT_MOST + 8 : 2 * STRING_MOST;
}

/* The rest is for value_text.c. */

void texts_format(struct probe_thread *thread, struct value_text *out, const char *text,
                  size_t size, char quote);
/* Whether the next argument is one to record. */
bool texts_keep_argument(struct probe_thread *thread, const char *name);
/* Copies the value, with its long string whole, to room for VALUE_TEXT_MOST + TEXT_MOST + 16 bytes.
 * Gives the size. */
size_t texts_copy(struct probe_thread *thread, const struct value_text *value, bool is_result,
                  char *room);
void texts_close(struct probe_thread *thread);
