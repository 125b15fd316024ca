"""Traces of unusual shapes."""
import contextlib
import json
import sqlite3
import random
import re

import shop
import terminal
from terminal import span, thread

NAME = r"(?:call|line)_\d+_\d+"


class Shapes(terminal.Case):
    def test_opens_on_the_timeline_without_output(self):
        self.open(self.load([span("work", 0, 5)]))
        self.see("▏work +5.00 ms", without="─ Output")
        self.press("1")
        self.see("no console output", "^ +viztracer has it only with --log_print")

    def test_notices_are_told_and_unfinished_calls_marked(self):
        events = [{"ph": "B", "name": "hang", "pid": 1, "tid": 1, "ts": 0}, span("step", 1, 4)]
        path = self.write("cut.json", json.dumps(events)[:-1] + ', {"ph": "X", "na')
        self.open(path, until="▏hang +>5.00 ms +»")
        self.press("j", "k")
        self.see(r"hang +>5.00 ms.*unfinished", r"i \d notices?$")
        self.press("i")
        self.see(r"Notices\n +\w.*: 1")

    def test_a_long_notice_is_read_whole(self):
        for words in 5, 7, 12:
            kind = " ".join(f"trouble-{n}" for n in range(words))
            db = self.load([{"ph": "B", "name": "hang", "pid": 1, "tid": 1, "ts": 0}])
            with contextlib.closing(sqlite3.connect(db)) as connection, connection:
                connection.execute("UPDATE notice SET kind = ?, count = 61", [kind])
            self.open(db, until=kind.replace(" ", r"\s+") + ": 61")
            self.press("j")
            self.see("i 1 notice$", without="trouble")

    def test_counters_instants_and_density(self):
        events = [span("loop", 0, 100), *(span("tick", i / 10, 0.09) for i in range(500)),
                  {"ph": "i", "name": "checkpoint", "pid": 1, "tid": 1, "ts": 70000,
                   "args": {"step": 7}},
                  *({"ph": "C", "name": "heap", "pid": 1, "tid": 1, "ts": ts, "args": {"": value}}
                    for ts, value in [(0, 10), (50000, 80)])]
        self.open(self.load(events))
        self.see("▓{25,}", "◆checkpoint", "heap.* ▁+█+$")
        self.press(".")
        self.see("◆ checkpoint +step = 7")
        self.press("J")
        self.see("─ Counter", "heap.* = 80")

    def test_flows_lead_to_the_other_call(self):
        flow = {"name": "job", "cat": "job", "id": 1, "pid": 1}
        self.open(self.load([span("post", 0, 2), span("handle", 5, 2, tid=2),
                             {**flow, "ph": "s", "tid": 1, "ts": 1000},
                             {**flow, "ph": "f", "bp": "e", "tid": 2, "ts": 6000}]))
        self.see("leads to handle")
        self.press("Tab", "G", "Enter")
        self.see("caused by post")

    def test_the_measure_changes_in_every_view(self):
        self.open(self.load([{**span("work", 0, 8), "tts": 0, "tdur": 3000}]))
        self.press("w")
        self.see("cpu$", "▏work +3.00 ms")
        self.press("5")
        self.see(r"▶ +3.00 ms")
        self.press("w")
        self.see("wall$", r"▶ +8.00 ms")

    def test_a_profile_with_only_samples_shows_no_calls_or_times(self):
        self.open(self.load("main;parse;read 30\nmain;parse 10\nmain;emit 60\n"))
        self.see("samples$", r"100 +100% +0 +▾ main", without=r"calls|\d [mµn]?s\b")
        self.press("5", "j")
        self.see(r"▶ +30 +30.0% +30 +read", without=r"\d calls|calls \d|\d [mµn]?s\b")
        self.press("Enter")
        self.see("bottom-up", r"▶ .*▾ read\n.*▸ parse")

    def test_a_long_name_keeps_its_last_parts(self):
        name = "org/example/" + "deep/" * 20 + "Loop.select"
        self.open(self.load(f"{name} 3\nother 9\n"))
        for key, text in ("4", "─ Tree"), ("5", "─ Functions"), ("6", "12 samples across"):
            self.press(key)
            self.see(text, r"…(deep/)+Loop\.select")

    def test_samples_over_time_open_on_the_tree(self):
        samples = "".join(f"app 7 1.00{n}: 1000000 cpu-clock:\n\t1 work (/app)\n\n" for n in "012")
        self.open(self.load(samples))
        self.see("─ Tree", "▶ .*work")
        self.press("2")
        self.see("▏work")

    def test_a_trace_without_times_shows_none(self):
        self.open(self.load('brk(NULL) = 0x1000\nwrite(1, "hello\\n", 6) = 6\nclose(1) = 0\n'))
        for key, text in [("1", "▶ +hello"), ("Enter", "in order"), ("3", "close"),
                          ("4", "1 +close"), ("5", "by calls"), ("6", "▏write")]:
            self.press(key)
            self.see(text, without=r"\d [mµn]?s\b")

    def test_opens_at_the_end_on_the_call_that_never_ended(self):
        begun = [{"ph": "B", "name": name, "pid": 1, "tid": 1, "ts": ts}
                 for name, ts in [("main", 0), ("hang", 2000)]]
        self.open(self.load([*begun, span("before", 1, 0.5), span("inside", 3, 1)]), "--end")
        self.see("main › hang +>2.00 ms.*unfinished")

    def test_opens_at_the_end_on_the_call_that_raised(self):
        program = self.write("fails.py", "def inner(): 1 / 0\ndef outer(): inner()\nouter()\n")
        self.tracetui("record", "-o", "fails.db", "python3", program, status=1)
        self.open(self.dir / "fails.db", "--end")
        self.see("outer › inner")

    def test_thousands_of_threads(self):
        self.open(self.load([event for n in range(1, 3001)
                             for event in (thread(n, f"t{n}"), span(f"job{n}", 0, 5, tid=n))]))
        self.answer("/", "^job2500$")
        self.see("▶t2500 +▏job2500", "t2499", "t2501", "↑$", "↓$")
        self.answer("&", "^t17.$")
        self.see("t170", "t179", without="t2499")

    def test_deep_recursion(self):
        self.open(self.load([span(f"f{n}", n, 4000 - 2 * n) for n in range(1500)]))
        self.answer("/", "^f1499$")
        self.see("▏f1499", r"… › .*f1498 › f1499")
        for key, text in ("3", "▶ .* f1499"), ("4", "▶ .* f1499"), ("6", "↑ 1,?4\\d\\d more"):
            self.press(key)
            self.see(text)

    def test_long_lines_scroll_to_the_match(self):
        self.open(self.load(shop.document([shop.call("f", 1, 0, 10), shop.printed(1, "short\n"),
                                           shop.printed(2, "x" * 5000 + "needle\n")])))
        self.answer("/", "need")
        self.see(r"▶ .*x\n +x+needle", "from column")

    def test_a_long_search_can_be_cancelled(self):
        lines = ("abcdef" * 100 + "\n") * 20_000
        self.open(self.load(shop.document([shop.call("f", 1, 0, 10), shop.printed(1, lines)])))
        for prompt in "/&":
            self.answer(prompt, ".+.+[yz]")
            self.see("Working")
            self.press("C-c")
            self.see("Cancelled")
        self.press("Escape")
        self.see("▶ .*abcdef", without="Cancelled")

    def test_seeded_random_keys_break_nothing(self):
        keys = [*"1234567hjklHJKLgG+-<>[],.*abceDmMnNorstuUvwxzi?'",
                "Enter", "Tab", "BSpace", "NPage"]
        counter = {"ph": "C", "name": "heap", "pid": 1, "ts": 5, "args": {"size": 1}}
        for seed, trace in enumerate([shop.TRACE, [span("instant", 0, 0)], [counter]]):
            with self.subTest(seed=seed):
                self.open(self.load(trace))
                self.answer("/", "r")
                self.press(*random.Random(seed).choices(keys, k=600), "q")
                self.see("status 0")


def random_calls(chance, start, end, depth, tid):
    """Gives events, each with the stretch of time in which it has a row among the calls."""
    time = start + 1
    while time + 4 < end:
        if chance.random() < 0.3:
            yield shop.printed(time, f"line_{tid}_{time}\n", tid), time, time
        else:
            length = chance.randint(2, max(2, (end - time - 1) // 2))
            yield shop.call(f"call_{tid}_{time}", 1, time, length, tid), time, time + length
            if depth:
                yield from random_calls(chance, time, time + length, depth - 1, tid)
            time += length
        time += chance.randint(1, 9)


class Outline(terminal.Case):
    def test_seeded_ranges_hold_the_same_rows_in_both_directions(self):
        chance = random.Random(7)
        made = [(shop.printed(0, "line_1_0\n"), 0, 0),
                *(row for tid in (1, 2) for row in random_calls(chance, 0, 300, 3, tid))]
        db = self.load(shop.document([event for event, _, _ in made]))
        for start, end in [(0, 300), *(sorted(chance.sample(range(300), 2)) for _ in range(8))]:
            with self.subTest(start=start, end=end):
                self.open(db, "--from", f"{start}.5ms", "--until", f"{end}.5ms", size=(90, 200))
                expected = [re.search(NAME, event["name"])[0] for event, first, last in made
                            if last > start and first <= end]
                self.press("3", "g")
                rows = self.see("─ Calls", "^ ▶ ▾").split("\n─ Call ")[0].splitlines()[3:]
                rows = [row for row in rows if row]
                self.assertEqual(re.findall(NAME, "\n".join(rows)), expected)
                self.press("G", *"k" * (len(rows) - 2))
                self.see("^ ▶" + re.escape(rows[1][2:]))
