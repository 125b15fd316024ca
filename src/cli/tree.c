#include "cli/question.h"

#include "query/tree.h"

#include <stdio.h>

static const struct option_spec option_callers = {"callers", 0, NULL,
                                                  "bottom-up: under each function, who called it"};

static void print_node(struct question *question, const struct tree *tree, uint32_t id)
{
    const struct tree_node *node = &tree->nodes.items[id];
    int64_t whole = tree->nodes.items[0].total;
    char share[32] = "-";
    if (node->total != UNKNOWN && whole > 0)
        snprintf(share, sizeof share, "%.1f%%", 100.0 * (double)node->total / (double)whole);
    cell_id(question, id);
    cell_id(question, node->parent);
    cell_integer(&question->table, node->depth);
    cell_count(question, node->calls);
    cell_measured(question, tree->measure, node->total);
    cell_string(&question->table, share);
    cell_measured(question, tree->measure, node->self);
    cells_of_function(question, db_function(question->db, node->function), node->depth);
}

static void print_tree(struct question *question, struct tree *tree)
{
    bool is_time = tree->measure == question->timing;
    const struct column columns[] = {
        {"node", NULL, true},
        {"parent", NULL, true},
        {"depth", NULL, true},
        {"calls", question->summary->calls != UNKNOWN ? "calls" : NULL, true},
        {is_time ? "total_ns" : "total", is_time ? "total" : measure_name(tree->measure), true},
        {NULL, "share", true},
        {is_time ? "self_ns" : "self", "self", true},
        FUNCTION_COLUMNS,
    };
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (uint32_t id = tree_following(tree, 0, true); id && wants_rows(question);) {
        print_node(question, tree, id);
        bool descend = tree->nodes.items[id].depth + 1 < question->depths;
        if (descend)
            tree_expand(tree, id);
        id = tree_following(tree, id, descend);
    }
    table_close(&question->table);
}

static int answer(struct question *question)
{
    bool is_bottom_up = option_given(question->invocation, &option_callers);
    struct scope scope = question->scope;
    struct tree top_down, bottom_up = {0};
    if (is_bottom_up) {
        scope.function = NULL;
        query_tree(question->db, &scope, &top_down);
        tree_invert(question->db, &top_down, question->scope.function, &bottom_up);
    } else {
        query_greatest_paths(question->db, &scope, MOST_PATHS, &top_down);
    }
    if (top_down.lacks_paths)
        tell("these calls take over %s different paths, so the least are left out",
             format_count(MOST_PATHS).text);
    print_tree(question, is_bottom_up ? &bottom_up : &top_down);
    tree_free(&bottom_up);
    tree_free(&top_down);
    return EXIT_SUCCESS;
}

const struct command command_tree = {
    .name = "tree",
    .operands = "FILE...",
    .summary = "Show the calls merged by path, top-down or bottom-up",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .merges_operands = true,
    .options = OPTIONS(&option_callers, &option_depth, SCOPE_OPTIONS, MEASURE_OPTIONS,
                       &option_limit, &option_format),
    .answer = answer,
};
