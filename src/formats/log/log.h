/* A log with times, as output of the trace that was read before it. format_log reads one alone. */
#pragma once

#include "base/error.h"
#include "formats/log/options.h"
#include "trace/survey.h"

/* Reads text or JSON lines. With no survey, the log stands alone. */
void log_read(const char *path, const struct log_options *options, const struct survey *survey,
              struct trace *trace, struct error *error);
