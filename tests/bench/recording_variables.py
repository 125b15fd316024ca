"""--vars on real programs, against --args --lines and against snoop."""
import json
import os
import re
import subprocess

import programs
from measure import Missing

# It traces every line below the call, a library's too, so its own output says how many they are.
SNOOP = """\
import sys, time, snoop
sys.path.append("/usr/lib/python3/dist-packages")  # for what Debian's docutils imports
from docutils.core import publish_parts

def publish():
    publish_parts("A *short* page.", writer_name="html5")

publish()
snoop.install(out=open(sys.argv[1], "w"), color=False)
for job in publish, snoop(depth=int(sys.argv[2]))(publish):
    start = time.process_time()
    job()
    print(time.process_time() - start)
"""
SNOOP_DEPTH = 9


def count_hits(bench, db):
    answer = subprocess.check_output([bench.tracetui, "sql", bench.dir / db, "--format", "json",
                                      "SELECT sum(hits) AS hits FROM lines"])
    return json.loads(answer)[0]["hits"]


def snoop_seconds_a_line(bench):
    python = os.environ.get("TRACETUI_SNOOP_PYTHON", programs.PYTHON)
    if subprocess.run([python, "-c", "import snoop"], capture_output=True).returncode:
        raise Missing("snoop")
    script, log = programs.python_package(bench, "docutils") / "snooped.py", bench.dir / "snoop.txt"
    script.write_text(SNOOP)
    alone, snooped = map(float, subprocess.check_output(
        [python, "-Wignore", script, log, str(SNOOP_DEPTH)], env=programs.ENVIRONMENT).split())
    return (snooped - alone) / len(re.findall(r"(?m)^ *\S+ +\d+ \| ", log.read_text()))


def compare(bench, program, at_most=None):
    """Gives the CPU seconds that --vars adds to a line, from the start to a database."""
    alone, with_lines, with_variables = bench.side_by_side(
        lambda: programs.alone(bench, program),
        lambda: programs.recorded(bench, program, "with-lines.db", "--args", "--lines"),
        lambda: programs.recorded(bench, program, "with-variables.db", "--vars"))
    bench.ratio(f"{program.name}: --vars / --args --lines", with_variables.seconds,
                with_lines.seconds, at_most)
    bench.ratio(f"{program.name}: the same in CPU time", with_variables.cpu_seconds,
                with_lines.cpu_seconds)
    bench.report(f"{program.name}: memory with --vars", with_variables.megabytes, "MB", 256)
    return (with_variables.cpu_seconds - alone.cpu_seconds) / count_hits(bench, "with-variables.db")


def run(bench):
    added = compare(bench, programs.docutils(bench, 30), at_most=2)
    compare(bench, programs.rdoc(bench, 30))
    bench.ratio("docutils: what --vars adds to a line / snoop", added * 1e6,
                snoop_seconds_a_line(bench) * 1e6, 0.01, "us")
