"""Long runs, and runs that end badly."""
import os
import pathlib
import random
import resource
import shutil
import signal

from recorder import Recording, on_each_python

# Does a round of work for each line that it reads.
ROUNDS = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    void leaf(void) {}
    void say(int count) { printf("did %d\n", count); fflush(stdout); }
    void round_of(int count) { for (int i = 0; i < count; i++) leaf(); }
    void serve(void) { for (int count; scanf("%d", &count) == 1;) round_of(count), say(count); }
    int main(void) { printf("%d\n", getpid()); fflush(stdout); serve(); }
    """


class Rounds(Recording):
    def begin(self, *options):
        self.process = self.start(self.compile(ROUNDS), *options)
        self.pid = int(self.process.stdout.readline())

    def ask(self, count):
        self.process.stdin.write(b"%d\n" % count)
        self.assertEqual(self.process.stdout.readline(), b"did %d\n" % count)

    def size_of_events(self):
        """Any query brings the files up to date."""
        self.rows("info", self.raw_directory)
        return (self.raw_files / "events").stat().st_size


class LongRuns(Rounds):
    def run_rounds(self, counts, *options):
        self.record(self.compile(ROUNDS), *options, input=" ".join(map(str, counts)).encode())

    def test_no_timeline_keeps_totals_and_output_in_constant_space(self):
        self.begin("--no-timeline")
        self.ask(1)
        size = self.size_of_events()
        self.ask(1000000)
        self.assertEqual(self.size_of_events(), size)
        self.process.communicate()
        self.assertEqual(self.counts(),
                         {"main": 1, "serve": 1, "round_of": 2, "say": 2, "leaf": 1000001})
        self.assertEqual(self.stack_of("did 1"), ["main", "serve", "say"])
        self.assertEqual(len(self.info()["thread_list"]), 1)

    def test_min_duration_thins_the_timeline_and_not_the_totals(self):
        self.run_rounds([50000], "--min-duration", "10s")
        self.assertEqual(self.counts()["leaf"], 50000)
        self.assertLess(len(self.calls("leaf")), 50)
        self.assertEqual(self.stack_of("did 50000"), ["main", "serve", "say"])

    def test_pause_and_resume_from_another_shell(self):
        for options in [], ["--no-timeline"], ["--clock", "coarse"]:
            self.begin("--paused", *options)
            for count, command in (1, ["resume"]), (20, ["pause", self.db]), (300, ["resume"]):
                self.ask(count)
                self.tracetui(*command)
            self.ask(4000)
            self.process.communicate()
            self.assertEqual(self.counts()["leaf"], 4020)
            self.assertEqual(self.stack_of("did 300")[-3:], ["main", "serve", "say"])
            self.assertEqual(bool(self.gaps()), "--no-timeline" not in options)
        self.assertIn("no trace is being recorded", self.refusal("pause"))

    @on_each_python
    def test_start_at_a_function(self):
        self.compare(self.script("""
            def step(number): print(number)
            def begin(why): step(2)
            def main(): step(1); begin("now"); step(3)
            main()
            """), "--start-at", "begin", "--args")
        self.assertEqual(self.counts()["step"], 2)
        self.assertEqual(self.call("begin")["args"], {"why": "'now'"})
        self.assertEqual(self.stack_of("2"), ["<module>", "main", "begin", "step"])
        self.assertEqual(self.stack_of("1"), ["<module>", "main", "step"])

    def test_last_keeps_the_end_with_its_stack(self):
        self.begin("--last", "256K")
        for count in 11, 2000000, 33:
            self.ask(count)
        self.assertLessEqual(self.size_of_events(), 256 << 10)
        self.process.communicate()
        self.assertEqual(self.raw("stdout"), b"did 2000000\ndid 33\n")
        self.assertEqual(self.stack_of("did 33"), ["main", "serve", "say"])
        self.assertEqual(self.callers("leaf"), {"round_of"})
        self.assertTrue(20000 < self.counts()["leaf"] < 33000 and self.gaps())

    @on_each_python
    def test_last_drops_output_that_waited_in_a_buffer(self):
        done = self.record(self.script("""
            def leaf(): pass
            def step(number):
                for _ in range(10): leaf()
                if number % 500 == 0: print(f"step {number} of a run that goes on and on")
            def finish(): print("the end")
            for number in range(20001): step(number)
            finish()
            """), "--last", "64K")
        kept = self.raw("stdout")
        self.assertTrue(done.stdout.endswith(kept) and len(kept) < 200, kept)
        self.assertEqual(self.stack_of("step 20000 of a run that goes on and on"),
                         ["<module>", "step"])
        self.assertEqual(self.stack_of("the end"), ["<module>", "finish"])
        self.assertTrue(2000 < self.counts()["leaf"] < 8200)
        dropped = len(done.stdout) - len(kept)
        self.assertEqual(self.notices(self.db),
                         {"bytes of earlier output that --last dropped": dropped})

    def test_last_keeps_one_stretch_though_early_values_were_held(self):
        self.record(self.script("""
            def early(text): spin(20000)
            def leaf(): pass
            def spin(count):
                for _ in range(count): leaf()
            early("some text that is long enough")
            spin(100000)
            """), "--last", "256K", "--args")
        self.assertEqual((self.calls("early"), self.notices(self.db)), ([], {}))

    def test_no_timeline_spans_the_whole_run(self):
        self.record(self.script("""
            import time
            time.sleep(0.05); print("once"); time.sleep(0.05)
            """), "--no-timeline")
        (line,) = self.rows("output", self.db)
        self.assertGreaterEqual(line["time_ns"], 50e6)
        self.assertGreaterEqual(self.info()["duration_ns"], line["time_ns"] + 49e6)

    def test_wrong_options_are_refused(self):
        for options in (["--clock", "sun"], ["--last", "9"], ["--min-duration", "5"],
                        ["--no-timeline", "--args"], ["--cpu-time", "--clock", "coarse"]):
            self.assertIn(options[0], self.record(["true"], *options, status=2).stderr.decode())


class Endings(Rounds):
    def open_calls(self):
        return [call["function"] for call in self.calls() if call["unfinished"]]

    @on_each_python
    def test_a_traceback_leads_to_the_call_that_raised(self):
        self.compare(self.script("""
            import atexit, sys, threading
            def caught(): raise KeyError(1)
            def tidy():
                try: caught()
                except KeyError: pass
            def divide(): 1 / 0
            def work():
                try: caught()
                except KeyError: pass
                raise ValueError("in a thread")
            def main():
                thread = threading.Thread(target=work); thread.start(); thread.join()
                try: divide()
                finally: tidy()
            atexit.register(print, "later", file=sys.stderr)
            main()
            """))
        self.assertEqual(self.stack_of("ZeroDivisionError: division by zero"),
                         ["<module>", "main", "divide"])
        self.assertEqual(self.stack_of("ValueError: in a thread"), ["work"])
        self.assertIsNone(self.printers()["later"])

    def test_a_crash_loses_nothing(self):
        program = self.compile(r"""
            #include <signal.h>
            #include <stdio.h>
            #include <unistd.h>
            void leaf(void) {}
            void perish(char how) {
                fputs("last words\n", stderr);
                puts("never flushed");
                if (how == 'k') kill(getpid(), SIGKILL);
                if (how == 's') *(volatile int *)0 = 1;
                _exit(5);
            }
            int main(int count, char **words) {
                for (int i = 0; i < 70000; i++) leaf();
                perish(*words[1]);
            }""")
        for how, ending in ("k", "SIGKILL"), ("s", "SIGSEGV"), ("e", "5"):
            self.compare(program + [how])
            self.assertEqual((self.counts()["leaf"], self.open_calls(), self.info()["exit"]),
                             (70000, ["main", "perish"], ending))
            self.assertEqual(list(self.printers().items()),
                             [("last words", "perish"), ("[not flushed by program]", "perish"),
                              ("never flushed", "perish")])
            self.assertEqual(
                self.notices(self.db)["bytes of output that the program never flushed"], 14)
        self.compare(program + ["k"], "--no-timeline")
        self.assertEqual(self.counts(), {"main": 1, "leaf": 70000, "perish": 1})

    def test_a_signal_to_the_recorder_goes_to_the_program(self):
        self.begin()
        self.ask(5)
        self.process.terminate()
        self.assertEqual(self.process.wait(), -signal.SIGTERM)
        self.assertEqual((self.info()["exit"], self.open_calls()[:2]),
                         ("SIGTERM", ["main", "serve"]))

    def test_what_a_killed_recorder_left_is_loaded(self):
        self.begin()
        self.ask(5)
        self.process.kill()
        self.process.wait()
        self.ask(100000)
        self.assertIn("another run's recording", self.record(["true"], status=1).stderr.decode())
        self.tracetui("load", self.raw_directory, "-o", self.db)
        self.assertEqual((self.counts()["leaf"], self.open_calls()[:2]),
                         (100005, ["main", "serve"]))
        self.assertEqual(self.stack_of("did 100000"), ["main", "serve", "say"])

    def test_a_program_that_outlives_its_recorder_starts_others_cleanly(self):
        process = self.start(["sh", "-c", "echo up; read line; /bin/echo still"])
        process.stdout.readline()
        process.kill()
        process.wait()
        self.assertEqual(process.communicate(b"\n"), (b"still\n", b""))

    def test_a_damaged_recording_is_loaded_or_refused(self):
        self.begin("--cpu-time")
        self.ask(50)
        self.ask(3000)
        self.size_of_events()
        generator = random.Random(3)
        for attempt in range(60):
            copy = shutil.copytree(self.raw_files, self.dir / f"copy-{attempt}", symlinks=True)
            path = copy / generator.choice(["events", "events", "notes", "control"])
            data = bytearray(path.read_bytes())
            for _ in range(8):
                data[generator.randrange(min(len(data), 700))] = generator.randrange(256)
            path.write_bytes(data[:generator.choice([len(data), generator.randrange(len(data))])])
            done = self.tracetui("load", copy, "-f", "-o", "copy.db", status=None)
            self.assertIn(done.returncode, (0, 1), done.stderr)
            self.assertTrue(done.stderr.startswith(b"tracetui: "), done.stderr)
            self.assertNotIn(b"runtime error", done.stderr)

    def test_limits_that_the_program_sets_cost_nothing(self):
        for limit in resource.RLIMIT_FSIZE, resource.RLIMIT_NOFILE, resource.RLIMIT_AS:
            self.record(self.compile(r"""
                #include <stdio.h>
                #include <sys/resource.h>
                void leaf(void) {}
                void work(void) { for (int i = 0; i < 100000; i++) leaf(); }
                void end(void) { puts("end"); }
                int main(void) {
                    struct rlimit old;
                    getrlimit(LIMIT, &old);
                    work();
                    setrlimit(LIMIT, &(struct rlimit){0, old.rlim_max});
                    work();
                    setrlimit(LIMIT, &old);
                    work();
                    end();
                }""", f"-DLIMIT={limit}"))
            self.assertEqual(self.stack_of("end"), ["main", "end"])
            self.assertEqual((self.counts()["main"], self.counts()["work"]), (1, 3))
            self.assertEqual((self.counts()["leaf"], self.notices(self.db)), (300000, {}))

    def test_a_program_that_cannot_run_or_be_traced_gets_advice(self):
        self.assertIn(b"No such file", self.record(["./absent"], status=127).stderr)
        self.assertIn(b"denied", self.record([self.write("text", "")], status=126).stderr)
        self.assertEqual(os.listdir(self.dir), ["text"])
        self.assertIn(b"--include", self.record(["echo", "hello"]).stderr)
        self.assertEqual(self.raw("stdout"), b"hello\n")
        self.record(["true"])

    def test_a_closed_pipe_is_seen_at_once_and_survivors_are_told_of(self):
        process = self.start(["sh", "-c", "exec 3<&0; cat <&3 >/dev/null 2>&1 & "
                              "echo $$; exec >&-; kill -STOP $$"])
        pid = int(process.stdout.readall())
        self.wait_until(lambda: ") T " in pathlib.Path(f"/proc/{pid}/stat").read_text())
        os.kill(pid, signal.SIGCONT)
        self.assertIn(b"processes that outlived the program", process.stderr.readall())
