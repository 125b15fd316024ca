// --vars. Tells the probe of the changes that the running block makes. A scope is a frame, so
// `begin`, `process` and `end` share their variables. A script block that runs in its caller's
// scope, as ForEach-Object's does, has no frame: only $_ and $args are its own.
static class Changes
{
    // Whether the thread's innermost block has its changes recorded, and in which frame.
    [ThreadStatic] public static (bool IsOn, SessionStateScope Frame) Running;
    [ThreadStatic] public static long Count;

    public static bool AreWanted => Running.IsOn && Probe.WantsChanges();

    // Just after the block's call is entered.
    public static void Begin(SessionStateScope frame,
        IEnumerable<(string Name, object Value)> arguments)
    {
        Running = (true, frame);
        if (!AreWanted)
            return;
        if (frame != null)
            Mark(Probe.Kind.Frame, frame);
        foreach ((string name, object value) in arguments)
            Probe.ChangeToArgument(
                Describe(Place.OfVariable(name), 0, Probe.Flags.Argument, value), name);
    }

    public static void End(object result)
    {
        if (AreWanted && Identities.Of(result) != 0)
            Mark(Probe.Kind.Result, result);
    }

    static void Mark(Probe.Kind kind, object thing) =>
        Probe.Changed(new() { Kind = kind, Identity = Identities.Of(thing) }, "", null);

    static Probe.Change Describe(in Place place, uint statement, Probe.Flags flags, object value) =>
        new()
        {
            Kind = place.Kind,
            Flags = flags,
            Statement = statement,
            Owner = place.Kind == Probe.Kind.Local && place.Owner == Running.Frame ? 0
                : Identities.Of(place.Owner),
            Identity = Identities.Of(value),
        };

    public static void Record(in Place place, uint statement, object value,
        Probe.Flags flags = 0, bool isSecret = false)
    {
        Introduce(place, statement);
        Probe.Change change = Describe(place, statement, flags, value);
        change.Value = Handles.Of(value);
        change.IsSecret = isSecret || Place.IsSecret(place.Through) || FollowsOption(place) ? 1 : 0;
        Send(place, change);
    }

    public static void RecordDeleted(in Place place, uint statement)
    {
        Introduce(place, statement);
        Send(place, Describe(place, statement, 0, null));
    }

    static void Send(in Place place, Probe.Change change)
    {
        if (place.Name == null || place.Key != null)
            (change.Key, change.Holder) = (Handles.Of(place.Key), Handles.Of(place.Owner));
        Probe.Changed(change, place.Name, place.Through?.Extent.Text);
        Handles.Release();
        Count++;
    }

    // Says where an owner is kept, the first time that one is met inside another object.
    static void Introduce(in Place place, uint statement)
    {
        if (place.Through == null || !Identities.IsNew(place.Owner))
            return;
        Place outer = Place.Of(place.Through);
        if (outer.Owner != null)
            Record(outer, statement, place.Owner, Probe.Flags.Seen);
    }

    // In @('--password', $text), the secret is the item after its name.
    static bool FollowsOption(in Place place) =>
        place.Key is int index and > 0 && Place.ListOf(place.Owner) is { } list &&
        index <= list.Count && PSObject.Base(list[index - 1]) is string word &&
        Probe.IsSecretOption(Values.Cut(word));

    // So that it stays masked in whichever variable it is copied to.
    public static void Remember(object secret)
    {
        Probe.Remember(Handles.Of(secret));
        Handles.Release();
    }
}
