/* What the parts of the OpenTelemetry reader share. */
#pragma once

#include "base/intern.h"
#include "formats/document.h"

/* Spans are numbered from 1. Texts are JSON, and point into the document. */
struct span {
    int64_t start, end;
    struct text trace_id, attributes, events, status;
    uint32_t function, service; /* the last is in `services` */
    uint32_t key, parent_key; /* in `keys`: the trace's id with the span's, and with its parent's */
    bool is_unfinished;
    /* Set by layout.c. */
    uint32_t parent, first_child, next_sibling;
    bool is_nested; /* on its parent's lane */
    int64_t covered_elsewhere;
};

struct otlp {
    struct trace *trace;
    struct text document;
    ARRAY(struct span) spans;
    struct intern keys, services;
    struct buffer arguments, value, text, name, scratch;
};

/* layout.c: hands the spans to the trace. */
void otlp_send(struct otlp *otlp);

/* values.c: enters a span at a depth from 1, with its attributes, events and error. */
void otlp_enter(struct otlp *otlp, uint32_t lane, uint32_t depth, const struct span *span);
/* The value that a list of attributes has for a key, or empty. It lasts until the next call. */
struct text otlp_attribute(struct otlp *otlp, struct text attributes, const char *key);
