#include "ui/ui.h"

#include "ui/frame.h"
#include "ui/investigate.h"
#include "ui/keys.h"

enum {
    FOLLOW_INTERVAL_MS = 500
};

static void make_views(struct ui *ui)
{
    ui->views = xcalloc(view_type_count, sizeof(struct view *));
    for (size_t i = 0; i < view_type_count; i++) {
        ui->views[i] = xcalloc(1, view_types[i]->size);
        *ui->views[i] = (struct view){.type = view_types[i], .ui = ui, .db = ui->db};
    }
}

static const struct view_type *first_view(const struct ui *ui)
{
    for (size_t i = 0; i < tab_count; i++)
        if (view_types[i]->lacks && !view_types[i]->lacks(ui->summary))
            return view_types[i];
    return &info_view;
}

/* The busiest lane of the scope, or the one that ran last. */
static const struct lane *first_lane(const struct ui *ui, bool at_end)
{
    const struct lane *best = NULL;
    for (size_t i = 0; i < ui->summary->lanes.count; i++) {
        const struct lane *lane = &ui->summary->lanes.items[i];
        if (scope_has_thread(&ui->at.scope, lane->thread) &&
            (!best || (at_end ? lane->call_count && lane->end > best->end
                              : lane->call_count > best->call_count)))
            best = lane;
    }
    return best;
}

/* The innermost call that never ended, or else the last outermost one. */
static void find_last_call(struct db *db, const struct lane *lane, struct call *call)
{
    struct call_list stack = {0};
    query_stack(db, lane->first_call + lane->call_count - 1, &stack);
    for (size_t i = 0; i < stack.count; i++)
        if (!i || stack.items[i].flags & CALL_UNFINISHED)
            *call = stack.items[i];
    free(stack.items);
}

static void select_first(struct ui *ui, bool at_end)
{
    const struct lane *lane = first_lane(ui, at_end);
    struct call call = {0};
    if (lane && lane->call_count && at_end)
        find_last_call(ui->db, lane, &call);
    else if (lane && lane->call_count)
        query_call_near(ui->db, lane->id, ui->at.scope.from, 0, &call);
    ui->at.lane = lane ? lane->id : 0;
    ui_select(ui, NULL, call.id, call.start);
    if (at_end) {
        ui_select(ui, NULL, call.id, call.id ? call.end : ui->summary->duration);
        ui->at.line = ui->summary->output_lines;
    }
}

static void announce_notices(struct ui *ui)
{
    for (size_t i = 0; i < ui->summary->notices.count; i++) {
        const struct notice *notice = &ui->summary->notices.items[i];
        line_printf(&ui->message, theme->warning, "%s%s: %s", i ? "; " : "", notice->kind,
                    format_count(notice->count).text);
    }
    static const char hints[] = "   i details   ? help   q quit";
    line_cut(&ui->message, paint_screen().width - (int)sizeof hints - 1);
    if (ui->message.cells)
        line_add(&ui->message, theme->faint, hints);
}

static void free_ui(struct ui *ui)
{
    for (size_t i = 0; i < view_type_count; i++)
        view_free(ui->views[i]);
    for (size_t i = 0; i < ui->answers.count; i++)
        free(ui->answers.items[i]);
    for (size_t i = 0; i < ui->thread_sets.count; i++)
        free(ui->thread_sets.items[i]);
    for (size_t i = 0; i < ui->opened.count; i++)
        db_close(ui->opened.items[i]);
    free(ui->opened.items);
    free(ui->views);
    free(ui->answers.items);
    free(ui->thread_sets.items);
    free(ui->history.items);
    tree_free(&ui->tree);
    pattern_free(&ui->search);
    line_free(&ui->message);
}

static void report_failure(struct ui *ui)
{
    struct error error = {0};
    if (ui_take_failure(ui, &error))
        ui_complain(ui, "%s", error.message);
}

static void open_ui(struct ui *ui, struct db *db, struct scope scope, const struct view_type *view,
                    bool at_end)
{
    *ui = (struct ui){.db = db, .summary = db_summary(db), .busy_since = monotonic_now()};
    ui->at.scope = scope;
    if (!(ui->summary->measured & 1U << scope.measure))
        ui->at.scope.measure = default_measure(db);
    ui->at.view = ui->focus =
        view && view->lacks && !view->lacks(ui->summary) ? view : first_view(ui);
    make_views(ui);
    ui_set_other(ui, NULL);
    select_first(ui, at_end);
    announce_notices(ui);
}

static void close_ui(struct ui *ui, const struct db *callers)
{
    db_on_wait(ui->db, NULL, NULL);
    if (ui->other)
        db_on_wait(ui->other, NULL, NULL);
    free_ui(ui);
    if (ui->db != callers)
        db_close(ui->db);
}

static void take_event(struct ui *ui)
{
    struct event event = terminal_wait();
    ui->busy_since = monotonic_now();
    ui->is_following &= event.kind == EVENT_RESIZE || is_digit(event.key[0]);
    keys_handle(ui, &event);
}

void ui_open_guest(struct ui *ui, struct ui *guest)
{
    open_ui(guest, ui->other, (struct scope){.until = INT64_MAX, .measure = ui->at.scope.measure},
            NULL, false);
    ui_set_other(guest, ui->db);
    guest->is_guest = true;
}

void ui_run_guest(struct ui *ui, struct ui *guest)
{
    guest->history.count = 0;
    line_clear(&guest->message);
    ui_say(guest, "This is the other trace. Backspace leads back to the diff.");
    while (!guest->is_done) {
        report_failure(guest);
        frame_draw(guest, NULL);
        take_event(guest);
    }
    ui->is_done = guest->has_quit;
    ui->busy_since = monotonic_now();
    close_ui(guest, ui->other);
    ui_set_other(ui, ui->other);
}

/* Gives how many milliseconds to rest before the next, so as to leave the program most of the
 * machine. Threads may be numbered afresh, so the scope is not kept. */
static int catch_up(struct ui *ui, const struct ui_options *options, const struct db *callers)
{
    int64_t start = monotonic_now();
    struct db *newer = options->newer(options->context);
    if (newer) {
        struct scope scope = {.until = INT64_MAX, .measure = ui->at.scope.measure};
        const struct view_type *view = ui->at.view;
        close_ui(ui, callers);
        open_ui(ui, newer, scope, view, true);
    }
    ui->can_follow = ui->is_following = newer;
    line_clear(&ui->message);
    ui_say(ui, newer ? "Following; a key other than a digit holds the view, and F goes on"
                     : "The recording has ended");
    return (int)MAX(FOLLOW_INTERVAL_MS, 4 * (monotonic_now() - start) / MILLISECOND);
}

bool ui_run(struct db *db, const struct ui_options *options, struct error *error)
{
    if (!terminal_start(!options->no_mouse, error))
        return false;
    paint_start(options->ascii);
    struct ui ui;
    open_ui(&ui, db, options->scope, NULL, options->at_end);
    if (options->other) {
        ui_set_other(&ui, options->other == db ? NULL : options->other);
        show_diff(&ui, options->other, options->diff);
    }
    ui.can_follow = ui.is_following = options->newer;
    for (int rest_ms = FOLLOW_INTERVAL_MS; !ui.is_done;) {
        report_failure(&ui);
        frame_draw(&ui, NULL);
        if (ui.is_following && !terminal_is_ready(rest_ms)) {
            rest_ms = catch_up(&ui, options, db);
            continue;
        }
        take_event(&ui);
    }
    close_ui(&ui, db);
    terminal_stop();
    return true;
}
