"""Variables in Step and Source, their history and their origin, at 80x24."""
import re

import terminal

CART = '''\
class Cart:
    def __init__(self):
        self.items = [(10, 3), (7, 2), (1, 0)]
        self.rate = 0.25
def promo(cart):
    cart.rate -= 0.5
def checkout(cart):
    net = 0
    for price, count in cart.items:
        if count:
            net += price * count  # a comment that is too long to stand beside the value
        else:
            empty = price
    if net < 0:
        net = 0
    tax = net * cart.rate
    return tax
def main():
    basket = Cart()
    promo(basket)
    due = checkout(basket)
    print("tax", due, "for", len(basket.items), "items")
main()
'''


class Case(terminal.Case):
    def browse(self, program=CART, option="--vars"):
        self.write("cart.py", program)
        self.tracetui("record", option, "-o", "cart.db", "--", self.need_program("python3"),
                      "cart.py")
        self.open(self.dir / "cart.db")

    def step_to(self, function, lines=0):
        self.press("s")
        self.see("─ Step")
        self.answer("/", f"^{function}$")
        self.see(f"entering {function}")
        self.press(*"j" * lines)

    def dimmed(self):
        """The numbers of the lines whose code is faint."""
        rows = re.findall(r"(\d+) │ (.*)", self.screen("-e"))
        return [int(number) for number, code in rows if re.match(r" *\w", code)]


class Lines(Case):
    def test_each_line_has_its_values_for_the_iteration_at_hand(self):
        self.browse()
        self.step_to("checkout", 4)
        self.see("iteration 1 of 3", r"def checkout\(cart\):  · cart = Cart\{",
                 r"net = 0  · net = 0$", "· price = 10, count = 3$", "11 » ", "· net = 30$")
        self.press("}")
        self.see("iteration 2 of 3", "· price = 7, count = 2$", "11 » ", "· net = 44$")
        self.press("k")
        self.see(r"11 │ +net \+= price \* count  # a com.*…  · net = 44$", without="empty = 1")
        self.press("}")
        self.see("iteration 3 of 3", "10 » ", "empty = price  · empty = 1$", without="· net = 44")
        self.press("}")
        self.see("This is the loop's last iteration")
        self.press("u")
        self.see("return tax  · → -11.0$", "· tax = -11.0$", without="iteration")

    def test_lines_that_this_call_did_not_run_are_dimmed(self):
        self.browse(option="--lines")
        self.step_to("checkout")
        self.press("u")
        self.see("leaving checkout", "15 │")
        self.assertEqual([line for line in self.dimmed() if line <= 17], [15])
        self.press("7")
        self.see("─ Source", "15 │", "20 │")
        self.assertEqual(self.dimmed(), [15])

    def test_source_goes_through_the_loop_under_the_cursor(self):
        self.browse()
        self.step_to("checkout")
        self.press("7", "j", "j", "j", "}")
        self.see("─ Source.*iteration 2 of 3", "▶ .*10 » ", "· price = 7, count = 2$", "net += 30$")

    def test_recursion_and_inner_loops_keep_their_own_values(self):
        self.browse("def walk(depth):\n"
                    "    for row in range(2):\n"
                    "        for column in range(3):\n"
                    "            cell = (depth, row, column)\n"
                    "        if depth and not row:\n"
                    "            walk(depth - 1)\n"
                    "walk(1)\n")
        self.step_to("walk", 3)
        self.press("}", "}")
        self.see("iteration 3 of 3", r"· cell = \(1, 0, 2\)")
        self.press("j", "j", "}")
        self.see("iteration 2 of 2", "5 » ", r"· cell = \(1, 1, 2\)", "· column = 2")
        self.press(".")
        self.see("· depth = 0", r"· cell = \(0, 0, 0\)")
        self.assertEqual(self.dimmed(), [6, 7])


class Pane(Case):
    def test_it_marks_what_just_changed_and_opens_nested_values(self):
        self.browse()
        self.step_to("checkout", 5)
        self.see(r"\* +net += 30   was 0$", r"^ +price = 10$")
        self.press("Tab", "g", "Enter", "j", "l", "j", "l")
        self.see(r"│ ▾ items = \[", r"│ │ ▾ \[0\] = \(10, 3\)", r"│ │ │ +\[1\] = 3$")
        self.press("h", "h", "h", "Tab")
        self.answer("/", "^promo$")
        self.press("u")
        self.see("leaving promo", r"\* │ +rate = -0.25   was 0.25$", r"^ +│ ▸ items")

    def test_a_value_too_large_to_spell_opens_to_what_was_set(self):
        self.browse("class Box: pass\n"
                    "def fill():\n"
                    "    box, squares = Box(), []\n"
                    "    for i in range(40):\n"
                    "        setattr(box, f'side{i}', i)\n"
                    "        squares.append(i * i)\n"
                    "    box.side39 = -1\n"
                    "fill()\n")
        self.step_to("fill")
        self.press("u", "Tab", "g", "j", "l", "g", "l")
        self.see(r"\* ▾ box")
        self.answer("/", "side39")
        self.see(r"\* │ +side39 = -1   was 39$", r"^ +│ +side38 = 38$")
        self.answer("/", "1521")
        self.press("H")
        self.see(r"of squares\[39\]", "cart.py:6 +1521")

    def test_any_callers_frame_can_be_picked(self):
        self.browse()
        self.step_to("promo")
        self.press("u", "<")
        self.see("line 20 of main", r"basket = Cart\{.*rate: -0.25\}", "calling +promo  cart.py:6")
        self.press("Tab")
        self.answer("/", "<module>")
        self.press("Enter")
        self.see("line 23 of <module>", "none in <module>")
        self.press(">", ">")
        self.see("leaving promo")


class History(Case):
    def test_each_row_leads_to_its_moment(self):
        self.browse()
        self.step_to("checkout")
        self.press("u")
        self.answer("H", "net")
        self.see("─ History.*of net   3 of 3",
                 "cart.py:8 +0\n.*cart.py:11 +30\n ▶.*cart.py:11 +44$")
        self.press("k", "Enter")
        self.see("─ Step.*iteration 1 of 3", "11 » ", r"\* +net += 30")

    def test_a_field_is_found_under_its_other_names(self):
        self.browse()
        self.step_to("checkout")
        self.press("Tab", "l", "j", "j", "H")
        self.see("of cart.rate", r"__init__  cart.py:4 +0.25\n ▶.*promo  cart.py:6 +-0.25$")
        self.press("Y")
        self.see("─ Origin", "│ cart.rate -= 0.5")

    def test_a_long_history_opens_on_the_moment(self):
        self.browse("def count():\n    for i in range(60000):\n        last = i\n"
                    "    print(last)\ncount()\n")
        self.press("s", "k", "k")
        self.see("in a long loop", "· last = 59999")
        self.answer("H", "i")
        self.see("─ History.*from ", "▶.* 59999$")


class Origin(Case):
    def test_a_printed_number_leads_to_its_statement_and_on_from_what_that_read(self):
        self.browse()
        self.see("Y origin")
        self.press(",", ",")
        self.see("Picked -11.0")
        self.press("Y")
        self.see("copied +due = -11.0 +main  cart.py:21", "returned +-11.0",
                 r"▶ computed +tax = -11.0 +checkout  cart.py:16\n +│ tax = net \* cart.rate\n"
                 r" +it read net = 44\n +it read cart.rate = -0.25$", without="guess")
        self.press("j", "j", "Y")
        self.see("of cart.rate", "promo  cart.py:6\n +│ cart.rate -= 0.5")
        self.press("BSpace")
        self.see("of -11.0", "▶ +it read cart.rate")
        self.press("Enter")
        self.see("─ Step", "16 » ")

    def test_an_argument_a_result_or_a_variable_can_be_picked(self):
        self.browse()
        self.step_to("checkout")
        self.press("2", "Tab")
        self.answer("/", "^→ -11")
        self.press("Y")
        self.see("of return", "▶ computed +tax")
        self.press("s", "Tab", "G", "k", "k", "Y")
        self.see("of empty", "│ empty = price")
        self.press("BSpace", "3", "Y")
        self.see("Origin of:", "return = -11.0")
        self.press(*"ca", "Enter")
        self.see("of cart", "argument +cart", "passed")

    def test_the_trail_and_the_history_go_through_hidden_functions(self):
        self.browse()
        self.step_to("promo")
        self.press("Z")
        self.see("Folded into its callers: promo")
        self.answer("/", "^checkout$")
        self.press("u", "Tab", "g", "l", "j", "j", "H")
        self.see("of cart.rate", r"▶.*promo  cart.py:6 +-0.25$")
        self.press("Y")
        self.see(r"▶ computed .* promo  cart.py:6\n +│ cart.rate -= 0.5")
        self.press("Enter")
        self.see("line 20 of main", "That function is hidden")

    def test_guesses_are_marked(self):
        self.browse(option="--args")
        self.answer("/", "-11")
        self.press("Y")
        self.see(r"\(guess\) .*-11.0 +checkout")

    def test_without_values_it_says_how_to_record_them(self):
        self.browse(option="--lines")
        self.press("Y")
        self.see("no values to follow. record --vars")

    def test_and_so_it_does_if_it_has_only_exceptions(self):
        self.browse("def fail(): raise KeyError(1)\ntry: fail()\nexcept KeyError: pass\n",
                    "--lines")
        self.press("Y")
        self.see("no recorded values to follow. record --vars")
