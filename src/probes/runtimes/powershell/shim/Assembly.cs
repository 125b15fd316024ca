global using System;
global using System.Collections;
global using System.Collections.Generic;
global using System.Collections.ObjectModel;
global using System.IO;
global using System.Linq;
global using System.Linq.Expressions;
global using System.Management.Automation;
global using System.Management.Automation.Host;
global using System.Management.Automation.Internal;
global using System.Management.Automation.Interpreter;
global using System.Management.Automation.Language;
global using System.Reflection;
global using System.Runtime.CompilerServices;
global using System.Runtime.InteropServices;
global using System.Security;
global using Body = System.Action<System.Management.Automation.Language.FunctionContext>;

[assembly: IgnoresAccessChecksTo("System.Management.Automation")]
[assembly: IgnoresAccessChecksTo("Microsoft.PowerShell.ConsoleHost")]

namespace System.Runtime.CompilerServices
{
    // The runtime knows this attribute by name, but no library defines it.
    [AttributeUsage(AttributeTargets.Assembly, AllowMultiple = true)]
    sealed class IgnoresAccessChecksToAttribute : Attribute
    {
        public IgnoresAccessChecksToAttribute(string assembly) { }
    }
}

static class StartupHook
{
    // .NET calls this before pwsh's own Main, and would end the process on an exception.
    public static void Initialize()
    {
        try
        {
            Start();
        }
        catch (Exception)
        {
            // The recorder reports a program that gave no calls.
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Start()
    {
        Probe.Connect();
        // .NET has a copy of the environment.
        Environment.SetEnvironmentVariable("DOTNET_STARTUP_HOOKS",
            Marshal.PtrToStringUTF8(Probe.Attach()));
        Handles.Connect();
        FirstRun.Install();
        Probe.Started($"PowerShell {PSVersionInfo.PSVersion.ToString(2)}");
    }
}
