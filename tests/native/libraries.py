"""A program's calls into libraries."""
import collections
import os
import re

from builds import Native

LINKINGS = [("gcc",), ("gcc", "-Wl,-z,now,-z,relro"), ("gcc", "-fno-plt"), ("clang", "-fno-plt"),
            ("gcc", "-no-pie", "-fno-pie"), ("gcc", "-fcf-protection", "-Wl,-z,ibtplt")]


class Libraries(Native):
    def test_each_call_is_seen_and_a_functions_address_stays_its_own(self):
        for compiler, *flags in LINKINGS:
            with self.subTest(compiler=compiler, flags=flags):
                self.compare(self.build(r"""
                    #include <dlfcn.h>
                    #include <stdio.h>
                    #include <stdlib.h>
                    extern int absent(void) __attribute__((weak));
                    void *volatile kept = rand;
                    __attribute__((noinline)) int last(void) { return rand(); }
                    int main(int count, char **words) {
                        for (int i = 0; i < 5 * count; i++)
                            srand(i);
                        printf("%d %d %d\n", kept == rand, dlsym(0, "rand") == rand, last());
                        return absent ? absent() : 0;
                    }""", "-O2", "-s", "-ldl", *flags, compiler=compiler), "--include", "*")
                self.assertEqual(self.traced(), {"srand": 5, "rand": 1, "printf": 1})

    def test_a_call_through_a_register_is_seen_unless_the_address_is_put_to_other_use(self):
        program = self.build(r"""
            #include <stdio.h>
            #include <stdlib.h>
            #define FUNCTION(name, body) long name(void); __asm__( \
                #name ": .cfi_startproc; push %rbx;" body "; pop %rbx; ret; .cfi_endproc")
            FUNCTION(repeats, "mov rand@GOTPCREL(%rip), %rbx; 1: call *%rbx; test $1, %al; jnz 1b");
            FUNCTION(keeps, "mov random@GOTPCREL(%rip), %rbx; call *%rbx; jmp 2f;"
                            "1: mov %rbx, %rax; pop %rbx; ret; 2: jmp 1b");
            int main(void) { repeats(); return printf("%d\n", keeps() == (long)random) < 0; }""")
        self.compare(program, "--include", "rand*")
        self.assertEqual(self.traced(), {"rand": 2})
        (notice,) = self.info()["notices"]
        self.assertEqual((notice["place"], "through a pointer" in notice["kind"]), ("random", True))

    def test_an_old_version_of_a_function_stays_the_one_that_is_called(self):
        program = self.build(r"""
            #include <stdlib.h>
            __asm__(".symver realpath, realpath@GLIBC_2.2.5");
            int main(void) { return puts(realpath("/", 0) ? "new" : "old") < 0; }""", "-s")
        self.compare(program, "--args", "--include", "realpath")
        self.assertEqual(self.values()["realpath"], [({"path": '"/"', "resolved": "NULL"}, "NULL")])

    def test_values_are_shown_but_no_secret_or_data(self):
        self.write("data", "contents-of-a-file\n")
        program = self.build(r"""
            #include <fcntl.h>
            #include <math.h>
            #include <stdio.h>
            #include <stdlib.h>
            #include <string.h>
            #include <unistd.h>
            int main(int count, char **words) {
                char buffer[64] = "", *volatile unended = "abcdefgh";
                read(open("data", O_RDONLY), buffer, sizeof buffer);
                fputs(buffer, fopen("copy", "w"));
                setenv("COLOUR", "set-by-the-program", 1);
                printf("%d %d %g\n", !getenv("NOTHING"), strncmp(unended, "abX", count + 2) > 0,
                       pow(count + 1, 10));
                return strcmp(getenv("SHOP_TOKEN"), unended) == 0;
            }""", "-O2", "-s", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", "-lm")
        self.compare(program, "--args", "--include", "*",
                     env={**os.environ, "SHOP_TOKEN": "given-by-the-user"})
        values = self.values()
        self.assertEqual(values, values | {
            "open": [({"path": '"data"', "flags": 0}, 3)],
            "setenv": [({"name": '"COLOUR"', "value": "<masked>", "overwrite": 1}, 0)],
            "getenv": [({"name": '"NOTHING"'}, "NULL"), ({"name": '"SHOP_TOKEN"'}, "<masked>")],
            "pow": [({"x": 2.0, "y": 10.0}, 1024.0)],
            "printf": [({"format": r'"%d %d %g\n"'}, 9)]})
        self.assertEqual(values["strncmp"][0][0], {"a": '"abc"', "b": '"abX"', "size": 3})
        self.assertEqual(values["read"][0][1], 19)
        for hidden in b"contents-of", b"set-by-the", b"given-by-the":
            self.assertNotIn(hidden, self.db.read_bytes())

    def test_a_function_goes_by_its_symbol_or_by_its_name_in_the_source(self):
        program = self.build('#include <stdio.h>\nint main(void) { return !fopen("/", "r"); }',
                             "-D_FILE_OFFSET_BITS=64")
        for name in "fopen", "fopen64":
            self.record(program, "--include", name)
            self.assertEqual(self.traced(), {name: 1})
        self.record(program, "--include", "*")
        self.assertEqual(self.traced(), {"main": 1})

    def test_the_counts_are_ltraces(self):
        command = [self.need_program("sort"), "--parallel=1", self.write("lines", "b\nc\na\n" * 9)]
        self.run_program(self.need_program("ltrace"), "-o", "calls", *command)
        names = re.findall(r"^(\w+)\(", (self.dir / "calls").read_text(), re.M)
        theirs = collections.Counter(names)
        self.assertGreater(len(theirs), 20)
        self.compare(command, *(word for name in theirs for word in ("--include", name)))
        self.assertEqual(self.traced(), dict(theirs))

    def test_a_message_of_ours_is_not_taken_for_the_programs_output(self):
        self.run_program("sh", "-c", '"$@" >printed 2>&1', "sh",
                         *self.recorder(["true"], "--include", "absent"))
        self.assertIn("matched nothing", (self.dir / "printed").read_text())
        self.assertEqual(self.notices(self.db), {})

    def test_advice_needs_no_compiler(self):
        for options, advice in ((), "--include '*'"), (("--include", "main"), "exports or imports"):
            told = self.record(["true"], *options).stderr.decode()
            self.assertIn(advice, told)
            self.assertNotIn("build", told)
