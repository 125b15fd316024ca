/* `change_index` holds lists of changes, sorted so that those of one variable are a range of its
 * rows, in order of time. Every question here is a binary search for the end of such a range. */

#include "query/variables.h"

#include "query/internal.h"
#include "schema/layout.h"

enum {
    SOUGHT_LIST,
    SOUGHT_NAME,
    SOUGHT_TIME,
    SOUGHT_CHANGE,
    SOUGHT_FIELDS
};

/* How many changes of a global's namesakes, in other modules or processes, are passed over. */
enum {
    MOST_NAMESAKES = 10000
};

#define TRACE_START ((struct point){0, 0})

static bool read_listed(struct db *db, int64_t id, int64_t listed[LISTED_COLUMNS])
{
    struct record record;
    return id >= 1 && id <= db->last_listed && btree_row(db, &db->change_index, id, &record) &&
           (record_integers(&record, listed, LISTED_COLUMNS) == LISTED_COLUMNS ||
            db_damaged(db, "a change is cut short"));
}

/* Fills in all of the key but its list. */
static bool read_key(struct db *db, int64_t change, int64_t key[SOUGHT_FIELDS])
{
    int64_t row[CHANGE_ROW_INTEGERS];
    struct record record;
    if (!change_record(db, change, row, &record))
        return db_damaged(db, "a change is missing");
    struct text name = record_bytes(&record);
    key[SOUGHT_NAME] = is_grouped_by_name(key[SOUGHT_LIST])
                           ? name_order(name.data, name.size, row[CHANGE_ROW_FLAGS])
                           : 0;
    key[SOUGHT_TIME] = row[CHANGE_ROW_TIME];
    key[SOUGHT_CHANGE] = change;
    return true;
}

static bool is_listed_before(struct db *db, int64_t id, const int64_t *sought)
{
    int64_t listed[LISTED_COLUMNS], key[SOUGHT_FIELDS] = {sought[SOUGHT_LIST]};
    if (!read_listed(db, id, listed))
        return false;
    if (listed[LISTED_LIST] != sought[SOUGHT_LIST])
        return listed[LISTED_LIST] < sought[SOUGHT_LIST];
    if (!read_key(db, listed[LISTED_CHANGE], key))
        return false;
    int field = SOUGHT_NAME;
    while (field < SOUGHT_CHANGE && key[field] == sought[field])
        field++;
    return key[field] < sought[field];
}

static int64_t seek(struct db *db, int64_t list, int64_t name, struct point point)
{
    return first_not_before(db, 1, db->last_listed + 1, &db->recent_listed, is_listed_before,
                            (int64_t[]){list, name, point.time, point.change});
}

static struct series series_in(struct db *db, int64_t list, int64_t name)
{
    int64_t first = seek(db, list, name, TRACE_START);
    return (struct series){first, MAX(seek(db, list, name, TRACE_END) - first, 0)};
}

bool series_at(struct db *db, struct series series, int64_t index, struct change *change)
{
    int64_t listed[LISTED_COLUMNS];
    return index >= 0 && index < series.count && read_listed(db, series.first + index, listed) &&
           query_change(db, listed[LISTED_CHANGE], change);
}

static bool is_past(struct db *db, int64_t id, const int64_t *point)
{
    struct change change;
    return series_at(db, (struct series){id, 1}, 0, &change) &&
           has_happened(&change, (struct point){point[0], point[1]});
}

int64_t series_count_until(struct db *db, struct series series, struct point point)
{
    return first_not_before(db, series.first, series.first + series.count, &db->recent_listed,
                            is_past, (int64_t[]){point.time, point.change}) -
           series.first;
}

bool series_last(struct db *db, struct series series, struct point point, struct change *change)
{
    return series_at(db, series, series_count_until(db, series, point) - 1, change);
}

bool changes_agree(struct db *db, const struct change *a, const struct change *b)
{
    if (a->identity || b->identity)
        return a->identity == b->identity;
    struct change_texts first = {0}, second = {0};
    query_change_texts(db, a, &first);
    query_change_texts(db, b, &second);
    bool agree = text_equal(buffer_text(&first.json), buffer_text(&second.json));
    change_texts_free(&first);
    change_texts_free(&second);
    return agree;
}

static struct variable_series both_series(struct db *db, int64_t key, int64_t name)
{
    return (struct variable_series){series_in(db, key, name & ~1), series_in(db, key, name | 1)};
}

static bool latest_of(struct db *db, struct variable_series series, struct point point,
                      struct change *change)
{
    struct change seen;
    bool was_set = series_last(db, series.set, point, change);
    if (!series_last(db, series.seen, point, &seen))
        return was_set;
    if (!was_set ||
        (has_happened(change, point_before(&seen)) && !changes_agree(db, change, &seen)))
        *change = seen;
    return true;
}

int64_t query_frame_identity(struct db *db, int64_t call)
{
    struct change frame;
    return series_at(db, series_in(db, list_key(LIST_FRAME, call), 0), 0, &frame) ? frame.identity
                                                                                  : 0;
}

static int64_t frame_of(struct db *db, int64_t call)
{
    int64_t identity = query_frame_identity(db, call);
    return identity ? list_key(LIST_PARTS, identity) : list_key(LIST_LOCALS, call);
}

static int64_t order_of(struct text name)
{
    return name_order(name.data, name.size, 0);
}

static int64_t order_of_change(struct db *db, int64_t id)
{
    int64_t key[SOUGHT_FIELDS] = {LIST_NAMED};
    read_key(db, id, key);
    return key[SOUGHT_NAME];
}

struct variable_series series_named(struct db *db, struct text name)
{
    return both_series(db, list_key(LIST_NAMED, 0), order_of(name));
}

struct variable_series series_named_loosely(struct db *db, struct text name)
{
    struct variable_series series = series_named(db, name);
    for (const char *sigil = "@$"; *sigil && name.size && !is_recorded(series); sigil++) {
        char *with = xformat("%c%.*s", *sigil, TEXT_ARGS(name));
        series = series_named(db, *name.data == *sigil ? text_after(name, 1) : text_of(with));
        free(with);
    }
    return series;
}

struct variable_series series_of(struct db *db, const struct change *change)
{
    int64_t key = change->owner                    ? list_key(LIST_PARTS, change->owner)
                  : change->kind == VARIABLE_LOCAL ? frame_of(db, change->call)
                                                   : list_key(LIST_NAMED, VARIABLE_GLOBAL);
    return both_series(db, key, order_of_change(db, change->id));
}

struct variable_series series_of_part(struct db *db, int64_t identity, struct text name)
{
    return both_series(db, list_key(LIST_PARTS, identity), order_of(name));
}

struct series series_in_place(struct db *db, int64_t identity)
{
    return identity ? series_in(db, list_key(LIST_IN_PLACE, identity), 0) : (struct series){0};
}

struct series series_altered(struct db *db, int64_t identity)
{
    return identity ? series_in(db, list_key(LIST_ALTERED, identity), 0) : (struct series){0};
}

/* Another frame may have set it since. */
static void catch_up(struct db *db, struct point point, struct change *change)
{
    if (change->owner)
        latest_of(db, series_of(db, change), point, change);
}

bool query_local(struct db *db, int64_t call, struct text name, struct point point,
                 struct change *change)
{
    if (!latest_of(db, both_series(db, frame_of(db, call), order_of(name)), point, change))
        return false;
    catch_up(db, point, change);
    return true;
}

static const char *process_of(struct db *db, uint32_t lane)
{
    return db_thread(db, db_lane(db, lane)->thread)->pid;
}

static bool is_powershell(const char *file)
{
    return text_ends(text_of(file), TEXT(".ps1")) || text_ends(text_of(file), TEXT(".psm1"));
}

/* 0 for the global of another module; 1 for that of another process, which a child may have from
 * its parent, or of another of PowerShell's files, which may share a scope; else 2. Ruby's globals
 * belong to no module. */
static int closeness(struct db *db, const struct call *call, const struct change *change)
{
    const char *file = db_function(db, call->function)->file,
               *set_in = query_position(db, change->position).file;
    bool is_of_module = !change->owner || (file && set_in && !strcmp(file, set_in));
    if (is_of_module)
        return 1 + !strcmp(process_of(db, call->lane), process_of(db, change->lane));
    return file && is_powershell(file) && set_in && is_powershell(set_in);
}

static bool closest_global(struct db *db, const struct call *call, struct series series,
                           struct point point, struct change *change)
{
    int64_t end = series_count_until(db, series, point);
    struct change other;
    int best = 0;
    for (int64_t i = 1; best < 2 && i <= MOST_NAMESAKES && series_at(db, series, end - i, &other);
         i++) {
        int score = call->id ? closeness(db, call, &other) : 2;
        if (score > best) {
            best = score;
            *change = other;
        }
    }
    return best;
}

bool query_global(struct db *db, int64_t id, struct text name, struct point point,
                  struct change *change)
{
    struct variable_series series =
        both_series(db, list_key(LIST_NAMED, VARIABLE_GLOBAL), order_of(name));
    struct call call = {0};
    query_call(db, id, &call);
    if (!closest_global(db, &call, series.set, point, change) &&
        !closest_global(db, &call, series.seen, point, change))
        return false;
    catch_up(db, point, change);
    return true;
}

bool query_part(struct db *db, int64_t identity, struct text name, struct point point,
                struct change *change)
{
    return identity && latest_of(db, series_of_part(db, identity, name), point, change);
}

bool query_has_parts(struct db *db, int64_t identity)
{
    int64_t key = list_key(LIST_PARTS, identity), listed[LISTED_COLUMNS];
    return read_listed(db, seek(db, key, 0, TRACE_START), listed) && listed[LISTED_LIST] == key;
}

bool query_in_place(struct db *db, int64_t identity, struct point point, struct change *change)
{
    return series_last(db, series_in_place(db, identity), point, change);
}

struct first_set {
    int64_t id;
    struct change last;
};

static int by_first_set(const void *a, const void *b)
{
    return COMPARE(((const struct first_set *)a)->id, ((const struct first_set *)b)->id);
}

/* Goes from name to name. Those that were not set by then count towards a bound too. */
static void list_held(struct db *db, int64_t key, struct point point, size_t most,
                      struct changes *list)
{
    enum {
        MOST_NAMES = 1000
    };
    ARRAY(struct first_set) found = {0};
    int64_t id = seek(db, key, 0, TRACE_START), listed[LISTED_COLUMNS];
    for (int names = 0; names < MOST_NAMES && found.count < most && read_listed(db, id, listed) &&
                        listed[LISTED_LIST] == key;
         names++) {
        int64_t name = order_of_change(db, listed[LISTED_CHANGE]);
        struct variable_series series = both_series(db, key, name);
        struct change first, last;
        if (latest_of(db, series, point, &last) &&
            series_at(db, series.set.count ? series.set : series.seen, 0, &first))
            *ARRAY_ADD(found) = (struct first_set){first.id, last};
        id = series.seen.first + series.seen.count;
    }
    sort_items(found.items, found.count, sizeof *found.items, by_first_set);
    list->count = 0;
    for (size_t i = 0; i < found.count; i++)
        *ARRAY_ADD(*list) = found.items[i].last;
    free(found.items);
}

void query_locals(struct db *db, int64_t call, struct point point, size_t most,
                  struct changes *list)
{
    list_held(db, frame_of(db, call), point, most, list);
    for (size_t i = 0; i < list->count; i++)
        catch_up(db, point, &list->items[i]);
}

void query_parts(struct db *db, int64_t identity, struct point point, size_t most,
                 struct changes *list)
{
    list_held(db, list_key(LIST_PARTS, identity), point, most, list);
}
