/* Finding an action by words of its description, and running it. */
#include "ui/frame.h"
#include "ui/keys.h"
#include "ui/list.h"
#include "ui/prompt.h"

#include <ctype.h>
#include <stdio.h>

enum {
    KEY_CELLS = 11
};

struct action {
    const struct view_type *type;  /* to be shown first; NULL to stay in the view */
    const struct binding *binding; /* NULL if that is all */
    int step;
    char key[16];
    char *words;
};

struct palette {
    ARRAY(struct action) actions;
    ARRAY(const struct action *) matches;
};

static void add_action(struct palette *palette, struct action action, const char *keys)
{
    snprintf(action.key, sizeof action.key, "%.*s", (int)strcspn(keys, " "), keys);
    action.words = !action.binding ? xformat("Show %s", action.type->name)
                   : action.type   ? xformat("%s: %s", action.type->name, action.binding->help)
                                   : xstrdup(action.binding->help);
    *ARRAY_ADD(palette->actions) = action;
}

static void add_table(struct palette *palette, const struct view_type *type,
                      const struct binding *binding)
{
    for (; binding && binding->keys; binding++) {
        add_action(palette, (struct action){type, binding, .step = binding->opposite ? -1 : 1},
                   binding->keys);
        if (binding->opposite)
            add_action(palette, (struct action){type, binding, .step = 1}, binding->opposite);
    }
}

/* A view with no `lacks` shows the answer to a question, so it cannot be opened without one. */
static bool can_be_shown(const struct ui *ui, const struct view_type *type, size_t index)
{
    return type->lacks ? !type->lacks(ui->summary) && !type->is_aside : index < tab_count;
}

static void gather(struct palette *palette, struct view *view)
{
    if (view_is_live(view))
        add_table(palette, NULL, view->type->keys);
    for (size_t i = 0; i < tab_count; i++)
        add_action(palette, (struct action){.type = view_types[i]}, (char[]){(char)('1' + i), 0});
    add_table(palette, NULL, global_keys);
    if (view_is_live(view) && view->type->list)
        add_table(palette, NULL, list_keys);
    for (size_t i = 0; i < view_type_count; i++)
        if (view_types[i] != view->type && can_be_shown(view->ui, view_types[i], i))
            add_table(palette, view_types[i], view_types[i]->keys);
}

static bool begins_word(const char *words, const char *word)
{
    for (const char *at = words; words && (at = strcasestr(at, word)); at++)
        if (at == words || !isalnum((unsigned char)at[-1]))
            return true;
    return false;
}

/* 0 if it does not match; the greater the better. */
static int rank_of(const struct action *action, const char *typed)
{
    const char *hint = action->binding ? action->binding->hint : action->type->name;
    bool is_at_hand = !action->type || !action->binding, matches = true;
    if (is_at_hand && (!strcmp(typed, action->key) || (hint && !strcasecmp(typed, hint))))
        return 3;
    char *words = xstrdup(typed), *rest = words;
    for (const char *word; matches && (word = strsep(&rest, " "));)
        matches = !*word || begins_word(action->words, word) || begins_word(hint, word);
    free(words);
    return !matches ? 0 : is_at_hand && !strncasecmp(action->words, typed, strlen(typed)) ? 2 : 1;
}

static void list_matches(void *context, const char *typed, line_list *choices)
{
    struct palette *palette = context;
    palette->matches.count = 0;
    for (int rank = 3; rank; rank--)
        for (size_t i = 0; i < palette->actions.count; i++)
            if (rank_of(&palette->actions.items[i], typed) == rank)
                *ARRAY_ADD(palette->matches) = &palette->actions.items[i];
    for (size_t i = 0; i < palette->matches.count; i++) {
        struct line line = {0};
        line_add_left(&line, theme->key, palette->matches.items[i]->key, KEY_CELLS);
        line_add(&line, theme->plain, palette->matches.items[i]->words);
        *ARRAY_ADD(*choices) = line;
    }
}

static void run_action(struct view *view, const struct action *action)
{
    if (action->type) {
        ui_show(view->ui, action->type);
        frame_draw(view->ui, NULL); /* which loads it, and gives it its size */
        view = ui_focus(view->ui);
    }
    if (action->binding && (!action->type || view_is_live(view)))
        action->binding->run(view, action->step);
}

void ask_for_action(struct view *view, int step UNUSED)
{
    struct palette palette = {0};
    gather(&palette, view);
    struct prompt prompt = {.label = ":",
                            .help = "No action has those words.",
                            .text = "",
                            .list_choices = list_matches,
                            .context = &palette};
    if (prompt_run(view->ui, &prompt) && prompt.choice < palette.matches.count)
        run_action(view, palette.matches.items[prompt.choice]);
    for (size_t i = 0; i < palette.actions.count; i++)
        free(palette.actions.items[i].words);
    free(palette.actions.items);
    free((void *)palette.matches.items);
}
