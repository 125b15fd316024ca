#include "load/load.h"

#include "base/files.h"
#include "export/database.h"
#include "formats/log/log.h"
#include "formats/recording/directory.h"
#include "formats/strace/strace.h"
#include "load/unpack.h"
#include "rules/rules.h"
#include "spill/scratch.h"
#include "store/store.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *shown_name(const char *path)
{
    return strcmp(path, "-") ? path : "standard input";
}

static void read_database(const char *path, const char *name, struct trace *trace,
                          struct error *error)
{
    struct db *db = db_open(path, name, error);
    if (db) {
        copy_database(db, trace, error);
        db_close(db);
    }
}

static struct masks *masks_for(const struct rules *given)
{
    struct rules built_in = {0};
    if (!given)
        rules_add_built_in(&built_in);
    struct masks *masks = masks_new(given ? given : &built_in);
    rules_free(&built_in);
    return masks;
}

struct reading_traces {
    struct trace *trace;
    struct read_options options;
    struct buffer origins;
    bool has_log;
    struct error *error;
};

/* `names` are for messages. */
static void read_each(struct reading_traces *reading, char *const *paths, const char *const *names,
                      size_t count)
{
    struct trace *trace = reading->trace;
    struct buffer *origins = &reading->origins;
    for (size_t i = 0, family; i < count && !failed(reading->error); i += MAX(family, 1)) {
        const struct format *format = &format_strace;
        store_begin_file(trace, names[i]);
        family = strace_family_size(paths + i, count - i);
        bool is_database = !family && db_recognise(paths[i]);
        if (family)
            strace_read_family(paths + i, family, trace, reading->options.masks, reading->error);
        else if (is_database)
            read_database(paths[i], names[i], trace, reading->error);
        else if (!(format =
                       format_read(paths[i], names[i], trace, &reading->options, reading->error)))
            continue;
        reading->has_log |= format == &format_log;
        buffer_printf(origins, "%s%s", origins->size ? ", " : "", names[i]);
        if (family)
            buffer_printf(origins, " and %zu more", family - 1);
        buffer_printf(origins, " (%s)", is_database ? "database" : format->name);
    }
}

static void read_archive(void *context, struct input *input)
{
    struct reading_traces *reading = context;
    struct unpacked unpacked;
    unpack(input, trace_scratch(reading->trace)->directory, &unpacked);
    trace_notice(reading->trace, "files in an archive that are not traces", unpacked.first_other,
                 unpacked.others);
    trace_notice(reading->trace, "archives cut or damaged", input->name, unpacked.is_damaged);
    if (!failed(input->error))
        read_each(reading, unpacked.paths.items, (const char *const *)unpacked.names.items,
                  unpacked.paths.count);
    unpacked_remove(&unpacked);
}

/* Gives whether a log was among them, alone or in an archive. */
static bool read_traces(char *const *paths, size_t count, const struct load_options *asked,
                        struct trace *trace, struct error *error)
{
    struct reading_traces reading = {.trace = trace, .error = error};
    reading.options =
        (struct read_options){.progress = asked->shows_progress ? progress_show : NULL,
                              .context = &reading,
                              .sample_type = asked->sample_type,
                              .log_options = &asked->log,
                              .looks_at_threads = asked->looks_at_threads,
                              .wants_only_end = asked->wants_only_end,
                              .shortcuts = asked->shortcuts,
                              .masks = masks_for(asked->rules),
                              .read_archive = read_archive};
    const char **names = xcalloc(count + 1, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = shown_name(paths[i]);
    read_each(&reading, paths, names, count);
    trace_property(trace, "loaded_from", buffer_text(&reading.origins));
    free(names);
    buffer_free(&reading.origins);
    masks_free(reading.options.masks);
    return reading.has_log;
}

struct sorted_files {
    ARRAY(char *) traces;
    ARRAY(const char *) logs;
};

/* A log among traces is read after them, as one from --log is. An empty file goes with logs, since
 * rotation leaves such. */
static struct sorted_files sort_files(char *const *paths, size_t count,
                                      const struct load_options *options)
{
    struct sorted_files files = {0};
    bool *is_log = xcalloc(count + 1, sizeof *is_log), has_log = false;
    for (size_t i = 0; i < count && count + options->log_count > 1; i++)
        has_log |= is_log[i] = format_is_log(paths[i], &options->log);
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (is_log[i] ||
            (has_log && !stat(paths[i], &status) && S_ISREG(status.st_mode) && !status.st_size))
            *ARRAY_ADD(files.logs) = paths[i];
        else
            *ARRAY_ADD(files.traces) = paths[i];
    }
    for (size_t i = 0; i < options->log_count; i++)
        *ARRAY_ADD(files.logs) = options->logs[i];
    free(is_log);
    return files;
}

static void read_files(char *const *paths, size_t count, const struct load_options *options,
                       struct trace *trace, struct error *error)
{
    struct sorted_files files = sort_files(paths, count, options);
    struct survey survey = {0};
    struct buffer origins = {0};
    if (files.traces.count) {
        if (files.logs.count)
            trace_remember_lines(trace);
        if (!read_traces(files.traces.items, files.traces.count, options, trace, error) &&
            !files.logs.count && options->log.offset && !failed(error))
            error_set(error, "--log-offset needs a log, and none of the files is one");
        trace_survey(trace, &survey);
    }
    for (size_t i = 0; i < files.logs.count && !failed(error); i++) {
        const char *path = files.logs.items[i];
        store_begin_file(trace, shown_name(path));
        log_read(path, &options->log, files.traces.count ? &survey : NULL, trace, error);
        buffer_printf(&origins, "%s%s (log)", i ? ", " : "", shown_name(path));
    }
    if (!files.traces.count)
        trace_property(trace, "loaded_from", buffer_text(&origins));
    buffer_free(&origins);
    free(survey.threads.items);
    free(files.traces.items);
    free(files.logs.items);
}

/* Copying the pages keeps every id, and with them the bookmarks. False if it needs no upgrade. */
static bool upgrade(const char *path, const char *destination, bool replace, struct error *error)
{
    struct db *db = db_open(path, path, error);
    if (!db)
        return true;
    int version = db_older_version(db);
    struct draft draft;
    if (version && draft_can_become(destination, replace, error) &&
        draft_open(&draft, destination, error)) {
        if (db_copy_file(db, &draft, destination, error))
            store_upgrade(&draft, version, destination, error);
        draft_close(&draft, destination, replace, error);
    }
    db_close(db);
    return version;
}

bool load_files(char *const *paths, size_t count, const struct load_options *options,
                const char *destination, struct error *error)
{
    struct store_options storing = {.replace = options->replace,
                                    .progress = options->shows_progress ? progress_show : NULL};
    /* Past a limit on file size, a write should fail with a message. */
    signal(SIGXFSZ, SIG_IGN);
    if (count == 1 && !options->log_count && db_recognise(paths[0]) &&
        upgrade(paths[0], destination, options->replace, error))
        return !failed(error);
    struct trace *trace = store_create(destination, &storing, error);
    if (trace) {
        read_files(paths, count, options, trace, error);
        store_finish(trace);
    }
    progress_clear();
    return !failed(error);
}

static struct db *load_unnamed(char *const *paths, size_t count, const char *name,
                               const struct load_options *options, struct error *error)
{
    char *directory = xformat("%s/tracetui-XXXXXX", temporary_directory());
    if (!mkdtemp(directory)) {
        error_set(error, "%s: %s; set TMPDIR to a place with room for the trace",
                  temporary_directory(), strerror(errno));
        free(directory);
        return NULL;
    }
    char *path = xformat("%s/trace.db", directory);
    remove_on_exit(directory);
    remove_on_exit(path);
    struct db *db =
        load_files(paths, count, options, path, error) ? db_open(path, name, error) : NULL;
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

struct db *load_open(char *const *paths, size_t count, bool follows,
                     const struct load_options *options, bool *was_loaded, struct error *error)
{
    bool is_database = count == 1 && db_recognise(paths[0]);
    char *recording =
        count == 1 && (access(paths[0], F_OK) || follows) ? recording_of(paths[0]) : NULL;
    *was_loaded = recording || !is_database;
    if (!recording)
        return is_database ? db_open(paths[0], paths[0], error)
                           : load_unnamed(paths, count, shown_name(paths[0]), options, error);
    struct text path = text_of(recording);
    path.size -= text_ends(path, TEXT(RECORDING_SUFFIX)) ? strlen(RECORDING_SUFFIX) : 0;
    char *name = text_copy(path);
    struct db *db = load_unnamed(&recording, 1, name, options, error);
    free(name);
    free(recording);
    return db;
}
