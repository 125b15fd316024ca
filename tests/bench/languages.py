"""Looking at a running Python, JVM, .NET program and PowerShell script."""
import contextlib
import os
import subprocess

from measure import HERE

SCENES = HERE.parent / "attach" / "scenes"


@contextlib.contextmanager
def running(bench, *command):
    """A program that prints a line once it is ready, and ends when its input does."""
    with subprocess.Popen([str(word) for word in command], cwd=bench.dir, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.communicate("")


def look(bench):
    spy = bench.need(os.environ.get("TRACETUI_PY_SPY", "py-spy"))
    for scene in "hung", "busy":
        with running(bench, bench.need("python3"), SCENES / f"{scene}.py") as process:
            ours, theirs = bench.side_by_side(
                lambda: bench.run(bench.tracetui, "stack", "--pid", process.pid),
                lambda: bench.run(spy, "dump", "--pid", process.pid), rounds=9)
        bench.ratio(f"stack --pid / py-spy dump, a {scene} Python", ours.seconds, theirs.seconds, 0.5)


def run(bench):
    look(bench)
