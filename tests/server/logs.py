"""Logs, syslog and the journal as output."""
import json
import os
import socket
import sys
import textwrap

from harness import SOURCE

sys.path.append(str(SOURCE / "tests" / "record"))
from recorder import Recording, on_each_python  # noqa: E402

HEADERS = "".join(f"#include <{name}.h>\n" for name in (
    "errno", "fcntl", "stdio", "stdlib", "string", "sys/socket", "sys/uio", "sys/un", "sys/wait",
    "syslog", "unistd"))
BUILDS = {"plain": (), "for calls": ("-finstrument-functions",), "static": ("-static",)}


class Logging(Recording):
    prefix = ()

    def recorder(self, command, *options):
        return [*self.prefix, *super().recorder(command, *options)]

    def use_namespace(self):
        """One whose /dev is empty, so that the machine's own log gets nothing."""
        self.prefix = ["unshare", "-rm", "sh", "-ec", 'mount -t tmpfs none /dev; exec "$@"', "sh"]
        self.need(not self.run_program(*self.prefix, "true", status=None).returncode,
                  "user namespaces")

    def program(self, source, *flags):
        return self.compile(HEADERS + textwrap.dedent(source), *flags, instrument=False)

    def shell(self, script, *options):
        return self.record(["bash", "-ec", textwrap.dedent(script)], *options)

    def lines(self, *options, db=None):
        """Each as its stream, without the test's directory, and its text."""
        return [(row["stream"].removeprefix(f"{self.dir}/"), row["text"])
                for row in self.rows("output", db or self.db, *options)]

    def logs(self):
        return {stream for stream, _ in self.lines()} - {"stdout", "stderr"}

    def assert_written_by(self, expected):
        for text, function in expected.items():
            self.assertIn(function, self.stack_of(text), text)


class Files(Logging):
    def test_buffered_lines_are_in_order_and_on_their_calls(self):
        command = self.program(r"""
            FILE *log;
            void first(void) { fprintf(log, "%d", 1); puts("2"); fputs("st\n", log); }
            void second(void) { fprintf(log, "same\n"); fprintf(stderr, "same\n"); }
            void third(void) { printf("3"); fwrite("4\n", 1, 2, log); puts("rd"); }
            int main(void) { log = fopen("app.log", "w"); second(); first(); third(); }
            """)
        done = self.record(command, "--quiet")
        self.assertEqual(self.lines(), [("app.log", "same"), ("stderr", "same"), ("app.log", "1st"),
                                        ("stdout", "2"), ("stdout", "3rd"), ("app.log", "4")])
        self.assert_written_by({"1st": "first", "4": "third"})
        self.assert_captured(done)
        self.assertEqual(self.tracetui("output", self.db, "--raw").stdout, b"same\n2\n3rd\n")

    def test_ways_to_write_and_descriptors_that_are_used_again(self):
        source = r"""
            #define OPEN(name) open(name, O_WRONLY | O_CREAT | O_APPEND, 0600)
            void placed(int file) { pwrite(file, "placed\n", 7, 0); }
            void gathered(int to) { writev(to, (struct iovec[]){{"ga", 2}, {"thered\n", 7}}, 2); }
            void redirected(void) { dup2(OPEN("a.log"), 2); fputs("redirected\n", stderr); }
            int main(void) {
                FILE *data = fopen("data", "w");
                pwrite(fileno(data), "private\n", 8, 0); fclose(data); unlink("data");
                int file = OPEN("a.log");
                placed(file); gathered(file); close(file);
                pwrite(OPEN("data"), "private\n", 8, 0); close(file);
                write(OPEN("gone.log"), "removed\n", 8); close(file); unlink("gone.log");
                write(OPEN("other"), "private\n", 8);
                redirected();
                rename("a.log", "a.old"); write(2, "renamed\n", 8);
                write(OPEN("a.log"), "anew\n", 5);
            }"""
        for build, flags in BUILDS.items():
            with self.subTest(build):
                self.record(self.program(source, *flags))
                self.assertEqual(self.raw("a.log"),
                                 b"placed\ngathered\nredirected\nrenamed\nanew\n")
                self.assertEqual(self.logs(), {"a.log", "gone.log"})
                self.assert_written_by({each: each for each in ("placed", "gathered")})
                self.assert_written_by({"redirected": "redirected"})
                self.assertNotIn(b"private", self.db.read_bytes())

    def test_many_processes_append(self):
        self.record(self.program(r"""
            int main(void) {
                int file = open("all.log", O_WRONLY | O_CREAT | O_APPEND, 0600), id = 0;
                while (id < 3 && fork()) id++;
                for (int i = 0; i < 500; i++) dprintf(file, "%d %d\n", id, i);
                while (wait(NULL) > 0);
            }"""))
        self.assertEqual(self.raw("all.log"), (self.dir / "all.log").read_bytes())
        self.assertEqual(len(self.lines()), 2000)

    def test_shell_and_what_it_starts(self):
        self.shell("""
            echo one >>x.log; echo private >out.txt; /bin/echo two >>x.log
            { /bin/echo three; ls missing || :; seq 2 >part; cat part; } >run.log 2>&1
            exec 7>>x.log; sh -c 'echo four >&7'""")
        self.assertEqual(self.logs(), {"x.log", "run.log"})
        for name in self.logs():
            self.assertEqual(self.raw(name), (self.dir / name).read_bytes())

    def test_names(self):
        logs = {"a.log", "error_log", "b.log.2027-01-01", "log/current", "logs/web/errors.txt",
                "var/log/a/b/c/messages", "log.txt"}
        others = {"catalog", "log.c", "notes.txt", "blog/post.txt", "logs/app.pid", "log/log.py",
                  ".git/logs/HEAD", "logs/appendonly.aof", "var/log/wtmp", "logs/a/b/c.txt",
                  "a.log.bak", ".ninja_log"}
        self.shell("".join(f"mkdir -p ./$(dirname {name}); echo text >{name}\n"
                           for name in logs | others))
        self.assertEqual(self.logs(), logs)

    def test_copies_are_not_logs(self):
        self.write("from/old.log", "private\n")
        self.shell("""
            cp from/old.log copy.log; cat from/old.log >cat.log; dd if=cat.log of=dd.log status=none
            gzip copy.log; zcat copy.log.gz >zcat.log; gunzip copy.log.gz
            tar cvf old.tar -C from old.log >tar.log; tar xf old.tar; cp missing . 2>cp.log || :""")
        self.assertEqual(self.logs(), {"tar.log", "cp.log"})
        self.assertNotIn(b"private", self.db.read_bytes())

    def test_data_is_not_kept(self):
        source = r"""
            int main(void) {
                FILE *wal = fopen("wal.log", "w"), *log = fopen("app.log", "w");
                fputs("private", wal); fflush(wal); fwrite("\1\0\0\0", 1, 4, wal); fflush(wal);
                fputs("private\n", wal);
                fputs("caf\xe9\n", log); fflush(log);
                fwrite("\0\1\2\3private", 1, 11, log); fflush(log);
                fwrite("a\0b\n", 1, 4, log);
            }"""
        for build in ("plain", "static"):
            with self.subTest(build):
                self.record(self.program(source, *BUILDS[build]))
                self.assertEqual(self.lines(), [("app.log", text)
                                                for text in ("caf�", "[11 bytes missing]", "ab")])
                self.assertNotIn(b"private", self.db.read_bytes())
                self.assertIn("wal.log", json.dumps(self.info()["notices"]))

    def test_options_and_rules(self):
        script = "for name in a.log b.log audit.txt real/x; do echo text >$name; done"
        (self.dir / "real").mkdir()
        (self.dir / "link").symlink_to("real")
        rules = self.write("rules.json", '{"logs": ["*.txt", "!b.*"]}')
        for options, logs in {("--log-file", "*.txt"): {"a.log", "b.log", "audit.txt"},
                              ("--log-file", "./link/*"): {"a.log", "b.log", "real/x"},
                              ("--log-file", "!a.log"): {"b.log"},
                              ("--rules", rules): {"a.log", "audit.txt"},
                              ("--no-logs", "--log-file", "audit.txt"): {"audit.txt"},
                              ("--no-logs",): set()}.items():
            with self.subTest(options):
                self.assertNotIn(b"matched nothing", self.shell(script, *options).stderr)
                self.assertEqual(self.logs(), logs)
        self.assertIn(b"without --no-logs",
                      self.tracetui("output", self.db, "--stream", "logs").stderr)
        self.assertIn(b"--log-file '*.csv' matched nothing",
                      self.shell(script, "--log-file", "*.csv").stderr)

    def test_what_a_crash_left_in_the_buffer(self):
        self.record(self.program(r"""
            int main(void) {
                write(1, "part", 4); puts("more"); fputs("last words\n", fopen("a.log", "w"));
                _exit(0);
            }"""))
        heading = "[not flushed by program]"
        expected = [("stdout", "part"), ("stdout", heading), ("stdout", "more"), ("a.log", heading),
                    ("a.log", "last words")]
        self.assertEqual(self.lines(), expected)
        db = self.load(self.load(self.db), "--log", self.write("b.log", "added\n"))
        self.assertEqual(self.lines(db=db), [*expected, ("b.log", "added")])

    def test_in_a_root_with_no_proc(self):
        self.use_namespace()
        self.record(self.program(r"""
            int main(void) { return chroot(".") || dprintf(creat("/a.log", 0600), "in\n") < 0; }
            """))
        self.assertEqual(self.lines(), [("a.log", "in")])

    @on_each_python
    def test_python(self):
        self.record(self.script("""
            import logging
            logging.basicConfig(filename="a.log", filemode="w", format="%(message)s")
            text, both, binary = open("b.log", "w"), open("c.log", "w+"), open("d.log", "wb")
            def logged(): logging.error("logged")
            def printed(): print("printed", file=text)
            def updated(): both.write("updated\\n")
            def encoded(): binary.write(b"encoded\\n")
            printed(), updated(), encoded(), print("out"), logged()
            for file in text, both, binary: file.close()
            """))
        self.assertEqual(self.lines(), [("b.log", "printed"), ("c.log", "updated"),
                                        ("d.log", "encoded"), ("stdout", "out"),
                                        ("a.log", "logged")])
        self.assert_written_by({name: name for name in ("logged", "printed", "updated", "encoded")})

    def test_ruby(self):
        self.record([self.need_program("ruby"), self.write("program.rb", """
            require "logger"
            def logged = Logger.new("a.log", formatter: proc { "#{_4}\\n" }).error("logged")
            def put(file) = file.puts("put")
            def shifted(file) = file << "shifted\\n"
            File.open("b.log", "w") { |file| put(file); logged; shifted(file) }
            """)])
        self.assertEqual([line for line in self.lines() if line[1][0] != "#"],
                         [("b.log", "put"), ("a.log", "logged"), ("b.log", "shifted")])
        self.assert_written_by({name: f"Object#{name}" for name in ("logged", "put", "shifted")})


class Syslog(Logging):
    def listen(self, name, kind=socket.SOCK_DGRAM):
        mock = socket.socket(socket.AF_UNIX, kind)
        self.addCleanup(mock.close)
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        mock.bind(str(self.dir / name))
        return mock

    def test_the_c_library(self):
        self.use_namespace()
        source = r"""
            __attribute__((noinline)) void complain(void) {
                errno = ENOENT; syslog(LOG_ERR, "lost %d: %m\n", 7); printf("%d\n", errno);
            }
            int main(void) {
                syslog(LOG_INFO, "plain");
                openlog("named", LOG_PERROR, LOG_DAEMON); setlogmask(LOG_UPTO(LOG_INFO));
                syslog(LOG_DEBUG, "masked"); complain(); syslog(LOG_NOTICE, "%5000s", "long");
            }"""
        for flags in ((), ("-O2", "-D_FORTIFY_SOURCE=2")):
            command = self.program(source, *flags)
            done = self.record(command, "--quiet")
            self.assert_captured(done)
            self.assertEqual(done.stdout, b"2\n")
            lost = "err named: lost 7: No such file or directory"
            self.assertEqual(self.raw("syslog").decode().splitlines(),
                             ["info program: plain", lost, f"notice named: {'long':>5000}"])
            self.assert_written_by({lost: "complain"})
        self.record(command, "--no-logs")
        self.assertEqual(self.logs(), set())

    def test_python_with_no_daemon(self):
        self.use_namespace()
        self.record(self.script("""
            import logging.handlers
            logging.raiseExceptions = False
            logging.root.addHandler(logging.handlers.SysLogHandler("/dev/log"))
            def complain(): logging.warning("unheard")
            complain()
            """))
        self.assertEqual(self.lines(), [("syslog", "warning unheard")])
        self.assert_written_by({"warning unheard": "complain"})

    def test_datagrams(self):
        mocks = [self.listen(name) for name in ("log", "journal/socket", "other")]
        source = r"""
            #define TO(path) (struct sockaddr *)&(struct sockaddr_un){AF_UNIX, path}, 110
            #define TEXT(text) text, sizeof text - 1
            int main(void) {
                int a = socket(AF_UNIX, SOCK_DGRAM, 0), b = socket(AF_UNIX, SOCK_DGRAM, 0), pair[2];
                connect(a, TO("log"));
                send(a, TEXT("<27>Jan  1 00:00:00 old[1]: sent\0"), 0);
                write(a, TEXT("<14>1 2027-01-01T00:00:00Z host new 1 - - written\n"));
                sendto(b, TEXT("<12>unheard"), 0, TO("missing"));
                sendto(b, TEXT("<12>again"), 0, TO("missing"));
                sendto(b, TEXT("<12>again"), 0, TO("log"));
                struct iovec fields[] = {{TEXT("PRIORITY=2\nMESSAGE")},
                    {TEXT("\n\3\0\0\0\0\0\0\0a\nb\nSYSLOG_IDENTIFIER=unit\n")}};
                sendmsg(b, &(struct msghdr){TO("./journal/socket"), fields, 2}, 0);
                sendto(b, TEXT("MESSAGE=private\n"), 0, TO("other"));
                socketpair(AF_UNIX, SOCK_DGRAM, 0, pair); send(*pair, TEXT("<1>private"), 0);
                return send(a, (void *)8, 5, 0) != -1 || sendmsg(a, NULL, 0) != -1;
            }"""
        for build in ("plain", "static"):
            with self.subTest(build):
                self.record(self.program(source, *BUILDS[build]))
                self.assertEqual(self.lines(), [("syslog", text) for text in (
                    "err old[1]: sent", "info new: written", "warning unheard", "warning again",
                    "crit unit: a", "b")])
                self.assertEqual(mocks[2].recv(99), b"MESSAGE=private\n")

    def test_logger(self):
        mock = self.listen("log")
        self.record([self.need_program("logger"), "-u", "log", "-t", "job", "-p", "err", "failed"])
        self.assertEqual(self.lines(), [("syslog", "err job: failed")])
        self.assertIn(b"job: failed", mock.recv(99))

    def test_standard_output_that_is_connected_to_the_journal(self):
        self.listen("journal/stdout", socket.SOCK_STREAM).listen()
        source = r"""
            int main(void) {
                int journal = socket(AF_UNIX, SOCK_STREAM, 0);
                connect(journal, &(struct sockaddr_un){AF_UNIX, "journal/stdout"}, 110);
                write(journal, "header\n", 7); dup2(journal, 1); write(1, "own\n", 4);
                execlp("echo", "echo", "next", NULL);
            }"""
        for build in ("plain", "static"):
            self.record(self.program(source, *BUILDS[build]))
            self.assertEqual(self.lines(), [("syslog", "own"), ("syslog", "next")])


class Reading(Logging):
    SCRIPT = "mkdir -p a b; echo 1 >a/x.log; echo 2; echo 3 >b/x.log; echo 4 >&2; echo $0 >y.log"

    def setUp(self):
        super().setUp()
        self.record(["sh", "-c", self.SCRIPT, "5"])

    def test_picking(self):
        for names, expected in {("logs",): "135", ("console",): "24", ("x.log",): "13",
                                ("b/x.log", "stderr"): "34", ("./y.log",): "5", ("*y.l*",): "5",
                                (self.dir / "a/x.log",): "1", ("syslog",): ""}.items():
            options = [word for name in names for word in ("--stream", name)]
            self.assertEqual("".join(text for _, text in self.lines(*options)), expected)
        self.assertIn("stdout, stderr, a/x.log, b/x.log or y.log, not 'z'",
                      self.refusal("output", self.db, "--stream", "z", status=2))
        self.assertRegex(self.text("output", self.db), r"stream .*\n.* a/x.log +1\n")
        self.assertIn(str(self.dir / "y.log"), self.info()["logs"])

    def test_exports(self):
        self.record(self.script("""
            def main():
                print(2, flush=True), print(3, file=open("a.log", "w"))
                print(4, file=__import__("sys").stderr)
            main()"""), "--no-system")
        self.assertEqual(self.logs(), {"a.log"})
        for kind in ("db", "chrome", "otlp"):
            with self.subTest(kind):
                self.tracetui("export", self.db, "--to", kind, "-o", kind)
                self.assertEqual(self.lines(db=self.load(self.dir / kind)), self.lines())
        cast = self.text("export", self.db, "--to", "asciicast").splitlines()[1:]
        self.assertEqual("".join(json.loads(event)[2] for event in cast), "2\r\n4\r\n")

    def test_find_and_diff(self):
        self.assertIn(f"{self.dir}/b/x.log", self.text("find", self.db, "3", "--format", "json"))
        os.rename(self.db, self.dir / "good.db")
        (self.dir / "elsewhere").mkdir()
        self.record(["sh", "-c", self.SCRIPT, "6"], cwd=self.dir / "elsewhere")
        found = self.tracetui("diff", "good.db", self.db, "--kind", "output",
                              status=1).stdout.decode()
        self.assertIn("y.log", found)
        self.assertNotIn("x.log", found.replace(self.SCRIPT, ""))


class Loading(Logging):
    SOURCE = r"""
        #include <time.h>
        void logged(FILE *log, int number) {
            struct timespec now; clock_gettime(CLOCK_REALTIME, &now);
            fprintf(log, "%ld.%06ld %d\n", now.tv_sec, now.tv_nsec / 1000, number); fflush(log);
        }
        int main(void) {
            FILE *log = fopen("app.log", "w");
            for (int i = 1; i <= 5; i++, usleep(20000))
                i % 2 ? logged(log, i) : (void)printf("%d\n", i);
        }"""

    def test_interleaved_and_never_doubled(self):
        command = self.program(self.SOURCE)
        for options in (("--no-logs",), ()):
            self.record(command, *options)
            with open(self.dir / "app.log", "a") as log:
                log.write("4000000000.0 6\n")
            db = self.load(self.db, "--log", "app.log")
            self.assertEqual([(stream, text[-1]) for stream, text in self.lines(db=db)],
                             [("stdout" if n in "24" else "app.log", n) for n in "123456"])
            self.assertEqual(self.lines(db=self.load(db, "--log", "app.log")), self.lines(db=db))

    def test_trace_with_nothing_in_it(self):
        self.record(["true"], "--no-system")
        db = self.load(self.db, "--log", self.write("a.log", "no time\n"))
        self.assertEqual(self.lines(db=db), [("a.log", "no time")])

    def test_lines_with_no_time_that_were_recorded(self):
        self.shell("echo same >a.log; echo same")
        self.write("a.log", "same\nlater\n")
        db = self.load(self.db, "--log", "a.log", "--log", self.write("b.log", "same\n"))
        self.assertEqual(self.lines(db=db), [("a.log", "same"), ("stdout", "same"),
                                             ("a.log", "later"), ("b.log", "same")])
