"""How pwsh is started, restricted, paused and ended."""
import os
import re
import signal

from harness import SAMPLES, SOURCE, TRACETUI
from pwsh import HOME, PWSH, PowerShell


class Sessions(PowerShell):
    def test_a_command_and_its_job_are_traced_and_see_no_hook(self):
        done = self.record(["env", PWSH, "-Command", """
            function Outer { "[$env:DOTNET_STARTUP_HOOKS]" }
            Outer
            Start-Job { function Inner { 'job' }; Inner } | Receive-Job -Wait"""])
        self.assertEqual(done.stdout, b"[]\njob\n")
        self.assertEqual([self.counts()[name] for name in ("Outer", "Inner")], [1, 1])
        self.assertEqual(len(list((HOME / "tracetui").iterdir())), 1)

    def test_a_cache_that_others_can_write_is_not_used(self):
        cache = self.dir / "tracetui"
        cache.mkdir()
        cache.chmod(0o777)
        self.record(self.script("function F { }; F"),
                    env={**os.environ, "XDG_CACHE_HOME": self.dir})
        self.assertEqual(self.counts(), {"main.ps1": 1, "F": 1})
        self.assertEqual(list(cache.iterdir()), [])

    def test_a_restricted_language_mode_is_reported(self):
        self.write("locked.ps1", "function F { 'ran' }; F")
        done = self.record(self.script("""
            $ExecutionContext.SessionState.LanguageMode = 'ConstrainedLanguage'
            ./locked.ps1
            """), "--lines")
        self.assertEqual(done.stdout, b"ran\n")
        self.assertIn(b"policy forbids it in ConstrainedLanguage mode", done.stderr)
        self.assertEqual(self.counts(), {"main.ps1": 1})
        self.assertNotIn("locked.ps1", self.text("coverage", self.db))

    def test_a_late_start_and_a_kill(self):
        self.record(self.script("""
            function Early { }
            function Begin-Work { }
            function Fatal($Why) { Write-Host 'last words'; (Get-Process -Id $PID).Kill() }
            Early; Begin-Work; Fatal 'bored'
            """), "--start-at", "Begin-Work", "--args", "--lines", status=-signal.SIGKILL)
        self.assertNotIn("Early", self.counts())
        self.assertEqual(self.stack_of("last words"), ["main.ps1", "Fatal"])
        fatal = self.call("Fatal")
        self.assertEqual((fatal["args"], bool(fatal["unfinished"])), ({"Why": "'bored'"}, True))
        self.assertEqual(self.hits("main.ps1"), {3: 2, 4: 1})

    def test_the_debugger_still_works(self):
        self.compare(self.script("""
            function F($N) { $N + 1 }
            F 1
            Set-PSDebug -Trace 2
            F 2
            Set-PSDebug -Off
            $null = Set-PSBreakpoint -Command F -Action { Write-Host stopped }
            F 3
            """), "--lines")
        self.assertEqual(self.counts()["F"], 3)

    def test_the_examples_of_the_manual(self):
        (self.dir / "samples").symlink_to(SAMPLES)
        path = ":".join([os.path.dirname(TRACETUI), os.path.dirname(PWSH), os.environ["PATH"]])
        page = (SOURCE / "man" / "tracetui-runtimes.7").read_text().split(".Sh POWERSHELL")[1]
        examples = "\n".join(re.findall(r"^\$ (.*(?:\n    .*)*)", page, re.MULTILINE))
        done = self.run_program("sh", "-ec", examples, env={**os.environ, "PATH": path})
        self.assertRegex(done.stdout.decode(), r"(?s)→ -3.5.*Orders.psm1.* 19\n.*order 1043")


class Shim(PowerShell):
    def test_it_compiles_with_no_warning(self):
        folder = SOURCE / "src/probes/runtimes/powershell"
        parts = sorted(folder.glob("shim/*.cs"), key=lambda path: path.name != "Assembly.cs")
        shim = "".join(path.read_text() for path in parts)
        unused = "class Unused { void Method() { int never; } }"
        for added, said in ("", b"^$"), (unused, b"CS0168"):
            done = self.run_program(PWSH, "-NoProfile", "-File", folder / "compile.ps1", env={
                **os.environ, "TRACETUI_SHIM_SOURCE": shim + added, "TRACETUI_SHIM_STRICT": "1",
                "TRACETUI_SHIM": str(self.dir / "shim.dll")})
            self.assertRegex(done.stdout, said)
