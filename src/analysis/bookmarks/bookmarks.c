/* The file has a JSON object on each line. */
#include "analysis/bookmarks/bookmarks.h"

#include "analysis/bookmarks/state.h"
#include "base/json_tree.h"
#include "base/unicode.h"
#include "query/call.h"

#include <inttypes.h>

enum {
    SAMPLED_CALLS = 64
};

static char *file_name(struct db *db)
{
    const struct summary *summary = db_summary(db);
    struct buffer facts = {0};
    buffer_printf(&facts, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, summary->origin,
                  summary->duration, summary->call_rows, summary->output_lines);
    for (size_t i = 0; i < summary->threads.count; i++)
        buffer_printf(&facts, " %s/%s", summary->threads.items[i].pid,
                      summary->threads.items[i].tid);
    struct call call;
    for (int64_t id = 1; query_call(db, id, &call); id += summary->call_rows / SAMPLED_CALLS + 1)
        buffer_printf(&facts, " %s %" PRId64 " %" PRId64, db_function(db, call.function)->name,
                      call.start, call.end);
    char *name = xformat("bookmarks/%016" PRIx64 ".jsonl", text_hash(buffer_text(&facts)));
    buffer_free(&facts);
    return name;
}

static int by_place(const void *a, const void *b)
{
    const struct bookmark *first = a, *second = b;
    return first->time != second->time   ? COMPARE(first->time, second->time)
           : first->call != second->call ? COMPARE(first->call, second->call)
                                         : COMPARE(first->line, second->line);
}

struct shelf {
    const struct summary *summary;
    char *name;
    const struct bookmark *changed;
};

static int64_t read_field(struct json_tree *tree, const char *key, int64_t most)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(tree->root, key);
    int64_t value = 0;
    if (!member || !parse_integer(json_origin(tree, member)->written, &value) || value < 0 ||
        value > most)
        json_mistake(tree, member ? member : tree->root,
                     "\"%s\" must be a whole number from 0 to %" PRId64, key, most);
    return value;
}

/* A note may be any value, and hold any character. */
static char *read_note(const struct json_tree *tree)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(tree->root, "note");
    struct buffer note = {0}, scratch = {0};
    if (member)
        utf8_add_valid(&note, json_unquote(json_origin(tree, member)->written, &scratch));
    buffer_free(&scratch);
    return buffer_string(&note);
}

static void read_entry(struct json_tree *tree, const struct summary *summary,
                       struct bookmark_list *list)
{
    struct bookmark bookmark;
    json_members(tree, tree->root, "a bookmark");
    bookmark.time = read_field(tree, "time_ns", summary->duration);
    bookmark.call = read_field(tree, "call_id", summary->call_rows);
    bookmark.line = read_field(tree, "line", summary->output_lines);
    if (failed(tree->error))
        return;
    bookmark.note = read_note(tree);
    *ARRAY_ADD(*list) = bookmark;
}

static bool parse(const struct shelf *shelf, struct text content, struct bookmark_list *list,
                  struct error *error)
{
    struct error cause = {0};
    struct json_tree tree = {.name = shelf->name, .error = &cause};
    content = text_after(content, text_starts(content, TEXT("\xef\xbb\xbf")) ? 3 : 0);
    while (!failed(&cause) && json_tree_next(&tree, &content, "bookmark"))
        read_entry(&tree, shelf->summary, list);
    sort_items(list->items, list->count, sizeof *list->items, by_place);
    return json_tree_close(&tree) ||
           FAIL(error,
                "tracetui/%s; mend or remove entry %zu of that file, in your state directory",
                cause.message, list->count + 1);
}

bool bookmarks_read(struct db *db, struct bookmark_list *list, struct error *error)
{
    struct shelf shelf = {db_summary(db), file_name(db), NULL};
    struct buffer content = {0};
    bookmarks_free(list);
    bool was_read = state_read(shelf.name, &content, error) &&
                    parse(&shelf, buffer_text(&content), list, error);
    buffer_free(&content);
    free(shelf.name);
    return was_read;
}

static void add_entry(struct buffer *content, const struct bookmark *bookmark)
{
    cJSON *entry = json_new_object();
    json_add_integer(entry, "time_ns", bookmark->time);
    json_add_integer(entry, "call_id", bookmark->call);
    json_add_integer(entry, "line", bookmark->line);
    struct buffer note = {0};
    utf8_add_valid(&note, text_of(bookmark->note));
    cJSON_AddStringToObject(entry, "note", buffer_string(&note));
    buffer_free(&note);
    json_add_line(content, entry);
}

static bool change(void *context, struct buffer *content, struct error *error)
{
    const struct shelf *shelf = context;
    struct bookmark_list list = {0};
    bool is_sound = parse(shelf, buffer_text(content), &list, error);
    content->size = 0;
    for (size_t i = 0; i < list.count; i++)
        if (by_place(&list.items[i], shelf->changed))
            add_entry(content, &list.items[i]);
    if (shelf->changed->note)
        add_entry(content, shelf->changed);
    bookmarks_free(&list);
    return is_sound;
}

bool bookmark_set(struct db *db, const struct bookmark *bookmark, struct error *error)
{
    struct shelf shelf = {db_summary(db), file_name(db), bookmark};
    bool was_set = db_error(db) ? FAIL(error, "%s", db_error(db))
                                : state_change(shelf.name, change, &shelf, error);
    free(shelf.name);
    return was_set;
}

const struct bookmark *bookmark_at(const struct bookmark_list *list, const struct bookmark *place)
{
    for (size_t i = 0; i < list->count; i++)
        if (!by_place(&list->items[i], place))
            return &list->items[i];
    return NULL;
}

void bookmarks_free(struct bookmark_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].note);
    free(list->items);
    *list = (struct bookmark_list){0};
}
