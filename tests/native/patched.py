"""Functions of programs that were not built for calls, traced by patching their entries."""
import os
import re

from builds import HERE, Native
from unharmed import THROWN

SHOP = r"""
    #include <stdio.h>
    #include <stdlib.h>
    struct size { int width, height; };
    static inline int squared(int n) { return n * n; }
    int margin(int n) { return n * 7 + 1; }
    __attribute__((noinline)) int area(struct size size, const char *name) {
        printf("%s\n", name);
        return squared(size.width) * size.height;
    }
    int main(int count, char **words) {
        int (*volatile indirect)(int) = margin;
        return printf("%d\n", area((struct size){count + 1, 3}, words[0][0] ? "door" : "")
                      + margin(count) + indirect(count)) < 0;
    }"""
AREA = ({"size": "size{width: 2, height: 3}", "name": '"door"'}, 12)


class Patched(Native):
    def named_in_notices(self):
        """The functions that each notice names, by the cause that it gives."""
        return {re.split("since |only where ", notice["kind"])[-1]: set(notice["place"].split(", "))
                for notice in self.info()["notices"] if "traced" in notice["kind"]}

    def test_first_instructions_are_moved_or_the_function_is_named(self):
        for flags in ("-pie",), ("-no-pie", "-fno-pie"):
            self.compare(self.build_file("entries.c", "-O1", *flags), "--include", "*",
                         "--include", "labs")
            moved = re.findall(r"\((moves_\w+)", (HERE / "entries.c").read_text())
            self.assertEqual(self.traced(), {"main": 1, "twice": 12, "labs": 6, "short_called": 4,
                                             **dict.fromkeys(moved, 3)})
            self.assertEqual(self.callers("twice"),
                             {"moves_jump", "moves_call", "moves_indirect_call", "main"})
            self.assertEqual(self.named_in_notices(), {
                "their entries allow no patch": {"short_called"},
                "they are too short to patch": {"short_one"},
                "a jump leads to where the patch would be":
                    {"loops_inside", "loops_to_entry", "switches_inside"},
                "a patch cannot move their first instructions": {"calls_early"},
                "a patch would hide their caller from them": {"sees_caller"},
                "a patch needs their unwind information": {"lacks_table"}})

    def test_every_way_out_of_a_function(self):
        for compiler, *flags in ("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-Os", "-fno-plt"):
            with self.subTest(compiler=compiler, flags=flags):
                program = self.build_file("unharmed.cc", *flags, "-ldl", compiler=compiler)
                self.compare(program, "--args", "--sample", "1000", "--include", "*",
                             "--include", "libc.so*", "--include", "_Z*", "--include", "__*")
                ends = {call["function"]: call["exception"] or call["return"]
                        for call in self.calls() if call["duration_ns"]}
                self.assertEqual([ends[name] for name in ("guarded", "catches", "jumps", "lands")],
                                 [THROWN, 3, "longjmp", 4])
                self.assertEqual((self.traced()["is_odd"], self.traced()["leaf"]), (501, 50))

    def test_values_and_what_was_inlined(self):
        for compiler in "gcc", "clang":
            done = self.record(self.build(SHOP, "-O2", compiler=compiler), "--args", "--include",
                               "area", "--include", "squared", "--include", "margin")
            self.assertEqual((self.values()["area"], self.values()["margin"]),
                             ([AREA], [({"n": 1}, 8)]))
            self.assertEqual(self.named_in_notices(), {"they were inlined away": {"squared"},
                                                       "they were not inlined": {"margin"}})
            self.assertIn(b"inlined away: 1 (squared)", done.stderr)
            self.assertNotIn(b"matched nothing", done.stderr)
        self.assertIn("squared may well have run", self.text("why-not", self.db, "squared"))
        done = self.tracetui("calls", self.db, "--function", "squared")
        self.assertIn(b"inlined away", done.stderr)

    def test_rules_choose_by_file_and_exclude(self):
        program = self.build(SHOP, "-O2")
        self.record(program, "--include", "program.c", "--exclude", "ma*")
        self.assertEqual(self.traced(), {"area": 1})
        self.record(program, "--rules", self.write("rules", '{"functions": [{"function": "area", '
                                                   '"args": true, "result": true}]}'))
        self.assertEqual((self.traced(), self.values()["area"]), ({"area": 1}, [AREA]))
        self.record(program, "--args")
        self.assertEqual(self.traced(), {})

    def test_debug_information_in_a_file_of_its_own(self):
        (program,) = self.build(SHOP, "-O2")
        self.run_program("objcopy", "--only-keep-debug", program, "program.debug")
        self.run_program("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program)
        self.record([program], "--args", "--include", "area")
        self.assertEqual(self.values()["area"], [AREA])

    def test_a_function_with_no_symbol_goes_by_its_offset(self):
        program = self.build(SHOP, "-O2", "-s")
        self.record(program)
        name = self.stack_of("door")[-1]
        self.compare(program, "--include", name)
        self.assertEqual(self.traced(), {name: 1})

    def test_libraries_plugins_and_children(self):
        library = "int NAME(int n) { return printf(\"%d\\n\", n); }"
        self.build(library, "-O2", "-DNAME=shop_open", "-shared", "-fPIC", name="libshop.so.c")
        self.build(library + "__attribute__((constructor)) void begin(void) { shop_add(0); }",
                   "-O2", "-DNAME=shop_add", "-shared", "-fPIC", name="plugin.so.c")
        (program,) = self.build(r"""
            #include <dlfcn.h>
            int main(void) {
                shop_open(1);
                for (int i = 0; i < 40; i++) {
                    void *plugin = dlopen("./plugin.so", RTLD_LAZY);
                    ((int (*)(int))dlsym(plugin, "shop_add"))(2);
                    dlclose(plugin);
                }
                fflush(0);
                return fork() ? wait(0) < 0 : shop_open(3) < 0;
            }""", "-O2", "-L.", "-lshop", "-Wl,-rpath,$ORIGIN", "-ldl")
        self.compare(["sh", "-c", f"{program}; true"], "--args", "--include", "shop_*")
        self.assertEqual(self.traced(), {"shop_open": 2, "shop_add": 80})
        self.assertEqual(self.values()["shop_open"], [({"n": 1}, 2), ({"n": 3}, 2)])

    def test_a_fault_in_a_moved_instruction_has_its_line(self):
        program = self.build("""
            __attribute__((noipa)) int first(const int *items) {
                return *items + 1;
            }
            int main(void) { return first(0) + 1; }""", "-O2")
        self.record(program, "--include", "first", "--include", "main", status=-11)
        frame = self.rows("stack", self.db, "--end")[-1]
        self.assertEqual((frame["function"], frame["at_line"]), ("first", 3))

    def test_generated_code_keeps_its_return_address(self):
        self.compare(self.build(r"""
            #include <string.h>
            #include <sys/mman.h>
            __attribute__((noipa)) long called(void) { return rand() > 0; }
            int main(void) {
                /* push %rax; call *%rdi; mov -8(%rsp), %rax; pop %rcx; ret */
                char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                memcpy(code, "\x50\xff\xd7\x48\x8b\x44\x24\xf8\x59\xc3", 10);
                printf("%td %ld\n", ((char *(*)(void *))code)(called) - code, called());
            }""", "-O2"), "--include", "called")
        self.assertEqual(self.traced(), {"called": 1})
        self.assertIn("code is generated", "".join(self.notices(self.db)))

    def test_a_system_that_forbids_patching_still_gives_the_rest(self):
        sandbox = self.build("""
            #include <errno.h>
            #include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <sys/mman.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            int main(int count, char **words) {
                struct sock_filter filter[] = {
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_pwrite64, 3, 0),
                    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 0, 3),
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 32),
                    BPF_JUMP(BPF_JMP | BPF_JSET, atoi(words[1]) * PROT_EXEC, 0, 1),
                    BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
                    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
                prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){7, filter});
                execv(words[2], words + 2);
            }""", name="sandbox.c")
        program = self.build(SHOP, "-O2")
        # Only one of the two ways to write code is forbidden, and then both.
        self.compare(sandbox + [0] + program, "--include", "area")
        self.assertEqual(self.traced(), {"area": 1})
        self.compare(sandbox + [1] + program, "--include", "area")
        self.assertEqual((self.traced(), self.stack_of("door")), ({}, ["main", "area"]))
        self.assertEqual(self.named_in_notices()["the system forbids patching them"],
                         {str(self.dir / "program")})

    def test_patterns_for_a_script_leave_its_interpreter_alone(self):
        script = self.script("""
            import subprocess
            def main(): subprocess.run("env true", shell=True); print(sorted([2, 1]))
            main()""")
        for pattern in "main", "*", "*ai*", "getenv":
            self.compare(script, "--include", pattern)
            self.assertNotIn("C/C++", self.info()["runtime"], pattern)
        self.compare(script, "--include", "main", "--include", "PyList_*")
        self.assertEqual(self.traced()["main"], 1)
        self.assertIn("main", self.callers("PyList_New"))

    def test_an_interpreter_is_known_behind_a_shell(self):
        ruby = self.need_program("ruby")
        self.compare(["sh", "-c", f"{ruby} --disable-gems -e 'def main = puts(1); main'; true"],
                     "--include", "*")
        self.assertRegex(self.info()["runtime"], r"^Ruby [\d.]+$")

    def test_patterns_for_a_program_built_for_calls_leave_the_rest_alone(self):
        for flag in "-finstrument-functions", "-fpatchable-function-entry=5":
            program = self.build(SHOP, flag)
            self.record(["sh", "-c", f"{program[0]}; true"], "--include", "*a*")
            self.assertEqual(self.traced(), {"main": 1, "area": 1, "margin": 2, "squared": 1})
            self.record(program, "--include", "area", "--include", "printf")
            self.assertEqual(self.traced(), {"area": 1, "printf": 1})

    def test_rust(self):
        source = HERE / "shop.rs"
        order = 'Order{id: 7, customer: "Ann", items: [1, 2, 3], password: <masked>, note: Some(1)}'
        for level in 0, 3:
            self.run_program(self.need_program("rustc"), "-Awarnings", "-g", f"-Copt-level={level}",
                             source)
            how = {"env": {**os.environ, "RUST_BACKTRACE": "1"}}
            plain = self.run_program("./shop", **how)
            traced = self.record(["./shop"], "-q", "--args", "--include", "shop::*", **how)
            # The first lines have the thread's id.
            self.assertEqual((traced.stdout, traced.stderr.splitlines()[2:]),
                             (plain.stdout, plain.stderr.splitlines()[2:]))
            values = {name[6:]: calls for name, calls in self.values().items() if "shop" in name}
            self.assertEqual(values, values | {
                "greet": [({"name": '"world"', "times": 2}, 10)],
                "total": [({"order": order, "size": "Large"}, 7)],
                "shift": [({"point": "Point{x: 1, y: 2}", "by": 5}, "Point{x: 6, y: -3}")],
                "shout": [({"text": '"hey"', "mark": "'é'"}, '"heyé"')],
                "sum": [({"numbers": "[4, 5]", "maybe": "Some(1)", "last": 9}, 19)],
                "login": [({"user": '"ann"', "token": "<masked>", "map": "HashMap{size: 0}"},
                           "false")],
                "parse": [({"text": '"12"'}, "Ok(12)"), ({"text": '"x"'}, 'Err("not x")')],
                "split": [({"name": 'Some("abc")', "scale": 1.5}, "(3, 3.0)"),
                          ({"name": "None", "scale": 0.5}, "(0, 1.0)")]})
            self.assertEqual(self.call("shop::fails")["exception"], "panic")
