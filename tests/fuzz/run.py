"""Fuzz each parser from seeds made of the samples, and of ../shared where that is present.

usage: run.py FUZZER TRACETUI DIRECTORY [TARGET...] [LIBFUZZER-OPTION...]

Without options it is the short, seeded run of CI. Try -runs=-1 -max_total_time=600.
"""
import gzip
import os
import pathlib
import shutil
import subprocess
import sys
import tarfile

SOURCE = pathlib.Path(__file__).resolve().parents[2]
SHARED = pathlib.Path(os.environ.get("TRACETUI_SHARED", SOURCE.parent / "shared"))
HEAD = 6000

BASH = b"""+ 1700000000.000100 12 a.sh:3 [main] echo 'hi there'
++ 1700000000.000200 13 a.sh:1 [f main] cat x
"""
LOG = b"""2026-01-02T03:04:05.678Z INFO up
  more
{"time": 1767323045.7, "level": "warn", "msg": "x"}
Jan  2 03:04:06 host a[1]: b
"""
CONSOLE = (
    "~\x1b[1;38;2;1;2;3m日\t\r\x1b[K\x1b[2Aé\n\x1b]0;t\x07"
    "\x1b[?1049h\x1b[3;4H\x1b7\x1b[2J\x1b8\b\x1b[2P"
).encode()
# It copies its own recording, which is gone once it has ended.
COPIER = """import shutil
def f(a): print(a)
f([1])
shutil.copytree("{0}/r.db.recording", "{0}/copy")
"""


def trace_files():
    for path in [
        SOURCE / "samples/words.strace",
        *SHARED.glob("traces/*/*"),
        *SHARED.glob("awkward/*/*"),
    ]:
        content = path.read_bytes()
        if not path.name.endswith((".tar.gz", ".stdout", ".stderr")):
            content = gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
            yield content if len(content) < 3 * HEAD else content[:HEAD]
    yield BASH


def packed(files):
    return b"".join(
        b"\n@@FILE %s\n%s" % (name.encode(), content.rstrip(b"\0")[:40_000] + b"\0" * 64)
        for name, content in files
    )


def directories(tracetui, scratch):
    for path in SHARED.glob("traces/uftrace/*.tar.gz"):
        with tarfile.open(path) as archive:
            yield packed(
                (pathlib.Path(member.name).name, archive.extractfile(member).read()[:HEAD])
                for member in archive
                if member.isfile()
            )
    (scratch / "r.py").write_text(COPIER.format(scratch))
    subprocess.run(
        [
            tracetui,
            "record",
            "--args",
            "--lines",
            "-o",
            scratch / "r.db",
            "python3",
            scratch / "r.py",
        ],
        check=True,
        capture_output=True,
    )
    yield packed((path.name, path.read_bytes()) for path in (scratch / "copy").iterdir())


def databases(tracetui, scratch):
    subprocess.run(
        [
            tracetui,
            "record",
            "--args",
            "--lines",
            "-o",
            scratch / "o.db",
            "python3",
            SOURCE / "samples/orders.py",
        ],
        check=True,
        capture_output=True,
    )
    # Small pages, so that a mutation mostly lands on something.
    subprocess.run(
        ["sqlite3", scratch / "o.db", "DELETE FROM source; PRAGMA page_size = 512; VACUUM"],
        check=True,
    )
    yield (scratch / "o.db").read_bytes()


def main(fuzzer, tracetui, directory, *words):
    directory = pathlib.Path(directory).resolve()
    scratch = directory / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    seeds = {
        "file": trace_files(),
        "directory": directories(tracetui, scratch),
        "log": [LOG],
        "database": databases(tracetui, scratch),
        "console": [CONSOLE],
        "lens": [path.read_bytes() for path in SOURCE.glob("schema/lenses/*.json")],
        "condition": [b"order.total < -3.5 and (duration > 5ms or not name = 'x')"],
        "rules": [b"User#save\n", *(path.read_bytes() for path in SOURCE.glob("schema/rules/*"))],
    }
    options = [word for word in words if word.startswith("-")]
    failed = 0
    for target in [word for word in words if word not in options] or seeds:
        corpus = directory / target
        corpus.mkdir(exist_ok=True)
        for number, seed in enumerate(seeds[target]):
            (corpus / f"seed-{number}").write_bytes(seed)
        done = subprocess.run(
            [
                fuzzer,
                "-seed=1",
                "-runs=1500",
                "-timeout=60",
                f"-artifact_prefix={directory}/{target}-",
                *options,
                corpus,
            ],
            env={**os.environ, "FUZZ_TARGET": target},
            capture_output=True,
            text=True,
            errors="replace",
        )
        print(
            f"{target}: {done.stderr[-6000:] if done.returncode else done.stderr.splitlines()[-1]}",
            flush=True,
        )
        failed += bool(done.returncode)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
