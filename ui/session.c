#include "ui/session.h"

#include <limits.h>

enum {
    MOST_HISTORY = 1000
};

struct view *ui_view(const struct ui *ui, const struct view_type *type)
{
    size_t i = 0;
    while (view_types[i] != type)
        i++;
    return ui->views[i];
}

struct view *ui_focus(const struct ui *ui)
{
    return ui_view(ui, ui->focus);
}

void ui_select(struct ui *ui, struct view *by, int64_t call, int64_t moment)
{
    struct place *at = &ui->at;
    if (call && query_call(ui->db, query_shown_call(ui->db, call), &at->call))
        at->lane = at->call.lane;
    else
        at->call = (struct call){0};
    at->moment = moment;
    at->line = at->instant = at->hit = at->system_event = at->pick = 0;
    at->top = (struct stack_moment){0};
    at->has_point = false;
    at->selection = ++ui->selections;
    ui->has_moved = at->selection != FIRST_SELECTION;
    if (by)
        by->followed = at->selection;
}

void ui_select_own(struct ui *ui, struct view *by, struct stack_moment moment, enum deed deed)
{
    struct call own = {0};
    query_own_call(ui->db, moment.call, deed, &own);
    ui_select(ui, by, own.id, moment.time);
    ui->at.top = moment;
}

static struct stack_moment selected_moment(const struct ui *ui)
{
    const struct place *at = &ui->at;
    struct call inner = at->call;
    if (at->top.call)
        return at->top;
    if (at->moment > inner.start && at->moment < inner.end)
        query_call_at(ui->db, inner.lane, at->moment, INT_MAX, &inner);
    return (struct stack_moment){inner.id, at->moment > at->call.start ? at->moment : UNKNOWN, 0,
                                 0};
}

struct position ui_position(const struct ui *ui, const struct call *frame)
{
    return query_position_at(ui->db, frame, selected_moment(ui));
}

void ui_select_hit(struct ui *ui, const struct hit *hit)
{
    ui_select(ui, NULL, hit->call, hit->time);
    ui->at.hit = hit->id;
    ui->at.lane = hit->lane;
}

void ui_select_change(struct ui *ui, struct view *by, const struct change *change)
{
    struct hit hit;
    ui_select(ui, by, change->call, change->time);
    ui->at.lane = change->lane;
    ui->at.point = point_after(change);
    ui->at.has_point = true;
    if (query_own_hit_up_to(ui->db, &ui->at.call, change->after_hit, &hit))
        ui->at.hit = hit.id;
    else if (change->call)
        ui_select(ui, by, change->call, ui->at.call.start);
}

void ui_select_frame(struct ui *ui, int64_t call)
{
    struct stack_moment top = selected_moment(ui);
    struct point point = ui_point(ui);
    ui_select(ui, NULL, call, ui->at.moment);
    ui->at.top = top;
    ui->at.point = point;
    ui->at.has_point = true;
}

int64_t ui_frame_beside(const struct ui *ui, int step)
{
    struct call call = {.parent = selected_moment(ui).call};
    if (step < 0)
        return ui->at.call.parent;
    while (call.parent > ui->at.call.id && query_call(ui->db, call.parent, &call))
        continue;
    return call.parent == ui->at.call.id ? call.id : 0;
}

bool ui_stop(const struct ui *ui, const struct call *frame, struct stop *stop)
{
    *stop = (struct stop){STOP_LINE, .call = *frame};
    return (query_hit(ui->db, ui->at.hit, &stop->hit) && stop->hit.call == frame->id) ||
           stop_at(ui->db, frame->id, ui->at.moment, stop);
}

struct point ui_point(const struct ui *ui)
{
    const struct place *at = &ui->at;
    struct hit hit;
    if (at->has_point)
        return at->point;
    if (!ui->summary->changes || !at->lane)
        return (struct point){at->moment, 0};
    if (query_hit(ui->db, at->hit, &hit))
        return point_at_hit(ui->db, &hit);
    return at->call.id && at->moment <= at->call.start ? point_at_entry(ui->db, &at->call)
           : at->call.id && at->moment >= at->call.end
               ? point_at_return(ui->db, &at->call)
               : point_at_time(ui->db, at->lane, at->moment);
}

void ui_pick(struct ui *ui, struct view *by, uint32_t function, uint32_t node)
{
    ui->at.pick = ++ui->selections;
    ui->at.function = function;
    ui->at.node = node;
    if (by)
        by->followed = ui->at.pick;
}

uint32_t ui_current_function(const struct ui *ui)
{
    return ui->at.pick ? ui->at.function : ui->has_moved ? ui->at.call.function : 0;
}

void ui_remember(struct ui *ui)
{
    if (ui->history.count == MOST_HISTORY)
        memmove(ui->history.items, ui->history.items + 1, --ui->history.count * sizeof ui->at);
    *ARRAY_ADD(ui->history) = ui->at;
}

void ui_go_back(struct ui *ui)
{
    enum measure measure = ui->at.scope.measure;
    ui->at = ui->history.items[--ui->history.count];
    ui->at.scope.measure = measure;
    ui->focus = ui->at.view;
}

void ui_show(struct ui *ui, const struct view_type *type)
{
    if (ui->at.view != type)
        ui_remember(ui);
    ui->at.view = ui->focus = type;
}

void ui_show_afresh(struct ui *ui, const struct view_type *type)
{
    struct view *view = ui_view(ui, type);
    ui_show(ui, type);
    view->list.cursor.id = view->list.count = view->list.offset = 0;
    view->list.has_cursor = false;
    view_reload(view);
}

void ui_set_window(struct ui *ui, int64_t from, int64_t span)
{
    int64_t whole = MAX(ui->summary->duration, 1);
    span = MIN(MAX(span, SHORTEST_WINDOW), whole);
    ui->at.window_from = MAX(0, MIN(from, whole - span));
    ui->at.window_until = ui->at.window_from + span;
    ui->at.window_selection = ui->at.selection;
}

void ui_fit_window(struct ui *ui, int room)
{
    const struct place *at = &ui->at;
    int64_t whole = ui->summary->duration;
    int64_t start = at->call.id ? at->call.start : at->moment;
    int64_t length = at->call.id ? at->call.end - start : 0;
    /* What has no length of its own is shown among its neighbours. */
    int64_t span = !length                 ? whole / MAX(ui->summary->call_rows / 16, 1)
                   : length > whole / room ? whole
                                           : length * room;
    span = MAX(span, SHORTEST_WINDOW);
    ui_set_window(ui, start - (span - length) / 2, span);
}

static void show_on_timeline(struct ui *ui)
{
    ui->at.view = ui->focus = &timeline_view;
    ui_fit_window(ui, 2);
}

void ui_go_to_selection(struct ui *ui)
{
    const char *lack = timeline_view.lacks(ui->summary);
    if (lack) {
        ui_say(ui, "%s", lack);
        return;
    }
    ui_remember(ui);
    show_on_timeline(ui);
}

void ui_go_to_call(struct ui *ui, int64_t call)
{
    struct call found;
    if (!query_call(ui->db, call, &found))
        return;
    ui_remember(ui);
    ui_select(ui, NULL, call, found.start);
    show_on_timeline(ui);
}

void ui_go_to_frame(struct ui *ui, int64_t call)
{
    struct stack_moment top = selected_moment(ui);
    int64_t moment = ui->at.moment, line = ui->at.line;
    ui_go_to_call(ui, call);
    if (top.call < ui->at.call.id || top.call > ui->at.call.id + ui->at.call.descendants)
        return;
    ui->at.top = top;
    ui->at.moment = moment;
    ui->at.line = line;
}

bool *ui_new_thread_set(struct ui *ui)
{
    return *ARRAY_ADD(ui->thread_sets) = xcalloc(ui->summary->threads.count + 1, sizeof(bool));
}

void ui_narrow(struct ui *ui, int64_t from, int64_t until)
{
    ui_remember(ui);
    ui->at.scope.from = from;
    ui->at.scope.until = MAX(until, from + 1);
    if (ui_thinned_below(ui))
        ui_complain(ui, "Narrowed, but figures for a range leave out calls under %s. x widens.",
                    ui_thinned_below(ui));
    else
        ui_say(ui, "Every view is narrowed to this range. x widens them again.");
}

const char *ui_thinned_below(const struct ui *ui)
{
    return ui_has_range(ui) ? db_property(ui->db, "min_duration") : NULL;
}

bool ui_has_range(const struct ui *ui)
{
    return ui->at.scope.from > 0 || ui->at.scope.until < INT64_MAX;
}

bool ui_has_scope(const struct ui *ui)
{
    return ui_has_range(ui) || ui->at.scope.threads || ui->at.scope.function || ui->at.scope.run;
}

bool ui_is_narrowed(const struct ui *ui)
{
    return ui_has_scope(ui) || hides_any(ui->at.hiding);
}

static bool same_scope(const struct scope *a, const struct scope *b)
{
    return a->from == b->from && a->until == b->until && a->threads == b->threads &&
           a->function == b->function && a->measure == b->measure && a->run == b->run;
}

/* Gives whether it had changed. */
static bool heed_hiding(struct ui *ui)
{
    struct place *at = &ui->at;
    if (at->hiding.globs == ui->loaded_hiding.globs &&
        at->hiding.libraries == ui->loaded_hiding.libraries &&
        at->hiding.recursion == ui->loaded_hiding.recursion)
        return false;
    db_hide(ui->db, ui->loaded_hiding = at->hiding);
    if (ui->other)
        db_hide(ui->other, at->hiding);
    query_call(ui->db, query_shown_call(ui->db, at->call.id), &at->call);
    at->selection = ++ui->selections;
    at->node = 0;
    hits_forget(&ui->hits);
    return true;
}

void ui_heed_scope(struct ui *ui)
{
    bool hides_anew = heed_hiding(ui);
    if (!hides_anew && same_scope(&ui->loaded_scope, &ui->at.scope))
        return;
    ui->loaded_scope = ui->at.scope;
    ui->has_tree = false;
    for (size_t i = 0; i < view_type_count; i++)
        if (hides_anew || !view_types[i]->ignores_scope)
            view_reload(ui->views[i]);
}

const struct tree *ui_tree(struct ui *ui)
{
    if (!ui->has_tree) {
        tree_free(&ui->tree);
        ui->tree = (struct tree){0};
        query_greatest_paths(ui->db, &ui->at.scope, MOST_PATHS, &ui->tree);
        ui->has_tree = !db_error(ui->db);
        if (!ui->tree.nodes.count)
            *ARRAY_ADD(ui->tree.nodes) = (struct tree_node){.depth = -1};
    }
    return &ui->tree;
}

__attribute__((format(printf, 3, 0))) static void set_message(struct ui *ui, struct style style,
                                                              const char *format, va_list arguments)
{
    struct buffer text = {0};
    buffer_vprintf(&text, format, arguments);
    line_clear(&ui->message);
    line_clear(&ui->message_above);
    line_add_text(&ui->message, style, buffer_text(&text));
    buffer_free(&text);
}

void ui_say(struct ui *ui, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(ui, theme->plain, format, arguments);
    va_end(arguments);
}

void ui_complain(struct ui *ui, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(ui, theme->warning, format, arguments);
    va_end(arguments);
}

void ui_say_wrapped(struct ui *ui, int step)
{
    ui_say(ui, "No more, so the search went on from the %s.", step > 0 ? "start" : "end");
}
