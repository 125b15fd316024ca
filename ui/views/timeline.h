/* What the timeline's files share. */
#pragma once

#include "query/moments.h"
#include "ui/session.h"

/* A band across the screen: a lane or a counter. */
struct track {
    const struct lane *lane;
    const struct counter *counter;
};

enum stripe_kind {
    STRIPE_CALLS,
    STRIPE_INSTANTS,
    STRIPE_COUNTER
};

/* One row of the screen. */
struct stripe {
    size_t track;
    enum stripe_kind kind;
    int depth;
    size_t cells;      /* where its own begin among the timeline's */
    int above, deeper; /* on a lane's first and last: levels that are out of sight */
};

/* Rows of cells that have been read, and hold until the viewport changes. */
struct patch {
    uint32_t lane;
    int first_depth, depths;
    size_t cells; /* where its own begin among the timeline's */
};

struct timeline {
    struct view view;
    ARRAY(struct track) tracks; /* those of the scope that pass the filter */
    size_t current, top;        /* the track with the cursor, and the first on screen */
    int depth, first_depth;     /* that the user last chose, and that the current lane starts at */

    int gutter, longest_name;
    struct viewport viewport;
    ARRAY(struct stripe) stripes;
    ARRAY(struct cell) cells;
    ARRAY(struct patch) patches;
    struct viewport patched;
    size_t tracks_above, tracks_below; /* with something to show, and no room */
    ARRAY(int64_t) activity;           /* for the overview, by column */
    int pressed_column;                /* one more than where a drag began; 0 for none */
};

/* Sets the gutter and the viewport from the box and the window. */
void timeline_measure(struct timeline *timeline);
/* Whether a track has anything in the viewport. */
bool track_is_active(struct timeline *timeline, size_t track);
/* Chooses the stripes for that many rows, and reads their cells. */
void timeline_arrange(struct timeline *timeline, int rows);
/* Rows of the box that the overview takes. */
int overview_rows(const struct timeline *timeline);
void timeline_draw_scales(struct timeline *timeline);
void timeline_draw_stripes(struct timeline *timeline);

extern const struct binding timeline_keys[];
bool timeline_mouse(struct view *view, const struct event *event);
/* Sets the first window to the work, if a wide gap parts it from a few other calls. */
void timeline_open_on_work(struct timeline *timeline);
/* Pans to the selection if it is out of sight. */
void timeline_reveal(struct timeline *timeline);

static inline struct timeline *timeline_of(struct view *view)
{
    return (struct timeline *)view;
}

static inline const struct lane *current_lane(const struct timeline *timeline)
{
    return timeline->tracks.count ? timeline->tracks.items[timeline->current].lane : NULL;
}

static inline int64_t span_of(const struct timeline *timeline)
{
    return timeline->viewport.until - timeline->viewport.from;
}
