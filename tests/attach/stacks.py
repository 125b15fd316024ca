"""`stack --pid` on native programs."""
import fcntl
import json
import os
import re
import shutil
import signal
import socket
import textwrap
import types

from targets import NOBODY, Attaching, line_of, status_of, tracers_of


class Looking(Attaching):
    def threads(self, pid):
        """The rows of each thread, by its name."""
        threads = {}
        for row in self.rows("stack", "--pid", pid):
            threads.setdefault(row["thread"].rpartition(" ")[0], []).append(row)
        return threads

    def settled(self, process, **waits):
        """The threads, once each that is named waits for something that holds the given text."""
        def look():
            threads = self.threads(process.pid)
            said = {name: f"{rows[0]['system_call']} {rows[0]['waits_for']}"
                    for name, rows in threads.items()}
            return all(name in said and waits[name] in said[name] for name in waits) and threads
        return self.wait_until(look)

    def shown(self, process, pattern):
        return self.wait_until(
            lambda: re.search(pattern, self.text("stack", "--pid", process.pid))).string

    def assert_calls(self, rows, *functions):
        self.assertEqual([row["function"] for row in rows if row["function"] in functions],
                         list(functions))
        self.assertIsNone(rows[0]["cut"])


class Waits(Looking):
    def test_a_deadlock_names_its_mutexes_holders_and_lines(self):
        for flags in ["-O0"], ["-O2"], ["-O2", "-static"], ["-O2", "-no-pie", "-gdwarf-4"]:
            with self.subTest(flags):
                process = self.begin(*self.build("waits.c", *flags), "debit", "credit", "joiner")
                threads = self.settled(process, debit="mutex", credit="mutex", joiner="end")
                debit, credit, joiner = (threads[name][0] for name in ("debit", "credit", "joiner"))
                self.assertEqual(debit["waits_for"],
                                 f"mutex ledger, held by thread {credit['tid']}")
                found = [(row["holder"], row["deadlock"]) for row in (debit, credit, joiner)]
                self.assertEqual(found,
                                 [(credit["tid"], 1), (debit["tid"], 1), (debit["tid"], None)])
                self.assert_calls(threads["debit"], "play", "debit")
                frame, = (row for row in threads["debit"] if row["function"] == "debit")
                self.assertEqual((frame["at_file"], frame["at_line"]),
                                 (str(self.dir / "waits.c"), line_of("waits.c", "debit waits")))
                self.assertRegex(self.text("stack", "--pid", process.pid),
                                 r"^deadlock: thread \d+ waits in futex for mutex ledger")
                self.assert_ends_as_usual(process)

    def test_a_stripped_static_program_has_its_deadlock_found(self):
        process = self.begin(*self.build("waits.c", "-O2", "-static", "-s"), "twice")
        twice = self.settled(process, twice="held by itself")["twice"]
        self.assertEqual((twice[0]["deadlock"], twice[0]["cut"]), (1, None))

    def test_a_wait_with_a_timeout_is_no_deadlock(self):
        process = self.begin(*self.build("waits.c"), "debit", "patient")
        threads = self.settled(process, debit="held by", patient="held by")
        self.assertEqual({rows[0]["deadlock"] for rows in threads.values()}, {None})

    def test_locks_peers_and_files_are_named(self):
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        port = server.getsockname()[1]
        fcntl.flock(self.enterContext(self.write("lock", "").open()), fcntl.LOCK_EX)
        waits = {"writer": "pause", "reader": "futex rwlock table, held by thread",
                 "idle": "futex condition variable work", "counted": "futex semaphore slots",
                 "client": f"read a socket to 127.0.0.1:{port}",
                 "locker": f"flock a lock on {self.dir}/lock, held by process {os.getpid()}"}
        process = self.begin(*self.build("waits.c"), *waits, env={"PORT": str(port)})
        threads = self.settled(process, **waits, waits=f"from process {os.getpid()}")
        self.assertEqual(threads["reader"][0]["holder"], threads["writer"][0]["tid"])
        self.assert_ends_as_usual(process)

    def test_a_deadlock_may_pass_through_a_child_and_a_pipe(self):
        process = self.spawn(*self.build("waits.c"), "parent", env={"ALONE": "1"})
        self.wait_until(lambda: status_of(process.pid)["Name"] == "parent")
        text = self.shown(process, "deadlock")
        self.assertRegex(text, rf"waits in wait4 for child (\d+) \(parent\); process \1 waits in "
                               rf"write for pipe:\S+ to process {process.pid}")

    def test_threads_with_one_stack_are_shown_together(self):
        process = self.begin(*self.build("waits.c"), *["idle"] * 50)
        text = self.shown(process, r"50 threads.*condition variable work")
        self.assertEqual(text.count("  idle  (waits.c:"), 1)
        self.assertEqual({row["tid"] for row in self.rows("stack", "--pid", process.pid, "--thread",
                                                          "wai*")}, {process.pid})


class Frames(Looking):
    def test_a_timed_wait_is_read_without_waking_it(self):
        process = self.begin(*self.build("waits.c", "-O0"), "events", "roomy")
        tid = self.settled(process, events="epoll_wait", roomy="epoll_wait")["events"][0]["tid"]
        before = status_of(tid)["voluntary_ctxt_switches"]
        threads = self.threads(process.pid)
        self.assertEqual(status_of(tid)["voluntary_ctxt_switches"], before)
        self.assert_calls(threads["events"], "play", "events", "epoll_wait")
        self.assert_ends_as_usual(process)

    def test_running_inlined_and_signal_frames(self):
        process = self.begin(*self.build("waits.c", "-O2"), "spinner", "handling")
        threads = self.wait_until(lambda: "step" in str(threads := self.settled(
            process, handling="pause", spinner="")) and threads)
        self.assertEqual([(row["function"], row["state"]) for row in threads["spinner"][-2:]],
                         [("spinner", "running"), ("step", "running")])
        self.assertEqual(threads["spinner"][-2]["at_line"], line_of("waits.c", "spinner steps"))
        self.assert_calls(threads["handling"], "play", "handling", "on_signal", "pause")
        self.assertEqual(tracers_of(process.pid), {0})
        self.assert_ends_as_usual(process)

    def test_the_keys_are_those_of_a_recorded_stack(self):
        self.record(["echo", "hello"])
        recorded = self.rows("stack", self.db, "--line", 1)[0]
        process = self.begin(*self.build("waits.c"))
        self.assertLessEqual(set(recorded), set(self.rows("stack", "--pid", process.pid)[0]))

    def test_a_replaced_program_and_a_deleted_library(self):
        tracetui = self.as_nobody()
        library = shutil.copy(self.run_program("cc", "-print-file-name=libc.so.6").stdout.strip()
                              .decode(), self.dir)
        program, = self.build("waits.c")
        process = self.begin(program, "idle", env={"LD_LIBRARY_PATH": str(self.dir)}, **NOBODY)
        self.settled(process, idle="work")
        os.remove(library)
        os.remove(program)
        shutil.copy("/bin/true", program)
        done = self.run_program(tracetui, "stack", "--pid", process.pid, "--thread", "idle",
                                "--format", "json", **NOBODY)
        self.assert_calls(json.loads(done.stdout), "play", "idle", "pthread_cond_wait")

    def test_another_namespace(self):
        unshare = [self.need_program("unshare"), "--mount", "--pid", "--fork"]
        if self.run_program(*unshare, "true", status=None).returncode:
            self.skipTest("needs namespaces")
        self.build("waits.c")
        (self.dir / "inside").mkdir()
        process = self.begin(*unshare, "sh", "-c", "mount -t tmpfs none inside && mv waits inside"
                             " && exec inside/waits debit credit")
        with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
            inner = types.SimpleNamespace(pid=int(children.read()))
        threads = self.settled(inner, debit="held by", credit="held by")
        self.assertEqual(threads["debit"][0]["holder"], threads["credit"][0]["tid"])
        self.assert_calls(threads["debit"], "play", "debit")
        self.assert_ends_as_usual(process)

    def test_go_has_its_goroutines_and_stripped_its_threads(self):
        self.write("hung.go", textwrap.dedent("""\
            package main
            import ("fmt"; "io"; "os")
            func starve(never chan int) { <-never }
            func main() {
                go starve(make(chan int))
                fmt.Println("ready")
                io.ReadAll(os.Stdin)
                fmt.Println("done")
                os.Exit(7)
            }"""))
        parked = r"chan receive\n(  .*\n)*  main.starve  .hung.go:3"
        for flags, wanted in ("", parked), ("-s -w", ""):
            self.run_program(self.need_program("go"), "build", "-ldflags", flags, "hung.go")
            process = self.begin("./hung")
            self.shown(process, r"waiting in read for pipe.*\n(  .*\n)*  main.main  .hung.go:7")
            self.shown(process, wanted)
            self.assertEqual("stripped" in self.refusal("stack", "--pid", process.pid, status=0),
                             bool(flags))
            self.assert_ends_as_usual(process)

    def test_rust_and_cpp_have_their_names_and_lines(self):
        self.write("hung.rs", """fn hold() { println!("ready");
                                             std::io::stdin().read_line(&mut String::new()).ok(); }
                                 fn main() { hold() }""")
        self.run_program(self.need_program("rustc"), "-g", "-O", "hung.rs")
        self.shown(self.begin("./hung"), r"hung::hold  .hung.rs:2")
        program = self.compile("""#include <iostream>
            namespace shop { struct Till { void hold() { std::cout << "ready" << std::endl;
                                                         std::cin.get(); } }; }
            int main() { shop::Till().hold(); }""", "-O2", name="till.cc", compiler="c++",
                               instrument=False)
        self.shown(self.begin(*program), r"shop::Till::hold  .till.cc:3")

    def test_other_runtimes_get_native_frames_and_a_word(self):
        process = self.begin(self.need_program("perl"), "-e", '$| = 1; print "ready\n"; <STDIN>')
        done = self.tracetui("stack", "--pid", process.pid)
        self.assertRegex(done.stderr, b"some frames are missing.*Perl")
        self.assertIn(b"perl_run", done.stdout)


class States(Looking):
    def test_a_stopped_process_stays_stopped(self):
        process = self.begin(*self.build("waits.c", "-O0"), "spinner", "idle")
        self.settled(process, idle="work", spinner="")
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        threads = self.threads(process.pid)
        self.assertEqual(threads["spinner"][0]["state"], "stopped")
        self.assert_calls(threads["spinner"], "play")
        self.wait_until(lambda: status_of(threads["spinner"][0]["tid"])["State"].startswith("T"))
        process.send_signal(signal.SIGCONT)
        self.assert_ends_as_usual(process)

    def test_an_uninterruptible_thread_and_a_main_thread_that_has_ended(self):
        process = self.begin(*self.build("waits.c", "-O2"), "spawner", env={"MAIN_LEAVES": "1"})
        self.wait_until(lambda: status_of(process.pid)["State"].startswith("Z"))
        spawner = self.settled(process, spawner="vfork")["spawner"]
        self.assertEqual(spawner[0]["state"], "uninterruptible")
        self.assert_calls(spawner, "play", "spawner")
        self.assertIn(f"is a thread of process {process.pid}",
                      self.refusal("stack", "--pid", spawner[0]["tid"], status=0))
        self.assert_ends_as_usual(process)

    def test_delicate_calls_are_not_spoiled(self):
        process = self.begin(*self.build("delicate.c", "-O0"))
        for _ in range(40):
            self.tracetui("stack", "--pid", process.pid)
        self.assertEqual(self.ask(process), "well")
        self.wait_until(lambda: tracers_of(process.pid) == {0})
        self.assert_ends_as_usual(process)


class Refusals(Looking):
    def test_what_is_no_process(self):
        process = self.spawn("true")
        self.wait_until(lambda: status_of(process.pid)["State"].startswith("Z"))
        self.assertIn("has ended", self.refusal("stack", "--pid", process.pid))
        process.wait()
        self.assertIn("there is no process", self.refusal("stack", "--pid", process.pid))
        for words in ["0"], ["-1"], ["12x"], ["99999999999"], ["7", "a.db"], ["7", "--end"]:
            self.assertIn("--pid", self.refusal("stack", "--pid", *words, status=2))

    def test_another_user_and_a_process_that_is_not_dumpable(self):
        tracetui, program = self.as_nobody(), self.build("waits.c")
        for cause, how in ("another user", {}), ("not dumpable", {"env": {"HIDE": "1"}, **NOBODY}):
            process = self.begin(*program, **how)
            done = self.run_program(tracetui, "stack", "--pid", process.pid, status=1, **NOBODY)
            self.assertRegex(done.stderr.decode(), rf"^tracetui: .*{cause}.*root\n$")
            self.assertIn(f"thread {process.pid} (waits)", done.stdout.decode())

    def test_another_tracer_leaves_the_blocked_threads(self):
        process = self.begin(*self.build("waits.c"), "idle", "spinner")
        tracer = self.spawn(self.need_program("strace"), "-qfo", "/dev/null", "-p", process.pid)
        self.wait_until(lambda: tracers_of(process.pid) == {tracer.pid})
        self.wait_until(lambda: b"  idle  " in self.tracetui("stack", "--pid", process.pid,
                                                             status=None).stdout)
        threads = self.settled(process, idle="work", spinner="")
        self.assert_calls(threads["idle"], "play", "idle")
        self.assertEqual([row["function"] for row in threads["spinner"]], [None])
        self.assertIn(f"traced by {tracer.pid} (strace)",
                      self.refusal("stack", "--pid", process.pid, status=0))
