"""--args on real programs that pass objects, against the same recording without it."""
import json
import subprocess

import programs


def count_calls(bench, db):
    answer = subprocess.check_output([bench.tracetui, "sql", bench.dir / db, "--format", "json",
                                      "SELECT sum(calls) AS calls FROM functions"])
    return json.loads(answer)[0]["calls"]


def compare(bench, program, rounds=3):
    programs.alone(bench, program)
    plain, with_values = bench.side_by_side(
        lambda: programs.recorded(bench, program, "plain.db"),
        lambda: programs.recorded(bench, program, "with-values.db", "--args"), rounds=rounds)
    bench.compare(f"{program.name}: --args / without", with_values, plain, at_most=2.5)
    added = (bench.dir / "with-values.db").stat().st_size - (bench.dir / "plain.db").stat().st_size
    bench.report(f"{program.name}: bytes that --args adds to a call",
                 added / count_calls(bench, "with-values.db"), at_most=64)


def run(bench):
    compare(bench, programs.docutils(bench, 30))
    compare(bench, programs.rdoc(bench, 30))
    compare(bench, programs.networkx(bench), rounds=1)
