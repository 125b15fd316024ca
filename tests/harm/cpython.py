"""CPython's own tests give the same results recorded as alone.

With TRACETUI_CPYTHON set to interpreters that have the `test` package, with colons between, each of
those runs more suites, whole, and with each option by itself.
"""
import concurrent.futures
import os
import pathlib
import sys
import tempfile
from xml.etree import ElementTree

from harness import SOURCE, TRACETUI

sys.path.append(str(SOURCE / "tests" / "record"))
from recorder import Recording  # noqa: E402

CHOSEN = [path for path in os.environ.get("TRACETUI_CPYTHON", "").split(":") if path]
SUITES = ["test_subprocess", "test_signal", "test_threading", "test_sys_setprofile", "test_profile"]
MODES = [[], ["--args", "--lines"]]
# These only wait, for ten seconds or more.
IGNORED = ["test_siginterrupt_off", "test_keyboard_interrupt_exit_code"]
if CHOSEN:
    SUITES += ["test_sys_settrace", "test_cprofile", "test_sys", "test_gc", "test_faulthandler",
               "test_exceptions", "test_audit"]
    MODES, IGNORED = [[], ["--args"], ["--lines"]], []
TRIES = 3


class CPython(Recording):
    def results(self, suite, options, only=()):
        """Each test's verdict. With None for `options`, nothing is recorded."""
        directory = pathlib.Path(tempfile.mkdtemp(dir=self.dir))
        db, report = directory / "trace.db", directory / "report.xml"
        recorder = [] if options is None else [TRACETUI, "record", "-o", db, *options, "--"]
        done = self.run_program(
            *recorder, self.python, "-m", "test", suite, "--junit-xml", report,
            *(f"--ignore={name}" for name in IGNORED), *(f"--match={name}" for name in only),
            status=None, timeout=1200, env={**os.environ, "TMPDIR": str(directory)})
        self.assertTrue(report.exists(), (suite, options, done.stderr[-2000:]))
        if recorder:
            self.assertTrue([row for row in self.top(db).values() if suite in (row["file"] or "")])
            db.unlink()
        return {case.get("name"): sorted({part.tag for part in case} &
                                         {"failure", "error", "skipped"})
                for case in ElementTree.parse(report).iter("testcase")}

    def differences(self, suite, options, alone, recorded):
        """Some tests race with a clock, so a difference counts only if it comes every time."""
        names = set(alone) | set(recorded)
        for left in reversed(range(TRIES)):
            names = {name for name in names if alone.get(name) != recorded.get(name)}
            if names and left:
                alone, recorded = (self.results(suite, how, names) for how in (None, options))
        return {name: (alone.get(name), recorded.get(name)) for name in names}

    def test_its_suites_do_not_notice(self):
        for self.python in CHOSEN or ["/usr/bin/python3"]:
            self.need(os.path.exists(self.python) and not self.run_program(
                self.python, "-c", "import test.test_signal", status=None).returncode,
                "CPython's test package")
            with concurrent.futures.ThreadPoolExecutor(9) as pool:
                runs = [[pool.submit(self.results, suite, how) for how in (None, *MODES)]
                        for suite in SUITES]
            for suite, (alone, *recorded) in zip(SUITES, runs):
                self.assertIn([], alone.result().values())
                for options, run in zip(MODES, recorded):
                    with self.subTest(" ".join([self.python, suite, *options])):
                        self.assertEqual(
                            self.differences(suite, options, alone.result(), run.result()), {})
