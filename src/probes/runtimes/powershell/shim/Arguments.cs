// The parameters of a block, and their values as a call begins.
sealed unsafe class Arguments
{
    [ThreadStatic] static (Arguments Arguments, FunctionContext Call) naming;

    readonly ParameterAst[] parameters;
    readonly string[] names;
    readonly bool isMethod;

    public readonly string List;

    public Arguments(IParameterMetadataProvider owner)
    {
        parameters = owner.Parameters?.ToArray() ?? Array.Empty<ParameterAst>();
        names = Array.ConvertAll(parameters, parameter => parameter.Name.VariablePath.UserPath);
        isMethod = owner is FunctionMemberAst { IsStatic: false, IsConstructor: false };
        List = string.Join(", ", names);
    }

    // Those that were bound or have a default, and whatever else came by position or by the pipe.
    public IEnumerable<(string Name, object Value)> Of(FunctionContext call)
    {
        MutableTuple locals = call._localsTuple;
        var bound = locals.GetAutomaticVariable(AutomaticVariable.PSBoundParameters) as IDictionary;
        if (isMethod)
            yield return ("this", locals.GetAutomaticVariable(AutomaticVariable.This));
        for (int i = 0; i < names.Length; i++)
            if (bound == null || bound.Contains(names[i]) || parameters[i].DefaultValue != null)
                yield return (names[i], ValueOf(call, names[i]));
        if (names.Length == 0 && locals.IsValueSet((int)AutomaticVariable.Underbar))
            yield return ("_", locals.GetAutomaticVariable(AutomaticVariable.Underbar));
        if (locals.GetAutomaticVariable(AutomaticVariable.Args) is object[] { Length: > 0 } rest)
            yield return ("args", rest);
    }

    public static void Record(string name, object value)
    {
        Probe.Argument(name, Handles.Of(value));
        Handles.Release();
    }

    static object ValueOf(FunctionContext call, string name) =>
        call._executionContext.EngineSessionState.CurrentScope
            .TryGetVariable(name, CommandOrigin.Internal, false, out PSVariable variable)
            ? Place.ValueOf(variable) : null;

    // A block with no parameters has $_ to be named by.
    string[] RunNames => names.Length > 0 ? names : new[] { "_" };

    public uint NameRun(uint function, FunctionContext call)
    {
        naming = (this, call);
        function = Probe.NameRun(function, RunNames.Length, RunNames, &Look);
        naming = default;
        Handles.Release();
        return function;
    }

    // As the root of a run returns.
    public void EndRun(FunctionContext call)
    {
        naming = (this, call);
        Probe.EndRun(RunNames.Length, RunNames, &Look);
        naming = default;
    }

    [UnmanagedCallersOnly]
    static nint Look(int argument, IntPtr* fields, int count)
    {
        try
        {
            object value =
                ValueOf(naming.Call, argument < 0 ? "this" : naming.Arguments.RunNames[argument]);
            for (int i = 0; i < count; i++)
            {
                string field = Marshal.PtrToStringUTF8(fields[i]);
                value = field == "__true__" && PSObject.Base(value) is true ? value
                    : Values.Member(value, field);
            }
            return value != null ? Handles.Of(value) : 0;
        }
        catch (Exception)
        {
            // Another thread changed the value. No exception may pass through the probe.
            return 0;
        }
    }
}
