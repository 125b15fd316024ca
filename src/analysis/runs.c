/* From a line of an access log, or of a test runner's report, to its run. */
#include "analysis/runs.h"

#include "analysis/words.h"
#include "probes/abi/filter.h"
#include "query/output.h"
#include "query/roles.h"
#include "query/values.h"

enum {
    LONGEST_REPORT = 400, /* lines about one failure */
    STROKE_NS = 100000    /* a long write is recorded in pieces, each with its time */
};

/* As "GET /orders" is, and a test that only speaks of a path is not. */
static bool is_request(struct text name)
{
    size_t size = 0;
    while (size < name.size && name.data[size] >= 'A' && name.data[size] <= 'Z')
        size++;
    return size && text_starts(text_after(name, size), TEXT(" /"));
}

/* Takes the first byte from the text, or what an escape such as %20 there stands for. */
static char take_unescaped(struct text *text)
{
    bool is_escape = *text->data == '%' && has_shape(text_after(*text, 1), "xx");
    char byte =
        is_escape ? (char)(hex_digit(text->data[1]) * 16 + hex_digit(text->data[2])) : *text->data;
    *text = text_after(*text, is_escape ? 3 : 1);
    return byte;
}

/* Whether `rest` begins with the path, or with a URL that has it. Rails puts it in quotes. */
static bool begins_with_target(struct text rest, struct text path)
{
    rest = text_after(rest, text_starts(rest, TEXT("\"")));
    if (text_starts(rest, TEXT("http://")) || text_starts(rest, TEXT("https://")))
        for (rest = text_after(rest, strlen("https://")); rest.size && !strchr("/ ", *rest.data);)
            rest = text_after(rest, 1);
    while (path.size)
        if (!rest.size || take_unescaped(&rest) != take_unescaped(&path))
            return false;
    return !rest.size || strchr(" ?\"", *rest.data);
}

/* `name` is as in "GET /path". */
static bool is_logged_in(struct text name, const void *context)
{
    const struct text *line = context;
    const char *space = is_request(name) ? text_find(name, TEXT(" /")) : NULL;
    if (!space)
        return false;
    struct text method = text_between(name.data, space + 1), rest = *line;
    for (const char *at; (at = text_find(rest, method));) {
        rest = text_between(at + method.size, line->data + line->size);
        if (begins_with_target(rest, text_after(name, method.size)))
            return true;
    }
    return false;
}

/* The size of those parts of a test's name, such as "a.py::Cart::test_total", that are words of the
 * line; none unless the last is. */
static int parts_named(struct text line, struct text name)
{
    int count = 0;
    if (name.size && find_word(line, name))
        return (int)name.size;
    for (const char *end = name.data + name.size, *at = end; end > name.data;
         end = at = at - (at > name.data)) {
        for (int brackets = 0; at > name.data && (brackets > 0 || !strchr(".:#/", at[-1])); at--)
            brackets += (at[-1] == ']') - (at[-1] == '[');
        struct text part = text_trim(text_between(at, end));
        bool is_named = find_word(line, part);
        if (!is_named && !count && part.size)
            return 0;
        count += is_named ? (int)part.size : 0;
    }
    return count;
}

typedef ARRAY(struct run) runs_read;

static int64_t best_named(const runs_read *runs, struct text line)
{
    int64_t best = 0;
    int most = 0;
    for (const struct run *run = runs->items; run && run < runs->items + runs->count; run++) {
        int parts = parts_named(line, buffer_text(&run->name));
        best = parts > most ? run->id : best;
        most = MAX(most, parts);
    }
    return best;
}

/* A report is what the runner itself prints, between tests or after them. */
static bool is_of_report(struct db *db, const struct output_line *line)
{
    struct call writer;
    return !query_call(db, line->fragments.items->call, &writer) ||
           (query_role(db, &writer) != ROLE_OWN && !query_run_of_call(db, writer.id));
}

static bool matches_any(struct output_line *line, const char *const *patterns, size_t count)
{
    const char *text = buffer_string(&line->text);
    text += strspn(text, " ");
    text += is_digit(*text) ? strspn(text, "0123456789") - 1 : 0;
    for (size_t i = 0; i < count; i++)
        if (*patterns[i] == '9' ? is_digit(*text) && glob_matches(patterns[i] + 1, text + 1)
                                : glob_matches(patterns[i], text))
            return true;
    return false;
}

/* minitest names the test on the next line. In these patterns, 9 stands for a number. */
static bool is_before_heading(struct output_line *line)
{
    static const char *const patterns[] = {
        "9) Failure:", "9) Error:", "9) Skipped:", "Failure:", "Error:"};
    return matches_any(line, patterns, COUNT_OF(patterns));
}

static bool ends_section(struct output_line *line)
{
    static const char *const patterns[] = {
        "Finished in *",     "9 example*, * failure*", "9 runs, * assertions, *",
        "Ran * test* in *s", "Failed!  - *",           "Skipped * [*]"};
    return text_starts(buffer_text(&line->text), TEXT("====")) || is_before_heading(line) ||
           matches_any(line, patterns, COUNT_OF(patterns));
}

static bool is_heading(struct output_line *line)
{
    static const char *const patterns[] = {"__* * *__",  "FAIL: *",  "ERROR: *",    "9) *",
                                           "Failure: *", "Error: *", "Failed * [*]"};
    return matches_any(line, patterns, COUNT_OF(patterns));
}

/* A failure's lines follow a heading that names it. Failing that, the nearest line above that names
 * one will do, but a traceback has only the last part of a name, which tests may share. */
static int64_t test_reported(struct db *db, struct output_line *line)
{
    struct run_list failed = {0};
    runs_read runs = {0};
    query_failed_runs(db, &failed);
    for (size_t i = 0; i < failed.count; i++) {
        struct run run = {0};
        if (query_run(db, failed.items[i], &run) && run.start <= line->fragments.items->time &&
            !is_request(buffer_text(&run.name)))
            *ARRAY_ADD(runs) = run;
        else
            buffer_free(&run.name);
    }
    int64_t found = 0, below = 0;
    if (is_before_heading(line))
        query_line(db, line->number + 1, line);
    for (int left = runs.count ? LONGEST_REPORT : 0; left && is_of_report(db, line); left--) {
        int64_t named = best_named(&runs, buffer_text(&line->text));
        int64_t headed = is_before_heading(line) ? below : is_heading(line) ? named : 0;
        found = headed ? headed : found ? found : named;
        below = named;
        if (headed || ends_section(line) || !query_line(db, line->number - 1, line))
            break;
    }
    for (size_t i = 0; i < runs.count; i++)
        buffer_free(&runs.items[i].name);
    free(runs.items);
    free(failed.items);
    return found;
}

/* What a server or test runner prints in a run once that has raised is about the raise. */
static bool reports_raise(struct db *db, const struct run *run, const struct output_line *line)
{
    struct call raiser;
    return run_raiser(db, run->id, &raiser) && raiser.end <= line->fragments.items->time;
}

/* Whether any line that was written at one stroke with this one has the text. */
static bool is_written_with(struct db *db, const struct output_line *line, struct text text)
{
    struct output_line other = {0};
    bool found = false;
    for (int step = -1; step <= 1; step += 2)
        for (int64_t i = 0;
             !found && i < LONGEST_REPORT && query_line(db, line->number + i * step, &other) &&
             other.stream == line->stream &&
             llabs(other.fragments.items->time - line->fragments.items->time) < STROKE_NS;
             i++)
            found = text_find(buffer_text(&other.text), text);
    output_line_free(&other);
    return found;
}

/* A server prints the traceback of an exception that has left the request. */
static int64_t request_traced_back(struct db *db, const struct output_line *line)
{
    struct run run = {0};
    struct values values = {0};
    struct call raiser;
    if (query_run(db, query_last_failed_run(db, line->fragments.items->time), &run) &&
        is_request(buffer_text(&run.name)) && run_raiser(db, run.id, &raiser))
        query_values(db, raiser.id, &values);
    const char *exception = buffer_string(&values.exception);
    bool is_told =
        *exception && is_written_with(db, line, (struct text){exception, strcspn(exception, "\n")});
    values_free(&values);
    buffer_free(&run.name);
    return is_told ? run.id : 0;
}

static int64_t request_logged(struct db *db, const struct output_line *line)
{
    struct text text = buffer_text(&line->text);
    struct run run = {0};
    bool is_inside = query_run(db, query_run_of_call(db, line->fragments.items->call), &run) &&
                     (is_logged_in(buffer_text(&run.name), &text) || reports_raise(db, &run, line));
    buffer_free(&run.name);
    return is_inside ? run.id
                     : query_run_near(db, line->fragments.items->time, is_logged_in, &text);
}

int64_t run_of_line(struct db *db, int64_t number)
{
    struct output_line line = {0};
    struct call writer;
    int64_t run = 0;
    if (db_summary(db)->runs && query_line(db, number, &line)) {
        int64_t call = line.fragments.items->call;
        /* What a handler prints leads to the handler. But one request may end inside the handler of
         * another, which woke it. */
        int64_t around = query_run_of_call(db, call);
        bool is_handlers = around && query_own_call(db, call, DEED_OUTPUT, &writer) &&
                           query_role(db, &writer) == ROLE_OWN &&
                           query_run_of_call(db, writer.id) == around;
        run = is_handlers ? 0 : request_logged(db, &line);
        if (!run && is_of_report(db, &line))
            run = request_traced_back(db, &line);
        run = run ? run : test_reported(db, &line);
    }
    output_line_free(&line);
    return run;
}
