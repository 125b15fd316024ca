#include "analysis/runs.h"

#include "analysis/step/ending.h"
#include "analysis/words.h"
#include "probes/abi/filter.h"
#include "query/output.h"
#include "query/roles.h"
#include "query/values.h"

enum {
    LONGEST_REPORT = 400 /* lines about one failure */
};

/* What a test caught on purpose lies deeper than what ended it, and so the outermost is best. */
static bool outranks(struct db *db, const struct call *call, const struct call *other)
{
    bool is_own = query_role(db, call) == ROLE_OWN;
    if (is_own != (query_role(db, other) == ROLE_OWN))
        return is_own;
    return call->depth != other->depth ? call->depth < other->depth : call->end > other->end;
}

/* A server may hand the work to another task or thread, and raise again what that raised. */
static bool follow_handover(struct db *db, const struct run *run, struct call *call)
{
    struct call_list throwers = {0};
    struct values wanted = {0}, values = {0};
    struct call best = {0};
    query_values(db, call->id, &wanted);
    query_throwers_of_run(db, run, true, &throwers);
    for (const struct call *each = throwers.items; each && each < throwers.items + throwers.count;
         each++) {
        query_values(db, each->id, &values);
        if (db_lane(db, each->lane)->kind == LANE_MAIN && each->end <= call->end &&
            each->end > best.end && query_role(db, each) == ROLE_OWN &&
            text_equal(buffer_text(&values.exception), buffer_text(&wanted.exception)))
            best = *each;
    }
    *call = best.id ? best : *call;
    values_free(&wanted);
    values_free(&values);
    free(throwers.items);
    return best.id;
}

/* When a hook before a whole group raises, RSpec fails each example without running it. */
static void find_failed_hook(struct db *db, const struct run *run, struct call_list *throwers)
{
    struct call root;
    if (!query_call(db, run->call, &root) ||
        !text_ends(text_of(db_function(db, root.function)->name), TEXT("#fail_with_exception")))
        return;
    query_throwers_of_run(db, &(struct run){.id = run->id, .end = run->start}, true, throwers);
    struct call last = {0};
    for (size_t i = 0; i < throwers->count; i++)
        if (throwers->items[i].end <= run->start && throwers->items[i].end > last.end)
            last = throwers->items[i];
    throwers->count = 0;
    if (last.id)
        *ARRAY_ADD(*throwers) = last;
}

bool run_raiser(struct db *db, int64_t id, struct call *call)
{
    struct run run = {0};
    struct call_list throwers = {0};
    if (text_equal(query_run_ending(db, id).outcome, TEXT("failed")) && query_run(db, id, &run))
        query_throwers_of_run(db, &run, false, &throwers);
    if (run.id && !throwers.count)
        find_failed_hook(db, &run, &throwers);
    for (size_t i = 0; i < throwers.count; i++)
        if (!i || outranks(db, &throwers.items[i], call))
            *call = throwers.items[i];
    if (throwers.count) {
        struct call root = {0};
        int depth = call->depth;
        descend_to_raiser(db, call);
        bool is_async = query_call(db, run.call, &root) && root.end < run.end;
        if (is_async && query_role(db, call) != ROLE_OWN && follow_handover(db, &run, call)) {
            depth = call->depth;
            descend_to_raiser(db, call);
        }
        while (call->depth > depth && query_role(db, call) != ROLE_OWN &&
               query_call(db, call->parent, call))
            continue;
    }
    buffer_free(&run.name);
    free(throwers.items);
    return throwers.count;
}

/* As "GET /orders" is, and a test that only speaks of a path is not. */
static bool is_request(struct text name)
{
    size_t size = 0;
    while (size < name.size && name.data[size] >= 'A' && name.data[size] <= 'Z')
        size++;
    return size && text_starts(text_after(name, size), TEXT(" /"));
}

/* Whether `rest` begins with the path, or with a URL that has it. */
static bool begins_with_target(struct text rest, struct text path)
{
    if (text_starts(rest, TEXT("http://")) || text_starts(rest, TEXT("https://")))
        for (rest = text_after(rest, strlen("https://")); rest.size && !strchr("/ ", *rest.data);)
            rest = text_after(rest, 1);
    return text_starts(rest, path) &&
           (rest.size == path.size || strchr(" ?\"", rest.data[path.size]));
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
    static const char *const patterns[] = {"Finished in *", "9 example*, * failure*",
                                           "9 runs, * assertions, *"};
    return text_starts(buffer_text(&line->text), TEXT("====")) || is_before_heading(line) ||
           matches_any(line, patterns, COUNT_OF(patterns));
}

/* The nearest line above that names a failure is its heading, unless a section ends first. */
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
    int64_t found = 0;
    if (is_before_heading(line))
        query_line(db, line->number + 1, line);
    for (int left = runs.count ? LONGEST_REPORT : 0; left && is_of_report(db, line); left--) {
        if ((found = best_named(&runs, buffer_text(&line->text))) || ends_section(line) ||
            !query_line(db, line->number - 1, line))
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
        /* What a handler prints leads to the handler. */
        bool is_handlers = query_run_of_call(db, call) &&
                           query_own_call(db, call, DEED_OUTPUT, &writer) &&
                           query_role(db, &writer) == ROLE_OWN && query_run_of_call(db, writer.id);
        run = is_handlers ? 0 : request_logged(db, &line);
        run = run ? run : test_reported(db, &line);
    }
    output_line_free(&line);
    return run;
}
