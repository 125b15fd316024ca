/* Finds out whether a file is one of ours, and makes it look like the present format version.
 *
 * A file could hide anything, such as an endless query, behind the name of a table or a view. So
 * each of our tables must be defined there just as we define it, and our views are made afresh as
 * temporary ones, which hide those in the file. Whatever else the file has is left alone. */

#include "query/internal.h"
#include "schema/layout.h"

static struct text past_comments(struct text sql)
{
    while (text_starts(sql = text_trim(sql), TEXT("--"))) {
        const char *end = text_find(sql, TEXT("\n"));
        sql = text_after(sql, end ? (size_t)(end - sql.data) : sql.size);
    }
    return sql;
}

/* Comments and spacing may change within a format version. */
static bool same_definition(struct text a, struct text b)
{
    for (;; a = text_after(a, 1), b = text_after(b, 1)) {
        a = past_comments(a);
        b = past_comments(b);
        if (!a.size || !b.size || *a.data != *b.data)
            return !a.size && !b.size;
    }
}

static bool file_has(struct db *db, const struct schema_object *table)
{
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT sql FROM main.sqlite_schema WHERE name = ? AND type = 'table'", 0);
    if (row)
        sqlite3_bind_text(row, 1, table->name, -1, SQLITE_STATIC);
    bool has = db_step(db, row) && same_definition(column_bytes(row, 0), text_of(table->sql));
    sqlite3_reset(row);
    return has;
}

/* A text dump loses both numbers in the header. */
static int64_t version_of(struct db *db)
{
    int64_t id = db_integer(db, DB_QUERY(db, "PRAGMA application_id", 0));
    int64_t version = db_integer(db, DB_QUERY(db, "PRAGMA user_version", 0));
    if (id == APPLICATION_ID && version > 0)
        return version;
    if (id != APPLICATION_ID && (id || !file_has(db, schema_find(schema_objects, "trace"))))
        return FAIL(&db->error, "%s: is an SQLite database, but not one of tracetui's", db->name);
    return file_has(db, schema_find(schema_objects, "format"))
               ? db_integer(db, DB_QUERY(db, "SELECT version FROM format", 0))
               : 1;
}

static void add_object(struct db *db, const struct schema_object *object, struct buffer *sql)
{
    if (object->type == SCHEMA_INDEX)
        return;
    if (object->type == SCHEMA_VIEW || object->since > db->version)
        buffer_printf(sql, "CREATE TEMP%s;", object->sql + strlen("CREATE"));
    else if (!file_has(db, object))
        error_set(&db->error, "%s: the database is damaged (table %s is missing or altered)",
                  db->name, object->name);
}

void db_adopt_schema(struct db *db)
{
    db->version = version_of(db);
    if (db->version > FORMAT_VERSION)
        error_set(&db->error,
                  "%s: has format version %lld and needs a newer tracetui; this one reads %d",
                  db->name, (long long)db->version, FORMAT_VERSION);
    if (db->version < 1)
        db_damaged(db, "it has no format version");
    struct buffer sql = {0};
    for (const struct schema_object *old = version_1_objects; db->version == 1 && old->name; old++)
        add_object(db, old, &sql);
    for (const struct schema_object *object = schema_objects; object->name; object++)
        if (db->version > 1 || !schema_find(version_1_objects, object->name))
            add_object(db, object, &sql);
    if (db_ok(db) && sqlite3_exec(db->connection, buffer_string(&sql), NULL, NULL, NULL))
        db_note_failure(db);
    buffer_free(&sql);
}

int db_older_version(const struct db *db)
{
    return db->version < FORMAT_VERSION ? (int)db->version : 0;
}
