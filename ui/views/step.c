/* A debugger's screen for a recording: the source, the stack and the output so far. */
#include "analysis/sources.h"
#include "analysis/step/stepping.h"
#include "query/output.h"
#include "ui/call_search.h"
#include "ui/code.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/parts.h"

enum {
    WIDE = 120,     /* from here on the source has a column of its own */
    FEWEST_ROWS = 3 /* of a part, with its title */
};

struct stepper {
    struct view view;
    struct stop stop;
    bool has_stop;
    struct sources sources;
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
    stepper->sources.db = view->db;
    stepper->sources.or_at_hand = true;
    stepper->has_stop = stop_at(view->db, call.id ? call.id : 1, at->moment, &stepper->stop);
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
    else if (stop->kind == STOP_WITHIN)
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
};

/* A library's function has no code here, so its caller's stands in. */
static struct code_place find_code(struct stepper *stepper)
{
    struct db *db = stepper->view.db;
    struct code_place place;
    struct hit hit;
    place.line = stop_source_line(db, &stepper->stop, &place.path);
    place.file = source_file(&stepper->sources, place.path);
    struct call call = stepper->stop.call, parent;
    for (; !place.file->ends.count && stepper->stop.call.depth - call.depth < FARTHEST_CODE &&
           query_call(db, call.parent, &parent);
         call = parent) {
        const struct function *function = db_function(db, parent.function);
        bool has_line = calling_line(db, &call, &hit);
        place.path = has_line ? hit.file : function->file;
        place.line = has_line ? hit.line : function->line;
        place.file = source_file(&stepper->sources, place.path);
    }
    return place;
}

static void draw_code(struct stepper *stepper, struct code_place place, struct box box)
{
    /* Without lines the mark stays on a function's first, so its body is what to show. */
    int above = stepper->view.ui->summary->hits ? box.height / 2 : box.height / 6;
    int64_t first =
        MAX(MIN(place.line - above, (int64_t)place.file->ends.count - box.height + 1), 1);
    for (int64_t number = first; box.height > 0 && number <= (int64_t)place.file->ends.count;
         number++) {
        bool is_here = number == place.line;
        struct line *line = begin_row(stepper);
        line_printf(line, is_here ? theme->key : theme->faint, "%6lld %s ", (long long)number,
                    is_here ? "»" : "│");
        add_code(line, place.file, number, is_here ? theme->strong : theme->plain, box.width);
        end_row(stepper, &box);
    }
}

static void draw_stack(struct stepper *stepper, struct box box)
{
    struct db *db = stepper->view.db;
    struct call call = stepper->stop.call, parent;
    draw_rule(stepper, "Called from", &box);
    for (; box.height > 0 && query_call(db, call.parent, &parent); call = parent) {
        struct function place = *db_function(db, parent.function);
        struct line *line = begin_row(stepper), location = {0};
        struct hit hit;
        if (calling_line(db, &call, &hit)) {
            place.file = hit.file;
            place.line = hit.line;
        }
        if (box.height == 1 && parent.depth)
            line_printf(&location, theme->faint, "%s further out", format_count(parent.depth).text);
        else if (box.width >= 50)
            add_location(&location, &place, false);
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
        box.width = box.width * 11 / 20;
        side.x += box.width + 1;
        side.width -= box.width + 1;
    }
    int share = has_code && !is_wide ? side.height / 4 + (side.height > 12) : side.height / 2;
    struct box output = take_rows(&side, view->ui->summary->output_lines ? share : 0);
    struct box stack = has_code && !is_wide ? take_rows(&side, share) : side;
    if (has_code) {
        draw_code(stepper, place, is_wide ? box : side);
        add_source_name(&view->note, place.path, place.file->origin);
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

void open_step(struct view *view, int step UNUSED)
{
    ui_show(view->ui, &step_view);
}

static void free_stepper(struct view *view)
{
    sources_free(&stepper_of(view)->sources);
    output_line_free(&stepper_of(view)->printed);
    line_free(&stepper_of(view)->line);
}

static const struct binding keys[] = {
    {"Left h", "Right l", step_into, "Step into, backwards or forwards", "into"},
    {"Up k", "Down j", step_over, "Step over, backwards or forwards", "over"},
    {"U", "u", step_out, "Step out, to the call's start or its end", "out"},
    {",", ".", step_again, "Go to this function's previous or next call", "again"},
    {"Enter", NULL, go_to_timeline, "Go to this moment on the timeline", NULL},
    {0},
};

const struct view_type step_view = {
    .name = "Step",
    .size = sizeof(struct stepper),
    .keys = keys,
    .has_details = true,
    .hints_first = true,
    .lacks = lacks,
    .follow = follow,
    .draw = draw,
    .find = find,
    .locate = locate,
    .mouse = mouse,
    .free = free_stepper,
};
