"""Looking at a running native program against gdb, and watching one against strace."""
import pathlib
import signal
import subprocess
import time

from languages import running

# For each line it does a round of work, and prints the seconds that took and its longest pause.
PROGRAM = r"""
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
__attribute__((noipa)) double work(int depth, double x) {
    if (depth) return work(depth - 1, x) + 1;
    for (int i = 0; i < 1000; i++) x = x * 0.999 + 1;
    return x;
}
static void *idle(void *nothing) { pause(); return nothing; }
int main(int count, char **words) {
    int zero = open("/dev/zero", O_RDONLY);
    for (int i = atoi(words[1]); i > 1; i--) pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    setlinebuf(stdout);
    puts("ready");
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        double start = now(), last = start, longest = 0;
        for (int i = 0; i < (*line == 'c' ? 300000 : 10000); i++) {
            if (*line == 'c') work(20, i);
            else read(zero, line + 8, 1), lseek(zero, 0, SEEK_SET), getppid();
            if (*line == 's' && i % 10 == 0) close(open("/etc/passwd", O_RDONLY));
            double time = now();
            longest = time - last > longest ? time - last : longest;
            last = time;
        }
        printf("%f %f\n", last - start, longest);
    }
}
"""


def take_round(process, kind, meanwhile=lambda: None):
    print(kind, file=process.stdin, flush=True)
    meanwhile()
    return [float(word) for word in process.stdout.readline().split()]


def round_under(bench, process, kind, *tracer):
    status = pathlib.Path(f"/proc/{process.pid}/status")
    with subprocess.Popen([*map(str, tracer), str(process.pid)], cwd=bench.dir) as watching:
        while "TracerPid:\t0" in status.read_text() and watching.poll() is None:
            time.sleep(0.01)
        seconds = take_round(process, kind)[0]
        watching.send_signal(signal.SIGINT)
    return seconds


def look(bench, threads):
    with running(bench, "./attached", threads) as process:
        def stack():
            return bench.run(bench.tracetui, "stack", "--pid", process.pid)
        ours, theirs = bench.side_by_side(stack, lambda: bench.run(
            bench.need("gdb"), "-nx", "-batch", "-ex", "thread apply all bt", "-p", process.pid))
        bench.ratio(f"stack --pid / gdb -batch -p, {threads} threads", ours.seconds, theirs.seconds,
                    0.1)
        pause = min(take_round(process, "c", stack)[1] for _ in range(3))
        bench.report("longest pause of its busy thread meanwhile", pause * 1000, "ms", 5)


def watch(bench):
    recorder = bench.tracetui, "record", "--quiet", "--force", "-o", "attached.db", "--pid"
    strace = bench.need("strace"), "-qq", "-f", "-o", "attached.strace", "-p"
    with running(bench, "./attached", 4) as process:
        rounds = [(take_round(process, "c")[0], round_under(bench, process, "c", *recorder))
                  for _ in range(4)]
        alone, ours = map(min, zip(*rounds))
        bench.ratio("a CPU-bound program watched / alone", ours, alone, 1.05)
        rounds = [[round_under(bench, process, "s", *tracer) for tracer in (strace, recorder)]
                  for _ in range(3)]
        theirs, ours = map(min, zip(*rounds))
        bench.ratio("32,000 system calls watched / strace -f -p", ours, theirs, 1)


def run(bench):
    (bench.dir / "attached.c").write_text(PROGRAM)
    bench.run("cc", "-O2", "-g", "-w", "-pthread", "attached.c", "-o", "attached")
    look(bench, 4)
    look(bench, 500)
    watch(bench)
