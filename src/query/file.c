/* The connection to a database's file, which is never written. */

#include "base/files.h"
#include "query/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    POLL_INSTRUCTIONS = 20000,
    LOCK_WAIT_MS = 2000,
    JOURNAL_MODE_OFFSET = 18 /* in the file's header: two bytes, which are 2 for WAL and else 1 */
};

bool db_recognise(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char head[sizeof magic] = {0};
    struct stat status;
    /* Looking into a pipe would use up its start. */
    int fd =
        !stat(path, &status) && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool is_database =
        read(fd, head, sizeof head) == sizeof head && !memcmp(head, magic, sizeof head);
    close(fd);
    return is_database;
}

static int poll_cancel(void *db)
{
    return !db_poll(db);
}

/* `query` is that of an SQLite URI. */
static int open_file(sqlite3 **connection, const char *path, const char *query, int flags)
{
    struct buffer uri = {0};
    buffer_add(&uri, *path == '/' ? TEXT("file://") : TEXT("file:./"));
    for (; *path; path++)
        buffer_printf(&uri, strchr("%?#", *path) ? "%%%02x" : "%c", *path);
    buffer_printf(&uri, "?%s", query);
    sqlite3_close(*connection);
    int status = sqlite3_open_v2(buffer_string(&uri), connection,
                                 flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    buffer_free(&uri);
    return status;
}

bool db_copy_file(struct db *db, const struct draft *draft, const char *name, struct error *error)
{
    sqlite3 *copy = NULL;
    if (!open_file(&copy, draft->path, "vfs=unix-none", SQLITE_OPEN_READWRITE) &&
        !sqlite3_exec(copy, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL, NULL,
                      NULL)) {
        sqlite3_backup *backup = sqlite3_backup_init(copy, "main", db->connection, "main");
        if (backup)
            sqlite3_backup_step(backup, -1);
        sqlite3_backup_finish(backup);
    }
    if (sqlite3_errcode(copy))
        error_set(error, "%s: %s", name, sqlite3_errmsg(copy));
    sqlite3_close(copy);
    if (!failed(error) && !write_at(draft->fd, "\1\1", 2, JOURNAL_MODE_OFFSET))
        error_set(error, "%s: %s", name, strerror(errno));
    return !failed(error);
}

static bool has_side_file(const char *path, const char *suffix)
{
    struct stat status;
    char *real = realpath(path, NULL), *side = xformat("%s%s", real ? real : path, suffix);
    bool has = !stat(side, &status) && status.st_size;
    free(side);
    free(real);
    return has;
}

/* Starts a read that sees all committed changes. That takes a lock and, for a WAL, a file of shared
 * memory. Where there can be none, no writer is at work either, and memory of our own does. */
static bool begin_reading_changes(struct db *db, const char *path)
{
    bool shares = !has_side_file(path, "-wal") || has_side_file(path, "-shm");
    if (!open_file(&db->connection, path, shares ? "" : "vfs=unix-none", SQLITE_OPEN_READONLY)) {
        sqlite3_db_config(db->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        sqlite3_busy_timeout(db->connection, LOCK_WAIT_MS);
        if (!shares)
            sqlite3_exec(db->connection, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
        if (!sqlite3_exec(db->connection, "BEGIN; PRAGMA schema_version", NULL, NULL, NULL))
            return true;
    }
    if (sqlite3_errcode(db->connection) == SQLITE_BUSY)
        return FAIL(&db->error, "%s: another program is changing it", db->name);
    if (sqlite3_extended_errcode(db->connection) == SQLITE_READONLY_ROLLBACK)
        return FAIL(&db->error,
                    "%s: a change to it was cut short; sqlite3 undoes that when it "
                    "next reads the file",
                    db->name);
    db_note_failure(db);
    return false;
}

/* `immutable` spares locks and side files, so that a trace opens on read-only media. */
static void open_settled(struct db *db, const char *path)
{
    if (db_ok(db) && open_file(&db->connection, path, "immutable=1", SQLITE_OPEN_READONLY))
        db_note_failure(db);
}

/* Rows are read straight from the file's pages, which lack what a WAL holds. So the two are merged
 * in a file that has no name. */
static void open_snapshot(struct db *db)
{
    struct draft draft;
    char *path = xformat("%s/tracetui", temporary_directory());
    if (draft_open(&draft, path, &db->error)) {
        db_copy_file(db, &draft, path, &db->error);
        open_settled(db, draft.path);
        draft_close(&draft, path, false, &(struct error){"unwanted"});
    }
    free(path);
}

void db_connect(struct db *db, const char *path)
{
    if (!has_side_file(path, "-wal") && !has_side_file(path, "-journal"))
        open_settled(db, path);
    else if (begin_reading_changes(db, path))
        open_snapshot(db);
    if (!db_ok(db))
        return;
    sqlite3_db_config(db->connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db->connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_limit(db->connection, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_progress_handler(db->connection, POLL_INSTRUCTIONS, poll_cancel, db);
    /* One long read spares each statement from starting its own. */
    if (sqlite3_exec(db->connection,
                     "PRAGMA cell_size_check = ON; PRAGMA cache_size = -32000; BEGIN", NULL, NULL,
                     NULL))
        db_note_failure(db);
}
