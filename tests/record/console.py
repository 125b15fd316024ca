"""Output is exact, and each piece is on the call that produced it."""
import os
import platform
import pty
import signal
import subprocess

from recorder import Recording, on_each_python
from routes import Routes


class Console(Recording, Routes):
    def assert_lines_name_their_printers(self, count):
        rows = self.rows("output", self.db)
        self.assertEqual(len(rows), count)
        self.assertEqual([row for row in rows if row["text"].split()[0] != row["function"]], [])

    def test_stdio_on_four_threads(self):
        for flags in ["-O0"], ["-O2", "-D_FORTIFY_SOURCE=2"]:
            self.assert_captured(self.record(self.compile(r"""
                #include <pthread.h>
                #include <stdio.h>
                void formatted(int i) { printf("formatted %d\n", i); }
                void put(void) { puts("put"); }
                void block(void) { fwrite("block\n", 2, 3, stdout); }
                void error(int i) { fprintf(stderr, "error %d\n", i); }
                void inlined(void) {
                    flockfile(stdout);
                    for (const char *at = "inlined\n"; *at; at++) putc_unlocked(*at, stdout);
                    funlockfile(stdout);
                }
                void *work(void *unused) {
                    for (int i = 0; i < 1000; i++)
                        formatted(i), put(), block(), error(i), inlined();
                }
                int main(void) {
                    pthread_t threads[4];
                    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, work, NULL);
                    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
                }""", *flags), "-q", "--exclude", "putc_unlocked", "--exclude", "*printf"))
            self.assert_lines_name_their_printers(20000)

    @on_each_python
    def test_a_prompt_does_not_swallow_what_comes_later(self):
        self.record(self.script("""
            import sys
            print("name? ", end="", file=sys.stderr, flush=True)
            print("hi bob", flush=True)
            print("trouble", file=sys.stderr)
            """))
        self.assertEqual([row["text"].strip() for row in self.rows("output", self.db)],
                         ["name?", "hi bob", "trouble"])

    def test_iostreams_in_sync_or_not(self):
        program = self.compile(r"""
            #include <iostream>
            void even(int i) { std::cout << "even " << i << '\n'; }
            void odd(int i) { std::cout << "odd " << std::string(i, 'x') << "\n"; }
            void error() { std::cerr << "error " << 1 << std::endl; }
            int main(int count, char **) {
                std::ios::sync_with_stdio(count == 1);
                for (int i = 0; i < 1500; i += 2) even(i), odd(i + 1);
                error();
            }""", name="streams.cc", compiler="g++")
        for words in [], ["apart"]:
            self.compare(program + words)
            self.assert_lines_name_their_printers(1501)

    def test_descriptors_vectors_and_large_writes(self):
        self.compare(self.compile(r"""
            #include <fcntl.h>
            #include <stdio.h>
            #include <string.h>
            #include <sys/sendfile.h>
            #include <sys/uio.h>
            #include <unistd.h>
            char large[300000];
            void direct(void) { dprintf(1, "direct %d\n", 1); }
            void vector(void) { writev(1, (struct iovec[]){{"vec", 3}, {"", 0}, {"tor\n", 4}}, 3); }
            void copy(void) { write(dup(1), "copy\n", 5); }
            void big(void) { memset(large, 'x', sizeof large - 1); printf("big %s\n", large); }
            void sent(void) { sendfile(1, open("text", O_RDONLY), NULL, 99); }
            void buffered(void) { puts("buffered"); }
            int main(void) {
                buffered(), direct(), vector(), copy(), sent(), big();
                freopen("elsewhere", "w", stdout);
                puts("not for the console");
            }"""), preexec_fn=lambda: self.write("text", "sent\n"))
        self.assert_lines_name_their_printers(6)
        self.assertNotIn(b"not for the console", self.db.read_bytes())

    @on_each_python
    def test_each_way_that_python_writes(self):
        program = self.script(r"""
            import io, os, sys
            def printed(i): print("printed", i, "é")
            def written(): sys.stdout.write("written\n")
            def lines(): sys.stdout.writelines(["lines 1\n", "lines 2\n"])
            def octets(): sys.stdout.flush(); sys.stdout.buffer.write(b"octets\n")
            def error(): print("error", file=sys.stderr)
            def direct(): sys.stdout.flush(); os.write(1, b"direct\n")
            def large(): print("large", "x" * 200000)
            def wrapped(): print("wrapped")
            for i in range(1000):
                printed(i), written()
            lines(), octets(), error(), direct(), large()
            sys.stdout = io.TextIOWrapper(sys.stdout.detach(), encoding="utf-8")
            wrapped()
            """)
        for flags in [], ["-u"]:
            self.compare([self.python, *flags, program[1]])
            self.assert_lines_name_their_printers(2007)

    @on_each_python
    def test_python_threads_and_logging(self):
        self.assert_captured(self.record(self.script(r"""
            import logging, sys, threading
            sys.setswitchinterval(1e-5)
            lock = threading.Lock() if "free-threading" in sys.version else threading.Semaphore(9)
            def work():
                for i in range(600):
                    with lock:
                        sys.stdout.write(f"{threading.current_thread().name} {i}\n")
                        i % 50 or sys.stdout.flush()
            def complain(): logging.warning("low")
            threads = [threading.Thread(target=work, name=name) for name in "abcd"]
            [thread.start() for thread in threads], [thread.join() for thread in threads]
            complain()
            """), "-q"))
        rows = [row for row in self.rows("output", self.db) if row["stream"] == "stdout"]
        self.assertEqual([row for row in rows
                          if (row["thread"], row["function"]) != (row["text"][0], "work")], [])
        self.assertEqual(self.stack_of("WARNING:root:low"),
                         ["<module>", "complain", "logging.warning"])

    @on_each_python
    def test_other_encodings_stay_exact(self):
        program = self.script(r"""
            import sys
            sys.stdout.reconfigure(encoding=sys.argv[1], newline="\r\n")
            for i in range(2000): print("é", i)
            """)
        for encoding in "latin-1", "utf-16":
            self.compare(program + [encoding])
            self.assertEqual(self.notices(self.db), {})

    def test_shell_pipelines_and_children_in_parallel(self):
        self.write("text", "from a file\n" * 999)
        self.compare(["sh", "-c", "echo out; echo err >&2; cat text; ls / | sort -r; "
                      "echo hidden >/dev/null; env -i env; echo again >/dev/stderr; exit 4"])
        self.assert_captured(self.record(
            ["sh", "-c", "for n in 1 2 3; do (for i in $(seq 300); do echo $n $i; done) & done\n"
             "wait"], "-q"))

    def test_a_file_or_dev_null_as_the_console(self):
        self.write("text", "copied\n")
        command = self.recorder(["sh", "-c", "cat text; echo no >/dev/null; echo err >&2"], "-q")
        for name in self.dir / "log", "/dev/null":
            with open(name, "wb") as file:
                subprocess.run(command, stdout=file, stderr=file, cwd=self.dir, check=True)
            self.assertEqual((self.raw("stdout"), self.raw("stderr")), (b"copied\n", b"err\n"))

    def test_a_terminal_stays_one_and_its_streams_are_told_apart(self):
        program = self.script("""
            import subprocess, sys
            print(sys.stdin.isatty(), sys.stdout.isatty(), sys.stdout.line_buffering, input())
            print("err", file=sys.stderr)
            subprocess.run(["sh", "-c", "echo one >&2; /bin/echo two >&2; /bin/echo out"])
            subprocess.run(["/bin/echo", "three"], stdout=2)
            """)
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, terminal)
        os.write(master, b"typed\n")
        subprocess.run(self.recorder(program, "-q"), stdin=terminal, stdout=terminal,
                       stderr=terminal, check=True)
        self.assertEqual((self.raw("stdout"), self.raw("stderr")),
                         (b"True True True typed\nout\n", b"err\none\ntwo\nthree\n"))

    def test_dev_tty_is_the_console_only_if_that_is_its_terminal(self):
        command = self.recorder(["sh", "-c", "echo prompt >/dev/tty; echo out"], "-q")
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, terminal)
        for console, errors in (terminal, b"prompt\n"), (subprocess.DEVNULL, b""):
            subprocess.run(["setsid", "--ctty", "--wait", *command], stdin=terminal, stdout=console,
                           stderr=console, check=True)
            self.assertEqual((self.raw("stdout"), self.raw("stderr")), (b"out\n", errors))

    def test_partial_writes_are_kept_as_they_went(self):
        done = self.record(self.script("""
            import os, select, sys
            os.set_blocking(1, False)
            data = memoryview(bytes(range(32, 127)) * 9000)
            while data:
                select.select([], [1], [])
                data = data[os.write(1, data):]
            """), "-q")
        self.assertEqual(len(done.stdout), 95 * 9000)
        self.assert_captured(done)

    def test_a_write_that_is_cancelled_is_not_kept(self):
        self.compare(self.compile(r"""
            #include <pthread.h>
            #include <stdio.h>
            void *doomed(void *unused) { pthread_cancel(pthread_self()); fputs("lost\n", stderr); }
            int main(void) {
                pthread_t thread;
                pthread_create(&thread, NULL, doomed, NULL);
                pthread_join(thread, NULL);
                fputs("kept\n", stderr);
            }"""))
        self.assertEqual(self.printers(), {"kept": "main"})

    def test_output_that_cannot_be_captured_is_told_of(self):
        static = self.compile('int main(void) { puts("unseen"); }', "-static", instrument=False)
        # A process has only one tracer.
        done = self.record([self.need_program("strace"), "-fo", "/dev/null", "sh", "-c",
                            f"{static[0]}; echo seen"])
        self.assertEqual((done.stdout, self.raw("stdout")), (b"unseen\nseen\n", b"seen\n"))
        self.assertRegex(done.stderr.decode(), f"static programs.*{static[0]}")

        self.record(["env", "LD_DEBUG=files", "true"])
        self.assertEqual(self.notices(self.db),
                         {"programs whose LD_DEBUG output was not captured": 1})

        raw = self.compile("""
            #include <dlfcn.h>
            int main(void) {
                long (*own)(int, char *, long) = dlsym(dlopen("libc.so.6", RTLD_NOW), "write");
                own(1, "ab", 2);
            }""")
        with open(self.dir / "log", "wb") as file:
            subprocess.run(self.recorder(raw, "-q"), stdout=file, check=True)
        self.assertEqual(self.notices(self.db), {"bytes of output that were written unseen": 2})

    DYING = r"""
        #include <assert.h>
        #include <execinfo.h>
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        void twice(void) { char *volatile room = malloc(9); free(room); free(room); }
        void check(int n) { assert(n == 3); }
        void copy(char *text) { char room[8]; __strcpy_chk(room, text, sizeof room); }
        void report(int signal) { void *at[2]; backtrace_symbols_fd(at, backtrace(at, 2), 2); }
        int main(int count, char **words) {
            fputs("dying\n", stderr);
            if (count > 2) signal(SIGABRT, report);
            if (*words[1] == 't') twice();
            if (*words[1] == 'a') check(2);
            copy(words[1]);
        }"""

    def test_fatal_messages_of_the_c_library(self):
        if platform.machine() != "x86_64":
            self.skipTest("needs x86-64")
        for instrument in True, False:
            program = self.compile(self.DYING, instrument=instrument)
            for how, function in ("t", "twice"), ("a", "check"), ("far too long", "copy"):
                done = self.compare(program + [how])
                self.assertEqual(done.returncode, -signal.SIGABRT)
                self.assertEqual(self.stack_of(done.stderr.decode().splitlines()[1]),
                                 ["main", function])
        self.assert_captured(self.record(program + ["t", "handled"], "-q", status=-signal.SIGABRT))
        self.assertEqual(list(self.printers().values()), ["main", "twice", "report", "report"])

    def test_the_report_of_address_sanitizer(self):
        program = self.compile("#include <stdlib.h>\nint get(int *at) { return at[4]; }\n"
                               "int main(void) { return get(malloc(16)); }", "-fsanitize=address")
        done = self.record(program, "-q", status=1, env={"ASAN_OPTIONS": "symbolize=0"})
        self.assertRegex(done.stderr.removeprefix(self.raw("stderr")), rb"^(==\d+==ABORTING\n)?$")
        self.assertEqual(set(self.printers().values()), {"get"})

    def test_unflushed_output_follows_what_was_written(self):
        program = self.compile(r"""
            #include <stdio.h>
            #include <unistd.h>
            void item(int n) { printf("item %d", n); printf(" ok\n"); }
            int main(void) {
                setvbuf(stderr, NULL, _IOFBF, 99);
                fputs("held\n", stderr);
                printf("cut"), fflush(stdout), item(1), item(2);
                _exit(0);
            }""")
        self.compare(["sh", "-c", f"{program[0]}; echo after >&2"])
        mark = "[not flushed by program]"
        rows = self.rows("output", self.db)
        self.assertEqual([row["text"] for row in rows if row["stream"] == "stdout"],
                         ["cut", mark, "item 1 ok", "item 2 ok"])
        self.assertEqual([row["text"] for row in rows if row["stream"] == "stderr"],
                         ["after", mark, "held"])
        self.assertEqual(self.stack_of("item 2 ok"), ["main", "item"])
