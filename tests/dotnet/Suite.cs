// Tests of each outcome, for the frameworks of Runners.cs.
using System;
using System.Linq;
using System.Threading.Tasks;
using NUnit.Framework.Internal.Execution;
using Xunit.Sdk;

foreach (var status in new[] { TestStatus.Passed, TestStatus.Failed, TestStatus.Skipped })
    new SimpleWorkItem(() => Cart.Ends(status)) { Test = new($"Cart.Ends({status})") }.PerformWork();
new CompositeWorkItem { Test = new("Cart") }.PerformWork(Cart.SetUp);

XunitTest[] tests =
[
    new("Cart.Adds", Cart.Adds), new("Cart.Fails", Cart.Fails), new("Cart.Skipped", null),
    new("Cart.Hangs", () => Task.Delay(-1)),
];
Task[] running = tests.Select(test => new TestRunner<string>(test).RunAsync()).ToArray();
Task.WaitAll(running[..^1]);

// A runner prints its report from no call of the program's.
var reporter = new System.Threading.Thread(Console.Write);
reporter.Start(args[0]);
reporter.Join();

static class Cart
{
    public static void SetUp() => throw new TimeoutException();

    public static TestStatus Ends(TestStatus status)
    {
        new TextCapture().WriteLine("ending");
        return status;
    }

    public static async Task Adds()
    {
        await Task.Yield();
        new TestOutputHelper().QueueTestOutput("adding é\n");
    }

    public static async Task Fails() => await Load();

    static async Task Load()
    {
        await Task.Yield();
        await Task.Run(Check);
    }

    static void Check() => throw new InvalidOperationException("5 is not 6");
}
