"""Nothing of a Python program runs inside the probe, and nothing of the probe shows in it."""
import os
import pathlib
import sys

from harness import SOURCE

sys.path.append(str(SOURCE / "tests" / "record"))
from recorder import PYTHONS, Recording, on_each_python  # noqa: E402


class Unseen(Recording):
    @on_each_python
    def test_no_handler_of_a_signal_runs_while_a_value_is_read(self):
        # A pending signal is handled by a repr, but not between a `return` and its event.
        self.compare(self.script("""
            import ctypes, datetime as d, decimal, operator, signal
            class Interrupt(Exception): pass
            TRIP = ctypes.pythonapi.PyErr_SetInterrupt
            class Trip:
                __del__ = staticmethod(TRIP)
            def interrupt(*_): raise Interrupt
            def give(value):
                trip = Trip()
                del trip
                return value
            def idle(): pass
            def forget(value):
                del value
                yield
                yield
            signal.signal(signal.SIGINT, interrupt)
            zone = d.timezone(d.timedelta(hours=1), "CET")
            for value in (d.datetime.now(zone), d.time(tzinfo=d.timezone.utc), zone, 2**200,
                          range(5), decimal.Decimal(1), d.date.min, d.timedelta(1), 1j, 0.5):
                try:
                    give(value), idle(), idle()
                    print("lost")
                except Interrupt:
                    print("handled")
            source = forget(1)
            next(source)
            try:
                try: list(map(operator.methodcaller("__call__"), [TRIP, source.close]))
                finally: idle()
            except Interrupt:
                print("handled")
            """), "--args")
        self.assertEqual(self.raw("stdout"), b"handled\n" * 11)

    @on_each_python
    def test_no_finalizer_or_audit_hook_runs_inside_the_probe(self):
        self.compare(self.script("""
            import collections, contextvars, decimal, gc, sys
            events = []
            price = decimal.Decimal("1.5")
            class Cycle:
                def __init__(self): self.me = self
                def __del__(self): finalized()
                @property
                def size(self): return 1
            def finalized(): pass
            def take(*values): pass
            def fail(): raise ValueError
            sys.addaudithook(lambda event, _: events.append(event))
            for threshold in range(1, 40):
                gc.set_threshold(threshold)
                for _ in range(5):
                    take(Cycle().size, {1}, collections.deque([1]), Cycle(), {2})
            gc.collect()
            try: fail()
            except ValueError: pass
            context = contextvars.Context()
            context.run(take, price)
            print(events, len(context), gc.isenabled())
            """), "--args", "--lines")
        self.assertEqual(self.counts()["finalized"], 39 * 5 * 2)

    @on_each_python
    def test_the_interpreters_state_is_as_it_would_be(self):
        program = self.script("""
            import sys
            def depth(n):
                try: return depth(n + 1)
                except RecursionError: return n
            def count(value): return sys.getrefcount(value)
            def numbers(x):
                yield sys._getframe().f_locals
                yield
            source = numbers(1)
            seen = next(source)
            next(source)
            print(sorted(sys.modules), sys.getprofile(), sys.gettrace(), depth(0), count([]),
                  seen["x"])
            """)
        for options in [], ["--args", "--lines", "--allocations"]:
            self.compare(program, *options)

    @on_each_python
    def test_an_object_is_read_as_it_is_stored(self):
        self.compare(self.script("""
            import gc
            class Thing: pass
            def take(value): pass
            first, second, third = Thing(), Thing(), Thing()
            first.a, first.b, first.c = 1, 2, [3]
            second.c, second.b, second.a = [4], 5, 6
            del second.b
            vars(third)["d"] = 7
            for each in first, second, third:
                take(each)
                print(gc.get_referents(each))
            """), "--args")
        self.assertEqual([call["args"]["value"] for call in self.calls("take")],
                         ["Thing{a: 1, b: 2, c: [3]}", "Thing{c: [4], a: 6}", "Thing{d: 7}"])

    @on_each_python
    def test_a_class_is_not_taken_for_pythons_by_its_name(self):
        self.compare(self.script("""
            def loud(*_): print("called"); raise SystemExit(9)
            def take(value): pass
            for name in ("collections.deque", "datetime.date", "method", "module", "range",
                         "decimal.Decimal", "memoryview", "numpy.int8", "function"):
                hooks = {f"__{it}__": loud for it in "repr iter len buffer getattribute".split()}
                take(type(name, (), {"__module__": None, "__slots__": (), **hooks})())
            """), "--args")

    def test_objects_may_change_in_other_threads(self):
        self.python = self.need([python for python in PYTHONS if b"free-threading" in
                                 self.run_program(python, "-VV").stdout], "free threading")[0]
        self.compare(self.script("""
            import array, collections, sys, threading
            class Thing: pass
            class Slotted: __slots__ = "a",
            class Table(dict): pass
            def look(value): pass
            def refill(value, i): value.extend(map(str, range(i, i + 20))); value.clear()
            def rekey(value, i): value.update((str(k), [k]) for k in range(9)); value.clear()
            def resize(value, i): value.extend(b"x" * 300_000); del value[:]
            def rename(value, i): type(value).__module__ = "__main" + "__"[:i + 2]
            for value, change in [
                ([], refill), (collections.deque(), refill), ({}, rekey), (Table(), rekey),
                (set(), lambda value, i: (value.update(map(str, range(20))), value.clear())),
                (bytearray(), resize), (array.array("B"), lambda v, i: (v.append(1), v.pop())),
                (ValueError(), lambda value, i: setattr(value, "args", (str(i) * 50, [i]))),
                (Slotted(), lambda value, i: setattr(value, "a", [str(i)])), (Thing(), rename),
                (Thing(), lambda value, i: (setattr(value, "a", [str(i)]), delattr(value, "a"))),
                (Thing(), lambda value, i: setattr(value, "__dict__", {"b": [str(i)]})),
            ]:
                done = []
                def bounded():
                    for _ in range(4000): look(value)
                    done.append(True)
                threading.Thread(target=bounded).start()
                i = 0
                while not done: change(value, i := i + 1)
            """), "--args", "--include", "look")
        self.assertEqual(self.counts()["look"], 12 * 4000)


class Profilers(Recording):
    @on_each_python
    def test_the_programs_hooks_hear_what_they_would_and_tracing_goes_on(self):
        program = self.script("""
            import sys, threading
            events = []
            def hear(frame, event, argument):
                events.append((event, frame.f_code.co_name, getattr(argument, "__name__", None)))
                return hear
            def work(): return len("")
            def fail(): raise KeyError(1)
            def start(_): sys.setprofile(hear)
            def refuse(*_): raise OSError
            def play():
                work()
                try: fail()
                except KeyError: pass
            for _ in range(2):
                sorted([1], key=start)
                play()
                sys.setprofile(None)
            sys.settrace(hear)
            play()
            sys.settrace(None)
            threading.setprofile(hear)
            thread = threading.Thread(target=play)
            thread.start(), thread.join()
            try:
                sys.setprofile(refuse)
                abs(1)
            except OSError:
                print(sys.getprofile())
            play()
            print(*events, sep="\\n")
            """)
        for options in [], ["--lines"]:
            self.compare(program, *options)
            self.assertEqual(self.counts()["work"], 5)
            self.assertEqual(self.callers("work"), {"play"})
            self.assertEqual([call["exception"] for call in self.calls("fail")],
                             ["KeyError: 1"] * 5)
            self.assertEqual(self.notices(self.db), {})

    @on_each_python
    def test_the_profilers_of_the_library_run(self):
        self.script("def work(): pass\nwork()\n", "job.py")
        for module in "profile", "cProfile":
            self.assertRegex(self.record([self.python, "-m", module, "job.py"]).stdout,
                             rb" 1 .*job.py:1\(work\)")
            self.assertEqual(self.counts()["work"], 1)

    @on_each_python
    def test_every_id_of_sys_monitoring_is_the_programs(self):
        if self.python_version() < 12:
            return
        self.compare(self.script("""
            import sys
            from sys import monitoring as m
            heard = []
            def hear(*what): heard.append(getattr(what[2], "__name__", None))
            def work(): abs(1)
            def unseen(): pass
            def last(): pass
            def main():
                print([(m.get_tool(id), m.get_events(id)) for id in range(6)], m._all_events())
                for id in 4, 3, 5, 0, 1:
                    work()
                    m.use_tool_id(id, "mine")
                    print(m.get_local_events(id, work.__code__), m.get_events(id),
                          m.register_callback(id, m.events.PY_START, None))
                    m.register_callback(id, m.events.C_RETURN, hear)
                    m.set_events(id, m.events.CALL)
                    work()
                    m.set_events(id, 0)
                    print(m.register_callback(id, m.events.C_RETURN, None) is hear, heard)
                    divmod(1, 1)
            main()
            if sys.argv[1:]:
                m.use_tool_id(2, "sixth")
                unseen()
                m.free_tool_id(3)
                last()
            """), "--lines")
        self.assertEqual([self.counts()[name] for name in ("work", "abs", "divmod")], [10, 10, 5])
        self.assertEqual(self.notices(self.db), {})
        self.compare([self.python, "program.py", "all"])
        self.assertEqual([self.counts().get(name) for name in ("unseen", "last")], [None, 1])
        self.assertIn("every id of sys.monitoring", str(self.notices(self.db)))

    @on_each_python
    def test_a_tool_hears_every_instruction(self):
        if self.python_version() < 12:
            return
        self.compare(self.script("""
            from sys import monitoring as m
            def first(): len(())
            def second(): len(())
            m.use_tool_id(2, "mine")
            m.register_callback(2, m.events.INSTRUCTION, lambda code, at: print(code.co_name, at))
            m.set_local_events(2, first.__code__, m.events.INSTRUCTION | m.events.LINE)
            first()
            m.set_events(2, m.events.INSTRUCTION | m.events.CALL)
            second()
            m.set_events(2, 0)
            first()
            """), "--lines")
        self.assertEqual(self.callers("len"), {"first", "second"})


class Reach(Recording):
    @on_each_python
    def test_a_thread_that_c_code_makes_is_traced(self):
        self.compare(self.script("""
            import ctypes
            libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
            def work(): print("in thread")
            @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
            def begin(_): work()
            libc.pthread_create(ctypes.byref(thread), None, begin, None)
            libc.pthread_join(thread, None)
            """))
        self.assertEqual(self.stack_of("in thread"), ["begin", "work"])

    @on_each_python
    def test_an_interpreter_that_is_started_again_is_traced(self):
        home = pathlib.Path(self.python).resolve().parents[1]
        library = next(home.glob(f"lib/libpython3.{self.python_version()}*.so"), None)
        if not library:
            return
        self.compare(self.compile(r"""
            int main(void)
            {
                for (int i = 0; i < 3; i++) {
                    Py_Initialize();
                    PyRun_SimpleStringFlags("import sys, threading\ndef work(n): print(n)\n"
                        "if hasattr(sys, 'monitoring'): sys.monitoring.use_tool_id(4, 'mine')\n"
                        "work(1)\nthreading.Thread(target=work, args=[2]).start()", 0);
                    Py_Finalize();
                }
            }""", "-std=gnu99", "-Wno-implicit-function-declaration", library,
                                  f"-Wl,-rpath,{library.parent}", instrument=False),
                     "--args", env={**os.environ, "PYTHONHOME": str(home)})
        self.assertEqual(sorted(call["args"]["n"] for call in self.calls("work")),
                         [1, 1, 1, 2, 2, 2])
        self.assertEqual(self.printers(), {"1": "work", "2": "work"})

    @on_each_python
    def test_a_subinterpreter_is_traced(self):
        self.compare(self.script("""
            try: import _interpreters as interpreters
            except ImportError: import _xxsubinterpreters as interpreters
            def after(): pass
            for _ in range(2):
                other = interpreters.create()
                interpreters.run_string(other, "def work(n): print('inside')\\nwork(7)")
                interpreters.destroy(other)
            after()
            """), "--args")
        self.assertEqual([call["args"] for call in self.calls("work")], [{"n": 7}] * 2)
        self.assertEqual(self.printers()["inside"], "work")
        self.assertEqual(self.callers("after"), {"<module>"})
        self.assertEqual(self.notices(self.db), {})
