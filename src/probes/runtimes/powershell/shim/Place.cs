// Where a value is kept: a variable of a scope, or a field or an item of an object.
struct Place
{
    // Of a table, in a search for a key.
    const int MostKeys = 1024, MostKeysRespelled = 64;

    public Probe.Kind Kind;
    public string Name;
    public object Owner, Key;
    // What the statement calls the owner, if that is known.
    public ExpressionAst Through;

    static SessionStateInternal State => Block.Call._executionContext.EngineSessionState;

    public static Place OfVariable(string name, SessionStateScope scope = null)
    {
        scope ??= State.CurrentScope;
        return name is "_" or "args" ? new() { Name = name } : new()
        {
            Kind = scope == scope.ScriptScope ? Probe.Kind.Global : Probe.Kind.Local,
            Name = name,
            Owner = scope,
        };
    }

    // Names have no case, so a variable goes by the one that it was made with.
    public static Place OfVariable(PSVariable variable, SessionStateScope scope) =>
        OfVariable(variable is System.Management.Automation.LocalVariable local
            ? NameOfSlot(local._tuple, local._tupleSlot) : variable.Name, scope);

    public static string NameOfSlot(MutableTuple locals, int slot) =>
        locals._nameToIndexMap?.FirstOrDefault(entry => entry.Value == slot).Key;

    public static Place OfMember(object owner, string name, ExpressionAst through) =>
        PSObject.Base(owner) is IDictionary ? OfItem(owner, name, through) : new()
        {
            Kind = Probe.Kind.Field,
            Name = OwnName(owner, name),
            Owner = owner,
            Through = through,
        };

    public static Place OfItem(object owner, object key, ExpressionAst through)
    {
        key = PSObject.Base(key);
        if (ListOf(owner) is { } list && key is string or ValueType &&
            LanguagePrimitives.TryConvertTo(key, out int index))
            key = index < 0 ? index + list.Count : index;
        else if (key is string word)
            key = OwnName(owner, word);
        // $table['total'] is $table.total.
        string name = PSObject.Base(owner) is IDictionary && Values.IsWord(key as string)
            ? (string)key : null;
        return new()
        {
            Kind = name == null ? Probe.Kind.Item : Probe.Kind.Field,
            Name = name,
            Key = key,
            Owner = owner,
            Through = through,
        };
    }

    // The place that an expression names, as far as that can be told without running it.
    public static Place Of(ExpressionAst expression) => expression switch
    {
        VariableExpressionAst { VariablePath: var path }
            when Find(path, out SessionStateScope scope) is { } variable =>
            OfVariable(variable, scope),
        MemberExpressionAst member when NameOf(member) is { } name =>
            OfMember(ValueOf(member.Expression), name, member.Expression),
        IndexExpressionAst item when ValueOf(item.Index) is { } key =>
            OfItem(ValueOf(item.Target), key, item.Target),
        _ => new() { Kind = Probe.Kind.Field, Name = expression?.Extent.Text ?? "?" },
    };

    // Null if it cannot be read from storage.
    public static object ValueOf(ExpressionAst expression) => expression switch
    {
        ConstantExpressionAst constant => constant.Value,
        VariableExpressionAst variable => ValueOf(Find(variable.VariablePath, out _)),
        MemberExpressionAst member => Inside(ValueOf(member.Expression), NameOf(member)),
        IndexExpressionAst item => Inside(ValueOf(item.Target), ValueOf(item.Index)),
        _ => null,
    };

    // Its Value could run a breakpoint's action, or a subclass's code.
    public static object ValueOf(PSVariable variable) =>
        variable is System.Management.Automation.LocalVariable local
            ? local._tuple.GetValue(local._tupleSlot) : variable?._value;

    public static PSVariable Find(VariablePath path, out SessionStateScope scope)
    {
        scope = null;
        return path.IsVariable ? State.GetVariableItem(path, out scope, CommandOrigin.Internal)
            : null;
    }

    public static IList ListOf(object value) =>
        Values.ItemsOf(PSObject.Base(value)) is IList list and not Array { Rank: > 1 }
            ? list : null;

    // Null for a method, whose result is kept nowhere.
    static string NameOf(MemberExpressionAst member) =>
        member is InvokeMemberExpressionAst ? null
            : PSObject.Base(ValueOf(member.Member as ExpressionAst)) as string;

    static object Inside(object owner, object key) => PSObject.Base(key) switch
    {
        int index when ListOf(owner) is { } list =>
            index >= -list.Count && index < list.Count
                ? list[index < 0 ? index + list.Count : index] : null,
        string or ValueType => Search(owner, PSObject.Base(key), MostKeys).Value,
        _ => null,
    };

    // A lookup could call a comparer of the program's.
    static DictionaryEntry Search(object owner, object key, int most) =>
        Values.Members(owner, everyField: true)?.Take(most).FirstOrDefault(entry =>
            key is string word
                ? word.Equals(entry.Key as string, StringComparison.OrdinalIgnoreCase)
                : key.Equals(entry.Key)) ?? default;

    // As the object itself spells it, unless it may tell two cases apart.
    static string OwnName(object owner, string name) => PSObject.Base(owner) switch
    {
        PSObject custom => custom.InstanceMembers[name]?.Name,
        Hashtable { Count: <= MostKeysRespelled } or
            System.Collections.Specialized.OrderedDictionary { Count: <= MostKeysRespelled } =>
            Values.Members(owner, everyField: true)?.Select(entry => entry.Key as string)
                .Where(key => name.Equals(key, StringComparison.OrdinalIgnoreCase))
                .OrderBy(key => key != name).FirstOrDefault(),
        null or IEnumerable => null,
        var value => (value as Type ?? value.GetType()).GetMember(name, MemberTypes.Field |
                MemberTypes.Property, BindingFlags.IgnoreCase | BindingFlags.Public |
                BindingFlags.Instance | BindingFlags.Static).FirstOrDefault()?.Name,
    } ?? name;

    // Whether the expression has a secret's name anywhere along it.
    public static bool IsSecret(Ast path) => path switch
    {
        VariableExpressionAst variable => Probe.IsSecret(variable.VariablePath.UnqualifiedPath),
        StringConstantExpressionAst name => Probe.IsSecret(name.Value),
        MemberExpressionAst member => IsSecret(member.Member) || IsSecret(member.Expression),
        IndexExpressionAst item =>
            item.Index is StringConstantExpressionAst && IsSecret(item.Index) ||
            IsSecret(item.Target),
        _ => false,
    };
}
