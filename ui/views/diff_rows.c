#include "ui/views/diff.h"

#include "analysis/words.h"
#include "base/unicode.h"
#include "ui/parts.h"

enum {
    DIVIDER_CELLS = 3
};

static void add_row(struct diff_view *self, enum diff_row_kind kind, int depth,
                    const struct difference *difference)
{
    self->differences += kind == ROW_DIFFERENCE;
    *ARRAY_ADD(self->rows) = (struct diff_row){kind, depth, self->differences, *difference};
}

static void add_thread_row(struct diff_view *self, const struct difference *difference)
{
    bool is_new = false, is_threaded = false;
    for (int side = 0; side < SIDES; side++) {
        is_new |= self->lanes[side] != difference->sides[side].lane;
        is_threaded |= db_summary(self->dbs[side])->lanes.count > 1;
        self->lanes[side] = difference->sides[side].lane;
    }
    if (is_new)
        map_free(&self->shown);
    if (is_new && is_threaded)
        add_row(self, ROW_THREAD, 0, difference);
}

/* Whether it had no row so far. */
static bool mark_shown(struct diff_view *self, int64_t right_call)
{
    return !(*map_at(&self->shown, (uint64_t)right_call))++;
}

/* Gives the depth below them. */
static int add_callers(struct diff_view *self, const struct difference *difference)
{
    struct difference callers[MOST_CONTEXT], pair = *difference;
    struct call calls[SIDES], root = {0};
    int count = 0, depth = 0;
    query_call(self->dbs[RIGHT], self->options.calls[RIGHT], &root);
    while (query_call(self->dbs[LEFT], pair.sides[LEFT].within, &calls[LEFT]) &&
           query_call(self->dbs[RIGHT], pair.sides[RIGHT].within, &calls[RIGHT]) &&
           calls[RIGHT].depth >= root.depth) {
        depth = MAX(depth, calls[RIGHT].depth - root.depth + 1);
        if (count == MOST_CONTEXT || !mark_shown(self, calls[RIGHT].id))
            break;
        for (int side = 0; side < SIDES; side++)
            pair.sides[side] =
                (struct difference_side){.lane = calls[side].lane,
                                         .within = calls[side].parent,
                                         .event = {.kind = DIFF_EVENT_CALL, .id = calls[side].id},
                                         .time = calls[side].start};
        callers[count++] = pair;
    }
    while (count--)
        add_row(self, ROW_CONTEXT, depth - 1 - count, &callers[count]);
    return depth;
}

void add_diff_rows(struct diff_view *self, const struct difference *difference)
{
    const struct diff_event *event = &difference->sides[RIGHT].event,
                            *same = &difference->sides[RIGHT].same;
    bool is_of_pair =
        difference->kind >= DIFFERENCE_ARGUMENT && difference->kind <= DIFFERENCE_EXCEPTION;
    if (difference->kind == DIFFERENCE_SYSTEM) { /* its sides need not be in like calls */
        add_row(self, ROW_DIFFERENCE, 0, difference);
        return;
    }
    add_thread_row(self, difference);
    int depth = add_callers(self, difference);
    bool is_first_of_call = !is_of_pair || mark_shown(self, event->id);
    struct difference context = *difference;
    if (is_first_of_call && difference->same_count && same->kind &&
        (same->kind != DIFF_EVENT_CALL || mark_shown(self, same->id))) {
        if (--context.same_count)
            add_row(self, ROW_SAME, depth, &context);
        for (int side = 0; side < SIDES; side++)
            context.sides[side].event = difference->sides[side].same;
        add_row(self, ROW_CONTEXT, depth, &context);
    }
    add_row(self, ROW_DIFFERENCE, depth, difference);
}

static struct style side_style(int side)
{
    return side == LEFT ? theme->good : theme->failure;
}

static void add_event(struct diff_view *self, const struct difference_side *place, int side,
                      struct style style, int end, struct line *line)
{
    struct buffer text = {0};
    struct call call;
    size_t first = line->glyphs.count;
    if (place->event.kind == DIFF_EVENT_CALL && query_call(self->dbs[side], place->event.id, &call))
        add_call_of(self->dbs[side], line, &call, end);
    else
        diff_add_event(self->diff, side, place, &place->event, &text);
    for (size_t i = first; i < line->glyphs.count; i++)
        line->glyphs.items[i].style = style;
    if (place->event.kind == DIFF_EVENT_OUTPUT)
        line_add(line, theme->faint, "printed ");
    line_add_text(line, style, text_fit(buffer_text(&text), LONGEST_VALUE));
    buffer_free(&text);
}

/* A value, with the stretch that the other side does not share in colour. Gives where that starts.
 */
static int add_changed_value(const struct difference_text *text, int side, struct line *line)
{
    struct buffer values[SIDES] = {0};
    for (int i = 0; i < SIDES; i++)
        add_value(&values[i], buffer_text(&text->values[i]));
    struct text own = buffer_text(&values[side]), other = buffer_text(&values[!side]);
    size_t head = 0, tail = 0, shorter = MIN(own.size, other.size);
    while (head < shorter && own.data[head] == other.data[head])
        head++;
    while (head && is_word_byte(own.data[head - 1]))
        head--;
    while (head + tail < shorter &&
           own.data[own.size - 1 - tail] == other.data[other.size - 1 - tail])
        tail++;
    while (tail && is_word_byte(own.data[own.size - tail]))
        tail--;
    size_t skipped = head - MIN(head, LONGEST_VALUE);
    struct style changed = side_style(side);
    changed.attributes |= ATTRIBUTE_BOLD;
    line_add(line, theme->faint, skipped ? "…" : own.size ? "" : "nothing");
    line_add_text(line, theme->value, (struct text){own.data + skipped, head - skipped});
    int start = line->cells;
    line_add_text(line, changed,
                  text_fit((struct text){own.data + head, own.size - head - tail}, LONGEST_VALUE));
    line_add_text(line, theme->value, text_fit(text_after(own, own.size - tail), LONGEST_VALUE));
    buffer_free(&values[LEFT]);
    buffer_free(&values[RIGHT]);
    return start;
}

static void add_value_name(struct difference_text *text, enum difference_kind kind, int value_cells,
                           int end, struct line *line)
{
    int start = line->cells, after = value_cells + (int)text_width(buffer_text(&text->name)) + 4;
    end = line_limit(line, end);
    if (text->function) {
        add_name_before(line, theme->strong, text->function, after, end);
        line_cut(line, MAX(end - after, start + (end - start) / 3));
    }
    if (text->name.size)
        line_printf(line, theme->plain, "%s%s = ", text->function ? " " : "",
                    buffer_string(&text->name));
    else
        line_add(line, theme->faint, kind == DIFFERENCE_RETURN ? " → " : " raised ");
}

static void add_difference(struct diff_view *self, const struct difference *difference, int side,
                           int end, struct line *line)
{
    const struct difference_side *place = &difference->sides[side];
    struct difference_text *text = &self->text;
    if (difference->kind == DIFFERENCE_CALL || difference->kind == DIFFERENCE_LINE) {
        if (place->count > 1 && difference->kind == DIFFERENCE_CALL)
            line_printf(line, theme->strong, "%s × ", format_count(place->count).text);
        if (place->event.kind)
            add_event(self, place, side, side_style(side), end, line);
        else
            line_add(line, theme->faint,
                     difference->kind == DIFFERENCE_CALL ? "not called" : "not run");
        return;
    }
    struct line value = {0};
    int start = add_changed_value(text, side, &value);
    if (difference->kind == DIFFERENCE_SYSTEM && place->count > 1)
        line_printf(line, theme->strong, "%s × ", format_count(place->count).text);
    if (difference->kind == DIFFERENCE_SYSTEM)
        line_printf(line, theme->faint, "%s ", buffer_string(&text->name));
    else if (difference->kind == DIFFERENCE_OUTPUT)
        line_add(line, theme->faint, "printed ");
    else
        add_value_name(text, difference->kind, value.cells, end, line);
    add_around(line, &value, start, end - line->cells);
    line_free(&value);
}

static void add_side(struct diff_view *self, const struct diff_row *row, int side, int cells,
                     struct line *line)
{
    const struct difference_side *place = &row->difference.sides[side];
    struct db *db = self->dbs[side];
    line_fill(line, theme->plain, ' ', MIN(row->depth, cells / 4));
    line->hang = line->cells + 2;
    if (row->kind == ROW_THREAD && place->lane)
        line_add(line, theme->accent, db_thread(db, db_lane(db, place->lane)->thread)->name);
    else if (row->kind == ROW_THREAD)
        line_add(line, theme->faint, "no such thread");
    else if (row->kind == ROW_SAME)
        line_printf(line, theme->faint, "… %s more", format_count(row->difference.same_count).text);
    else if (row->kind == ROW_CONTEXT)
        add_event(self, place, side, theme->faint, cells, line);
    else
        add_difference(self, &row->difference, side, cells, line);
}

static int side_cells(int width)
{
    return MAX((width - DIVIDER_CELLS) / 2, 1);
}

static void add_divider(const struct diff_row *entry, bool is_first, struct line *line)
{
    const struct difference_side *sides = entry->difference.sides;
    if (entry->kind != ROW_DIFFERENCE || !is_first)
        line_add(line, theme->rule, " │ ");
    else
        line_add(line, theme->warning,
                 !sides[LEFT].count == !sides[RIGHT].count ? " ! "
                 : sides[LEFT].count                       ? " < "
                                                           : " > ");
}

static void add_sides(struct diff_view *self, struct row row, int cells, struct line sides[SIDES])
{
    const struct diff_row *entry = &self->rows.items[row.id];
    if (entry->kind == ROW_DIFFERENCE)
        diff_describe(self->diff, &entry->difference, &self->text);
    for (int side = 0; side < SIDES; side++)
        add_side(self, entry, side, cells, &sides[side]);
}

void format_diff_row(struct view *view, struct row row, int width, struct line *line)
{
    struct diff_view *self = (struct diff_view *)view;
    struct line sides[SIDES] = {{.is_unbounded = line->is_unbounded},
                                {.is_unbounded = line->is_unbounded}};
    int cells = side_cells(width);
    add_sides(self, row, cells, sides);
    for (int side = 0; side < SIDES; side++) {
        line_cut(&sides[side], line_limit(line, cells));
        line_add_part(line, &sides[side], 0, sides[side].cells);
        line_fill(line, theme->plain, ' ', cells);
        if (side == LEFT)
            add_divider(&self->rows.items[row.id], true, line);
        line_free(&sides[side]);
    }
}

void format_whole_diff_row(struct view *view, struct row row, int width, size_t most,
                           line_list *lines)
{
    struct diff_view *self = (struct diff_view *)view;
    struct line sides[SIDES] = {{.is_unbounded = true}, {.is_unbounded = true}};
    line_list right = {0};
    int cells = side_cells(width);
    add_sides(self, row, cells, sides);
    for (int side = 0; side < SIDES; side++) {
        line_highlight(&sides[side], 0, pattern_regex(&view->ui->search));
        line_list_add_column(side == LEFT ? lines : &right, &sides[side], 0, cells, most);
        line_free(&sides[side]);
    }
    while (lines->count < right.count)
        *ARRAY_ADD(*lines) = (struct line){0};
    for (size_t i = 0; i < lines->count; i++) {
        line_fill(&lines->items[i], theme->plain, ' ', cells);
        add_divider(&self->rows.items[row.id], !i, &lines->items[i]);
        if (i < right.count)
            line_add_part(&lines->items[i], &right.items[i], 0, cells);
    }
    line_list_free(&right);
}

static void add_side_name(const struct diff_view *self, int side, struct style style,
                          struct line *line)
{
    if (self->dbs[LEFT] != self->dbs[RIGHT])
        line_printf(line, style, "%s", base_name(db_name(self->dbs[side])));
    if (self->options.calls[side])
        line_printf(line, style, "%scall %lld", self->dbs[LEFT] != self->dbs[RIGHT] ? ", " : "",
                    (long long)self->options.calls[side]);
}

void format_diff_heading(struct view *view, int width, struct line *line)
{
    const struct diff_view *self = (struct diff_view *)view;
    for (int side = 0; side < SIDES; side++) {
        struct style style = side == self->side ? theme->key : theme->faint;
        line_add(line, style, side == self->side ? "» " : "");
        add_side_name(self, side, style, line);
        if (side == LEFT) {
            line_resize(line, side_cells(width));
            line_add(line, theme->rule, " │ ");
        }
    }
}

void describe_difference(struct view *view, struct page *page)
{
    struct diff_view *self = (struct diff_view *)view;
    page->title = "In full";
    if (!self->rows.count || self->rows.items[view->list.cursor.id].kind == ROW_SAME)
        return;
    struct diff_row row = self->rows.items[view->list.cursor.id];
    row.depth = 0;
    if (row.kind == ROW_DIFFERENCE)
        diff_describe(self->diff, &row.difference, &self->text);
    struct line name = {0};
    int name_cells = 0;
    for (int side = 0; side < SIDES; side++) {
        line_clear(&name);
        add_side_name(self, side, theme->accent, &name);
        name_cells = MAX(name_cells, name.cells);
    }
    line_free(&name);
    for (int side = 0; side < SIDES; side++) {
        struct line *line = page_add(
            page, self->dbs[side] == view->db ? difference_call(&row.difference.sides[side]) : 0);
        struct line text = {.is_unbounded = page->is_full};
        add_side(self, &row, side, MAX(page->width - name_cells - 2, 1), &text);
        add_side_name(self, side, theme->accent, line);
        line_fill(line, theme->plain, ' ', name_cells + 2);
        line_add_part(line, &text, 0, text.cells);
        line_free(&text);
        page->is_cut |= line->cells >= page->width;
        if (page->is_full)
            page_wrap(page, 2);
    }
}
