"""Following a value back to the statement that made it."""
import difflib
import pathlib
import random
import sys

import harness
import with_variables

NATIVE = r"""
    #include <stdio.h>
    __attribute__((noinline)) int discount(int price, int off) { return price - off; }
    __attribute__((noinline)) int total(int price) { return discount(price, 1000); }
    __attribute__((noinline)) void report(int amount) { printf("total %d\n", amount); }
    int main(void) { report(total(650)); }
"""


class Generated(with_variables.Case):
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


class Endings(with_variables.Case):
    def test_where_it_leaves_traced_code(self):
        db = self.record("import os\nhome = os.environ['PLACE'].upper()\nprint(home)\n", "--vars",
                         PLACE="attic")
        last = self.trail(db, "ATTIC", "--line", 1)[-1]
        self.assertEqual((last["step"], last["line"]), ("untraced", 2))
        self.assertIn("not traced", last["note"])

    def test_what_a_library_printed_of_its_own(self):
        db = self.record("import calendar\nFebruary, long = 2, 'x' * 999\n"
                         "calendar.prmonth(2027, February, len(long) * 0)\n")
        for word, line in ("February", 1), (4, 3):
            self.assertEqual([row["step"] for row in self.trail(db, word, "--line", line)],
                             ["untraced"])

    def test_a_number_with_separators(self):
        db = self.record("due = -len('ab') * 617283.749  # @made\nprint(f'{due:,.2f}')\n")
        self.assertEqual(self.marks_of(self.trail(db, "-1,234,567.50", "--line", 1)), ["made"])

    def test_a_label_stands_for_its_variable(self):
        db = self.record("total = len('ab') * 21  # @made\nprint('total', total)\n")
        self.assertEqual(self.marks_of(self.trail(db, "total", "--line", 1)), ["made"])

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

    def test_what_comes_of_a_match_is_no_literal(self):
        db = self.record("'=== a' =~ /(=+)/\nlevel = $1.length + 4\nputs level\n", name="a.rb")
        last = self.trail(db, 7, "--line", 1)[-1]
        self.assertEqual((last["step"], last["line"]), ("computed", 2))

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


class RealCode(with_variables.Case):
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
