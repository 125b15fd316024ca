/* A lane's calls on their way to the store, with their gaps and their compensated and CPU times. */
#pragma once

#include "formats/recording/reader.h"

/* The state of a thread while its events are read. */
struct replay {
    struct reader *reader;
    struct lane *lane;
    uint64_t time;
    struct details details;        /* for the next enter or leave */
    bool has_details;              /* other than measures */
    uint32_t at;                   /* the raw position of the innermost call, for the next event */
    int64_t cpu_reading, cpu_base; /* the first is UNKNOWN unless it is new */
};

/* Accounts for the pauses up to the present time. */
void lane_catch_up(struct replay *replay);
/* Takes a probe's number for the function. */
void lane_enter(struct replay *replay, uint32_t number);
void lane_leave(struct replay *replay);
/* If the innermost call never ends, it stands where it does now. */
void lane_stay(struct replay *replay);
/* Another fiber of the thread runs from now until the lane is unparked. */
void lane_park(struct replay *replay);
void lane_unpark(struct replay *replay);
/* Leaves all but the outermost `kept` calls, as unfinished. */
void lane_abandon(struct replay *replay, size_t kept);
/* The time from the lane's last event to the present was not recorded, or only as totals. */
void lane_skip(struct replay *replay, bool is_folded);
/* Frees one with no open calls, and lets the store put its events away. */
void lane_close(struct reader *reader, struct lane *lane);
/* Takes the probe's own work off the compensated time up to the next enter or leave. */
void lane_owe(struct replay *replay, uint64_t ticks);

/* Uses up `at`, and gives the store's position for it. */
static inline uint32_t lane_take_position(struct replay *replay)
{
    const struct lane *lane = replay->lane;
    uint32_t at = replay->at;
    replay->at = 0;
    return at && lane->starts.count && !lane->too_deep
               ? position_numbered(replay->reader, ARRAY_LAST(lane->starts)->number, at)
               : 0;
}
