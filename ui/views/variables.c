/* The Variables pane: the selected frame at the selected moment, and the frames around it. */
#include "analysis/variables/evaluate.h"
#include "analysis/words.h"
#include "base/unicode.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/outside.h"
#include "ui/parts.h"
#include "ui/questions.h"
#include "values/value.h"

enum {
    MOST_FRAMES = 200,
    DEEPEST_PART = 16,
    WIDEST_NAME = 16
};

/* Its texts are in the inquiry's arena. */
struct entry {
    int64_t frame; /* a call, in a row that is no variable */
    int depth;
    struct text name, expression, value;
    struct text old; /* NO_TEXT if it was not there before */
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

/* Names the part as its language would: a.b, a[0], a['b'] or a[:b]. */
static struct entry entry_of_part(struct arena *arena, const struct entry *whole,
                                  const struct value_node *container, const struct value_node *item,
                                  size_t index)
{
    struct entry part = {.depth = whole->depth + 1, .name = item->key, .value = item->text};
    struct text key = item->key, bare = text_after(key, has_shape(key, "@"));
    bool is_word = key.size && leading_word(bare).size == bare.size && !is_digit(*key.data);
    if (!key.data)
        part.name = arena_format(arena, "[%zu]", index);
    const char *open = !key.data                                                   ? ""
                       : !is_word                                                  ? "["
                       : container->kind == VALUE_MAP && key.data[key.size] == ':' ? "[:"
                                                                                   : ".";
    part.expression = arena_format(arena, "%.*s%s%.*s%s", TEXT_ARGS(whole->expression), open,
                                   TEXT_ARGS(is_word ? bare : part.name), *open == '[' ? "]" : "");
    return part;
}

static struct text old_part(const struct value_node *old, const struct value_node *item,
                            size_t index)
{
    if (old)
        FOR_EACH_ITEM (each, old)
            if (item->key.data ? text_equal(each->key, item->key) : !index--)
                return each->text;
    return NO_TEXT;
}

/* What lay too deep for its container's spelling may have been recorded by itself. */
static struct text fuller_value(struct variables_pane *self, const struct entry *part)
{
    const struct execution *typed =
        execution_of_text(&self->inquiry, self->standpoint, part->expression);
    struct held held = evaluate(typed, typed->statement->root);
    struct text value = held_spelling(&self->inquiry, &held);
    return value.size > part->value.size && !held.is_guess ? value : part->value;
}

static void add_entry(struct variables_pane *self, struct entry entry)
{
    struct value_tree tree = {0}, old_tree = {0};
    const struct value_node *container =
        value_container(value_parse(&tree, entry.value, WHOLE_VALUE));
    entry.has_parts = container && container->size > 1 && entry.depth < DEEPEST_PART;
    *ARRAY_ADD(self->entries) = entry;
    if (container && is_open(self, &entry)) {
        const struct value_node *old =
            entry.old.data ? value_container(value_parse(&old_tree, entry.old, WHOLE_VALUE)) : NULL;
        size_t index = 0;
        FOR_EACH_ITEM (item, container) {
            struct entry part = entry_of_part(&self->inquiry.arena, &entry, container, item, index);
            part.value = arena_copy(&self->inquiry.arena, part.value);
            part.name = value_is_rest(item) ? NO_TEXT : arena_copy(&self->inquiry.arena, part.name);
            part.old = old_part(old, item, index++);
            part.is_changed = entry.is_changed && !text_equal(part.old, part.value);
            part.old = part.old.data ? arena_copy(&self->inquiry.arena, part.old) : NO_TEXT;
            if (part.name.size && value_first_gap(item))
                part.value = fuller_value(self, &part);
            add_entry(self, part);
        }
    }
    value_tree_free(&tree);
    value_tree_free(&old_tree);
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
        for (size_t i = 0; i < before.count; i++)
            if (!strcmp(before.items[i].name, each->name))
                entry.old = arena_copy(arena, text_of(before.items[i].value));
        entry.is_changed = !text_equal(entry.old, entry.value);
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
    if (entry->is_changed && entry->old.size &&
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
