"""Questions about recordings of a real program, each against a yardstick from the same run."""
import json
import os
import time

import programs
from measure import Timing
from screen import Browser

LENSES = ("db", "exceptions", "http", "logs", "waits")
DEEPEST = 90_000


def asking(bench, *words):
    return lambda: bench.run(bench.tracetui, *words)


def compare_lines(bench):
    program = programs.docutils(bench)
    recording, _, diff = bench.side_by_side(
        lambda: programs.recorded(bench, program, "lines-a.db", "--lines"),
        lambda: programs.recorded(bench, program, "lines-b.db", "--lines"),
        asking(bench, "diff", "lines-a.db", "lines-a.db", "--first"))
    bench.ratio("diff --first with --lines / the recording", diff.seconds, recording.seconds,
                at_most=0.5)


def search_in_calls(bench, db):
    browser = Browser([bench.tracetui, bench.dir / db])
    browser.wait_for(b"quit")
    browser.press("3")
    start = time.perf_counter()
    os.write(browser.terminal, b"/zebrafish\r")
    browser.wait_for(b"No match")
    seconds = time.perf_counter() - start
    browser.close()
    return Timing(seconds, seconds, 0)


def compare_searches(bench):
    programs.recorded(bench, programs.docutils(bench, 30), "values.db", "--args")
    search, find = bench.side_by_side(lambda: search_in_calls(bench, "values.db"),
                                      asking(bench, "find", "values.db", "zebrafish"))
    bench.ratio("a search in Calls that finds nothing / find", search.seconds, find.seconds,
                at_most=1)


def empty_lenses(bench):
    db = bench.big_database()
    timings = bench.side_by_side(*(asking(bench, "lens", db, name) for name in LENSES))
    bench.report("the slowest lens with nothing to show",
                 max(timing.seconds for timing in timings) * 1000, "ms", at_most=50)


def nested(bench, depth):
    def make(path):
        events = [{"ph": "X", "name": "descend", "pid": 1, "tid": 1, "ts": level,
                   "dur": 2 * (depth - level)} for level in range(depth)]
        bench.fresh("nested.json").write_text(json.dumps(events))
        bench.run(bench.tracetui, "load", "nested.json", "-o", path)
    return bench.made(f"nested-{depth}.db", make)


def deep_timeline(bench):
    shallow, deep = bench.side_by_side(*(asking(bench, "timeline", nested(bench, depth))
                                         for depth in (DEEPEST // 10, DEEPEST)))
    bench.ratio("timeline, ten times as deep", deep.seconds, shallow.seconds, at_most=13)


def run(bench):
    empty_lenses(bench)
    deep_timeline(bench)
    compare_lines(bench)
    compare_searches(bench)
