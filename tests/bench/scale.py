"""Twenty times the usual size: 64 threads, 100,000 functions and a line for every ten calls."""
import subprocess

from load import info
from measure import HERE
from screen import time_browser


def load_shape(bench, name, calls, lines, order):
    """Piped in, since as a file the JSON would take tens of gigabytes."""
    with subprocess.Popen(
        [bench.dir / "shapes", str(calls), "64", "100000", str(lines), order],
        stdout=subprocess.PIPE,
    ) as source:
        return bench.run(bench.tracetui, "load", "-", "-o", bench.fresh(name), stdin=source.stdout)


def run(bench):
    calls = 20 * bench.calls
    bench.run("cc", "-O2", "-D_GNU_SOURCE", HERE / "shapes.c", "-o", "shapes")
    for order, lines in (("shuffled", 0), ("ordered", calls // 10)):
        small = load_shape(bench, "scale.db", calls // 10, lines // 10, order)
        large = load_shape(bench, "scale.db", calls, lines, order)
        print(f"  {calls:,} calls, {order}, {lines:,} lines")
        bench.report("  memory", large.megabytes, "MB", at_most=256)
        bench.ratio(
            "  CPU time / ten times that of a tenth",
            large.cpu_seconds,
            10 * small.cpu_seconds,
            at_most=1.3,
        )
        if not lines:
            bench.report(
                "  on disk, a call",
                (bench.dir / "scale.db").stat().st_size / calls,
                "B",
                at_most=32,
            )
    time_browser(bench, bench.dir / "scale.db")
    duration = info(bench, "scale.db")["duration_ns"]
    for share in (100, 2):
        start = duration // 3
        timing = bench.run(
            bench.tracetui,
            "tree",
            "scale.db",
            "--limit",
            50,
            "--from",
            f"{start}ns",
            "--until",
            f"{start + duration // share}ns",
        )
        bench.report(f"  tree of 1/{share} of the time", timing.seconds, "s", at_most=1)
