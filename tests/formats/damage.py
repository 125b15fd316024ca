"""Real traces of every format: whole, cut and corrupted."""
import gzip
import os
import random
import tarfile

from harness import TRACETUI, Case

ROUNDS = int(os.environ.get("TRACETUI_DAMAGE_ROUNDS", "6"))
FILES = ["strace/build-pid-stderr.strace.gz", "strace/build-tt-y.strace.gz",
         "perf/hot-threads.perf.txt", "folded/rbspy.folded", "speedscope/py-spy.speedscope.json",
         "speedscope/pyinstrument.speedscope.json", "cpuprofile/node-parse.cpuprofile",
         "pprof/go-cpu.pb.gz", "otlp/shop.otlp.json", "otlp/crawl.otlp.jsonl",
         "perfetto/chromium-timeline.pftrace.gz"]


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([0, 1, 5, 40])):
        at, source, size = (chance.randrange(limit + 1) for limit in (len(content),) * 2 + (30,))
        content[at:at + chance.choice([size, size, 0])] = chance.choice(
            [chance.randbytes(size), content[source:source + size], b"9" * size, b"\xff" * size,
             b""])
    return bytes(content[:chance.randrange(len(content) + 1)] if chance.random() < 0.4 else content)


class Files(Case):
    def assert_loads_or_explains(self, path):
        done = self.tracetui("load", path, "-o", "damaged.db", "--force", status=None)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        self.assertRegex(done.stderr,
                         rb"\A(tracetui: .*\n)%s\Z" % (b"" if done.returncode else b"+"))

    def test_known_answers(self):
        for folder in ("traces", "awkward"):
            done = self.run_program(self.shared("check-traces"), TRACETUI, self.shared(folder),
                                    status=None)
            self.assertEqual(done.returncode, 0, done.stdout.decode())

    def test_damaged_files(self):
        for name in FILES:
            content = self.shared(f"traces/{name}").read_bytes()
            content = (gzip.decompress(content) if name.endswith(".gz") else content)[:100_000]
            for seed in range(ROUNDS):
                with self.subTest(name=name, seed=seed):
                    self.assert_loads_or_explains(
                        self.write("input", damaged(content, random.Random(seed))))

    def test_damaged_uftrace_directory(self):
        with tarfile.open(self.shared("traces/uftrace/shapes.tar.gz")) as archive:
            files = {os.path.basename(member.name): archive.extractfile(member).read()
                     for member in archive if member.isfile() and "lib" not in member.name}
        for seed in range(ROUNDS * 2):
            chance = random.Random(seed)
            for name, content in files.items():
                self.write(f"data/{name}",
                           damaged(content, chance) if chance.random() < 0.4 else content)
            with self.subTest(seed=seed):
                self.assert_loads_or_explains("data")

    def test_files_that_need_converting(self):
        for content, command in ((b"PERFILE2h\0\0\0", "perf script"),
                                 (b"Nettrace\0\0\0\0\7" + bytes(40), "dotnet-trace convert"),
                                 (b'{"recording": {"instrumentTypes": [], "stackFrames": []}}',
                                  "Safari"),
                                 (b'{"frames": {"1": {"total_samples": 3}}}', "stackprof"),
                                 (b'{"profile": {"meta": {"stackwalk": 1}}}', "Gecko"),
                                 (b"sh-7 [001] d..2 12.1: sched_switch: prev_comm=sh\n", "ftrace"),
                                 (b"# callgrind format\nversion: 1\n", "callgrind_annotate"),
                                 (b'{"log": {"version": "1.2", "entries": []}}', "HAR file"),
                                 (b"# ninja log v5\n0\t115\t17\ta.o\t6ce5\n", "ninjatracing"),
                                 (b"gmon\1\0\0\0", "gprof")):
            self.assertIn(command, self.refusal("load", self.write("input", content)))
