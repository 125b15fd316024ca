"""Lens files, where they are found, the command that shows them, and commands from PATH."""
import json
import os
import pathlib
import re
import sqlite3
import sys
from contextlib import closing

import lensing  # noqa: F401
from harness import SAMPLES, SOURCE, TRACETUI, Case
from terminal import span

BUILT_IN = ["db", "exceptions", "http", "imports", "logs", "stats", "waits"]


def lens_of(*queries, **more):
    return json.dumps({"tables": [{"name": f"t{index}", "sql": sql}
                                  for index, sql in enumerate(queries)], **more})


def sql_of(query):
    return query["sql"] if isinstance(query["sql"], str) else "\n".join(query["sql"])


class Lenses(Case):
    def setUp(self):
        super().setUp()
        self.db = self.load([span("main", 0, 10), span("work", 2, 3)])

    def configured(self, *arguments, config="config", **options):
        config = config and str(self.dir / config)
        environment = {**os.environ, "XDG_CONFIG_HOME": config or ".", "HOME": str(self.dir / "me")}
        return self.tracetui(*arguments, env=environment, **options)

    def test_the_built_in_lenses_are_listed_and_are_strict_json(self):
        self.assertEqual([(row["lens"], row["recorded"]) for row in self.rows("lens", self.db)],
                         [(name, False) for name in BUILT_IN])
        for name in BUILT_IN:
            self.assertIn("about", json.loads((SOURCE / f"schema/lenses/{name}.json").read_text()))

    def test_the_built_in_lenses_use_only_what_the_manual_documents(self):
        db, page = ((SOURCE / f"man/tracetui-{name}.5").read_text() for name in ("db", "lens"))
        with closing(sqlite3.connect(":memory:")) as documented:
            for view, columns in re.findall(r"^\.It Sy (\w+)\n((?:[^.].*\n)+)", db, re.MULTILINE):
                documented.execute(f"CREATE TABLE {view} ({columns})")
            columns = re.search(r"They have the columns ([^.]+) and (\w+), and are", page)
            columns = columns.expand(r"\1, \2")
            documented.execute(f"CREATE TABLE calls_that_threw ({columns})")
            # This kind of table takes an argument too.
            documented.execute(f"CREATE VIRTUAL TABLE calls_of USING fts5 ({columns})")
            for function in re.findall(r"\bFn (\w+)", page):
                documented.create_function(function, -1, print)
            documented.create_window_function("percentile", 2, object)
            for name in BUILT_IN:
                lens = json.loads((SOURCE / f"schema/lenses/{name}.json").read_text())
                queries = {view["name"]: sql_of(view) for view in lens.get("views", [])}
                queries |= {"table " + table["name"]: sql_of(table) for table in lens["tables"]}
                defined = ", ".join(f'"{query}" AS ({sql}\n)' for query, sql in queries.items())
                for query in queries:
                    with self.subTest(lens=name, query=query):
                        documented.execute(f'EXPLAIN WITH {defined} SELECT * FROM "{query}"')

    def test_the_tables_of_some_calls_agree_with_the_view(self):
        self.write("raises.py", "def inner(n):\n    return 1 / n\n"
                                "def outer(n):\n    try:\n        inner(n)\n"
                                "    except ZeroDivisionError:\n        pass\n"
                                "for n in range(-9, 9):\n    outer(n % 3)\n")
        self.tracetui("record", "-o", "raises.db", sys.executable, "raises.py")
        columns = ("call_id, parent_id, last_descendant_id, thread, function, function_id, "
                   "start_ns, duration_ns, self_ns, unfinished")
        chosen = "FROM functions WHERE function IN ('inner', '<module>')"
        middle = self.rows("calls", "raises.db", "--function", "inner")[9]["start_ns"] + 1
        for table, condition in (
                ("calls_that_threw", "threw"),
                (f"calls_of((SELECT json_group_array(function_id) {chosen}))",
                 f"function_id IN (SELECT function_id {chosen})")):
            for scope in ([], ["--from", f"{middle}ns"], ["--function", "in*"]):
                expected = self.rows("sql", "raises.db", *scope,
                                     f"SELECT {columns} FROM calls WHERE {condition}")
                self.assertGreater(len(expected), 2)
                self.assertEqual(self.rows("sql", "raises.db", *scope, f"SELECT * FROM {table}"),
                                 expected)

    def test_a_users_lens_comes_first_and_a_wrong_one_hides_no_other(self):
        self.write("config/tracetui/lenses/db.json", lens_of("SELECT 'mine' AS whose"))
        self.write("config/tracetui/lenses/bad.json", "{\n[")
        self.assertIn(b"mine", self.configured("lens", self.db, "db").stdout)
        listed = self.configured("lens", "--format", "json")
        self.assertEqual([row["lens"] for row in json.loads(listed.stdout)], BUILT_IN)
        self.assertIn(b"bad.json: line 2", listed.stderr)

    def test_the_current_directory_is_never_searched(self):
        for path in "here", "here.json", "tracetui/lenses/here.json":
            self.write(path, lens_of("SELECT 1"))
        self.configured("lens", self.db, "here", config=None, status=1)
        self.assertIn("say ./here.json", self.refusal("lens", self.db, "here.json"))
        self.assertEqual(self.rows("lens", self.db, "./here.json"), [{"1": 1}])

    def test_formats(self):
        self.write("a.json", lens_of(
            "SELECT call_id, start_ns, duration_ns, 0.25 AS share, char(27) || '[2J' AS text "
            "FROM calls WHERE function = 'work';", "SELECT 1 AS n WHERE 0", "SELECT '=1' AS n"))
        self.assertRegex(self.text("lens", self.db, "./a.json"), re.compile(
            r"t0\ncall +start +duration +share +text\n +2 +0.002000 s +3.00 ms +25.0% ##### +"
            r"\\x1b\[2J\n\nt1\n\(none\)\n\nt2\n"))
        first, second = self.rows("lens", self.db, "./a.json")
        self.assertEqual((first["table"], first["duration_ns"], second),
                         ("t0", 3_000_000, {"table": "t2", "n": "=1"}))
        self.assertEqual(self.text("lens", self.db, "./a.json", "t2", "--format", "csv"),
                         "n\n'=1\n")
        self.assertIn("no table 't3'", self.refusal("lens", self.db, "./a.json", "t3", status=2))

    def test_views_narrowing_and_limits(self):
        self.write("a.json", b"\xef\xbb\xbf" + lens_of(
            ["-- mine", "with recursive n AS (SELECT * FROM \"a\"\"ll\")", "SELECT * FROM n"],
            views=[{"name": 'a"ll', "sql": "SELECT function FROM calls ORDER BY 1 -- end"}]
        ).replace(", ", ",\r\n").encode())
        main, work = {"function": "main"}, {"function": "work"}
        self.assertEqual(self.rows("lens", self.db, "./a.json"), [main, work])
        self.assertEqual(self.rows("lens", self.db, "./a.json", "-n", 1), [main])
        self.assertEqual(self.rows("lens", self.db, "./a.json", "--function", "w*"), [work])

    def test_a_lens_can_only_read(self):
        before = self.db.read_bytes()
        for sql in ("DELETE FROM call", "ATTACH 'new.db' AS new", "VACUUM INTO 'new.db'",
                    "SELECT 1; DROP TABLE call", "SELECT load_extension('a')"):
            for views in [], [{"name": "v", "sql": "SELECT 1"}]:
                self.write("a.json", lens_of(sql, views=views))
                self.assertIn("a.json: line 1", self.refusal("lens", self.db, "./a.json"))
        self.assertEqual(self.db.read_bytes(), before)
        self.assertFalse((self.dir / "new.db").exists())

    def test_mistakes_have_their_line(self):
        table = '{"name": "t", "sql": "SELECT 1"}'
        for text, message in {
            "": "line 1: the file ends before the lens does",
            "{}": 'line 1: a lens needs "tables"',
            '{\n"table": []}': 'line 2: a lens has no key "table"',
            '{"tables": [\n{"name": "t"}]}': 'line 2: a table needs "name" and "sql"',
            '{"tables": [{"name": "t",\n"sql": 3}]}': 'line 2: "sql" needs text in quotes',
            f'{{"tables": [{table},\n{table}]}}': 'line 2: there is a table named "t" already',
            f'{{"tables": [{table}], "rules":\n{{"functions": [\n{{"arg": 1}}]}}}}':
                "line 3: a function's rule has no key",
            '{"views": [{"name": "v", "sql": ["SELECT 1,",\n"nope"]}],\n'
            '"tables": [{"name": "t", "sql": "SELECT * FROM v"}]}':
                "line 2: no such column: nope (at views[0].sql)",
            '{"tables": [{"name": "t", "sql": "SELECT\n1,\n2 2"}]}': 'line 3: near "2"',
            '{"tables": [{"name": "t", "sql": ["SELECT 1",\n"\\u0000 x"]}]}':
                'line 2: "sql" needs text in quotes (at tables[0].sql[1])',
            f'{{"tables": [{table}, {{"name": "u", "sql": "", "sql": ""}}]}}':
                'line 1: "sql" is given twice (at tables[1].sql)',
            '{"comment":\n' + "[" * 501: "line 2: JSON nests deeper than the limit of 500",
            " " * (1 << 20) + "{}": "is larger than 1 MB",
        }.items():
            self.write("a.json", text)
            self.assertIn(f"./a.json: {message}", self.refusal("lens", self.db, "./a.json"))

    def test_an_unknown_lens_stops_a_recording_before_it_starts(self):
        self.assertIn("no lens named 'bd'", self.refusal("record", "--lens", "bd", "touch", "ran"))
        self.assertFalse((self.dir / "ran").exists())

    def test_an_empty_answer_says_that_the_lens_was_not_recorded(self):
        self.assertIn(b"not recorded with --lens db", self.tracetui("lens", self.db, "db").stderr)

    def test_the_manuals_walk_through(self):
        (self.dir / "samples").symlink_to(SAMPLES)
        page = (SOURCE / "man" / "tracetui-lens.5").read_text().replace("\\e", "\\")
        environment = {**os.environ, "HOME": str(self.dir), "XDG_CONFIG_HOME": "",
                       "PATH": f"{pathlib.Path(TRACETUI).parent}:{os.environ['PATH']}"}
        printed = [self.run_program("sh", "-ec", step, env=environment).stdout.decode()
                   for step in re.findall(r"^\$ (.*(?:\n    .*)*)", page, re.MULTILINE)]
        self.assertRegex(printed[2], r"TENOFF +2 +20\n")
        self.assertEqual([(row["coupon"], row["paid"]) for row in json.loads(printed[-1])],
                         [("TENOFF", -3.5)])


class Commands(Case):
    def plant(self, path):
        self.write(path, '#!/bin/sh\nprintf "[%s]" "$@"; exit 7\n').chmod(0o755)

    def run_with(self, path, *arguments, status):
        return self.tracetui(*arguments, env={**os.environ, "PATH": path}, status=status).stdout

    def test_one_from_path_gets_the_arguments_and_gives_the_status(self):
        self.write("first/tracetui-hello", "not a program")
        self.plant("bin/tracetui-hello")
        self.assertEqual(self.run_with(f"{self.dir}/first:{self.dir}/bin", "hello", "a b", "--help",
                                       status=7), b"[a b][--help]")

    def test_none_is_taken_from_the_current_directory(self):
        self.plant("tracetui-hello")
        self.plant("bin/tracetui-hello")
        for path in "", ":/usr/bin", "/usr/bin:", ".", "bin":
            self.run_with(path, "hello", status=2)

    def test_a_command_or_a_file_comes_first(self):
        self.plant("bin/tracetui-lens")
        self.plant("bin/tracetui-stacks")
        self.write("stacks", "main;work 3\n")
        self.assertIn(b"waits", self.run_with(f"{self.dir}/bin", "lens", status=0))
        self.assertIn(b"stacks", self.run_with(f"{self.dir}/bin", "stacks", status=0))
