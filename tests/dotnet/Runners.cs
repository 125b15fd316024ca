// Stands in for xUnit.net and NUnit, which are only to be had from NuGet. It has the names that the
// built-in rules look for, and calls them in the frameworks' order.
using System;
using System.Threading.Tasks;

#if xunit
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
#else
namespace NUnit.Framework.Internal.Execution
{
    public enum TestStatus { Inconclusive, Skipped, Passed, Warning, Failed }
    public record ResultState(TestStatus Status);
    public record Test(string FullName);

    public class TestResult(TestStatus status)
    {
        internal readonly ResultState _resultState = new(status);
    }

    public class TextCapture
    {
        public void WriteLine(string value) { }
    }

    public class WorkItem
    {
        public Test? Test { get; init; }
        public TestResult? Result { get; set; }

        public void WorkItemComplete() { }
    }

    public class CompositeWorkItem : WorkItem
    {
        void SetChildWorkItemSkippedResult(ResultState resultState) { }

        void SkipChildren(CompositeWorkItem workItem, ResultState resultState) =>
            SetChildWorkItemSkippedResult(resultState);

        public void PerformWork(Action setUp)
        {
            try { setUp(); } catch (Exception) { SkipChildren(this, new(TestStatus.Failed)); }
        }
    }

    // The last test of a fixture completes the fixture too, with the outcome of them all.
    public class SimpleWorkItem(Func<TestStatus> body) : WorkItem
    {
        internal readonly Func<TestStatus> _testMethod = body;

        public void PerformWork()
        {
            Result = new(_testMethod());
            WorkItemComplete();
            new WorkItem { Result = new(TestStatus.Failed) }.WorkItemComplete();
        }
    }
}
#endif
