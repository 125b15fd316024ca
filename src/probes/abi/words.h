/* The words of a chunk of events. Nothing in one is trusted. */
#pragma once

#include "base/buffer.h"
#include "probes/abi/raw.h"

static inline enum raw_tag word_tag(uint32_t word)
{
    return (enum raw_tag)(word & 3);
}

static inline uint32_t enter_function(uint32_t word)
{
    return word >> 2 & 0xffff;
}

static inline uint32_t enter_delta(uint32_t word)
{
    return word >> 18;
}

static inline uint32_t leave_delta(uint32_t word)
{
    return word >> 2;
}

static inline uint32_t from_position(uint32_t word)
{
    return word >> 2;
}

struct record {
    enum raw_record type;
    struct text payload;
};

/* Takes the record at `at`, and gives the word after it; NULL if it is damaged. */
static inline const uint32_t *record_at(const uint32_t *at, const uint32_t *end,
                                        struct record *record)
{
    static const uint8_t least_sizes[RAW_RECORD_COUNT] = {
        [RAW_TIME] = sizeof(uint64_t),
        [RAW_ENTER] = sizeof(struct raw_enter),
        [RAW_OPEN] = offsetof(struct raw_open, from),
        [RAW_COST] = sizeof(uint64_t),
        [RAW_COUNTER] = sizeof(struct raw_counter),
        [RAW_FIBER] = sizeof(uint32_t),
        [RAW_ARGUMENT] = 1,
        [RAW_SAMPLE] = sizeof(struct raw_sample),
        [RAW_VALUES] = sizeof(uint32_t),
        [RAW_OUTPUT] = sizeof(struct raw_output),
        [RAW_SYSTEM] = sizeof(struct raw_system),
        [RAW_ASYNC_ENTER] = sizeof(struct raw_async),
        [RAW_ASYNC_LEAVE] = sizeof(struct raw_async),
        [RAW_HIT] = sizeof(struct raw_hit),
        [RAW_CHANGE] = sizeof(struct raw_change),
        [RAW_RUN] = sizeof(struct raw_run),
        [RAW_OUTCOME] = sizeof(uint64_t),
        [RAW_REPORT] = sizeof(uint32_t),
        [RAW_CUT_BACK] = sizeof(struct raw_cut_back),
        [RAW_RESUME] = sizeof(struct raw_resume),
        [RAW_ASYNC_EDGE] = sizeof(struct raw_async_edge),
    };
    uint32_t word = *at;
    size_t type = word >> 2 & 63, size = word >> 8, words = (size + 3) / 4;
    if (word_tag(word) != WORD_RECORD || !type || type >= RAW_RECORD_COUNT ||
        size < least_sizes[type] || words >= (size_t)(end - at))
        return NULL;
    *record = (struct record){(enum raw_record)type, {(const char *)(at + 1), size}};
    return at + 1 + words;
}

/* The struct or number that a payload begins with. */
#define PAYLOAD_AS(type, payload) (*(type *)memcpy(&(type){0}, (payload).data, sizeof(type)))
#define AS_PAYLOAD(value) ((struct text){(const char *)&(value), sizeof(value)})

/* The ticks that it moves its thread's time on by. */
static inline uint32_t record_delta(struct record record)
{
    return record.type == RAW_ENTER    ? PAYLOAD_AS(struct raw_enter, record.payload).delta
           : record.type == RAW_HIT    ? PAYLOAD_AS(struct raw_hit, record.payload).delta
           : record.type == RAW_CHANGE ? PAYLOAD_AS(struct raw_change, record.payload).delta
                                       : 0;
}

static inline struct raw_open open_in(struct text payload)
{
    struct raw_open open = {0};
    memcpy(&open, payload.data, payload.size < sizeof open ? payload.size : sizeof open);
    return open;
}

static inline void record_add(struct buffer *words, enum raw_record type, struct text payload)
{
    uint32_t word = (uint32_t)payload.size << 8 | (uint32_t)type << 2 | WORD_RECORD;
    buffer_add(words, AS_PAYLOAD(word));
    buffer_add(words, payload);
    buffer_repeat(words, '\0', -payload.size % sizeof word);
}
