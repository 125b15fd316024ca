#include "probes/runtimes/shared/variables/following.h"

#include "base/hash.h"
#include "values/scan.h"

enum {
    PARTS_MOST = 4 /* of a key that is a tuple */
};

static void release(const struct look *look, script_value value)
{
    if (value != ABSENT)
        look->objects->release(value);
}

void place_release(const struct look *look, struct place *place)
{
    release(look, place->value);
    release(look, place->key);
    release(look, place->owner);
    place->value = place->key = place->owner = ABSENT;
}

int slot_named(const struct layout *layout, const char *name)
{
    for (int i = 0; i < layout->count; i++)
        if (layout->slots[i].name == name)
            return i;
    return -1;
}

struct place place_of_slot(const struct look *look, int slot)
{
    struct place place = NO_PLACE;
    place.is_known = true;
    place.slot = slot;
    place.name = look->scope->layout->slots[slot].name;
    place.value = look->scope->frames->slot_value(look->scope, slot);
    return place;
}

static struct place place_of_root(const struct look *look, const char *name, bool stores)
{
    int slot = slot_named(look->scope->layout, name);
    struct place place = slot >= 0 ? place_of_slot(look, slot) : NO_PLACE;
    if (slot >= 0 && (place.value != ABSENT || !look->scope->layout->has_namespace))
        return place;
    struct holder holder = {VARIABLE_LOCAL, ABSENT, name};
    script_value value = look->scope->frames->named_value(look->scope, name, stores, &holder);
    place = NO_PLACE;
    place.kind = holder.kind;
    place.is_known = true;
    place.name = holder.name;
    place.owner = holder.object == ABSENT ? ABSENT : look->objects->hold(holder.object);
    place.value = value;
    return place;
}

static script_value term_value(const struct look *look, const struct term *term)
{
    if (term->kind != TERM_PATH)
        return look->objects->literal(term);
    int count = term->path->count;
    struct place place = path_follow(look, term->path, &count, 0);
    script_value value = place.value;
    place.value = ABSENT;
    place_release(look, &place);
    return value;
}

/* Small enough that no sum of products overflows unseen. */
static bool term_integer(const struct look *look, const struct term *term, int64_t *number)
{
    *number = term->number;
    script_value value = term->kind == TERM_PATH ? term_value(look, term) : ABSENT;
    bool is_integer =
        value == ABSENT ? term->kind == TERM_NUMBER : look->objects->integer_of(value, number);
    release(look, value);
    return is_integer && *number != INT64_MIN;
}

/* Both languages round a quotient down. */
static bool multiply(int64_t *product, char sign, int64_t by)
{
    if (sign == '*')
        return !__builtin_mul_overflow(*product, by, product) && *product != INT64_MIN;
    if (!by)
        return false;
    int64_t rest = *product % by;
    bool rounds = rest && (rest < 0) != (by < 0);
    *product = sign == '/' ? *product / by - rounds : rounds ? rest + by : rest;
    return true;
}

static bool compute(const struct look *look, const struct term *terms, int count, int64_t *sum)
{
    *sum = 0;
    for (int i = 0; i < count;) {
        int64_t product, by;
        bool subtracts = terms[i].joiner == '-';
        if ((i && terms[i].joiner == ',') || !term_integer(look, &terms[i], &product))
            return false;
        while (++i < count && is_among(terms[i].joiner, "*/%"))
            if (!term_integer(look, &terms[i], &by) || !multiply(&product, terms[i].joiner, by))
                return false;
        if (__builtin_add_overflow(*sum, subtracts ? -product : product, sum))
            return false;
    }
    return count;
}

static script_value part_value(const struct look *look, const struct term *terms, int count)
{
    struct term sum = {.kind = TERM_NUMBER};
    return count == 1                                 ? term_value(look, terms)
           : compute(look, terms, count, &sum.number) ? look->objects->literal(&sum)
                                                      : ABSENT;
}

static script_value key_value(const struct look *look, const struct step *step)
{
    script_value parts[PARTS_MOST];
    int count = 0, start = 0;
    bool is_whole = step->key;
    for (int i = 1; is_whole && i <= step->term_count; i++) {
        if (i < step->term_count && step->key[i].joiner != ',')
            continue;
        is_whole = count < PARTS_MOST &&
                   (parts[count++] = part_value(look, step->key + start, i - start)) != ABSENT;
        start = i;
    }
    if (is_whole && count == 1)
        return *parts;
    script_value tuple = is_whole ? look->objects->tuple(parts, count) : ABSENT;
    while (count)
        release(look, parts[--count]);
    return tuple;
}

static void find_item(const struct look *look, struct place *place, const struct step *step)
{
    const struct objects *objects = look->objects;
    uintptr_t address;
    int64_t index;
    enum shape shape = objects->shape_of(place->owner, &address);
    place->kind = VARIABLE_ITEM;
    if (shape == SHAPE_MAP && (place->key = key_value(look, step)) != ABSENT) {
        place->is_known = true;
        place->value = objects->entry(place->owner, place->key, &place->is_known);
    } else if ((shape == SHAPE_LIST || shape == SHAPE_FIXED) && step->key &&
               compute(look, step->key, step->term_count, &index)) {
        place->index = (size_t)index + (index < 0 ? objects->count(place->owner, shape) : 0);
        place->is_known = true;
        place->value = objects->element(place->owner, place->index);
    }
}

struct place place_inside(const struct look *look, script_value owner, const struct path *path,
                          int step, bool stores)
{
    struct place place = NO_PLACE;
    place.owner = owner;
    place.through = (struct text){path->text, path->steps[step - 1].end};
    place.is_secret = path->secret_from < step;
    if (!path->steps[step].name) {
        find_item(look, &place, &path->steps[step]);
        return place;
    }
    struct holder holder = {VARIABLE_FIELD, owner, path->steps[step].name};
    place.value = look->objects->field(owner, holder.name, stores, &holder);
    place.is_known = true;
    place.kind = holder.kind;
    place.name = holder.name;
    return place;
}

static void report_if_new(const struct look *look, const struct place *place)
{
    uintptr_t address;
    if (place->slot < 0 && place->value != ABSENT &&
        look->objects->shape_of(place->value, &address) >= SHAPE_SUMMED &&
        identity_of(address).is_new)
        place_record(look, place, CHANGE_SEEN);
}

struct place path_follow(const struct look *look, const struct path *path, int *count, unsigned how)
{
    int most = *count;
    struct place place = place_of_root(look, path->steps->name, how & FOLLOW_STORES && most == 1);
    for (*count = 1;; ++*count) {
        if (how & FOLLOW_REPORTS && !(how & FOLLOW_STORES && *count == most))
            report_if_new(look, &place);
        script_value owner = place.value;
        if (*count == most || owner == ABSENT)
            return place;
        place.value = ABSENT;
        place_release(look, &place);
        place = place_inside(look, owner, path, *count, how & FOLLOW_STORES && *count + 1 == most);
    }
}

struct stamping {
    const struct objects *objects;
    uint64_t hash;
    int left;
};

static bool add_to_stamp(const script_value *key, script_value value, void *context)
{
    (void)key;
    struct stamping *stamp = context;
    stamp->hash = hash_fold(stamp->hash, stamp->objects->print(value), 0x9e3779b97f4a7c15U);
    return --stamp->left;
}

/* Python's zip and enumerate give the same tuple again, with other items in it. */
static uint64_t identity_of_fixed(const struct objects *objects, script_value value,
                                  uintptr_t address)
{
    struct stamping stamp = {objects, 0, ITEMS_MOST};
    objects->visit(value, SHAPE_FIXED, 0, add_to_stamp, &stamp);
    uint32_t mark = (uint32_t)stamp.hash & STAMP_MASK;
    struct identity identity = identity_stamp(address, mark);
    if (identity.is_new || identity.stamp == mark)
        return identity.number;
    identity_forget(address);
    return identity_stamp(address, mark).number;
}

uint64_t identity_number(const struct objects *objects, script_value value)
{
    uintptr_t address;
    enum shape shape = value == ABSENT ? SHAPE_NONE : objects->shape_of(value, &address);
    return !shape                 ? 0
           : shape == SHAPE_FIXED ? identity_of_fixed(objects, value, address)
                                  : identity_of(address).number;
}

static uint64_t owner_number(const struct look *look, const struct place *place, bool changes)
{
    uintptr_t address;
    if (place->slot >= 0)
        return place->sharers || !look->scope->layout->slots[place->slot].is_shared
                   ? place->sharers
                   : look->scope->frames->sharing(look->scope, place->slot).owner;
    if (place->owner == ABSENT || place->kind == VARIABLE_LOCAL)
        return 0;
    return changes && look->objects->shape_of(place->owner, &address) > SHAPE_FIXED
               ? identity_advance(address).number
               : identity_number(look->objects, place->owner);
}

static struct change change_of(const struct look *look, const struct place *place, unsigned flags)
{
    return (struct change){
        .kind = place->kind,
        .flags = flags,
        .statement = look->statement,
        .name = text_of(place->name),
        .through = place->through,
        .owner = owner_number(look, place, !(flags & (CHANGE_SEEN | CHANGE_IN_PLACE))),
        .identity = identity_number(look->objects, place->value)};
}

void place_record_argument(const struct look *look, const struct place *place, unsigned flags)
{
    struct change change = change_of(look, place, flags);
    probe_change_to_argument(look->thread, &change);
}

/* In ["--password", text], the secret is the item after its name. */
static bool follows_secret_option(const struct look *look, const struct place *place)
{
    struct word word;
    script_value before =
        place->index ? look->objects->element(place->owner, place->index - 1) : ABSENT;
    if (before == ABSENT)
        return false;
    look->objects->language->word_of(before, &word);
    release(look, before);
    return probe_is_secret_option(word.text, word.size);
}

static void format_item(const struct look *look, const struct place *place, struct value_text *key,
                        struct value_text *value)
{
    const struct language *language = look->objects->language;
    if (place->key == ABSENT)
        format_unsigned(key, place->index);
    else
        language->format_text(key, place->key, 1);
    if (place->value == ABSENT)
        return;
    if (place->is_secret || (place->key == ABSENT && follows_secret_option(look, place)))
        script_format_secret(language, value, place->value);
    else if (place->key == ABSENT)
        script_format_named(language, value, "", place->value);
    else
        script_format_entry(language, value, place->owner, place->key, place->value);
}

void place_record(const struct look *look, const struct place *place, unsigned flags)
{
    struct change change = change_of(look, place, flags);
    struct value_text key, value;
    value_text_start(&key);
    value_text_start(&value);
    probe_begin_words();
    if (!place->name) {
        format_item(look, place, &key, &value);
        change.name = (struct text){key.text, key.size};
    } else if (place->value != ABSENT && place->is_secret) {
        script_format_secret(look->objects->language, &value, place->value);
    } else if (place->value != ABSENT) {
        script_format_named(look->objects->language, &value,
                            place->name + strspn(place->name, "@$"), place->value);
    }
    probe_change(look->thread, &change, place->value == ABSENT ? NULL : &value);
}
