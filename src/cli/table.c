#include "cli/table.h"

#include "base/json.h"
#include "base/unicode.h"

#include <math.h>
#include <stdio.h>

enum {
    HELD_ROWS = 2000,
    WIDEST_COLUMN = 48,
    TAB_STOP = 8
};

enum cell_kind {
    CELL_NULL,
    CELL_TEXT,
    CELL_LITERAL
};

const char *const table_format_names[] = {"table", "json", "csv", NULL};

bool table_is_open(void)
{
    return !ferror(stdout);
}

static bool is_shown(const struct table *table, const struct column *column)
{
    return table->format == FORMAT_TABLE ? column->heading : column->key;
}

static void flush(struct table *table)
{
    fwrite(buffer_text(&table->out).data, 1, table->out.size, stdout);
    table->out.size = 0;
}

static void print_held(struct table *table)
{
    struct buffer *out = &table->out;
    for (const char *cell = buffer_string(&table->held), *end = cell + table->held.size;
         cell < end;) {
        for (size_t i = 0; i < table->columns.count; i++) {
            const struct column *column = &table->columns.items[i];
            if (!is_shown(table, column))
                continue;
            struct text text = text_of(cell);
            size_t padding = table->widths[i] - MIN(text_width(text), table->widths[i]);
            buffer_repeat(out, ' ', column->is_right ? padding : 0);
            buffer_add(out, text);
            buffer_repeat(out, ' ', 2 + (column->is_right ? 0 : padding));
            cell += text.size + 1;
        }
        while (out->size && out->data[out->size - 1] == ' ')
            out->size--;
        buffer_add_char(out, '\n');
        flush(table);
    }
    table->held.size = 0;
}

static void add_aligned(struct table *table, size_t column, struct text text)
{
    size_t start = table->held.size;
    add_printable(&table->held, text);
    size_t width = text_width(text_after(buffer_text(&table->held), start));
    buffer_add_char(&table->held, '\0');
    table->widths[column] = MAX(table->widths[column], MIN(width, table->widest));
}

static bool is_formula(struct text text)
{
    struct text trimmed = text_trim(text);
    return (trimmed.size && strchr("=+-@", *trimmed.data) && !json_is_number(text)) ||
           json_is(text, '\t');
}

static void add_csv(struct buffer *out, struct text text)
{
    bool is_quoted = !text.size;
    for (size_t i = 0; i < text.size && !is_quoted; i++)
        is_quoted = strchr("\",;\t\n", text.data[i]);
    buffer_repeat(out, '"', is_quoted);
    buffer_repeat(out, '\'', is_formula(text));
    while (text.size) {
        struct text rest = text;
        uint32_t character = utf8_take(&rest);
        if (character == '"' || character == '\t' || character == '\n')
            buffer_repeat(out, (char)character, character == '"' ? 2 : 1);
        else
            add_printable(out, (struct text){text.data, text.size - rest.size});
        text = rest;
    }
    buffer_repeat(out, '"', is_quoted);
}

static void add_delimited(struct table *table, const struct column *column, enum cell_kind kind,
                          struct text text)
{
    struct buffer *out = &table->out;
    if (table->format == FORMAT_JSON) {
        buffer_add(out, out->size ? TEXT(" ") : table->rows ? TEXT(",\n{") : TEXT("\n{"));
        json_add_string(out, text_of(column->key));
        buffer_add(out, TEXT(": "));
        if (kind == CELL_TEXT)
            json_add_string(out, text);
        else
            buffer_add(out, kind == CELL_NULL ? TEXT("null") : text);
    } else if (kind != CELL_NULL) {
        add_csv(out, text);
    }
    buffer_add_char(out, ',');
}

static void end_row(struct table *table)
{
    table->next_column = 0;
    table->rows++;
    if (table->format == FORMAT_TABLE) {
        if (table->rows % HELD_ROWS == 0)
            print_held(table);
        return;
    }
    table->out.data[table->out.size - 1] = table->format == FORMAT_JSON ? '}' : '\n';
    flush(table);
}

static void add_cell(struct table *table, enum cell_kind kind, struct text text)
{
    size_t index = table->next_column++;
    const struct column *column = &table->columns.items[index];
    if (is_shown(table, column) && table->format == FORMAT_TABLE)
        add_aligned(table, index, kind == CELL_NULL ? TEXT("-") : text);
    else if (is_shown(table, column))
        add_delimited(table, column, kind, text);
    if (table->next_column == table->columns.count)
        end_row(table);
}

void table_change_columns(struct table *table, const struct column *columns, size_t count)
{
    table->columns.count = 0;
    for (size_t i = 0; i < count; i++)
        *ARRAY_ADD(table->columns) = columns[i];
}

void table_open(struct table *table, enum table_format format, const struct column *columns,
                size_t count)
{
    *table = (struct table){
        .format = format, .widths = xcalloc(count, sizeof *table->widths), .widest = WIDEST_COLUMN};
    table_change_columns(table, columns, count);
    if (format == FORMAT_JSON)
        putchar('[');
    for (size_t i = 0; format != FORMAT_JSON && i < count; i++)
        cell_string(table, format == FORMAT_CSV ? columns[i].key : columns[i].heading);
    table->rows = 0;
    /* Blank headings need no line. */
    if (table->held.size && !memcmp(table->held.data, table->held.data + 1, table->held.size - 1))
        table->held.size = 0;
}

void table_close(struct table *table)
{
    print_held(table);
    if (table->format == FORMAT_JSON)
        puts(table->rows ? "\n]" : "]");
    free(table->columns.items);
    free(table->widths);
    buffer_free(&table->out);
    buffer_free(&table->cell);
    buffer_free(&table->held);
}

bool cell_is_read(const struct table *table)
{
    return table->format == FORMAT_TABLE && table->columns.items[table->next_column].heading;
}

void cell_null(struct table *table)
{
    add_cell(table, CELL_NULL, NO_TEXT);
}

void cell_text(struct table *table, struct text text)
{
    add_cell(table, CELL_TEXT, text);
}

void cell_string(struct table *table, const char *string)
{
    add_cell(table, string ? CELL_TEXT : CELL_NULL, text_of(string));
}

void cell_output(struct table *table, struct text text)
{
    table->cell.size = 0;
    size_t width = 0;
    for (const char *tab; table->format == FORMAT_TABLE && (tab = text_find(text, TEXT("\t")));) {
        struct text before = text_between(text.data, tab);
        width += text_width(before);
        buffer_add(&table->cell, before);
        buffer_repeat(&table->cell, ' ', TAB_STOP - width % TAB_STOP);
        width = 0;
        text = text_after(text, before.size + 1);
    }
    buffer_add(&table->cell, text);
    cell_text(table, buffer_text(&table->cell));
}

void cell_integer(struct table *table, int64_t value)
{
    table->cell.size = 0;
    add_decimal(&table->cell, value, 0);
    add_cell(table, CELL_LITERAL, buffer_text(&table->cell));
}

void cell_amount(struct table *table, int64_t amount, const char *label)
{
    if (amount < 0)
        cell_null(table);
    else if (table->format == FORMAT_TABLE && label)
        cell_string(table, label);
    else
        cell_integer(table, amount);
}

void cell_real(struct table *table, double value)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", value);
    if (strtod(digits, NULL) != value)
        snprintf(digits, sizeof digits, "%.17g", value);
    add_cell(table, isfinite(value) ? CELL_LITERAL : CELL_TEXT, text_of(digits));
}

void cell_bool(struct table *table, bool value)
{
    add_cell(table, CELL_LITERAL, value ? TEXT("true") : TEXT("false"));
}

void cell_json(struct table *table, struct text json)
{
    if (!json.size)
        cell_null(table);
    else if (table->format == FORMAT_JSON)
        add_cell(table, CELL_LITERAL, json);
    else
        cell_text(table, json_unquote(json, &table->cell));
}
