#include "query/hiding.h"

#include "query/internal.h"
#include "trace/subtotal.h"

/* A call as it is stored, and the one that stands for it: itself, unless it is hidden. */
struct ancestor {
    int64_t id, last_descendant;
    int64_t shown;
    uint32_t shown_function;
    int shown_depth;
};

struct folding {
    struct hiding hiding;
    enum fold *by_function;
    /* Those of the latest call, outermost first. The next call mostly shares them. */
    ARRAY(struct ancestor) ancestors;
    struct call_list way_up;
    struct call latest_folded; /* by query_fold_self */
};

bool hiding_matches(const char *glob, const struct function *function)
{
    return name_matches(glob, function->name) ||
           (function->file &&
            (name_matches(glob, function->file) || name_matches(glob, basename(function->file))));
}

static enum fold *choose_functions(struct db *db, const struct hiding *hiding)
{
    enum fold *by_function = xcalloc((size_t)db->summary.functions + 1, sizeof *by_function);
    bool *libraries = hiding->libraries ? library_functions(db) : NULL;
    for (int64_t id = 1; id <= db->summary.functions && db_keep_going(db); id++)
        by_function[id] =
            (libraries && libraries[id]) ||
                    (hiding->globs && hiding_matches(hiding->globs, db_function(db, id)))
                ? FOLD_ALWAYS
            : hiding->recursion ? FOLD_IF_RECURSIVE
                                : FOLD_NEVER;
    free(libraries);
    struct call root;
    for (sqlite3_stmt *row = DB_QUERY(db, "SELECT call FROM run_root", 0);
         db_step(db, row) && stored_call(db, column_integer(row, 0), &root);)
        by_function[root.function] = FOLD_NEVER;
    by_function[db->gap_function] = FOLD_NEVER;
    return by_function;
}

void folding_free(struct folding *folding)
{
    if (!folding)
        return;
    free(folding->by_function);
    free(folding->ancestors.items);
    free(folding->way_up.items);
    free(folding);
}

const char *hiding_refusal(struct db *db)
{
    return db_property(db, "paths") ? "this profile has no stacks, so it cannot say which caller a "
                                      "hidden function's time belongs to"
                                    : NULL;
}

void db_hide(struct db *db, struct hiding hiding)
{
    folding_free(db->folding);
    db->folding = NULL;
    db->counted_repeats.count = 0;
    if (!hides_any(hiding) || hiding_refusal(db))
        return;
    hiding.globs = hiding.globs ? db_own(db, xstrdup(hiding.globs)) : NULL;
    enum fold *by_function = choose_functions(db, &hiding);
    db->folding = xcalloc(1, sizeof *db->folding);
    *db->folding = (struct folding){.hiding = hiding, .by_function = by_function};
}

struct hiding db_hiding(const struct db *db)
{
    return db->folding ? db->folding->hiding : (struct hiding){0};
}

void db_suspend_hiding(struct db *db)
{
    db->suspensions++;
}

void db_resume_hiding(struct db *db)
{
    db->suspensions--;
}

enum fold fold_of(const struct db *db, uint32_t function)
{
    return db->folding->by_function[function];
}

static void add_ancestor(struct db *db, const struct call *call)
{
    struct folding *folding = db->folding;
    struct ancestor caller = {.shown_depth = -1};
    if (folding->ancestors.count)
        caller = *ARRAY_LAST(folding->ancestors);
    struct ancestor *added = ARRAY_ADD(folding->ancestors);
    *added = is_folded(fold_of(db, call->function), call->function, caller.shown_function)
                 ? caller
                 : (struct ancestor){.shown = call->id,
                                     .shown_function = call->function,
                                     .shown_depth = caller.shown_depth + 1};
    added->id = call->id;
    added->last_descendant = call->id + call->descendants;
}

bool fold_call(struct db *db, struct call *call)
{
    struct folding *folding = db->folding;
    while (folding->ancestors.count && (ARRAY_LAST(folding->ancestors)->id >= call->id ||
                                        ARRAY_LAST(folding->ancestors)->last_descendant < call->id))
        folding->ancestors.count--;
    int64_t known = folding->ancestors.count ? ARRAY_LAST(folding->ancestors)->id : 0;
    folding->way_up.count = 0;
    for (struct call up = *call; up.parent > known; *ARRAY_ADD(folding->way_up) = up)
        if (!stored_call(db, up.parent, &up))
            return false;
    while (folding->way_up.count)
        add_ancestor(db, &folding->way_up.items[--folding->way_up.count]);
    add_ancestor(db, call);
    const struct ancestor *own = ARRAY_LAST(folding->ancestors);
    if (folding->ancestors.count > 1) {
        call->parent = own[-1].shown;
        call->depth = own[-1].shown_depth + 1;
    }
    call->is_hidden = own->shown != call->id;
    call->descendants = call->is_hidden ? 0 : call->descendants;
    return true;
}

int64_t query_shown_call(struct db *db, int64_t id)
{
    struct call call;
    return is_hiding(db) && query_call(db, id, &call) && call.is_hidden ? call.parent : id;
}

void query_fold_self(struct db *db, struct call *call)
{
    if (!is_hiding(db) || !call->descendants)
        return;
    struct call *latest = &db->folding->latest_folded, child;
    if (latest->id != call->id && query_call(db, call->id, latest)) {
        for (int64_t id = call->id + 1;
             id <= call->id + call->descendants && db_keep_going(db) && query_call(db, id, &child);
             id += child.descendants + 1)
            for (int measure = 0; child.is_hidden && measure < MEASURE_COUNT; measure++)
                if (latest->self[measure] != UNKNOWN)
                    add_known(&latest->self[measure], child.self[measure]);
    }
    if (db_ok(db))
        memcpy(call->self, latest->self, sizeof call->self);
    else
        latest->id = 0;
}
