"""Exports of a real program's calls and values, each against one load of what it wrote."""
import programs


def run(bench):
    programs.recorded(bench, programs.docutils(bench, 30), "values.db", "--args")
    for to in ("chrome", "otlp", "db", "speedscope"):
        export, load = bench.side_by_side(
            lambda: bench.run(bench.tracetui, "export", "values.db", "--to", to, "-o",
                              bench.fresh("export")),
            lambda: bench.run(bench.tracetui, "load", "export", "-o", bench.fresh("export.db")))
        bench.ratio(f"{to} / one load of it", export.seconds, load.seconds,
                    at_most=None if to == "speedscope" else 1)
        bench.report("  memory", export.megabytes, "MB", at_most=256)
    for to in ("pprof", "folded", "svg", "asciicast"):
        export, = bench.side_by_side(lambda: bench.run(
            bench.tracetui, "export", "values.db", "--to", to, "-o", bench.fresh("export")))
        bench.report(to, export.seconds * 1000, "ms")
    bench.fresh("export")
