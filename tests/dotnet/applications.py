"""Whole .NET programs: the samples, the SDK's commands and the C# compiler."""
import http.client
import os
import pty
import re
import shutil
import subprocess
import urllib.parse

from harness import SAMPLES, SOURCE
from managed import Managed, on_each_dotnet
from sdk import DOTNETS, build, compiler, reference_directory

ORDERS = SAMPLES / "dotnet" / "orders" / "Orders.cs"
SHOP = SAMPLES / "dotnet" / "shop" / "Shop.cs"
REQUESTS = SOURCE / "tests" / "dotnet" / "Requests.cs"

os.environ.pop("NO_COLOR", None)


class Console(Managed):
    def styles(self):
        """Checks that the odd line leads to its call, and gives each line's colours."""
        (line,) = [row["line"] for row in self.rows("output", self.db)
                   if row["text"] == "order 1042: total is -3.50"]
        *_, process, report = self.rows("stack", self.db, "--line", line)
        self.assertEqual((report["function"], report["args"]),
                         ("Shop.Orders.Report", {"id": 1042, "total": -3.5}))
        self.assertIn("Voucher: 10.00", process["args"]["order"])
        return self.rows("sql", self.db, "SELECT text, hex(styles) AS styles FROM line "
                         "WHERE text LIKE 'order%' ORDER BY id")

    @on_each_dotnet
    def test_a_coloured_line_leads_to_its_call_on_a_terminal_or_a_pipe(self):
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, terminal)
        command = [self.dotnet, build("Orders", ORDERS)]
        subprocess.run(self.recorder(command, "--args", "--quiet"), check=True, timeout=300,
                       stdin=terminal, stdout=terminal, stderr=terminal,
                       env={**os.environ, "TERM": "xterm-256color"})
        self.assertRegex(self.raw("stdout"), rb"\x1b\[(91|38;5;9)morder 1042: total")
        shown = self.styles()
        green, red, plain, again = [row["styles"] for row in shown]
        self.assertEqual((len({green, red, plain}), plain, again), (3, "", green))
        self.assertNotIn(b"\x1b", self.compare(command, "--args").stdout)
        self.assertEqual(self.styles(), shown)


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

    @on_each_dotnet
    def test_each_request_has_its_status_outcome_and_log_lines(self):
        self.need(any(self.dotnet.parent.glob("shared/Microsoft.AspNetCore.App")), "ASP.NET Core")
        self.record([self.dotnet, build("Requests", "-optimize", REQUESTS, framework="AspNetCore")])
        runs = {row["name"][4:]: row for row in self.rows("runs", self.db)}
        self.assertEqual({name: (run["outcome"], run["status"]) for name, run in runs.items()}, {
            "/slow": ("ok", 200), "/swallow": ("ok", 200), "/missing": ("ok", 404),
            "/down": ("failed", 503), "/late": ("failed", 500), "/broken": ("failed", 200),
            "/poll": ("ok", 202), "/wake": ("ok", 200), "/hang": ("unfinished", None),
            "/handled": ("failed", 500)})
        self.assertGreater(runs["/slow"]["duration_ns"], 45_000_000)
        self.assertEqual(runs["/hang"]["start_ns"] + runs["/hang"]["duration_ns"],
                         self.info()["duration_ns"])
        served = {row["request"][4:]: (row["outcome"], row["status"], row["error"])
                  for row in self.rows("lens", self.db, "http", "served")}
        self.assertEqual((served["/hang"], served["/late"]), (
            ("unfinished", None, None), ("failed", 500, "System.TimeoutException: too late")))
        self.assertEqual(served["/handled"], ("failed", 500, "System.ArgumentException: handled"))
        (found,) = self.rows("find", self.db, "FormatException")
        self.assertEqual(found["function"], "Handlers.Swallow")
        raiser = self.rows("stack", self.db, "--run", runs["/late"]["run"])[-1]
        self.assertEqual(raiser["function"], "Handlers.Late (running)")
        self.assertIn("throw", REQUESTS.read_text().splitlines()[raiser["at_line"] - 1])
        for pattern, name in (("starting .*/slow", "/slow"), ("finished .*/poll", "/poll"),
                              ("TimeoutException", "/late")):
            (line,) = [row["line"] for row in self.rows("output", self.db)
                       if re.search(pattern, row["text"])]
            self.assertIn(f"about run {runs[name]['run']};",
                          self.tracetui("stack", self.db, "--line", line).stderr.decode())

    @on_each_dotnet
    def test_values_of_one_request_are_summarised(self):
        self.need(any(self.dotnet.parent.glob("shared/Microsoft.AspNetCore.App")), "ASP.NET Core")
        self.record([self.dotnet, build("Requests", "-optimize", REQUESTS, framework="AspNetCore")],
                    "--args", "--only-runs", "/poll")
        poll, asked = self.call("Handlers.Poll"), 'Method: HttpMethod.Get, Path: "/poll"'
        self.assertEqual((poll["args"], poll["return"]), (
            {"context": f"DefaultHttpContext{{{asked}, _statusCode: 200}}",
             "request": f"DefaultHttpRequest{{{asked}}}"}, "Accepted{}"))
        for name in "Slow", "Swallow":
            self.assertIsNone(self.call(f"Handlers.{name}")["return"])


class Tests(Managed):
    @on_each_dotnet
    def test_tests_are_runs(self):
        runners = [build(name, "-target:library", "-debug-", f"-define:{name.split('.')[0]}",
                         SOURCE / "tests" / "dotnet" / "Runners.cs")
                   for name in ("xunit.execution.dotnet", "nunit.framework")]
        suite = build("Suite", *(f"-r:{runner}" for runner in runners),
                      SOURCE / "tests" / "dotnet" / "Suite.cs")
        for runner in runners:
            shutil.copy(runner, suite.parent)
        report = "  Failed Cart.Fails [1 ms]\n   at Cart.SetUp()\nFailed!  - Failed: 3\n"
        self.assertEqual(self.record([self.dotnet, suite, report]).stdout.decode(), report)
        runs = {row["name"]: row for row in self.rows("runs", self.db)}
        self.assertEqual({name: (run["outcome"], run["status"]) for name, run in runs.items()}, {
            "Cart.Adds": ("ok", None), "Cart.Fails": ("failed", None),
            "Cart.Skipped": ("ok", "skipped"), "Cart.Hangs": ("unfinished", None),
            "Cart.Ends(Passed)": ("ok", None), "Cart.Ends(Failed)": ("failed", None),
            "Cart.Ends(Skipped)": ("ok", "skipped"), "Cart": ("failed", "error")})
        for name, raiser in ("Cart.Fails", "Cart.Check"), ("Cart", "Cart.SetUp"):
            stack = self.rows("stack", self.db, "--run", runs[name]["run"])
            self.assertEqual(stack[-1]["function"], raiser)
        *_, frame, summary = [self.tracetui("stack", self.db, "--line", row["line"])
                              for row in self.rows("output", self.db)]
        self.assertIn(f"about run {runs['Cart.Fails']['run']};", frame.stderr.decode())
        self.assertNotIn(b"about run", summary.stderr)
        self.assertEqual([self.printers()[line] for line in ("adding é", "ending")],
                         ["Cart.Adds (running)", "Cart.Ends"])
        self.record([self.dotnet, suite, ""], "--args", "--include", "nunit.framework")
        self.assertIn('Test{FullName: "Cart.Ends(Passed)"}',
                      self.calls("*.PerformWork")[0]["args"]["this"])


class Sdk(Managed):
    def record_sdk(self, *words):
        private = {**os.environ, "HOME": str(self.dir), "DOTNET_ROOT": str(self.dotnet.parent)}
        self.record([self.dotnet, *words], "--args", env=private)

    def traced_namespaces(self):
        return {name.split(".")[0] for name, count in self.counts().items()
                if count and name[:3] != "GC " and not name.endswith(" (suspended)")}

    def test_dotnet_test_records_the_tests_alone(self):
        self.dotnet = DOTNETS[0]
        model = max(self.dotnet.parent.glob("sdk/*/*.TestPlatform.ObjectModel.dll"))
        tests = build("One.TestAdapter", "-target:library", "-nowarn:1701,1702", f"-r:{model}",
                      SOURCE / "tests" / "dotnet" / "Adapter.cs")
        self.record_sdk("test", tests)
        self.assertEqual((self.traced_namespaces(), self.notices(self.db)), ({"Adapter"}, {}))
        self.assertEqual(self.call("Adapter.Adds")["args"], {"a": 2, "b": 3})

    def test_dotnet_run_records_the_program_alone(self):
        for path in ORDERS, ORDERS.with_name("orders.csproj"), SAMPLES / "dotnet" / "nuget.config":
            self.write(f"orders/{path.name}", path.read_bytes())
        self.record_sdk("run", "--disable-build-servers", "--project", "orders")
        self.assertEqual(self.traced_namespaces(), {"Shop"})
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
