#include "analysis/variables/contents.h"

#include "base/map.h"
#include "base/units.h"
#include "base/words.h"
#include "values/bounds.h"
#include "values/value.h"

enum {
    MOST_NEW_PARTS = 2 * ITEMS_MOST,
    MOST_FIRST_STORES = 4 * MOST_NEW_PARTS,
    MOST_VARIABLES = 500,
    MOST_LINES_TO_FIRST_GLOBAL = 50
};

/* One container being spelled anew. */
struct respelling {
    struct db *db;
    struct spelled object;
    struct point point;
    int depth;
    struct buffer *out;
    int64_t shown;
    struct text separator, joiner; /* between items, and between a key and its value */
};

static void add_nested(struct buffer *out, struct db *db, struct spelled object, struct point point,
                       int depth);

static bool is_newer(const struct change *change, struct spelled object)
{
    return !has_happened(change, object.when);
}

static bool query_item(struct db *db, int64_t identity, int64_t index, struct point point,
                       struct change *item)
{
    struct buffer key = {0};
    add_decimal(&key, index, 0);
    bool exists = query_part(db, identity, buffer_text(&key), point, item);
    buffer_free(&key);
    return exists;
}

/* Items that were appended since have consecutive indexes. */
int64_t length_at(struct db *db, struct spelled list, int64_t length, struct point point)
{
    struct change item;
    bool is_growing = true;
    /* The latest store is most often of the last item, which spares the search. */
    if (length >= 0 && series_last(db, series_altered(db, list.identity), point, &item) &&
        is_newer(&item, list)) {
        struct change_texts texts = {0};
        int64_t index;
        query_change_texts(db, &item, &texts);
        if (parse_integer(buffer_text(&texts.name), &index) && index < INT32_MAX)
            length = MAX(length, index + 1);
        change_texts_free(&texts);
    }
    for (int64_t step = 1; step && length >= 0; step = is_growing ? step * 2 : step / 2) {
        bool exists = step < INT32_MAX &&
                      query_item(db, list.identity, length + step - 1, point, &item) &&
                      is_newer(&item, list);
        length += exists ? step : 0;
        is_growing &= exists;
    }
    return length;
}

/* `before` is the item's key and what joins it to the value; `part` is NULL if none was recorded.
 */
static void add_item(struct respelling *self, struct text before, struct text shown,
                     const struct change *part)
{
    struct change_texts texts = {0};
    struct spelled value = {shown, self->object.when, part ? part->identity : 0};
    if (part && is_newer(part, self->object)) {
        query_change_texts(self->db, part, &texts);
        value = (struct spelled){buffer_text(&texts.value), point_after(part), part->identity};
    }
    if (value.spelling.size) {
        buffer_add(self->out, self->shown++ ? self->separator : NO_TEXT);
        buffer_add(self->out, before);
        add_nested(self->out, self->db, value, self->point, self->depth + 1);
    }
    change_texts_free(&texts);
}

static const char *item_start(const struct value_node *item)
{
    return item->key.data ? item->key.data : item->text.data;
}

static void add_list_items(struct respelling *self, const struct value_node *list)
{
    struct change item, moved;
    bool was_moved = query_in_place(self->db, self->object.identity, self->point, &moved);
    int64_t length = length_at(self->db, self->object, value_length(list), self->point), index = 0;
    const struct value_node *old = list + 1, *end = list + list->size;
    for (; index < MIN(length, ITEMS_MOST); index++) {
        bool is_shown = old < end && !value_is_rest(old);
        bool is_known = query_item(self->db, self->object.identity, index, self->point, &item) &&
                        !(was_moved && has_happened(&item, point_before(&moved)));
        if (!is_shown && !(is_known && is_newer(&item, self->object)))
            break;
        add_item(self, NO_TEXT, is_shown ? old->text : NO_TEXT, is_known ? &item : NULL);
        old += is_shown ? old->size : 0;
    }
    if (index < length)
        buffer_printf(self->out, "%.*s" ELLIPSIS " %lld more",
                      TEXT_ARGS(index ? self->separator : NO_TEXT), (long long)(length - index));
}

static bool has_key(const struct value_node *container, struct text key)
{
    FOR_EACH_ITEM (item, container)
        if (text_equal(item->key, key))
            return true;
    return false;
}

/* The first stores since the spelling name the parts of a map that grows, however large it gets.
 * Where the same few are stored again and again, it is quicker to go by their names. */
static void list_new_parts(struct respelling *self, struct changes *parts)
{
    struct db *db = self->db;
    struct series stores = series_altered(db, self->object.identity);
    int64_t first = series_count_until(db, stores, self->object.when),
            end = series_count_until(db, stores, self->point);
    struct change_texts texts = {0};
    struct map names = {0};
    struct change store;
    for (int64_t i = first; i < MIN(end, first + MOST_FIRST_STORES) &&
                            parts->count < MOST_NEW_PARTS && series_at(db, stores, i, &store);
         i++) {
        query_change_texts(db, &store, &texts);
        if (!(*map_at(&names, text_hash(buffer_text(&texts.name))))++ &&
            query_part(db, self->object.identity, buffer_text(&texts.name), self->point, &store))
            *ARRAY_ADD(*parts) = store;
    }
    if (end > first + MOST_FIRST_STORES && parts->count < MOST_NEW_PARTS)
        query_parts(db, self->object.identity, self->point, MOST_NEW_PARTS, parts);
    change_texts_free(&texts);
    map_free(&names);
}

/* Gives whether there were more than can be shown. */
static bool add_new_parts(struct respelling *self, const struct value_node *container)
{
    struct changes parts = {0};
    struct change_texts texts = {0};
    bool has_more = false;
    list_new_parts(self, &parts);
    for (size_t i = 0; i < parts.count && !has_more; i++) {
        query_change_texts(self->db, &parts.items[i], &texts);
        if (!is_newer(&parts.items[i], self->object) ||
            has_key(container, buffer_text(&texts.name)))
            continue;
        has_more = self->shown == ITEMS_MOST;
        buffer_add(&texts.name, self->joiner);
        if (!has_more)
            add_item(self, buffer_text(&texts.name), NO_TEXT, &parts.items[i]);
    }
    change_texts_free(&texts);
    free(parts.items);
    return has_more || parts.count == MOST_NEW_PARTS;
}

static void add_keyed_items(struct respelling *self, const struct value_node *container)
{
    struct change part;
    struct text rest = NO_TEXT;
    FOR_EACH_ITEM (item, container) {
        if (value_is_rest(item)) {
            rest = item->text;
            break;
        }
        if (item->key.data)
            self->joiner = text_between(item->key.data + item->key.size, item->text.data);
        add_item(self, text_between(item_start(item), item->text.data), item->text,
                 query_part(self->db, self->object.identity, item->key, self->point, &part) ? &part
                                                                                            : NULL);
    }
    /* Whether a key is new, or one of those left out, cannot be told. */
    bool was_altered = series_last(self->db, series_altered(self->db, self->object.identity),
                                   self->point, &part) &&
                       is_newer(&part, self->object);
    if (was_altered && (rest.data || add_new_parts(self, container)))
        rest = TEXT(ELLIPSIS);
    buffer_add(self->out, rest.data && self->shown ? self->separator : NO_TEXT);
    buffer_add(self->out, rest);
}

static void respell(struct respelling *self, const struct value_node *container)
{
    struct text all = self->object.spelling;
    const char *close = container->text.data + container->text.size - 1;
    bool is_powershell = text_starts(container->text, TEXT("@{")) ||
                         (has_shape(container->text, "[") && *close == '}');
    self->separator = is_powershell ? TEXT("; ") : TEXT(", ");
    self->joiner = is_powershell || *close == '>' ? TEXT("=") : TEXT(": ");
    buffer_add(self->out,
               text_between(all.data, container->size > 1 ? item_start(container + 1) : close));
    size_t opened = self->out->size;
    buffer_repeat(self->out, ' ', *close == '>' && container->size == 1);
    (container->kind == VALUE_LIST ? add_list_items : add_keyed_items)(self, container);
    self->out->size = self->shown || container->size > 1 ? self->out->size : opened;
    /* Python's tuple of one. */
    buffer_repeat(self->out, ',', container->size > 1 && close[-1] == ',');
    buffer_add(self->out, text_between(close, all.data + all.size));
}

static void add_nested(struct buffer *out, struct db *db, struct spelled object, struct point point,
                       int depth)
{
    struct change whole;
    struct change_texts texts = {0};
    struct value_tree tree = {0};
    const struct value_node *container = NULL;
    if (query_in_place(db, object.identity, point, &whole) && is_newer(&whole, object)) {
        query_change_texts(db, &whole, &texts);
        object = (struct spelled){buffer_text(&texts.value), point_after(&whole), object.identity};
    }
    if (object.identity && depth < NESTING_MOST && query_has_parts(db, object.identity))
        container = value_container(value_parse(&tree, object.spelling, WHOLE_VALUE));
    if (container && value_length(container) >= 0)
        respell(&(struct respelling){db, object, point, depth, .out = out}, container);
    else
        buffer_add(out, object.spelling);
    value_tree_free(&tree);
    change_texts_free(&texts);
}

void add_contents(struct buffer *out, struct db *db, struct spelled object, struct point point)
{
    add_nested(out, db, object, point, 0);
}

void add_value_at(struct buffer *out, struct db *db, const struct change *change,
                  struct point point)
{
    struct change_texts texts = {0};
    query_change_texts(db, change, &texts);
    add_contents(out, db,
                 (struct spelled){buffer_text(&texts.value), point_after(change), change->identity},
                 point);
    change_texts_free(&texts);
}

bool is_code(struct text spelling)
{
    return has_shape(spelling, "<") && is_listed(leading_word(text_after(spelling, 1)),
                                                 "function class module built bound method");
}

/* The module whose top level the call runs, by the first global that it sets; or 0. */
static int64_t module_of(struct db *db, int64_t id)
{
    struct call call;
    struct change change;
    struct hit hit;
    if (!query_call(db, id, &call) || strcmp(db_function(db, call.function)->name, "<module>"))
        return 0;
    struct changes set = {0};
    int64_t first = query_first_hit_after(db, &call);
    for (int i = 0; i < MOST_LINES_TO_FIRST_GLOBAL && !set.count && query_hit(db, first + i, &hit);
         i++)
        if (hit.call == id)
            query_changes_of_hit(db, &hit, 1, &set);
    change = set.count ? *set.items : (struct change){0};
    free(set.items);
    return change.kind == VARIABLE_GLOBAL ? change.owner : 0;
}

static void forget_variables(struct variables *list)
{
    for (; list->count; list->count--) {
        free(ARRAY_LAST(*list)->name);
        free(ARRAY_LAST(*list)->value);
    }
}

void frame_variables(struct db *db, int64_t call, struct point point, struct variables *list)
{
    struct changes changes = {0};
    struct change_texts texts = {0};
    int64_t module = module_of(db, call);
    forget_variables(list);
    if (module)
        query_parts(db, module, point, MOST_VARIABLES, &changes);
    else
        query_locals(db, call, point, MOST_VARIABLES, &changes);
    for (size_t i = 0; i < changes.count; i++) {
        struct buffer value = {0};
        query_change_texts(db, &changes.items[i], &texts);
        if (!texts.json.size)
            continue;
        add_value_at(&value, db, &changes.items[i], point);
        *ARRAY_ADD(*list) = (struct variable){changes.items[i], text_copy(buffer_text(&texts.name)),
                                              buffer_string(&value)};
    }
    change_texts_free(&texts);
    free(changes.items);
}

void variables_free(struct variables *list)
{
    forget_variables(list);
    free(list->items);
    *list = (struct variables){0};
}
