/* What the readers of distributed traces share. A reader gives a span's parts in any order, and
 * then ends it. Once all are known, they are laid out by their parents. */
#pragma once

#include "base/intern.h"
#include "base/json.h"
#include "base/map.h"
#include "formats/masks.h"
#include "formats/reading.h"
#include "spill/sorter.h"

/* A span as it was read: a record that sorts parents first. */
enum {
    SPAN_START,
    SPAN_MINUS_END,
    SPAN_TRACE_KEY, /* these four are hashes of ids, and 0 for none */
    SPAN_KEY,
    SPAN_PARENT_KEY,
    SPAN_NEARER_KEY, /* of a span that is the parent instead, if there is one */
    SPAN_FUNCTION,
    SPAN_HOST,
    SPAN_VALUES, /* their place on disk */
    SPAN_FIELDS
};

/* An event of the span, which becomes a line of output. */
struct span_event {
    int64_t time;
    struct buffer name, fields, exception_type, exception_message;
    uint32_t stream; /* 0 unless a field or the name says */
};

/* The span that is being read. */
struct new_span {
    int64_t start, end; /* since 1970; 0 if not given */
    int64_t key, parent_key, nearer_key;
    struct buffer trace_id, name, arguments, lines;
    unsigned flags;
    bool has_failed;
    struct buffer exception_type, exception_message, status_message;
};

struct spans {
    struct trace *trace;
    struct input *input;
    struct scratch *disk;
    struct sorter sorted;
    int64_t count;
    struct intern services;
    ARRAY(uint32_t) hosts; /* the service of each */
    struct map named_hosts;

    struct new_span span;
    struct span_event event;
    struct buffer saved, text, key, value, scratch; /* the last three are for the reader */
};

enum {
    SPANS_SORT_MEMORY = 16 << 20
};

void spans_open(struct spans *spans, struct input *input, struct trace *trace);
/* Hands them all to the trace. `producer` is for the message if there is none. */
void spans_close(struct spans *spans, const char *producer);

/* A host is where spans ran. Its service may be named after they have ended. */
uint32_t spans_new_host(struct spans *spans);
void spans_name_host(struct spans *spans, uint32_t host, struct text service);
uint32_t spans_host_named(struct spans *spans, struct text service);

/* For an id as text. 0 for none. */
int64_t span_key(struct spans *spans, struct text id);
void span_add_argument(struct spans *spans, struct text key, struct text json);
void span_add_event_field(struct spans *spans, struct text key, struct text value);
void span_end_event(struct spans *spans);
/* Starts the span afresh. Any event of it must have been ended. */
void span_discard(struct spans *spans);
/* `place` is where it lies in the input's window. */
void span_end(struct spans *spans, uint32_t host, const char *place);

/* The rest is for layout.c. */

struct placed_span {
    int64_t start, end, values, covered_elsewhere;
    uint32_t lane, depth; /* from 1 */
    uint32_t function;
    bool is_root;
    struct text other_service; /* its own, if its parent's is another */
};

void spans_lay_out(struct spans *read);
void spans_enter(struct spans *spans, const struct placed_span *span);
