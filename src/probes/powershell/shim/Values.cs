// Spells values as PowerShell would, from their storage alone: no property, enumerator or ToString
// of the program's is run.
static class Values
{
    // As in core/values.h.
    public const int MostItems = 12;
    const int MostNesting = 3, MostCharacters = 1000;
    const string Ellipsis = "\u2026", Masked = "<masked>";

    static readonly Type[] Collections =
    {
        typeof(ArrayList), typeof(Hashtable),
        typeof(System.Collections.Specialized.OrderedDictionary),
        typeof(List<>), typeof(Dictionary<,>), typeof(HashSet<>), typeof(Queue<>), typeof(Stack<>),
        typeof(Collection<>), typeof(PSBoundParametersDictionary),
    };

    public static void SpellSafely(object value, bool isSecret)
    {
        try
        {
            Spell(value, isSecret, 0);
        }
        catch (Exception)
        {
            // Another thread changed it meanwhile.
            Probe.Spell(Ellipsis);
        }
    }

    // For the name of a run.
    public static void SpellPlainly(object value)
    {
        if (TextOf(PSObject.Base(value)) is string text)
            Probe.Spell(Cut(text));
        else
            Spell(value, false, 0);
    }

    public static void SpellException(Exception fault)
    {
        Probe.Spell(fault.GetType().Name + ": ");
        string message = IsScripted(fault.GetType())
            ? (string)typeof(Exception).GetField("_message", Stored).GetValue(fault)
            : fault.Message;
        Probe.SpellMessage(Cut(message ?? ""));
    }

    // A key or field, whatever its case; or null.
    public static object Member(object value, string name) =>
        Members(value, everyField: true)?.FirstOrDefault(member =>
            string.Equals(member.Key as string, name, StringComparison.OrdinalIgnoreCase)).Value;

    static string Cut(string text) =>
        (text.Length > MostCharacters ? text[..MostCharacters] : text).Replace('\0', '\u2400');

    static string TextOf(object value) => value switch
    {
        string text => text,
        char letter => letter.ToString(),
        Uri address when value.GetType() == typeof(Uri) => address.OriginalString,
        FileInfo or DirectoryInfo => ((FileSystemInfo)value).FullName,
        _ => null,
    };

    static string ScalarOf(object value) => value switch
    {
        null => "$null",
        bool truth => truth ? "$true" : "$false",
        SwitchParameter flag => ScalarOf(flag.IsPresent),
        SecureString or PSCredential
            or System.Management.Automation.Runspaces.RunspaceConnectionInfo => Masked,
        DateTime or DateTimeOffset => ((IFormattable)value).ToString("s", null),
        Enum or Version or Guid or TimeSpan => value.ToString(),
        IFormattable number when value.GetType().IsPrimitive || value is decimal
            or System.Numerics.BigInteger =>
            number.ToString(null, System.Globalization.CultureInfo.InvariantCulture),
        ScriptBlock => $"{{{Ellipsis}}}",
        _ => null,
    };

    // Gives whether there is room for more.
    static bool Spell(object wrapped, bool isSecret, int depth)
    {
        object value = PSObject.Base(wrapped);
        if (isSecret)
        {
            Remember(wrapped, depth);
            return Probe.Spell(Masked);
        }
        if (TextOf(value) is string text)
            return Probe.SpellString(Cut(text));
        if (ScalarOf(value) is string scalar)
            return Probe.Spell(scalar);
        if (value is Exception or ErrorRecord)
        {
            SpellException(value as Exception ?? ((ErrorRecord)value).Exception);
            return true;
        }
        if (IsCollection(value) && value is not IDictionary)
            return SpellItems((IEnumerable)value, depth);
        string type = value is IDictionary && IsCollection(value) ? ""
            : value is PSObject ? "[pscustomobject]" : $"[{value.GetType().Name}]";
        IEnumerable<DictionaryEntry> members = Members(wrapped, everyField: false);
        return Probe.Spell(type) && (members == null || SpellMembers(members, depth));
    }

    static bool SpellItems(IEnumerable items, int depth)
    {
        Probe.Spell("@(");
        int count = 0;
        object previous = null;
        foreach (object item in items)
        {
            Probe.Spell(count > 0 ? ", " : "");
            if (count++ == MostItems || depth == MostNesting)
                return Probe.Spell(Ellipsis + ")");
            // As in @('-Password', $text).
            if (!Spell(item, NamesSecret(previous), depth + 1))
                return false;
            previous = PSObject.Base(item);
        }
        return Probe.Spell(")");
    }

    static bool SpellMembers(IEnumerable<DictionaryEntry> members, int depth)
    {
        Probe.Spell("@{");
        int count = 0;
        foreach (DictionaryEntry member in members)
        {
            Probe.Spell(count > 0 ? "; " : "");
            if (count++ == MostItems || depth == MostNesting)
                return Probe.Spell(Ellipsis + "}");
            string name = member.Key as string;
            if (name is { Length: > 0 and < 64 } &&
                name.All(c => char.IsLetterOrDigit(c) || c == '_'))
                Probe.SpellMessage(name);
            else
                Spell(member.Key, false, depth + 1);
            Probe.Spell("=");
            if (!Spell(member.Value, name != null && Probe.IsSecret(Cut(name)), depth + 1))
                return false;
        }
        return Probe.Spell("}");
    }

    static bool NamesSecret(object value) =>
        value is string { Length: < 64 } name && !name.Contains(' ') && Probe.IsSecret(name);

    static void Remember(object wrapped, int depth)
    {
        object value = PSObject.Base(wrapped);
        if (value is string text)
            Probe.RememberSecret(Cut(text));
        else if (depth < MostNesting && IsCollection(value) && value is not IDictionary)
            foreach (object item in ((IEnumerable)value).Cast<object>().Take(MostItems))
                Remember(item, depth + 1);
    }

    const BindingFlags Stored =
        BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;

    // A class of a script, or one from Add-Type.
    static bool IsScripted(Type type) => type.Assembly.IsDynamic || type.Assembly.Location == "";

    static bool IsCollection(object value)
    {
        Type type = value?.GetType();
        return value is Array || value is Hashtable && !IsScripted(type) || type != null &&
            Collections.Contains(type.IsGenericType ? type.GetGenericTypeDefinition() : type);
    }

    // Null for an object that shows none.
    static IEnumerable<DictionaryEntry> Members(object wrapped, bool everyField)
    {
        object value = PSObject.Base(wrapped);
        if (value == null)
            return null;
        if (value is IDictionary dictionary && IsCollection(value))
            return Entries(dictionary);
        // Base stops at a PSObject only if there is nothing under it.
        var custom = value as PSObject;
        Type type = value.GetType();
        string name =
            custom == null ? type.Name : custom._typeNames?.FirstOrDefault() ?? "PSCustomObject";
        string alias = custom == null ? type.FullName : "PSCustomObject";
        IEnumerable<DictionaryEntry> members = custom != null ? Notes(custom) : Fields(value);
        if (!everyField && Probe.ShowsField(name, alias, null))
            return members.Where(member => Probe.ShowsField(name, alias, (string)member.Key));
        return everyField || custom != null || IsScripted(type) ? members : null;
    }

    static IEnumerable<DictionaryEntry> Entries(IDictionary dictionary)
    {
        for (IDictionaryEnumerator at = dictionary.GetEnumerator(); at.MoveNext();)
            yield return at.Entry;
    }

    static IEnumerable<DictionaryEntry> Notes(PSObject custom) =>
        custom.InstanceMembers.Where(member => member.GetType() == typeof(PSNoteProperty))
            .Select(note => new DictionaryEntry(note.Name, note.Value));

    // A property's storage is named <Name>k__BackingField, or by custom _name.
    static IEnumerable<DictionaryEntry> Fields(object value)
    {
        for (Type type = value.GetType(); type != null; type = type.BaseType)
            foreach (FieldInfo field in type.GetFields(Stored | BindingFlags.DeclaredOnly))
                if (!field.Name.StartsWith("__", StringComparison.Ordinal))
                    yield return new(field.Name.Split('>')[0].TrimStart('<', '_'),
                        field.GetValue(value));
    }
}
