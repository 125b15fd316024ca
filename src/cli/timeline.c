#include "cli/question.h"

#include "base/unicode.h"
#include "query/moments.h"

#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    USUAL_WIDTH = 100,
    NARROWEST = 30,
    WIDEST = 10000,
    LABEL_CELLS = 16,
    TICK_CELLS = 20,
    CELLS_AT_ONCE = 1 << 18
};

static const struct option_spec option_width = {"width", 'w', "N", "draw N cells wide"};

struct drawing {
    struct question *question;
    struct viewport viewport;
    const struct lane *lane;
    struct buffer line;
    bool is_labelled;
};

static const char *glyph(const char *unicode, const char *ascii)
{
    return unicode_is_shown() ? unicode : ascii;
}

/* Adds the text, printable, cut or filled out to exactly that many cells. */
static void add_fitted(struct buffer *line, const char *string, size_t cells, const char *filler)
{
    struct buffer safe = {0};
    add_printable(&safe, text_of(string));
    struct text fitted = text_fit(buffer_text(&safe), cells);
    buffer_add(line, fitted);
    for (size_t used = text_width(fitted); used < cells; used++)
        buffer_add(line, text_of(filler));
    buffer_free(&safe);
}

static void start_line(struct drawing *drawing, const char *label)
{
    drawing->line.size = 0;
    add_fitted(&drawing->line, label, LABEL_CELLS - 1, " ");
    buffer_add_char(&drawing->line, ' ');
}

static void start_lane_line(struct drawing *drawing)
{
    start_line(drawing, drawing->is_labelled
                            ? ""
                            : db_thread(drawing->question->db, drawing->lane->thread)->name);
    drawing->is_labelled = true;
}

static void end_line(struct drawing *drawing)
{
    while (text_ends(buffer_text(&drawing->line), TEXT(" ")))
        drawing->line.size--;
    puts(buffer_string(&drawing->line));
    drawing->question->table.rows++;
}

static void draw_ruler(struct drawing *drawing)
{
    const struct viewport *viewport = &drawing->viewport;
    int64_t step = (viewport->until - viewport->from) / viewport->columns;
    start_line(drawing, "");
    for (int column = 0; column < viewport->columns; column += TICK_CELLS) {
        buffer_add(&drawing->line, text_of(glyph("▏", "|")));
        bool has_room = viewport->columns - column >= TICK_CELLS * 3 / 4;
        add_fitted(&drawing->line,
                   has_room ? format_moment(viewport_time(viewport, column), step).text : "",
                   TICK_CELLS - 1, " ");
    }
    end_line(drawing);
}

static void draw_row(struct drawing *drawing, const struct cell *row)
{
    const char *shades[] = {" ", glyph("░", "."), glyph("▒", ":"), glyph("▓", "#")};
    struct buffer *line = &drawing->line;
    start_lane_line(drawing);
    for (int column = 0, end; column < drawing->viewport.columns; column = end) {
        const struct cell *cell = &row[column];
        end = cell->call ? cells_stretch_end(row, column, drawing->viewport.columns) : column + 1;
        if (!cell->call) {
            buffer_add(line, text_of(shades[cell_shade(cell)]));
            continue;
        }
        buffer_add(line, text_of(cell->starts ? glyph("▏", "|") : "<"));
        add_fitted(line, db_function(drawing->question->db, cell->function)->name,
                   (size_t)(end - column - 1), glyph("─", "-"));
    }
    end_line(drawing);
}

static void list_row(struct drawing *drawing, const struct cell *row, int depth)
{
    struct question *question = drawing->question;
    const struct viewport *viewport = &drawing->viewport;
    for (int column = 0, end; column < viewport->columns && wants_rows(question); column = end) {
        end = cells_stretch_end(row, column, viewport->columns);
        struct call call = {.start = viewport_time(viewport, column)};
        call.total[MEASURE_WALL] = viewport_time(viewport, end) - call.start;
        if (!query_call(question->db, row[column].call, &call) && !row[column].density)
            continue;
        cell_string(&question->table, db_thread(question->db, drawing->lane->thread)->name);
        cell_integer(&question->table, drawing->lane->id);
        cell_integer(&question->table, depth);
        cell_id(question, call.id);
        cell_string(&question->table,
                    call.id ? db_function(question->db, call.function)->name : NULL);
        cell_moment(question, call.start);
        cell_measured(question, MEASURE_WALL, call.total[MEASURE_WALL]);
    }
}

static void draw_instants(struct drawing *drawing)
{
    int64_t *ids = xcalloc((size_t)drawing->viewport.columns, sizeof *ids);
    if (query_instant_marks(drawing->question->db, drawing->lane->id, &drawing->viewport, ids)) {
        start_lane_line(drawing);
        for (int column = 0; column < drawing->viewport.columns; column++)
            buffer_add(&drawing->line, text_of(ids[column] ? glyph("◆", "*") : " "));
        end_line(drawing);
    }
    free(ids);
}

static void draw_lane(struct drawing *drawing)
{
    struct question *question = drawing->question;
    int columns = drawing->viewport.columns,
        depths = (int)MIN(drawing->lane->depths, question->depths);
    int at_once = MAX(MIN(CELLS_AT_ONCE / columns, depths), 1);
    struct cell *cells = xcalloc((size_t)columns * (size_t)at_once, sizeof *cells);
    drawing->is_labelled = false;
    for (int depth = 0; depth < depths && wants_rows(question); depth++) {
        struct cell *row = cells + (size_t)(depth % at_once) * (size_t)columns;
        if (row == cells)
            query_timeline(question->db, drawing->lane->id, &drawing->viewport,
                           question->scope.function, depth, at_once, cells);
        if (cells_are_empty(row, columns))
            continue;
        if (question->format == FORMAT_TABLE)
            draw_row(drawing, row);
        else
            list_row(drawing, row, depth);
    }
    if (question->format == FORMAT_TABLE && !question->scope.function && wants_rows(question))
        draw_instants(drawing);
    free(cells);
}

static void draw_counter(struct drawing *drawing, const struct counter *counter)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}, *const digits[] = {
                                                                                    "0", "1", "2",
                                                                                    "3", "4", "5",
                                                                                    "6", "7"};
    double *values = xcalloc((size_t)drawing->viewport.columns, sizeof *values);
    query_counter_values(drawing->question->db, counter, &drawing->viewport, values);
    start_line(drawing, counter->name);
    for (int column = 0; column < drawing->viewport.columns; column++) {
        double share = (values[column] - counter->min) / (counter->max - counter->min);
        size_t level = share > 0 ? (size_t)(MIN(share, 1) * 7 + 0.5) : 0;
        buffer_add(&drawing->line,
                   text_of(isnan(values[column]) ? " " : glyph(bars[level], digits[level])));
    }
    end_line(drawing);
    free(values);
}

static void draw(struct drawing *drawing)
{
    struct question *question = drawing->question;
    for (size_t i = 0; i < question->summary->lanes.count; i++) {
        drawing->lane = &question->summary->lanes.items[i];
        if (scope_has_thread(&question->scope, drawing->lane->thread))
            draw_lane(drawing);
    }
    size_t count;
    const struct counter *counters = query_counters(question->db, &count);
    for (size_t i = 0; question->format == FORMAT_TABLE && !question->scope.function && i < count &&
                       wants_rows(question);
         i++)
        if (scope_has_thread(&question->scope, counters[i].thread))
            draw_counter(drawing, &counters[i]);
}

static int answer(struct question *question)
{
    static const struct column columns[] = {{"thread", NULL, false},    {"lane", NULL, true},
                                            {"depth", NULL, true},      {"call_id", NULL, true},
                                            {"function", NULL, false},  {"start_ns", NULL, true},
                                            {"duration_ns", NULL, true}};
    struct winsize size;
    int64_t width = !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col
                        ? MAX(size.ws_col, NARROWEST)
                        : USUAL_WIDTH;
    if (!read_count(question->invocation, &option_width, NARROWEST, &width))
        return EXIT_USAGE;
    if (width > WIDEST)
        return usage_error(question->invocation, "--width is at most %d", WIDEST);
    int64_t from = MIN(MAX(question->scope.from, 0), MAX_TIME);
    struct drawing drawing = {
        .question = question,
        .viewport = {from,
                     MAX(MIN(question->scope.until, question->summary->duration + 1), from + 1),
                     (int)width - LABEL_CELLS}};
    tell_if_no_calls(question);
    if (question->format != FORMAT_TABLE)
        table_open(&question->table, question->format, columns, COUNT_OF(columns));
    else if (question->summary->clock != CLOCK_KIND_ORDER && question->summary->duration)
        draw_ruler(&drawing);
    question->table.rows = 0;
    draw(&drawing);
    if (question->format != FORMAT_TABLE)
        table_close(&question->table);
    buffer_free(&drawing.line);
    return EXIT_SUCCESS;
}

const struct command command_timeline = {
    .name = "timeline",
    .operands = "FILE...",
    .summary = "Draw the calls over time, as text",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .merges_operands = true,
    .options = OPTIONS(&option_width, &option_depth, SCOPE_OPTIONS, &option_limit, &option_format),
    .answer = answer,
};
