"""What the tests of Go, Java and Node.js share."""
import importlib
import os
import pathlib
import shutil
import sys

sys.path.append(str(pathlib.Path(__file__).resolve().parent.parent / "record"))
recorder = importlib.import_module("recorder")


def on_each(name, variable):
    """Runs a test with the system's program of this name, and with those that a variable lists."""
    paths = [shutil.which(name), *os.environ.get(variable, "").split(":")]
    return recorder.on_each(name, [path for path in paths if path] or [name])


class Stacks(recorder.Recording):
    def frames_of(self, text):
        """The stack of a line, outermost first, as "function file:line"."""
        (line,) = [row["line"] for row in self.rows("output", self.db) if row["text"] == text]
        return [f"{row['function']} {os.path.basename(row['at_file'] or '')}:{row['at_line']}"
                for row in self.rows("stack", self.db, "--line", line)]

    def own_frames_of(self, text, file):
        return [frame for frame in self.frames_of(text) if f" {file}:" in frame]
