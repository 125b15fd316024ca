/* One run of `record`: the program, then its database. */
#include "cli/destination.h"
#include "record/commands.h"
#include "record/launch.h"
#include "record/reader.h"
#include "store/store.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void add_word(struct buffer *line, struct text word)
{
    static const char plain[] = "%+,-./:=@_";
    bool is_plain = word.size;
    for (size_t i = 0; i < word.size; i++)
        is_plain &= word.data[i] & 0x80 || is_digit(word.data[i]) || strchr(plain, word.data[i]) ||
                    ((word.data[i] | 0x20) >= 'a' && (word.data[i] | 0x20) <= 'z');
    buffer_add(line, is_plain ? TEXT("") : TEXT("'"));
    for (size_t i = 0; i < word.size; i++)
        buffer_add(line, word.data[i] == '\'' ? TEXT("'\\''") : (struct text){word.data + i, 1});
    buffer_add(line, is_plain ? TEXT("") : TEXT("'"));
}

/* As it could be typed again, but for the values of --password X and TOKEN=X. */
static void note_command(const struct recording *recording, char *const *words)
{
    struct buffer line = {0};
    for (bool follows_secret = false; *words; words++) {
        const char *word = *words;
        size_t name = strcspn(word, "= \n");
        bool is_secret = filter_is_secret(recording->control, word, name);
        bool has_value = is_secret && word[name] == '=';
        buffer_add(&line, line.size ? TEXT(" ") : TEXT(""));
        if (!follows_secret || *word == '-')
            add_word(&line, has_value ? (struct text){word, name + 1} : text_of(word));
        if (has_value || (follows_secret && *word != '-'))
            buffer_add(&line, TEXT(MASKED));
        follows_secret = is_secret && *word == '-' && !word[name];
    }
    recording_property(recording, "command", buffer_string(&line));
    buffer_free(&line);
}

static void note_exit(const struct recording *recording, int status)
{
    const char *name = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : NULL;
    char *text = name                  ? xformat("SIG%s", name)
                 : WIFSIGNALED(status) ? xformat("signal %d", WTERMSIG(status))
                                       : xformat("%d", WEXITSTATUS(status));
    recording_property(recording, "exit", text);
    free(text);
}

static void note_unmatched(const struct recording *recording, const struct request *request)
{
    for (size_t i = 0; i < request->rules.list.count; i++) {
        const char *origin = request->rules.list.items[i].origin;
        if (!origin || raw_rules(recording->control)[i].matched)
            continue;
        recording_note(recording, (struct raw_note){.kind = NOTE_NOTICE},
                       "rules that matched nothing", origin);
        if (!request->quiet)
            tell("%s matched nothing", origin);
    }
}

static bool save(const struct invocation *invocation, const struct request *request,
                 const struct recording *recording, struct reading *reading, const char *path)
{
    struct error error = {0};
    struct store_options options = {.replace = option_given(invocation, &option_force),
                                    .min_duration = request->min_duration,
                                    .progress = reading->progress};
    struct trace *trace = store_create(path, &options, &error);
    if (trace) {
        store_begin_file(trace, "recording");
        recording_read(recording, trace, reading, &error);
        store_finish(trace);
    }
    progress_clear();
    if (failed(&error)) {
        tell("%s", error.message);
        tell("the recording is kept; make a database of it with: tracetui load %s -o DB",
             recording->path);
    }
    return !failed(&error);
}

/* The database that is not there yet must not be taken by another run. */
static char *free_name(const struct invocation *invocation, const char *path)
{
    char *name = xstrdup(path);
    for (int number = 2; !option_given(invocation, &option_output); number++) {
        char *directory = xformat("%s" RECORDING_SUFFIX, name);
        bool is_free = access(directory, F_OK) && access(name, F_OK);
        free(directory);
        if (is_free)
            break;
        free(name);
        name = xformat("trace-%d.db", number);
    }
    return name;
}

static void browse(const char *path)
{
    char *operands[] = {(char *)path, NULL};
    command_browse.run(
        &(struct invocation){.command = &command_browse, .operands = operands, .operand_count = 1});
}

/* Whoever waits for us then sees what they would have seen of the program. */
static int end_as(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, WTERMSIG(status));
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}

static int finish(const struct invocation *invocation, const struct request *request,
                  struct launch *launch, const char *path)
{
    struct recording *recording = launch->recording;
    struct reading reading = {symbols_new(), request->quiet ? NULL : progress_show, false};
    /* A reader that has gone, or a limit on file size, must not cost the trace or the message. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int status = launch_wait(launch, reading.symbols);
    if (recording->control->stop_errno)
        tell("recording stopped early, and the program went on: %s",
             strerror(recording->control->stop_errno));
    note_exit(recording, status);
    note_unmatched(recording, request);
    bool saved = save(invocation, request, recording, &reading, path);
    symbols_free(reading.symbols);
    if (saved)
        recording_remove(recording);
    if (saved && !request->quiet) {
        if (!reading.had_runtime)
            tell("no calls were traced; %s", runtimes_advice(launch));
        destination_report(path);
    }
    if (saved && request->opens)
        browse(path);
    return !saved && !status ? EXIT_FAILURE : end_as(status);
}

int record(const struct invocation *invocation, const struct request *request, const char *path)
{
    struct error error = {0};
    struct recording recording = {0};
    struct launch launch = {.recording = &recording, .arguments = invocation->operands};
    char *name = free_name(invocation, path), *directory = xformat("%s" RECORDING_SUFFIX, name);
    int status = EXIT_FAILURE;
    if (recording_create(&recording, directory, &request->recording, &request->rules, &error)) {
        note_command(&recording, invocation->operands);
        if ((status = launch_start(&launch, &error)))
            recording_remove(&recording);
        else
            status = finish(invocation, request, &launch, name);
    }
    if (failed(&error))
        tell("%s", error.message);
    launch_free(&launch);
    recording_close(&recording);
    free(directory);
    free(name);
    return status;
}
