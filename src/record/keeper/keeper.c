#include "record/keeper/keeper.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/units.h"
#include "native/process_state.h"
#include "probes/abi/kernel.h"
#include "record/hideaway.h"
#include "record/keeper/drain.h"
#include "record/keeper/idle.h"
#include "record/keeper/looks.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NAP_MS = 20,
    REST_PER_SAVE = 20, /* saving by the clock takes no more than a twentieth of the time */
    LINGER_MS = 2000,
    CHILDREN_PATIENCE_MS = 10000,
};

extern const unsigned char probe_library[];
extern const size_t probe_library_size;

static void wake_up(int number)
{
    (void)number;
}

static bool is_keepers(int fd, const void *context)
{
    const int *wanted = context;
    while (*wanted && *wanted != fd)
        wanted++;
    return *wanted;
}

static void detach(const struct recording *recording, int probe_file)
{
    const int *files = recording->files;
    sigset_t all;
    process_detach("trace-keeper");
    sigfillset(&all);
    sigdelset(&all, SIGURG);
    sigprocmask(SIG_SETMASK, &all, NULL);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = wake_up}, NULL);
    prctl(PR_SET_PDEATHSIG, SIGURG);
    close_others(is_keepers, (int[]){probe_file, recording->pool_file, recording->directory,
                                     files[0], files[1], files[2], files[3], 0});
}

static void note_lost_recorder(struct archive *archive)
{
    static const char kind[] = "recordings whose recorder was killed, so that native functions "
                               "first called after that were not traced";
    struct raw_note head = {.kind = NOTE_NOTICE, .size = sizeof kind};
    struct buffer note = {0};
    buffer_add(&note, (struct text){(const char *)&head, sizeof head});
    buffer_add(&note, (struct text){kind, sizeof kind});
    archive_add_note(archive, buffer_text(&note));
    buffer_free(&note);
}

/* The recorder stops when the program does, and so cannot see it go on or end. */
static void mind_recorder(struct archive *archive, pid_t recorder)
{
    struct recording *recording = archive->recording;
    struct raw_control *control = recording->control;
    struct raw_keeper *shared = &control->keeper;
    if (getppid() != recorder && !atomic_exchange(&shared->recorder_is_gone, true) &&
        !(control->state & RAW_STOPPED))
        note_lost_recorder(archive);
    if (shared->recorder_is_gone || shared->recorder_is_stopped) {
        char state = process_state(control->program_pid).state;
        if (shared->recorder_is_gone &&
            (!state || state == 'Z' || control->options & RAW_OPTION_ATTACHED))
            shared->is_ending = true;
        else if (!shared->recorder_is_gone && state != 'T' && state != 't')
            kill(recorder, SIGCONT);
    }
    if (shared->recorder_is_gone && !(control->state & RAW_STOPPED))
        recording_tick(recording);
}

static void keep(struct recording *recording, pid_t recorder)
{
    struct raw_control *control = recording->control;
    struct raw_keeper *shared = &control->keeper;
    struct drain *drain = drain_new(recording);
    struct looks looks = {0};
    struct idle_sampler sampler = {0};
    int64_t ending_since = 0;
    for (int64_t due = 0; !(shared->has_ended && (shared->recorder_is_gone || shared->lingers));) {
        uint32_t wakes = control->pool.wakes, asked = shared->saves_asked;
        mind_recorder(drain_roll(drain)->archive, recorder);
        bool is_ending = shared->is_ending && !shared->has_ended;
        ending_since = is_ending && !ending_since ? monotonic_now() : ending_since;
        if (is_ending && monotonic_now() - ending_since < CHILDREN_PATIENCE_MS * MILLISECOND &&
            (idle_sampler_is_awaited(&sampler) || looks_are_awaited(&looks, control))) {
            is_ending = false;
            asked = shared->saves_done;
        }
        if (is_ending)
            control->state |= RAW_STOPPED;
        if (!shared->has_ended)
            drain_pass(drain, is_ending);
        idle_sampler_mind(&sampler, recording, drain_roll(drain));
        looks_mind(&looks, recording, drain_roll(drain));
        int64_t now = monotonic_now();
        if (is_ending || asked != shared->saves_done || (now >= due && !shared->has_ended)) {
            drain_save(drain);
            int64_t took = monotonic_now() - now;
            due = now + took + MAX(took * REST_PER_SAVE, NAP_MS * MILLISECOND / 2);
            /* Files that have names elsewhere are safe there, and are usually about to go. */
            if (is_ending && !recording->hideaway)
                hideaway_bring_back(recording);
            shared->has_ended |= is_ending;
            if (atomic_exchange(&shared->saves_done, asked) != asked)
                kernel_wake(&shared->saves_done);
        }
        kernel_wait(&control->pool.wakes, wakes, MIN(NAP_MS, recording_tick_ms(recording)));
    }
    if (!shared->lingers)
        hideaway_bring_back(recording);
    for (int i = 0; i < RECORDING_FILES; i++)
        close(recording->files[i]);
    if (control->processes > 1)
        kernel_nap(LINGER_MS);
}

/* A file in memory needs no directory that allows execution. */
static int offer_probe(void)
{
    int file = set_apart(memfd_create("tracetui-probe", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (file < 0 || (write_at(file, probe_library, probe_library_size, 0) &&
                     !fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW)))
        return file;
    close(file);
    return -1;
}

bool keeper_start(struct recording *recording, struct error *error)
{
    struct raw_control *control = recording->control;
    int probe_file = offer_probe();
    if (probe_file < 0)
        return FAIL(error, "cannot put the probe in memory: %s", strerror(errno));
    pid_t recorder = getpid(), pid = fork();
    if (!pid) {
        detach(recording, probe_file);
        keep(recording, recorder);
        _exit(0);
    }
    close(probe_file);
    if (pid < 0)
        return FAIL(error, "cannot start a process: %s", strerror(errno));
    control->keeper.pid = recording->keeper = pid;
    memcpy(control->keeper.files, recording->files, sizeof control->keeper.files);
    snprintf(control->probe_path, sizeof control->probe_path, "/proc/%d/fd/%d", pid, probe_file);
    snprintf(control->pool_path, sizeof control->pool_path, "/proc/%d/fd/%d", pid,
             recording->pool_file);
    if (access(control->probe_path, R_OK))
        return FAIL(error, "%s: %s; recording needs /proc", control->probe_path, strerror(errno));
    if (!hideaway_leave_control(recording))
        return FAIL(error, "%s: %s", recording->path, strerror(errno));
    /* From here it is out of the job's reach, and the directory can be read. */
    return recording_save(recording, INT_MAX) ||
           FAIL(error, "cannot start a process: out of memory");
}

static void stop_without_keeper(struct raw_control *control)
{
    control->stop_errno = control->stop_errno ? control->stop_errno : ESRCH;
    control->state |= RAW_STOPPED;
    control->keeper.has_ended = true;
}

void keeper_check(struct recording *recording)
{
    if (recording->keeper && waitpid(recording->keeper, NULL, WNOHANG) > 0) {
        recording->keeper = 0;
        stop_without_keeper(recording->control);
    }
}

void keeper_end(struct recording *recording)
{
    recording->control->keeper.is_ending = true;
    if (!recording_save(recording, INT_MAX)) {
        stop_without_keeper(recording->control);
        hideaway_bring_back(recording);
    }
    recording_follow_keeper(recording);
}

void keeper_dismiss(struct recording *recording, bool has_survivors)
{
    pid_t pid = recording->keeper;
    recording->keeper = 0;
    if (pid > 0 && has_survivors) {
        recording->control->keeper.lingers = true;
        pool_wake_keeper(recording->control);
    } else if (pid > 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
}
