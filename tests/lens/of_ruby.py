"""The built-in lenses, on Ruby's libraries."""
import re

from lensing import PROGRAMS, Lensing
from recorder import Recording


class Ruby(Lensing, Recording):
    def scene(self, name):
        return [self.need_program("ruby"), PROGRAMS / "everything.rb", name]

    def need_gems(self, *names):
        done = self.run_program(self.need_program("ruby"), *(f"-r{name}" for name in names),
                                "-e1", status=None)
        self.need(not done.returncode, f"the gems {names}")

    def test_db(self):
        self.need_gems("sqlite3")
        self.play("db")
        self.assertEqual(set(self.table("repeated", "times", "loop_in", "statement")), {
            (6, "Object#list_books", "SELECT name FROM author WHERE id = ?"),
            (6, "Object#db", "INSERT INTO book VALUES (?)")})
        statements = dict(self.table("statements", "statement", "error"))
        self.assertIn("INSERT INTO login (password) VALUES ('<masked>')", statements)
        self.assertIn("no such table: nowhere", statements["SELECT * FROM nowhere"])

    def test_db_does_not_guess_which_prepared_statement_ran(self):
        self.need_gems("sqlite3")
        self.record(["ruby", "-rsqlite3", "-e", "db = SQLite3::Database.new(':memory:'); "
                     "one = db.prepare('SELECT 1'); db.prepare('SELECT 2'); one.execute"],
                    "--lens", "db")
        self.lens = "db"
        self.assertEqual([row["statement"] for row in self.table("statements")],
                         ["SELECT 1", "SELECT 2", "(a prepared statement)"])

    def test_logs(self):
        self.play("logs", "--no-logs")
        declined = ("WARN", "billing", "Object#charge", "app.log", "card declined")
        self.assertEqual(self.table("messages", "level", "logger", "caller", "file", "message"), [
            ("INFO", None, "Object#logs", "app.log", "signing in with password: <masked>"),
            declined, declined, ("ERROR", None, "Object#logs", None, "gave up")])

    def test_http(self):
        self.need_gems("rack", "webrick")
        self.play("http", scene="web")
        self.assertEqual(set(self.table("routes", "route", "requests", "statuses", "handler")),
                         {("GET /orders/{id}", 2, "200", "Shop#show_order"),
                          ("GET /down", 1, "503", "Shop#call")})
        made = self.table("made")
        self.assertEqual([(re.sub(r":\d+", "", row["request"]), row["status"]) for row in made], [
            ("GET 127.0.0.1/orders/1", 200), ("GET 127.0.0.1/orders/22?token=<masked>", 200),
            ("GET 127.0.0.1/down", 503), ("connect 127.0.0.1", None)])
        self.assertIn("ECONNREFUSED", made[-1]["error"])

    def test_imports(self):
        self.write("outer.rb", "require_relative 'inner'")
        self.write("inner.rb", "sleep 0.05")
        self.write("broken.rb", "require 'nowhere'")
        self.play("imports")
        outer, inner = self.table("loaded")
        self.assertEqual((outer["module"], inner["module"], inner["wanted_by"]),
                         ("outer", str(self.dir / "inner.rb"), "outer"))
        self.assertEqual(outer["self_ns"], outer["duration_ns"] - inner["duration_ns"])
        why = "LoadError: cannot load such file -- nowhere"
        self.assertEqual(self.table("failed", "module", "error"),
                         [("broken", why), ("nowhere", why)])

    def test_imports_inside_a_library(self):
        self.need_gems("webrick")
        self.record(["ruby", "-e", "require 'webrick'"], "--lens", "imports")
        self.lens = "imports"
        whole, *parts = self.table("loaded")
        self.assertEqual(sum(row["self_ns"] for row in [whole, *parts]), whole["duration_ns"])
        self.assertLessEqual({row["wanted_by"] for row in parts},
                             {row["module"] for row in [whole, *parts]})
        self.assertEqual([row["module"] for row in parts if "<" in row["module"]], [])
        self.assertEqual([error for error, in self.table("failed", "error")
                          if error.endswith("-- webrick")], [])

    def test_waits(self):
        self.play("waits")
        self.assertLessEqual({("lock", "Object#contend"), ("sleep", "block in Object#hold"),
                              ("join", "Object#waits")}, self.waits())

    def test_exceptions(self):
        self.play("exceptions", status=1)
        self.assertEqual(self.table("kinds", "times", "raised_in", "caught_in", "exception"), [
            (1, "Object#parse", None, "ArgumentError: bad c"),
            (2, "Object#parse", "Object#exceptions", "ArgumentError: bad a"),
            (1, "Object#look_up", "Object#look_up", "KeyError: key not found: :colour")])
