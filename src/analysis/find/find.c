#include "analysis/find/find.h"

#include "base/heap.h"
#include "query/changes.h"
#include "query/moments.h"
#include "query/output.h"
#include "query/system.h"
#include "query/values.h"
#include "values/stored.h"

#include <assert.h>

const char *const finding_kind_names[] = {"argument", "return", "exception", "variable",
                                          "output",   "system", "call",      NULL};

/* Lines are not quite in order of time, so their matches are sorted, this many at a go. */
enum {
    LINE_BATCH = 1 << 20
};

struct finder {
    struct db *db;
    struct search search;
    enum measure timing;
    int8_t *wanted;     /* by function: 0 until asked, then 1 or -1 */
    struct heap starts; /* each lane's next call with a match */
    struct heap ends; /* calls under way whose ending matches; minus the id puts inner ones first */
    ARRAY(struct finding) ready; /* of one call */
    size_t handed;
    int64_t resumed; /* the call after which a lane is yet to be searched, or 0 */
    bool has_begun, met_partial;

    ARRAY(struct heap_item) lines;
    size_t next_line;
    struct heap_item floor, ceiling; /* the batch lies after the one, and up to the other */

    struct system_row event; /* the next that matches, if `has_event` */
    bool has_event, seeks_event;

    struct heap throws; /* the instants that match, by time */
    struct instant instant;

    struct heap changes;  /* each lane's next that matches */
    int64_t taken_change; /* after which its lane is yet to be searched, or 0 */
    struct change_texts texts;

    int64_t match;
    int64_t begun, passed; /* where the search of a lane began, and how many calls came before */
    struct value_tree tree;
    struct values values;
    struct output_line line;
    struct sieve sieve;
};

static bool wants(const struct finder *finder, enum finding_kind kind)
{
    return !(finder->search.left_out & 1U << kind);
}

static bool has_needle(struct finder *finder, struct text json)
{
    return json.size &&
           needle_find(finder->search.needle, stored_spelling(&finder->tree, json)).data;
}

/* The index of the first argument from `from` on that matches, or -1. */
static int matching_argument(struct finder *finder, struct text arguments, int from)
{
    if (!arguments.size || !wants(finder, FOUND_ARGUMENT))
        return -1;
    struct json json = json_over(arguments);
    struct text key;
    json_open(&json, '{');
    for (int index = 0; json_next_key(&json, &key); index++) {
        struct text value = json_take(&json);
        if (index >= from && has_needle(finder, value))
            return index;
    }
    return -1;
}

static bool result_matches(struct finder *finder, const struct stored_values *values)
{
    return wants(finder, FOUND_RETURN) && has_needle(finder, values->result);
}

static bool exception_matches(struct finder *finder, const struct stored_values *values)
{
    return wants(finder, FOUND_EXCEPTION) &&
           needle_find(finder->search.needle, values->exception).data;
}

static bool values_match(struct finder *finder, const struct stored_values *values)
{
    return matching_argument(finder, values->arguments, 0) >= 0 || result_matches(finder, values) ||
           exception_matches(finder, values);
}

static bool is_wanted(struct finder *finder, uint32_t function)
{
    const char *glob = finder->search.scope.function;
    if (!finder->wanted[function])
        finder->wanted[function] =
            !glob || name_matches(glob, db_function(finder->db, function)->name) ? 1 : -1;
    return finder->wanted[function] > 0;
}

static bool call_passes(struct finder *finder, const struct call *call,
                        const struct stored_values *values)
{
    const struct search *search = &finder->search;
    return !(call->flags & CALL_GAP) && call->end >= search->scope.from &&
           (!search->condition ||
            condition_holds(search->condition, finder->db, finder->timing, call, values)) &&
           scope_has_call(finder->db, &search->scope, call->id);
}

static bool try_call(void *context, const struct call *call, const struct stored_values *values)
{
    struct finder *finder = context;
    finder->sieve.reached = call->id;
    if (is_wanted(finder, call->function) && !call->is_hidden && call_passes(finder, call, values))
        finder->match = call->id;
    return !finder->match;
}

static void look_for_partial(struct finder *finder, const struct stored_values *values)
{
    struct value_tree *tree = &finder->tree;
    struct call call;
    finder->met_partial =
        ((wants(finder, FOUND_ARGUMENT) && arguments_have_gap(tree, values->arguments)) ||
         (wants(finder, FOUND_RETURN) && result_has_gap(tree, values->result)) ||
         (wants(finder, FOUND_EXCEPTION) && spelling_has_gap(tree, values->exception))) &&
        query_call(finder->db, values->call, &call) && is_wanted(finder, call.function) &&
        call_passes(finder, &call, values);
}

static bool may_match(void *context, struct text json)
{
    struct finder *finder = context;
    return has_needle(finder, json) ||
           (!finder->met_partial && result_has_gap(&finder->tree, json));
}

static bool try_values(void *context, const struct stored_values *values)
{
    struct finder *finder = context;
    struct call call;
    if (!finder->met_partial)
        look_for_partial(finder, values);
    return !values_match(finder, values) || !query_call(finder->db, values->call, &call) ||
           try_call(finder, &call, values);
}

static void search_lane(struct finder *finder, const struct lane *lane, int64_t first)
{
    int64_t end = query_first_call_from(finder->db, lane->id, finder->search.scope.until);
    struct call call;
    finder->match = 0;
    finder->passed += finder->sieve.reached - finder->begun;
    finder->sieve.reached = finder->begun = first - 1;
    if (finder->search.needle)
        query_sift_values(finder->db, first, end, &finder->sieve, try_values, finder);
    else
        query_each_call(finder->db, first, end,
                        condition_shortest(finder->search.condition, finder->db, finder->timing),
                        try_call, finder);
    if (query_call(finder->db, finder->match, &call))
        heap_push(&finder->starts, call.start, call.id);
}

static struct stored_values read_values(struct finder *finder, int64_t call)
{
    struct values *values = &finder->values;
    query_values(finder->db, call, values);
    return (struct stored_values){call, buffer_text(&values->arguments),
                                  buffer_text(&values->result), buffer_text(&values->exception)};
}

static void add_finding(struct finder *finder, struct finding finding)
{
    if (finding.time >= finder->search.scope.from && finding.time < finder->search.scope.until)
        *ARRAY_ADD(finder->ready) = finding;
}

static void take_start(struct finder *finder)
{
    struct call call;
    if (!query_call(finder->db, heap_pop(&finder->starts).value, &call))
        return;
    finder->resumed = call.id;
    struct finding finding = {
        .kind = FOUND_CALL, .time = call.start, .call = call.id, .lane = call.lane};
    if (!finder->search.needle) {
        add_finding(finder, finding);
        return;
    }
    struct stored_values values = read_values(finder, call.id);
    finding.kind = FOUND_ARGUMENT;
    for (; (finding.argument = matching_argument(finder, values.arguments, finding.argument)) >= 0;
         finding.argument++)
        add_finding(finder, finding);
    if (result_matches(finder, &values) || exception_matches(finder, &values))
        heap_push(&finder->ends, call.end, -call.id);
}

static void take_end(struct finder *finder)
{
    struct call call;
    if (!query_call(finder->db, -heap_pop(&finder->ends).value, &call))
        return;
    struct stored_values values = read_values(finder, call.id);
    add_finding(finder,
                (struct finding){.kind = exception_matches(finder, &values) ? FOUND_EXCEPTION
                                                                            : FOUND_RETURN,
                                 .time = call.end,
                                 .call = call.id,
                                 .lane = call.lane});
}

/* Output counts for a function or a condition if any call on its stack passes. */
static bool stack_passes(struct finder *finder, int64_t id)
{
    if (!finder->search.scope.function && !finder->search.condition)
        return scope_has_call(finder->db, &finder->search.scope, id);
    for (struct call call = {.parent = id}; query_call(finder->db, call.parent, &call);) {
        struct stored_values values = read_values(finder, call.id);
        if (is_wanted(finder, call.function) && call_passes(finder, &call, &values))
            return true;
    }
    return false;
}

/* It belongs to the call that wrote the start of the match. */
static bool find_in_line(struct finder *finder, int64_t number, struct finding *finding)
{
    if (!query_line(finder->db, number, &finder->line))
        return false;
    struct text text = buffer_text(&finder->line.text);
    const char *match = needle_find(finder->search.needle, text).data;
    const struct output_fragment *part = finder->line.fragments.items;
    while (match && part < ARRAY_LAST(finder->line.fragments) &&
           match >= text.data + part->offset + part->size)
        part++;
    *finding = (struct finding){.kind = FOUND_OUTPUT,
                                .time = part->time,
                                .call = part->call,
                                .lane = part->lane,
                                .line = number};
    return match;
}

static int by_moment(const void *a, const void *b)
{
    const struct heap_item *first = a, *second = b;
    return first->key != second->key ? COMPARE(first->key, second->key)
                                     : COMPARE(first->value, second->value);
}

static void sort_lines(struct finder *finder)
{
    sort_items(finder->lines.items, finder->lines.count, sizeof *finder->lines.items, by_moment);
    if (finder->lines.count > LINE_BATCH) {
        finder->lines.count = LINE_BATCH;
        finder->ceiling = *ARRAY_LAST(finder->lines);
    }
}

static bool try_line(void *context, int64_t number, struct text text)
{
    struct finder *finder = context;
    struct finding finding;
    if (!needle_find(finder->search.needle, text).data || !find_in_line(finder, number, &finding))
        return true;
    struct heap_item item = {finding.time, number};
    if (by_moment(&item, &finder->floor) > 0 && by_moment(&item, &finder->ceiling) < 0)
        *ARRAY_ADD(finder->lines) = item;
    if (finder->lines.count == 2 * (size_t)LINE_BATCH)
        sort_lines(finder);
    return true;
}

static void gather_lines(struct finder *finder)
{
    finder->floor = finder->ceiling;
    finder->ceiling = (struct heap_item){INT64_MAX, 0};
    finder->lines.count = finder->next_line = 0;
    query_each_text(finder->db, try_line, finder);
    sort_lines(finder);
}

static void take_line(struct finder *finder)
{
    struct finding finding;
    if (find_in_line(finder, finder->lines.items[finder->next_line++].value, &finding) &&
        scope_has_thread(&finder->search.scope, db_lane(finder->db, finding.lane)->thread) &&
        stack_passes(finder, finding.call))
        add_finding(finder, finding);
}

/* Paths and command lines are full of versions and ids, so unless only system events are searched,
 * a number is sought only as a port. */
static bool event_matches(struct finder *finder, const struct system_row *row)
{
    const struct system_event *event = &row->event;
    struct needle *needle = finder->search.needle;
    if (needle->is_number && !needle->is_hex && ~finder->search.left_out != 1U << FOUND_SYSTEM)
        return needle_find(needle, system_port(event)).data;
    return needle_find(needle, event->target).data || needle_find(needle, event->error).data ||
           needle_find(needle, event->detail).data;
}

static void seek_event(struct finder *finder)
{
    struct system_filter filter = {.scope = finder->search.scope};
    struct system_row *row = &finder->event;
    filter.scope.function = NULL;
    do
        finder->has_event = query_next_system_event(finder->db, &filter, row->number, false, row);
    while (finder->has_event && !(event_matches(finder, row) && stack_passes(finder, row->call)));
    finder->seeks_event = false;
}

static void take_event(struct finder *finder)
{
    const struct system_row *row = &finder->event;
    add_finding(finder, (struct finding){.kind = FOUND_SYSTEM,
                                         .time = row->time,
                                         .call = row->call,
                                         .lane = row->lane,
                                         .system_event = row->number});
    finder->seeks_event = true;
}

/* "Type: message", or just the type. */
static struct text thrown_in(const struct instant *instant, struct buffer *scratch)
{
    struct text json = instant->arguments.size
                           ? json_member(buffer_text(&instant->arguments), TEXT("exception"))
                           : NO_TEXT;
    return json.size ? json_unquote(json, scratch)
                     : text_after(buffer_text(&instant->name), strlen("throw "));
}

/* One that its call ended by is found there. */
static void gather_throws(struct finder *finder)
{
    struct instant *instant = &finder->instant;
    struct buffer scratch = {0};
    for (int64_t id = 0;
         (id = query_throw_after(finder->db, id)) && query_instant(finder->db, id, instant);) {
        struct text thrown = thrown_in(instant, &scratch);
        if (needle_find(finder->search.needle, thrown).data &&
            !text_equal(read_values(finder, instant->call).exception, thrown) &&
            scope_has_thread(&finder->search.scope, db_lane(finder->db, instant->lane)->thread) &&
            stack_passes(finder, instant->call))
            heap_push(&finder->throws, instant->time, id);
    }
    buffer_free(&scratch);
}

static void take_throw(struct finder *finder)
{
    struct instant *instant = &finder->instant;
    if (query_instant(finder->db, heap_pop(&finder->throws).value, instant))
        add_finding(finder, (struct finding){.kind = FOUND_EXCEPTION,
                                             .time = instant->time,
                                             .call = instant->call,
                                             .lane = instant->lane,
                                             .instant = instant->id});
}

static bool change_passes(struct finder *finder, const struct change *change)
{
    struct stored_values values = read_values(finder, change->call);
    struct call call;
    if (!query_call(finder->db, change->call, &call))
        return stack_passes(finder, 0);
    return is_wanted(finder, call.function) && call_passes(finder, &call, &values);
}

/* An argument is found as one, and what was only seen was found where it was set. */
static void search_changes(struct finder *finder, uint32_t lane, int64_t id)
{
    struct change change;
    for (; query_change(finder->db, id, &change) && change.lane == lane &&
           change.time < finder->search.scope.until;
         id++) {
        if (!is_stored(&change))
            continue;
        query_change_texts(finder->db, &change, &finder->texts);
        struct text value = buffer_text(&finder->texts.value);
        bool matches = needle_find(finder->search.needle, value).data;
        if ((matches || (!finder->met_partial && spelling_has_gap(&finder->tree, value))) &&
            change_passes(finder, &change)) {
            finder->met_partial |= !matches;
            if (matches) {
                heap_push(&finder->changes, change.time, id);
                return;
            }
        }
    }
}

static void catch_up_with_changes(struct finder *finder)
{
    const struct summary *summary = db_summary(finder->db);
    const struct scope *scope = &finder->search.scope;
    struct change taken;
    if (!summary->changes || !finder->search.needle || !wants(finder, FOUND_VARIABLE))
        return;
    for (uint32_t lane = 1; !finder->has_begun && lane <= summary->lanes.count; lane++)
        if (scope_has_thread(scope, db_lane(finder->db, lane)->thread))
            search_changes(finder, lane, point_at_time(finder->db, lane, scope->from - 1).change);
    if (query_change(finder->db, finder->taken_change, &taken))
        search_changes(finder, taken.lane, taken.id + 1);
    finder->taken_change = 0;
}

static void take_change(struct finder *finder)
{
    struct change change;
    if (query_change(finder->db, finder->taken_change = heap_pop(&finder->changes).value, &change))
        add_finding(finder, (struct finding){.kind = FOUND_VARIABLE,
                                             .time = change.time,
                                             .call = change.call,
                                             .lane = change.lane,
                                             .change = change.id});
}

struct finder *finder_open(struct db *db, const struct search *search)
{
    struct finder *finder = xcalloc(1, sizeof *finder);
    finder->db = db;
    finder->search = *search;
    finder->sieve.may_match = may_match;
    finder->sieve.context = finder;
    finder->timing =
        measure_is_time(db, search->scope.measure) ? search->scope.measure : MEASURE_WALL;
    finder->wanted = xcalloc((size_t)db_summary(db)->functions + 1, sizeof *finder->wanted);
    finder->ceiling.key = search->needle && wants(finder, FOUND_OUTPUT) ? -1 : INT64_MAX;
    finder->seeks_event = search->needle && wants(finder, FOUND_SYSTEM);
    return finder;
}

/* Searching on is put off until more is asked for, so that the first match comes soon. */
static void catch_up(struct finder *finder)
{
    const struct summary *summary = db_summary(finder->db);
    struct call call;
    for (size_t i = 0; !finder->has_begun && i < summary->lanes.count; i++)
        if (scope_has_thread(&finder->search.scope, summary->lanes.items[i].thread))
            search_lane(finder, &summary->lanes.items[i], summary->lanes.items[i].first_call);
    if (query_call(finder->db, finder->resumed, &call))
        search_lane(finder, db_lane(finder->db, call.lane), call.id + 1);
    if (finder->next_line == finder->lines.count && finder->ceiling.key != INT64_MAX)
        gather_lines(finder);
    if (finder->seeks_event)
        seek_event(finder);
    if (!finder->has_begun && finder->search.needle && wants(finder, FOUND_EXCEPTION))
        gather_throws(finder);
    catch_up_with_changes(finder);
    finder->has_begun = true;
    finder->resumed = 0;
}

bool finder_next(struct finder *finder, struct finding *finding)
{
    while (finder->handed == finder->ready.count) {
        finder->handed = finder->ready.count = 0;
        catch_up(finder);
        int64_t start = finder->starts.count ? finder->starts.items->key : INT64_MAX;
        int64_t end = finder->ends.count ? finder->ends.items->key : INT64_MAX;
        int64_t line = finder->next_line < finder->lines.count
                           ? finder->lines.items[finder->next_line].key
                           : INT64_MAX;
        int64_t event = finder->has_event ? finder->event.time : INT64_MAX;
        int64_t other = MIN(MIN(start, end), line);
        int64_t thrown = finder->throws.count ? finder->throws.items->key : INT64_MAX;
        int64_t changed = finder->changes.count ? finder->changes.items->key : INT64_MAX;
        if (db_error(finder->db) || MIN(MIN(event, thrown), MIN(other, changed)) == INT64_MAX)
            return false;
        if (changed <= MIN(MIN(event, thrown), other))
            take_change(finder);
        else if (thrown < MIN(event, other))
            take_throw(finder);
        else if (event < other || other == INT64_MAX)
            take_event(finder);
        else if (end <= start && end <= line)
            take_end(finder);
        else if (start <= line)
            take_start(finder);
        else
            take_line(finder);
    }
    assert(finder->handed < finder->ready.count);
    *finding = finder->ready.items[finder->handed++];
    return true;
}

int finder_progress(const struct finder *finder)
{
    int64_t passed = finder->passed + finder->sieve.reached - finder->begun;
    return (int)(passed * 100 / MAX(db_summary(finder->db)->call_rows, 1));
}

bool finder_met_partial(const struct finder *finder)
{
    return finder->met_partial ||
           (finder->search.condition && condition_met_partial(finder->search.condition));
}

static bool has_only_exception(void *context, const struct stored_values *values)
{
    return *(bool *)context = !values->arguments.size && !values->result.size;
}

/* A recording keeps exceptions even without --args. */
bool finder_lacks_values(struct finder *finder)
{
    const struct search *search = &finder->search;
    bool lacks = search->needle || condition_needs_values(search->condition);
    if (lacks)
        query_each_value(finder->db, 1, INT64_MAX, has_only_exception, &lacks);
    return lacks;
}

void finder_close(struct finder *finder)
{
    if (!finder)
        return;
    free(finder->wanted);
    free(finder->starts.items);
    free(finder->ends.items);
    free(finder->throws.items);
    free(finder->changes.items);
    change_texts_free(&finder->texts);
    instant_free(&finder->instant);
    free(finder->ready.items);
    free(finder->lines.items);
    value_tree_free(&finder->tree);
    values_free(&finder->values);
    output_line_free(&finder->line);
    system_row_free(&finder->event);
    free(finder);
}

void finding_describe(struct db *db, const struct finding *finding, struct buffer *name,
                      struct buffer *json)
{
    struct values values = {0};
    struct output_line line = {0};
    struct system_row row = {0};
    struct instant instant = {0};
    struct change change;
    name->size = json->size = 0;
    query_values(db, finding->call, &values);
    if (finding->kind == FOUND_ARGUMENT) {
        struct json arguments = json_over(buffer_text(&values.arguments));
        struct text key = NO_TEXT;
        json_open(&arguments, '{');
        for (int i = 0; i <= finding->argument && json_next_key(&arguments, &key); i++)
            buffer_set(json, json_take(&arguments));
        buffer_set(name, json_unescape(key, &values.result));
    } else if (query_change(db, finding->change, &change)) {
        struct change_texts texts = {0};
        query_change_texts(db, &change, &texts);
        buffer_set(name, buffer_text(&texts.label));
        buffer_set(json, buffer_text(&texts.json));
        change_texts_free(&texts);
    } else if (finding->kind == FOUND_RETURN) {
        buffer_set(json, buffer_text(&values.result));
    } else if (finding->instant && query_instant(db, finding->instant, &instant)) {
        json_add_string(json, thrown_in(&instant, &values.result));
    } else if (finding->kind == FOUND_EXCEPTION) {
        json_add_string(json, buffer_text(&values.exception));
    } else if (query_system_event(db, finding->system_event, &row)) {
        buffer_set(name, row.event.operation);
        json_add_string(json, text_after(buffer_text(&row.text), name->size + 1));
    } else if (query_line(db, finding->line, &line)) {
        buffer_set(name, text_of(db_stream(db, line.stream)));
        json_add_string(json, buffer_text(&line.text));
    }
    values_free(&values);
    system_row_free(&row);
    instant_free(&instant);
    output_line_free(&line);
}
