#include "store/schema.h"

#include "schema/layout.h"
#include "store/pages.h"
#include "store/store.h"

#include <assert.h>

void note_sqlite_error(sqlite3 *db, const char *name, struct error *error)
{
    int code = sqlite3_errcode(db), cause = sqlite3_system_errno(db);
    bool is_system = (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause;
    error_set(error, "%s: %s", name, is_system ? strerror(cause) : sqlite3_errmsg(db));
}

void execute(sqlite3 *db, const char *sql, const char *name, struct error *error)
{
    if (!failed(error) && sqlite3_exec(db, sql, NULL, NULL, NULL))
        note_sqlite_error(db, name, error);
}

/* A draft that fails is thrown away whole, so it needs no journal and no locks. One that is being
 * upgraded may hold anything, so its triggers must not run. */
sqlite3 *connect_to_draft(const struct draft *draft, const char *name, struct error *error)
{
    sqlite3 *db = NULL;
    char *path = xformat("%s%s", *draft->path == '/' ? "" : "./", draft->path);
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none"))
        note_sqlite_error(db, name, error);
    else
        sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    free(path);
    execute(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", name, error);
    return db;
}

static void add_object(struct buffer *sql, const struct schema_object *object, int version)
{
    const struct schema_object *stand_in =
        version == 1 ? schema_find(version_1_objects, object->name) : NULL;
    if (object->type == SCHEMA_VIEW && object->since <= version)
        buffer_printf(sql, "DROP VIEW IF EXISTS %s;", object->name);
    /* A user's own view may have taken the name of a newer one. */
    if (object->type == SCHEMA_VIEW)
        buffer_printf(sql, "CREATE VIEW IF NOT EXISTS %s AS\n%s;", object->name,
                      view_select(object));
    else if (object->since > version)
        buffer_printf(sql, "%s;", object->sql);
    if (stand_in)
        buffer_printf(sql, "INSERT INTO %s %s;", object->name, view_select(stand_in));
}

void add_schema(sqlite3 *db, int version, const char *name, struct error *error)
{
    assert(version < FORMAT_VERSION);
    struct buffer sql = {0};
    if (!version)
        buffer_printf(&sql, "PRAGMA page_size = %d; PRAGMA auto_vacuum = NONE;", PAGE_SIZE);
    buffer_printf(&sql, "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;",
                  APPLICATION_ID, FORMAT_VERSION);
    for (const struct schema_object *object = schema_objects; object->name; object++)
        add_object(&sql, object, version);
    for (const struct schema_object *old = version_1_objects; version == 1 && old->name; old++)
        if (old->type == SCHEMA_TABLE)
            buffer_printf(&sql, "DROP TABLE %s;", old->name);
    buffer_printf(&sql, "REPLACE INTO format (rowid, version) VALUES (1, %d); COMMIT",
                  FORMAT_VERSION);
    execute(db, buffer_string(&sql), name, error);
    buffer_free(&sql);
}

void store_upgrade(const struct draft *draft, int version, const char *name, struct error *error)
{
    sqlite3 *db = connect_to_draft(draft, name, error);
    add_schema(db, version, name, error);
    sqlite3_close(db);
}
