#include "store/call_values.h"

#include "base/json.h"
#include "base/unicode.h"
#include "schema/layout.h"
#include "store/payload.h"

void call_values_open(struct call_values *values, struct scratch *scratch,
                      struct value_table *value_table)
{
    values->value_table = value_table;
    scratch_open_view(&values->scratch, scratch, &values->error);
}

/* Arguments given at a call's end add to those from its start, and replace any of the same name. */
static struct text merge_arguments(struct buffer *merged, struct text first, struct text last)
{
    if (!first.size || !last.size || text_equal(first, last))
        return last.size ? last : first;
    struct intern replaced = {0};
    struct text key;
    struct json json = json_over(last);
    for (json_open(&json, '{'); json_next_key(&json, &key); json_take(&json))
        intern_add(&replaced, key);
    if (!replaced.ends.count)
        return first;
    buffer_set(merged, TEXT("{"));
    json = json_over(first);
    for (json_open(&json, '{'); json_next_key(&json, &key);) {
        if (json_take(&json).size && !intern_find(&replaced, key)) {
            buffer_add(merged, text_between(key.data - 1, json.at));
            buffer_add_char(merged, ',');
        }
    }
    buffer_add(merged, text_after(last, 1));
    intern_free(&replaced);
    return buffer_text(merged);
}

static void write_frame(struct call_values *values, int64_t id, struct frame_facts frame,
                        int64_t duration)
{
    int64_t columns[FRAME_COLUMNS] = {[FRAME_AT] = frame.at,
                                      [FRAME_CALLED_FROM] = frame.called_from,
                                      [FRAME_PARKED] = MIN(frame.parked, duration)};
    int count = FRAME_COLUMNS;
    while (count && !columns[count - 1])
        count--;
    if (count)
        bulk_add(&values->frames, id, columns, count, NULL, 0, 0);
}

/* Joins a call's two payloads, and gives the texts as they are to be stored. */
static struct payload join_payloads(struct call_values *values, int64_t opening, int64_t closing,
                                    struct frame_facts *frame)
{
    struct payload first = payload_load(&values->scratch, opening, &values->opening);
    struct payload last = payload_load(&values->scratch, closing, &values->closing);
    struct text *text = last.text;
    if (first.text[PAYLOAD_FRAME].size || text[PAYLOAD_FRAME].size) {
        *frame = payload_frame(&first, &last);
        text[PAYLOAD_FRAME] = (struct text){(const char *)frame, sizeof *frame};
    }
    text[PAYLOAD_ARGUMENTS] =
        merge_arguments(&values->merged, first.text[PAYLOAD_ARGUMENTS], text[PAYLOAD_ARGUMENTS]);
    for (int i = 0; i <= PAYLOAD_EXCEPTION; i++)
        text[i] = text[i].size ? text[i] : first.text[i];
    text[PAYLOAD_ARGUMENTS] =
        store_arguments(values->value_table, text[PAYLOAD_ARGUMENTS], &values->arguments);
    text[PAYLOAD_RESULT] = store_value(values->value_table, text[PAYLOAD_RESULT], &values->result);
    if (text[PAYLOAD_EXCEPTION].size) {
        values->exception.size = 0;
        utf8_add_valid(&values->exception, text[PAYLOAD_EXCEPTION]);
        text[PAYLOAD_EXCEPTION] = buffer_text(&values->exception);
    }
    return last;
}

void call_values_add(struct call_values *values, int64_t id, int64_t opening, int64_t closing,
                     int64_t duration)
{
    struct text key = {(const char *)(int64_t[]){opening, closing}, 2 * sizeof(int64_t)};
    struct text known = memo_find(&values->stored, key);
    int64_t put_off = values->value_table->put_off;
    struct frame_facts frame;
    struct payload stored =
        known.data ? payload_unpack(known) : join_payloads(values, opening, closing, &frame);
    if (!known.data && put_off == values->value_table->put_off && !values->stored.resting)
        memo_add(&values->stored, key, payload_pack(&stored, &values->packed));
    if (stored.text[PAYLOAD_FRAME].size)
        write_frame(values, id, payload_frame(&stored, &stored), duration);
    int count = 0;
    for (int i = 0; i <= PAYLOAD_EXCEPTION; i++) {
        if (stored.text[i].size)
            count = i + 1;
        else
            stored.text[i] = NO_TEXT;
    }
    if (count)
        bulk_add(&values->table, id, NULL, 0, stored.text, count, 0);
}

void call_values_free(struct call_values *values)
{
    scratch_close(&values->scratch);
    buffer_free(&values->opening);
    buffer_free(&values->closing);
    buffer_free(&values->merged);
    buffer_free(&values->arguments);
    buffer_free(&values->result);
    buffer_free(&values->exception);
    buffer_free(&values->packed);
    memo_free(&values->stored);
}
