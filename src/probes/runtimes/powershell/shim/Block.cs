// A traced script, function, method or script block; or one of its named blocks or traps.
sealed class Block
{
    static readonly Dictionary<string, uint> Functions = new();
    // Whether each function's variables are recorded, by its body.
    static readonly ConditionalWeakTable<Ast, object> Verdicts = new();
    static readonly object SharedPipe = ((ConstantExpression)ExpressionCache.NullPipe).Value;
    [ThreadStatic] static bool threadIsNamed;
    [ThreadStatic] static (Source Source, FunctionContext Call) running;

    public Body Body;
    public readonly NamedBlockAst Part;
    public readonly uint Function;
    public readonly bool WantsVariables;

    readonly Source source;
    readonly Arguments arguments;
    readonly bool hasResult, isAnonymous;

    // `engineName` is PowerShell's own, such as "Get-Order<Process>".
    public Block(Source source, FunctionContext call, string engineName,
        TrapStatementAst trap = null)
    {
        this.source = source;
        IParameterMetadataProvider owner = call._scriptBlock._scriptBlockData.Ast;
        NamedBlockAst[] parts = owner.Body.FindAll(node => node is NamedBlockAst, false)
            .Cast<NamedBlockAst>().Where(part => part.Parent == owner.Body).ToArray();
        Part = parts.FirstOrDefault(part => engineName.EndsWith($"<{part.BlockKind}>",
            StringComparison.OrdinalIgnoreCase)) ?? parts[0];
        string plain = NameOf((Ast)owner, source, out string alias);
        string name = trap != null ? plain + "<trap>"
            : parts.Length > 1 ? $"{plain}<{Part.BlockKind}>" : plain;
        Ast start = trap ?? (parts.Length > 1 ? Part : (Ast)owner);
        arguments = trap == null ? new Arguments(owner) : null;
        hasResult = trap == null && !source.IsWholeFile((Ast)owner) && owner switch
        {
            FunctionMemberAst method => !method.IsConstructor && !method.IsReturnTypeVoid(),
            _ => owner is not CompilerGeneratedMemberFunctionAst,
        };

        int line = source.LineOf(start.Extent);
        string key = $"{name}\n{source.File}\n{line}\n{arguments?.List}";
        isAnonymous = alias == "<ScriptBlock>";
        alias = name == plain ? alias : plain;
        if (!Functions.TryGetValue(key, out Function))
            Functions[key] = Function = Probe.Define(name, alias, source.Module, source.File, line,
                source.IsOwn, arguments?.List);
        WantsVariables = source.HasLines && (InheritedVerdict(owner.Body) ??
            (Function & Probe.Arguments) != 0 && Probe.WantsVariables(name, alias, source.Module,
                source.File, line, source.IsOwn, arguments?.List));
        if (!isAnonymous && !source.IsWholeFile((Ast)owner))
            Verdicts.AddOrUpdate(owner.Body, WantsVariables);
    }

    // A script block goes with the function that it is written in.
    bool? InheritedVerdict(Ast body)
    {
        for (; isAnonymous && body != null; body = body.Parent)
            if (Verdicts.TryGetValue(body, out object verdict))
                return (bool)verdict;
        return null;
    }

    static string NameOf(Ast owner, Source source, out string alias)
    {
        (string type, string member) = owner switch
        {
            FunctionMemberAst method =>
                (((TypeDefinitionAst)method.Parent).Name,
                    method.IsConstructor ? "new" : method.Name),
            CompilerGeneratedMemberFunctionAst generated => (generated.Name,
                generated.Type == SpecialMemberFunctionType.StaticConstructor ? "<static>" : "new"),
            _ => (null, null),
        };
        string name = type != null ? $"{type}.{member}"
            : (owner as FunctionDefinitionAst ?? owner.Parent as FunctionDefinitionAst)?.Name
            ?? (source.IsWholeFile(owner) ? Path.GetFileName(source.File) : null);
        alias = name == null ? "<ScriptBlock>" : type != null ? $"[{type}]::{member}"
            : source.Module != null ? $"{source.Module}\\{name}" : null;
        return name ?? (owner.Parent == null ? source.Taker : TakerOf(owner.Parent)) + alias;
    }

    // The command, method, attribute, key or variable that a script block is given to; or null.
    public static string TakerOf(Ast literal)
    {
        Ast parent = literal.Parent;
        while (parent is CommandExpressionAst or PipelineAst or CommandParameterAst)
            (literal, parent) = (parent, parent.Parent);
        return parent switch
        {
            CommandAst command => command.GetCommandName(),
            InvokeMemberExpressionAst method when method.Expression != literal =>
                (method.Member as StringConstantExpressionAst)?.Value,
            AttributeAst attribute => attribute.TypeName.Name,
            HashtableAst table => (table.KeyValuePairs.FirstOrDefault(pair => pair.Item2 == literal)
                ?.Item1 as StringConstantExpressionAst)?.Value,
            AssignmentStatementAst { Left: VariableExpressionAst variable } =>
                "$" + variable.VariablePath.UserPath,
            _ => null,
        };
    }

    // Of the thread's innermost block, or 0.
    public static int Line => running.Source?.LineOf(running.Call.CurrentPosition) ?? 0;

    public static FunctionContext Call => running.Call;

    public static void Stand() => Probe.Stand(Line);

    public void Run(FunctionContext call)
    {
        Output output = Enter(call, out bool hasArguments);
        var caller = running;
        var callersChanges = Changes.Running;
        running = (source, call);
        Changes.Running = default;
        if (WantsVariables && (Probe.IsShown() || isAnonymous && callersChanges.IsOn))
            BeginChanges(call, hasArguments);
        Exception thrown = null;
        try
        {
            Body(call);
        }
        catch (Exception passing) when ((thrown = passing) == null)
        {
            // Never reached: the filter only looks.
        }
        finally
        {
            if (thrown == null)
                Errors.Report(call);
            if ((Function & Probe.Runs) != 0)
                arguments?.EndRun(call);
            if (thrown == null && output?.Total == 1)
                Changes.End(output.Result);
            Leave(call, output, thrown);
            running = caller;
            Changes.Running = callersChanges;
        }
    }

    void BeginChanges(FunctionContext call, bool hasArguments)
    {
        SessionStateScope scope = call._executionContext.EngineSessionState.CurrentScope;
        bool hasFrame = Probe.IsShown() && (!isAnonymous || scope.LocalsTuple == call._localsTuple);
        Changes.Begin(hasFrame ? scope : null,
            hasArguments ? arguments.Of(call) : Enumerable.Empty<(string, object)>());
    }

    Output Enter(FunctionContext call, out bool hasArguments)
    {
        if (!threadIsNamed)
        {
            threadIsNamed = true;
            Host.NameThread(call._executionContext);
        }
        uint entered = Function;
        if ((entered & Probe.Runs) != 0)
            entered = arguments?.NameRun(entered, call) ?? entered & ~Probe.Runs;
        hasArguments =
            (entered & Probe.Arguments) != 0 && Probe.WantsArguments(entered) && arguments != null;
        if (hasArguments)
            foreach ((string name, object value) in arguments.Of(call))
                Arguments.Record(name, value);
        bool wantsResult = Probe.Enter(entered, Line) && hasResult;
        return wantsResult && call._outputPipe != SharedPipe ? new Output(call._outputPipe) : null;
    }

    public static void Leave(FunctionContext call, Output output, Exception thrown)
    {
        output?.Detach();
        if (thrown != null && FaultBehind(thrown, call) is Exception fault)
        {
            Errors.MarkKnown(fault);
            Probe.Threw(Handles.Of(fault), Line);
        }
        else if (output != null)
        {
            Probe.Returned(Handles.Of(output.Result));
        }
        Handles.Release();
        Probe.Leave();
    }

    // Null for break, exit and the like. A pipeline is stopped by the error of one command in it.
    static Exception FaultBehind(Exception thrown, FunctionContext call)
    {
        if (thrown is PipelineStoppedException)
            thrown = call._executionContext.CurrentCommandProcessor?.CommandRuntime
                ?.PipelineProcessor?._firstTerminatingError?.SourceException ?? thrown;
        return thrown is FlowControlException ? null : Errors.Unwrapped(thrown);
    }
}

// The first objects that a call puts out, gathered as -OutVariable would.
sealed class Output : ArrayList
{
    // ITEMS_MOST, in values/bounds.h.
    const int Most = 12;

    readonly Pipe pipe;

    public int Total;

    public Output(Pipe pipe) => (this.pipe = pipe).AddVariableList(VariableStreamKind.Output, this);
    public void Detach() => pipe.RemoveVariableList(VariableStreamKind.Output, this);

    // pwsh shows an error by sending it down the same pipe.
    public override int Add(object value) =>
        value is not PSObject { WriteStream: WriteStreamType.Error } && ++Total <= Most
            ? base.Add(value) : -1;

    public object Result => Count == 0 ? null : Count == 1 ? this[0] : this;
}
