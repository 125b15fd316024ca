"""The .nettrace files that the runtime itself writes."""
import os

from managed import Managed, on_each_dotnet
from sdk import build

SPINNER = """
using System.Diagnostics;
using System.Runtime.CompilerServices;
static class Program {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spin() { for (var watch = Stopwatch.StartNew(); watch.ElapsedMilliseconds < 600;); }
    static void Main() { Spin(); }
}
"""


class Nettrace(Managed):
    def collect(self, providers="Microsoft-DotNETCore-SampleProfiler:0:5"):
        program = build("Spinner", self.write("Spinner.cs", SPINNER))
        self.run_program(self.dotnet, program, env={
            **os.environ, "DOTNET_EnableEventPipe": "1", "DOTNET_EventPipeConfig": providers,
            "DOTNET_EventPipeOutputPath": "app.nettrace"})
        return (self.dir / "app.nettrace").read_bytes()

    def other_notices(self, db):
        """Now and then a sample falls in code that the runtime's rundown does not list."""
        notices = self.notices(db)
        notices.pop("addresses that the file does not name", None)
        return notices

    @on_each_dotnet
    def test_samples_have_names_and_times(self):
        db = self.load(self.collect())
        top = self.top(db)
        self.assertGreater(top["Program.Spin"]["samples"], 5)
        self.assertGreaterEqual(top["Program.Main"]["samples"], top["Program.Spin"]["samples"])
        self.assertIn(self.rows("info", db)["duration_ns"], range(10**8, 10**11))
        self.assertEqual(self.other_notices(db), {})
        self.assertLess(top.get("[unknown]", {"samples": 0})["samples"],
                        top["Program.Spin"]["samples"] / 4)

    def test_a_file_that_lacks_its_end(self):
        notices = self.other_notices(self.load(self.collect()[:-1]))
        self.assertEqual(notices, {"files cut short or damaged": 1})

    def test_a_file_with_no_samples(self):
        trace = self.write("gc", self.collect("Microsoft-Windows-DotNETRuntime:1:4"))
        self.assertIn("no samples", self.refusal("load", trace))
