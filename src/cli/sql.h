/* Printing the rows of a user's SQL, for `sql` and `lens`. */
#pragma once

#include "base/intern.h"
#include "cli/table.h"
#include "query/sql.h"

void cell_sql(struct table *table, struct sql_value value);
/* A JSON object cannot hold one name twice, so a repeat becomes name_2. */
void name_sql_columns(const struct sql_query *query, struct intern *names);
