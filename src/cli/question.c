#include "cli/question.h"
#include "analysis/why_not/why_not.h"
#include "base/unicode.h"

#include "analysis/words.h"
#include "cli/load.h"
#include "query/runs.h"

const struct option_spec option_format = {"format", 0, "FORMAT", "table, json or csv"};
const struct option_spec option_from = {"from", 0, "TIME",
                                        "start here: 1.5s, 20ms or a time of day"};
const struct option_spec option_until = {"until", 0, "TIME", "stop before this"};
const struct option_spec option_thread = {"thread", 't', "GLOB",
                                          "only these threads, by name or id; may be repeated"};
const struct option_spec option_function = {"function", 0, "GLOB",
                                            "only these functions; may be repeated"};
const struct option_spec option_run = {"run", 0, "N",
                                       "only the calls of this run; 'tracetui runs' lists them"};
const struct option_spec option_hide = {
    "hide", 0, "GLOB", "fold these functions, or files, into their callers; may be repeated"};
const struct option_spec option_hide_libraries = {"hide-libraries", 0, NULL,
                                                  "the same for libraries and built-in functions"};
const struct option_spec option_collapse_recursion = {"collapse-recursion", 0, NULL,
                                                      "the same for a function's calls of itself"};
const struct option_spec option_timing = {"timing", 0, "KIND", "wall, compensated or cpu"};
const struct option_spec option_measure = {
    "measure", 0, "KIND", "the same, or allocations, gc-count, gc-time, samples, weight"};
const struct option_spec option_limit = {"limit", 'n', "N", "at most N rows"};
const struct option_spec option_depth = {"depth", 0, "N", "at most N levels"};

bool read_count(const struct invocation *invocation, const struct option_spec *spec, int64_t least,
                int64_t *value)
{
    const char *typed = option_value(invocation, spec);
    if (!typed || (parse_integer(text_of(typed), value) && *value >= least))
        return true;
    usage_error(invocation, "--%s takes a whole number from %d up, not '%s'", spec->name,
                (int)least, typed);
    return false;
}

bool read_choice(const struct invocation *invocation, const struct option_spec *spec,
                 const char *const *choices, int *choice)
{
    const char *typed = option_value(invocation, spec);
    if (!typed)
        return true;
    struct buffer list = {0};
    int i = 0;
    for (; choices[i] && strcmp(typed, choices[i]); i++)
        buffer_printf(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    if (choices[i])
        *choice = i;
    else
        usage_error(invocation, "--%s takes %s, not '%s'", spec->name, buffer_string(&list), typed);
    buffer_free(&list);
    return choices[i];
}

char *joined_values(const struct invocation *invocation, const struct option_spec *spec,
                    char separator)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < invocation->options.count; i++) {
        if (invocation->options.items[i].spec == spec) {
            buffer_repeat(&joined, separator, joined.size > 0);
            buffer_printf(&joined, "%s", invocation->options.items[i].value);
        }
    }
    return option_given(invocation, spec) ? buffer_string(&joined) : NULL;
}

bool read_moment(const struct question *question, const struct option_spec *spec, int64_t *time)
{
    const char *typed = option_value(question->invocation, spec);
    struct error error = {0};
    if (typed && question->summary->clock == CLOCK_KIND_ORDER)
        error_set(&error, "this trace has no times");
    else if (typed)
        parse_moment(question->db, typed, time, &error);
    if (failed(&error))
        usage_error(question->invocation, "--%s: %s", spec->name, error.message);
    else if (typed && spec != &option_until && *time > question->summary->duration &&
             !option_given(question->invocation, &option_until))
        tell("--%s is past the end: the trace lasts %s", spec->name,
             format_duration(question->summary->duration).text);
    return !failed(&error);
}

/* What can be checked before the trace is opened, which may take a while. */
static bool read_plain_options(struct question *question, int *measure)
{
    const struct invocation *invocation = question->invocation;
    const char *measures[MEASURE_COUNT + 1] = {0}, *timings[MEASURE_CPU + 2] = {0};
    for (int i = 0; i < MEASURE_COUNT; i++)
        measures[i] = measure_name(i);
    memcpy(timings, measures, sizeof timings - sizeof *timings);
    int format = FORMAT_TABLE;
    bool is_right = read_choice(invocation, &option_format, table_format_names, &format) &&
                    read_choice(invocation, &option_timing, timings, measure) &&
                    read_choice(invocation, &option_measure, measures, measure) &&
                    read_count(invocation, &option_run, 1, &question->scope.run) &&
                    read_count(invocation, &option_limit, 0, &question->limit) &&
                    read_count(invocation, &option_depth, 1, &question->depths);
    question->format = (enum table_format)format;
    return is_right;
}

/* The range lets what goes by time alone, such as a timeline, follow the run too. */
static bool narrow_to_run(struct question *question)
{
    struct run run = {0};
    bool exists = query_run(question->db, question->scope.run, &run);
    question->scope.from = MAX(question->scope.from, run.start);
    question->scope.until = MIN(question->scope.until, add_clamped(run.end, 1));
    buffer_free(&run.name);
    return exists;
}

/* An empty table would not say whether the function never ran or goes by another name. */
static void check_function(struct db *db, const char *glob)
{
    const char *near = NULL;
    for (int64_t id = 1; id <= db_summary(db)->functions && !db_error(db); id++) {
        const char *name = db_function(db, id)->name;
        if (name_matches(glob, name))
            return;
        if (text_equal(short_name(name), text_of(glob)) ||
            (!near &&
             (is_near(text_of(glob), text_of(name)) || is_near(text_of(glob), short_name(name)))))
            near = name;
    }
    const struct notice *notice = notice_of_untraced(db, glob);
    if (notice)
        tell("'%s' is among the %s", glob, notice->kind);
    else if (near)
        tell("no function is named '%s'; did you mean %s?", glob, near);
    else if (!db_error(db))
        tell("no function matches '%s'; 'tracetui top' lists them", glob);
}

static bool hides_some(struct db *db, const char *globs)
{
    for (int64_t id = 1; id <= db_summary(db)->functions && !db_error(db); id++)
        if (hiding_matches(globs, db_function(db, id)))
            return true;
    return false;
}

/* A glob that names no function or file may name a module, a class or a package. */
static void add_hidden(struct db *db, struct buffer *globs, const char *glob)
{
    char *as_module = xformat("%s.*\n%s::*\n%s#*\n*/%s/*", glob, glob, glob, glob);
    const char *chosen = hides_some(db, glob) ? glob : hides_some(db, as_module) ? as_module : NULL;
    if (chosen)
        buffer_printf(globs, "%s%s", globs->size ? "\n" : "", chosen);
    else
        check_function(db, glob);
    free(as_module);
}

static bool read_hiding(const struct question *question)
{
    const struct invocation *invocation = question->invocation;
    struct buffer globs = {0};
    for (size_t i = 0; i < invocation->options.count; i++)
        if (invocation->options.items[i].spec == &option_hide)
            add_hidden(question->db, &globs, invocation->options.items[i].value);
    struct hiding hiding = {globs.size ? buffer_string(&globs) : NULL,
                            option_given(invocation, &option_hide_libraries),
                            option_given(invocation, &option_collapse_recursion)};
    const char *refusal = hides_any(hiding) ? hiding_refusal(question->db) : NULL;
    if (refusal)
        tell("%s: %s", db_name(question->db), refusal);
    db_hide(question->db, hiding);
    buffer_free(&globs);
    return !refusal;
}

static int read_scope(struct question *question, int measure, bool *threads, struct buffer *globs)
{
    const struct invocation *invocation = question->invocation;
    struct scope *scope = &question->scope;
    if (!read_moment(question, &option_from, &scope->from) ||
        !read_moment(question, &option_until, &scope->until))
        return EXIT_USAGE;
    if (option_given(invocation, &option_from) && scope->until < scope->from)
        return usage_error(invocation, "--until is before --from");
    for (size_t i = 0; i < invocation->options.count; i++) {
        struct given_option option = invocation->options.items[i];
        question->is_narrowed |= option.spec == &option_from || option.spec == &option_until ||
                                 option.spec == &option_thread || option.spec == &option_function ||
                                 option.spec == &option_run;
        if (option.spec == &option_function) {
            buffer_printf(globs, "%s%s", globs->size ? "\n" : "", option.value);
            scope->function = buffer_string(globs);
            check_function(question->db, option.value);
        } else if (option.spec == &option_thread) {
            scope->threads = threads;
            if (!select_threads(question->db, option.value, threads))
                return usage_error(invocation, "no thread matches '%s'; 'tracetui info' lists them",
                                   option.value);
        }
    }
    if (!read_hiding(question))
        return EXIT_FAILURE;
    if (scope->run && !narrow_to_run(question))
        return usage_error(invocation, "there is no run %lld; the trace has %s",
                           (long long)scope->run, format_count(question->summary->runs).text);
    const char *thinned = db_property(question->db, "min_duration");
    if (thinned && (scope->from > 0 || scope->until != INT64_MAX))
        tell("calls under %s are not on the timeline, so figures for a range may leave them out",
             thinned);
    if (measure > MEASURE_WALL && !(question->summary->measured >> measure & 1)) {
        tell("%s: the trace has no %s figures", db_name(question->db), measure_name(measure));
        return EXIT_FAILURE;
    }
    enum measure usual = default_measure(question->db);
    scope->measure = measure < 0 ? usual : (enum measure)measure;
    question->timing = measure_is_time(question->db, scope->measure) ? scope->measure
                       : measure_is_time(question->db, usual)        ? usual
                                                                     : MEASURE_WALL;
    return EXIT_SUCCESS;
}

void tell_if_no_calls(const struct question *question)
{
    if (!question->summary->call_rows && question->summary->functions)
        tell("%s holds totals, not single calls; 'tracetui top' and 'tracetui tree' show them",
             db_name(question->db));
}

void tell_notices(struct db *db)
{
    enum {
        PLACE_CELLS = 200
    };
    const struct summary *summary = db_summary(db);
    for (size_t i = 0; i < summary->notices.count; i++) {
        const struct notice *notice = &summary->notices.items[i];
        struct text whole = text_of(notice->place), place = text_fit(whole, PLACE_CELLS);
        tell("%s: %s%s%.*s%s", notice->kind, format_count(notice->count).text,
             !notice->place      ? ""
             : notice->count > 1 ? " (first: "
                                 : " (",
             TEXT_ARGS(place),
             !notice->place            ? ""
             : place.size < whole.size ? "...; info has more)"
                                       : ")");
    }
}

int ask(const struct invocation *invocation, int files, int (*answer)(struct question *question))
{
    struct question question = {
        .invocation = invocation, .scope = WHOLE_TRACE, .limit = INT64_MAX, .depths = INT64_MAX};
    int measure = -1;
    if (!read_plain_options(&question, &measure))
        return EXIT_USAGE;
    question.db = open_operands(invocation, invocation->operands, files, &question.was_loaded);
    if (!question.db)
        return EXIT_FAILURE;
    /* These two show the notices themselves. */
    if (question.was_loaded && invocation->command != &command_info &&
        invocation->command != &command_browse)
        tell_notices(question.db);
    question.summary = db_summary(question.db);
    bool *threads = xcalloc(question.summary->threads.count + 2, sizeof *threads);
    struct buffer globs = {0};
    int status = read_scope(&question, measure, threads, &globs);
    if (status == EXIT_SUCCESS)
        status = answer(&question);
    if (db_error(question.db)) {
        tell("%s", db_error(question.db));
        status = EXIT_FAILURE;
    }
    db_close(question.db);
    free(threads);
    buffer_free(&globs);
    return status;
}

bool wants_rows(const struct question *question)
{
    return question->table.rows < question->limit && table_is_open() && !db_error(question->db);
}
