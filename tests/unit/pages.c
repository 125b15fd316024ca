/* The pages that the store writes, held against SQLite and against the queries' own reader. */

#include "tests/support/unit.h"

#include "base/files.h"
#include "query/internal.h"
#include "store/pages.h"

#include <fcntl.h>
#include <unistd.h>

struct row {
    int64_t key, integers[2];
    size_t sizes[2]; /* of a text and a blob, which are made from the key */
};

static char *path;
static int fd;
static struct error error;
static struct pages pages;
static struct bulk_table table;
static ARRAY(struct row) rows;
static struct buffer bytes[2];

static struct text content(const struct row *row, int column)
{
    bytes[column].size = 0;
    for (size_t i = 0; i < row->sizes[column]; i++)
        buffer_add_char(&bytes[column], (char)('a' + ((size_t)row->key + i * (column + 1)) % 23));
    return (struct text){buffer_string(&bytes[column]), bytes[column].size};
}

static void run_sql(const char *sql)
{
    sqlite3 *connection;
    ck_assert(!sqlite3_open(path, &connection));
    ck_assert_msg(!sqlite3_exec(connection, sql, NULL, NULL, NULL), "%s",
                  sqlite3_errmsg(connection));
    sqlite3_close(connection);
}

static void begin(void)
{
    path = xformat("%s/tracetui-pages-XXXXXX", temporary_directory());
    fd = mkstemp(path);
    run_sql("PRAGMA page_size = 4096; PRAGMA auto_vacuum = NONE; PRAGMA synchronous = OFF;"
            "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, c TEXT, d BLOB)");
    pages_open(&pages, fd, 2, path, &error);
    bulk_open(&table, &pages, 2);
    rows.count = 0;
}

static void add(struct bulk_table *to, struct row row)
{
    struct text texts[] = {content(&row, 0), content(&row, 1)};
    bulk_add(to, row.key, row.integers, 2, texts, row.sizes[0] || row.sizes[1] ? 2 : 0, 2);
    *ARRAY_ADD(rows) = row;
}

static void finish(void)
{
    bulk_close(&table);
    pages_close(&pages);
    close(fd);
    ck_assert_str_eq(error.message, "");
}

static int64_t amount(int64_t integer)
{
    return MAX(integer, -1);
}

static void check_by_sqlite(struct db *db)
{
    sqlite3_stmt *found = DB_QUERY(db, "PRAGMA integrity_check", 0);
    ck_assert(db_step(db, found));
    ck_assert_text(column_bytes(found, 0), "ok");
    found = DB_QUERY(db, "SELECT id, a, b, c, d, typeof(c) || typeof(d) FROM t", 0);
    size_t alike = 0;
    for (const struct row *row = rows.items; alike < rows.count && db_step(db, found); row++)
        alike += column_integer(found, 0) == row->key &&
                 column_amount(found, 1) == amount(row->integers[0]) &&
                 column_amount(found, 2) == amount(row->integers[1]) &&
                 text_equal(column_bytes(found, 3), content(row, 0)) &&
                 text_equal(column_bytes(found, 4), content(row, 1)) &&
                 text_equal(column_bytes(found, 5),
                            row->sizes[0] || row->sizes[1] ? TEXT("textblob") : TEXT("nullnull"));
    ck_assert_uint_eq(alike, rows.count);
    ck_assert(!db_step(db, found));
}

/* The row is sought by a key just past the one before it, which may lie in a gap. */
static bool reads_back(struct db *db, struct btree *tree, size_t index)
{
    const struct row *row = &rows.items[index];
    struct record record;
    int64_t integers[2];
    return btree_from(db, tree, index ? row[-1].key + 1 : 0, &record) && record.key == row->key &&
           record_integers(&record, integers, 2) == 2 && integers[0] == amount(row->integers[0]) &&
           integers[1] == amount(row->integers[1]) &&
           text_equal(record_bytes(&record), content(row, 0)) &&
           text_equal(record_bytes(&record), content(row, 1));
}

static struct db *open_file(void)
{
    struct db *db = xcalloc(1, sizeof *db);
    db->name = path;
    db_connect(db, path);
    return db;
}

static void check(void)
{
    struct db *db = open_file();
    struct btree tree = {.name = "t"};
    check_by_sqlite(db);
    uint64_t seed = 1;
    size_t alike = 0;
    for (size_t i = 0; i < rows.count; i++)
        alike += reads_back(db, &tree, i);
    for (size_t i = 0; i < rows.count; i++)
        alike += reads_back(db, &tree, random_below(&seed, rows.count));
    ck_assert_uint_eq(alike, 2 * rows.count);
    ck_assert(
        !btree_from(db, &tree, rows.count ? ARRAY_LAST(rows)->key + 1 : 0, &(struct record){0}));
    ck_assert_pstr_eq(db_error(db), NULL);
    btree_free(&tree);
    db_close(db);
}

static void end(void)
{
    unlink(path);
    free(path);
}

START_TEST(integers_of_every_width)
{
    add(&table, (struct row){1, {-5, INT64_MAX}, {0}});
    for (int bit = 1; bit < 63; bit++)
        add(&table, (struct row){(INT64_C(1) << MIN(bit, 55)) + bit,
                                 {(INT64_C(1) << bit) - 1, INT64_C(1) << bit},
                                 {0}});
    finish();
    check();
}
END_TEST

START_TEST(rows_of_every_size_around_a_page)
{
    for (size_t size = 0; size<3 * PAGE_SIZE; size += size % PAGE_SIZE> 4000 ? 1 : 37)
        add(&table, (struct row){(int64_t)size + 1, {0, 1}, {size / 3, size - size / 3}});
    finish();
    check();
}
END_TEST

/* At two rows a leaf: no page, one, two, the most under one interior page, and one more. */
static const int64_t counts[] = {0, 1, 3, 544, 545, 1500};

START_TEST(trees_of_every_height)
{
    for (int64_t i = 1; i <= counts[_i]; i++)
        add(&table, (struct row){i * 3, {i, 0}, {2000, 0}});
    finish();
    check();
}
END_TEST

START_TEST(parts_join_in_order)
{
    static struct bulk_table parts[3];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        bulk_open(&parts[i], &pages, 2);
    for (int64_t key = 1; key <= 2000; key++)
        add(key <= _i * 700 ? &table : &parts[key < 2000 ? 0 : 2], (struct row){key, {key}, {9}});
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        bulk_join(&table, &parts[i]);
    finish();
    check();
}
END_TEST

static void add_random_rows(uint64_t *seed, int count)
{
    for (int64_t key = 1; count--; key += 1 + (int64_t)random_below(seed, 3))
        add(&table, (struct row){key,
                                 {(int64_t)random_below(seed, 300) - 1, key << 20},
                                 {random_below(seed, random_below(seed, 50) ? 30 : 9000), 0}});
    finish();
}

static const char *const rewrites[] = {
    "PRAGMA page_size = 512; VACUUM",
    "PRAGMA page_size = 65536; VACUUM",
    "PRAGMA auto_vacuum = FULL; VACUUM",
    "BEGIN; CREATE TABLE u AS SELECT * FROM t; DELETE FROM t WHERE id % 3;"
    "INSERT INTO t SELECT * FROM u WHERE id % 3 ORDER BY a; COMMIT",
};

START_TEST(pages_that_sqlite_wrote)
{
    add_random_rows(&(uint64_t){7}, 3000);
    run_sql(rewrites[_i]);
    check();
}
END_TEST

START_TEST(damage_is_noticed_and_harmless)
{
    uint64_t seed = 11;
    int noticed = 0;
    add_random_rows(&seed, 600);
    fd = open(path, O_RDWR);
    for (int round = 0; round < 150; round++) {
        unsigned char kept, wrong = (unsigned char)random_below(&seed, 256);
        int64_t at = (int64_t)((1 + random_below(&seed, pages.count - 1)) * PAGE_SIZE +
                               random_below(&seed, 16));
        ck_assert(read_at(fd, &kept, 1, at) && write_at(fd, &wrong, 1, at));
        struct db *db = open_file();
        struct btree tree = {.name = "t"};
        for (size_t i = 0; i < rows.count; i++)
            reads_back(db, &tree, i);
        noticed += db_error(db) && strstr(db_error(db), "damaged");
        btree_free(&tree);
        db_close(db);
        ck_assert(write_at(fd, &kept, 1, at));
    }
    close(fd);
    ck_assert_int_gt(noticed, 10);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, begin, end);
    tcase_add_test(tests, integers_of_every_width);
    tcase_add_test(tests, rows_of_every_size_around_a_page);
    tcase_add_loop_test(tests, trees_of_every_height, 0, COUNT_OF(counts));
    tcase_add_loop_test(tests, parts_join_in_order, 0, 2);
    tcase_add_loop_test(tests, pages_that_sqlite_wrote, 0, COUNT_OF(rewrites));
    tcase_add_test(tests, damage_is_noticed_and_harmless);
}
