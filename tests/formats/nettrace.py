"""Version 6 of .nettrace. tests/dotnet/nettrace.py has the files that the runtime writes."""
from harness import Case
from wire import Nettrace6 as N, row, varint

TOTAL = "instance int32[] [Shop] Shop.Cart`1[System.__Canon]::Total(class [A]B.C)"
NAMES = [(N.PROCESS, 0, 0, 0, b"\7" + row("shop") + row("Unknown")),
         (N.MAPPING, 0, 0, 0, b"\1" + varint(0x1000) + varint(0x1fff) + b"\0" + row("/lib/c.so")),
         N.symbol(0, 0x1000, 0x10ff, "_ZN4shop4mainEv"),
         N.symbol(0, 0x5000, 0x50ff, TOTAL + "[QuickJitted]"),
         N.symbol(0, 0x6000, 0x60ff, TOTAL + "[OptimizedTier1]"),
         N.symbol(2, 0x1000, 0x10ff, "other")]
STACKS = [[0x5010, 0x1100], [0x6010, 0x1100], [0x1800, 0x1100], [0x1010]]
SAMPLES = [(kind, thread, stack, time * 10**6, b"\1") for time, (kind, thread, stack) in enumerate(
    [(N.CPU, 1, 1), (N.CPU, 1, 2), (N.SWITCH, 1, 2), (N.CPU, 1, 3), (N.CPU, 2, 4)])]


def trace(pointer_size=8, compressed=True):
    return (N.start((7, 0), (7, 8), (9, 9), pointer_size=pointer_size) + N.block(99, b"newer")
            + N.stacks(STACKS, "Q" if pointer_size == 8 else "I")
            + N.events(NAMES + SAMPLES, compressed) + N.END)


class Version6(Case):
    def test_samples_are_named_from_their_own_process_s_symbols(self):
        for content in (trace(), trace(pointer_size=4), trace(compressed=False)):
            db = self.load(content)
            self.assertEqual({name: row["samples"] for name, row in self.top(db).items()},
                             {"shop::main": 3, "Shop.Cart.Total": 2, "[c.so]": 1, "other": 1})
            self.assertEqual(set(self.top(db, "--thread", "9")), {"other"})
            self.assertEqual(self.notices(db), {"events other than samples skipped": 1})

    def test_a_log_lands_by_the_time_of_day(self):
        log = self.write("app.log", "2025-12-31T12:00:00.003Z INFO saved\n")
        line, = self.rows("output", self.load(trace(), "--log", log))
        self.assertEqual(line["time_ns"], 3 * 10**6)

    def test_cut(self):
        self.assertEqual(self.notices(self.load(trace()[:-2]))["files cut short or damaged"], 1)
