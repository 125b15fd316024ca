"""How long a real program's database, and the view of a running one, keep their user waiting."""
import subprocess
import time

import programs
from measure import Timing
from screen import Browser

# Makes so many calls, and then answers each line of its input.
LONG_RUN = r"""
#include <stdio.h>
#include <stdlib.h>
static long fib(long n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(int count, char **words) {
    for (long round = atol(words[1]) / 21891; round; round--)
        printf("%ld\n", fib(20));
    puts("ready");
    for (char line[80]; !fflush(stdout) && fgets(line, sizeof line, stdin);)
        fputs(line, stdout);
}
"""


def uftrace(bench, program, *options):
    data = bench.fresh("real.data")
    steps = [bench.run(bench.need("uftrace"), "record", *options, "--no-libcall", "--no-event",
                       "-d", data, *program.command),
             bench.run("uftrace", "report", "-d", data)]
    return Timing(*map(sum, zip(*steps)))


def real_c(bench, label, ours, theirs):
    program = programs.sqlite(bench)
    ours, theirs = bench.side_by_side(lambda: programs.recorded(bench, program, "real.db", *ours),
                                      lambda: uftrace(bench, program, *theirs))
    bench.compare(f"{label} / uftrace record and report", ours, theirs, at_most=0.5)


def wait_after(bench, program, before, *options):
    """The trace lasts as long as the program, so the rest of the time is the wait. The target is a
    quarter of the microseconds a call that it was when nothing was converted during the run."""
    whole = programs.recorded(bench, program, "real.db", *options).seconds
    asked = subprocess.run([bench.tracetui, "sql", bench.dir / "real.db", "--format", "csv",
                            "SELECT duration, calls FROM trace"], capture_output=True, check=True)
    duration, calls = map(int, asked.stdout.split()[-1].split(b","))
    bench.report(" ".join(["the wait after", program.name, *options]),
                 (whole - duration / 1e9) * 1e6 / calls, "us", at_most=before / 4, detail="a call")


def time_to_show(program, browser, word):
    time.sleep(3)
    start = time.perf_counter()
    program.stdin.write(word + b"\n")
    browser.wait_for(word)
    return time.perf_counter() - start


def ticks_of(pid):
    """The CPU time of a process and its past children."""
    with open(f"/proc/{pid}/stat") as stat:
        return sum(map(int, stat.read().rpartition(")")[2].split()[11:15]))


def following(bench):
    calls = bench.calls * 10
    (bench.dir / "long.c").write_text(LONG_RUN)
    bench.run("gcc", "-g", "-pg", "-mfentry", "long.c", "-o", "long")
    db = bench.fresh("long.db")
    bench.fresh("long.db.recording")
    with subprocess.Popen([bench.tracetui, "record", "-q", "-o", db, "./long", str(calls)],
                          cwd=bench.dir, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as program:
        next(line for line in program.stdout if line == b"ready\n")
        bench.report(f"stack --end after {calls:,} calls",
                     bench.run(bench.tracetui, "stack", db, "--end").seconds, "s", at_most=1)
        browser = Browser([bench.tracetui, "--follow", db])
        browser.wait_for(b"ready")
        waits = [time_to_show(program, browser, letter * 9) for letter in (b"X", b"Y", b"Z")]
        bench.report("--follow shows a new line after", max(waits), "s", at_most=1)
        time.sleep(3)
        before = ticks_of(browser.pid)
        time.sleep(2)
        bench.report("its share of a core while idle", (ticks_of(browser.pid) - before) / 2, "%",
                     at_most=1)
        browser.close()
        program.stdin.close()
    bench.fresh("long.db")


def run(bench):
    following(bench)
    real_c(bench, "SQLite", [], [])
    real_c(bench, "SQLite with values", ["--args"], ["-a"])
    wait_after(bench, programs.sqlite(bench), 0.5)
    wait_after(bench, programs.sqlite(bench), 1.7, "--args")
    for program in programs.docutils(bench, 30), programs.rdoc(bench, 30):
        wait_after(bench, program, 3, "--args")
