"""Folding calls into their callers, in the browser."""
import shop
import terminal
from shop import call, printed


def builtin(name, start, duration):
    return {**terminal.span(name, start, duration), "cat": "fee"}


class Hiding(terminal.Case):
    def setUp(self):
        super().setUp()
        events = [call("run", 1, 0, 1000), builtin("sorted", 500, 400), call("key", 9, 550, 300),
                  call("key", 9, 600, 100), builtin("print", 910, 50), printed(920, "done\n")]
        for start in range(10, 500, 10):
            events += [call("price", 5, start, 4), builtin("len", start + 5, 2)]
        self.db = self.load(shop.document(events))
        self.open(self.db)

    def test_libraries_go_from_every_view_and_come_back(self):
        self.see(r"done +run")
        self.press("3", "O")
        self.see("hiding", r"run\n.*│ ▸ price ×49\n.*│ ▾ key\n.*key\n.*  │ ▌ done",
                 without="len|sorted")
        self.press("G", "k", "k", "k")
        self.see("▶.*price ×49")
        self.press("5")
        self.see(r"504 ms .* run", without="len|sorted")
        self.press("2", "a")
        self.see(r"▏key +300 ms", without="sorted")
        self.press("x", "a")
        self.see("▏sorted", without="hiding")

    def test_the_command_line_hides_too(self):
        self.open(self.db, "--hide", "sorted")
        for key, title in ("4", "Tree"), ("6", "Flame"):
            self.press(key)
            self.see("hiding", f"─ {title}", "key", without="sorted")
        self.answer("/", "key")
        self.press("Enter", "s")
        self.see(r"─ Called from.*\n +run ", without="sorted")

    def test_the_selected_function_and_recursion(self):
        self.press("3")
        self.answer("/", "sorted")
        self.press("Z", "R", "G")
        self.see(r"len\n.*  │   key\n.*▾ print", without=r"sorted")
        self.press("BSpace", "BSpace", "G")
        self.see(r"sorted\n.*key\n.*key")

    def test_a_whole_file_and_then_nothing(self):
        self.press("3")
        self.answer("/", "key")
        self.press("%", "G")
        self.see(r"len ×49\n.*sorted", without=r"price|key")
        self.press("x", "G")
        self.see(r"key", without="hiding")
