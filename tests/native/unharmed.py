"""A program whose returns are watched does just what it does untraced."""
from builds import FENTRY, PATCHABLE, SOME_BUILDS, Native

THROWN = "std::runtime_error: out of stock"


class Unharmed(Native):
    def test_every_way_out_of_a_function(self):
        for compiler, level, entry in SOME_BUILDS + [("clang", "-O2", (*FENTRY, "-stdlib=libc++"))]:
            with self.subTest(build=(compiler, level, *entry)):
                program = self.build_file("unharmed.cc", level, *entry, "-ldl", compiler=compiler)
                if "-stdlib=libc++" in entry:
                    # Its unwinder cannot end a thread, with or without a probe.
                    program.append("no-threads")
                self.compare(program, "--args", "--sample", "1000")
                calls = [call for call in self.calls() if call["duration_ns"]]
                self.assertEqual({c["function"]: c["exception"] for c in calls if c["exception"]},
                                 {"thrower": THROWN, "passes": THROWN, "guarded": THROWN,
                                  "rethrows": THROWN, "jumps": "longjmp", "handler": "longjmp",
                                  "raises": "longjmp"})
                results = {c["function"]: c["return"] for c in calls if c["return"] is not None}
                self.assertEqual([results[name] for name in ("catches", "lands", "yields", "main")],
                                 [3, 4, 5, 0])
                self.assertEqual(self.counts()["is_odd"], 501)
                self.assertEqual(self.stack_of("released in a throw"),
                                 ["main", "catches", "rethrows", "guarded", "Guard::~Guard"])
                self.assertEqual(self.stack_of("signal 11"),
                                 ["main", "signals", "raises", "handler"])

    def test_a_sample_spares_a_handler_that_is_on_its_own_stack(self):
        """Each function's first call takes the probe to a stack of its own."""
        names = [f"step{n}" for n in range(3000)]
        steps = "".join(f"int {name}(int n) {{ return n + 1; }}\n" for name in names)
        total = " + ".join(f"{name}(n)" for name in names)
        self.compare(self.build(steps + """
            #include <signal.h>
            void handle(int n) { printf("%d\\n", """ + total + """); }
            int main(void) {
                static char own[1 << 16];
                sigaltstack(&(stack_t){own, 0, sizeof own}, 0);
                struct sigaction action = {.sa_handler = handle, .sa_flags = SA_ONSTACK};
                sigaction(SIGUSR1, &action, 0);
                return raise(SIGUSR1);
            }""", *PATCHABLE), "--sample", "1000")

    def test_a_loop_of_tail_calls_takes_no_room(self):
        self.compare(self.build("""
            __attribute__((noipa)) int pong(long n);
            __attribute__((noipa)) int ping(long n) { return n ? pong(n - 1) : 42; }
            __attribute__((noipa)) int pong(long n) { return ping(n); }
            int main(void) { printf("%d\\n", ping(5000)); }""", "-O2", *FENTRY), "--args")
        self.assertEqual(self.rows("sql", self.db, "SELECT max(depth) < 20 AS flat FROM calls"),
                         [{"flat": 1}])
        self.assertEqual((self.counts()["pong"], self.values()["ping"][0]),
                         (5000, ({"n": 5000}, 42)))

    def test_the_standard_library_throws_through_its_own_traced_templates(self):
        self.compare(self.build(r"""
            #include <future>
            #include <iostream>
            #include <map>
            int look_up(const std::map<std::string, int> &stock, const std::string &name) {
                return stock.at(name);
            }
            int main() {
                std::map<std::string, int> stock{{"nails", 3}};
                for (std::string name : {"nails", "screws"}) {
                    try {
                        auto count = std::async(std::launch::async, look_up, stock, name);
                        std::cout << count.get() << "\n";
                    } catch (const std::exception &error) {
                        std::cout << error.what() << "\n";
                    }
                }
            }""", *FENTRY, name="program.cc"), "--args", "--include", "*")
        calls = self.calls("look_up")
        self.assertEqual([(c["args"]["name"], c["return"], c["exception"]) for c in calls],
                         [('"nails"', 3, None), ('"screws"', None, "std::out_of_range: map::at")])

    def test_a_sanitizer_has_nothing_to_report(self):
        self.compare(self.build("""
            #include <stdlib.h>
            #include <string.h>
            int take(const char *text) { return 1; }
            int main(void) {
                char *freed = strdup("gone"), unended[2] = "ab";
                free(freed);
                printf("%d\\n", take(freed) + take(unended) + take("whole"));
            }""", "-fsanitize=address", *PATCHABLE), "--args", "--sample", "1000")
        self.assertEqual(self.values()["take"][2], ({"text": '"whole"'}, 1))

    def test_guard_pages_and_a_sandbox(self):
        self.compare(self.build("""
            #include <errno.h>
            #include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <stdlib.h>
            #include <string.h>
            #include <sys/mman.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            static _Alignas(4096) char data[4096];
            void take(const char *text) {}
            void guard(char *page) {
                take(strcpy(page, "open"));
                mprotect(page, 4096, PROT_NONE);
                take(page);
                mprotect(page, 4096, PROT_READ | PROT_WRITE);
            }
            int main(void) {
                _Alignas(4096) char stack[4096];
                struct sock_filter filter[] = {
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
                    BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
                    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
                guard(valloc(4096)); guard(data); guard(stack);
                prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter});
                guard(data);
            }""", *PATCHABLE), "--args")
        self.assertEqual([given["text"] for given, _ in self.values()["take"]],
                         ['"open"', "<unreadable>"] * 4)
