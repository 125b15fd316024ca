// A test framework with one test, so that `dotnet test` needs no packages.
using System.Collections.Generic;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

[FileExtension(".dll"), DefaultExecutorUri(Name), ExtensionUri(Name)]
public class Adapter : ITestDiscoverer, ITestExecutor
{
    const string Name = "executor://adapter";

    static bool Adds(int a, int b) => a + b == 5;

    public void RunTests(IEnumerable<string>? sources, IRunContext? context, IFrameworkHandle? handle)
    {
        foreach (string source in sources!)
        {
            var outcome = Adds(2, 3) ? TestOutcome.Passed : TestOutcome.Failed;
            handle!.RecordResult(new(new("Adds", new(Name), source)) { Outcome = outcome });
        }
    }

    public void RunTests(IEnumerable<TestCase>? tests, IRunContext? context, IFrameworkHandle? handle) { }
    public void DiscoverTests(IEnumerable<string> sources, IDiscoveryContext context,
                              IMessageLogger logger, ITestCaseDiscoverySink sink) { }
    public void Cancel() { }
}
