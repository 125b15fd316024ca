"""Threads that wait in every way, until stdin is closed. Prints their stacks as Python has them."""
import json
import os
import queue
import sys
import threading
import traceback

accounts, ledger = threading.Lock(), threading.RLock()
finished = threading.Event()
both = threading.Barrier(2)


def debit():
    with accounts:
        both.wait()
        try:
            with ledger:
                pass
        finally:
            pass


def crédit():
    with ledger:
        both.wait()
        accounts.acquire()


class Worker:
    def __init__(self):
        self.jobs = queue.Queue()
        next(self.each_job())

    def each_job(self):
        yield sorted([1], key=lambda _: self.jobs.get(
            block=True,
        ))


def far():
    exec(compile("\n" * 700 + "finished.wait()", "made-up.py", "exec"))


def deep(levels):
    return deep(levels - 1) if levels else finished.wait()


def start(name, target, *arguments):
    thread = threading.Thread(target=target, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def stacks():
    frames = sys._current_frames()
    return {thread.native_id: [[frame.name, frame.filename, frame.lineno]
                               for frame in traceback.extract_stack(frames[thread.ident])]
            for thread in threading.enumerate()[1:]}


def main():
    first = start("debit", debit)
    start("crédit with a name too long for the kernel", crédit)
    start("worker", Worker)
    start("far", far)
    start("deep", deep, 300)
    start("joiner", first.join)
    print("ready", flush=True)
    while sys.stdin.readline():  # main waits
        print(json.dumps(stacks()), flush=True)
    print("done", flush=True)
    os._exit(7)


main()
