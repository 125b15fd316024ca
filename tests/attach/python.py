"""The stacks of a running Python."""
import json
import os
import signal
import textwrap

from recorder import on_each
from runtimes import SCENES, Runtime, programs

PYTHONS = programs("/usr/bin/python3", "TRACETUI_PYTHONS", "TRACETUI_OTHER_PYTHONS")
on_each_python = on_each("python", PYTHONS)
CREDIT = "crédit with a name too long for the kernel"
WAITS = {"debit": "RLock ledger, held by", CREDIT: "lock accounts, held by", "worker": "Queue",
         "far": "Event finished", "deep": "Event finished", "joiner": "(debit) to end"}


class Hung(Runtime):
    scene = "hung.py"
    python = PYTHONS[0]

    def assert_as_python_has_it(self, process, threads):
        expected = json.loads(self.ask(process))
        self.assertEqual({str(threads[name][0]["tid"]): [
            [row["function"].rpartition(".")[2], row["at_file"], row["at_line"]]
            for row in threads[name]] for name in WAITS}, expected)

    @on_each_python
    def test_frames_names_waits_and_a_deadlock(self):
        process = self.begin(self.python, SCENES / self.scene)
        threads = self.settled(process, python3="read", **WAITS)
        self.assert_as_python_has_it(process, threads)
        self.assertEqual(self.own(threads["python3"])[-1], ("main", self.line("# main waits")))
        self.assertEqual(threads["debit"][-1]["line"], self.line("def debit"))
        self.assert_deadlock(threads, "debit", CREDIT)
        self.assertEqual((threads["joiner"][0]["holder"], threads["joiner"][0]["deadlock"]),
                         (threads["debit"][0]["tid"], None))
        self.assert_ends_as_usual(process)

    def test_a_stopped_process(self):
        process = self.begin(self.python, SCENES / self.scene)
        self.settled(process, **WAITS)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        threads = self.threads(process.pid)
        process.send_signal(signal.SIGCONT)
        self.assert_as_python_has_it(process, threads)

    def test_memory_that_may_not_be_read(self):
        self.refuse_memory()
        process = self.begin(self.python, SCENES / self.scene)
        self.assertEqual(self.refusal("stack", "--pid", process.pid).count("\n"), 1)
        self.assert_ends_as_usual(process)

    def test_another_namespace(self):
        process, inner = self.begin_apart(self.python, "-c", (SCENES / self.scene).read_text())
        self.assert_deadlock(self.settled(inner, **WAITS), "debit", CREDIT)
        self.assert_ends_as_usual(process)

    def test_embedded(self):
        config = self.need_program("/usr/bin/python3-config")
        flags = self.run_program(config, "--includes", "--ldflags", "--embed").stdout.split()
        host = self.compile("""
            #include <Python.h>
            int main(int count, char **words) {
                Py_Initialize();
                return PyRun_SimpleFile(fopen(words[1], "r"), words[1]) + !PyCode_Type.tp_name;
            }""", "-no-pie", *map(bytes.decode, flags), instrument=False)
        process = self.begin(*host, SCENES / self.scene)
        self.assert_as_python_has_it(process, self.settled(process, **WAITS))
        self.assert_ends_as_usual(process)

    @on_each_python
    def test_the_gil_and_a_library_that_holds_it(self):
        library = self.compile("int hold(void) { char c; return read(0, &c, 1); }", "-shared",
                               "-fPIC", instrument=False)[0]
        process = self.begin(self.python, "-c", textwrap.dedent(f"""
            import ctypes, os, sys, threading, time
            def tick():
                while True: time.sleep(0.001)
            threading.Thread(target=tick, name="tick", daemon=True).start()
            print("ready", flush=True)
            ctypes.PyDLL("{library}").hold()"""))
        threads = self.settled(process, python3="read")
        self.assertEqual([row["function"] for row in threads["python3"]
                          if row["function"] in ("<module>", "hold")], ["<module>", "hold"])
        if b"free-threading" not in self.run_program(self.python, "-VV").stdout:
            threads = self.settled(process, tick="the GIL")
            self.assertEqual(threads["tick"][0]["holder"], process.pid)

    def test_a_version_that_is_not_known(self):
        for version, cause in ((0x030800f0, "3.9 and later"), (0x031400f0, "Python 3.20")):
            source = f"""
                const unsigned long Py_Version = {version};
                char _PyRuntime[4096] = "xdebugpy";
                void Py_GetVersion(void) {{}}
                int main(void) {{ write(1, "ready\\n", 6); pause(); }}"""
            process = self.begin(*self.compile(source, name=f"python{version}.c", instrument=False))
            self.assertIn(cause, self.remark(process))


class Busy(Runtime):
    scene = "busy.py"

    @on_each_python
    def test_no_stack_is_torn_and_no_deadlock_is_made_up(self):
        process = self.begin(self.python, SCENES / self.scene)
        whole = [("total", self.line("# in total")), ("numbers", self.line("# in numbers"))]
        for _ in range(4):
            done = self.tracetui("stack", "--pid", process.pid, "--format", "json")
            self.assertEqual(done.stderr, b"")
            rows = json.loads(done.stdout)
            for tid in {row["tid"] for row in rows} - {process.pid}:
                callers = self.own(row for row in rows if row["tid"] == tid)[1:-1]
                self.assertEqual(callers, whole[:len(callers)])
        self.assert_ends_as_usual(process)
