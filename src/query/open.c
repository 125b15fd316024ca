/* Opens a database, once it has shown itself to be one of ours. */

#include "query/internal.h"
#include "query/roles.h"

static const struct {
    const char *name;
    size_t offset;
} read_directly[] = {
    {"call", offsetof(struct db, calls)},
    {"call_value", offsetof(struct db, values)},
    {"call_value", offsetof(struct db, single_values)},
    {"tile", offsetof(struct db, tiles)},
    {"function", offsetof(struct db, function_rows)},
    {"line", offsetof(struct db, lines)},
    {"line_block", offsetof(struct db, line_blocks)},
    {"placement", offsetof(struct db, placements)},
    {"event", offsetof(struct db, events)},
    {"value", offsetof(struct db, value_rows)},
    {"frame", offsetof(struct db, frames)},
    {"call_site", offsetof(struct db, call_sites)},
    {"hit", offsetof(struct db, hits)},
    {"reading", offsetof(struct db, readings)},
    {"change", offsetof(struct db, changes)},
    {"change_index", offsetof(struct db, change_index)},
};

static struct btree *tree_at(struct db *db, size_t index)
{
    return (struct btree *)((char *)db + read_directly[index].offset);
}

struct db *db_open(const char *path, const char *name, struct error *error)
{
    struct db *db = xcalloc(1, sizeof *db);
    db->name = db_own(db, xstrdup(name));
    for (size_t i = 0; i < COUNT_OF(read_directly); i++)
        tree_at(db, i)->name = read_directly[i].name;
    db_connect(db, path);
    db_adopt_schema(db);
    if (db->version == 1)
        db->events.name = "instant";
    read_summary(db);
    if (db_ok(db))
        return db;
    error_set(error, "%s", db->error.message);
    db_close(db);
    return NULL;
}

void db_close(struct db *db)
{
    for (sqlite3_stmt *statement;
         db->connection && (statement = sqlite3_next_stmt(db->connection, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(db->connection);
    for (size_t i = 0; i < db->owned.count; i++)
        free(db->owned.items[i]);
    free(db->owned.items);
    free(db->summary.threads.items);
    free(db->summary.lanes.items);
    free(db->summary.properties.items);
    free(db->summary.notices.items);
    free(db->summary.streams.items);
    free(db->event_kinds.items);
    free(db->slices.items);
    buffer_free(&db->expanded);
    buffer_free(&db->scanned_arguments);
    buffer_free(&db->scanned_result);
    free(db->counters.items);
    for (size_t i = 0; i < COUNT_OF(read_directly); i++)
        btree_free(tree_at(db, i));
    forget_values(db);
    free(db->functions);
    free(db->buckets.items);
    roles_free(db->roles);
    folding_free(db->folding);
    map_free(&db->file_names);
    map_free(&db->statement_places);
    map_free(&db->position_files);
    map_free(&db->statements);
    free(db);
}
