/* Appends rows to empty tables by writing SQLite's b-tree pages directly, as its file format
 * document describes them. For rows that come in key order this is about ten times as fast as
 * INSERT, which is most of what makes loading fast. No connection may be open meanwhile. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

#include <pthread.h>

enum {
    PAGE_SIZE = 4096,
    MOST_COLUMNS = 32
};

struct pages {
    int fd;
    const char *name;
    struct error *error;
    pthread_mutex_t lock; /* different tables may be filled by different threads */
    int failure;          /* errno, until pages_close reports it */
    uint32_t count;       /* in the file, those in `unwritten` included */
    struct buffer unwritten;
    struct write_behind *writer;
};

/* `fd` holds a database of `count` pages of PAGE_SIZE, with no auto-vacuum. */
void pages_open(struct pages *pages, int fd, uint32_t count, const char *name, struct error *error);
void pages_close(struct pages *pages);

/* A page being filled. Its cells are moved to its end when it is written. */
struct page {
    size_t cells, size;
    uint16_t starts[PAGE_SIZE / 4];
    unsigned char content[2 * PAGE_SIZE]; /* with room for a cell that turns out not to fit */
};

/* A table whose first column is its INTEGER PRIMARY KEY. */
struct bulk_table {
    struct pages *pages;
    uint32_t root;
    int64_t last_key;
    struct page leaf;
    ARRAY(struct child_page) children;
    struct buffer record; /* a row with text, being put together */
};

void bulk_open(struct bulk_table *table, struct pages *pages, uint32_t root);
/* Keys must rise. The columns are those after the key: integers, NULL where negative, then texts,
 * NULL where their data is; `blobs` has a bit for each text that is a BLOB. */
void bulk_add(struct bulk_table *table, int64_t key, const int64_t *integers, int integer_count,
              const struct text *texts, int text_count, unsigned blobs);
/* For a table of an integer and a REAL. */
void bulk_add_real(struct bulk_table *table, int64_t key, int64_t integer, double real);
/* Lets rows with greater keys be added meanwhile: open a `part` with the table's root, and join it
 * to the table in place of closing it. */
void bulk_join(struct bulk_table *table, struct bulk_table *part);
void bulk_close(struct bulk_table *table);

struct sorter;
/* Fills an empty index of one integer column, which is opened and closed as a table is. `entries`
 * gives `count` records of a value and its row's key, in order. Neither is above `largest`. */
void bulk_fill_index(struct bulk_table *index, struct sorter *entries, int64_t count,
                     int64_t largest);
