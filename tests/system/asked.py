"""What asks.c does, which each C library must show alike."""
import fnmatch
import os
import pathlib
import re

ASKED = [
    ("read_settings", "open", "./settings/missing.conf", "ENOENT", "read"),
    ("use_files", "mkdir", "./sub", None, None),
    ("use_files", "open", "./sub", None, "read directory"),
    ("use_files", "open", "./sub/made", None, "write create truncate"),
    ("use_files", "rename", "./sub/made", None, "to ./moved"),
    ("use_files", "chmod", "./moved", None, "0640"),
    ("use_files", "link", "./pointer", None, "symbolic, to moved"),
    ("use_files", "readlink", "./pointer", None, "to moved"),
    ("use_files", "chdir", "./sub", None, None),
    ("use_files", "stat", "./moved", None, None),
    ("use_files", "access", "./sub/absent", "ENOENT", "write"),
    ("use_files", "open", "./sub/by_number", "ENOENT", "read"),
    ("use_files", "open", ".", None, "read directory"),
    ("use_files", "chdir", ".", None, None),
    ("use_files", "remove", "./moved", None, None),
    ("use_files", "remove", "./sub", None, None),
    ("use_sockets", "bind", "127.0.0.1:0", None, "as 127.0.0.1:N"),
    ("use_sockets", "bind", "127.0.0.1:N", "EADDRINUSE", None),
    *[("connect_here", "connect", "127.0.0.1:N", "ECONNREFUSED", None)] * 3,
    ("use_sockets", "listen", "127.0.0.1:N", None, "backlog 5"),
    *[("connect_here", "connect", "127.0.0.1:N", None, None)] * 3,
    ("use_sockets", "connect", "./no.sock", "ENOENT", None),
    ("use_children", "spawn", "sh -c 'exit 3'", None, "pid N"),
    ("use_children", "exec", "/none/sh", "ENOENT", "sh -c 'exit 3'"),
    ("use_children", "exec", "sh -c 'exit 3'", None, "pid N, /bin/sh"),
    ("use_children", "exit", "sh -c 'exit 3'", "exit 3", "pid N"),
    ("use_children", "spawn", "./program", None, "pid N"),
    ("use_children", "kill", "SIGKILL", None, "pid N"),
    ("use_children", "killed", "./program", "SIGKILL", "pid N"),
    ("use_children", "spawn", "true --password <masked>", None, "pid N"),
    ("use_children", "exec", "/none/true", "ENOENT", "true --password <masked>"),
    ("use_children", "exec", "true --password <masked>", None, "pid N, /bin/true"),
    ("use_children", "exit", "true --password <masked>", None, "pid N"),
]


class Events:
    def events(self, failed=False):
        return self.rows("system", self.db, *["--failed"] * failed)

    def summary(self, *keys, failed=False):
        return [tuple(row[key] for key in keys) for row in self.events(failed)]

    def event(self, operation, pattern):
        found = [row for row in self.events() if row["operation"] == operation
                 and fnmatch.fnmatchcase(row["target"] or "", pattern)]
        self.assertTrue(found, (operation, pattern))
        return found[0]

    def stack_at(self, event):
        return [row["function"] for row in self.rows("stack", self.db, "--call", event["call_id"])]


class Asked(Events):
    def build_asker(self, *flags):
        source = pathlib.Path(__file__).with_name("asks.c").read_text()
        return self.compile(source, *flags, instrument=False)

    def tidy(self, text):
        text = text and text.replace(str(self.dir), ".").replace("program threaded", "program")
        return text and re.sub(r"(pid |1:)[1-9]\d*", r"\1N", text)

    def check_asked(self, command, is_patched=True):
        done = self.record(command, env={**os.environ, "PATH": "/none:/bin"})
        self.assertEqual(done.stdout, b"told 111\ntold 0\n")
        rows = [tuple(map(self.tidy, row))
                for row in self.summary("function", "operation", "target", "error", "detail")]
        own = {row[0] for row in ASKED}
        # A static program's posix_spawn has no unwind information where it forks.
        rows = [("use_children", *row[1:]) if "true" in (row[2] or "") else row for row in rows]
        rows = [row for row in rows if row[0] in own]
        self.assertEqual(rows, [row for row in ASKED if is_patched or "/none/" not in row[2]])

    def test_each_kind_of_event(self):
        self.check_asked(self.build_asker())
        self.assertEqual(self.stack_at(self.event("exec", "/none/true")), ["main", "use_children"])

    def test_the_work_of_the_library_itself(self):
        source = 'int main(void) { freopen("none", "r", fdopen(0, "r")); system("exit 2"); }'
        self.record(self.compile("#include <stdio.h>\n" + source, instrument=False))
        self.assertEqual(self.event("open", f"{self.dir}/none")["error"], "ENOENT")
        self.assertEqual(self.event("exit", "*exit 2*")["error"], "exit 2")

    def test_each_kind_of_event_in_a_program_with_threads(self):
        self.check_asked([*self.build_asker(), "threaded"])
