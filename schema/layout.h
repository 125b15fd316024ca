/* What the store and the queries must agree on, beyond trace.sql. */
#pragma once

/* The numbers of some tables' columns, counted from the one after the key: TILE_START and so on.
 * TILE_COLUMNS is how many there are, and TILE_INTEGERS how many come before any text or blob. */
#include "generated/columns.h"
#include "trace/model.h"

#include <stddef.h>
#include <string.h>

enum {
    APPLICATION_ID = 0x54525455 /* "TRTU" */,
    FORMAT_VERSION = 2
};

enum schema_type {
    SCHEMA_TABLE,
    SCHEMA_INDEX,
    SCHEMA_VIEW
};

struct schema_object {
    enum schema_type type;
    int since; /* the first format version to have it */
    const char *name, *sql;
};

/* Those of trace.sql and views.sql, and of version-1.sql. Each list ends with one of no name. */
extern const struct schema_object schema_objects[], version_1_objects[];

/* NULL if there is none. */
static inline const struct schema_object *schema_find(const struct schema_object *list,
                                                      const char *name)
{
    while (list->name && strcmp(list->name, name))
        list++;
    return list->name ? list : NULL;
}

static inline const char *view_select(const struct schema_object *view)
{
    return strstr(view->sql, "SELECT");
}

/* 2 to the 40th. No trace comes near it, and ids below it can be added and shifted without
 * overflow. */
#define MOST_ROWS INT64_C(1099511627776)

enum function_kind {
    FUNCTION_RAN = 0,
    FUNCTION_GAP,
    FUNCTION_ONLY_NAMED
};

/* The columns of `call`, in the order they are worked with. From CALL_MEASURES on, each measure
 * after wall time has two. */
enum {
    CALL_ID,
    CALL_FUNCTION,
    CALL_DEPTH,
    CALL_UP,
    CALL_DESCENDANTS,
    CALL_START,
    CALL_DURATION,
    CALL_BELOW,
    CALL_FLAGS,
    CALL_MEASURES,
    CALL_COLUMNS = CALL_MEASURES + 2 * (MEASURE_COUNT - 1)
};

/* In the table's order they are the STORED_ columns, where what is mostly a default comes last.
 * From STORED_CPU on, each measure has two. */
_Static_assert(STORED_COLUMNS == CALL_COLUMNS - 1, "each measure has its columns in trace.sql");

/* The column with a measure's total; the next one has what lies below. */
static inline int call_column(int measure)
{
    return measure ? CALL_MEASURES + 2 * (measure - 1) : CALL_DURATION;
}

static inline const char *measure_column(int measure)
{
    static const char *const names[MEASURE_COUNT] = {"duration",    "compensated", "cpu",
                                                     "allocations", "gc_count",    "gc_time",
                                                     "samples",     "weight"};
    return names[measure];
}

/* A tile of level 0 covers TILE_CALLS calls, counted from its lane's first, and lasts until the
 * next tile starts. One of a higher level covers TILE_FANOUT of the level below. The top level is
 * the first at which one tile covers the lane. */
enum {
    TILE_CALLS = 32,
    TILE_FANOUT = 8,
    TILE_LEVELS = 16
};

static inline int64_t tile_calls(int level)
{
    return (int64_t)TILE_CALLS << 3 * level;
}

/* Level by level, so that the tiles of one picture share their pages. */
static inline int64_t tile_id(int64_t last_call, int level)
{
    return level * MOST_ROWS + last_call;
}

enum {
    CALL_SITES_A_ROW = 256,
    MOST_CALL_SITE = 0xd7fe /* the characters after its own are surrogates */
};

enum {
    LINES_A_BLOCK = 512
};

/* What stands for a thread in a block of lines. Some share a bit. */
static inline int64_t thread_bit(int64_t thread)
{
    return INT64_C(1) << thread % 63;
}

static inline int64_t stream_bit(int64_t stream)
{
    return thread_bit(stream - 1);
}

enum {
    EVENT_KIND_INSTANT = 0,
    MOST_EVENT_KINDS = 256
};

/* Each kind's events are numbered from 1. */
static inline int64_t event_id(int64_t kind, int64_t number)
{
    return kind * MOST_ROWS + number;
}

/* The lists of `change_index`. Those before LIST_IN_PLACE are grouped by name. */
enum change_list {
    LIST_NAMED,    /* two lists: for 0, all but items; for VARIABLE_GLOBAL, only those */
    LIST_LOCALS,   /* for each call that has a frame of its own */
    LIST_PARTS,    /* for each identity: what the object, module, cell or lasting frame holds */
    LIST_IN_PLACE, /* for each identity: changes that show its new contents */
    LIST_ALTERED,  /* for each identity: changes of its fields and items */
    LIST_FRAME,    /* for each call that is a stretch of a lasting frame */
    LIST_KINDS = 8
};

#define MOST_IDENTITY (INT64_MAX / LIST_KINDS)

static inline int64_t list_key(enum change_list list, int64_t holder)
{
    return (holder & MOST_IDENTITY) * LIST_KINDS + list;
}

static inline bool is_grouped_by_name(int64_t key)
{
    return key % LIST_KINDS < LIST_IN_PLACE;
}

/* FNV-1a of a name, and then whether the value was only seen: a variable that is set once may be
 * seen a million times. It orders stored rows, so it is a part of the format. */
static inline int64_t name_order(const char *name, size_t size, int64_t flags)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)name[i]) * 0x100000001b3U;
    return (int64_t)(hash >> 3) * 2 + !!(flags & CHANGE_SEEN);
}

/* Starts stored JSON that refers to rows of `value`. */
#define REFERENCE_MARK '#'

/* Shorter runs are found by looking. */
enum {
    SHORTEST_STORED_REPEAT = 32
};
