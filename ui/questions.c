#include "ui/questions.h"

#include "analysis/variables/contents.h"
#include "base/unicode.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/prompt.h"

enum {
    MOST_CHANGES_OFFERED = 12
};

struct questions *ui_questions(struct ui *ui)
{
    if (!ui->questions) {
        ui->questions = xcalloc(1, sizeof *ui->questions);
        ui->questions->sources = (struct sources){ui->db, .or_at_hand = true};
        ui->questions->inquiry = (struct inquiry){ui->db, .sources = &ui->questions->sources};
    }
    return ui->questions;
}

void questions_free(struct questions *questions)
{
    if (!questions)
        return;
    inquiry_free(&questions->inquiry);
    sources_free(&questions->sources);
    free(questions->asked.items);
    free(questions);
}

struct value_question *ui_question(struct ui *ui)
{
    return &ui->questions->asked.items[ui->at.question - 1];
}

struct offer {
    struct value_question question;
    struct text value;
};

/* The values of the selected moment, for the user to choose from. */
struct offers {
    struct arena arena;
    struct standpoint standpoint;
    ARRAY(struct offer) all;
    ARRAY(struct value_question) matches;
};

static void offer(struct offers *offers, enum question_kind kind, struct text name,
                  struct text value)
{
    value = text_fit(value, LONGEST_VALUE);
    for (size_t i = 0; kind != QUESTION_CHANGE && i < offers->all.count; i++)
        if (text_equal(offers->all.items[i].question.text, name) &&
            (kind == QUESTION_CALL || text_equal(offers->all.items[i].value, value)))
            return;
    *ARRAY_ADD(offers->all) =
        (struct offer){{kind, arena_copy(&offers->arena, name), .standpoint = offers->standpoint},
                       arena_copy(&offers->arena, value)};
}

static void offer_changes_of_line(struct ui *ui, struct offers *offers)
{
    struct stop stop;
    struct changes changes = {0};
    struct change_texts texts = {0};
    if (ui_stop(ui, &ui->at.call, &stop) && stop.kind == STOP_LINE)
        query_changes_of_hit(ui->db, &stop.hit, MOST_CHANGES_OFFERED, &changes);
    for (size_t i = 0; i < changes.count; i++) {
        query_change_texts(ui->db, &changes.items[i], &texts);
        if (changes.items[i].flags & CHANGE_SEEN || !texts.value.size)
            continue;
        offer(offers, QUESTION_CHANGE, buffer_text(&texts.label), buffer_text(&texts.value));
        ARRAY_LAST(offers->all)->question.id = changes.items[i].id;
        ARRAY_LAST(offers->all)->question.standpoint.point = point_after(&changes.items[i]);
    }
    change_texts_free(&texts);
    free(changes.items);
}

static void offer_variables(struct ui *ui, struct offers *offers)
{
    struct variables variables = {0};
    offer_changes_of_line(ui, offers);
    frame_variables(ui->db, ui->at.call.id, offers->standpoint.point, &variables);
    for (size_t i = 0; i < variables.count; i++)
        offer(offers, QUESTION_TYPED, text_of(variables.items[i].name),
              text_of(variables.items[i].value));
    variables_free(&variables);
}

static void offer_values_of_call(struct ui *ui, struct offers *offers)
{
    struct values values = {0};
    struct buffer result = {0};
    query_values(ui->db, ui->at.call.id, &values);
    if (values.arguments.size)
        for (struct argument_cursor cursor = arguments_begin(buffer_text(&values.arguments));
             arguments_next(&cursor);)
            offer(offers, QUESTION_CALL, buffer_text(&cursor.name), buffer_text(&cursor.value));
    add_value(&result, buffer_text(&values.result));
    if (result.size)
        offer(offers, QUESTION_CALL, TEXT("return"), buffer_text(&result));
    buffer_free(&result);
    values_free(&values);
}

static void add_choice(struct offers *offers, const struct offer *offer, line_list *choices)
{
    struct line line = {0};
    line_add_text(&line, theme->plain, offer->question.text);
    line_add(&line, theme->faint, offer->value.size ? " = " : "");
    line_add_text(&line, theme->value, offer->value);
    line_add(&line, theme->faint,
             offer->question.kind == QUESTION_CHANGE ? "   set by this line" : "");
    *ARRAY_ADD(*choices) = line;
    *ARRAY_ADD(offers->matches) = offer->question;
}

/* Just what was typed comes first if it is offered, and last if not. */
static void list_offers(void *context, const char *typed, line_list *choices)
{
    struct offers *offers = context;
    struct text start = text_trim(text_of(typed));
    offers->matches.count = 0;
    for (size_t i = 0; i < offers->all.count; i++)
        if (text_equal(offers->all.items[i].question.text, start))
            add_choice(offers, &offers->all.items[i], choices);
    bool is_offered = choices->count;
    for (size_t i = 0; i < offers->all.count; i++) {
        struct text name = offers->all.items[i].question.text;
        if (name.size > start.size && text_starts(name, start))
            add_choice(offers, &offers->all.items[i], choices);
    }
    if (start.size && !is_offered)
        add_choice(offers,
                   &(struct offer){.question = {QUESTION_TYPED, arena_copy(&offers->arena, start),
                                                .standpoint = offers->standpoint}},
                   choices);
}

static void ask(struct ui *ui, const struct view_type *type, struct value_question question)
{
    struct questions *questions = ui_questions(ui);
    question.text = arena_copy(&questions->inquiry.arena, question.text);
    *ARRAY_ADD(questions->asked) = question;
    if (ui->at.view == type)
        ui_remember(ui);
    ui_show_afresh(ui, type);
    ui->at.question = questions->asked.count;
}

static void pick_and_ask(struct view *view, const struct view_type *type, const char *label)
{
    struct ui *ui = view->ui;
    struct value_question question;
    if (view_is_live(view) && view->type->pick_value && view->type->pick_value(view, &question)) {
        ask(ui, type, question);
        return;
    }
    struct offers offers = {.standpoint = {ui->at.call.id, ui_point(ui)}};
    db_suspend_hiding(ui->db);
    if (ui->summary->changes)
        offer_variables(ui, &offers);
    db_resume_hiding(ui->db);
    if (type == &origin_view)
        offer_values_of_call(ui, &offers);
    struct prompt prompt = {label, "Type a name, such as total or cart.rate.", .text = "",
                            .list_choices = list_offers, .context = &offers};
    if (!offers.all.count && !ui->summary->changes)
        ui_say(ui, "This call has no recorded values to follow. record --vars keeps them.");
    else if (prompt_run(ui, &prompt) && prompt.choice < offers.matches.count)
        ask(ui, type, offers.matches.items[prompt.choice]);
    arena_free(&offers.arena);
    free(offers.all.items);
    free(offers.matches.items);
}

void show_origin(struct view *view, int step UNUSED)
{
    if (has_values(view->ui))
        pick_and_ask(view, &origin_view, "Origin of: ");
    else
        ui_say(view->ui, "This trace holds no values to follow. record --vars keeps them.");
}

void show_history(struct view *view, int step UNUSED)
{
    if (view->ui->summary->changes)
        pick_and_ask(view, &history_view, "History of: ");
    else
        ui_say(view->ui, NO_VARIABLES);
}

void heed_question(struct view *view, const size_t *loaded)
{
    if (*loaded != view->ui->at.question) {
        view_reload(view);
        view_update(view);
        list_settle(view);
    }
    ui_question(view->ui)->row = view->list.cursor.id + 1;
}

void go_to_step(struct view *view, int step)
{
    if (!view->list.has_cursor)
        return;
    db_suspend_hiding(view->db);
    view->type->list->moved(view);
    db_resume_hiding(view->db);
    int64_t call = view->ui->at.call.id;
    view->type->list->moved(view);
    if (view->ui->at.call.id != call)
        ui_say(view->ui, "That function is hidden, so this is its caller. x shows all again.");
    open_step(view, step);
}
