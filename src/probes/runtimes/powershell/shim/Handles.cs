// The probe walks collections, and masks what is secret in them, as it does for every language. It
// knows each object by a number, which lasts until the thread's next value. No exception may pass
// through it: one here means that another thread has changed the object.
static unsafe class Handles
{
    // As enum manner in exports.h.
    enum Manner { Value, Key, Plain, Thrown }

    [ThreadStatic] static List<object> objects;

    public static void Connect()
    {
        IntPtr* callbacks = stackalloc IntPtr[]
        {
            (IntPtr)(delegate* unmanaged<nint, int, int, void>)&Format,
            (IntPtr)(delegate* unmanaged<nint, byte*, int, int>)&StartOf,
            (IntPtr)(delegate* unmanaged<nint, IntPtr, IntPtr, void>)&Visit,
        };
        Probe.Values(callbacks);
    }

    public static nint Of(object value)
    {
        (objects ??= new()).Add(value);
        return objects.Count;
    }

    // So that the program's objects are not kept alive.
    public static void Release() => objects?.Clear();

    static object At(nint handle) => objects[(int)handle - 1];

    [UnmanagedCallersOnly]
    static void Format(nint handle, int depth, int manner)
    {
        try
        {
            object value = At(handle);
            string text = Values.TextOf(PSObject.Base(value));
            if ((Manner)manner == Manner.Thrown)
                Values.FormatException((Exception)value);
            else if ((Manner)manner == Manner.Plain && text != null)
                Probe.Format(Values.Cut(text));
            else if ((Manner)manner == Manner.Key && Values.IsWord(text))
                Probe.FormatMessage(text);
            else
                Values.Format(value, depth);
        }
        catch (Exception)
        {
            Probe.Format("\u2026");
        }
    }

    [UnmanagedCallersOnly]
    static int StartOf(nint handle, byte* room, int characters) =>
        PSObject.Base(At(handle)) is string text
            ? System.Text.Encoding.UTF8.GetBytes(text.AsSpan(0, Math.Min(text.Length, characters)),
                new Span<byte>(room, 4 * characters))
            : 0;

    [UnmanagedCallersOnly]
    static void Visit(nint handle, IntPtr function, IntPtr context)
    {
        var visitor = (delegate* unmanaged<nint*, nint, IntPtr, byte>)function;
        try
        {
            object value = At(handle);
            if (Values.ItemsOf(PSObject.Base(value)) is IEnumerable items)
            {
                foreach (object item in items)
                    if (visitor(null, Of(item), context) == 0)
                        return;
            }
            else if (Values.Members(value, everyField: false) is { } members)
            {
                foreach (DictionaryEntry member in members)
                {
                    nint key = Of(member.Key);
                    if (visitor(&key, Of(member.Value), context) == 0)
                        return;
                }
            }
        }
        catch (Exception)
        {
            // The rest are counted as left out.
        }
    }
}
