// The text that a block was parsed from: a file, or a string.
sealed class Source
{
    static readonly ConditionalWeakTable<Ast, Source> ByRoot = new();
    static readonly Dictionary<(string, string), Source> Files = new();
    // -Parallel and thread jobs parse a script block's text anew, which loses its place.
    static readonly Dictionary<string, Source> Literals = new();
    // What pwsh itself runs between commands.
    static readonly string[] HostQuestions = { "$global:?", "prompt", "PSConsoleHostReadLine" };

    public static readonly string Home =
        Path.GetDirectoryName(typeof(PSObject).Assembly.Location) + "/";

    public string File, Module;
    public bool IsOwn = true;
    // For a script block that was parsed anew: see Block.TakerOf.
    public string Taker;

    // Where the text begins in its file.
    int offset, linesBefore;
    Dictionary<(int, int), uint> numbers;

    // Null for the engine's own scripts, such as those that format output, and for manifests.
    public static Source Of(FunctionContext call)
    {
        CompiledScriptBlockData data = call._scriptBlock._scriptBlockData;
        Ast root = data.Ast.Body;
        // The bodies that the compiler makes for a class have no parent.
        if (data.Ast is CompilerGeneratedMemberFunctionAst generated)
            return OfFile(generated.DefiningType.Extent, null, call) ?? new Source();
        while (root.Parent != null)
            root = root.Parent;
        if (!ByRoot.TryGetValue(root, out Source source))
            ByRoot.Add(root, source = !string.IsNullOrEmpty(root.Extent.File)
                ? OfFile(root.Extent, root, call)
                : data._isProductCode == true || HostQuestions.Contains(root.Extent.Text) ? null
                : Literals.GetValueOrDefault(root.Extent.Text) ?? new Source());
        return source;
    }

    static Source OfFile(IScriptExtent extent, Ast root, FunctionContext call)
    {
        string file = extent.File, text = extent.StartScriptPosition.GetFullScript();
        if (string.IsNullOrEmpty(file) || file.EndsWith("d1", StringComparison.OrdinalIgnoreCase))
            return null;
        if (Files.TryGetValue((file, text), out Source source))
            return source;
        Probe.Charge();
        string module = ModuleOf(file, call._executionContext.EngineSessionState.Module);
        Files[(file, text)] = source = new Source
        {
            File = file,
            Module = module,
            IsOwn = !file.StartsWith(Home, StringComparison.Ordinal) &&
                !file.Contains("/powershell/Modules/") && module != "Pester",
        };
        if (root != null)
            source.Read(root, text, Policy.Allows(call));
        return source;
    }

    // By where the file is: a framework may run its own files in a test's scope, or the reverse.
    static string ModuleOf(string file, PSModuleInfo running)
    {
        for (DirectoryInfo home = new FileInfo(file).Directory; home?.Parent != null;
            home = home.Parent)
        {
            string name = Version.TryParse(home.Name, out _) ? home.Parent.Name : home.Name;
            if (System.IO.File.Exists($"{home.FullName}/{name}.psd1"))
                return name;
        }
        return file.EndsWith(".psm1", StringComparison.OrdinalIgnoreCase)
            ? Path.GetFileNameWithoutExtension(file)
            : running?.ModuleBase is { Length: > 0 } directory &&
                file.StartsWith(directory + "/", StringComparison.Ordinal) ? running.Name : null;
    }

    void Read(Ast root, string text, bool isAllowed)
    {
        if (isAllowed && Probe.WantsLines(File, Module, IsOwn))
            Announce(root, text);
        foreach (Ast literal in root.FindAll(node => node is ScriptBlockExpressionAst, true))
        {
            var inner = (Source)MemberwiseClone();
            inner.Taker = Block.TakerOf(literal);
            inner.offset = literal.Extent.StartOffset + 1;
            inner.linesBefore = literal.Extent.StartLineNumber - 1;
            string inside = text[inner.offset..(literal.Extent.EndOffset - 1)];
            if (!Literals.TryAdd(inside, inner) && FollowsParallel(literal))
                Literals[inside] = inner;
        }
    }

    static bool FollowsParallel(Ast literal) =>
        literal.Parent is CommandAst command && command.CommandElements.Any(word =>
            "Parallel".Equals((word as CommandParameterAst)?.ParameterName,
                StringComparison.OrdinalIgnoreCase));

    void Announce(Ast root, string text)
    {
        IScriptExtent[] statements =
            root.FindAll(IsStatement, true).Select(node => node.Extent).ToArray();
        int[] places = statements
            .SelectMany(extent =>
                new[] { extent.StartLineNumber, extent.StartColumnNumber }).ToArray();
        uint number = Probe.Source(File, text, places, statements.Length);
        numbers = new();
        foreach (IScriptExtent extent in statements)
            numbers[(extent.StartOffset, extent.EndOffset)] = number++;
    }

    public bool HasLines => numbers != null;

    public bool IsWholeFile(Ast node) =>
        File != null && offset == 0 && node is ScriptBlockAst { Parent: null };

    public int LineOf(IScriptExtent extent) =>
        File == null ? 0 : linesBefore + extent.StartLineNumber;

    // 0 if hits are not recorded there.
    public uint NumberOf(IScriptExtent extent) =>
        numbers?.GetValueOrDefault((offset + extent.StartOffset, offset + extent.EndOffset)) ?? 0;

    // What a reader takes for a statement, of the places that the compiler marks. A function that
    // never runs is never compiled, so this goes by the syntax alone.
    static bool IsStatement(Ast node) => IsCompiled(node) && node switch
    {
        PipelineAst pipeline => pipeline.Parent switch
        {
            NamedBlockAst or IfStatementAst or PipelineChainAst or ReturnStatementAst => true,
            StatementBlockAst block => !IsOneValue(block),
            _ => pipeline.Parent is LabeledStatementAst,
        },
        VariableExpressionAst => (node.Parent as ForEachStatementAst)?.Variable == node,
        ReturnStatementAst returning => returning.Pipeline == null,
        _ => node is AssignmentStatementAst or BreakStatementAst or ContinueStatementAst
            or ExitStatementAst or ThrowStatementAst,
    };

    // As in "$($order.Id)" or @(Get-Order).
    static bool IsOneValue(StatementBlockAst block) =>
        block.Parent is SubExpressionAst or ArrayExpressionAst && block.Statements.Count == 1;

    // Default values and attributes are worked out apart from the block.
    static bool IsCompiled(Ast node)
    {
        while (node is not (null or NamedBlockAst or ParameterAst or AttributeBaseAst or MemberAst))
            node = node.Parent;
        return node is NamedBlockAst or PropertyMemberAst;
    }
}
