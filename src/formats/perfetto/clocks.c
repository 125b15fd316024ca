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
    SYNC_EXCHANGE = 1,
    EXCHANGE_GUEST = 2,
    EXCHANGE_HOST = 3,
    REALTIME = 1,
    BOOTTIME = 6,
    MAX_CLOCKS = 256
};

/* Exchanges that are further apart belong to different rounds. */
#define LONGEST_ROUND (30 * SECOND)

static bool is_sequence_clock(uint64_t id)
{
    return id >= FIRST_SEQUENCE_CLOCK && id < FIRST_SEQUENCE_CLOCK + SEQUENCE_CLOCKS;
}

static struct clock *find_clock(struct perfetto *perfetto, struct sequence *sequence,
                                uint32_t machine, uint64_t id)
{
    bool is_own = is_sequence_clock(id);
    struct clock *clocks = is_own ? sequence->clocks.items : perfetto->clocks.items;
    for (size_t i = is_own ? sequence->clocks.count : perfetto->clocks.count; i--;)
        if (clocks[i].id == id && clocks[i].machine == machine)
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

/* The snapshot's moment on the trace's clock. The first snapshot chooses that clock. Another
 * machine's first is placed by its time of day, for want of better. */
static int64_t snapshot_time(struct perfetto *perfetto, struct sequence *sequence, uint32_t machine,
                             struct text snapshot, enum alignment *alignment)
{
    struct field fields[SNAPSHOT_PRIMARY + 1];
    message_fields(snapshot, fields, COUNT_OF(fields));
    uint64_t primary = fields[SNAPSHOT_PRIMARY].value ? fields[SNAPSHOT_PRIMARY].value : BOOTTIME;
    int64_t time = 0;
    int best = 0;
    for (struct clock reading; take_reading(&snapshot, &reading);) {
        bool is_own = is_sequence_clock(reading.id);
        const struct clock *known =
            is_own ? NULL : find_clock(perfetto, sequence, machine, reading.id);
        int rank = known ? 5 + !known->offset : reading.id == primary ? 3 : is_own ? 1 : 2;
        if (!known && reading.id == REALTIME &&
            (known = find_clock(perfetto, sequence, 0, REALTIME)))
            rank = 4;
        if (rank > best) {
            time = add_clamped(reading.last, known ? known->offset : 0);
            *alignment = !known ? UNALIGNED : rank == 4 ? ALIGNED_BY_DATE : known->alignment;
        }
        best = MAX(best, rank);
    }
    return time;
}

/* Later snapshots would put their jitter into the durations of open slices, so only a better
 * alignment replaces a clock. */
static void place_clocks(struct perfetto *perfetto, struct sequence *sequence, uint32_t machine,
                         struct text snapshot, int64_t time, enum alignment alignment)
{
    for (struct clock reading; is_time(time) && take_reading(&snapshot, &reading);) {
        struct clock *known = find_clock(perfetto, sequence, machine, reading.id);
        reading.offset = time - reading.last;
        reading.machine = machine;
        reading.alignment = alignment;
        if (is_sequence_clock(reading.id)) {
            *(known ? known : ARRAY_ADD(sequence->clocks)) = reading;
        } else if (known ? alignment > known->alignment : perfetto->clocks.count < MAX_CLOCKS) {
            *(known ? known : ARRAY_ADD(perfetto->clocks)) = reading;
            if (reading.id == REALTIME && is_time(reading.offset) &&
                (!machine || !perfetto->has_date)) {
                trace_clock(perfetto->trace, CLOCK_KIND_EPOCH, -reading.offset);
                perfetto->has_date = true;
            }
        }
    }
}

static int64_t read_snapshot(struct perfetto *perfetto, struct sequence *sequence, uint32_t machine,
                             struct text snapshot)
{
    enum alignment alignment = UNALIGNED;
    int64_t time = snapshot_time(perfetto, sequence, machine, snapshot, &alignment);
    place_clocks(perfetto, sequence, machine, snapshot, time, alignment);
    return time;
}

void perfetto_read_clocks(struct perfetto *perfetto, struct sequence *sequence,
                          struct text snapshot)
{
    read_snapshot(perfetto, sequence, perfetto->machine, snapshot);
}

static int64_t boot_time_in(struct text snapshot)
{
    for (struct clock reading; take_reading(&snapshot, &reading);)
        if (reading.id == BOOTTIME)
            return reading.last;
    return 0;
}

/* In a round the clocks are read in turn: guest, host, guest, host. Each of the two middle readings
 * is taken to lie halfway between its neighbours, and the offsets that this gives are averaged. */
void perfetto_read_clock_sync(struct perfetto *perfetto, struct sequence *sequence,
                              struct text sync)
{
    struct text snapshot = NO_TEXT;
    int64_t last_guest = 0, last_host = 0, offset = 0, rounds = 0;
    for (struct field field, sides[EXCHANGE_HOST + 1]; field_take(&sync, &field);) {
        if (field.number != SYNC_EXCHANGE || !message_fields(field.bytes, sides, COUNT_OF(sides)))
            continue;
        int64_t guest = boot_time_in(sides[EXCHANGE_GUEST].bytes);
        int64_t host = read_snapshot(perfetto, sequence, 0, sides[EXCHANGE_HOST].bytes);
        if (guest <= 0 || host <= 0 || !is_time(host))
            continue;
        if (last_guest && llabs(guest - last_guest) < LONGEST_ROUND) {
            int64_t estimate =
                last_host - guest + (guest - last_guest) / 4 + (host - last_host) / 4;
            offset += add_clamped(estimate, -offset) / ++rounds;
        }
        snapshot = sides[EXCHANGE_GUEST].bytes;
        last_guest = guest;
        last_host = host;
    }
    if (rounds && perfetto->machine)
        place_clocks(perfetto, sequence, perfetto->machine, snapshot,
                     add_clamped(last_guest, offset), ALIGNED_BY_EXCHANGE);
}

const char *perfetto_clock_doubt(struct perfetto *perfetto, struct sequence *sequence,
                                 uint64_t clock_id)
{
    const struct clock *clock =
        find_clock(perfetto, sequence, perfetto->machine, clock_id ? clock_id : BOOTTIME);
    enum alignment alignment = clock ? clock->alignment : UNALIGNED;
    return alignment == UNALIGNED         ? "events on another machine's own clock"
           : alignment == ALIGNED_BY_DATE ? "events placed by another machine's time of day"
                                          : NULL;
}

bool perfetto_time(struct perfetto *perfetto, struct sequence *sequence, uint64_t clock_id,
                   uint64_t timestamp, int64_t *time)
{
    struct clock *clock =
        find_clock(perfetto, sequence, perfetto->machine, clock_id ? clock_id : BOOTTIME);
    if (__builtin_mul_overflow((int64_t)timestamp, clock ? clock->unit : 1, time))
        return false;
    if (!clock)
        return !is_sequence_clock(clock_id) && is_time(*time);
    if (clock->is_incremental)
        *time = clock->last = add_clamped(clock->last, *time);
    *time = add_clamped(*time, clock->offset);
    return is_time(*time);
}
