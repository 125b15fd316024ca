/* Joining the recording, once for each process. */
#include "probes/abi/program.h"
#include "probes/core/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

struct probe_process probe;
struct pool probe_pool;

/* A mapping keeps its file open, and so locked, until the process ends or executes another. */
static bool show_life(void)
{
    struct flock lock = {.l_type = F_RDLCK, .l_start = probe.number, .l_len = 1};
    int file = kernel_open(probe.control->pool_path, O_RDONLY);
    if (file < 0)
        return false;
    void *page = KERNEL(fcntl, file, RAW_SET_LOCK, &lock)
                     ? NULL
                     : kernel_map(NULL, RAW_PAGE, PROT_NONE, MAP_SHARED, file);
    if (page)
        KERNEL(madvise, page, RAW_PAGE, MADV_DONTFORK);
    KERNEL(close, file);
    return page;
}

void process_announce(void)
{
    /* In a namespace of its own, its id means nothing to the keeper. */
    static bool has_foreign_pid;
    uint64_t parent = probe.number;
    probe.pid = (int32_t)KERNEL(getpid);
    probe.number = ++probe.control->processes;
    has_foreign_pid |= probe.pid <= 1 || KERNEL(getppid) <= 0;
    enum raw_life life = show_life() ? (has_foreign_pid ? LIFE_BY_LOCK_ALONE : LIFE_BY_LOCK)
                                     : (has_foreign_pid ? LIFE_UNKNOWN : LIFE_BY_PID);
    /* Yama would otherwise keep the keeper from reading its stacks. */
    if (!has_foreign_pid && !probe.control->has_own_ptracer)
        KERNEL(prctl, PR_SET_PTRACER, probe.control->keeper.pid);
    probe_note((struct raw_note){.kind = NOTE_PROCESS,
                                 .id = probe.number,
                                 .extra = life,
                                 .a = parent << 32 | (uint32_t)probe.pid,
                                 .b = probe_fine_time()},
               title_to_announce(), NULL);
}

bool process_is_borrowed(void)
{
    int saved = errno;
    long pid = KERNEL(getpid);
    errno = saved;
    return pid > 0 && pid != probe.pid && probe_unforked.is_announced;
}

/* Go is watched as a static program is, which sees what its C code writes too. */
static bool is_go(void)
{
    int saved = errno;
    bool found = program_is_go("/proc/self/exe");
    errno = saved;
    return found;
}

/* Whoever starts a process has made sure that its filters allow what mapping the pool takes. */
bool process_attach(const char *variable)
{
    char path[sizeof probe.control->pool_path] = "";
    size_t size = strcspn(variable, ":");
    if (size >= sizeof path)
        return false;
    int file = kernel_open(memcpy(path, variable, size), O_RDWR);
    if (file < 0)
        return false;
    bool is_mapped = pool_map(&probe_pool, file);
    KERNEL(close, file);
    if (!is_mapped)
        return false;
    probe.control = probe_pool.control;
    probe.options = probe.control->options;
    seccomp_obey((uint32_t)strtoul(variable + size + !!variable[size], NULL, 10));
    KERNEL(madvise, probe.control, probe_pool.first_size, MADV_DONTDUMP);
    if ((probe.was_awaited = strstr(variable, RAW_AWAITED)))
        probe.control->starting--;
    process_announce();
    threads_start();
    forks_start();
    return true;
}

bool probe_attach(void)
{
    static atomic_bool tried;
    if (!tried && environ && !probe_sheltered) {
        struct probe_shelter shelter;
        probe_lock(&shelter);
        const char *variable = environment_value(environ, RAW_VARIABLE);
        if (!tried && variable && !is_go()) {
            imports_bind();
            process_attach(variable);
        }
        tried = true;
        probe_unlock(&shelter);
    }
    return probe.control;
}

__attribute__((constructor(102))) static void start(void)
{
    if (probe_attach() || !is_go())
        environment_hide();
}
