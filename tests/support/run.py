"""Run the unittest cases of one file and print TAP.

usage: run.py FILE [PART-OF-A-TEST-NAME...]
"""
import importlib
import pathlib
import signal
import sys
import unittest


class Tap(unittest.TestResult):
    count = 0

    def report(self, verdict, test, note=""):
        self.count += 1
        print(f"{verdict} {self.count} {test.id().replace('#', '')}{note}", flush=True)

    def addSuccess(self, test):
        self.report("ok", test)

    def addSkip(self, test, reason):
        self.report("ok", test, f" # SKIP {reason}")

    def addError(self, test, err):
        super().addError(test, err)
        self.report("not ok", test)
        print("\n".join(f"# {line}" for line in self.errors[-1][1].splitlines()))

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(subtest, err)


def main(path, *parts):
    # Under nohup or in the background these are ignored, which every program would inherit.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    path = pathlib.Path(path).resolve()
    sys.path.insert(1, str(path.parent))
    sys.path += [str(path.parents[1] / name) for name in ("record", "screen")]
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{part}*" for part in parts] or None
    result = Tap()
    loader.loadTestsFromModule(importlib.import_module(path.stem)).run(result)
    print(f"1..{result.count}")
    return 0 if result.count and result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
