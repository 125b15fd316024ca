/* Masks what another tool traced, as a probe masks what it records. A reader passes each name and
 * value through here on its way to the trace; output goes as it is.
 *
 * Each function gives back the same text if it has no secret, and otherwise a copy that lasts until
 * MASKS_KEPT more have been made. */
#pragma once

#include "formats/input.h"
#include "trace/trace.h"

enum {
    MASKS_KEPT = 8
};

struct rules;
struct masks *masks_new(const struct rules *rules);
void masks_free(struct masks *masks);

/* Of a function, a span, a thread or a counter. */
struct text mask_name(struct masks *masks, struct text name);
/* A message, a command line, or a value in any language's spelling. */
struct text mask_text(struct masks *masks, struct text text);
/* The same for one that has a name. */
struct text mask_property(struct masks *masks, struct text key, struct text value);
/* One command, quoted as a shell takes it. */
struct text mask_command(struct masks *masks, struct text command);
struct text mask_source(struct masks *masks, struct text code);
struct text mask_json(struct masks *masks, struct text json);

/* Masks the arguments, the result and the exception. */
void mask_details(struct masks *masks, struct details *details);
/* The same for the start or the end of a call of a program's own function. Its name, or an argument
 * that names a secret, may make a secret of its result. */
void mask_call(struct masks *masks, uint32_t thread, struct text function, struct details *details);

/* A secret often passes under an innocent name first, as in `login ann X` before `local
 * password=X`. So a reader of lines searches those that are coming, before it reads each. This
 * gives the whole lines past the offset `seen`, which it moves; nothing while that is far enough
 * ahead. */
struct text lines_ahead(struct input *input, int64_t *seen);
