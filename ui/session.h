/* What all views share: the selection, the scope and the way back. */
#pragma once

#include "analysis/step/stepping.h"
#include "base/buffer.h"
#include "query/changes.h"
#include "query/hiding.h"
#include "query/roles.h"
#include "query/tree.h"
#include "ui/hits.h"
#include "ui/view.h"

/* Where the user is. Backspace brings back an earlier one, whole. */
struct place {
    const struct view_type *view;
    struct scope scope;
    struct hiding hiding;

    int64_t selection; /* a new number whenever one of the next seven changes */
    struct call call;  /* its id is 0 if there is none */
    int64_t moment;
    uint32_t lane;
    int64_t line, instant, hit, system_event; /* 0 unless the selection was made from one */

    struct stack_moment top; /* of the stack, if the selected call is a frame of a known moment */
    struct point point;      /* among the changes of variables; see ui_point */
    bool has_point;
    size_t question; /* from 1: the one of the questions that Origin or History answers */

    int64_t pick;      /* a new number whenever a function is picked; 0 once a call is selected */
    uint32_t function; /* the one last picked */
    uint32_t node;     /* its path in the tree as it was then, or 0 */

    int64_t window_from, window_until; /* what the timeline shows; both 0 for all */
    int64_t window_selection;          /* the selection that this window was chosen for */
};

enum {
    MOST_PANES = 4,
    SHORTEST_WINDOW = 10, /* nanoseconds */
    FIRST_SELECTION = 1   /* the one that we made, not the user */
};

/* Which rows of lists are shown in full. */
enum wrapping {
    WRAP_SELECTED,
    WRAP_ALL,
    WRAP_NONE
};

struct ui {
    struct db *db;
    const struct summary *summary;
    int widest_thread; /* the cells of its name */
    struct place at;
    ARRAY(struct place) history;
    int64_t selections;

    struct view **views;            /* one for each of view_types */
    struct view *panes[MOST_PANES]; /* those on screen, from the top */
    size_t pane_count;
    const struct view_type *focus;
    const struct view_type *helped; /* what had the focus when help was asked for */
    enum wrapping wrapping;
    bool is_maximised, is_done;
    bool can_follow, is_following;
    bool has_moved; /* the selection is the user's own choice */

    struct pattern search;
    struct hits hits;
    struct line message;         /* on the status line until the next key */
    struct line message_above;   /* its start, if it needs two rows */
    struct questions *questions; /* NULL until one is asked */
    ARRAY(char *) answers;       /* typed at prompts */
    ARRAY(char *) globs;         /* that places point to */
    ARRAY(bool *) thread_sets;   /* that scopes point to */

    struct db *other;          /* the trace that this one is compared with; may be NULL */
    ARRAY(struct db *) opened; /* by the user, to be closed at the end */
    bool is_guest;             /* it browses another session's `other`, and is done when left */
    bool has_quit;

    struct scope loaded_scope;
    struct hiding loaded_hiding;
    struct tree tree; /* see ui_tree */
    bool has_tree;

    int64_t busy_since, busy_checked;
    bool is_cancelled;
};

struct view *ui_view(const struct ui *ui, const struct view_type *type);
struct view *ui_focus(const struct ui *ui);

/* Selects a call (0: none) and a moment. `by`, if not NULL, is a view that shows it already. */
void ui_select(struct ui *ui, struct view *by, int64_t call, int64_t moment);
/* Selects the nearest frame of the program's own code at a moment. */
void ui_select_own(struct ui *ui, struct view *by, struct stack_moment moment, enum deed deed);
/* Where the selected call, or one around or inside it, stands at the selected moment. */
struct position ui_position(const struct ui *ui, const struct call *frame);
/* Selects the start of a line's run. */
void ui_select_hit(struct ui *ui, const struct hit *hit);
/* Selects the moment just after a change, on the line that made it. */
void ui_select_change(struct ui *ui, struct view *by, const struct change *change);
/* Selects another frame of the selected moment's stack. */
void ui_select_frame(struct ui *ui, int64_t call);
/* The caller of the selected call or, with a `step` of 1, what it is calling; 0 if there is none.
 */
int64_t ui_frame_beside(const struct ui *ui, int step);
/* Where the selected call, or one around it, is at the selected moment. */
bool ui_stop(const struct ui *ui, const struct call *frame, struct stop *stop);
struct point ui_point(const struct ui *ui);
/* Makes a function the current one, until a call is selected. `node` may be 0, and `by` NULL. */
void ui_pick(struct ui *ui, struct view *by, uint32_t function, uint32_t node);
/* The function picked, or else that of the call that the user selected; 0 if there is neither. */
uint32_t ui_current_function(const struct ui *ui);
/* Lets Backspace come back to here. */
void ui_remember(struct ui *ui);
void ui_go_back(struct ui *ui);
void ui_show(struct ui *ui, const struct view_type *type);
/* Opens a view whose question has changed, on its first row. */
void ui_show_afresh(struct ui *ui, const struct view_type *type);
/* Remembers, and shows the selection on the timeline, zoomed to fit. */
void ui_go_to_selection(struct ui *ui);
void ui_go_to_call(struct ui *ui, int64_t call);
/* The same, but the moment stays if the call is on its stack. */
void ui_go_to_frame(struct ui *ui, int64_t call);
/* Puts the selected call, with `room` times its length around it, in the timeline's window. */
void ui_fit_window(struct ui *ui, int room);
/* Keeps the window inside the trace. */
void ui_set_window(struct ui *ui, int64_t from, int64_t span);

/* An empty one for a scope, which lasts as long as the session. */
bool *ui_new_thread_set(struct ui *ui);
void ui_narrow(struct ui *ui, int64_t from, int64_t until);
/* Where a range is set and short calls have no place in it, how short they are; else NULL. */
const char *ui_thinned_below(const struct ui *ui);
bool ui_has_range(const struct ui *ui);
bool ui_has_scope(const struct ui *ui);
/* By a scope, or by hiding. */
bool ui_is_narrowed(const struct ui *ui);
/* If the scope or what is hidden has changed, has every view load again. */
void ui_heed_scope(struct ui *ui);
/* The scope's top-down tree, made when first asked for. */
const struct tree *ui_tree(struct ui *ui);

__attribute__((format(printf, 2, 3))) void ui_say(struct ui *ui, const char *format, ...);
__attribute__((format(printf, 2, 3))) void ui_complain(struct ui *ui, const char *format, ...);
void ui_say_wrapped(struct ui *ui, int step);

/* ui.c: a session on the other trace. It runs from wherever it has been put, and is then freed. */
void ui_open_guest(struct ui *ui, struct ui *guest);
void ui_run_guest(struct ui *ui, struct ui *guest);

/* waiting.c. `other` may be NULL. From now on Esc cancels the queries of both traces. */
void ui_set_other(struct ui *ui, struct db *other);
/* For long loops: shows that we are busy, and gives true once the user cancels or a query fails. */
bool ui_should_stop(struct ui *ui);
/* If a query failed or was cancelled, says why in `error` and lets queries run again. */
bool ui_take_failure(struct ui *ui, struct error *error);
