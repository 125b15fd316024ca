#include "record/cores.h"

#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <unistd.h>

enum {
    TEXT_SIZE = 4096
};

/* Empty if it cannot be read. */
static char *read_small(const char *directory, const char *name, char text[TEXT_SIZE])
{
    char *path = xformat("%s/%s", directory, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, TEXT_SIZE - 1);
    text[MAX(size, 0)] = '\0';
    if (file >= 0)
        close(file);
    free(path);
    return text;
}

static long within_quota(long cores, long quota, long period)
{
    return quota > 0 && period > 0 ? MIN(cores, quota / period) : cores;
}

/* In version 2 the group and all above it count. In version 1 a container sees its own as the root.
 */
int cores_allowed(void)
{
    cpu_set_t set;
    char text[TEXT_SIZE], *rest;
    long cores = sched_getaffinity(0, sizeof set, &set) ? 1 : CPU_COUNT(&set);
    const char *own = strstr(read_small("/proc/self", "cgroup", text), "0::/");
    own = own ? own + strlen("0::") : "";
    char *group = xformat("/sys/fs/cgroup%.*s", (int)strcspn(own, "\n"), own);
    for (; strlen(group) >= strlen("/sys/fs/cgroup"); *strrchr(group, '/') = '\0') {
        long quota = strtol(read_small(group, "cpu.max", text), &rest, 10);
        cores = within_quota(cores, quota, strtol(rest, NULL, 10));
    }
    free(group);
    long quota = strtol(read_small("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", text), NULL, 10);
    long period = strtol(read_small("/sys/fs/cgroup/cpu", "cpu.cfs_period_us", text), NULL, 10);
    return (int)within_quota(cores, quota, period);
}

int cores_wanted(void)
{
    char text[TEXT_SIZE];
    const char *slash = strchr(read_small("/proc", "loadavg", text), '/');
    const char *space = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    return space ? (int)strtol(space, NULL, 10) : INT_MAX;
}
