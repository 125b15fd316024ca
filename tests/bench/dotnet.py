"""A loop of empty .NET calls, traced against untraced; and how long a program takes to start.

CodeTrack's author gives 20.7 times for totals only, and 365 times with a timeline.
"""
import sys

from measure import HERE, Missing, Timing

sys.path.append(str(HERE.parent / "dotnet"))
from sdk import DOTNETS, build, compiler, reference_directory  # noqa: E402


def start_up(bench, dotnet):
    """The C# compiler on one line: nearly all of its time goes to starting untraced libraries."""
    source = bench.dir / "one.cs"
    source.write_text("class One { static int Main() => 0; }")
    runtime = reference_directory(dotnet, "NETCore") / "System.Runtime.dll"
    command = [*compiler(dotnet), f"-r:{runtime}", f"-out:{bench.dir / 'one.exe'}", source]

    def job(*options):
        return lambda: bench.run(bench.tracetui, "record", "-o", bench.fresh("recorded.db"),
                                 *options, "--", *command)

    alone, recorded, narrowed = (timing.seconds for timing in bench.side_by_side(
        lambda: bench.run(*command), job(), job("--include", "System.Console.*")))
    bench.ratio("  start-up of the C# compiler / alone", recorded, alone, at_most=1.3)
    bench.ratio("  the same, with one library traced", narrowed, alone, at_most=1.3)


def run(bench):
    if not DOTNETS:
        raise Missing("dotnet")
    calls = 2 * bench.calls
    program = [build("Calls", "-optimize", HERE / "Calls.cs"), calls]

    def job(dotnet, *options):
        def run_once():
            recorder = [bench.tracetui, "record", "-o", bench.fresh("recorded.db"), *options]
            with open(bench.dir / "stdout.txt", "w+b") as file:
                bench.run(*(recorder if options else []), dotnet, *program, stdout=file)
                file.seek(0)
                return Timing(float(file.readline()) * 1e9 / calls, 0, 0)
        return run_once

    for dotnet in DOTNETS:
        plain, totals, timeline = (timing.seconds for timing in bench.side_by_side(
            job(dotnet), job(dotnet, "--no-timeline", "--clock", "coarse", "--"),
            job(dotnet, "--")))
        version = max(dotnet.parent.glob("shared/Microsoft.NETCore.App/*")).name
        print(f"  .NET {version}: {calls:,} calls")
        bench.ratio("  totals only, coarse clock / untraced", totals, plain, at_most=10, unit="ns")
        bench.ratio("  timeline / untraced", timeline, plain, at_most=30, unit="ns")
        start_up(bench, dotnet)
