#include "analysis/diff/threads.h"

#include "analysis/words.h"
#include "query/search.h"
#include "query/values.h"

enum {
    PREFIXES = 11,      /* lanes are told apart by their first 1, 2, 4 ... 1024 calls */
    MOST_JOBS = 200000, /* calls of each run that are looked at as jobs */
    ENOUGH_JOBS = 1000, /* with this many marks at one depth, what lies below are their parts */
    AMBIGUOUS = -1
};

/* Lanes are paired by the first of these in which they agree. */
enum likeness {
    SAME_START,
    SAME_FUNCTION = SAME_START + PREFIXES,
    SAME_NAME,
    SAME_KIND,
    LIKENESSES
};

struct fingerprint {
    uint64_t traits[LIKENESSES], name;
    bool is_paired;
};

/* Ids say nothing, whether they are the name or follow it. */
static uint64_t name_hash(struct diff_input *input, const struct thread *thread)
{
    struct text name = text_of(thread->name);
    const char *id = find_word(name, text_of(thread->tid));
    return noise_hash(&input->filter, id ? text_between(name.data, id) : name);
}

static uint64_t printed_hash(struct diff_input *input, uint32_t lane, int64_t call, int64_t line)
{
    int64_t time;
    return line ? noise_hash(&input->filter, printed_text(input, lane, call, line, &time)) : 0;
}

/* The first line written while that call was the last to have started, by it or by a caller. */
static uint64_t printed_after(struct diff_input *input, int64_t id)
{
    for (struct call call = {.parent = id}; query_call(input->db, call.parent, &call);) {
        int64_t line = query_line_in_place(input->db, call.id, id, 0, false);
        if (line)
            return printed_hash(input, call.lane, call.id, line);
    }
    return 0;
}

static struct fingerprint portray(struct diff_input *input, const struct lane *lane)
{
    struct fingerprint fingerprint = {.name = name_hash(input, db_thread(input->db, lane->thread))};
    uint64_t hash = lane->kind;
    int64_t id = lane->first_call, end = id + lane->call_count;
    for (int level = 0, count = 0; level < PREFIXES; level++) {
        for (; id < end && count < 1 << level && !db_error(input->db); id++) {
            struct digest call = *call_digest(input, id);
            if (call.is_transparent && call.has_output_after) {
                hash = combine(hash, printed_after(input, id));
                count++;
            }
            if (call.is_skipped || call.is_transparent)
                continue;
            count++;
            if (!fingerprint.traits[SAME_FUNCTION])
                fingerprint.traits[SAME_FUNCTION] = combine(lane->kind, call.function);
            hash = combine(combine(hash, call.function), call.arguments);
            if (call.has_output_after)
                hash = combine(hash, printed_after(input, id));
            /* The outermost call's result may come from anywhere in the run, so it counts last. */
            if (count > 1)
                hash = combine(hash, call.ending);
        }
        fingerprint.traits[SAME_START + PREFIXES - 1 - level] =
            level == PREFIXES - 1 && lane->call_count
                ? combine(combine(hash, (uint64_t)lane->call_count),
                          call_digest(input, lane->first_call)->ending)
                : hash;
    }
    fingerprint.traits[SAME_NAME] = combine(lane->kind, fingerprint.name);
    fingerprint.traits[SAME_KIND] = lane->kind;
    return fingerprint;
}

struct gallery {
    struct fingerprint *fingerprints[SIDES];
    size_t counts[SIDES];
};

static uint64_t key_of(const struct fingerprint *fingerprint, enum likeness likeness,
                       bool with_name)
{
    return combine(fingerprint->traits[likeness], with_name ? fingerprint->name : 0);
}

/* Those that are alike are paired in their order. */
static void pair_alike(struct gallery *gallery, enum likeness likeness, bool with_name,
                       struct matching *matching)
{
    struct map firsts = {0};
    uint32_t *next = xcalloc(gallery->counts[RIGHT] + 1, sizeof *next);
    for (uint32_t lane = (uint32_t)gallery->counts[RIGHT]; lane; lane--) {
        const struct fingerprint *right = &gallery->fingerprints[RIGHT][lane - 1];
        if (right->is_paired)
            continue;
        int64_t *first = map_at(&firsts, key_of(right, likeness, with_name));
        next[lane] = (uint32_t)*first;
        *first = lane;
    }
    for (uint32_t lane = 1; lane <= gallery->counts[LEFT]; lane++) {
        struct fingerprint *left = &gallery->fingerprints[LEFT][lane - 1];
        uint64_t key = key_of(left, likeness, with_name);
        int64_t other = left->is_paired ? 0 : map_get(&firsts, key);
        if (other <= 0)
            continue;
        *map_at(&firsts, key) = next[other] ? (int64_t)next[other] : -1;
        left->is_paired = gallery->fingerprints[RIGHT][other - 1].is_paired = true;
        *ARRAY_ADD(matching->pairs) = (struct lane_pair){{lane, (uint32_t)other}};
    }
    map_free(&firsts);
    free(next);
}

static uint64_t first_printed(struct diff_input *input, const struct call *call)
{
    if (!query_line(input->db, query_line_of_call(input->db, call), &input->line))
        return 0;
    for (size_t i = 0; i < input->line.fragments.count; i++) {
        const struct output_fragment *part = &input->line.fragments.items[i];
        if (part->call >= call->id && part->call <= call->id + call->descendants)
            return printed_hash(input, call->lane, part->call, input->line.number);
    }
    return 0;
}

/* A job is known by its arguments or, where those do not set it apart, by what it printed first. */
static void add_job(struct diff_input *input, const struct call *call, uint64_t path,
                    struct values *values, struct map *jobs)
{
    if (input->with_values)
        query_values(input->db, call->id, values);
    uint64_t marks[] = {values->arguments.size > 2
                            ? noise_hash(&input->filter, buffer_text(&values->arguments))
                            : 0,
                        first_printed(input, call)};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        path = combine(path, marks[i]);
        if (marks[i]) {
            int64_t *job = map_at(jobs, path);
            *job = *job ? AMBIGUOUS : call->id;
        }
    }
}

/* Siblings that are yet to be looked at. */
struct sibling_range {
    int64_t first, last;
    uint64_t path;
    int depth;
};

/* Maps each job's identity to its call, from the outermost calls inwards. */
static void list_jobs(struct diff_input *input, const struct fingerprint *fingerprints,
                      const struct map *pools, struct map *jobs)
{
    const struct summary *summary = db_summary(input->db);
    ARRAY(struct sibling_range) queue = {0};
    struct values values = {0};
    for (size_t i = 0; i < summary->lanes.count; i++) {
        const struct lane *lane = &summary->lanes.items[i];
        if (map_get(pools, fingerprints[i].traits[SAME_FUNCTION]) && lane->call_count)
            *ARRAY_ADD(queue) = (struct sibling_range){
                lane->first_call, lane->first_call + lane->call_count - 1, 0, 0};
    }
    struct call call;
    for (size_t taken = 0, seen = 0; taken < queue.count; taken++) {
        struct sibling_range sibling_range = queue.items[taken];
        if (taken && sibling_range.depth > queue.items[taken - 1].depth &&
            jobs->count >= ENOUGH_JOBS)
            break;
        for (int64_t id = sibling_range.first;
             id <= sibling_range.last && seen++ < MOST_JOBS && query_call(input->db, id, &call);
             id += call.descendants + 1) {
            uint64_t path =
                combine(sibling_range.path,
                        text_hash(text_of(db_function(input->db, call.function)->name)));
            add_job(input, &call, path, &values, jobs);
            if (call.descendants)
                *ARRAY_ADD(queue) = (struct sibling_range){id + 1, id + call.descendants, path,
                                                           sibling_range.depth + 1};
        }
    }
    free(queue.items);
    values_free(&values);
}

/* The maps are from a job's identity to its call. */
static void add_twins(const struct map *lefts, const struct map *rights, struct matching *matching)
{
    for (size_t i = 0; i < lefts->slot_count; i++) {
        struct map_entry left = lefts->slots[i];
        int64_t right = left.value > 0 ? map_get(rights, left.key) : 0;
        if (right > 0) {
            *map_at(&matching->twins[LEFT], (uint64_t)left.value) = right;
            *map_at(&matching->twins[RIGHT], (uint64_t)right) = left.value;
        }
    }
}

/* A pool is two or more lanes of one run that begin with the same function. */
static void match_jobs(struct diff_input *inputs, const struct gallery *gallery,
                       struct matching *matching)
{
    struct map pools = {0}, jobs[SIDES] = {0};
    for (int side = 0; side < SIDES; side++) {
        struct map seen = {0};
        for (size_t i = 0; i < gallery->counts[side]; i++) {
            uint64_t function = gallery->fingerprints[side][i].traits[SAME_FUNCTION];
            if (function && (*map_at(&seen, function))++)
                *map_at(&pools, function) = 1;
        }
        map_free(&seen);
    }
    for (int side = 0; side < SIDES; side++)
        list_jobs(&inputs[side], gallery->fingerprints[side], &pools, &jobs[side]);
    add_twins(&jobs[LEFT], &jobs[RIGHT], matching);
    map_free(&pools);
    map_free(&jobs[LEFT]);
    map_free(&jobs[RIGHT]);
}

struct resumptions {
    struct diff_input *input;
    const struct map *twins;
    bool by_arguments;
    struct values values;
    struct map counts, calls; /* by identity; by identity and number */
    int seen;
};

static bool add_resumption(void *context, const struct call *call)
{
    struct resumptions *list = context;
    struct diff_input *input = list->input;
    if (!call->depth && !map_get(list->twins, (uint64_t)call->id)) {
        uint64_t identity = text_hash(text_of(db_function(input->db, call->function)->name));
        if (list->by_arguments) {
            query_values(input->db, call->id, &list->values);
            identity =
                combine(identity, noise_hash(&input->filter, buffer_text(&list->values.arguments)));
        }
        int64_t number = ++*map_at(&list->counts, identity);
        *map_at(&list->calls, combine(identity, (uint64_t)number)) = call->id;
    }
    return ++list->seen < MOST_JOBS;
}

/* An async method goes on after an await on whichever thread is free, as does any job of .NET's
 * pool. So those that are alike are paired in order of time. */
static void match_resumptions(struct diff_input *inputs, bool of_pool, bool by_arguments,
                              struct matching *matching)
{
    struct resumptions lists[SIDES];
    for (int side = 0; side < SIDES; side++) {
        struct db *db = inputs[side].db;
        bool *pool = xcalloc(db_summary(db)->threads.count + 1, sizeof *pool);
        struct scope steps = {.until = INT64_MAX, .function = "*" RUNNING_SUFFIX};
        struct scope jobs = {.until = INT64_MAX, .threads = pool};
        lists[side] = (struct resumptions){
            .input = &inputs[side], .twins = &matching->twins[side], .by_arguments = by_arguments};
        if (!of_pool || select_threads(db, ".NET TP Worker*", pool))
            query_calls(db, of_pool ? &jobs : &steps, add_resumption, &lists[side]);
        free(pool);
    }
    add_twins(&lists[LEFT].calls, &lists[RIGHT].calls, matching);
    for (int side = 0; side < SIDES; side++) {
        values_free(&lists[side].values);
        map_free(&lists[side].counts);
        map_free(&lists[side].calls);
    }
}

void match_threads(struct diff_input *inputs, struct matching *matching)
{
    struct gallery gallery;
    for (int side = 0; side < SIDES; side++) {
        const struct summary *summary = db_summary(inputs[side].db);
        gallery.counts[side] = summary->lanes.count;
        gallery.fingerprints[side] = xcalloc(summary->lanes.count + 1, sizeof(struct fingerprint));
        for (size_t i = 0; i < summary->lanes.count; i++)
            gallery.fingerprints[side][i] = portray(&inputs[side], &summary->lanes.items[i]);
    }
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
        pair_alike(&gallery, likeness, true, matching);
        pair_alike(&gallery, likeness, false, matching);
    }
    match_jobs(inputs, &gallery, matching);
    for (int of_pool = 0; of_pool < 2; of_pool++) {
        if (inputs[LEFT].with_values)
            match_resumptions(inputs, of_pool, true, matching);
        match_resumptions(inputs, of_pool, false, matching);
    }
    for (int side = 0; side < SIDES; side++) {
        for (uint32_t lane = 1; lane <= gallery.counts[side]; lane++)
            if (!gallery.fingerprints[side][lane - 1].is_paired)
                *ARRAY_ADD(matching->pairs) =
                    (struct lane_pair){{side ? 0 : lane, side ? lane : 0}};
        free(gallery.fingerprints[side]);
    }
}

void matching_free(struct matching *matching)
{
    free(matching->pairs.items);
    map_free(&matching->twins[LEFT]);
    map_free(&matching->twins[RIGHT]);
}

bool moved_job(struct diff_input *inputs, const struct matching *matching, int side,
               const struct diff_event *event, uint32_t other_lane, struct call *twin)
{
    int64_t id =
        event->kind == DIFF_EVENT_CALL ? map_get(&matching->twins[side], (uint64_t)event->id) : 0;
    return id && query_call(inputs[!side].db, id, twin) && twin->lane != other_lane;
}
