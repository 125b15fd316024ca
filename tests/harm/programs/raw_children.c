/* Children that the C library does not know of, and programs started by descriptor. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sum;
static char stack[1 << 16];

__attribute__((noinline)) void leaf(int number)
{
    sum += number;
}

__attribute__((noinline)) int work(void *unused)
{
    for (int i = 0; i < 50000; i++)
        leaf(i);
    return unused != NULL;
}

static long inline_fork(void)
{
#ifdef __x86_64__
    long result = SYS_fork;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    return result;
#else
    return fork();
#endif
}

__attribute__((noinline)) void beside(long child, const char *text)
{
    int status = 1;
    work(NULL);
    if (!child)
        _exit(write(STDOUT_FILENO, text, strlen(text)) < 0);
    if (waitpid((pid_t)child, &status, 0) < 0 || status)
        _exit(1);
}

int main(int count, char **words)
{
    char *echo[] = {"echo", "by descriptor", NULL};
    if (!strcmp(words[count - 1], "sharing")) {
        beside(clone(work, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL), "");
    } else {
        beside(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), "cloned\n");
        beside(inline_fork(), "forked\n");
    }
    return fexecve(open("/bin/echo", O_RDONLY), echo, environ);
}
