/* A ruleset in a file, which may be gzipped or UTF-16 as a trace may. */
#pragma once

#include "rules/rules.h"

bool rules_read(struct rules *rules, const char *path, struct error *error);
