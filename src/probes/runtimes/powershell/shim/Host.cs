// Stands between the engine and the console's user interface, and passes everything on unchanged.
// The bytes are captured as they are written; this adds what they do not show.
sealed class Host : PSHostUserInterface, IHostUISupportsMultipleChoiceSelection
{
    readonly Microsoft.PowerShell.ConsoleHostUserInterface console;
    readonly ExecutionContext context;
    object lastError;

    Host(Microsoft.PowerShell.ConsoleHostUserInterface console, ExecutionContext context) =>
        (this.console, this.context) = (console, context);

    public static void Watch(ExecutionContext context)
    {
        var ui = context.InternalHost.InternalUI;
        if (ui._externalUI is Microsoft.PowerShell.ConsoleHostUserInterface console)
            typeof(System.Management.Automation.Internal.Host.InternalHostUserInterface)
                .GetField(nameof(ui._externalUI), BindingFlags.Instance | BindingFlags.NonPublic)
                .SetValue(ui, new Host(console, context));
        if (ui._externalUI == null && ui._informationalBuffers?.Information is { } records)
        {
            records.DataAdding -= Claim;
            records.DataAdding += Claim;
        }
    }

    // A parallel runspace has no console. What it gives Write-Host is printed by its parent, later.
    static void Claim(object records, DataAddingEventArgs added)
    {
        if (added.ItemAdded is InformationRecord { MessageData: HostInformationMessage written })
            Probe.Claim(written.Message + (written.NoNewLine == true ? "" : "\n"));
    }

    public static void NameThread(ExecutionContext context) =>
        Probe.NameThread(context.CurrentRunspace?.Name ?? "Runspace");

    // An error comes line by line, and is marked at its first.
    public override void WriteErrorLine(string text)
    {
        object error = (context.DollarErrorVariable as ArrayList)?.ToArray().FirstOrDefault();
        console.WriteErrorLine(error == lastError ? text : Mark("error", text));
        lastError = error;
    }

    public override void WriteWarningLine(string text) =>
        console.WriteWarningLine(Mark("warning", text));

    public override void WriteVerboseLine(string text) =>
        console.WriteVerboseLine(Mark("verbose", text));

    public override void WriteDebugLine(string text) => console.WriteDebugLine(Mark("debug", text));

    static string Mark(string stream, string text)
    {
        Block.Stand();
        Probe.Message(stream, new StringDecorated(text ?? "").ToString(OutputRendering.PlainText));
        return text;
    }

    public override void Write(string text) => Print("", () => console.Write(text));
    public override void WriteLine(string text) => Print("", () => console.WriteLine(text));

    public override void Write(ConsoleColor front, ConsoleColor back, string text) =>
        Print(Style(front, back), () => console.Write(front, back, text));

    public override void WriteLine(ConsoleColor front, ConsoleColor back, string text) =>
        Print(Style(front, back), () => console.WriteLine(front, back, text));

    void Print(string style, Action write)
    {
        Block.Stand();
        lock (console._instanceLock)
        {
            Probe.BeginWrite(style);
            try
            {
                write();
            }
            finally
            {
                Probe.EndWrite(style == "" ? "" : "\u001b[39;49m");
            }
        }
    }

    // A terminal is sent the colours anyway.
    static string Style(ConsoleColor front, ConsoleColor back) =>
        Console.IsOutputRedirected ? Escape(front, 30) + Escape(back, 40) : "";

    // A ConsoleColor has blue in its lowest bit, where a terminal has red.
    static string Escape(ConsoleColor colour, int black)
    {
        int bits = (int)colour, hue = bits >> 2 & 1 | bits & 2 | (bits & 1) << 2;
        return bits is < 0 or > 15 ? "" : $"\u001b[{black + hue + (bits >= 8 ? 60 : 0)}m";
    }

    public override PSHostRawUserInterface RawUI => console.RawUI;
    public override bool SupportsVirtualTerminal => console.SupportsVirtualTerminal;
    public override string ReadLine() => console.ReadLine();
    public override SecureString ReadLineAsSecureString() => console.ReadLineAsSecureString();
    public override void WriteLine() => console.WriteLine();
    public override void WriteInformation(InformationRecord record) =>
        console.WriteInformation(record);
    public override void WriteProgress(long id, ProgressRecord record) =>
        console.WriteProgress(id, record);

    public override Dictionary<string, PSObject> Prompt(string caption, string message,
        Collection<FieldDescription> fields) => console.Prompt(caption, message, fields);

    public override PSCredential PromptForCredential(string caption, string message, string user,
        string target) => console.PromptForCredential(caption, message, user, target);

    public override PSCredential PromptForCredential(string caption, string message, string user,
        string target, PSCredentialTypes types, PSCredentialUIOptions options) =>
        console.PromptForCredential(caption, message, user, target, types, options);

    public override int PromptForChoice(string caption, string message,
        Collection<ChoiceDescription> choices, int preset) =>
        console.PromptForChoice(caption, message, choices, preset);

    public Collection<int> PromptForChoice(string caption, string message,
        Collection<ChoiceDescription> choices, IEnumerable<int> presets) =>
        console.PromptForChoice(caption, message, choices, presets);
}
