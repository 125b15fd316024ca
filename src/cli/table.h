/* Prints rows as they come, as an aligned table, JSON or CSV. No text gets out as a control code or
 * a formula. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

enum table_format {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_CSV
};

/* Ends with NULL. */
extern const char *const table_format_names[];

struct column {
    const char *key;     /* in JSON and CSV; NULL leaves it out of them */
    const char *heading; /* in a table; NULL leaves it out of that */
    bool is_right;       /* aligned as numbers are */
};

struct table {
    enum table_format format;
    ARRAY(struct column) columns;
    size_t next_column;
    int64_t rows;
    struct buffer out, cell;
    /* A table's first rows wait here, to find its widths. Each cell ends in a NUL. */
    struct buffer held;
    size_t *widths;
    size_t widest; /* a longer cell pushes the rest of its own row aside */
};

void table_open(struct table *table, enum table_format format, const struct column *columns,
                size_t count);
/* Only for JSON, between rows. */
void table_change_columns(struct table *table, const struct column *columns, size_t count);
void table_close(struct table *table);
/* False once nothing more can be written. */
bool table_is_open(void);

/* Each adds the next cell; a row ends after its last. */

/* Whether the next cell is shown to a person, and so is worth a label. */
bool cell_is_read(const struct table *table);
void cell_null(struct table *table);
void cell_text(struct table *table, struct text text);
/* NULL is null. */
void cell_string(struct table *table, const char *string);
/* Tabs are kept: a table expands them. */
void cell_output(struct table *table, struct text text);
void cell_integer(struct table *table, int64_t value);
/* UNKNOWN is null. A table shows `label` in place of the number. */
void cell_amount(struct table *table, int64_t amount, const char *label);
void cell_real(struct table *table, double value);
void cell_bool(struct table *table, bool value);
/* Strict JSON; empty is null. */
void cell_json(struct table *table, struct text json);
