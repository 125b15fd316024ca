#include "store/inserter.h"

#include "base/unicode.h"

static void check(struct inserter *in, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE)
        note_sqlite_error(in->db, in->build->trace->path, in->build->trace->error);
}

void insert_with(struct inserter *in, const char *sql)
{
    sqlite3_finalize(in->statement);
    check(in, sqlite3_prepare_v2(in->db, sql, -1, &in->statement, NULL));
}

void put_integer(struct inserter *in, int64_t value)
{
    sqlite3_bind_int64(in->statement, ++in->bound, value);
}

void put_amount(struct inserter *in, int64_t value)
{
    if (value == UNKNOWN)
        sqlite3_bind_null(in->statement, ++in->bound);
    else
        put_integer(in, value);
}

void put_text(struct inserter *in, struct text text, bool required)
{
    in->text.size = 0;
    utf8_add_valid(&in->text, text);
    check(in, sqlite3_bind_text64(in->statement, ++in->bound,
                                  text.size || required ? buffer_string(&in->text) : NULL,
                                  in->text.size, SQLITE_TRANSIENT, SQLITE_UTF8));
}

void end_row(struct inserter *in)
{
    if (!trace_failed(in->build->trace))
        check(in, sqlite3_step(in->statement));
    sqlite3_reset(in->statement);
    in->bound = 0;
}

void put_row(struct inserter *in, const int64_t *values)
{
    for (int i = 0, count = sqlite3_bind_parameter_count(in->statement); i < count; i++)
        put_integer(in, values[i]);
    end_row(in);
}

void copy_spool(struct inserter *in, const struct spool *spool, const char *sql)
{
    struct spool_reader reader;
    insert_with(in, sql);
    spool_reader_open(&reader, spool, &in->build->trace->scratch);
    for (const int64_t *record; (record = spool_next(&reader));)
        put_row(in, record);
    spool_reader_close(&reader);
}

struct payload payload_at(struct inserter *in, int64_t offset)
{
    return payload_load(&in->build->trace->scratch, offset, &in->build->payload);
}
