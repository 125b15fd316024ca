/* Prints and starts a program with little stack to spare. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef SPARE
#define SPARE 3584
#endif

enum {
    PAGE = 4096,
    SIZE = 16 * PAGE
};

static char *bottom;
static volatile long sum;

static char *guarded_stack(void)
{
    char *memory = mmap(NULL, PAGE + SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory, PAGE, PROT_NONE);
    return bottom = memory + PAGE;
}

__attribute__((noinline)) void say(const char *text)
{
    sum += write(STDOUT_FILENO, text, strlen(text));
}

__attribute__((noinline)) void leave(const char *text)
{
    char *words[] = {"echo", (char *)text, NULL};
    sum += execv("/bin/echo", words);
}

__attribute__((noinline)) void at_bottom(void (*work)(const char *), const char *text)
{
    volatile char *used = alloca((uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom - SPARE);
    *used = 0;
    work(text);
    *used = 1;
}

static void on_signal(int number)
{
    at_bottom(say, number ? "in a handler\n" : "");
}

static void *run(void *unused)
{
    at_bottom(say, "in a thread\n");
    at_bottom(leave, "in another program");
    return unused;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigaltstack(&(stack_t){.ss_sp = guarded_stack(), .ss_size = SIZE}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, guarded_stack(), SIZE);
    pthread_create(&thread, &attributes, run, NULL);
    return pthread_join(thread, NULL) + 1;
}
