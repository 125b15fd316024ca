/* Each clock's distance from the trace's clock, from snapshots that read several at once. */
#include "formats/perfetto/reader.h"

enum {
    SNAPSHOT_CLOCK = 1,
    SNAPSHOT_PRIMARY = 2,
    READING_ID = 1,
    READING_VALUE = 2,
    READING_IS_INCREMENTAL = 3,
    READING_UNIT = 4,
    READING_FIELDS = 5,
    REALTIME = 1,
    BOOTTIME = 6,
    MAX_CLOCKS = 256
};

static bool is_sequence_clock(uint64_t id)
{
    return id >= FIRST_SEQUENCE_CLOCK && id < FIRST_SEQUENCE_CLOCK + SEQUENCE_CLOCKS;
}

static struct clock *find_clock(struct perfetto *perfetto, struct sequence *sequence, uint64_t id)
{
    bool is_own = is_sequence_clock(id);
    struct clock *clocks = is_own ? sequence->clocks.items : perfetto->clocks.items;
    for (size_t i = is_own ? sequence->clocks.count : perfetto->clocks.count; i--;)
        if (clocks[i].id == id)
            return &clocks[i];
    return NULL;
}

static bool take_reading(struct text *snapshot, struct clock *clock)
{
    struct field field, fields[READING_FIELDS];
    while (field_take(snapshot, &field)) {
        if (field.number != SNAPSHOT_CLOCK || !message_fields(field.bytes, fields, READING_FIELDS))
            continue;
        *clock = (struct clock){.id = fields[READING_ID].value,
                                .is_incremental = fields[READING_IS_INCREMENTAL].value,
                                .unit = MAX((int64_t)fields[READING_UNIT].value, 1)};
        if (!__builtin_mul_overflow(fields[READING_VALUE].value, clock->unit, &clock->last) &&
            is_time(clock->last))
            return true;
    }
    return false;
}

/* The snapshot's moment on the trace's clock. The first snapshot chooses that clock. */
static int64_t snapshot_time(struct perfetto *perfetto, struct sequence *sequence,
                             struct text snapshot)
{
    struct field fields[SNAPSHOT_PRIMARY + 1];
    message_fields(snapshot, fields, COUNT_OF(fields));
    uint64_t primary = fields[SNAPSHOT_PRIMARY].value ? fields[SNAPSHOT_PRIMARY].value : BOOTTIME;
    int64_t time = 0;
    int best = 0;
    for (struct clock reading; take_reading(&snapshot, &reading);) {
        bool is_own = is_sequence_clock(reading.id);
        const struct clock *known = is_own ? NULL : find_clock(perfetto, sequence, reading.id);
        int rank = known ? 4 + !known->offset : reading.id == primary ? 3 : is_own ? 1 : 2;
        if (rank > best)
            time = add_clamped(reading.last, known ? known->offset : 0);
        best = MAX(best, rank);
    }
    return time;
}

void perfetto_read_clocks(struct perfetto *perfetto, struct sequence *sequence,
                          struct text snapshot)
{
    int64_t time = snapshot_time(perfetto, sequence, snapshot);
    for (struct clock reading; is_time(time) && take_reading(&snapshot, &reading);) {
        struct clock *known = find_clock(perfetto, sequence, reading.id);
        reading.offset = time - reading.last;
        if (is_sequence_clock(reading.id)) {
            *(known ? known : ARRAY_ADD(sequence->clocks)) = reading;
        } else if (!known && perfetto->clocks.count < MAX_CLOCKS) {
            /* Later snapshots would put their jitter into the durations of open slices. */
            *ARRAY_ADD(perfetto->clocks) = reading;
            if (reading.id == REALTIME && is_time(reading.offset))
                trace_clock(perfetto->trace, CLOCK_KIND_EPOCH, -reading.offset);
        }
    }
}

bool perfetto_time(struct perfetto *perfetto, struct sequence *sequence, uint64_t clock_id,
                   uint64_t timestamp, int64_t *time)
{
    struct clock *clock = find_clock(perfetto, sequence, clock_id ? clock_id : BOOTTIME);
    if (__builtin_mul_overflow((int64_t)timestamp, clock ? clock->unit : 1, time))
        return false;
    if (!clock)
        return !is_sequence_clock(clock_id) && is_time(*time);
    if (clock->is_incremental)
        *time = clock->last = add_clamped(clock->last, *time);
    *time = add_clamped(*time, clock->offset);
    return is_time(*time);
}
