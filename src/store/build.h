/* The store's second pass: tracks become lanes of nested calls, and the database is written. */
#pragma once

#include "store/aggregator.h"
#include "store/functions.h"
#include "store/rows.h"
#include "store/state.h"

#include <sqlite3.h>

/* In the order of the table's columns, after its id. */
struct lane_row {
    int64_t thread, kind, first_call, call_count, depths, start, finish, first_slice, slice_count;
    int64_t first_hit, hit_count, first_instant, instant_count;
};

struct thread_row {
    const struct track *track;
    char *name;
    int64_t calls;
};

enum {
    WRITE_SHOWN,
    WRITE_ARRIVAL,
    WRITE_TIME,
    WRITE_STREAM,
    WRITE_PAYLOAD,
    WRITE_LANE,
    WRITE_CALL,
    WRITE_AFTER_CALL,
    WRITE_FIELDS
};
enum {
    STEP_KEY,
    STEP_TIME,
    STEP_KIND,
    STEP_CALL,
    STEP_PAYLOAD,
    STEP_TRACK,
    STEP_FIELDS
};
enum {
    ROOT_KEY,
    ROOT_CALL,
    ROOT_START,
    ROOT_END,
    ROOT_PAYLOAD,
    ROOT_OUTCOME, /* if it has one, it is no root: it starts when that was said, with a status */
    ROOT_FIELDS
};

struct step {
    int64_t field[STEP_FIELDS];
};

struct change_tables {
    struct bulk_table table, index;
    struct sorter listed;
    struct buffer through, json, packed;
    struct memo stored; /* by the offsets of payloads */
};

struct build {
    struct trace *trace;
    struct pages pages;
    struct rows rows;
    struct aggregator aggregator;
    struct time_buckets buckets;
    struct functions functions;
    struct buffer function_totals; /* subtotals */
    struct value_table values;
    struct bulk_table hits, readings, flows, flow_indexes[2];
    struct bulk_table *events; /* by kind: the table, and then the parts that will join it */
    struct change_tables changes;
    struct series_row *series;
    struct {
        struct bulk_table writes, lines, blocks, placements, write_positions, line_positions;
        struct bulk_table write_lines;
    } output;
    struct line_times line_times;
    ARRAY(int64_t) first_hits;    /* by source line */
    ARRAY(struct track *) tracks; /* those with events, in the order to show them */
    ARRAY(struct thread_row) threads;
    ARRAY(struct lane_row) lanes;
    int64_t duration, origin;
    enum clock_kind clock;
    int64_t events_done, events_in_all;

    /* The lane being written. */
    const struct track *track;
    int64_t shift;
    ARRAY(struct frame) stack; /* the first stands for the lane itself */
    ARRAY(struct step) unbound_steps;
    struct buffer payload, closing, name, fields;

    /* Rows for the tables that are written later. */
    struct sorter writes, steps, roots;
    struct spool repeats, fragments;
};

/* clocks.c: sets each file's shift, and the trace's clock, origin and duration. */
void align_clocks(struct build *build);

/* threads.c: puts the tracks in the order to show them, and names the threads. */
void arrange_threads(struct build *build);

/* layout.c: writes a track's events as one lane, and more for those that do not nest. */
void lay_out_track(struct build *build, struct track *track);

/* nesting.c: writes one lane from events in order of start. */
void lane_begin(struct build *build, const struct track *track, enum lane_kind kind);
/* Ends the calls that are over when the event starts. Gives how late it may end and still nest. */
int64_t lane_advance(struct build *build, const int64_t *event);
/* Whether the event belongs to the innermost call although that ends just as it starts. */
bool lane_claims(const struct build *build, const int64_t *event);
/* Call lane_advance first. */
void lane_add(struct build *build, const int64_t *event);
void lane_add_totals(struct build *build, const struct spool *totals);
void lane_end(struct build *build);

/* output.c: runs the writes through the console. */
void write_output(struct build *build);

/* changes.c. `frame` is the identity of the call's frame, or 0; the event may set it. */
void changes_open(struct change_tables *changes, struct scratch *scratch);
void add_change(struct build *build, const int64_t *event, int64_t call, int64_t *frame);
void write_change_index(struct change_tables *changes);
void changes_close(struct change_tables *changes);

/* counters.c */
void write_readings(struct build *build);
/* flows.c */
void write_flows(struct build *build);

/* tables.c: all that is written through SQL. */
void write_tables(struct build *build, sqlite3 *db);
