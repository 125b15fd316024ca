"""tracetui step, without lines; recorded.py has them."""
import made_up
from made_up import Call


class Step(made_up.Case):
    def setUp(self):
        super().setUp()
        self.db = self.trace(Call("main", Call("a", Call("leaf")), "between", Call("b"),
                                  Call("c", Call("leaf"))), Call("leaf"))

    def stops(self, *arguments):
        rows = self.rows("step", self.db, *arguments)
        return [f"{row['stop']} {row['function']}" for row in rows]

    def test_into_visits_everything_and_back_again(self):
        forwards = self.stops("--limit", "99")
        self.assertEqual(forwards[:5],
                         ["entry main", "entry a", "entry leaf", "return leaf", "return a"])
        self.assertEqual(len(forwards), 12)
        self.assertEqual(self.stops("--back", "--limit", "99"), forwards[::-1])

    def test_over(self):
        self.assertEqual(self.stops("--call", "2", "over", "--limit", "9"),
                         ["entry a", "entry b", "entry c", "return main"])
        self.assertEqual(self.stops("--call", "5", "--back", "over", "--limit", "9"),
                         ["entry c", "entry b", "entry a", "entry main"])

    def test_out(self):
        self.assertEqual(self.stops("--call", "3", "out", "--limit", "9"),
                         ["entry leaf", "return leaf", "return a", "return main"])
        self.assertEqual(self.stops("--call", "3", "--back", "out", "out"),
                         ["entry leaf", "entry a", "entry main"])

    def test_again_crosses_threads(self):
        def ids(*arguments):
            rows = self.rows("step", self.db, "again", "-n9", *arguments)
            return [row["call_id"] for row in rows]
        self.assertEqual(ids("--call", "3"), [3, 6, 7])
        self.assertEqual(ids("--call", "7", "--back"), [7, 6, 3])
        self.assertEqual(ids("--call", "3", "--thread", "4100"), [3, 6])

    def test_from_a_line_of_output(self):
        self.assertEqual(self.stops("--line", "1", "into"), ["within main", "entry b"])
        rows = self.rows("step", self.db, "--line", "1", "--back", "over")
        self.assertEqual([(row["function"], row["output_lines"]) for row in rows],
                         [("main", 1), ("a", 0)])

    def test_mistakes(self):
        self.assertIn("sideways", self.refusal("step", self.db, "sideways", status=2))
        self.assertIn("no such call", self.refusal("step", self.db, "--call", "99"))
