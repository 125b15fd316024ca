/* Each way to start a program, and to fail to. */
#include "common.h"
#include <spawn.h>

CALLED int by_vfork(const char *path)
{
    pid_t child = vfork();
    if (!child) execl(path, "echo", "vfork", NULL), _exit(errno);
    return status_of(child);
}

CALLED int by_spawn(char *name)
{
    pid_t child;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, 2, 1);
    int error = posix_spawnp(&child, name, &actions, NULL, (char *[]){name, NULL},
                             (char *[]){"ONLY=this", NULL});
    return error ? -error : status_of(child);
}

CALLED int by_fork(const char *name)
{
    pid_t child = fork();
    if (!child) execlp(name, name, NULL), _exit(errno);
    return status_of(child);
}

int main(void)
{
    char line[99];
    setvbuf(stdout, NULL, _IOLBF, 0);
    SHOW(by_vfork("/bin/echo")), SHOW(by_vfork("/missing")), SHOW(by_vfork("/"));
    SHOW(by_spawn("env")), SHOW(by_spawn("missing-program"));
    int script = open("script", O_WRONLY | O_CREAT, 0755);
    dprintf(script, "echo with no first line\n"), close(script);
    SHOW(by_fork("./script"));
    SHOW(system("echo system; exit 3")), SHOW(system("kill -KILL $$")), SHOW(system(NULL));
    FILE *from = popen("echo popen", "r"), *to = popen("tr a-z A-Z", "w");
    fputs(fgets(line, sizeof line, from), to);
    SHOW(pclose(from)), SHOW(pclose(to));
    SHOW(wait(NULL)), SHOW(errno);
}
