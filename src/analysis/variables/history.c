/* A history merges series of changes by time: those of the variable and, for as long as it holds an
 * object, the two of that object's contents. */

#include "analysis/variables/history.h"

#include "analysis/variables/evaluate.h"
#include "base/heap.h"

enum {
    MOST_FRAMES = 100
};

enum strand_kind {
    STRAND_SET,
    STRAND_SEEN, /* only what differs from the last value that was set is given */
    STRAND_CONTENTS,
    STRAND_OWNERS /* gives no rows, but says which objects have the name before the dot */
};

struct strand {
    enum strand_kind kind;
    struct series series;
    int64_t index, end;
    struct change next;
    struct change holder; /* for contents, the change that gave the variable this object */
};

struct history {
    struct inquiry *inquiry;
    struct db *db;
    struct text name;
    struct key key; /* with STRAND_OWNERS, the part that is wanted of each */
    int64_t from;
    const struct scope *scope; /* may be NULL */
    struct map functions;      /* 1 for each that is outside it, and 2 inside */
    ARRAY(struct strand) strands;
    ARRAY(size_t) unused;
    struct heap waiting; /* by time, the ids of the strands' next changes */
    struct map strand_of, owners;
    struct change_texts texts, holder;
    struct buffer value;
};

/* A change that two strands have is given once, and so is left to the first of them. */
static void advance(struct history *history, size_t index)
{
    struct strand *strand = &history->strands.items[index];
    while (strand->index < strand->end &&
           series_at(history->db, strand->series, strand->index++, &strand->next)) {
        uint64_t key = (uint64_t)strand->next.id * 2 + (strand->kind != STRAND_OWNERS);
        int64_t *known = map_at(&history->strand_of, key);
        if (!*known) {
            *known = (int64_t)index + 1;
            heap_push(&history->waiting, strand->next.time, (int64_t)key);
            return;
        }
    }
    *ARRAY_ADD(history->unused) = index;
}

static void add_strand(struct history *history, struct strand strand)
{
    if (strand.index >= strand.end)
        return;
    size_t index = history->unused.count
                       ? history->unused.items[--history->unused.count]
                       : (size_t)(ARRAY_ADD(history->strands) - history->strands.items);
    history->strands.items[index] = strand;
    advance(history, index);
}

/* The change before the first row tells which object is held then. */
static void add_variable(struct history *history, struct variable_series series, bool is_one)
{
    struct point from = {history->from, 0};
    int64_t first = series_count_until(history->db, series.set, from);
    add_strand(history,
               (struct strand){STRAND_SET, series.set, MAX(first - 1, 0), .end = series.set.count});
    if (is_one || !series.set.count)
        add_strand(history, (struct strand){STRAND_SEEN, series.seen,
                                            series_count_until(history->db, series.seen, from),
                                            .end = series.seen.count});
}

static void watch_contents(struct history *history, const struct change *holder)
{
    struct db *db = history->db;
    struct series all[] = {series_in_place(db, holder->identity),
                           series_altered(db, holder->identity)};
    if (!all[0].count && !all[1].count)
        return;
    struct series own = series_of(db, holder).set;
    struct point from = holder->time < history->from ? (struct point){history->from, 0}
                                                     : point_after(holder),
                 until = TRACE_END;
    struct change next;
    struct call call;
    if (series_at(db, own, series_count_until(db, own, point_after(holder)), &next))
        until = point_before(&next);
    else if (holder->kind == VARIABLE_LOCAL && !holder->frame && !holder->owner &&
             query_call(db, holder->call, &call))
        until = point_at_return(db, &call);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        add_strand(history,
                   (struct strand){STRAND_CONTENTS, all[i], series_count_until(db, all[i], from),
                                   series_count_until(db, all[i], until), .holder = *holder});
}

static void add_part(struct history *history, int64_t identity, struct key key)
{
    if (identity && !(*map_at(&history->owners, (uint64_t)identity))++)
        add_variable(history,
                     series_of_part(history->db, identity,
                                    recorded_key(history->inquiry, identity, key.name)),
                     true);
}

static bool open_in_frame(struct history *history, struct standpoint standpoint)
{
    const struct execution *execution =
        execution_of_text(history->inquiry, standpoint, history->name);
    const struct node *node = execution->statement->root;
    struct change change;
    struct held whole;
    struct key key;
    if (!is_reference(node))
        return false;
    if (node->kind == NODE_NAME && find_variable(execution, node->text, standpoint.point, &change))
        add_variable(history, series_of(history->db, &change), true);
    else if (find_part(execution, node, &whole, &key))
        add_part(history, whole.value.identity, key);
    return history->strands.count;
}

/* The variable may be set only later in the call, or be a caller's. */
static void open_at(struct history *history, struct standpoint standpoint)
{
    struct call call = {.parent = standpoint.call};
    for (int i = 0; i < MOST_FRAMES && query_call(history->db, call.parent, &call); i++)
        if (open_in_frame(history, (struct standpoint){call.id, standpoint.point}) ||
            open_in_frame(history,
                          (struct standpoint){call.id, point_at_return(history->db, &call)}))
            return;
    open_in_frame(history, (struct standpoint){0, standpoint.point});
}

/* For `cart.rate`, the rate of each object that was ever called cart. */
static void open_everywhere(struct history *history)
{
    const struct execution *execution =
        execution_of_text(history->inquiry, (struct standpoint){0}, history->name);
    const struct node *node = execution->statement->root;
    struct held whole;
    if (node->kind == NODE_NAME || !is_reference(node) ||
        !find_part(execution, node, &whole, &history->key)) {
        add_variable(history, series_named_loosely(history->db, history->name), false);
        return;
    }
    if (history->key.is_field && is_recorded(series_named(history->db, node->word)))
        history->key.name = node->word;
    struct variable_series owners = series_named_loosely(history->db, node_name(node->first));
    if (!is_recorded(owners) && history->key.is_field)
        add_variable(history, series_named(history->db, history->key.name), false);
    add_strand(history, (struct strand){STRAND_OWNERS, owners.set, 0, .end = owners.set.count});
    add_strand(history, (struct strand){STRAND_OWNERS, owners.seen, 0, .end = owners.seen.count});
}

struct history *history_open(struct inquiry *inquiry, struct text name,
                             const struct standpoint *standpoint, int64_t from)
{
    struct history *history = xcalloc(1, sizeof *history);
    *history =
        (struct history){inquiry, inquiry->db, arena_copy(&inquiry->arena, name), .from = from};
    if (standpoint)
        open_at(history, *standpoint);
    else
        open_everywhere(history);
    if (history->strands.count)
        return history;
    history_close(history);
    return NULL;
}

/* Gives whether the value that was seen is news. If not, neither is any until the next is set,
 * unless the last of those is. */
static bool pass_seen(struct history *history, struct strand *strand)
{
    struct db *db = history->db;
    struct variable_series own = series_of(db, &strand->next);
    struct change before, set, last;
    int64_t sets = series_count_until(db, own.set, point_before(&strand->next));
    bool was_set = series_at(db, own.set, sets - 1, &set);
    bool was_seen = series_last(db, own.seen, point_before(&strand->next), &before) &&
                    !(was_set && has_happened(&before, point_before(&set)));
    bool is_news =
        !(was_seen || was_set) || !changes_agree(db, was_seen ? &before : &set, &strand->next);
    int64_t end = series_at(db, own.set, sets, &set)
                      ? series_count_until(db, own.seen, point_before(&set))
                      : own.seen.count;
    if (own.seen.first == strand->series.first && series_at(db, own.seen, end - 1, &last) &&
        changes_agree(db, &last, &strand->next))
        strand->index = MAX(strand->index, end);
    return is_news;
}

static void describe(struct history *history, const struct strand *strand, struct history_row *row)
{
    query_change_texts(history->db, &strand->next, &history->texts);
    *row = (struct history_row){strand->next,
                                strand->next.kind,
                                buffer_text(&history->texts.label),
                                history->texts.json.size ? buffer_text(&history->texts.value)
                                                         : NO_TEXT,
                                TEXT(""),
                                change_manner(&strand->next, &history->texts)};
    if (strand->kind != STRAND_CONTENTS)
        return;
    history->value.size = 0;
    query_change_texts(history->db, &strand->holder, &history->holder);
    add_value_at(&history->value, history->db, &strand->holder, point_after(&strand->next));
    *row = (struct history_row){strand->next,
                                strand->holder.kind,
                                buffer_text(&history->holder.label),
                                buffer_text(&history->value),
                                row->name,
                                "changed"};
}

/* A line such as xs.sort() may change several items, and only the outcome ever was a value. */
static bool is_half_done(struct history *history, const struct strand *strand)
{
    struct change next;
    return strand->kind == STRAND_CONTENTS && strand->index < strand->end &&
           series_at(history->db, strand->series, strand->index, &next) &&
           next.call == strand->next.call && next.time == strand->next.time &&
           next.after_hit == strand->next.after_hit;
}

void history_narrow(struct history *history, const struct scope *scope)
{
    history->scope = scope;
}

static bool is_in_scope(struct history *history, const struct change *change)
{
    const struct scope *scope = history->scope;
    struct call call;
    if (scope && !scope_has_thread(scope, db_lane(history->db, change->lane)->thread))
        return false;
    if (!scope || !scope->function)
        return true;
    if (!query_call(history->db, change->call, &call))
        return false;
    int64_t *known = map_at(&history->functions, call.function);
    if (!*known)
        *known = 1 + name_matches(scope->function, db_function(history->db, call.function)->name);
    return *known > 1;
}

bool history_next(struct history *history, struct history_row *row)
{
    while (history->waiting.count && !db_error(history->db) &&
           (!history->scope || history->waiting.items->key < history->scope->until)) {
        uint64_t key = (uint64_t)heap_pop(&history->waiting).value;
        size_t index = (size_t)map_get(&history->strand_of, key) - 1;
        map_remove(&history->strand_of, key);
        struct strand *taken = &history->strands.items[index];
        bool is_row = taken->kind != STRAND_OWNERS && !is_half_done(history, taken) &&
                      (taken->kind != STRAND_SEEN || pass_seen(history, taken));
        struct strand strand = *taken;
        advance(history, index);
        if (strand.kind == STRAND_OWNERS)
            add_part(history, strand.next.identity, history->key);
        else if (is_row && strand.kind != STRAND_CONTENTS && strand.next.identity)
            watch_contents(history, &strand.next);
        if (is_row && strand.next.time >= history->from && is_in_scope(history, &strand.next)) {
            describe(history, &strand, row);
            return true;
        }
    }
    return false;
}

void history_close(struct history *history)
{
    if (!history)
        return;
    free(history->strands.items);
    free(history->unused.items);
    free(history->waiting.items);
    map_free(&history->strand_of);
    map_free(&history->owners);
    map_free(&history->functions);
    change_texts_free(&history->texts);
    change_texts_free(&history->holder);
    buffer_free(&history->value);
    free(history);
}
