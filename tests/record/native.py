"""Recording C and C++."""
import os

from harness import SAMPLES
from recorder import Recording

THROWER = r"""
    #include <algorithm>
    #include <cstdio>
    #include <stdexcept>
    #include <vector>
    namespace shop {
    struct Guard { ~Guard() { std::puts("guard"); } };
    struct Empty : std::runtime_error { using std::runtime_error::runtime_error; };
    struct Cart {
        __attribute__((noinline)) void pay(int) { throw Empty("nothing in it"); }
        __attribute__((noinline)) void close() { Guard guard; pay(1); }
    };
    __attribute__((noinline)) bool before(int a, int b) { return a < b; }
    __attribute__((noinline)) void after() { std::puts("after"); }
    }
    int main() {
        try { shop::Cart().close(); } catch (const std::exception &) { shop::after(); }
        std::vector<int> numbers{3, 1, 2};
        std::sort(numbers.begin(), numbers.end(), shop::before);
    }
    """


class Native(Recording):
    def test_the_sample_has_exact_counts_files_and_lines(self):
        source = (SAMPLES / "primes.c").read_text()
        line = 1 + source[:source.index("static bool is_prime")].count("\n")
        for compiler, flags in ("gcc", ["-O0", "-no-pie"]), ("gcc", ["-O2"]), ("clang", ["-O2"]):
            self.assert_captured(self.record(self.compile(source, *flags, compiler=compiler), "-q"))
            row = self.top(self.db)["is_prime"]
            self.assertEqual((row["calls"], row["file"], row["line"]),
                             (40000, str(self.dir / "program.c"), line))
            self.assertEqual(self.callers("is_prime"), {"count_block"})

    def test_cpp_names_and_exceptions(self):
        for compiler in "g++", "clang++":
            for level in "-O0", "-O2":
                self.compare(self.compile(THROWER, level, name="cart.cc", compiler=compiler))
                self.assertEqual({c["function"]: c["exception"] for c in self.calls()
                                  if c["exception"]},
                                 {"shop::Cart::pay": "shop::Empty: nothing in it",
                                  "shop::Cart::close": "shop::Empty: nothing in it"})
                self.assertEqual(self.stack_of("after"), ["main", "shop::after"])
                self.assertEqual(self.stack_of("guard")[-2:],
                                 ["shop::Cart::close", "shop::Guard::~Guard"])
                self.assertEqual(self.callers("shop::before"), {"std::sort<…>"})

    def test_cpp_names_are_short(self):
        self.record(self.compile("""
            #include <iostream>
            #include <map>
            template <class T> std::string name(T) { return ""; }
            std::string plain() { return ""; }
            int main() {
                std::map<std::string, int> one;
                std::map<int, int> other;
                one[name(plain())] = other[std::pair(1, 2) < std::pair(2, 1)];
            }""", "-std=c++17", name="names.cc", compiler="g++"))
        counts = self.counts()
        self.assertEqual([counts.get(name) for name in (
            "std::map<…>::operator[]", "name<std::string>", "plain", "std::operator< <…>",
            "(static initializers)")], [2, 1, 1, 1, 1])

    def test_a_privately_loaded_cpp_library_can_throw(self):
        library = self.compile('extern "C" int risk() { try { throw 7; } catch (int n) '
                               '{ return n; } }', "-shared", "-fPIC", name="risk.cc",
                               compiler="g++")
        self.compare(self.compile("""
            #include <dlfcn.h>
            int main(int count, char **words) {
                return ((int (*)(void))dlsym(dlopen(words[1], RTLD_NOW), "risk"))();
            }""", "-ldl") + library)
        self.assertEqual((self.info()["exit"], self.callers("risk")), ("7", {"main"}))

    def test_libraries_that_take_each_others_place_keep_their_names(self):
        libraries = [self.compile(f"static void {name}(void) {{}} void run(void) {{ {name}(); }}",
                                  "-shared", "-fPIC", name=f"{name}.c")[0]
                     for name in ("one", "two")]
        self.compare(self.compile("""
            #include <dlfcn.h>
            #include <unistd.h>
            int main(int count, char **words) {
                for (int i = 1; i < count; i++) {
                    void *library = dlopen(words[i], RTLD_NOW);
                    ((void (*)(void))dlsym(library, "run"))();
                    dlclose(library);
                }
            }""", "-ldl") + libraries)
        self.assertEqual((self.counts()["one"], self.counts()["two"]), (1, 1))

    def test_a_program_that_is_deleted_keeps_its_names(self):
        program = self.compile("#include <unistd.h>\nint main(int n, char **w) { unlink(*w); }")
        self.record(program)
        self.assertEqual(self.counts(), {"main": 1})

    def test_a_stripped_program_has_module_and_offset(self):
        self.record(self.compile("int main(void) {}", "-s"))
        self.assertRegex(*self.counts(), r"^program\+0x[0-9a-f]+$")

    def test_longjmp_leaves_the_stack_right(self):
        for flags in ["-O0"], ["-O2", "-D_FORTIFY_SOURCE=2", "-fno-inline"]:
            self.compare(self.compile("""
                #include <setjmp.h>
                #include <stdio.h>
                jmp_buf back;
                void deep(int n) { if (n) deep(n - 1); else longjmp(back, 1); }
                void large(void) { volatile char room[999] = ""; puts("large"); }
                int main(void) {
                    if (!setjmp(back)) deep(3);
                    puts("back");
                    large();
                }""", *flags))
            self.assertEqual(self.stack_of("back"), ["main"])
            self.assertEqual(self.stack_of("large"), ["main", "large"])

    def test_each_context_has_a_stack(self):
        self.compare(self.compile("""
            #include <stdio.h>
            #include <ucontext.h>
            ucontext_t home, away;
            char room[1 << 18];
            void yield(void) { swapcontext(&away, &home); }
            void task(void) { puts("first"); yield(); puts("second"); }
            void run(void) { swapcontext(&home, &away); }
            int main(void) {
                getcontext(&away);
                away.uc_stack = (stack_t){.ss_sp = room, .ss_size = sizeof room};
                away.uc_link = &home;
                makecontext(&away, task, 0);
                run();
                puts("between");
                run();
                puts("end");
            }"""))
        self.assertEqual([self.stack_of(text) for text in ("first", "between", "second", "end")],
                         [["task"], ["main"], ["task"], ["main"]])
        self.assertEqual(self.counts(), {"main": 1, "run": 2, "task": 1, "yield": 1})
        waited = self.rows("sql", self.db, "SELECT function FROM calls JOIN frames USING (call_id) "
                           "WHERE parked_ns + self_ns = duration_ns ORDER BY 1")
        self.assertEqual([row["function"] for row in waited], ["run", "run", "yield"])

    def test_calls_in_signal_handlers_are_all_kept(self):
        done = self.record(self.compile("""
            #include <setjmp.h>
            #include <signal.h>
            #include <stdio.h>
            #include <sys/time.h>
            #include <unistd.h>
            volatile int ticks, spins;
            sigjmp_buf out;
            void tick(int signal) { write(2, ".", 1); if (++ticks == 200) siglongjmp(out, 1); }
            void spin(void) { spins++; }
            void end(void) { printf("%d\\n", ticks); }
            int main(void) {
                signal(SIGALRM, tick);
                setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
                if (!sigsetjmp(out, 0))
                    for (;;) spin();
                end();
            }"""), "-q")
        self.assert_captured(done)
        self.assertEqual(self.counts()["tick"], 200)
        self.assertEqual(self.stack_of("200"), ["main", "end"])

    def test_errno_descriptors_and_bad_addresses_are_as_untraced(self):
        self.compare(self.compile("""
            #include <errno.h>
            #include <fcntl.h>
            #include <stdio.h>
            #include <unistd.h>
            void nothing(void) {}
            int main(void) {
                int first = errno, kept = 1;
                for (int i = 0; i < 100000; i++) {
                    errno = 77;
                    nothing();
                    kept &= errno == 77;
                }
                long written = write(1, (void *)8, 5);
                printf("%d %d %ld %d", first, kept, written, errno);
                printf(" %d\\n", open("/dev/null", O_RDONLY));
            }"""))

    def test_many_threads_meet_many_functions_at_once(self):
        names = [f"f{number}" for number in range(640)]
        self.compare(self.compile("".join(f"void {name}(void) {{}}" for name in names) + """
            #include <pthread.h>
            void (*table[])(void) = {%s};
            void *work(void *first) {
                for (int i = 0; i < 640; i++) table[((long)first + i) %% 640]();
            }
            int main(void) {
                pthread_t threads[64];
                for (long i = 0; i < 64; i++) pthread_create(threads + i, 0, work, (char *)(i * 9));
                for (int i = 0; i < 64; i++) pthread_join(threads[i], 0);
            }""" % ", ".join(names)))
        top = self.top(self.db)
        self.assertEqual({top[name]["calls"] for name in names}, {64})

    def test_fork_exec_and_thread_names(self):
        self.compare(self.compile("""
            #include <pthread.h>
            #include <stdio.h>
            #include <sys/wait.h>
            #include <unistd.h>
            void *named(void *_) { pthread_setname_np(pthread_self(), "mill"); pthread_exit(0); }
            void in_fork(void) { puts("fork"); }
            void again(void) { puts("again"); }
            int main(int count, char **words) {
                if (count > 1) return again(), 3;
                pthread_t thread;
                pthread_create(&thread, NULL, named, NULL);
                pthread_join(thread, NULL);
                puts("twice");
                if (!fork()) return in_fork(), 0;
                wait(NULL);
                fflush(stdout);
                execle(*words, *words, "again", NULL, (char *[]){NULL});
            }"""))
        self.assertEqual(self.call("named")["thread"], "mill")
        self.assertEqual(self.stack_of("fork"), ["main", "in_fork"])
        self.assertEqual(self.stack_of("again"), ["main", "again"])

    def test_a_program_with_its_own_allocator_or_a_sanitizer_runs(self):
        self.compare(self.compile("""
            #include <stdio.h>
            #include <string.h>
            char heap[1 << 22], *next = heap;
            void *malloc(size_t size) { char *given = next; next += size + 15 & ~15; return given; }
            void *calloc(size_t count, size_t size) { return malloc(count * size); }
            void *realloc(void *old, size_t n) { return memmove(malloc(n), old ?: heap, n); }
            void free(void *memory) {}
            int main(void) { puts("fine"); }""", "-fno-builtin"))
        self.assertEqual(self.printers(), {"fine": "main"})
        self.compare(self.compile('int main(void) { puts("fine"); }', "-fsanitize=address"),
                     env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
        self.assertEqual(self.printers(), {"fine": "main"})

    def test_recursion_past_the_limit_is_counted(self):
        self.compare(self.compile("void down(int n) { if (n) down(n - 1); }\n"
                                  "int main(void) { down(100100); }"))
        left_out = self.notices(self.db)["calls left out for being too deep"]
        self.assertEqual(self.counts()["down"] + left_out, 100101)

    def test_a_pending_dlerror_and_a_small_signal_stack_survive(self):
        self.compare(self.compile("""
            #include <dlfcn.h>
            #include <signal.h>
            #include <stdio.h>
            #include <sys/auxv.h>
            #include <sys/mman.h>
            #include <unistd.h>
            void handle(int signal) { write(1, "handled\\n", 8); }
            int main(void) {
                dlopen("absent.so", RTLD_NOW);
                fputs("failed: ", stderr);
                fprintf(stderr, "%s\\n", dlerror());
                size_t size = (getauxval(51 /* AT_MINSIGSTKSZ */) ?: 2048) + 4096;
                char *room = mmap(NULL, 4096 + size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                mprotect(room, 4096, PROT_NONE);
                sigaltstack(&(stack_t){.ss_sp = room + 4096, .ss_size = size}, NULL);
                sigaction(SIGUSR1, &(struct sigaction){handle, .sa_flags = SA_ONSTACK}, NULL);
                raise(SIGUSR1);
            }""", "-ldl", "-Wl,-z,now"))
        self.assertEqual(self.stack_of("handled"), ["main", "handle"])

    def test_the_c_librarys_inline_functions_leave_no_frames(self):
        self.compare(self.compile("#include <stdio.h>\nint main(void) { putchar('a'); "
                                  "putc_unlocked('b', stdout); }", "-O2", compiler="clang"))
        self.assertEqual((self.counts(), self.printers()), ({"main": 1}, {"ab": "main"}))

    def test_a_stored_exception_is_known_when_it_is_thrown_again(self):
        self.compare(self.compile("""
            #include <stdexcept>
            void again() { rethrow_exception(make_exception_ptr(std::range_error("far"))); }
            int main() { try { again(); } catch (...) {} }
            """, name="again.cc", compiler="g++"))
        self.assertEqual(self.call("again")["exception"], "std::range_error: far")

    def test_a_childs_open_calls_last_until_it_ends_or_is_replaced(self):
        self.compare(self.compile("""
            #include <sys/wait.h>
            #include <unistd.h>
            void quit(void) { usleep(5000); _exit(0); }
            void replace(void) { usleep(5000); execlp("true", "true", NULL); }
            int main(void) {
                if (!fork()) quit();
                if (!fork()) replace();
                wait(NULL), wait(NULL);
            }"""))
        for function in "quit", "replace":
            self.assertTrue(self.call(function)["unfinished"])
            self.assertGreater(self.call(function)["duration_ns"], 4_000_000)

    def test_a_server_that_gives_up_its_privileges_is_still_recorded(self):
        if os.getuid():
            self.skipTest("needs root")
        self.compare(self.compile("""
            #include <stdio.h>
            #include <sys/wait.h>
            #include <unistd.h>
            void leaf(void) {}
            void serve(void) { for (int i = 0; i < 50000; i++) leaf(); puts("served"); }
            int main(void) {
                chroot("."), setuid(65534);
                if (fork()) wait(NULL);
                serve();
            }"""))
        self.assertEqual(self.counts(), {"main": 1, "serve": 2, "leaf": 100000})
        self.assertEqual(self.notices(self.db), {})

    def test_each_kind_of_child_goes_on_below_its_parents_calls(self):
        program = self.compile("""
            #include <sched.h>
            #include <signal.h>
            #include <sys/wait.h>
            #include <unistd.h>
            char room[1 << 17];
            int work(void *unused) { usleep(5000); _exit(0); }
            void start(char how) {
                if (how == 'c') clone(work, room + sizeof room, SIGCHLD, NULL);
                else if (!(how == 'f' ? fork() : _Fork())) work(NULL);
            }
            void after(void) {}
            int main(void) { start('f'), start('c'), start('F'); while (wait(NULL) > 0); after(); }
            """)
        for options in [], ["--no-timeline"]:
            self.compare(program, *options)
            self.assertEqual(self.counts(), {"main": 1, "start": 3, "work": 3, "after": 1})
            totals = {row["function"]: row["total_ns"] for row in self.rows("tree", self.db)}
            self.assertGreaterEqual(totals["start"], totals["work"])
            self.assertGreaterEqual(totals["main"], totals["start"])

    def test_an_exception_that_no_one_catches_is_kept(self):
        self.compare(self.compile("""
            #include <stdexcept>
            void fail() { throw std::range_error("far"); }
            int main() { fail(); }""", name="fail.cc", compiler="g++"))
        self.assertEqual([(call["exception"], call["unfinished"]) for call in self.calls()[:2]],
                         [("std::range_error: far", True)] * 2)

    def test_output_belongs_to_the_caller_of_an_inlined_printer(self):
        self.compare(self.compile(r"""
            #include <cstdio>
            #include <iostream>
            void stream() { std::cout << "a" << 1 << std::endl; }
            void formatted() { printf("b%d\n", 2); }
            int main() { stream(), formatted(); }""", "-O2", "-D_FORTIFY_SOURCE=2",
                                  name="say.cc", compiler="g++"))
        self.assertEqual(self.printers(), {"a1": "stream", "b2": "formatted"})

    def test_a_child_that_hangs_is_in_its_call_for_as_long_as_it_runs(self):
        process = self.start(self.compile("""
            #include <signal.h>
            #include <sys/wait.h>
            #include <unistd.h>
            void hang(void) { write(1, "", 1), pause(); }
            void quit(void) { _exit(0); }
            void linger(void) { usleep(600000); }
            int main(void) {
                int child = fork();
                if (!child) hang();
                if (!fork()) quit();
                read(0, &(char){0}, 1);
                kill(child, SIGKILL), waitpid(child, NULL, 0);
                linger();
            }"""))

        def ends():
            return {row["function"]: row["start_ns"] + row["duration_ns"] for row in self.calls()}
        process.stdout.read(1)
        self.wait_until(lambda: ends()["hang"] > 1_000_000_000)
        process.communicate()
        self.assertGreater(ends()["hang"], 500_000_000)
        self.assertLess(ends()["hang"], ends()["linger"] - 500_000_000)
        self.assertLess(ends()["quit"], ends()["hang"])

    def test_a_program_in_this_directory_is_pointed_to(self):
        self.compile("int main(void) {}", name="near.c")
        self.assertIn(b"did you mean ./near?", self.record(["near"], status=127).stderr)

    def test_a_crash_is_pointed_to(self):
        done = self.record(self.compile("int main(void) { __builtin_abort(); }"), status=-6)
        self.assertIn(f"SIGABRT; see where with: tracetui --end {self.db}", done.stderr.decode())
