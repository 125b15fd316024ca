"""Warnings and tracebacks name the same frames and lines."""
import signal
import threading
import traceback
import warnings


def warns():
    warnings.warn("old", stacklevel=2)
    traceback.print_stack()


def fails():
    try:
        {}["key"]
    except KeyError as error:
        raise ValueError("outer") from error


warns()
thread = threading.Thread(target=fails, name="worker")
thread.start()
thread.join()
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    traceback.print_exc()
fails()
