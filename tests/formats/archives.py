"""Compressed files and archives."""
import bz2
import io
import lzma
import os
import sqlite3
import tarfile
import zipfile

from harness import SAMPLES, Case

STRACE = (SAMPLES / "words.strace").read_bytes()
FOLDED = b"main;parse 3\nmain;send 4\n"


def tar(mode, **members):
    """A member is its content, or a TarInfo."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in members.items():
            member = content if isinstance(content, tarfile.TarInfo) else tarfile.TarInfo(name)
            member.size = 0 if member is content else len(content)
            archive.addfile(member, None if member is content else io.BytesIO(content))
    return packed.getvalue()


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


class Packed(Case):
    def zstd(self, content):
        return self.run_program(self.need_program("zstd"), "-c", input=content).stdout

    def test_each_packing_gives_the_same_trace(self):
        expected = self.rows("calls", self.load(STRACE))
        for name, content in {
                "xz": lzma.compress(STRACE), "bzip2": bz2.compress(STRACE),
                "zstd": self.zstd(STRACE[:900]) + self.zstd(STRACE[900:]),
                "zip": zipped(log=STRACE), "tar": tar("w", log=STRACE),
                "tar.gz": tar("w:gz", log=STRACE), "tar.zst": self.zstd(tar("w", log=STRACE)),
                "xz in zip": zipped(log=lzma.compress(STRACE))}.items():
            with self.subTest(name):
                self.assertEqual(self.rows("calls", self.load(content)), expected)
                self.tracetui("load", "-", "-o", "piped.db", "--force", input=content)
                self.assertEqual(self.rows("calls", "piped.db"), expected)

    def test_the_traces_of_an_archive_are_merged_and_the_rest_is_counted(self):
        db = self.load(zipped(**{"a/one": FOLDED, "b/one": FOLDED, "README": b"Two runs.\n"}))
        self.assertEqual(self.top(db)["send"]["samples"], 8)
        self.assertRegex(self.rows("info", db)["loaded_from"],
                         r"input/a/one .*input/b/one \(folded")
        self.assertEqual(self.notices(db)["files in an archive that are not traces"], 1)
        self.assertIn("holds no trace",
                      self.refusal("load", self.write("z", zipped(a=b"Hello.\n"))))

    def test_only_our_own_databases_are_taken_from_an_archive(self):
        other = sqlite3.connect(self.dir / "other")
        other.execute("CREATE TABLE t(x)")
        other.close()
        db = self.load(zipped(ours=(self.dir / self.load(FOLDED)).read_bytes(),
                              other=(self.dir / "other").read_bytes()))
        self.assertEqual(self.top(db)["send"]["samples"], 4)
        self.assertRegex(self.text("info", db),
                         r"1  files in an archive that are not traces .*other")

    def test_a_packed_uftrace_directory(self):
        packed = self.shared("traces/uftrace/shapes.tar.gz")
        self.run_program("tar", "xf", packed)
        directory, = self.dir.iterdir()
        self.assertEqual(self.top(self.load(packed)), self.top(self.load(directory)))

    def test_nothing_is_made_outside_and_nothing_is_left(self):
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(self.dir)
        self.write("in/a.tar", tar("w", **{"link": link, "link/one": FOLDED, "../../two": FOLDED,
                                           str(self.dir / "three"): FOLDED}))
        self.tracetui("load", "in/a.tar", "-o", "in/a.db")
        self.assertEqual(self.top("in/a.db")["send"]["samples"], 12)
        self.assertEqual(sorted(str(path.relative_to(self.dir)) for path in self.dir.rglob("*")),
                         ["in", "in/a.db", "in/a.tar"])

    def test_what_expands_past_the_limit_is_refused(self):
        member = tarfile.TarInfo("zeros")
        member.size = 1 << 40
        self.write("bomb", self.zstd(member.tobuf()) + self.zstd(bytes(1 << 24)) * 1000)
        self.assertIn("expands past the limit", self.refusal("load", "bomb", "-o", "bomb.db"))
        self.assertEqual(os.listdir(self.dir), ["bomb"])

    def test_a_cut_one_loads_what_is_whole(self):
        db = self.load(tar("w", one=FOLDED, two=FOLDED * 200)[:2000])
        self.assertGreaterEqual(self.top(db)["send"]["samples"], 4)
        self.assertEqual(self.notices(db)["archives cut or damaged"], 1)
        lines = b"".join(b"main;f%d 1\n" % number for number in range(200_000))
        packed = lzma.compress(lines, preset=0)
        db = self.load(packed[:len(packed) // 2])
        self.assertGreater(self.top(db)["main"]["samples"], 50_000)
        self.assertEqual(self.notices(db)["compressed streams cut or damaged"], 1)
        self.assertIn("cut short", self.refusal("load", self.write("cut", packed[:40])))
