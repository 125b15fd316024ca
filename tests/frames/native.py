"""Where the frames of C and C++ programs stand, and which of them are the program's own."""
import os

from standing import Standing, numbered

PROGRAM = numbered(r"""
    #include <fcntl.h>
    #include <stdarg.h>
    #include <stdio.h>
    #include <stdlib.h>
    #define APART __attribute__((noinline))
    volatile int sink;
    APART void put_text(const char *text, va_list rest) { vfprintf(stderr, text, rest); sink++; }
    APART void serverLog(const char *format, ...) {
        va_list rest;
        va_start(rest, format);
        put_text(format, rest);
        sink++;
    }
    APART void check(int n, int caller) {
        if (n == 1)
            dprintf(2, "first from @@ %d\n", caller), sink += 1;
        if (n == 2)
            fprintf(stderr, "second from @@ %d\n", caller), sink += 2;
        if (n == 3)
            serverLog("logged from @@ %d\n", caller), sink += 3;
    }
    static inline __attribute__((always_inline)) void inlined(int caller) {
        fprintf(stderr, "inlined from @@ %d\n", caller);
    }
    APART void look(void) {
        sink = open("/absent", O_RDONLY);
    }
    int main(int count, char **words) {
        check(sink + 1, @@);
        check(2, @@);
        inlined(@@);
        check(3, @@);
        look();
        for (int left = count > 1 ? atoi(words[1]) : 0; left--;)
            check(0, 0);
        return 0;
    }
    """)


class Native(Standing):
    def test_in_each_kind_of_build(self):
        for flags in ["", "-O2", "-O2 -static", "-finstrument-functions", "-O2 -pg -mfentry",
                      "-O2 -finstrument-functions", "-O2 -fpatchable-function-entry=5"]:
            with self.subTest(flags):
                self.record(self.compile(PROGRAM, *flags.split(), instrument=False))
                if "entry" in flags:  # an inlined function is then a part of its caller
                    (row,) = self.rows("output", self.db, "--grep", "inlined")
                    self.assertEqual(row["at_line"], self.line_with("program.c", "inlined(3"))
                    self.assertEqual(self.lines_in("program.c", "--line", 2), [18, 30])
                else:
                    self.assert_stands("program.c", 4)

    def test_with_no_timeline_and_after_folding(self):
        program = self.compile(PROGRAM)
        self.record(program, "--no-timeline")
        self.assert_stands("program.c", 4)
        self.record([*program, 1000000], "--max-size", "8M")
        self.assertTrue(self.has_gap())
        self.assert_stands("program.c", 4)

    def test_the_table_the_view_and_a_copy(self):
        self.record([*self.compile(PROGRAM), 600])
        self.assertRegex(self.text("stack", self.db, "--line", 2), r"check  \(at program.c:18\)")
        self.tracetui("export", self.db, "--to", "db", "-o", "copy.db")
        for trace in self.db, "copy.db":
            rows = self.rows("sql", trace, "SELECT caller_line, count(*) AS n FROM calls JOIN "
                             "frames USING (call_id) WHERE function = 'check' GROUP BY 1")
            self.assertEqual([tuple(row.values()) for row in rows],
                             [(29, 1), (30, 1), (32, 1), (35, 600)])
            (row,) = self.rows("system", trace, "--grep", "/absent")
            self.assertEqual((row["function"], row["at_line"]), ("look", 26))

    def test_a_function_that_a_library_calls_back_has_no_guessed_caller(self):
        self.record(self.compile(r"""
            #include <stdlib.h>
            int compare(const void *a, const void *b) { return 0; }
            int main(void) { int two[2]; qsort(two, 2, sizeof *two, compare); }
            """))
        self.assertEqual(self.lines_in("program.c", "--call", self.call("compare")["call_id"]),
                         [None, None])

    def test_an_exception_stands_where_it_was_thrown(self):
        self.record(self.compile(numbered("""
            void fail() {
                int n = 1;
                throw n;
            }
            int main() {
                fail();
            }
            """), name="program.cc", compiler="c++"), status=None)
        self.assertEqual(self.lines_in("program.cc", "--end")[:2], [3, 6])

    def test_samples(self):
        self.record(self.compile(numbered("""
            #include <time.h>
            void spin(void) { while (clock() < 200000) for (volatile int i = 0; i < 9999; i++); }
            int main(void) {
                spin();
            }
            """), instrument=False), "--sample", "500")
        rows = self.rows("sql", self.db, "SELECT DISTINCT caller_line, at_line FROM calls JOIN "
                         "frames USING (call_id) WHERE function = 'spin' AND at_line")
        self.assertEqual(rows, [{"caller_line": 4, "at_line": 2}])


class Stripped(Standing):
    def stripped(self, *flags):
        (program,) = self.compile(PROGRAM, "-O1", *flags, instrument=False)
        symbols = self.run_program(self.need_program("nm"), program).stdout.decode()
        self.starts = {words[2]: f"program+{int(words[0], 16):#x}"
                       for words in map(str.split, symbols.splitlines()) if len(words) == 3}
        self.run_program("objcopy", "--only-keep-debug", program, "apart.debug")
        self.run_program("strip", program)
        return [program]

    def test_a_function_like_printf_is_known_with_no_name(self):
        for flags in [], ["-static"]:
            self.record(self.stripped(*flags))
            self.assertEqual(self.printers()["logged from 20 32"], self.starts["check"])
            self.assertEqual(self.printers()["second from 18 30"], self.starts["check"])

    def test_a_debug_file_beside_it(self):
        program = self.stripped()
        self.record(program)
        self.assertIn(b"put its debug file", self.tracetui("stack", self.db, "--line", 1).stderr)
        self.run_program("objcopy", "--add-gnu-debuglink=apart.debug", *program)
        self.record(program)
        self.assert_stands("program.c", 4)
        self.assertNotIn(b"debug", self.tracetui("stack", self.db, "--line", 1).stderr)

    def test_advice_names_the_package(self):
        self.need(os.path.exists("/var/lib/dpkg/info/coreutils.list"), "dpkg")
        self.record(["/bin/ls", "-d", "/"])
        self.need(not self.rows("output", self.db)[0]["at_line"], "an ls without lines")
        self.assertIn(b"install coreutils-dbgsym",
                      self.tracetui("stack", self.db, "--line", 1).stderr)
