"""What only our own recordings hold; feed.c makes the trace."""
import pathlib

import harness
import terminal


class Recorded(terminal.Case):
    def setUp(self):
        super().setUp()
        feed = pathlib.Path(harness.TRACETUI).parent / "tests" / "screen" / "feed"
        self.need(feed.exists(), "tests/screen/feed, which make check builds")
        self.run_program(feed, "app.db")
        self.open(self.dir / "app.db", size=(100, 30))

    def test_source_has_hits_and_leads_to_each_moment(self):
        self.press("7")
        self.see(r"▶ .* 6 » +print", r" 2 +28\.0 ms .* 2 │     return 2 \* n",
                 r"never +5 │ +print\('impossible'\)")
        self.press("k", "Enter")
        self.see("This line did not run")
        self.answer("/", r"2 \* n")
        self.press("Enter")
        self.see("─ Timeline", "serve › double", r"at 0\.005000 s")
        self.press("7")
        self.see(r"▶ .* 2 » +return")
        self.press("Enter")
        self.see("─ Timeline", r"at 0\.064000 s")

    def test_picking_a_run_narrows_every_view(self):
        self.press("r")
        self.see("2 runs", r"▶ +30\.0 ms .*GET /large\n +10\.0 ms .*GET /small")
        self.press("Enter", "1")
        self.see("GET /large +wall", "GET /large served", without="small")
        self.press("5")
        self.see(r"25\.0 ms +1 .*double", without="main  ")
        self.press("3")
        self.see(r"─ Calls.*\n.*▾ serve raised.*\n.*double\n.*large served\n\n")
        self.press("r")
        self.see("GET /small")
        self.press("x", "5")
        self.see(r"30\.0 ms +2 .*double")

    def test_allocations_are_a_column_and_a_measure(self):
        self.press("5")
        self.see("allocs +function", " 40 +double")
        self.answer("/", "serve")
        self.press("v")
        self.see(r"▶ .* 3 » def serve")
        self.press("w", "6")
        self.see("allocations$", "40 across")

    def test_gaps_and_exceptions_are_drawn_as_such(self):
        self.press("2")
        self.see(r"╱\(not recorded\) +40\.0 ms ╱+", "▏✗ serve")
        self.press("G")
        self.see("raised ValueError: too large")
