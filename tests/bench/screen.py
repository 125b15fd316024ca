"""How soon the first screen comes, and how long each key takes, through a pseudo-terminal."""
import fcntl
import os
import pty
import select
import signal
import statistics
import struct
import termios
import time

ROWS, COLUMNS, PATIENCE = 50, 200, 60
# Ctrl-L rewrites the screen, so it cannot mark a key's end. An unbound key can: it only draws one
# more frame, with a message. Each key is timed with it, so the figures are an upper bound.
PROBE, PROBE_ANSWER = b"~", b"lists the keys"
KEYS = {
    "Output: scroll and jump": "1" + "j " * 15 + "G" + "\ro" * 5 + "g",
    "Timeline: zoom and pan": "2a" + "+L" * 20 + "H" * 10 + "-" * 20,
    "Timeline: move by call": "2" + "jjl" * 15 + "hk" * 10 + "Gg",
    "Calls: scroll": "3" + "jl " * 20 + "G" + "k" * 10 + "g",
    "Tree: scroll and fold": "4" + "jl" * 20 + "*b" + "lj" * 10 + "b",
    "Functions: scroll and sort": "5" + "j " * 10 + ">" * 9,
    "Flame: move and zoom": "6" + "jl+" * 10 + "-" * 10,
    "Jump to the slowest call": "4\r\x7f" * 5 + "5\r\r\x7f\x7f" * 5,
}
# These add up or sort every function, where the others only move.
SUMMING = "456b>"


class Browser:
    def __init__(self, command):
        self.pid, self.terminal = pty.fork()
        if not self.pid:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
            os.execve(command[0], command, {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"})

    def wait_for(self, text):
        seen, deadline = b"", time.perf_counter() + PATIENCE
        while text not in seen:
            left = deadline - time.perf_counter()
            if left < 0 or not select.select([self.terminal], [], [], left)[0]:
                raise TimeoutError(f"the screen never showed {text!r}")
            seen = seen[-len(text):] + os.read(self.terminal, 1 << 16)

    def press(self, key):
        start = time.perf_counter()
        os.write(self.terminal, key.encode() + PROBE)
        self.wait_for(PROBE_ANSWER)
        return time.perf_counter() - start

    def close(self):
        os.kill(self.pid, signal.SIGKILL)
        os.close(self.terminal)
        os.waitpid(self.pid, 0)


def first_screen(command, sign):
    start = time.perf_counter()
    browser = Browser(command)
    try:
        browser.wait_for(sign)
        return time.perf_counter() - start
    finally:
        browser.close()


def key_times(command, keys):
    browser = Browser(command)
    browser.wait_for(b"quit")
    times = [browser.press(key) * 1000 for key in keys]
    browser.close()
    return times


def time_first_screen(bench, db):
    first = statistics.median(first_screen([bench.tracetui, db], b"quit") for _ in range(5))
    bench.report("first screen", first * 1000, "ms", at_most=100)
    return first


def time_browser(bench, db):
    """Gives how soon the first screen came."""
    command = [bench.tracetui, db]
    first = time_first_screen(bench, db)
    moves, slow = [], []
    for label, keys in KEYS.items():
        timed = list(zip(keys, key_times(command, keys)))
        slow += [ms for key, ms in timed if key in SUMMING]
        times = [ms for key, ms in timed if key not in SUMMING]
        bench.report(f"{label}, slowest key", max(times), "ms",
                     detail=f"median {statistics.median(times):.1f} ms")
        moves += times
    bench.report("all of those, 99th percentile", sorted(moves)[len(moves) * 99 // 100], "ms",
                 at_most=16)
    bench.report("opening or sorting totals, slowest key", max(slow), "ms", at_most=1000)
    return first


def compare_with_uftrace_tui(bench, first, data, at_most=None):
    try:
        peer = first_screen([bench.need("uftrace"), "tui", "-d", data], b"TOTAL TIME")
    except TimeoutError:
        peer = PATIENCE
        print(f"  uftrace tui showed nothing in {peer} s, so the next figure is an upper bound")
    bench.report("first screen / that of uftrace tui", 100 * first / peer, "%", at_most,
                 detail=f"{first:.3g} / {peer:.3g} s")


def run(bench):
    compare_with_uftrace_tui(bench, time_browser(bench, bench.big_database()), bench.uftrace_data())
