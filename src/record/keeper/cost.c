/* The figures are a little above what was measured on real programs. Where they fall short, making
 * the database fails at the bound, and the recorder gives up more and tries again. */
#include "record/keeper/cost.h"

#include "base/memory.h"
#include "probes/abi/repeats.h"
#include "probes/abi/words.h"

enum {
    COST_OF_CALL = 56,
    COST_OF_MEASURE = 12, /* of a call, beyond wall and compensated time */
    COST_OF_FRAME = 128,  /* of a stack that was seen */
    COST_OF_WRITE = 160,
    COST_OF_LINE = 64,
    COST_OF_HIT = 40,
    COST_OF_RECORD = 32, /* of any other kind */
    COST_PER_BYTE = 3,
    COST_PER_PACKED_BYTE = 12, /* of native values, which are spelled later */
};

/* Moments that follow closely share the outer frames that they have in common. */
struct last_stack {
    struct text numbers;
    uint64_t time;
};

static size_t new_frames(struct last_stack *last, struct text numbers, uint64_t time, uint64_t near)
{
    size_t same = 0, count = 0,
           most = time - last->time < near ? MIN(numbers.size, last->numbers.size) : 0;
    while (same + 4 <= most && !memcmp(numbers.data + same, last->numbers.data + same, 4))
        same += 4;
    *last = (struct last_stack){numbers, time};
    for (size_t at = same; at + 4 <= numbers.size; at += 4)
        count += !(PAYLOAD_AS(uint32_t, text_after(numbers, at)) & RAW_STANDS);
    return count + (!same || same < most);
}

size_t system_event_cost(size_t size)
{
    return COST_OF_WRITE + COST_PER_BYTE * size;
}

static size_t count_lines(struct text bytes)
{
    size_t count = 0;
    const char *at = bytes.data, *end = at + bytes.size;
    for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

/* A value that is repeated adds little to the database, but may be whole in a scratch file. */
static size_t value_cost(struct text payload)
{
    return COST_OF_RECORD + COST_PER_BYTE * payload.size + repeat_in(repeat_place(payload)).size;
}

static struct chunk_cost cost_of_events(const struct raw_control *control,
                                        const struct raw_chunk *chunk, size_t size)
{
    const uint32_t *at = (const uint32_t *)(chunk + 1), *end = (const uint32_t *)chunk + size / 4;
    uint32_t options = control->options;
    bool shares =
        chunk->kind == CHUNK_OUTPUT || !(options & RAW_OPTION_NO_TIMELINE || control->paused_at);
    struct last_stack last = {0};
    uint64_t time = 0;
    size_t calls = 0, cost = chunk->index ? 0 : COST_OF_THREAD;
    for (uint32_t word; at < end && (word = *at);) {
        if (word_tag(word) != WORD_RECORD) {
            calls += word_tag(word) == WORD_ENTER;
            at++;
            continue;
        }
        struct record record;
        const uint32_t *next = record_at(at, end, &record);
        if (!next)
            break;
        at = next;
        switch (record.type) {
        case RAW_TIME:
            time = PAYLOAD_AS(uint64_t, record.payload);
            break;
        case RAW_OPEN:
        case RAW_COST:
        case RAW_COUNTER:
        case RAW_FIBER:
            break;
        case RAW_ENTER:
        case RAW_ASYNC_ENTER:
        case RAW_ASYNC_LEAVE:
            calls++;
            break;
        case RAW_HIT:
            cost += COST_OF_HIT;
            break;
        case RAW_SEEN:
            cost += COST_OF_FRAME *
                    new_frames(&last, record.payload, time, shares ? control->ticks_per_ms : 0);
            break;
        case RAW_SAMPLE:
            cost += COST_OF_CALL * record.payload.size / 4;
            break;
        case RAW_ARGUMENT:
        case RAW_RESULT:
        case RAW_CHANGE:
            cost += value_cost(record.payload);
            break;
        case RAW_SYSTEM:
            cost += system_event_cost(record.payload.size);
            break;
        case RAW_OUTPUT:
            record.payload = text_after(record.payload, sizeof(struct raw_output));
            cost += COST_OF_WRITE + COST_OF_LINE * count_lines(record.payload) +
                    COST_PER_BYTE * record.payload.size;
            break;
        default:
            cost += COST_OF_RECORD +
                    record.payload.size *
                        (record.type == RAW_VALUES ? COST_PER_PACKED_BYTE : COST_PER_BYTE);
        }
    }
    size_t measures = !!(options & RAW_OPTION_CPU_TIME) + 3 * !!(options & RAW_OPTION_ALLOCATIONS);
    cost += calls * (COST_OF_CALL + measures * COST_OF_MEASURE);
    return (struct chunk_cost){(uint32_t)((const char *)at - (const char *)chunk), (uint32_t)cost};
}

struct chunk_cost chunk_cost(const struct raw_control *control, const struct raw_chunk *chunk,
                             size_t size)
{
    if (chunk->kind != CHUNK_NODES && chunk->kind != CHUNK_LINE_COUNTERS)
        return cost_of_events(control, chunk, size);
    /* Both begin with a number that is not 0, and is set last. */
    size_t each =
        chunk->kind == CHUNK_NODES ? sizeof(struct raw_node) : sizeof(struct raw_line_counter);
    size_t used = sizeof *chunk;
    while (used + each <= size && *(const uint32_t *)((const char *)chunk + used))
        used += each;
    return (struct chunk_cost){(uint32_t)used,
                               (uint32_t)(used / each * COST_OF_PATH + COST_OF_THREAD)};
}
