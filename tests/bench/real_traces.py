"""Loading other tools' traces of real programs, against `gzip -1` on the same file."""
import producers
from formats import loading
from measure import Missing

# Each producer, the most that a load may take, and whether that counts the time of both cores.
TARGETS = [(producers.strace, 1, True), (producers.perf_script, 1, True), (producers.log, 1, True),
           (producers.otlp, 0.6, True), (producers.viztracer_json, 0.3, False),
           (producers.uftrace_json, 0.3, False), (producers.chromium_json, 0.3, False),
           (producers.chromium_protobuf, 1.5, False)]


def run(bench):
    for producer, at_most, is_cpu_time in TARGETS:
        name = producer.__name__
        try:
            path = bench.made(f"real-{name}", lambda path: producer(bench, path))
        except Missing as missing:
            print(f"  {name} is skipped: needs {missing}")
            continue
        load, gzip = bench.side_by_side(loading(bench, path),
                                        lambda: bench.run("gzip", "-1", "-c", path))
        label = f"{name}, {path.stat().st_size / 1e6:.0f} MB: load / gzip -1"
        bench.ratio(label, load.seconds, gzip.seconds, None if is_cpu_time else at_most)
        bench.ratio("  CPU time", load.cpu_seconds, gzip.cpu_seconds,
                    at_most if is_cpu_time else None)
        bench.report("  memory", load.megabytes, "MB", at_most=256)
