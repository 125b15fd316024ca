/* One of two runs being compared, read as what each call did in turn: the calls it made, the lines
 * it printed and the statements it ran. Hashes stand for content, and can be compared across runs.
 */
#pragma once

#include "analysis/diff/noise.h"
#include "analysis/sources.h"
#include "base/map.h"
#include "query/changes.h"
#include "query/output.h"

enum {
    LEFT,
    RIGHT,
    SIDES
};

/* All zero but for the first group to begin with. */
struct diff_input {
    struct db *db;
    struct noise_filter filter;
    const char *ignored; /* a glob of functions that are passed over whole; may be NULL */
    bool with_values, with_hits, with_changes, with_blank_lines;

    int64_t calls_read;
    int64_t next_unread, streak; /* the call after the latest block read; blocks read in a row */
    struct block *blocks;
    struct function_traits *functions;
    struct remembered *hashes;
    struct map statements;
    struct sources sources;
    struct output_line line;
    struct change_texts change;
    struct buffer text;
};

void diff_input_free(struct diff_input *input);

struct digest {
    uint64_t function, arguments;
    uint64_t ending;                    /* its result or exception, and whether it ended */
    uint64_t exact_start, exact_ending; /* its name and arguments, and its ending, noise and all */
    uint64_t hits_after; /* what ran and was set before the next call began, and in which calls */
    int64_t descendants;
    bool is_transparent; /* what it did counts as done by its caller */
    bool is_skipped, is_source, has_output_after, threw;
    bool has_partial_arguments, ends_partial; /* masked or cut */
};

/* Valid until the next call. After a failure it is that of a skipped call. */
const struct digest *call_digest(struct diff_input *input, int64_t call);

uint64_t statement_hash(struct diff_input *input, const struct hit *hit);

/* While both runs are being read straight through, reads on from those calls in both at once. */
void read_ahead(struct diff_input *inputs, int64_t left, int64_t right);
/* How many calls in a row, from those two on and up to `most`, are alike and have no output after
 * them. */
int64_t count_alike(struct diff_input *inputs, int64_t left, int64_t right, int64_t most);

enum diff_event_kind {
    DIFF_EVENT_NONE,
    DIFF_EVENT_CALL,
    DIFF_EVENT_OUTPUT,
    DIFF_EVENT_LINE,
    DIFF_EVENT_SYSTEM,
    DIFF_EVENT_CHANGE
};

struct diff_event {
    enum diff_event_kind kind;
    int64_t id;          /* of a call, a line of output, a hit, a system event or a change */
    uint64_t what;       /* equal for events that can stand for each other */
    uint64_t exact;      /* equal if their arguments or their text are too */
    uint64_t with_noise; /* of output: equal if even its noise is */
    int64_t writer;      /* of output or a change: the very call that made it */
};

/* A place among the events of a call, or those of a lane outside any call. */
struct cursor {
    uint32_t lane; /* 0 for a cursor over nothing */
    int64_t call;
    int64_t after, last; /* as `after_call` is in query_line_in_place: now, and at the end */
    int64_t line, hit;   /* the last line passed at this place; the next hit to look at */
    int64_t inner; /* the innermost transparent call that is open at this place, if there is one */
    int64_t latest_line; /* passed since the last call, in any frame that is transparent */
};

/* Lane 0 gives a cursor over nothing. */
struct cursor cursor_in_lane(struct diff_input *input, uint32_t id);
/* `hit` is one that is not past the call's first, or 0. */
struct cursor cursor_in_call(struct diff_input *input, uint32_t lane, int64_t call, int64_t hit);
struct diff_event cursor_peek(struct diff_input *input, struct cursor *cursor);
void cursor_pass(struct diff_input *input, struct cursor *cursor, const struct diff_event *event);

/* What that call (0: none) wrote on a line of output; valid until the run is next used. */
struct text printed_text(struct diff_input *input, uint32_t lane, int64_t call, int64_t line,
                         int64_t *time);

static inline uint64_t combine(uint64_t a, uint64_t b)
{
    uint64_t mixed = (a ^ a >> 31) * 0x9e3779b97f4a7c15U + b;
    return mixed ^ mixed >> 29;
}
