// --vars. What a method or a command changes with no assignment in the script: a collection that
// it is called on, or an array or a [ref] that it is given.
sealed class Effects
{
    // Of an array's items, so many at each end are compared.
    const int Window = 32;

    static readonly string[] Resizing =
    {
        "Add", "Clear", "Dequeue", "Enqueue", "Except", "Insert", "Intersect", "Pop", "Push",
        "Remove", "TryAdd", "TryDequeue", "TryPop", "Union",
    };
    static readonly string[] Rearranging = { "Reverse", "Set", "Sort", "Symmetric" };

    object[] operands, states;
    long changes;

    static bool StartsWithAny(string name, string[] starts) =>
        starts.Any(start => name.StartsWith(start, StringComparison.OrdinalIgnoreCase));

    public static bool Is(string name, string other) =>
        other.Equals(name, StringComparison.OrdinalIgnoreCase);

    public static bool Abbreviates(string written, string name) =>
        written?.Length >= 3 && name.StartsWith(written, StringComparison.OrdinalIgnoreCase);

    // Of a method of one of .NET's collections.
    public static bool MayChange(string name) =>
        StartsWithAny(name, Resizing) || StartsWithAny(name, Rearranging);

    // The first operand is the object. Null if there is nothing to watch.
    public static Effects Before(object[] operands, bool mayChangeFirst)
    {
        Effects effects = null;
        for (int i = mayChangeFirst ? 0 : 1; i < operands.Length; i++)
            if (StateOf(operands[i], i) is { } state)
                (effects ??= new()
                {
                    operands = operands,
                    states = new object[operands.Length],
                    changes = Changes.Count,
                }).states[i] = state;
        return effects;
    }

    static object StateOf(object operand, int position) => PSObject.Base(operand) switch
    {
        var value when position == 0 =>
            Values.IsCollection(value) ? Values.CountOf((IEnumerable)value) : null,
        PSReference { _value: PSVariable variable } => new[] { Place.ValueOf(variable) },
        Array array when Place.ListOf(array) is { } list => Sum(list),
        _ => null,
    };

    static int Sum(IList items)
    {
        var sum = new HashCode();
        for (int i = 0; i < items.Count; i++)
        {
            object item = items[i];
            sum.Add(item is string or decimal || item?.GetType().IsPrimitive == true
                ? item.GetHashCode() : item is ValueType ? 0 : RuntimeHelpers.GetHashCode(item));
            if (i == Window)
                i = Math.Max(i, items.Count - Window);
        }
        return sum.ToHashCode();
    }

    public void Record(Site site)
    {
        // If so, whatever changed a collection has said so itself.
        bool ranScript = changes != Changes.Count;
        for (int i = 0; i < operands.Length; i++)
        {
            if (states[i] is object[] held)
                RecordReference(site, (PSReference)PSObject.Base(operands[i]), held[0]);
            else if (states[i] != null && i == 0)
                RecordCollection(site, (int)StateOf(operands[0], 0) - (int)states[0]);
            else if (states[i] != null && !ranScript && !states[i].Equals(StateOf(operands[i], i)))
                RecordWhole(site, i);
        }
    }

    static void RecordReference(Site site, PSReference reference, object before)
    {
        var variable = (PSVariable)reference._value;
        object value = Place.ValueOf(variable);
        if (!ReferenceEquals(value, before) &&
            Place.Find(new VariablePath(variable.Name), out SessionStateScope scope) == variable)
            Changes.Record(Place.OfVariable(variable, scope), site.Statement, value);
    }

    void RecordCollection(Site site, int growth)
    {
        object owner = operands[0];
        Place At(object key) => Place.OfItem(owner, key, site.NameFor(owner));
        bool isTable = PSObject.Base(owner) is IDictionary;
        if (isTable && operands.Length == 3 && (growth == 1 || Is(site.Name, "set_Item")))
            Changes.Record(At(Converted(1)), site.Statement, Converted(2));
        else if (isTable && growth == -1 && Is(site.Name, "Remove"))
            Changes.RecordDeleted(At(Converted(1)), site.Statement);
        else if (growth == 1 && Is(site.Name, "Add") && Place.ListOf(owner) is { } list)
            Changes.Record(At(list.Count - 1), site.Statement, list[^1]);
        else if (growth != 0 || StartsWithAny(site.Name, Rearranging))
            RecordWhole(site, 0);
    }

    // A table's key or value, as it was passed. A scalar converts with none of the script's code.
    object Converted(int position) =>
        PSObject.Base(operands[0]).GetType().GenericTypeArguments is { Length: 2 } types &&
        types[position - 1] is var type && (type.IsPrimitive || type == typeof(string)) &&
        PSObject.Base(operands[position]) is IConvertible scalar and (string or ValueType)
            ? LanguagePrimitives.ConvertTo(scalar, type) : operands[position];

    void RecordWhole(Site site, int position) =>
        Changes.Record(Place.Of(site.NameFor(operands[position], position)), site.Statement,
            operands[position], Probe.Flags.InPlace);

    public static Effects Before(CommandParameterInternal[][] commands)
    {
        List<object> references = null;
        foreach (CommandParameterInternal[] words in commands)
            foreach (CommandParameterInternal word in words)
                if (PSObject.Base(word.ArgumentValue) is PSReference reference)
                    (references ??= new() { null }).Add(reference);
        return references == null ? null : Before(references.ToArray(), false);
    }
}
