"""Input past a stated limit is refused at once, by name, in little memory."""
import gzip
import resource
import zlib

from harness import TRACETUI, Case

MB = 1 << 20
BOMB = 2000 * MB
STRACE = b'1 1.000001 write(1, "a", 1) = 1 <0.000001>\n'
BASH = b"+ 1700000000.000100 12 a.sh:3 [main] echo hi\n"
PERF = b"a 1 1.000001: 1 cycles:\n\t1 f+0x1 (/a)\n\n"
SPEEDSCOPE = (b'{"$schema": "https://www.speedscope.app/file-format-schema.json", '
              b'"shared": {"frames": [{"name": "f"}]}, "profiles": [{"unit": "seconds", '
              b'"startValue": 0, "endValue": 1, ')
V8 = b'{"startTime": 0, "endTime": 9, "nodes": [{"id": 1, "callFrame": {"functionName": "f"}'
OTLP = b'{"resourceSpans": [{"scopeSpans": [{"spans": ['
SPAN = (b'{"traceId": "01", "spanId": "%016x", "parentSpanId": "%016x", "name": "f", '
        b'"startTimeUnixNano": "1", "endTimeUnixNano": "9"')


def zipped(head, filler=b"", size=0, tail=b""):
    """Gzip members follow each other, so a gigabyte of filler costs little to make."""
    member = gzip.compress(filler * (MB // len(filler))) if size else b""
    return gzip.compress(head, 1) + member * (size // MB) + gzip.compress(tail)


def varint(value):
    return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])


def field(number, content):
    """One field of a protocol buffer."""
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return opening(number, len(content)) + content


def opening(number, size):
    return varint(number << 3 | 2) + varint(size)


def slice_begin():
    return field(1, field(8, 1) + field(10, 1)
                 + field(11, field(9, 1) + field(11, 1) + field(23, b"f")))


TRACK = field(1, field(60, field(1, 1) + field(4, field(1, 1) + field(2, 1))))
PPROF = (field(1, field(1, 1) + field(2, 2)) + field(4, field(1, 1) + field(4, field(1, 1)))
         + field(5, field(1, 1) + field(2, 3))
         + b"".join(field(6, text) for text in (b"", b"samples", b"count", b"f"))
         + field(2, field(1, 1) + field(2, 1)))


def deflated_packet(size):
    packer = zlib.compressobj()
    head = packer.compress(opening(1, size)) + packer.flush(zlib.Z_FULL_FLUSH)
    zeros = packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH)
    return field(1, field(50, head + zeros * (size // MB)))


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (256 * MB, 256 * MB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


class Files(Case):
    def setUp(self):
        super().setUp()
        with open(TRACETUI, "rb") as program:
            if b"__asan_init" in program.read():
                self.skipTest("a sanitizer needs more memory; this runs in the plain build")

    def told(self, content, *options, status):
        return self.refusal("load", self.write("input", content), *options, "-o", "out", "--force",
                            status=status, preexec_fn=cap_memory)

    def check(self, limit, inputs, status=1):
        for name, content in inputs.items():
            with self.subTest(name):
                self.assertIn(f"limit of {limit}", self.told(content, status=status))

    def test_a_line_or_value_of_gigabytes(self):
        heads = {
            "chrome": b'[{"ph": "i", "ts": 1, "name": "',
            "chrome metadata": b'{"traceEvents": [{"ph": "i", "ts": 1}], "otherData": "',
            "strace": STRACE * 3,
            "bash": BASH * 3,
            "perf": PERF * 3,
            "folded": b"a;b 1\n" * 3,
            "speedscope": SPEEDSCOPE + b'"name": "',
            "cpuprofile": V8 + b', "url": "',
            "otlp": OTLP + SPAN % (1, 0) + b', "traceState": "',
            "pprof": PPROF + opening(6, BOMB),
        }
        self.check("64 MB", {name: zipped(head, b"x", BOMB) for name, head in heads.items()})

    def test_an_event_of_gigabytes_over_many_lines(self):
        self.check("64 MB", {
            "bash": zipped(BASH * 3 + BASH[:-3] + b"'", b"x" * 999 + b"\n", BOMB),
            "strace": zipped(STRACE * 3, b" | 00000 " + b" 61" * 16 + b"\n", BOMB),
        })

    def test_a_log_line_of_gigabytes(self):
        log = self.write("log", zipped(b"1.0 up\n2.0 ", b"x", BOMB))
        self.assertIn("limit of 64 MB", self.told(STRACE * 3, "--log", log, status=1))

    def test_a_packet_of_gigabytes(self):
        """Its length may be damage, so the packets before it are kept."""
        head = TRACK + slice_begin() * 9
        self.check("64 MB", {"plain": zipped(head + opening(1, BOMB), b"x", BOMB),
                             "deflated": head + deflated_packet(BOMB)}, status=0)

    def test_calls_that_open_without_end(self):
        self.check("100000", {
            "chrome": zipped(b"[", b'{"ph": "B", "name": "f", "ts": 1},', BOMB),
            "chrome async": zipped(b"[", b'{"ph": "b", "id": 1, "name": "f", "ts": 1},', 10 * MB),
            "perfetto": zipped(TRACK, slice_begin(), BOMB),
            "speedscope": zipped(SPEEDSCOPE + b'"type": "evented", "events": [',
                                 b'{"type": "O", "frame": 0, "at": 0},', 20 * MB, b"]}]}"),
        })

    def test_one_stack_of_millions_of_frames(self):
        size = 60 * MB
        sample = field(2, 1) + opening(1, size)
        self.check("100000", {
            "perf": zipped(PERF * 3 + PERF[:-1], b"\t1 f+0x1 (/a)\n", BOMB),
            "strace": zipped(STRACE * 3, b" > /a(f+0x1) [0x1]\n", BOMB),
            "folded": zipped(b"a;b 1\n" * 3, b"f;", size, b"g 1\n"),
            "bash": zipped(BASH * 3 + BASH[:-14], b"f ", size, BASH[-14:]),
            "speedscope": zipped(SPEEDSCOPE + b'"type": "sampled", "weights": [1], "samples": [[',
                                 b"0,", size, b"0]]}]}"),
            "pprof": zipped(PPROF + opening(2, len(sample) + size) + sample, b"\1", size),
        })

    def test_a_chain_of_parents_that_is_too_long(self):
        chain = range(1, 110_000)
        self.check("100000", {
            "chrome": b"[" + b"".join(b'{"ph": "X", "name": "f", "ts": %d, "dur": %d},'
                                      % (i, MB - 2 * i) for i in chain),
            "cpuprofile": V8 + b"".join(
                b', "children": [%d]}, {"id": %d, "callFrame": {"functionName": "f"}'
                % (i + 1, i + 1) for i in chain)
            + b'}], "samples": [%d], "timeDeltas": [1]}' % chain[-1],
            "otlp": OTLP + b"},".join(SPAN % (i, i - 1) for i in chain) + b"}]}]}]}",
        })

    def test_json_that_nests_without_end(self):
        heads = {"chrome": b'[{"ph": "X"', "speedscope": SPEEDSCOPE + b'"name": "p"',
                 "cpuprofile": V8, "otlp": OTLP + SPAN % (1, 0)}
        self.check("500", {name: zipped(head + b', "a": ', b"[", BOMB)
                           for name, head in heads.items()})

    def test_more_blank_space_than_memory_is_no_fault(self):
        for name, head, tail in (
            ("chrome", b'[{"ph": "X", "name": "f", "ts": 1, "dur": 1}', b"]"),
            ("otlp", OTLP + SPAN % (1, 0) + b"}", b"]}]}]}"),
        ):
            with self.subTest(name):
                self.assertIn(": 1 call", self.told(zipped(head, b" ", 300 * MB, tail), status=0))

    def test_rules_and_lenses_without_end(self):
        db = self.load(STRACE.decode() * 3)
        for command in ("record", "--rules", "/dev/zero", "true"), ("lens", db, "/dev/zero"):
            self.assertRegex(self.refusal(*command, status=None, preexec_fn=cap_memory), r"\d MB")

    def test_a_condition_that_nests_too_deeply(self):
        db = self.load(STRACE.decode() * 3)
        for opener in "(", "not ":
            message = self.refusal("find", db, "--where", opener * 30000, status=2)
            self.assertIn("200 parts", message)


class Patterns(Case):
    def setUp(self):
        super().setUp()
        self.db = self.load([{"ph": "i", "cat": "INSTANT", "name": "print - 10.0.0.1 up", "ts": 1}])

    def test_one_that_is_too_large_is_refused(self):
        for pattern, reason in (("(" * 20000 + "a" + ")" * 20000, "too deeply nested"),
                                ("((ab){999}){999}", "too large")):
            self.assertIn(reason, self.refusal("output", self.db, "--grep", pattern, status=2))

    def test_one_that_backtracks_without_end_is_answered_or_given_up_aloud(self):
        value = "a" * 60 + "!"
        left, right = (self.load([
            {"ph": "X", "name": "f", "ts": 0, "dur": 9, "args": {"x": value + end}},
            {"ph": "i", "cat": "INSTANT", "name": f"print - {value}{end}", "ts": 1},
        ]) for end in ("", "!"))
        self.assertEqual(self.rows("output", left, "--grep", "(a+)+$"), [])
        self.assertEqual(len(self.rows("output", left, "--grep", "(a+)+$|!")), 1)
        costly = r"(a+)+\1$"
        for command in (("output", left, "--grep", costly), ("find", left, "-E", costly),
                        ("find", left, "--where", f"x ~ '{costly}'"),
                        ("diff", left, right, "--ignore", costly)):
            with self.subTest(command):
                message = self.run_program(TRACETUI, *command, status=None)
                self.assertIn(b"too costly to match", message.stderr)
                self.assertNotEqual(message.returncode, 0)

    def test_those_that_people_write_are_taken(self):
        for pattern in (
            r"\b([0-9]{1,3}\.){3}[0-9]{1,3}\b",
            r"^(\w*\.*)+ up(\s|$)+",
            r"[\1(*{]0",
            r"[[:alpha:]]+$|\\1",
            r"\<(\d+)\.(\d)\.\2(?=\.1)",
            "(a?|b?)" * 40 + "(a*)*",
            ".{0,200}up.{0,200}",
            "|".join(rf"\bword{i}\b" for i in range(100)) + "|up",
        ):
            self.assertEqual(len(self.rows("output", self.db, "--grep", pattern)), 1, pattern)
