"""The built-in lenses, on Python's own libraries."""
import re

from lensing import PROGRAMS, Lensing
from recorder import Recording, on_each_python

BY_ID = "SELECT name FROM author WHERE id = ?"


class Python(Lensing, Recording):
    def scene(self, name):
        return [self.python, PROGRAMS / "everything.py", name]

    @on_each_python
    def test_db(self):
        self.assertEqual(self.play("db").stdout, b"no such table: nowhere\n")
        self.assertNotIn(b"bound-", self.db.read_bytes())
        self.assertEqual(self.table("repeated", "times", "loop_in", "caller", "statement"),
                         [(7, "list_books", "author_of", BY_ID)])
        self.assertEqual(self.stack(self.table("repeated")[0])[-2:],
                         ["author_of", "sqlite3.Connection.execute"])
        shapes = dict(self.table("shapes", "statement", "times"))
        self.assertEqual(shapes["SELECT " + "name, " * 100 + "id FROM author WHERE id IN (?)"], 1)
        self.assertEqual((shapes["DELETE FROM author WHERE id = ?"], shapes["COMMIT"]), (1, 1))
        statements = dict(self.table("statements", "statement", "error"))
        self.assertIn("INSERT INTO login (name, password) VALUES ('<masked>', '<masked>')",
                      statements)
        self.assertEqual(statements["SELECT * FROM nowhere"],
                         "OperationalError: no such table: nowhere")

    @on_each_python
    def test_args_add_bound_values_but_not_those_of_secrets(self):
        self.play("db", "--args", "--exclude", "Cursor.*")
        self.assertIn("bound-4471", str(self.call("*.executemany")["args"]))

    @on_each_python
    def test_logs(self):
        self.play("logs", "--no-logs")
        file = str(self.dir / "app.log")
        declined = ("WARNING", "shop", "charge", file, "card declined for Zoë's: 3.50")
        self.assertEqual(self.table("messages", "level", "logger", "caller", "file", "message"), [
            ("INFO", "shop", "logs", file,
             "connecting to postgres://ann:<masked>@db/shop with api_key=<masked>"),
            declined, declined, ("ERROR", "shop", "logs", file, "two\nlines")])
        self.assertEqual(self.table("problems", "times", "level"), [(2, "WARNING"), (1, "ERROR")])
        self.assertEqual(self.table("levels", "share", "level")[0], (0.5, "WARNING"))

    @on_each_python
    def test_http(self):
        self.play("http", scene="web")
        self.assertEqual(set(self.table("routes", "route", "requests", "failed", "statuses",
                                        "handler")),
                         {("GET /orders/{id}", 2, 0, "200", "show_order"),
                          ("GET /down", 1, 1, "503", "application"),
                          ("GET /fault", 1, 1, None, "application"),
                          ("GET /missing", 1, 0, "404", "Files.do_GET")})
        made = self.table("made")
        self.assertEqual([(re.sub(r":\d+", "", row["request"]), row["status"]) for row in made], [
            ("GET 127.0.0.1/orders/1", 200), ("GET 127.0.0.1/orders/22?token=<masked>", 200),
            ("GET 127.0.0.1/down", 503), ("GET 127.0.0.1/fault", 500),
            ("GET 127.0.0.1/missing?token=<masked>", 404), ("GET 127.0.0.1/refused", None)])
        self.assertIn("ConnectionRefusedError", made[-1]["error"])
        self.assertEqual({row["caller"] for row in made}, {"fetch"})

    @on_each_python
    def test_imports(self):
        self.write("outer.py", "import inner")
        self.write("inner.py", "import time; time.sleep(0.05)")
        self.write("broken.py", "import nowhere")
        self.play("imports")
        loaded = {row["module"]: row for row in self.table("loaded")}
        outer, inner = loaded["outer"], loaded["inner"]
        self.assertEqual((outer["wanted_by"], inner["wanted_by"]), ("imports", "outer"))
        self.assertGreaterEqual(inner["self_ns"], 49_000_000)
        self.assertEqual(outer["self_ns"], outer["duration_ns"] - inner["duration_ns"])
        why = "ModuleNotFoundError: No module named 'nowhere'"
        self.assertEqual(self.table("failed", "module", "wanted_by", "error")[-2:],
                         [("broken", "imports", why), ("nowhere", "broken", why)])

    @on_each_python
    def test_importing_everything_lists_the_modules_that_it_loads(self):
        self.write("kit/__init__.py", "__all__ = ['saw', 'size']; size = 1")
        self.write("kit/saw.py", "from colorsys import *")
        self.record(self.script("from kit import *\nfrom kit import *"), "--lens", "imports")
        self.lens = "imports"
        self.assertEqual(sorted(self.table("loaded", "module", "wanted_by")),
                         [("colorsys", "kit.saw"), ("kit", "<module>"), ("kit.saw", "<module>")])
        self.assertEqual(self.table("failed"), [])

    @on_each_python
    def test_waits(self):
        self.play("waits")
        self.assertLessEqual({("lock", "contend"), ("sleep", "hold"), ("join", "waits"),
                              ("poll", "waits")}, self.waits())
        self.assertNotIn(None, {caller for _, caller in self.waits()})
        self.assertEqual(self.table("stuck", "kind", "caller"), [("lock", "contend")])

    @on_each_python
    def test_exceptions(self):
        self.play("exceptions", status=1)
        self.assertEqual(self.table("kinds", "times", "raised_in", "caught_in", "exception"), [
            (1, "parse", None, "ValueError: bad c"),
            (2, "parse", "exceptions", "ValueError: bad a"),
            (1, "look_up", "look_up", "KeyError: 'colour'")])


class Frameworks(Lensing, Recording):
    def scene(self, _):
        found = self.run_program("/usr/bin/python3", "-c", "import flask, requests, sqlalchemy",
                                 status=None)
        self.need(not found.returncode, "Flask, requests and SQLAlchemy")
        return ["/usr/bin/python3", PROGRAMS / "frameworks.py"]

    def test_a_lazy_relation_is_n_plus_1_and_a_query_in_each_request_is_not(self):
        self.play("db", "--lens", "http")
        self.assertEqual([row for row in self.table("repeated", "times", "loops", "caller")
                          if row[2] != "stock"], [(12, 2, "books")])
        self.lens = "http"
        self.assertEqual(set(self.table("routes", "route", "requests", "statuses", "handler")),
                         {("GET /books/{id}", 2, "200", "books"), ("GET /count", 6, "200", "count"),
                          ("GET /fault", 1, "500", "fault")})
        self.assertEqual(self.table("made", "status"), [(200,)] * 8 + [(500,)])
        self.assertRegex(self.table("made")[0]["request"], r"^GET 127.0.0.1:\d+/books/1$")


class Capture(Recording):
    def rules(self, *functions):
        return "--rules", self.write("rules.json", f'{{"functions": [{", ".join(functions)}]}}')

    @on_each_python
    def test_built_ins_of_every_kind_give_their_values_and_work_as_before(self):
        program = self.script("""
            import math, zlib
            print(math.sqrt(9), math.isclose(1, 2, rel_tol=0.9), zlib.compressobj(level=1).flush())
            print(max(3, 4, key=abs), "a,b".split(sep=","), {}.copy())
            math.sqrt(-1)
        """)
        names = "math.sqrt", "math.isclose", "zlib.Compress.flush", "max", "str.split", "dict.copy"
        self.compare(program, *self.rules(
            *(f'{{"function": "{name}", "args": true, "result": true}}' for name in names)))
        good, bad = self.calls("math.sqrt")
        self.assertEqual((good["args"], good["return"]), ({"x": 9}, 3.0))
        self.assertIn("ValueError", bad["exception"])
        self.assertEqual(self.call("math.isclose")["args"], {"a": 1, "b": 2, "rel_tol": 0.9})
        self.assertIn({"arg1": 3, "arg2": 4, "key": "<built-in abs>"},
                      [call["args"] for call in self.calls("max")])

    def test_secrets_in_text(self):
        texts = {
            "SELECT a FROM t WHERE b = 'plain'": None,
            "UPDATE t SET token=:token WHERE \"t\".\"token\" = \"u\".\"token\"": None,
            "3 tokens were read, and the token is stale after 1500 tokens 20 s ago": None,
            "password hunter2 failed; the token is 'a hunter'":
                "password <masked> failed; the token is '<masked>'",
            'update t set passcode = 4471, secret = "hunter"':
                'update t set passcode = <masked>, secret = "<masked>"',
            "/* why */ CREATE USER a IDENTIFIED BY 'hunter'":
                "/* why */ CREATE USER a IDENTIFIED BY '<masked>'",
            "SET password = 'a\\' hunter', b = 1": "SET password = '<masked>",
            "PRAGMA key = 'hunter'": "PRAGMA key = '<masked>'",
            '{"api-key": "a hunter", "b": 1}': '{"api-key": "<masked>", "b": 1}',
            "Authorization: Bearer hunter sent": "Authorization: Bearer <masked> sent",
            "x" * 2000 + " token=hunter9": "x" * 2000 + " token=<masked>",
            "é" * 3000: "é" * 1500 + "…",
        }
        program = self.write("say.py",
                             f"def say(text): pass\nfor text in {list(texts)!a}: say(text)")
        self.record([self.python, program], *self.rules('{"function": "say", "text": true}'))
        said = self.rows("sql", self.db, "SELECT arg(call_id, 1) AS text FROM calls "
                         "WHERE function = 'say' ORDER BY call_id")
        self.assertEqual([row["text"] for row in said], [texts[text] or text for text in texts])
        self.assertNotIn(b"hunter", self.db.read_bytes())
