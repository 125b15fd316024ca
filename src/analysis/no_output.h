/* Why a trace has no console output. */
#pragma once

#include "query/db.h"

/* A few lines that each fit in 76 columns, or NULL if it has some. */
const char *why_no_output(const struct summary *summary);
