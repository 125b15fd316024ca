"""What the tests of Go, Java and Node.js share."""
import importlib
import os
import pathlib
import sys

sys.path.append(str(pathlib.Path(__file__).resolve().parent.parent / "record"))
recorder = importlib.import_module("recorder")


def on_each(name, variable):
    return recorder.on_each(name, recorder.versions_of(name, variable))


class Stacks(recorder.Recording):
    def frames(self, *place):
        """A stack, outermost first, as "function file:line"."""
        return [f"{row['function']} {os.path.basename(row['at_file'] or '')}:{row['at_line']}"
                for row in self.rows("stack", self.db, *place)]

    def frames_of(self, text):
        line = next(row["line"] for row in self.rows("output", self.db) if row["text"] == text)
        return self.frames("--line", line)

    def own_frames_of(self, text, file):
        return [frame for frame in self.frames_of(text) if f" {file}:" in frame]

    def frames_of_event(self, name):
        """The stack of the first system event on a file."""
        call = next(row["call_id"] for row in self.rows("system", self.db)
                    if row["target"].endswith(f"/{name}"))
        return self.frames("--call", call)
