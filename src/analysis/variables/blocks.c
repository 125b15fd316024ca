#include "analysis/variables/blocks.h"

#include "base/words.h"

enum {
    MOST_PARAMETERS = 8,
    MOST_LINES_YIELDED_TO = 1000
};

bool is_in_function(struct inquiry *inquiry, uint32_t id, struct position at)
{
    const struct function *function = db_function(inquiry->db, id);
    const struct source_file *file = source_file(inquiry->sources, at.file);
    if (!is_ruby(file->syntax) || !function->file)
        return true;
    if (strcmp(function->file, at.file))
        return false;
    return *function->name == '<' || function->line < 1 ||
           (at.line >= function->line &&
            at.line <= last_line_under(file, head_of(inquiry, function)) + 1);
}

static bool has_parameter(const struct node *names, struct text name)
{
    FOR_EACH_CHILD (child, names)
        if (has_parameter(child, name))
            return true;
    return names->kind == NODE_NAME && text_equal(names->text, name);
}

const struct node *block_with(const struct node *node, struct text name)
{
    const struct node *block =
        node->kind == NODE_BLOCK && node->key && has_parameter(node->key, name) ? node : NULL;
    FOR_EACH_CHILD (child, node) {
        const struct node *later = block_with(child, name);
        block = later ? later : block;
    }
    return block;
}

const struct node *block_begun_by(const struct execution *execution, const struct hit *hit)
{
    struct db *db = execution->inquiry->db;
    const struct node *block = NULL;
    struct change_texts texts = {0};
    struct change change;
    if (!is_ruby(execution->statement->syntax))
        return NULL;
    int64_t end = point_at_hit(db, hit).change;
    for (int i = 1; !block && i <= MOST_PARAMETERS && query_change(db, end - i, &change) &&
                    change.call == hit->call && change.after_hit == hit->id - 1;
         i++) {
        query_change_texts(db, &change, &texts);
        if (change.kind == VARIABLE_LOCAL &&
            is_at_statement(execution, query_position(db, change.position)))
            block = block_with(execution->statement->root, buffer_text(&texts.name));
    }
    change_texts_free(&texts);
    return block && block->first->text.size ? block : NULL;
}

bool opens_block(const struct node *node)
{
    FOR_EACH_CHILD (child, node)
        if (opens_block(child))
            return true;
    return node->kind == NODE_BLOCK && !node->first->text.size && !text_ends(node->text, TEXT("}"));
}

struct position last_own_position(const struct execution *last)
{
    struct inquiry *inquiry = last->inquiry;
    struct hit hit = last->last;
    if (!is_ruby(last->statement->syntax) || !hit.id)
        return (struct position){0};
    for (int i = 0;
         !is_in_function(inquiry, last->call.function, (struct position){hit.file, hit.line}); i++)
        if (i == MOST_LINES_YIELDED_TO ||
            !query_own_hit_up_to(inquiry->db, &last->call, hit.id - 1, &hit))
            return (struct position){0};
    const struct source_file *file = source_file(inquiry->sources, hit.file);
    const struct statement *statement = statement_in(inquiry, hit.file, hit.line);
    int64_t own = statement->first_line, top = db_function(inquiry->db, last->call.function)->line;
    if (!find_word(statement->text, TEXT("return")))
        for (int64_t line = own; (line = line_above(file, line)) > top;)
            own = opens_block(statement_in(inquiry, hit.file, line)->root) ? line : own;
    return own == last->line ? (struct position){0} : (struct position){hit.file, own};
}
