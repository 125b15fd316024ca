"""Each program of table.py does just what it does alone, however it is built and recorded.

The rows run side by side, and each test only waits for its own.
"""
import concurrent.futures
import os
import pathlib
import platform
import shutil
import signal
import subprocess
import sys

HERE = pathlib.Path(__file__).resolve().parent
sys.path += [str(HERE.parent / "record"), str(HERE.parent / "ruby")]
import recorder  # noqa: E402
import rubies  # noqa: E402
from table import BUILDS, OPTION_SETS, ROWS  # noqa: E402

# The first and the last that the other tests try.
INTERPRETERS = {".py": recorder.PYTHONS, ".rb": rubies.RUBIES or ["ruby"], ".sh": ["bash"],
                ".js": recorder.versions_of("node", "TRACETUI_NODES"),
                ".java": recorder.versions_of("java", "TRACETUI_JAVAS")}
COMPILERS = {".c": "gcc", ".cc": "g++"}
PATIENCE = 120


class Trial(recorder.Recording):
    """The runs of one row."""

    def built(self, row, source, build):
        compiler = [self.need_program(row.compiler or COMPILERS[source.suffix]), "-g", "-O1", "-w",
                    "-pthread", "-D_GNU_SOURCE", *BUILDS[build], source]
        program = self.dir / build / source.stem
        program.parent.mkdir()
        if row.library:
            self.run_program(*compiler, "-DLIBRARY", "-shared", "-fPIC", "-o", f"{program}.so")
        self.run_program(*compiler, *row.flags, "-o", program)
        return program

    def commands(self, row):
        """Each form of the row's program, under a name."""
        source = HERE / "programs" / row.name
        if row.command:
            return {row.name: ["sh", "-ec", row.command]}
        if source.suffix in COMPILERS:
            builds = row.builds if platform.machine() == "x86_64" else {*row.builds} & {
                "plain", "instrumented"}
            return {build: [self.built(row, source, build), *row.arguments] for build in builds}
        paths = INTERPRETERS[source.suffix]
        return {path: [self.need_program(path), source, *row.arguments]
                for path in (paths[0], paths[-1])}

    def outcome(self, row, command):
        """Runs a command in an empty directory, and in a session of its own."""
        place = self.dir / "place"
        shutil.rmtree(place, ignore_errors=True)
        place.mkdir()
        words = [str(word) for word in (*row.under, *command)]
        with subprocess.Popen(words, cwd=place, env={**os.environ, "HOME": str(place), **row.env},
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, start_new_session=True) as process:
            try:
                printed = process.communicate(row.input, PATIENCE)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        return subprocess.CompletedProcess(words, process.returncode, *printed)

    def judge(self, row, alone, recorded):
        self.assertEqual(recorded.stderr, alone.stderr)
        self.assertEqual(recorded.stdout, alone.stdout)
        self.assertEqual(recorded.returncode, alone.returncode)
        if not (row.inexact and self.notices(self.db)):
            self.assert_captured(recorded)

    def try_row(self, row):
        for name in row.needs:
            self.need_program(name)
        for form, command in self.commands(row).items():
            alone = self.outcome(row, command)
            # A program that breaks in the same way both times would prove nothing.
            self.assertEqual(alone.returncode, row.status, (form, alone.stderr))
            self.assertTrue(alone.stdout or alone.stderr, form)
            for options, applies, patches in OPTION_SETS:
                if not applies(row) or (patches and BUILDS.get(form)):
                    continue
                try:
                    recorded = self.outcome(row, self.recorder(command, "-q", *options))
                    self.judge(row, alone, recorded)
                    for text, stack in row.stacks.items():
                        self.assertEqual(self.stack_of(text)[:-1 if patches else None], stack)
                    if row.calls and form != "plain":
                        self.assertEqual(self.counts() | row.calls, self.counts())
                except AssertionError as failure:
                    raise AssertionError(f"{form}, recorded with {list(options)}") from failure


def run_row(row):
    trial = Trial()
    trial.setUp()
    try:
        trial.try_row(row)
    finally:
        trial.doCleanups()


class Harm(recorder.Case):
    rows_by_test, results = {}, {}

    def setUp(self):
        pass


def wait_for_row(self):
    self.results[self._testMethodName].result()


for each_row in ROWS:
    test_name = "_".join(["test", pathlib.Path(each_row.name).name, *each_row.arguments,
                          *each_row.label.split()])
    assert test_name not in Harm.rows_by_test
    Harm.rows_by_test[test_name] = each_row
    setattr(Harm, test_name, wait_for_row)


def load_tests(loader, tests, pattern):
    """Starts only the rows that were asked for."""
    pool = concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1)
    for name in loader.getTestCaseNames(Harm):
        Harm.results[name] = pool.submit(run_row, Harm.rows_by_test[name])
    return tests
