"""The tools that the exports are for accept them, and find the same figures."""
import collections
import json
import os
import re

from exporting import ExportCase
from harness import SOURCE

GAP = "(not recorded)"


class Consumers(ExportCase):
    def figures(self, db, key, *options):
        return {name: row[key] for name, row in self.top(db, *options).items() if row[key]}

    def speedscope(self, path):
        """Self amounts by function, in nanoseconds if they are time."""
        package = self.need(os.environ.get("TRACETUI_SPEEDSCOPE"),
                            "TRACETUI_SPEEDSCOPE, the directory of the npm package")
        imported = json.loads(self.run_program(
            self.need_program("node"), SOURCE / "tests/export/speedscope.js", package, path).stdout)
        found = collections.Counter()
        for profile in imported["profiles"]:
            for frame in profile["frames"]:
                scale = 1000 if profile["unit"] == "microseconds" else 1
                # A Chrome event's arguments become part of its name.
                found[re.split(r' \(src| \{"', frame["name"])[0]] += round(frame["self"] * scale)
        del found[GAP]
        return dict(+found)

    def test_speedscope_reads_times(self):
        db = self.generate(3)
        for to, timing in (("speedscope", "wall"), ("speedscope", "cpu"), ("folded", "wall")):
            self.assertEqual(self.speedscope(self.export(db, to, "--timing", timing)),
                             self.figures(db, "self_ns", "--timing", timing), to)

    def test_speedscope_reads_samples(self):
        db = self.load("main;read 3\nmain 2\n")
        for to in ("speedscope", "pprof"):
            self.assertEqual(self.speedscope(self.export(db, to)), {"main": 2, "read": 3})

    def test_speedscope_reads_chrome_json(self):
        db = self.load(self.shared("traces/chrome/uftrace-bank.json"))
        self.assertEqual(self.speedscope(self.export(db, "chrome")), self.figures(db, "self_ns"))

    def pprof(self, path, *options):
        """The flat and cumulative figures by function."""
        done = self.run_program(self.need_program("go"), "tool", "pprof", "-top", "-nodefraction=0",
                                *options, path)
        self.assertEqual(done.stderr, b"")
        rows = re.findall(r"(?m)^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)$",
                          done.stdout.decode())
        return [{row[2]: int(row[i]) for row in rows if int(row[i]) and row[2] != GAP}
                for i in (0, 1)]

    def test_pprof(self):
        db = self.generate(3)
        path = self.export(db, "pprof")
        self.assertEqual(self.pprof(path, "-unit=ns"),
                         [self.figures(db, "self_ns"), self.figures(db, "total_ns")])
        self.assertEqual(self.pprof(path, "-sample_index=calls")[0], self.figures(db, "calls"))
        cpu, _ = self.pprof(path, "-unit=ns", "-sample_index=cpu", "-tagfocus=thread=^2$")
        self.assertEqual(cpu, self.figures(db, "self_ns", "--timing", "cpu", "--thread", "2"))

    def test_asciinema(self):
        db = self.generate(3)
        played = self.run_program(self.need_program("asciinema"), "play", "--speed", "1000",
                                  self.export(db, "asciicast"), start_new_session=True,
                                  env={**os.environ, "ASCIINEMA_CONFIG_HOME": str(self.dir)}).stdout
        self.assertEqual(re.findall(r"OUTPUT-\w+", played.decode()),
                         re.findall(r"OUTPUT-\w+", self.text("output", db, "--raw")))

    def test_an_svg_renderer(self):
        picture = self.run_program(self.need_program("rsvg-convert"),
                                   self.export(self.generate(3), "svg")).stdout
        self.assertEqual((picture[1:4], int.from_bytes(picture[16:20], "big")), (b"PNG", 1200))
