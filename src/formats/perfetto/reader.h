/* What the parts of the Perfetto reader share. Field numbers are those of perfetto_trace.proto. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "base/memo.h"
#include "formats/masks.h"
#include "formats/protobuf.h"
#include "formats/reading.h"

enum {
    FIRST_SEQUENCE_CLOCK = 64,
    SEQUENCE_CLOCKS = 64
};

/* Fields of InternedData. */
enum interned_kind {
    INTERNED_CATEGORY = 1,
    INTERNED_EVENT_NAME = 2,
    INTERNED_ANNOTATION_NAME = 3,
    INTERNED_SOURCE_LOCATION = 4,
    INTERNED_LOG_BODY = 20,
    INTERNED_ANNOTATION_STRING = 29,
};

/* How another machine's clock was related to the host's. */
enum alignment {
    UNALIGNED,
    ALIGNED_BY_DATE,
    ALIGNED_BY_EXCHANGE
};

struct clock {
    uint64_t id;
    uint32_t machine;
    enum alignment alignment;
    bool is_incremental;
    int64_t unit, last, offset; /* in nanoseconds; the offset leads to the trace's clock */
};

/* The packets of one writer, which leave out what its earlier ones have said. */
struct sequence {
    struct map interned; /* by kind and id, a number in `strings` */
    struct intern strings;
    struct map counters; /* by track, 1 + an index of `counter_values` */
    ARRAY(double) counter_values;
    ARRAY(struct clock) clocks;
    struct map functions;                /* by a number in `strings` */
    ARRAY(uint64_t) default_counters[2]; /* the tracks of an event's extra integers, and doubles */
    uint64_t edition;                    /* changes whenever an id may get another meaning */
    uint64_t default_clock, default_track;
    bool has_lost_state;
    uint32_t thread;     /* from an old-style thread descriptor */
    int64_t legacy_time; /* in microseconds */
};

struct track {
    uint64_t uuid, parent;
    int64_t pid;
    int64_t last_end;    /* the time of its last event, if that was an end */
    int64_t async_depth; /* of slices that began while it had no thread */
    uint32_t name;       /* in the reader's `track_names` */
    uint32_t thread;     /* if its slices are a thread's calls */
    bool is_described, is_process, is_counter, is_thread_time, is_incremental;
    double unit;
};

struct perfetto {
    struct trace *trace;
    struct masks *masks;
    int64_t offset;   /* of the packet being read */
    uint32_t machine; /* of the same; 0 is the host */
    ARRAY(struct sequence) sequences;
    ARRAY(struct track) tracks;
    struct map threads;                       /* by a hash of the machine and the ids */
    struct map sequence_by_id, track_by_uuid; /* index + 1 */
    ARRAY(struct clock) clocks;
    struct intern track_names;
    size_t own_lanes;
    bool has_events, has_date;
    uint64_t editions;
    struct field_table packet, event, legacy; /* those being read */
    struct memo known_arguments;              /* as JSON, by an edition and their fields */
    struct buffer arguments, value, scratch;
};

/* clocks.c */
void perfetto_read_clocks(struct perfetto *perfetto, struct sequence *sequence,
                          struct text snapshot);
void perfetto_read_clock_sync(struct perfetto *perfetto, struct sequence *sequence,
                              struct text sync);
/* The notice that an event of another machine deserves, or NULL. */
const char *perfetto_clock_doubt(struct perfetto *perfetto, struct sequence *sequence,
                                 uint64_t clock_id);
/* False if the time cannot be put on the trace's clock. Moves an incremental clock on. */
bool perfetto_time(struct perfetto *perfetto, struct sequence *sequence, uint64_t clock_id,
                   uint64_t timestamp, int64_t *time);

/* tracks.c */
/* Ids of tracks and processes are those of the present packet's machine. */
struct track *perfetto_track(struct perfetto *perfetto, uint64_t uuid);
uint32_t perfetto_thread(struct perfetto *perfetto, int64_t pid, int64_t tid);
void perfetto_read_track(struct perfetto *perfetto, struct text descriptor);
uint32_t perfetto_read_thread(struct perfetto *perfetto, struct text descriptor, int64_t *pid);
int64_t perfetto_read_process(struct perfetto *perfetto, struct text descriptor);
/* The thread that a track's events belong with, which may be just one of its process. */
uint32_t perfetto_track_thread(struct perfetto *perfetto, struct track *track);
/* Gives a track that no descriptor has come for yet a lane, which a later one will name. */
void perfetto_await_descriptor(struct perfetto *perfetto, struct track *track);

/* annotations.c */
void perfetto_read_interned(struct perfetto *perfetto, struct sequence *sequence, struct text data);
/* The whole entry for a source location, and the string for any other kind. */
struct text perfetto_interned(const struct sequence *sequence, enum interned_kind kind,
                              uint64_t id);
/* The function that an interned name stands for; 0 if there is no such name. */
uint32_t perfetto_interned_function(struct perfetto *perfetto, struct sequence *sequence,
                                    uint64_t id);
/* Each adds a member to `arguments`. */
void perfetto_add_annotation(struct perfetto *perfetto, const struct sequence *sequence,
                             struct text annotation);
void perfetto_add_location(struct perfetto *perfetto, struct text name, struct text location);

/* events.c */
void perfetto_read_event_defaults(struct sequence *sequence, struct text defaults);
/* `time` is NULL if the packet has none. */
void perfetto_read_event(struct perfetto *perfetto, struct sequence *sequence, struct text message,
                         const int64_t *time);
