/* The Variables pane: the selected frame at the selected moment, and the frames around it. */
#include "analysis/variables/evaluate.h"
#include "analysis/words.h"
#include "base/unicode.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/outside.h"
#include "ui/parts.h"
#include "ui/questions.h"
#include "values/bounds.h"
#include "values/value.h"

enum {
    MOST_FRAMES = 200,
    MOST_PARTS = 200,
    DEEPEST_PART = 16,
    WIDEST_NAME = 16
};

/* Its texts are in the inquiry's arena. */
struct entry {
    int64_t frame; /* a call, in a row that is no variable */
    int depth;
    struct text name, expression;
    struct text value, old; /* `old` is NO_TEXT if it was not there before */
    struct held held, old_held;
    bool is_changed, has_parts;
};

struct variables_pane {
    struct view view;
    struct sources sources;
    struct inquiry inquiry;
    struct standpoint standpoint;
    ARRAY(struct entry) entries;
    size_t variable_rows;
    struct map opened; /* by the hash of an expression, so that it stays open from step to step */
    int name_cells;
};

static struct variables_pane *pane_of(struct view *view)
{
    return (struct variables_pane *)view;
}

static const char *lacks(const struct summary *summary)
{
    return summary->changes ? NULL : NO_VARIABLES;
}

static bool is_open(const struct variables_pane *self, const struct entry *entry)
{
    return entry->has_parts && map_get(&self->opened, text_hash(entry->expression));
}

/* Names a part as its language would: a.b, a[0], a['b'] or a[:b]. */
static struct text expression_of(struct arena *arena, struct text whole, struct key key)
{
    struct text bare = text_after(key.name, has_shape(key.name, "@"));
    bool is_symbol = leading_word(bare).size == bare.size && !has_shape(bare, "9") &&
                     !is_listed(bare, "None True False nil");
    return arena_format(arena, "%.*s%s%.*s%s", TEXT_ARGS(whole),
                        key.is_field ? "."
                        : is_symbol  ? "[:"
                                     : "[",
                        TEXT_ARGS(bare), key.is_field ? "" : "]");
}

static void add_entry(struct variables_pane *self, struct entry entry);

/* A part that was recorded by itself may be known better than its owner's spelling shows it. Gives
 * false if it is not known at all. */
static bool add_part(struct variables_pane *self, const struct entry *whole, struct key key,
                     const struct value_node *shown)
{
    struct inquiry *inquiry = &self->inquiry;
    key.name = arena_copy(&inquiry->arena, key.name);
    struct entry part = {.depth = whole->depth + 1,
                         .name =
                             key.is_field || (shown && shown->key.data) || !has_shape(key.name, "9")
                                 ? key.name
                                 : arena_format(&inquiry->arena, "[%.*s]", TEXT_ARGS(key.name)),
                         .expression = expression_of(&inquiry->arena, whole->expression, key),
                         .held = held_part(inquiry, whole->held, key)};
    part.value = held_spelling(inquiry, &part.held);
    if (whole->old.data) {
        part.old_held = held_part(inquiry, whole->old_held, key);
        part.old = held_spelling(inquiry, &part.old_held);
    }
    part.is_changed = !text_equal(part.old, part.value) && (part.old.data || whole->is_changed);
    if (shown && (!part.value.size || !value_first_gap(shown)))
        part.value = arena_copy(&inquiry->arena, shown->text);
    if (part.value.size)
        add_entry(self, part);
    return part.value.size;
}

static bool shows_key(const struct value_node *container, struct text key)
{
    if (container)
        FOR_EACH_ITEM (item, container)
            if (text_equal(value_unquoted(item->key), value_unquoted(key)))
                return true;
    return false;
}

/* What the spelling leaves out, as far as the program has set or read it. */
static void add_unshown_parts(struct variables_pane *self, const struct entry *whole,
                              const struct value_node *container, int64_t shown)
{
    struct db *db = self->view.db;
    struct changes parts = {0};
    struct change_texts texts = {0};
    query_parts(db, whole->held.value.identity, self->standpoint.point, MOST_PARTS, &parts);
    for (size_t i = 0; i < parts.count; i++) {
        int64_t index;
        query_change_texts(db, &parts.items[i], &texts);
        struct key key = {buffer_text(&texts.name),
                          .is_field = parts.items[i].kind != VARIABLE_ITEM};
        bool is_index =
            container && container->kind == VALUE_LIST && parse_integer(key.name, &index);
        if (texts.value.size && (is_index ? index >= shown : !shows_key(container, key.name)))
            add_part(self, whole, key, NULL);
    }
    change_texts_free(&texts);
    free(parts.items);
}

static void add_parts(struct variables_pane *self, const struct entry *whole,
                      const struct value_node *container)
{
    struct arena *arena = &self->inquiry.arena;
    struct text rest = container ? NO_TEXT : TEXT(ELLIPSIS);
    int64_t count = 0;
    if (container)
        FOR_EACH_ITEM (item, container) {
            if (value_is_rest(item)) {
                rest = arena_copy(arena, item->text);
                break;
            }
            /* PowerShell's @{Id=6} has fields, and Ruby's {id: 6} has items. */
            bool is_field = item->key.data &&
                            (container->kind == VALUE_OBJECT || has_shape(container->text, "@{")) &&
                            !has_shape(item->key, "'") && !has_shape(item->key, "\"");
            add_part(self, whole,
                     item->key.data ? (struct key){item->key, .is_field = is_field}
                                    : *route_of_index(arena, count).keys,
                     item);
            count++;
        }
    size_t before = self->entries.count;
    if (rest.size)
        add_unshown_parts(self, whole, container, count);
    if (rest.size)
        *ARRAY_ADD(self->entries) =
            (struct entry){.depth = whole->depth + 1,
                           .value = self->entries.count > before ? TEXT(ELLIPSIS) : rest};
}

static void add_entry(struct variables_pane *self, struct entry entry)
{
    struct value_tree tree = {0};
    const struct value_node *container =
        value_container(value_parse(&tree, entry.value, WHOLE_VALUE));
    int64_t identity = entry.held.value.identity;
    bool shows_parts = container && container->size > 1 && !value_is_rest(container + 1);
    bool hides_parts = !container || container->size > 1;
    entry.has_parts =
        entry.depth < DEEPEST_PART &&
        (shows_parts || (hides_parts && identity && query_has_parts(self->view.db, identity)));
    *ARRAY_ADD(self->entries) = entry;
    if (is_open(self, &entry))
        add_parts(self, &entry, container);
    value_tree_free(&tree);
}

/* The start of the line that the frame is in or, at the start of a line, of the one before. */
static struct point point_of_last_step(struct ui *ui)
{
    const struct call *call = &ui->at.call;
    struct stop stop;
    bool is_at_start = ui->at.hit && !ui->at.has_point;
    if (ui_stop(ui, call, &stop) && stop.kind != STOP_ENTRY && stop_nearest_line(ui->db, &stop) &&
        (!is_at_start || query_own_hit_up_to(ui->db, call, stop.hit.id - 1, &stop.hit)))
        return point_at_hit(ui->db, &stop.hit);
    return point_at_call(ui->db, call);
}

/* Whether a part of it has been set since, even one that its spelling leaves out. */
static bool was_altered(const struct variables_pane *self, const struct entry *entry,
                        struct point then)
{
    struct db *db = self->view.db;
    struct change last;
    return entry->held.value.identity &&
           series_last(db, series_altered(db, entry->held.value.identity), self->standpoint.point,
                       &last) &&
           !has_happened(&last, then);
}

static void add_variables(struct variables_pane *self)
{
    struct db *db = self->view.db;
    struct arena *arena = &self->inquiry.arena;
    struct variables now = {0}, before = {0};
    struct point then = point_of_last_step(self->view.ui);
    frame_variables(db, self->standpoint.call, self->standpoint.point, &now);
    frame_variables(db, self->standpoint.call, then, &before);
    self->name_cells = 0;
    for (const struct variable *each = now.items; each && each < now.items + now.count; each++) {
        struct text name = arena_copy(arena, text_of(each->name));
        struct entry entry = {
            .name = name, .expression = name, .value = arena_copy(arena, text_of(each->value))};
        entry.held = held_of_change(&self->inquiry, &each->change, self->standpoint.point);
        for (size_t i = 0; i < before.count; i++) {
            if (strcmp(before.items[i].name, each->name))
                continue;
            entry.old = arena_copy(arena, text_of(before.items[i].value));
            entry.old_held = held_of_change(&self->inquiry, &before.items[i].change, then);
        }
        entry.is_changed = !text_equal(entry.old, entry.value) || was_altered(self, &entry, then);
        self->name_cells = MAX(self->name_cells, MIN((int)text_width(name), WIDEST_NAME));
        add_entry(self, entry);
    }
    variables_free(&now);
    variables_free(&before);
}

/* The callers, and then the calls that are running inside the frame. */
static void add_frames(struct variables_pane *self)
{
    const struct place *at = &self->view.ui->at;
    struct call call = at->call;
    int64_t callee = ui_frame_beside(self->view.ui, 1);
    for (int i = 0; i < MOST_FRAMES && query_call(self->view.db, call.parent, &call); i++)
        *ARRAY_ADD(self->entries) = (struct entry){.frame = call.id};
    if (callee)
        *ARRAY_ADD(self->entries) = (struct entry){.frame = callee};
}

static void load(struct view *view)
{
    struct variables_pane *self = pane_of(view);
    inquiry_free(&self->inquiry);
    self->sources.db = view->db;
    self->sources.or_at_hand = true;
    self->inquiry = (struct inquiry){view->db, .sources = &self->sources};
    self->standpoint = (struct standpoint){view->ui->at.call.id, ui_point(view->ui)};
    self->entries.count = 0;
    db_suspend_hiding(view->db);
    if (self->standpoint.call)
        add_variables(self);
    db_resume_hiding(view->db);
    self->variable_rows = self->entries.count;
    add_frames(self);
    view->list.count = (int64_t)self->entries.count;
    list_settle(view);
}

/* What has just changed is brought into sight. */
static void follow(struct view *view)
{
    const struct variables_pane *self = pane_of(view);
    int64_t row = view->list.cursor.id;
    bool is_same_frame = self->standpoint.call == view->ui->at.call.id;
    load(view);
    row = is_same_frame ? MIN(row, (int64_t)self->variable_rows - 1) : 0;
    for (size_t i = self->variable_rows; i--;)
        row = self->entries.items[i].is_changed ? (int64_t)i : row;
    list_go(view, (struct row){.id = MAX(row, 0)});
    view->list.offset = (int)MIN(MAX(row, 0), view->box.height / 2);
}

static void format_frame(struct view *view, int64_t id, int width, struct line *line)
{
    struct call call;
    line_add(line, theme->faint, id < view->ui->at.call.id ? "called from " : "calling     ");
    if (query_call(view->db, id, &call))
        add_call_place(view->ui, line, id, ui_position(view->ui, &call), line_limit(line, width));
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    const struct variables_pane *self = pane_of(view);
    const struct entry *entry = &self->entries.items[row.id];
    if (entry->frame) {
        format_frame(view, entry->frame, width, line);
        return;
    }
    line_add(line, theme->warning, entry->is_changed ? "* " : "  ");
    add_indent(line, entry->depth, 0, width / 2);
    line_add(line, theme->accent, !entry->has_parts ? "  " : is_open(self, entry) ? "▾ " : "▸ ");
    int end = line->cells + (entry->depth ? 0 : self->name_cells);
    line_add_text(line, entry->is_changed ? theme->warning : theme->plain, entry->name);
    line_cut(line, line_limit(line, width / 2));
    line_fill(line, theme->plain, ' ', end);
    line_add(line, theme->faint, entry->name.size ? " = " : "");
    line->hang = line->cells;
    line_add_text(line, theme->value, text_fit(entry->value, LONGEST_LINE));
    if (entry->is_changed && entry->old.size && !text_equal(entry->old, entry->value) &&
        line->cells + (int)text_width(entry->old) + (int)strlen("   was ") <= width)
        line_printf(line, theme->faint, "   was %.*s", TEXT_ARGS(entry->old));
}

static void draw(struct view *view)
{
    const struct variables_pane *self = pane_of(view);
    const struct call *call = &view->ui->at.call;
    struct call caller;
    uint32_t path[] = {0, call->function};
    bool has_caller = query_call(view->db, call->parent, &caller);
    path[0] = has_caller ? caller.function : 0;
    if (view != ui_focus(view->ui)) {
        line_add(&view->note, theme->key, "Tab");
        line_add(&view->note, theme->faint,
                 view->list.count > view->box.height ? " more   " : " pick   ");
    }
    if (call->id && !self->variable_rows)
        line_add(&view->note, theme->faint, "none in ");
    if (call->id)
        add_path(view->ui, &view->note, path + !has_caller, 1 + has_caller, view->box.width / 2);
}

static void explain_empty(struct view *view, struct line *line)
{
    line_add(line, theme->faint,
             view->ui->at.call.id ? "This frame has no variables yet." : "No call is selected.");
}

static const struct entry *cursor_entry(struct view *view)
{
    return view->list.has_cursor ? &pane_of(view)->entries.items[view->list.cursor.id] : NULL;
}

static void fold(struct view *view, int step)
{
    struct variables_pane *self = pane_of(view);
    const struct entry *entry = cursor_entry(view), *parent = entry;
    if (entry && entry->has_parts && is_open(self, entry) != (step > 0)) {
        if (step > 0)
            *map_at(&self->opened, text_hash(entry->expression)) = true;
        else
            map_remove(&self->opened, text_hash(entry->expression));
        load(view);
    } else if (entry && entry->depth && step < 0) {
        while (parent->depth >= entry->depth)
            parent--;
        list_move(view, (int)(parent - entry));
    }
}

static void open_row(struct view *view, int step UNUSED)
{
    const struct entry *entry = cursor_entry(view);
    if (entry && entry->frame) {
        ui_remember(view->ui);
        ui_select_frame(view->ui, entry->frame);
    } else if (entry && entry->has_parts) {
        fold(view, is_open(pane_of(view), entry) ? -1 : 1);
    }
}

static bool pick_value(struct view *view, struct value_question *question)
{
    const struct entry *entry = cursor_entry(view);
    if (!entry || !entry->name.size)
        return false;
    *question = (struct value_question){QUESTION_TYPED, entry->expression,
                                        .standpoint = pane_of(view)->standpoint};
    return true;
}

static const char *copy(struct view *view, struct buffer *text)
{
    const struct entry *entry = cursor_entry(view);
    if (!entry || entry->frame)
        return copy_stack(view, text);
    buffer_add(text, entry->value);
    return "value";
}

static void free_pane(struct view *view)
{
    struct variables_pane *self = pane_of(view);
    inquiry_free(&self->inquiry);
    sources_free(&self->sources);
    free(self->entries.items);
    map_free(&self->opened);
}

static const struct binding keys[] = {
    {"Enter", NULL, open_row, "Open or close a value, or pick that frame", "open"},
    {"Y", NULL, show_origin, "Show where this value came from", "origin"},
    {"H", NULL, show_history, "List each value that this one had", "history"},
    {"Left h", "Right l", fold, "Close a value or go to its owner; open it", NULL},
    {"<", ">", change_frame, "Pick the caller's frame, or the callee's", "frame"},
    {0},
};

const struct view_type variables_view = {
    .name = "Variables",
    .size = sizeof(struct variables_pane),
    .keys = keys,
    .list = &(const struct list_type){.format = format},
    .is_aside = true,
    .hints_first = true,
    .lacks = lacks,
    .load = load,
    .follow = follow,
    .draw = draw,
    .copy = copy,
    .pick_value = pick_value,
    .explain_empty = explain_empty,
    .free = free_pane,
};
