"""Whole .NET programs: the samples, the SDK's commands and the C# compiler."""
import http.client
import os
import pty
import shutil
import subprocess
import urllib.parse

from harness import SAMPLES
from managed import Managed, on_each_dotnet
from sdk import build, compiler, reference_directory

ORDERS = SAMPLES / "dotnet" / "orders" / "Orders.cs"
SHOP = SAMPLES / "dotnet" / "shop" / "Shop.cs"


class Console(Managed):
    def assert_red_line_leads_to_its_call(self):
        (line,) = [row["line"] for row in self.rows("output", self.db)
                   if row["text"] == "order 1042: total is -3.50"]
        *_, process, report = self.rows("stack", self.db, "--line", line)
        self.assertEqual((report["function"], report["args"]),
                         ("Shop.Orders.Report", {"id": 1042, "total": -3.5}))
        self.assertIn("Voucher: 10.00", process["args"]["order"])
        coloured = self.text("output", self.db, "--color", "always")
        self.assertRegex(coloured, r"\x1b\[[0-9;]*(91|38;5;9)morder 1042: total")
        self.assertNotRegex(coloured, r"(91|38;5;9)morder 1042 failed")

    @on_each_dotnet
    def test_colours_on_a_terminal(self):
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, terminal)
        command = self.recorder([self.dotnet, build("Orders", ORDERS)], "--args", "--quiet")
        subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, check=True,
                       env={**os.environ, "TERM": "xterm-256color", "NO_COLOR": ""}, timeout=300)
        self.assert_red_line_leads_to_its_call()

    @on_each_dotnet
    def test_colours_that_a_pipe_is_not_sent(self):
        done = self.compare([self.dotnet, build("Orders", ORDERS)], "--args")
        self.assertNotIn(b"\x1b", done.stdout)
        self.assert_red_line_leads_to_its_call()


class Web(Managed):
    def ask(self, server, method, path, body=None):
        """A body is held back until the server has begun to wait for it."""
        connection = http.client.HTTPConnection(server.hostname, server.port, timeout=300)
        self.addCleanup(connection.close)
        headers = {"Content-Type": "application/json", "Expect": "100-continue",
                   "Content-Length": len(body)} if body else {}
        connection.request(method, path, headers=headers)
        if body:
            self.assertIn(b" 100 ", connection.sock.recv(100))
            connection.send(body)
        return connection.getresponse().read()

    @on_each_dotnet
    def test_requests_are_runs(self):
        self.need(any(self.dotnet.parent.glob("shared/Microsoft.AspNetCore.App")), "ASP.NET Core")
        shop = build("Shop", "-optimize", SHOP, framework="AspNetCore")
        process = self.start([self.dotnet, shop])
        server = urllib.parse.urlsplit(process.stdout.readline().decode().strip())
        self.assertEqual(self.ask(server, "GET", "/stock/10?token=willow-8127"), b"3")
        self.assertEqual(self.ask(server, "POST", "/orders", b'{"id": 3, "count": 1}'), b"true")
        self.ask(server, "BREW", "/tea")
        self.ask(server, "POST", "/quit")
        process.communicate()
        self.assertEqual(process.returncode, 0)
        runs = {row["name"]: row for row in self.rows("runs", self.db)}
        self.assertEqual(set(runs), {"GET /stock/10", "POST /orders", "BREW /tea", "POST /quit"})
        self.assertGreater(runs["GET /stock/10"]["duration_ns"], 45_000_000)
        for name, handler in ("GET /stock/10", "Find (running)"), ("POST /orders", "Reserve"):
            top = self.top(self.db, "--run", runs[name]["run"])
            self.assertEqual({function for function in top if function.startswith("Stock.")},
                             {f"Stock.{handler}", "Stock.Count"})
        self.assertNotIn(b"willow", self.db.read_bytes())


class Sdk(Managed):
    def test_dotnet_run_records_the_program_alone(self):
        shutil.copytree(SAMPLES / "dotnet", self.dir / "samples", copy_function=shutil.copyfile,
                        ignore=shutil.ignore_patterns("bin", "obj"))
        (self.dir / "samples" / "orders").chmod(0o700)
        private = {**os.environ, "HOME": str(self.dir), "DOTNET_ROOT": str(self.dotnet.parent)}
        self.record([self.dotnet, "run", "--disable-build-servers", "--project", "samples/orders"],
                    env=private)
        self.assertEqual({name.split(".")[0] for name in self.counts() if name[:3] != "GC "},
                         {"Shop"})
        self.assertEqual(self.printers()["order 1041: total is 33.00"], "Shop.Orders.Report")

    def test_the_compiler_is_unchanged_with_all_its_calls_traced(self):
        source = self.write("a.cs", "class A { static int Main() { int unused; return 6 * 7; } }")
        runtime = reference_directory(self.dotnet, "NETCore") / "System.Runtime.dll"
        command = [*compiler(self.dotnet), "-deterministic", f"-r:{runtime}", source]
        plain = self.run_program(*command)
        self.assertIn(b"CS0168", plain.stdout)
        expected = (self.dir / "a.exe").read_bytes()
        (self.dir / "a.exe").unlink()
        traced = self.record(command, "--quiet", "--include", "*", "--no-timeline")
        self.assertEqual((traced.stdout, traced.stderr), (plain.stdout, plain.stderr))
        self.assertEqual((self.dir / "a.exe").read_bytes(), expected)
        counts = self.counts()
        self.assertGreater(len(counts), 10_000)
        self.assertEqual(counts["Microsoft.CodeAnalysis.CSharp.CommandLine.Program.Main"], 1)
