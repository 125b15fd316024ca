/* The full-screen browser. */
#pragma once

#include "analysis/diff/diff.h"

struct ui_options {
    struct scope scope; /* what the views are narrowed to at first */
    bool at_end;        /* start on the last moment, with the calls still open there selected */
    bool ascii, no_mouse;
    /* A recording to keep up with, or NULL. Its database will have the trace's name. */
    const char *recording;
    /* Start on the differences from this trace, which may be the same one. May be NULL. */
    struct db *other;
    const struct diff_options *diff;
};

/* Runs until the user quits. Keys are read from the terminal, so standard input may be a pipe. */
bool ui_run(struct db *db, const struct ui_options *options, struct error *error);
