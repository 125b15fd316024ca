"""The lines, coverage and runs commands, and the rules that make runs."""
import json
import sys
import xml.etree.ElementTree as xml

from harness import SOURCE

sys.path.append(str(SOURCE / "tests" / "record"))
from recorder import Recording  # noqa: E402

PAUSE_NS = 20_000_000

NESTED = f"""\
import time
def nest(depth):
    if depth:
        nest(depth - 1)
    else:
        time.sleep({PAUSE_NS / 1e9})
def never():
    print("<never> & more")
nest(3)
"""
HITS = {1: 1, 2: 1, 3: 4, 4: 3, 6: 1, 7: 1, 8: 0, 9: 1}


class Lines(Recording):
    def record_nested(self, *options):
        command = self.script(NESTED, "a <b> & c.py")
        self.record(command, "--lines", *options)
        command[1].unlink()
        return str(command[1])

    def test_times_count_a_recursion_once_with_or_without_a_timeline(self):
        for options in [], ["--no-timeline"]:
            self.record_nested(*options)
            rows = {row["line"]: row for row in self.rows("lines", self.db)}
            self.assertEqual({line: row["hits"] for line, row in rows.items()},
                             {line: hits for line, hits in HITS.items() if hits})
            self.assertGreaterEqual(rows[6]["self_ns"], PAUSE_NS * 0.99)
            self.assertTrue(rows[6]["total_ns"] <= rows[4]["total_ns"] <= rows[9]["total_ns"])
            self.assertAlmostEqual(sum(rows[line]["self_ns"] for line in (3, 4, 6, 9)),
                                   rows[9]["total_ns"], delta=10)

    def test_source_is_read_from_the_database(self):
        self.record_nested()
        self.assertIn("nest(depth - 1)", self.text("lines", self.db))

    def test_lcov(self):
        path = self.record_nested()
        report = self.text("coverage", self.db, "--format", "lcov").splitlines()
        self.assertEqual([line for line in report if line[:2] in ("SF", "DA", "LF", "LH", "en")],
                         [f"SF:{path}", *(f"DA:{line},{hits}" for line, hits in HITS.items()),
                          "LF:8", "LH:7", "end_of_record"])

    def test_cobertura(self):
        path = self.record_nested()
        root = xml.fromstring(self.text("coverage", self.db, "--format", "cobertura"))
        self.assertEqual((root.get("lines-valid"), root.get("lines-covered")), ("8", "7"))
        (file,) = root.iter("class")
        self.assertTrue(path.endswith(file.get("filename")))
        self.assertEqual({int(line.get("number")): int(line.get("hits"))
                          for line in file.iter("line")}, HITS)

    def test_forks_and_crashes_keep_their_hits(self):
        for options in [], ["--no-timeline"]:
            self.compare(self.script("""\
                import os
                def work():
                    return 1
                work()
                if os.fork():
                    os.wait()
                work()
                os.kill(os.getpid(), 9)
                """), "--lines", *options)
            self.assertEqual({row["line"]: row["hits"] for row in self.rows("lines", self.db)},
                             {1: 1, 2: 1, 3: 3, 4: 1, 5: 1, 6: 1, 7: 2, 8: 2})


class Runs(Recording):
    def rules(self, *rules):
        return "--rules", self.write("rules.json", json.dumps({"functions": rules}))

    def names(self):
        runs = sorted(self.rows("runs", self.db), key=lambda run: run["run"])
        return [run["name"] for run in runs]

    def test_the_slowest_is_first_and_its_functions_are_in_order_of_first_call(self):
        self.record(self.script("""
            import time
            def b(): pass
            def a(): b()
            def job(name, pause): b(), a(), time.sleep(pause)
            job("quick", 0), job("slow", 0.05), a()
            """), *self.rules({"function": "job", "run": "job {name}"}))
        runs = self.rows("runs", self.db)
        self.assertEqual(self.names(), ["job quick", "job slow"])
        self.assertGreaterEqual(runs[0]["duration_ns"], max(runs[1]["duration_ns"], 49_000_000))
        self.assertEqual([(row["function"], row["calls"])
                          for row in self.rows("runs", self.db, "--run", 2)],
                         [("job", 1), ("b", 2), ("a", 1), ("time.sleep", 1)])

    def test_a_key_joins_stretches_on_several_threads(self):
        self.record(self.script("""
            import threading
            def accept(job): pass
            def finish(number): pass
            for number in 1, 2:
                accept({"id": number, "kind": "mail"})
            for number in 2, 1, 1:
                thread = threading.Thread(target=finish, args=[number])
                thread.start(), thread.join()
            """), *self.rules({"function": "accept", "run": "{job.kind} {1.id}", "key": "{job.id}"},
                              {"function": "finish", "key": "{number}"}))
        self.assertEqual({run["name"]: run["calls"] for run in self.rows("runs", self.db)},
                         {"mail 1": 3, "mail 2": 2})

    def test_no_secret_is_in_a_name(self):
        self.record(self.script("""
            def visit(url, password, user): pass
            for url in ["https://ann:hush-1@example.test/a?key=hush-2#hush-3", "/b;id=hush-4",
                        "/token/hush-5-0123456789abcdef/c", "/password/new", "d&token=hush-6"]:
                visit(url, "hush-7", {"name": "ann", "api_key": "hush-8"})
            """), *self.rules({"function": "visit",
                               "run": "{url}|{2}|{user.api_key}|{user.name}{user.absent}"}))
        self.assertEqual(self.names(), [f"{url}|<masked>|<masked>|ann" for url in [
            "https://example.test/a", "/b", "/token/<masked>/c", "/password/new", "<masked>"]])
        self.assertNotIn(b"hush-", self.db.read_bytes())

    def test_a_name_is_masked_if_it_turns_out_to_hold_a_secret(self):
        self.record(self.script("""
            def check(token): pass
            def visit(path, password): check(path[7:])
            visit("/reset/hush-1", ""), visit("/a/hush-2", "hush-2"), visit("/plain", "")
            """), "--args", *self.rules({"function": "visit", "run": "{path}"}))
        self.assertEqual(self.names(), ["<masked>", "<masked>", "/plain"])

    def test_a_native_function_is_a_root(self):
        self.record(self.compile("void leaf(void) {} void job(void) { leaf(); }\n"
                                 "int main(void) { job(); leaf(); job(); }"),
                    *self.rules({"function": "job", "run": True}))
        self.assertEqual([(run["name"], run["calls"]) for run in self.rows("runs", self.db)],
                         [("job", 2)] * 2)

    def test_a_malformed_name_is_refused(self):
        for template in "{name", "name}", "{}", "{a b}":
            rules = self.rules({"function": "job", "run": template})
            done = self.record(["true"], *rules, status=1)
            self.assertIn(b'line 1: "run" has a { or }', done.stderr)
