"""What the recorder holds must not grow with the processes and programs that it follows."""
import os
import resource
import shutil
import subprocess

from recorder import Recording


class Scale(Recording):
    def peak_of(self, *words):
        """In megabytes."""
        # A sanitized recorder would hold on to all that it frees.
        env = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"}
        process = subprocess.Popen([str(word) for word in words], cwd=self.dir, env=env,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        self.assertEqual(status, 0)
        return usage.ru_maxrss >> 10

    def test_what_each_process_says_again_is_not_held(self):
        self.write("big.py", "def f(): pass\nf()\n" + f"# {'x' * 1000}\n" * 2000)
        program = self.script("""
            import os, sys
            for _ in range(int(sys.argv[1])):
                if not os.fork():
                    import big
                    os._exit(0)
                os.wait()""")
        few, many = (self.peak_of(*self.recorder([*program, count], "--lines"))
                     for count in (2, 50))
        self.assertLess(many, few + 40)
        self.assertEqual(self.counts()["f"], 50)
        self.assertIn(100, [row["hits"] for row in self.rows("lines", self.db)])

    def test_more_programs_than_descriptors(self):
        (program,) = self.compile(r"""
            struct pair { int a, b; };
            int sum(struct pair pair) { return pair.a + pair.b; }
            int main(void) { __builtin_printf("%d\n", sum((struct pair){1, 2})); }""",
                                  "-pg", "-mfentry", instrument=False)
        for number in range(700):
            shutil.copy(program, self.dir / f"copy{number}")
        self.record(["sh", "-c", "for copy in ./copy*; do $copy; done"], "--args", "--no-system",
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512)))
        self.assertEqual(self.counts(), {"main": 700, "sum": 700})
        self.assertEqual({call["args"]["pair"] for call in self.calls("sum")}, {"pair{a: 1, b: 2}"})
        self.assertEqual(self.notices(self.db), {})
