#include "ui/hiding.h"

#include "ui/session.h"

static bool can_hide(struct ui *ui)
{
    const char *refusal = hiding_refusal(ui->db);
    if (refusal)
        ui_say(ui, "Nothing can be hidden: %s.", refusal);
    return !refusal;
}

void hide_libraries(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    if (!can_hide(ui))
        return;
    ui_remember(ui);
    ui->at.hiding.libraries = !ui->at.hiding.libraries;
    ui_say(ui, ui->at.hiding.libraries
                   ? "Libraries and built-ins are folded into their callers. O shows them."
                   : "Libraries and built-ins are shown.");
}

void collapse_recursion(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    if (!can_hide(ui))
        return;
    ui_remember(ui);
    ui->at.hiding.recursion = !ui->at.hiding.recursion;
    ui_say(ui, ui->at.hiding.recursion
                   ? "A function's calls of itself are folded into the first. R opens them out."
                   : "Recursion is shown call by call.");
}

/* `suffix` is a glob, and `name` is not. */
static void hide(struct ui *ui, struct text name, const char *suffix)
{
    struct buffer globs = {0};
    if (!can_hide(ui))
        return;
    if (ui->at.hiding.globs)
        buffer_printf(&globs, "%s\n", ui->at.hiding.globs);
    for (size_t i = 0; i < name.size; i++) {
        if (strchr("*?[\\", name.data[i]))
            buffer_add_char(&globs, '\\');
        buffer_add_char(&globs, name.data[i] == '\n' ? '?' : name.data[i]);
    }
    buffer_add(&globs, text_of(suffix));
    ui_remember(ui);
    ui->at.hiding.globs = *ARRAY_ADD(ui->globs) = buffer_string(&globs);
    ui_say(ui, "Folded into its callers: %.*s%s. Backspace undoes it.", TEXT_ARGS(name), suffix);
}

static const struct function *selected_function(struct ui *ui)
{
    uint32_t id = ui->at.pick ? ui->at.function : ui->at.call.function;
    if (!id)
        ui_say(ui, "Select a call or a function first.");
    return id ? db_function(ui->db, id) : NULL;
}

void hide_function(struct view *view, int step UNUSED)
{
    const struct function *function = selected_function(view->ui);
    if (function)
        hide(view->ui, text_of(function->name), "");
}

/* With no file to go by, the module is the name up to its last separator, as in dict.get. */
void hide_module(struct view *view, int step UNUSED)
{
    const struct function *function = selected_function(view->ui);
    if (!function)
        return;
    size_t size = strcspn(function->name, "(<");
    while (size && !strchr(".:#+", function->name[size - 1]))
        size--;
    if (function->file)
        hide(view->ui, text_of(function->file), "");
    else if (size)
        hide(view->ui, (struct text){function->name, size}, "*");
    else
        ui_say(view->ui, "The trace names no file or module for it. Z hides the function.");
}
