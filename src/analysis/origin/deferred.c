/* A generator, a coroutine and the work of a thread get their arguments from a statement that is
 * over by the time that they begin. Nothing records which, so it is taken to be the latest that
 * named the function and read the value. */

#include "analysis/origin/trail.h"

#include "analysis/words.h"
#include "query/moments.h"

enum {
    MOST_HITS_SEARCHED = 20000,
    MOST_STATEMENTS_TRIED = 50,
    MOST_LINKS = 8
};

struct search {
    struct inquiry *inquiry;
    const struct call *callee;
    struct text function, parameter;
    struct wanted wanted;
    struct text *written;
    struct verdict *verdict;
};

/* As submit(work, job) and Thread(target=work, args=(job,)) do. */
static bool hands_over(const struct search *search, const struct node *call)
{
    for (const struct node *each = call->first->next; each; each = each->next) {
        const struct node *value = each->kind == NODE_PAIR ? each->first : each;
        if (text_equal(node_name(value), search->function))
            return true;
    }
    return false;
}

static bool follow_mention(const struct search *search, const struct execution *execution,
                           const struct node *node)
{
    bool is_named = text_equal(node_name(node), search->function);
    if (is_named && node->kind == NODE_CALL && !callee_of(execution, node) &&
        follow_written(execution, node, search->callee, search->parameter, search->wanted,
                       search->written, search->verdict))
        return true;
    bool is_handed = node->kind == NODE_CALL && hands_over(search, node);
    FOR_EACH_CHILD (child, node)
        if (follow_mention(search, execution, child) ||
            (is_handed && child != node->first &&
             follow_likest(execution, child, anywhere_inside(search->wanted), LIKE_HOLDS,
                           search->verdict)))
            return true;
    return false;
}

static bool names_function(const struct search *search, const struct hit *hit)
{
    struct text line =
        text_trim(source_line_text(source_file(search->inquiry->sources, hit->file), hit->line));
    return find_word(line, search->function) && !find_word(line, TEXT("def"));
}

static const struct execution *search_lane(const struct search *search, uint32_t lane, int64_t end)
{
    struct map passed = {0};
    const struct execution *found = NULL;
    struct hit hit;
    for (int i = 1, tried = 0; !found && i <= MOST_HITS_SEARCHED && tried < MOST_STATEMENTS_TRIED &&
                               query_hit(search->inquiry->db, end - i, &hit) && hit.lane == lane;
         i++) {
        int64_t *is_passed = map_at(&passed, hit.source_line);
        if (*is_passed || (*is_passed = !names_function(search, &hit)))
            continue;
        tried++;
        const struct execution *execution = execution_of_hit(search->inquiry, &hit);
        const struct node *root = execution->statement->root;
        if (lane == search->callee->lane && execution->end.time >= search->callee->end)
            continue;
        if (follow_mention(search, execution, root) ||
            follow_likest(execution, root, anywhere_inside(search->wanted), LIKE_HOLDS,
                          search->verdict))
            found = execution;
    }
    map_free(&passed);
    return found;
}

/* The lane that started this call's thread or task; else the first. */
static uint32_t lane_of_cause(struct db *db, struct call call)
{
    struct flow_link links[MOST_LINKS];
    do {
        for (size_t i = query_flows(db, call.id, links, MOST_LINKS); i--;)
            if (links[i].incoming && query_call(db, links[i].call, &call))
                return call.lane;
    } while (query_call(db, call.parent, &call));
    return 1;
}

const struct execution *follow_deferred(struct inquiry *inquiry, const struct call *callee,
                                        struct text name, struct wanted wanted,
                                        struct text *written, struct verdict *verdict)
{
    struct db *db = inquiry->db;
    struct search search = {inquiry, callee, short_name(db_function(db, callee->function)->name),
                            name,    wanted, written,
                            verdict};
    if (!db_summary(db)->changes || !search.function.size)
        return NULL;
    const struct execution *found =
        search_lane(&search, callee->lane, query_first_hit_after(db, callee));
    uint32_t other = found ? callee->lane : lane_of_cause(db, *callee);
    return other == callee->lane
               ? found
               : search_lane(&search, other, query_first_hit_from(db, other, callee->start + 1));
}
