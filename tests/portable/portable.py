"""tracetui-portable on a server that has nothing: run by `make check-portable`, as root."""
import os
import pathlib
import re
import shutil
import sys

from harness import SAMPLES, TRACETUI

sys.path.append(str(pathlib.Path(__file__).parents[1] / "system"))
import terminal  # noqa: E402
from asked import Asked  # noqa: E402
from recorder import Recording  # noqa: E402
from routes import Routes  # noqa: E402

NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"


class OldLibrary(Recording, Routes, Asked):
    """Programs that run on the glibc that the probe was built against."""

    def compile(self, source, *flags, **how):
        root = os.environ.get("GLIBC_SYSROOT") or pathlib.Path(TRACETUI).with_name("old-glibc")
        (loader,) = pathlib.Path(root).glob("lib64/ld-linux*")
        return super().compile(
            source, *flags, f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64",
            f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath={loader.parent}", **how)


class Portable(terminal.Case):
    def setUp(self):
        super().setUp()
        self.need(os.geteuid() == 0, "root, for chroot and mount")
        self.dir.chmod(0o755)
        self.root = self.dir / "root"
        self.root.mkdir()
        shutil.copy(TRACETUI, self.root / "tracetui")
        shutil.copy(SAMPLES / "words.strace", self.root)

    def jailed(self, *arguments):
        return self.run_program(
            shutil.which("chroot"), self.root, "/tracetui", *arguments, env={}
        ).stdout.decode()

    def locked_down(self, script):
        """Runs as nobody in an empty, noexec /tmp, with self.root read-only at /mnt."""
        self.write("inner", f"set -e; cd /tmp; export HOME=/mnt PATH=/usr/bin:/bin\n{script}")
        shutil.copy(self.dir / "inner", self.root)
        return self.run_program(
            "unshare",
            "--mount",
            "sh",
            "-ec",
            f"mount --bind -o ro {self.root} /mnt; "
            f"mount -t tmpfs -o noexec,mode=1777 none /tmp; {NOBODY} sh /mnt/inner",
        ).stdout.decode()

    def test_it_is_small_and_its_probe_is_for_old_systems(self):
        self.assertLessEqual(os.stat(TRACETUI).st_size, 10_000_000)
        symbols = self.run_program(
            "objdump", "-T", pathlib.Path(TRACETUI).with_name("probe-portable.so")
        ).stdout
        self.assertLessEqual(max(map(int, re.findall(rb"GLIBC_2\.(\d+)", symbols))), 17)

    def test_nobody_looks_at_its_own_process(self):
        said = self.locked_down("""
            sh -c 'while [ ! -e stop ]; do echo tick; sleep 0.01; done' >/dev/null &
            trap 'touch stop; wait' EXIT
            /mnt/tracetui stack --pid $!
            until /mnt/tracetui record -f -o a.db --pid $! --for 100ms &&
                /mnt/tracetui output a.db | grep tick; do :; done""")
        self.assertRegex(said, r"(?s)libc\.so.*tick")

    def test_an_empty_chroot(self):
        self.jailed("load", "words.strace")
        self.assertIn("using the default settings", self.jailed("output", "trace.db"))
        self.assertIn("counting words",
                      self.jailed("output", "words.strace", "--grep", r"\<count\w+ (?=words)"))
        self.assertIn("last_descendant_id", self.jailed("help", "db"))
        self.assertRegex(self.jailed("lens", "trace.db"), "waits")
        self.assertEqual(sorted(os.listdir(self.root)), ["trace.db", "tracetui", "words.strace"])

    def test_the_browser_with_no_terminfo_or_locale(self):
        self.shell(
            f"env -i TERM=unheard-of {shutil.which('chroot')} {self.root} /tracetui words.strace"
        )
        self.see("counting words")
        self.press("Down", "Down", "Enter")
        self.assertTrue(self.see("3 of 7", "write", "zoom").isascii())

    def test_recording_without_privileges_leaves_only_the_trace(self):
        self.need(os.path.exists("/usr/bin/python3"), "/usr/bin/python3")
        shutil.copy(SAMPLES / "orders.py", self.root)
        printed = self.locked_down(
            "/mnt/tracetui record --args python3 /mnt/orders.py >/dev/null\n"
            "/mnt/tracetui output trace.db --grep 3.50; ls -A"
        )
        self.assertRegex(printed, r"check_total +order 1042: total is -3.50\ntrace.db\n\Z")

    def test_a_database_on_read_only_media(self):
        self.jailed("load", "words.strace")
        (self.root / "trace.db").chmod(0o444)
        self.assertIn("execve", self.locked_down("/mnt/tracetui top /mnt/trace.db"))

    def test_it_opens_no_socket(self):
        self.run_program(
            "cc", "-finstrument-functions", "-pthread", SAMPLES / "primes.c", "-o", "primes"
        )
        environment = {**os.environ, "DEBUGINFOD_URLS": "http://127.0.0.1:9"}
        for command in (["record", "-o", "p.db", "./primes"], ["top", "p.db"]):
            self.run_program(
                "strace",
                "-f",
                "-o",
                "calls",
                "-e",
                "trace=socket,execve",
                TRACETUI,
                *command,
                env=environment,
            )
            calls = (self.dir / "calls").read_text()
            self.assertIn("execve", calls)
            self.assertNotRegex(calls, r"socket\(AF_INET")
