#include "ui/parts.h"

#include "base/unicode.h"
#include "base/words.h"
#include "query/scan.h"
#include "ui/clock.h"

#include <ctype.h>
#include <stdio.h>

enum {
    TAB_STOP = 4,
    SHORT_VALUE = 12,
    SHORTEST_VALUE = 6,
    LONGEST_CALLER = 32,
    SEPARATOR = 3,      /* cells between the names of a path */
    LEAST_SHORTENED = 6 /* cells, below which a name's start says more than its end */
};

bool has_clock(const struct ui *ui)
{
    return ui->summary->clock != CLOCK_KIND_ORDER;
}

bool has_values(const struct ui *ui)
{
    return ui->summary->changes || query_has_values(ui->db);
}

bool has_amounts(const struct ui *ui)
{
    return ui->summary->measured & 1U << ui->at.scope.measure;
}

struct label amount_label(const struct ui *ui, int64_t amount)
{
    return format_amount(ui->db, ui->at.scope.measure, amount);
}

struct label call_amount_label(const struct ui *ui, const struct call *call)
{
    struct label label = {""};
    int64_t total = call->total[ui->at.scope.measure];
    if (total != UNKNOWN && (total || !(call->flags & CALL_UNFINISHED)))
        snprintf(label.text, sizeof label.text, "%s%.40s", call->flags & CALL_UNFINISHED ? ">" : "",
                 amount_label(ui, total).text);
    return label;
}

struct label moment_label(const struct ui *ui, int64_t time)
{
    int64_t step = MIN(ui->summary->duration / 1000, MILLISECOND);
    if (tells_time_of_day(ui->summary))
        return clock_label(ui->summary, time, step);
    return has_clock(ui) ? format_moment(time, step) : (struct label){""};
}

struct label percent_label(int64_t part, int64_t whole)
{
    struct label label = {""};
    double percent = 100.0 * (double)part / (double)MAX(whole, 1);
    if (part != UNKNOWN && whole > 0)
        snprintf(label.text, sizeof label.text, "%.*f%%", percent < 99.95, percent);
    return label;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

int thread_column_width(const struct ui *ui, int most)
{
    return ui->summary->threads.count > 1 ? MIN(ui->widest_thread, most) : 0;
}

const char *name_to_fit(const char *name, int cells)
{
    const char *end = name + strcspn(name, " (<["), *last = end + strlen(end), *shown = name;
    while (text_starts(text_between(end, last), TEXT("<locals>.")))
        end += 1 + strcspn(end + 1, " (<[");
    for (const char *at = name; at < end; at++) {
        if (!strchr(".:/#", *at) || !(isalpha((unsigned char)at[1]) || at[1] == '_'))
            continue;
        if (*at == '.' && at[1 + leading_word(text_between(at + 1, end)).size] == ':')
            continue; /* a file's extension, as in a.py::test */
        if (!shown[text_fit(text_between(shown, last), (size_t)MAX(cells, 0)).size])
            break;
        shown = at + 1;
    }
    return shown;
}

void add_shortened(struct line *line, struct style style, const char *name, int cells)
{
    const char *shown = name_to_fit(name, cells) == name ? name : name_to_fit(name, cells - 1);
    line_add(line, style, shown == name ? "" : "…");
    line_add_text(line, style, text_fit(text_of(shown), (size_t)MAX(cells, 0) + 2));
}

void add_last_name(const struct ui *ui, struct line *line, uint32_t function, int end)
{
    const struct function *known = db_function(ui->db, function);
    size_t first = line->glyphs.count;
    line->hang = line->cells;
    add_shortened(line, known->is_gap ? theme->faint : theme->plain, known->name,
                  line_limit(line, end) - line->cells);
    line_highlight(line, first, pattern_regex(&ui->search));
}

void add_name(const struct ui *ui, struct line *line, struct style style, uint32_t function)
{
    const struct function *known = db_function(ui->db, function);
    size_t first = line->glyphs.count;
    line_add(line, known->is_gap ? theme->faint : style, known->name);
    line_highlight(line, first, pattern_regex(&ui->search));
}

static void add_outcome(const struct call *call, const struct values *values, struct line *line)
{
    struct buffer result = {0};
    if (values->arguments.size || values->result.size)
        line_add(line, theme->faint, ")");
    if (values->result.size) {
        add_value(&result, buffer_text(&values->result));
        line_add(line, theme->faint, " → ");
        line_add_text(line, theme->accent, text_fit(buffer_text(&result), LONGEST_VALUE));
    }
    if (call->flags & CALL_THREW) {
        line_add(line, theme->failure, " raised ");
        line_add_text(line, theme->failure,
                      text_fit(buffer_text(&values->exception), LONGEST_VALUE));
    }
    if (call->flags & CALL_UNFINISHED)
        line_add(line, theme->warning, " unfinished");
    buffer_free(&result);
}

struct argument {
    struct line name, value;
};

typedef ARRAY(struct argument) argument_list;

static void read_arguments(struct text json, argument_list *list)
{
    for (struct argument_cursor cursor = arguments_begin(json); arguments_next(&cursor);) {
        struct argument argument = {0};
        if (!cursor.is_positional)
            line_printf(&argument.name, theme->faint, "%s=", buffer_string(&cursor.name));
        line_add_text(&argument.value, theme->value,
                      text_fit(buffer_text(&cursor.value), LONGEST_LINE));
        *ARRAY_ADD(*list) = argument;
    }
}

static int arguments_width(const argument_list *list, bool with_names, int value_cells)
{
    int64_t cells = 0;
    for (size_t i = 0; i < list->count; i++)
        cells += (i ? 2 : 0) + (with_names ? list->items[i].name.cells : 0) +
                 MIN(list->items[i].value.cells, value_cells);
    return (int)MIN(cells, LONGEST_LINE + 1);
}

/* The longest values give way first, and the names go before any value is cut to next to nothing.
 * Frees the list. */
static void add_arguments_within(struct line *line, argument_list *list, int cells)
{
    int end = line->cells + cells, value_cells = cells;
    bool with_names = arguments_width(list, true, SHORT_VALUE) <= cells;
    while (value_cells > SHORTEST_VALUE && arguments_width(list, with_names, value_cells) > cells)
        value_cells -= 1 + value_cells / 128;
    for (size_t i = 0; i < list->count; i++) {
        struct argument *argument = &list->items[i];
        line_add(line, theme->faint, i ? ", " : "");
        line_add_part(line, &argument->name, 0, with_names ? cells : 0);
        line_cut(&argument->value, value_cells);
        line_add_part(line, &argument->value, 0, value_cells);
        line_free(&argument->name);
        line_free(&argument->value);
    }
    line_cut(line, end);
    free(list->items);
}

void add_name_before(struct line *line, struct style style, const char *name, int value_cells,
                     int end)
{
    int start = line->cells, room = MAX(end - start, 4), cells = MAX(room - value_cells, room / 3);
    add_shortened(line, style, name,
                  MAX(cells, (int)text_width(text_of(name_to_fit(name, 0))) + 1));
    line_cut(line, start + MAX(cells, room / 2));
}

void add_call_of(struct db *db, struct line *line, const struct call *call, int end)
{
    const struct function *function = db_function(db, call->function);
    struct values values = {0};
    struct line outcome = {0};
    argument_list arguments = {0};
    end = line_limit(line, end);
    line->hang = line->cells + 2;
    query_values(db, call->id, &values);
    if (is_unwound(call))
        values.arguments.size = 0;
    add_outcome(call, &values, &outcome);
    bool has_brackets = values.arguments.size || values.result.size;
    if (values.arguments.size)
        read_arguments(buffer_text(&values.arguments), &arguments);
    add_name_before(line,
                    function->is_gap           ? theme->faint
                    : call->flags & CALL_THREW ? theme->failure
                                               : theme->plain,
                    function->name,
                    has_brackets + arguments_width(&arguments, true, LONGEST_LINE) + outcome.cells,
                    end);
    line_add(line, theme->faint, has_brackets ? "(" : "");
    int room = MAX(end - line->cells, 4);
    add_arguments_within(line, &arguments, MAX(room - outcome.cells, room / 2));
    line_add_part(line, &outcome, 0, outcome.cells);
    line_free(&outcome);
    values_free(&values);
}

void add_call(const struct ui *ui, struct line *line, const struct call *call, int end)
{
    size_t first = line->glyphs.count;
    add_call_of(ui->db, line, call, end);
    line_highlight(line, first, pattern_regex(&ui->search));
}

void add_thread(struct line *line, struct style style, const char *name, int cells)
{
    struct line whole = {0};
    const char *space = strrchr(name, ' ');
    int start = line->cells, last_word = space ? (int)text_width(text_of(space + 1)) : cells;
    int tail = last_word <= cells - 3 ? last_word : cells / 3;
    /* In "Thread-2 (worker)" the part before the bracket is what tells two apart. */
    const char *note = strstr(name, " (");
    bool drops_note = note && text_ends(text_of(name), TEXT(")")) &&
                      (int)text_width(text_of(name)) > cells && is_digit(note[-(note > name)]);
    line_add_text(&whole, style, drops_note ? text_between(name, note) : text_of(name));
    line_add_part(line, &whole, 0, cells + 2);
    if (whole.cells > cells) {
        line_cut(line, start + cells - tail);
        line_add_part(line, &whole, whole.cells - tail, tail);
    }
    line_fill(line, theme->plain, ' ', start + cells);
    line_free(&whole);
}

void add_tabbed(struct line *line, struct style style, struct text text, int margin, int end)
{
    while (text.size && line->cells <= line_limit(line, end)) {
        const char *start = text.data;
        if (utf8_take(&text) == '\t')
            line_fill(line, style, ' ', line->cells + TAB_STOP - (line->cells - margin) % TAB_STOP);
        else
            line_add_text(line, style, text_between(start, text.data));
    }
}

void add_around(struct line *line, const struct line *text, int wanted, int cells)
{
    cells = line_limit(line, cells);
    int hidden = text->cells > cells && wanted > cells * 2 / 3
                     ? MIN(wanted - cells / 3, text->cells - cells + 1)
                     : 0;
    if (hidden > 0)
        line_add(line, theme->faint, "…");
    line_add_part(line, text, MAX(hidden, 0), MAX(cells, 0) + 1);
}

void add_when_and_where(const struct ui *ui, struct line *line, int64_t time, uint32_t lane,
                        int width)
{
    int thread_cells = width >= 70 ? thread_column_width(ui, width / 8) : 0;
    if (has_clock(ui) && width >= 50) {
        line_add_right(line, theme->faint, moment_label(ui, time).text,
                       (int)strlen(moment_label(ui, ui->summary->duration).text));
        line_add(line, theme->plain, "  ");
    }
    if (thread_cells) {
        add_thread(line, theme->accent,
                   lane ? db_thread(ui->db, db_lane(ui->db, lane)->thread)->name : "",
                   thread_cells);
        line_add(line, theme->plain, "  ");
    }
}

struct function place_of(const struct ui *ui, const struct call *call, struct position at)
{
    struct function place = *db_function(ui->db, call->function);
    place.line = at.file ? at.line : place.line;
    place.file = at.file ? at.file : place.file;
    return place;
}

void add_location(struct line *line, const struct function *function, bool whole_path)
{
    if (function->file)
        line_add(line, theme->accent, whole_path ? function->file : base_name(function->file));
    if (function->file && function->line)
        line_printf(line, theme->accent, ":%lld", (long long)function->line);
}

void add_frame_location(const struct ui *ui, struct line *line, const struct call *call,
                        struct position at, bool whole_path)
{
    struct function place = place_of(ui, call, at);
    struct buffer module = {0};
    add_location(line, &place, whole_path);
    if (!place.file)
        query_module(ui->db, call, &module);
    line_add_text(line, theme->faint, buffer_text(&module));
    buffer_free(&module);
}

void add_call_place(const struct ui *ui, struct line *line, int64_t id, struct position at, int end)
{
    struct call call;
    struct line place = {0};
    bool has_call = query_call(ui->db, id, &call);
    struct function function =
        has_call ? place_of(ui, &call, at) : (struct function){.file = at.file, .line = at.line};
    add_location(&place, &function, false);
    if (has_call) {
        add_name_before(line, theme->plain, function.name, place.cells + 2, end);
        line_add(line, theme->plain, place.cells ? "  " : "");
    }
    add_around(line, &place, place.cells, end - line->cells);
    line_free(&place);
}

void add_meter(struct line *line, int64_t part, int64_t whole, int cells)
{
    int start = line->cells;
    double share = part > 0 && whole > 0 ? (double)MIN(part, whole) / (double)whole : 0;
    int eighths = (int)(share * cells * 8 + 0.5);
    line_fill(line, theme->density, U'█', start + eighths / 8);
    if (eighths % 8) /* the blocks that follow the full one each lack one more eighth */
        line_fill(line, theme->density, U'█' + 8 - eighths % 8, line->cells + 1);
    line_fill(line, theme->plain, ' ', start + cells);
}

static void add_caller(const struct ui *ui, struct line *line, uint32_t function)
{
    int end = line->cells + LONGEST_CALLER;
    add_shortened(line, theme->plain, db_function(ui->db, function)->name, LONGEST_CALLER);
    line_cut(line, end);
    line_add(line, theme->faint, " › ");
}

void add_path(const struct ui *ui, struct line *line, const uint32_t *functions, size_t count,
              int cells)
{
    if (!count)
        return;
    const char *last = db_function(ui->db, functions[count - 1])->name;
    int end = line->cells + cells,
        left = cells - (int)text_width(text_fit(text_of(last), LONGEST_VALUE));
    size_t first = count - 1;
    for (; first; first--) {
        struct line name = {0};
        add_caller(ui, &name, functions[first - 1]);
        left -= name.cells;
        line_free(&name);
        if (left < (first > 1 ? 1 + SEPARATOR : 0))
            break;
    }
    if (first && name_to_fit(last, cells - 1 - SEPARATOR) == last)
        line_add(line, theme->faint, "… › ");
    for (size_t i = first; i + 1 < count; i++)
        add_caller(ui, line, functions[i]);
    add_shortened(line, theme->strong, last, end - line->cells);
    line_cut(line, end);
}

void add_bar(const struct ui *ui, struct line *line, struct bar bar, int cells)
{
    const struct function *function = db_function(ui->db, bar.function);
    const struct regex *search = pattern_regex(&ui->search);
    bool is_gap = function->is_gap || bar.flags & CALL_GAP;
    struct style style = bar.is_selected                            ? theme->chosen_bar
                         : is_gap || bar.is_aside                   ? theme->faint
                         : search && passes(search, function->name) ? theme->hit
                         : bar.flags & CALL_THREW                   ? theme->failed_bar
                         : bar.colour                               ? *bar.colour
                                                                    : bar_style(function->name);
    bool is_open = bar.ends && bar.flags & CALL_UNFINISHED;
    int end = line->cells + cells - is_open;
    uint32_t filler = is_gap ? U'╱' : theme->bar_colour_count && !bar.is_aside ? ' ' : U'─';
    line_fill(line, style, is_gap ? filler : bar.starts ? U'▏' : ' ', MIN(line->cells + 1, end));
    if (end - line->cells >= 2) {
        if (bar.flags & CALL_THREW)
            line_add(line, style, "✗ ");
        int room = MAX(end - line->cells, 0);
        if (room >= LEAST_SHORTENED)
            add_shortened(line, style, function->name, room);
        else
            line_add_text(line, style, text_fit(text_of(function->name), (size_t)room + 2));
        line_cut(line, end);
    }
    if (bar.figure && line->cells + (int)text_width(text_of(bar.figure)) + 3 <= end) {
        struct style quiet = style;
        if (style.foreground == theme->bar_text && theme->cursor_background)
            quiet.foreground = COLOUR_INDEXED | 240;
        line_printf(line, quiet, "  %s", bar.figure);
    }
    if (line->cells + 1 < end)
        line_add(line, style, " ");
    line_fill(line, style, filler, end);
    if (is_open)
        line_add(line, style, "»");
}

int keep_depth_in_sight(int left_out, int depth, int room)
{
    if (depth <= room && (depth <= left_out || depth <= room / 2))
        return 0;
    return depth <= left_out || depth > left_out + room ? depth - room / 2 : left_out;
}

void add_indent(struct line *line, int depth, int left_out, int most_cells)
{
    for (int i = left_out; i < depth && line->cells < most_cells; i++)
        line_add(line, theme->rule, i == left_out && left_out ? "… " : "│ ");
}
