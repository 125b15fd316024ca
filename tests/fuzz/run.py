"""Fuzz each parser, from the seeds and whatever earlier runs left in DIRECTORY.

usage: run.py FUZZER TRACETUI DIRECTORY [TARGET...] [LIBFUZZER-OPTION...]

Without options it is the short, seeded run of CI. Try -runs=-1 -max_total_time=600.
"""
import concurrent.futures
import os
import pathlib
import re
import subprocess
import sys

from seeds import SOURCE, Seeds

FORMATS = ("bash", "chrome", "cpuprofile", "firefox", "folded", "perf", "perfetto", "pprof",
           "pstats", "speedscope", "strace", "uftrace")
# Each target's source, under src/. The strings in it are the target's dictionary.
TARGETS = {
    **{name: f"formats/{name}([._/].*)" for name in FORMATS},
    **{name: "formats/spans/.*" for name in ("jaeger", "otlp", "otlp-protobuf", "zipkin")},
    "file": "formats/(input|unreadable).c",
    "log": "formats/log.*",
    "recording": "formats/recording/(read|chunks|replay|moments|notes|functions).c",
    "database": "query/summary.c",
    "rules": "rules/(ruleset|names).c",
    "lens": "(lens/file|rules/ruleset).c",
    "condition": "analysis/find/condition.*",
    "needle": "base/pattern.c",
    "units": "base/units.c",
    "json": "base/json.c",
    "bookmarks": "analysis/bookmarks/bookmarks.c",
    "source": "analysis/why_not/code.c",
    "noise": "analysis/diff/masks.c",
    "console": "console/.*",
    "syslog": "probes/abi/syslog.c",
    "elf": "native/(symbols|shapes|patching/module).c",
    "frames": "probes/unwind/frames.c",
    "go_table": "native/go_table.c",
    "event_pipe": "attach/languages/dotnet/nettrace.c",
    "nettrace": "(formats/nettrace/.*|attach/languages/dotnet/(nettrace|methods)).c",
    "thread_dump": "attach/languages/java/thread_dump.c",
    "pdb": "probes/abi/pdb.c",
    "signature": "probes/runtimes/dotnet/elements.c",
    "secrets": "values/.*",
}
EXTREMES = (b"9223372036854775807", b"-9223372036854775808", b"18446744073709551615", b"4294967296",
            b"4611686018427387", b"1e308", b"\xff" * 9 + b"\x01", b"\xff" * 8 + b"\x7f")


def dictionary(target):
    words = set(EXTREMES)
    for path in SOURCE.glob("src/**/*.c"):
        if re.fullmatch(TARGETS[target], str(path.relative_to(SOURCE / "src"))):
            code = re.sub(rb"#include.*|'\\?.'", b"", path.read_bytes())
            for literal in re.findall(rb'"((?:\\.|[^"\\\n])+)"', code):
                text = literal.decode("unicode_escape").encode("latin-1", "ignore")
                words.update([text] if len(text) < 24 else text.split())
    return "".join('"%s"\n' % "".join(f"\\x{byte:02x}" for byte in word[:60])
                   for word in sorted(words) if word)


def prepare(directory, target, seeds):
    (directory / target).mkdir(exist_ok=True)
    (directory / f"{target}.dict").write_text(dictionary(target))
    for number, seed in enumerate(seeds.of(target)):
        (directory / target / f"seed-{number}").write_bytes(seed)


def fuzz(fuzzer, directory, target, options):
    done = subprocess.run(
        [fuzzer, "-seed=1", "-runs=600", "-timeout=60", "-malloc_limit_mb=512", "-len_control=100",
         f"-dict={directory}/{target}.dict", f"-artifact_prefix={directory}/{target}-", *options,
         directory / target],
        env={**os.environ, "FUZZ_TARGET": target}, capture_output=True, text=True, errors="replace")
    print(f"{target}: {done.stderr[-6000:] if done.returncode else done.stderr.splitlines()[-1]}",
          flush=True)
    return done.returncode


def main(fuzzer, tracetui, directory, *words):
    directory = pathlib.Path(directory).resolve()
    options = [word for word in words if word.startswith("-")]
    seeds = Seeds(tracetui, directory / "scratch")
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = []
        for target in [word for word in words if word not in options] or TARGETS:
            prepare(directory, target, seeds)
            runs.append(pool.submit(fuzz, fuzzer, directory, target, options))
    return 1 if any(run.result() for run in runs) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
