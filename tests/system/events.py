"""The system events that `record` makes."""
import collections
import os
import pathlib
import re
import shutil
import sys

sys.path.append(str(pathlib.Path(__file__).parents[1] / "record"))
import recorder  # noqa: E402
from asked import Asked, Events  # noqa: E402
from harness import TRACETUI  # noqa: E402

NOBODY = ("setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups")
# Each system call's operation, as strace names them.
OPERATIONS = {"openat": "open", "newfstatat": "stat", "statx": "stat", "access": "access",
              "faccessat2": "access", "readlink": "readlink", "rename": "rename",
              "unlink": "remove", "unlinkat": "remove", "mkdir": "mkdir", "chmod": "chmod",
              "renameat": "rename", "renameat2": "rename", "fchmodat": "chmod"}
PROBES_OWN = "/proc/self/cmdline", "/proc/self/exe"
FORBID_PATCHING = r"""
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    int main(int count, char **words) {
        struct sock_filter code[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_pwrite64, 3, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 0, 3),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 32),
            BPF_JUMP(BPF_JMP | BPF_JEQ, 7, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        if (!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){7, code}))
            execv(words[1], words + 1);
        return 99;
    }"""


class Native(recorder.Recording, Asked):
    def test_a_static_program(self):
        self.check_asked(self.build_asker("-static"))

    def test_the_functions_remain_where_code_cannot_be_patched(self):
        forbid = self.compile(FORBID_PATCHING, name="forbid.c", instrument=False)
        self.check_asked([*forbid, *self.build_asker()], is_patched=False)
        self.assertIn("could not be patched", " ".join(self.notices(self.db)))

    def test_traced_calls_have_their_events(self):
        self.record(self.build_asker("-finstrument-functions"))
        self.assertEqual(self.event("open", "*/missing.conf")["call_id"],
                         self.call("read_settings")["call_id"])

    def test_no_system(self):
        for flags in (), ("-static",):
            self.record(self.build_asker(*flags), "--no-system")
            self.assertEqual(self.events(), [])

    def test_the_loader_and_a_library_that_starts_before_the_probe(self):
        (library,) = self.compile(
            '__attribute__((constructor)) void early(void) { access("early.conf", 0); }',
            "-shared", "-fPIC", name="libearly.c", instrument=False)
        self.record(self.compile('int main(void) { dlopen("./plugin.so", 1); }', "-ldl",
                                 "-Wl,--no-as-needed", library, instrument=False))
        self.assertEqual(self.summary("function", "target", "error"),
                         [("early", f"{self.dir}/early.conf", "ENOENT"),
                          ("main", f"{self.dir}/plugin.so", "ENOENT")])

    def test_bad_pointers_and_long_names(self):
        self.compare(self.compile(r"""
            #include <errno.h>
            #include <stdio.h>
            char name[9000];
            int main(void) {
                memset(name, 'n', sizeof name - 1);
                printf("%d", open(8, 0) + stat(0, 0) + rename("none", 8) + connect(9, 8, 16) +
                       open(name, 0) + execve("none", 8, 0) + wait(8));
            }""", instrument=False))
        self.assertEqual(self.event("open", "*nnn…")["error"], "ENAMETOOLONG")
        self.assertEqual(self.summary("operation", "target", "error")[0], ("open", None, "EFAULT"))

    def test_a_thread_is_cancelled_while_it_opens_files(self):
        self.compare(self.compile(r"""
            #include <cstdio>
            #include <fcntl.h>
            #include <pthread.h>
            #include <sched.h>
            int ended;
            volatile int turns;
            struct Guard { ~Guard() { ended++; } };
            void *work(void *) { for (Guard guard;; turns++) open("none", 0); }
            int main() {
                for (int i = 0; i < 100; i++) {
                    pthread_t thread;
                    turns = 0;
                    pthread_create(&thread, 0, work, 0);
                    while (turns < 3) sched_yield();
                    pthread_cancel(thread);
                    pthread_join(thread, 0);
                }
                printf("%d\n", ended);
            }""", name="program.cc", compiler="c++",
                                  instrument=False), "--max-size", "4M")
        self.assertFalse([notice for notice in self.notices(self.db) if "damaged" in notice])

    def test_a_flood_stays_within_the_bound_and_spares_the_output(self):
        self.record(self.compile(r"""
            void begin(void) { open("first.conf", 0); write(1, "began\n", 6); }
            int main(void) {
                begin();
                for (int i = 0; i < 200000; i++) access("/", 0);
                open("last.conf", 0);
            }""", instrument=False), "--max-size", "2M")
        self.assertLess(self.db.stat().st_size, 2 << 20)
        self.assertEqual(self.printers(), {"began": "begin"})
        self.assertEqual(self.summary("function", "target", failed=True),
                         [("begin", f"{self.dir}/first.conf"), ("main", f"{self.dir}/last.conf")])
        dropped = self.notices(self.db)["system events dropped for want of room"]
        self.assertEqual(dropped + len(self.events()), 200002)

    def test_a_profilers_ticks_are_no_events(self):
        self.record(self.compile("""
            #include <signal.h>
            void take(int number) {}
            int main(void) {
                signal(SIGPROF, take), signal(SIGUSR1, take);
                raise(SIGPROF), raise(SIGUSR1);
            }""", instrument=False))
        signals = self.rows("system", self.db, "--kind", "signal")
        self.assertEqual([row["target"] for row in signals], ["SIGUSR1"])

    def test_a_library_that_is_missing_is_named(self):
        (library,) = self.compile("void f(void) {}", "-shared", "-fPIC", "-Wl,-soname,libgone.so.1",
                                  name="libgone.c", instrument=False)
        program = self.compile("int main(void) { f(); }", library, instrument=False)
        for command in program, ["sh", "-c", "./program; exit"]:
            self.record(command, status=127)
            self.assertEqual(self.event("open", "libgone.so.1")["error"], "ENOENT")


class Programs(recorder.Recording, Events):
    def test_file_events_agree_with_strace_on_the_same_run(self):
        self.write("data", "text\n")
        script = ("git init -q repo; cp data repo; cd repo; git add data; git status; "
                  "ls -l . none; mkdir a; mv data a; chmod 600 a/data; rm -r a; id; date")
        self.need_program("git")
        self.run_program(self.need_program("strace"), "-ff", "-y", "-k", "-o", "calls", "-e",
                         ",".join(OPERATIONS), *self.recorder(["sh", "-c", script]),
                         env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
        theirs = collections.Counter()
        for log in self.dir.glob("calls.*"):
            for call in re.split(r"\n(?! >)", log.read_text()):
                found = re.match(r'(\w+)\((?:\w+<(.*?)>, )?"(.+?)".* = (?:-1 (\w+))?', call)
                frames = call.splitlines()[1:]
                # What the loader does to start a program, it does before there is a probe.
                if (not found or not frames or "libc.so" not in frames[0]
                        or "ld-linux" in frames[-1] or "/tracetui(" in call):
                    continue
                name = os.path.basename(os.path.normpath(found[3]))
                if name not in (".", "..") and found[3] not in PROBES_OWN:
                    theirs[OPERATIONS[found[1]], name, found[4]] += 1
        ours = collections.Counter((operation, os.path.basename(target), error) for
                                   operation, target, error in
                                   self.summary("operation", "target", "error"))
        self.assertGreater(theirs.total(), 200)
        self.assertEqual(theirs - ours, {})
        directories = {"", "repo", ".git", self.dir.name}
        self.assertEqual([event for event in ours - theirs if event[0] in OPERATIONS.values()
                          and event[1] not in directories and "selinux" not in event[1]
                          and event[1] not in ("filesystems", "mounts", "config")], [])

    def test_which_configuration_file_git_read(self):
        self.need_program("git")
        (self.dir / ".config/git").mkdir(parents=True)
        self.write(".config/git/config", "[user]\n\tname = Ann\n")
        words = self.recorder(["git", "config", "user.name"])
        if os.geteuid() == 0:
            self.dir.chmod(0o777)
            words = [*NOBODY, shutil.copy(TRACETUI, self.dir), *words[1:]]
        done = self.run_program("env", "-u", "XDG_CONFIG_HOME", "-u", "GIT_CONFIG_GLOBAL",
                                f"HOME={self.dir}", *words)
        self.assertEqual(done.stdout, b"Ann\n")
        self.assertIsNone(self.event("open", f"{self.dir}/.config/git/config")["error"])
        self.assertEqual(self.event("access", f"{self.dir}/.gitconfig")["error"], "ENOENT")

    def test_the_children_of_a_shell(self):
        for shell in "bash", "dash":
            self.record([self.need_program(shell), "-c",
                         "sh -c 'kill -SEGV $$' | cat; env PATH=/a:/b nothing; (exit 4); :"])
            self.assertEqual(self.event("killed", "sh -c 'kill -SEGV $$'")["error"], "SIGSEGV")
            self.assertIsNone(self.event("exit", "cat")["error"])
            self.assertEqual(self.event("exit", "nothing")["error"], "exit 127")
            self.assertEqual(self.event("exit", f"*{shell} -c *")["error"], "exit 4")
            self.assertEqual([row["target"] for row in self.events(failed=True)
                              if row["operation"] == "exec"], ["/a/nothing", "/b/nothing"])

    @recorder.on_each_python
    def test_python(self):
        self.record(self.script("""
            import os, socket, subprocess
            def load():
                try: open("app.ini")
                except OSError: pass
            def call():
                with socket.socket() as unheard, socket.socket() as client:
                    unheard.bind(("127.0.0.1", 0))
                    client.settimeout(60)
                    client.connect_ex(unheard.getsockname())
            def work():
                with subprocess.Popen(["sleep", "600"]) as child:
                    child.kill()
                os.system("exit 5")
            load(); call(); work()
            """))
        for operation, target, error, function in [
                ("open", "*/app.ini", "ENOENT", "load"),
                ("connect", "127.0.0.1:*", "ECONNREFUSED", "call"),
                ("spawn", "sleep 600", None, "work"), ("kill", "SIGKILL", None, "work"),
                ("killed", "sleep 600", "SIGKILL", "work"), ("exit", "*exit 5*", "exit 5", "work")]:
            event = self.event(operation, target)
            self.assertEqual(event["error"], error)
            self.assertIn(function, self.stack_at(event))
        self.assertFalse([row for row in self.events()
                          if re.search(r"\.recording|^/proc/\d+/fd", row["target"] or "")])

    def test_go(self):
        self.write("main.go", """package main
            import ("net"; "os"; "os/exec")
            //go:noinline
            func load() { os.Open("app.ini") }
            func main() {
                load()
                server, _ := net.Listen("tcp", "127.0.0.1:0")
                net.Dial("tcp", server.Addr().String())
                server.Close()
                net.Dial("tcp", server.Addr().String())
                exec.Command("/bin/sh", "-c", "exit 6").Run()
            }""")
        self.run_program("env", "CGO_ENABLED=0", self.need_program("go"), "build", "main.go")
        self.record(["./main"])
        self.assertIn("main.load", self.stack_at(self.event("open", f"{self.dir}/app.ini")))
        self.assertEqual([row["error"] for row in self.events() if row["operation"] == "connect"],
                         [None, "ECONNREFUSED"])
        self.assertEqual(self.event("exit", "/bin/sh -c 'exit 6'")["error"], "exit 6")

    def test_name_lookups(self):
        alone = ["unshare", "--map-root-user", "--net"]
        self.need(not self.run_program(*alone, "true", status=None).returncode,
                  "a network namespace")
        self.run_program(*alone, *self.recorder(self.compile(r"""
            #include <netdb.h>
            int main(void) {
                struct addrinfo *found, numeric = {AI_NUMERICHOST}, four = {0, AF_INET};
                getaddrinfo("localhost", "80", &four, &found);
                getaddrinfo("db.invalid", 0, &numeric, &found);
                gethostbyname("localhost");
                gethostbyaddr("\x7f\0\0\1", 4, AF_INET);
            }""", instrument=False)))
        self.assertEqual([(row["function"], row["target"], row["error"], row["detail"])
                          for row in self.events() if row["operation"] == "lookup"],
                         [("main", "localhost", None, "127.0.0.1"),
                          ("main", "db.invalid", "EAI_NONAME", None),
                          ("main", "localhost", None, "127.0.0.1"),
                          ("main", "127.0.0.1", None, "localhost")])

    def test_secrets_are_masked(self):
        self.write("job", """
            export API_TOKEN=s3cr3t-of-variable
            /bin/true --password s3cr3t-of-option "X-Any: $API_TOKEN" db://ann:s3cr3t-of-url@host
            env PATH=/none mysql -ps3cr3t-of-table
            test -e https://ann:s3cr3t-of-name@host/x; :""")
        self.record(["sh", "job"])
        self.event("exit",
                   "/bin/true --password <masked> 'X-Any: <masked>' 'db://ann:<masked>@host'")
        self.assertNotIn(b"s3cr3t", self.db.read_bytes())
