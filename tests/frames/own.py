"""Which frame is named as the program's own, and where the browser then stands."""
import json

from standing import Standing, numbered
import terminal

# Stacks, outermost first. The frame with the star is the one to name.
STACKS = [
    ["main (m.c:1)", "*ngx_init_cycle (c.c:1)", "ngx_log_error_core (l.c:1)",
     "ngx_write_fd (f.h:1)"],
    ["*initServer (s.c:1)", "_serverLog (s.c:2)", "serverLogRaw (s.c:3)", "fprintf"],
    ["*setup (s.c:9)", "die (u.c:1)", "die_builtin (u.c:2)", "vreportf (u.c:3)", "xwrite (w.c:1)"],
    ["*load (a.c:1)", "log_msg (a.c:2)", "format_time (a.c:3)", "flush_buffer (a.c:4)", "write"],
    ["main (m.c:1)", "*cmd_log (l.c:5)"],
    ["main (m.c:1)", "*rotate_log (l.c:6)", "puts"],
    ["main (m.c:1)", "*login (l.c:7)"],
    ["main (m.c:1)", "*report (l.c:8)"],
    ["main (m.c:1)", "*log_tree_commit (l.c:9)"],
    ["*Shop::sell (s.cc:1)", "Logger::info (l.cc:1)", "std::endl (/usr/include/c++/12/ostream:1)"],
    ["*shop::main (m.rs:1)", "std::io::stdio::_print",
     "<&std::io::Stdout as std::io::Write>::write"],
    ["*main.serve (m.go:1)", "log.Printf (log/log.go:1)", "os.(*File).Write (os/file.go:1)",
     "syscall.Syscall6 (syscall/s.go:1)"],
    ["*sell (shop.py:1)", "Logger.info (/usr/lib/python3.11/logging/__init__.py:1)",
     "Handler.emit (shop.py:9)", "print"],
    ["*io.shop.Main.run (Main.java:1)", "java.io.PrintStream.println (PrintStream.java:1)"],
    ["<module> (/usr/bin/tool:1)", "main (/x/site-packages/t.py:1)", "a (/x/site-packages/t.py:2)",
     "b (/x/site-packages/t.py:3)", "*c (/x/site-packages/t.py:4)",
     "dump (/usr/lib/python3.11/json/__init__.py:1)"],
    ["*die (u.c:1)"],
]


class Rule(Standing):
    def test_stacks_of_many_languages(self):
        events = [{"ph": "X", "pid": 1, "tid": 1, "name": frame.lstrip("*"),
                   "ts": 100 * number + depth, "dur": 50 - 2 * depth}
                  for number, stack in enumerate(STACKS) for depth, frame in enumerate(stack)]
        self.write("stacks.json", json.dumps(events))
        rows = self.rows("sql", "stacks.json", "SELECT function_of(printer_of(call_id)) AS name "
                         "FROM calls WHERE last_descendant_id = call_id ORDER BY call_id")
        self.assertEqual([row["name"] for row in rows],
                         [frame[1:].split(" (")[0] for stack in STACKS for frame in stack
                          if frame[0] == "*"])


class Browser(Standing, terminal.Case):
    def test_enter_lands_on_the_line_that_logged(self):
        source = numbered("""
            #include <stdio.h>
            void log_msg(const char *text) {
                fputs(text, stderr);
            }
            void check(void) {
                int unused;
                log_msg("bad input\\n");
            }
            int main(void) {
                check();
            }
            """)
        for instrument in False, True:
            self.record(self.compile(source, instrument=instrument))
            self.open(self.db, size=(100, 36))
            self.press("1")
            self.see(r"bad input +check", r"main › check +program\.c:7")
            self.press("Enter", "7")
            self.see(r" 7 » +log_msg")
            self.press("Tab")
            self.see(r"called from\n.* main +program\.c:10", r"by way of\n.* log_msg +program\.c:3")
            self.press("G", "Enter", "7")
            self.see(r" 3 » +fputs")
