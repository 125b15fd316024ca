/* Folded stacks: a line for each path, with its self amount. */
#include "base/unicode.h"
#include "export/profile.h"

/* The format has no escapes, so a semicolon in a name becomes a colon. */
static void add_frame(struct export *export, struct buffer *stack, uint32_t function)
{
    export->scratch.size = 0;
    add_located_name(&export->scratch, db_function(export->db, function));
    struct text name = text_trim(buffer_text(&export->scratch));
    /* It would make the line a comment. */
    if (!stack->size && text_starts(name, TEXT("#"))) {
        buffer_add(stack, TEXT("\\x23"));
        name = text_after(name, 1);
    } else if (!name.size) {
        name = TEXT("(no name)");
    }
    size_t start = stack->size;
    add_printable(stack, name);
    for (size_t i = start; i < stack->size; i++)
        if (stack->data[i] == ';')
            stack->data[i] = ':';
}

static void write_folded(struct export *export)
{
    struct tree tree;
    struct buffer stack = {0};
    bool has_lines = false;
    enum measure measure = export->scope->measure;
    query_tree(export->db, export->scope, &tree);
    size_t *ends = xcalloc(tree.nodes.count, sizeof *ends); /* by node, of its frame in `stack` */
    for (uint32_t id = 0; export_is_going(export) && (id = tree_following(&tree, id, true));) {
        const struct tree_node *node = &tree.nodes.items[id];
        stack.size = ends[node->parent];
        buffer_add(&stack, node->parent ? TEXT(";") : NO_TEXT);
        add_frame(export, &stack, node->function);
        ends[id] = stack.size;
        if (node->self <= 0)
            continue;
        buffer_add(&export->out, buffer_text(&stack));
        buffer_printf(&export->out, " %lld\n", (long long)node->self);
        export_flow(export);
        has_lines = true;
    }
    if (!has_lines)
        export_refuse_unmeasured(export);
    else if (measure != MEASURE_SAMPLES)
        tell("each count is %s, in %s, and not a number of samples", measure_name(measure),
             export_unit(export, measure));
    tree_free(&tree);
    buffer_free(&stack);
    free(ends);
}

const struct writer writer_folded = {
    .name = "folded", .takes_measure = true, .write = write_folded};
