"""Lines that are printed in pieces, from the start to a database, against the program alone."""
import programs

LINES = 1_000_000
PYTHON = f"""
def main():
    for i in range({LINES}):
        print("item", i, i * 7)
main()
"""
AWK = f'BEGIN {{ for (i = 0; i < {LINES}; i++) print "item", i, i * 7 }}'
COUT = f"""
#include <iostream>
int main()
{{
    for (int i = 0; i < {LINES}; i++)
        std::cout << "item " << i << ' ' << i * 7 << '\\n';
}}
"""
TEXT_BYTES = sum(len(f"item {i} {i * 7}\n") for i in range(LINES))


def compare(bench, name, *command):
    program = programs.Program(name, command)
    alone, recorded = bench.side_by_side(lambda: programs.alone(bench, program),
                                         lambda: programs.recorded(bench, program, "printing.db"))
    if name == "Python":
        bench.compare(f"{name}, recorded / alone", recorded, alone, at_most=3)
    else:
        bench.report(f"{name}, added to a line", (recorded.seconds - alone.seconds) / LINES * 1e6,
                     "us", at_most=1.5)
        bench.report("  CPU time", (recorded.cpu_seconds - alone.cpu_seconds) / LINES * 1e6, "us")
    size = (bench.dir / "printing.db").stat().st_size
    bench.report(f"{name}, a line beyond its text", (size - TEXT_BYTES) / LINES, "B", at_most=60)


def run(bench):
    compare(bench, "Python", bench.need(programs.PYTHON), script(bench, "printing.py", PYTHON))
    compare(bench, "awk", bench.need("awk"), AWK)
    bench.run(bench.need("g++"), "-O2", "-g", script(bench, "cout.cc", COUT), "-o", "cout")
    compare(bench, "cout", "./cout")


def script(bench, name, source):
    path = bench.fresh(name)
    path.write_text(source)
    return path
