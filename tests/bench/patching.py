"""Calls of a program that was not built for them, against uftrace -P and ltrace."""
from native import build
from record import costs, recorder, round_times


def patched(bench):
    program = [build(bench, "rounds-plain", "numbers(i, 2, 0.5)"), bench.calls // 5]
    theirs, ours, with_values = costs(
        bench, lambda: program,
        lambda: [bench.need("uftrace"), "record", "-P", "numbers", "--no-libcall", "--no-event",
                 "-d", bench.fresh("recorded.data"), *program],
        recorder(bench, "--include", "numbers", *program),
        recorder(bench, "--args", "--include", "numbers", *program))
    bench.ratio("cost of a patched call / uftrace -P", ours, theirs, 0.25, "ns")
    bench.report("cost of a patched call with --args", with_values, "ns")


def library(bench):
    """Both show the arguments. ltrace is given fewer calls, for the sake of time."""
    program, calls = build(bench, "rounds-plain", 'atoi("1") + rand()', "-s"), bench.calls // 5
    plain, theirs, ours = round_times(
        bench, lambda: [program, calls],
        lambda: [bench.need("ltrace"), "-o", "ltrace.txt", program, 5000],
        recorder(bench, "--args", "--include", "*", program, calls))
    bench.ratio("cost of a library call / ltrace", (ours - plain) / 2, (theirs - plain) / 2, 0.01,
                "ns")


def run(bench):
    patched(bench)
    library(bench)
