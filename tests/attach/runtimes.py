"""What the tests of running Python, Java, .NET and PowerShell share."""
import functools
import os
import shutil

from harness import TRACETUI
from stacks import Looking
from targets import HERE, line_of

SCENES = HERE / "scenes"


def programs(first, *variables):
    """The system's own, and those that the variables list."""
    listed = [path for name in variables for path in os.environ.get(name, "").split(":")]
    return [path for path in [shutil.which(first), *listed] if path]


class Runtime(Looking):
    scene = None

    def line(self, mark):
        return line_of(f"scenes/{self.scene}", mark)

    def own(self, rows):
        """The function and line of each frame that is in the scene's file."""
        return [(row["function"], row["at_line"]) for row in rows
                if (row["at_file"] or "").endswith(self.scene)]

    def innermost(self, process, name, function):
        """The threads, once the one of that name has that function as its innermost own."""
        def look():
            threads = self.threads(process.pid)
            own = self.own(threads.get(name, []))
            return own and own[-1][0] == function and threads
        return self.wait_until(look)

    def assert_deadlock(self, threads, first, second):
        one, other = threads[first][0], threads[second][0]
        self.assertEqual((one["holder"], other["holder"]), (other["tid"], one["tid"]))
        self.assertTrue(one["deadlock"] and one["deadlock"] == other["deadlock"], one)

    def remark(self, process):
        """Why it has only native frames."""
        done = self.tracetui("stack", "--pid", process.pid)
        self.assertIn(b"(libc.so.6)", done.stdout)
        self.assertIn(b"some frames are missing", done.stderr)
        return done.stderr.decode()

    def refuse_memory(self):
        """From now on tracetui may neither trace nor read a process, as under Yama."""
        launcher, = self.compile("""
            #include <errno.h>
            #include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <stdlib.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            int main(int count, char **words) {
                struct sock_filter filter[] = {
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ptrace, 2, 0),
                    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 1, 0),
                    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
                    BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM)};
                prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, filter});
                putenv("ASAN_OPTIONS=detect_leaks=0"); /* that check needs ptrace */
                execv(words[1], words + 1);
            }""", name="refusing.c", instrument=False)
        self.tracetui = functools.partial(self.run_program, launcher, TRACETUI)

    def begin_apart(self, *command, **options):
        """Starts it with a /tmp and ids of its own. Gives the process, and its id out here."""
        unshare = [self.need_program("unshare"), "--mount-proc", "--pid", "--fork"]
        if self.run_program(*unshare, "true", status=None).returncode:
            self.skipTest("needs namespaces")
        process = self.begin(*unshare, "sh", "-c", 'mount -t tmpfs none /tmp && exec "$@"', "sh",
                             *command, **options)
        with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
            return process, type("Inner", (), {"pid": int(children.read())})
