#include "cli/investigate.h"

#include "analysis/bookmarks/bookmarks.h"

static const struct option_spec option_add = {"add", 0, "NOTE",
                                              "set a bookmark, with --call, --line or --time"};
static const struct option_spec option_remove = {"remove", 0, "N",
                                                 "remove the one with this number"};

static int add(struct question *question, const char *note, struct error *error)
{
    struct spot spot;
    int status = read_place(question, &spot);
    if (!status)
        bookmark_set(question->db,
                     &(struct bookmark){spot.time, spot.call, spot.line, (char *)note}, error);
    return status;
}

static void print_all(struct question *question, const struct bookmark_list *list)
{
    static const struct column columns[] = {
        {"bookmark", "number", true}, {"call_id", "call", true},   {"time_ns", "time", true},
        {"line", "line", true},       {"thread", "thread", false}, {"function", "function", false},
        {"note", "note", false}};
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (size_t i = 0; i < list->count && wants_rows(question); i++) {
        const struct bookmark *bookmark = &list->items[i];
        cell_integer(&question->table, (int64_t)i + 1);
        cell_id(question, bookmark->call);
        cell_moment(question, bookmark->time);
        cell_id(question, bookmark->line);
        cells_of_call(question, bookmark->call, 0, false);
        cell_string(&question->table, bookmark->note);
    }
    table_close(&question->table);
}

static void remove_one(struct db *db, const struct bookmark_list *list, size_t number,
                       struct error *error)
{
    if (number > list->count) {
        error_set(error, "%s: there is no bookmark %zu", db_name(db), number);
        return;
    }
    struct bookmark place = list->items[number - 1];
    place.note = NULL;
    bookmark_set(db, &place, error);
}

static int answer(struct question *question)
{
    const char *note = option_value(question->invocation, &option_add);
    struct bookmark_list list = {0};
    struct error error = {0};
    int64_t removed = 0;
    if (!read_count(question->invocation, &option_remove, 1, &removed))
        return EXIT_USAGE;
    int status = note ? add(question, note, &error) : EXIT_SUCCESS;
    if (!note && bookmarks_read(question->db, &list, &error)) {
        if (removed)
            remove_one(question->db, &list, (size_t)removed, &error);
        else
            print_all(question, &list);
    }
    bookmarks_free(&list);
    if (failed(&error))
        tell("%s", error.message);
    return failed(&error) ? EXIT_FAILURE : status;
}

static int run(const struct invocation *invocation)
{
    bool adds = option_given(invocation, &option_add);
    if (adds && option_given(invocation, &option_remove))
        return usage_error(invocation, "give only one of --add and --remove");
    if (!adds && place_is_given(invocation))
        return usage_error(invocation, "--call, --line and --time go with --add");
    return ask(invocation, 1, answer);
}

const struct command command_bookmarks = {
    .name = "bookmarks",
    .operands = "DB",
    .summary = "List, add or remove a trace's bookmarks; the trace is not changed",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_add, PLACE_OPTIONS, &option_thread, &option_remove, &option_limit,
                       &option_format),
    .run = run,
};
