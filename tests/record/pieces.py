"""A line that is printed in pieces is stored once, and each piece stays where it was printed."""
import contextlib
import os
import sqlite3

from recorder import Recording, on_each_python

BUFFERED = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}


class Pieces(Recording):
    def stored(self, table):
        with contextlib.closing(sqlite3.connect(self.db)) as db:
            return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    def fragments(self, line):
        rows = self.rows("sql", self.db,
                         "SELECT g.text, c.function FROM fragments g JOIN calls c "
                         f"ON c.call_id = g.call_id WHERE g.line = {line} ORDER BY first_byte")
        return [(row["text"], row["function"]) for row in rows]

    def places(self):
        return {(row["text"].split()[0], row["function"], row["at_line"])
                for row in self.rows("output", self.db)}

    @on_each_python
    def test_python_prints(self):
        program = self.script("""\
            def label(): print("label", 1, end=" ")
            def value(): print("value", 2)
            def main():
                for i in range(2000):
                    print("first", i, "é" * (i % 70))
                    print("second", i, i * 7)
                label(), value()
            main()
            """)
        for flags in [], ["-u"]:
            self.compare([self.python, *flags, program[1]], env=BUFFERED)
            self.assertEqual(self.places(),
                             {("first", "main", 5), ("second", "main", 6), ("label", "label", 1)})
            self.assertEqual(self.fragments(4001), [("label 1 ", "label"), ("value 2", "value")])
            self.assertLess(self.stored("write"), 4000)

    def test_a_line_that_is_flushed_in_two_parts_keeps_its_call(self):
        self.compare(self.script("""\
            import os
            def each(i):
                print("each", i, "x" * (i % 9))
                os.write(1, b"\\0")
            for i in range(3000):
                each(i)
            """), env=BUFFERED)
        self.assertEqual(self.rows("sql", self.db, """
            SELECT text FROM fragments g JOIN calls c ON c.call_id = g.call_id
            WHERE function <> 'each' AND text <> ''"""), [])

    def test_unflushed_pieces_are_shown_exactly(self):
        self.compare(self.script("""\
            import os
            def main(): print("left", 1, 2, end="")
            main(), os._exit(0)
            """), env=BUFFERED)
        self.assertEqual(self.rows("output", self.db)[-1]["text"], "left 1 2")

    def test_another_write_between_two_pieces_stays_between_them(self):
        self.compare(self.compile(r"""
            #include <stdio.h>
            #include <unistd.h>
            int main(void) {
                for (int i = 0; i < 200; i++) fputs("a", stdout), fflush(stdout), write(2, "b", 1);
                fputs("c", stdout), write(1, "d", 1), fputs("e\n", stdout);
            }"""))
        self.assertEqual(self.raw("stdout"), b"a" * 200 + b"dce\n")
        self.assertEqual(self.tracetui("output", self.db, "--raw").stdout, b"ab" * 200 + b"dce\n")

    def test_cout_that_was_not_built_for_tracing(self):
        source = r"""#include <iostream>
            __attribute__((noinline)) void label() { std::cout << "label " << 1 << ' '; }
            __attribute__((noinline)) void value() { std::cout << "value " << 2 << '\n'; }
            int main() {
                for (int i = 0; i < 2000; i++)
                    std::cout << "item " << i << ' ' << i * 7 << '\n';
                label();
                value();
            }"""
        self.compare(self.compile(source, name="cout.cc", compiler="g++", instrument=False))
        self.assertEqual(self.places(), {("item", "main", 6), ("label", "label", 2)})
        self.assertEqual(self.fragments(2001), [("label 1 ", "label"), ("value 2", "value")])
        self.assertLess(self.stored("call") + self.stored("write"), 1000)

    def test_awk(self):
        self.compare([self.need_program("awk"), 'BEGIN { while (i++ < 2000) print "item", i, i }'])
        self.assertLess(self.stored("call") + self.stored("write"), 2000)

    def test_stacks_that_differ_only_far_out_or_in_size(self):
        source = r"""#include <alloca.h>
            #include <stdio.h>
            #define APART __attribute__((noinline))
            APART void say(const char *text) { puts(text); __asm__(""); }
            APART void pad(int size, const char *text) {
                __asm__("" : : "r"(alloca(size)) : "memory");
                say(text);
                __asm__("");
            }
            APART void near(void) { pad(256, "near"); __asm__(""); }
            APART void twin(void) { pad(256, "twin"); __asm__(""); }
            APART void far(int less) { pad(256 - less, "far"); __asm__(""); }
            APART void via(int less) { far(less); __asm__(""); }
            int main(void) {
                for (int i = 0; i < 100; i++) near(), twin(), near(), via(i % 4 * 16);
            }"""
        for level in "-O0", "-O1":
            self.compare(self.compile(source, level, instrument=False))
            rows = self.rows("sql", self.db, """
                SELECT DISTINCT o.text, outer_call.function FROM output o
                JOIN calls c ON c.call_id = o.call_id JOIN calls p ON p.call_id = c.parent_id
                JOIN calls outer_call ON outer_call.call_id = p.parent_id ORDER BY 1""")
            self.assertEqual([(row["text"], row["function"]) for row in rows],
                             [("far", "far"), ("near", "near"), ("twin", "twin")])

    def test_an_export_keeps_each_line_of_a_series(self):
        self.compare(self.script("""\
            def say(i): print("say", i) if i % 50 else print("\\033[1mbold\\033[0m\\r\\n")
            for i in range(600):
                say(i)
            """), env=BUFFERED)
        before, raw = self.rows("output", self.db), self.raw("stdout")
        self.assertLess(self.stored("write"), 300)
        copy = self.dir / "copy.db"
        self.tracetui("export", self.db, "--to", "db", "-o", copy)
        self.db = copy
        self.assertEqual((self.rows("output", copy), self.raw("stdout")), (before, raw))
