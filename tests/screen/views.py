"""Each view, and the ways between them."""
import re

import harness
import shop
import terminal
from terminal import span


class Shop(terminal.Case):
    environment = ""

    def setUp(self):
        super().setUp()
        self.open(self.load(shop.TRACE), environment=self.environment)


class CostlySearch(terminal.Case):
    def test_it_is_given_up_aloud_and_the_view_comes_back(self):
        line = "a" * 50 + "!"
        self.open(self.load([{"ph": "i", "cat": "INSTANT", "name": f"print - {line}", "ts": 1}]))
        for recover in lambda: self.press("Escape"), lambda: self.answer("/", "!"):
            self.answer("/", r"(a+)+\1$")
            self.see("too costly to match", without="No match")
            recover()
            self.see("a{20}", without="too costly|No match")


class SearchInCalls(terminal.Case):
    def test_all_that_a_signature_shows_is_found(self):
        padding = "long enough to be stored apart " * 2
        values = [{"text": padding}, {"text": padding + "Zebra"}, {"quagga": padding},
                  {"text": "bell\a" + padding}, {"text": [1, "okapi"]}, {"text": padding, "n": 7}]
        self.open(self.load([{"ph": "X", "name": f"call{n}", "pid": 1, "tid": 1, "ts": 10 * n,
                              "dur": 5, "args": args} for n, args in enumerate(values)]))
        self.press("3")
        for typed, call in [("zebra", 1), ("quagga=long", 2), ("x07", 3), ("okapi", 4),
                            ("Zebra", 1), (r"call5\(.*n=7", 5), ("gnu|quagga", 2)]:
            self.answer("/", typed)
            self.see(f"▶.*call{call}", without="No match")
        self.answer("/", "ZEBRA")
        self.see("No match for ZEBRA")


class Opening(terminal.Case):
    def test_a_stray_call_does_not_squeeze_the_work(self):
        work = [span("work", 70_000, 1500), span("step", 70_100, 900)]
        for stray in 1, 400_000, 1_700_000_000_000:
            self.open(self.load([span("stale", stray, 5), *work]))
            self.see(r"work +1\.50 s", r"step +900 ms")
            self.press("a")
            self.see("Timeline", without="step +900 ms")


class Output(Shop):
    def test_opens_with_time_thread_and_writer(self):
        self.see(r"1\.00 s +16 calls +2 threads +wall", r"─ Output .* 1 of 5 ─",
                 r"▶ 0\.095 s +main +loaded 6 items +load$",
                 r"0\.820 s +worker +retrying upload \(2/5\) +upload$")

    def test_search_then_enter_stands_on_the_call_and_o_comes_back(self):
        self.answer("/", "total is")
        self.see(r"▶ .*order 1042")
        self.press("Enter")
        self.see(r"^  200 ms", r"▏check_total +100 ms", r"run › process › check_total +shop.py:88",
                 r"total = -3.5 +strict = False +→ False")
        self.press("k", "h", "o")
        self.see(r"▶ .*order 1041 ok", "2 of 5")
        self.press("BSpace", "BSpace")
        self.see(r"▶ .*order 1042", without="Backspace back")

    def test_left_and_right_pick_a_fragment(self):
        self.press("G")
        self.see("fragment 1 of 2", "run › report")
        self.press("Right")
        self.see("fragment 2 of 2", "run › footer")

    def test_filter_hides_and_escape_shows_again(self):
        self.answer("&", "^order")
        self.see("order 1041", "order 1042", without="retrying|loaded 6")
        self.answer("&", "x")
        self.see("Nothing matches")
        self.press("Escape")
        self.see("retrying", "loaded 6")

    def test_search_wraps_and_says_what_is_wrong(self):
        self.answer("/", "order")
        self.see("Enter go to call.* hit 1 of 2$")
        self.press("n")
        self.see("hit 2 of 2$")
        self.press("n")
        self.see(r"▶ .*order 1041", "went on from the start.* hit 1 of 2$")
        self.answer("/", "Order")
        self.see("No match for Order")
        self.answer("/", "(")
        self.see(r"▶ .*order 1041", without="No match|q quit")

    def test_hits_are_counted_in_what_each_view_shows(self):
        self.answer("&", "1042|retrying")
        self.answer("/", "[0-9]")
        self.see("hit . of 2$")
        self.press("3", "g")
        self.answer("/", "find")
        self.press("n")
        self.see("hit 2 of 6$")
        self.press("5", "g")
        self.answer("/", "pr(ice|ocess)")
        self.see("hit . of 2$")

    def test_go_to_time(self):
        self.answer("@", "810ms")
        self.see("run › process › check_total", r"at 0\.810000 s", r"▶ .*order 1042")
        self.answer("@", "5s")
        self.see("The trace runs from 0 to 1.00 s")


class Timeline(Shop):
    def test_moves_by_call_and_by_lane(self):
        self.press("2")
        for key, path in [("l", "run › process "), ("j", "run › process › price "),
                          ("l", "run › process › price .*400 ms"), ("l", "› check_total "),
                          ("J", "^   upload "), ("K", "^   run +shop")]:
            self.press(key)
            self.see(path)

    def test_zooms_from_the_whole_run_to_nanoseconds(self):
        self.press("2", "a")
        self.see(r"^  1\.00 s +\[.*\]$", "▶main +▏run", "worker +▏upload")
        self.press(*"+" * 40)
        self.see("^  10 ns", r"0\.\d{9} s")
        self.press(*"-" * 40)
        self.see(r"^  1\.00 s")

    def test_a_range_narrows_every_view(self):
        self.press("j", "m")
        self.see(r"0\.100 s \+ 200 ms", "order 1041", without="order 1042|loaded 6")
        for view in "3456":
            self.press(view)
            self.see(f"─ {'Calls Tree Functions Flame'.split()[int(view) - 3]}", "price",
                     without="check_total|find")
        self.press("5")
        self.see(r"100 ms +50\.0% +100 ms +1 .*price")
        self.press("x")
        self.see(r"500 ms +37\.0% +500 ms +2 .*price")

    def test_narrows_to_a_thread(self):
        self.press("j", "j", "j", "t", "5")
        self.see("worker +wall", "upload", "1 of 1")
        self.answer("T", "m*")
        self.see("main +wall", "price", without="upload")

    def test_tab_goes_round_the_panes(self):
        self.press("2", "Tab", "Tab", "j")
        self.see("2 of 5", "run › process ")

    def test_call_pane_leads_up_the_stack(self):
        self.press("j", "j", "BTab")
        self.see("called from", r"600 ms +process\(order=1042\) → False +shop.py:30")
        self.press("G", "k", "Enter")
        self.see(r"run › process +shop.py:30 +600 ms, self 100 ms")


class Calls(Shop):
    def test_values_output_and_repeats(self):
        self.press("3")
        self.see(r"30\.0 ms +│ │ ▸ find ×6\n.*│ │ ▌ loaded 6 items\n"
                 r".*200 ms +│ ▾ process\(order=1041\) → True")
        self.press("j", "l")
        self.see(r"find\(key=0\)", r"find\(key=5\)")
        self.press("h", "h", "h")
        self.see(r"▶ .*▸ load\n.*process")

    def test_search_opens_folds_and_looks_in_values(self):
        self.press("3")
        self.answer("/", "key=4")
        self.see(r"▶ .*find\(key=4\)")
        self.answer("/", r"key=[14]\)")
        self.see(r"▶ .*find\(key=1\)", "hit 1 of 2")
        self.press("N")
        self.see(r"▶ .*find\(key=4\)", "hit 2 of 2")
        self.press("N")
        self.see(r"▶ .*find\(key=1\)")

    def test_filter_lists_calls(self):
        self.press("3")
        self.answer("&", "price")
        self.see(r"price\(\) → 12.5\n.*price\(\) → -3.5\n\n")


class Totals(Shop):
    def test_tree_opens_the_hot_path_and_inverts(self):
        self.press("4")
        self.see(r"800 ms +59\.3% +200 ms +2 +│ ▾ process\n +500 ms .*│ │   price")
        self.press("*", "b")
        self.see("bottom-up", r"▶ .*▸ price")
        self.press("l", "j", "Enter")
        self.see(r"▏price +400 ms", "→ -3.5")

    def test_functions_sort_and_lead_to_the_slowest_call(self):
        self.press("5")
        self.see(r"▶ +500 ms .*price +shop.py:40")
        self.press(">", ">")
        self.see("by calls", r"▶ .* 6 .*find")
        self.answer("/", "process")
        self.press("Enter")
        self.see(r"▶ +600 ms .*order=1042.*\n +200 ms .*order=1041")
        self.press("Enter")
        self.see(r"▏process +600 ms")
        self.press("BSpace", "BSpace")
        self.see("by calls", r"▶ .*process")

    def test_flame_zooms(self):
        self.press("6")
        self.see(r"▏run +74\.1% +▏upload", "1.35 s across")
        self.press("j", "+")
        self.see("800 ms across", without="upload")
        self.press("-")
        self.see("1.35 s across")

    def test_flame_marks_a_tiny_selection_without_zooming(self):
        self.open(self.load([span("main", 0, 1000), span("big", 0, 999), span("tiny", 999, 0.5),
                             span("tinier", 999, 0.1)]))
        self.answer("/", "tinier")
        self.press("6")
        self.see("zooms to the selection +1.00 s across", "▏big.*▏$", "^ +▏$", "tiny › tinier")
        self.press("+")
        self.see("100 µs across", "▏tinier", without="zooms to")
        self.answer("/", "big")
        self.see("1.00 s across", "main › big")

    def test_the_current_function_goes_along_to_other_views(self):
        self.press("5")
        self.answer("/", "check_total")
        self.see("▶ .*check_total")
        self.press("4")
        self.see("─ Tree", "▶ .*check_total")
        self.press("h", "6")
        self.see("─ Flame", "run › process$")
        self.press("j", "5")
        self.see("─ Functions", "▶ .*price")
        self.press("1", "G", "5")
        self.see("─ Functions", "▶ .*report")

    def test_a_row_without_a_call_is_shown_and_keeps_the_selection(self):
        self.press("1")
        self.answer("/", "1042")
        self.answer(";", "SELECT count(*) AS n, 'x' AS word FROM threads")
        self.see("─ Row", "n 2 +word x", without="go to call")
        self.press("3")
        self.see("▶ .*check_total")

    def test_hits_are_counted_in_the_tree(self):
        for view in "46":
            self.press(view, "g")
            self.answer("/", "^pr")
            self.see("run › process$", "hit 1 of 2$")
            self.press("N")
            self.see("process › price", "went on from the end.* hit 2 of 2$")


class Mouse(Shop):
    def test_clicks_select_open_and_sort(self):
        self.click("order 1042")
        self.see("› check_total")
        self.click("order 1042")
        self.see(r"▏check_total +100 ms", "Backspace back")
        self.click("Functions")
        self.see("by self")
        self.click("total   calls")
        self.see("by total")

    def test_wheel_scrolls_and_a_drag_marks_a_range(self):
        self.mouse((65, 10, 4, True))
        self.see("4 of 5")
        self.mouse((65, 10, 4, True), (64, 10, 4, True))
        self.see("2 of 5")
        self.press("2", "a")
        self.see(r"^  1\.00 s")
        x, y = self.place("▏run")
        self.mouse((0, x, y, True), (0, x + 20, y, False))
        self.see(r"0\.000 s \+ 3\d\d ms")


class Header(terminal.Case):
    def test_a_signal_and_the_script_show_at_80_columns(self):
        command = '"/opt/venvs/billing-service/bin/python3", "/srv/billing/jobs/nightly.py"'
        self.open(self.load(f'7 10:00:00.1 execve("/x", [{command}], 0x1 /* 1 var */) = 0\n'
                            "7 10:00:00.2 +++ killed by SIGKILL +++\n"))
        self.see(r"python3 nightly\.py +killed by SIGKILL")

    def test_a_range_warns_of_thinned_calls(self):
        self.write("app.py", "import time\ntime.sleep(0.002)\nprint(1)\n")
        self.tracetui("record", "--min-duration", "1ms", "-o", "app.db", "python3", "app.py")
        self.open("app.db")
        self.press("m")
        self.see("leave out calls under 1.00 ms")
        self.press("5")
        self.see("lacks calls under 1.00 ms")
        self.press("x")
        self.see("q quit", without="lacks calls")

    def test_a_profile_without_a_timeline_offers_no_way_there(self):
        self.open(self.load("a;b 3\n"))
        self.see("─ Tree", without="Enter")
        self.press("1")
        self.see("no console output", without="─ Call")


class OldMouse(Mouse):
    """Terminals of this type send a byte for each number of a report."""
    environment = "TERM=screen"


class Help(terminal.Case):
    def test_manual_has_the_keys_of_the_help(self):
        self.open(self.load(shop.TRACE), size=(120, 300))
        self.press("?")
        screen = self.see("─ Help", "Go to that caller")
        shown, section = set(), None
        for row in screen.splitlines()[3:-1]:
            if re.match(r"...\w", row):
                section = row[3:]
            elif row and not section.startswith("Most useful"):
                *keys, text = re.split(" {2,}", row[5:])
                shown.add((section, " or ".join(keys), text))
        manual = (harness.SOURCE / "man" / "tracetui-ui.7").read_text().replace("\\&", "")
        manual = manual.replace("\\e", "\\")
        written = {(part.split("\n")[0], keys.replace(" No or Ic ", " or "), text)
                   for part in manual.split("\n.Ss ")[1:]
                   for keys, text in re.findall(r"^\.It Ic (.*)\n(.*)\.$", part, re.M)}
        self.assertGreater(len(shown), 50)
        self.assertEqual(shown, written)

    def test_an_unknown_key_names_the_help_key(self):
        self.open(self.load(shop.TRACE))
        self.press("^")
        self.see(r"\? lists the keys")
