"""Recording Python: which calls are traced, and what is known of them."""
import os

from harness import SAMPLES
from recorder import PYTHONS, Recording, on_each_python


class Calls(Recording):
    @on_each_python
    def test_the_sample_leads_from_its_odd_line_to_the_call(self):
        self.record([self.python, SAMPLES / "orders.py"], "--args")
        self.assertEqual(self.stack_of("order 1042: total is -3.50"),
                         ["<module>", "main", "process", "check_total"])
        (wrong,) = [call for call in self.calls("check_total") if call["return"] == "False"]
        self.assertIn("total: -3.5", wrong["args"]["order"])
        self.assertEqual({call["thread"] for call in self.calls("Warehouse.send")}, {"worker"})
        self.assertNotIn(b"not-for-the-trace", self.db.read_bytes())
        self.assertEqual(self.callers("Order.__init__"), {"load"})
        self.assertFalse(self.raw_directory.exists())

    def test_open_shows_the_trace(self):
        shown = self.record([self.python, SAMPLES / "orders.py"], "--open").stdout.decode()
        self.assertRegex(shown, r"check_total +order 1042: total is -3.50")

    @on_each_python
    def test_own_code_and_its_calls_into_libraries_are_traced(self):
        self.compare(self.script("""
            import json, time
            def convert(value):
                return 1
            class Shop:
                def save(self):
                    time.sleep(0)
                    return json.dumps([Shop], default=convert)
            Shop().save()
            """))
        top = self.top(self.db)
        self.assertEqual((top["Shop.save"]["line"], os.path.basename(top["Shop.save"]["file"])),
                         (6, "program.py"))
        self.assertEqual(self.callers("time.sleep"), {"Shop.save"})
        self.assertEqual(self.callers("convert"), {"json.dumps"})
        self.assertFalse([name for name in top if "encode" in name])

    @on_each_python
    def test_isolated_modes_and_modules_are_traced(self):
        self.script("def work(): pass\nwork()\n", "job.py")
        for words in (["-I", "-S", "job.py"], ["-X", "dev", "-m", "job"],
                      ["-c", "def work(): pass\nwork()"]):
            self.compare([self.python, *words])
            self.assertEqual(self.counts()["work"], 1)

    @on_each_python
    def test_exceptions_keep_their_type_and_message(self):
        self.compare(self.script("""
            class Loud(Exception):
                def __str__(self):
                    print("str was called")
                    return "loud"
            def inner(): raise Loud("too much")
            def outer(): inner()
            def missing(): open("/no/such/file")
            def after(): pass
            def last(): {}["key"]
            for function in outer, missing:
                try:
                    function()
                except Exception:
                    after()
            last()
            """))
        no_file = "FileNotFoundError: [Errno 2] No such file or directory: '/no/such/file'"
        self.assertEqual(
            {call["function"]: call["exception"] for call in self.calls()
             if call["exception"] and "open" not in call["function"]},
            {"inner": "Loud: too much", "outer": "Loud: too much", "missing": no_file,
             "last": "KeyError: 'key'", "<module>": "KeyError: 'key'"})
        self.assertEqual(self.call("*open")["exception"], no_file)
        self.assertEqual(self.callers("after"), {"<module>"})
        self.assertEqual(self.info()["exit"], "1")

    @on_each_python
    def test_an_exception_that_passes_through_a_built_in_keeps_its_message(self):
        self.script("def key(x): raise ValueError('no order')\nsorted([1], key=key)\n", "job.py")
        self.compare([self.python, "-m", "job"])
        self.assertEqual({call["function"]: call["exception"] for call in self.calls()},
                         dict.fromkeys(["<module>", "sorted", "key"], "ValueError: no order"))
        self.assertEqual(self.stack_of("ValueError: no order"), ["<module>", "sorted", "key"])

    @on_each_python
    def test_imports_modules_and_classes_are_named_as_in_the_source(self):
        (self.dir / "shop").mkdir(exist_ok=True)
        self.write("shop/__init__.py", "from . import model")
        self.script("""
            import dataclasses
            def make():
                @dataclasses.dataclass
                class Item:
                    size: int
                    print("in class")
                return repr(Item(1))
            make()
            """, "shop/model.py")
        self.compare(self.script("import colorsys, shop"), "--args")
        self.assertEqual(self.stack_of("in class")[:-1], [
            "<module>", "import shop", "shop.<module>", "import shop.model", "shop.model.<module>",
            "make"])
        self.assertRegex(self.stack_of("in class")[-1], r"^class (make.<locals>.)?Item$")
        self.assertLessEqual({"import colorsys", "Item.__init__", "Item.__repr__"},
                             set(self.counts()))
        self.assertFalse([name for name in self.counts() if "importlib" in name])
        self.assertEqual({call["return"] for call in self.calls("*<module>")}, {None})

    def test_each_greenlet_has_a_stack(self):
        having = [python for python in PYTHONS + ["/usr/bin/python3"] if os.path.exists(python)
                  and not self.run_program(python, "-c", "import greenlet", status=None).returncode]
        self.python = self.need(having, "a Python with greenlet")[0]
        self.compare(self.script("""
            from greenlet import GreenletExit, getcurrent, greenlet
            home = getcurrent()
            def pause(): home.switch()
            def first(): pause(); print("first")
            def second(): pause(); print("second")
            def dropped():
                try: pause()
                except GreenletExit: print("dropped")
            def drive():
                all = [greenlet(first), greenlet(second), greenlet(dropped)]
                for one in all + all[:2]: one.switch()
                del one, all
                print("driven")
            drive()
            """))
        for name in "first", "second", "dropped":
            self.assertEqual(self.stack_of(name), [name])
        self.assertEqual(self.stack_of("driven"), ["<module>", "drive"])
        self.assertEqual(self.notices(self.db), {})

    @on_each_python
    def test_generators_and_coroutines_leave_the_stack_right(self):
        self.compare(self.script("""
            import asyncio
            def leaf(): pass
            def numbers():
                try:
                    while True:
                        leaf()
                        yield 1
                finally:
                    print("closed")
            def consume():
                source = numbers()
                for _, _ in zip(range(3), source):
                    pass
                source.close()
            async def task(name):
                await asyncio.sleep(0)
                print(name)
            async def both():
                await asyncio.gather(task("a"), task("b"))
            def end(): print("end")
            consume()
            asyncio.run(both())
            end()
            """))
        self.assertEqual(self.callers("leaf"), {"numbers"})
        self.assertEqual(self.printers(),
                         {"closed": "numbers", "a": "task (running)", "b": "task (running)",
                          "end": "end"})
        self.assertEqual(self.stack_of("end"), ["<module>", "end"])
        self.assertFalse([call for call in self.calls() if call["unfinished"]])

    @on_each_python
    def test_threads_forks_and_children_are_followed(self):
        self.compare(self.script("""
            import os, subprocess, sys, threading
            def in_thread(): print("thread", flush=True)
            def in_fork(): print("fork", flush=True)
            def main():
                thread = threading.Thread(target=in_thread, name="helper")
                thread.start()
                thread.join()
                if not os.fork():
                    in_fork()
                    os._exit(0)
                os.wait()
                code = "import os\\ndef in_child(): print('child', [*os.environb])\\nin_child()"
                subprocess.run([sys.executable, "-c", code], env={"LANG": "C.UTF-8"})
            main()
            """), env={**os.environ, "PYTHONWARNINGS": "ignore"})
        self.assertEqual(self.call("in_thread")["thread"], "helper")
        self.assertEqual(self.stack_of("fork"), ["<module>", "main", "in_fork"])
        self.assertEqual(self.printers()["child [b'LANG']"], "in_child")
        self.assertEqual(self.counts()["main"], 1)

    @on_each_python
    def test_the_programs_own_profiler_and_tracer_work(self):
        self.compare(self.script("""
            import cProfile, pstats, sys
            def work(): pass
            def fail(): raise ValueError
            events = []
            sys.settrace(lambda frame, event, _: events.append(event) or sys.gettrace())
            try:
                fail()
            except ValueError:
                sys.settrace(None)
            profile = cProfile.Profile()
            profile.runcall(work)
            print(events, sys.getprofile(), [key[2] for key in pstats.Stats(profile).stats
                                             if key[2] == "work"])
            """))
        self.assertEqual(self.call("work")["depth"], 2)
        self.assertEqual(self.notices(self.db), {})


class Values(Recording):
    def spelled(self, setup, *expressions, options=()):
        self.compare(self.script(f"{setup}\ndef take(value): return value\n" + "".join(
            f"take({expression})\n" for expression in expressions)), "--args", *options)
        calls = self.calls("take")
        self.assertEqual([call["return"] for call in calls], [c["args"]["value"] for c in calls])
        return [call["args"]["value"] for call in calls]

    @on_each_python
    def test_values_are_spelled_as_python_does(self):
        same = ["None", "True", "'é\\n'", '"it\'s"', "b'\\x00a'", "[1, (2,), {3: 'x'}]", "{1}",
                "set()", "range(0, 3)", "Decimal('1.50')", "datetime.date(2020, 1, 2)",
                "Colour.RED", "PosixPath('/a/b')", "deque([1])", "Fraction(1, 3)",
                "UUID('00000000-0000-0000-0000-0000000001ff')", "re.compile('a+')", "Ellipsis",
                "memoryview(b'ab')", "slice(1, 2, None)"]
        others = {"-7": -7, "2**64": 2**64, "-3.5": -3.5, "Point(1, 2)": "Point{x: 1, y: 2}",
                  "Slotted()": "Slotted{a: 5}", "take": "<function take>",
                  "Slotted": "<class Slotted>", "2**5000": "<int of 5001 bits>",
                  "array('h', [-1, 2])": "array([-1, 2])", "array('f', [.1])": "array([0.1])",
                  "memoryview(bytes(range(4))).cast('b', [2, 2])": "memoryview([[0, 1], [2, 3]])",
                  "Slotted().__init__": "<bound method Slotted.__init__>",
                  "(x for x in ())": "<generator <genexpr>>"}
        setup = ("import collections, datetime, enum\nfrom decimal import Decimal\n"
                 "from pathlib import PosixPath\nfrom collections import deque\nimport re\n"
                 "from fractions import Fraction\nfrom uuid import UUID\nfrom array import array\n"
                 "Colour = enum.Enum('Colour', 'RED')\n"
                 "Point = collections.namedtuple('Point', 'x y')\n"
                 "class Slotted:\n __slots__ = 'a', 'b'\n def __init__(self): self.a = 5")
        self.assertEqual(self.spelled(setup, *same, *others), [*same, *others.values()])

    @on_each_python
    def test_numbers_and_times_are_spelled_as_their_repr(self):
        setup = ("from datetime import *\nfrom decimal import Decimal\nimport zoneinfo\n"
                 "west = timezone(timedelta(hours=-3), 'W')")
        values = ["-10**30", "2**1024 - 1", "10**27 + 5", "range(2**70, 0, -2)", "range(1, 2)",
                  "datetime(2020, 1, 2)", "datetime(2020, 1, 2, 3, 4, 0, 6, west, fold=1)",
                  "time(1, 2, 3, tzinfo=timezone.utc, fold=1)", "timezone(timedelta(hours=1))",
                  "timedelta()", "timedelta(-1, 0, 5)",
                  "time(tzinfo=zoneinfo.ZoneInfo('UTC'))", *(f"Decimal('{text}')" for text in (
                      "0", "-0.00", "0E+3", "1E+1", "12.5E+7", "0.000001", "0.0000001", "-1.5E-9",
                      "100", "1" + "0" * 30 + ".07", "-Inf", "NaN", "sNaN12"))]
        reprs = self.run_program(self.python, "-c", setup + "".join(
            f"\nprint(repr({value}))" for value in values)).stdout.decode().splitlines()
        spelled = self.spelled(setup, *values)
        self.assertEqual([str(value) for value in spelled], reprs)

    @on_each_python
    def test_values_are_bounded(self):
        long, many, loop = self.spelled("loop = []\nloop.append(loop)", "'x' * 10**7",
                                        "[0] * 10**6", "loop")
        self.assertEqual(long, "'" + "x" * 200 + "…'")
        self.assertEqual(many, "[" + "0, " * 12 + "… 999988 more]")
        self.assertEqual(loop, "[[[[… 1 item]]]]")

    @on_each_python
    def test_none_of_the_programs_code_is_run(self):
        hooks = "".join(f"\n def __{name}__(self, *_): print('{name}'); raise SystemExit(9)"
                        for name in "repr str getattribute iter len index float".split())
        bases = ["object", "dict", "list", "tuple", "int", "float", "str", "set", "Exception"]
        setup = "\n".join(f"class My{base}({base}):{hooks}" for base in bases)
        values = self.spelled(setup, *[f"My{base}()" for base in bases])
        self.assertEqual(values, ["Myobject{}", "{}", "[]", "()", 0, 0.0, "''", "Myset{}",
                                  "<MyException>"])

    @on_each_python
    def test_all_kinds_of_parameter_are_captured_and_let_go(self):
        self.compare(self.script("""
            class Noisy:
                def __del__(self): print("freed")
            def kinds(a, /, b, *rest, c=3, **more):
                return lambda: b
            def count(limit):
                yield limit
                yield 0
            def drop(box):
                box.clear()
                print("after")
            kinds(1, 2, 9, d=4)
            list(count(7))
            drop([Noisy()])
            """), "--args")
        self.assertEqual(list(self.call("kinds")["args"].items()),
                         [("a", 1), ("b", 2), ("rest", "(9,)"), ("c", 3), ("more", "{'d': 4}")])
        self.assertEqual([(call["args"], call["return"]) for call in self.calls("count")],
                         [({"limit": 7}, 7), ({"limit": 7}, 0), ({"limit": 7}, "None")])

    @on_each_python
    def test_a_coroutine_keeps_its_arguments_and_has_no_result_while_it_waits(self):
        self.compare(self.script("""
            import asyncio
            async def items():
                await asyncio.sleep(0)
                yield 5
            async def fetch(name):
                async for item in items(): pass
                return item
            def keeps_variables(x):
                seen = locals()
                yield
                print(seen["x"])
            asyncio.run(fetch("a"))
            list(keeps_variables(1))
            """), "--args")
        self.assertEqual([(call["args"], call["return"]) for call in self.calls("fetch")],
                         [({"name": "'a'"}, 5)])
        self.assertEqual([(call["args"], call["return"]) for call in self.calls("fetch (running)")],
                         [({"name": "'a'"}, None)] * 2)
        self.assertEqual([call["return"] for call in self.calls("items")], [None, 5, "None"])

    @on_each_python
    def test_a_coroutine_is_one_span_with_its_waits(self):
        self.compare(self.script("""
            import asyncio
            async def fetch(): await asyncio.sleep(0.11)
            async def fails():
                await asyncio.sleep(0)
                raise KeyError(1)
            async def main():
                asyncio.ensure_future(fetch()).cancel()
                await asyncio.sleep(0)
                await asyncio.gather(fetch(), fetch())
                try: await fails()
                except KeyError: pass
            asyncio.run(main())
            """))
        slow = self.rows("find", self.db, "--where", "function=fetch and duration>100ms")
        self.assertEqual(sorted(row["function"] for row in slow),
                         ["fetch"] * 2 + ["fetch (awaiting)"] * 2)
        self.assertEqual(self.call("fails")["exception"], "KeyError: 1")
        self.assertFalse([call for call in self.calls() if call["unfinished"]])
        self.assertFalse(self.info()["notices"])

    @on_each_python
    def test_secrets_and_the_environment_reach_no_file(self):
        program = self.script("""
            import os, sys
            class Account:
                def __init__(self):
                    self.name, self.apiKey = "ada", "field" + "-XYZZY"
            def digest(text): return len(text)
            def login(user, password): return digest(password)
            def get_token(): return "result" + "-XYZZY"
            def configure(key, value): pass
            def use(thing): pass
            def reject(password): raise ValueError("bad: " + password)
            login("ada", "parameter" + "-XYZZY")
            get_token()
            def wrapper(*args): return login(*args)
            def ask(): return "it's early" + "-XYZZY"
            wrapper("ada", ask())
            configure("db_password", "paired" + "-XYZZY")
            use(Account())
            use({"Client-Secret": "key" + "-XYZZY", "user": "ada"})
            use([("Authorization", "header" + "-XYZZY")])
            use(os.environ), use(dict(os.environ)), use(os.environ.copy().get("MY_TOKEN"))
            os.getenv("PLAIN"), os.environ["PLAIN"], os.environ.get("PLAIN"), {**os.environ}
            try:
                reject("message" + "-XYZZY")
            except ValueError:
                print("done", flush=True)
            sys.stdin.read()
            """)
        os.environ.update(MY_TOKEN="variable-XYZZY", PLAIN="plain-XYZZY")
        self.addCleanup(os.environ.pop, "MY_TOKEN", None)
        self.addCleanup(os.environ.pop, "PLAIN", None)
        process = self.start([*program, "--token", "word-XYZZY", "--password=a-XYZZY"], "--args")
        process.stdout.readline()
        for path in self.raw_files.iterdir():
            if not path.is_symlink() and path.is_file():
                self.assertEqual(path.read_bytes().count(b"XYZZY"), 0, path)
        process.communicate()
        self.assertEqual(self.calls("login")[0]["args"],
                         {"user": "'ada'", "password": "<masked>"})
        self.assertEqual(self.call("wrapper")["args"], {"args": "<masked>"})
        self.assertEqual(self.calls("use")[0]["args"]["thing"],
                         "Account{name: 'ada', apiKey: <masked>}")
        self.assertTrue(self.info()["command"].endswith(" --token <masked> --password=<masked>"))
