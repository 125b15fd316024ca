// The arguments of a cmdlet, under the names of its parameters. The engine binds them only once the
// call has begun, so this matches names and positions as that will, and converts nothing.
sealed class Binding
{
    static readonly Lazy<string> BuiltIn = new(() => string.Concat(
        Directory.EnumerateFiles(Source.Home + "Modules", "*.psd1", SearchOption.AllDirectories)
            .Select(File.ReadAllText)));

    readonly CmdletInfo cmdlet;
    readonly List<object> unnamed = new();
    uint sets = uint.MaxValue;

    public readonly List<(string Name, object Value)> Bound = new();

    // Its text is a secret, under whatever name it came.
    public bool MakesSecret => cmdlet?.Name == "ConvertTo-SecureString";

    public Binding(string name, CommandParameterInternal[] elements, ExecutionContext context)
    {
        CommandParameterInternal[] words = elements.Skip(1).SelectMany(Splatted).ToArray();
        cmdlet = Find(name, context);
        if (cmdlet == null)
        {
            // A list is masked as a command line is.
            Bound.Add(("command", new[] { name }.Concat(words.SelectMany(Written)).ToArray()));
            return;
        }
        for (int i = 0; i < words.Length; i++)
            i += Take(words[i], i + 1 < words.Length ? words[i + 1] : null);
        TakeUnnamed();
    }

    // Looking a command up loads its module. That is done early only for PowerShell's own, and only
    // if no script is to be told of it.
    static CmdletInfo Find(string name, ExecutionContext context)
    {
        CommandInvocationIntrinsics hooks = context.EngineIntrinsics.InvokeCommand;
        return context.EngineSessionState.GetCmdlet(name) ??
            (name.Contains('-') && hooks.PreCommandLookupAction == null &&
                hooks.PostCommandLookupAction == null && hooks.CommandNotFoundAction == null &&
                BuiltIn.Value.Split('"', '\'').Contains(name, StringComparer.OrdinalIgnoreCase)
                ? context.CommandDiscovery.LookupCommandInfo(name) as CmdletInfo : null);
    }

    static IEnumerable<CommandParameterInternal> Splatted(CommandParameterInternal word)
    {
        object value = word._argument?.splatted == true ? PSObject.Base(word.ArgumentValue) : null;
        return value is IDictionary && Values.Members(value, everyField: true) is { } table
            ? table.Select(entry => CommandParameterInternal.CreateParameterWithArgument(null,
                entry.Key as string ?? "?", $"-{entry.Key as string}", null, entry.Value, false))
            : Values.ItemsOf(value)?.Cast<object>()
                .Select(item => CommandParameterInternal.CreateArgument(item)) ?? new[] { word };
    }

    static IEnumerable<object> Written(CommandParameterInternal word)
    {
        if (word.ParameterNameSpecified)
            yield return "-" + word.ParameterName;
        if (word.ArgumentSpecified)
            yield return word.ArgumentValue;
    }

    MergedCommandParameterMetadata Parameters =>
        cmdlet.CommandMetadata.StaticCommandParameterMetadata;

    // Gives 1 if the next word is its value. A parameter that is not known is a provider's.
    int Take(CommandParameterInternal word, CommandParameterInternal next)
    {
        if (!word.ParameterNameSpecified)
        {
            unnamed.Add(word.ArgumentValue);
            return 0;
        }
        CompiledCommandParameter parameter =
            Parameters.GetMatchingParameter(word.ParameterName, false, true, null)?.Parameter;
        bool takesNext = !word.ArgumentSpecified && next is { ParameterNameSpecified: false } &&
            (parameter == null ? unnamed.Count + Bound.Count > 0
                : parameter.Type != typeof(SwitchParameter));
        Bind(parameter, word.ParameterName,
            word.ArgumentSpecified ? word.ArgumentValue : takesNext ? next.ArgumentValue : true);
        return takesNext ? 1 : 0;
    }

    void Bind(CompiledCommandParameter parameter, string written, object value)
    {
        if (parameter is { IsInAllSets: false })
            sets &= parameter.ParameterSetFlags;
        Bound.Add((parameter?.Name ?? written, value));
    }

    // Of those that are still free in a set that is still possible.
    IEnumerable<(CompiledCommandParameter Parameter, ParameterSetSpecificMetadata Set)> Free =>
        from merged in Parameters.BindableParameters.Values
        where Bound.All(bound => bound.Name != merged.Parameter.Name)
        from set in merged.Parameter.GetMatchingParameterSetData(sets)
        select (merged.Parameter, set);

    void TakeUnnamed()
    {
        uint usual = cmdlet.CommandMetadata.DefaultParameterSetFlag;
        for (; unnamed.Count > 0; unnamed.RemoveAt(0))
        {
            object value = PSObject.Base(unnamed[0]);
            var next = Free.Where(free => free.Set.IsPositional)
                .OrderBy(free => free.Set.Position)
                .ThenBy(free => !(free.Parameter.Type.GetElementType() ?? free.Parameter.Type)
                    .IsInstanceOfType(value))
                .ThenBy(free => (free.Set.ParameterSetFlag & usual) == 0).FirstOrDefault();
            if (next.Set == null || next.Set.ValueFromRemainingArguments && unnamed.Count > 1)
                break;
            Bind(next.Parameter, null, unnamed[0]);
        }
        if (unnamed.Count > 0)
            Bind(Free.FirstOrDefault(free => free.Set.ValueFromRemainingArguments).Parameter,
                "args", unnamed.ToArray());
    }
}
