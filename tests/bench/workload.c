/* Makes about as many calls as it is told to, on four threads, and prints now and then. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS = 4,
    CALLS_PER_JOB = 530
};

static long jobs;
static volatile unsigned sink;

static unsigned mix(unsigned value)
{
    return value * 2654435761U >> 7;
}

static unsigned fibonacci(unsigned n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void parse_field(unsigned seed)
{
    sink = mix(seed + sink);
}

static void parse_record(unsigned seed)
{
    for (unsigned field = 0; field < 6; field++)
        parse_field(seed + field);
}

static void store_record(unsigned seed)
{
    sink = mix(seed) + mix(sink);
}

static void report(long job)
{
    char line[64];
    snprintf(line, sizeof line, "job %ld: \033[32mdone\033[0m", job);
    puts(line);
}

static void run_job(long job)
{
    for (unsigned record = 0; record < 20; record++) {
        parse_record(record);
        store_record(record);
    }
    sink = fibonacci(9 + (unsigned)job % 3);
    report(job);
}

static void *work(void *unused)
{
    for (long job = 0; job < jobs; job++)
        run_job(job);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    jobs = strtol(argv[argc - 1], NULL, 10) / CALLS_PER_JOB / THREADS + 1;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
