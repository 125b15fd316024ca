"""What recording adds to a PowerShell statement and to a call."""
import os

from measure import Timing

# Prints the CPU nanoseconds for one statement, and then for one call.
LOOPS = """
function Empty { }
function Measure-Each([int] $Count, [scriptblock] $Loop) {
    $process = [Diagnostics.Process]::GetCurrentProcess()
    $start = $process.TotalProcessorTime
    & $Loop
    $process.Refresh()
    ($process.TotalProcessorTime - $start).Ticks * 100 / $Count
}
$turns = [int] $args[0]
Measure-Each (5 * $turns) { for ($i = 0; $i -lt $turns; $i++) { $a = $i; $b = $a + 1; $a = $b } }
$turns /= 5
Measure-Each $turns { for ($i = 0; $i -lt $turns; $i++) { Empty } }
"""


def run(bench):
    pwsh = os.environ.get("TRACETUI_PWSH") or bench.need("pwsh")
    script, printed = bench.dir / "loops.ps1", bench.dir / "printed.txt"
    script.write_text(LOOPS)
    environment = {**os.environ, "POWERSHELL_TELEMETRY_OPTOUT": "1",
                   "POWERSHELL_UPDATECHECK": "Off"}

    def loops(*recorder):
        """The two figures take the places of a Timing's wall and CPU seconds."""
        with open(printed, "wb") as file:
            bench.run(*recorder, pwsh, "-NoProfile", "-File", script, bench.calls // 5,
                      stdout=file, env=environment)
        return Timing(*(float(word) / 1000 for word in printed.read_text().split()), 0)

    def recorded(option):
        return lambda: loops(bench.tracetui, "record", option, "-o", bench.fresh("powershell.db"),
                             "--")

    plain, traced, with_variables = bench.side_by_side(loops, recorded("--lines"),
                                                       recorded("--vars"))
    bench.report("added to a statement by --vars", with_variables[0] - plain[0], "µs")
    for label, index, most in ("statement", 0, 2), ("call, with its three statements", 1, None):
        bench.report(f"added to a {label}", traced[index] - plain[index], "µs", most,
                     f"{traced[index]:.3g} - {plain[index]:.3g}")
