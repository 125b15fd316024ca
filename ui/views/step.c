/* A debugger's screen for a recording: the source, the stack and the output so far. */
#include "query/output.h"
#include "ui/call_search.h"
#include "ui/code.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/questions.h"

#include <limits.h>

enum {
    WIDE = 120, /* from here on the source has a column of its own */
    ROOMY = 18,
    FEWEST_ROWS = 3 /* of a part, with its title */
};

struct stepper {
    struct view view;
    struct stop stop;
    bool has_stop;
    struct listing listing;
    struct output_line printed;
    struct line line;
};

static struct stepper *stepper_of(struct view *view)
{
    return (struct stepper *)view;
}

static const char *lacks(const struct summary *summary)
{
    return summary->call_rows ? NULL : "This trace holds no single calls to step through.";
}

static void select_stop(struct stepper *stepper)
{
    struct ui *ui = stepper->view.ui;
    const struct stop *stop = &stepper->stop;
    ui_select(ui, &stepper->view, stop->call.id, stop_time(stop));
    ui->at.lane = stop_lane(stop);
    ui->at.hit = stop->kind == STOP_LINE ? stop->hit.id : 0;
}

static void follow(struct view *view)
{
    struct stepper *stepper = stepper_of(view);
    const struct place *at = &view->ui->at;
    struct call call = at->call;
    for (uint32_t lane = MAX(at->lane, 1); !call.id && lane <= view->ui->summary->lanes.count;
         lane++)
        query_call_near(view->db, lane, at->moment, 0, &call);
    stepper->listing.ui = view->ui;
    stepper->has_stop = query_call(view->db, call.id ? call.id : 1, &call) &&
                        ui_stop(view->ui, &call, &stepper->stop);
    if (stepper->has_stop && call.id != at->call.id)
        select_stop(stepper);
}

static struct line *begin_row(struct stepper *stepper)
{
    line_clear(&stepper->line);
    return &stepper->line;
}

/* Paints the row that was begun, at the top of the box, and takes it off the box. */
static void end_row(struct stepper *stepper, struct box *box)
{
    if (box->height <= 0)
        return;
    line_highlight(&stepper->line, 0, pattern_regex(&stepper->view.ui->search));
    line_resize(&stepper->line, box->width);
    paint_line(box->y++, box->x, &stepper->line);
    box->height--;
}

static void draw_rule(struct stepper *stepper, const char *title, struct box *box)
{
    struct line *line = begin_row(stepper);
    line_add(line, theme->rule, "─ ");
    line_printf(line, theme->faint, "%s ", title);
    line_fill(line, theme->rule, U'─', box->width);
    end_row(stepper, box);
}

static void draw_event(struct stepper *stepper, struct box *box)
{
    const struct stop *stop = &stepper->stop;
    struct line *line = begin_row(stepper);
    line_add(line, theme->key, " ▶ ");
    if (stop->kind == STOP_LINE)
        line_printf(line, theme->strong, "line %lld%s", (long long)stop->hit.line,
                    stop->call.id ? " of " : "");
    else if (stop->kind == STOP_WITHIN || is_unwound(&stop->call))
        line_add(line, theme->strong, "within ");
    else if (stop->kind == STOP_ENTRY)
        line_add(line, theme->strong, "entering ");
    else if (stop->call.flags & CALL_UNFINISHED)
        line_add(line, theme->failure, "the trace ends in ");
    else
        line_add(line, stop->call.flags & CALL_THREW ? theme->failure : theme->strong, "leaving ");
    if (stop->call.id)
        add_call(stepper->view.ui, line, &stop->call, box->width - 1);
    end_row(stepper, box);
}

struct code_place {
    const char *path;
    const struct source_file *file;
    int64_t line;
    struct stop stop; /* of the call whose code it is */
    int shift;        /* cells of indentation that are left out */
};

/* A library's function has no code here, so its caller's stands in. */
static struct code_place find_code(struct stepper *stepper)
{
    struct db *db = stepper->view.db;
    struct code_place place = {.stop = stepper->stop};
    struct call call = stepper->stop.call, parent;
    struct position at = {0};
    if (stepper->stop.kind == STOP_WITHIN || is_unwound(&call))
        at = ui_position(stepper->view.ui, &call);
    if (!at.file)
        at.line = stop_source_line(db, &stepper->stop, &at.file);
    for (; !listing_file(&stepper->listing, at.file)->ends.count &&
           stepper->stop.call.depth - call.depth < FARTHEST_CODE &&
           query_call(db, call.parent, &parent);
         call = parent) {
        struct function function =
            place_of(stepper->view.ui, &parent, query_position_calling(db, &parent, &call));
        at = (struct position){function.file, function.line};
        place.stop = (struct stop){STOP_LINE, .call = parent};
        if (!calling_line(db, &call, &place.stop.hit))
            place.stop.kind = STOP_WITHIN;
    }
    place.path = at.file;
    place.line = at.line;
    place.file = listing_file(&stepper->listing, at.file);
    return place;
}

static void add_code_row(struct stepper *stepper, struct code_place place, int64_t number,
                         int width, struct line *line)
{
    bool is_here = number == place.line;
    struct style style = is_here                                                ? theme->strong
                         : listing_skips(&stepper->listing, place.file, number) ? theme->faint
                                                                                : theme->plain;
    line_printf(line, is_here ? theme->key : theme->faint, "%5lld %s ", (long long)number,
                is_here ? "»" : "│");
    add_code(&stepper->listing, line, place.file, number, style, place.shift, width);
}

/* Values need the room more than the indentation that all lines in sight share. */
static int shared_indentation(const struct source_file *file, int64_t first, int64_t last)
{
    int least = INT_MAX;
    for (int64_t number = first; number <= last; number++) {
        struct text text = source_line_text(file, number), code = text_trim(text);
        struct line margin = {0};
        if (!code.size)
            continue;
        add_tabbed(&margin, theme->plain, text_between(text.data, code.data), 0, LONGEST_VALUE);
        least = MIN(least, margin.cells);
        line_free(&margin);
    }
    return least == INT_MAX ? 0 : least;
}

/* The line at hand is wrapped, as the selected row of a list is. */
static void draw_code(struct stepper *stepper, struct code_place place, struct box box)
{
    const struct ui *ui = stepper->view.ui;
    struct line here = {.is_unbounded = ui->wrapping != WRAP_NONE};
    line_list rows = {0};
    listing_go(&stepper->listing, &place.stop);
    if (ui->summary->changes)
        place.shift =
            shared_indentation(place.file, place.line - box.height, place.line + box.height);
    add_code_row(stepper, place, place.line, box.width, &here);
    line_wrap(&here, box.width, MIN(here.hang + 2, box.width / 2),
              here.is_unbounded ? (size_t)MAX(box.height / 2, 1) : 1, &rows);
    int height = box.height - (int)rows.count + 1;
    /* From a function's first line, its body is what to show. */
    int above =
        place.line == db_function(ui->db, place.stop.call.function)->line ? height / 6 : height / 2;
    int64_t first = MAX(MIN(place.line - above, (int64_t)place.file->ends.count - height + 1), 1);
    for (int64_t number = first; box.height > 0 && number <= (int64_t)place.file->ends.count;
         number++) {
        for (size_t i = 0; i < (number == place.line ? rows.count : 1); i++) {
            if (number == place.line)
                line_add_part(begin_row(stepper), &rows.items[i], 0, box.width);
            else
                add_code_row(stepper, place, number, box.width, begin_row(stepper));
            end_row(stepper, &box);
        }
    }
    line_free(&here);
    line_list_free(&rows);
}

static void draw_stack(struct stepper *stepper, struct box box)
{
    struct db *db = stepper->view.db;
    struct call call = stepper->stop.call, parent;
    draw_rule(stepper, "Called from", &box);
    for (; box.height > 0 && query_call(db, call.parent, &parent); call = parent) {
        struct line *line = begin_row(stepper), location = {0};
        if (box.height == 1 && parent.depth)
            line_printf(&location, theme->faint, "%s further out", format_count(parent.depth).text);
        else if (box.width >= 50)
            add_frame_location(stepper->view.ui, &location, &parent,
                               query_position_calling(db, &parent, &call), false);
        line_cut(&location, box.width / 3);
        line_add(line, theme->plain, "   ");
        add_call(stepper->view.ui, line, &parent, box.width - location.cells - 3);
        line_resize(line, box.width - location.cells - 3);
        line_add(line, theme->plain, "  ");
        line_add_part(line, &location, 0, box.width);
        line_free(&location);
        end_row(stepper, &box);
    }
}

static void draw_output(struct stepper *stepper, struct box box)
{
    struct db *db = stepper->view.db;
    const struct output_line *printed = &stepper->printed;
    int64_t now = stepper->view.ui->at.moment, last = query_line_at(db, now);
    draw_rule(stepper, "Output so far", &box);
    for (int64_t number = MAX(last - box.height + 1, 1);
         number <= last && query_line(db, number, &stepper->printed); number++) {
        struct line *line = begin_row(stepper);
        line_add(line, theme->plain, "   ");
        for (size_t i = 0; i < printed->segments.count; i++) {
            const struct output_segment *segment = &printed->segments.items[i];
            if (printed->fragments.items[segment->fragment].time <= now)
                add_tabbed(line, segment->style,
                           (struct text){printed->text.data + segment->offset, segment->size},
                           LIST_MARGIN, box.width);
        }
        end_row(stepper, &box);
    }
}

/* Takes rows off the bottom of a box; none if they would be too few to use. */
static struct box take_rows(struct box *box, int rows)
{
    rows = rows < FEWEST_ROWS ? 0 : rows;
    box->height -= rows;
    return (struct box){box->x, box->y + box->height, box->width, rows};
}

static void draw(struct view *view)
{
    struct stepper *stepper = stepper_of(view);
    if (!stepper->has_stop)
        return;
    struct box box = view->box;
    draw_event(stepper, &box);
    struct code_place place = find_code(stepper);
    struct box side = box;
    bool has_code = place.file->ends.count, is_wide = has_code && box.width >= WIDE;
    if (is_wide) {
        box.width = box.width * (view->ui->summary->changes ? 13 : 11) / 20;
        side.x += box.width + 1;
        side.width -= box.width + 1;
    }
    /* The Variables pane leaves few rows, and lists the callers too. */
    bool is_stacked = has_code && !is_wide;
    bool is_tight = is_stacked && view->ui->summary->changes && view->box.height <= ROOMY;
    int share = is_tight     ? FEWEST_ROWS * (side.height >= 3 * FEWEST_ROWS)
                : is_stacked ? side.height / 4 + (side.height > 12)
                             : side.height / 2;
    struct box output = take_rows(&side, view->ui->summary->output_lines ? share : 0);
    struct box stack = is_stacked ? take_rows(&side, is_tight ? 0 : share) : side;
    if (has_code) {
        draw_code(stepper, place, is_wide ? box : side);
        add_listing_note(&stepper->listing, &view->note, place.path);
    }
    draw_stack(stepper, stack);
    draw_output(stepper, output);
}

static void stride(struct view *view, enum stride stride, int step)
{
    struct stepper *stepper = stepper_of(view);
    if (stepper->has_stop &&
        stop_move(view->db, &view->ui->at.scope, &stepper->stop, stride, step < 0))
        select_stop(stepper);
    else if (stride == STRIDE_AGAIN)
        ui_say(view->ui, "This is the function's %s call.", step < 0 ? "first" : "last");
    else if (stride == STRIDE_OUT)
        ui_say(view->ui, "No traced call is around this one.");
    else
        ui_say(view->ui, "This is the %s of the thread.", step < 0 ? "start" : "end");
}

static void step_into(struct view *view, int step)
{
    stride(view, STRIDE_INTO, step);
}

static void step_over(struct view *view, int step)
{
    stride(view, STRIDE_OVER, step);
}

static void step_out(struct view *view, int step)
{
    stride(view, STRIDE_OUT, step);
}

static void step_again(struct view *view, int step)
{
    stride(view, STRIDE_AGAIN, step);
}

static void change_turn(struct view *view, int step)
{
    listing_turn(&stepper_of(view)->listing, step);
}

static void go_to_timeline(struct view *view, int step UNUSED)
{
    ui_go_to_selection(view->ui);
}

static bool find(struct view *view, const struct regex *pattern, int step)
{
    return select_next_match(view->ui, pattern, NULL, step);
}

static bool mouse(struct view *view, const struct event *event)
{
    if (event->kind == EVENT_WHEEL)
        step_over(view, event->step);
    return true;
}

static struct position locate(struct view *view)
{
    if (!stepper_of(view)->has_stop)
        return (struct position){0};
    struct code_place place = find_code(stepper_of(view));
    return (struct position){place.path, place.line};
}

void change_frame(struct view *view, int step)
{
    int64_t frame = ui_frame_beside(view->ui, step);
    if (frame)
        ui_select_frame(view->ui, frame);
    else
        ui_say(view->ui, "This is the %s frame.", step < 0 ? "outermost" : "innermost");
}

void open_step(struct view *view, int step UNUSED)
{
    ui_show(view->ui, &step_view);
}

static void free_stepper(struct view *view)
{
    listing_free(&stepper_of(view)->listing);
    output_line_free(&stepper_of(view)->printed);
    line_free(&stepper_of(view)->line);
}

static const struct binding keys[] = {
    {"Left h", "Right l", step_into, "Step into, backwards or forwards", "into"},
    {"Up k", "Down j", step_over, "Step over, backwards or forwards", "over"},
    {"U", "u", step_out, "Step out, to the call's start or its end", "out"},
    {",", ".", step_again, "Go to this function's previous or next call", "again"},
    {"{", "}", change_turn, "Go to the loop's previous or next iteration", NULL},
    {"<", ">", change_frame, "Pick the caller's frame, or the callee's", NULL},
    {"H", NULL, show_history, "List each value that a variable had", NULL},
    {"Enter", NULL, go_to_timeline, "Go to this moment on the timeline", NULL},
    {0},
};

const struct view_type step_view = {
    .name = "Step",
    .size = sizeof(struct stepper),
    .keys = keys,
    .related_keys = "{ Y Tab",
    .has_details = true,
    .has_variables = true,
    .hints_first = true,
    .lacks = lacks,
    .follow = follow,
    .draw = draw,
    .find = find,
    .locate = locate,
    .mouse = mouse,
    .free = free_stepper,
};
