"""Recordings of programs that did the same have no differences."""
import os
import pathlib
import shlex
import sys

import made_up

REPORT = """\
import os
def tags(): return {"red", "green", "blue", "amber", "violet"}
def square(x): return x * x
class Tag:
    def __hash__(self): return hash("red")
hash(Tag())
def load(path):
    with open(path) as file:
        return file.read()
print(sorted(tags()), [square(x) for x in range(3)])
print(load(os.path.join(os.path.dirname(os.path.abspath(__file__)), "data.txt")))
"""

# Each is a program, and its arguments as a shell has them.
REAL = ["seq 5000", "sort -r /etc/passwd", "ls -R /usr/share/doc/bash", "sed s/a/b/ /etc/passwd",
        "tar -cvf /dev/null /usr/share/doc/bash", "git diff --no-index /etc/passwd /etc/group",
        "make -n -f /dev/null", "sqlite3 :memory: 'select 1 union select 2'",
        "perl -MData::Dumper -e 'print Dumper([1..50])'", "ruby -rjson -e 'puts [1].to_json'",
        "python3 -m json.tool --help", "bash -c 'for i in 1 2 3; do echo $i | cat; done'"]


class LikeRuns(made_up.Case):
    def record(self, name, *command, **options):
        self.tracetui("record", "--args", "--force", "-o", self.dir / name, "--", *command,
                      status=None, **options)
        return self.dir / name

    def checkout(self, name, data="stock"):
        self.write(f"{name}/data.txt", data)
        return self.write(f"{name}/report.py", REPORT)

    def test_real_programs(self):
        for command in REAL:
            with self.subTest(command):
                self.need_program(command.split()[0])
                runs = [self.record(name, *shlex.split(command)) for name in ("a.db", "b.db")]
                self.assertGreater(self.rows("info", runs[0])["output_lines"], 0)
                self.assertEqual(self.gist(*runs), [])

    def test_tools_and_test_runners_with_their_calls(self):
        self.write("a.adoc", "= Title\n\n==== Deep\n\n*bold*\n")
        self.write("a.yaml", "a: 1\na: 2\n")
        self.write("a_spec.rb", "describe(1) { it { is_expected.to eq 2 } }\n")
        self.write("a_test.rb", "require 'minitest/autorun'\ndescribe(1) { it { flunk } }\n")
        for command in ["asciidoctor -s -o - a.adoc", "erb -x a.adoc", "yamllint a.yaml",
                        "rspec a_spec.rb", "ruby a_test.rb --seed 1"]:
            with self.subTest(command):
                self.need_program(command.split()[0])
                runs = [self.record(name, *command.split()) for name in ("a.db", "b.db")]
                self.assertGreater(self.rows("info", runs[0])["calls"], 5)
                self.assertEqual(self.gist(*runs), [])

    def test_another_checkout_and_another_hash_seed(self):
        def run(name, seed, **data):
            return self.record(f"{seed}.db", sys.executable, self.checkout(name, **data),
                               env={**os.environ, "PYTHONHASHSEED": seed})
        first = run("work/shop", "1")
        self.assertEqual(self.gist(first, run("build/7/src", "2")), [])
        self.assertEqual(self.gist(first, run("other", "3", data="none"), "--first")[0][2:],
                         ("'stock'", "'none'"))

    def test_comprehensions_are_calls_only_in_older_pythons(self):
        pythons = {pathlib.Path(path).parents[1].name: path
                   for path in os.environ.get("TRACETUI_PYTHONS", "").split(":") if path}
        self.need({"python-3.11", "python-3.12"} <= set(pythons), "Python 3.11 and 3.12")
        script = self.write("squares.py", "def square(x):\n    print(x)\n    return x * x\n"
                                          "print([square(x) for x in range(3)])\n")
        runs = [self.record(f"{name}.db", pythons[name], script)
                for name in ("python-3.11", "python-3.12")]
        self.assertEqual(self.gist(*runs), [])

    def test_a_stock_program_still_differs_in_what_it_prints(self):
        self.need_program("seq")
        rows = self.differences(self.record("a.db", "seq", 3000), self.record("b.db", "seq", 3001))
        self.assertEqual([(row["left"], row["right"]) for row in rows if row["kind"] == "output"],
                         [(None, "3001")])
