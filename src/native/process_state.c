#include "native/process_state.h"

#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    START_FIELD = 22 /* of /proc/PID/stat */
};

struct process_state process_state(pid_t pid)
{
    char path[32], line[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return (struct process_state){0};
    size_t size = fread(line, 1, sizeof line - 1, file);
    fclose(file);
    line[size] = '\0';
    const char *field = strrchr(line, ')');
    if (!field || !field[1] || !field[2])
        return (struct process_state){0};
    struct process_state found = {.state = field[2], .parent = (pid_t)strtol(field + 3, NULL, 10)};
    const char *name = strchrnul(line, '(') + 1;
    snprintf(found.name, sizeof found.name, "%.*s", (int)(field - name), name);
    for (int number = 2; field && number < START_FIELD; number++)
        field = strchr(field + 1, ' ');
    found.started = field ? strtoll(field, NULL, 10) * (SECOND / sysconf(_SC_CLK_TCK)) : 0;
    return found;
}

void process_rename(const char *name)
{
    char part[4096];
    size_t size = 0;
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    for (ssize_t got; (got = read(file, part, sizeof part)) > 0;)
        size += (size_t)got;
    close(file);
    prctl(PR_SET_NAME, name);
    if (size)
        snprintf(memset(program_invocation_name, 0, size), size, "%s", name);
}

void process_detach(const char *name)
{
    setsid();
    process_rename(name);
    int root = chdir("/") ? -1 : open("/", O_PATH);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(root, fd) < 0)
            close(fd);
}
