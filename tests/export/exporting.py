"""What the export tests share."""
import pathlib

from harness import TRACETUI, Case

FORMATS = ["chrome", "speedscope", "folded", "pprof", "otlp", "asciicast", "svg", "db"]
GENERATE = pathlib.Path(TRACETUI).parent / "tests" / "export" / "generate"


def span(name, start, duration, **rest):
    return {"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": start, "dur": duration, **rest}


def printed(time, text):
    return {"ph": "i", "pid": 1, "tid": 1, "ts": time, "cat": "INSTANT", "name": "print - " + text}


class ExportCase(Case):
    def generate(self, seed, min_duration=0):
        """A random trace; see generate.c."""
        db = self.dir / f"generated-{seed}-{min_duration}.db"
        self.run_program(GENERATE, db, seed, min_duration)
        return db

    def export(self, db, to, *options):
        path = self.dir / f"exported.{to}"
        self.said = self.tracetui("export", db, "--to", to, "-o", path, "--force",
                                  *options).stderr.decode()
        return path
