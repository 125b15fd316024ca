#include "ui/view.h"

#include "base/pattern.h"
#include "query/output.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/questions.h"

const struct view_type *const view_types[] = {
    &output_view,    &timeline_view, &calls_view,     &tree_view,    &functions_view,
    &flame_view,     &source_view,   &lenses_view,    &lens_view,    &runs_view,
    &slowest_view,   &details_view,  &info_view,      &help_view,    &step_view,
    &findings_view,  &diff_view,     &timing_view,    &why_not_view, &sql_view,
    &bookmarks_view, &system_view,   &variables_view, &history_view, &origin_view,
};
const size_t view_type_count = COUNT_OF(view_types), tab_count = 8;

static const char *lacks(const struct view *view)
{
    return view->type->lacks ? view->type->lacks(view->ui->summary) : NULL;
}

bool view_is_live(const struct view *view)
{
    return !lacks(view) && !failed(&view->stopped);
}

/* Running the query again for every frame would leave no way out of a slow or failing one. */
static void stop_on_failure(struct view *view)
{
    if (ui_take_failure(view->ui, &view->stopped))
        view->is_loaded = false;
}

void view_reload(struct view *view)
{
    view->is_loaded = false;
    view->stopped.message[0] = '\0';
}

void view_update(struct view *view)
{
    const struct place *at = &view->ui->at;
    ui_heed_scope(view->ui);
    if (!view_is_live(view))
        return;
    if (!view->is_loaded) {
        view->is_loaded = true;
        view->list.is_whole = view->list.is_stopped = false;
        list_changed(view);
        if (view->type->load)
            view->type->load(view);
    }
    int64_t latest = view->type->follows_picks && at->pick ? at->pick : at->selection;
    if (view->followed != latest && view->type->follow && !db_error(view->db))
        view->type->follow(view);
    view->followed = latest;
    stop_on_failure(view);
}

void view_add_title(const struct view *view, const char *title, struct line *line)
{
    line_add(line, theme->rule, "─ ");
    line_printf(line, view == ui_focus(view->ui) ? theme->key : theme->faint, "%s ", title);
    if (view->filter.typed) {
        line_printf(line, theme->hit, " & %s ", view->filter.typed);
        line_add(line, theme->plain, " ");
    }
}

void view_paint_title(const struct view *view, const char *title)
{
    struct line line = {0};
    int width = view->box.width;
    view_add_title(view, title, &line);
    if (view->note.cells && line.cells + view->note.cells + 4 <= width) {
        line_fill(&line, theme->rule, U'─', width - view->note.cells - 3);
        line_add(&line, theme->plain, " ");
        line_add_part(&line, &view->note, 0, width);
        line_add(&line, theme->plain, " ");
    }
    line_fill(&line, theme->rule, U'─', width);
    paint_line(view->box.y - 1, view->box.x, &line);
    line_free(&line);
}

static void paint_excuse(const struct view *view)
{
    struct line line = {0};
    const char *lack = lacks(view);
    int top = view->box.height > 2;
    struct box box = {view->box.x + LIST_MARGIN, view->box.y + top,
                      MAX(view->box.width - LIST_MARGIN, 1), view->box.height - top};
    line_resize(&line, view->box.width); /* over what was drawn before a query failed */
    for (int y = 0; y < view->box.height; y++)
        paint_line(view->box.y + y, view->box.x, &line);
    do {
        int size = lack ? (int)strcspn(lack, "\n") : 0;
        line_clear(&line);
        if (lack)
            line_printf(&line, theme->faint, "%.*s", size, lack);
        else
            line_printf(&line, theme->warning, "%s. Ctrl-L tries again.", view->stopped.message);
        int rows = paint_wrapped(box, &line);
        box.y += rows;
        box.height -= rows;
        lack = lack && lack[size] ? lack + size + 1 : NULL;
    } while (lack);
    line_free(&line);
}

void view_draw(struct view *view)
{
    line_clear(&view->note);
    if (view_is_live(view)) {
        if (view->type->list)
            list_settle(view);
        if (view->type->draw)
            view->type->draw(view);
        if (view->type->list)
            list_draw(view);
        stop_on_failure(view);
    }
    if (!view_is_live(view))
        paint_excuse(view);
    if (!view_is_live(view) || !view->type->draws_title)
        view_paint_title(view, view->type->name);
}

void view_free(struct view *view)
{
    if (view->type->free)
        view->type->free(view);
    list_free(&view->list);
    line_free(&view->note);
    pattern_free(&view->filter);
    free(view);
}

const struct regex *pattern_regex(const struct pattern *pattern)
{
    return pattern->typed ? &pattern->regex : NULL;
}

bool pattern_set(struct pattern *pattern, const char *typed, struct error *error)
{
    struct regex regex;
    if (*typed && !compile_pattern(&regex, typed, error))
        return false;
    pattern_free(pattern);
    if (*typed)
        *pattern = (struct pattern){xstrdup(typed), regex};
    return true;
}

void pattern_free(struct pattern *pattern)
{
    if (pattern->typed)
        regex_free(&pattern->regex);
    free(pattern->typed);
    pattern->typed = NULL;
}

bool passes(const struct regex *pattern, const char *string)
{
    return !pattern || pattern_matches(pattern, string);
}
