// Spells values as PowerShell would, from their storage alone: no property, enumerator or ToString
// of the program's is run.
static class Values
{
    const int MostCharacters = 1000;
    const string Masked = "<masked>";

    static readonly Type[] Collections =
    {
        typeof(ArrayList), typeof(Hashtable),
        typeof(System.Collections.Specialized.OrderedDictionary),
        typeof(List<>), typeof(Dictionary<,>), typeof(HashSet<>), typeof(Queue<>), typeof(Stack<>),
        typeof(Collection<>), typeof(PSBoundParametersDictionary), typeof(Output),
    };

    public static void FormatException(Exception fault)
    {
        Probe.Format(fault.GetType().Name + ": ");
        string message = IsScripted(fault.GetType())
            ? (string)typeof(Exception).GetField("_message", Stored).GetValue(fault)
            : fault.Message;
        Probe.FormatMessage(Cut(message ?? ""));
    }

    // A key or field, whatever its case; or null.
    public static object Member(object value, string name) =>
        Members(value, everyField: true)?.FirstOrDefault(member =>
            string.Equals(member.Key as string, name, StringComparison.OrdinalIgnoreCase)).Value;

    public static string Cut(string text) =>
        (text.Length > MostCharacters ? text[..MostCharacters] : text).Replace('\0', '\u2400');

    // Such a key needs no quotes.
    public static bool IsWord(string text) => text is { Length: > 0 and < 64 } &&
        text.All(letter => char.IsLetterOrDigit(letter) || letter == '_');

    public static string TextOf(object value) => value switch
    {
        string text => text,
        char letter => letter.ToString(),
        Uri address when value.GetType() == typeof(Uri) => address.OriginalString,
        FileInfo or DirectoryInfo => ((FileSystemInfo)value).FullName,
        System.Text.RegularExpressions.Regex when !IsScripted(value.GetType()) => value.ToString(),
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
        Enum or Version or SemanticVersion or Guid or TimeSpan => value.ToString(),
        IFormattable number when value.GetType().IsPrimitive || value is decimal
            or System.Numerics.BigInteger =>
            number.ToString(null, System.Globalization.CultureInfo.InvariantCulture),
        System.Net.IPAddress when !IsScripted(value.GetType()) => value.ToString(),
        Type type when !IsScripted(type.GetType()) => $"[type]'{NameOf(type)}'",
        ScriptBlock => "{\u2026}",
        _ => null,
    };

    static string NameOf(Type type) => type.Name.Split('`')[0];

    public static void Format(object wrapped, int depth)
    {
        object value = PSObject.Base(wrapped);
        if (TextOf(value) is string text)
            Probe.FormatString(Cut(text));
        else if (ScalarOf(value) is string scalar)
            Probe.Format(scalar);
        else if (value is Exception or ErrorRecord)
            FormatException(value as Exception ?? ((ErrorRecord)value).Exception);
        else if (ItemsOf(value) is IEnumerable items)
            Probe.FormatList(Handles.Of(value), CountOf(items), depth);
        else if (value is IDictionary map && IsCollection(value))
            Probe.FormatMap(Handles.Of(value), map.Count, depth);
        else
            FormatObject(wrapped, value, depth);
    }

    static void FormatObject(object wrapped, object value, int depth)
    {
        Probe.Format(value is PSObject ? "[pscustomobject]" : $"[{NameOf(value.GetType())}]");
        if (Members(wrapped, everyField: false) is { } members)
            Probe.FormatMap(Handles.Of(wrapped), members.Count(), depth);
    }

    // Null for anything but a list or set.
    public static IEnumerable ItemsOf(object value) =>
        IsCollection(value) && value is not IDictionary ? (IEnumerable)value : null;

    // A HashSet has no interface that gives it without its type.
    public static int CountOf(IEnumerable items) =>
        (items as Output)?.Total ?? (items as ICollection)?.Count
        ?? (int)items.GetType().GetProperty("Count").GetValue(items);

    const BindingFlags Stored =
        BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;

    // A class of a script, or one from Add-Type.
    static bool IsScripted(Type type) => type.Assembly.IsDynamic || type.Assembly.Location == "";

    public static bool IsCollection(object value)
    {
        Type type = value?.GetType();
        return value is Array || value is Hashtable && !IsScripted(type) || type != null &&
            Collections.Contains(type.IsGenericType ? type.GetGenericTypeDefinition() : type);
    }

    // Null for an object that shows none.
    public static IEnumerable<DictionaryEntry> Members(object wrapped, bool everyField)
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
