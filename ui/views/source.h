#pragma once

#include "ui/session.h"

/* Opens the Source view where a function begins. */
void show_source(struct ui *ui, const struct function *function);
