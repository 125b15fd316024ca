"""Filters and rulesets."""
import json
import os
import pathlib
import re

from harness import SAMPLES, SOURCE, TRACETUI
from recorder import Recording, on_each_python

PROGRAM = """
    import json, time, helper
    class Order:
        def __init__(self): self.id, self.total, self.notes, self.ssn = 7, 2.5, "long", "123-45"
    def callback(): time.sleep(0)
    def noisy(order): helper.apply(callback); len("")
    def save(order, next_token): return json.dumps(order.id)
    def main(): noisy(Order()); save(Order(), 9)
    main()
    """


class Rules(Recording):
    def traced(self, *options):
        self.write("helper.py", "def apply(function): function()\n")
        self.told = self.record(self.script(PROGRAM), *options).stderr.decode()
        return set(self.counts())

    def ruleset(self, name="rules.json", **sections):
        return "--rules", self.write(name, json.dumps(sections, indent=1))

    @on_each_python
    def test_exclusion_keeps_callbacks(self):
        for pattern in "apply", "helper", "helper.py", "helper.app*", f"{self.dir.name}/helper.*":
            self.assertNotIn("apply", self.traced("--exclude", pattern))
            self.assertEqual(self.callers("callback"), {"noisy"})
        self.assertFalse({"noisy", "len"} & self.traced("--exclude", "noisy"))

    @on_each_python
    def test_inclusion_narrows_and_reaches_into_libraries(self):
        self.assertEqual(self.traced("--include", "main", "--include", "callb*"),
                         {"main", "callback"})
        self.assertEqual(self.callers("callback"), {"main"})
        self.assertEqual(self.traced("--include", "time.sleep"), {"time.sleep"})
        self.assertLessEqual({"save", "json.dumps", "json.encoder.JSONEncoder.encode"},
                             self.traced("--include", "@default", "--include", "json"))

    def test_native_functions_are_chosen_by_name_module_and_file(self):
        library = self.compile("void apply(void (*f)(void)) { f(); }", "-shared", "-fPIC",
                               name="libhelp.c")
        program = self.compile("void callback(void) {} int main(void) { apply(callback); }",
                               *library)
        for pattern in "app*", "libhelp", "libhelp.c":
            self.record(program, "--exclude", pattern)
            self.assertEqual(self.callers("callback"), {"main"})
            self.record(program, "--include", pattern)
            self.assertEqual(self.counts(), {"apply": 1})

    @on_each_python
    def test_rulesets_combine(self):
        names = self.traced(
            *self.ruleset("a.json", functions=[{"function": "save", "args": True},
                                               {"module": "helper", "trace": False}],
                          types=[{"type": "Order", "fields": ["id", "ssn"]}]),
            *self.ruleset("b.json", functions=[{"match": "save", "result": True}],
                          types=[{"type": "__main__.Order", "fields": ["tot*"]}],
                          mask=["SSN"], reveal=["next_token"]))
        self.assertTrue("noisy" in names and "apply" not in names)
        save = self.call("save")
        self.assertEqual((save["args"], save["return"]), (
            {"order": "Order{id: 7, total: 2.5, ssn: <masked>}", "next_token": 9}, "'7'"))
        self.assertFalse(self.call("noisy")["args"])
        self.assertNotIn("matched nothing", self.told)

    def test_a_rule_can_withhold_values(self):
        self.traced("--args", *self.ruleset(functions=[{"function": "save", "args": False}]))
        self.assertFalse(self.call("save")["args"])
        self.assertTrue(self.call("noisy")["args"])

    def test_what_matched_nothing_is_reported(self):
        rules = self.write("rules.json", '\ufeff{"functions": [\r\n"main",\r\n\r\n"mian"]}\r\n')
        self.assertEqual(self.traced("--rules", rules, "--exclude", "nope*"), {"main"})
        self.assertIn(f"{rules}: line 4: 'mian' matched nothing", self.told)
        self.assertIn("--exclude 'nope*' matched nothing", self.told)
        self.assertEqual(self.told.count("matched nothing"), 2)
        self.assertCountEqual(self.info()["matched_nothing"].split("\n"),
                              [f"{rules}: line 4: 'mian'", "--exclude 'nope*'"])

    def test_a_mistake_is_reported_with_its_line_before_anything_runs(self):
        for text, message in [
            ('{\n"function": []}', 'line 2: a ruleset has no key "function"'),
            ('{"functions": [\n{"match": "a",\n"arg": true}]}', "line 3: a function's rule has"),
            ('{"functions": [\n{"match": "a", "args": 1}]}', 'line 2: "args" must be true or'),
            ('{"functions": [\n\n{"args": true}]}', "line 3: the rule needs"),
            ('{"functions":\n{}}', 'line 2: "functions" must be a list'),
            ('{"functions": [\n{"match": "a", "match": "b"}]}', 'line 2: "match" is given twice'),
            ('{"types": [\n{"type": "A"}]}', 'line 2: the rule needs "type" and "fields"'),
            ('{"mask": ["a",\n7]}', 'line 2: "mask" needs a name or pattern in quotes, not 7'),
            ('{"functions": ["a", "b",\n{"match": "c", "args": "yes"}]}',
             'line 2: "args" must be true or false (at functions[2].args)'),
            ('{"reveal": ["*\\u0000x"]}', 'line 1: "reveal" needs a name or pattern in quotes'),
            ('{"reveal\\u0000x": ["*"]}', 'line 1: a ruleset has no key "reveal'),
            ('{"mask": ["a"],\n reveal: []}', "line 2: this is not valid JSON"),
            ('{"mask": [\n"a"', "line 2: the file ends before"),
            ('{}\n{}', "line 2: there is more after"),
        ]:
            self.write("bad.json", text)
            done = self.record(["echo", "ran"], "--rules", "bad.json", status=1)
            self.assertIn(f"bad.json: {message}", done.stderr.decode())
            self.assertEqual(done.stdout, b"")

    def test_the_manuals_examples_run(self):
        (self.dir / "samples").symlink_to(SAMPLES)
        path = f"{pathlib.Path(TRACETUI).parent}:{os.environ['PATH']}"
        for name in "tracetui-record.1", "tracetui-rules.5":
            page = (SOURCE / "man" / name).read_text()
            for example in re.findall(r"^\$ (.*(?:\n    .*)*)", page, re.MULTILINE):
                done = self.run_program("sh", "-ec", example, env={**os.environ, "PATH": path})
                self.assertNotIn(b"matched nothing", done.stderr)
                self.assertTrue(" -o " in example or done.stdout.count(b"\n") > 1, example)
        self.assertIn(b"Order{id: 1042, customer: <masked>, coupon: 'TENOFF'}", done.stdout)

    def test_a_request_that_raises_is_one_run(self):
        self.record(self.script("""
            import io, wsgiref.handlers
            def app(environ, start_response): raise ValueError
            wsgiref.handlers.SimpleHandler(io.BytesIO(), io.BytesIO(), io.StringIO(), {
                "REQUEST_METHOD": "GET", "PATH_INFO": "/a", "SERVER_PROTOCOL": "HTTP/1.0"}).run(app)
            """))
        self.assertEqual(len(self.rows("runs", self.db)), 1)
