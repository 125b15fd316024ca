// --vars. The variables and members that a command sets when it is told their names.
static class Commands
{
    static readonly (string Name, string Alias)[] CommonParameters =
    {
        ("OutVariable", "ov"), ("ErrorVariable", "ev"), ("WarningVariable", "wv"),
        ("InformationVariable", "iv"),
    };
    static readonly HashSet<string> Setters = new(StringComparer.OrdinalIgnoreCase)
    {
        "Add-Member", "Clear-Variable", "New-Variable", "Remove-Variable", "Set-Variable",
        "Tee-Object",
    };

    // `name` is null for a function. `input` is what was piped to it, if that is known.
    public static void Record(uint statement, string name, CommandParameterInternal[] words,
        (object Value, Ast Name) input)
    {
        for (int i = 1; i < words.Length; i++)
            if (words[i].ParameterNameSpecified && NamesVariable(words[i].ParameterName))
                RecordVariables(statement,
                    words[words[i].ArgumentSpecified ? i : i + 1].ArgumentValue);
        ExecutionContext context = Block.Call._executionContext;
        if (name == null || !Setters.Contains(name) || !context.QuestionMarkVariableValue)
            return;
        var binding = new Binding(name, words, context);
        object Given(string parameter) => binding.Bound.Find(each => each.Name == parameter).Value;
        if (!Effects.Is(name, "Add-Member"))
        {
            RecordVariables(statement, Given("Name") ?? Given("Variable"), Given("Scope"),
                Effects.Is(name, "Remove-Variable"));
            return;
        }
        if (Given("InputObject") is { } only)
            input = (only, words.FirstOrDefault(word => word.ArgumentValue == only)?.ArgumentAst);
        int count = (PSObject.Base(Given("NotePropertyMembers")) as Hashtable)?.Count ?? 1;
        foreach (object owner in Each(input.Value))
            RecordNotes(statement, owner, count, owner == input.Value ? input.Name : null);
    }

    static bool NamesVariable(string written) => CommonParameters.Any(parameter =>
        Effects.Is(written, parameter.Alias) || Effects.Abbreviates(written, parameter.Name) &&
        written.Contains('v', StringComparison.OrdinalIgnoreCase));

    static IEnumerable<object> Each(object value) =>
        Values.ItemsOf(PSObject.Base(value))?.Cast<object>() ?? new[] { value };

    static void RecordVariables(uint statement, object names, object level = null,
        bool removes = false)
    {
        SessionStateInternal state = Block.Call._executionContext.EngineSessionState;
        SessionStateScope given = PSObject.Base(level) is (string or int) and var id
            ? state.GetScopeByID(id.ToString()) : state.CurrentScope;
        foreach (string name in Each(names).Select(PSObject.Base).OfType<string>())
        {
            var path = new VariablePath(name.TrimStart('+'));
            SessionStateScope scope =
                path.IsGlobal ? state.GlobalScope : path.IsScript ? state.ScriptScope : given;
            if (scope.GetVariable(path.UnqualifiedPath) is { } variable)
                Changes.Record(Place.OfVariable(variable, scope), statement,
                    Place.ValueOf(variable));
            else if (removes && !WildcardPattern.ContainsWildcardCharacters(name))
                Changes.RecordDeleted(Place.OfVariable(path.UnqualifiedPath, scope), statement);
        }
    }

    // Those that were just added are the last, even if they replaced others.
    static void RecordNotes(uint statement, object owner, int count, Ast through)
    {
        if (PSObject.Base(owner) is not PSObject custom)
            return;
        foreach (PSMemberInfo note in custom.InstanceMembers.TakeLast(count))
            if (note.GetType() == typeof(PSNoteProperty))
                Changes.Record(Place.OfMember(owner, note.Name, through as ExpressionAst),
                    statement, note.Value);
    }
}
