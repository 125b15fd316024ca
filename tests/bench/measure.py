"""Times commands side by side, and prints each figure beside its target."""
import collections
import os
import pathlib
import resource
import shutil
import statistics
import subprocess
import time

HERE = pathlib.Path(__file__).resolve().parent

Timing = collections.namedtuple("Timing", "seconds cpu_seconds megabytes")


class Missing(Exception):
    """A program that a benchmark needs is not installed."""


def cpu_of_children():
    """time(1) rounds this to hundredths, which a small input may not reach."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Bench:
    """`dir` holds inputs, which are kept from one run to the next."""

    def __init__(self, tracetui, directory, calls):
        self.tracetui = pathlib.Path(tracetui).resolve()
        self.dir = pathlib.Path(directory).resolve()
        self.source = HERE.parents[1]
        self.calls = calls
        self.missed = 0
        self.dir.mkdir(parents=True, exist_ok=True)

    @staticmethod
    def need(program):
        if not (path := shutil.which(program)):
            raise Missing(program)
        return path

    def viztracer(self):
        return pathlib.Path(self.need(os.environ.get("TRACETUI_VIZTRACER", "viztracer")))

    def run(self, *command, stdout=subprocess.DEVNULL, **options):
        """Run a command once, which must succeed. Memory is the peak of its largest process."""
        report, log = self.dir / "time.txt", self.dir / "stderr.txt"
        words = [self.need("time"), "-f", "%M", "-o", report, *command]
        with open(log, "wb") as stderr:
            cpu_before, start = cpu_of_children(), time.perf_counter()
            done = subprocess.run([str(word) for word in words], stdout=stdout, stderr=stderr,
                                  **{"cwd": self.dir, "stdin": subprocess.DEVNULL, **options})
            seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{command} failed: {log.read_text(errors='replace')[-500:]}")
        kilobytes = int(report.read_text().split()[-1])
        return Timing(seconds, cpu_of_children() - cpu_before, kilobytes / 1024)

    @staticmethod
    def side_by_side(*jobs, rounds=3):
        """Call each job in turn, `rounds` times over, and give each one's median Timing."""
        results = [[] for _ in jobs]
        for _ in range(rounds):
            for job, timings in zip(jobs, results):
                os.sync()
                timings.append(job())
        return [Timing(*map(statistics.median, zip(*timings))) for timings in results]

    def fresh(self, name):
        """A path in `dir` with nothing at it."""
        path = self.dir / name
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        return path

    def report(self, label, value, unit="", at_most=None, detail=""):
        verdict = ""
        if at_most is not None:
            verdict = f"{'ok' if value <= at_most else 'MISSED'}, at most {at_most:g}"
            self.missed += value > at_most
        print(f"  {label:<52}{value:>9.2f} {unit:<4}{verdict:<22}{detail}".rstrip(), flush=True)

    def ratio(self, label, ours, theirs, at_most=None, unit="s"):
        self.report(label, ours / theirs, "x", at_most, f"{ours:.3g} / {theirs:.3g} {unit}")

    def compare(self, label, ours, theirs, at_most=None):
        """Two Timings. The target is for wall time, which depends on how many cores are idle."""
        self.ratio(label, ours.seconds, theirs.seconds, at_most)
        self.ratio("  CPU time", ours.cpu_seconds, theirs.cpu_seconds)

    def made(self, name, make):
        """An input, made by `make(path)` if it is not there yet."""
        path = self.dir / f"{self.calls}-{name}"
        if not path.exists():
            draft = self.fresh(f"draft-{name}")
            make(draft)
            draft.rename(path)
        return path

    def uftrace_data(self):
        """uftrace's recording of about `calls` calls of workload.c."""
        def make(path):
            self.run("cc", "-O1", "-g", "-pg", "-fno-inline", "-pthread", HERE / "workload.c",
                     "-o", "workload")
            self.run(self.need("uftrace"), "record", "--no-event", "-A", "puts@arg1/s", "-d", path,
                     "./workload", self.calls)
        return self.made("uftrace.data", make)

    def uftrace_json(self):
        def make(path):
            data = self.uftrace_data()
            with open(path, "wb") as file:
                self.run("uftrace", "dump", "--chrome", "-d", data, stdout=file)
        return self.made("uftrace.json", make)

    def big_database(self):
        """That recording, with its output, loaded by this build."""
        path = self.dir / f"{self.calls}-big.db"
        if not path.exists() or path.stat().st_mtime < self.tracetui.stat().st_mtime:
            self.run(self.tracetui, "load", self.uftrace_json(), "-o", self.fresh(path.name))
        return path
