"""Calls and returns as fast as it can in three threads, until stdin is closed."""
import sys
import threading

lock = threading.Lock()
is_running = True


class Leaf:
    def __init__(self, number):
        self.number = number  # in __init__


def numbers():
    for number in range(3):
        yield Leaf(number).number  # in numbers


def total():
    return sum(numbers())  # in total


def spin():
    while is_running:
        with lock:
            total()
        total()


threads = [threading.Thread(target=spin) for _ in range(3)]
for thread in threads:
    thread.start()
print("ready", flush=True)
while sys.stdin.readline():
    print("answer", flush=True)  # prints
is_running = False
print("done")
sys.exit(7)
