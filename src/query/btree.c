#include "query/btree.h"

#include "query/internal.h"
#include "schema/pages.h"

#include <endian.h>

enum {
    CACHE_SIZE = 4 << 20,
    SLACK = 32, /* after any bytes being read, so that a few varints need no checks */
    DEEPEST_PAGE = 20,
    FIRST_BYTES_TYPE = 12
};

static bool is_damaged(struct db *db, const struct btree *tree)
{
    return FAIL(&db->error, "%s: the database is damaged (in table %s)", db->name, tree->name);
}

static size_t get_16(const unsigned char *at)
{
    return (size_t)at[0] << 8 | at[1];
}

static uint32_t get_32(const unsigned char *at)
{
    return (uint32_t)(get_16(at) << 16 | get_16(at + 2));
}

static inline uint64_t take_varint(const unsigned char **at)
{
    uint64_t value = 0;
    for (int i = 1; i < LONGEST_VARINT; i++) {
        unsigned char byte = *(*at)++;
        value = value << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return value;
    }
    return value << 8 | *(*at)++;
}

/* Through SQLite's own handle, which stays on the same file if another takes its name. */
static bool read_bytes(struct db *db, const struct btree *tree, int64_t offset, void *bytes,
                       size_t size)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(db->connection, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return (file && !file->pMethods->xRead(file, bytes, (int)size, offset)) || is_damaged(db, tree);
}

static bool open_tree(struct db *db, struct btree *tree)
{
    enum {
        RESERVED_OFFSET = 20
    };
    unsigned char reserved;
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT rootpage FROM sqlite_schema WHERE name = ? AND type = 'table'", 0);
    if (row)
        sqlite3_bind_text(row, 1, tree->name, -1, SQLITE_STATIC);
    tree->root = (uint32_t)db_integer(db, row);
    tree->page_size = (size_t)db_integer(db, DB_QUERY(db, "PRAGMA page_size", 0));
    if (!db_ok(db) || !read_bytes(db, tree, RESERVED_OFFSET, &reserved, 1))
        return false;
    tree->usable = tree->page_size - reserved;
    tree->slots = CACHE_SIZE / tree->page_size;
    tree->cached = xcalloc(tree->slots, sizeof *tree->cached);
    tree->pages = xcalloc(CACHE_SIZE + SLACK, 1);
    return true;
}

/* Valid until the next; NULL after a failure. */
static const unsigned char *read_page(struct db *db, struct btree *tree, uint32_t number)
{
    size_t slot = number & (tree->slots - 1);
    unsigned char *page = tree->pages + slot * tree->page_size;
    tree->leaf = NULL;
    if (number > 1 && tree->cached[slot] == number)
        return page;
    tree->cached[slot] = 0;
    if (number <= 1
            ? !is_damaged(db, tree)
            : !read_bytes(db, tree, (number - 1) * (int64_t)tree->page_size, page, tree->page_size))
        return NULL;
    tree->cached[slot] = number;
    return page;
}

static inline const unsigned char *cell_at(const struct btree *tree, const unsigned char *page,
                                           size_t header_size, size_t index)
{
    return page + MIN(get_16(page + header_size + 2 * index), tree->usable);
}

static inline int64_t key_at(const struct btree *tree, const unsigned char *page, size_t index)
{
    bool is_leaf = *page == LEAF_PAGE;
    const unsigned char *at = cell_at(tree, page, is_leaf ? LEAF_HEADER : INTERIOR_HEADER, index);
    if (is_leaf)
        take_varint(&at);
    else
        at += 4;
    return (int64_t)take_varint(&at);
}

static size_t first_cell_from(const struct btree *tree, const unsigned char *page, int64_t key)
{
    size_t low = 0, high = get_16(page + 3);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (key_at(tree, page, middle) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool find_leaf(struct db *db, struct btree *tree, int64_t key)
{
    if (!tree->pages && !open_tree(db, tree))
        return false;
    tree->least = INT64_MIN;
    tree->most = INT64_MAX;
    const unsigned char *page = read_page(db, tree, tree->root);
    for (int depth = 0; page; depth++) {
        size_t cells = get_16(page + 3);
        if (depth > DEEPEST_PAGE || INTERIOR_HEADER + 2 * cells > tree->usable ||
            (*page != LEAF_PAGE && *page != INTERIOR_PAGE))
            return is_damaged(db, tree);
        if (*page == LEAF_PAGE) {
            tree->leaf = page;
            tree->cells = cells;
            return true;
        }
        size_t cell = first_cell_from(tree, page, key);
        if (cell)
            tree->least = key_at(tree, page, cell - 1) + 1;
        if (cell < cells)
            tree->most = key_at(tree, page, cell);
        page = read_page(
            db, tree,
            get_32(cell < cells ? cell_at(tree, page, INTERIOR_HEADER, cell) : page + LEAF_HEADER));
    }
    return false;
}

static bool find_cell(struct db *db, struct btree *tree, int64_t key)
{
    if (tree->leaf && (uint64_t)key - (uint64_t)tree->key <= 1 &&
        tree->cell + (key != tree->key) < tree->cells) {
        tree->cell += key != tree->key;
        return true;
    }
    /* A key may fall in the gap after a leaf's last row, and then the next leaf has the answer. */
    for (int tries = 0; tries < 2; tries++, key = tree->most + 1) {
        if ((!tree->leaf || key < tree->least || key > tree->most) && !find_leaf(db, tree, key))
            return false;
        tree->cell = first_cell_from(tree, tree->leaf, key);
        if (tree->cell < tree->cells || tree->most == INT64_MAX)
            return tree->cell < tree->cells;
    }
    return is_damaged(db, tree);
}

/* Gives where the whole row then lies, or NULL. */
static const unsigned char *gather_overflow(struct db *db, struct btree *tree,
                                            const unsigned char *local, size_t local_size,
                                            uint64_t size)
{
    struct buffer *row = &tree->long_row;
    /* A chain that goes round in circles ends here. */
    if (size / tree->page_size > (uint64_t)db_integer(db, DB_QUERY(db, "PRAGMA page_count", 0))) {
        is_damaged(db, tree);
        return NULL;
    }
    buffer_set(row, (struct text){(const char *)local, local_size});
    for (const unsigned char *link = local + local_size; row->size < size;) {
        if (!(link = read_page(db, tree, get_32(link))))
            return NULL;
        buffer_add(row,
                   (struct text){(const char *)link + 4, MIN(size - row->size, tree->usable - 4)});
    }
    buffer_repeat(row, 0, SLACK);
    return (const unsigned char *)row->data;
}

bool btree_from(struct db *db, struct btree *tree, int64_t key, struct record *record)
{
    if (!db_keep_going(db) || !find_cell(db, tree, key))
        return false;
    const unsigned char *at = cell_at(tree, tree->leaf, LEAF_HEADER, tree->cell);
    uint64_t size = take_varint(&at);
    size_t local = local_size(size, tree->usable);
    record->key = tree->key = (int64_t)take_varint(&at);
    if (record->key < key || record->key >= MOST_KEY ||
        (size_t)(at - tree->leaf) + local + (local < size ? 4 : 0) > tree->usable)
        return is_damaged(db, tree);
    if (local < size && !(at = gather_overflow(db, tree, at, local, size)))
        return false;
    record->type = at;
    uint64_t header_size = take_varint(&record->type);
    if (header_size > size || *record->type++)
        return is_damaged(db, tree);
    record->types_end = record->value = at + header_size;
    record->end = at + size;
    return true;
}

bool btree_row(struct db *db, struct btree *tree, int64_t key, struct record *record)
{
    return (btree_from(db, tree, key, record) && record->key == key) || is_damaged(db, tree);
}

void btree_free(struct btree *tree)
{
    free(tree->cached);
    free(tree->pages);
    buffer_free(&tree->long_row);
}

/* Moves past a column's value, as far as the row has it, and gives its size. */
static size_t pass_value(struct record *record, uint64_t type)
{
    uint64_t size = type < FIRST_BYTES_TYPE ? serial_size(type) : (type - FIRST_BYTES_TYPE) / 2;
    size = MIN(size, (size_t)(record->end - record->value));
    record->value += size;
    return size;
}

int record_integers(struct record *record, int64_t *values, int most)
{
    struct record rest = *record;
    int count = 0;
    for (; count < most && rest.type < rest.types_end; count++) {
        uint64_t type = take_varint(&rest.type), bits;
        memcpy(&bits, rest.value, sizeof bits);
        pass_value(&rest, type);
        if (type - 1 < SERIAL_WIDEST)
            values[count] = (int64_t)be64toh(bits) >> (64 - 8 * serial_size(type));
        else
            values[count] = type - SERIAL_ZERO < 2 ? (int64_t)type - SERIAL_ZERO : -1;
    }
    *record = rest;
    return count;
}

struct text record_bytes(struct record *record)
{
    uint64_t type = record->type < record->types_end ? take_varint(&record->type) : 0;
    const char *bytes = (const char *)record->value;
    size_t size = pass_value(record, type);
    return (struct text){bytes, type < FIRST_BYTES_TYPE ? 0 : size};
}
