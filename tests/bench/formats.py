"""Each reader at a usual size and at ten times that, and uftrace's data against its own report."""
import importlib
import io
import itertools
import json
import lzma
import marshal
import random
import struct
import sys
import tarfile

from measure import HERE

sys.path.append(str(HERE.parent / "support"))
wire = importlib.import_module("wire")
field, varint = wire.message, wire.varint

FUNCTIONS = [f"module{number % 17}_function{number}" for number in range(300)]


def stacks(count):
    """Stacks of indexes, which wander through one call graph as a program's do."""
    chance, stack = random.Random(1), [0]
    for _ in range(count):
        del stack[max(1, len(stack) - chance.randrange(4)):]
        for _ in range(chance.randrange(5) if len(stack) < 8 else 0):
            stack.append((stack[-1] * 7 + chance.randrange(2) + 1) % len(FUNCTIONS))
        yield stack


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


def numbered_stacks(count):
    """A number for each path, from 0, and the number of each sample's."""
    ids, samples = {}, []
    for stack in stacks(count):
        for depth in range(len(stack)):
            number = ids.setdefault(tuple(stack[:depth + 1]), len(ids))
        samples.append(number)
    return ids, samples


def cpuprofile(count):
    ids, samples = numbered_stacks(count)
    nodes = [{"id": number + 1, "callFrame": {"functionName": FUNCTIONS[path[-1]]},
              **({"parent": ids[path[:-1]] + 1} if path[1:] else {})}
             for path, number in ids.items()]
    yield json.dumps({"nodes": nodes, "samples": [number + 1 for number in samples],
                      "timeDeltas": [1000] * count})


def requests(count):
    """Each is a trace's id and ten spans: an id, its parent's, a name, a start and a duration."""
    for first in range(0, count, 10):
        yield first + 1, [(i + 1, min(i, 1), FUNCTIONS[i], 10**15 + first * 100 + i * 50,
                           80 if i else 900) for i in range(10)]


def otlp(count):
    for trace, spans in requests(count):
        spans = [{"traceId": f"{trace:032x}", "spanId": f"{id:016x}", "name": name,
                  "parentSpanId": f"{parent:016x}" if parent else "",
                  "startTimeUnixNano": f"{start}000", "endTimeUnixNano": f"{start + duration}000",
                  "attributes": [{"key": "item", "value": {"intValue": id}}]}
                 for id, parent, name, start, duration in spans]
        yield json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}) + "\n"


def otlp_protobuf(count):
    for trace, spans in requests(count):
        yield field(1, field(2, b"".join(field(2, field(
            1, trace.to_bytes(16, "big"), 2, id.to_bytes(8, "big"), 4, parent.to_bytes(8, "big"),
            5, name, 9, field(1, "item", 2, field(3, id)))
            + struct.pack("<BQBQ", 7 << 3 | 1, start * 1000, 8 << 3 | 1, (start + duration) * 1000))
            for id, parent, name, start, duration in spans)))


def jaeger(count):
    yield json.dumps({"data": [{"traceID": f"{trace:x}", "spans": [
        {"traceID": f"{trace:x}", "spanID": f"{id:x}", "operationName": name, "startTime": start,
         "references": [{"refType": "CHILD_OF", "spanID": f"{parent:x}"}] * parent,
         "duration": duration, "processID": "p1", "tags": [{"key": "item", "value": id}]}
        for id, parent, name, start, duration in spans],
        "processes": {"p1": {"serviceName": "shop"}}} for trace, spans in requests(count)]})


def zipkin(count):
    yield json.dumps([{"traceId": f"{trace:x}", "id": f"{id:x}", "parentId": f"{parent:x}",
                       "name": name, "timestamp": start, "duration": duration,
                       "localEndpoint": {"serviceName": "shop"}, "tags": {"item": str(id)}}
                      for trace, spans in requests(count)
                      for id, parent, name, start, duration in spans])


def pstats(count):
    """It grows with the pairs of caller and callee, of which each function has ten."""
    keys = [(f"module{i % 97}.py", i, f"function{i}") for i in range(count // 10)]
    yield marshal.dumps({key: (10, 10, 0.01, 0.02, {keys[(i * 7 + j) % len(keys)]:
                                                    (1, 1, 0.001, 0.002) for j in range(10)})
                         for i, key in enumerate(keys)})


def firefox(count):
    ids, samples = numbered_stacks(count)
    numbers = list(range(len(FUNCTIONS)))
    yield json.dumps({"meta": {"preprocessedProfileVersion": 50, "interval": 1}, "threads": [{
        "name": "app", "pid": "1", "tid": "1", "stringArray": FUNCTIONS,
        "funcTable": {"name": numbers}, "frameTable": {"func": numbers},
        "stackTable": {"frame": [path[-1] for path in ids],
                       "prefix": [ids.get(path[:-1]) for path in ids]},
        "samples": {"stack": samples, "time": list(range(count))}}]})


def nettrace(count):
    writer, all_stacks = wire.Nettrace6, stacks(count)
    yield writer.start((1, 1)) + writer.events(
        writer.symbol(0, i << 8, i << 8 | 255, name) for i, name in enumerate(FUNCTIONS))
    for first in range(0, count, 10000):
        some = [[at << 8 | 9 for at in stack[::-1]]
                for stack in itertools.islice(all_stacks, 10000)]
        yield writer.stacks(some) + writer.events(
            (writer.CPU, 0, i + 1, (first + i) * 10**6, b"\1") for i in range(len(some)))
    yield writer.END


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


def log_alone(count):
    return log(count)


def archive(count):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for generate in (strace, log):
            content = "".join(generate(count // 2)).encode()
            member = tarfile.TarInfo(generate.__name__)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    yield lzma.compress(packed.getvalue(), preset=0)


FORMATS = (strace, bash, perf, folded, speedscope, cpuprofile, firefox, nettrace, pstats, pprof,
           otlp, otlp_protobuf, jaeger, zipkin, perfetto, log, log_alone, archive)


def generated(bench, generate, count):
    def make(path):
        with open(path, "wb") as file:
            for piece in generate(count):
                file.write(piece.encode() if isinstance(piece, str) else piece)
    return bench.made(f"{generate.__name__}-{count}", make)


def loading(bench, *arguments):
    return lambda: bench.run(bench.tracetui, "load", *arguments, "-o", bench.fresh("formats.db"))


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
