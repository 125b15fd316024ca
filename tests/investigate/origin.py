"""Following a value back to the statement that made it."""
import difflib
import pathlib
import random
import sys

import harness
import with_variables

# Each program prints one value. It was made at @made, and the first item says whether a step on
# the way must be a guess. Lines marked @decoy hold an equal value.
FORMS = {
    "copies": (False, """
        a = 6 * 7  # @made
        c = 40 + 2  # @decoy
        b = a
        print(b)"""),
    "a swap": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        a, b = b, a
        print(b)"""),
    "two statements on a line": (False, """
        a = 6 * 7  # @made
        c = 40 + 2  # @decoy
        c = a; b = c
        print(b)"""),
    "keywords and defaults": (False, """
        def pick(first, second=0, third=42):
            return second
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        print(pick(b, second=a))"""),
    "a decorator": (False, """
        def logged(function):
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper
        @logged
        def pick(first, second, third):
            return (second, third)
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        x, _ = pick(b, a, third=b)
        _, y = pick(b, b, third=x)
        print(y)"""),
    "a statement of several lines": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        table = {
            "b": b,  # a comment with a (
            "a": [0,
                  a],
        }
        print(table["a"][-1])"""),
    "a field, through another name": (False, """
        class Box:
            pass
        def fill(it):
            it.size = 6 * 7  # @made
        box, other = Box(), Box()
        fill(box)
        other.size = 40 + 2  # @decoy
        print(f"size {box.size:5.1f} cm")"""),
    "a property and a dataclass": (False, """
        import dataclasses
        @dataclasses.dataclass
        class Box:
            width: int
            height: int
            @property
            def tall(self):
                return self.height
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        box = Box(b, height=a)
        print(box.tall)"""),
    "an item with a computed key": (False, """
        xs, i = [0, 0, 0], 2
        xs[i - 1] = 6 * 7  # @made
        xs[i] = 40 + 2  # @decoy
        print(xs[len(xs) - 2])"""),
    "a loop's turn": (False, """
        xs = []
        xs.append(40 + 2)  # @decoy
        xs.append(6 * 7)  # @made
        for i, x in enumerate(xs):
            last = x
        print(last)"""),
    "an item past those that are spelled": (False, """
        xs = [0] * 50
        xs[30] = 6 * 7  # @made
        xs[31] = 40 + 2  # @decoy
        print(xs[30])"""),
    "a comprehension": (False, """
        xs = [0, 0]
        xs[0] = 40 + 2  # @decoy
        xs[1] = 6 * 7  # @made
        ys = [(x, 1) for x in xs]
        print(ys[1][0])"""),
    "a generator": (False, """
        def numbers():
            yield 40 + 2  # @decoy
            yield 6 * 7  # @made
        def again():
            yield from numbers()
        for n in again():
            last = n
        print(last)"""),
    "a coroutine": (False, """
        import asyncio
        async def fetch():
            await asyncio.sleep(0)
            return 6 * 7  # @made
        async def main():
            got = await fetch()
            await asyncio.sleep(0)
            print(got)
        asyncio.run(main())"""),
    "a closure and a global": (False, """
        def outer():
            kept = 40 + 2  # @decoy
            def inner():
                nonlocal kept
                kept = LIMIT
            inner()
            return kept
        LIMIT = 6 * 7  # @made
        print(outer())"""),
    "recursion": (False, """
        def down(n):
            own = 40 + 2  # @decoy
            if n == 0:
                own = 6 * 7  # @made
                return own
            return down(n - 1)
        print(down(3))"""),
    "a conditional, and a return through finally": (False, """
        def pick(a, b, n):
            try:
                return a if n > 3 else b
            finally:
                n = 0
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        print(pick(b, a, 2))"""),
    "another thread": (False, """
        import threading
        results = {}
        def work():
            results["answer"] = 6 * 7  # @made
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        print(results.get("answer"))"""),
    "a class's attribute": (False, """
        class Other:
            SIZE = 40 + 2  # @decoy
        class Box:
            SIZE = 6 * 7  # @made
            def size(self):
                return self.SIZE
        print(Box().size())"""),
    "two calls of one function": (False, """
        def same(n):
            return n
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        x, y = same(a), same(b)
        print(x)"""),
    "a logger": (False, """
        import logging
        def warn(text):
            logging.warning("look: %s", text)
        a = 6 * 7  # @made
        warn(f"it is {a} now")"""),
    "a method that is called through its class": (False, """
        class Base:
            def __init__(self, first, second=0):
                self.size = first
        class Box(Base):
            def __init__(this, first, second):
                Base.__init__(this, first, second)
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        print(Box(a, b).size)"""),
    "an inherited table, and a private field": (False, """
        class Base:
            table = {}
            @classmethod
            def put(cls, key, value):
                cls.table[key] = value
        class Other:
            table = {"k": 40 + 2}  # @decoy
        class Box(Base):
            def __init__(self):
                self.__size = self.table["key"[0]]
            def size(self):
                return self.__size
        a = 6 * 7  # @made
        Box.put("k", a)
        print(Box().size())"""),
    "special methods": (False, """
        class Box:
            def __setitem__(self, key, value):
                self.size = value
            def __int__(self):
                return getattr(self, "size")
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        box = Box()
        box[b] = a
        n = int(box)
        print(n)"""),
    "a call in one branch of two": (False, """
        def same(n):
            return n
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        c = same(b) if b < 0 else same(a)
        print(c)"""),
    "a call in a comprehension, and a slice": (False, """
        def same(n):
            return n
        xs = [0, 0, 0]
        xs[1] = 40 + 2  # @decoy
        xs[2] = 6 * 7  # @made
        ys = [same(x) for x in xs][1:]
        print(ys[1])"""),
    "a list of what was yielded": (False, """
        def numbers():
            yield 6 * 7  # @made
            yield 40 + 2  # @decoy
        lazy = numbers()
        xs = list(lazy)
        print(xs[0])"""),
    "a loop through a map's items": (False, """
        table = {}
        table["a"] = 40 + 2  # @decoy
        table["b"] = 6 * 7  # @made
        for key, value in sorted(table.items()):
            last = value
        print(last)"""),
    "a map's key": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        table = {}
        table[a] = b
        table[b] = b
        for key in table:
            print(key)"""),
    "a part of a string": (False, """
        text = "n=42"  # @decoy
        part = text[2:]  # @made
        print(part)"""),
    "a generator that was made earlier": (True, """
        def repeat(first, second):
            yield second
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        lazy = repeat(b, a)
        print(next(lazy))"""),
    "a task": (True, """
        import asyncio
        async def show(first, second):
            print(second)
        async def main():
            a = 6 * 7  # @made
            b = 40 + 2  # @decoy
            await asyncio.create_task(show(b, a))
        asyncio.run(main())"""),
    "a pool's job": (True, """
        import concurrent.futures
        def show(n):
            print(n)
        a = 6 * 7  # @made
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pool.submit(show, a)"""),
    "a partial, which is not the default": (True, """
        import functools
        def show(n=1):
            print(n)
        a = 6 * 7  # @made
        later = functools.partial(show, n=a)
        later()"""),
    "max": (True, """
        a = 6 * 7  # @made
        b = max(a, 3)
        print(b)"""),
    "a sorted list": (True, """
        xs = [50]
        xs.append(6 * 7)  # @made
        xs.sort()
        print(xs[0])"""),
    "a heap of the library's": (True, """
        import heapq
        heap = []
        for n in range(30):
            heapq.heappush(heap, 100 + n)
        a = 6 * 7  # @made
        heapq.heappush(heap, a)
        heapq.heappush(heap, 77)
        print(heap[0])"""),
}

NATIVE = r"""
    #include <stdio.h>
    __attribute__((noinline)) int discount(int price, int off) { return price - off; }
    __attribute__((noinline)) int total(int price) { return discount(price, 1000); }
    __attribute__((noinline)) void report(int amount) { printf("total %d\n", amount); }
    int main(void) { report(total(650)); }
"""


class Case(with_variables.Case):
    def trail(self, *arguments):
        return self.rows("origin", *arguments, "--depth", 1)

    @staticmethod
    def reads(row):
        return {read["name"]: read["value"] for read in row["reads"]}


class Forms(Case):
    def test_each_leads_to_the_statement_that_made_it(self):
        for form, (is_guess, source) in FORMS.items():
            with self.subTest(form):
                rows = self.trail(self.record(source), 42, "--line", 1)
                self.assertEqual(self.marks_of(rows), ["made"], rows)
                self.assertEqual(self.marks_of(rows[-1:]), ["made"], rows)
                self.assertEqual(any(row["guess"] for row in rows), is_guess, rows)
                times = [row["time_ns"] for row in rows]
                self.assertEqual(times, sorted(times, reverse=True), rows)

    def test_generated_programs_of_equal_values(self):
        """Every value is 42, so only the flow tells them apart. The same program, run with each
        value being its own line's number, says where the printed one was made."""
        places = ["a", "b", "c", "box.x", "alias.x", "other.x", "xs[0]", "ys[0]", "xs[1]", "d['k']"]
        forms = ["{} = {}", "{} = same({})", "{} = second({}, {})", "{}, {} = {}, {}", "{} = MADE",
                 "{} = [{}, {}][1]", "put(box, {})", "{} = {} if len(xs) > 5 else {}"]
        head = ["class Box: pass", "def same(v): return v", "def second(u, v): return v",
                "def put(it, v):", "    it.x = v", "def main():", "    box, other = Box(), Box()",
                "    xs, d = [0, 0], {}", "    alias, ys = box, xs"]
        for seed in range(6):
            chance = random.Random(seed)
            lines = [*head, *(f"    {place} = MADE" for place in places)]
            lines += ["    " + chance.choice(forms).format(*chance.sample(places, 4))
                      for _ in range(40)]
            lines += [f"    print({place})" for place in places] + ["main()"]
            numbered = "\n".join(line.replace("MADE", str(n)) for n, line in enumerate(lines, 1))
            expected = self.run_program(sys.executable, "-c", numbered).stdout.split()
            db = self.record("\n".join(lines).replace("MADE", "6 * 7"))
            for number, line in enumerate(expected, 1):
                rows = self.trail(db, 42, "--line", number)
                self.assertEqual((rows[-1]["line"], any(row["guess"] for row in rows)),
                                 (int(line), False), (seed, number))


class Endings(Case):
    def test_where_it_leaves_traced_code(self):
        db = self.record("import os\nhome = os.environ['PLACE'].upper()\nprint(home)\n", "--vars",
                         PLACE="attic")
        last = self.trail(db, "ATTIC", "--line", 1)[-1]
        self.assertEqual((last["step"], last["line"]), ("untraced", 2))
        self.assertIn("not traced", last["note"])

    def test_another_modules_globals(self):
        self.write("config.py", "RATE = 6 * 7\nLEAST = 1 + 1\n")
        db = self.record("import config\nfrom config import LEAST\nprint(config.RATE + LEAST)\n")
        self.assertEqual(self.reads(self.trail(db, 44, "--line", 1)[-1]),
                         {"config.RATE": 42, "LEAST": 2})
        last = self.trail(db, 44, "config.RATE", "--line", 1)[-1]
        self.assertEqual((pathlib.Path(last["file"]).name, last["line"]), ("config.py", 1))

    def test_a_count_is_not_taken_for_an_equal_item(self):
        db = self.record("xs = [3, 3, 3]\nn = len(xs)\nprint(n)\n")
        last = self.trail(db, 3, "--line", 1)[-1]
        self.assertEqual((last["step"], last["line"], self.reads(last)),
                         ("computed", 2, {"xs": "[3, 3, 3]"}))

    def test_an_object_that_was_filled_in(self):
        db = self.record("""
            def squares():
                out = []
                for n in (2, 3):
                    out.append(n * n)
                return out
            result = squares()
            print(result)
        """)
        last = self.trail(db, "result", "--line", 1)[-1]
        self.assertEqual((last["step"], self.reads(last)), ("built", {"out[0]": 4, "out[1]": 9}))

    def test_an_empty_container_does_not_make_its_items(self):
        db = self.record("""
            xs = []
            add = xs.append
            rare = 600 * 7  # @made
            add(rare)
            add(6 * 7)
            for x in xs:
                print(x)
        """)
        last = self.trail(db, 4200, "--line", 1)[-1]
        self.assertEqual((self.marks_of([last]), last["guess"]), (["made"], True))
        self.assertEqual(self.trail(db, 42, "--line", 2)[-1]["step"], "unknown")

    def test_arguments_and_results_of_a_call(self):
        db = self.record("""
            def split(n):
                return n // 10, n % 10  # @split
            a = 6 * 7  # @made
            split(a)
        """)
        call = self.rows("calls", db, "--function", "split")[0]["call_id"]
        for typed, mark in {"n": "made", "42": "made", "return[1]": "split", "4": "split"}.items():
            rows = self.trail(db, typed, "--call", call)
            self.assertEqual(self.marks_of(rows[-1:]), [mark], typed)

    def test_what_is_not_there(self):
        db = self.record("a = 1 + 1\nprint(a)\n")
        self.assertIn("nor the name", self.refusal("origin", db, "77", "--line", 1))
        self.assertIn("did not read b", self.refusal("origin", db, "a", "b", "--line", 1))
        self.assertIn("give one of", self.refusal("origin", db, "a", status=2))
        self.assertIn("did not end in", self.refusal("origin", db, "a", "--end"))


class RealCode(Case):
    def orders(self, *options):
        db = self.record_command([sys.executable, "-B", harness.SAMPLES / "orders.py"], *options)
        return db, self.line_with(db, "-3.50")

    def test_the_demo(self):
        db, line = self.orders()
        rows = self.trail(db, "-3.50", "--line", line)
        self.assertEqual([(row["step"], row["function"], row["guess"]) for row in rows],
                         [("printed", "check_total", False), ("copied", "process", False),
                          ("returned", "price", False), ("computed", "apply_coupon", False)])
        self.assertTrue(rows[-1]["source"].startswith("return subtotal - COUPONS"))
        self.assertEqual(list(self.reads(rows[-1]).values())[:2], [6.5, 10.0])
        further = self.trail(db, "-3.50", "subtotal", "--line", line)
        self.assertEqual(further[-1]["source"], "subtotal += look_up(item)")
        self.assertIn(further[-1]["time_ns"], [row["time_ns"] for row in
                                               self.rows("origin", db, "-3.50", "--line", line)])

    def test_the_demo_with_only_arguments(self):
        db, line = self.orders("--args")
        rows = self.trail(db, "-3.50", "--line", line)
        last = rows[-1]
        self.assertEqual((last["function"], last["guess"], self.reads(last)["subtotal"]),
                         ("apply_coupon", True, 6.5))

    def test_c_with_only_arguments(self):
        self.run_program(self.need_program("cc"), "-g", "-pg", "-mfentry", "-o", "shop",
                         self.write("shop.c", NATIVE))
        rows = self.trail(self.record_command(["./shop"], "--args"), -350, "--line", 1)
        self.assertEqual([row["function"] for row in rows],
                         ["report", "report", "main", "total", "discount"])
        self.assertEqual((rows[-1]["guess"], self.reads(rows[-1])),
                         (True, {"price": 650, "off": 1000}))

    def test_a_fault_planted_in_difflib(self):
        source = pathlib.Path(difflib.__file__).read_text()
        right, wrong = "i-k+1, j-k+1, k", "i-k+1, j-k+2, k"
        self.assertEqual(source.count(right), 1)
        self.write("matcher.py", source.replace(right, wrong))
        db = self.record("""
            import matcher, unittest
            class Opcodes(unittest.TestCase):
                def test_where_the_match_begins(self):
                    pair = matcher.SequenceMatcher(None, "xy-abcdef", "pqrst+abcdefgh")
                    tag, _, _, begin, _ = pair.get_opcodes()[1]
                    self.assertEqual(begin, 6)
            unittest.main()
        """, status=1)
        for place in (["--line", self.line_with(db, "7 != 6")], ["--run", 1]):
            last = self.trail(db, 7, *place)[-1]
            self.assertEqual((last["function"], last["name"]),
                             ("SequenceMatcher.find_longest_match", "bestj"))
            self.assertIn(wrong, last["source"])
            self.assertEqual(self.reads(last), {"j": 11, "k": 6})
