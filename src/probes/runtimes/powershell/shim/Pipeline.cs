// A pipeline with cmdlets or programs in it is a call into a library, named after them.
sealed class Pipeline
{
    // These only print, or run a block that is a call itself.
    static readonly HashSet<string> Transparent = new(StringComparer.OrdinalIgnoreCase)
    {
        "ForEach-Object", "Where-Object", "Out-Default", "Out-Host", "Out-Null", "Write-Debug",
        "Write-Error", "Write-Host", "Write-Information", "Write-Output", "Write-Progress",
        "Write-Verbose", "Write-Warning",
    };

    static readonly Dictionary<string, uint> Functions = new();

    readonly uint leads;
    // Null unless the block's variables are recorded.
    readonly Site site;
    // Decided at its first run. 0 if it is no call.
    uint? function;
    // Of each command; null for one that is not part of the call.
    string[] names;

    // A library's function in it is still one that the block calls.
    public Pipeline(Block block, Site site) =>
        (leads, this.site) = (block.Function & Probe.Leads, site);

    // Takes the place of PipelineOps.InvokePipeline.
    public void Invoke(object input, bool ignoresInput, CommandParameterInternal[][] elements,
        CommandBaseAst[] commands, CommandRedirection[][] redirections, FunctionContext call)
    {
        uint entered = function ??= Define(commands, call._executionContext.EngineSessionState);
        Exception thrown = null;
        Effects effects = site == null ? null : Effects.Before(elements);
        if ((entered & Probe.Arguments) != 0 && Probe.WantsArguments(entered | leads))
            RecordArguments(ignoresInput ? AutomationNull.Value : input, elements, call);
        if (entered != 0)
            Probe.Enter(entered | leads, Block.Line);
        else
            Block.Stand();
        try
        {
            PipelineOps.InvokePipeline(input, ignoresInput, elements, commands, redirections, call);
        }
        catch (Exception passing) when ((thrown = passing) == null)
        {
            // Never reached: the filter only looks.
        }
        finally
        {
            if (entered != 0)
                Block.Leave(call, null, thrown);
            if (Errors.Report(call) == 0 && thrown == null &&
                !call._executionContext.QuestionMarkVariableValue)
                ReportIgnored(elements);
            site?.Invoked(effects);
            if (site != null && thrown == null)
                Site.Report((pipeline: this, input, elements, commands),
                    static it => it.pipeline.RecordChanges(it.input, it.elements, it.commands[0]));
        }
    }

    void RecordChanges(object input, CommandParameterInternal[][] elements, Ast first)
    {
        var head = (first.Parent as PipelineAst)?.PipelineElements[0] as CommandExpressionAst;
        for (int i = 0; i < elements.Length; i++)
            Commands.Record(site.Statement, names[i], elements[i],
                i == 0 ? (input, head?.Expression) : default);
    }

    static void ReportIgnored(CommandParameterInternal[][] elements)
    {
        foreach (CommandParameterInternal[] words in elements)
            if (words.Any(word => PSObject.Base(word.ArgumentValue) is ActionPreference.Ignore ||
                    "Ignore".Equals(word.ArgumentValue as string,
                        StringComparison.OrdinalIgnoreCase)) &&
                words[0].ArgumentValue is string command)
            {
                Errors.ReportIgnored(command);
                return;
            }
    }

    // A name that an earlier command of the pipeline has used gets the number of its own.
    void RecordArguments(object input, CommandParameterInternal[][] elements, FunctionContext call)
    {
        Binding[] bindings;
        try
        {
            bindings = names.Zip(elements).Where(command => command.First != null)
                .Select(command =>
                    new Binding(command.First, command.Second, call._executionContext)).ToArray();
        }
        catch (Exception)
        {
            // The engine is about to refuse the command or a parameter, and to say why.
            return;
        }
        object mask = bindings.Any(binding => binding.MakesSecret) ? new SecureString() : null;
        // A variable may have it too.
        if (mask != null)
            foreach (object text in bindings.SelectMany(binding => binding.Bound)
                .Select(bound => bound.Value).Append(input))
                Changes.Remember(text);
        var used = new HashSet<string>();
        if (input != AutomationNull.Value)
            Arguments.Record("input", mask ?? input);
        for (int i = 0; i < bindings.Length; i++)
            foreach ((string name, object value) in bindings[i].Bound)
                Arguments.Record(used.Add(name) ? name : $"{name}_{i + 1}",
                    value is bool ? value : mask ?? value);
    }

    uint Define(CommandBaseAst[] commands, SessionStateInternal state)
    {
        Probe.Charge();
        names = Array.ConvertAll(commands,
            command => CompiledName((command as CommandAst)?.GetCommandName(), state));
        string name = string.Join(" | ", names.OfType<string>());
        if (name == "")
            return 0;
        lock (Functions)
            return Functions.TryGetValue(name, out uint known) ? known
                : Functions[name] = Probe.Define(name, null, null, null, 0, false, null);
    }

    // Null for a function or script, which has calls of its own. Looking a command up in earnest
    // could load a module.
    static string CompiledName(string written, SessionStateInternal state)
    {
        string name = written == null ? null : state.GetAlias(written)?.Definition ?? written;
        return string.IsNullOrEmpty(name) || Transparent.Contains(name) ||
            state.GetFunction(name) != null ||
            name.EndsWith(".ps1", StringComparison.OrdinalIgnoreCase)
            ? null : name[(name.LastIndexOfAny(new[] { '/', '\\' }) + 1)..];
    }
}
