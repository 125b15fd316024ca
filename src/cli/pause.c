/* Pausing and resuming a recording from another shell. */
#include "cli/record.h"
#include "formats/recording/directory.h"
#include "probes/abi/kernel.h"
#include "probes/abi/standby.h"

#include <glob.h>

enum {
    NAP_MS = 10,
    NAPS_MOST = 2000
};

/* Leaves the recording open only if it is running. */
static bool open_live(struct recording *recording, const char *path)
{
    if (recording_join(recording, path) && recording_is_live(recording))
        return true;
    recording_close(recording);
    return false;
}

static bool find_named(struct recording *recording, const char *name, struct error *error)
{
    char *path = xformat("%s" RECORDING_SUFFIX, name);
    if (!open_live(recording, path) && !open_live(recording, name))
        error_set(error, "%s is not being recorded", name);
    free(path);
    return !failed(error);
}

static bool find_only(struct recording *recording, struct error *error)
{
    glob_t found = {0};
    size_t count = 0;
    glob("*" RECORDING_SUFFIX, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct recording other = {0};
        count += open_live(count ? &other : recording, found.gl_pathv[i]);
        recording_close(&other);
    }
    globfree(&found);
    return count == 1 || FAIL(error, "%s being recorded in this directory; name the database",
                              count ? "several traces are" : "no trace is");
}

/* The pause ends only once every hook is back, so that what is recorded is whole. */
static void end_standby(struct raw_control *control)
{
    uint32_t round = ++control->standby.round, woken;
    for (int naps = 0; (woken = control->standby.woken) != round; naps++) {
        if (naps == NAPS_MOST || control->keeper.recorder_is_gone) {
            tell("the recorder does not answer, so calls may not be traced again");
            return;
        }
        kernel_wake(&control->mailbox.asked);
        kernel_wait(&control->standby.woken, woken, NAP_MS);
    }
}

static bool switch_to(const struct recording *recording, bool paused, struct error *error)
{
    struct raw_control *control = recording->control;
    if (paused == !!(control->state & RAW_PAUSED)) {
        tell("it is %s already", paused ? "paused" : "recording");
        return true;
    }
    if (standby_is_on(control))
        end_standby(control);
    uint64_t now = raw_fine_time(control->options);
    struct raw_note note = {.kind = paused ? NOTE_PAUSE : NOTE_RESUME, .a = now};
    if (!recorder_note(recording->pool, note, NULL, NULL))
        return FAIL(error, "%s cannot be written to", recording->path);
    /* A pause by hand is not ended by --start-at. */
    control->started = 1;
    if (paused) {
        control->paused_at = now;
        control->state |= RAW_PAUSED;
        control->standby.round |= 1;
    } else {
        raw_resume(control, now);
    }
    return true;
}

static int run(const struct invocation *invocation)
{
    struct error error = {0};
    struct recording recording = {0};
    if (invocation->operand_count ? find_named(&recording, invocation->operands[0], &error)
                                  : find_only(&recording, &error))
        switch_to(&recording, invocation->command == &command_pause, &error);
    recording_close(&recording);
    if (failed(&error))
        tell("%s", error.message);
    return failed(&error) ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command command_pause = {
    .name = "pause",
    .operands = "[DB]",
    .summary = "Stop tracing calls in a running recording",
    .most_operands = 1,
    .run = run,
};

const struct command command_resume = {
    .name = "resume",
    .operands = "[DB]",
    .summary = "Trace calls again in a paused recording",
    .most_operands = 1,
    .run = run,
};
