/* What the parts of the Firefox profile reader share. */
#pragma once

#include "base/intern.h"
#include "formats/json_walk.h"
#include "formats/masks.h"
#include "formats/samples.h"
#include "spill/spool.h"

enum column {
    STACK_FRAME,
    STACK_PREFIX,
    STACK_PREFIX_OFFSET, /* in place of the last, from version 66 */
    FRAME_FUNCTION,
    FRAME_ADDRESS,
    FRAME_LIBRARY, /* in place of the resource's, from version 70 */
    FUNCTION_NAME,
    FUNCTION_FILE,
    FUNCTION_SOURCE, /* in place of the last, from version 58 */
    FUNCTION_LINE,
    FUNCTION_RESOURCE,
    RESOURCE_LIBRARY,
    SOURCE_FILE,
    STRINGS, /* their numbers in the reader's `strings` */
    COLUMNS
};

/* A thread has its own of each column, or shares that of the profile. */
struct tables {
    ARRAY(int64_t) columns[COLUMNS];
    frame_list functions; /* by frame; 0 until it is asked for */
};

struct library {
    char *name, *path, *build_id;
    bool was_sought, is_here;
    uint64_t mtime, base;
};

struct firefox {
    struct trace *trace;
    struct json_walk walk;
    struct intern strings;
    struct tables shared;
    ARRAY(struct library) libraries;
    ARRAY(struct profiled_thread) threads;
    int64_t interval, start_time, version;
    struct symbols *symbols;
    struct buffer scratch;
};

/* stacks.c: replaces `frames` with those of a stack. False if the tables are damaged. */
bool firefox_stack(struct firefox *reader, struct tables *own, int64_t stack, frame_list *frames);
