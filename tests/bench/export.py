"""Each export of a big trace, against `gzip -1` on the JSON that the trace came from."""


def run(bench):
    db, source = bench.big_database(), bench.uftrace_json()
    gzip, = bench.side_by_side(lambda: bench.run("gzip", "-1", "-c", source))
    for to in ("chrome", "otlp", "speedscope", "db", "pprof", "folded", "svg", "asciicast"):
        timing, = bench.side_by_side(lambda: bench.run(
            bench.tracetui, "export", db, "--to", to, "-o", bench.fresh("export")))
        bench.ratio(f"{to} / gzip -1", timing.seconds, gzip.seconds)
        bench.report("  memory", timing.megabytes, "MB", at_most=256)
    bench.fresh("export")
