#include "ui/keys.h"

#include "ui/clock.h"
#include "ui/frame.h"
#include "ui/investigate.h"
#include "ui/list.h"

static const struct binding *find_in(const struct binding *table, const struct event *event)
{
    for (; table && table->keys; table++)
        if (event_is(event, table->keys) || event_is(event, table->opposite))
            return table;
    return NULL;
}

const struct binding *keys_find(const struct view_type *type, const struct event *event)
{
    const struct binding *found = type ? find_in(type->keys, event) : NULL;
    found = !found && type && type->list ? find_in(list_keys, event) : found;
    return found ? found : find_in(global_keys, event);
}

static bool run_binding(struct view *view, const struct event *event)
{
    const struct binding *binding = keys_find(view_is_live(view) ? view->type : NULL, event);
    if (binding)
        binding->run(view, binding->opposite && event_is(event, binding->keys) ? -1 : 1);
    return binding;
}

static void handle_key(struct ui *ui, const struct event *event)
{
    struct view *view = ui_focus(ui);
    if (event->character >= '1' && event->character < '1' + tab_count) {
        ui_show(ui, view_types[event->character - '1']);
        return;
    }
    if (!run_binding(view, event))
        ui_say(ui, "That key does nothing here. ? lists the keys.");
}

static void handle_mouse(struct ui *ui, struct event event)
{
    if (event.kind == EVENT_PRESS && event.y == TABS_ROW && ui->panes[0]->box.y > TABS_ROW) {
        const struct view_type *type = frame_tab_at(ui, event.x);
        if (type)
            ui_show(ui, type);
    }
    for (size_t i = 0; i < ui->pane_count; i++) {
        struct view *view = ui->panes[i];
        if (event.y < view->box.y - 1 || event.y >= view->box.y + view->box.height)
            continue;
        bool had_focus = ui->focus == view->type;
        if (event.kind == EVENT_PRESS || view->type == &details_view)
            ui->focus = event.kind == EVENT_RELEASE ? ui->focus : view->type;
        event.x -= view->box.x;
        event.y -= view->box.y;
        if (!view_is_live(view) || (view->type->mouse && view->type->mouse(view, &event)))
            return;
        if (view->type->list && list_mouse(view, &event) && had_focus)
            run_binding(view, &(struct event){.key = "Enter"});
        return;
    }
}

void keys_handle(struct ui *ui, const struct event *event)
{
    if (event->kind == EVENT_HANGUP)
        ui->is_done = ui->has_quit = true;
    if (event->kind == EVENT_HANGUP || event->kind == EVENT_RESIZE)
        return;
    if (event->kind != EVENT_RELEASE)
        line_clear(&ui->message);
    line_clear(&ui->message_above);
    if (!event_is(event, "n N"))
        hits_forget(&ui->hits);
    if (event->kind == EVENT_KEY)
        handle_key(ui, event);
    else
        handle_mouse(ui, *event);
}

static void add_first_key(struct line *line, const char *keys)
{
    struct text first = text_between(keys, strchrnul(keys, ' '));
    line_add_text(line, theme->key,
                  text_equal(first, TEXT("Left"))    ? TEXT("←")
                  : text_equal(first, TEXT("Right")) ? TEXT("→")
                                                     : first);
}

static void add_hint(struct line *line, const struct binding *binding, int width)
{
    struct line hint = {0};
    add_first_key(&hint, binding->keys);
    if (binding->opposite) {
        line_add(&hint, theme->plain, " ");
        add_first_key(&hint, binding->opposite);
    }
    line_printf(&hint, theme->faint, " %s", binding->hint);
    if (line->cells + hint.cells <= width) {
        line_add_part(line, &hint, 0, width);
        line_add(line, theme->plain, "   ");
    }
    line_free(&hint);
}

static bool is_worth_a_hint(const struct ui *ui, const struct binding *binding)
{
    bool is_log = is_only_logs(ui->summary);
    return binding->hint &&
           (strcmp(binding->keys, "Backspace") || ui->history.count || ui->is_guest) &&
           (strcmp(binding->keys, "r") || (ui->summary->runs && ui->at.view != &runs_view)) &&
           (strcmp(binding->keys, "E") ||
            (ui->summary->system_events && ui->at.view == &output_view)) &&
           (strcmp(binding->keys, "S") ||
            (ui->summary->system_events && ui->at.view != &system_view)) &&
           (strcmp(binding->keys, "Y") ||
            (ui->summary->changes && ui->focus != &variables_view &&
             (ui->at.view == &output_view || ui->at.view->has_variables))) &&
           (strcmp(binding->keys, "&") || (is_log && ui->focus == &output_view)) &&
           (strcmp(binding->keys, "t") || (is_log && ui->summary->threads.count > 1)) &&
           (strcmp(binding->keys, "F") || (ui->can_follow && !ui->is_following)) &&
           (strcmp(binding->keys, "x") || ui_is_narrowed(ui));
}

/* Above the Call pane, Enter leads from a row to the timeline. Logs alone have no calls, and no
 * stderr. */
static bool leads_somewhere(const struct view *view, const struct binding *binding)
{
    if (is_only_logs(view->ui->summary) &&
        (view->type == &output_view || !strcmp(binding->hint, "calls")))
        return false;
    if (strcmp(binding->keys, "Enter") && strcmp(binding->keys, "s"))
        return true;
    return (!view->type->list || (view->list.has_cursor && !view->list.is_dead_end)) &&
           !(view->type->has_details && timeline_view.lacks(view->ui->summary));
}

void keys_add_hints(const struct ui *ui, struct line *line, int width)
{
    struct line last = {0};
    for (const struct binding *binding = global_keys; binding->keys; binding++)
        if (strchr("?q", binding->keys[0]))
            add_hint(&last, binding, width);
    line_cut(&last, width + 3);
    const struct view *view = ui_focus(ui);
    const struct binding *own = view_is_live(view) ? view->type->keys : NULL;
    int room = width - last.cells;
    /* The view's first hint, the general ones, and then the view's others. */
    for (; own && own->keys && (line->cells <= 1 || view->type->hints_first); own++)
        if (own->hint && leads_somewhere(view, own))
            add_hint(line, own, room);
    for (const struct binding *binding = global_keys; binding->keys; binding++)
        if (is_worth_a_hint(ui, binding) && !strchr("?q", binding->keys[0]))
            add_hint(line, binding, room);
    for (; own && own->keys; own++)
        if (own->hint && leads_somewhere(view, own))
            add_hint(line, own, room);
    line_add_part(line, &last, 0, last.cells - 3);
    line_free(&last);
}
