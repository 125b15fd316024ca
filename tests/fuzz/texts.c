/* The parsers of what people type or write, and of what programs print. */
#include "tests/fuzz/fuzz.h"

#include "analysis/bookmarks/bookmarks.h"
#include "analysis/diff/noise.h"
#include "analysis/find/condition.h"
#include "analysis/find/needle.h"
#include "analysis/variables/statement.h"
#include "analysis/why_not/code.h"
#include "base/json.h"
#include "base/unicode.h"
#include "base/units.h"
#include "console/console.h"
#include "formats/rules_file.h"
#include "lens/lens.h"
#include "probes/abi/syslog.h"
#include "query/call.h"
#include "rules/rules.h"

#include <assert.h>
#include <glob.h>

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

/* After the first line come the arguments to test it on, as JSON. */
static void fuzz_condition(struct text input)
{
    char *typed = text_copy(take_part(&input, TEXT("\n")));
    struct condition *condition = condition_parse(typed, &(struct error){0}, &(int){0});
    struct db *db = sample_database();
    struct call call;
    if (condition && query_call(db, 1, &call)) {
        condition_shortest(condition, db, MEASURE_WALL);
        condition_holds(condition, db, MEASURE_WALL, &call,
                        &(struct stored_values){.arguments = input, .result = input});
        condition_unseen_name(condition);
    }
    if (condition)
        condition_free(condition);
    free(typed);
}

/* The first line is looked for in the rest, in each style, and so as a regular expression too. */
static void fuzz_needle(struct text input)
{
    char *typed = text_copy(take_part(&input, TEXT("\n")));
    for (enum needle_style style = NEEDLE_USUAL; style <= NEEDLE_REGEX; style++) {
        struct needle needle;
        if (needle_set(&needle, typed, style, &(struct error){0})) {
            struct text found = needle_find(&needle, input);
            assert(!found.data || (found.data >= input.data &&
                                   found.data + found.size <= input.data + input.size));
            needle_free(&needle);
        }
    }
    free(typed);
}

static void fuzz_units(struct text input)
{
    int64_t value;
    for (int scale = 0; scale <= 9; scale += 3)
        if (parse_decimal(input, scale, &value))
            format_short_count(value);
    if (parse_integer(input, &value))
        format_count(value);
    if (parse_duration(input, &value))
        assert(*format_duration(value).text && *format_moment(value, value / 1000).text);
    if (parse_time_of_day(input, &value))
        assert(value >= 0 && *format_time_of_day(value).text);
    if (parse_size(input, &value))
        assert(value >= 0);
}

/* Whatever is taken must come out as JSON that needs no more repair. */
static void fuzz_json(struct text input)
{
    struct buffer once = {0}, twice = {0};
    struct json json = json_over(input);
    struct text value = json_take(&json);
    if (value.size) {
        json_unquote(json_member(value, TEXT("a")), &once);
        once.size = 0;
        json_add_strict(&once, value);
        json_add_strict(&twice, buffer_text(&once));
        assert(utf8_is_valid(buffer_text(&once)));
        assert(text_equal(buffer_text(&once), buffer_text(&twice)));
    }
    buffer_free(&once);
    buffer_free(&twice);
}

static void fuzz_bookmarks(struct text input)
{
    static glob_t files;
    struct db *db = sample_database();
    struct bookmark_list list = {0};
    struct bookmark mark = {.call = 1, .note = (char[]){"note"}};
    if (!files.gl_pathc) {
        char *all = xformat("%s/tracetui/bookmarks/*", fuzz_directory);
        if (!bookmark_set(db, &mark, &(struct error){0}) || glob(all, 0, NULL, &files))
            abort();
        free(all);
    }
    write_file(files.gl_pathv[0], input);
    if (bookmarks_read(db, &list, &(struct error){0}))
        assert(bookmark_set(db, &mark, &(struct error){0}) &&
               bookmarks_read(db, &list, &(struct error){0}) && bookmark_at(&list, &mark));
    bookmarks_free(&list);
}

static void read_source(struct text input, const char *path)
{
    token_states starts = {0};
    struct source_file file = {.syntax = syntax_of(path, NO_TEXT), .starts = &starts};
    struct arena arena = {0};
    buffer_add(&file.text, input);
    for (size_t i = 0; i < input.size; i++)
        if (input.data[i] == '\n' || i + 1 == input.size)
            *ARRAY_ADD(file.ends) = i + (input.data[i] != '\n');
    for (int64_t line = 1; line <= (int64_t)file.ends.count; line++) {
        code_uses(&file, line, code_defines(&file, 1));
        code_uses(&file, line, TEXT("f"));
        code_defines(&file, line);
        code_branches(&file, line);
        code_leaves(&file, line);
        /* Each reads many lines around it. */
        if ((size_t)line % 16 == input.size % 16 || line == 1)
            assert(statement_at(&arena, &file, line)->first_line <= line);
        code_is_sequel(&file, line);
        assert(code_header(&file, line) < line && code_function_around(&file, line) <= line);
    }
    buffer_free(&file.text);
    free(file.ends.items);
    free(starts.items);
    arena_free(&arena);
}

static void fuzz_source(struct text input)
{
    static const char *const paths[] = {".py", ".rb", ".ps1"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        read_source(input, paths[i]);
}

/* Two lines, as `diff` compares them. */
static void fuzz_noise(struct text input)
{
    struct noise noise = {0};
    struct noise_filter filter = {.noise = &noise};
    struct text left = take_part(&input, TEXT("\n"));
    noise_hash(&filter, left);
    noise_same(&filter, left, input);
    assert(noise_same(&filter, input, input));
    noise_filter_free(&filter);
    noise_free(&noise);
}

static void check_line(void *context, const struct console_line *line)
{
    size_t size = 0;
    for (size_t i = 0; i < line->segment_count; i++)
        size += line->segments[i].size;
    assert(!context && line->segment_count && size == line->text.size && utf8_is_valid(line->text));
    assert(!text_find(line->text, TEXT("\033")));
}

/* A byte gives the size and stream of the write that follows it. */
/* The line has no more room than a caller gives it. */
static void fuzz_syslog(struct text input)
{
    char *line = xcalloc(input.size + SYSLOG_LINE_SLACK, 1);
    syslog_may_be(input);
    size_t size = syslog_line(input, line);
    assert(!size || line[size - 1] == '\n');
    free(line);
}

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

const struct target text_targets[] = {
    {"rules", fuzz_rules},         {"lens", fuzz_lens},     {"condition", fuzz_condition},
    {"needle", fuzz_needle},       {"units", fuzz_units},   {"json", fuzz_json},
    {"bookmarks", fuzz_bookmarks}, {"source", fuzz_source}, {"noise", fuzz_noise},
    {"console", fuzz_console},     {"syslog", fuzz_syslog}, {0}};
