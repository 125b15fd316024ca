/* The path comes from the trace, which is not trusted. So no shell sees it, it must name a plain
 * file, and it is never given in a form that could be taken for an option. */
#include "analysis/words.h"
#include "ui/outside.h"
#include "ui/parts.h"

#include <sys/stat.h>

typedef ARRAY(char *) word_list;

/* A library's function has no file, so its caller's stands in. */
struct position locate_selection(struct view *view)
{
    struct ui *ui = view->ui;
    if (ui->at.pick) {
        const struct function *function = db_function(ui->db, ui->at.function);
        return (struct position){function->file, function->line};
    }
    struct function place = {0};
    struct call call = ui->at.call;
    for (int tries = FARTHEST_CODE; call.id && tries--;) {
        place = place_of(ui, &call, ui_position(ui, &call));
        if (place.file || !query_call(ui->db, call.parent, &call))
            break;
    }
    return (struct position){place.file, place.line};
}

/* The setting may have options, as in `emacs -nw`, and quotes around a word with spaces. */
static void add_editor(word_list *words)
{
    const char *at = getenv("VISUAL");
    at = at && *at ? at : getenv("EDITOR");
    while (at && *(at += strspn(at, " \t"))) {
        bool is_quoted = *at == '"' || *at == '\'';
        const char *end = is_quoted ? strchrnul(at + 1, *at) : at + strcspn(at, " \t");
        *ARRAY_ADD(*words) = text_copy(text_between(at + is_quoted, end));
        at = end + (is_quoted && *end);
    }
    if (!words->count)
        *ARRAY_ADD(*words) = xstrdup("vi");
}

static void add_place(word_list *words, const char *path, long long line)
{
    struct text editor = path_name(text_of(words->items[0]));
    bool is_code = is_listed(editor, "code codium code-insiders cursor");
    if (is_code)
        *ARRAY_ADD(*words) = xstrdup("--goto");
    if (is_code || is_listed(editor, "subl zed hx")) {
        *ARRAY_ADD(*words) = xformat("%s:%lld", path, line);
    } else {
        *ARRAY_ADD(*words) = xformat("+%lld", line);
        *ARRAY_ADD(*words) = xstrdup(path);
    }
}

static void run_editor(struct ui *ui, const char *path, int64_t line)
{
    word_list words = {0};
    add_editor(&words);
    add_place(&words, path, MAX(line, 1));
    *ARRAY_ADD(words) = NULL;
    int failure = terminal_lend(words.items);
    ui->busy_since = monotonic_now();
    if (failure)
        ui_complain(ui, "Cannot run %s: %s. $EDITOR names the editor.", words.items[0],
                    strerror(failure));
    while (words.count)
        free(words.items[--words.count]);
    free(words.items);
}

void open_in_editor(struct view *view, int step UNUSED)
{
    struct position place =
        (view->type->locate && view_is_live(view) ? view->type->locate : locate_selection)(view);
    struct stat status;
    char *path = place.file ? xformat("%s%s", *place.file == '/' ? "" : "./", place.file) : NULL;
    if (!path)
        ui_say(view->ui, "The trace does not say where this code is.");
    else if (stat(path, &status) || !S_ISREG(status.st_mode))
        ui_complain(view->ui, "This machine has no file %s", place.file);
    else
        run_editor(view->ui, path, place.line);
    free(path);
}
