"""A recording can be browsed while it runs."""
import contextlib
import pathlib
import shutil
import subprocess
import time

import terminal
from harness import TRACETUI

PROGRAM = """\
import sys
def wait_for(thing):
    print("waiting for the", thing, flush=True)
    sys.stdin.readline()
wait_for("kettle")
wait_for("toast")
print("breakfast")
"""

LONG_RUN = """\
import sys
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)
def report(batch, depth):
    fib(11)
    return report(batch, depth - 1) if depth else print("batch", batch, "is done")
def serve(door):
    for batch in range(40):
        fib(17)
        report(batch, batch % 3)
    print("waiting", flush=True)
    for line in sys.stdin:
        print(line, end="", flush=True)
def knock(door):
    return door
def main(name):
    fib(18)
    serve(knock("the back door of the house"))
main("kitchen")
"""


class LongRun(terminal.Case):
    @contextlib.contextmanager
    def running(self):
        command = [TRACETUI, "record", "-q", "--args", "-o", "live.db", "python3",
                   self.write("long.py", LONG_RUN)]
        with subprocess.Popen(command, cwd=self.dir, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              bufsize=0) as program:
            next(line for line in program.stdout if line == b"waiting\n")
            yield program
            program.communicate()

    def calls_of(self, db, function):
        return self.rows("sql", db, "SELECT start_ns / 1000000 AS ms, depth, name, value "
                         "FROM calls JOIN arguments USING (call_id) "
                         f"WHERE function = '{function}' ORDER BY call_id, name")

    def wait_until_idle(self):
        def faults_of_children():
            time.sleep(0.7)
            return pathlib.Path(f"/proc/{self.pid()}/stat").read_text().split()[10]
        children = pathlib.Path(f"/proc/{self.pid()}/task/{self.pid()}/children")
        self.wait(lambda: faults_of_children() == faults_of_children() and not children.read_text(),
                  "the browser stop loading")

    def test_early_calls_are_left_out_but_not_output_or_stacks(self):
        with self.running() as program:
            done = self.tracetui("stack", "live.db", "--end")
            self.assertRegex(done.stdout.decode(),
                             r"(?s)main.*kitchen.*serve.*the back door of the house")
            self.assertIn("earlier calls left out", done.stderr.decode())
            self.open("live.db", "--follow", size=(160, 30), until="earlier calls left out")
            self.wait_until_idle()
            program.stdin.write(b"the bell rang\n")
            self.see("the bell rang")
            self.wait_until_idle()
            (shown,) = [path for path in pathlib.Path(f"/proc/{self.pid()}/fd").iterdir()
                        if path.readlink().name.startswith("tracetui-")]
            shutil.copyfile(shown, self.dir / "shown.db")
        self.assertEqual(self.text("output", "shown.db"), self.text("output", "live.db"))
        for function in "report", "serve", "main":
            shown, whole = (self.calls_of(db, function) for db in ("shown.db", "live.db"))
            self.assertEqual(len(shown), len(whole))
            for one, other in zip(shown, whole):
                self.assertAlmostEqual(one.pop("ms"), other.pop("ms"), delta=1)
                self.assertEqual(one, other)
        shown, whole = (self.rows("sql", db, "SELECT calls FROM functions WHERE function = 'fib'")
                        for db in ("shown.db", "live.db"))
        self.assertEqual(whole, [{"calls": 40 * 5167 + 79 * 287 + 8361}])
        self.assertLess(shown[0]["calls"], whole[0]["calls"] / 2)


class Follow(terminal.Case):
    def test_it_keeps_up_until_the_end(self):
        command = [
            TRACETUI,
            "record",
            "--args",
            "-o",
            "live.db",
            "python3",
            self.write("slow.py", PROGRAM),
        ]
        with subprocess.Popen(
            command,
            cwd=self.dir,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        ) as program:
            program.stdout.readline()
            self.assertIn("waiting for the kettle", self.text("--follow", "live.db"))
            self.assertIn("wait_for", [row["function"]
                                       for row in self.rows("stack", "live.db", "--end")])
            self.open("live.db", "--follow", size=(100, 30), until="following")
            self.see("thing = 'kettle'|wait_for › ")
            program.stdin.write(b"\n")
            self.see("waiting for the toast")
            self.answer("&", "toast|fast")
            self.see(" held ", "F follow")
            program.stdin.write(b"\n")
            program.wait()
        self.assertNotIn("breakfast", self.screen())
        self.press("F")
        self.see("breakfast", "exit 0", "The recording has ended", without="for the kettle|held")
