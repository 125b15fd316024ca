// PowerShell goes on after most errors, and may be told to show none. Each is still put in $Error,
// so that list is looked at after whatever may have added to it. An error that is new there, and
// did not end a call, is an instant.
static class Errors
{
    // As many as the engine keeps.
    const int Most = 256;

    static readonly ConditionalWeakTable<Exception, object> Known = new();
    [ThreadStatic] static (ExecutionContext Context, ArrayList List) errors;

    // Takes the place of what each statement does with an exception, which may be to throw it on.
    public static void Check(FunctionContext call, Exception exception)
    {
        try
        {
            ExceptionHandlingOps.CheckActionPreference(call, exception);
        }
        catch (Exception) when (Report(call) < 0)
        {
            // Never reached: the filter only looks.
        }
        Report(call);
    }

    // Gives how many were new.
    public static int Report(FunctionContext call)
    {
        if (errors.Context != call._executionContext)
            errors = (call._executionContext,
                call._executionContext.TopLevelSessionState.GlobalScope.GetVariable("Error")?._value
                    as ArrayList);
        ArrayList list = errors.List;
        int count = 0;
        while (count < list?.Count && FaultOf(list[count]) is { } fault && !IsKnown(fault))
            count++;
        if (count == Most)
            Probe.Notice("PowerShell statements with more errors than $Error holds, the first of " +
                "which were not recorded", call._file ?? call._functionName);
        for (int i = count - 1; i >= 0; i--)
            Announce(FaultOf(list[i]));
        return count;
    }

    static bool IsKnown(Exception fault) => Known.TryGetValue(fault, out _);

    public static void MarkKnown(Exception fault) => Known.AddOrUpdate(fault, null);

    static void Announce(Exception fault)
    {
        MarkKnown(fault);
        Block.Stand();
        Probe.Throw(Handles.Of(fault));
        Handles.Release();
    }

    // The engine keeps nothing of such an error, but that the command failed.
    public static void ReportIgnored(string command) =>
        Announce(new IgnoredError($"{command} failed, and -ErrorAction Ignore discarded why"));

    sealed class IgnoredError : Exception
    {
        public IgnoredError(string message) : base(message) { }
    }

    static Exception FaultOf(object entry) =>
        Unwrapped(entry as Exception ?? (entry as ErrorRecord)?.Exception);

    // The engine wraps an error anew each time that it passes a command or a preference.
    public static Exception Unwrapped(Exception thrown)
    {
        Exception reported = (thrown as ActionPreferenceStopException)?._errorRecord?.Exception
            ?? (thrown as CmdletInvocationException)?._errorRecord?.Exception
            ?? (thrown as RuntimeException)?._errorRecord?.Exception;
        return reported is ParentContainsErrorRecordException wrapper
            ? wrapper._wrapperException ?? thrown : reported ?? thrown;
    }
}
