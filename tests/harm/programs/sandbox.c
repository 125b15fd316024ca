/* Restricts itself in the way that its argument names, and then works, prints and starts others. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define ON(name, action) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(name) ON(name, SECCOMP_RET_ALLOW)
#define FORBID(name) ON(name, SECCOMP_RET_KILL_PROCESS)
#define INSTALL(code) install(code, sizeof(code) / sizeof *(code))

static volatile int sum;

static int install(struct sock_filter *code, unsigned short length)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){length, code});
}

__attribute__((noinline)) void leaf(int number)
{
    sum += number;
}

__attribute__((noinline)) void say(const char *text)
{
    sum += (int)write(STDOUT_FILENO, text, strlen(text));
}

static int start_another(void)
{
    static struct sock_filter code[] = {LOAD_NUMBER,
                                        FORBID(process_vm_readv),
                                        FORBID(mremap),
                                        FORBID(madvise),
                                        FORBID(getppid),
                                        FORBID(pwrite64),
                                        FORBID(gettid),
                                        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    int status = 1;
    if (INSTALL(code))
        return 1;
    if (!fork())
        _exit(execl("/bin/echo", "echo", "from a child", NULL));
    wait(&status);
    return status;
}

int main(int count, char **words)
{
    static struct sock_filter least[] = {LOAD_NUMBER, ALLOW(write), ALLOW(exit), ALLOW(exit_group),
                                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)};
    const char *way = words[count - 1];
    if (!strcmp(way, "strict")   ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)
        : !strcmp(way, "filter") ? INSTALL(least)
        : !strcmp(way, "clock")  ? prctl(PR_SET_TSC, PR_TSC_SIGSEGV)
                                 : start_another())
        return 1;
    say("inside\n");
    for (int i = 0; i < 200000; i++)
        leaf(i);
    say("still inside\n");
    syscall(SYS_exit, 0);
}
