"""The Lenses view."""
import json
import sys

import lensing  # noqa: F401
from harness import SAMPLES
from terminal import Case, span

ENDLESS = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


class View(Case):
    def open_lens(self, *queries):
        self.save(*queries)
        self.open(self.load([span("main", 0, 10), span("quick", 1, 2), span("slow", 4, 5)]))
        self.press("8")
        self.see("─ Lenses")
        self.answer("e", "./mine.json")

    def save(self, *queries):
        self.write("mine.json", json.dumps({"tables": [
            {"name": f"t{index}", "sql": sql} for index, sql in enumerate(queries)]}))

    def test_a_row_leads_to_its_call_and_back(self):
        self.tracetui("record", "--lens", "waits", "--lens", "db", "-o", "library.db",
                      sys.executable, SAMPLES / "library.py")
        self.open("library.db", size=(110, 30))
        self.press("8")
        self.see(r"▶ db .* recorded", r"waits .* recorded")
        self.press("Enter")
        self.see(r"\[repeated\]", r"▶ +40 .* list_books +author_name +SELECT name FROM author",
                 "list_books › author_name › sqlite3.Connection.execute")
        self.press("Enter")
        self.see("─ Timeline", "author_name › sqlite3.Connection.execute", without="repeated")
        self.press("BSpace", ".")
        self.see(r"\[shapes\]", "CREATE TABLE book")

    def test_sorting_filtering_and_narrowing(self):
        self.open_lens("SELECT call_id, duration_ns, function FROM calls ORDER BY call_id")
        self.see(r"▶ +10.0 ms +main\n +2.00 ms +quick\n +5.00 ms +slow", "1 of 3")
        self.press(">")
        self.see("duration↓", r"main\n.*slow\n.*quick")
        self.press("R")
        self.see("duration↑", r"▶.*quick\n.*slow\n.*main")
        self.press("m")
        self.see("1 of 2", without="ms +slow")
        self.press("x")
        self.see("1 of 3")
        self.answer("&", "slo")
        self.see("1 of 1", r"▶.*slow")

    def test_what_is_cut_can_be_found_and_read(self):
        self.open_lens("SELECT 'short' AS a, 1 AS b UNION ALL "
                       "SELECT printf('%.100c', 'x') || 'needle', 2")
        self.see(r"xx… +2")
        self.answer("/", "needle")
        self.see("2 of 2")
        self.press("l", "l", "l")
        self.see(r"xneedle +2")
        self.press("Enter")
        self.see("no call_id")

    def test_a_mistake_can_be_mended_in_place(self):
        self.open_lens("SELECT nope")
        self.see("mine.json: line 1: no such column: nope")
        self.save("SELECT 'mended'")
        self.press("L")
        self.see("▶ mended")

    def test_an_endless_query_is_cancelled_or_cut(self):
        self.open_lens(ENDLESS.format("max(i)"), ENDLESS.format("i"))
        self.see("Esc")
        self.press("Escape")
        self.see("(?i)cancelled")
        self.press(".")
        self.see("only the first 100,000 rows")

    def test_an_empty_table_says_why(self):
        self.open(self.load([span("main", 0, 10)]))
        self.press("8", "Enter")
        self.see("not recorded with --lens db")
