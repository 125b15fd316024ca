"""Follows tracetui-tutorial(7): its commands are run, and its keys pressed, as it has them."""
import os
import re
import shlex

import harness
import terminal

KEY = re.compile(r"^\.It Ic (.*)$", re.M)


class Tutorial(terminal.Case):
    def begin(self, section, status=0, **how):
        """Run the section's commands, the last of which opens the browser."""
        manual = (harness.SOURCE / "man" / "tracetui-tutorial.7").read_text().replace("\\&", "")
        text = manual.split(f"\n.Sh {section}\n")[1].split("\n.Sh ")[0]
        *recordings, browser = re.findall(r"^\$ (.*)$", text.split(".Bl ")[0], re.M)
        os.symlink(harness.SAMPLES, self.dir / "samples")
        path = f"{os.path.dirname(harness.TRACETUI)}:{os.environ['PATH']}"
        for command in recordings:
            self.run_program("sh", "-c", command, status=status, env={**os.environ, "PATH": path})
        *options, last = shlex.split(browser)[1:]
        self.open(last, *options, **how)
        self.steps = iter(KEY.findall(text))

    def then(self, *patterns, without=None):
        """Press the keys of the next step. Text to type follows the word Ar."""
        keys, _, typed = next(self.steps).partition(" Ar ")
        if typed:
            self.answer(keys, typed)
        else:
            self.press(*keys.split())
        self.see(*patterns, without=without)

    def end(self):
        self.assertEqual(list(self.steps), [])

    def test_a_wrong_value(self):
        self.begin("A WRONG VALUE")
        self.see("invoice 1043: -3.50 due")
        self.then(r"▶ .* apply_voucher +returned +-3.5", "amount = 0.0")
        self.then("▶ leaving apply_voucher", "return amount - VOUCHERS")
        self.then(r"▶ entering cost_of\(item='honey', count=3\) → 0.0")
        self.then(r"▶ entering parse_price\(text='6,50'\) → 0.0", "except ValueError")
        self.end()

    def test_a_skipped_call(self):
        self.begin("A SKIPPED CALL", until="read from the environment: SITE")
        self.see(r"▶ +setting → 'yes' +! +setting → 'Yes'", "difference 1 of 9")
        self.then(r"▶ +send_welcome.* < +not called")
        self.then("register ran 3 times but never called send_welcome", r'if is_on\("welcome"\)',
                  "is_on returned False; in the reference, True")
        self.then("▶ leaving is_on", r'setting\(name\) == "yes"')
        self.end()

    def test_one_query_for_each_row(self):
        self.begin("ONE QUERY FOR EACH ROW")
        self.then("─ Lenses ")
        self.then("▶ +repeated")
        self.then(r"▶ +40 .* list_books +author_name +SELECT name")
        self.then(r"» +return str\(db.execute", r"^   list_books")
        self.end()

    def test_a_server_that_will_not_start(self):
        self.need(os.path.exists("/usr/sbin/nginx"), "nginx")
        self.begin("A SERVER THAT WILL NOT START", status=1)
        self.see(r"site-error.*\[emerg\]")
        self.then(r"▶ .*bind +\S*run/site\.sock +ENOENT", "failures only")
        self.then(r"▶ .*bind ", r"open +\S*site-error\.log", without="failures only")
        self.then(r"▶ .*open +\S*samples/nginx\.conf +read")
        self.then("─ Timeline", "ngx_conf_parse")
        self.end()
