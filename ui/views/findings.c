/* Where a value appears, or which calls meet a condition. More are found as the cursor goes on. */
#include "analysis/find/find.h"
#include "base/unicode.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/prompt.h"

struct findings {
    struct view view;
    const char *typed;
    struct needle needle;
    struct condition *condition; /* NULL when the needle is sought */
    struct finder *finder;

    ARRAY(struct finding) rows;
    struct buffer name, json, value;
};

static struct findings *findings_of(struct view *view)
{
    return (struct findings *)view;
}

static void moved(struct view *view)
{
    if (!findings_of(view)->rows.count)
        return;
    const struct finding *finding = &findings_of(view)->rows.items[view->list.cursor.id];
    if (finding->line || finding->system_event)
        ui_select_own(view->ui, view, (struct stack_moment){finding->call, finding->time, 0, 0},
                      finding->line ? DEED_OUTPUT : DEED_SYSTEM);
    else
        ui_select(view->ui, view, finding->call, finding->time);
    view->ui->at.lane = finding->lane;
    view->ui->at.line = finding->line;
    view->ui->at.system_event = finding->system_event;
}

static bool fetch(struct view *view)
{
    struct findings *findings = findings_of(view);
    struct finding finding;
    if (!finder_next(findings->finder, &finding))
        return false;
    *ARRAY_ADD(findings->rows) = finding;
    view->list.count++;
    return true;
}

static void load(struct view *view)
{
    struct findings *findings = findings_of(view);
    finder_close(findings->finder);
    findings->finder = finder_open(
        view->db, &(struct search){.needle = findings->condition ? NULL : &findings->needle,
                                   .condition = findings->condition,
                                   .scope = view->ui->at.scope});
    findings->rows.count = view->list.count = view->list.cursor.id = 0;
    list_settle(view);
    bool has_value = list_has_more(view);
    for (size_t i = 0; i < findings->rows.count; i++)
        has_value |= findings->rows.items[i].kind < FOUND_OUTPUT;
    if (!has_value && needle_may_be_rounded(&findings->needle) && query_has_values(view->db))
        ui_say(view->ui, "No value is just that. f ~%s also finds those that round to it.",
               findings->typed);
    moved(view);
}

static int progress(struct view *view)
{
    return findings_of(view)->finder ? finder_progress(findings_of(view)->finder) : 0;
}

static void add_match(struct findings *findings, struct line *line, int cells)
{
    struct text value = json_unquote(buffer_text(&findings->json), &findings->value);
    struct text match = needle_find(&findings->needle, value);
    struct line text = {0};
    if (!match.data)
        match = (struct text){value.data, 0};
    struct text before = text_between(value.data, match.data);
    line_add_text(&text, theme->value,
                  text_after(before, before.size - MIN(before.size, LONGEST_VALUE)));
    int wanted = text.cells;
    line_add_text(&text, theme->hit, text_fit(match, LONGEST_VALUE));
    line_add_text(&text, theme->value,
                  text_fit(text_after(value, before.size + match.size), LONGEST_VALUE));
    add_around(line, &text, wanted, cells);
    line_free(&text);
}

static void explain_empty(struct view *view, struct line *line)
{
    const struct findings *findings = findings_of(view);
    const char *unseen = findings->condition ? condition_unseen_name(findings->condition) : NULL;
    if (finder_lacks_values(findings->finder))
        line_add(line, theme->faint,
                 "Not found. The trace holds no values; record --args keeps them.");
    else if (finder_met_partial(findings->finder))
        line_add(line, theme->warning, "Not found, but some values were masked or cut.");
    else if (unseen)
        line_printf(line, theme->faint, "None of the calls has a value named %s.", unseen);
    else
        line_add(line, theme->faint,
                 ui_is_narrowed(view->ui) ? "Not found in this part of the trace. x widens it."
                                          : "Not found.");
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    static const char *const verbs[] = {"was given", "returned", "raised", "set", "printed"};
    struct findings *findings = findings_of(view);

    const struct finding *finding = &findings->rows.items[row.id];
    struct call call;
    bool has_call = query_call(view->db, finding->call, &call);
    add_when_and_where(view->ui, line, finding->time, finding->lane, width);
    if (finding->kind == FOUND_CALL) {
        if (has_call) {
            line_add_right(line, theme->strong, call_amount_label(view->ui, &call).text, 9);
            line_add(line, theme->plain, "  ");
            add_call(view->ui, line, &call, width);
        }
        return;
    }
    int name_end = line->cells + MIN(width / 4, 32);
    if (has_call)
        add_last_name(view->ui, line, call.function, name_end);
    line_cut(line, line_limit(line, name_end));
    line_fill(line, theme->plain, ' ', name_end);
    finding_describe(view->db, finding, &findings->name, &findings->json);
    line_printf(line, finding->kind == FOUND_EXCEPTION ? theme->failure : theme->faint, " %-10s",
                finding->kind == FOUND_SYSTEM ? buffer_string(&findings->name)
                                              : verbs[finding->kind]);
    if (finding->kind == FOUND_ARGUMENT || finding->kind == FOUND_VARIABLE)
        line_printf(line, theme->plain, "%s = ", buffer_string(&findings->name));
    add_match(findings, line, width - line->cells);
}

static void draw(struct view *view)
{
    const struct findings *findings = findings_of(view);
    line_add(&view->note, theme->value, findings->typed);
    line_cut(&view->note, view->box.width / 2);
    if (findings->rows.count) {
        line_add(&view->note, theme->plain, "   ");
        list_note_position(view);
    }
}

static void forget_search(struct findings *findings)
{
    finder_close(findings->finder);
    findings->finder = NULL;
    needle_free(&findings->needle);
    condition_free(findings->condition);
    findings->condition = NULL;
}

static void free_findings(struct view *view)
{
    struct findings *findings = findings_of(view);
    forget_search(findings);
    free(findings->rows.items);
    buffer_free(&findings->name);
    buffer_free(&findings->json);
    buffer_free(&findings->value);
}

/* ~3.5 is whatever rounds to it, and /text/ a regular expression. */
static bool read_needle(const char *typed, struct needle *needle, struct error *error)
{
    struct text text = text_of(typed);
    bool is_regex =
        text.size > 2 && *typed == '/' && strchr(typed + 1, '/') == typed + text.size - 1;
    if (*typed == '~' && needle_set(needle, typed + 1, NEEDLE_ROUNDED, &(struct error){0}))
        return true;
    char *bare = text_copy(is_regex ? (struct text){typed + 1, text.size - 2} : text);
    bool is_set = needle_set(needle, bare, is_regex ? NEEDLE_REGEX : NEEDLE_USUAL, error);
    free(bare);
    return is_set;
}

void ask_for_value(struct view *view, int step UNUSED)
{
    struct findings *findings = findings_of(ui_view(view->ui, &findings_view));
    struct prompt prompt = {.label = "Find a value: ",
                            .help = "A number or text; ~3.5 for what rounds to it; /pattern/"};
    const char *typed = prompt_run(view->ui, &prompt) ? prompt.text : NULL;
    struct error error = {0};
    struct needle needle;
    if (!typed || !*typed)
        return;
    if (!read_needle(typed, &needle, &error)) {
        ui_complain(view->ui, "%s", error.message);
        return;
    }
    forget_search(findings);
    findings->needle = needle;
    findings->typed = typed;
    ui_show_afresh(view->ui, &findings_view);
}

void ask_for_condition(struct view *view, int step UNUSED)
{
    struct findings *findings = findings_of(ui_view(view->ui, &findings_view));
    struct prompt prompt = {.label = "Find calls where ",
                            .help = "For example: total < 0 and duration > 5ms"};
    struct condition *condition = NULL;
    while (!condition) {
        if (!prompt_run(view->ui, &prompt) || !*prompt.text)
            return;
        condition = condition_parse(prompt.text, &prompt.complaint, &prompt.fault);
    }
    forget_search(findings);
    findings->condition = condition;
    findings->typed = prompt.text;
    ui_show_afresh(view->ui, &findings_view);
}

static const struct binding keys[] = {
    {"Enter", NULL, list_go_to_timeline, "Go to this call on the timeline", "timeline"},
    {"s", NULL, open_step, "Step from here", "step"},
    {0},
};

const struct view_type findings_view = {
    .name = "Found",
    .size = sizeof(struct findings),
    .keys = keys,
    .list = &(const struct list_type){.format = format, .fetch = fetch, .moved = moved},
    .has_details = true,
    .load = load,
    .follow = moved,
    .draw = draw,
    .progress = progress,
    .explain_empty = explain_empty,
    .free = free_findings,
};
