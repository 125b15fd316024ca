"""Programs written by others do under the probe what they do without it."""
import pathlib
import re

from recorder import Recording

ZLIB_EXAMPLES = pathlib.Path("/usr/share/doc/zlib1g-dev/examples")
SUITES = ["generators", "coroutines", "exceptions", "contextlib", "gc", "code", "print",
          "sys_setprofile", "sys_settrace", "dataclasses", "enum"]


class RealPrograms(Recording):
    def example(self, name, *flags):
        self.need((ZLIB_EXAMPLES / name).exists(), "zlib's examples")
        return self.compile((ZLIB_EXAMPLES / name).read_text(), "-O1", *flags)

    def test_zlibs_enough(self):
        self.compare(self.example("enough.c") + ["40", "6", "12"])
        self.assertEqual(self.callers("count"), {"main", "count"})
        self.assertLessEqual(set(self.printers().values()), {"main", "enough"})

    def test_zlibs_minigzip_with_binary_input_and_output(self):
        program = self.example("minigzip.c", "-lz")
        data = program[0].read_bytes() * 20
        packed = self.compare(program, input=data).stdout
        self.assertEqual(self.compare(program + ["-d"], input=packed).stdout, data)
        self.assertEqual(self.callers("gz_uncompress"), {"main"})

    def test_part_of_pythons_own_test_suite(self):
        python = self.need_program("/usr/bin/python3")
        found = self.run_program(python, "-c", "import test.test_gc", status=None)
        self.need(not found.returncode, "Python's test suite")
        command = [python, "-m", "unittest", "-v", *[f"test.test_{name}" for name in SUITES]]
        plain = self.run_program(*command, status=None)
        traced = self.record(command, "-q", "--args", "--include", "@default", "--include", "test",
                             status=plain.returncode)
        verdicts = [re.sub(rb" in [\d.]+s", b"", done.stderr) for done in (traced, plain)]
        self.assertEqual(*[text.decode().splitlines() for text in verdicts])
        self.assertGreater(verdicts[0].count(b"... ok"), 500)
        self.assert_captured(traced)
        self.assertEqual(self.counts()["GCTests.test_list"], 1)
