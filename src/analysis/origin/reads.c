/* The values that went into the one that a trail ends with. */

#include "analysis/origin/trail.h"

#include "analysis/words.h"
#include "base/unicode.h"
#include "query/roles.h"

enum {
    READ_CELLS = 32,
    MOST_READS = 24,
    MOST_RESULTS = 6,
    MOST_CONTENTS = 12
};

static void add_read(struct origin_step *step, struct inquiry *inquiry, struct text name,
                     const struct held *held)
{
    struct text value = held_spelling(inquiry, held);
    if (!value.data || is_code(value) || step->read_count == MOST_READS)
        return;
    for (size_t i = 0; i < step->read_count; i++)
        if (text_equal(step->reads[i].name, name) && text_equal(step->reads[i].value, value))
            return;
    if (!step->reads)
        step->reads = arena_alloc(&inquiry->arena, MOST_READS, sizeof *step->reads);
    struct held *kept = arena_alloc(&inquiry->arena, 1, sizeof *kept);
    *kept = *held;
    step->reads[step->read_count++] = (struct origin_read){name, value, held->point.time, kept};
}

static void add_result(struct origin_step *step, struct inquiry *inquiry, const struct call *call)
{
    struct held result = held_of_result(inquiry, call);
    struct text name = short_name(db_function(inquiry->db, call->function)->name);
    if (!is_listed(result.value.spelling, "None nil"))
        add_read(step, inquiry, arena_format(&inquiry->arena, "%.*s()", TEXT_ARGS(name)), &result);
}

/* Of a[i].b, it adds that and i, but not a. */
static void add_keys(struct origin_step *step, const struct execution *execution,
                     const struct node *node);

static void add_node(struct origin_step *step, const struct execution *execution,
                     const struct node *node)
{
    struct held held = evaluate(execution, node);
    bool is_read = (held.change || held.call) && held.value.spelling.data &&
                   node->kind != NODE_CHOICE && node->kind != NODE_ASSIGNMENT;
    if (node->kind == NODE_BLOCK)
        return;
    if (is_read)
        add_read(step, execution->inquiry, node->text, &held);
    if (is_read && is_reference(node)) {
        add_keys(step, execution, node);
        return;
    }
    if (node->key &&
        (node->key->kind != NODE_NAME || text_equal(node->word, TEXT("=>")) ||
         (is_python(execution->statement->syntax) && text_equal(node->word, TEXT(":")))))
        add_node(step, execution, node->key);
    FOR_EACH_CHILD (child, node) {
        bool is_whole_unread = node->kind == NODE_LOOP || (node->kind == NODE_CALL && is_read) ||
                               (node->kind == NODE_ASSIGNMENT && is_listed(node->word, "= :="));
        if (child == node->first && is_whole_unread)
            add_keys(step, execution, child);
        else
            add_node(step, execution, child);
    }
}

static void add_keys(struct origin_step *step, const struct execution *execution,
                     const struct node *node)
{
    if (node->kind == NODE_FIELD || node->kind == NODE_INDEX)
        add_keys(step, execution, node->first);
    if (node->kind == NODE_INDEX)
        add_node(step, execution, node->first->next);
}

void list_reads(struct origin_step *step, const struct execution *execution,
                const struct node *node)
{
    add_node(step, execution, node);
    size_t count = execution->callee_count;
    for (size_t i = count - MIN(count, MOST_RESULTS); i < count; i++)
        if (is_unplaced(execution, &execution->callees[i]) &&
            query_role(execution->inquiry->db, &execution->callees[i].call) < ROLE_PACKAGE)
            add_result(step, execution->inquiry, &execution->callees[i].call);
}

void list_call_values(struct origin_step *step, struct inquiry *inquiry, const struct call *call,
                      int64_t last)
{
    size_t count;
    const struct argument *arguments = arguments_of(inquiry, call->id, &count);
    for (size_t i = 0; i < count && !is_unwound(call); i++)
        add_read(step, inquiry, arguments[i].name,
                 &(struct held){{.spelling = arguments[i].value},
                                {.time = call->start},
                                .call = call->id,
                                .argument = arguments[i].name});
    struct call child;
    for (int i = 0; i < MOST_RESULTS && query_child_around(inquiry->db, call, last, &child);
         i++, last = child.id - 1)
        add_result(step, inquiry, &child);
}

static void add_changes(struct origin_step *step, struct inquiry *inquiry, struct series series,
                        struct point until, int64_t most)
{
    struct db *db = inquiry->db;
    struct change_texts texts = {0};
    struct change change;
    int64_t end = series_count_until(db, series, until),
            first = series_count_until(db, series, (struct point){step->time, INT64_MAX});
    for (int64_t i = MAX(first, end - most); i < end && series_at(db, series, i, &change); i++) {
        struct held held = held_of_change(inquiry, &change, point_after(&change));
        query_change_texts(db, &change, &texts);
        add_read(step, inquiry, arena_copy(&inquiry->arena, buffer_text(&texts.label)), &held);
    }
    change_texts_free(&texts);
}

bool list_contents(struct origin_step *step, struct inquiry *inquiry, const struct wanted *wanted)
{
    size_t before = step->read_count;
    add_changes(step, inquiry, series_altered(inquiry->db, wanted->identity), wanted->asked,
                MOST_CONTENTS);
    add_changes(step, inquiry, series_in_place(inquiry->db, wanted->identity), wanted->asked, 1);
    return step->read_count > before;
}

struct origin_step step_of_hit(struct inquiry *inquiry, const struct hit *hit)
{
    const struct execution *execution = execution_of_hit(inquiry, hit);
    struct origin_step step = step_in(execution, hit->time);
    step.kind = ORIGIN_READ;
    list_reads(&step, execution, execution->statement->root);
    return step;
}

void add_reads(struct buffer *out, const struct origin_step *step)
{
    for (size_t i = 0; i < step->read_count; i++) {
        buffer_add(out, i ? TEXT(", ") : TEXT("  ["));
        add_abridged(out, step->reads[i].name, READ_CELLS);
        buffer_add(out, TEXT(" = "));
        add_abridged(out, step->reads[i].value, READ_CELLS);
    }
    buffer_repeat(out, ']', step->read_count > 0);
}
