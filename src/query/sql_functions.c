/* Functions of values: reading what was captured, and summing it up. */
#include "query/sql_functions.h"

#include "query/http_status.h"
#include "query/shapes.h"
#include "query/values.h"
#include "values/stored.h"

#include <math.h>

static struct text text_given(sqlite3_value *value)
{
    const char *data = (const char *)sqlite3_value_text(value);
    return data ? (struct text){data, (size_t)sqlite3_value_bytes(value)} : NO_TEXT;
}

static void give_text(sqlite3_context *context, struct text text)
{
    sqlite3_result_text64(context, text.size ? text.data : "", text.size, SQLITE_TRANSIENT,
                          SQLITE_UTF8);
}

/* A position counts from 1. */
static struct value_key key_given(sqlite3_value *key)
{
    if (sqlite3_value_type(key) != SQLITE_INTEGER)
        return (struct value_key){KEY_NAME, text_given(key), 0};
    int64_t position = sqlite3_value_int64(key);
    return (struct value_key){KEY_POSITION, NO_TEXT, position > 0 ? position - 1 : INT64_MAX};
}

/* As plain text or a number. */
static void give_node(sqlite3_context *context, const struct value_node *node, struct buffer *plain)
{
    int64_t integer;
    if (!node || !node->text.size || value_is_null(node))
        return;
    if (node->kind == VALUE_STRING) {
        give_text(context, value_unescape(value_inside(node), plain));
    } else if (!json_is_number(node->text)) {
        give_text(context, node->text);
    } else if (parse_integer(node->text, &integer)) {
        sqlite3_result_int64(context, integer);
    } else {
        buffer_set(plain, node->text);
        sqlite3_result_double(context, strtod(buffer_string(plain), NULL));
    }
}

static void give_part(sqlite3_context *context, struct text spelling, int count,
                      sqlite3_value **given)
{
    struct value_tree tree = {0};
    struct value_key *keys = xcalloc((size_t)count + 1, sizeof *keys);
    for (int i = 0; i < count; i++)
        keys[i] = key_given(given[i]);
    give_node(context, value_find(&tree, spelling, (struct value_path){keys, (size_t)count}),
              &tree.scratch);
    free(keys);
    value_tree_free(&tree);
}

static void give_stored(sqlite3_context *context, struct text json, int count, sqlite3_value **keys)
{
    struct buffer scratch = {0};
    if (json.size)
        give_part(context, json_unquote(json, &scratch), count, keys);
    buffer_free(&scratch);
}

static struct text find_argument(struct text arguments, sqlite3_value *given)
{
    struct value_key key = key_given(given);
    return key.kind == KEY_NAME ? json_member(arguments, key.name)
                                : argument_at(arguments, key.index);
}

/* False, with the error given, if there are too few. */
static bool has_enough(sqlite3_context *context, int count, int least, const char *usage)
{
    if (count < least)
        sqlite3_result_error(context, usage, -1);
    return count >= least;
}

static void arg(sqlite3_context *context, int count, sqlite3_value **given)
{
    struct values values = {0};
    if (!has_enough(context, count, 2, "arg() takes a call_id, and a name or position"))
        return;
    query_values(sqlite3_user_data(context), sqlite3_value_int64(given[0]), &values);
    give_stored(context, find_argument(buffer_text(&values.arguments), given[1]), count - 2,
                given + 2);
    values_free(&values);
}

static void result(sqlite3_context *context, int count, sqlite3_value **given)
{
    struct values values = {0};
    if (!has_enough(context, count, 1, "result() takes a call_id"))
        return;
    query_values(sqlite3_user_data(context), sqlite3_value_int64(given[0]), &values);
    give_stored(context, buffer_text(&values.result), count - 1, given + 1);
    values_free(&values);
}

static void field(sqlite3_context *context, int count, sqlite3_value **given)
{
    if (has_enough(context, count, 1, "field() takes a value, and names or positions"))
        give_part(context, text_given(given[0]), count - 1, given + 1);
}

static void give_made(sqlite3_context *context, sqlite3_value *from,
                      void (*make)(struct buffer *out, struct text text))
{
    struct buffer out = {0};
    if (sqlite3_value_type(from) == SQLITE_NULL)
        return;
    make(&out, text_given(from));
    give_text(context, buffer_text(&out));
    buffer_free(&out);
}

static void shape(sqlite3_context *context, int count, sqlite3_value **given)
{
    give_made(context, given[count - 1], add_statement_shape);
}

static void route(sqlite3_context *context, int count, sqlite3_value **given)
{
    give_made(context, given[count - 1], add_route);
}

static void status_code(sqlite3_context *context, int count, sqlite3_value **given)
{
    int code = http_status(text_given(given[count - 1]));
    if (code)
        sqlite3_result_int(context, code);
}

struct sample {
    ARRAY(double) numbers;
    double percent;
};

static void percentile_step(sqlite3_context *context, int count, sqlite3_value **given)
{
    struct sample *sample = sqlite3_aggregate_context(context, sizeof *sample);
    if (!sample)
        out_of_memory();
    sample->percent = sqlite3_value_double(given[count - 1]);
    if (!(sample->percent >= 0 && sample->percent <= 100))
        sqlite3_result_error(context, "percentile() takes a percentage from 0 to 100", -1);
    else if (sqlite3_value_type(given[0]) != SQLITE_NULL)
        *ARRAY_ADD(sample->numbers) = sqlite3_value_double(given[0]);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* By nearest rank, so that it is one of the values. */
static void percentile(sqlite3_context *context)
{
    struct sample *sample = sqlite3_aggregate_context(context, 0);
    if (!sample || !sample->numbers.count)
        return;
    double count = (double)sample->numbers.count;
    sort_items(sample->numbers.items, sample->numbers.count, sizeof(double), by_value);
    double rank = fmin(fmax(ceil(sample->percent * count / 100), 1), count);
    double number = sample->numbers.items[(size_t)rank - 1];
    if (number == trunc(number) && fabs(number) < 9e18)
        sqlite3_result_int64(context, (int64_t)number);
    else
        sqlite3_result_double(context, number);
    free(sample->numbers.items);
}

static const struct sql_function value_functions[] = {
    {"arg", -1, arg, NULL},
    {"result", -1, result, NULL},
    {"field", -1, field, NULL},
    {"shape", 1, shape, NULL},
    {"route", 1, route, NULL},
    {"status_code", 1, status_code, NULL},
    {"percentile", 2, percentile_step, percentile},
    {0},
};

static void add_all(struct db *db, const struct sql_function *function)
{
    for (; function->name; function++)
        if (sqlite3_create_function(db->connection, function->name, function->arguments,
                                    SQLITE_UTF8 | SQLITE_DETERMINISTIC, db,
                                    function->finish ? NULL : function->call,
                                    function->finish ? function->call : NULL, function->finish))
            error_set(&db->error, "%s", sqlite3_errmsg(db->connection));
}

void sql_add_functions(struct db *db)
{
    if (db->has_sql_functions)
        return;
    db->has_sql_functions = true;
    sql_add_tables(db);
    add_all(db, value_functions);
    add_all(db, sql_call_functions);
}
