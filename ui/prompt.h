/* Asking for a line of text on the last row. */
#pragma once

#include "ui/session.h"

/* NULL if the user backs out. The answer lives as long as the UI, and Up brings it back. */
const char *prompt_ask(struct ui *ui, const char *label, const char *initial);
