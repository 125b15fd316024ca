"""The traces that the first release left, and questions about them.

usage: released.py TRACETUI   writes that build's answers beside the traces
"""
import json
import lzma
import os
import pathlib
import subprocess
import sys
import tarfile
import tempfile

FIXTURES = pathlib.Path(__file__).parents[1] / "fixtures/version-1"
VIEWS = """calls arguments results functions threads output fragments instants counters flows runs
run_roots lines hits sources notices""".split()

ROWS = [
    "top", "top --from 30us", "top --sort p95", "tree", "tree --callers", "calls -n 200",
    "calls --sort duration -n 9", "output", "output --stream stderr", "stack --line 1",
    "stack --call 2", "stack --end", "runs", "lines", "bookmarks",
]
EXPORTS = ["chrome", "folded", "speedscope", "asciicast", "otlp"]
OF_JOBS = [
    "top --run 2", "top --timing cpu", "top --measure allocations", "calls --function label",
    "output --function job --thread main", "output --grep order", "stack --time 50ms",
    "find Llanfair", "find --where item=39", "diff short.db --first", "why-not absent",
    "step --line 2 out over into", "coverage", "lens exceptions",
]


def unpack(directory):
    with tarfile.open(FIXTURES / "traces.tar.xz") as archive:
        archive.extractall(directory)


def questions(trace):
    """Each is a command line. Those that end in "json" are answered in rows."""
    rows = ROWS + (OF_JOBS if trace == "jobs.db" else [])
    asked = [[words[0], trace, *words[1:], "--format", "json"] for words in map(str.split, rows)]
    asked.append(["output", trace, "--raw"])
    if trace.endswith(".db"):
        asked += [["sql", trace, f"SELECT * FROM {view}", "--format", "json"] for view in VIEWS]
        asked += [["export", trace, "--to", to] for to in EXPORTS]
        asked.append(["timeline", trace, "--width", "100"])
    return asked


def answer(tracetui, directory, question):
    state = {"XDG_STATE_HOME": str(directory / "state"), "LC_ALL": "C.UTF-8", "TZ": "UTC"}
    done = subprocess.run([tracetui, *question], cwd=directory, env=os.environ | state,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    is_rows = question[-1] == "json" and done.stdout
    return [done.returncode, json.loads(done.stdout) if is_rows else done.stdout]


def stored_answers():
    """By trace, a list of [question, [status, answer]]."""
    return json.loads(lzma.decompress((FIXTURES / "answers.json.xz").read_bytes()))


def store_answers(tracetui):
    with tempfile.TemporaryDirectory() as name:
        directory = pathlib.Path(name)
        unpack(directory)
        traces = sorted(path.name for path in directory.glob("*.db*"))
        answers = {trace: [[asked, answer(tracetui, directory, asked)]
                           for asked in questions(trace)] for trace in traces}
    (FIXTURES / "answers.json.xz").write_bytes(lzma.compress(json.dumps(answers).encode()))


if __name__ == "__main__":
    store_answers(os.path.abspath(sys.argv[1]))
