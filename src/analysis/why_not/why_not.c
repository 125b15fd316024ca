#include "analysis/why_not/explainer.h"

#include "analysis/words.h"
#include "base/map.h"
#include "query/hiding.h"
#include "query/search.h"
#include "query/values.h"

#include <stdio.h>

const char *const reason_kind_names[] = {"ran",    "filtered", "paused",  "caller",
                                         "branch", "guard",    "instead", "unknown"};

enum {
    MOST_DEEDS = 6,
    MOST_CHILDREN = 10000, /* of one call, that are looked at */
    VALUE_CELLS = 60
};

bool is_sought(const char *sought, const char *name)
{
    struct text whole = text_of(name), tail = text_of(sought);
    /* Only PowerShell has hyphens in names, and it ignores case. */
    return name_matches(sought, name) || (strchr(name, '-') && !strcasecmp(sought, name)) ||
           text_equal(short_name(name), tail) ||
           (text_ends(whole, tail) && strchr(".:#", name[whole.size - tail.size - 1]));
}

struct reason *add_reason(struct explainer *explainer, enum reason_kind kind,
                          const struct call *call, const char *format, ...)
{
    struct buffer detail = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&detail, format, arguments);
    va_end(arguments);
    struct reason *reason = ARRAY_ADD(*explainer->reasons);
    *reason = (struct reason){.kind = kind, .detail = buffer_string(&detail)};
    if (call && call->function) {
        const struct function *function = db_function(explainer->db, call->function);
        *reason = (struct reason){kind,           function->name, call->id,      call->start,
                                  function->file, function->line, reason->detail};
    }
    return reason;
}

bool next_call_of(struct explainer *explainer, uint32_t function, int64_t id, struct call *call)
{
    bool *wanted = xcalloc((size_t)db_summary(explainer->db)->functions + 1, sizeof *wanted);
    wanted[function] = true;
    bool found = query_find_call(explainer->db, &explainer->scope, wanted, id, false, call);
    free(wanted);
    if (!found && !id)
        *call = (struct call){.function = function};
    return found;
}

const char *never_called(const struct explainer *explainer)
{
    return explainer->is_in_doubt ? "with no recorded call of" : "but never called";
}

struct label times_label(int64_t calls)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "ran %.32s times", format_count(calls).text);
    return calls == UNKNOWN ? (struct label){"was seen"}
           : calls == 1     ? (struct label){"ran once"}
                            : label;
}

/* Whether a branch that was just told of calls the function. */
static bool decides(const struct explainer *explainer, uint32_t function)
{
    struct text name = short_name(db_function(explainer->db, function)->name);
    for (size_t i = explainer->reasons->count;
         i-- && explainer->reasons->items[i].kind != REASON_CALLER;)
        if (explainer->reasons->items[i].kind != REASON_INSTEAD &&
            find_word(text_of(explainer->reasons->items[i].detail), name))
            return true;
    return false;
}

struct deeds {
    struct explainer *explainer;
    struct map told; /* by function */
    int seen;
};

static bool tell_children(void *context, const struct call *call)
{
    struct deeds *deeds = context;
    struct db *db = deeds->explainer->db;
    struct buffer text = {0};
    struct call child;
    for (bool has_child = query_first_child(db, call, &child);
         has_child && deeds->seen++ < MOST_CHILDREN;
         has_child = query_next_sibling(db, &child, &child)) {
        if (child.flags & CALL_GAP ||
            text_ends(text_of(db_function(db, child.function)->name), TEXT(AWAITING_SUFFIX)) ||
            (*map_at(&deeds->told, child.function))++ ||
            (deeds->told.count > MOST_DEEDS && !decides(deeds->explainer, child.function)))
            continue;
        text.size = 0;
        add_signature(&text, db, &child, VALUE_CELLS);
        add_reason(deeds->explainer, REASON_INSTEAD, &child, "it called %s", buffer_string(&text));
    }
    buffer_free(&text);
    return deeds->seen++ < MOST_CHILDREN;
}

void tell_behaviour(struct explainer *explainer, const struct call *call)
{
    struct db *db = explainer->db;
    struct deeds deeds = {.explainer = explainer};
    struct buffer text = {0};
    if (call->id)
        tell_children(&deeds, call);
    /* An async method makes its calls in the stretches in which it runs. */
    if (call->id && db_lane(db, call->lane)->kind == LANE_ASYNC) {
        buffer_printf(&text, "%s" RUNNING_SUFFIX, db_function(db, call->function)->name);
        query_calls(db,
                    &(struct scope){
                        .from = call->start, .until = call->end, .function = buffer_string(&text)},
                    tell_children, &deeds);
    }
    text.size = 0;
    if (call->id)
        add_signature(&text, db, call, VALUE_CELLS);
    if (call->flags & CALL_UNFINISHED)
        add_reason(explainer, REASON_INSTEAD, call, "%s never returned", buffer_string(&text));
    else if (call->flags & CALL_THREW)
        add_reason(explainer, REASON_INSTEAD, call, "it was left by an exception: %s",
                   buffer_string(&text));
    else if (call->id && !deeds.told.count)
        add_reason(explainer, REASON_INSTEAD, call, "it made no traced call: %s",
                   buffer_string(&text));
    buffer_free(&text);
    map_free(&deeds.told);
}

static bool tell_runs(struct explainer *explainer)
{
    for (size_t i = 0; i < explainer->ran.count; i++) {
        const struct function_totals *totals = &explainer->ran.items[i];
        const struct function *function = db_function(explainer->db, totals->function);
        struct call call;
        if (function->is_gap || !is_sought(explainer->sought, function->name))
            continue;
        bool has_call = next_call_of(explainer, function->id, 0, &call);
        add_reason(explainer, REASON_RAN, &call, "%s %s%s", function->name,
                   times_label(totals->calls).text,
                   has_call ? ""
                   : db_property(explainer->db, "min_duration")
                       ? "; its calls were filtered out by --min-duration"
                       : "; the trace holds only its totals");
    }
    return explainer->reasons->count;
}

/* The first of a property's globs, one to a line, that names the function. */
static char *glob_naming(const char *globs, const char *sought)
{
    for (const char *end; globs && *globs; globs = end + (*end == '\n')) {
        end = strchrnul(globs, '\n');
        char *glob = text_copy(text_between(globs, end)), *last = text_copy(short_name(glob));
        bool names = name_matches(glob, sought) || !strcmp(last, sought);
        free(last);
        if (names)
            return glob;
        free(glob);
    }
    return NULL;
}

/* The names have a comma and a space between them. */
static bool lists_sought(const char *names, const char *sought)
{
    bool lists = false;
    for (const char *end; !lists && names; names = end ? end + 2 : NULL) {
        end = strstr(names, ", ");
        char *name = text_copy(end ? text_between(names, end) : text_of(names));
        lists = is_sought(sought, name);
        free(name);
    }
    return lists;
}

const struct notice *notice_of_untraced(struct db *db, const char *function)
{
    const struct summary *summary = db_summary(db);
    for (size_t i = 0; i < summary->notices.count; i++) {
        const struct notice *notice = &summary->notices.items[i];
        if (name_matches("*functions *traced*", notice->kind) &&
            lists_sought(notice->place, function))
            return notice;
    }
    return NULL;
}

static void tell_filters(struct explainer *explainer)
{
    struct db *db = explainer->db;
    const char *included = db_property(db, "include"), *least = db_property(db, "min_duration");
    char *excluding = glob_naming(db_property(db, "exclude"), explainer->sought);
    char *including = glob_naming(included, explainer->sought);
    const struct notice *notice = notice_of_untraced(db, explainer->sought);
    if (notice)
        add_reason(explainer, REASON_FILTERED, NULL, "%s may well have run: it is among the %s",
                   explainer->sought, notice->kind);
    else if (excluding)
        add_reason(explainer, REASON_FILTERED, NULL,
                   "%s was filtered out by --exclude '%s', so it may well have run",
                   explainer->sought, excluding);
    else if (included && !including)
        add_reason(explainer, REASON_FILTERED, NULL,
                   "%s may have been filtered out: no --include names it", explainer->sought);
    if (least)
        add_reason(explainer, REASON_FILTERED, NULL,
                   "calls shorter than %s were filtered out by --min-duration", least);
    if (db_summary(db)->calls == UNKNOWN)
        add_reason(explainer, REASON_FILTERED, NULL,
                   "the trace holds samples, which miss whatever runs between them");
    free(excluding);
    free(including);
}

static void tell_pauses(struct explainer *explainer)
{
    struct db *db = explainer->db;
    const char *start = db_property(db, "start_at");
    size_t before = explainer->reasons->count;
    for (uint32_t id = 1; id <= db_summary(db)->functions && !db_error(db); id++) {
        struct call gap, around = {0};
        if (!db_function(db, id)->is_gap || !next_call_of(explainer, id, 0, &gap))
            continue;
        query_call(db, gap.parent, &around);
        add_reason(explainer, REASON_PAUSED, &around,
                   "recording was paused, first at %s for %s; it may have run then",
                   format_moment(gap.start, MICROSECOND).text,
                   format_duration(gap.end - gap.start).text)
            ->time = gap.start;
    }
    if (start)
        add_reason(explainer, REASON_PAUSED, NULL, "recording was paused until a call of %s",
                   start);
    else if (db_property(db, "paused") && explainer->reasons->count == before)
        add_reason(explainer, REASON_PAUSED, NULL, "recording began paused; it may have run then");
    if (db_property(db, "last"))
        add_reason(explainer, REASON_PAUSED, NULL, "only the end of the run was kept (--last %s)",
                   db_property(db, "last"));
}

static void tell_unnamed(struct explainer *explainer)
{
    if (explainer->near_name.size)
        add_reason(explainer, REASON_UNKNOWN, NULL,
                   "neither the trace nor its source has %s; did you mean %.*s?", explainer->sought,
                   TEXT_ARGS(explainer->near_name));
    else
        add_reason(explainer, REASON_UNKNOWN, NULL,
                   "%s has no call in the trace, and no source that can be had names it; check "
                   "its spelling, or give a reference trace in which it ran",
                   explainer->sought);
}

void why_not(struct db *db, const struct scope *scope, const char *function, struct db *reference,
             struct reason_list *reasons)
{
    struct explainer explainer = {.db = db,
                                  .scope = *scope,
                                  .sought = function,
                                  .sources = {.db = db, .or_at_hand = true},
                                  .reasons = reasons};
    explainer.scope.function = NULL;
    reasons_free(reasons);
    db_suspend_hiding(db);
    if (reference)
        db_suspend_hiding(reference);
    query_totals(db, &explainer.scope, 0, &explainer.ran);
    totals_sort(db, &explainer.ran, ORDER_FIRST, scope->measure);
    if (!tell_runs(&explainer)) {
        tell_filters(&explainer);
        tell_pauses(&explainer);
        explainer.is_in_doubt = reasons->count;
        bool ran_there = reference && ask_reference(&explainer, reference);
        if (reference && !ran_there)
            add_reason(&explainer, REASON_UNKNOWN, NULL, "%s did not run in %s either", function,
                       db_name(reference));
        if (!explainer.callers && !ask_source(&explainer) && !ran_there && !explainer.is_in_doubt)
            tell_unnamed(&explainer);
    }
    if (reference)
        db_resume_hiding(reference);
    db_resume_hiding(db);
    free(explainer.ran.items);
    sources_free(&explainer.sources);
}

void reasons_free(struct reason_list *reasons)
{
    for (size_t i = 0; i < reasons->count; i++)
        free(reasons->items[i].detail);
    free(reasons->items);
    *reasons = (struct reason_list){0};
}
