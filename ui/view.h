/* What a view is. The core lays views out, keeps them in step with the selection and the scope,
 * and hands them keys; a view that is a list of rows also gets scrolling and search from it. */
#pragma once

#include "query/frames.h"
#include "ui/screen/paint.h"
#include "ui/screen/terminal.h"

#define UNUSED __attribute__((unused))

struct ui;
struct view;
struct page;
struct value_question;

/* A row of a key table, which also feeds the help and the hints. A table ends with an empty row. */
struct binding {
    const char *keys;     /* names, with spaces between */
    const char *opposite; /* with these, `step` is -1 for `keys` and 1 for them; else it is 1 */
    void (*run)(struct view *view, int step);
    const char *help;
    const char *hint; /* NULL to keep it off the status line */
};

/* Names a row. In a list with a `count`, `id` is the index; the rest is for the view to use. */
struct row {
    int64_t id;
    int64_t kind, lane, call, after;
};

struct list_type {
    /* Adds the row's text, which has `width` cells to fill. */
    void (*format)(struct view *view, struct row row, int width, struct line *line);
    /* Optional: adds the row in full, on up to `most` lines. Without it `format` is given an
     * unbounded line, which is then wrapped. */
    void (*format_whole)(struct view *view, struct row row, int width, size_t most,
                         line_list *lines);
    bool is_tall; /* every row is shown by `format_whole`, and not only the selected one */
    /* For rows that are found as they are needed; NULL if the list has a `count`. Moves to the
     * neighbour, or with `from_edge` to the first row in that direction. */
    bool (*step)(struct view *view, struct row *row, int step, bool from_edge);
    /* For a list whose `count` grows as the cursor nears its end; optional. Adds a row or more, or
     * gives false if there is none. */
    bool (*fetch)(struct view *view);
    void (*heading)(struct view *view, int width, struct line *line); /* optional */
    void (*moved)(struct view *view); /* optional: the user has moved the cursor */
};

struct list {
    int64_t count;
    struct row cursor;
    bool has_cursor;
    bool is_whole;           /* `fetch` has given false */
    bool is_stopped;         /* or the user has stopped it */
    bool is_dead_end;        /* the cursor's row has no call or moment to go to */
    int offset;              /* of the cursor from the first row on screen */
    ARRAY(struct row) shown; /* by line of the screen, so a row that is wrapped repeats */
    struct known_step *known;
};

struct pattern {
    char *typed; /* NULL if there is none */
    struct regex regex;
};

/* Only the name, the size and `list` or `draw` are required. */
struct view_type {
    const char *name;
    size_t size; /* of its state, which begins with a struct view and starts as zero */
    const struct binding *keys;
    const char *related_keys; /* general keys that matter here, for the top of the help */
    const struct list_type *list;
    const struct view_type *above, *below; /* small panes to show with it */
    const struct view_type *parent;        /* whose tab is lit, if it has none itself */
    bool has_details;                      /* the Call pane goes with it */
    bool has_variables; /* and so does the Variables pane, if the trace has any */
    bool has_filter;    /* `load` or `step` heeds `filter` */
    bool draws_title;
    bool is_aside;      /* a pane that shows its cursor only while it has the focus */
    bool follows_picks; /* `follow` also heeds the function that was picked */
    bool hints_first;   /* all its own hints come before the general ones */
    bool ignores_scope; /* so it need not load again when that changes */

    /* Why this trace has nothing for the view, in one line or a few; or NULL. */
    const char *(*lacks)(const struct summary *summary);
    /* The scope or the filter has changed, or it is shown for the first time. */
    void (*load)(struct view *view);
    /* Another view has changed the selection. */
    void (*follow)(struct view *view);
    /* For a list, this comes before its rows are drawn. */
    void (*draw)(struct view *view);
    /* Moves to the next match, wrapping around. Without it a list's rows are searched. */
    bool (*find)(struct view *view, const struct regex *pattern, int step);
    /* Fills the Call pane with something other than the selected call. */
    void (*describe)(struct view *view, struct page *page);
    /* Adds what the copy key takes, and names it: "line". NULL if there is nothing. Without this, a
     * list gives its row and another view the stack. */
    const char *(*copy)(struct view *view, struct buffer *text);
    /* The value under the cursor, for Origin and History. False if there is none. */
    bool (*pick_value)(struct view *view, struct value_question *question);
    /* The place in the source, if it is not that of the selection. */
    struct position (*locate)(struct view *view);
    /* The place is relative to `box`. Gives false to leave the event to the list. */
    bool (*mouse)(struct view *view, const struct event *event);
    /* During a long `load` or `draw`, how many per cent of the trace it has been through. */
    int (*progress)(struct view *view);
    /* Says why a list has no rows. If it adds nothing, the usual words are shown. */
    void (*explain_empty)(struct view *view, struct line *line);
    void (*free)(struct view *view);
};

struct view {
    const struct view_type *type;
    struct ui *ui;
    struct db *db;
    struct box box;   /* below its title */
    struct line note; /* at the right of its title; emptied before `draw` */
    struct list list;
    struct pattern filter;

    /* The core's. */
    bool is_loaded;
    int64_t followed;
    struct error stopped; /* why it is not drawn: a query failed or was cancelled */
};

/* The views with a tab, in the order of their digits, and then the rest. */
extern const struct view_type *const view_types[];
extern const size_t view_type_count, tab_count;

extern const struct view_type output_view, timeline_view, calls_view, tree_view, functions_view,
    flame_view, source_view, lenses_view, lens_view, runs_view, slowest_view, details_view,
    help_view, info_view, variables_view;

/* Loads and follows, if either is due. */
void view_update(struct view *view);
void view_draw(struct view *view);
void view_reload(struct view *view);
void view_free(struct view *view);
/* Whether it has something to show, and so takes keys. */
bool view_is_live(const struct view *view);
/* The start of the row above the view, and all of that row. */
void view_add_title(const struct view *view, const char *title, struct line *line);
void view_paint_title(const struct view *view, const char *title);

/* NULL if there is none. */
const struct regex *pattern_regex(const struct pattern *pattern);
/* An empty text removes it. On failure it stays as it was. */
bool pattern_set(struct pattern *pattern, const char *typed, struct error *error);
void pattern_free(struct pattern *pattern);
/* A NULL pattern passes everything. */
bool passes(const struct regex *pattern, const char *string);
