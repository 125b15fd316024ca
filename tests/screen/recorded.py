"""The views that need what only our own recordings hold: source, lines and runs."""
import json
import sys

import terminal

PROGRAM = """\
def double(n):
    return 2 * n


def serve(path, count):
    total = 0
    for n in range(count):
        total += double(n)
    if total < 0:
        print("impossible")
    print("served", path)


serve("/small", 2)
serve("/large", 3)
"""


class Recorded(terminal.Case):
    def record(self, *options):
        self.write("app.py", PROGRAM)
        self.tracetui("record", "-o", "app.db", *options, "--", sys.executable, "app.py")
        (self.dir / "app.py").unlink()
        self.open(self.dir / "app.db", size=(100, 40))

    def test_source_has_hits_and_leads_to_a_moment(self):
        self.record("--lines", "--args")
        self.press("7")
        self.see(r'▶ +2 .* 11 » +print\("served", path\)', r" 5 .* 8 │ +total \+= double",
                 r'never +10 │ +print\("impossible"\)')
        self.press("k", "Enter")
        self.see("This line did not run")
        self.answer("/", r"2 \* n")
        self.press("Enter")
        self.see("─ Timeline", "serve › double", "n = 0 +→ 0")
        self.press("7", "Enter")
        self.see("─ Timeline", "n = 1 +→ 2")

    def test_picking_a_run_narrows_every_view(self):
        self.write("rules.json", json.dumps({"rules": [{"function": "serve", "run": "GET {path}"}]}))
        self.record("--rules", "rules.json")
        self.press("r")
        self.see("2 runs", "GET /small", "GET /large")
        self.answer("/", "GET /large")
        self.press("Enter", "1")
        self.see("GET /large +wall", "served /large", without="served /small")
        self.press("5")
        self.see(r" 3 .* double")
        self.press("3")
        self.see(r"▾ serve\n(.*double\n){3}", without="<module>\n|small")
        self.press("x", "5")
        self.see(r" 5 .* double")
