/* What the keys that work everywhere do. */
#include "query/output.h"
#include "ui/clock.h"
#include "ui/frame.h"
#include "ui/hiding.h"
#include "ui/investigate.h"
#include "ui/keys.h"
#include "ui/list.h"
#include "ui/outside.h"
#include "ui/parts.h"
#include "ui/prompt.h"
#include "ui/questions.h"

#include <limits.h>

static void change_pane(struct view *view, int step)
{
    struct ui *ui = view->ui;
    /* Go by the usual layout: a pane that has grown may have pushed the next one out. */
    bool was_maximised = ui->is_maximised;
    ui->is_maximised = false;
    ui->focus = ui->at.view;
    frame_lay_out(ui);
    ui->is_maximised = was_maximised;
    for (size_t i = 0; i < ui->pane_count; i++)
        if (ui->panes[i] == view)
            ui->focus = ui->panes[(i + ui->pane_count + step) % ui->pane_count]->type;
}

static void maximise(struct view *view, int step UNUSED)
{
    view->ui->is_maximised = !view->ui->is_maximised;
}

static void go_back(struct view *view, int step UNUSED)
{
    if (view->ui->history.count)
        ui_go_back(view->ui);
    else if (view->ui->is_guest)
        view->ui->is_done = true;
    else
        ui_say(view->ui, "This is where you began.");
}

static void find_again(struct view *view, int step)
{
    struct ui *ui = view->ui;
    const struct regex *pattern = pattern_regex(&ui->search);
    if (!pattern) {
        ui_say(ui, "Nothing to search for yet. / asks for a pattern.");
    } else if (!view_is_live(view) ||
               !(view->type->find ? view->type->find : list_find)(view, pattern, step)) {
        ui_complain(ui, "No match for %s", ui->search.typed);
        hits_forget(&ui->hits);
    }
}

static void find_next(struct view *view, int step)
{
    find_again(view, -step);
}

/* Marking the last search's matches may be what stopped the view. */
static void resume_if_stopped(struct view *view)
{
    if (view->ui->search.typed && failed(&view->stopped)) {
        pattern_free(&view->ui->search);
        view_reload(view);
        view_update(view);
    }
}

static void search(struct view *view, int step UNUSED)
{
    struct error error = {0};
    const char *typed = prompt_ask(view->ui, "/", "");
    if (typed && *typed)
        resume_if_stopped(view);
    if (typed && *typed && !pattern_set(&view->ui->search, typed, &error))
        ui_complain(view->ui, "%s", error.message);
    else if (typed)
        find_again(view, 1);
}

static void filter(struct view *view, int step UNUSED)
{
    struct error error = {0};
    if (!view->type->has_filter) {
        ui_say(view->ui, "This view has no filter. / searches it.");
        return;
    }
    const char *typed = prompt_ask(view->ui, "&", view->filter.typed);
    if (typed && !pattern_set(&view->filter, typed, &error))
        ui_complain(view->ui, "%s", error.message);
    else if (typed)
        view_reload(view);
}

static void drop_patterns(struct view *view, int step UNUSED)
{
    if (view->filter.typed)
        view_reload(view);
    pattern_free(&view->filter);
    resume_if_stopped(view);
    pattern_free(&view->ui->search);
    view->ui->focus = view->ui->at.view;
}

static void go_to_output(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    if (!ui->summary->output_lines) {
        const char *lack = output_view.lacks(ui->summary);
        ui_say(ui, "%.*s", (int)strcspn(lack, "\n"), lack);
        return;
    }
    ui_show(ui, &output_view);
    if (!ui->at.line && ui->at.call.id && !query_line_of_call(ui->db, &ui->at.call))
        ui_say(ui, "That call printed nothing. This is the output at its time.");
}

static void go_to_time(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    struct error error = {0};
    if (!has_clock(ui) || !ui->summary->duration) {
        ui_say(ui, "This trace has no times.");
        return;
    }
    const char *typed = prompt_ask(ui, "Go to time (1.5s, 20ms, 13:34:15): ", "");
    int64_t time = 0;
    if (!typed || !*typed)
        return;
    if (parse_moment(ui->db, typed, &time, &error) && (time < 0 || time > ui->summary->duration))
        error_set(&error, "The trace runs from 0 to %s",
                  format_duration(ui->summary->duration).text);
    if (failed(&error)) {
        ui_complain(ui, "%s", error.message);
        return;
    }
    struct call call = {0};
    if (ui->at.lane && !query_call_at(ui->db, ui->at.lane, time, INT_MAX, &call))
        query_call_near(ui->db, ui->at.lane, time, INT_MAX, &call);
    ui_remember(ui);
    ui_select(ui, NULL, call.start <= time && time <= call.end ? call.id : 0, time);
}

static void mark_call(struct view *view, int step UNUSED)
{
    const struct call *call = &view->ui->at.call;
    if (call->id)
        ui_narrow(view->ui, call->start, call->end);
    else
        ui_say(view->ui, "No call is selected.");
}

static void mark_edge(struct view *view, int step)
{
    struct ui *ui = view->ui;
    const struct place *at = &ui->at;
    if (!ui->summary->duration) {
        ui_say(ui, "This trace has no times.");
    } else if (step < 0) {
        ui_narrow(ui, at->moment, at->scope.until > at->moment ? at->scope.until : INT64_MAX);
    } else {
        bool is_whole_call = at->call.id && !at->line && at->moment == at->call.start;
        int64_t until = is_whole_call ? MAX(at->call.end, at->moment + 1) : at->moment + 1;
        ui_narrow(ui, at->scope.from < until ? at->scope.from : 0, until);
    }
}

static void mark_thread(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    if (!ui->at.lane && !ui->at.scope.threads) {
        ui_say(ui, "No thread is selected.");
        return;
    }
    bool *threads = ui->at.scope.threads ? NULL : ui_new_thread_set(ui);
    if (threads) {
        uint32_t selected = db_lane(ui->db, ui->at.lane)->thread;
        threads[selected] = true;
        /* Each log has a thread for a level, which is its id. */
        if (is_only_logs(ui->summary))
            select_threads(ui->db, db_thread(ui->db, selected)->tid, threads);
    }
    ui_remember(ui);
    ui->at.scope.threads = threads;
}

static void ask_for_threads(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    const char *glob = prompt_ask(ui, "Threads (a name, id or glob): ", "");
    if (!glob || !*glob)
        return;
    bool *threads = ui_new_thread_set(ui);
    if (!select_threads(ui->db, glob, threads)) {
        ui_complain(ui, "No thread matches %s. i lists them.", glob);
        return;
    }
    ui_remember(ui);
    ui->at.scope.threads = threads;
}

static void widen(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    if (ui_is_narrowed(ui))
        ui_remember(ui);
    ui->at.scope = (struct scope){.until = INT64_MAX, .measure = ui->at.scope.measure};
    ui->at.hiding = (struct hiding){0};
}

static void change_measure(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    for (int i = 1; i < MEASURE_COUNT; i++) {
        enum measure measure = (ui->at.scope.measure + i) % MEASURE_COUNT;
        if (ui->summary->measured & 1U << measure) {
            ui->at.scope.measure = measure;
            ui_say(ui, "Measure: %s", measure_name(measure));
            return;
        }
    }
    ui_say(ui, "This trace holds no other measure.");
}

static void toggle_page(struct ui *ui, const struct view_type *type)
{
    if (ui->at.view == type && ui->history.count) {
        ui_go_back(ui);
        return;
    }
    ui_show(ui, type);
    view_reload(ui_view(ui, type));
}

static void show_runs(struct view *view, int step UNUSED)
{
    toggle_page(view->ui, &runs_view);
}

static void show_info(struct view *view, int step UNUSED)
{
    toggle_page(view->ui, &info_view);
}

static void show_help(struct view *view, int step UNUSED)
{
    if (view->type != &help_view)
        view->ui->helped = view->type;
    toggle_page(view->ui, &help_view);
}

static void redraw(struct view *view, int step UNUSED)
{
    for (size_t i = 0; i < view->ui->pane_count; i++)
        if (failed(&view->ui->panes[i]->stopped))
            view_reload(view->ui->panes[i]);
    paint_afresh();
}

static void follow(struct view *view, int step UNUSED)
{
    view->ui->is_following = view->ui->can_follow;
    if (!view->ui->can_follow)
        ui_say(view->ui, "Nothing to follow: --follow opens a recording that is still running");
}

static void quit(struct view *view, int step UNUSED)
{
    view->ui->is_done = view->ui->has_quit = true;
}

const struct binding global_keys[] = {
    {"Shift-Tab", "Tab", change_pane, "Change pane; the Call pane opens out", NULL},
    {"z", NULL, maximise, "Maximise the pane, or share the screen again", NULL},
    {"F", NULL, follow, "Follow a running recording again", "follow"},
    {"x", NULL, widen, "Widen to the whole trace, with nothing hidden", "widen"},
    {"Backspace", NULL, go_back, "Go back to where you were", "back"},
    {"Y", NULL, show_origin, "Show where the picked value came from", "origin"},
    {"/", NULL, search, "Search; a capital letter makes case matter", "search"},
    {"n", "N", find_next, "Go to the next or previous match", NULL},
    {"&", NULL, filter, "Hide what does not match a pattern", "filter"},
    {"Esc", NULL, drop_patterns, "Drop the search and filter; cancel a query", NULL},
    {"o", NULL, go_to_output, "Go from the selected call to its output", NULL},
    {"E", NULL, show_what_failed, "Show what failed just before this", "what failed"},
    {"S", NULL, show_system, "List files, processes, connections, signals", "system"},
    {"s", NULL, open_step, "Step from here, as in a debugger", NULL},
    {"f", NULL, ask_for_value, "Find where a value appears, earliest first", NULL},
    {"W", NULL, ask_for_condition, "Find the calls where a condition holds", NULL},
    {"d", NULL, ask_for_trace, "Compare with another trace", NULL},
    {"D", NULL, compare_calls, "Mark a call, or compare with the marked one", NULL},
    {"!", NULL, ask_why_not, "Ask why a function was not called", NULL},
    {";", NULL, ask_for_sql, "Run an SQL query", NULL},
    {"B", NULL, set_bookmark, "Set a bookmark here, with a note", NULL},
    {"'", NULL, open_bookmarks, "List the bookmarks", NULL},
    {"@", NULL, go_to_time, "Go to a time", NULL},
    {"m", NULL, mark_call, "Narrow every view to the selected call", NULL},
    {"[", "]", mark_edge, "Narrow to a range that starts or ends here", NULL},
    {"t", NULL, mark_thread, "Narrow to the selected thread, or to all", "only this kind"},
    {"T", NULL, ask_for_threads, "Narrow to threads by name", NULL},
    {"O", NULL, hide_libraries, "Hide libraries and built-ins, or show them", NULL},
    {"Z", NULL, hide_function, "Hide the selected function", NULL},
    {"%", NULL, hide_module, "Hide the selected function's file or module", NULL},
    {"R", NULL, collapse_recursion, "Collapse recursion, or open it out", NULL},
    {"r", NULL, show_runs, "List runs, to narrow to one", "runs"},
    {"w", NULL, change_measure, "Change the measure: wall, CPU, samples etc", NULL},
    {"i", NULL, show_info, "Show the trace's facts and notices", NULL},
    {"y", NULL, copy_selection, "Copy the selected line, stack or value", NULL},
    {"V", NULL, open_in_editor, "Open this place in your editor", NULL},
    {":", NULL, ask_for_action, "Find any action by name, and run it", NULL},
    {"Ctrl-L", NULL, redraw, "Draw the screen again", NULL},
    {"? F1", NULL, show_help, "Show this help", "help"},
    {"q Q Ctrl-C", NULL, quit, "Quit", "quit"},
    {0},
};
