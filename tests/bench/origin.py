"""`history` and `origin` in a recording of twice as many changes as the big traces have calls."""
import json
import subprocess
import sys

# Each printed value lies behind a long series of some kind. A turn of the loop makes ten changes.
PROGRAM = """\
import sys

class Account:
    def __init__(self):
        self.balance = self.opened = 1000 + 17

def step(n):
    doubled = 2 * n
    return doubled

def rare(doubled):
    doubled += 1

def main(turns):
    global latest
    account, amounts, table, recent, total = Account(), [], {}, [], 0
    early = 6 * 7001
    for n in range(turns):
        amount = step(n)
        total += amount
        account.balance += amount
        amounts.append(amount)
        table[n] = amount
        latest = amount
        recent.insert(0, n)
        del recent[3:]
    rare(turns)
    for amount in amounts:
        if amount > turns // 4:
            break
    print("early", early)
    print("total", total)
    print("field", account.balance)
    print("untouched", account.opened)
    print("first", amounts[1])
    print("keyed", table[turns // 2])
    print("global", latest)
    print("moved", recent[2])
    print("looped", amount)
    print("picked", max(amounts))

main(int(sys.argv[1]))
"""
CHANGES_A_TURN = 10


def answer(bench, *words):
    command = [bench.tracetui, *map(str, words), "--format", "json"]
    return json.loads(subprocess.check_output(command))


def slowest(bench, label, questions):
    timings = bench.side_by_side(*(lambda words=words: bench.run(bench.tracetui, *words)
                                   for words in questions))
    timing, (command, _, *words) = max(zip(timings, questions), key=lambda pair: pair[0].seconds)
    bench.report(label, timing.seconds * 1000, "ms", 100, " ".join(map(str, [command, *words])))
    return max(timing.megabytes for timing in timings)


def run(bench):
    db, script = bench.fresh("changes.db"), bench.fresh("changes.py")
    script.write_text(PROGRAM)
    recording = bench.run(bench.tracetui, "record", "--vars", "-o", db, "--", sys.executable,
                          script, 2 * bench.calls // CHANGES_A_TURN + 1)
    changes = answer(bench, "sql", db, "SELECT max(change_id) AS id FROM variables")[0]["id"]
    lines = answer(bench, "output", db)
    late = f"{lines[0]['time_ns'] * 3 // 4}ns"
    bench.report("changes", changes / 1e6, "M")

    names = ["early", "total", "doubled", "account.balance", "account", "amounts", "table",
             "table[7]", "latest", "recent"]
    ways = [[], ["--from", late], ["--line", 1]]
    megabytes = [
        recording.megabytes,
        slowest(bench, "the slowest history, to its first 100 rows",
                [["history", db, name, *way, "--limit", 100] for name in names for way in ways]),
        slowest(bench, "the same with a --function that rules out nearly all",
                [["history", db, name, "--function", "rare"] for name in ("doubled", "amounts")]),
        slowest(bench, "the slowest origin, with all of its steps",
                [["origin", db, row["text"].split()[1], "--line", row["line"]] for row in lines] +
                [["origin", db, name, "--line", 1] for name in names if name != "doubled"]),
        slowest(bench, "a stack with its variables", [["stack", db, "--line", 1]])]
    bench.report("most memory", max(megabytes), "MB", at_most=256)
