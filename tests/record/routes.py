"""The C library's routes to the console, for any build of the library."""
import pathlib
import signal
import socket
import subprocess

ROUTES = (pathlib.Path(__file__).parents[1] / "harm/programs/routes.c").read_text()


class Routes:
    """Tests for a Recording, whose `compile` chooses the library."""

    def printed_to(self, kind, command):
        """The stdout and stderr of a command whose stdout is a pipe, a socket or a file."""
        def run(out):
            return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=out, cwd=self.dir,
                                  stderr=subprocess.PIPE, check=True)

        if kind == "pipe":
            done = run(subprocess.PIPE)
            return done.stdout, done.stderr
        if kind == "file":
            with open(self.dir / "log", "w+b") as file:
                errors = run(file).stderr
            return (self.dir / "log").read_bytes(), errors
        near, far = socket.socketpair()
        with near, near.makefile("rb") as reader:
            with far:
                errors = run(far).stderr
            return reader.read(), errors

    def test_every_route_to_a_pipe_a_socket_and_a_file(self):
        program = self.compile(ROUTES, "-lrt")
        for kind, own in ("pipe", "by_tee"), ("socket", "by_sendmmsg"), ("file", "by_pwritev"):
            with self.subTest(kind):
                alone = self.printed_to(kind, program)
                self.assertEqual(self.printed_to(kind, self.recorder(program, "-q")), alone)
                self.assertEqual((self.raw("stdout"), self.raw("stderr")), alone)
                self.assertEqual(self.notices(self.db), {})
                printers = self.printers()
                self.assertLessEqual({own, "asynchronous", "routes: by_syslog"}, set(printers))
                self.assertEqual({text: function for text, function in printers.items()
                                  if "by_" in text and str(function) not in text}, {})

    def test_a_fatal_message_with_threads_linked_in(self):
        program = self.compile("""
            #include <pthread.h>
            #include <stdlib.h>
            void twice(void) { char *volatile room = malloc(9); free(room); free(room); }
            int main(void) { pthread_join(pthread_self(), NULL); twice(); }""")
        # Old libraries prefer a terminal, and add a backtrace and a map of memory.
        done = self.record(program, "-q", status=-signal.SIGABRT, start_new_session=True)
        self.assertIn(b"double free", done.stderr)
        self.assert_captured(done)
        self.assertEqual(set(self.printers().values()), {"twice"})

    def test_a_symbol_that_the_loader_cannot_find(self):
        library = ["-shared", "-fPIC", "-Wl,-soname,$ORIGIN/part"]
        (part,) = self.compile("void gone(void) {}", *library, name="part.c")
        program = self.compile("void gone(); void call(void) { gone(); } int main() { call(); }",
                               part, "-Wl,-z,lazy")
        self.compile("void other(void) {}", *library, name="part.c")
        self.assertIn(b"undefined symbol: gone", self.compare(program).stderr)
        self.assertEqual(list(self.printers().values()), ["call"])

    def test_wide_characters_that_the_locale_spells_otherwise(self):
        self.compare(self.compile(r"""
            #include <stdio.h>
            #include <wchar.h>
            int main(void) { fputws(L"5 \u20ac", stdout), putwchar('\n'); }"""))
        self.assertEqual((list(self.printers()), self.notices(self.db)), (["5 EUR"], {}))

    def test_other_streams_and_wide_ones(self):
        self.compare(self.compile(r"""
            #include <locale.h>
            #include <stdio.h>
            #include <unistd.h>
            #include <wchar.h>
            FILE *same, *copy, *named;
            void on_same(int i) { fprintf(same, "on_same %d\n", i); }
            void on_copy(void) { fputs("on_copy\n", copy); }
            void on_named(void) { fputs("on_named\n", named); }
            void wide(int i) { wprintf(L"wide %d\n", i); }
            void accented(void) { fputws(L"accented é€\U0001f600", stdout), putwchar('\n'); }
            int main(void) {
                setlocale(LC_ALL, "");
                same = fdopen(1, "w"), copy = fdopen(dup(1), "w");
                named = fopen("/dev/stderr", "w");
                for (int i = 0; i < 1000; i++) on_same(i);
                fflush(same), on_named(), on_named(), fclose(named);
                on_copy(), on_copy(), fclose(copy);
                accented(), accented(), fflush(stdout);
                for (int i = 0; i < 1000; i++) wide(i);
            }"""))
        rows = self.rows("output", self.db)
        self.assertEqual([row for row in rows if row["text"].split()[0] != row["function"]], [])
        self.assertEqual(self.notices(self.db), {})
