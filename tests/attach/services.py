"""`record --pid` on software that nobody restarted: nginx, a JVM, .NET and PowerShell."""
import pathlib
import subprocess
import sys
import urllib.error
import urllib.request

import dotnet
import java
from recording import Watching
from targets import HERE, line_of, tracers_of

sys.path.append(str(HERE.parent / "server"))
from servers import Servers  # noqa: E402


class Nginx(Watching, Servers):
    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(f"http://127.0.0.1:{self.port}/{path}").read()
        except urllib.error.HTTPError as error:
            return error.code

    def test_requests_a_missing_file_and_a_reload(self):
        master = self.spawn(*self.as_user, *self.nginx("daemon off; worker_processes 2;"),
                            stdout=subprocess.DEVNULL)
        children = pathlib.Path(f"/proc/{master.pid}/task/{master.pid}/children")
        self.wait_until(lambda: len(children.read_text().split()) == 2)
        workers = set(children.read_text().split())
        recorder = self.watch(master.pid, tracetui=[*self.as_user, self.program])
        self.assertEqual({self.get(f"index.html?{number}") for number in range(50)}, {b"hello\n"})
        master.send_signal(1)
        self.wait_until(lambda: not workers & set(children.read_text().split()))
        self.assertEqual(self.get("absent"), 404)
        self.wait_until(lambda: (self.dir / "access.log").read_text().count("\n") == 51)
        self.stop(recorder)
        self.assertEqual(tracers_of(master.pid), {0})
        self.assertCountEqual(self.raw(self.dir / "access.log").splitlines(),
                              (self.dir / "access.log").read_bytes().splitlines())
        self.assertIn(b"absent", self.raw(self.dir / "error.log"))
        line = self.rows("output", self.db, "--grep", "GET /absent.* 404")[0]["text"]
        self.assertIn("ngx_process_events_and_timers", self.stack_of(line))
        self.assertIn(("open", str(self.dir / "www/absent"), "ENOENT"), self.events())
        self.assertIn("[waiting in epoll_wait]", self.top(self.db))
        self.assertEqual(self.get(""), b"hello\n")
        master.terminate()
        self.assertEqual(master.wait(), 0)


class Runtimes(Watching):
    def assert_watched(self, process, busy, printer, scene):
        """On a busy machine a write may give up waiting for its stack, so it is made again."""
        recorder = self.watch(process.pid)
        self.wait_until(lambda: busy in self.top(self.db))
        answers = []

        def has_printer():
            answers.append(self.ask(process))
            self.wait_until(lambda: len(self.rows("output", self.db)) == len(answers))
            return self.rows("output", self.db)[-1]["function"] == printer
        self.wait_until(has_printer)
        self.stop(recorder)
        self.assert_ends_as_usual(process)
        self.assertEqual(self.raw("stdout"), b"answer\n" * len(answers))
        self.assertEqual(self.rows("output", self.db)[-1]["at_line"],
                         line_of(f"scenes/{scene}", " prints"))

    def test_java_from_its_memory_and_from_its_dump(self):
        self.need_program("javac")
        for options in (), java.ASKED:
            process = self.begin("java", "-cp", java.classes(), *options, "scenes.Bank", "busy")
            self.assert_watched(process, "scenes.Bank.spin", "scenes.Bank.main", "Bank.java")

    def test_dotnet(self):
        for host in self.need(dotnet.DOTNETS, "dotnet"):
            process = self.begin(host, dotnet.build("Shop", HERE / "scenes/Shop.cs"), "busy")
            self.assert_watched(process, "Scenes.Shop.Mix", "Scenes.Shop.Main", "Shop.cs")
            self.assertLessEqual(self.callers("Scenes.Shop.Mix"),
                                 {"Scenes.Shop.Spin", "[generated code]"})

    def test_a_line_of_powershell_has_its_stack(self):
        process = self.begin(self.need(dotnet.PWSH, "pwsh"), "-NoProfile", "-File",
                             HERE / "scenes/answers.ps1")
        self.assert_watched(process, "Write-Answers", "Write-Answers", "answers.ps1")

    def test_powershell_outlives_a_recorder_that_is_killed(self):
        process = self.begin(self.need(dotnet.PWSH, "pwsh"), "-NoProfile", "-File",
                             HERE / "scenes/loop.ps1")
        self.watch(process.pid).kill()
        self.wait_until(lambda: tracers_of(process.pid) == {0})
        self.assertIn("Wait-Stop", self.text("stack", "--pid", process.pid))
        self.write("stop", "")
        self.assertEqual((process.communicate("")[0], process.returncode),
                         ("breakpoints 0, errors 0, runspaces 2\n", 7))

    def test_powershell_ends_while_it_is_watched(self):
        process = self.begin(self.need(dotnet.PWSH, "pwsh"), "-NoProfile", "-File",
                             HERE / "scenes/answers.ps1")
        recorder = self.watch(process.pid)
        self.assert_ends_as_usual(process)
        self.finish(recorder)

    def test_lines_finds_the_slow_line_of_a_powershell_loop(self):
        process = self.begin(self.need(dotnet.PWSH, "pwsh"), "-NoProfile", "-File",
                             HERE / "scenes/loop.ps1")
        recorder = self.watch(process.pid)
        self.wait_until(lambda: self.top(self.db).get("Order.Total", {}).get("samples", 0) > 100)
        self.stop(recorder)
        self.assertEqual(self.rows("lines", self.db, "--file", "*loop.ps1")[0]["line"],
                         line_of("scenes/loop.ps1", "# slow"))
        self.write("stop", "")
        self.assertEqual((process.communicate("")[0], process.returncode),
                         ("breakpoints 0, errors 0, runspaces 2\n", 7))
