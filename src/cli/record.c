/* One run of `record`: the program, then its database. */
#include "cli/record.h"
#include "base/units.h"
#include "cli/deaths.h"
#include "cli/destination.h"
#include "formats/recording/reader.h"
#include "record/head_start.h"
#include "record/keeper/keeper.h"
#include "record/launch.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* How much has gone to stdout and stderr, as far as files show it; or UNKNOWN. */
static int64_t console_size(const struct raw_control *control)
{
    struct stat out, err;
    if (fstat(STDOUT_FILENO, &out) || fstat(STDERR_FILENO, &err) || !S_ISREG(out.st_mode) ||
        control->dropped.bound || control->dropped.was_cut || control->stop_errno ||
        control->loss_errno)
        return UNKNOWN;
    bool is_same = out.st_dev == err.st_dev && out.st_ino == err.st_ino;
    return out.st_size + (S_ISREG(err.st_mode) && !is_same ? err.st_size : 0);
}

char *free_recording_name(const struct invocation *invocation, const char *path)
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

void browse_recorded(char *path, const char *option)
{
    struct invocation invocation = {
        .command = &command_browse, .operands = (char *[]){path, NULL}, .operand_count = 1};
    for (const struct option_spec *const *spec = command_browse.options; option && *spec; spec++)
        if (!strcmp((*spec)->name, option))
            *ARRAY_ADD(invocation.options) = (struct given_option){*spec, NULL};
    command_browse.run(&invocation);
    free(invocation.options.items);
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

static void tell_of_survivors(const struct reading *reading, bool has_waited)
{
    const char *advice = has_waited
                             ? "the recording has let go"
                             : "to record a daemon until it ends, or until Ctrl-C, add --wait";
    if (reading->survivors == 1)
        tell("1 process is still running: %s; %s", reading->survivor, advice);
    else if (reading->survivors)
        tell("%s processes are still running, such as %s; %s",
             format_count((int64_t)reading->survivors).text, reading->survivor, advice);
    else if (reading->has_left_some)
        tell("processes were still running as the program ended; %s", advice);
}

static int finish(const struct request *request, struct launch *launch, const char *name,
                  int64_t console_before)
{
    struct recording *recording = launch->recording;
    struct reading reading = {.symbols = symbols_new(),
                              .is_fresh = true,
                              .program = launch->program,
                              .progress = request->quiet ? NULL : progress_show};
    /* A reader of our messages that has gone must not cost the trace. */
    signal(SIGPIPE, SIG_IGN);
    struct head_start *head = save_early(request, recording, &reading, name);
    int status = launch_wait(launch, reading.symbols);
    head_start_stop(head);
    reading.has_left_some = launch->has_left_some;
    note_exit(recording, status);
    if (launch->is_watched && recording->control->options & RAW_OPTION_PATCHES)
        recorder_notice(recording->pool,
                        "static programs not patched, since they cannot load the probe",
                        launch->program);
    note_unmatched(recording, request);
    keeper_end(recording);
    int64_t console_after = console_size(recording->control);
    if (console_before != UNKNOWN && console_after != UNKNOWN)
        reading.console_bytes_expected = console_after - console_before - launch->told;
    tell_unmatched(recording, request);
    if (recording->control->stop_errno)
        tell("recording stopped early, and the program went on: %s",
             strerror(recording->control->stop_errno));
    bool is_in_place;
    char *path = save_recording(request, recording, &reading, head, name, &is_in_place);
    head_start_free(head);
    bool saved = path;
    keeper_dismiss(recording, reading.survivors || reading.has_left_some);
    symbols_free(reading.symbols);
    if (saved)
        recording_remove(recording);
    bool has_died = WIFSIGNALED(status);
    if (saved && !request->quiet) {
        if (!has_died && !reading.had_runtime && !request->recording.sample_hz &&
            (!launch->is_watched || program_is_go(launch->program)))
            tell("no calls were traced; %s", runtimes_advice(launch));
        destination_report(path);
        has_died |= tell_recorded_deaths(path, !request->opens);
        tell_of_survivors(&reading, recording->control->options & RAW_OPTION_WAITS);
    }
    if (saved && request->opens)
        browse_recorded(path, has_died ? "end" : NULL);
    free(path);
    return !is_in_place && !status ? EXIT_FAILURE : end_as(status);
}

int record(const struct invocation *invocation, const struct request *request, const char *path)
{
    struct error error = {0};
    struct recording recording = {0};
    struct launch launch = {.recording = &recording,
                            .arguments = invocation->operands,
                            .needs_stdout = request->opens,
                            .is_quiet = request->quiet};
    char *name = free_recording_name(invocation, path),
         *directory = xformat("%s" RECORDING_SUFFIX, name);
    int status = EXIT_FAILURE;
    /* Past a limit on file size, our own writes should fail with a message. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &launch.file_size_action);
    if (recording_create(&recording, directory, &request->recording, &request->rules, &error)) {
        int64_t console_before = console_size(recording.control);
        if (keeper_start(&recording, &error)) {
            note_request(&recording, request, invocation->operands);
            status = launch_start(&launch, &error);
        }
        if (status) {
            keeper_dismiss(&recording, false);
            recording_remove(&recording);
        } else {
            status = finish(request, &launch, name, console_before);
        }
    }
    if (failed(&error))
        tell("%s", error.message);
    launch_free(&launch);
    recording_close(&recording);
    free(directory);
    free(name);
    return status;
}
