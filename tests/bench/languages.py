"""Looking at a running Python, JVM, .NET program and PowerShell script."""
import contextlib
import os
import signal
import subprocess
import sys
import time

from measure import HERE, Missing

sys.path.append(str(HERE.parent / "dotnet"))
from sdk import DOTNETS, build  # noqa: E402

SCENES = HERE.parent / "attach" / "scenes"

# Each does a round of work for each line of its input, some frames deep, and then prints a line.
PYTHON = """
import sys
def work(depth): return work(depth - 1) + 1 if depth else sum(i * i for i in range(1000))
print(flush=True)
for line in sys.stdin:
    for _ in range(12000): work(20)
    print(flush=True)
"""
WORK = """
    static double Work(int depth, double x) {
        if (depth > 0) return Work(depth - 1, x) + 1;
        for (int i = 0; i < 1000; i++) x = x * 0.999 + 1;
        return x;
    }
    static double Round() {
        double x = 0;
        for (int i = 0; i < 250000; i++) x = Work(20, x);
        return x;
    }
"""
JAVA = f"""class Busy {{ {WORK}
    public static void main(String[] words) throws Exception {{
        System.out.println();
        while (System.in.read() >= 0) System.out.println(Round());
    }}
}}"""
CSHARP = f"""using System;
class Busy {{ {WORK}
    static void Main() {{
        Console.WriteLine();
        while (Console.ReadLine() != null) Console.WriteLine(Round());
    }}
}}"""
POWERSHELL = """
function Work($depth) {
    if ($depth) { Work ($depth - 1) } else { foreach ($i in 1..2000) { $x += $i } }
}
''
while ($null -ne [Console]::In.ReadLine()) { foreach ($round in 1..1000) { Work 5 }; '' }
"""


@contextlib.contextmanager
def running(bench, *command):
    """A program that prints a line once it is ready, and ends when its input does."""
    with subprocess.Popen([str(word) for word in command], cwd=bench.dir, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.communicate("")


def look(bench):
    spy = bench.need(os.environ.get("TRACETUI_PY_SPY", "py-spy"))
    for scene in "hung", "busy":
        with running(bench, bench.need("python3"), SCENES / f"{scene}.py") as process:
            ours, theirs = bench.side_by_side(
                lambda: bench.run(bench.tracetui, "stack", "--pid", process.pid),
                lambda: bench.run(spy, "dump", "--pid", process.pid), rounds=9)
        bench.ratio(f"stack --pid / py-spy dump, a {scene} Python",
                    ours.seconds, theirs.seconds, 0.5)


def take_round(process):
    start = time.perf_counter()
    print(file=process.stdin, flush=True)
    process.stdout.readline()
    return time.perf_counter() - start


def watch(bench, name, *command):
    """The least of some rounds, since a runtime compiles what it is asked with at first."""
    with running(bench, *command) as process:
        alone = min(take_round(process) for _ in range(4))
        words = bench.tracetui, "record", "--force", "-o", "watched.db", "--pid", str(process.pid)
        with subprocess.Popen(words, cwd=bench.dir, stderr=subprocess.PIPE) as recorder:
            recorder.stderr.readline()
            watched = min(take_round(process) for _ in range(4))
            recorder.send_signal(signal.SIGINT)
            recorder.communicate()
        alone = min(alone, take_round(process), take_round(process))
    bench.ratio(f"busy {name} watched / alone", watched, alone, 1.05)


def run(bench):
    look(bench)
    for name, source in ("Busy.java", JAVA), ("Busy.cs", CSHARP), ("busy.ps1", POWERSHELL):
        (bench.dir / name).write_text(source)
    watch(bench, "Python", "python3", "-c", PYTHON)
    watch(bench, "Java", bench.need("java"), "Busy.java")
    if not DOTNETS:
        raise Missing("dotnet")
    watch(bench, ".NET", DOTNETS[-1], build("Busy", "-optimize", bench.dir / "Busy.cs"))
    watch(bench, "PowerShell", bench.need(os.environ.get("TRACETUI_PWSH", "pwsh")), "-NoProfile",
          "-File", "busy.ps1")
