#include "query/values.h"

#include "base/unicode.h"
#include "query/internal.h"

void query_values(struct db *db, int64_t call, struct values *values)
{
    values->arguments.size = values->result.size = values->exception.size = 0;
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT arguments, result, exception FROM call_value WHERE call = ?", call);
    if (!db_step(db, row))
        return;
    column_json(db, row, 0, &values->arguments);
    column_json(db, row, 1, &values->result);
    utf8_add_valid(&values->exception, column_bytes(row, 2));
}

void values_free(struct values *values)
{
    buffer_free(&values->arguments);
    buffer_free(&values->result);
    buffer_free(&values->exception);
}

void add_signature(struct buffer *out, struct db *db, const struct call *call, size_t value_cells)
{
    struct values values = {0};
    query_values(db, call->id, &values);
    add_printable(out, text_of(db_function(db, call->function)->name));
    add_call_values(out, buffer_text(&values.arguments), buffer_text(&values.result),
                    buffer_text(&values.exception), value_cells);
    values_free(&values);
}
