"""Objects die when they would alone: the probe keeps no reference."""
import atexit
import gc
import sys
import threading
import weakref


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self, print=print):
        print("freed", self.name)


def drops(thing):
    del thing
    print("dropped")


def fails(thing):
    raise ValueError(thing)


def gives():
    return Noisy("result")


drops(Noisy("argument"))
gives()
try:
    fails(Noisy("in an exception"))
except ValueError:
    print("caught")
gc.disable()
cycle = Noisy("cycle")
cycle.own = cycle
weakref.finalize(cycle, print, "finalized")
del cycle
print("collecting")
gc.collect()
last = Noisy("at the end")
print(sys.getrefcount(last))
atexit.register(print, "atexit")
threading.Thread(target=lambda: (threading.main_thread().join(), print("outlived"))).start()
sys.exit(4)
