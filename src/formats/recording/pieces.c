/* A line is often printed in pieces. Those that one call printed from one line of source, and that
 * left the program one straight after another, are stored as one write with the first one's stack.
 */
#include "formats/recording/replay.h"

/* The records of one moment of output. */
struct piece {
    uint64_t time;
    uint32_t at;
    struct text stack; /* the numbers of its seen frames */
    struct text bytes;
    struct raw_output head;
};

static bool take_output(struct piece *piece, struct text payload)
{
    piece->head = PAYLOAD_AS(struct raw_output, payload);
    piece->bytes = text_after(payload, sizeof piece->head);
    bool is_whole = piece->head.written && piece->head.written <= piece->bytes.size;
    piece->bytes.size = piece->head.written;
    return is_whole && piece->head.state == OUTPUT_WRITTEN;
}

/* Gives the word after it, or NULL if anything but written output comes next. */
static const uint32_t *read_piece(const uint32_t *at, const uint32_t *end, struct piece *piece)
{
    struct record record;
    while (at < end && (*at & 3) == WORD_RECORD && (at = record_at(at, end, &record))) {
        if (record.type == RAW_OUTPUT)
            return take_output(piece, record.payload) ? at : NULL;
        if (record.type == RAW_TIME)
            piece->time = PAYLOAD_AS(uint64_t, record.payload);
        else if (record.type == RAW_AT && !piece->stack.size && record.payload.size == 4)
            piece->at = PAYLOAD_AS(uint32_t, record.payload) & ~RAW_STANDS;
        else if (record.type == RAW_SEEN && !piece->stack.size)
            piece->stack = record.payload;
        else
            break;
    }
    return NULL;
}

static uint32_t position_at(const struct thread *thread, uint32_t at)
{
    struct replay copy = thread->replay;
    copy.at = at;
    return lane_take_position(&copy);
}

/* A piece that holds a later line too is left alone, since that line has a time of its own. */
static bool continues(struct thread *thread, const struct piece *last, const struct piece *next)
{
    struct replay *replay = &thread->replay;
    struct reader *reader = replay->reader;
    uint64_t time = next->time ? since_start(reader, next->time) : replay->time;
    return next->head.stream == last->head.stream &&
           next->head.order - last->head.order == RAW_ORDER_STEP &&
           time - replay->time < (uint64_t)1 << 40 &&
           nanoseconds(reader, time - replay->time) < SHARING_TIME &&
           !memchr(next->bytes.data, '\n', next->bytes.size - 1) &&
           (next->at == replay->at ||
            position_at(thread, next->at) == position_at(thread, replay->at)) &&
           stacks_are_one_call(reader, &thread->seen, (const void *)next->stack.data,
                               next->stack.size / sizeof(uint32_t));
}

const uint32_t *pieces_join(struct thread *thread, struct text *payload, uint64_t *time,
                            const uint32_t *at, const uint32_t *end)
{
    struct buffer *joined = &thread->pieces;
    struct piece last = {0};
    if (!take_output(&last, *payload))
        return at;
    struct raw_output head = last.head;
    buffer_set(joined, (struct text){payload->data, sizeof head + last.bytes.size});
    while (last.bytes.data[last.bytes.size - 1] != '\n') {
        struct piece next = {.time = last.time};
        const uint32_t *after = read_piece(at, end, &next);
        if (!after || !continues(thread, &last, &next))
            break;
        buffer_add(joined, next.bytes);
        head.written += next.head.written;
        last = next;
        at = after;
    }
    memcpy(joined->data, &head, sizeof head);
    *payload = buffer_text(joined);
    *time = last.time;
    return at;
}
