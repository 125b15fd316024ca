#include "analysis/diff/timing.h"

#include "query/totals.h"

#include <stdio.h>

static void add_amount(int64_t *sum, int64_t amount)
{
    *sum = *sum == UNKNOWN || amount == UNKNOWN ? UNKNOWN : add_clamped(*sum, amount);
}

static void add_run(struct db *db, const struct scope *scope, int side, struct intern *names,
                    struct timing_list *list)
{
    struct totals_list totals = {0};
    query_totals(db, scope, 0, &totals);
    for (size_t i = 0; i < totals.count; i++) {
        const struct function_totals *row = &totals.items[i];
        const struct function *function = db_function(db, row->function);
        if (function->is_gap)
            continue;
        uint32_t id = intern_add(names, text_of(function->name));
        if (id > list->count)
            *ARRAY_ADD(*list) = (struct timing_change){0};
        struct timing_change *change = &list->items[id - 1];
        change->function = function;
        change->is_gone = side == LEFT;
        add_amount(&change->calls[side], row->calls);
        add_amount(&change->total[side], row->total[scope->measure]);
        add_amount(&change->self[side], row->self[scope->measure]);
        if (side == LEFT)
            list->whole = add_clamped(list->whole, MAX(row->self[scope->measure], 0));
    }
    free(totals.items);
}

static int by_change(const void *a, const void *b)
{
    const struct timing_change *first = a, *second = b;
    int order = COMPARE(llabs(second->change), llabs(first->change));
    return order ? order : strcmp(first->function->name, second->function->name);
}

void timing_changes(struct db *const dbs[SIDES], const struct scope scopes[SIDES], bool by_total,
                    struct timing_list *list)
{
    struct intern names = {0};
    list->count = 0;
    list->whole = 0;
    for (int side = 0; side < SIDES; side++)
        add_run(dbs[side], &scopes[side], side, &names, list);
    intern_free(&names);
    for (size_t i = 0; i < list->count; i++) {
        struct timing_change *row = &list->items[i];
        const int64_t *figures = by_total ? row->total : row->self;
        row->before = figures[LEFT];
        row->change = figures[LEFT] < 0 || figures[RIGHT] < 0 ? 0 : figures[RIGHT] - figures[LEFT];
        for (int side = 0; side < SIDES; side++)
            if (db_summary(dbs[side])->calls == UNKNOWN)
                row->calls[side] = UNKNOWN;
    }
    sort_items(list->items, list->count, sizeof *list->items, by_change);
}

bool timing_is_notable(const struct timing_list *list, const struct timing_change *change,
                       struct threshold threshold)
{
    int64_t size = llabs(change->change);
    return size && size >= (threshold.amount == UNKNOWN ? list->whole / 100 : threshold.amount) &&
           (double)size * 100 >= (double)change->before * threshold.percent;
}

struct label change_label(const struct db *db, enum measure measure, int64_t change)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%s%.40s",
             change < 0 ? "-"
             : change   ? "+"
                        : "",
             format_amount(db, measure, llabs(change)).text);
    return label;
}

struct label change_percent_label(const struct timing_change *change)
{
    if (change->before <= 0)
        return change->change ? (struct label){"new"} : (struct label){""};
    if (change->is_gone)
        return (struct label){"gone"};
    struct label label;
    snprintf(label.text, sizeof label.text, "%+.0f%%",
             (double)change->change * 100 / (double)change->before);
    return label;
}
