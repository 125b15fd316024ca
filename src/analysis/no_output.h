/* Why a trace has no console output. */
#pragma once

#include "query/db.h"

/* A few lines that each fit in 76 columns, or NULL if it has some. */
const char *why_no_output(const struct summary *summary);
/* One line, for a trace that has no log, or no syslog. */
const char *why_no_logs(struct db *db, bool of_syslog);
