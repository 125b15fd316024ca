/* Values with their sources, and their fields and items. */

#include "analysis/variables/evaluate.h"

#include "base/units.h"
#include "base/words.h"
#include "query/values.h"
#include "values/value.h"

#include <strings.h>

struct route route_join(struct arena *arena, struct route first, struct route second)
{
    if (!first.count || !second.count)
        return first.count ? first : second;
    struct key *keys = arena_alloc(arena, first.count + second.count, sizeof *keys);
    memcpy(keys, first.keys, first.count * sizeof *keys);
    memcpy(keys + first.count, second.keys, second.count * sizeof *keys);
    return (struct route){keys, first.count + second.count};
}

struct route route_of_key(struct arena *arena, struct key key)
{
    struct key *kept = arena_alloc(arena, 1, sizeof *kept);
    *kept = key;
    return (struct route){kept, 1};
}

struct route route_of_index(struct arena *arena, int64_t index)
{
    return route_of_key(arena, (struct key){.name = arena_format(arena, "%lld", (long long)index)});
}

struct text route_text(struct arena *arena, struct route route)
{
    struct text text = TEXT("");
    for (size_t i = 0; i < route.count; i++)
        text = arena_format(arena,
                            route.keys[i].is_itself  ? "%s (key %.*s)"
                            : route.keys[i].is_field ? "%s.%.*s"
                                                     : "%s[%.*s]",
                            text.data, TEXT_ARGS(route.keys[i].name));
    return text;
}

struct held held_of_change(struct inquiry *inquiry, const struct change *change, struct point point)
{
    struct change_texts texts = {0};
    query_change_texts(inquiry->db, change, &texts);
    struct text spelling = texts.json.size ? buffer_text(&texts.value) : NO_TEXT;
    struct held held = {
        {arena_copy(&inquiry->arena, spelling), point_after(change), change->identity},
        point,
        .change = change->id};
    change_texts_free(&texts);
    return held;
}

struct held held_of_result(struct inquiry *inquiry, const struct call *call)
{
    struct values values = {0};
    struct point point = point_at_return(inquiry->db, call);
    struct held held = {
        {NO_TEXT, point, query_result_identity(inquiry->db, call)}, point, .call = call->id};
    query_values(inquiry->db, call->id, &values);
    if (values.result.size)
        held.value.spelling = arena_copy(
            &inquiry->arena, json_unquote(buffer_text(&values.result), &values.exception));
    values_free(&values);
    return held;
}

const struct argument *arguments_of(struct inquiry *inquiry, int64_t call, size_t *count)
{
    struct values values = {0};
    ARRAY(struct argument) list = {0};
    query_values(inquiry->db, call, &values);
    struct json json = json_over(buffer_text(&values.arguments));
    struct text key;
    for (json_open(&json, '{'); values.arguments.size && json_next_key(&json, &key);) {
        struct argument *argument = ARRAY_ADD(list);
        argument->name = arena_copy(&inquiry->arena, json_unescape(key, &values.result));
        argument->value =
            arena_copy(&inquiry->arena, json_unquote(json_take(&json), &values.result));
    }
    values_free(&values);
    *count = list.count;
    return *ARRAY_ADD(inquiry->arena.blocks) = list.items;
}

struct text argument_named(struct inquiry *inquiry, int64_t call, struct text name)
{
    size_t count;
    const struct argument *arguments = arguments_of(inquiry, call, &count);
    for (size_t i = 0; i < count; i++)
        if (text_equal(arguments[i].name, name))
            return arguments[i].value;
    return NO_TEXT;
}

struct text held_spelling(struct inquiry *inquiry, const struct held *held)
{
    if (!held->value.identity || !held->value.spelling.data)
        return held->value.spelling;
    struct buffer now = {0};
    add_contents(&now, inquiry->db, held->value, held->point);
    struct text spelling = arena_copy(&inquiry->arena, buffer_text(&now));
    buffer_free(&now);
    return spelling;
}

struct text field_in_any_case(struct inquiry *inquiry, const struct held *whole, struct text name)
{
    struct value_tree tree = {0};
    struct text spelling = held_spelling(inquiry, whole);
    const struct value_node *object =
        spelling.data ? value_parse(&tree, spelling, WHOLE_VALUE) : NULL;
    if (object)
        FOR_EACH_ITEM (item, object)
            if (name.size && item->key.size == name.size &&
                !strncasecmp(item->key.data, name.data, name.size))
                name = arena_copy(&inquiry->arena, item->key);
    value_tree_free(&tree);
    return name;
}

struct text recorded_key(struct inquiry *inquiry, int64_t identity, struct text key)
{
    struct text bare = value_unquoted(key);
    if (!identity || bare.size + 2 != key.size ||
        is_recorded(series_of_part(inquiry->db, identity, key)))
        return key;
    /* PowerShell's $table['total'] is $table.total. */
    if (bare.size && !is_digit(*bare.data) &&
        is_recorded(series_of_part(inquiry->db, identity, bare)))
        return bare;
    struct text other =
        arena_format(&inquiry->arena, *key.data == '"' ? "'%.*s'" : "\"%.*s\"", TEXT_ARGS(bare));
    return is_recorded(series_of_part(inquiry->db, identity, other)) ? other : key;
}

/* Brings the spelling up to the last change in place, and gives when that was. */
static struct point catch_up(struct inquiry *inquiry, struct held *whole)
{
    struct change moved;
    if (!query_in_place(inquiry->db, whole->value.identity, whole->point, &moved))
        return (struct point){0};
    if (!has_happened(&moved, whole->value.when))
        whole->value = held_of_change(inquiry, &moved, whole->point).value;
    return point_after(&moved);
}

int64_t length_of(struct inquiry *inquiry, struct held whole)
{
    struct value_tree tree = {0};
    catch_up(inquiry, &whole);
    const struct value_node *list =
        whole.value.spelling.data
            ? value_container(value_parse(&tree, whole.value.spelling, WHOLE_VALUE))
            : NULL;
    int64_t length = list && list->kind == VALUE_LIST
                         ? length_at(inquiry->db, whole.value, value_length(list), whole.point)
                         : -1;
    value_tree_free(&tree);
    return length;
}

bool is_string(struct text spelling)
{
    return value_unquoted(spelling).size < spelling.size;
}

/* Only where bytes are characters: before any escape or gap. */
static struct text character_at(struct arena *arena, struct text string, int64_t index)
{
    struct text inside = value_unquoted(string);
    size_t plain = 0;
    while (plain < inside.size && inside.data[plain] != '\\' && inside.data[plain] != '<' &&
           !(inside.data[plain] & 0x80))
        plain++;
    index += index < 0 && plain == inside.size ? (int64_t)plain : 0;
    if (inside.size + 2 != string.size || index < 0 || index >= (int64_t)plain)
        return NO_TEXT;
    return arena_format(arena, "%c%c%c", *string.data, inside.data[index], *string.data);
}

/* What the spelling shows at the key, or NO_TEXT. It also tells a field's position. */
static struct text shown_part(struct inquiry *inquiry, struct text spelling, struct key *key,
                              bool *is_list, bool *is_cut)
{
    struct value_tree tree = {0};
    const struct value_node *whole =
        spelling.data ? value_container(value_parse(&tree, spelling, WHOLE_VALUE)) : NULL;
    struct value_key sought = {KEY_NAME, .name = value_unquoted(key->name)};
    struct text shown = NO_TEXT;
    *is_list = whole && whole->kind == VALUE_LIST;
    if (!key->is_field && parse_integer(key->name, &sought.index))
        sought.kind = whole && whole->kind == VALUE_OBJECT ? KEY_POSITION : KEY_INDEX;
    else if (!key->is_field && sought.name.size < key->name.size)
        sought.kind = KEY_STRING;
    sought.name = text_after(sought.name, !key->is_field && has_shape(key->name, ":"));
    int position = 0;
    if (whole)
        FOR_EACH_ITEM (item, whole)
            key->position =
                ++position && text_equal(item->key, key->name) ? position : key->position;
    const struct value_node *part =
        whole ? value_find(&tree, spelling, (struct value_path){&sought, 1}) : NULL;
    *is_cut = part && part->kind == VALUE_CUT;
    if (part && part->text.size && part->kind != VALUE_CUT)
        shown = arena_copy(&inquiry->arena, part->text);
    value_tree_free(&tree);
    return shown;
}

static bool is_earlier(struct point a, struct point b)
{
    return a.time != b.time ? a.time < b.time : a.change < b.change;
}

/* A map keeps the key that it was first given. That may have been before any that was recorded. */
static struct held held_key(struct inquiry *inquiry, struct held whole, struct key key)
{
    struct series stores = series_of_part(inquiry->db, whole.value.identity, key.name).set;
    struct change first;
    bool is_list, is_cut;
    bool is_shown = shown_part(inquiry, whole.value.spelling, &key, &is_list, &is_cut).data;
    struct held held = whole;
    if (whole.value.identity && series_at(inquiry->db, stores, 0, &first) &&
        has_happened(&first, whole.point) &&
        (!is_shown || has_happened(&first, whole.value.when))) {
        held = held_of_change(inquiry, &first, whole.point);
        held.is_guess = whole.is_guess || is_shown || is_cut;
    } else if (!is_shown && !held.moved.identity && catch_up(inquiry, &whole).change) {
        held.moved.identity = whole.value.identity;
        held.moved.keys = whole.route.count;
    }
    held.value = (struct spelled){key.name, .when = held.value.when};
    held.route = route_join(&inquiry->arena, held.route, route_of_key(&inquiry->arena, key));
    return held;
}

struct held held_part(struct inquiry *inquiry, struct held whole, struct key key)
{
    if (key.is_itself)
        return held_key(inquiry, whole, key);
    int64_t identity = whole.value.identity, index, length;
    struct point moved = catch_up(inquiry, &whole);
    if (!key.is_field && parse_integer(key.name, &index) && index < 0 &&
        (length = length_of(inquiry, whole)) >= -index)
        key = *route_of_index(&inquiry->arena, length + index).keys;
    key.name = recorded_key(inquiry, identity, key.name);
    bool is_list, is_cut;
    struct text shown = shown_part(inquiry, whole.value.spelling, &key, &is_list, &is_cut);
    if (!key.is_field && is_string(whole.value.spelling) && parse_integer(key.name, &index))
        shown = character_at(&inquiry->arena, whole.value.spelling, index);
    struct held part = whole;
    part.is_cut = whole.value.spelling.data ? is_cut : whole.is_cut;
    part.value = (struct spelled){shown, whole.value.when, 0};
    part.route = route_join(&inquiry->arena, whole.route, route_of_key(&inquiry->arena, key));

    struct change change;
    if (query_part(inquiry->db, identity, key.name, whole.point, &change)) {
        struct held set = held_of_change(inquiry, &change, whole.point);
        bool is_newest = !is_earlier(set.value.when, whole.value.when);
        bool may_have_moved = is_earlier(set.value.when, moved) && (is_list || shown.data);
        bool agrees = shown.data ? text_equal(shown, set.value.spelling) : !may_have_moved;
        if (is_newest || agrees || (change.identity && !may_have_moved)) {
            if (!is_newest && shown.data)
                set.value = (struct spelled){shown, whole.value.when, change.identity};
            set.is_guess = whole.is_guess;
            if (!(change.flags & CHANGE_SEEN))
                return set;
            part.value = set.value;
        }
    }
    if (!part.moved.identity && moved.change) {
        part.moved.identity = identity;
        part.moved.keys = whole.route.count;
        part.moved.item = part.value;
    }
    return part;
}
