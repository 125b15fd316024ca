"""Crashes, and the signals that a program receives. tests/harm checks that neither changes it."""
import os
import pathlib
import platform
import re
import resource
import signal
import sys

sys.path += [str(pathlib.Path(__file__).resolve().parent.parent / "ruby")]
import recorder  # noqa: E402
import rubies  # noqa: E402

PRELUDE = """\
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>
int *volatile nothing;
void handle(int number, void (*handler)(int), int flags)
{ sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL); }
void guilty(void)
{
    nothing[2] = 1; /* fault */
}
"""
IN_THREAD = """
void *worker(void *unused) { %s; return unused; }
int main(void) { pthread_t t; %s; pthread_create(&t, 0, worker, 0); for (;;) pause(); }
"""
RECURSION = """
int descend(int depth) { volatile char room[200] = {depth}; return descend(depth + 1) + room[0]; }
"""


class Crashing(recorder.Recording):
    flags = ()
    instrument = False

    def setUp(self):
        super().setUp()
        if platform.machine() != "x86_64":
            self.skipTest("crashes are recorded on x86-64 only")
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))

    def build(self, source, *flags):
        self.source = PRELUDE + source
        return self.compile(self.source, *self.flags, *flags, instrument=self.instrument)

    def line_of(self, mark):
        return self.source[:self.source.index(f"/* {mark} */")].count("\n") + 1

    def signals(self):
        return [row for row in self.rows("system", self.db, "--kind", "signal")
                if row["operation"] != "kill"]

    def crashed_stack(self):
        """Up to the frame that got the signal, which is the only one to have any."""
        rows = self.rows("stack", self.db, "--end", "--limit", 100000)
        (last,) = [i for i, row in enumerate(rows) if row["signal"]]
        return rows[:last + 1]

    def assert_fault(self, *callers):
        stack = self.crashed_stack()
        self.assertEqual([row["function"] for row in stack], [*callers, "guilty"])
        self.assertEqual((stack[-1]["signal"], stack[-1]["at_line"]),
                         ("SIGSEGV", self.line_of("fault")))
        (crash,) = [row for row in self.signals() if row["operation"] == "crash"]
        self.assertEqual((crash["target"], crash["error"], crash["detail"]),
                         ("SIGSEGV", "SIGSEGV", "unmapped address 0x8"))


class Native(Crashing):
    def test_a_fault_is_reported_with_its_line(self):
        program = self.build("int main(void) { guilty(); /* call */ }")
        said = self.record(program, status=-signal.SIGSEGV).stderr.decode()
        self.assert_fault("main")
        self.assertRegex(said, r"program \(pid \d+\) crashed with SIGSEGV: unmapped address 0x8\n"
                         rf".* guilty at program.c:{self.line_of('fault')}\n"
                         rf".* main at program.c:{self.line_of('call')}\n")
        self.assertNotIn("build", said)

    def test_in_a_thread(self):
        said = self.record(self.build(IN_THREAD % ("guilty()", "")), status=-signal.SIGSEGV).stderr
        self.assert_fault("worker")
        self.assertIn(b"SIGSEGV in thread", said)

    def test_a_handler_that_reports_leaves_the_crash_at_the_fault(self):
        for handler, flags, status in (
                ("signal(n, SIG_DFL); raise(n)", "0", -signal.SIGSEGV),
                ("signal(n, SIG_DFL); raise(n)", "SA_NODEFER", -signal.SIGSEGV),
                ("signal(n, SIG_DFL); kill(getpid(), n); pause()", "0", -signal.SIGSEGV),
                ("", "SA_RESETHAND", -signal.SIGSEGV),
                ("abort()", "SA_ONSTACK", -signal.SIGABRT),
                ("_exit(3)", "0", 3),
                ("exit(4)", "0", 4)):
            with self.subTest(handler):
                self.record(self.build(f"void report(int n) {{ {handler}; }}" + IN_THREAD % (
                    "guilty()", f"handle(SIGSEGV, report, {flags})")), status=status)
                self.assert_fault("worker")

    def test_a_fault_that_is_survived_is_no_crash(self):
        program = self.build("""
            sigjmp_buf escape;
            void recover(int number) { siglongjmp(escape, 1); }
            void give_up(void) { abort(); }
            int main(int count) {
                handle(SIGSEGV, recover, 0);
                if (!sigsetjmp(escape, 1)) guilty();
                if (count > 1) give_up();
            }""")
        self.record(program)
        self.assertEqual([(row["operation"], row["target"], row["error"], row["function"])
                          for row in self.signals()], [("signal", "SIGSEGV", None, "guilty")])
        self.record([*program, "abort"], status=-signal.SIGABRT)
        stack = self.crashed_stack()
        self.assertEqual((stack[1]["function"], stack[-1]["signal"]), ("give_up", "SIGABRT"))

    def test_a_failed_assertion(self):
        for setup in ("", "handle(SIGABRT, ignore, 0)"):
            self.record(self.build(f"""
                void ignore(int number) {{}}
                void check(int n) {{ assert(n > 1); /* assertion */ }}
                int main(void) {{ {setup}; check(1); }}"""), status=-signal.SIGABRT)
            stack = self.crashed_stack()
            self.assertEqual((stack[1]["function"], stack[1]["at_line"], stack[-1]["signal"]),
                             ("check", self.line_of("assertion"), "SIGABRT"))

    def test_a_call_through_a_null_pointer(self):
        self.record(self.build("""
            void (*volatile hook)(void);
            void notify(void) { hook(); /* call */
            }
            int main(void) { notify(); }"""), status=-signal.SIGSEGV)
        self.assertEqual([(row["function"], row["at_line"]) for row in self.crashed_stack()],
                         [("main", self.line_of("call") + 2), ("notify", self.line_of("call"))])
        self.assertEqual(self.signals()[0]["detail"], "jump to bad address 0x0")

    def test_a_stack_overflow(self):
        limited = ["prlimit", "--stack=1000000"]
        for root, source in (("main", "int main(void) { descend(0); }"),
                             ("worker", IN_THREAD % ("descend(0)", "")),
                             ("main", "int main(void) { handle(SIGSEGV, exit, 0); descend(0); }")):
            with self.subTest(source):
                self.run_program(*limited, *self.recorder(self.build(RECURSION + source)),
                                 status=-signal.SIGSEGV)
                stack = self.crashed_stack()
                self.assertEqual([stack[0]["function"], stack[1]["function"],
                                  stack[-1]["function"]], [root, "descend", "descend"])
                self.assertRegex(self.signals()[-1]["detail"], "^stack overflow at address 0x")

    def test_a_signal_has_its_sender_and_the_stack_that_it_found(self):
        process = self.start(self.build("""
            void reload(int number) { write(1, "r", 1); }
            void serve(void) { char byte; write(1, "s", 1); read(0, &byte, 1); }
            int main(void) {
                handle(SIGHUP, reload, SA_RESTART);
                printf("%9d", getpid()); fflush(stdout); serve();
            }"""))
        pid = int(process.stdout.read(9))
        for number, awaited in ((signal.SIGHUP, b"s"), (signal.SIGTERM, b"r")):
            self.assertEqual(process.stdout.read(1), awaited)
            # The second goes by way of the recorder.
            os.kill(pid if number == signal.SIGHUP else process.pid, number)
        self.assertEqual(process.wait(), -signal.SIGTERM)
        events = self.signals()
        self.assertEqual([(row["operation"], row["target"], row["error"]) for row in events],
                         [("signal", "SIGHUP", None), ("signal", "SIGTERM", "SIGTERM")])
        for row in events:
            self.assertRegex(row["detail"], rf"^from pid {os.getpid()} \(")
            stack = self.rows("stack", self.db, "--call", row["call_id"])
            self.assertIn("serve", [frame["function"] for frame in stack])

    def test_frequent_signals_are_thinned(self):
        self.record(self.build("""
            void tick(int number) {}
            int main(void) { handle(SIGUSR1, tick, 0); for (int i = 3000; i--;) raise(SIGUSR1); }
            """))
        self.assertTrue(100 <= len(self.signals()) < 1000)
        self.assertIn("came too often", self.text("info", self.db))

    def test_no_system_keeps_only_the_crash(self):
        self.record(self.build("""
            void tick(int number) {}
            int main(void) { handle(SIGUSR1, tick, 0); raise(SIGUSR1); guilty(); }"""),
                    "--no-system", status=-signal.SIGSEGV)
        self.assert_fault("main")
        self.assertEqual(len(self.signals()), 1)


class Instrumented(Native):
    instrument = True


class Static(Native):
    flags = ("-static",)


class Others(Crashing):
    def test_in_a_child(self):
        (program,) = self.build("int main(void) { guilty(); }")
        said = self.record(["sh", "-c", f"{program} | cat; yes | head -1"]).stderr.decode()
        self.assert_fault("main")
        self.assertEqual(re.findall(r"(\w+) \(pid \d+\) (?:crashed|was killed)", said), ["program"])

    def test_as_an_ordinary_user_with_an_optimised_program(self):
        self.source = PRELUDE + "int main(void) { guilty(); return 1; }"
        program = self.compile(self.source, "-O2", instrument=False)
        user = []
        if not os.getuid():
            user = [self.need_program("setpriv"), "--reuid=65534", "--regid=65534",
                    "--clear-groups"]
            self.dir.chmod(0o777)
        self.run_program(*user, *self.recorder(program), status=-signal.SIGSEGV)
        self.assert_fault("main")

    def test_a_child_that_is_killed_is_named(self):
        said = self.record(self.script("""
            import subprocess
            child = subprocess.Popen(["sleep", "600"])
            child.kill()
            child.wait()""")).stderr
        told = self.tracetui("stack", self.db, "--end").stderr
        for words in (said, told):
            self.assertRegex(words.decode(), r"sleep 600 \(pid \d+\) was killed by SIGKILL")

    def test_a_signal_that_is_waited_for(self):
        self.record(self.build("""
            void await_order(sigset_t *set) { int number; sigwait(set, &number); }
            int main(void) {
                sigset_t set; sigemptyset(&set); sigaddset(&set, SIGTERM);
                sigprocmask(SIG_BLOCK, &set, NULL); kill(getpid(), SIGTERM); await_order(&set);
            }"""))
        self.assertEqual([(row["target"], row["error"], row["function"]) for row in self.signals()],
                         [("SIGTERM", None, "await_order")])

    def test_a_sanitizer_reports_as_alone(self):
        program = self.build("int main(void) { guilty(); }", "-fsanitize=address")
        done = self.record(program, status=1)
        self.assertRegex(done.stderr.decode(),
                         r"SEGV on unknown address 0x0+8 [^#]*#0 \S+ in guilty")
        self.assert_fault("main")

    def test_the_core_is_the_same(self):
        gdb = self.need_program("gdb")
        pattern = pathlib.Path("/proc/sys/kernel/core_pattern").read_text().strip()
        if pattern != "core" or resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
            self.skipTest("cores are not written to the current directory")

        def core_of(command, program):
            self.run_program("env", "ASAN_OPTIONS=disable_coredump=0", "prlimit",
                             "--core=100000000:", *command, status=None)
            (core,) = self.dir.glob("core*")
            shown = self.run_program(gdb, "-nx", "-batch", "-ex", "bt", "-ex",
                                     "p $_siginfo.si_code", *program, core).stdout.decode()
            core.unlink()
            return re.findall(r"^#\d+ +(?:\S+ in )?(\S+)|^(\$1.*|Program term.*)", shown, re.M)

        for ending in ("guilty()", "abort()", "__builtin_trap()"):
            program = self.build(IN_THREAD % (ending, ""))
            alone = core_of(program, program)
            self.assertIn(("worker", ""), alone)
            self.assertEqual(core_of(self.recorder(program), program), alone)


class Extensions(Crashing):
    def library(self):
        (path,) = self.build("void entry(void) { guilty(); }", "-shared", "-fPIC")
        return path

    def assert_mixed(self, line):
        stack = self.crashed_stack()
        self.assertEqual([(row["function"], row["at_line"]) for row in stack[-2:]],
                         [("entry", self.line_of("fault") + 2), ("guilty", self.line_of("fault"))])
        self.assertIn(line, [row["at_line"] for row in stack if row["function"].endswith("decode")])
        self.assertNotIn("main", [row["function"] for row in stack])

    @recorder.on_each_python
    def test_python(self):
        python, script = self.script(f"""\
            import ctypes
            def decode(library):
                library.entry()
            decode(ctypes.CDLL("{self.library()}"))""")
        for options in ((), ("-X", "faulthandler")):
            done = self.record([python, *options, script], status=-signal.SIGSEGV)
            self.assertEqual(b"Fatal Python error" in done.stderr, bool(options))
            self.assert_mixed(3)

    def test_ruby(self):
        script = self.write("program.rb", f"""require "fiddle"
            def decode(function)
              function.call
            end
            decode(Fiddle::Function.new(Fiddle.dlopen("{self.library()}")["entry"], [], 0))""")
        ruby = self.need_program((rubies.RUBIES or ["ruby"])[0])
        done = self.record([ruby, script], status=-signal.SIGABRT)
        self.assertIn(b"[BUG] Segmentation fault at 0x0000000000000008", done.stderr)
        self.assert_mixed(3)
