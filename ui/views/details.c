#include "ui/views/details.h"

#include "analysis/words.h"
#include "base/unicode.h"
#include "query/moments.h"
#include "query/states.h"
#include "query/system.h"
#include "ui/parts.h"

enum {
    MOST_FLOWS = 200,
    MOST_FRAMES = 1000,
    MOST_MESSAGE_LINES = 100,
    INDENT = 4
};

void describe_amount(struct page *page, const char *name, struct label label, int64_t amount)
{
    struct line text = {0};
    if (amount != UNKNOWN) {
        line_printf(&text, theme->faint, "%s ", name);
        line_add(&text, theme->plain, label.text);
    }
    page_flow(page, &text);
    line_free(&text);
}

/* Frees the text. */
static void flow_location(struct line *text, struct page *page)
{
    page_flow(page, text);
    if (page->is_full)
        page_wrap(page, INDENT);
    line_free(text);
}

void describe_location(const struct function *function, struct page *page)
{
    struct line text = {0};
    add_location(&text, function, page->is_full);
    flow_location(&text, page);
}

static void describe_path(struct ui *ui, const uint32_t *functions, size_t count, int reserved,
                          struct page *page)
{
    struct line *line = page_add(page, 0);
    if (page->is_full) {
        line_add(line, theme->strong, db_function(ui->db, functions[count - 1])->name);
        page_wrap(page, INDENT);
    } else {
        add_path(ui, line, functions, count, page->width - reserved);
        const char *name = db_function(ui->db, functions[count - 1])->name;
        page->is_cut |= (int)text_width(text_of(name)) > page->width - reserved;
    }
}

void describe_item(struct page *page, struct line *text)
{
    int room = page->width - ARRAY_LAST(page->rows)->line.cells - FLOW_GAP;
    bool is_last_row = (int)page->rows.count == page->height;
    int most = is_last_row && room >= 16 ? MIN(room, page->width * 2 / 3) : page->width;
    page->is_cut |= text->cells > most;
    if (!page->is_full)
        line_cut(text, most);
    else if (ARRAY_LAST(page->rows)->line.cells)
        page_add(page, 0);
    page_flow(page, text);
    if (page->is_full)
        page_wrap(page, INDENT);
}

static void describe_arguments(struct text json, struct page *page)
{
    struct line text = {0};
    for (struct argument_cursor cursor = arguments_begin(json); arguments_next(&cursor);) {
        if (!page->is_full && page->rows.count > 16)
            continue;
        if (page->is_full || !cursor.is_positional) {
            line_add_text(&text, theme->plain, buffer_text(&cursor.name));
            line_add(&text, theme->faint, " = ");
        }
        line_add_text(
            &text, theme->value,
            text_fit(buffer_text(&cursor.value), page->is_full ? SIZE_MAX : LONGEST_VALUE));
        describe_item(page, &text);
        page_mark_value(page, buffer_text(&cursor.name), buffer_text(&cursor.value));
    }
    line_free(&text);
}

/* With room for all, a message of several lines has a row for each. */
static void describe_exception(struct text exception, struct page *page)
{
    struct line text = {0};
    struct text rest = exception;
    line_add(&text, theme->failure, exception.size ? "raised " : "raised an exception");
    do {
        const char *end = page->is_full ? text_find(rest, TEXT("\n")) : NULL;
        struct text part = end ? text_between(rest.data, end) : rest;
        line_add_text(&text, theme->failure, part);
        describe_item(page, &text);
        page_mark_value(page, NO_TEXT, exception);
        rest = end ? text_after(rest, part.size + 1) : NO_TEXT;
    } while (rest.size && page->values.count < MOST_MESSAGE_LINES);
    line_add_text(&text, theme->failure, rest);
    if (rest.size)
        describe_item(page, &text);
    line_free(&text);
}

static void describe_values(struct ui *ui, const struct call *call, bool with_arguments,
                            struct page *page)
{
    struct values values = {0};
    struct buffer result = {0};
    struct line text = {0};
    query_values(ui->db, call->id, &values);
    if (!with_arguments)
        values.arguments.size = 0;
    if (values.arguments.size || values.result.size || call->flags & CALL_THREW)
        page_add(page, 0);
    if (call->flags & CALL_THREW)
        describe_exception(buffer_text(&values.exception), page);
    if (values.arguments.size)
        describe_arguments(buffer_text(&values.arguments), page);
    if (values.result.size) {
        add_value(&result, buffer_text(&values.result));
        line_add(&text, theme->faint, "→ ");
        line_add_text(&text, theme->accent, buffer_text(&result));
        describe_item(page, &text);
        page_mark_value(page, TEXT("return"), buffer_text(&result));
    }
    line_free(&text);
    buffer_free(&result);
    values_free(&values);
}

static void add_times(struct ui *ui, const struct call *call, struct line *text)
{
    enum measure measure = ui->at.scope.measure;
    line_add(text, theme->strong, call_amount_label(ui, call).text);
    struct call folded = *call;
    query_fold_self(ui->db, &folded);
    if (text->cells && folded.self[measure] != UNKNOWN && call->descendants)
        line_printf(text, theme->faint, ", self %s", amount_label(ui, folded.self[measure]).text);
    if (call->flags & CALL_UNFINISHED)
        line_add(text, theme->warning, text->cells ? "  unfinished" : "unfinished");
}

static void describe_measures(struct ui *ui, const struct call *call, struct page *page)
{
    page_add(page, 0);
    if (has_clock(ui))
        describe_amount(page, "start", format_moment(call->start, 1), call->start);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (measure != ui->at.scope.measure)
            describe_amount(page, measure_name(measure),
                            format_amount(ui->db, measure, call->total[measure]),
                            call->total[measure]);
    if (call->descendants && !(call->flags & CALL_UNCOUNTED))
        describe_amount(page, "calls inside", format_count(call->descendants), call->descendants);
    describe_amount(page, "call id", format_count(call->id), call->id);
}

static void describe_flows(struct ui *ui, const struct call *call, struct page *page)
{
    struct flow_link links[MOST_FLOWS];
    size_t count = ui->summary->flows ? query_flows(ui->db, call->id, links, MOST_FLOWS) : 0;
    struct call other;
    for (size_t i = 0; i < count && query_call(ui->db, links[i].call, &other); i++) {
        struct line *line = page_add(page, other.id);
        line_add(line, theme->faint, links[i].incoming ? "← caused by " : "→ leads to ");
        add_name(ui, line, theme->plain, other.function);
        line_printf(line, theme->faint, " on %s  %s",
                    db_thread(ui->db, db_lane(ui->db, other.lane)->thread)->name,
                    moment_label(ui, other.start).text);
    }
}

static void describe_frame(struct ui *ui, const struct call *call, struct position at,
                           struct page *page)
{
    struct line *line = page_add(page, call->id), place = {0};
    add_frame_location(ui, &place, call, at, false);
    line_cut(&place, page->width / 3);
    if (has_amounts(ui))
        line_add_right(line, theme->faint, call_amount_label(ui, call).text, 10);
    line_add(line, theme->plain, "  ");
    add_call(ui, line, call, page->width - place.cells - 2);
    line_resize(line, page->width - place.cells - 2);
    line_add(line, theme->plain, "  ");
    line_add_part(line, &place, 0, page->width);
    line_free(&place);
}

static void describe_heading(const char *heading, struct page *page)
{
    page_add(page, 0);
    line_add(page_add(page, 0), theme->faint, heading);
}

/* The frames between the selected one and what happened at the moment, innermost first. */
static void describe_callees(struct ui *ui, struct page *page)
{
    struct call call, child = {0};
    for (int64_t id = query_shown_call(ui->db, ui->at.top.call);
         id > ui->at.call.id && query_call(ui->db, id, &call); child = call, id = call.parent) {
        if (!child.id)
            describe_heading("by way of", page);
        describe_frame(ui, &call,
                       child.id ? query_position_calling(ui->db, &call, &child)
                                : ui_position(ui, &call),
                       page);
    }
}

static void describe_callers(struct ui *ui, const struct call_list *stack, struct page *page)
{
    if (stack->count > 1)
        describe_heading("called from", page);
    for (size_t i = stack->count - 1; i--;) {
        const struct call *call = &stack->items[i];
        describe_frame(ui, call, query_position_calling(ui->db, call, call + 1), page);
    }
    if (stack->items[0].depth)
        line_printf(page_add(page, 0), theme->faint, "and %s further out",
                    count_of(stack->items[0].depth, "call").text);
}

/* The call and its nearest callers, outermost first. */
static void read_stack(struct ui *ui, size_t most, struct call_list *stack)
{
    struct call call = ui->at.call;
    do
        *ARRAY_ADD(*stack) = call;
    while (stack->count < most && call.parent && query_call(ui->db, call.parent, &call));
    for (size_t i = 0, j = stack->count - 1; i < j; i++, j--) {
        call = stack->items[i];
        stack->items[i] = stack->items[j];
        stack->items[j] = call;
    }
}

/* For a frame that its thread was in when it was looked at. */
static void describe_thread_state(struct ui *ui, const struct call *call, struct page *page)
{
    const struct thread_state *state =
        query_thread_state(ui->db, db_lane(ui->db, call->lane)->thread);
    if (!state || (call->lane != state->lane && !(call->flags & CALL_UNFINISHED)))
        return;
    struct buffer words = {0};
    if (call->lane != state->lane && ui->at.moment < state->time && has_clock(ui))
        buffer_printf(&words, "later, at %s: ", moment_label(ui, state->time).text);
    if (state->cycle && !page->is_full)
        buffer_printf(&words, "deadlock: %s", state->cycle);
    else
        add_thread_state(&words, state);
    line_add_text(page_add(page, 0), state->deadlock ? theme->warning : theme->plain,
                  buffer_text(&words));
    page_wrap(page, INDENT);
    if (state->cycle && page->is_full) {
        line_add(page_add(page, 0), theme->plain, state->cycle);
        page_wrap(page, INDENT);
    }
    buffer_free(&words);
}

/* The signal that a frame got as it ended, such as that of a crash. */
static void describe_signal(struct ui *ui, const struct call *call, struct page *page)
{
    struct system_row row = {0};
    struct system_filter filter = {{.from = call->end, .until = add_clamped(call->end, 1)},
                                   .left_out = ~(1U << SYSTEM_SIGNAL)};
    if (query_next_system_event(ui->db, &filter, 0, false, &row) && row.call == call->id &&
        row.number != ui->at.system_event && is_listed(row.event.operation, "crash signal")) {
        struct line *line = page_add(page, 0);
        line_printf(line, theme->failure, "got %.*s", TEXT_ARGS(row.event.target));
        if (row.event.detail.size)
            line_printf(line, theme->failure, ": %.*s", TEXT_ARGS(row.event.detail));
        page_wrap(page, INDENT);
    }
    system_row_free(&row);
}

static void describe_call(struct ui *ui, const struct call *call, struct page *page)
{
    struct call_list stack = {0};
    read_stack(ui, page->is_full ? MOST_FRAMES : (size_t)page->width / 3, &stack);
    uint32_t *functions = xcalloc(stack.count, sizeof *functions);
    for (size_t i = 0; i < stack.count; i++)
        functions[i] = stack.items[i].function;
    struct position at = ui_position(ui, call);
    struct line times = {0}, place = {0};
    add_times(ui, call, &times);
    add_frame_location(ui, &place, call, at, page->is_full);
    int reserved = times.cells + 3 + (place.cells ? place.cells + 3 : 0);
    describe_path(ui, functions, stack.count, reserved <= page->width * 2 / 3 ? reserved : 0, page);
    flow_location(&place, page);
    page_flow(page, &times);
    if (page->is_full)
        describe_measures(ui, call, page);
    if (ui->summary->system_events && (is_unwound(call) || call->flags & CALL_UNFINISHED))
        describe_signal(ui, call, page);
    describe_thread_state(ui, call, page);
    /* An unwound frame's address is of use only to someone who asks for all, and has no line. */
    describe_values(ui, call, !is_unwound(call) || (page->is_full && !at.file), page);
    describe_flows(ui, call, page);
    if (page->is_full) {
        describe_callers(ui, &stack, page);
        describe_callees(ui, page);
    }
    line_free(&times);
    free(functions);
    free(stack.items);
}

static void describe_instant(struct ui *ui, struct page *page)
{
    struct instant instant = {0};
    if (query_instant(ui->db, ui->at.instant, &instant)) {
        struct line *line = page_add(page, 0);
        line_add(line, theme->value, "◆ ");
        line_add_text(line, theme->strong, buffer_text(&instant.name));
        if (instant.arguments.size)
            describe_arguments(buffer_text(&instant.arguments), page);
    }
    instant_free(&instant);
}

/* A long target is wrapped, since the lists that lead here have to cut it. */
static void describe_system_event(struct ui *ui, struct page *page)
{
    struct system_row row = {0};
    const struct system_event *event = &row.event;
    if (query_system_event(ui->db, ui->at.system_event, &row)) {
        struct line *line = page_add(page, 0);
        line_printf(line, theme->accent, "%.*s ", TEXT_ARGS(event->operation));
        line_add_text(line, theme->strong, event->target);
        int number = errno_named(event->error);
        if (event->error.size)
            line_printf(line, theme->failure, "  %.*s", TEXT_ARGS(event->error));
        if (number)
            line_printf(line, theme->failure, " (%s)", strerrordesc_np(number));
        if (event->detail.size)
            line_printf(line, theme->faint, "  %.*s", TEXT_ARGS(event->detail));
        page->is_cut |= !page->is_full && line->cells > 2 * page->width - INDENT;
        if (!page->is_full)
            line_cut(line, 2 * page->width - INDENT);
        page_wrap(page, INDENT);
    }
    system_row_free(&row);
}

void describe_selection(struct ui *ui, struct page *page)
{
    page->title = ui->at.call.flags & CALL_UNCOUNTED ? "Frame" : "Call";
    page->is_of_moment = true;
    if (ui->at.instant)
        describe_instant(ui, page);
    if (ui->at.system_event)
        describe_system_event(ui, page);
    if (ui->at.call.id)
        describe_call(ui, &ui->at.call, page);
    else if (!ui->at.instant && !ui->at.system_event)
        line_add(page_add(page, 0), theme->faint,
                 ui->at.line ? "This was printed outside any traced call."
                             : "No traced call was running here.");
}

void describe_node(struct ui *ui, const struct tree *tree, uint32_t index, bool is_inverted,
                   int64_t before, struct page *page)
{
    const struct tree_node *nodes = tree->nodes.items, *node = &nodes[index];
    page->title = is_inverted ? "Path through this caller" : "Path";
    if (!index)
        return;
    size_t count = (size_t)node->depth + 1, i = 0;
    uint32_t *functions = xcalloc(count, sizeof *functions);
    for (; index && i < count; index = nodes[index].parent, i++)
        functions[is_inverted ? i : count - 1 - i] = nodes[index].function;
    describe_path(ui, functions, count, 0, page);
    page_add(page, 0);
    describe_location(db_function(ui->db, node->function), page);
    describe_amount(page, "total", amount_label(ui, node->total), node->total);
    describe_amount(page, "before", amount_label(ui, before), before);
    describe_amount(page, "share", percent_label(node->total, nodes[0].total),
                    nodes[0].total > 0 ? node->total : UNKNOWN);
    describe_amount(page, "self", amount_label(ui, node->self), node->self);
    describe_amount(page, "calls", format_count(node->calls), node->calls);
    for (i = count - 1; page->is_full && i-- && count - i <= MOST_FRAMES;) {
        struct line *line = page_add(page, 0);
        line_add(line, theme->faint, "  called from ");
        add_name(ui, line, theme->plain, functions[i]);
    }
    free(functions);
}
