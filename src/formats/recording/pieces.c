/* A line is often printed in pieces. Those that one call printed from one line of source, and that
 * left the program one straight after another, are stored as one write with the first one's stack.
 */
#include "formats/recording/replay.h"

/* The records of one moment of output. */
struct piece {
    uint64_t time;
    uint32_t at;
    const uint32_t *frames; /* the numbers of those that were seen */
    size_t frame_count;
    struct text bytes;
    struct raw_output head;
};

static inline bool take_output(struct piece *piece, struct text payload)
{
    memcpy(&piece->head, payload.data, sizeof piece->head);
    piece->bytes = (struct text){payload.data + sizeof piece->head, piece->head.written};
    return piece->head.state == OUTPUT_WRITTEN && piece->head.written &&
           piece->head.written <= payload.size - sizeof piece->head;
}

/* Gives the word after it, or NULL if anything but written output comes next. */
static const uint32_t *read_piece(const uint32_t *at, const uint32_t *end, struct piece *piece)
{
    struct record record;
    while (at < end && (*at & 3) == WORD_RECORD && (at = record_at(at, end, &record))) {
        if (record.type == RAW_OUTPUT)
            return take_output(piece, record.payload) ? at : NULL;
        if (record.type == RAW_TIME) {
            piece->time = PAYLOAD_AS(uint64_t, record.payload);
        } else if (record.type == RAW_AT && !piece->frame_count && record.payload.size == 4) {
            piece->at = PAYLOAD_AS(uint32_t, record.payload) & ~RAW_STANDS;
        } else if (record.type == RAW_SEEN && !piece->frame_count) {
            piece->frames = (const uint32_t *)record.payload.data;
            piece->frame_count = record.payload.size / sizeof *piece->frames;
        } else {
            break;
        }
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
static bool continues(struct thread *thread, const struct raw_output *last,
                      const struct piece *next)
{
    struct replay *replay = &thread->replay;
    struct reader *reader = replay->reader;
    uint64_t time = next->time ? since_start(reader, next->time) : replay->time;
    return next->head.stream == last->stream && next->head.order - last->order == RAW_ORDER_STEP &&
           time - replay->time < (uint64_t)1 << 40 &&
           nanoseconds(reader, time - replay->time) < SHARING_TIME &&
           !memchr(next->bytes.data, '\n', next->bytes.size - 1) &&
           (next->at == replay->at ||
            position_at(thread, next->at) == position_at(thread, replay->at)) &&
           stacks_are_one_call(reader, &thread->seen, next->frames, next->frame_count);
}

const uint32_t *pieces_join(struct thread *thread, struct text *payload, uint64_t *time,
                            const uint32_t *at, const uint32_t *end)
{
    struct buffer *joined = &thread->pieces;
    struct piece first;
    if (!take_output(&first, *payload))
        return at;
    struct raw_output last = first.head;
    buffer_set(joined, (struct text){payload->data, sizeof last + first.bytes.size});
    while (joined->data[joined->size - 1] != '\n') {
        struct piece next = {.time = *time};
        const uint32_t *after = read_piece(at, end, &next);
        if (!after || !continues(thread, &last, &next))
            break;
        buffer_add(joined, next.bytes);
        last.order = next.head.order;
        *time = next.time;
        at = after;
    }
    first.head.written = (uint32_t)(joined->size - sizeof last);
    memcpy(joined->data, &first.head, sizeof last);
    *payload = buffer_text(joined);
    return at;
}
