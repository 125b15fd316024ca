/* The store's first pass: a trace's events, spooled by track until all files are read. */
#pragma once

#include "base/intern.h"
#include "spill/sorter.h"
#include "store/payload.h"
#include "store/store.h"
#include "trace/line_times.h"

/* An event is a record of these fields; UNKNOWN where one does not apply. The first three sort
 * spans so that parents come first. */
enum event_field {
    EVENT_TIME,
    EVENT_MINUS_LENGTH,
    EVENT_TAG,     /* depth, kind and flags */
    EVENT_SUBJECT, /* a function; for a moment, what its kind says */
    EVENT_OPENING, /* the payload that came with its start */
    EVENT_CLOSING, /* and with its end */
    EVENT_KEY,
    EVENT_MEASURES, /* for each measure after wall time: the amount, then the opening reading */
    EVENT_FIELDS = EVENT_MEASURES + 2 * (MEASURE_COUNT - 1)
};
_Static_assert((int)EVENT_FIELDS < (int)SPOOL_FIELDS, "a spool holds an event and its lane");

enum event_kind {
    KIND_CALL,  /* a paired enter and leave, with its depth among such; key: its call site */
    KIND_SPAN,  /* nested by its times; its depth only breaks ties */
    KIND_LATE,  /* stands for a call that ended after it was spooled; KEY says where that is */
    KIND_EVENT, /* subject: its kind; payload: name, fields, position */
    KIND_WRITE, /* subject: stream, depth; payload: bytes, position; key: arrival; closing: delay */
    KIND_FLOW,  /* subject: step; payload: name */
    KIND_RUN,   /* subject: outcome; payload: name */
    KIND_HIT,   /* subject: statement */
    KIND_CHANGE, /* subject: position, kind, flags; payload: texts; closing: owner; key: identity */
    KIND_HELD,   /* a place that is held, or the end of what fills one */
    KIND_ENTER,
    KIND_LEAVE,
    KIND_END_THREAD,
};

/* Beside enum call_flag. */
enum {
    CALL_FLAGS_MASK = 0x7f,
    FLAG_COVERED_ELSEWHERE = 1 << 7, /* by as much as its opening payload's number */
    FLAG_NAMELESS_LEAVE = 1 << 8,
    FLAG_BINDS_NEXT = 1 << 9,
    FLAG_OPEN = 1 << 10,
    FLAG_NO_LEAVE = 1 << 11,
};
enum {
    TAG_KIND_SHIFT = 12,
    TAG_DEPTH_SHIFT = 16,
    WRITE_UNWRITTEN = 1,
    WRITE_STREAM_SHIFT = 1,
    WRITE_DEPTH_SHIFT = 33,
    CHANGE_FLAGS_SHIFT = 4,
    CHANGE_AT_SHIFT = 12
};

static inline int64_t make_tag(enum event_kind kind, int64_t depth, unsigned flags)
{
    return depth << TAG_DEPTH_SHIFT | (int64_t)kind << TAG_KIND_SHIFT | flags;
}

static inline enum event_kind event_kind(const int64_t *event)
{
    return (enum event_kind)(event[EVENT_TAG] >> TAG_KIND_SHIFT & 0xf);
}

static inline int64_t event_depth(const int64_t *event)
{
    return event[EVENT_TAG] >> TAG_DEPTH_SHIFT;
}

static inline unsigned event_flags(const int64_t *event)
{
    return (unsigned)event[EVENT_TAG] & ((1U << TAG_KIND_SHIFT) - 1);
}

static inline int64_t event_end(const int64_t *event)
{
    return event[EVENT_TIME] - event[EVENT_MINUS_LENGTH];
}

static inline int measure_field(int measure)
{
    return EVENT_MEASURES + 2 * (measure - 1);
}

struct event {
    int64_t field[EVENT_FIELDS];
};

/* What a sort may use; and all tracks' rings and batches, before they are made small. */
enum {
    SORT_MEMORY = 16 << 20,
    SMALL_SORT_MEMORY = 8 << 20,
    TRACK_MEMORY = 32 << 20
};

struct open_call {
    int64_t number; /* among the track's ordered events */
    int64_t late;   /* where its event lies once that has left the ring */
    uint32_t function;
};

/* What one thread, or one side lane of it, gave. */
struct track {
    uint32_t file, process;
    uint32_t thread; /* the track of the thread's main lane, which has its names */
    enum lane_kind kind;
    char *tid, *name;
    int64_t rank, first_time;

    /* Paired calls and moments, by start. The latest wait in a ring, where a leave completes them.
     */
    struct spool ordered;
    int64_t *ring;
    int64_t ring_size, ring_width, added, last_time;
    ARRAY(struct open_call) open;
    /* From the first enter or leave that came out of order, all go here to be sorted. */
    struct spool unordered;
    struct track *held; /* pairs what fills its held places; or NULL */
    bool is_filling;

    struct sorter *span_batch;
    size_t span_memory;
    struct spool spans, stragglers; /* in order; and those that came too late for that */
    int64_t last_span_start, last_span_end, twins;
    int64_t children_first; /* how much oftener a child came before its parent than after */

    struct spool totals;
    uint32_t row; /* the thread's id in the database */
};

struct process {
    char *pid, *name;
    int64_t rank, first_time;
    uint32_t async_track;
    uint32_t row; /* the id of its first thread in the database */
};

struct file {
    char *name;
    size_t first_track;
    enum clock_kind clock;
    int64_t offset;
    int64_t first_time, last_time; /* on its own clock */
    int64_t shift;                 /* from that to the trace's */
    ARRAY(int64_t) starts;         /* of one call in each grain, to find where the calls lie */
    bool is_joined;                /* it is on the clock of an earlier one */
};

struct noticed {
    int64_t count;
    const char *file; /* these two are of the first, and may be NULL */
    char *place;
};

enum {
    READING_SERIES,
    READING_TIME,
    READING_VALUE,
    READING_FIELDS
};
enum {
    TOTAL_DEPTH,
    TOTAL_FUNCTION,
    TOTAL_CALLS,
    TOTAL_COVERED,
    TOTAL_AMOUNTS,
    TOTAL_FIELDS = TOTAL_AMOUNTS + MEASURE_COUNT
};

/* Arrays named by an id hold it at [id - 1]. */
struct trace {
    char *path;
    struct store_options options;
    struct error *error;
    struct scratch scratch;
    struct shared_payloads payloads;
    struct buffer text;

    ARRAY(struct file) files;
    ARRAY(struct track *) tracks;
    ARRAY(struct process) processes;
    struct intern process_keys, thread_keys;
    ARRAY(uint32_t) keyed_tracks;

    struct intern functions, located_names;
    ARRAY(uint32_t) located_functions;
    uint32_t gap_function;

    struct intern property_keys, notice_kinds, source_paths, series, streams, event_kinds;
    ARRAY(char *) properties;
    ARRAY(struct noticed) notices;
    ARRAY(int64_t) sources; /* payloads */

    struct intern source_lines, statements, positions;
    ARRAY(struct line_time) untimed_lines; /* from trace_hit_totals; `open` counts unknown times */

    int width; /* the fields in use so far */
    size_t track_memory;
    int64_t writes, unsampled_calls;
    bool has_joined;                 /* a log has been added to the files before it */
    int64_t first_joined_write;      /* the number of writes by then */
    struct known_lines *known_lines; /* or NULL */
    struct sorter async_edges, readings;
};

static inline struct track *track_of(const struct trace *trace, uint32_t id)
{
    return trace->tracks.items[id - 1];
}

/* Counts a notice whose place is a time on the clock of the track's file. */
void notice_at(struct trace *trace, const struct track *track, const char *kind, int64_t time);
void notice_in(struct trace *trace, const struct file *file, const char *kind);
void refuse_depth(struct trace *trace, const struct track *track);
/* The process's stand-in thread for its async spans. */
struct track *async_track(struct trace *trace, uint32_t process);

void known_lines_add(struct trace *trace, int64_t time, const struct written *written);
/* Takes in the lines that have not ended. These two take NULL too. */
void known_lines_close(struct known_lines *known);
void known_lines_free(struct known_lines *known);

struct function_key {
    struct text name, file;
    int64_t line;
};

struct function_key function_key(const struct trace *trace, uint32_t function);
/* These have a file and a line. */
struct function_key source_line_key(const struct trace *trace, uint32_t line);
struct function_key position_key(const struct trace *trace, uint32_t position);

struct statement_key {
    int64_t source_line, column;
};

struct statement_key statement_key(const struct trace *trace, uint32_t statement);
void catalog_free(struct trace *trace);
