/*
 * The listener starts when the JVM gets SIGQUIT and finds a file named .attach_pidPID. That signal
 * kills a JVM that does not catch it, and one that will not listen, or does not find the file,
 * prints its threads on the program's stdout. So it is sent only when all that is ruled out.
 */
#include "attach/languages/java/listener.h"

#include "attach/proc.h"
#include "base/files.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define JVM "the JVM"
#define STARTER_PATIENCE (12 * CHANNEL_PATIENCE)

enum permission {
    PERMISSION_UNKNOWN,
    PERMISSION_REFUSED,
    PERMISSION_GIVEN
};

static bool has_thread_named(const struct target *target, const char *start)
{
    id_list threads = {0};
    proc_threads(&threads, target->pid);
    bool is_found = false;
    for (size_t i = 0; i < threads.count && !is_found; i++)
        is_found = !strncmp(proc_status(threads.items[i]).name, start, strlen(start));
    free(threads.items);
    return is_found;
}

/* A counter's name is followed by its value, and here that is a string of flags. */
static enum permission permission_in_counters(const struct target *target)
{
    static const char counter[] = "sun.rt.jvmCapabilities";
    char *pattern =
        xformat("/proc/%d/root/tmp/hsperfdata_*/%d", target->live_tid, target->inner_pid);
    struct buffer counters = {0};
    enum permission permission = PERMISSION_UNKNOWN;
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = strstr(found.gl_pathv[i], "/tmp/"), *name;
        /* One that is not mapped was left by an earlier process. */
        if (proc_holds(target->live_tid, "maps", path) &&
            proc_read(&counters, target->live_tid, "root%s", path) &&
            (name = text_find(buffer_text(&counters), (struct text){counter, sizeof counter})))
            permission = buffer_string(&counters)[name - counters.data + sizeof counter] == '1'
                             ? PERMISSION_GIVEN
                             : PERMISSION_REFUSED;
    }
    globfree(&found);
    buffer_free(&counters);
    free(pattern);
    return permission;
}

static enum permission permission_of(const struct target *target, struct hotspot *hotspot)
{
    if (hotspot)
        peek_afresh(&hotspot->memory, hotspot->memory.target);
    int is_disabled = hotspot ? hotspot_flag(hotspot, "DisableAttachMechanism") : -1;
    return is_disabled < 0 ? permission_in_counters(target)
           : is_disabled   ? PERMISSION_REFUSED
                           : PERMISSION_GIVEN;
}

static bool may_signal(const struct target *target, struct hotspot *hotspot, const char *socket,
                       struct error *error)
{
    enum permission permission = permission_of(target, hotspot);
    if (permission == PERMISSION_REFUSED)
        return FAIL(error, "the JVM was started with -XX:+DisableAttachMechanism");
    if (permission == PERMISSION_UNKNOWN)
        return FAIL(error, "the JVM keeps no hsperfdata file that says whether it may be asked, "
                           "and its memory may not be read");
    /* Java 8 gives its threads no names, and only it and its elders have an rt.jar. */
    bool is_old = proc_holds(target->live_tid, "maps", "/rt.jar\n");
    if (is_old && proc_holds(target->live_tid, "net/unix", socket))
        return FAIL(error, "the JVM's socket %s was deleted, and Java 8 makes no other", socket);
    if (!(proc_status(target->live_tid).caught >> (SIGQUIT - 1) & 1) ||
        !(is_old || has_thread_named(target, "Signal Dispatch")))
        return FAIL(error,
                    "the JVM is still starting, or was started with -Xrs and has lost its socket");
    return true;
}

static bool is_listening(const struct target *target, const char *socket)
{
    struct channel channel;
    bool is_open = channel_open(&channel, target, JVM, socket);
    channel_close(&channel);
    return is_open;
}

/* The lock keeps two of us from both sending the signal. Gives 0 or an errno. */
static int start_listener(const struct target *target, const char *socket)
{
    char *tmp = xformat("/proc/%d/root/tmp", target->live_tid);
    char *name = xformat(".attach_pid%d", target->inner_pid);
    int directory = open(tmp, O_RDONLY | O_DIRECTORY), file = -1;
    if (directory >= 0 && !flock(directory, LOCK_EX) && !is_listening(target, socket)) {
        unlinkat(directory, name, 0);
        file = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    } else if (directory >= 0) {
        return 0;
    }
    if (file < 0)
        return errno;
    int cause = fchown(file, target->uid, (gid_t)-1) || kill(target->pid, SIGQUIT) ? errno : 0;
    for (int64_t end = monotonic_now() + STARTER_PATIENCE; !cause && !is_listening(target, socket);
         poll(NULL, 0, 2)) {
        char state = proc_status(target->live_tid).state;
        end = state == 'T' ? monotonic_now() + STARTER_PATIENCE : end;
        cause = !state_is_alive(state) ? ESRCH : monotonic_now() > end ? ETIMEDOUT : 0;
    }
    unlinkat(directory, name, 0);
    return cause;
}

static bool is_descriptor(int descriptor, const void *wanted)
{
    return descriptor == *(const int *)wanted;
}

/* In a process of its own, which removes the file at the right time even if we are killed. */
static _Noreturn void run_starter(const struct target *target, const char *socket, int report)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (setsid() < 0 || fork())
        _exit(0);
    close_others(is_descriptor, &report);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        close(standard);
    int cause = start_listener(target, socket);
    _exit(write(report, &cause, sizeof cause) < 0);
}

static bool start(const struct target *target, const char *socket, struct error *error)
{
    int ends[2], cause = ETIMEDOUT;
    if (pipe2(ends, O_CLOEXEC))
        return FAIL(error, "cannot make a pipe: %s", strerror(errno));
    pid_t child = fork();
    if (!child)
        run_starter(target, socket, set_apart(ends[1]));
    close(ends[1]);
    if (child < 0 ||
        (poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, CHANNEL_PATIENCE / 1000000) > 0 &&
         read(ends[0], &cause, sizeof cause) != sizeof cause))
        cause = EAGAIN;
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return !cause ||
           FAIL(error, "the JVM cannot be made to listen in its /tmp: %s", strerror(cause));
}

static bool connect_to(struct channel *channel, struct target *target, struct hotspot *hotspot,
                       const char *socket, struct error *error)
{
    if (channel_open(channel, target, JVM, socket))
        return true;
    if (errno == ENOENT || errno == ECONNREFUSED) {
        if (!may_signal(target, hotspot, socket, error) || !start(target, socket, error))
            return false;
        if (channel_open(channel, target, JVM, socket))
            return true;
    }
    return FAIL(error, "cannot reach the JVM's socket %s: %s", socket, strerror(errno));
}

bool listener_run(struct target *target, struct hotspot *hotspot, const char *command,
                  struct buffer *answer, struct error *error)
{
    char *socket = xformat("/tmp/.java_pid%d", target->inner_pid);
    struct channel channel = {.socket = -1};
    answer->size = 0;
    /* The protocol's version, the command and three arguments. */
    buffer_printf(answer, "1%c%s%c%c%c%c", 0, command, 0, 0, 0, 0);
    bool is_well = connect_to(&channel, target, hotspot, socket, error) &&
                   channel_send(&channel, buffer_text(answer), error);
    while (is_well && !channel.has_ended)
        is_well = channel_receive(&channel, error);
    struct text received = buffer_text(&channel.received);
    if (is_well && !text_starts(received, TEXT("0\n")))
        is_well = FAIL(error, "the JVM refused; it answers only its own user and group");
    buffer_set(answer, text_after(received, 2));
    channel_close(&channel);
    free(socket);
    return is_well;
}
