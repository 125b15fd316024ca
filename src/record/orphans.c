#include "record/orphans.h"

#include "native/process_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* 0 after the last. */
static pid_t next_child(DIR *processes, struct process_state *state)
{
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && (*state = process_state(pid)).parent == getpid())
            return pid;
    }
    if (processes)
        closedir(processes);
    return 0;
}

/* Besides its helpers, the recorder may have inherited children from a shell that executed it. */
void orphans_adopt(struct orphans *orphans)
{
    DIR *processes = opendir("/proc");
    for (pid_t child; (child = next_child(processes, &(struct process_state){0}));)
        orphans_leave(orphans, child);
    orphans->adopts = !prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void orphans_leave(struct orphans *orphans, pid_t child)
{
    *ARRAY_ADD(orphans->own) = child;
}

static bool is_own(const struct orphans *orphans, pid_t child)
{
    for (size_t i = 0; i < orphans->own.count; i++)
        if (orphans->own.items[i] == child)
            return true;
    return false;
}

bool orphans_may_have_ended(void)
{
    siginfo_t ended = {0};
    return !waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) && ended.si_pid;
}

static bool reap(const struct recording *recording, pid_t child, const char *name)
{
    int status;
    if (waitpid(child, &status, WNOHANG | __WALL) <= 0)
        return false;
    recorder_note(recording->pool,
                  (struct raw_note){.kind = NOTE_ORPHAN_ENDED,
                                    .extra = (uint32_t)status,
                                    .a = (uint64_t)child,
                                    .b = raw_fine_time(recording->control->options)},
                  name, NULL);
    return true;
}

/* One that ends hands its children on, which the search may have passed by then. */
size_t orphans_reap(struct orphans *orphans, const struct recording *recording, pid_t watcher)
{
    size_t left, ended;
    do {
        left = ended = 0;
        DIR *processes = opendir("/proc");
        struct process_state state;
        for (pid_t child; (child = next_child(processes, &state));)
            if (child != watcher && !is_own(orphans, child))
                ++*(reap(recording, child, state.name) ? &ended : &left);
    } while (ended && !left);
    return left;
}

void orphans_release(struct orphans *orphans)
{
    if (orphans->adopts)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    free(orphans->own.items);
    *orphans = (struct orphans){0};
}

void orphans_shield(pid_t child)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (terminal < 0)
        return;
    if (child > 0 && tcgetpgrp(terminal) == getpid() && !setpgid(child, child) &&
        !setpgid(0, child))
        tcsetpgrp(terminal, child);
    close(terminal);
}
