"""Small inputs to start each fuzz target from: the samples, and ../shared where that is present."""
import gzip
import importlib
import json
import lzma
import marshal
import os
import pathlib
import re
import shutil
import struct
import subprocess
import sys
import tarfile

SOURCE = pathlib.Path(__file__).resolve().parents[2]
SHARED = pathlib.Path(os.environ.get("TRACETUI_SHARED", SOURCE.parent / "shared"))
sys.path.append(str(SOURCE / "tests/support"))
SIZE = 3000  # a mutation of a larger seed seldom lands on anything new

BASH = b"""+ 1700000000.000100 12 a.sh:3 [main] echo 'hi there'
++ 1700000000.000200 13 a.sh:1 [f main] cat x
"""
LOG = b"""2026-01-02T03:04:05.678Z INFO up
  more
{"time": 1767323045.7, "level": "warn", "msg": "x"}
Jan  2 03:04:06 host a[1]: b
::1 - - [02/Jan/2026:03:04:07 +0100] "GET /" 200
[   0.25] c
"""
CONSOLE = ("~\x1b[1;38;2;1;2;3m日\t\r\x1b[K\x1b[2Aé\n\x1b]0;t\x07"
           "\x1b[?1049h\x1b[3;4H\x1b7\x1b[2J\x1b8\b\x1b[2P").encode()
THREAD_DUMP = b""""a" #1 [7] prio=5 tid=0x1 nid=0x7 waiting for monitor entry
   java.lang.Thread.State: TIMED_WAITING (parking)
\tat a.B.c(m@17/B.java:3)
\t- waiting to lock <0x01> (a a.B)
   Mounted virtual thread #2
\tat a.B.d(Native Method)
\t- locked <0x01> (a a.B)
Found one Java-level deadlock:
"a":
  which is held by "a"
"""
WRITTEN = {
    "thread_dump": [THREAD_DUMP],
    "bash": [BASH],
    "log": [LOG],
    "console": [CONSOLE],
    "syslog": [b"<27>Jan  1 00:00:00 tag[1]: text\0", b"<14>1 - host tag 1 - - text\n",
               b"PRIORITY=2\nMESSAGE\n\3\0\0\0\0\0\0\0a\nb\nSYSLOG_IDENTIFIER=tag\n"],
    "file": [gzip.compress(BASH, mtime=0), BASH.decode().encode("utf-16"),
             b"\xef\xbb\xbfa;b 1\r\n", lzma.compress(BASH)],
    "firefox": [b'{"meta": {"preprocessedProfileVersion": 70}, "libs": [{"name": "a"}], "threads": '
                b'[{"samples": {"stack": [1], "time": [2.5]}, "stringArray": ["0x1", "f"], '
                b'"stackTable": {"frame": [0, 1], "prefix": [null, 0]}, "frameTable": {"func": '
                b'[0, 1], "address": [1, 2], "lib": [0, 0]}, "funcTable": {"name": [0, 1]}}]}'],
    "jaeger": [b'{"data": [{"spans": [{"spanID": "1", "operationName": "a", "startTime": 5, '
               b'"duration": 2, "processID": "p", "references": [{"spanID": "2"}], "tags": [{"key":'
               b' "k", "value": 1}], "logs": [{"fields": []}]}], "processes": {"p": {}}}]}'],
    "otlp-protobuf": [b"\n\x39\x12\x37\x12\x35\n\x10" + bytes(range(16)) + b"\x2a\x01a\x39"
                      + bytes([1] * 8) + b"\x4a\x0b\n\x01k\x12\x06\x2a\x04\n\x02\x18\x07"
                      b"\x5a\x03\x12\x01e\x7a\x03\x18\x82\x00"],
    "pstats": [marshal.dumps({
        ("a.py", 1, "f"): (1, 2, 0.5, 1.5, {("~", 0, "<g>"): (1, 1, 0.1, 1.0)}),
        ("~", 0, "<method 'a' of 'b' objects>"): (2**40, 1, 0.5, 0.5, {})})],
    "zipkin": [b'[{"traceId": "a", "id": "1", "parentId": "2", "shared": true, "timestamp": 5, '
               b'"duration": 2, "tags": {"error": "x"}, "annotations": [{"value": "v"}]}]'],
    "condition": [b"order.total < -3.5 and (duration > 5ms or not name ~ 'x+')\n"
                  b'{"order": "Order(total=-4, tags=[1, \'a\'])", "n": {"a": [2]}}'],
    "needle": [b"1.5\nx=1.50 0x10 15e-1", b"^(a|\\b[[:alpha:]]*){1,3}$\n'abc'"],
    "units": [b"1.5ms", b"13:34:15.8768", b"1.5GiB", b"-1.25e3"],
    "json": [b'{"a": "\\ud83d\\ude00\\n", "b": [1e3, NaN, true, null, {},]}'],
    "bookmarks": [b'{"time_ns": 5, "call_id": 1, "line": 0, "note": "a\\u00e9"}\n'],
    "noise": [b"<A at 0x7f00deadbeef> /tmp/tmpab_3x9 2026-01-02T03:04:05Z took 3.5 ms\n"
              b"pid 4711 123e4567-e89b-12d3-a456-426614174000 127.0.0.1:40123 1767323045"],
    "secrets": [b"postgres://u:pw@h/db?password=x&a=1", b'{"pass": "x\\"y"} Bearer abc',
                b"INSERT INTO t (a, pass) VALUES ('a''b', $$c$$) -- d"],
    "signature": [b"\x15\x12\x09\x02\x1d\x08\x14\x0e\x02\x01\x03\x01\x00",
                  b"\x1b\x00\x01\x01\x1f\x09\x08",
                  b"\x01\x00\x0eA.B+<C>d__1, D"],
    "frames": [b"\x01\x1b\x01\x3b\0\0\0\0\x01" + bytes(16)],  # rows that are not aligned
    "rules": [b"User#save\n"],
}
FILES = {
    "rules": "schema/rules/*",
    "lens": "schema/lenses/*.json",
    "source": "samples/**/*.[cpr][syb]",
}


def pieces(items, shape):
    """Runs of about SIZE bytes: the first items, then one of each other shape."""
    seen, piece = set(), []
    for number, item in enumerate(items):
        if number < 20 or shape(item) not in seen:
            seen.add(shape(item))
            piece += [item] if len(item) < SIZE else []
        if sum(map(len, piece)) > SIZE:
            yield piece
            piece = []
    yield piece


def shortened(value):
    if isinstance(value, list):
        return [shortened(item) for item in value[:6]]
    if isinstance(value, dict):
        return {key: shortened(item) for key, item in value.items()}
    return value[:80] if isinstance(value, str) else value


def event_shape(event):
    return frozenset(re.findall(rb'"ph": ".|"\w+":', event))


def packets(content):
    at = 0
    while at < len(content):
        length = re.compile(rb"[\x80-\xff]*.", re.DOTALL).match(content, at + 1).group()
        end = at + 1 + len(length) + sum((byte & 127) << 7 * i for i, byte in enumerate(length))
        yield content[at:end]
        at = end


def cut_down(kind, content):
    if len(content) < SIZE or kind == "pprof":
        return [content]
    if kind == "perfetto":
        return map(b"".join, pieces(packets(content), lambda packet: len(packet) // 8))
    if kind in ("strace", "perf", "folded"):
        lines = content.splitlines(keepends=True)
        return map(b"".join, pieces(lines, lambda line: re.sub(rb"[\d\s]|\(.*", b"", line)[:12]))
    try:
        value = json.loads(content)
    except ValueError:
        return [content[:SIZE]]
    if kind != "chrome":
        return [json.dumps(shortened(value)).encode()]
    events = value["traceEvents"] if isinstance(value, dict) else value
    events = (json.dumps(shortened(event)).encode() for event in events)
    return (b'{"traceEvents": [%s]}' % b",".join(piece) for piece in pieces(events, event_shape))


def packed(files):
    """A directory as one input; see fuzz_files."""
    return b"".join(
        b"\n@@FILE %s\n" % name.encode()
        + re.sub(rb"\0{32,65535}", lambda run: b"@@0" + len(run[0]).to_bytes(2, "big"), content)
        for name, content in files)


def portable_pdb():
    """One document, /a.cs, and one method, which starts on its line 3."""
    blobs = b"\0\x04a.cs\x03/\0\x01\x06\0\0\0\x01\x03\x01"
    tables = struct.pack("<6xHQQ2I6H", 0, 3 << 0x30, 0, 1, 1, 6, 0, 0, 0, 1, 10)
    streams = {b"#Pdb": bytes(32), b"#~": tables, b"#Blob": blobs}
    head, body = b"BSJB" + struct.pack("<8xI4s2xH", 4, b"v1", len(streams)), b""
    for name, content in streams.items():
        head += struct.pack("<II", 80 + len(body), len(content)) + name + bytes(4 - len(name) % 4)
        body += content
    return head.ljust(80, b"\0") + body


class Seeds:
    def __init__(self, tracetui, scratch):
        self.tracetui, self.scratch = os.path.abspath(tracetui), scratch
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        self.run(self.tracetui, "record", "--args", "--lines", "-o", "orders.db", "python3",
                 SOURCE / "samples/orders.py")

    def run(self, *command):
        return subprocess.run(command, cwd=self.scratch, check=True, capture_output=True).stdout

    def of(self, target):
        yield from WRITTEN.get(target, [])
        for path in sorted(SOURCE.glob(FILES[target])) if target in FILES else []:
            yield path.read_bytes()[:2 * SIZE]
        if hasattr(self, target):
            yield from getattr(self, target)()
            return
        for content in self.traces(target):
            content = gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
            yield from list(cut_down(target, content))[:6]

    def traces(self, kind):
        if kind in ("chrome", "folded", "otlp", "pprof", "speedscope"):
            self.run(self.tracetui, "export", "orders.db", "--to", kind, "-o", kind)
            yield (self.scratch / kind).read_bytes()
        for path in sorted([*SOURCE.glob(f"samples/*.{kind}"), *SHARED.glob(f"*/{kind}/*")]):
            if path.suffix not in (".stdout", ".stderr"):
                yield path.read_bytes()

    def uftrace(self):
        for path in sorted(SHARED.glob("traces/uftrace/*.tar.gz")):
            with tarfile.open(path) as archive:
                yield packed(
                    (os.path.basename(member.name), archive.extractfile(member).read()[:SIZE])
                    for member in archive if member.isfile() and "/lib" not in member.name)

    def recording(self):
        self.run("cc", "-g", "-finstrument-functions", "-pthread", SOURCE / "samples/parcels.c",
                 "-o", "parcels")
        (self.scratch / "work").mkdir(exist_ok=True)
        (self.scratch / "changes.py").write_text(
            "def f(a):\n    a[0] = b = 'x' * 20\n    yield a\n    a.pop()\nprint(*f([1]))\n")
        busy = "def f(a): a % 999 or print(a)\nfor i in range(9999): f(i)"
        python = "python3 -c 'def f(a): print(a)\nf([1])'"
        for options, command in ((["--vars"], "python3 changes.py"),
                                 (["--args", "--lines"], python), (["--args"], "./parcels"),
                                 (["--no-timeline"], "./parcels"), (["--last", "64K"], python),
                                 (["--max-size", "1M", "--lines"], f"python3 -c '{busy}'")):
            # The recording is gone once the command has ended.
            # Its files are in it only if it is outside the working directory.
            self.run("env", "-C", "work", self.tracetui, "record", *options, "-o", "../r.db",
                     "--force", "sh", "-c",
                     f"cd ..; {command}; {self.tracetui} info r.db.recording; rm -rf copy; "
                     "cp -r r.db.recording copy")
            yield packed((path.name, path.read_bytes()) for path in self.scratch.glob("copy/*"))

    def database(self):
        (self.scratch / "a.folded").write_text("a;b 1\na;c;a 2\n")
        self.run(self.tracetui, "load", "a.folded", "-o", "totals.db")
        self.run(self.tracetui, "load", SOURCE / "samples/words.strace", "-o", "threads.db")
        for name in "orders.db", "totals.db", "threads.db":
            # Small pages, so that tables have several levels and long rows overflow.
            self.run("sqlite3", name, f"PRAGMA page_size = 512; VACUUM INTO 'small-{name}'")
            self.run("sqlite3", f"small-{name}", "DELETE FROM source; VACUUM")
            yield (self.scratch / f"small-{name}").read_bytes()

    def elf(self):
        for compiler, *options in (("g++", "-O1", "-gdwarf-4"), ("clang++", "-O2", "-gdwarf-5")):
            self.run(compiler, *options, "-falign-functions=16", "-shared", "-fPIC", "-nostdlib",
                     "-Wl,-z,noseparate-code,-z,norelro,--build-id=none",
                     SOURCE / "tests/fuzz/shapes.cc", "-o", "shapes.so")
            yield (self.scratch / "shapes.so").read_bytes()

    def frames(self):
        for _ in self.elf():
            self.run("objcopy", "-Obinary", "-j.eh_frame_hdr", "-j.eh_frame", "shapes.so", "frames")
            yield (self.scratch / "frames").read_bytes()

    def go_table(self):
        self.run("cc", "-nostdlib", "-static", "-s", "-Wl,-n,-Ttext=0x10000,--build-id=none",
                 SOURCE / "tests/fuzz/go_table.s", "-o", "go")
        yield (self.scratch / "go").read_bytes()

    def event_pipe(self):
        return self.nettrace()

    def nettrace(self):
        def events(*payloads):
            return struct.pack("<HH16x", 20, 1) + b"".join(
                bytes([0x8f, 1, 0, 7, 0, 7, 1, 5, len(payload)]) + payload for payload in payloads)

        def wide(text):
            return f"{text}\0".encode("utf-16-le")

        stream = b"Nettrace\x14\0\0\0!FastSerialization.1"
        for name, body in ((b"Trace", struct.pack("<24xQI12x", 10**9, 8)),
                           (b"MetadataBlock", events(
                               b"\1\0\0\0" + wide("Microsoft-DotNETCore-SampleProfiler")
                               + bytes(26))),
                           (b"StackBlock", struct.pack("<IIIQ", 1, 1, 8, 0x1000)),
                           (b"EventBlock", events(wide("<<Run>g__F|2_1>b__0"),
                                                  wide("A.<F>0__\U0001f600"))),
                           (b"SPBlock", bytes(12))):
            stream += struct.pack("<3B3I", 5, 5, 1, 2, 2, len(name)) + name + b"\6"
            if name != b"Trace":
                stream += struct.pack("<I", len(body)) + bytes(-len(stream) % 4)
            stream += body + b"\6"
        yield stream + b"\1"
        new = importlib.import_module("wire").Nettrace6
        yield (new.start((7, 8)) + new.stacks([[0x1010, 0x2000]])
               + new.events([new.symbol(0, 0x1000, 0x10ff, "void [A] B.C::D()[T]"),
                             (new.CPU, 0, 1, 5, b"\1")]) + new.END)

    def pdb(self):
        yield portable_pdb()
