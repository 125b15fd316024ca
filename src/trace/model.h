/* The words that readers, the store and queries share. Their numbers are part of the database
 * format (schema/trace.sql). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For a duration, count or measure that the trace does not hold. */
#define UNKNOWN INT64_C(-1)

/* What a call can use up. Each includes the calls below it. */
enum measure {
    MEASURE_WALL,
    MEASURE_COMPENSATED, /* wall time less the probe's own cost */
    MEASURE_CPU,
    MEASURE_ALLOCATIONS,
    MEASURE_GC_COUNT,
    MEASURE_GC_TIME,
    MEASURE_SAMPLES,
    MEASURE_WEIGHT, /* of samples, in the unit that the property "weight_unit" names */
    MEASURE_COUNT
};

enum call_flag {
    CALL_UNFINISHED = 1, /* never ended: its duration is a lower bound */
    CALL_UNTIMED = 2,    /* its duration is not known */
    CALL_UNCOUNTED = 4,  /* a frame that was seen, not traced: adds no call and no wall time */
    CALL_GAP = 8,        /* not a call, but time that was not recorded */
    CALL_THREW = 16,     /* left by an exception */
    CALL_CONTINUED = 32, /* uncounted, but adds wall time: another process began it */
    CALL_PARKED = 64,    /* its fiber or coroutine was set aside for a part of it */
};

static inline bool is_counted_call(unsigned flags)
{
    return !(flags & (CALL_UNCOUNTED | CALL_GAP));
}

static inline bool has_wall_time(unsigned flags)
{
    return !(flags & CALL_UNTIMED) && (!(flags & CALL_UNCOUNTED) || flags & CALL_CONTINUED);
}

/* The streams that every trace has. Others, such as logs, have the numbers after these. */
enum stream {
    STREAM_STDOUT = 1,
    STREAM_STDERR = 2
};

/* The name of the one for syslog and the journal. That of a log is its absolute path. */
#define STREAM_NAME_SYSLOG "syslog"

/* Output that never left a program's buffer is shown after such a heading, and is in no write. */
#define UNFLUSHED_HEADING "[not flushed by "
#define UNFLUSHED_STYLE "\033[0;2m"
#define UNFLUSHED_NOTICE "bytes of output that the program never flushed"

static inline bool is_console(int64_t stream)
{
    return stream <= STREAM_STDERR;
}

enum clock_kind {
    CLOCK_KIND_OWN = 0,         /* counts from a moment that the file does not give */
    CLOCK_KIND_EPOCH = 1,       /* since 1970 */
    CLOCK_KIND_TIME_OF_DAY = 2, /* since the local midnight before the trace began */
    CLOCK_KIND_ORDER = 3,       /* no clock: times only say what came first */
};

/* The kind of event that says what a thread was doing when its process was looked at. It is named
 * after the thread's state, and tied to the innermost frame of its stack. */
#define THREAD_EVENT "thread"

/* How a run ended. Of several, the greatest holds. */
enum outcome {
    OUTCOME_UNKNOWN = 0,
    OUTCOME_OK = 1,
    OUTCOME_UNFINISHED = 2,
    OUTCOME_FAILED = 3,
    OUTCOME_ANSWERED = 4, /* what the run does later is no part of its time; never stored */
};

/* The property that lists the files whose frames have no lines, with ", " between them. */
#define WITHOUT_LINES "without_lines"

/* What is known of a call's frame. Positions are those of trace_position; 0 is not known. */
struct frame_facts {
    uint32_t at;          /* where it was seen, or last stood */
    uint32_t called_from; /* where its caller stood when it began */
    int64_t parked; /* how long its fiber or coroutine was set aside while no child was open */
};

enum variable_kind {
    VARIABLE_LOCAL = 0,
    VARIABLE_GLOBAL = 1,
    VARIABLE_FIELD = 2,
    VARIABLE_ITEM = 3,
    /* No variable: the call is a stretch of a frame that outlives it, as a generator's does. */
    VARIABLE_FRAME = 4,
    VARIABLE_RESULT = 5, /* nor this: it gives the identity of what the call is returning */
};

enum change_flag {
    CHANGE_ARGUMENT = 1, /* a parameter, as the call got it */
    CHANGE_SEEN = 2,     /* it was found to have this value; the line did not set it */
    CHANGE_IN_PLACE = 4, /* it holds the same object as before, whose contents changed */
};

enum lane_kind {
    LANE_MAIN,
    LANE_OVERLAP,
    LANE_ASYNC
};

enum flow_step {
    FLOW_START,
    FLOW_STEP,
    FLOW_END
};

/* Past these a trace is refused. */
enum {
    MAX_DEPTH = 100000,
    MAX_EVENT_SIZE = 64 << 20
};
/* Times lie within this of zero (until 2116 as epoch times), so that differences fit. */
#define MAX_TIME (INT64_MAX / 2)
