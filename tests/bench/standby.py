"""What a call costs while a recording is paused."""
import os

from record import C_LOOP, PYTHON_LOOP, recorder, round_times

RUBY_LOOP = """
def empty = nil
def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
def main(calls)
  start, i = now, 0
  (empty; i += 1) while i < calls
  puts (now - start).fdiv(calls)
end
main(ARGV[0].to_i)
"""


def compare(bench, label, program, at_most, *options):
    alone, paused = round_times(bench, lambda: program,
                                recorder(bench, "--paused", *options, *program))
    bench.report(f"{label}: cost of a call while paused", paused - alone, "ns", at_most,
                 f"{paused:.3g} / {alone:.3g} ns")


def versions(bench, name, variable):
    """The first and the last that are tested."""
    paths = [bench.need(name), *filter(None, os.environ.get(variable, "").split(":"))]
    return dict.fromkeys([*paths[:2], paths[-1]])


def run(bench):
    for name, source in ("loop.c", C_LOOP), ("loop.py", PYTHON_LOOP), ("loop.rb", RUBY_LOOP):
        (bench.dir / name).write_text(source)
    # The padding makes the function long enough to patch.
    bench.run("cc", "-O1", "-g", "-falign-functions=16", "loop.c", "-o", "loop-plain")
    bench.run("cc", "-O1", "-g", "-fpatchable-function-entry=5", "loop.c", "-o", "loop-patchable")
    compare(bench, "C, patchable", ["./loop-patchable", bench.calls * 20], 0.5)
    compare(bench, "C, --include", ["./loop-plain", bench.calls * 20], 3, "--include=empty")
    for name, variable, script in (("python3", "TRACETUI_PYTHONS", "loop.py"),
                                   ("ruby", "TRACETUI_RUBIES", "loop.rb")):
        for path in versions(bench, name, variable):
            with open(bench.dir / "version.txt", "w+") as file:
                bench.run(path, "--version", stdout=file)
                file.seek(0)
                label = " ".join(file.read().split()[:2]).capitalize()
            compare(bench, label, [path, script, bench.calls], 3)
