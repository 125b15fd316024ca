#include "cli/load.h"

#include "base/buffer.h"
#include "base/files.h"
#include "cli/destination.h"
#include "formats/format.h"
#include "store/store.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *shown_name(const char *path)
{
    return strcmp(path, "-") ? path : "standard input";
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
    struct buffer origins = {0};
    for (int i = 0; trace && i < count && !failed(&error); i++) {
        store_begin_file(trace, shown_name(paths[i]));
        const struct format *format = format_read(paths[i], trace, progress_show, NULL, &error);
        if (format)
            buffer_printf(&origins, "%s%s (%s)", i ? ", " : "", shown_name(paths[i]), format->name);
    }
    if (trace) {
        trace_property(trace, "loaded_from", buffer_text(&origins));
        store_finish(trace);
    }
    buffer_free(&origins);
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

struct db *open_operands(const struct invocation *invocation, char *const *paths, int count,
                         bool *was_loaded)
{
    *was_loaded = count > 1 || !db_recognise(paths[0]);
    if (!*was_loaded)
        return open_database(paths[0], paths[0]);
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
    struct db *db = load_files(invocation, paths, count, path)
                        ? open_database(path, shown_name(paths[0]))
                        : NULL;
    unlink(path);
    rmdir(directory);
    forget_on_exit(path);
    forget_on_exit(directory);
    free(path);
    free(directory);
    return db;
}

static bool is_same_file(const char *input, const char *output)
{
    struct stat a, b;
    return !(strcmp(input, "-") ? stat(input, &a) : fstat(STDIN_FILENO, &a)) && !stat(output, &b) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static int run_load(const struct invocation *invocation)
{
    const char *given = option_value(invocation, &option_output);
    for (int i = 0; given && i < invocation->operand_count; i++)
        if (is_same_file(invocation->operands[i], given))
            return usage_error(invocation, "%s is the trace itself; write the database elsewhere",
                               given);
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
    .summary = "Put trace files, or - for standard input, into a database",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = OPTIONS(&option_output, &option_force),
    .run = run_load,
};
