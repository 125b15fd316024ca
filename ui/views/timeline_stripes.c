/* The timeline's rows: bars, instants and counters, with their labels. */
#include "ui/parts.h"
#include "ui/views/timeline.h"

#include <math.h>
#include <stdio.h>

/* The column of the selected call if it is on this stripe and too narrow for a bar; else -1. */
static int narrow_selection(const struct timeline *timeline, const struct stripe *stripe)
{
    const struct place *at = &timeline->view.ui->at;
    const struct viewport *viewport = &timeline->viewport;
    if (!at->call.id || at->call.lane != timeline->tracks.items[stripe->track].lane->id ||
        at->call.depth != stripe->depth || at->call.start > viewport->until)
        return -1;
    for (int i = 0; i < viewport->columns; i++)
        if (timeline->cells.items[stripe->cells + i].call == at->call.id)
            return -1;
    int64_t time =
        at->call.end > viewport->from ? MAX(at->call.start, viewport->from) : at->call.start;
    return MIN(viewport_column(viewport, time), viewport->columns - 1);
}

static void add_call_bar(const struct timeline *timeline, const struct cell *cell, int cells,
                         struct line *line)
{
    enum {
        ROOM_FOR_FIGURE = 16
    };
    const struct ui *ui = timeline->view.ui;
    struct bar bar = {.function = cell->function,
                      .flags = cell->flags,
                      .starts = cell->starts,
                      .is_aside = !scope_has_call(ui->db, &ui->at.scope, cell->call),
                      .is_selected = cell->call == ui->at.call.id};
    struct call call;
    struct label figure;
    if ((cells >= ROOM_FOR_FIGURE || cell->flags & CALL_UNFINISHED) &&
        query_call(ui->db, cell->call, &call)) {
        figure = call_amount_label(ui, &call);
        bar.figure = figure.text;
        bar.ends = call.end <= timeline->viewport.until;
    }
    add_bar(ui, line, bar, cells);
}

static void add_calls(const struct timeline *timeline, const struct stripe *stripe,
                      struct line *line)
{
    const struct cell *cells = timeline->cells.items + stripe->cells;
    int columns = timeline->viewport.columns, selected = narrow_selection(timeline, stripe);
    for (int i = 0, end; i < columns; i = end) {
        end =
            cells[i].call ? cells_stretch_end(cells, i, selected > i ? selected : columns) : i + 1;
        if (i == selected) {
            line_add(line, theme->chosen_bar, "▏");
            end = i + 1;
        } else if (cells[i].call) {
            add_call_bar(timeline, &cells[i], end - i, line);
        } else {
            line_fill(line, theme->density, U" ░▒▓"[cell_shade(&cells[i])], line -> cells + 1);
        }
    }
}

/* Frames that were only seen have no length, and so no bars. Those of the selected stack are named
 * beside its moment instead, over the shading of the others. */
static void name_frame(const struct timeline *timeline, const struct stripe *stripe,
                       struct line *line)
{
    const struct ui *ui = timeline->view.ui;
    int columns = timeline->viewport.columns;
    int column = MIN(viewport_column(&timeline->viewport, ui->at.moment), columns - 1);
    struct call frame = {.parent = query_shown_call(ui->db, MAX(ui->at.top.call, ui->at.call.id))};
    if (!ui->at.call.id || ui->at.call.lane != timeline->tracks.items[stripe->track].lane->id ||
        column < 0 || timeline->cells.items[stripe->cells + (size_t)column].call)
        return;
    while (query_call(ui->db, frame.parent, &frame) && frame.depth > stripe->depth && frame.parent)
        continue;
    if (!frame.id || frame.depth != stripe->depth || !is_unwound(&frame))
        return;
    bool goes_left = column > columns * 3 / 5;
    int room = goes_left ? column : columns - column - 1;
    struct style style = frame.id == ui->at.call.id ? theme->chosen_bar : theme->plain;
    struct line name = {0}, row = *line;
    line_add(&name, style, goes_left ? "" : "▏");
    add_shortened(&name, style, db_function(ui->db, frame.function)->name, room);
    line_cut(&name, room + !goes_left);
    line_add(&name, style, goes_left ? "▏" : "");
    int start = timeline->gutter + column - (goes_left ? name.cells - 1 : 0);
    *line = (struct line){0};
    line_add_part(line, &row, 0, start);
    line_add_part(line, &name, 0, name.cells);
    line_add_part(line, &row, start + name.cells, row.cells);
    line_free(&name);
    line_free(&row);
}

static void add_instants(const struct timeline *timeline, const struct lane *lane,
                         struct line *line)
{
    const struct ui *ui = timeline->view.ui;
    int columns = timeline->viewport.columns, start = line->cells;
    int64_t *ids = xcalloc((size_t)columns, sizeof *ids);
    query_instant_marks(ui->db, lane->id, &timeline->viewport, ids);
    int selected = viewport_column(&timeline->viewport, ui->at.moment);
    if (ui->at.instant && ui->at.lane == lane->id && selected >= 0 && selected < columns)
        ids[selected] = ui->at.instant;
    struct instant instant = {0};
    for (int i = 0, end; i < columns; i = end) {
        for (end = i + 1; end < columns && !ids[end];)
            end++;
        if (ids[i])
            line_add(line, ids[i] == ui->at.instant ? theme->chosen_bar : theme->value, "◆");
        if (ids[i] && end - i > 5 && query_instant(ui->db, ids[i], &instant)) {
            line_add_text(line, theme->faint, buffer_text(&instant.name));
            line_cut(line, start + end - 1);
        }
        line_fill(line, theme->plain, ' ', start + end);
    }
    instant_free(&instant);
    free(ids);
}

static void add_counter(const struct timeline *timeline, const struct counter *counter,
                        struct line *line)
{
    int columns = timeline->viewport.columns;
    double *values = xcalloc((size_t)columns, sizeof *values), least = fmin(counter->min, 0);
    query_counter_values(timeline->view.db, counter, &timeline->viewport, values);
    for (int i = 0; i < columns; i++) {
        double share = (values[i] - least) / (counter->max - least);
        int level = share > 0 ? (int)(7.99 * fmin(share, 1)) : 0;
        line_fill(line, theme->good, isnan(values[i]) ? ' ' : U'▁' + level, line->cells + 1);
    }
    free(values);
}

static void add_track_name(const struct timeline *timeline, size_t index, struct line *line)
{
    const struct track *track = &timeline->tracks.items[index];
    bool is_current = index == timeline->current;
    line_add(line, theme->key, is_current && timeline->tracks.count > 1 ? "▶" : " ");
    if (track->counter) {
        add_thread(line, theme->good, track->counter->name, timeline->gutter - 2);
        return;
    }
    struct style style = track->lane->kind == LANE_MAIN ? theme->accent : theme->faint;
    if (track->lane->kind == LANE_OVERLAP)
        line_add(line, theme->faint, "+ ");
    add_thread(line, is_current ? theme->key : style,
               db_thread(timeline->view.db, track->lane->thread)->name,
               timeline->gutter - 1 - line->cells);
}

static void add_label(const struct timeline *timeline, size_t index, struct line *line)
{
    const struct stripe *stripe = &timeline->stripes.items[index];
    bool is_first = !index || stripe[-1].track != stripe->track;
    bool is_second = !is_first && (index == 1 || stripe[-2].track != stripe->track);
    if (!timeline->gutter)
        return;
    if (is_first)
        add_track_name(timeline, stripe->track, line);
    else if (stripe->deeper)
        line_add(line, theme->faint, "  ↓ deeper");
    else if (is_second && stripe[-1].above)
        line_printf(line, theme->faint, "  ↑ %d more", stripe[-1].above);
    line_resize(line, timeline->gutter - 1);
    line_fill(line, theme->plain, ' ', timeline->gutter);
}

/* Shows in the last column that there are tracks beyond the top or the bottom. */
static void add_scroll_mark(const struct timeline *timeline, size_t index, struct line *line)
{
    if (index + 1 == timeline->stripes.count && timeline->tracks_below)
        line_add(line, theme->key, "↓");
    else if (!index && timeline->tracks_above)
        line_add(line, theme->key, "↑");
}

/* A line under each track but the last, which takes no row. */
static void underline_track(const struct timeline *timeline, size_t index, struct line *line)
{
    const struct stripe *stripe = &timeline->stripes.items[index];
    if (index + 1 == timeline->stripes.count || stripe[1].track == stripe->track)
        return;
    for (size_t i = 0; i < line->glyphs.count; i++) {
        struct glyph *glyph = &line->glyphs.items[i];
        if (glyph->character == ' ' && !glyph->style.background &&
            !(glyph->style.attributes & ATTRIBUTE_REVERSE))
            glyph->style = theme->rule;
        glyph->style.attributes |= ATTRIBUTE_UNDERLINE;
    }
}

void timeline_draw_stripes(struct timeline *timeline)
{
    const struct box *box = &timeline->view.box;
    struct line line = {0};
    for (size_t i = 0; i < timeline->stripes.count; i++) {
        const struct stripe *stripe = &timeline->stripes.items[i];
        const struct track *track = &timeline->tracks.items[stripe->track];
        line_clear(&line);
        add_label(timeline, i, &line);
        if (stripe->kind == STRIPE_CALLS) {
            add_calls(timeline, stripe, &line);
            name_frame(timeline, stripe, &line);
        } else if (stripe->kind == STRIPE_INSTANTS) {
            add_instants(timeline, track->lane, &line);
        } else {
            add_counter(timeline, track->counter, &line);
        }
        underline_track(timeline, i, &line);
        add_scroll_mark(timeline, i, &line);
        paint_line(box->y + overview_rows(timeline) + (int)i, box->x, &line);
    }
    if (!timeline->tracks.count) {
        line_add(&line, theme->faint, "   No thread matches. & changes the filter; Esc drops it.");
        paint_line(box->y + overview_rows(timeline), box->x, &line);
    }
    line_free(&line);
}
