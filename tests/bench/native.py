"""Native values against uftrace, and what sampling costs."""
from record import costs, recorder, round_times

PATCHABLE = "-fpatchable-function-entry=5"
# Each times its own loop, and prints the nanoseconds for one round.
LOOP = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#define CALLED __attribute__((noipa))
CALLED long numbers(long count, int step, double scale) { return count + step; }
CALLED int text(const char *name, int size) { return size; }
CALLED double work(int depth, double x) {
    if (depth) return work(depth - 1, x) + 1;
    for (int i = 0; i < 100; i++) x = x * 0.999 + 1;
    return x;
}
static void *idle(void *nothing) { return nothing; }
static void have_thread(void) { pthread_create(&(pthread_t){0}, NULL, idle, NULL); }
int main(int count, char **words) {
    long rounds = atol(words[1]);
    char *heap = strdup("a name on the heap");
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (long i = 0; i < rounds; i++)
        BODY;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / rounds);
}
"""


def build(bench, name, body, *flags):
    (bench.dir / "rounds.c").write_text(LOOP)
    bench.run("gcc", "-O2", "-g", "-pthread", f"-DBODY={body}", *flags, "rounds.c", "-o", name)
    return f"./{name}"


def values(bench, label, body, at_most):
    calls = bench.calls // 5
    plain = build(bench, "rounds-plain", body)
    traced = build(bench, "rounds", body, "-pg", "-mfentry")
    theirs, ours = costs(
        bench, lambda: [plain, calls],
        lambda: [bench.need("uftrace"), "record", "-a", "--no-libcall", "--no-event", "-d",
                 bench.fresh("recorded.data"), traced, calls],
        recorder(bench, "--args", traced, calls))
    bench.ratio(f"cost of a call with {label} / uftrace -a", ours, theirs, at_most, "ns")


def sampling(bench):
    program = [build(bench, "rounds-plain", "work(20, i)"), bench.calls]
    plain, sampled = round_times(bench, lambda: program,
                                 recorder(bench, "--sample", 1000, *program))
    bench.ratio("a program sampled at 1 kHz / on its own", sampled, plain, 1.05, "ns")


def run(bench):
    values(bench, "numbers", "numbers(i, 2, 0.5)", 0.75)
    values(bench, "a literal", 'text("a literal name", i)', 0.75)
    values(bench, "a heap string", "text(heap, i)", 0.75)
    values(bench, "that and threads", "i ? text(heap, i) : have_thread()", 0.75)
    sampling(bench)
    calls = bench.calls // 5
    (unselected,) = costs(
        bench, lambda: [build(bench, "rounds-plain", "numbers(i, 2, 0.5)", PATCHABLE), calls],
        recorder(bench, "--include", "main", "./rounds-plain", calls))
    bench.report("cost of a patchable call that is not selected", unselected, "ns")
