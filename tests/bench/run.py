"""Run the benchmarks. Each is a file here with a run(bench).

usage: run.py TRACETUI DIRECTORY [NAME...]

TRACETUI_BENCH_CALLS sets the size of the big traces. Exits 1 if a target was missed.
"""
import importlib
import os
import sys

from measure import HERE, Bench, Missing


def main(tracetui, directory, *names):
    bench = Bench(tracetui, directory, int(os.environ.get("TRACETUI_BENCH_CALLS", 5_000_000)))
    found = [path.stem for path in HERE.glob("*.py") if "\ndef run(bench" in path.read_text()]
    for name in names or sorted(found):
        module = importlib.import_module(name)
        print(f"{name}: {module.__doc__.splitlines()[0]}", flush=True)
        try:
            module.run(bench)
        except Missing as missing:
            print(f"  the rest is skipped: needs {missing}")
    print(f"{bench.missed} targets missed")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
