"""Names, values, exceptions, async calls and options, on the programs in scenes/."""
import os
import signal
from unittest.mock import ANY

from harness import SOURCE
from managed import Managed, on_each_dotnet

NAMES = {
    "Names.Play": 1, "Names.Add(int, int)": 1, "Names.Add(double, double)": 1,
    "Names.Add(List<string>, int?[], ref long, out int[,])": 1,
    "Names.Larger<int>": 1, "Names.Larger<string>": 1,
    "Box<int>.Box": 1, "Box<int>.Put": 1, "Box<List<int?>>.Box": 1, "Box<List<int?>>.Put": 1,
    "Crate.Crate": 1, "Box<string>.Box": 2, "Box<string>.Put": 1, "Box<Uri>.Echo": 1,
    "Box<string>.Map<int[]>": 1, "Box<string>.Lid<byte>.Lid": 1, "Box<string>.Lid<byte>.Shut": 1,
    "Pair<string>.Take": 1, "Café.Café(int)": 1, "Café.Café (static)": 1, "Café.set_Tables": 1,
    "Café.IDisposable.Dispose": 1, "Names.Count": 1, "Names.Count (iterator)": 3,
    "Names.Play.lambda#1": 1, "Names.Play.lambda#3": 2, "Names.Play.Scale": 2,
}
ORDER = ('Order{id: 7, customer: Customer{Name: "Ada", Password: <masked>}, Total: -3.50, '
         'Next: null, ApiKey: <masked>}')
LARGE = 'Large{A: 1, B: 2, Where: Point{X: 3, Y: 4}, Note: "n"}'
PAIR = '("key", Point{X: 1, Y: 2})'
VALUES = {
    "Integers": ([-1, 255, -2, 65535, -2**31, 2**32 - 1, -2**63, 2**64 - 1], None),
    "Reals": ([0.1, 0.1 + 0.2, "NaN", 1e300], 0.1),
    "Text": (["true", r"'\''", r'"naïve \"😀\"\n"', "null"], r"'\''"),
    "Enums": (["Colour.Red", "Access.Read | Access.Write", "(Access)8", "DayOfWeek.Friday"],
              "Colour.Red"),
    "Money": ([-3.5, 0.001, 2**96 - 1], -7),
    "Times": (["2024-02-29T13:05:09.25Z", "2000-01-01T00:00:00-03:30", "-1.02:03:04",
               "0001-01-01"], None),
    "Optional": ([4, "null", "0f8fad5b-d9cb-469f-a165-70867728950e"], 5),
    "Arrays": (["[1, 2]", '["a", null]', "[Small{A: 1, B: 2, C: 3}, Small{A: 4, B: 5, C: 6}]",
                "2x2 [1, 2, 3, 4]", "[" + "0, " * 12 + "… 988 more]"], None),
    "Spans": (['"span"', "[1, 2]", "0x10"], None),
    "Structs": (["Point{X: 1, Y: 2}", 'Mixed{Weight: 1.5, Label: "a"}', LARGE], LARGE),
    "MakeMixed": ([], 'Mixed{Weight: 1.5, Label: "a"}'),
    "MakeFlipped": ([], "Flipped{Count: 7, Share: 0.25}"),
    "Collections": (["[Point{X: 1, Y: 2}]", '{"b": 2, "c": 3}', '(1, "one")'], None),
    "Rows": (["[2, 3, 4]", "[2, 1]", "[2, 3]", "[3]", '"word"', "[5, 6]", "[7]", "null"], None),
    "Play.lambda#1": ([3], 1),
    "Tables": (['{"password": <masked>}', "{1: [1, 3]}"], None),
    "Texts": (['"in three chunks of text, at the least"', '"https://example.test/a?b=1"',
               '"/a/b"', "typeof(List<int?>)"], None),
    "Objects": ([ORDER, "Colour.Green", "Version{…}", "CancellationToken{…}"], None),
    "Same<Point>": (["Point{X: 5, Y: 6}"], "Point{X: 5, Y: 6}"),
    "Same<string>": (['"text"'], '"text"'),
    "Same<KeyValuePair<string, Point>>": ([PAIR], PAIR),
    "References": ([1, "out", "Point{X: 1, Y: 2}"], 'true, count = 2, word = "set"'),
    "Pending": (["Task{…}", "iterator{…}"], None),
    "Nowhere": (["?", "?"], "nothing = ?, beyond = ?"),
    "Collects": ([0], "onHeap = ?"),
    "Play.Times3": ([2, "{factor: 3}"], 6),
    "Play": ([], None),
}
# Each call's depth below Play, and the message that it ended with.
UNWINDING = """
    1 Guard, 2 Rethrow again, 3 Fail again, 3 After, 2 After,
    1 Guard, 2 Replace second, 3 Fail first, 3 Fail second, 2 After,
    1 Guard, 2 Survive outer, 3 Fail outer, 3 Fail inner, 2 After,
    1 Guard, 2 Filter filtered, 3 Fail filtered, 4 Fail filter, 2 After,
    1 Guard, 2 Initialise exception., 3 Broken.Broken (static) static, 4 Fail static, 2 After,
    1 Guard, 2 Reflect invocation., 3 Fail reflected, 2 After,
    1 Recurse, 2 Recurse, 3 Recurse deep, 4 Recurse deep, 5 Fail deep, 3 After"""
MILLISECOND = 1_000_000


class Scenes(Managed):
    def own_counts(self):
        return {name[len("Scenes."):]: count for name, count in self.counts().items()
                if name.startswith("Scenes.") and count is not None}

    def values(self):
        return {row["function"][len("Scenes.Values."):]:
                (list((row["args"] or {}).values()), row["return"])
                for row in self.calls("Scenes.Values.*")}


class Calls(Scenes):
    @on_each_dotnet
    def test_methods_are_named_as_in_their_source(self):
        for options in [], ["--args"], ["--no-timeline", "--clock", "coarse"]:
            self.record(self.scene("Names"), *options)
            self.assertEqual(self.own_counts(), NAMES)
        row = self.top(self.db)["Scenes.Names.Add(int, int)"]
        source = open(row["file"]).read().splitlines()
        self.assertIn("int Add(int a, int b)", source[row["line"] - 1])
        self.assertRegex(self.info()["runtime"], r"^\.NET \d+\.0$")

    @on_each_dotnet
    def test_optimised_code_keeps_its_calls_and_output(self):
        eager = {**os.environ, "DOTNET_TC_BackgroundWorkerTimeoutMs": "0",
                 "DOTNET_TC_CallCountingDelayMs": "0"}
        for environment in eager, {**os.environ, "DOTNET_TieredCompilation": "0"}:
            self.compare(self.scene("Hot"), env=environment)
            self.assert_hot_calls()

    def assert_hot_calls(self):
        self.assertEqual(self.own_counts(), {"Hot.Play": 1, "Hot.Inner": 4000, "Hot.Outer": 4000,
                                             "Hot.Scale": 4000, "Hot.Say": 4000})
        self.assertEqual(self.callers("Scenes.Hot.Inner"), {"Scenes.Hot.Outer"})
        printers = {row["function"] for row in self.rows("output", self.db)
                    if row["text"] == "round"}
        self.assertEqual(printers, {"Scenes.Hot.Say"})

    @on_each_dotnet
    def test_stack_traces_and_reflection_are_unchanged(self):
        self.assertIn(b"at System.Text.Json.", self.compare(self.scene("Traces")).stdout)

    @on_each_dotnet
    def test_a_precompiled_library_is_traced_by_any_kind_of_pattern(self):
        for pattern in "System.Text.Json", "System.Text.Json.JsonD*", "*.JsonDocument.*":
            done = self.record(self.scene("Traces"), "--include", pattern,
                               "--exclude", "System.String.*")
            self.assertNotIn(b"matched nothing", done.stderr)
            self.assertTrue(self.calls("System.Text.Json.JsonDocument.*"), pattern)

    @on_each_dotnet
    def test_a_recursive_tail_call_takes_its_callers_place(self):
        self.compare(self.scene("TailCalls"))
        self.assertEqual(self.own_counts(), {"TailCalls.Play": 1, "TailCalls.IsEven": 100_001,
                                             "TailCalls.IsOdd": 100_000, "TailCalls.After": 1})
        for name in "IsOdd", "After":
            self.assertEqual(self.callers(f"Scenes.TailCalls.{name}"), {"Scenes.TailCalls.Play"})

    @on_each_dotnet
    def test_exceptions_end_just_the_calls_that_they_leave(self):
        self.record(self.scene("Exceptions"))
        play, *rows = self.calls("Scenes.*")
        seen = [" ".join([str(row["depth"] - play["depth"]), row["function"].split(".", 2)[2],
                          *(row["exception"] or "").split()[-1:]]) for row in rows]
        self.assertEqual(seen, [call.strip() for call in UNWINDING.split(",")])
        self.assertEqual(self.notices(self.db), {})
        deep = "System.InvalidOperationException: deep"
        self.assertEqual(self.instants("throw InvalidOperationException")[-1],
                         {"exception": deep, "in": "Scenes.Exceptions.Fail", "number": ANY})
        self.assertEqual(self.instants("catch InvalidOperationException")[-1],
                         {"exception": deep, "in": "Scenes.Exceptions.Recurse", "number": ANY})

    @on_each_dotnet
    def test_threads_loads_collections_and_allocations(self):
        self.record(self.scene("Events"), "--allocations", "--cpu-time")
        self.assertEqual(self.call("Scenes.Events.Work")["thread"], "a worker with a long name")
        self.assertIn("System.Net.Primitives",
                      [load["assembly"] for load in self.instants("assembly loaded")])
        (failure,) = self.instants("assembly load failed")
        self.assertRegex(failure["assembly"], "^Absent")
        self.assertIn("cannot find the file", failure["reason"])
        (caught,) = self.instants("catch FileNotFoundException")
        self.assertIn("Could not load", caught["exception"])
        self.assertEqual(self.call("GC (generation 2)")["args"], {"reason": "induced"})
        top = self.top(self.db)
        allocate, collect = top["Scenes.Events.Allocate"], top["Scenes.Events.Collect"]
        self.assertEqual((allocate["allocations"], allocate["gc_count"]), (1000, 0))
        self.assertEqual((collect["allocations"], collect["gc_count"]), (0, 1))
        self.assertTrue(0 < collect["gc_ns"] <= collect["total_ns"])

    @on_each_dotnet
    def test_an_unhandled_exception_is_reported_as_ever(self):
        # The report has more frames if the core library has lost its precompiled code.
        self.compare(self.scene("Unhandled"), "--args")
        self.assertEqual(self.instants("throw ArgumentException")[0], {
            "exception": "System.ArgumentException: too big (Parameter 'size')",
            "in": "Scenes.Unhandled.Check", "number": 1})

    def test_assemblies_are_unloaded_and_loaded_again(self):
        self.compare(self.scene("Plugins"), "--args")
        self.assertEqual([row["args"] for row in self.calls("*.Describe")],
                         4 * [{"point": "Point{X: 1, Y: 2}", "box": "Box{item: null}"}])


class Values(Scenes):
    maxDiff = None

    @on_each_dotnet
    def test_each_kind_of_value(self):
        self.record(self.scene("Values"), "--args")
        self.assertEqual(self.values(), VALUES)
        self.assertEqual(self.call("Scenes.Order.Id")["args"], {"this": ORDER})

    def test_a_ruleset_names_methods_and_fields(self):
        rules = self.rules(functions=[{"function": "*.Objects", "args": True}],
                           types=[{"type": "Order", "fields": ["Total"]},
                                  {"type": "System.Version", "fields": ["_M*or"]}])
        self.record(self.scene("Values"), "--rules", rules)
        self.assertEqual(self.values()["Integers"], ([], None))
        self.assertEqual(self.values()["Objects"], (
            ["Order{Total: -3.50}", "Colour.Green", "Version{_Major: 1, _Minor: 2}",
             "CancellationToken{…}"], None))

    @on_each_dotnet
    def test_secrets_reach_no_file(self):
        self.record(self.scene("Masking"), "--args")
        self.assertNotRegex(self.db.read_bytes(),
                            rb"(tulip|maple|aspen|[ae]lder|cedar|hazel|rowan|birch|larch|olive)-")
        self.assertEqual(self.call("*.Login")["args"], {"user": '"ada"', "password": "<masked>"})
        lexer, token = self.call("*.NextToken"), 'Token{Kind: Colour.Red, Text: "if"}'
        self.assertEqual([*lexer["args"].values(), lexer["return"]],
                         [token, "<masked>", "<masked>", token])
        self.assertEqual(self.call("*.Configure")["args"], {
            "settings": '{"api_key": <masked>, "host": "db"}', "words": '["--password", <masked>]'})

    @on_each_dotnet
    def test_the_values_of_the_whole_framework_can_be_read(self):
        self.compare(self.scene("Values"), "--args", "--include", "*")
        self.assertEqual(self.values(), VALUES)
        self.assertIn({"g": '"0f8fad5b-d9cb-469f-a165-70867728950e"'},
                      [row["args"] for row in self.calls("System.Guid.Guid(string)")])


class Async(Scenes):
    @on_each_dotnet
    def test_an_async_method_is_one_call(self):
        for optimized, options in (True, []), (True, ["--args"]), (False, []):
            self.record(self.scene("Async", optimized), *options)
            self.assertEqual(self.notices(self.db), {})
            fetch, top = self.call("Scenes.Async.Fetch"), self.top(self.db)
            awaiting = top["Scenes.Async.Fetch (awaiting)"]["total_ns"]
            self.assertGreater(fetch["duration_ns"], 210 * MILLISECOND)
            self.assertGreater(fetch["duration_ns"] - awaiting, 20 * MILLISECOND)
            # That time is its steps', and counts once.
            self.assertEqual((fetch["self_ns"], top["Scenes.Async.Fetch"]["self_ns"]), (0, 0))
            steps = self.calls("Scenes.Async.Fetch (running)")
            self.assertEqual(top["Scenes.Async.Fetch (running)"]["self_ns"],
                             sum(step["self_ns"] for step in steps))
            self.assertEqual(steps[0]["start_ns"], fetch["start_ns"])
            self.assertNotEqual(steps[0]["thread"], steps[-1]["thread"])
            # What awaited it goes on inside its last step, and is no part of it.
            self.assertLessEqual(fetch["start_ns"] + fetch["duration_ns"],
                                 self.calls("Scenes.Async.Work")[1]["start_ns"])
            self.assertNotIn("Scenes.Async.Fetch (running)",
                             self.callers("Scenes.Async.Play (running)"))
            self.assertEqual(self.call("Scenes.Async.Fail")["exception"],
                             "System.TimeoutException: too slow")
            self.assertEqual(self.printers(), {"fetched 21": "Scenes.Async.Fetch (running)"})
            if options:
                self.assertEqual((fetch["args"], fetch["return"]),
                                 ({"id": 21, "unused": '"x"'}, 42))
                self.assertEqual(steps[-1]["args"], {"id": 21})
                self.assertEqual(self.call("Scenes.Async.Ready<string>")["return"], '"now"')

    @on_each_dotnet
    def test_a_waiting_task_has_the_chain_that_awaits_it(self):
        source = (SOURCE / "tests" / "dotnet" / "scenes" / "Async.cs").read_text().splitlines()
        lines = {text.split("// in ")[1]: number
                 for number, text in enumerate(source, 1) if "// in " in text}
        for optimized in True, False:
            process = self.start(self.scene("Stuck", optimized))
            self.assertEqual(process.stdout.readline(), b"locking\n")
            self.wait_until(lambda: "SemaphoreSlim" in self.text("stack", self.db, "--end"))
            process.communicate(b"\n")
            chains = []
            for row in self.rows("stack", self.db, "--end"):
                if row["thread"].startswith("async"):
                    chains += [[]] * (row["depth"] == 0)
                    name = row["function"].replace("Scenes.Stuck.", "")
                    chains[-1].append((name, row["at_line"]))
            aside = [("Aside", lines["Aside"]), ("Aside (awaiting)", None),
                     ("System.Threading.Tasks.Task.Delay (suspended)", None)]
            self.assertCountEqual(chains, [aside, aside, [
                *((name, lines[name]) for name in ("Pay", "Charge", "Lock")),
                ("Lock (awaiting)", None),
                ("System.Threading.SemaphoreSlim.WaitAsync (suspended)", None)
            ], [("Read", lines["Read"]), ("Read (awaiting)", None),
                ("System.IO.StreamReader.ReadToEndAsyncInternal (suspended)", None)]])

    @on_each_dotnet
    def test_racing_steps_find_their_own_calls(self):
        for server in "01":
            self.record(self.scene("Swarm"), "--args",
                        env={**os.environ, "DOTNET_gcServer": server})
            self.assertEqual([(row["args"]["id"], row["return"])
                              for row in self.calls("Scenes.Swarm.Hop")],
                             [(i, f'"{i}"') for i in range(500)])
            self.assertEqual(self.notices(self.db), {})
        self.record(self.scene("Swarm"), "--clock", "coarse")
        self.assertEqual(self.own_counts()["Swarm.Pooled<string>"], 500)
        self.assertEqual(self.notices(self.db), {})

    def test_totals_count_it_once(self):
        self.record(self.scene("Swarm"), "--no-timeline")
        counts = self.own_counts()
        self.assertEqual((counts["Swarm.Hop"], counts["Swarm.Pooled<string> (resumed)"]),
                         (500, 500))


class Options(Scenes):
    def test_filters_reach_into_the_framework(self):
        self.record(self.scene("Names"), "--include", "Scenes.Names.*", "--exclude", "*.Add",
                    "--include", "System.Console.WriteLine", "--start-at", "*.Names.Count")
        self.assertEqual(self.stack_of("7"), ["Scenes.Names.Play", "System.Console.WriteLine(int)"])
        self.assertEqual(set(self.own_counts()), {
            "Names.Play", "Names.Count", "Names.Count (iterator)", "Names.Play.lambda#3",
            "Names.Play.Scale"})

    def test_pausing(self):
        process = self.start(self.scene("Dialogue"), "--paused", "--args")
        self.assertEqual(process.stdout.readline(), b"ready\n")
        for line, verb in (b"one\n", "resume"), (b"two\n", "pause"), (b"three\n", "resume"):
            process.stdin.write(line)
            self.assertEqual(process.stdout.readline(), line)
            self.tracetui(verb, self.db)
        process.communicate()
        self.assertEqual([row["args"] for row in self.calls("*.Heard") if row["args"]],
                         [{"line": '"two"'}])

    def test_a_killed_program_keeps_its_stack(self):
        self.record(self.scene("Crash"), "--args", status=-signal.SIGKILL)
        die = self.call("Scenes.Crash.Die")
        self.assertEqual((die["args"], die["unfinished"]), ({"code": 7}, True))
        self.assertEqual(self.stack_of("last words")[-1], "Scenes.Crash.Die")

    @on_each_dotnet
    def test_samples_fall_on_the_running_method(self):
        self.record(self.scene("Busy"), "--sample", "500")
        top = self.top(self.db)
        self.assertGreater(top["Scenes.Busy.Spin"]["samples"], 25)
        self.assertGreater(top["Scenes.Busy.Spin"]["samples"],
                           top["Scenes.Busy.Play"]["samples"] / 2)
        self.assertIsNone(top["Scenes.Busy.Spin"]["calls"])

    def test_says_when_the_runtime_allows_no_profiler(self):
        own = {"CORECLR_ENABLE_PROFILING": "1", "CORECLR_PROFILER_PATH": "/no/such/profiler.so",
               "CORECLR_PROFILER": "{00000000-0000-0000-0000-000000000001}"}
        for settings in {"DOTNET_EnableDiagnostics": "0"}, own:
            self.compare(["sh", "-c", 'echo "$CORECLR_PROFILER_PATH" | grep such; "$@"', "sh",
                          *self.scene("Names")], env={**os.environ, **settings})
            self.assertIn(f"unset {next(iter(settings))}", str(self.notices(self.db)))
