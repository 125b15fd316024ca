"""Every command and view, on a recording of a real program and on one about ten times as large."""
import json
import subprocess

import programs
from screen import Browser

# A question takes no longer than this share of the time that recording the program took.
MOST_OF_RECORDING = 0.5
# Writing out all of a trace is another conversion.
MOST_FOR_ALL = 2
# Below this, the start of a process hides how a command grows.
LEAST_SECONDS = 0.05
QUESTIONS = [
    "info DB", "top DB", "top DB --collapse-recursion", "top DB --hide Node.*",
    "top DB --from 40% --until 60%", "tree DB", "tree DB --callers", "tree DB --collapse-recursion",
    "tree DB --hide Node.*", "calls DB --function *.append",
    "calls DB --sort duration --limit 20", "calls DB --sort duration --depth 3 --limit 20",
    "timeline DB", "timeline DB --hide Node.*", "output DB", "output DB --grep zebrafish",
    "output DB --raw", "stack DB --line 2", "stack DB --end", "stack DB --time 60%", "runs DB",
    "lines DB", "lines DB --from 40% --until 60%", "coverage DB", "coverage DB --to lcov",
    "system DB", "system DB --failed", "find DB zebrafish", "find DB 98765",
    "find DB --regex zebra.*fish", "find DB --where return==98765", "find DB --where duration>1h",
    "diff DB OTHER", "diff DB OTHER --first", "diff DB OTHER --timing-change",
    "why-not DB publish_cmdline", "why-not DB Node.pformat", "step DB --line 2 out over into",
    "step DB --line 2 --back over over", "bookmarks DB", "lens DB", "lens DB exceptions",
    "lens DB imports", "lens DB stats", "lens DB waits", "lens DB http", "lens DB db",
    "lens DB logs",
]
# These print a row for each call.
LISTINGS = ["calls DB", "calls DB --format json", "calls DB --sort duration"]
EXPORTS = ["chrome", "speedscope", "folded", "pprof", "otlp", "svg", "asciicast", "db"]
VIEWS = {
    "Output": "1jjG\r", "Timeline": "2++Ljj--", "Calls": "3jlG", "Tree": "4jl*b",
    "Functions": "5j>\r", "Flame": "6jl+", "Source": "7jG", "Lenses": "8j\r", "Step": "1sjjkk",
    "System": "SjG", "Information": "i", "Hiding libraries": "O23456",
    "Collapsing recursion": "R23456",
}


def summary(bench, db):
    return json.loads(subprocess.check_output(
        [bench.tracetui, "info", bench.dir / db, "--format", "json"]))


def asking(bench, question, name):
    """DB and OTHER stand for two recordings, and 40% for a time in the first."""
    duration = summary(bench, f"{name}.db")["duration_ns"]
    words = [f"{duration * int(word[:-1]) // 100}ns" if word.endswith("%")
             else {"DB": f"{name}.db", "OTHER": f"{name}-other.db"}.get(word, word)
             for word in question.split()]
    # Its status is 1 if the two differ.
    shell = ["sh", "-c", '"$@" || [ $? = 1 ]', "-"] if words[0] == "diff" else []
    return lambda: bench.run(*shell, bench.tracetui, *words)


def time_question(bench, question, growth, most_seconds):
    small, large = bench.side_by_side(*(asking(bench, question, name)
                                        for name in ("sweep-small", "sweep-large")), rounds=1)
    grown = large.cpu_seconds / max(small.cpu_seconds, LEAST_SECONDS)
    label = question.replace(" DB", "").replace(" OTHER", "")
    bench.report(label, large.seconds * 1000, "ms", at_most=round(most_seconds * 1000),
                 detail=f"CPU {large.cpu_seconds:.2f} s, {grown:.1f} times the small one's; "
                        f"{large.megabytes:.0f} MB")
    if grown > 2 * growth:
        bench.report("  its growth / the trace's", grown / growth, "x", at_most=2)
    if large.megabytes > 256:
        bench.report("  its memory", large.megabytes, "MB", at_most=256)


def slowest_key(bench, db, keys):
    browser = Browser([bench.tracetui, bench.dir / db])
    browser.wait_for(b"quit")
    slowest = max((browser.press(key) * 1000, key) for key in keys)
    browser.close()
    return slowest


def record(bench, name, pages):
    program = programs.docutils(bench, pages)
    programs.recorded(bench, program, f"{name}-other.db", "--args", "--lines")
    timing = programs.recorded(bench, program, f"{name}.db", "--args", "--lines")
    return timing.seconds, (bench.dir / f"{name}.db").stat().st_size


def run(bench):
    (_, small), (seconds, large) = record(bench, "sweep-small", 2), record(bench, "sweep-large", 40)
    print(f"  {small >> 20} and {large >> 20} MB, the second recorded in {seconds:.1f} s")
    for question in QUESTIONS:
        time_question(bench, question, large / small, MOST_OF_RECORDING * seconds)
    for question in LISTINGS + [f"export DB --to {form} -f -o sweep.out" for form in EXPORTS]:
        time_question(bench, question, large / small, MOST_FOR_ALL * seconds)
    bench.fresh("sweep.out")
    for view, keys in VIEWS.items():
        (before, _), (ms, key) = (slowest_key(bench, f"sweep-{size}.db", keys)
                                  for size in ("small", "large"))
        bench.report(f"{view}, slowest key", ms, "ms", at_most=1000,
                     detail=f"{key!r}; {before:.0f} ms on the small one")
