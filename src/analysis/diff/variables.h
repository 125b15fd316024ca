/* The environment as the cause of a difference. Its values are never recorded. */
#pragma once

#include "analysis/diff/diff.h"

/* Adds the names of the variables that both runs read shortly before, the latest first. */
void add_variables_read(struct buffer *names, struct db *const dbs[SIDES],
                        const struct difference *difference);
