#include "ui/ui.h"

#include "analysis/step/ending.h"
#include "analysis/step/stepping.h"
#include "base/unicode.h"
#include "query/runs.h"
#include "query/states.h"
#include "src/load/follow.h"
#include "ui/frame.h"
#include "ui/investigate.h"
#include "ui/keys.h"
#include "ui/questions.h"

#include <stdio.h>

enum {
    FOLLOW_CHECK_MS = 40
};

static void make_views(struct ui *ui)
{
    ui->views = xcalloc(view_type_count, sizeof(struct view *));
    for (size_t i = 0; i < view_type_count; i++) {
        ui->views[i] = xcalloc(1, view_types[i]->size);
        *ui->views[i] = (struct view){.type = view_types[i], .ui = ui, .db = ui->db};
    }
}

static const struct view_type *first_view(const struct ui *ui, bool at_end)
{
    struct run_list failed = {0};
    if (!at_end && !ui_has_scope(ui))
        query_failed_runs(ui->db, &failed);
    free(failed.items);
    if (failed.count)
        return &runs_view;
    /* From afar, a timeline of samples is only shading. */
    if (ui->summary->calls == UNKNOWN && !ui->summary->output_lines && !at_end &&
        !tree_view.lacks(ui->summary))
        return &tree_view;
    for (size_t i = 0; i < tab_count; i++)
        if (view_types[i]->lacks && !view_types[i]->lacks(ui->summary))
            return view_types[i];
    return ui->summary->system_events ? &system_view : &info_view;
}

/* The busiest lane of the scope, or the one that ran last. */
static const struct lane *first_lane(const struct ui *ui, const struct scope *scope, bool at_end)
{
    const struct lane *best = NULL;
    for (size_t i = 0; i < ui->summary->lanes.count; i++) {
        const struct lane *lane = &ui->summary->lanes.items[i];
        const struct thread_state *state =
            lane->kind == LANE_MAIN ? NULL : query_thread_state(ui->db, lane->thread);
        if (scope_has_thread(scope, lane->thread) && !(state && state->lane == lane->id) &&
            (!best || (at_end ? lane->call_count && lane->end > best->end
                              : lane->call_count > best->call_count)))
            best = lane;
    }
    return best;
}

static void select_first(struct ui *ui, const struct scope *scope, bool at_end)
{
    const struct lane *lane = first_lane(ui, scope, at_end);
    struct call call = {0};
    bool is_open = at_end && lane && last_call(ui->db, lane, &call) && call.flags & CALL_UNFINISHED;
    if (at_end && (ending_frame(ui->db, scope, &call) ||
                   (!is_open && looked_frame(ui->db, scope, false, &call))))
        lane = db_lane(ui->db, call.lane);
    else if (lane && lane->call_count && !at_end)
        query_call_near(ui->db, lane->id, ui->at.scope.from, 0, &call);
    ui->at.lane = lane ? lane->id : 0;
    ui_select(ui, NULL, call.id, call.start);
    if (at_end) {
        ui_select(ui, NULL, call.id, call.id ? call.end : ui->summary->duration);
        ui->at.line = ui->summary->output_lines;
    }
}

/* Moves the first words to the row above if all would go past `end`. Gives the rest. */
static const char *spill_words(struct ui *ui, const char *words, int end, int room)
{
    struct text head = text_fit(text_of(words), (size_t)MAX(room, 0));
    const char *space = memrchr(head.data, ' ', head.size);
    if ((int)text_width(text_of(words)) <= end || !space)
        return words;
    line_add_text(&ui->message_above, theme->warning, text_between(words, space));
    return space + 1;
}

/* As many as fit whole. The first takes the hints' room, and then a second row. */
static void announce_notices(struct ui *ui)
{
    static const char *const hints[] = {"   i details   ? help   q quit", "   i details   q quit",
                                        "   i details", ""};
    struct line *line = &ui->message;
    int room = paint_screen().width - 1;
    size_t count = ui->summary->notices.count, shown = 0;
    char more[32] = "";
    for (; shown < count; shown++) {
        const struct notice *notice = &ui->summary->notices.items[shown];
        struct label times = format_count(notice->count);
        char rest[sizeof more] = "";
        if (shown + 1 < count)
            snprintf(rest, sizeof rest, "; %zu more", count - shown - 1);
        int end = room - (int)(strlen(": ") + strlen(times.text) + strlen(rest));
        int cells = (int)(strlen("; ") + text_width(text_of(notice->kind)) + strlen(hints[0]));
        if (shown && line->cells + cells > end)
            break;
        line_printf(line, theme->warning, "%s%s", shown ? "; " : "",
                    spill_words(ui, notice->kind, end, room));
        line_cut(line, MAX(end, 1));
        line_printf(line, theme->warning, ": %s", times.text);
        memcpy(more, rest, sizeof more);
    }
    line_add(line, theme->warning, more);
    const char *const *hint = hints;
    while (**hint && line->cells + (int)strlen(*hint) > room)
        hint++;
    line_add(line, theme->faint, count ? *hint : "");
}

static void free_ui(struct ui *ui)
{
    for (size_t i = 0; i < view_type_count; i++)
        view_free(ui->views[i]);
    for (size_t i = 0; i < ui->answers.count; i++)
        free(ui->answers.items[i]);
    for (size_t i = 0; i < ui->globs.count; i++)
        free(ui->globs.items[i]);
    free(ui->globs.items);
    for (size_t i = 0; i < ui->thread_sets.count; i++)
        free(ui->thread_sets.items[i]);
    for (size_t i = 0; i < ui->opened.count; i++)
        db_close(ui->opened.items[i]);
    free(ui->opened.items);
    free(ui->views);
    free(ui->answers.items);
    free(ui->thread_sets.items);
    free(ui->history.items);
    questions_free(ui->questions);
    tree_free(&ui->tree);
    hits_forget(&ui->hits);
    pattern_free(&ui->search);
    line_free(&ui->message);
    line_free(&ui->message_above);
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
    for (size_t i = 0; i < ui->summary->threads.count; i++)
        ui->widest_thread =
            MAX(ui->widest_thread, (int)text_width(text_of(ui->summary->threads.items[i].name)));
    ui->at.scope = scope;
    ui->at.hiding = ui->loaded_hiding = db_hiding(db);
    if (!(ui->summary->measured & 1U << scope.measure))
        ui->at.scope.measure = default_measure(db);
    ui->at.view = ui->focus =
        view && view->lacks && !view->lacks(ui->summary) ? view : first_view(ui, at_end);
    make_views(ui);
    ui_set_other(ui, NULL);
    select_first(ui, &scope, at_end);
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
    while (ui->hits.is_counting && !terminal_is_ready(0)) {
        hits_count(ui, false);
        ui->busy_since = monotonic_now();
        frame_draw(ui, NULL);
    }
    struct event event = terminal_wait();
    ui->busy_since = monotonic_now();
    ui->is_following &= event.kind == EVENT_RESIZE || is_digit(event.key[0]);
    keys_handle(ui, &event);
    report_failure(ui);
    hits_count(ui, true);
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

        frame_draw(guest, NULL);
        take_event(guest);
    }
    ui->is_done = guest->has_quit;
    ui->busy_since = monotonic_now();
    close_ui(guest, ui->other);
    db_hide(ui->db, ui->at.hiding);
    db_hide(ui->other, ui->at.hiding);
    ui_set_other(ui, ui->other);
}

/* Threads may be numbered afresh in a newer reading of a recording. 0 if it lacks this one. */
static uint32_t same_thread(const struct ui *ui, const struct thread *old)
{
    for (size_t i = 0; i < ui->summary->threads.count; i++) {
        const struct thread *thread = &ui->summary->threads.items[i];
        if (!strcmp(thread->pid, old->pid) && !strcmp(thread->tid, old->tid))
            return thread->id;
    }
    return 0;
}

/* Hands on what the user has set up, but for a range: the point is to see the latest. */
static void inherit(struct ui *ui, struct ui *old)
{
    bool *threads = old->at.scope.threads ? ui_new_thread_set(ui) : NULL;
    for (uint32_t id = 1; threads && id <= old->summary->threads.count; id++)
        if (old->at.scope.threads[id])
            threads[same_thread(ui, db_thread(old->db, id))] = true;
    ui->at.scope.threads = threads;
    ui->at.scope.function = old->at.scope.function;
    ui->is_maximised = old->is_maximised;
    ui->wrapping = old->wrapping;
    ui->search = old->search;
    old->search.typed = NULL;
    for (size_t i = 0; i < view_type_count; i++) {
        ui->views[i]->filter = old->views[i]->filter;
        old->views[i]->filter.typed = NULL;
    }
    for (size_t i = 0; i < old->answers.count; i++)
        *ARRAY_ADD(ui->answers) = xstrdup(old->answers.items[i]);
    struct scope lanes = ui->at.scope;
    if (old->at.lane)
        lanes.only_thread =
            same_thread(ui, db_thread(old->db, db_lane(old->db, old->at.lane)->thread));
    select_first(ui, &lanes, true);
    if (!(ui->at.call.flags & CALL_UNFINISHED))
        select_first(ui, &ui->at.scope, true);
}

/* Gives whether there is news to draw. */
static bool catch_up(struct ui *ui, struct follower *follower, const struct db *callers)
{
    struct error error = {0};
    struct db *newer = follower_poll(follower, &error);
    if (newer) {
        struct ui old = *ui;
        db_hide(newer, old.at.hiding);
        open_ui(ui, newer, (struct scope){.until = INT64_MAX, .measure = old.at.scope.measure},
                old.at.view, true);
        inherit(ui, &old);
        close_ui(&old, callers);
        line_clear(&ui->message);
        line_clear(&ui->message_above);
    }
    ui->can_follow = follower->recording;
    ui->is_following = ui->can_follow && !failed(&error);
    if (failed(&error))
        ui_complain(ui, "%s", error.message);
    else if (!ui->can_follow)
        ui_say(ui, "The recording has ended.");
    return newer || !ui->is_following;
}

/* Until there is news or a key. Gives whether there is news. */
static bool follow(struct ui *ui, struct follower *follower, const struct db *callers)
{
    while (ui->is_following && !terminal_is_ready(FOLLOW_CHECK_MS))
        if (catch_up(ui, follower, callers))
            return true;
    if (!ui->is_following)
        follower_rest(follower);
    return false;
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
    struct follower follower = {.recording = options->recording, .name = db_name(db)};
    ui.can_follow = ui.is_following = options->recording;
    if (ui.is_following)
        ui_say(&ui, "Following. A key other than a digit holds the view, and F goes on.");
    while (!ui.is_done) {
        report_failure(&ui);
        frame_draw(&ui, NULL);
        if (!follow(&ui, &follower, db))
            take_event(&ui);
    }
    follower_rest(&follower);
    close_ui(&ui, db);
    terminal_stop();
    return true;
}
