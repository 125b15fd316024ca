"""Each reader at a usual size and at ten times that, real texts against gzip, and uftrace's data
against its own report."""
import json
import random

import programs

FUNCTIONS = [f"module{number % 17}_function{number}" for number in range(300)]


def stacks(count):
    """Stacks of indexes, which wander through one call graph as a program's do."""
    chance, stack = random.Random(1), [0]
    for _ in range(count):
        del stack[max(1, len(stack) - chance.randrange(4)):]
        for _ in range(chance.randrange(5) if len(stack) < 8 else 0):
            stack.append((stack[-1] * 7 + chance.randrange(2) + 1) % len(FUNCTIONS))
        yield stack


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def strace(count):
    for i in range(count):
        call = (f'write(1, "line {i:08}\\n", 14) = 14' if i % 4 else
                'openat(AT_FDCWD, "/etc/hosts", O_RDONLY|O_CLOEXEC) = 3')
        yield f"{100 + i % 3} {1767182400 + i / 1e4:.6f} {call} <0.000012>\n"


def bash(count):
    for i in range(count):
        stack, command = ("step main", f"echo {i}") if i % 5 else ("", "step")
        yield f"+ {1767182400 + i / 1e4:.6f} 100 job.sh:{i % 5} [{stack}] {command}\n"


def perf(count):
    for i, stack in enumerate(stacks(count)):
        frames = "".join(f"\t{at:16x} {FUNCTIONS[at]}+0x1f (/bin/app)\n" for at in stack[::-1])
        yield f"app 100 {10 + i / 1000:.6f}: 1000000 cpu-clock:\n{frames}\n"


def folded(count):
    for stack in stacks(count):
        yield ";".join(FUNCTIONS[at] for at in stack) + " 3\n"


def speedscope(count):
    yield json.dumps({"shared": {"frames": [{"name": name} for name in FUNCTIONS]}, "profiles": [
        {"type": "sampled", "unit": "seconds", "weights": [0.01] * count,
         "samples": [list(stack) for stack in stacks(count)]}]})


def cpuprofile(count):
    ids, samples = {(): 0}, []
    for stack in stacks(count):
        for depth in range(len(stack)):
            number = ids.setdefault(tuple(stack[:depth + 1]), len(ids))
        samples.append(number)
    nodes = [{"id": number, "callFrame": {"functionName": FUNCTIONS[path[-1]]},
              **({"parent": ids[path[:-1]]} if path[1:] else {})}
             for path, number in ids.items() if path]
    yield json.dumps({"nodes": nodes, "samples": samples, "timeDeltas": [1000] * count})


def otlp(count):
    for first in range(0, count, 10):
        spans = [{"traceId": f"{first:032x}", "spanId": f"{i + 1:016x}", "name": FUNCTIONS[i],
                  "parentSpanId": f"{1:016x}" if i else "",
                  "startTimeUnixNano": str(10**18 + first * 100 + i * 50),
                  "endTimeUnixNano": str(10**18 + first * 100 + (i * 50 + 80 if i else 900)),
                  "attributes": [{"key": "item", "value": {"intValue": i}}]} for i in range(10)]
        yield json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}) + "\n"


def pprof(count):
    yield field(1, field(1, 1) + field(2, 2))
    for stack in stacks(count):
        yield field(2, field(1, b"".join(varint(at + 1) for at in stack[::-1])) + field(2, 10**7))
    for number in range(1, len(FUNCTIONS) + 1):
        yield field(4, field(1, number) + field(4, field(1, number)))
        yield field(5, field(1, number) + field(2, number + 2))
    for string in ["", "cpu", "nanoseconds", *FUNCTIONS]:
        yield field(6, string.encode())


def perfetto(count):
    yield field(1, field(60, field(1, 1) + field(4, field(1, 100) + field(2, 100))))
    for i in range(count):
        begin = field(9, 1) + field(23, FUNCTIONS[i % len(FUNCTIONS)].encode())
        for time, event in ((i * 100, begin), (i * 100 + 60, field(9, 2))):
            yield field(1, field(8, time) + field(10, 1) + field(11, event + field(11, 1)))


def log(count):
    for i in range(count):
        yield f"2025-12-31T12:{i // 600000:02}:{i % 600000 / 1e4:07.4f}Z INFO [101] request {i}\n"


FORMATS = strace, bash, perf, folded, speedscope, cpuprofile, otlp, pprof, perfetto, log


def generated(bench, generate, count):
    def make(path):
        with open(path, "wb") as file:
            for piece in generate(count):
                file.write(piece.encode() if isinstance(piece, str) else piece)
    return bench.made(f"{generate.__name__}-{count}", make)


def loading(bench, *arguments):
    return lambda: bench.run(bench.tracetui, "load", *arguments, "-o", bench.fresh("formats.db"))


# asyncio's own log of its work, through the standard library's logging.
LOGGING = """\
import asyncio, logging, socket, sys
logging.basicConfig(filename=sys.argv[1], level=logging.DEBUG,
                    format="%(asctime)s %(levelname)s [%(process)d] %(name)s: %(message)s")
async def main():
    for _ in range(10000):
        _, writer = await asyncio.open_connection(sock=socket.socketpair()[0])
        writer.close()
        await writer.wait_closed()
asyncio.run(main(), debug=True)
"""
COMPILING = "import compileall, os; compileall.compile_dir(os.path.dirname(os.__file__), 1)"


def real_strace(bench, path):
    bench.run(bench.need("strace"), "-f", "-ttt", "-T", "-o", path, "sh", "-c",
              "tar c /usr/include /usr/lib/python3* | wc; ls -lR /usr/include")


def real_perf(bench, path):
    data = bench.fresh("perf.data")
    bench.run(bench.need("perf"), "record", "-g", "-e", "cpu-clock", "-F", 20000, "-o", data,
              programs.PYTHON, "-X", f"pycache_prefix={bench.fresh('pycache')}", "-c", COMPILING)
    with open(path, "wb") as file:
        bench.run("perf", "script", "-i", data, stdout=file)


def real_log(bench, path):
    bench.run(programs.PYTHON, "-c", LOGGING, path)


def against_gzip(bench):
    for name, make in (("strace", real_strace), ("perf script", real_perf), ("log", real_log)):
        path = bench.made(make.__name__, lambda path: make(bench, path))
        load, gzip = bench.side_by_side(loading(bench, path),
                                        lambda: bench.run("gzip", "-1", "-c", path))
        bench.ratio(f"real {name}: load / gzip -1", load.seconds, gzip.seconds, at_most=1)


def run(bench):
    usual = bench.calls // 50
    for generate in FORMATS:
        paths = [generated(bench, generate, count) for count in (usual, usual * 10)]
        before = [generated(bench, strace, usual), "--log"] if generate is log else []
        small, large = bench.side_by_side(*(loading(bench, *before, path) for path in paths))
        bench.report(f"{generate.__name__}: ten times the size / usual",
                     large.seconds / small.seconds, "x", at_most=13,
                     detail=f"{paths[1].stat().st_size / 1e6:.0f} MB in "
                     f"{large.seconds:.2f} s, {large.megabytes:.0f} MB of memory")
    data = bench.uftrace_data()
    load, report = bench.side_by_side(loading(bench, data),
                                      lambda: bench.run("uftrace", "report", "-d", data))
    bench.ratio("uftrace: load / uftrace report", load.seconds, report.seconds, at_most=1)
    against_gzip(bench)
