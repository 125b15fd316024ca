/* What the parts of the OpenTelemetry reader share. */
#pragma once

#include "base/intern.h"
#include "base/json.h"
#include "formats/masks.h"
#include "formats/reading.h"
#include "spill/sorter.h"

/* A span as it was read: a record that sorts parents first. */
enum {
    SPAN_START,
    SPAN_MINUS_END,
    SPAN_TRACE_KEY, /* these three are hashes of ids, and 0 for none */
    SPAN_KEY,
    SPAN_PARENT_KEY,
    SPAN_FUNCTION,
    SPAN_SERVICE, /* in `services` */
    SPAN_VALUES,  /* from otlp_save_values */
    SPAN_FIELDS
};

/* JSON, but for the flags. */
struct span_values {
    struct text trace_id, attributes, events, status;
    unsigned flags;
};

/* A span in its place. */
struct placed_span {
    int64_t start, end, values, covered_elsewhere;
    uint32_t lane, depth; /* from 1 */
    uint32_t function;
    bool is_root;
    struct text other_service; /* its own, if its parent's is another */
};

struct otlp {
    struct trace *trace;
    struct masks *masks;
    struct scratch *disk;
    struct sorter spans;
    struct intern services;
    struct buffer saved, arguments, value, text, name, scratch;
};

enum {
    OTLP_SORT_MEMORY = 16 << 20
};

/* layout.c: hands the spans to the trace. */
void otlp_send(struct otlp *otlp);

/* attributes.c: puts a span's arguments, error and events on disk, and gives their place. */
int64_t otlp_save_values(struct otlp *otlp, const struct span_values *values);
void otlp_enter(struct otlp *otlp, const struct placed_span *span);
/* The value that a list of attributes has for a key, or empty. It lasts until the next call. */
struct text otlp_attribute(struct otlp *otlp, struct text attributes, const char *key);
