"""Variables in history, stack, find, diff, why-not, SQL and exports."""
import json

import with_variables

CART = """
    import os
    class Cart:
        def __init__(self):
            self.items = []  # @empty
            self.rate = 0.2  # @usual
        def add(self, price):
            self.items.append(price)  # @added
    def promote(basket):
        basket.rate -= float(os.environ.get("OFF", 0.35))  # @promoted
    def refund(cart):
        print("refund")
    def check_out(cart):
        net = 0  # @zero
        for price in cart.items:
            net += price  # @summed
        tax = net * cart.rate  # @taxed
        if tax > 1 and net < 100:  # @turned
            refund(cart)
        print("tax", round(tax, 2))
    def main():
        cart, other = Cart(), Cart()
        cart.add(30)
        cart.add(14)
        other.rate = 0.2  # @other
        promote(cart)
        check_out(cart)
    main()
"""


class History(with_variables.Case):
    def values(self, *arguments):
        return [row["value"] for row in self.rows("history", *arguments)]

    def test_each_value_with_who_set_it(self):
        db = self.record(CART)
        rows = self.rows("history", db, "net")
        self.assertEqual([(row["value"], row["function"], row["name"]) for row in rows],
                         [(value, "check_out", "net") for value in (0, 30, 44)])
        self.assertEqual(self.marks_of(rows), ["zero", "summed", "summed"])
        for row in rows:
            frame = self.rows("stack", db, "--time", f"{row['time_ns']}ns")[-1]
            self.assertEqual((frame["call_id"], frame["variables"]["net"]),
                             (row["call_id"], row["value"]))

    def test_a_field_belongs_to_its_object(self):
        db = self.record(CART)
        for place in ([], ["--line", 1]):
            self.assertEqual(self.marks_of(self.rows("history", db, "cart.rate", *place)),
                             ["usual", "promoted"])
        self.assertEqual(self.marks_of(self.rows("history", db, "other.rate", "--line", 1)),
                         ["usual", "other"])
        self.assertEqual(self.marks_of(self.rows("history", db, "rate")),
                         ["usual", "usual", "other", "promoted"])
        self.assertEqual(self.values(db, "cart.items", "--line", 1), ["[]", "[30]", "[30, 14]"])

    def test_changes_through_another_name(self):
        db = self.record("""
            first = [3]
            second, equal = first, [3]
            second.append(1)
            equal.append(7)
            second.sort()
            second[1] = 5
            first = None
            second.append(9)
        """)
        self.assertEqual(self.values(db, "first"), ["[3]", "[3, 1]", "[1, 3]", "[1, 5]", "None"])
        self.assertEqual(self.values(db, "first[1]"), [1, 3, 5])

    def test_a_function_keeps_to_what_it_changed(self):
        self.assertEqual(self.values(self.record(CART), "cart", "--function", "promote"),
                         ["Cart{items: [30, 14], rate: -0.14999999999999997}"])

    def test_a_place_picks_one_call_of_a_recursion(self):
        db = self.record("""
            def down(n):
                twice = n * 2
                if n:
                    down(n - 1)
                twice += 1
            down(2)
        """)
        middle = self.rows("calls", db, "--function", "down")[1]["call_id"]
        self.assertEqual(self.values(db, "twice"), [4, 2, 0, 1, 3, 5])
        self.assertEqual(self.values(db, "twice", "--call", middle), [2, 3])

    def test_generators_and_closures_have_one_history(self):
        db = self.record("""
            def count():
                total = 0
                def add(n):
                    nonlocal total
                    total += n
                for n in (1, 2):
                    add(n)
                    yield total
                print(total)
            list(count())
        """)
        self.assertEqual(self.values(db, "total", "--line", 1), [0, 1, 3])
        self.assertEqual(self.values(db, "n", "--line", 1), [1, 2])

    def test_cut_and_deleted_values_are_marked(self):
        rows = self.rows("history", self.record("xs = list(range(99))\nxs = 1\ndel xs\n"), "xs")
        self.assertEqual([(row["cut"], row["how"]) for row in rows],
                         [(True, "set"), (False, "set"), (False, "deleted")])
        self.assertIsNone(rows[-1]["value"])

    def test_an_empty_answer_says_why(self):
        self.assertIn(b"record --vars",
                      self.tracetui("history", self.record(CART, "--args"), "net").stderr)
        self.assertIn(b"no variable or field named nett",
                      self.tracetui("history", self.record(CART), "nett").stderr)


class Others(with_variables.Case):
    def test_stack_has_each_frames_variables_as_they_are_then(self):
        *_, main, check_out = self.rows("stack", self.record(CART), "--line", 1)
        self.assertEqual(list(check_out["variables"]), ["cart", "net", "price", "tax"])
        self.assertRegex(main["variables"]["cart"], r"items: \[30, 14\], rate: -0.1499")
        self.assertEqual(main["variables"]["other"], "Cart{items: [], rate: 0.2}")

    def test_a_long_list_keeps_its_count(self):
        db = self.record("""
            def main():
                xs, table = [], {"a": 1, "b": 2}
                for n in range(100):
                    xs.append(n)
                xs[1] = "one"
                table["c"] = 3
                del table["a"]
                print()
            main()
        """)
        variables = self.rows("stack", db, "--line", 1)[-1]["variables"]
        self.assertEqual(variables["xs"], "[0, 'one', 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, … 88 more]")
        self.assertEqual(variables["table"], "{'b': 2, 'c': 3}")

    def test_a_map_that_grows_large_shows_its_first_keys(self):
        db = self.record("table = {}\nfor n in range(3000):\n    table[n] = -n\n")
        self.assertEqual([row["value"] for row in self.rows("history", db, "table", "-n", 4)],
                         ["{}", "{0: 0}", "{0: 0, 1: -1}", "{0: 0, 1: -1, 2: -2}"])

    def test_diff_leaves_out_values_that_only_one_run_has(self):
        source = """
            def work(n):
                raise ValueError("no")
            try:
                work(1)
            except ValueError:
                pass
        """
        done = self.tracetui("diff", self.record(source, "--lines"), self.record(source))
        self.assertIn(b"values", done.stderr)

    def test_find(self):
        db = self.record(CART)
        self.assertEqual([(row["kind"], row["name"], row["function"])
                          for row in self.rows("find", db, "44")],
                         [("variable", "net", "check_out")])
        self.assertEqual(self.rows("find", db, "44", "--kind", "argument"), [])
        self.assertEqual(self.rows("find", db, "44", "--function", "main"), [])

    def test_where(self):
        db = self.record(CART)
        for condition, functions in {"tax < 0": ["check_out"], "net == 30": ["check_out"],
                                     "basket.rate < 0": ["promote"], "tax > 0": []}.items():
            self.assertEqual([row["function"] for row in self.rows("find", db, "-w", condition)],
                             functions, condition)

    def test_diff_finds_the_first_variable_that_differs(self):
        left, again, right = self.record(CART), self.record(CART), self.record(CART, OFF="0.3")
        self.tracetui("diff", left, again)
        done = self.tracetui("diff", left, right, "--kind", "variable", "--format", "json",
                             status=1)
        self.assertEqual([(row["kind"], row["name"], row["function"], round(row["right"], 2))
                          for row in json.loads(done.stdout)],
                         [("variable", "basket.rate", "promote", -0.1),
                          ("variable", "tax", "check_out", -4.4)])

    def test_diff_finds_a_variable_that_nothing_else_shows(self):
        source = "import sys\ndef work():\n    unused = len(sys.argv[0]) * 2\nwork()\n"
        left, right = self.record(source, name="a.py"), self.record(source, name="bb.py")
        done = self.tracetui("diff", left, right, "--first", "--format", "json", status=1)
        self.assertEqual([row["name"] for row in json.loads(done.stdout)], ["unused"])

    def test_why_not_gives_the_values_at_the_branch(self):
        text = self.text("why-not", self.record(CART), "refund")
        self.assertRegex(text, r"turned away at .*\[tax = -6\.[56]\d*, net = 44\]")

    def test_sql(self):
        rows = self.rows("sql", self.record(CART),
                         "SELECT line, kind, through, value FROM variables "
                         "WHERE name = 'rate' AND value < 0")
        self.assertEqual([(row["line"], row["kind"], row["through"]) for row in rows],
                         [(self.marks["promoted"], "field", "basket")])

    def test_exports_and_merges_carry_them(self):
        db, copy, merged = self.record(CART), self.dir / "copy.db", self.dir / "merged.db"
        self.tracetui("export", db, "--to", "db", "-o", copy)
        for question in (["history", "cart.rate"], ["origin", "tax", "--line", 1]):
            self.assertEqual(self.rows(question[0], copy, *question[1:]),
                             self.rows(question[0], db, *question[1:]))
        self.tracetui("load", db, self.record(CART, OFF="0.1"), "-o", merged)
        rates = self.rows("history", merged, "cart.rate", "--line", self.line_with(merged, "4.4"))
        self.assertEqual([row["value"] for row in rates], [0.2, 0.1])

    def test_an_export_without_values_has_none(self):
        db, copy = self.record("word = 'unu' + 'sual'.strip()\n"), self.dir / "copy.db"
        self.assertIn(b"unusual", db.read_bytes())
        self.tracetui("export", db, "--to", "db", "--no-values", "-o", copy)
        self.assertNotIn(b"unusual", copy.read_bytes())
        self.assertEqual(self.rows("sql", copy, "SELECT * FROM variables"), [])
