"""The stacks of a running .NET program, and of a running PowerShell script."""
import os
import shutil
import signal
import sys

from recorder import on_each
from runtimes import SCENES, Runtime

sys.path += [str(SCENES.parents[1] / "dotnet"), str(SCENES.parents[1] / "powershell")]
from pwsh import PWSH  # noqa: E402
from sdk import DOTNETS, build  # noqa: E402

on_each_dotnet = on_each("dotnet", DOTNETS)


class Dotnet(Runtime):
    scene = "Shop.cs"

    def setUp(self):
        super().setUp()
        self.dotnet = self.need(DOTNETS, "dotnet")[-1]

    def command(self, *options):
        return self.dotnet, build("Shop", SCENES / self.scene, *options)

    def assert_entering(self, process):
        entering = [("Scenes.Shop.Transfer", self.line("// enters"))]

        def look():
            threads = self.threads(process.pid)
            return all(self.own(threads.get(name, []))[-1:] == entering
                       for name in ("there", "back"))
        self.wait_until(look)

    @on_each_dotnet
    def test_methods_are_named_as_in_their_source_with_their_lines(self):
        process = self.begin(*self.command(), "busy")
        self.assert_entering(process)
        threads = self.settled(process, there="monitor", back="monitor")
        self.assert_deadlock(threads, "there", "back")
        pay = [("Scenes.Shop.Pay", self.line("// pays")),
               ("Scenes.Shop.Pay.Settle", self.line("// settles")),
               ("Scenes.Box.Box", self.line("// sleeps"))]
        self.wait_until(lambda: self.own(self.threads(process.pid)[".NET TP Worker"]) == pay)
        threads = self.threads(process.pid)
        self.assertEqual(self.own(threads["dotnet"]), [("Scenes.Shop.Main", self.line("// reads"))])
        self.assertEqual(self.own(threads["busy"])[0][0], "Scenes.Shop.Spin")
        self.assert_ends_as_usual(process)

    def test_optimised_code_with_an_embedded_pdb(self):
        self.assert_entering(self.begin(*self.command("-optimize", "-debug:embedded")))

    def test_a_pdb_of_another_build_gives_no_lines(self):
        shutil.copytree(self.command()[1].parent, self.dir, dirs_exist_ok=True)
        shutil.copy(self.command("-optimize")[1].with_suffix(".pdb"), self.dir)
        process = self.begin(self.dotnet, "Shop.dll")
        main = next(row for row in self.threads(process.pid)["dotnet"]
                    if row["function"] == "Scenes.Shop.Main")
        self.assertEqual((main["module"], main["file"], main["at_line"]), ("Shop", None, None))

    def test_another_namespace(self):
        shutil.copytree(self.command()[1].parent, self.dir, dirs_exist_ok=True)
        process, inner = self.begin_apart(
            "sh", "-c", 'cp Shop.* /tmp && cd / && exec "$0" /tmp/Shop.dll', self.dotnet)
        self.assert_entering(inner)
        self.assert_ends_as_usual(process)

    def test_a_tmpdir_of_its_own_and_memory_that_may_not_be_read(self):
        self.refuse_memory()
        self.assert_entering(self.begin(*self.command(), env={"TMPDIR": str(self.dir)}))

    def test_diagnostics_turned_off(self):
        process = self.begin(*self.command(), env={"DOTNET_EnableDiagnostics": "0"})
        self.assertIn("DOTNET_EnableDiagnostics=0", self.remark(process))
        self.assert_ends_as_usual(process)

    def test_a_stopped_process(self):
        process = self.begin(*self.command())
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        self.assertIn("is stopped", self.remark(process))
        process.send_signal(signal.SIGCONT)
        self.assert_ends_as_usual(process)


class PowerShell(Runtime):
    scene = "loop.ps1"

    def begin_loop(self, **options):
        return self.begin(self.need(PWSH, "pwsh"), "-NoProfile", "-File", SCENES / self.scene,
                          **options)

    def assert_ends_as_usual(self, process):
        self.write("stop", "")
        self.assertEqual((process.communicate("")[0], process.returncode),
                         ("breakpoints 0, errors 0, runspaces 2\n", 7))

    def test_functions_and_lines_of_each_runspace(self):
        process = self.begin_loop()
        threads = self.innermost(process, "Runspace1", "Order.Total")
        self.assertEqual(self.own(threads["Runspace1"])[:3],
                         [("loop.ps1", self.line("# main")), ("Wait-Stop", self.line("# loops")),
                          ("Get-Total<Process>", self.line("# totals"))])
        self.assertIn(str(threads["Runspace1"][0]["tid"]), os.listdir(f"/proc/{process.pid}/task"))
        self.refuse_memory()
        self.assertEqual(self.threads(process.pid)["Runspace2"][-1]["function"], "Wait-Aside")
        self.assert_ends_as_usual(process)

    def test_diagnostics_turned_off(self):
        process = self.begin_loop(env={"POWERSHELL_DIAGNOSTICS_OPTOUT": "1"})
        self.assertIn("POWERSHELL_DIAGNOSTICS_OPTOUT", self.remark(process))
        self.assert_ends_as_usual(process)
