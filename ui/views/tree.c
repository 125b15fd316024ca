/* Calls merged by path: top-down, or bottom-up from each function to its callers. */
#include "ui/call_search.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/views/details.h"
#include "ui/views/merged.h"

enum {
    AMOUNT_CELLS = 10,
    METER_CELLS = 8
};

static struct label short_amount(const struct ui *ui, int64_t amount)
{
    struct label label = amount_label(ui, amount);
    return strlen(label.text) < AMOUNT_CELLS ? label : format_short_count(amount);
}

struct tree_state {
    struct view view;
    bool is_inverted;
    struct tree inverted;
    ARRAY(bool) is_open;   /* by node */
    ARRAY(bool) is_hidden; /* by node, under a filter */
    ARRAY(uint32_t) rows;  /* the nodes that show */
    ARRAY(int) levels;     /* by node, how far those that show are indented */
    ARRAY(uint32_t) trail; /* the functions from the cursor's node outwards, to find it again */
    int base_depth;
};

static struct tree_state *state_of(struct view *view)
{
    return (struct tree_state *)view;
}

static struct tree *tree_of(struct tree_state *state)
{
    return state->is_inverted ? &state->inverted : &state->view.ui->tree;
}

static uint32_t cursor_node(const struct tree_state *state)
{
    int64_t row = state->view.list.cursor.id;
    return row < (int64_t)state->rows.count ? state->rows.items[row] : 0;
}

static bool *open_flag(struct tree_state *state, uint32_t node)
{
    ARRAY_RESERVE(state->is_open, (size_t)node + 1);
    return &state->is_open.items[node];
}

static bool is_hidden(const struct tree_state *state, uint32_t node)
{
    return node < state->is_hidden.count && state->is_hidden.items[node];
}

static void lay_trail(struct tree_state *state)
{
    const struct tree_node *nodes = tree_of(state)->nodes.items;
    state->trail.count = 0;
    for (uint32_t node = cursor_node(state); node; node = nodes[node].parent)
        *ARRAY_ADD(state->trail) = nodes[node].function;
}

static void moved(struct view *view)
{
    struct tree_state *state = state_of(view);
    const struct tree_node *node = &tree_of(state)->nodes.items[cursor_node(state)];
    lay_trail(state);
    /* Bottom-up, the path ends in the function at the top, not in this caller. */
    uint32_t path = node->path;
    for (int i = 0; state->is_inverted && i < node->depth; i++)
        path = view->ui->tree.nodes.items[path].parent;
    if (cursor_node(state))
        ui_pick(view->ui, view, node->function, path);
}

static bool is_only_child(const struct tree_node *nodes, uint32_t node)
{
    return node && !nodes[node].next_sibling && nodes[nodes[node].parent].first_child == node;
}

/* A chain with no branch goes straight down, which leaves deep stacks room for their names. */
static void add_row(struct tree_state *state, uint32_t node)
{
    const struct tree_node *nodes = tree_of(state)->nodes.items;
    uint32_t parent = nodes[node].parent;
    bool is_chained = is_only_child(nodes, node) && is_only_child(nodes, parent);
    ARRAY_RESERVE(state->levels, (size_t)MAX(node, parent) + 1);
    state->levels.items[node] = parent ? state->levels.items[parent] + !is_chained : 0;
    *ARRAY_ADD(state->rows) = node;
}

/* Lists the rows again, with the way to `target` open and the cursor on it. */
static void show_node(struct tree_state *state, uint32_t target)
{
    struct tree *tree = tree_of(state);
    for (uint32_t node = target; node;) {
        node = tree->nodes.items[node].parent;
        *open_flag(state, node) = true;
    }
    state->rows.count = 0;
    struct row row = {0};
    tree_expand(tree, 0);
    for (uint32_t node = tree->nodes.items[0].first_child; node;) {
        bool descend = !is_hidden(state, node) && *open_flag(state, node);
        if (node == target)
            row.id = (int64_t)state->rows.count;
        if (!is_hidden(state, node))
            add_row(state, node);
        if (descend)
            tree_expand(tree, node);
        node = tree_following(tree, node, descend);
    }
    state->view.list.count = (int64_t)state->rows.count;
    list_go(&state->view, row);
    list_settle(&state->view);
    lay_trail(state);
}

static void move_to_node(struct tree_state *state, uint32_t node)
{
    show_node(state, node);
    moved(&state->view);
}

/* Leaves the matches and the ways to them; bottom-up, the matches and their callers. */
static void apply_filter(struct tree_state *state)
{
    const struct tree *tree = tree_of(state);
    const struct tree_node *nodes = tree->nodes.items;
    bool *wanted = match_functions(state->view.ui, pattern_regex(&state->view.filter), NULL);
    ARRAY_RESERVE(state->is_hidden, tree->nodes.count);
    state->is_hidden.count = tree->nodes.count;
    memset(state->is_hidden.items, true, tree->nodes.count);
    for (uint32_t match = 1; wanted && match < tree->nodes.count; match++) {
        for (uint32_t node = match; wanted[nodes[match].function] && node && is_hidden(state, node);
             node = nodes[node].parent) {
            state->is_hidden.items[node] = false;
            *open_flag(state, nodes[node].parent) = true;
        }
    }
    free(wanted);
}

static uint32_t follow_trail(struct tree_state *state)
{
    struct tree *tree = tree_of(state);
    uint32_t node = 0;
    for (size_t i = state->trail.count; i--;) {
        tree_expand(tree, node);
        uint32_t child = tree->nodes.items[node].first_child;
        while (child && tree->nodes.items[child].function != state->trail.items[i])
            child = tree->nodes.items[child].next_sibling;
        if (!child)
            break;
        node = child;
    }
    return node;
}

static void load(struct view *view)
{
    struct tree_state *state = state_of(view);
    const struct tree *top_down = ui_tree(view->ui);
    tree_free(&state->inverted);
    state->inverted = (struct tree){0};
    state->rows.count = state->is_hidden.count = 0;
    if (state->is_open.items)
        memset(state->is_open.items, false, state->is_open.capacity);
    if (state->is_inverted && top_down->lacks_paths) {
        state->is_inverted = false;
        ui_say(view->ui,
               "There are too many paths to list callers; narrow to a range or a thread.");
    }
    if (state->is_inverted)
        tree_invert(view->db, top_down, NULL, &state->inverted);
    if (db_error(view->db))
        return;
    tree_expand(tree_of(state), 0);
    if (view->filter.typed)
        apply_filter(state);
    uint32_t node = follow_trail(state);
    if (!node && !state->is_inverted && !view->filter.typed) {
        for (uint32_t hot = hottest_below(tree_of(state), 0); hot;
             hot = top_down->nodes.items[hot].parent)
            *open_flag(state, hot) = true;
    }
    show_node(state, node);
}

/* Bottom-up, puts the cursor on a function's own row. */
static void show_function(struct tree_state *state, uint32_t function)
{
    state->trail.count = 0;
    *ARRAY_ADD(state->trail) = function;
}

static void follow(struct view *view)
{
    struct tree_state *state = state_of(view);
    uint32_t node = current_node(view->ui);
    if (node && state->is_inverted) {
        show_function(state, ui_current_function(view->ui));
        node = follow_trail(state);
    }
    if (node && !is_hidden(state, node))
        show_node(state, node);
}

static bool shows_self(const struct view *view)
{
    return has_amounts(view->ui) && view->box.width >= 70;
}

static bool shows_calls(const struct view *view)
{
    return view->ui->summary->calls > 0 && (view->box.width >= 60 || !has_amounts(view->ui));
}

static void heading(struct view *view, int width UNUSED, struct line *line)
{
    if (has_amounts(view->ui)) {
        line_add_right(line, theme->faint, "total", AMOUNT_CELLS - 1);
        line_add_left(line, theme->faint, "", view->box.width >= 100 ? 8 + METER_CELLS : 7);
    }
    if (shows_self(view))
        line_add_right(line, theme->faint, "self", AMOUNT_CELLS);
    if (shows_calls(view))
        line_add_right(line, theme->faint, "calls", 7);
    line_add(line, theme->faint,
             state_of(view)->is_inverted ? "    function, then its callers" : "    function");
}

static void add_figures(struct view *view, const struct tree_node *node, struct line *line)
{
    const struct ui *ui = view->ui;
    int64_t whole = ui->tree.nodes.items[0].total;
    if (has_amounts(ui)) {
        line_add_right(line, theme->plain, short_amount(ui, node->total).text, AMOUNT_CELLS - 1);
        line_add_right(line, node->total > whole / 5 ? theme->warning : theme->faint,
                       percent_label(node->total, whole).text, 7);
    }
    if (has_amounts(ui) && view->box.width >= 100) {
        line_add(line, theme->plain, " ");
        add_meter(line, node->total, whole, METER_CELLS);
    }
    if (shows_self(view))
        line_add_right(line, theme->plain, short_amount(ui, node->self).text, AMOUNT_CELLS);
    if (shows_calls(view))
        line_add_right(line, theme->faint,
                       node->calls == UNKNOWN ? "-" : format_short_count(node->calls).text, 7);
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    struct tree_state *state = state_of(view);
    const struct tree *tree = tree_of(state);
    uint32_t index = state->rows.items[row.id];
    const struct tree_node *node = &tree->nodes.items[index];
    add_figures(view, node, line);
    line_add(line, theme->plain, "  ");
    add_indent(line, state->levels.items[index], state->base_depth, view->box.width);
    line_add(line, theme->accent,
             !tree_has_children(tree, index) ? "  "
             : *open_flag(state, index)      ? "▾ "
                                             : "▸ ");
    add_last_name(view->ui, line, node->function, width);
}

static void draw(struct view *view)
{
    struct tree_state *state = state_of(view);
    int depth = cursor_node(state) ? state->levels.items[cursor_node(state)] : 0;
    state->base_depth = keep_depth_in_sight(state->base_depth, depth, view->box.width / 8);
    note_missing_paths(view);
    line_add(&view->note, theme->accent, state->is_inverted ? "bottom-up   " : "top-down   ");
    list_note_position(view);
}

static void fold(struct view *view, int step)
{
    struct tree_state *state = state_of(view);
    uint32_t node = cursor_node(state), parent = tree_of(state)->nodes.items[node].parent;
    bool can_fold = node && tree_has_children(tree_of(state), node);
    if (can_fold && *open_flag(state, node) != (step > 0)) {
        *open_flag(state, node) = step > 0;
        show_node(state, node);
    } else if (can_fold && step > 0) {
        list_move(view, 1);
    } else if (node && parent && step < 0) {
        move_to_node(state, parent);
    }
}

static void open_hot_path(struct view *view, int step UNUSED)
{
    struct tree_state *state = state_of(view);
    uint32_t node = hottest_below(tree_of(state), cursor_node(state));
    if (!is_hidden(state, node))
        move_to_node(state, node);
}

static void fold_all(struct view *view, int step)
{
    struct tree_state *state = state_of(view);
    const struct tree *tree = tree_of(state);
    uint32_t top = cursor_node(state), end = tree_following(tree, top, false);
    for (uint32_t node = top; node && node != end; node = tree_following(tree, node, true))
        *open_flag(state, node) = step < 0;
    show_node(state, top);
}

static void invert(struct view *view, int step UNUSED)
{
    struct tree_state *state = state_of(view);
    const struct tree_node *node = &tree_of(state)->nodes.items[cursor_node(state)];
    const struct tree_node *paths = view->ui->tree.nodes.items;
    state->trail.count = 0;
    if (!state->is_inverted && node->depth > 0)
        show_function(state, node->function);
    for (uint32_t at = state->is_inverted ? node->path : 0; at; at = paths[at].parent)
        *ARRAY_ADD(state->trail) = paths[at].function;
    state->is_inverted = !state->is_inverted;
    view_reload(view);
}

void show_callers(struct ui *ui)
{
    struct view *view = ui_view(ui, &tree_view);
    ui_show(ui, &tree_view);
    show_function(state_of(view), ui_current_function(ui));
    state_of(view)->is_inverted = true;
    pattern_free(&view->filter);
    view_reload(view);
    view_update(view);
    if (view_is_live(view))
        fold(view, 1);
}

static void go_to_call(struct view *view, int step UNUSED)
{
    struct tree_state *state = state_of(view);
    if (cursor_node(state))
        go_to_slowest(view->ui, tree_of(state)->nodes.items[cursor_node(state)].path);
}

static bool find(struct view *view, const struct regex *pattern, int step)
{
    struct tree_state *state = state_of(view);
    if (view->filter.typed)
        return list_find(view, pattern, step);
    uint32_t node = find_node(view, tree_of(state), pattern, cursor_node(state), step);
    if (node)
        move_to_node(state, node);
    return node != 0;
}

static void describe(struct view *view, struct page *page)
{
    struct tree_state *state = state_of(view);
    describe_node(view->ui, tree_of(state), cursor_node(state), state->is_inverted, UNKNOWN, page);
}

static void free_state(struct view *view)
{
    struct tree_state *state = state_of(view);
    tree_free(&state->inverted);
    free(state->is_open.items);
    free(state->is_hidden.items);
    free(state->rows.items);
    free(state->levels.items);
    free(state->trail.items);
}

static const struct binding keys[] = {
    {"Enter", NULL, go_to_call, "Go to the slowest call on this path", "timeline"},
    {"Left h", "Right l", fold, "Fold or go to the parent; unfold", NULL},
    {"*", NULL, open_hot_path, "Open the hot path from here", "hot path"},
    {"b", NULL, invert, "Change between top-down and bottom-up", "invert"},
    {"+ =", "- _", fold_all, "Unfold or fold everything below", NULL},
    {0},
};

const struct view_type tree_view = {
    .name = "Tree",
    .size = sizeof(struct tree_state),
    .keys = keys,
    .list = &(const struct list_type){.format = format, .heading = heading, .moved = moved},
    .has_details = true,
    .has_filter = true,
    .follows_picks = true,
    .lacks = lacks_functions,
    .load = load,
    .follow = follow,
    .draw = draw,
    .find = find,
    .describe = describe,
    .free = free_state,
};
