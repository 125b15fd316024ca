"""The views that look for faults, beyond what the tutorial shows of them."""
import json

import terminal
from terminal import span


def call(name, start, duration, result=None, **arguments):
    return span(name, start, duration, func_args={key: repr(value) for key, value in
                                                  arguments.items()}, return_value=repr(result))


def run(limit, slow=1):
    events = [call("main", 0, 1000)]
    for n in range(3):
        events += [call("job", 100 * n + 1, 90, n=n), call("check", 100 * n + 2, slow, n < limit)]
        events += [call("save", 100 * n + 60, 5)] * (n < limit)
    return events


class Investigate(terminal.Case):
    def browse(self, trace, *options, **how):
        return self.open(trace, *options, environment=f"XDG_STATE_HOME={self.dir}/state", **how)

    def test_more_is_found_as_the_cursor_goes_on(self):
        self.browse(self.load([call("f", n, 0.5, x=7, n=f"#{n}a") for n in range(100, 400)]))
        self.answer("f", "7")
        self.see(r"1 of \d+ or more")
        self.press("G")
        self.see("300 of 300 ─", "n = '#399a'")
        self.press("Enter")
        self.see("Timeline ─", "n = '#399a'")
        self.answer("f", "8")
        self.see("Not found")

    def test_a_search_goes_past_what_was_found_so_far(self):
        self.browse(self.load([call("f", n, 0.5, n=f"#{n}a") for n in range(100, 400)]))
        self.answer("f", "#")
        self.answer("/", "#390a")
        self.see("▶ .*#390a", "hit 1 of 1")

    def test_the_other_trace_need_not_be_a_database(self):
        self.write("good.json", json.dumps(run(3)))
        self.browse(self.load(run(2)))
        self.answer("d", "good.json")
        self.see("─ Diff", "good.json", "not called")
        self.write("notes.txt", "no trace\n")
        self.press("d", "C-u")
        self.answer("", "notes.txt")
        self.see("^ notes.txt: ")

    def test_a_condition_is_mended_in_place(self):
        self.browse(self.load(run(2)))
        self.answer("W", "n >= 1 x")
        rows = self.see("▼ expected a comparison").splitlines()
        self.assertEqual(rows[-2].index("▼"), rows[-1].index("x"))
        self.press("DC", "Enter")
        self.see(r"▶ .*job\(n=1\)", "1 of 2")

    def test_other_views_follow_a_step(self):
        self.browse(self.load(run(2)))
        self.press("s", "l", "j", "l", "u")
        self.see(r"▶ leaving check\(\) → True", r"^   job\(n=1\)")
        self.press(".")
        self.see(r"▶ leaving check\(\) → False")
        self.press(".")
        self.see("last call")
        self.press("3")
        self.see(r"▶ .*check\(\) → False")

    def test_the_other_trace_opens_and_closes(self):
        good = self.load(run(3))
        self.browse(self.load(run(2, slow=50)))
        self.answer("d", "nowhere.db")
        self.see("nowhere.db: No such file")
        self.answer("d", good.name)
        self.see(r"▶ +check → True +! +check → False", "difference 1 of 2")
        self.press("J", "h", "Enter")
        self.see(f"^ {good.name}", "main › job › save")
        self.press("BSpace")
        self.see("difference 2 of 2")
        self.press("v")
        self.see("values hidden", "difference 1 of 1")
        self.press("c")
        self.see(r"\+147 ms .* check")
        self.press("BSpace", "Enter")
        self.see("This is the other trace")
        self.press("q")
        self.see("status 0")

    def test_noise_and_cut_values_are_owned_up_to(self):
        def booking(at):
            return self.load([call("book", 0, 5, at=at), call("add", 6, 1, items="x" * 200 + "…")])
        other = booking("09:14:07")
        self.browse(booking("17:31:52"))
        self.answer("d", other.name)
        self.see("1 taken for noise: e shows", "values of 1 call were masked or cut")
        self.press("e")
        self.see("09:14:07.*17:31:52", "noise shown")
        self.answer("f", "771")
        self.see("Not found, but some values were masked or cut")

    def test_two_calls(self):
        self.browse(self.load(run(1)))
        self.press("s", "l", "D", ".", "D")
        self.see("call 2 +│ » call 5", "job n = 0 +! job n = 1", "save.* < +not called")

    def test_sql(self):
        trace = self.load(run(2))
        self.browse(trace)
        query = "select call_id, function from calls where function = 'save'"
        self.answer(";", query.replace("call_id", "callid"))
        rows = self.see("▼ no such column: callid").splitlines()
        self.assertEqual(rows[-2].index("▼"), rows[-1].index("callid"))
        self.press(*["Right"] * 4, "_", "Enter")
        self.see(r"▶ +4 +save", "1 of 2")
        self.press("j", "Enter")
        self.see("Timeline ─", "main › job › save")
        self.answer(";", "delete from call")
        self.see("read-only")
        self.browse(trace)
        self.press("\\;", "Up", "Up")
        self.see(f"SQL: {query}")

    def test_an_endless_query_can_be_cancelled(self):
        self.browse(self.load(run(2)))
        self.answer(";", "with r(n) as (select 1 union all select n from r) select max(n) from r")
        self.see("Working")
        self.press("Escape")
        self.see("Cancelled")

    def test_bookmarks_outlast_the_session(self):
        trace = self.load(run(2))
        before = trace.read_bytes()
        self.browse(trace)
        self.press("s", "l", "j")
        self.answer("B", "the second job")
        self.see("Bookmarked")
        self.browse(trace)
        self.press("'")
        self.see(r"▶ .*the second job +job\(n=1\)")
        self.press("Enter")
        self.see("Timeline ─", "n = 1")
        self.press("'", "X")
        self.see("No bookmarks yet")
        self.assertEqual(trace.read_bytes(), before)

    def test_every_size_and_hostile_text(self):
        evil = "\x1b]0;owned\x07\x1b[31m日本語" * 20
        self.browse(self.load([call("main", 0, 9, evil), call(evil, 1, 1, x=evil)]), "diff",
                    self.load([call("main", 0, 9, 1), call("f", 1, 1)]))
        for key, typed in [("", ""), ("s", ""), ("f", "owned"), ("!", "f"), ("B", "x"), ("'", ""),
                           (";", "select * from arguments")]:
            if typed:
                self.answer(key, typed)
            elif key:
                self.press(key)
            for size in [(1, 1), (12, 5), (40, 10), (200, 50), (80, 24)]:
                self.resize(*size)
                self.press("C-l")
            self.see("q quit")
        self.assertNotIn("owned", self.state("pane_title"))
        self.press("q")
        self.see("status 0")
