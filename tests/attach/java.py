"""The stacks of a running JVM: from its memory, and from its thread dump."""
import atexit
import functools
import glob
import os
import shutil
import signal
import subprocess
import tempfile

from recorder import on_each
from runtimes import SCENES, Runtime, programs
from targets import NOBODY

JAVAS = programs("java", "TRACETUI_JAVAS", "TRACETUI_OTHER_JAVAS")
on_each_java = on_each("java", JAVAS)
THERE, BACK = "there, with a name too long for the kernel", "back ←"
ACCOUNT = "scenes.Bank$Account at 0x"
WAITS = {THERE: f"the monitor of {ACCOUNT}", BACK: "held by", "left": "held by", "right": "held by",
         "idle": f"a notification from {ACCOUNT}"}
# The memory of a JVM with this collector is not read.
ASKED = "-XX:+UseZGC", "-Xmx64m"
DISABLED = "-XX:+DisableAttachMechanism"


@functools.cache
def classes():
    directory = tempfile.mkdtemp(prefix="tracetui-java-", dir="/var/tmp")
    atexit.register(shutil.rmtree, directory)
    subprocess.run(["javac", "-d", directory, SCENES / "Bank.java"], check=True)
    return directory


class Java(Runtime):
    scene = "Bank.java"

    def setUp(self):
        super().setUp()
        self.need_program("javac")
        self.java = JAVAS[0]

    def command(self, *options):
        return self.java, "-cp", classes(), *options, "scenes.Bank"

    def assert_scene(self, process):
        threads = self.settled(process, **WAITS)
        for name, function, mark in ((THERE, "transfer", "// enters"),
                                     ("left", "cross", "// parks"), ("idle", "idle", "// waits")):
            self.assertEqual(self.own(threads[name])[-1],
                             (f"scenes.Bank.{function}", self.line(mark)))
            self.assertEqual((threads[name][0]["function"], threads[name][0]["at_file"]),
                             ("java.lang.Thread.run", "java/lang/Thread.java"))
        self.assert_deadlock(threads, THERE, BACK)
        self.assert_deadlock(threads, "left", "right")
        self.assertIsNone(threads["idle"][0]["holder"])
        return threads

    def assert_nothing_left(self, process, pattern):
        self.assertEqual(glob.glob(f"/proc/{process.pid}/root/tmp/{pattern}{process.pid}"), [])


class FromMemory(Java):
    @on_each_java
    def test_frames_monitors_locks_and_deadlocks(self):
        process = self.begin(*self.command(DISABLED))
        threads = self.assert_scene(process)
        self.assertEqual(threads["joiner"][0]["holder"], threads[THERE][0]["tid"])
        self.assertIn("VM Thread", threads)
        shown = self.shown(process, r"\d+ idle threads of the runtime")
        self.assertNotIn("(Signal Dispatch)", shown)
        self.assert_nothing_left(process, ".*_pid")
        self.assert_ends_as_usual(process)

    def test_compiled_frames_and_other_shapes_of_object(self):
        compiled = ("-Xcomp", "-XX:CompileCommand=quiet", "-XX:+IgnoreUnrecognizedVMOptions",
                    "-XX:CompileCommand=compileonly,scenes.*::*")
        for self.java in JAVAS:
            for options in (("-XX:-TieredCompilation", "-XX:-UseCompressedOops"),
                            ("-XX:+UseCompactObjectHeaders",)):
                with self.subTest(self.java, options=options):
                    self.assert_scene(self.begin(*self.command(*compiled, *options)))

    @on_each_java
    def test_a_running_thread(self):
        process = self.begin(*self.command(), "busy")
        expected = [("scenes.Bank.spin", self.line("// spins")),
                    ("scenes.Bank.mix", self.line("// mixes"))]
        self.wait_until(
            lambda: self.own(self.threads(process.pid).get("busy", []))[-2:] == expected)
        self.assert_ends_as_usual(process)


class FromItsDump(Java):
    @on_each_java
    def test_frames_monitors_locks_and_deadlocks(self):
        process = self.begin(*self.command(*ASKED))
        self.assert_scene(process)
        self.assert_nothing_left(process, ".attach_pid")
        self.assert_ends_as_usual(process)

    def test_memory_that_may_not_be_read(self):
        self.refuse_memory()
        process = self.begin(*self.command())
        self.assert_scene(process)
        self.assert_ends_as_usual(process)
        for option, cause in (DISABLED, DISABLED), ("-XX:-UsePerfData", "hsperfdata"):
            process = self.begin(*self.command(option))
            self.assertIn(cause, self.refusal("stack", "--pid", process.pid))
            self.assert_ends_as_usual(process)

    def test_root_asks_another_user(self):
        self.as_nobody()
        os.chmod(classes(), 0o755)
        process = self.begin(*self.command(*ASKED), **NOBODY)
        self.assert_scene(process)
        self.assert_ends_as_usual(process)

    def test_another_namespace(self):
        process, inner = self.begin_apart(*self.command(*ASKED))
        self.assert_scene(inner)
        self.assert_ends_as_usual(process)

    def test_a_jvm_that_would_print_is_sent_no_signal(self):
        process = self.begin(*self.command(*ASKED, DISABLED, "-XX:-UsePerfData"))
        self.assertIn("DisableAttachMechanism", self.remark(process))
        self.assert_ends_as_usual(process)

    def test_a_jvm_that_would_die_is_sent_no_signal(self):
        process = self.begin(*self.command(*ASKED, "-Xrs"))
        self.assert_scene(process)
        os.unlink(f"/tmp/.java_pid{process.pid}")
        self.assertIn("-Xrs", self.remark(process))
        self.assert_ends_as_usual(process)

    def test_a_stopped_jvm_is_sent_no_signal(self):
        process = self.begin(*self.command(*ASKED))
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        self.assertIn("is stopped", self.remark(process))
        process.send_signal(signal.SIGCONT)
        self.assert_ends_as_usual(process)
