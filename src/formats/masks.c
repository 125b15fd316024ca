#include "formats/masks.h"

#include "base/demangle.h"
#include "base/map.h"
#include "probes/abi/filter.h"
#include "rules/rules.h"
#include "values/secret_search.h"

enum {
    LEAST_AHEAD = 32 << 10,
    MOST_AHEAD = 2 * LEAST_AHEAD,
    MOST_REMEMBERED = 1 << 16,
};

enum result_kind {
    RESULT_PLAIN = 1,
    RESULT_SECRET,
    RESULT_VARIABLE
};

struct masks {
    struct raw_control *control;
    struct secret_search search;
    struct buffer copies[MASKS_KEPT];
    size_t copy_count;
    struct buffer name;
    struct map result_kinds; /* by the hash of a function's name */
    struct map open_secrets; /* the calls that were given a secret's name, by thread and function */
};

struct masks *masks_new(const struct rules *rules)
{
    struct masks *masks = xcalloc(1, sizeof *masks);
    masks->control = rules_control(rules);
    search_open(&masks->search);
    filter_masker(masks->control, &masks->search.masker);
    return masks;
}

void masks_free(struct masks *masks)
{
    search_close(&masks->search);
    for (size_t i = 0; i < MASKS_KEPT; i++)
        buffer_free(&masks->copies[i]);
    buffer_free(&masks->name);
    map_free(&masks->result_kinds);
    map_free(&masks->open_secrets);
    free(masks->control);
    free(masks);
}

/* Of two that start together, the one that holds the other comes first. */
static int compare_places(const void *left, const void *right)
{
    const struct secret_place *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

static struct text copy_masked(struct masks *masks, struct text text)
{
    struct secret_search *search = &masks->search;
    struct buffer *copy = &masks->copies[masks->copy_count++ % MASKS_KEPT];
    const char *kept = text.data;
    copy->size = 0;
    sort_items(search->places.items, search->places.count, sizeof *search->places.items,
               compare_places);
    for (size_t i = 0; i < search->places.count; i++) {
        const struct secret_place *place = &search->places.items[i];
        if (!i || place->start > kept) {
            buffer_add(copy, text_between(kept, place->start));
            buffer_add(copy, place->is_json ? TEXT("\"" MASKED "\"") : TEXT(MASKED));
        }
        kept = MAX(kept, place->end);
    }
    buffer_add(copy, text_between(kept, text.data + text.size));
    search->places.count = 0;
    return buffer_text(copy);
}

static inline struct text without_found(struct masks *masks, struct text text)
{
    return masks->search.places.count ? copy_masked(masks, text) : text;
}

struct text mask_name(struct masks *masks, struct text name)
{
    if (name.size)
        search_name(&masks->search, name);
    return without_found(masks, name);
}

struct text mask_text(struct masks *masks, struct text text)
{
    if (text.size)
        search_text(&masks->search, text);
    return without_found(masks, text);
}

struct text mask_property(struct masks *masks, struct text key, struct text value)
{
    return masks_name(&masks->search.masker, key.data, key.size) ? TEXT(MASKED)
                                                                 : mask_text(masks, value);
}

struct text mask_command(struct masks *masks, struct text command)
{
    if (command.size)
        search_command(&masks->search, command);
    return without_found(masks, command);
}

struct text mask_source(struct masks *masks, struct text code)
{
    if (code.size)
        search_source(&masks->search, code);
    return without_found(masks, code);
}

/* Most results are numbers. */
struct text mask_json(struct masks *masks, struct text json)
{
    if (json.size && !is_digit(*json.data))
        search_json(&masks->search, json, false);
    return without_found(masks, json);
}

void mask_details(struct masks *masks, struct details *details)
{
    details->arguments = mask_json(masks, details->arguments);
    details->result = mask_json(masks, details->result);
    details->exception = mask_text(masks, details->exception);
}

static enum result_kind judge_result(struct masks *masks, struct text function)
{
    struct masker *masker = &masks->search.masker;
    const char *place = text_find(function, TEXT(" ("));
    function = demangle(place ? text_between(function.data, place) : function, &masks->name);
    if (name_gives_secret(&masker->names, function.data, function.size))
        return RESULT_SECRET;
    return text_ends(function, TEXT("getenv")) &&
                   !reveals_name(masker, "environ", strlen("environ"))
               ? RESULT_VARIABLE
               : RESULT_PLAIN;
}

static enum result_kind result_kind(struct masks *masks, struct text function)
{
    if (masks->result_kinds.count > MOST_REMEMBERED)
        map_clear(&masks->result_kinds);
    int64_t *kind = map_at(&masks->result_kinds, text_hash(function));
    if (!*kind)
        *kind = function.size ? judge_result(masks, function) : RESULT_PLAIN;
    return (enum result_kind) * kind;
}

static struct text mask_result(struct masks *masks, struct text function, struct text result,
                               bool is_secret)
{
    enum result_kind kind = is_secret ? RESULT_SECRET : result_kind(masks, function);
    bool is_string = text_starts(result, TEXT("\"'")) || text_starts(result, TEXT("\"\\\""));
    if (kind == RESULT_PLAIN || (kind == RESULT_VARIABLE && !is_string))
        return mask_json(masks, result);
    /* A short variable is a setting, and not to be masked wherever else it turns up. */
    if (kind == RESULT_VARIABLE && result.size < KNOWN_UNIQUE + strlen("\"''\""))
        return TEXT("\"" MASKED "\"");
    search_secret_json(&masks->search, result);
    return without_found(masks, result);
}

void mask_call(struct masks *masks, uint32_t thread, struct text function, struct details *details)
{
    bool is_secret =
        details->arguments.size && search_json(&masks->search, details->arguments, true);
    details->arguments = without_found(masks, details->arguments);
    if (is_secret || masks->open_secrets.count) {
        uint64_t key = text_hash(function) + thread;
        is_secret |= !details->arguments.size && map_get(&masks->open_secrets, key);
        if (is_secret && !details->result.size)
            *map_at(&masks->open_secrets, key) = 1;
        else if (map_get(&masks->open_secrets, key))
            map_remove(&masks->open_secrets, key);
    }
    if (details->result.size)
        details->result = mask_result(masks, function, details->result, is_secret);
    details->exception = mask_text(masks, details->exception);
}

struct text lines_ahead(struct input *input, int64_t *seen)
{
    int64_t here = input_offset(input, input->at);
    if (*seen - here >= LEAST_AHEAD)
        return NO_TEXT;
    input_need(input, MOST_AHEAD);
    struct text ahead = input_window(input);
    size_t skipped = (size_t)MAX(*seen - here, 0);
    ahead.size = MIN(ahead.size, MOST_AHEAD);
    ahead = text_after(ahead, skipped);
    const char *last = ahead.size ? memrchr(ahead.data, '\n', ahead.size) : NULL;
    ahead.size = last ? (size_t)(last + 1 - ahead.data) : ahead.size;
    *seen = here + (int64_t)(skipped + ahead.size);
    return last ? ahead : NO_TEXT;
}
