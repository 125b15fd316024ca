/* Threads that make, round after round, the calls that being woken spoils, while signals that the
 * process ignores rain on it. For each line of input it waits until all have gone on, and reports. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MUCH = 600000,
    TIMEOUT_MS = 40
};

static unsigned char pattern[MUCH];
static int piped[2], streamed[2], silent[2], events, zero;
static sem_t handled;
static _Atomic(const char *) fault;

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int waits_for_events(void)
{
    long start = now_ms();
    return !epoll_wait(events, &(struct epoll_event){0}, 1, TIMEOUT_MS) &&
           now_ms() - start >= TIMEOUT_MS - 1;
}

static int waits_for_signal(void)
{
    sigset_t none;
    sigemptyset(&none);
    return sigtimedwait(&none, NULL, &(struct timespec){0, TIMEOUT_MS * 1000000L}) < 0 &&
           errno == EAGAIN;
}

static int waits_on_socket(void)
{
    char byte;
    return read(silent[0], &byte, 1) < 0 && errno == EAGAIN;
}

static int writes_to_pipe(void)
{
    struct iovec parts[] = {{pattern, 7}, {pattern + 7, 0}, {pattern + 7, MUCH / 2 - 7},
                            {pattern + MUCH / 2, MUCH / 2}};
    return write(piped[1], pattern, MUCH) == MUCH && writev(piped[1], parts, 4) == MUCH;
}

static int reads_pipe_slowly(void)
{
    static unsigned char got[MUCH];
    for (ssize_t size = 0; size < MUCH; usleep(2000))
        size += read(piped[0], got + size, (size_t)(MUCH - size));
    return !memcmp(got, pattern, MUCH);
}

static int sends(void)
{
    struct iovec parts[] = {{pattern, MUCH / 3}, {pattern + MUCH / 3, MUCH - MUCH / 3}};
    return send(streamed[1], pattern, MUCH, 0) == MUCH &&
           sendmsg(streamed[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) == MUCH;
}

static int receives_all(void)
{
    static unsigned char got[MUCH];
    usleep(10000);
    return recv(streamed[0], got, MUCH, MSG_WAITALL) == MUCH && !memcmp(got, pattern, MUCH);
}

static int reads_devices(void)
{
    static char got[MUCH];
    usleep(3000);
    return read(zero, got, MUCH) == MUCH && getrandom(got, MUCH, 0) == MUCH;
}

static void on_signal(int number)
{
    (void)number;
    sem_post(&handled);
}

static int signals_itself(void)
{
    usleep(1000);
    raise(SIGUSR1);
    return !sem_trywait(&handled);
}

#define NAMED(name) {#name, name, 0, 0}
static struct scene {
    const char *name;
    int (*round)(void);
    atomic_long rounds;
    pthread_t thread;
} scenes[] = {NAMED(waits_for_events), NAMED(waits_for_signal),  NAMED(waits_on_socket),
              NAMED(writes_to_pipe),   NAMED(reads_pipe_slowly), NAMED(sends),
              NAMED(receives_all),     NAMED(reads_devices),     NAMED(signals_itself)};
#define SCENES (sizeof scenes / sizeof *scenes)

static void *play(void *given)
{
    for (struct scene *scene = given;; scene->rounds++)
        if (!scene->round())
            fault = scene->name;
    return NULL;
}

static void wait_for_rounds(void)
{
    for (size_t i = 0; i < SCENES; i++) {
        for (long goal = scenes[i].rounds + 2; scenes[i].rounds < goal; usleep(3000)) {
            kill(getpid(), SIGWINCH);
            for (size_t j = 0; j < SCENES; j++)
                pthread_kill(scenes[j].thread, SIGHUP);
        }
    }
}

int main(void)
{
    for (size_t i = 0; i < MUCH; i++)
        pattern[i] = (unsigned char)(i % 251);
    signal(SIGHUP, SIG_IGN);
    signal(SIGUSR1, on_signal);
    sem_init(&handled, 0, 0);
    events = epoll_create1(0);
    zero = open("/dev/zero", O_RDONLY);
    if (pipe(piped) || socketpair(AF_UNIX, SOCK_STREAM, 0, streamed) ||
        socketpair(AF_UNIX, SOCK_STREAM, 0, silent))
        return 1;
    struct timeval timeout = {0, TIMEOUT_MS * 1000L};
    setsockopt(silent[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    for (size_t i = 0; i < SCENES; i++)
        pthread_create(&scenes[i].thread, NULL, play, &scenes[i]);
    setlinebuf(stdout);
    puts("ready");
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        wait_for_rounds();
        puts(fault ? fault : "well");
    }
    puts("done");
    _exit(7);
}
