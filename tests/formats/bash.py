"""Logs of bash -x."""
import re

from harness import SOURCE, Case

SCRIPT = """\
greet() {
    echo "hello $1" >&2
    sleep 0.05
}
all() { greet 'two
lines'; greet again; }
all
count=1
echo a | { sleep 0.05; cat; }
true
"""


class Logs(Case):
    def test_the_manual_s_prompt(self):
        manual = (SOURCE / "man" / "tracetui-formats.7").read_text()
        prompt = re.search(r"^PS4=.*", manual, re.MULTILINE)[0]
        self.write("job.sh", f"set -u; {prompt}; set -x\n{SCRIPT}")
        db = self.load(self.run_program(self.need_program("bash"), "job.sh").stderr)
        top = self.top(db)
        self.assertEqual({name: row["calls"] for name, row in top.items()},
                         {"all": 1, "greet": 2, "echo": 3, "sleep": 3, "count=": 1, "cat": 1,
                          "true": 1})
        self.assertGreaterEqual(top["greet"]["total_ns"], 100_000_000)
        self.assertEqual([row["text"] for row in self.rows("output", db)],
                         ["hello two", "lines", "hello again"])
        stack = self.rows("stack", db, "--line", "1")
        self.assertEqual([row["function"] for row in stack], ["all", "greet", "echo"])
        self.assertEqual(stack[1]["args"], {"command": "greet 'two\nlines'", "at": "job.sh:7"})
        self.assertEqual((stack[0]["at_file"], stack[0]["at_line"]), ("job.sh", 7))

    def test_a_pipeline_is_not_the_command_before_it(self):
        db = self.load("+ 1767182400,000 1 a.sh:1 [] true\n+ 1767182400,001 2 a.sh:2 [] slow\n"
                       "+ 1767182405,001 1 a.sh:3 [] wait\n+ 1767182405,002 3 a.sh:2 [] job\n"
                       "+ 1767182407,001 1 a.sh:4 [] exit\n")
        self.assertEqual({name: row["total_ns"] for name, row in self.top(db).items()},
                         {"true": 10**6, "slow": 5 * 10**9, "wait": 2 * 10**9, "job": None,
                          "exit": None})

    def test_tracing_starts_before_the_prompt_is_set(self):
        db = self.load("+ PS4='+ $EPOCHREALTIME '\n+ 1767182400.0 echo '+ x'\n+ x\n"
                       "+ 1767182401.0 exit\n")
        self.assertEqual({name: row["total_ns"] for name, row in self.top(db).items()},
                         {"echo": 10**9, "exit": None})
        self.assertEqual([row["function"] for row in self.rows("output", db)], [None, "echo"])

    def test_default_prompt(self):
        db = self.load("+ cd /none\nno such directory\n++ date\n+ cd /\n")
        self.assertEqual({name: (row["calls"], row["total_ns"])
                          for name, row in self.top(db).items()},
                         {"cd": (2, None), "date": (1, None)})
        self.assertEqual(self.rows("output", db)[0]["function"], "cd")

    def test_prompts_that_people_use(self):
        self.write("job.sh", "inner() { echo a:1 >&2; }\nall() { inner; URL=x:80; inner; }\n"
                             "all\ntrue\n")
        nested = [("all", 0), ("inner", 1), ("echo", 2), ("URL=", 1), ("inner", 1), ("echo", 2),
                  ("true", 0)]
        for prompt, has_stack, place in (
                ("+(${BASH_SOURCE}:${LINENO}): ${FUNCNAME[0]:+${FUNCNAME[0]}(): }", 1, "job.sh:3"),
                ("+${BASH_SOURCE}:${LINENO}:${FUNCNAME[0]:-main}: ", 1, "job.sh:3"),
                ("+ [\\D{%F %T}] $$ $BASH_SOURCE:$LINENO:$FUNCNAME> ", 1, "job.sh:3"),
                ("+ \\t line $LINENO: ", 0, "3"), ("+$LINENO: ", 0, "3"),
                ("+ $EPOCHREALTIME $LINENO ", 0, "3"), ("+[$EPOCHREALTIME]\t", 0, None)):
            with self.subTest(prompt):
                log = self.run_program(self.need_program("bash"), "-c",
                                       f"PS4='{prompt}'; set -x; . job.sh").stderr
                db = self.load(log.split(b"\n", 1)[1])
                calls = self.rows("calls", db)
                self.assertEqual([(call["function"], call["depth"]) for call in calls],
                                 [(name, depth * has_stack) for name, depth in nested])
                self.assertEqual(calls[0]["args"].get("at"), int(place) if place == "3" else place)
                self.assertEqual([row["function"] for row in self.rows("output", db)], ["echo"] * 2)
