#include "cli/load.h"

#include "base/buffer.h"
#include "base/files.h"
#include "base/units.h"
#include "cli/destination.h"
#include "export/database.h"
#include "formats/log/log.h"
#include "formats/rules_file.h"
#include "formats/strace/strace.h"
#include "record/recording.h"
#include "store/store.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

static const struct option_spec option_log = {"log", 0, "FILE",
                                              "add a log with times as output; may be given again"};
static const struct option_spec option_log_offset = {"log-offset", 0, "T",
                                                     "add this, such as -2h, to the logs' times"};
static const struct option_spec option_sample_type = {"sample-type", 0, "NAME",
                                                      "read this pprof sample type or perf event"};
static const struct option_spec option_rules = {"rules", 0, "FILE",
                                                "mask more or reveal; see tracetui-rules(5)"};

const struct option_spec option_follow = {
    "follow", 0, NULL, "open a recording that is still running, and keep up with it"};

static const char *shown_name(const char *path)
{
    return strcmp(path, "-") ? path : "standard input";
}

static void read_database(const char *path, struct trace *trace, struct error *error)
{
    struct db *db = db_open(path, path, error);
    if (db) {
        copy_database(db, trace, error);
        db_close(db);
    }
}

static struct masks *read_masks(const struct invocation *invocation, struct error *error)
{
    struct rules rules = {0};
    rules_add_built_in(&rules);
    for (size_t i = 0; i < invocation->options.count && !failed(error); i++)
        if (invocation->options.items[i].spec == &option_rules)
            rules_read(&rules, invocation->options.items[i].value, error);
    struct masks *masks = masks_new(&rules);
    rules_free(&rules);
    return masks;
}

static void read_traces(const struct invocation *invocation, char *const *paths, size_t count,
                        struct trace *trace, struct error *error)
{
    struct read_options options = {.progress = progress_show,
                                   .sample_type = option_value(invocation, &option_sample_type),
                                   .masks = read_masks(invocation, error)};
    struct buffer origins = {0};
    for (size_t i = 0, family; i < count && !failed(error); i += MAX(family, 1)) {
        const struct format *format = &format_strace;
        store_begin_file(trace, shown_name(paths[i]));
        family = strace_family_size(paths + i, count - i);
        bool is_database = !family && db_recognise(paths[i]);
        if (family)
            strace_read_family(paths + i, family, trace, options.masks, error);
        else if (is_database)
            read_database(paths[i], trace, error);
        else
            format = format_read(paths[i], trace, &options, error);
        buffer_printf(&origins, "%s%s", i ? ", " : "", shown_name(paths[i]));
        if (family)
            buffer_printf(&origins, " and %zu more", family - 1);
        buffer_printf(&origins, " (%s)", is_database ? "database" : format ? format->name : "");
    }
    trace_property(trace, "loaded_from", buffer_text(&origins));
    buffer_free(&origins);
    masks_free(options.masks);
}

static bool parse_log_offset(const struct invocation *invocation, int64_t *offset)
{
    struct text text = text_of(option_value(invocation, &option_log_offset));
    bool is_negative = text_starts(text, TEXT("-"));
    *offset = 0;
    if (!text.data)
        return true;
    if (!parse_duration(text_after(text, is_negative || text_starts(text, TEXT("+"))), offset) ||
        *offset > MAX_TIME)
        return false;
    *offset *= is_negative ? -1 : 1;
    return true;
}

static void read_logs(const struct invocation *invocation, struct trace *trace, struct error *error)
{
    struct survey survey = {0};
    int64_t offset;
    parse_log_offset(invocation, &offset);
    trace_survey(trace, &survey);
    for (size_t i = 0; i < invocation->options.count && !failed(error); i++) {
        const struct given_option *given = &invocation->options.items[i];
        if (given->spec == &option_log) {
            store_begin_file(trace, shown_name(given->value));
            log_read(given->value, offset, &survey, trace, error);
        }
    }
    free(survey.threads.items);
}

static bool load_files(const struct invocation *invocation, char *const *paths, int count,
                       const char *destination)
{
    struct error error = {0};
    struct store_options options = {.replace = option_given(invocation, &option_force),
                                    .progress = progress_show};
    /* Past a limit on file size, a write should fail with a message. */
    signal(SIGXFSZ, SIG_IGN);
    struct trace *trace = store_create(destination, &options, &error);
    if (trace) {
        read_traces(invocation, paths, count, trace, &error);
        read_logs(invocation, trace, &error);
        store_finish(trace);
    }
    progress_clear();
    if (failed(&error))
        tell("%s", error.message);
    return !failed(&error);
}

static struct db *open_database(const char *path, const char *name)
{
    struct error error = {0};
    struct db *db = db_open(path, name, &error);
    if (!db)
        tell("%s", error.message);
    return db;
}

static struct db *load_unnamed(const struct invocation *invocation, char *const *paths, int count,
                               const char *name)
{
    char *directory = xformat("%s/tracetui-XXXXXX", temporary_directory());
    if (!mkdtemp(directory)) {
        tell("%s: %s; set TMPDIR to a place with room for the trace", temporary_directory(),
             strerror(errno));
        free(directory);
        return NULL;
    }
    char *path = xformat("%s/trace.db", directory);
    remove_on_exit(directory);
    remove_on_exit(path);
    struct db *db = load_files(invocation, paths, count, path) ? open_database(path, name) : NULL;
    unlink(path);
    rmdir(directory);
    forget_on_exit(path);
    forget_on_exit(directory);
    free(path);
    free(directory);
    return db;
}

char *recording_of(const char *path)
{
    char *recording = recording_exists(path) ? xstrdup(path) : xformat("%s" RECORDING_SUFFIX, path);
    if (recording_exists(recording))
        return recording;
    free(recording);
    return NULL;
}

struct db *open_operands(const struct invocation *invocation, char *const *paths, int count,
                         bool *was_loaded)
{
    /* Until a database is written its recording stands in; to follow, even for an older one. */
    bool is_database = count == 1 && db_recognise(paths[0]);
    char *recording =
        count == 1 && (access(paths[0], F_OK) || option_given(invocation, &option_follow))
            ? recording_of(paths[0])
            : NULL;
    *was_loaded = recording || !is_database;
    if (!recording)
        return is_database ? open_database(paths[0], paths[0])
                           : load_unnamed(invocation, paths, count, shown_name(paths[0]));
    struct text path = text_of(recording);
    path.size -= text_ends(path, TEXT(RECORDING_SUFFIX)) ? strlen(RECORDING_SUFFIX) : 0;
    char *name = text_copy(path);
    struct db *db = load_unnamed(invocation, &recording, 1, name);
    free(name);
    free(recording);
    return db;
}

static int run_load(const struct invocation *invocation)
{
    const char *given = option_value(invocation, &option_output);
    for (int i = 0; given && i < invocation->operand_count; i++)
        if (is_same_file(invocation->operands[i], given))
            return usage_error(invocation, "%s is the trace itself; write the database elsewhere",
                               given);
    for (size_t i = 0; given && i < invocation->options.count; i++)
        if (invocation->options.items[i].spec == &option_log &&
            is_same_file(invocation->options.items[i].value, given))
            return usage_error(invocation, "%s is the log itself; write the database elsewhere",
                               given);
    if (!parse_log_offset(invocation, &(int64_t){0}))
        return usage_error(invocation, "--log-offset takes a time such as 1.5s or -2h");
    if (option_given(invocation, &option_log_offset) && !option_given(invocation, &option_log))
        return usage_error(invocation, "--log-offset needs --log");
    for (int i = 0; option_given(invocation, &option_rules) && i < invocation->operand_count; i++)
        if (db_recognise(invocation->operands[i]) || recording_exists(invocation->operands[i]))
            return usage_error(
                invocation,
                "--rules is for other tools' traces, and %s was masked when it was made",
                invocation->operands[i]);
    char *path = destination_path(invocation);
    bool loaded =
        path && load_files(invocation, invocation->operands, invocation->operand_count, path);
    if (loaded)
        destination_report(path);
    free(path);
    return loaded ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_load = {
    .name = "load",
    .operands = "FILE...",
    .summary = "Put traces, or - for standard input, and logs into a database",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = OPTIONS(&option_output, &option_force, &option_rules, &option_log,
                       &option_log_offset, &option_sample_type),
    .run = run_load,
};
