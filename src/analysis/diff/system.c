/* Each run's events are summed up by request: an operation and its target, less noise. A request of
 * both runs differs if it succeeded in only one, or failed in both for different reasons. Runs
 * often start from different directories, so a file that one run never found under any path is also
 * set against a file of the same name that the other did find.
 *
 * A first run leaves caches and results behind, which the second then finds. So it is no difference
 * that a file was missing, if that run went on to make it. */
#include "analysis/diff/system.h"

#include "analysis/failures.h"
#include "analysis/words.h"

struct request {
    uint64_t key, target, name, group; /* hashes; see `describe` */
    int64_t success, failure;          /* the number of the first event of each kind, or 0 */
    uint64_t error;                    /* of that failure */
    bool is_routine, is_missing, is_look;
};

struct run_requests {
    struct diff_input *input;
    ARRAY(struct request) requests;
    struct map by_key, found_by_name; /* index + 1 */
    struct map made;                  /* targets that the run created */
    struct system_row row;
};

static bool is_operation(const struct system_event *event, const char *list)
{
    return is_listed(event->operation, list);
}

static struct request describe(struct run_requests *run, const struct system_event *event)
{
    struct noise_filter *filter = &run->input->filter;
    struct text name = path_name(event->target);
    bool is_look = is_operation(event, "stat access readlink");
    uint64_t operation = is_operation(event, "exit killed") ? 1 : text_hash(event->operation);
    uint64_t target = noise_hash(filter, event->target);
    bool is_file = event->kind == SYSTEM_FILE;
    struct text directory = is_file ? text_between(event->target.data, name.data) : event->target;
    return (struct request){
        .key = combine(operation, target),
        .target = target,
        .name = is_file ? combine(operation, noise_hash(filter, name)) : 0,
        .group = combine(operation, noise_hash(filter, directory)),
        .is_look = is_look,
    };
}

static void note_creation(struct run_requests *run, const struct system_event *event,
                          uint64_t target)
{
    bool moves = is_operation(event, "rename link");
    if (moves)
        *map_at(&run->made, noise_hash(&run->input->filter, system_new_name(event))) = 1;
    if (moves || is_operation(event, "mkdir bind") || system_creates(event))
        *map_at(&run->made, target) = 1;
}

static void add_event(struct run_requests *run)
{
    const struct system_event *event = &run->row.event;
    struct request described = describe(run, event);
    int64_t *index = map_at(&run->by_key, described.key);
    if (!*index) {
        *ARRAY_ADD(run->requests) = described;
        *index = (int64_t)run->requests.count;
    }
    struct request *request = &run->requests.items[*index - 1];
    if (!event->error.size && !request->success) {
        request->success = run->row.number;
        if (request->name && !map_get(&run->found_by_name, request->name))
            *map_at(&run->found_by_name, request->name) = *index;
    } else if (event->error.size && !request->failure) {
        request->failure = run->row.number;
        request->error = text_hash(event->error);
        request->is_routine = !run->input->filter.noise->is_off && is_routine_failure(event);
        request->is_missing = text_equal(event->error, TEXT("ENOENT"));
    }
    if (!event->error.size && !run->input->filter.noise->is_off)
        note_creation(run, event, request->target);
}

static void read_requests(struct run_requests *run, int64_t within)
{
    struct db *db = run->input->db;
    struct system_filter filter = {.scope = WHOLE_TRACE};
    struct call call = {.descendants = INT64_MAX};
    const char *command = db_property(db, "command");
    query_call(db, within, &call);
    while (query_next_system_event(db, &filter, run->row.number, false, &run->row)) {
        /* How the program itself ended is compared as its exit status. */
        bool is_own = run->row.event.kind == SYSTEM_PROCESS &&
                      text_equal(run->row.event.target, text_of(command));
        if (!is_own && run->row.call >= call.id && run->row.call - call.id <= call.descendants)
            add_event(run);
    }
}

static const struct request *request_in(const struct run_requests *run, const struct map *map,
                                        uint64_t key)
{
    int64_t index = map_get(map, key);
    return index ? &run->requests.items[index - 1] : NULL;
}

static int64_t telling_event(const struct request *request)
{
    return !request ? 0 : request->success ? request->success : request->failure;
}

static void add_difference(struct run_requests runs[SIDES], int side, const struct request *own,
                           const struct request *other, struct difference_list *list)
{
    struct difference *difference = ARRAY_ADD(*list);
    *difference = (struct difference){.kind = DIFFERENCE_SYSTEM};
    for (int i = 0; i < SIDES; i++) {
        struct system_row *row = &runs[i].row;
        if (query_system_event(runs[i].input->db, telling_event(i == side ? own : other), row))
            difference->sides[i] =
                (struct difference_side){.lane = row->lane,
                                         .within = row->call,
                                         .event = {.kind = DIFF_EVENT_SYSTEM, .id = row->number},
                                         .count = 1,
                                         .time = row->time};
    }
}

static bool was_made(const struct run_requests runs[SIDES], const struct request *request)
{
    return map_get(&runs[LEFT].made, request->target) ||
           map_get(&runs[RIGHT].made, request->target);
}

/* The other run's request that went otherwise than this one, which only ever failed; or NULL. */
static const struct request *counterpart(const struct run_requests runs[SIDES], int side,
                                         const struct request *failed)
{
    const struct run_requests *own = &runs[side], *other = &runs[!side];
    const struct request *twin = request_in(other, &other->by_key, failed->key);
    if (failed->is_routine || (failed->is_missing && map_get(&own->made, failed->target)))
        return NULL;
    if (twin && (twin->success || twin->error != failed->error))
        return twin;
    return twin || !failed->name || map_get(&own->found_by_name, failed->name)
               ? NULL
               : request_in(other, &other->found_by_name, failed->name);
}

/* `told` has the targets that have a difference already. */
static void compare_outcomes(struct run_requests runs[SIDES], int side, struct map *told,
                             struct difference_list *list)
{
    for (size_t i = 0; i < runs[side].requests.count; i++) {
        const struct request *request = &runs[side].requests.items[i];
        const struct request *other = request->success || map_get(told, request->target)
                                          ? NULL
                                          : counterpart(runs, side, request);
        if (other && (other->target == request->target || !map_get(told, other->target))) {
            *map_at(told, request->target) = 1;
            *map_at(told, other->target) = 1;
            add_difference(runs, side, request, other, list);
        }
    }
}

/* Files of one directory count as one difference. */
static void list_one_sided(struct run_requests runs[SIDES], int side, const struct map *told,
                           struct difference_list *list)
{
    const struct run_requests *other = &runs[!side];
    struct map groups = {0};
    for (size_t i = 0; i < runs[side].requests.count; i++) {
        const struct request *request = &runs[side].requests.items[i];
        bool is_slight = request->success ? request->is_look || was_made(runs, request)
                                          : request->is_routine || request->is_missing;
        if (is_slight || map_get(&other->by_key, request->key) || map_get(told, request->target))
            continue;
        int64_t *first = map_at(&groups, combine(request->group, request->error));
        if (*first) {
            list->items[*first - 1].sides[side].count++;
        } else {
            add_difference(runs, side, request, NULL, list);
            *first = (int64_t)list->count;
        }
    }
    map_free(&groups);
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(difference_time(a), difference_time(b));
}

void compare_system_events(struct diff_input inputs[SIDES], const int64_t calls[SIDES],
                           struct system_differences *found)
{
    struct run_requests runs[SIDES] = {{.input = &inputs[LEFT]}, {.input = &inputs[RIGHT]}};
    struct map told = {0};
    for (int side = 0; side < SIDES; side++)
        read_requests(&runs[side], calls[side]);
    for (int side = RIGHT; side >= LEFT; side--)
        compare_outcomes(runs, side, &told, &found->outcomes);
    for (int side = 0; side < SIDES; side++)
        list_one_sided(runs, side, &told, &found->one_sided);
    sort_items(found->outcomes.items, found->outcomes.count, sizeof(struct difference), by_time);
    sort_items(found->one_sided.items, found->one_sided.count, sizeof(struct difference), by_time);
    for (int side = 0; side < SIDES; side++) {
        free(runs[side].requests.items);
        map_free(&runs[side].by_key);
        map_free(&runs[side].found_by_name);
        map_free(&runs[side].made);
        system_row_free(&runs[side].row);
    }
    map_free(&told);
}
