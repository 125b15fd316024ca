"""What a program can see of its interpreter."""
import os
import signal
import sys
import threading


def depth():
    try:
        return depth() + 1
    except RecursionError:
        return 0


def frames(given):
    frame, names = sys._getframe(), []
    while frame:
        names.append(frame.f_code.co_name)
        frame = frame.f_back
    return names, sorted(locals())


sys.setrecursionlimit(200)
print(depth(), frames(1), sorted(globals()), sys.path, sys.flags, sys.gettrace())
print(threading.active_count(), os.listdir("/proc/self/fd"), len(os.listdir("/proc/self/task")))
print([signal.getsignal(number) for number in range(1, 32)])
print(sys.stdout, sys.stdout.buffer, sys.stdout is sys.__stdout__, sys.stdout.line_buffering)
print(print, sys.excepthook, sys.unraisablehook, len(sys.meta_path), sys.exc_info())
