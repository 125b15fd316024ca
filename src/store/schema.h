/* Connects to a database that is being written, and gives it its tables and views. `name` is what
 * messages call it. */
#pragma once

#include "base/files.h"

#include <sqlite3.h>

void note_sqlite_error(sqlite3 *db, const char *name, struct error *error);
/* Does nothing once the error is set. */
void execute(sqlite3 *db, const char *sql, const char *name, struct error *error);
sqlite3 *connect_to_draft(const struct draft *draft, const char *name, struct error *error);
/* Brings a database up from that format version, which is 0 for an empty one. */
void add_schema(sqlite3 *db, int version, const char *name, struct error *error);
