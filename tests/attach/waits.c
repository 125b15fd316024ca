/* Threads that wait for one thing each, until standard input ends. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENE(name) __attribute__((noinline)) static void name(void)

pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t work = PTHREAD_COND_INITIALIZER;
sem_t slots;
static pthread_barrier_t both;
static pthread_t first;
static volatile int count;

SCENE(debit)
{
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&ledger); /* debit waits */
    count++;
}

SCENE(credit)
{
    pthread_mutex_lock(&ledger);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&accounts);
    count++;
}

SCENE(patient)
{
    pthread_mutex_lock(&ledger);
    pthread_barrier_wait(&both);
    pthread_mutex_timedlock(&accounts, &(struct timespec){time(NULL) + 9999, 0});
    count++;
}

SCENE(twice)
{
    pthread_mutex_lock(&accounts);
    pthread_mutex_lock(&accounts);
    count++;
}

SCENE(writer)
{
    pthread_rwlock_wrlock(&table);
    pthread_barrier_wait(&both);
    pause();
    count++;
}

SCENE(reader)
{
    pthread_barrier_wait(&both);
    pthread_rwlock_rdlock(&table);
    count++;
}

SCENE(joiner)
{
    pthread_join(first, NULL);
    count++;
}

SCENE(idle)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_cond_wait(&work, &lock);
    count++;
}

SCENE(counted)
{
    sem_wait(&slots);
    count++;
}

SCENE(client)
{
    int peer = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)atoi(getenv("PORT"))),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    count = connect(peer, (void *)&address, sizeof address) || read(peer, &address, 1);
}

SCENE(locker)
{
    count = flock(open("lock", O_RDONLY), LOCK_EX);
}

SCENE(events)
{
    count = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 9999999); /* events waits */
}

SCENE(roomy)
{
    volatile char room[count + 4000];
    room[0] = 1;
    count = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 9999999) + room[0];
}

/* The child fills a pipe that its parent would read only after waiting for it. */
SCENE(parent)
{
    static char much[1 << 20];
    int ends[2];
    if (!pipe(ends) && !fork()) {
        close(ends[0]);
        _exit(write(ends[1], much, sizeof much) < 0);
    }
    close(ends[1]);
    count = wait(NULL);
}

static inline __attribute__((always_inline)) void step(void)
{
    for (;;)
        count++;
}

SCENE(spinner)
{
    step(); /* spinner steps */
}

static void on_signal(int number)
{
    count = pause() + number;
}

SCENE(handling)
{
    signal(SIGUSR1, on_signal);
    count = raise(SIGUSR1);
}

SCENE(spawner)
{
    if (!vfork()) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
        _exit(0);
    }
    count++;
}

#define NAMED(name) {#name, name}
static const struct scene {
    const char *name;
    void (*run)(void);
} scenes[] = {NAMED(debit),  NAMED(credit), NAMED(patient), NAMED(twice),    NAMED(writer),
              NAMED(reader), NAMED(joiner), NAMED(idle),    NAMED(counted),  NAMED(client),
              NAMED(locker), NAMED(events), NAMED(roomy),   NAMED(handling), NAMED(spinner),
              NAMED(parent), NAMED(spawner)};

static void *play(void *name)
{
    const struct scene *scene = scenes;
    while (strcmp(scene->name, name))
        scene++;
    prctl(PR_SET_NAME, name);
    scene->run();
    puts("a wait ended");
    return NULL;
}

static void *finish(void *unused)
{
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    puts("done");
    exit(unused ? 0 : 7);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_barrier_init(&both, NULL, 2);
    sem_init(&slots, 0, 0);
    if (getenv("HIDE"))
        prctl(PR_SET_DUMPABLE, 0);
    if (getenv("ALONE"))
        play(argv[1]);
    for (int i = 1; i < argc; i++)
        pthread_create(i == 1 ? &first : &thread, NULL, play, argv[i]);
    if (!getenv("MAIN_LEAVES"))
        finish(NULL);
    pthread_create(&thread, NULL, finish, NULL);
    pthread_exit(NULL);
}
