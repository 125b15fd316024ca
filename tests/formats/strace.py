"""strace logs: made by the real strace where the form matters, written out where the order does."""
import re

from harness import Case

PROGRAM = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static void *redirect(void *unused) { dup2(2, 7); return unused; }
static void *replace(void *_) { execl("/bin/echo", "echo", "after exec", NULL); return _; }

int main(void)
{
    struct iovec parts[] = {{"a {\"b\", ", 8}, {"c) = 5 é\n", 10}};
    int ends[2];
    pthread_t thread;
    writev(1, parts, 2);
    write(open("odd>, \"name", O_CREAT | O_WRONLY, 0600), "to a file\n", 10);
    write(open("/dev/stderr", O_WRONLY), "42 by path\n", 11);
    pipe(ends);
    if (!fork()) {
        dup2(ends[1], 1);
        if (!fork())
            _exit(write(1, "to a pipe\n", 10) < 0);
        wait(NULL);
        _exit(write(2, "from a child\n", 13) < 0);
    }
    wait(NULL);
    pthread_create(&thread, NULL, redirect, NULL);
    pthread_join(thread, NULL);
    write(WRITER, "by a thread's copy\n", 19);
    pthread_create(&thread, NULL, replace, NULL);
    pause();
}
"""

FORMS = ["", "-t -T", "-tt -y", "-ttt -T -yy", "-r -x", "-tt -r -xx -y", "-i -n -Y -v", "-T", "-C",
         "-qq -X raw", "-X verbose", "--timestamps=unix,ns --syscall-times=ns",
         "-s 9 -e write=all"]


class Real(Case):
    def setUp(self):
        super().setUp()
        self.need_program("strace")
        self.need(not self.run_program("strace", "true", status=None).returncode, "ptrace")

    def trace(self, options, writer=7):
        self.run_program(self.need_program("cc"), "-w", "-pthread", f"-DWRITER={writer}",
                         self.write("program.c", PROGRAM), "-o", "program")
        return self.run_program("strace", "-s", "200", *options.split(), "./program")

    def assert_output(self, db, done):
        for stream in ("stdout", "stderr"):
            self.assertEqual(self.tracetui("output", db, "--raw", "--stream", stream).stdout,
                             getattr(done, stream))

    def test_every_form_gives_the_same_run(self):
        for form in FORMS:
            with self.subTest(form):
                done = self.trace(f"-f -o log {form}")
                done.stderr = re.sub(rb"strace: .*\n", b"", done.stderr)
                db = self.load(self.dir / "log")
                self.assert_output(db, done)
                top, info = self.top(db), self.rows("info", db)
                self.assertEqual((top["execve"]["calls"], top["write"]["calls"]), (2, 6))
                self.assertEqual((info["command"], info["exit"]), ("./program", "0"))
                self.assertEqual(len({thread["pid"] for thread in info["thread_list"]}), 3)
                self.assertEqual(top["write"]["total_ns"] is not None, "T" in form or "sys" in form)
                self.assertLessEqual(set(self.notices(db)), {"calls that never ended"})

    def test_log_shared_with_the_program(self):
        clean = self.trace("-f -o /dev/null")
        for form in ("", "-q -tt -T", "-qq"):
            with self.subTest(form):
                db = self.load(self.write("log", self.trace(f"-f {form}").stderr))
                self.assert_output(db, clean)
                self.assertEqual(self.rows("info", db)["threads"], 5)

    def test_a_file_for_each_thread(self):
        for name, form in (("timed", "-ttt"), ("bare", "")):
            done = self.trace(f"-ff -o {name} {form}", writer=2)
            self.tracetui("load", *sorted(self.dir.glob(f"{name}.*"), reverse=True), "-o", name)
            self.assert_output(name, done)
            self.assertEqual(self.top(name)["execve"]["calls"], 2)

    def test_stacks(self):
        self.run_program("strace", "-k", "-T", "-e", "write", "-o", "log", "echo", "hello")
        db = self.load(self.dir / "log")
        self.assertGreater(self.rows("calls", db, "--function", "write")[0]["depth"], 2)
        self.assertEqual((self.rows("info", db)["calls"], self.notices(db)), (1, {}))

    def test_summary_alone(self):
        self.trace("-f -c -o log")
        self.assertEqual(self.top(self.load(self.dir / "log"))["write"]["calls"], 6)


class Written(Case):
    def lines(self, log):
        return [(row["stream"], row["text"]) for row in self.rows("output", self.load(log))]

    def stdout(self, log):
        return [text for stream, text in self.lines(log) if stream == "stdout"]

    def test_arguments_and_result(self):
        call, other = self.rows("calls", self.load(
            '1.0 openat(AT_FDCWD, "\\x2f\\xc3\\xa9, b", O_RDONLY) = -1 ENOENT (No file) <0.5>\n'
            "1.0 novel(1, {a=[2, 3]}, flags=4) = 3 <0.25>\r\n"))
        self.assertEqual(call["args"], {"dir_fd": "AT_FDCWD", "path": '"/é, b"',
                                        "flags": "O_RDONLY"})
        self.assertEqual((call["return"], call["duration_ns"]),
                         ("-1 ENOENT (No file)", 500_000_000))
        self.assertEqual((other["args"], other["return"], other["start_ns"]),
                         ({"arg1": 1, "arg2": "{a=[2, 3]}", "flags": 4}, 3, 10**9))

    def test_short_failed_and_cut_writes(self):
        self.assertEqual(self.stdout(
            'write(1, "abcdef", 6) = 2\n'
            'write(1, "cdef", 4) = -1 EAGAIN (Resource temporarily unavailable)\n'
            'writev(1, [{iov_base="c", iov_len=1}, {iov_base="de", iov_len=2}], 2) = 2\n'
            'pwrite64(1, "ef\\n", 3, 0) = 3\n'
            'write(1, "long"..., 30) = 30\n'
            'writev(1, [{iov_base="a"..., iov_len=3}, {iov_base="b\\n", iov_len=2}], 2) = 5\n'
            "sendfile(1, 3, NULL, 4096) = 100\n"),
            ["abcdef", "long[26 bytes missing]", "a[2 bytes missing]", "b", "[100 bytes missing]"])

    def test_descriptors_close(self):
        self.assertEqual(self.stdout(
            "fcntl(1, F_DUPFD_CLOEXEC, 3) = 3\ndup3(1, 4, O_CLOEXEC) = 4\ndup(1) = 5\n"
            "dup2(1, 6) = 6\ndup2(1, 9) = 9\nfcntl(4, F_SETFD, 0) = 0\n"
            "close_range(5, 5, CLOSE_RANGE_CLOEXEC) = 0\nclose_range(7, 4294967295, 0) = 0\n"
            'write(5, "before\\n", 7) = 7\nexecve("/a", ["a"], NULL) = 0\nclose(1) = 0\n'
            + "".join(f'write({fd}, "{fd}\\n", 2) = 2\n' for fd in range(1, 10))),
            ["before", "4", "6"])

    def test_terminal_is_stderr(self):
        self.assertEqual(self.lines('open("/dev/tty", O_RDWR) = 3\nwrite(3, "Pin:", 4) = 4\n'),
                         [("stderr", "Pin:")])

    def test_children_speak_before_two_clones_return(self):
        self.assertEqual(self.stdout(
            "1 fork() = 2\n2 close(1) = 0\n1 vfork( <unfinished ...>\n2 vfork( <unfinished ...>\n"
            '30 write(1, "of 1\\n", 5) = 5\n3 write(1, "of 2\\n", 5) = 5\n3 +++ exited with 0 +++\n'
            "1 <... vfork resumed>) = 30\n2 <... vfork resumed>) = 3\n"), ["of 1"])

    def test_pid_used_again(self):
        db = self.load('1 fork() = 2\n2 close(1) = 0\n2 +++ killed by SIGKILL +++\n1 fork() = 2\n'
                       '2 write(1, "new\\n", 4) = 4\n1 --- SIGSEGV {si_addr=NULL} ---\n'
                       "1 +++ killed by SIGSEGV (core dumped) +++\n")
        info = self.rows("info", db)
        self.assertEqual((info["threads"], info["output_lines"], info["exit"]), (3, 1, "SIGSEGV"))
        self.assertEqual([row["name"] for row in self.rows("sql", db, "SELECT name FROM instants")
                          if "SEGV" in row["name"]], ["SIGSEGV", "killed by SIGSEGV (core dumped)"])

    def test_trailing_spaces(self):
        db = self.load("read(0,  <unfinished ...>  \n<... read resumed>) = 0  \n")
        self.assertEqual((self.rows("info", db)["calls"], self.notices(db)), (1, {}))

    def test_midnight(self):
        calls = self.rows("calls", self.load("23:59:59.5 getpid() = 1\n00:00:00.5 getpid() = 1\n"))
        self.assertEqual([(call["start_ns"], call["duration_ns"]) for call in calls],
                         [(0, None), (10**9, None)])

    def test_attached_and_detached(self):
        db = self.load("strace: Process 77 attached\n"
                       "restart_syscall(<... resuming interrupted read ...>) = 0\n"
                       "read(0, ^Cstrace: Process 77 detached\n <detached ...>\n")
        self.assertEqual([(call["function"], call["unfinished"])
                          for call in self.rows("calls", db)],
                         [("restart_syscall", False), ("read", True)])
        self.assertEqual(self.rows("info", db)["thread_list"][0]["tid"], "77")

    def test_output_spliced_into_other_lines(self):
        db = self.load('[pid 1] write(2, "a\\nb", 3 <unfinished ...>\n[pid 2] read(0, a\n'
                       'b"x", 1) = 1\n100%[pid 1] <... write resumed>) = 3\n'
                       '[pid 1] write(2, "7 lo"..., 127 long\nlines) = 12\n')
        self.assertEqual(self.tracetui("output", db, "--raw").stdout, b"a\nb7 long\nlines")
        self.assertEqual(self.rows("calls", db, "--function", "read")[0]["return"], 1)

    def test_stacks(self):
        db = self.load('write(1, "x\\n", 2) = 2\n > /lib/libc.so.6(__write+0x10) [0xf8350]\n'
                       " > /bin/app() [0x1a]\n > /bin/app(main+0x78) [0x12da]\n")
        self.assertEqual([row["function"] for row in self.rows("stack", db, "--line", "1")],
                         ["main", "app [0x1a]", "__write", "write"])
        self.assertEqual(self.rows("info", db)["calls"], 1)

    def test_damage_is_counted(self):
        db = self.load('1 getpid() = 1\n\0\0\n\n1 write(1, "cu')
        self.assertEqual(self.notices(db), {"lines that are not strace's skipped": 1,
                                            "calls cut short": 1, "calls that never ended": 1})

    def test_a_line_that_status_filters_break(self):
        db = self.load('7 read(0,  <unfinished ...>\n"a", 1)   = 1\n7 getpid() = 7\n')
        call = self.rows("calls", db)[0]
        self.assertEqual((call["args"]["buf"], call["return"], self.notices(db)), ('"a"', 1, {}))

    def test_argument_names_and_colours(self):
        log = ('7 chdir(path="/srv") = 0\n7 dup2(oldfd=1, newfd=5) = 5\n'
               '7 openat(dirfd=AT_FDCWD, pathname="a", flags=O_RDONLY) = -1 ENOENT (No such file)\n'
               '7 write(fd=5, buf="hi\\n", count=3) = 3\n7 exit_group(status=3) = ?\n')
        for text in (log, re.sub(r"[(=,)]|^7 ", "\033[0;33m\\g<0>\033[0m", log, flags=re.M)):
            db = self.load(text)
            self.assertEqual(self.tracetui("output", db, "--raw").stdout, b"hi\n")
            self.assertEqual([(row["target"], row["error"]) for row in self.rows("system", db)][:2],
                             [("/srv", None), ("/srv/a", "ENOENT")])
            self.assertEqual(self.rows("info", db)["exit"], "3")

    def test_summary_of_wall_times(self):
        db = self.load("syscall calls wall-total seconds wall-max\nread 2 0,5 0,1 0,4\n")
        self.assertEqual(self.top(db)["read"]["total_ns"], 5 * 10**8)

    def test_raw_numbers(self):
        db = self.load("7 dup2(0x1, 0xa) = 0xa\n7 write(0xa, 0x7efcf9257bd0, 0x13) = 0x13\n")
        self.assertEqual([row["text"] for row in self.rows("output", db)], ["[19 bytes missing]"])

    def test_summary_with_chosen_columns(self):
        db = self.load("syscall     errors     calls     seconds\n------- ------ ------ ------\n"
                       "openat          39       135    0.000123\n"
                       "mmap                      91    0.000161\n"
                       "total           39       226    0.000284\n")
        self.assertEqual({name: (row["calls"], row["total_ns"])
                          for name, row in self.top(db).items()},
                         {"openat": (135, 123_000), "mmap": (91, 161_000)})

    def test_a_terminal_opened_again_by_its_name(self):
        db = self.load("".join(f'readlink("/proc/self/fd/{fd}", "/dev/pts/3", 255) = 10\n'
                               'openat(AT_FDCWD, "/dev/pts/3", O_RDWR|O_CLOEXEC) = 17\n'
                               f'dup3(17, {fd}, O_CLOEXEC) = {fd}\nwrite(17, "{fd}\\n", 2) = 2\n'
                               for fd in (1, 2))
                       + 'open("/dev/pts/4", O_RDWR) = 5\nwrite(5, "elsewhere", 9) = 9\n')
        self.assertEqual([(row["text"], row["stream"]) for row in self.rows("output", db)],
                         [("1", "stdout"), ("2", "stderr")])
