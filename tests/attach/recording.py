"""`record --pid`."""
import os
import shutil
import signal
import subprocess

from harness import TRACETUI
from recorder import on_each_python
from targets import NOBODY, PATIENCE, Attaching, status_of, tracers_of

SERVICE = r"""
    #include <fcntl.h>
    #include <pthread.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/epoll.h>
    #include <sys/ptrace.h>
    #include <sys/wait.h>
    #include <time.h>
    #include <unistd.h>
    _Atomic long count;
    void crunch(void) {
        for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
            for (int i = 0; i < 1000000; i++)
                count++; /* the slow line */
    }
    void reply(const char *text) { puts(text); }
    void *idle(void *none) { pause(); return none; }
    void *execute(void *none) { execlp("echo", "echo", "executed", NULL); return none; }
    void on_signal(int number) { count++; }
    int debugs(void) {
        int status;
        if (!fork()) _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) ? 1 : 0);
        return wait(&status) > 0 && !status;
    }
    int main(void) {
        setlinebuf(stdout);
        signal(SIGRTMIN, on_signal);
        pthread_create(&(pthread_t){0}, NULL, idle, NULL);
        reply("ready");
        for (char line[99]; fgets(line, sizeof line, stdin);) {
            if (*line == '!') system(line + 1);
            else if (*line == 'c') crunch(), reply("crunched");
            else if (*line == 'o') open("missing.conf", O_RDONLY), reply("opened");
            else if (*line == 'x') pthread_create(&(pthread_t){0}, NULL, execute, NULL);
            else if (*line == 'd') reply(debugs() ? "debugged" : "refused");
            else if (*line == 'n') printf("%ld\n", count);
            else if (*line == 's') *(volatile int *)8 = 1;
            else reply("here");
        }
        reply("done");
        return 7;
    }
"""


class Watching(Attaching):
    def service(self, **how):
        return self.begin(*self.compile(SERVICE, instrument=False), **how)

    def watch(self, pid, *options, tracetui=(TRACETUI,), **how):
        recorder = self.spawn(*tracetui, "record", "--pid", pid, "--force", "-o", self.db, *options,
                              stderr=subprocess.PIPE, **how)
        while "watching process" not in (line := recorder.stderr.readline()):
            self.assertTrue(line)
        return recorder

    def stop(self, recorder):
        recorder.send_signal(signal.SIGINT)
        return self.finish(recorder)

    def finish(self, recorder):
        said = recorder.communicate(timeout=PATIENCE)[1]
        self.assertEqual(recorder.returncode, 0, said)
        return said

    def events(self):
        return [(row["operation"], row["target"], row["error"])
                for row in self.rows("system", self.db)]


class Records(Watching):
    def test_stacks_output_events_and_children(self):
        process = self.service()
        recorder = self.watch(process.pid)
        lines = "c", "o", "!echo child; exit 3", ""
        self.assertEqual([self.ask(process, line) for line in lines],
                         ["crunched", "opened", "child", "here"])
        self.stop(recorder)
        self.assertEqual(tracers_of(process.pid), {0})
        self.assert_ends_as_usual(process)
        self.assertEqual(self.raw("stdout"), b"crunched\nopened\nchild\nhere\n")
        self.assertEqual(self.stack_of("opened"), ["main", "reply"])
        self.assertLessEqual({"crunch", "idle", "[waiting in pause for a signal]"},
                             set(self.top(self.db)))
        self.assertIn(("open", str(self.dir / "missing.conf"), "ENOENT"), self.events())
        self.assertIn("exit 3", [error for _, _, error in self.events()])
        slow = [row for row in self.rows("lines", self.db) if "the slow line" in row["text"]
                or "i < 1000000" in row["text"]]
        self.assertGreater(sum(row["self_ns"] for row in slow), 0)
        self.assertEqual({row["hits"] for row in slow}, {None})
        self.assertIn("only samples", self.refusal("coverage", self.db))

    def test_a_child_that_was_there_and_a_program_that_is_deleted(self):
        program, = self.compile(SERVICE, instrument=False)
        process = self.begin("sh", "-c", f"{program}; exit $?")
        os.remove(program)
        recorder = self.watch(process.pid)
        self.assert_ends_as_usual(process)
        self.assertIn("ended meanwhile, with status 7", self.finish(recorder))
        self.assertEqual(self.stack_of("done"), ["main", "reply"])
        self.assertEqual(self.info()["exit"], "7")

    def test_it_is_live_and_ends_with_its_time(self):
        process = self.service()
        recorder = self.watch(process.pid)
        self.ask(process)
        self.wait_until(lambda: self.printers() == {"here": "reply"})
        self.wait_until(lambda: "idle" in self.top(self.db))
        self.stop(recorder)
        self.finish(self.watch(process.pid, "--for", "100ms"))
        self.assertGreaterEqual(self.info()["duration_ns"], 100e6)
        self.assert_ends_as_usual(process)

    def test_signals_and_a_crash(self):
        process = self.service()
        recorder = self.watch(process.pid)
        os.kill(process.pid, signal.SIGRTMIN)
        self.wait_until(lambda: self.ask(process, "n") == "1")
        self.ask(process, "s")
        self.assertIn("SIGSEGV", self.finish(recorder))
        self.assertEqual(process.wait(), -signal.SIGSEGV)
        self.assertIn("signal", [event[0] for event in self.events()])
        self.assertEqual([row["function"] for row in self.rows("stack", self.db, "--end")
                          if row["signal"] == "SIGSEGV"], ["main"])

    def test_the_end_has_the_deadlock_both_live_and_afterwards(self):
        process = self.begin(*self.build("waits.c"), "debit", "credit", "spinner")
        recorder = self.watch(process.pid)

        def has_all():
            done = self.tracetui("stack", self.db, "--end")
            return all(word in done.stdout + done.stderr for word in (b"deadlock", b"step"))
        self.wait_until(has_all)
        self.stop(recorder)
        self.assertTrue(has_all())
        self.assert_ends_as_usual(process)

    def test_a_thread_executes_another_program(self):
        process = self.service()
        recorder = self.watch(process.pid)
        self.assertEqual(self.ask(process, "x"), "executed")
        self.finish(recorder)
        self.assertEqual((process.wait(), self.raw("stdout")), (0, b"executed\n"))

    @on_each_python
    def test_lines_have_the_stack_of_their_own_language(self):
        process = self.begin(*self.script("""
            import sys
            def greet(text):
                print(text, flush=True)
            greet("ready")
            for line in sys.stdin:
                greet("here")
            print("done")
            sys.exit(7)
        """))
        recorder = self.watch(process.pid)
        self.ask(process)
        self.stop(recorder)
        self.assertEqual(self.stack_of("here"), ["<module>", "greet"])
        self.assert_ends_as_usual(process)

    def test_another_tracer_leaves_the_waiting_stacks(self):
        process = self.service()
        tracer = self.spawn(self.need_program("strace"), "-qfo", "/dev/null", "-p", process.pid)
        self.wait_until(lambda: tracers_of(process.pid) == {tracer.pid})
        recorder = self.watch(process.pid)
        self.wait_until(lambda: "idle" in self.top(self.db))
        self.assertIn("already traced by", self.stop(recorder))

    def test_refusals_leave_no_files(self):
        tracetui, process = self.as_nobody(), self.service()
        self.assertIn(b"another user", self.run_program(tracetui, "record", "--pid", process.pid,
                                                        status=1, **NOBODY).stderr)
        self.assertEqual(list(self.dir.glob("trace.db*")), [])
        for words in (["--for", "1s", "true"], ["--pid", process.pid, "true"], [],
                      ["--pid", process.pid, "--args"], ["--pid", process.pid, "--for", "5"]):
            self.refusal("record", *words, status=2)


class Harm(Watching):
    def test_delicate_calls_are_not_spoiled(self):
        process = self.begin(*self.build("delicate.c"))
        for end in signal.SIGINT, signal.SIGKILL, signal.SIGTERM:
            recorder = self.watch(process.pid, "--sample", 1000)
            self.assertEqual([self.ask(process) for _ in range(2)], ["well"] * 2)
            os.killpg(recorder.pid, end)
            recorder.wait()
            self.wait_until(lambda: tracers_of(process.pid) == {0})
            self.assertEqual(self.ask(process), "well")
            shutil.rmtree(self.raw_directory, ignore_errors=True)
        self.assert_ends_as_usual(process)

    def test_no_signal_is_lost_even_if_the_watcher_is_killed(self):
        process = self.service()
        recorder = self.watch(process.pid)
        watcher = int(status_of(tracers_of(process.pid).pop())["Tgid"])
        for sent in range(600):
            os.kill(process.pid, signal.SIGRTMIN)
            if sent == 400:
                os.kill(watcher, signal.SIGKILL)
        self.assertIn("stopped early", self.finish(recorder))
        self.wait_until(lambda: not int(status_of(process.pid)["ShdPnd"], 16))
        self.assertEqual(self.ask(process, "n"), "600")
        self.assert_ends_as_usual(process)

    def test_job_control_is_kept(self):
        process = self.service()
        recorder = self.watch(process.pid)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        self.wait_until(lambda: any(name.startswith("[stopped") for name in self.top(self.db)))
        self.stop(recorder)
        self.wait_until(lambda: status_of(process.pid)["State"].startswith("T"))
        recorder = self.watch(process.pid)
        process.send_signal(signal.SIGCONT)
        self.assertEqual(self.ask(process), "here")
        self.stop(recorder)
        self.assertEqual(self.raw("stdout"), b"here\n")
        self.assert_ends_as_usual(process)

    def test_children_keep_their_privileges_and_their_own_tracers(self):
        tracetui = self.as_nobody()
        os.chmod(shutil.copy(self.need_program("id"), self.dir), 0o4755)
        process = self.service(**NOBODY)
        if self.ask(process, "!./id -u") != "0":
            self.skipTest("needs a file system that allows set-user-ID")
        recorder = self.watch(process.pid, tracetui=[tracetui], **NOBODY)
        self.assertEqual([self.ask(process, line) for line in ("!./id -u", "d", "")],
                         ["0", "debugged", "here"])
        self.assertRegex(self.stop(recorder), "(?s)gain privileges.*tracer of their own")
        self.assertEqual(self.stack_of("here"), ["main", "reply"])

    def test_a_leak_checker_can_still_stop_its_threads(self):
        program = self.compile(SERVICE, "-fsanitize=leak", instrument=False)
        process = self.begin(*program, env={"ASAN_OPTIONS": "", "LSAN_OPTIONS": ""})
        recorder = self.watch(process.pid)
        self.assert_ends_as_usual(process)
        self.finish(recorder)
