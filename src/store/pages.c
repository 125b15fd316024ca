/* SQLite keeps a table as a b-tree of pages. A leaf has a header, the offsets of its cells, free
 * space, and then the cells. A cell is a row's size, its key and its record: a header with each
 * column's serial type, and then the values. What does not fit goes to a chain of overflow pages.
 *
 * Since keys only rise, a leaf is filled, appended to the file and never touched again; only its
 * number and last key are kept. When the table is closed, levels of interior pages are built over
 * that list until one page covers it, and that is written over the empty root which SQLite made.
 * Every leaf is at the same depth, and no page but the root is empty, as SQLite requires. */

#include "store/pages.h"

#include "base/files.h"
#include "base/varint.h"
#include "schema/pages.h"
#include "spill/sorter.h"
#include "spill/write_behind.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>

enum {
    PAGE_COUNT_OFFSET = 28,
    /* The page with SQLite's lock bytes holds no data. */
    LOCK_PAGE = (1 << 30) / PAGE_SIZE + 1,
    OVERFLOW_ROOM = PAGE_SIZE - 4,
    FANOUT = (PAGE_SIZE - INTERIOR_HEADER) / (2 + 4 + LONGEST_VARINT),
    WRITE_SIZE = 64 * PAGE_SIZE,
};

struct child_page {
    int64_t last_key;
    uint32_t number;
};

static void put_16(unsigned char *at, size_t value)
{
    memcpy(at, &(uint16_t){htobe16((uint16_t)value)}, 2);
}

static void put_32(unsigned char *at, uint32_t value)
{
    memcpy(at, &(uint32_t){htobe32(value)}, 4);
}

/* SQLite's varints have the high group first. They change only past MOST_KEY. */
static inline unsigned char *put_varint(unsigned char *at, uint64_t value)
{
    for (unsigned shift = value < 0x80 ? 0 : top_bit(value) / 7 * 7; shift; shift -= 7)
        *at++ = (unsigned char)(value >> shift | 0x80);
    *at++ = value & 0x7f;
    return at;
}

static void write_bytes(struct pages *pages, const void *bytes, size_t size, int64_t offset)
{
    if (!pages->failure && !write_at(pages->fd, bytes, size, offset))
        pages->failure = errno;
}

static void flush(struct pages *pages)
{
    size_t size = pages->unwritten.size;
    write_behind_add(pages->writer, &pages->unwritten, size,
                     (int64_t)pages->count * PAGE_SIZE - (int64_t)size);
}

static uint32_t page_after(uint32_t number)
{
    return number + 1 + (number + 1 == LOCK_PAGE);
}

/* Room for the page `count`, valid until the next. */
static unsigned char *append_page(struct pages *pages)
{
    if (pages->unwritten.size >= WRITE_SIZE)
        flush(pages);
    if (pages->count + 1 == LOCK_PAGE)
        buffer_repeat(&pages->unwritten, 0, PAGE_SIZE);
    unsigned char *page = (unsigned char *)buffer_room(&pages->unwritten, PAGE_SIZE);
    pages->unwritten.size += PAGE_SIZE;
    pages->count = page_after(pages->count);
    return page;
}

void pages_open(struct pages *pages, int fd, uint32_t count, const char *name, struct error *error)
{
    *pages = (struct pages){.fd = fd,
                            .name = name,
                            .error = error,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .count = count,
                            .writer = write_behind_new(fd)};
}

void pages_close(struct pages *pages)
{
    unsigned char count[4];
    flush(pages);
    int failure = write_behind_await(pages->writer, INT64_MAX);
    write_behind_free(pages->writer);
    pages->failure = failure ? failure : pages->failure;
    put_32(count, pages->count);
    write_bytes(pages, count, sizeof count, PAGE_COUNT_OFFSET);
    buffer_free(&pages->unwritten);
    if (pages->failure)
        error_set(pages->error, "%s: %s", pages->name, strerror(pages->failure));
}

static void end_cell(struct page *page, size_t size)
{
    page->starts[page->cells++] = (uint16_t)page->size;
    page->size += size;
}

/* Leaves it empty. */
static void write_page(struct page *page, unsigned char type, unsigned char *bytes)
{
    size_t content = PAGE_SIZE - page->size;
    unsigned char *starts =
        bytes + (type == LEAF_PAGE || type == INDEX_LEAF_PAGE ? LEAF_HEADER : INTERIOR_HEADER);
    assert(starts + 2 * page->cells <= bytes + content);
    memset(bytes, 0, content);
    bytes[0] = type;
    put_16(bytes + 3, page->cells);
    put_16(bytes + 5, content);
    for (size_t i = 0; i < page->cells; i++)
        put_16(starts + 2 * i, content + page->starts[i]);
    memcpy(bytes + content, page->content, page->size);
    page->cells = page->size = 0;
}

void bulk_open(struct bulk_table *table, struct pages *pages, uint32_t root)
{
    *table = (struct bulk_table){.pages = pages, .root = root};
}

static void write_leaf(struct bulk_table *table)
{
    pthread_mutex_lock(&table->pages->lock);
    write_page(&table->leaf, LEAF_PAGE, append_page(table->pages));
    *ARRAY_ADD(table->children) = (struct child_page){table->last_key, table->pages->count};
    pthread_mutex_unlock(&table->pages->lock);
}

/* Gives the first page of the chain. */
static uint32_t write_overflow(struct pages *pages, const unsigned char *bytes, size_t size)
{
    pthread_mutex_lock(&pages->lock);
    uint32_t first = page_after(pages->count);
    for (size_t done = 0; done < size; done += OVERFLOW_ROOM) {
        unsigned char *page = memset(append_page(pages), 0, PAGE_SIZE);
        if (size - done > OVERFLOW_ROOM)
            put_32(page, page_after(pages->count));
        memcpy(page + 4, bytes + done, MIN(size - done, OVERFLOW_ROOM));
    }
    pthread_mutex_unlock(&pages->lock);
    return first;
}

/* For a cell that has been put after the leaf's others. */
static inline void add_cell(struct bulk_table *table, int64_t key, size_t size)
{
    assert(key > table->last_key && key < MOST_KEY);
    struct page *leaf = &table->leaf;
    size_t start = leaf->size;
    if (LEAF_HEADER + 2 * (leaf->cells + 1) + start + size > PAGE_SIZE) {
        write_leaf(table);
        memmove(leaf->content, leaf->content + start, size);
    }
    end_cell(leaf, size);
    table->last_key = key;
}

static void add_record(struct bulk_table *table, int64_t key, struct text record)
{
    const unsigned char *bytes = (const unsigned char *)record.data;
    unsigned char *cell = table->leaf.content + table->leaf.size;
    size_t local = local_size(record.size, PAGE_SIZE);
    unsigned char *end =
        mempcpy(put_varint(put_varint(cell, record.size), (uint64_t)key), bytes, local);
    if (local < record.size) {
        put_32(end, write_overflow(table->pages, bytes + local, record.size - local));
        end += 4;
    }
    add_cell(table, key, (size_t)(end - cell));
}

/* What an integer needs, by its top bit: sizes vary too much for branches. */
#define SIX(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define EIGHT(...) SIX(__VA_ARGS__), __VA_ARGS__, __VA_ARGS__
static const struct integer_form {
    unsigned char type, size, shift, unused;
} integer_forms[64] = {
    {SERIAL_ZERO + 1, 0, 0, 0}, SIX({1, 1, 56, 0}),   EIGHT({2, 2, 48, 0}), EIGHT({3, 3, 40, 0}),
    EIGHT({4, 4, 32, 0}),       EIGHT({5, 6, 16, 0}), EIGHT({5, 6, 16, 0}), EIGHT({6, 8, 0, 0}),
    EIGHT({6, 8, 0, 0}),        {0, 0, 0, 0}};

/* Sets the column's serial type. It may write on up to eight bytes past what it uses. */
static inline unsigned char *put_integer(unsigned char *at, unsigned char *type, int64_t value)
{
    const struct integer_form *form = &integer_forms[top_bit((uint64_t)value)];
    *type = (unsigned char)(form->type - !value);
    memcpy(at, &(uint64_t){htobe64((uint64_t)value << form->shift)}, 8);
    return at + form->size;
}

/* Its header is its own size, NULL for the key's column, then each column's serial type. */
static inline unsigned char *put_head(unsigned char *head, const int64_t *integers,
                                      int integer_count, const struct text *texts, int text_count,
                                      unsigned blobs)
{
    unsigned char *at = head + 2 + integer_count;
    for (int i = 0; i < text_count; i++)
        at = put_varint(at, texts[i].data ? texts[i].size * 2 + (blobs >> i & 1 ? 12 : 13) : 0);
    head[0] = (unsigned char)(at - head);
    head[1] = 0;
    for (int i = 0; i < integer_count; i++)
        at = put_integer(at, &head[2 + i], integers[i]);
    return at;
}

/* A short record is made in place, and a long one in a buffer from which it may overflow. */
static __attribute__((noinline)) void add_with_texts(struct bulk_table *table, int64_t key,
                                                     const int64_t *integers, int integer_count,
                                                     const struct text *texts, int text_count,
                                                     unsigned blobs)
{
    assert(integer_count + text_count < MOST_COLUMNS);
    unsigned char head[MOST_COLUMNS * (LONGEST_VARINT + 1)];
    size_t head_size =
        (size_t)(put_head(head, integers, integer_count, texts, text_count, blobs) - head);
    size_t size = head_size;
    for (int i = 0; i < text_count; i++)
        size += texts[i].size;
    bool is_short = size < PAGE_SIZE / 2;
    unsigned char *cell = table->leaf.content + table->leaf.size;
    unsigned char *record = is_short ? put_varint(put_varint(cell, size), (uint64_t)key)
                                     : (unsigned char *)buffer_room(&table->record, size);
    unsigned char *end = mempcpy(record, head, head_size);
    for (int i = 0; i < text_count; i++)
        if (texts[i].size)
            end = mempcpy(end, texts[i].data, texts[i].size);
    if (is_short)
        add_cell(table, key, (size_t)(end - cell));
    else
        add_record(table, key, (struct text){(const char *)record, size});
}

void bulk_add(struct bulk_table *table, int64_t key, const int64_t *integers, int integer_count,
              const struct text *texts, int text_count, unsigned blobs)
{
    /* Where the record's size surely takes one byte, it is made in place. */
    if (!text_count && 2 + integer_count * (1 + sizeof *integers) < 0x80) {
        unsigned char *cell = table->leaf.content + table->leaf.size;
        unsigned char *head = put_varint(cell + 1, (uint64_t)key);
        unsigned char *end = put_head(head, integers, integer_count, NULL, 0, 0);
        *cell = (unsigned char)(end - head);
        add_cell(table, key, (size_t)(end - cell));
        return;
    }
    add_with_texts(table, key, integers, integer_count, texts, text_count, blobs);
}

void bulk_add_real(struct bulk_table *table, int64_t key, int64_t integer, double real)
{
    unsigned char record[4 + 2 * sizeof(uint64_t)] = {4, 0, 0, SERIAL_REAL};
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    const char *end = mempcpy(put_integer(record + 4, &record[2], integer),
                              &(uint64_t){htobe64(bits)}, sizeof bits);
    add_record(table, key, text_between((const char *)record, end));
}

static void write_interior(struct page *page, const struct child_page *children, size_t count,
                           unsigned char *bytes)
{
    for (size_t i = 0; i + 1 < count; i++) {
        unsigned char *cell = page->content + page->size;
        put_32(cell, children[i].number);
        end_cell(page, (size_t)(put_varint(cell + 4, (uint64_t)children[i].last_key) - cell));
    }
    write_page(page, INTERIOR_PAGE, bytes);
    put_32(bytes + LEAF_HEADER, children[count - 1].number);
}

/* Replaces the children by their parents, sharing them evenly so that none has only one. */
static void add_level(struct bulk_table *table)
{
    struct child_page *children = table->children.items;
    size_t count = table->children.count, parents = (count + FANOUT - 1) / FANOUT;
    for (size_t i = 0; i < parents; i++) {
        size_t first = count * i / parents, end = count * (i + 1) / parents;
        write_interior(&table->leaf, children + first, end - first, append_page(table->pages));
        children[i] = (struct child_page){children[end - 1].last_key, table->pages->count};
    }
    table->children.count = parents;
}

void bulk_join(struct bulk_table *table, struct bulk_table *part)
{
    if (part->leaf.cells) {
        assert(part->last_key > table->last_key);
        if (table->leaf.cells)
            write_leaf(table);
        for (size_t i = 0; i < part->children.count; i++)
            *ARRAY_ADD(table->children) = part->children.items[i];
        table->leaf = part->leaf;
        table->last_key = part->last_key;
    }
    free(part->children.items);
    buffer_free(&part->record);
}

void bulk_close(struct bulk_table *table)
{
    unsigned char root[PAGE_SIZE];
    if (!table->root) /* an index, which is whole already */
        return;
    if (table->children.count) {
        write_leaf(table);
        while (table->children.count > FANOUT)
            add_level(table);
        write_interior(&table->leaf, table->children.items, table->children.count, root);
    } else {
        write_page(&table->leaf, LEAF_PAGE, root);
    }
    write_bytes(table->pages, root, PAGE_SIZE, (int64_t)(table->root - 1) * PAGE_SIZE);
    free(table->children.items);
    buffer_free(&table->record);
}

/* An index differs in that its interior pages hold entries too: one between each two children. Its
 * size is known beforehand, so each page shares its entries evenly among its children, and none is
 * left empty. */
struct index_writer {
    struct pages *pages;
    struct sorter *entries;
    int64_t fanout;
};

/* Gives the cell's size. */
static size_t put_entry(unsigned char *cell, const int64_t *entry)
{
    unsigned char *record = cell + 1;
    unsigned char *end =
        put_integer(put_integer(record + 3, &record[1], entry[0]), &record[2], entry[1]);
    record[0] = 3;
    *cell = (unsigned char)(end - record);
    return (size_t)(end - cell);
}

static void add_entry(struct index_writer *writer, struct page *page, size_t lead)
{
    const int64_t *entry = sorter_next(writer->entries);
    if (entry) /* unless the scratch file has failed */
        end_cell(page, lead + put_entry(page->content + page->size + lead, entry));
}

/* Makes the top page of a subtree of `count` entries. Each of its children has room for one less
 * than `child_room`, which is 1 for a leaf. */
static void write_subtree(struct index_writer *writer, int64_t count, int64_t child_room,
                          unsigned char *bytes)
{
    struct page page;
    page.cells = page.size = 0;
    if (child_room == 1) {
        while (count--)
            add_entry(writer, &page, 0);
        write_page(&page, INDEX_LEAF_PAGE, bytes);
        return;
    }
    int64_t children = count / child_room + 1, below = count + 1 - children;
    uint32_t child = 0;
    for (int64_t i = 0; i < children; i++) {
        if (i) {
            put_32(page.content + page.size, child);
            add_entry(writer, &page, sizeof child);
        }
        write_subtree(writer, below / children + (i < below % children),
                      child_room / writer->fanout, bytes);
        pthread_mutex_lock(&writer->pages->lock);
        memcpy(append_page(writer->pages), bytes, PAGE_SIZE);
        child = writer->pages->count;
        pthread_mutex_unlock(&writer->pages->lock);
    }
    write_page(&page, INDEX_INTERIOR_PAGE, bytes);
    put_32(bytes + LEAF_HEADER, child);
}

void bulk_fill_index(struct bulk_table *index, struct sorter *entries, int64_t count,
                     int64_t largest)
{
    unsigned char root[PAGE_SIZE];
    size_t cell = 2 + sizeof(uint32_t) + put_entry(root, (int64_t[]){largest, largest});
    struct index_writer writer = {index->pages, entries, (PAGE_SIZE - INTERIOR_HEADER) / cell};
    int64_t child_room = 1;
    while (count >= child_room * writer.fanout)
        child_room *= writer.fanout;
    write_subtree(&writer, count, child_room, root);
    write_bytes(index->pages, root, PAGE_SIZE, (int64_t)(index->root - 1) * PAGE_SIZE);
    index->root = 0;
}
