/* The Lenses view lists lenses and their tables; the Lens view shows one table. */
#include "lens/lens.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/prompt.h"
#include "ui/views/result.h"

enum {
    NAME_CELLS = 14
};

struct entry {
    const struct lens *lens;
    const struct lens_query *table; /* NULL in the lens's own row */
};

struct lenses {
    struct view view;
    struct lens_list list;
    ARRAY(struct entry) entries;
};

struct shown {
    struct result_view rows;
    char *source; /* what lens_open is given, each time, so that an edit shows */
    struct lens lens;
    size_t table;
    struct error mistake;
};

static struct lenses *lenses_of(struct view *view)
{
    return (struct lenses *)view;
}

static struct shown *shown_of(struct view *view)
{
    return (struct shown *)view;
}

static void open_lens(struct ui *ui, const char *source, size_t table)
{
    struct view *view = ui_view(ui, &lens_view);
    free(shown_of(view)->source);
    shown_of(view)->source = xstrdup(source);
    shown_of(view)->table = table;
    pattern_free(&view->filter);
    result_view_rewind(view);
    view_reload(view);
    ui_show(ui, &lens_view);
}

static bool mentions(const struct view *view, const char *name, const char *about)
{
    const struct regex *filter = pattern_regex(&view->filter);
    return passes(filter, name) || (about && passes(filter, about));
}

static void load_list(struct view *view)
{
    struct lenses *lenses = lenses_of(view);
    lens_list_free(&lenses->list);
    lenses->list = lens_list(view->db);
    lenses->entries.count = 0;
    for (size_t i = 0; i < lenses->list.count; i++) {
        const struct lens *lens = &lenses->list.items[i];
        bool is_wanted = mentions(view, lens->name, lens->about);
        *ARRAY_ADD(lenses->entries) = (struct entry){lens, NULL};
        for (size_t j = 0; !lens->mistake && j < lens->tables.count; j++)
            if (is_wanted ||
                mentions(view, lens->tables.items[j].name, lens->tables.items[j].about))
                *ARRAY_ADD(lenses->entries) = (struct entry){lens, &lens->tables.items[j]};
        lenses->entries.count -= !is_wanted && !ARRAY_LAST(lenses->entries)->table;
    }
    view->list.count = (int64_t)lenses->entries.count;
}

static void format_entry(struct view *view, struct row row, int width, struct line *line)
{
    struct entry entry = lenses_of(view)->entries.items[row.id];
    const struct lens *lens = entry.lens;
    const char *about = entry.table     ? entry.table->about
                        : lens->mistake ? lens->mistake
                                        : lens->about;
    if (entry.table)
        line_printf(line, theme->plain, "  %s ", entry.table->name);
    else
        line_printf(line, theme->strong, "%s ", lens->name);
    line_fill(line, theme->plain, ' ', NAME_CELLS);
    line->hang = line->cells;
    line_add(line,
             entry.table     ? theme->faint
             : lens->mistake ? theme->failure
                             : theme->plain,
             about ? about : "");
    if (!entry.table && lens_was_recorded(view->db, lens->name)) {
        line_cut(line, line_limit(line, MAX(width - 10, NAME_CELLS)));
        line_fill(line, theme->plain, ' ', width - 10);
        line_add(line, theme->good, "  recorded");
    }
}

static void pick(struct view *view, int step UNUSED)
{
    if (!view->list.has_cursor)
        return;
    struct entry entry = lenses_of(view)->entries.items[view->list.cursor.id];
    open_lens(view->ui, entry.lens->name,
              entry.table ? (size_t)(entry.table - entry.lens->tables.items) : 0);
}

static void ask_for_lens(struct view *view, int step UNUSED)
{
    const char *typed = prompt_ask(view->ui, "Lens (a name, or a path with a slash): ", "");
    if (typed && *typed)
        open_lens(view->ui, typed, 0);
}

static void free_list(struct view *view)
{
    lens_list_free(&lenses_of(view)->list);
    free(lenses_of(view)->entries.items);
}

static void load_table(struct view *view)
{
    struct shown *shown = shown_of(view);
    struct sql_query *query = NULL;
    shown->rows.is_terse = true;
    shown->mistake.message[0] = '\0';
    lens_free(&shown->lens);
    if (shown->source && lens_open(&shown->lens, shown->source, NULL, &shown->mistake)) {
        shown->table = MIN(shown->table, shown->lens.tables.count - 1);
        result_view_narrow(view);
        query = lens_query_open(view->db, &shown->lens, &shown->lens.tables.items[shown->table]);
    }
    result_view_load(view, query);
    /* Kept here, so that the keys for the other tables still work. */
    if (ui_take_failure(view->ui, &shown->mistake))
        result_view_load(view, NULL);
}

static bool has_tables(const struct shown *shown)
{
    return shown->table < shown->lens.tables.count && shown->lens.tables.items[shown->table].name;
}

static void paint_title(struct view *view)
{
    const struct shown *shown = shown_of(view);
    struct line line = {0};
    view_add_title(view, shown->lens.name ? shown->lens.name : "Lens", &line);
    for (size_t i = 0; has_tables(shown) && i < shown->lens.tables.count; i++)
        if (shown->lens.tables.items[i].name)
            line_printf(&line, i == shown->table ? theme->tab : theme->faint,
                        i == shown->table ? "[%s]" : " %s ", shown->lens.tables.items[i].name);
    line_add(&line, theme->plain, " ");
    if (view->note.cells && line.cells + view->note.cells + 4 <= view->box.width) {
        line_fill(&line, theme->rule, U'─', view->box.width - view->note.cells - 3);
        line_add(&line, theme->plain, " ");
        line_add_part(&line, &view->note, 0, view->note.cells);
        line_add(&line, theme->plain, " ");
    }
    line_fill(&line, theme->rule, U'─', view->box.width);
    paint_line(view->box.y - 1, view->box.x, &line);
    line_free(&line);
}

static void draw_table(struct view *view)
{
    result_view_note(view);
    paint_title(view);
}

static void explain_empty(struct view *view, struct line *line)
{
    const struct shown *shown = shown_of(view);
    if (failed(&shown->mistake))
        line_printf(line, theme->warning, "%s. L tries again.", shown->mistake.message);
    else if (lens_lacks_rules(view->db, &shown->lens))
        line_printf(line, theme->faint,
                    "Nothing found. This trace was not recorded with --lens %s.", shown->lens.name);
    else if (!view->filter.typed && !ui_is_narrowed(view->ui))
        line_add(line, theme->faint, "Nothing found. , and . go to the other tables.");
}

static void change_table(struct view *view, int step)
{
    struct shown *shown = shown_of(view);
    size_t count = MAX(shown->lens.tables.count, 1);
    shown->table = (shown->table + count + (size_t)step) % count;
    result_view_rewind(view);
    view_reload(view);
    const char *about = has_tables(shown) ? shown->lens.tables.items[shown->table].about : NULL;
    if (about)
        ui_say(view->ui, "%s", about);
}

static void read_again(struct view *view, int step UNUSED)
{
    view_reload(view);
}

static void free_table(struct view *view)
{
    result_view_free(view);
    lens_free(&shown_of(view)->lens);
    free(shown_of(view)->source);
}

const struct view_type lenses_view = {
    .name = "Lenses",
    .size = sizeof(struct lenses),
    .keys =
        (const struct binding[]){
            {"Enter", NULL, pick, "Show this table", "show"},
            {"e", NULL, ask_for_lens, "Open a lens by its path", "open a file"},
            {0},
        },
    .list = &(const struct list_type){.format = format_entry},
    .has_filter = true,
    .load = load_list,
    .draw = list_note_position,
    .free = free_list,
};

const struct view_type lens_view = {
    .name = "Lens",
    .size = sizeof(struct shown),
    .keys =
        (const struct binding[]){
            RESULT_KEYS,
            {",", ".", change_table, "Go to the lens's previous or next table", "table"},
            {"L", NULL, read_again, "Read the lens's file again, and run it", NULL},
            {0},
        },
    .list = &result_rows,
    .parent = &lenses_view,
    .has_details = true,
    .has_filter = true,
    .draws_title = true,
    .load = load_table,
    .draw = draw_table,
    .find = result_view_find,
    .describe = result_view_describe,
    .explain_empty = explain_empty,
    .free = free_table,
};
