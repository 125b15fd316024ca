// Stands in for xUnit.net and NUnit, which are only to be had from NuGet. It has the names that the
// built-in rules look for, and calls them in the frameworks' order.
using System;
using System.Threading.Tasks;

namespace Xunit.Sdk
{
    public record XunitTest(string DisplayName, Func<Task>? Body);

    public class TestFailed { }
    public class TestSkipped { }

    public class TestOutputHelper
    {
        public void QueueTestOutput(string output) { }
    }

    public class TestRunner<TTestCase>(XunitTest test)
    {
        XunitTest Test { get; } = test;

        async Task<bool> InvokeAsync()
        {
            await Task.Yield();
            try { await Test.Body!(); return true; } catch (Exception) { return false; }
        }

        public async Task RunAsync()
        {
            if (Test.Body == null)
                _ = new TestSkipped();
            else if (!await InvokeAsync())
                _ = new TestFailed();
        }
    }
}
