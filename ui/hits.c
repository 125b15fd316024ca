#include "ui/hits.h"

#include "ui/list.h"
#include "ui/session.h"

#define BRIEF_COUNT (3 * MILLISECOND)
#define FRAME_INTERVAL (100 * MILLISECOND)
#define LONGEST_COUNT (20 * SECOND)

enum {
    MOST_COUNTED = 1000000
};

/* Which hit the current one is; 0 if the count has not come to it. */
static int64_t rank(const struct hits *hits)
{
    size_t low = 0, high = hits->counted.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (hits->counted.items[middle] < hits->current)
            low = middle + 1;
        else
            high = middle;
    }
    return low < hits->counted.count ? (int64_t)low + 1 : 0;
}

void hits_add_count(const struct hits *hits, struct line *line)
{
    int64_t count = (int64_t)hits->counted.count, which = rank(hits);
    if (which)
        line_printf(line, theme->accent, " hit %s of %s%s ", format_count(which).text,
                    format_count(count).text, hits->is_whole ? "" : "+");
    else if (hits->is_counting)
        line_add(line, theme->faint, " counting hits… ");
    else
        line_printf(line, theme->accent, " %s+ hits ", format_count(count + 1).text);
}

int64_t hits_next(struct view *view, hit_finder *find, const struct regex *pattern, int64_t number,
                  int step)
{
    struct hits *hits = &view->ui->hits;
    int64_t found = find(view, pattern, number, step);
    hits->limit = MAX(number, 1);
    if (!found && (found = find(view, pattern, step > 0 ? 0 : INT64_MAX, step)))
        ui_say_wrapped(view->ui, step);
    hits->limit = 0;
    hits->view = view;
    hits->find = find;
    hits->current = found;
    hits->is_counting = found && !hits->is_whole;
    return found;
}

void hits_count(struct ui *ui, bool is_brief)
{
    struct hits *hits = &ui->hits;
    if (!hits->is_counting)
        return;
    int64_t start = monotonic_now(), found = 0;
    hits->deadline = start + (is_brief ? BRIEF_COUNT : LONGEST_COUNT - hits->spent);
    while (hits->counted.count < MOST_COUNTED && !ui_should_stop(ui) &&
           (found = hits->find(hits->view, pattern_regex(&ui->search),
                               hits->counted.count ? *ARRAY_LAST(hits->counted) : 0, 1))) {
        *ARRAY_ADD(hits->counted) = found;
        if (monotonic_now() - start > FRAME_INTERVAL)
            break;
    }
    bool has_failed = !ui->is_cancelled && db_error(ui->db);
    bool is_at_end = !ui_take_failure(ui, &(struct error){0}) && !found;
    hits->deadline = 0;
    hits->spent += monotonic_now() - start;
    hits->is_whole = is_at_end && hits->counted.count < MOST_COUNTED && !list_has_more(hits->view);
    hits->is_counting = !is_at_end && !has_failed && hits->spent < LONGEST_COUNT;
}

void hits_forget(struct hits *hits)
{
    free(hits->counted.items);
    free(hits->context);
    *hits = (struct hits){0};
}
