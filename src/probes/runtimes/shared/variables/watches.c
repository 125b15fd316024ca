/* A store is watched at its one place, so it costs the same in a list of any length. An object that
 * is given to a call is watched whole: its count, and the prints of its first members and of its
 * last. Members that were added or replaced are then recorded one by one, and any other change as
 * one of the whole object. No object is held in between, so each is looked for again by its
 * identity. */
#include "probes/runtimes/shared/variables/watches.h"

#include "base/memory.h"

enum {
    WINDOW = 32,
    WINDOW_OF_FIELDS = 64,
    WINDOW_OF_STORE = 1024, /* where an item is stored under a key that is not known */
    REPLACED_MOST = 2,      /* items of a list; more have been moved */
    WHOLE_RECORDS_MOST = 32,
};

struct member {
    script_value key; /* only compared */
    uint64_t print;
};

struct watch {
    uint32_t size;
    uint8_t mention;
    uint8_t steps; /* of the path, that lead to the object */
    uint8_t shape;
    bool is_whole;
    bool hides_store;  /* one that is certain, and is somewhere inside the object */
    bool is_contested; /* another frame has changed the object meanwhile */
    bool may_race;     /* another thread may have, and be yet to record it */
    script_value object;
    uintptr_t address;
    struct identity identity;
    uint64_t print; /* of the value at the place, or of a list's last item; 0 for none */
    size_t index;   /* of that item */
    size_t count, extent;
    size_t member_count;
    struct member members[];
};

/* NULL past the last. */
static struct watch *watch_at(const struct look *look, size_t at)
{
    const struct probe_shadows *room = &look->thread->stack.shadows;
    return at < room->used ? (struct watch *)(room->bytes + at) : NULL;
}

static struct watch *watch_after(const struct look *look, const struct watch *watch)
{
    return watch_at(look, (size_t)((const char *)watch - look->thread->stack.shadows.bytes) +
                              watch->size);
}

static uint64_t print_of(const struct look *look, script_value value)
{
    return value == ABSENT ? 0 : look->objects->print(value);
}

static uint64_t print_element(const struct look *look, script_value list, size_t index)
{
    struct place place = NO_PLACE;
    place.value = look->objects->element(list, index);
    uint64_t print = print_of(look, place.value);
    place_release(look, &place);
    return print;
}

/* NULL with no memory. */
static struct watch *new_watch(const struct look *look, struct watch model, size_t window)
{
    struct watch *watch =
        probe_shadow_room(look->thread, sizeof *watch + window * sizeof *watch->members);
    if (watch) {
        *watch = model;
        if (model.object != ABSENT)
            watch->shape = (uint8_t)look->objects->shape_of(model.object, &watch->address);
        if (watch->shape)
            watch->identity = watch->shape == SHAPE_FIXED
                                  ? identity_of(watch->address)
                                  : identity_watch(watch->address, look->thread->number);
    }
    return watch;
}

static void keep_watch(const struct look *look, struct watch *watch)
{
    watch->size = (uint32_t)(sizeof *watch + watch->member_count * sizeof *watch->members);
    look->thread->stack.shadows.used += watch->size;
}

struct copying {
    const struct objects *objects;
    struct watch *watch;
    size_t window;
};

static bool copy_member(const script_value *key, script_value value, void *context)
{
    struct copying *copying = context;
    struct watch *watch = copying->watch;
    watch->members[watch->member_count++] =
        (struct member){key ? *key : 0, copying->objects->print(value)};
    return watch->member_count < copying->window;
}

static void watch_whole(const struct look *look, size_t start, struct watch model, bool is_stored)
{
    const struct objects *objects = look->objects;
    uintptr_t address;
    enum shape shape = objects->shape_of(model.object, &address);
    if (shape < SHAPE_SUMMED && !model.hides_store)
        return;
    for (struct watch *other = watch_at(look, start); other; other = watch_after(look, other))
        if (other->is_whole && other->object == model.object && !is_stored)
            return;
    size_t window = shape == SHAPE_RECORD ? WINDOW_OF_FIELDS : is_stored ? WINDOW_OF_STORE : WINDOW;
    model.is_whole = true;
    struct watch *watch = new_watch(look, model, window);
    if (!watch)
        return;
    if (shape >= SHAPE_SUMMED && shape != SHAPE_RECORD)
        watch->count = objects->count(model.object, shape);
    if (shape >= SHAPE_LIST)
        objects->visit(model.object, shape, 0, copy_member,
                       &(struct copying){objects, watch, window});
    if (shape == SHAPE_MAP && watch->count > window)
        watch->extent = objects->extent(model.object);
    if (shape == SHAPE_LIST && watch->count > window)
        watch->print = print_element(look, model.object, watch->count - 1);
    keep_watch(look, watch);
}

static void watch_place(const struct look *look, struct watch model, const struct place *place)
{
    model.index = place->index;
    model.print = print_of(look, place->value);
    struct watch *watch = new_watch(look, model, 0);
    if (watch)
        keep_watch(look, watch);
}

/* In Ruby list.pop reads as a field that the list lacks, and so it is the list that is watched. */
static void watch_mention(const struct look *look, size_t start, const struct statement *statement,
                          int i)
{
    struct mention mention = statement->mentions[i];
    bool stores = mention.uses & USE_STORED;
    int steps = mention.path->count;
    struct place place =
        path_follow(look, mention.path, &steps,
                    !mention.uses ? 0 : FOLLOW_REPORTS | (stores ? FOLLOW_STORES : 0));
    bool is_reached = steps == mention.path->count && place.is_known;
    bool shifts = mention.uses & USE_DELETED && !place.name && place.key == ABSENT;
    struct watch model = {
        .mention = (uint8_t)i, .steps = (uint8_t)(steps - 1), .object = place.owner};
    if (stores && is_reached && !shifts && place.slot < 0) {
        watch_place(look, model, &place);
    } else if (mention.uses && steps > 1 && (place.value == ABSENT || shifts) &&
               (!place.name || look->objects->has_accessors)) {
        model.hides_store = mention.uses & USE_CERTAIN && !place.name && !place.is_known;
        watch_whole(look, start, model, stores && !place.is_known);
    }
    if (place.value != ABSENT && mention.uses & (USE_PASSED | USE_RECEIVER))
        watch_whole(
            look, start,
            (struct watch){.mention = (uint8_t)i, .steps = (uint8_t)steps, .object = place.value},
            false);
    /* So that it stays masked in the variable that it is copied to. */
    if (place.value != ABSENT && mention.path->secret_from == steps - 1 && steps > 1 && !stores) {
        struct value_text unused;
        value_text_start(&unused);
        script_format_secret(look->objects->language, &unused, place.value);
    }
    place_release(look, &place);
}

void watches_begin(const struct look *look, const struct statement *statement)
{
    size_t start = look->thread->stack.shadows.used;
    for (int i = 0; i < statement->count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (mention->path->count > 1 || mention->uses & (USE_PASSED | USE_RECEIVER) ||
            look->scope->layout->has_namespace ||
            slot_named(look->scope->layout, mention->path->steps->name) < 0)
            watch_mention(look, start, statement, i);
    }
}

/* The settling of one statement's watches. */
struct settling {
    const struct look *look;
    struct progress *progress;
    bool has_recorded;
    int count;
    struct {
        script_value owner;
        uint64_t print;
    } members[WHOLE_RECORDS_MOST]; /* that whole watches have recorded */
};

static const struct mention *mention_of(const struct settling *settling, const struct watch *watch)
{
    return &settling->progress->statement->mentions[watch->mention];
}

/* Where the watch's object is kept, if its path still leads to it. */
static struct place place_of_object(const struct settling *settling, const struct watch *watch)
{
    int steps = watch->steps;
    struct place place = path_follow(settling->look, mention_of(settling, watch)->path, &steps, 0);
    if (steps != watch->steps || place.value != watch->object)
        place_release(settling->look, &place);
    return place;
}

/* The watch's object, held; or ABSENT if it is gone. */
static script_value find_object(const struct settling *settling, const struct watch *watch)
{
    const struct objects *objects = settling->look->objects;
    if (watch->shape && !watch->identity.number)
        return ABSENT;
    if (watch->address == watch->object && !objects->needs_path())
        return objects->hold(watch->object);
    struct place place = place_of_object(settling, watch);
    script_value object = place.value;
    place.value = ABSENT;
    place_release(settling->look, &place);
    return object;
}

struct comparison {
    struct settling *settling;
    const struct watch *watch;
    bool records;      /* in the second pass */
    size_t at;         /* among the members */
    size_t first, end; /* of those that are gone through */
    size_t replaced, added;
    bool has_moved;
};

static void record_member(struct comparison *comparison, const script_value *key,
                          script_value value)
{
    struct settling *settling = comparison->settling;
    const struct watch *watch = comparison->watch;
    const struct path *path = mention_of(settling, watch)->path;
    struct place place = NO_PLACE;
    struct word name;
    place.kind = watch->shape == SHAPE_RECORD ? VARIABLE_FIELD : VARIABLE_ITEM;
    place.is_secret = path->secret_from < watch->steps;
    place.owner = watch->object;
    place.value = value;
    place.index = comparison->at;
    place.through = (struct text){path->text, path->steps[watch->steps - 1].end};
    if (key && watch->shape == SHAPE_RECORD) {
        settling->look->objects->field_name(*key, &name);
        place.name = name.text;
    } else if (key) {
        place.key = *key;
    }
    if (!place.name || name.size)
        place_record(settling->look, &place, 0);
    if (settling->count < WHOLE_RECORDS_MOST) {
        settling->members[settling->count].owner = watch->object;
        settling->members[settling->count++].print = print_of(settling->look, value);
    }
}

static bool compare_member(const script_value *key, script_value value, void *context)
{
    struct comparison *comparison = context;
    const struct watch *watch = comparison->watch;
    const struct member *old =
        comparison->at < watch->member_count ? &watch->members[comparison->at] : NULL;
    bool differs = !old || old->print != comparison->settling->look->objects->print(value);
    comparison->has_moved |= old && key && old->key != *key;
    comparison->replaced += old && differs;
    comparison->added += !old;
    if (differs && comparison->records)
        record_member(comparison, key, value);
    return ++comparison->at < comparison->end && !comparison->has_moved;
}

/* Goes through the members that were copied, and as many as may be recorded of those added. */
static struct comparison compare(struct settling *settling, const struct watch *watch, size_t count,
                                 bool records)
{
    const struct objects *objects = settling->look->objects;
    bool is_cut = watch->shape == SHAPE_RECORD ? watch->member_count == WINDOW_OF_FIELDS
                                               : watch->member_count < watch->count;
    size_t more =
        watch->shape == SHAPE_RECORD ? WINDOW_OF_FIELDS : MIN(count - watch->count, ITEMS_MOST);
    struct comparison comparison = {settling, watch, records,
                                    .end = watch->member_count + (is_cut ? 0 : more)};
    objects->visit(watch->object, watch->shape, 0, compare_member, &comparison);
    comparison.has_moved |= comparison.at < watch->member_count;
    size_t rest = watch->shape == SHAPE_LIST ? watch->count : watch->extent;
    if (is_cut && count > watch->count && rest != COUNT_UNKNOWN && !comparison.has_moved) {
        comparison.at = watch->count;
        comparison.end = watch->count + more;
        objects->visit(watch->object, watch->shape, rest, compare_member, &comparison);
    }
    return comparison;
}

enum verdict {
    VERDICT_SAME,
    VERDICT_MEMBERS, /* some were added or replaced, and nothing else happened */
    VERDICT_WHOLE
};

static enum verdict judge(struct settling *settling, const struct watch *watch, size_t count)
{
    if (watch->shape < SHAPE_LIST || watch->count == COUNT_UNKNOWN)
        return count == watch->count ? VERDICT_SAME : VERDICT_WHOLE;
    if (count < watch->count)
        return VERDICT_WHOLE;
    struct comparison found = compare(settling, watch, count, false);
    if (found.has_moved || (watch->shape != SHAPE_RECORD && watch->count + found.added != count))
        return VERDICT_WHOLE;
    if (watch->may_race && found.replaced + found.added > 1)
        return VERDICT_WHOLE;
    bool has_unseen = watch->member_count < watch->count;
    if (watch->shape == SHAPE_LIST &&
        (found.replaced > (found.added || has_unseen ? 0 : REPLACED_MOST) ||
         (has_unseen &&
          watch->print != print_element(settling->look, watch->object, watch->count - 1))))
        return VERDICT_WHOLE;
    return found.replaced || found.added ? VERDICT_MEMBERS : VERDICT_SAME;
}

static void record_in_place(struct settling *settling, const struct watch *watch, unsigned flags)
{
    struct place place = place_of_object(settling, watch);
    if (place.value != ABSENT)
        place_record(settling->look, &place, CHANGE_IN_PLACE | flags);
    if (watch->shape > SHAPE_FIXED && !flags)
        identity_advance(watch->address);
    place_release(settling->look, &place);
}

static bool is_owed(const struct settling *settling, const struct watch *watch)
{
    return settling->progress->is_over && mention_of(settling, watch)->uses & USE_CERTAIN &&
           !(settling->progress->recorded >> watch->mention & 1);
}

/* If another frame has changed the object too, there is no telling whose each change was. */
static void settle_whole(struct settling *settling, const struct watch *watch)
{
    size_t count = watch->shape < SHAPE_SUMMED || watch->shape == SHAPE_RECORD
                       ? 0
                       : settling->look->objects->count(watch->object, watch->shape);
    if (count == COUNT_UNKNOWN || (watch->is_contested && watch->shape == SHAPE_RECORD))
        return;
    enum verdict verdict = judge(settling, watch, count);
    if (!verdict && watch->hides_store && is_owed(settling, watch) &&
        watch->shape != SHAPE_RECORD && !watch->is_contested)
        verdict = VERDICT_WHOLE;
    if (verdict == VERDICT_MEMBERS && !watch->is_contested)
        compare(settling, watch, count, true);
    else if (verdict)
        record_in_place(settling, watch,
                        watch->is_contested && mention_of(settling, watch)->uses == USE_PASSED
                            ? CHANGE_SEEN
                            : 0);
    settling->has_recorded |= verdict;
}

static bool was_recorded(const struct settling *settling, script_value owner, uint64_t print)
{
    for (int i = 0; i < settling->count; i++)
        if (settling->members[i].owner == owner && settling->members[i].print == print)
            return true;
    return false;
}

/* Takes over the owner, which is ABSENT for a variable. */
static void settle_place(struct settling *settling, const struct watch *watch, script_value owner)
{
    const struct look *look = settling->look;
    const struct path *path = mention_of(settling, watch)->path;
    struct place place = watch->steps ? place_inside(look, owner, path, watch->steps, true)
                                      : path_follow(look, path, &(int){1}, FOLLOW_STORES);
    /* The statement may have stored its index too. */
    if (watch->shape == SHAPE_LIST && !place.name &&
        (place.index != watch->index || !place.is_known)) {
        if (place.value != ABSENT)
            look->objects->release(place.value);
        place.value = look->objects->element(owner, place.index = watch->index);
        place.is_known = true;
    }
    uint64_t print = print_of(look, place.value);
    bool is_stored = is_owed(settling, watch) && print;
    if (place.is_known && place.slot < 0 &&
        (is_stored || (print != watch->print && !watch->is_contested))) {
        if (!was_recorded(settling, owner, print))
            place_record(look, &place, 0);
        settling->progress->recorded |= 1U << watch->mention;
        settling->has_recorded = true;
    }
    place_release(look, &place);
}

static void settle_watch(struct settling *settling, const struct watch *watch)
{
    script_value object = watch->steps ? find_object(settling, watch) : ABSENT;
    if (watch->steps && object == ABSENT)
        return;
    if (!watch->is_whole) {
        settle_place(settling, watch, object);
        return;
    }
    settle_whole(settling, watch);
    settling->look->objects->release(object);
}

bool watches_settle(const struct look *look, size_t start, struct progress *progress)
{
    struct settling settling;
    settling.look = look;
    settling.progress = progress;
    settling.has_recorded = false;
    settling.count = 0;
    for (struct watch *watch = watch_at(look, start); watch; watch = watch_after(look, watch)) {
        struct identity now = watch->shape > SHAPE_FIXED
                                  ? identity_unwatch(watch->address, look->thread->number)
                              : watch->shape ? identity_known(watch->address)
                                             : watch->identity;
        watch->is_contested = identity_has_advanced(watch->identity, now);
        watch->may_race = identity_is_raced(now, look->thread->number);
        watch->identity.number = now.number == watch->identity.number ? now.number : 0;
    }
    for (struct watch *watch = watch_at(look, start); watch; watch = watch_after(look, watch))
        if (watch->is_whole)
            settle_watch(&settling, watch);
    for (struct watch *watch = watch_at(look, start); watch; watch = watch_after(look, watch))
        if (!watch->is_whole)
            settle_watch(&settling, watch);
    return settling.has_recorded;
}

bool watches_are_stale(const struct look *look, size_t start)
{
    for (struct watch *watch = watch_at(look, start); watch; watch = watch_after(look, watch))
        if ((!watch->is_whole && watch->steps > 1) ||
            (watch->shape > SHAPE_FIXED &&
             identity_has_advanced(watch->identity,
                                   identity_resume(watch->address, look->thread->number))))
            return true;
    return false;
}
