#include "query/result.h"

#include <math.h>

struct held_value {
    enum sql_type type;
    uint32_t size;
    union {
        int64_t integer;
        double real;
        size_t offset;
    };
};

enum column_kind column_kind(const char *name)
{
    if (!strcmp(name, "call_id"))
        return COLUMN_CALL;
    if (!strcmp(name, "time_ns") || !strcmp(name, "start_ns") || !strcmp(name, "end_ns"))
        return COLUMN_MOMENT;
    return text_ends(text_of(name), TEXT("_ns")) && name[3] ? COLUMN_DURATION
           : !strcmp(name, "share")                         ? COLUMN_SHARE
                                                            : COLUMN_PLAIN;
}

struct text column_heading(const char *name)
{
    enum column_kind kind = column_kind(name);
    return (struct text){name,
                         strlen(name) - (kind == COLUMN_PLAIN || kind == COLUMN_SHARE ? 0 : 3)};
}

static void add_number(struct buffer *out, enum column_kind kind, struct sql_value value)
{
    double number = sql_number(value);
    bool is_time = (kind == COLUMN_MOMENT || kind == COLUMN_DURATION) && fabs(number) < 9e18;
    int64_t ns = value.type == SQL_INTEGER || !is_time ? value.integer : llround(number);
    if (is_time)
        buffer_printf(out, "%s%s", ns < 0 ? "-" : "",
                      kind == COLUMN_MOMENT ? format_moment(llabs(ns), MICROSECOND).text
                                            : format_duration(llabs(ns)).text);
    else if (kind == COLUMN_SHARE)
        buffer_printf(out, "%.1f%%", 100 * number);
    else if (value.type == SQL_INTEGER)
        buffer_printf(out, "%lld", (long long)value.integer);
    else
        buffer_printf(out, "%.15g", number);
}

void add_sql_value(struct buffer *out, enum column_kind kind, struct sql_value value)
{
    if (sql_is_number(value))
        add_number(out, kind, value);
    else if (value.type == SQL_BLOB)
        for (size_t i = 0; i < value.bytes.size; i++)
            buffer_printf(out, "%02x", (unsigned char)value.bytes.data[i]);
    else
        buffer_add(out, value.type == SQL_NULL ? TEXT("-") : value.bytes);
}

static void hold(struct result *result, struct sql_value value)
{
    struct held_value *held = ARRAY_ADD(result->values);
    *held =
        (struct held_value){value.type, (uint32_t)value.bytes.size, .offset = result->bytes.size};
    if (value.type == SQL_INTEGER)
        held->integer = value.integer;
    else if (value.type == SQL_REAL)
        held->real = value.real;
    buffer_add(&result->bytes, value.bytes);
}

void result_read(struct result *result, struct sql_query *query)
{
    result_free(result);
    int count = sql_column_count(query);
    for (int i = 0; i < count; i++)
        *ARRAY_ADD(result->names) = xstrdup(sql_column_name(query, i));
    for (; sql_next_row(query); result->rows++) {
        size_t size = result->bytes.size + result->values.count * sizeof *result->values.items;
        if ((result->is_cut = result->rows == RESULT_MOST_ROWS || size > RESULT_MOST_BYTES))
            break;
        for (int i = 0; i < count; i++)
            hold(result, sql_value(query, i));
    }
}

struct sql_value result_value(const struct result *result, size_t row, size_t column)
{
    const struct held_value *held = &result->values.items[row * result->names.count + column];
    if (held->type == SQL_INTEGER)
        return (struct sql_value){SQL_INTEGER, .integer = held->integer};
    if (held->type == SQL_REAL)
        return (struct sql_value){SQL_REAL, .real = held->real};
    return (struct sql_value){
        held->type, .bytes = {buffer_text(&result->bytes).data + held->offset, held->size}};
}

int sql_compare(struct sql_value a, struct sql_value b)
{
    if (a.type == SQL_INTEGER && b.type == SQL_INTEGER)
        return COMPARE(a.integer, b.integer);
    if (sql_is_number(a) && sql_is_number(b))
        return COMPARE(sql_number(a), sql_number(b));
    if (a.type != b.type)
        return COMPARE(a.type, b.type);
    size_t shared = MIN(a.bytes.size, b.bytes.size);
    int order = shared ? memcmp(a.bytes.data, b.bytes.data, shared) : 0;
    return order ? order : COMPARE(a.bytes.size, b.bytes.size);
}

void result_free(struct result *result)
{
    for (size_t i = 0; i < result->names.count; i++)
        free(result->names.items[i]);
    free(result->names.items);
    free(result->values.items);
    buffer_free(&result->bytes);
    *result = (struct result){0};
}
