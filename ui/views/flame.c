/* The merged tree as a flame graph, with callers above their callees as on the timeline. */
#include "base/unicode.h"
#include "query/tree_change.h"
#include "ui/parts.h"
#include "ui/views/details.h"
#include "ui/views/merged.h"

#include <math.h>

/* A node's place on screen. Node 0 stands for siblings that are too narrow to draw. */
struct tile {
    uint32_t node;
    int depth;
    double left, right;
};

struct flame {
    struct view view;
    uint32_t selected, widest; /* the widest fills the screen */
    int first_depth;
    ARRAY(uint32_t) way;      /* to the selected node, by depth */
    ARRAY(struct tile) tiles; /* by depth, and then from the left */
    struct tree_change change;
    const struct db *compared; /* what `change` is since */
    bool hides_change;
};

static struct flame *flame_of(struct view *view)
{
    return (struct flame *)view;
}

static const char *lacks(const struct summary *summary)
{
    if (summary->functions && !summary->measured && summary->calls <= 0)
        return "This trace has stacks, but no times or counts to give their bars a width.\n"
               "Tree lists the stacks. record --sample HZ measures where time goes.";
    return lacks_functions(summary);
}

static const struct tree_node *nodes_of(const struct flame *flame)
{
    return flame->view.ui->tree.nodes.items;
}

/* Without amounts, a bar is as wide as its count of calls. */
static double weight(const struct flame *flame, uint32_t node)
{
    const struct tree_node *known = &nodes_of(flame)[node];
    return (double)MAX(has_amounts(flame->view.ui) ? known->total : known->calls, 0);
}

static void select_node(struct flame *flame, uint32_t node)
{
    if (!node)
        return;
    flame->selected = node;
    ui_pick(flame->view.ui, &flame->view, nodes_of(flame)[node].function, node);
}

static bool is_on_way(const struct flame *flame, uint32_t node)
{
    size_t depth = (size_t)nodes_of(flame)[node].depth;
    return !node || (depth < flame->way.count && flame->way.items[depth] == node);
}

/* However narrow, the way to the selected node gets a cell. Gives where the next tile may start. */
static double add_sliver(struct flame *flame, struct tile parent, size_t first, double left)
{
    size_t depth = (size_t)parent.depth + 1;
    if (!is_on_way(flame, parent.node) || depth >= flame->way.count)
        return left;
    for (size_t i = first; i < flame->tiles.count; i++)
        if (flame->tiles.items[i].node == flame->way.items[depth])
            return left;
    left = fmin(left, parent.right - 1);
    if (flame->tiles.count > first)
        ARRAY_LAST(flame->tiles)->right = left;
    *ARRAY_ADD(flame->tiles) = (struct tile){flame->way.items[depth], (int)depth, left, left + 1};
    return left + 1;
}

static void add_children(struct flame *flame, struct tile parent)
{
    const struct tree_node *nodes = nodes_of(flame);
    double width = parent.right - parent.left, whole = weight(flame, parent.node), sum = 0;
    /* Children come in order of amount, so the narrow ones, however many, need no visit. */
    uint32_t narrow = nodes[parent.node].first_child;
    bool is_sorted = has_amounts(flame->view.ui);
    for (; narrow && (!is_sorted || weight(flame, narrow) * width >= whole);
         narrow = nodes[narrow].next_sibling)
        sum += weight(flame, narrow);
    double rest = narrow ? fmax(whole - fmax((double)nodes[parent.node].self, 0) - sum, 0) : 0;
    size_t first = flame->tiles.count;
    double scale = width / fmax(fmax(sum, whole), 1), left = parent.left;
    for (uint32_t child = nodes[parent.node].first_child; child != narrow;
         child = nodes[child].next_sibling) {
        double cells = weight(flame, child) * scale;
        if (cells < 1) {
            rest += weight(flame, child);
            continue;
        }
        *ARRAY_ADD(flame->tiles) = (struct tile){child, parent.depth + 1, left, left + cells};
        left += cells;
    }
    double right = left + rest * scale;
    left = add_sliver(flame, parent, first, left);
    if (right > left)
        *ARRAY_ADD(flame->tiles) = (struct tile){0, parent.depth + 1, left, right};
}

static void lay_out(struct flame *flame)
{
    const struct tree_node *nodes = nodes_of(flame);
    struct tile top = {flame->widest, nodes[flame->widest].depth, 0,
                       MAX(flame->view.box.width - 2, 1)};
    size_t above = (size_t)MAX(top.depth + 1, 0);
    ARRAY_RESERVE(flame->tiles, above);
    flame->tiles.count = above;
    for (uint32_t node = flame->widest; node; node = nodes[node].parent)
        flame->tiles.items[nodes[node].depth] =
            (struct tile){node, nodes[node].depth, 0, top.right};
    add_children(flame, top);
    int last = MAX(nodes[flame->selected].depth, flame->first_depth) + flame->view.box.height;
    for (size_t i = above; i < flame->tiles.count; i++) {
        struct tile tile = flame->tiles.items[i];
        if (tile.node && tile.depth < last)
            add_children(flame, tile);
    }
}

/* Scrolls to the selected node, and zooms out if it lies outside. Only the user zooms in. */
static void reveal(struct flame *flame)
{
    const struct tree_node *nodes = nodes_of(flame);
    int depth = nodes[flame->selected].depth, height = flame->view.box.height;
    flame->first_depth =
        MAX(MIN(flame->first_depth, depth - height / 4), MAX(depth + height / 4 - height + 1, 0));
    flame->way.count = flame->selected ? (size_t)depth + 1 : 0;
    ARRAY_RESERVE(flame->way, flame->way.count);
    for (uint32_t node = flame->selected; node; node = nodes[node].parent)
        flame->way.items[nodes[node].depth] = node;
    uint32_t shared = flame->widest;
    while (!is_on_way(flame, shared))
        shared = nodes[shared].parent;
    if (shared != flame->selected)
        flame->widest = shared;
    lay_out(flame);
}

static void add_tile(const struct flame *flame, const struct tile *tile, struct line *line)
{
    const struct ui *ui = flame->view.ui;
    const struct tree_node *node = &nodes_of(flame)[tile->node];
    int end = (int)lround(tile->right);
    line_fill(line, theme->plain, ' ', (int)lround(tile->left));
    const struct tree_change *change = &flame->change;
    struct label share = change->before ? tree_change_label(change, tile->node)
                                        : percent_label(node->total, nodes_of(flame)[0].total);
    const struct style *colour =
        change->before
            ? &theme->changed_bars[STRONGEST_CHANGE + tree_change_strength(change, tile->node)]
            : NULL;
    if (!tile->node)
        line_fill(line, theme->density, U'░', end);
    else if (end > line->cells)
        add_bar(ui, line,
                (struct bar){.function = node->function,
                             .starts = true,
                             .is_selected = tile->node == flame->selected,
                             .figure = share.text,
                             .colour = colour},
                end - line->cells);
}

static bool is_sliver(const struct flame *flame)
{
    for (size_t i = 0; flame->selected && i < flame->tiles.count; i++)
        if (flame->tiles.items[i].node == flame->selected)
            return flame->tiles.items[i].right - flame->tiles.items[i].left < 3;
    return false;
}

/* Why it cannot be coloured by the change, or NULL. */
static const char *change_obstacle(const struct ui *ui)
{
    if (!ui->other)
        return "There is no other trace to compare with. d opens one.";
    const struct scope *scope = &ui->at.scope;
    if (ui_has_range(ui) || scope->threads || scope->run)
        return "Only whole traces are compared. x widens this one.";
    if (!has_amounts(ui) || !(db_summary(ui->other)->measured & 1U << ui->at.scope.measure))
        return "Both traces must hold the measure. w changes it.";
    return NULL;
}

static void forget_change(struct flame *flame)
{
    free(flame->change.before);
    flame->change.before = NULL;
    flame->compared = NULL;
}

static void compare(struct flame *flame)
{
    struct ui *ui = flame->view.ui;
    struct db *other = flame->hides_change || change_obstacle(ui) ? NULL : ui->other;
    if (other == flame->compared)
        return;
    forget_change(flame);
    if (!other)
        return;
    struct tree old = {0};
    query_greatest_paths(other, &ui->at.scope, MOST_PATHS, &old);
    flame->change = tree_change_since(ui->db, &ui->tree, other, &old);
    flame->compared = other;
    tree_free(&old);
}

static void note_change(struct view *view)
{
    line_add(&view->note, theme->changed_bars[2 * (size_t)STRONGEST_CHANGE], " more ");
    line_add(&view->note, theme->changed_bars[0], " less ");
    line_printf(&view->note, theme->faint, " than %s", base_name(db_name(view->ui->other)));
    line_cut(&view->note, view->box.width * 2 / 5);
    line_add(&view->note, theme->plain, "   ");
}

static void draw(struct view *view)
{
    struct flame *flame = flame_of(view);
    struct line line = {0};
    compare(flame);
    reveal(flame);
    size_t next = 0;
    for (int y = 0; y < view->box.height; y++) {
        line_clear(&line);
        for (;
             next < flame->tiles.count && flame->tiles.items[next].depth <= flame->first_depth + y;
             next++)
            if (flame->tiles.items[next].depth == flame->first_depth + y)
                add_tile(flame, &flame->tiles.items[next], &line);
        if (!y && !flame->selected)
            line_add(&line, theme->faint, "  Nothing in this part of the trace. x widens it.");
        paint_line(view->box.y + y, view->box.x + 1, &line);
    }
    line_free(&line);
    if (is_sliver(flame)) {
        line_add(&view->note, theme->key, "+");
        line_add(&view->note, theme->accent, " zooms to the selection   ");
    } else if (flame->change.before) {
        note_change(view);
    }
    note_missing_paths(view);
    if (flame->first_depth)
        line_printf(&view->note, theme->faint, "↑ %d more   ", flame->first_depth);
    if (has_amounts(view->ui))
        line_printf(&view->note, theme->faint, "%s%s across",
                    amount_label(view->ui, nodes_of(flame)[flame->widest].total).text,
                    view->ui->at.scope.measure == MEASURE_SAMPLES ? " samples" : "");
    else
        line_add(&view->note, theme->faint, "by calls");
}

static void follow(struct view *view)
{
    uint32_t node = current_node(view->ui);
    if (node)
        flame_of(view)->selected = node;
}

static void load(struct view *view)
{
    struct flame *flame = flame_of(view);
    flame->selected = ui_tree(view->ui)->nodes.items[0].first_child;
    flame->widest = 0;
    forget_change(flame);
    flame->first_depth = 0;
    flame->tiles.count = 0;
    follow(view);
}

static void move_by_level(struct view *view, int step)
{
    struct flame *flame = flame_of(view);
    const struct tree_node *node = &nodes_of(flame)[flame->selected];
    uint32_t next = step > 0 ? node->first_child : node->parent;
    for (uint32_t at = flame->widest; step > 0 && at; at = nodes_of(flame)[at].parent)
        if (nodes_of(flame)[at].parent == flame->selected)
            next = at;
    select_node(flame, next);
}

static void move_by_page(struct view *view, int step)
{
    for (int i = 1; i < view->box.height; i++)
        move_by_level(view, step);
}

static void move_to_edge(struct view *view, int step)
{
    struct flame *flame = flame_of(view);
    select_node(flame, step > 0 ? hottest_below(&view->ui->tree, flame->selected)
                                : nodes_of(flame)[0].first_child);
    flame->widest = step > 0 ? flame->widest : 0;
}

/* To the next tile on the row, or else to a sibling that has none. */
static void move_sideways(struct view *view, int step)
{
    struct flame *flame = flame_of(view);
    const struct tree_node *nodes = nodes_of(flame), *node = &nodes[flame->selected];
    size_t at = 0;
    while (at < flame->tiles.count && flame->tiles.items[at].node != flame->selected)
        at++;
    for (at += step; at < flame->tiles.count && flame->tiles.items[at].depth == node->depth;
         at += step) {
        if (flame->tiles.items[at].node) {
            select_node(flame, flame->tiles.items[at].node);
            return;
        }
    }
    uint32_t next = step > 0 ? node->next_sibling : nodes[node->parent].first_child;
    while (step < 0 && next && nodes[next].next_sibling != flame->selected)
        next = nodes[next].next_sibling;
    select_node(flame, next);
}

static void zoom(struct view *view, int step)
{
    struct flame *flame = flame_of(view);
    double before = weight(flame, flame->widest);
    if (step < 0)
        flame->widest = flame->selected;
    while (step > 0 && flame->widest && weight(flame, flame->widest) < before * 1.5 + 1)
        flame->widest = nodes_of(flame)[flame->widest].parent;
}

static void go_to_call(struct view *view, int step UNUSED)
{
    go_to_slowest(view->ui, flame_of(view)->selected);
}

static bool find(struct view *view, const struct regex *pattern, int step)
{
    struct flame *flame = flame_of(view);
    uint32_t node = find_node(view, &view->ui->tree, pattern, flame->selected, step);
    select_node(flame, node);
    return node != 0;
}

static bool mouse(struct view *view, const struct event *event)
{
    struct flame *flame = flame_of(view);
    if (event->kind == EVENT_WHEEL)
        move_by_level(view, event->step);
    for (size_t i = 0; event->kind == EVENT_PRESS && i < flame->tiles.count; i++) {
        const struct tile *tile = &flame->tiles.items[i];
        if (tile->node && tile->depth == flame->first_depth + event->y &&
            event->x > lround(tile->left) && event->x <= lround(tile->right)) {
            flame->widest = tile->node == flame->selected ? tile->node : flame->widest;
            select_node(flame, tile->node);
        }
    }
    return true;
}

static void describe(struct view *view, struct page *page)
{
    const struct flame *flame = flame_of(view);
    int64_t before = flame->change.before ? flame->change.before[flame->selected] : UNKNOWN;
    describe_node(view->ui, &view->ui->tree, flame->selected, false, before, page);
}

static void toggle_change(struct view *view, int step UNUSED)
{
    if (change_obstacle(view->ui))
        ui_say(view->ui, "%s", change_obstacle(view->ui));
    else
        flame_of(view)->hides_change ^= true;
}

static const char *copy(struct view *view, struct buffer *text)
{
    const struct flame *flame = flame_of(view);
    for (size_t i = flame->way.count; i--;) {
        add_printable(
            text,
            text_of(db_function(view->db, nodes_of(flame)[flame->way.items[i]].function)->name));
        buffer_add_char(text, '\n');
    }
    return flame->selected ? "path" : NULL;
}

static void free_flame(struct view *view)
{
    forget_change(flame_of(view));
    free(flame_of(view)->way.items);
    free(flame_of(view)->tiles.items);
}

static const struct binding keys[] = {
    {"Enter", NULL, go_to_call, "Go to the slowest call on this path", "timeline"},
    {"+ =", "- _", zoom, "Zoom to this bar, or out", "zoom"},
    {"c", NULL, toggle_change, "Colour by the change since the other trace", NULL},
    {"Left h", "Right l", move_sideways, "Go to the bar beside", NULL},
    {"Up k", "Down j", move_by_level, "Go to the caller or the costliest callee", NULL},
    {"PgUp", "PgDn Space", move_by_page, "Move by a page", NULL},
    {"Home g", "End G *", move_to_edge, "Go to the top, or down the hot path", NULL},
    {0},
};

const struct view_type flame_view = {
    .name = "Flame",
    .size = sizeof(struct flame),
    .keys = keys,
    .has_details = true,
    .follows_picks = true,
    .lacks = lacks,
    .load = load,
    .follow = follow,
    .draw = draw,
    .find = find,
    .describe = describe,
    .copy = copy,
    .mouse = mouse,
    .free = free_flame,
};
