// Numbers for objects and scopes, which are never given twice. The table keeps none of them alive.
static class Identities
{
    static readonly ConditionalWeakTable<object, object> Numbers = new();
    static long last;

    // 0 for a value that has no parts that could change.
    public static long Of(object wrapped) => Thing(wrapped) is { } thing
        ? (long)Numbers.GetValue(thing, _ => System.Threading.Interlocked.Increment(ref last)) : 0;

    // Whether it is yet to get its number.
    public static bool IsNew(object wrapped) =>
        Thing(wrapped) is { } thing && !Numbers.TryGetValue(thing, out _);

    // All empty arrays of a type may be one.
    static object Thing(object wrapped) =>
        PSObject.Base(wrapped) is { } value and not (string or ValueType or Array { Length: 0 })
            ? value : null;
}
