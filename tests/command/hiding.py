"""Hiding calls gives the answers of a trace in which they were never recorded."""
import json
import random
import sys

import model
from harness import Case


def without(calls, is_hidden):
    """Copies of the calls that are left. `is_hidden` gets a call and the caller that is left."""
    stand_ins, kept = {None: None}, []
    for call in calls:
        caller = stand_ins[call.parent]
        if caller and is_hidden(call, caller):
            stand_ins[call] = caller
        else:
            kept.append(model.Call(call.name, call.start, caller, call.tid))
            kept[-1].end = call.end
            stand_ins[call] = kept[-1]
    return kept


class AgainstAModel(Case):
    def make(self, size, names):
        rng = random.Random(size)
        calls = [call for tid in (1, 2) for call in model.random_calls(rng, tid, size // tid**3, 2)]
        for call in calls:
            call.name = f"f{int(call.name[1:]) % names}"
        return calls

    def load_calls(self, calls, name):
        events = model.events(calls, lambda call: False)
        events += [json.dumps({"ph": "i", "cat": "INSTANT", "name": f"print - at {time}\n",
                               "pid": 1, "tid": 1, "ts": time / 1000}) for time in self.printed]
        db = str(self.write(name + ".json", "[" + ",\n".join(events) + "]")) + ".db"
        self.tracetui("load", db[:-3], "-o", db)
        return db

    def both(self, calls, is_hidden):
        self.printed = [call.start + 1 for call in calls[:300:7] if call.tid == 1]
        return self.load_calls(calls, "whole"), self.load_calls(without(calls, is_hidden), "less")

    def same(self, dbs, hiding, command, *options, keys):
        found, expected = (
            [[row[key] for key in keys.split()] for row in self.rows(command, db, *options, *more)]
            for db, more in zip(dbs, (hiding, ()))
        )
        self.assertTrue(expected, (command, options))
        self.assertTrue(sorted(found, key=str) == sorted(expected, key=str), (command, options))

    def test_totals_from_stored_summaries(self):
        calls = self.make(40000, 2)
        dbs = self.both(calls, lambda call, caller: call.name == "f1")
        self.assertGreater(self.rows("sql", dbs[0], "SELECT count(*) AS n FROM slice")[0]["n"], 3)
        for scope in (), ("--from", f"{calls[999].start}ns", "--until", f"{calls[30000].end}ns"):
            for command, keys in ("top", "function"), ("tree", "function depth"):
                self.same(dbs, ["--hide", "f1"], command, *scope,
                          keys=keys + " calls total_ns self_ns")

    def test_every_command(self):
        calls = self.make(700, 6)
        dbs = self.both(calls, lambda call, caller: call.name in ("f0", "f2"))
        hiding = ["--hide", "f0", "--hide", "f[2]"]
        single = "function depth start_ns duration_ns self_ns"
        self.same(dbs, hiding, "calls", keys=single)
        self.same(dbs, hiding, "calls", "--from", f"{calls[300].start + 1}ns", keys=single)
        self.same(dbs, hiding, "calls", "--sort", "duration", "--limit", 9, keys="duration_ns")
        self.same(dbs, hiding, "tree", "--callers", keys="function depth calls total_ns")
        self.same(dbs, hiding, "output", keys="text function")
        self.same(dbs, hiding, "timeline", "--width", 200, keys="thread depth function start_ns")
        self.same(dbs, hiding, "find", "--where", "duration > 5us", keys="function start_ns")
        self.same(dbs, hiding, "step", "into", "--time", "2us", "--thread", 1, "-n", 60,
                  keys="function time_ns")
        self.same(dbs, hiding, "sql", "SELECT c.*, p.start_ns AS parent FROM calls c LEFT JOIN "
                  "calls p ON p.call_id = c.parent_id", keys=single + " parent")
        for line in range(1, 30, 4):
            self.same(dbs, hiding, "stack", "--line", line, keys=single)
        self.assertEqual(self.rows("diff", *dbs, *hiding), [])
        for kind in "db", "chrome":
            exported = f"{dbs[0]}.{kind}"
            self.tracetui("export", dbs[0], "--to", kind, "-o", exported, *hiding)
            self.same((exported, dbs[1]), [], "calls", keys=single)

    def test_collapsed_recursion_keeps_its_count(self):
        calls = self.make(700, 3)
        dbs = self.both(calls, lambda call, caller: call.name == caller.name)
        hiding = ["--collapse-recursion"]
        self.same(dbs, hiding, "tree", keys="function depth total_ns self_ns")
        self.same(dbs, hiding, "calls", keys="function depth start_ns self_ns")
        self.assertEqual(self.top(dbs[0], *hiding), self.top(dbs[0]))


class Libraries(Case):
    def setUp(self):
        super().setUp()
        self.write("app.py", "import re\n"
                   "def upper(match):\n"
                   "    print(len(match[0]))\n"
                   "    return ''\n"
                   "def main():\n"
                   "    re.sub('a+', upper, 'baa')\n"
                   "main()\n")
        self.tracetui("record", "-o", "t.db", "--", sys.executable, "app.py")

    def test_only_the_programs_own_functions_are_left_with_all_the_time(self):
        whole, own = self.top("t.db"), self.top("t.db", "--hide-libraries")
        self.assertLessEqual({"len", "re.sub"}, set(whole))
        self.assertEqual({row["file"].rpartition("/")[2] for row in own.values()}, {"app.py"})
        self.assertEqual(*(sum(row["self_ns"] for row in rows.values()) for rows in (whole, own)))

    def test_a_frame_stands_where_it_called_the_hidden_function(self):
        stack = self.rows("stack", "t.db", "--line", 1, "--hide-libraries")
        self.assertEqual([(row["function"], row["at_line"]) for row in stack[1:]],
                         [("main", 6), ("upper", 3)])

    def test_an_installed_tool_is_not_a_library(self):
        self.tracetui("record", "-o", "tool.db", "--", self.need_program("yamllint"), "--version")
        files = {row["file"] for row in self.top("tool.db", "--hide-libraries").values()}
        self.assertIn("cli.py", {file.rpartition("/")[2] for file in files})
        self.assertEqual([file for file in files if "yamllint" not in file], [])

    def test_but_a_test_runner_is(self):
        self.write("test_sum.py", "def test_sum(): assert 1 + 1 == 3\n")
        self.tracetui("record", "-o", "tests.db", "--", self.need_program("pytest-3"), status=1)
        self.assertIn("_pytest.assertion.util.format_explanation", self.top("tests.db"))
        shown = self.top("tests.db", "--hide-libraries")
        self.assertIn("test_sum", shown)
        self.assertEqual([name for name in shown if name.startswith("_pytest.assertion")], [])

    def test_a_glob_that_names_nothing_is_pointed_out(self):
        self.assertIn(b"did you mean upper", self.tracetui("top", "t.db", "--hide", "uper").stderr)

    def test_a_module_is_hidden_by_its_name(self):
        self.assertEqual(set(self.top("t.db")) - set(self.top("t.db", "--hide", "re")), {"re.sub"})
