// Tests of each outcome, for the frameworks of Runners.cs.
using System;
using System.Linq;
using System.Threading.Tasks;
using Xunit.Sdk;

XunitTest[] tests =
[
    new("Cart.Adds", Cart.Adds), new("Cart.Fails", Cart.Fails), new("Cart.Skipped", null),
    new("Cart.Hangs", () => Task.Delay(-1)),
];
Task[] running = tests.Select(test => new TestRunner<string>(test).RunAsync()).ToArray();
Task.WaitAll(running[..^1]);

static class Cart
{
    public static async Task Adds()
    {
        await Task.Yield();
        new TestOutputHelper().QueueTestOutput("adding é\n");
    }

    public static async Task Fails()
    {
        await Task.Yield();
        throw new InvalidOperationException("5 is not 6");
    }
}
