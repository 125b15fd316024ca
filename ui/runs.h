/* Going to a run. */
#pragma once

#include "ui/session.h"

/* Selects the raise of a run that failed, or else its root. */
void ui_select_run(struct ui *ui, struct view *by, int64_t id);
/* Narrows every view to a run, or to its time if the selection is on another thread. */
void ui_narrow_to_run(struct ui *ui, int64_t id);
