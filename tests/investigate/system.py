"""System events, from strace logs: listing them, the failure behind a line, find and diff."""
import json
import sys

import terminal
from harness import Case

MISSING = "-1 ENOENT (No such file or directory)"


def opens(path, result="3", flags="O_RDONLY"):
    return f'openat(AT_FDCWD, "{path}", {flags}) = {result}'


def prints(text):
    return f'write(2, "{text}\\n", {len(text) + 1}) = {len(text) + 1}'


def log(*calls):
    """Each call is text, for process 100, or a pair of a process and text."""
    calls = [call if isinstance(call, tuple) else (100, call) for call in calls]
    return "".join(f"{pid} {1700000000 + i}.000000 {text}"
                   f"{'' if text[0] in '+-' else ' <0.000010>'}\n"
                   for i, (pid, text) in enumerate(calls))


SERVER = log(
    'execve("/usr/sbin/shop", ["shop", "--password", "hunter2hunter2"], 0x1 /* 1 var */) = 0',
    opens("/opt/lib/libz.so.1", MISSING),
    opens("/usr/lib/libz.so.1"),
    'chdir("/srv/shop") = 0',
    opens("shop.conf", "-1 EACCES (Permission denied)"),
    "clone(child_stack=NULL, flags=SIGCHLD) = 101",
    (101, 'execve("/bin/sleep", ["sleep", "9"], 0x1 /* 1 var */) = 0'),
    (101, opens("stock.csv", MISSING)),
    'connect(4, {sa_family=AF_INET, sin_port=htons(5432), sin_addr=inet_addr("127.0.0.1")}, 16)'
    " = -1 ECONNREFUSED (Connection refused)",
    (101, "+++ killed by SIGKILL +++"),
    "--- SIGCHLD {si_signo=SIGCHLD, si_code=CLD_KILLED, si_pid=101} ---",
    opens("/usr/share/locale/de/LC_MESSAGES/libc.mo", MISSING),
    prints("cannot read shop.conf"),
    prints("no database: Connection refused"),
    prints("giving up"),
    "exit_group(2) = ?",
    "+++ exited with 2 +++")


def gist(rows):
    return [(row["operation"], row["target"], row["error"]) for row in rows]


class Listing(Case):
    def setUp(self):
        super().setUp()
        self.db = self.load(SERVER)

    def test_all_processes_are_listed_in_order_of_time(self):
        rows = self.rows("system", self.db)
        command = "shop --password <masked>"
        self.assertEqual(gist(rows), [
            ("exec", command, None),
            ("open", "/opt/lib/libz.so.1", "ENOENT"),
            ("open", "/usr/lib/libz.so.1", None),
            ("chdir", "/srv/shop", None),
            ("open", "/srv/shop/shop.conf", "EACCES"),
            ("spawn", command, None),
            ("exec", "sleep 9", None),
            ("open", "/srv/shop/stock.csv", "ENOENT"),
            ("connect", "127.0.0.1:5432", "ECONNREFUSED"),
            ("killed", "sleep 9", "SIGKILL"),
            ("signal", "SIGCHLD", None),
            ("open", "/usr/share/locale/de/LC_MESSAGES/libc.mo", "ENOENT"),
            ("exit", command, "exit 2")])
        self.assertEqual(rows[4], {
            "time_ns": 4 * 10**9, "thread": "shop", "call_id": 5, "function": "openat",
            "at_file": None, "at_line": None, "innermost_call_id": 5,
            "kind": "file", "operation": "open", "target": "/srv/shop/shop.conf",
            "error": "EACCES", "detail": "read"})
        self.assertNotIn(b"hunter2", self.db.read_bytes())

    def test_the_sql_view_has_the_same_rows(self):
        rows = self.rows("sql", self.db, "SELECT * FROM system ORDER BY time_ns")
        self.assertEqual(rows, [{key: row[key] for key in rows[0]}
                                for row in self.rows("system", self.db)])

    def test_options_narrow_the_list(self):
        for options, targets in (
                ("--failed --kind network,signal", ["127.0.0.1:5432"]),
                ("--thread sleep --kind file", ["/srv/shop/stock.csv"]),
                ("--from 2s --until 4s", ["/usr/lib/libz.so.1", "/srv/shop"]),
                ("--grep eacces", ["/srv/shop/shop.conf"]),
                ("--function chdir", ["/srv/shop"]),
                ("--failed --limit 1", ["/opt/lib/libz.so.1"])):
            rows = self.rows("system", self.db, *options.split())
            self.assertEqual([row["target"] for row in rows], targets, options)

    def test_the_likeliest_cause_of_a_line_comes_first(self):
        for line, target in ((1, "/srv/shop/shop.conf"), (2, "127.0.0.1:5432"), (3, "sleep 9")):
            rows = self.rows("system", self.db, "--line", line)
            self.assertEqual((rows[0]["target"], len(rows)), (target, 6))
        self.assertIn("no such line", self.refusal("system", self.db, "--line", 4))

    def test_an_empty_answer_says_why(self):
        said = self.tracetui("system", self.db, "--failed", "--kind", "signal").stderr
        self.assertIn(b"13 system events, none of those asked for failed", said)
        other = self.load([terminal.span("main", 0, 1)])
        self.assertIn(b"'tracetui record' captures them", self.tracetui("system", other).stderr)

    def test_a_copy_keeps_them_and_one_without_values_keeps_no_path(self):
        self.tracetui("export", self.db, "--to", "db", "-o", "copy.db")
        self.assertEqual(self.rows("system", "copy.db"), self.rows("system", self.db))
        self.tracetui("export", self.db, "--to", "db", "--no-values", "-o", "bare.db")
        self.assertEqual({row["target"] for row in self.rows("system", "bare.db")}, {None})

    def test_find_searches_them(self):
        def found(*words):
            return [(row["name"], row["value"]) for row in self.rows("find", self.db, *words)
                    if row["kind"] == "system"]
        self.assertEqual(found("shop.conf"), [("open", "/srv/shop/shop.conf EACCES read")])
        self.assertEqual(found("--exact", "SIGKILL"), [("killed", "sleep 9 SIGKILL pid 101")])
        self.assertEqual(found("5432"), [("connect", "127.0.0.1:5432 ECONNREFUSED")])
        self.assertEqual(found("9"), [])
        self.assertEqual(len(found("9", "--kind", "system")), 2)
        times = [row["time_ns"] for row in self.rows("find", self.db, "shop")]
        self.assertEqual(times, sorted(times))


PROGRAM = """
import os, select, signal, socket
os.chdir(os.getcwd())
os.mkdir("d é")
at = os.open("d é", os.O_RDONLY)
os.close(os.open("a", os.O_WRONLY | os.O_CREAT, dir_fd=os.dup(at)))
os.rename("d é/a", "./b")
os.unlink("b")
os.rmdir("d é")
idle = socket.socket()
idle.bind(("127.0.0.1", 0))
print(idle.getsockname()[1], flush=True)
client = socket.socket()
client.setblocking(False)
client.connect_ex(idle.getsockname())
select.select([], [client], [])
client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
os.kill(os.getpid(), signal.SIGTERM)
"""


class RealStrace(Case):
    def test_each_way_of_spelling_gives_the_same_events(self):
        self.need_program("strace")
        self.need(not self.run_program("strace", "true", status=None).returncode, "ptrace")
        here = self.dir.resolve()
        for options in ("", "-tt -yy", "-X raw", "-X verbose -xx -y"):
            done = self.run_program("strace", "-o", "log", *options.split(), sys.executable, "-IS",
                                    self.write("program.py", PROGRAM), status=None)
            events = gist(self.rows("system", self.dir / "log"))
            self.assertEqual(events[events.index(("chdir", str(here), None)) + 1:-1], [
                ("mkdir", f"{here}/d é", None), ("open", f"{here}/d é", None),
                ("open", f"{here}/d é/a", None), ("rename", f"{here}/d é/a", None),
                ("remove", f"{here}/b", None), ("remove", f"{here}/d é", None),
                ("bind", "127.0.0.1:0", None),
                ("connect", f"127.0.0.1:{int(done.stdout)}", "ECONNREFUSED"),
                ("kill", "SIGTERM", None), ("signal", "SIGTERM", None)], options)
            self.assertEqual(events[-1][::2], ("killed", "SIGTERM"))


class Comparing(Case):
    def differences(self, good, bad):
        done = self.tracetui("diff", self.load(log(*good)), self.load(log(*bad)), "--kind",
                             "system", "--format", "json", status=None)
        rows = json.loads(done.stdout)
        self.assertEqual(done.returncode, bool(rows))
        return [(row["left"], row["right"]) for row in rows]

    def test_a_file_that_only_the_good_run_found(self):
        self.assertEqual(self.differences([opens("/etc/a"), opens("/etc/b")],
                                          [opens("/etc/b", MISSING), opens("/etc/a")]),
                         [("ok: /etc/b", "ENOENT: /etc/b")])

    def test_it_may_be_in_another_directory(self):
        self.assertEqual(self.differences([opens("/home/a/.shoprc")],
                                          [opens("/root/.shoprc", MISSING)]),
                         [("ok: /home/a/.shoprc", "ENOENT: /root/.shoprc")])

    def test_failing_for_another_reason_differs(self):
        self.assertEqual(self.differences([opens("/a", MISSING)], [opens("/a", "-1 EACCES (No)")]),
                         [("ENOENT: /a", "EACCES: /a")])

    def test_what_a_first_run_leaves_behind_is_no_difference(self):
        first = [opens("/c/index", MISSING), opens("/c/new.7", flags="O_WRONLY|O_CREAT"),
                 'rename("/c/new.7", "/c/index") = 0', 'mkdir("/out", 0777) = 0']
        second = [opens("/c/index"), 'mkdir("/out", 0777) = -1 EEXIST (File exists)']
        self.assertEqual(self.differences(first, second), [])

    def test_failing_to_make_a_file_is_one(self):
        made = "O_WRONLY|O_CREAT"
        self.assertEqual(self.differences([opens("/o/a", "3", made)],
                                          [opens("/o/a", MISSING, made)]),
                         [("ok: /o/a", "ENOENT: /o/a")])

    def test_what_one_run_alone_read_comes_last_by_directory(self):
        good = [opens("/conf.d/a"), opens("/conf.d/b"), opens("/conf.d/c"), opens("/z")]
        self.assertEqual(self.differences(good, [opens("/conf.d/a"), opens("/z", MISSING)]),
                         [("ok: /z", "ENOENT: /z"), ("ok: /conf.d/b", None)])


class Browsing(terminal.Case):
    def test_one_key_leads_from_a_line_to_its_failure(self):
        self.open(self.load(SERVER), until="E what failed")
        self.press("j", "E")
        self.see("─ System ─.* failures only", r"▶ .*connect +127\.0\.0\.1:5432 +ECONNREFUSED",
                 r"\(Connection refused\)", without="chdir")
        self.press("e")
        self.see("chdir", r"▶ .*connect")
        self.answer("/", "stock")
        self.see(r"▶ .*open +/srv/shop/stock\.csv +ENOENT")
        self.press("c", "c")
        self.see("process only", r"▶ .*exec +sleep 9", without="libz")
        self.press("Enter")
        self.see("─ Timeline", "execve")
        self.press("BSpace", "BSpace")
        self.see(r"▶ .*no database")

    def test_a_long_path_keeps_its_name_and_its_error(self):
        self.open(self.load(log(opens("/deep" * 30 + "/shop.conf", MISSING))))
        self.press("S")
        self.see(r"▶ .*open +/deep/", r"shop\.conf +ENOENT")
        self.press("\\", "\\")
        self.see(r"▶ .*open +….*/shop\.conf +ENOENT")

    def test_differences_are_shown_side_by_side(self):
        good, bad = (self.load(log(opens("/etc/a", result))) for result in ("3", MISSING))
        self.open(bad, "diff", "--kind", "system", good)
        self.see(r"▶ open ok: /etc/a +! open ENOENT: /etc/a")
