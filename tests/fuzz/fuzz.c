/* libFuzzer's entry. $FUZZ_TARGET picks the parser; what it accepts is then stored and queried.
 */

#include "base/files.h"
#include "base/unicode.h"
#include "console/console.h"
#include "formats/format.h"
#include "formats/log.h"
#include "investigate/condition.h"
#include "lens/lens.h"
#include "query/lines.h"
#include "query/moments.h"
#include "query/output.h"
#include "query/runs.h"
#include "query/search.h"
#include "query/totals.h"
#include "query/tree.h"
#include "query/values.h"
#include "record/rules.h"
#include "store/store.h"

#include <assert.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    SOME = 40,
    COLUMNS = 30,
    DEPTHS = 4
};

static char *directory, *input_path, *db_path;
/* Writing a database takes far longer than parsing, so only some inputs go that far. */
static bool is_stored;

static void write_file(const char *path, struct text content)
{
    FILE *file = fopen(path, "we");
    if (file) {
        fwrite(content.data, 1, content.size, file);
        fclose(file);
    }
}

static bool look_at_call(void *context, const struct call *call)
{
    struct db *db = context;
    struct buffer text = {0};
    struct call other;
    add_signature(&text, db, call, SOME);
    query_repeat(db, call);
    query_last_child(db, call, &other);
    query_line_of_call(db, call);
    query_run_of_call(db, call->id);
    buffer_free(&text);
    return call->id < SOME;
}

static void look_at_scope(struct db *db, struct scope scope)
{
    struct totals_list totals = {0};
    struct source_line_list lines = {0};
    struct tree tree, callers;
    struct call call;
    query_totals(db, &scope, INT64_MAX, &totals);
    totals_sort(db, &totals, ORDER_NAME, scope.measure);
    query_tree(db, &scope, &tree);
    tree_slowest_call(db, &scope, &tree, (uint32_t)tree.nodes.count - 1, &call);
    tree_invert(db, &tree, NULL, &callers);
    tree_expand(&callers, (uint32_t)callers.nodes.count - 1);
    query_calls(db, &scope, look_at_call, db);
    query_lines(db, &scope, NULL, &lines);
    tree_free(&callers);
    tree_free(&tree);
    free(totals.items);
    free(lines.items);
}

static void look_at_moments(struct db *db)
{
    const struct summary *summary = db_summary(db);
    struct viewport viewport = {0, summary->duration + 1, COLUMNS};
    struct cell cells[DEPTHS * COLUMNS];
    int64_t marks[COLUMNS];
    struct output_line line = {0};
    struct instant instant = {0};
    struct run run = {0};
    struct hit hit;
    query_activity(db, &WHOLE_TRACE, &viewport, marks);
    for (uint32_t id = 1; id <= SOME; id++) {
        if (id <= summary->lanes.count) {
            query_timeline(db, id, &viewport, 0, DEPTHS, cells);
            query_instant_marks(db, id, &viewport, marks);
        }
        query_line(db, id, &line);
        query_instant(db, id, &instant);
        query_run(db, id, &run);
        query_hit(db, id, &hit);
    }
    output_line_free(&line);
    instant_free(&instant);
    buffer_free(&run.name);
}

/* What the store wrote must never look damaged. */
static void query(bool is_ours)
{
    struct error error = {0};
    struct db *db = db_open(db_path, "db", &error);
    if (db) {
        int64_t duration = db_summary(db)->duration;
        look_at_scope(db, (struct scope){.until = INT64_MAX, .measure = default_measure(db)});
        look_at_scope(db, (struct scope){.from = duration / 3, .until = duration / 2 + 1});
        look_at_scope(db, (struct scope){.until = INT64_MAX, .run = 1});
        look_at_moments(db);
        if (db_error(db))
            error_set(&error, "%s", db_error(db));
        db_close(db);
    }
    if (is_ours && failed(&error)) {
        tell("%s", error.message);
        abort();
    }
}

static void load(const char *path, bool is_log)
{
    struct error error = {0};
    unlink(db_path);
    struct trace *trace = store_create(db_path, &(struct store_options){0}, &error);
    assert(trace);
    store_begin_file(trace, "input");
    if (is_log) {
        struct survey survey = {0};
        trace_span(trace, trace_thread(trace, TEXT("1"), TEXT("1")), 0, SECOND,
                   trace_located_function(trace, TEXT("f")), NULL);
        trace_survey(trace, &survey);
        store_begin_file(trace, "log");
        log_read(path, 0, &survey, trace, &error);
        free(survey.threads.items);
    } else {
        format_read(path, trace, &(struct read_options){0}, &error);
    }
    if (!is_stored)
        error_set(&error, "stopped");
    if (store_finish(trace))
        query(true);
}

static void fuzz_file(struct text input)
{
    write_file(input_path, input);
    load(input_path, false);
}

static void fuzz_log(struct text input)
{
    write_file(input_path, input);
    load(input_path, true);
}

/* The input is files, each after a mark and a line with its name. */
static void fuzz_directory(struct text input)
{
    const struct text mark = TEXT("\n@@FILE ");
    struct buffer path = {0};
    unlink(input_path);
    mkdir(input_path, 0700);
    for (const char *start, *name_end; (start = text_find(input, mark));) {
        input = text_after(input, (size_t)(start - input.data) + mark.size);
        if (!(name_end = text_find(input, TEXT("\n"))))
            break;
        struct text name = text_between(input.data, name_end);
        input = text_after(input, name.size + 1);
        const char *end = text_find(input, mark);
        path.size = 0;
        buffer_printf(&path, "%s/%.*s", input_path, TEXT_ARGS(name));
        if (!text_find(name, TEXT("/")) && !text_starts(name, TEXT(".")))
            write_file(buffer_string(&path), end ? text_between(input.data, end) : input);
    }
    load(input_path, false);
    glob_t files = {0};
    path.size = 0;
    buffer_printf(&path, "%s/*", input_path);
    glob(buffer_string(&path), 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
    buffer_free(&path);
    rmdir(input_path);
}

static void fuzz_database(struct text input)
{
    write_file(db_path, input);
    query(false);
}

static void fuzz_rules(struct text input)
{
    struct rules rules = {0};
    write_file(input_path, input);
    rules_read(&rules, input_path, &(struct error){0});
    rules_free(&rules);
}

static void fuzz_lens(struct text input)
{
    struct rules rules = {0};
    struct lens lens = {0};
    write_file(input_path, input);
    lens_open(&lens, input_path, &rules, &(struct error){0});
    lens_free(&lens);
    rules_free(&rules);
}

static void fuzz_condition(struct text input)
{
    char *typed = text_copy(input);
    struct condition *condition = condition_parse(typed, &(struct error){0}, &(int){0});
    if (condition)
        condition_free(condition);
    free(typed);
}

static void check_line(void *context, const struct console_line *line)
{
    size_t size = 0;
    for (size_t i = 0; i < line->run_count; i++)
        size += line->runs[i].size;
    assert(!context && line->run_count && size == line->text.size && utf8_is_valid(line->text));
    assert(!text_find(line->text, TEXT("\033")));
}

/* A byte gives the size and stream of the write that follows it. */
static void fuzz_console(struct text input)
{
    struct console *console = console_new(check_line, NULL);
    for (struct origin origin = {0}; input.size; origin.call++) {
        unsigned char lead = (unsigned char)*input.data;
        enum stream stream = lead & 1 ? STREAM_STDERR : STREAM_STDOUT;
        struct text bytes = {input.data + 1, MIN(lead / 2U, input.size - 1)};
        if (bytes.size)
            console_write(console, stream, bytes, &origin);
        else
            console_missing(console, stream, UNKNOWN, &origin);
        input = text_after(input, 1 + bytes.size);
    }
    console_finish(console);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        const char *name;
        void (*run)(struct text input);
    } targets[] = {{"file", fuzz_file},   {"directory", fuzz_directory},
                   {"log", fuzz_log},     {"database", fuzz_database},
                   {"rules", fuzz_rules}, {"console", fuzz_console},
                   {"lens", fuzz_lens},   {"condition", fuzz_condition}};
    if (!directory) {
        unicode_start();
        directory = xformat("%s/tracetui-fuzz-XXXXXX", temporary_directory());
        if (!mkdtemp(directory))
            abort();
        remove_on_exit(directory);
        remove_on_exit(input_path = xformat("%s/input", directory));
        remove_on_exit(db_path = xformat("%s/trace.db", directory));
    }
    is_stored = text_hash((struct text){(const char *)data, size}) % 8 == 0;
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (text_equal(text_of(getenv("FUZZ_TARGET")), text_of(targets[i].name))) {
            targets[i].run((struct text){(const char *)data, size});
            return 0;
        }
    }
    abort();
}
