/* Lines made ahead of drawing, for views that are short enough to hold whole. */
#pragma once

#include "ui/view.h"

enum {
    FLOW_GAP = 3 /* cells between the texts that share a row */
};

struct page_value {
    char *name; /* of an argument, or "return"; empty for any other value */
    char *text;
};

struct page_row {
    struct line line;
    int64_t call; /* where Enter leads; 0 for nowhere */
    size_t value; /* from 1; 0 if it shows none */
};

struct page {
    ARRAY(struct page_row) rows;
    ARRAY(struct page_value) values;
    size_t wrapped; /* the first of the rows that were wrapped last */
    const char *title;
    int width, height;
    bool is_of_moment; /* it is about the selected moment, not about totals */
    bool is_cut;       /* the gist leaves out part of a value */
    bool is_full;      /* there is room for everything, not just the gist */
};

/* The state of a view that is a page begins with this. Its list type is page_rows. */
struct page_view {
    struct view view;
    struct page page;
};

extern const struct list_type page_rows;
/* For a page that is read and then closed. */
extern const struct binding page_keys[];

/* Empties the view's page, and gives it. */
struct page *page_begin(struct view *view);
/* Whether the page was last made for the width that the view has now. */
bool page_is_made(struct view *view);
/* Tells the list how many rows there now are. */
void page_end(struct view *view);
void page_rewind(struct view *view);
void page_view_free(struct view *view);

/* A new row, valid until the next is added. */
struct line *page_add(struct page *page, int64_t call);
/* Puts the text after the last row if it fits there, or else on a new one. Empties it. */
void page_flow(struct page *page, struct line *text);
/* Breaks the last row into as many as it needs, the later ones indented. */
void page_wrap(struct page *page, int indent);
/* In a full page, says that the rows that were wrapped last show this value. */
void page_mark_value(struct page *page, struct text name, struct text text);
/* NULL if the cursor is on none. */
const struct page_value *page_cursor_value(struct view *view);
