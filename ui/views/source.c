/* The current function's code, with how often each line ran and what it cost. */
#include "analysis/debug_advice.h"
#include "query/lines.h"
#include "query/search.h"
#include "ui/code.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/questions.h"
#include "ui/views/merged.h"

enum {
    SCROLL_CELLS = 16,
    HEAT_CELLS = 4
};

struct source {
    struct view view;
    const char *file; /* NULL until one is chosen */
    struct listing listing;
    const struct source_file *code;
    struct source_line_list figures;
    const struct source_line **by_line; /* from 0; NULL unless the trace says that it can run */
    int64_t marked;                     /* the line that the selection stands on */
    struct buffer advice;               /* for a frame that has no line */
    int64_t hottest;
    int shift;
};

static struct source *source_of(struct view *view)
{
    return (struct source *)view;
}

static const char *lacks(const struct summary *summary)
{
    return summary->has_lines ? NULL : lacks_functions(summary);
}

static void load(struct view *view)
{
    struct source *source = source_of(view);
    source->listing.ui = view->ui;
    source->code = listing_file(&source->listing, source->file);
    view->list.count = (int64_t)source->code->ends.count;
    free((void *)source->by_line);
    source->by_line =
        (const struct source_line **)xcalloc(source->code->ends.count + 1, sizeof(void *));
    source->figures.count = source->hottest = 0;
    if (view->list.count && view->ui->summary->has_lines)
        query_lines(view->db, &view->ui->at.scope, source->file, &source->figures);
    for (size_t i = 0; i < source->figures.count; i++) {
        const struct source_line *figures = &source->figures.items[i];
        if (figures->line >= 1 && figures->line <= view->list.count &&
            !strcmp(figures->file, source->file)) {
            source->by_line[figures->line - 1] = figures;
            source->hottest = MAX(source->hottest, figures->total);
        }
    }
}

static void show_line(struct view *view, const char *file, int64_t line)
{
    struct source *source = source_of(view);
    if (!file || !source->file || strcmp(file, source->file)) {
        source->file = file;
        view->list.shown.count = 0;
        load(view);
    }
    source->marked = line;
    list_go(view, (struct row){.id = MAX(line, 1) - 1});
    list_settle(view);
}

/* The statement that was selected, or that was running outside any call. */
static bool find_hit(struct ui *ui, struct hit *hit)
{
    if (ui->at.hit)
        return query_hit(ui->db, ui->at.hit, hit);
    return ui->summary->hits && ui->at.lane && !ui->at.call.id &&
           query_hit(ui->db, query_first_hit_from(ui->db, ui->at.lane, ui->at.moment + 1) - 1,
                     hit) &&
           hit->lane == ui->at.lane && !hit->call;
}

static const struct function *first_with_file(struct ui *ui)
{
    for (int64_t id = 1; id <= ui->summary->functions; id++)
        if (db_function(ui->db, id)->file)
            return db_function(ui->db, id);
    return NULL;
}

static void follow(struct view *view)
{
    struct ui *ui = view->ui;
    struct call call = ui->at.call;
    struct hit hit;
    /* A library's function has no code here, so its caller's stands in. */
    while (call.parent && ui->at.call.depth - call.depth < FARTHEST_CODE &&
           !db_function(view->db, call.function)->file && query_call(view->db, call.parent, &call))
        continue;
    const struct function *function = call.id ? db_function(view->db, call.function) : NULL;
    struct position at = call.id && !ui->at.pick ? ui_position(ui, &call) : (struct position){0};
    if (ui->at.pick) {
        function = db_function(view->db, ui->at.function);
    } else if (find_hit(ui, &hit)) {
        at = (struct position){hit.file, hit.line};
    } else if (!ui->summary->call_rows) {
        function = first_with_file(ui);
    }
    source_of(view)->advice.size = 0;
    if (!at.file && !ui->at.pick && function && !function->file)
        add_debug_advice(&source_of(view)->advice, view->db, &ui->at.call);
    if (at.file)
        show_line(view, at.file, at.line);
    else
        show_line(view, function ? function->file : NULL, function ? function->line : 0);
    struct source *source = source_of(view);
    struct stop stop;
    listing_go(&source->listing, !ui->at.pick && ui_stop(ui, &call, &stop) ? &stop : NULL);
}

static void add_figures(const struct source *source, const struct source_line *figures, int width,
                        struct line *line)
{
    bool ran = figures && figures->hits > 0;
    line_add_right(line, ran ? theme->plain : theme->failure,
                   ran       ? format_short_count(figures->hits).text
                   : figures ? "never"
                             : "",
                   6);
    if (source->hottest && width >= (source->view.ui->summary->changes ? 100 : 60)) {
        line_add_right(
            line, ran && figures->total > source->hottest / 5 ? theme->warning : theme->faint,
            ran && figures->total != UNKNOWN ? format_duration(figures->total).text : "", 9);
        line_add(line, theme->plain, " ");
        add_meter(line, ran ? figures->total : 0, source->hottest, HEAT_CELLS);
    }
}

static void explain_empty(struct view *view, struct line *line)
{
    const struct source *source = source_of(view);
    const char *name = source->file ? base_name(source->file) : NULL;
    if (name)
        line_printf(line, theme->faint, "%s is neither in the trace nor on this machine%s%.*s",
                    name, name > source->file ? ", in " : "", (int)(name - source->file),
                    source->file);
    else
        line_add_text(line, theme->faint,
                      source->advice.size ? buffer_text(&source->advice)
                                          : TEXT("The trace does not say where this code is."));
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    struct source *source = source_of(view);
    bool is_marked = row.id + 1 == source->marked;
    if (source->figures.count)
        add_figures(source, source->by_line[row.id], width, line);
    line_printf(line, is_marked ? theme->key : theme->faint, "%5lld %s ", (long long)row.id + 1,
                is_marked ? "»" : "│");
    /* Other functions keep their colours, since the whole file is read here. */
    bool is_dim = listing_skips(&source->listing, source->code, row.id + 1) &&
                  listing_owns(&source->listing, row.id + 1);
    add_code(&source->listing, line, source->code, row.id + 1,
             is_marked ? theme->strong
             : is_dim  ? theme->faint
                       : theme->plain,
             source->shift, width);
}

static void draw(struct view *view)
{
    struct source *source = source_of(view);
    if (!view->list.count)
        return;
    add_listing_note(&source->listing, &view->note, source->file);
    line_add(&view->note, theme->plain, "   ");
    list_note_position(view);
}

/* The next time that the line ran, or else the first. */
static void go_to_hit(struct ui *ui, const struct source_line *figures)
{
    struct hit hit;
    const struct scope *scope = &ui->at.scope;
    int64_t now = ui->at.hit    ? ui->at.hit
                  : ui->at.lane ? query_first_hit_from(ui->db, ui->at.lane, ui->at.moment) - 1
                                : 0;
    if (!(query_next_hit_of(ui->db, figures->id, MAX(now, figures->first_hit - 1), false, &hit) &&
          hit.time >= scope->from && hit.time < scope->until &&
          scope_has_thread(scope, db_lane(ui->db, hit.lane)->thread) &&
          scope_has_call(ui->db, scope, hit.call)) &&
        !query_hit(ui->db, figures->first_hit, &hit))
        return;
    ui_select_hit(ui, &hit);
    ui_go_to_selection(ui);
}

/* Without hits, the nearest that we can do is the function that begins above the line. */
static void go_to_function(struct source *source, int64_t line)
{
    struct ui *ui = source->view.ui;
    const struct function *best = NULL;
    for (int64_t id = 1; id <= ui->summary->functions && !ui_should_stop(ui); id++) {
        const struct function *function = db_function(ui->db, id);
        if (function->file && function->line <= line && (!best || function->line > best->line) &&
            !strcmp(function->file, source->file))
            best = function;
    }
    struct call_list calls = {0};
    if (best)
        query_slowest(ui->db, &ui->at.scope, best->id, 1, &calls);
    if (calls.count)
        ui_go_to_call(ui, calls.items[0].id);
    ui_say(ui, calls.count
                   ? "Lines were not recorded. This is the slowest call of the function above."
                   : "The trace holds no moment for this line.");
    free(calls.items);
}

static void go_to_moment(struct view *view, int step UNUSED)
{
    struct source *source = source_of(view);
    if (!view->list.count)
        return;
    const struct source_line *figures = source->by_line[view->list.cursor.id];
    if (!source->figures.count)
        go_to_function(source, view->list.cursor.id + 1);
    else if (figures && figures->first_hit)
        go_to_hit(view->ui, figures);
    else
        ui_say(view->ui, figures && figures->hits > 0 ? "The trace holds no moment for this line."
                                                      : "This line did not run.");
}

static void scroll_sideways(struct view *view, int step)
{
    source_of(view)->shift = MAX(source_of(view)->shift + step * SCROLL_CELLS, 0);
}

static void change_turn(struct view *view, int step)
{
    listing_select(&source_of(view)->listing, view->list.cursor.id + 1);
    listing_turn(&source_of(view)->listing, step);
}

/* A line has no one value, but the user is to choose among those of the cursor's. */
static bool pick_value(struct view *view, struct value_question *question UNUSED)
{
    listing_select(&source_of(view)->listing, view->list.cursor.id + 1);
    return false;
}

static bool code_matches(struct view *view, int64_t index, const struct regex *pattern)
{
    char *code = text_copy(source_line_text(source_of(view)->code, index + 1));
    bool matches = passes(pattern, code);
    free(code);
    return matches;
}

static bool find(struct view *view, const struct regex *pattern, int step)
{
    return list_find_by(view, code_matches, pattern, step);
}

static const char *copy(struct view *view, struct buffer *text)
{
    buffer_add(text, source_line_text(source_of(view)->code, view->list.cursor.id + 1));
    return view->list.count ? "line" : NULL;
}

static struct position locate(struct view *view)
{
    return (struct position){source_of(view)->file, view->list.cursor.id + 1};
}

static void free_source(struct view *view)
{
    listing_free(&source_of(view)->listing);
    buffer_free(&source_of(view)->advice);
    free(source_of(view)->figures.items);
    free((void *)source_of(view)->by_line);
}

static const struct binding keys[] = {
    {"Enter", NULL, go_to_moment, "Go to the next moment when this line ran", "when it ran"},
    {"Left h", "Right l", scroll_sideways, "Scroll sideways", NULL},
    {"{", "}", change_turn, "Go to the loop's previous or next iteration", NULL},
    {"<", ">", change_frame, "Pick the caller's frame, or the callee's", NULL},
    {"H", NULL, show_history, "List each value that a variable had", NULL},
    {0},
};

const struct view_type source_view = {
    .name = "Source",
    .size = sizeof(struct source),
    .keys = keys,
    .related_keys = "s Y V",
    .list = &(const struct list_type){.format = format},
    .has_details = true,
    .has_variables = true,
    .follows_picks = true,
    .lacks = lacks,
    .load = load,
    .follow = follow,
    .draw = draw,
    .find = find,
    .copy = copy,
    .pick_value = pick_value,
    .locate = locate,
    .explain_empty = explain_empty,
    .free = free_source,
};
