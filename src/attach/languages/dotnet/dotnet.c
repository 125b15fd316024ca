/* The stacks of .NET, from its own sampler. That gives addresses, which a rundown names. */
#include "attach/languages/dotnet/methods.h"
#include "attach/languages/dotnet/monitors.h"
#include "attach/languages/dotnet/session.h"
#include "attach/languages/dotnet/walk.h"
#include "attach/languages/languages.h"
#include "base/map.h"

#include <errno.h>

enum {
    MOST_FRAMES = 100, /* that EventPipe keeps */
    IN_MANAGED_CODE = 2,
    SHORTEST_SESSION = 2, /* milliseconds */
    LONGEST_SESSION = 600
};

struct sample {
    pid_t tid;
    size_t first, count; /* in `addresses` */
};

struct dotnet {
    const char *socket;
    struct methods *methods;
    ARRAY(struct sample) samples;
    ARRAY(uint64_t) addresses;
    struct map sampled; /* by thread */
};

const char *const dotnet_modules[] = {
    "dotnet", "pwsh", "libcoreclr.so", "libhost*.so", "libSystem.Native.so", NULL};

/* A program that is published as one file has the runtime within it. */
bool runs_dotnet(struct target *target)
{
    struct target_module *program = target_module_named(target, NULL);
    return target_module_named(target, "libcoreclr.so") ||
           (program && target_symbol(target, program, "DotNetRuntimeInfo"));
}

bool dotnet_lacks_socket(const char *runtime, const char *setting, struct error *error)
{
    if (errno != ENOENT)
        return FAIL(error, "cannot reach the socket of %s: %s", runtime, strerror(errno));
    return FAIL(error,
                "%s has no socket to be asked on: it is still starting, was started with %s, or "
                "could not keep the socket in its TMPDIR",
                runtime, setting);
}

static void *open_dotnet(struct target *target, struct error *error)
{
    struct channel channel;
    char *glob = xformat("dotnet-diagnostic-%d-*-socket", target->inner_pid);
    const char *socket = channel_find(&channel, target, ".NET", glob);
    if (!socket)
        dotnet_lacks_socket(".NET", "DOTNET_EnableDiagnostics=0", error);
    channel_close(&channel);
    free(glob);
    if (!socket)
        return NULL;
    struct dotnet *dotnet = xcalloc(1, sizeof *dotnet);
    dotnet->socket = socket;
    dotnet->methods = methods_new();
    return dotnet;
}

static void close_dotnet(void *state)
{
    struct dotnet *dotnet = state;
    methods_free(dotnet->methods);
    map_free(&dotnet->sampled);
    free(dotnet->samples.items);
    free(dotnet->addresses.items);
    free(dotnet);
}

/* A return address may be the first of the next statement, so the one before it is kept. */
static void note_sample(struct dotnet *dotnet, const struct nettrace_event *event)
{
    struct text stack = event->stack, payload = event->payload;
    if (stack.size < 8 || (*map_at(&dotnet->sampled, event->thread))++)
        return;
    *ARRAY_ADD(dotnet->samples) =
        (struct sample){(pid_t)event->thread, dotnet->addresses.count, stack.size / 8};
    for (bool is_exact = nettrace_number(&payload, 4) == IN_MANAGED_CODE; stack.size >= 8;
         is_exact = false)
        *ARRAY_ADD(dotnet->addresses) = nettrace_number(&stack, 8) - !is_exact;
}

static void on_event(void *context, const struct nettrace_event *event)
{
    struct dotnet *dotnet = context;
    if (!strcmp(event->provider, SAMPLE_PROVIDER))
        note_sample(dotnet, event);
    else if (!strcmp(event->provider, RUNDOWN_PROVIDER))
        methods_note(dotnet->methods, event);
}

static bool run(struct dotnet *dotnet, struct target *target, int milliseconds, bool wants_rundown,
                struct error *error)
{
    struct session session = {dotnet->socket, milliseconds, wants_rundown,
                              nettrace_new(on_event, dotnet)};
    bool is_well = session_run(target, &session, error);
    if (wants_rundown)
        methods_end_rundown(dotnet->methods, is_well);
    nettrace_free(session.events);
    return is_well;
}

/* On a busy machine the sampler may not get to run in a short session. */
static bool take_samples(struct dotnet *dotnet, struct target *target, struct error *error)
{
    dotnet->samples.count = dotnet->addresses.count = 0;
    map_clear(&dotnet->sampled);
    for (int milliseconds = SHORTEST_SESSION; !dotnet->samples.count; milliseconds *= 4) {
        if (milliseconds > LONGEST_SESSION)
            return FAIL(error, ".NET found no thread in its code");
        if (!run(dotnet, target, milliseconds, false, error))
            return false;
    }
    return true;
}

static bool needs_rundown(struct dotnet *dotnet, struct target *target)
{
    for (size_t i = 0; i < dotnet->addresses.count; i++)
        methods_describe(dotnet->methods, target, dotnet->addresses.items[i],
                         &(struct snapshot_frame){0});
    return methods_need_rundown(dotnet->methods);
}

static void give_frames(struct dotnet *dotnet, struct target *target, const struct sample *sample,
                        struct snapshot *snapshot)
{
    struct snapshot_thread *thread = answered_thread(target, snapshot, sample->tid);
    for (size_t i = 0; i < sample->count; i++)
        methods_add_frame(dotnet->methods, target, dotnet->addresses.items[sample->first + i],
                          thread);
    if (sample->count >= MOST_FRAMES)
        thread->cut = ".NET gives only the innermost 100 frames";
}

static bool ask_dotnet(void *state, struct target *target, struct snapshot *snapshot,
                       struct error *error)
{
    struct dotnet *dotnet = state;
    if (!take_samples(dotnet, target, error) ||
        (needs_rundown(dotnet, target) && !run(dotnet, target, 0, true, error)))
        return false;
    for (size_t i = 0; i < dotnet->samples.count; i++)
        give_frames(dotnet, target, &dotnet->samples.items[i], snapshot);
    return true;
}

static bool recall(void *state, struct target *target, struct snapshot_thread *thread)
{
    const struct dotnet *dotnet = state;
    return managed_walk(dotnet->methods, target, thread);
}

static bool learn(void *state, struct target *target, struct error *error)
{
    struct dotnet *dotnet = state;
    dotnet->samples.count = dotnet->addresses.count = 0;
    return !methods_need_rundown(dotnet->methods) || run(dotnet, target, 0, true, error);
}

static void read_thread(void *state, struct target *target, struct snapshot_thread *thread)
{
    (void)state;
    monitor_explain_wait(target, thread);
}

const struct language dotnet_language = {
    .name = ".NET",
    .recognise = runs_dotnet,
    .open = open_dotnet,
    .read = read_thread,
    .ask = ask_dotnet,
    .recall = recall,
    .learn = learn,
    .close = close_dotnet,
    .modules = dotnet_modules,
    .ask_interval = 100000000,
};
