"""Follows tracetui-tutorial(7): its commands are run, and its keys pressed, as it has them."""
import os
import re
import shlex
import time

import harness
import terminal

KEY = re.compile(r"^\.It Ic (.*)$", re.M)
PATH = f"{os.path.dirname(harness.TRACETUI)}:{os.environ['PATH']}"


class Tutorial(terminal.Case):
    def begin(self, section, status=0, run=None, **how):
        """Run the section's commands, the last of which opens the browser."""
        manual = (harness.SOURCE / "man" / "tracetui-tutorial.7").read_text().replace("\\&", "")
        self.chapter = manual.split(f"\n.Sh {section}\n")[1].split("\n.Sh ")[0]
        *commands, recording, browser = re.findall(r"^\$ (.*)$", self.chapter, re.M)
        os.symlink(harness.SAMPLES, self.dir / "samples")
        for command in commands:
            self.command(command)
        run(recording) if run else self.command(recording, status)
        *options, last = shlex.split(browser)[1:]
        self.open(last, *options, **how)
        self.steps = iter(KEY.findall(self.chapter))

    def command(self, command, status=0):
        environment = {**os.environ, "PATH": PATH}
        return self.run_program("sh", "-c", command, status=status, env=environment)

    def then(self, *patterns, without=None):
        """Press the keys of the next step. Text to type follows the word Ar."""
        keys, _, typed = next(self.steps).partition(" Ar ")
        self.press(*keys.split())
        if typed:
            self.answer("", typed)
        self.see(*patterns, without=without)

    def end(self, *answers):
        """The commands for use without the browser give these, in turn."""
        self.assertEqual(list(self.steps), [])
        commands = re.findall(r"^\.Dl \$ (.*)$", self.chapter, re.M)
        self.assertEqual(len(commands), len(answers))
        for command, answer in zip(commands, answers):
            self.assertRegex(self.command(command, status=None).stdout.decode(), answer)

    def test_it_printed_something_wrong(self):
        self.begin("IT PRINTED SOMETHING WRONG")
        self.see("invoice 1043: -3.50 due")
        self.then("▶ .*-3.50 due")
        self.then("▶ computed +-3.5 +apply_voucher", "it read amount = 0.0")
        self.then("▶ computed +amount = 0.0", r"it read cost_of\(item, count\) = 0.0")
        self.then("▶ computed +0.0 +cost_of", r"it read PRICES\[item] = '6,50'")
        self.then(r"▶ line 17 of parse_price\(text='6,50'\) → 0.0", "except ValueError")
        self.then(r"▶ .* apply_voucher +returned +-3.5")
        self.end(r"(?s)apply_voucher +computed.*'6,50'", "apply_voucher")

    def test_the_readmes_demo(self):
        os.symlink(harness.SAMPLES, self.dir / "samples")
        demo = (harness.SOURCE / "build-aux/demo").read_text().replace("build/", "")
        self.command(re.search("^tracetui record .*", demo, re.M)[0])
        self.open("orders.db")
        self.answer("/", "3.50")
        self.press("Y")
        self.see("▶ computed +-3.5 +apply_coupon +orders.py:95", "it read subtotal = 6.5")
        self.assertIn("line 95 of `orders.py`", (harness.SOURCE / "README.md").read_text())
        self.press("BSpace", "Enter")
        self.see("─ Timeline", "process › check_total")

    def test_it_works_somewhere_else(self):
        self.begin("IT WORKS SOMEWHERE ELSE", until="read from the environment: SITE")
        self.see(r"▶ +setting → 'yes' +! +setting → 'Yes'", "difference 1 of 9")
        self.then(r"▶ +send_welcome.* < +not called")
        self.then("register ran 3 times but never called send_welcome", r'if is_on\("welcome"\)',
                  "is_on returned False; in the reference, True")
        self.then("▶ leaving is_on", r'setting\(name\) == "yes"')
        self.end("'yes'.*'Yes'", "is_on returned False")

    def test_it_is_slow(self):
        self.begin("IT IS SLOW")
        self.then("─ Functions ", "execute")
        self.then("40 .* author_name", without="execute")
        self.then("─ Lenses ")
        self.then("▶ +repeated")
        self.then(r"▶ +40 .* list_books +author_name +SELECT name")
        self.then(r"» +return str\(db.execute", r"^   list_books")
        self.end("40 .* author_name", "SELECT name")

    def test_it_will_not_start(self):
        self.need(os.path.exists("/usr/sbin/nginx"), "nginx")
        self.begin("IT WILL NOT START", status=1)
        self.see(r"site-error.*\[emerg\]")
        self.then(r"▶ .*bind +\S*run/site\.sock +ENOENT", "failures only")
        self.then(r"▶ .*bind ", r"open +\S*site-error\.log", without="failures only")
        self.then(r"▶ .*open +\S*samples/nginx\.conf +read")
        self.then("─ Timeline", "ngx_conf_parse")
        self.end("ENOENT", r"nginx\.conf")

    def test_it_crashed(self):
        self.begin("IT CRASHED", status=None)
        self.see("SIGSEGV", "▶ .*To Bao", "main › print_label › width_of +labels.c:15")
        self.then(r"▶ +15 » +while \(text\[width]\)")
        self.then("print_label +labels.c:22")
        self.then("─ Timeline", "main › print_label +labels.c:22")
        self.then("▶ +22 » .*town_of")
        self.end(r"width_of .*labels.c:15.*SIGSEGV")

    def interrupt_once_it_hangs(self, command):
        self.shell(f"trap : INT; PATH={shlex.quote(PATH)}; {command}; echo ended; read line")
        self.see("moving 5", "moving 30")
        self.wait(lambda: "deadlock" in self.text("stack", "transfers.db", "--end"), "a deadlock")
        time.sleep(0.2)  # a younger process is not looked at as it ends
        self.press("C-c")
        self.see("^ended")

    def test_it_hangs(self):
        self.begin("IT HANGS", run=self.interrupt_once_it_hangs)
        self.see("deadlock: thread")
        self.then("▶ +18 » +with target.lock")
        self.then(r"▶ .*transfer\(source=Account")
        self.end(r"(?s)transfers.py:18.*deadlock.*transfers.py:18.*deadlock")

    def test_a_test_fails(self):
        self.begin("A TEST FAILS", status=1)
        self.see("▶ .*failed +Totals.test_honey")
        self.then("raised AssertionError: 0.0 != 13.0", "narrowed")
        self.then(r"parse_price\(text='6,50'\) → 0.0", without="dict.items")
        self.end("failed .*test_honey")
