/* Files that we know and cannot read. */
#pragma once

#include "base/text.h"

/* What such a file is and the command that converts it, or NULL. */
const char *unreadable_advice(struct text head);
/* What to say of a file that no format recognised. */
const char *unknown_advice(struct text head);
