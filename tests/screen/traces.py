"""Traces of unusual shapes."""
import json
import random

import shop
import terminal
from terminal import span, thread


class Shapes(terminal.Case):
    def test_opens_on_the_timeline_without_output(self):
        self.open(self.load([span("work", 0, 5)]))
        self.see("▏work +5.00 ms", without="─ Output")
        self.press("1")
        self.see("no console output")

    def test_notices_are_told_and_unfinished_calls_marked(self):
        events = [{"ph": "B", "name": "hang", "pid": 1, "tid": 1, "ts": 0}, span("step", 1, 4)]
        path = self.write("cut.json", json.dumps(events)[:-1] + ', {"ph": "X", "na')
        self.open(path, until="▏hang +>5.00 ms +»")
        self.press("j", "k")
        self.see(r"hang +>5.00 ms.*unfinished", r"i \d notices?$")
        self.press("i")
        self.see(r"Notices\n +1 \w")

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

    def test_thousands_of_threads(self):
        self.open(self.load([event for n in range(1, 3001)
                             for event in (thread(n, f"t{n}"), span(f"job{n}", 0, 5, tid=n))]))
        self.answer("/", "^job2500$")
        self.see("▸t2500 +▏job2500", "t2499", "t2501", "↑$", "↓$")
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
        self.see("▶ .*xneedle", "from column")

    def test_seeded_random_keys_break_nothing(self):
        keys = [*"123456hjklHJKLgG+-<>[],.*abefmMnNotwxzi?", "Enter", "Tab", "BSpace", "NPage"]
        counter = {"ph": "C", "name": "heap", "pid": 1, "ts": 5, "args": {"size": 1}}
        for seed, trace in enumerate([shop.TRACE, [span("instant", 0, 0)], [counter]]):
            with self.subTest(seed=seed):
                self.open(self.load(trace))
                self.answer("/", "r")
                self.press(*random.Random(seed).choices(keys, k=600), "q")
                self.see("status 0")
