"""What a newcomer needs at 80x24: whole lines, headings, colours, copying, an editor and help."""
import json
import re

import harness
import shop
import terminal
from terminal import span, thread

LOG = ('2027/01/01 11:30:00 [error] 4242#4242: *17 open() "/srv/www/static/css/site.css" failed '
       '(13: Permission denied), client: 10.0.0.7, request: "GET /static/css/site.css"')
LIBRARY = "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.HttpProtocol.ProcessRequests"
LONG = shop.document([
    shop.call("serve", 1, 0, 100),
    shop.printed(1, "ready\n"),
    shop.call(LIBRARY, 5, 10, 20, result="404", path="'/a'"),
    shop.call("render", 9, 40, 20, result="True", text="'" + "word " * 30 + "end'", depth="7"),
    shop.call("app.views.login_required.<locals>.wrapped", 12, 62, 2, result="0",
              http_request="Request{path: '/orders/1042'}", order_number="1042", currency="'EUR'"),
    *(shop.printed(70 + i, f"{LOG} try {i}\n") for i in range(20))])

SOURCE = '''def total(items):
    """Adds them up,
    if any."""
    return sum(items) + 12  # for tax
'''


class Wrapping(terminal.Case):
    def test_the_selected_line_is_whole_and_a_key_wraps_all_or_none(self):
        self.open(self.load(LONG))
        self.see(r"\[error\].*…$", without="denied")
        self.press("j")
        self.see(r"▶ .*\[error\]", "Permission", "try 0", without="try 1")
        self.press("\\")
        self.see("try 0", "try 1")
        self.press("G")
        self.see("try 18", "try 19", "21 of 21")
        self.click("try 18")
        self.see("20 of 21")
        self.press("\\")
        self.see("No row is wrapped", without="try")

    def test_a_page_of_wrapped_rows_passes_over_none(self):
        self.open(self.load(LONG))
        self.press("z", "\\")
        last = max(map(int, re.findall(r"try (\d+)", self.see("All rows are wrapped"))))
        self.press("PgDn")
        self.see(f"try {last + 1}$", without="ready")

    def test_names_give_way_before_values_and_long_values_before_short(self):
        self.open(self.load(LONG))
        self.press("3")
        self.see(r"…\S*ProcessRequests\(path='/a'\) → 404$",
                 r"render\(text='word.*…, depth=7\) → True$")
        self.see(r"…wrapped\(Request\{.*…, 1042, 'EUR'\) → 0$")
        self.press("j", "j")
        self.see(r"▶ .*Microsoft\.Asp",
                 r"─ Call .*\n.*ProcessRequests +shop.py:5.*\n +path = '/a' +→ 404")
        self.press("j")
        self.see(r"end',\s+depth=7\) → True")

    def test_a_cell_of_a_table_wraps_in_its_column(self):
        self.open(self.load(LONG))
        self.answer(";", "select 1 n, text, 'last' z from output where text like '%try 0'")
        self.see(r"▶ +1  2027.*last\n {7}\S.*\n {7}\S.*try 0$")

    def test_a_name_in_a_table_or_a_path_loses_its_start(self):
        self.open(self.load(LONG))
        self.answer(";", "select function, printf('%.45c', 'x') a from calls order by call_id")
        self.see(r"^ +…\S*ProcessRequests +x+")

    def test_a_long_message_takes_two_rows(self):
        self.open(self.load(LONG))
        self.answer("d", "a/long/way/off/" * 4 + "old.db")
        self.see(r"^ a/long/way.*No such\n file or directory$")

    def test_diff_shows_arguments_that_fit_and_wraps_each_side(self):
        def run(total):
            return shop.document([
                shop.call("get", 1, 0, 9, u="'/api/v2/orders/1042/items'"),
                shop.call("sum", 2, 1, 1, result=f"'{total}{' and more' * 6}, the end'")])
        old, new = self.write("old.json", run(1)), self.write("new.json", run(2))
        self.open(new, "diff", old)
        self.see(r"get\(u='/api/v2/orders/1042/items'\) +│ get\(u='/api/v2/orders/1042/items'\)",
                 r"▶ +sum → '1 and .* ! +sum → '2 and", r"end' +│ .*end'$")


class Headings(terminal.Case):
    def test_runs_name_their_figures(self):
        self.write("rules.json", json.dumps({"functions": [{"function": "work", "run": "job"}]}))
        self.write("job.py", "def work(): pass\nwork()\n")
        self.run_program(harness.TRACETUI, "record", "--rules", "rules.json", "-o", "job.db", "--",
                         self.need_program("python3"), "job.py")
        self.open(self.dir / "job.db")
        self.press("r")
        heading, row = self.see("duration +calls +start +outcome +run").splitlines()[3:5]
        self.assertEqual(row[heading.index("calls") + 4], "1")
        self.assertEqual(row[heading.index("run"):], "job")

    def test_a_fact_of_several_lines_has_a_row_for_each(self):
        self.run_program(harness.TRACETUI, "record", "--exclude", "first*", "--exclude", "second*",
                         "-o", "true.db", "--", "true")
        rows = r"exclude +first\*\n +second\*$"
        info = self.run_program(harness.TRACETUI, "info", "true.db").stdout.decode()
        self.assertRegex(info, re.compile(rows, re.M))
        self.open(self.dir / "true.db")
        self.press("1", "i")
        self.see("─ Info")
        self.answer("/", "second")
        self.see(rows.replace(" +second", " ▶ +second"))

    def test_a_long_title_keeps_its_number_and_leaves_room_for_the_time(self):
        title = "nginx: worker process /usr/sbin/nginx -c /etc/nginx/nginx.conf -g daemon off; 1753"
        self.open(self.load([thread(1, title), span("main", 0, 9), span("cycle", 1, 5, tid=2)]))
        self.see(r"^▶nginx: wo…1753 ", r"─ Call ─+ nginx: worker process.*…1753   at 0")

    def test_a_stack_gives_a_long_title_once(self):
        title = "nginx: master process /usr/sbin/nginx -c /etc/nginx/nginx.conf -g daemon off; " * 2
        db = self.load([thread(1, title), span("main", 0, 9), span("cycle", 1, 5)])
        self.shell(f"{harness.TRACETUI} stack {db} --call 2; read line")
        self.see(r"nginx: master process /\S +main\n.*ms {28,}cycle$")


class Runs(terminal.Case):
    def record(self, program, *options):
        self.write("job.py", program)
        self.tracetui("record", *options, "-o", "job.db", "--", self.need_program("python3"),
                      "job.py", status=None)

    def test_a_test_keeps_the_end_of_its_name_and_its_message_its_lines(self):
        self.record("import unittest\n"
                    "class DiscountsOfReturningCustomers(unittest.TestCase):\n"
                    "    def test_coupon_once(self): self.fail('first\\nsecond')\n"
                    "    def test_coupon_twice(self): pass\n"
                    "unittest.main()\n")
        self.open("job.db", "--hide", "len")
        self.see("─ Runs", r"ok +…test_coupon_twice$", without="r runs")
        self.press("Enter", "Tab")
        self.see(r"\A.*…test_coupon_once +wall", r"raised AssertionError: first\n +second$")

    def test_a_run_that_awaits_lasts_until_it_ends(self):
        self.write("rules.json", json.dumps({"functions": [{"function": "work", "run": "job"}]}))
        self.record("import asyncio\nasync def work(): await asyncio.sleep(0.2)\n"
                    "asyncio.run(work())\n", "--rules", "rules.json")
        self.open("job.db")
        self.press("r")
        amount, unit = re.search(r"▶ +([\d.]+) (\S+)", self.see("─ Runs")).groups()
        shown = float(amount) * {"µs": 1e3, "ms": 1e6, "s": 1e9}[unit]
        self.assertAlmostEqual(shown / self.rows("runs", "job.db")[0]["duration_ns"], 1, delta=0.01)


class WithSource(terminal.Case):
    def open_source(self, name="tax.py", environment=""):
        self.write(name, SOURCE)
        event = {**span(f"total ({name}:1)", 0, 9, func_args={"items": "[1, 2]"}), "cat": "fee"}
        self.open(self.load(shop.document([event, shop.printed(1, "a\tb\n")])),
                  environment=environment)

    def test_source_and_step_have_syntax_colours(self):
        self.open_source()
        for key, title in ("7", "Source"), ("s", "Step"):
            self.press(key)
            self.see(f"─ {title}", "for tax")
            screen = self.screen("-e")
            for colour, text in ((134, "return"), (71, '    if any."""'), (37, "12"),
                                 (66, "# for tax")):
                self.assertIn(f"38;5;{colour}m{text}", screen)

    def copied(self, what):
        self.press("y")
        self.see(f"Sent the {what} to")
        return self.wait(lambda: self.tmux("show-buffer", ";", "delete-buffer", status=None),
                         "a copy")

    def test_one_key_copies_a_line_a_stack_or_a_value(self):
        self.open_source()
        self.tmux("set", "-g", "set-clipboard", "on")
        self.assertEqual(self.copied("line"), "a\tb")
        self.press("2")
        self.assertEqual(self.copied("stack"), "total(items=[1, 2])  at tax.py:1")
        self.press("Tab")
        self.answer("/", "items =")
        self.assertEqual(self.copied("value"), "[1, 2]")

    def test_the_editor_gets_the_path_as_one_argument(self):
        name = "-c $HOME;`id` x.py"
        self.write("edit", '#!/bin/sh\nprintf "<%s>" "$@"; echo; read line\n').chmod(0o755)
        self.open_source(name, environment="VISUAL= EDITOR='./edit -n'")
        self.press("7", "j", "V")
        self.see(re.escape(f"<-n><+2><./{name}>"))
        self.assertEqual(self.state("mouse_any_flag"), ["0"])
        self.press("C-c")
        self.see("─ Source")
        self.press("Down")
        self.see("3 of 4")
        self.assertEqual(self.state("mouse_any_flag"), ["1"])
        (self.dir / "edit").unlink()
        self.press("V")
        self.see("Cannot run ./edit: No such file")
        (self.dir / name).unlink()
        self.press("V")
        self.see("This machine has no file -c")


class Keys(terminal.Case):
    def test_help_begins_with_ten_keys_of_the_view(self):
        self.open(self.load(shop.TRACE))
        for key, title, first in (("1", "Output", "call that printed"), ("6", "Flame", "slowest"),
                                  ("s", "Step", "Step into")):
            self.press(key, "?")
            self.see(rf"Most useful in {title}\n.*{first}.*\n"
                     rf"(.+\n){{8}} +: +Find any.*\n\n +{title}$")
            self.press("?")

    def test_an_action_is_found_by_words_and_run(self):
        self.open(self.load(shop.TRACE))
        self.press(":", *"zoom")
        self.see(r"▶ \+ +Timeline: Zoom in or out", "Flame: Zoom to this bar")
        self.press("x")
        self.see("No action has those words")
        self.press("Escape")
        self.see("q quit")
        self.answer(":", "bottom up")
        self.see("─ Tree.*bottom-up")
        self.press(":", *"show f", "Down")
        self.see("▶ 6 +Show Flame")
        self.press("Enter")
        self.see("─ Flame")
        self.answer(":", "q")
        self.see("status 0")


class Change(terminal.Case):
    def setUp(self):
        super().setUp()
        self.write("old.json", json.dumps([span("main", 0, 100), span("parse", 0, 20),
                                           span("save", 20, 80)]))
        self.write("new.json", json.dumps([span("main", 0, 100), span("parse", 0, 50),
                                           span("save", 50, 30), span("retry", 80, 20)]))

    def test_flame_is_coloured_by_the_change(self):
        self.open("new.json", "diff", "old.json")
        self.press("6", "g", "j")
        self.see(r"main +\+0%", r"parse +\+150% .*save +-62% .*retry +new", "than old.json",
                 r"total 50\.0 ms +before 20\.0 ms")
        self.assertRegex(self.screen("-e"),
                         r"48;5;252m.main(.*\n)+.*48;5;75m.save.*48;5;203m.retry")
        self.press("c")
        self.see(r"parse +50\.0%", without="than old")

    def test_and_exported_so(self):
        export = harness.TRACETUI, "export", "new.json", "--since", "old.json", "--to"
        svg = self.run_program(*export, "svg").stdout.decode()
        fills = dict(re.findall(r'<title>(\w+)[^<]*</title><rect [^>]*fill="#(\w+)"', svg))
        self.assertEqual(fills, {"main": "e2e2e2", "parse": "ff6b5f", "retry": "ff6b5f",
                                 "save": "5fafff"})
        self.assertIn("+150%, from 20.0 ms", svg)
        self.run_program(*export, "folded", status=2)
        self.run_program(*export, "svg", "--from", "1ms", status=2)


class Opening(terminal.Case):
    def test_a_stray_early_call_is_not_the_one_selected(self):
        work = [span("work", 1e6 + 10 * i, 9) for i in range(20)]
        self.open(self.load([span("stray", 0, 1), *work]))
        self.see(r"─ Call.*\n +work", without="stray")
