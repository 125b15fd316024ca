// PowerShell compiles each block of a script to an expression tree, and interprets that until it
// has run often. Every tree begins by telling the debugger of its call. This instruction takes the
// place of that one, so it sees the first run of every block in every runspace, and puts a Block
// in its place for good. The debugger stays off, so code keeps its optimisations.
sealed class FirstRun : CallInstruction
{
    static readonly object Gate = new();

    readonly CallInstruction plain = Create(CachedReflectionInfo.Debugger_EnterScriptFunction);

    public static void Install()
    {
        var instruction = new FirstRun();
        s_cache[instruction.Info] = instruction;
    }

    public override MethodInfo Info => plain.Info;
    public override int ArgumentCount => plain.ArgumentCount;

    public override int Run(InterpretedFrame frame)
    {
        var call = (FunctionContext)frame.Peek();
        Instruction[] instructions = frame.Interpreter.Instructions.Instructions;
        Body replacement = TryReplace(call, frame.Interpreter);
        if (replacement == null)
            return (instructions[frame.InstructionIndex] = plain).Run(frame);
        try
        {
            replacement(call);
        }
        finally
        {
            // What is left of this run is its `finally`, which takes a call off the stack.
            call._executionContext.Debugger._callStack.Add(new() { FunctionContext = call });
        }
        return instructions.Length;
    }

    // Null leaves the block as it is.
    static Body TryReplace(FunctionContext call, Interpreter interpreter)
    {
        try
        {
            lock (Gate)
                return Replace(call, interpreter);
        }
        catch (Exception fault)
        {
            Probe.Notice("PowerShell blocks that could not be traced",
                $"{call._functionName}: {fault.Message}");
            return null;
        }
    }

    static Body Replace(FunctionContext call, Interpreter interpreter)
    {
        Source source = Source.Of(call);
        if (source == null)
            return null;
        if (!Policy.Allows(call))
        {
            Policy.Report(call);
            return null;
        }
        LightLambda lambda = Bodies(call._scriptBlock._scriptBlockData)
            .Select(body => body?.Target).OfType<LightLambda>()
            .First(candidate => candidate._interpreter == interpreter);
        if (lambda._compiled == null)
        {
            Probe.Charge();
            Host.Watch(call._executionContext);
            var tree = (Expression<Body>)lambda._delegateCreator._lambda;
            var block = new Block(source, call, tree.Name);
            var rewriter = new Rewriter(source, block, call, block.Part);
            block.Body = Compiler.CompileTree(rewriter.Rewrite(tree),
                interpreter._compilationThreshold == int.MaxValue
                    ? CompileInterpretChoice.NeverCompile : CompileInterpretChoice.CompileOnDemand);
            lambda._compiled = new Body(block.Run);
        }
        return (Body)lambda._compiled;
    }

    // Which blocks there are depends on the version.
    static readonly PropertyInfo[] BodyProperties = typeof(CompiledScriptBlockData)
        .GetProperties(BindingFlags.Instance | BindingFlags.NonPublic)
        .Where(property => property.PropertyType == typeof(Body)).ToArray();

    static IEnumerable<Body> Bodies(CompiledScriptBlockData data) =>
        BodyProperties.Select(property => (Body)property.GetValue(data));
}

// A restricted language mode forbids looking into the engine, and so no such code is traced.
static class Policy
{
    public static bool Allows(FunctionContext call) =>
        call._executionContext.LanguageMode == PSLanguageMode.FullLanguage;

    public static void Report(FunctionContext call) => Probe.Notice(
        "PowerShell blocks not traced, since policy forbids it in " +
        $"{call._executionContext.LanguageMode} mode", call._file ?? call._functionName);
}
