/* Going from one hit of the search to the next, and saying which of how many it is. The hits are
 * counted while no key is waiting, so that the size of the trace never holds a key up. */
#pragma once

#include "ui/view.h"

/* The number of the nearest thing past `number` that matches, or 0. Things are numbered from 1; a
 * search of all starts from 0, or backwards from INT64_MAX. */
typedef int64_t hit_finder(struct view *view, const struct regex *pattern, int64_t number,
                           int step);

/* All zero while the user is not going through hits. */
struct hits {
    struct view *view;
    hit_finder *find;
    void *context;   /* the finder's own; it is freed with the rest */
    int64_t limit;   /* after a search has wrapped around, the last thing worth a look; else 0 */
    int64_t current; /* 0 if there is none */
    ARRAY(int64_t) counted;
    bool is_counting, is_whole;
    int64_t spent;
    int64_t deadline; /* set while counting, for ui_should_stop */
};

/* The nearest hit past `number`, wrapping around; 0 if there is none. */
int64_t hits_next(struct view *view, hit_finder *find, const struct regex *pattern, int64_t number,
                  int step);
/* Counts on until a key is waiting or the next frame is due. `is_brief` is for just after a key. */
void hits_count(struct ui *ui, bool is_brief);
/* "hit 3 of 57", with a plus while there may be more. Only if there is a current one. */
void hits_add_count(const struct hits *hits, struct line *line);
void hits_forget(struct hits *hits);
