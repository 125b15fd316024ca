"""What it costs to look for logs, and to record one."""
from record import costs, recorder

# Prints the nanoseconds of CPU for one round.
LOOP = r"""
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
int main(int count, char **words) {
    static const char line[] = "2027-01-01 12:00:00 GET /index.html 200 1234\n";
    int rounds = 200000, file = creat(words[2], 0600);
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (int i = 0; i < rounds; i++) {
        if (!strcmp(words[1], "reopen")) {
            close(file);
            file = open(words[2], O_WRONLY | O_APPEND);
        }
        if ((strcmp(words[1], "pwrite") ? write(file, line, sizeof line - 1)
                                        : pwrite(file, line, sizeof line - 1, 0)) < 0)
            return 1;
    }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / rounds);
}
"""


def run(bench):
    (bench.dir / "writes.c").write_text(LOOP)
    bench.run("cc", "-O1", "writes.c", "-o", "writes")
    for how, name, label in (("write", "data", "a write to a data file"),
                             ("pwrite", "data", "a pwrite to a data file"),
                             ("reopen", "data", "the first write to a data file"),
                             ("write", "app.log", "a line of a log, with its stack")):
        command = ["./writes", how, name]
        (added,) = costs(bench, recorder(bench, "--no-system", "--no-logs", *command),
                         recorder(bench, "--no-system", *command))
        bench.report(f"{label}, over --no-logs", added, "ns")
