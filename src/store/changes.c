/* The changes of variables, and the lists by which queries find them. */

#include "store/build.h"

#include "base/unicode.h"
#include "schema/layout.h"
#include "values/stored.h"

enum {
    ENTRY_LIST,
    ENTRY_NAME,
    ENTRY_TIME,
    ENTRY_CHANGE,
    ENTRY_FIELDS
};

enum {
    CHANGE_TEXTS = 3
};

void changes_open(struct change_tables *changes, struct scratch *scratch)
{
    sorter_open(&changes->listed, scratch, ENTRY_FIELDS, ENTRY_CHANGE, SORT_MEMORY);
}

static void list_in(struct change_tables *changes, enum change_list list, int64_t holder,
                    int64_t name, int64_t time)
{
    int64_t key = list_key(list, holder);
    sorter_add(&changes->listed,
               (int64_t[]){key, is_grouped_by_name(key) ? name : 0, time, changes->table.last_key});
}

static void list_change(struct change_tables *changes, const int64_t *row, int64_t name)
{
    int64_t kind = row[CHANGE_ROW_KIND], time = row[CHANGE_ROW_TIME];
    int64_t identity = row[CHANGE_ROW_IDENTITY], frame = row[CHANGE_ROW_FRAME];
    if (kind == VARIABLE_FRAME)
        list_in(changes, LIST_FRAME, row[CHANGE_ROW_CALL], name, time);
    else if (kind < VARIABLE_ITEM)
        list_in(changes, LIST_NAMED, 0, name, time);
    if (kind == VARIABLE_GLOBAL)
        list_in(changes, LIST_NAMED, VARIABLE_GLOBAL, name, time);
    if (kind == VARIABLE_LOCAL)
        list_in(changes, frame ? LIST_PARTS : LIST_LOCALS, frame ? frame : row[CHANGE_ROW_CALL],
                name, time);
    if (row[CHANGE_ROW_OWNER])
        list_in(changes, LIST_PARTS, row[CHANGE_ROW_OWNER], name, time);
    if ((kind == VARIABLE_FIELD || kind == VARIABLE_ITEM) && !(row[CHANGE_ROW_FLAGS] & CHANGE_SEEN))
        list_in(changes, LIST_ALTERED, row[CHANGE_ROW_OWNER], name, time);
    if (identity && row[CHANGE_ROW_FLAGS] & CHANGE_IN_PLACE)
        list_in(changes, LIST_IN_PLACE, identity, name, time);
}

static struct text valid_text(struct text text, struct buffer *memory)
{
    memory->size = 0;
    utf8_add_valid(memory, text);
    return buffer_text(memory);
}

/* The name, `through` and the value. A parameter often has the payload of a recent change. */
static struct payload stored_texts(struct build *build, int64_t offset)
{
    struct change_tables *changes = &build->changes;
    struct text known = memo_find(&changes->stored, (struct text){(char *)&offset, sizeof offset});
    struct payload payload = known.data
                                 ? payload_unpack(known)
                                 : payload_load(&build->trace->scratch, offset, &build->payload);
    struct text *text = payload.text;
    for (int i = 1; i < CHANGE_TEXTS; i++)
        text[i] = text[i].size ? text[i] : NO_TEXT;
    if (known.data)
        return payload;
    text[0] = valid_text(text[0], &build->name);
    text[1] = text[1].size ? valid_text(text[1], &changes->through) : NO_TEXT;
    if (text[2].size) {
        changes->json.size = 0;
        value_add(&changes->json, text[2]);
        text[2] = rows_store_value(&build->rows, buffer_text(&changes->json), &build->fields);
    }
    if (!changes->stored.resting)
        memo_add(&changes->stored, (struct text){(char *)&offset, sizeof offset},
                 payload_pack(&payload, &changes->packed));
    return payload;
}

void add_change(struct build *build, const int64_t *event, int64_t call, int64_t *frame)
{
    struct change_tables *changes = &build->changes;
    int64_t subject = event[EVENT_SUBJECT], kind = subject % (1 << CHANGE_FLAGS_SHIFT);
    if (kind == VARIABLE_FRAME)
        *frame = event[EVENT_KEY];
    const int64_t row[CHANGE_ROW_INTEGERS] = {
        [CHANGE_ROW_LANE] = (int64_t)build->lanes.count,
        [CHANGE_ROW_TIME] = event[EVENT_TIME] + build->shift,
        [CHANGE_ROW_CALL] = call,
        [CHANGE_ROW_AFTER_CALL] = build->rows.last_id,
        [CHANGE_ROW_AFTER_HIT] = build->hits.last_key,
        [CHANGE_ROW_POSITION] = subject >> CHANGE_AT_SHIFT,
        [CHANGE_ROW_KIND] = kind,
        [CHANGE_ROW_FLAGS] = subject % (1 << CHANGE_AT_SHIFT) >> CHANGE_FLAGS_SHIFT,
        [CHANGE_ROW_OWNER] = event[EVENT_CLOSING],
        [CHANGE_ROW_IDENTITY] = event[EVENT_KEY],
        [CHANGE_ROW_FRAME] = kind == VARIABLE_LOCAL ? *frame : 0,
    };
    struct payload stored = stored_texts(build, event[EVENT_OPENING]);
    const struct text *texts = stored.text;
    bulk_add(&changes->table, changes->table.last_key + 1, row, CHANGE_ROW_INTEGERS, texts,
             CHANGE_TEXTS, 0);
    list_change(changes, row, name_order(texts[0].data, texts[0].size, row[CHANGE_ROW_FLAGS]));
}

void write_change_index(struct change_tables *changes)
{
    for (const int64_t *entry; (entry = sorter_next(&changes->listed));)
        bulk_add(
            &changes->index, changes->index.last_key + 1,
            (int64_t[]){[LISTED_LIST] = entry[ENTRY_LIST], [LISTED_CHANGE] = entry[ENTRY_CHANGE]},
            LISTED_COLUMNS, NULL, 0, 0);
}

void changes_close(struct change_tables *changes)
{
    sorter_close(&changes->listed);
    buffer_free(&changes->through);
    buffer_free(&changes->json);
    buffer_free(&changes->packed);
    memo_free(&changes->stored);
}
