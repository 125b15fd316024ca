/* The stacks of PowerShell's scripts, which stacks.ps1 takes from within the process. */
#include "attach/languages/languages.h"
#include "attach/languages/powershell/remoting.h"
#include "attach/proc.h"
#include "base/units.h"

#include <poll.h>

#define POWERSHELL "PowerShell"
#define RENEWAL_NS 1000000000

extern const unsigned char powershell_stacks[];
extern const size_t powershell_stacks_size;

struct powershell {
    struct remoting remoting;
    struct buffer answer;
    bool is_well; /* so it will answer when it is told to finish */
};

/* A program that only hosts the engine is shown as .NET. */
static bool recognise(struct target *target)
{
    return runs_dotnet(target) && proc_holds(target->live_tid, "maps", "/pwsh.dll");
}

static void close_powershell(void *state)
{
    struct powershell *powershell = state;
    remoting_finish(&powershell->remoting, powershell->is_well);
    buffer_free(&powershell->answer);
    free(powershell);
}

static bool start(struct powershell *powershell, struct target *target, struct error *error)
{
    char *glob = xformat("CoreFxPipe_PSHost.*.%d.*", target->inner_pid);
    struct text script = {(const char *)powershell_stacks, powershell_stacks_size};
    bool is_well = channel_find(&powershell->remoting.channel, target, POWERSHELL, glob)
                       ? remoting_start(&powershell->remoting, script, error)
                       : dotnet_lacks_socket(POWERSHELL, "POWERSHELL_DIAGNOSTICS_OPTOUT=1", error);
    free(glob);
    if (!is_well)
        remoting_finish(&powershell->remoting, false);
    return is_well;
}

/* It makes its socket anew after each client, and hangs up on one that comes meanwhile. */
static void *open_powershell(struct target *target, struct error *error)
{
    struct powershell *powershell = xcalloc(1, sizeof *powershell);
    struct error cause = {0};
    for (int64_t end = monotonic_now() + RENEWAL_NS; monotonic_now() < end; poll(NULL, 0, 20)) {
        cause = (struct error){0};
        if ((powershell->is_well = start(powershell, target, &cause)))
            return powershell;
    }
    error_set(error, "%s", cause.message);
    free(powershell);
    return NULL;
}

static struct text take_field(struct text *answer)
{
    struct text field = {answer->data, strnlen(answer->data, answer->size)};
    *answer = text_after(*answer, field.size + 1);
    return field;
}

static const char *take_text(struct text *answer, struct observer *observer)
{
    struct text field = take_field(answer);
    return field.size ? observer_keep(observer, field) : NULL;
}

static uint32_t take_number(struct text *answer)
{
    int64_t number;
    return parse_integer(take_field(answer), &number) && number > 0 && number <= INT32_MAX
               ? (uint32_t)number
               : 0;
}

static void take_thread(struct text *answer, struct target *target, struct snapshot *snapshot)
{
    pid_t tid = (pid_t)take_number(answer);
    const char *name = take_text(answer, target->observer);
    uint32_t count = take_number(answer);
    if (!count)
        return;
    struct snapshot_thread *thread = answered_thread(target, snapshot, tid);
    thread->name = name;
    while (count-- && answer->size) {
        struct snapshot_frame frame = {.function =
                                           observer_keep(target->observer, take_field(answer))};
        frame.file = frame.at_file = take_text(answer, target->observer);
        frame.line = take_number(answer);
        frame.at_line = take_number(answer);
        *ARRAY_ADD(thread->frames) = frame;
    }
}

static bool ask_powershell(void *state, struct target *target, struct snapshot *snapshot,
                           struct error *error)
{
    struct powershell *powershell = state;
    powershell->is_well = remoting_run(&powershell->remoting, &powershell->answer, error);
    for (struct text answer = buffer_text(&powershell->answer); powershell->is_well && answer.size;)
        take_thread(&answer, target, snapshot);
    return powershell->is_well;
}

const struct language powershell_language = {
    .name = POWERSHELL,
    .recognise = recognise,
    .open = open_powershell,
    .ask = ask_powershell,
    .close = close_powershell,
    .modules = dotnet_modules,
    .ask_interval = 40000000,
};
