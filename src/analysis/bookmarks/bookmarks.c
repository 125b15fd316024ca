/* The file has a JSON object on each line. */
#include "analysis/bookmarks/bookmarks.h"

#include "analysis/bookmarks/state.h"
#include "base/json.h"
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

static bool read_field(struct text object, const char *key, int64_t most, int64_t *value)
{
    return parse_integer(json_member(object, text_of(key)), value) && *value >= 0 && *value <= most;
}

struct shelf {
    const struct summary *summary;
    char *name;
    const struct bookmark *changed;
};

static bool parse(const struct shelf *shelf, struct text content, struct bookmark_list *list,
                  struct error *error)
{
    struct buffer scratch = {0};
    struct json json =
        json_over(text_after(content, text_starts(content, TEXT("\xef\xbb\xbf")) ? 3 : 0));
    while (!failed(error) && json_peek(&json)) {
        struct text object = json_take(&json);
        struct bookmark bookmark = {0};
        struct buffer note = {0};
        if (json_is(object, '{') &&
            read_field(object, "time_ns", shelf->summary->duration, &bookmark.time) &&
            read_field(object, "call_id", shelf->summary->call_rows, &bookmark.call) &&
            read_field(object, "line", shelf->summary->output_lines, &bookmark.line)) {
            utf8_add_valid(&note, json_unquote(json_member(object, TEXT("note")), &scratch));
            bookmark.note = buffer_string(&note);
            *ARRAY_ADD(*list) = bookmark;
        } else {
            error_set(
                error,
                "entry %zu of tracetui/%s in your state directory is damaged; mend or remove it",
                list->count + 1, shelf->name);
        }
    }
    buffer_free(&scratch);
    sort_items(list->items, list->count, sizeof *list->items, by_place);
    return !failed(error);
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
    buffer_printf(content,
                  "{\"time_ns\": %" PRId64 ", \"call_id\": %" PRId64 ", \"line\": %" PRId64
                  ", \"note\": ",
                  bookmark->time, bookmark->call, bookmark->line);
    json_add_string(content, text_of(bookmark->note));
    buffer_add(content, TEXT("}\n"));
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
