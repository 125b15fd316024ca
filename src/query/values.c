#include "query/values.h"

#include "base/unicode.h"
#include "query/internal.h"
#include "schema/layout.h"

enum {
    KEPT_VALUES = 1 << 14,
    KEPT_SIZE = 512
};

struct kept_value {
    int64_t id;
    struct buffer json;
};

static void add_strict(struct db *db, struct text stored, struct buffer *out)
{
    struct json scanner = json_over(stored);
    struct text value = json_take(&scanner);
    if (value.size)
        json_add_strict(out, value);
    else if (stored.size)
        db_damaged(db, "a value is not JSON");
}

/* Values come again and again, so the latest are kept at hand, checked. */
static void add_shared(struct db *db, int64_t id, struct buffer *out)
{
    if (!db->kept_values)
        db->kept_values = xcalloc(KEPT_VALUES, sizeof *db->kept_values);
    struct kept_value *kept = &db->kept_values[id % KEPT_VALUES];
    struct record record;
    size_t start = out->size;
    if (kept->id == id) {
        buffer_add(out, buffer_text(&kept->json));
    } else if (btree_row(db, &db->value_rows, id, &record)) {
        add_strict(db, record_bytes(&record), out);
        kept->id = out->size - start <= KEPT_SIZE && db_ok(db) ? id : 0;
        buffer_set(&kept->json, kept->id ? text_after(buffer_text(out), start) : NO_TEXT);
    }
}

void forget_values(struct db *db)
{
    for (size_t i = 0; db->kept_values && i < KEPT_VALUES; i++)
        buffer_free(&db->kept_values[i].json);
    free(db->kept_values);
}

int64_t referred_id(struct text reference)
{
    int64_t id = 0;
    for (size_t i = 1; i < reference.size && is_digit(reference.data[i]) && id < MOST_ROWS; i++)
        id = id * 10 + reference.data[i] - '0';
    return id;
}

void add_referred(struct db *db, struct text reference, struct buffer *out)
{
    enum {
        LONGEST = 4 * MAX_EVENT_SIZE
    };
    int64_t id = referred_id(reference);
    if (id < 1 || id > db->last_value || out->size > LONGEST)
        db_damaged(db, "a value is out of range");
    else
        add_shared(db, id, out);
}

/* store/values.c has the encoding. */
struct text json_in_full(struct db *db, struct text stored, struct buffer *memory)
{
    if (!json_is(stored, REFERENCE_MARK))
        return stored;
    stored = text_after(stored, 1);
    memory->size = 0;
    if (!json_is(stored, '{')) {
        add_referred(db, stored, memory);
        return buffer_text(memory);
    }
    struct json json = json_over(stored);
    const char *copied = stored.data;
    json_open(&json, '{');
    for (struct text key; json_next_key(&json, &key);) {
        struct text value = json_take(&json);
        if (json_is(value, '[')) {
            buffer_add(memory, text_between(copied, value.data));
            add_referred(db, value, memory);
            copied = value.data + value.size;
        }
    }
    buffer_add(memory, text_between(copied, stored.data + stored.size));
    return buffer_text(memory);
}

void set_strict_json(struct db *db, struct text stored, struct buffer *json)
{
    bool has_references = json_is(stored, REFERENCE_MARK);
    struct buffer *checked = has_references ? &db->expanded : json;
    checked->size = 0;
    buffer_repeat(checked, REFERENCE_MARK, has_references);
    add_strict(db, text_after(stored, has_references), checked);
    if (has_references)
        json_in_full(db, buffer_text(checked), json);
}

void query_values(struct db *db, int64_t call, struct values *values)
{
    struct record record;
    values->arguments.size = values->result.size = values->exception.size = 0;
    /* Not by the scans' cursor, since their visitors come here while they hold a row. */
    if (!btree_from(db, &db->single_values, call, &record) || record.key != call)
        return;
    set_strict_json(db, record_bytes(&record), &values->arguments);
    set_strict_json(db, record_bytes(&record), &values->result);
    utf8_add_valid(&values->exception, record_bytes(&record));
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
