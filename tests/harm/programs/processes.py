"""Children by fork, subprocess and a pool, and a signal from one of them."""
import multiprocessing
import os
import signal
import subprocess


def square(number):
    return number * number


print("printed twice, since it is still in the buffer")
if not os.fork():
    raise SystemExit(3)
print(os.wait()[1], flush=True)
print(subprocess.run(["env"], env={"ONLY": "this"}))
print(subprocess.run("echo out; echo err >&2; kill $$", shell=True, capture_output=True))
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
os.system(f"kill -USR1 {os.getpid()}")
print(int(signal.sigwait([signal.SIGUSR1])), flush=True)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(square, range(9)))
