// Copies a block's expression tree, with a hit before each statement whose lines are recorded,
// a Pipeline around each pipeline, and with --vars a report after each store.
sealed class Rewriter : DynamicExpressionVisitor
{
    static readonly MethodInfo CheckMethod = typeof(Errors).GetMethod(nameof(Errors.Check));
    static readonly MethodInfo EnterMethod = typeof(Rewriter).GetMethod(nameof(Enter));
    static readonly MethodInfo HitMethod = typeof(Rewriter).GetMethod(nameof(Hit));
    static readonly MethodInfo StandMethod = typeof(Rewriter).GetMethod(nameof(Stand));
    static readonly MethodInfo PipelineMethod = typeof(Pipeline).GetMethod(nameof(Pipeline.Invoke));

    readonly Source source;
    readonly Block block;
    readonly FunctionContext call;
    readonly Ast scope;
    readonly Queue<ReadOnlyCollection<TrapStatementAst>> traps;
    readonly HashSet<IScriptExtent> marked = new();
    // The offsets of the calls of .NET methods, in order.
    readonly List<int> methodCalls;
    readonly Stores stores;
    IScriptExtent lastMark;

    // `scope` is a named block, or the body of a trap.
    public Rewriter(Source source, Block block, FunctionContext call, Ast scope)
    {
        (this.source, this.block, this.call, this.scope) = (source, block, call, scope);
        traps = new(scope.FindAll(node => TrapsOf(node) != null && ScopeOf(node) == scope, false)
            .Select(TrapsOf));
        methodCalls = scope.FindAll(node => node is InvokeMemberExpressionAst, false)
            .Select(node => node.Extent.StartOffset).Order().ToList();
        stores = block.WantsVariables ? new Stores(source, call._localsTuple, scope) : null;
    }

    public static void Enter(ScriptDebugger debugger, FunctionContext call) =>
        debugger.EnterScriptFunction(call);

    public static void Hit(uint statement) => Probe.Hit(statement);

    public static void Stand(int line) => Probe.Stand(line);

    public Expression<Body> Rewrite(Expression<Body> tree)
    {
        // The very first statement of a script has no mark of its own.
        IScriptExtent first = lastMark = call._sequencePoints[0];
        Expression body = Visit(tree.Body);
        if (ScopeOf(scope.Find(node => node.Extent == first, false)) == scope)
            body = WithHit(first, body);
        return tree.Update(body, tree.Parameters);
    }

    static ReadOnlyCollection<TrapStatementAst> TrapsOf(Ast node) => node switch
    {
        NamedBlockAst { Statements.Count: > 0 } block => block.Traps,
        StatementBlockAst { Statements.Count: > 0 } block => block.Traps,
        _ => null,
    };

    static Ast ScopeOf(Ast node)
    {
        while (node is not (null or NamedBlockAst) && node.Parent is not TrapStatementAst)
            node = node.Parent;
        return node;
    }

    bool CallsMethod(IScriptExtent extent)
    {
        int found = methodCalls.BinarySearch(extent.StartOffset), next = found < 0 ? ~found : found;
        return next < methodCalls.Count && methodCalls[next] < extent.EndOffset;
    }

    // A hit is only at a statement's first mark: some are marked again as they go on.
    Expression WithHit(IScriptExtent extent, Expression next)
    {
        if (CallsMethod(extent))
            next = Expression.Block(
                Expression.Call(StandMethod, Expression.Constant(source.LineOf(extent))), next);
        uint number = marked.Add(extent) ? source.NumberOf(extent) : 0;
        return number == 0 ? next
            : Expression.Block(Expression.Call(HitMethod, Expression.Constant(number)), next);
    }

    protected override Expression VisitMethodCall(MethodCallExpression node)
    {
        if (node.Method == CachedReflectionInfo.FunctionContext_PushTrapHandlers)
            return node.Update(node.Object, node.Arguments.Select(argument =>
                argument is ConstantExpression { Value: Body[] handlers }
                    ? Expression.Constant(TraceTraps(handlers)) : argument));
        if (node.Method == CachedReflectionInfo.PipelineOps_InvokePipeline)
            return Expression.Call(
                Expression.Constant(new Pipeline(block, stores?.SiteAt(lastMark))), PipelineMethod,
                Visit(node.Arguments));
        if (node.Method == CachedReflectionInfo.ExceptionHandlingOps_CheckActionPreference)
            return Expression.Call(CheckMethod, Visit(node.Arguments));
        // The engine's own method would be taken for a first run again.
        if (node.Method == CachedReflectionInfo.Debugger_EnterScriptFunction)
            return Expression.Call(EnterMethod, node.Object, node.Arguments[0]);
        return WithReport(lastMark, base.VisitMethodCall(node));
    }

    protected override Expression VisitBinary(BinaryExpression node) =>
        WithReport(lastMark, base.VisitBinary(node));

    protected override Expression VisitDynamic(DynamicExpression node) =>
        WithReport(lastMark, base.VisitDynamic(node));

    // The mark is the one from before its operands, which may have their own.
    Expression WithReport(IScriptExtent mark, Expression node) =>
        stores?.Report(node, mark) ?? node;

    protected override Expression VisitExtension(Expression node)
    {
        if (node is UpdatePositionExpr position)
            return WithHit(lastMark = position._extent, position);
        if (node is EnterLoopExpression entry)
            return new EnterLoopExpression { LoopStatementCount = entry.LoopStatementCount };
        if (node is not PowerShellLoopExpression loop)
            return node;
        // A loop is compiled by itself once it is hot, which its entry must be able to find.
        Expression[] steps = loop._exprs.Select(step => Visit(step)).ToArray();
        var copy = new PowerShellLoopExpression(steps);
        foreach (EnterLoopExpression step in steps.OfType<EnterLoopExpression>())
            step.Loop = copy;
        return copy;
    }

    // Traps are compiled at once and their trees dropped, so they are built again from the source.
    // The tree has them in the source's order, except that a switch's default clause comes last.
    Body[] TraceTraps(Body[] handlers)
    {
        ReadOnlyCollection<TrapStatementAst> statements = traps.Dequeue();
        if (statements.Count != handlers.Length || IsInDefaultClause(statements[0]))
            throw new NotSupportedException("its traps cannot be told apart");
        return statements.Select(TraceTrap).ToArray();
    }

    bool IsInDefaultClause(Ast node)
    {
        for (; node != scope; node = node.Parent)
            if (node.Parent is SwitchStatementAst choice && choice.Default == node &&
                choice.Clauses.Any(clause =>
                    clause.Item2.Extent.StartOffset > node.Extent.StartOffset))
                return true;
        return false;
    }

    Body TraceTrap(TrapStatementAst trap)
    {
        var points = call._sequencePoints.ToList();
        var indexes = new Dictionary<IScriptExtent, int>();
        for (int i = 0; i < points.Count; i++)
            indexes[points[i]] = i;
        Type locals = VariableAnalysis.AnalyzeTrap(trap).Item1;
        var compiler = new Compiler(points, indexes) { _compilingTrap = true };
        compiler.LocalVariablesTupleType = locals;
        compiler.LocalVariablesParameter = Expression.Variable(locals, "locals");
        string name = call._functionName + "<trap>" +
            (trap.TrapType == null ? "" : $"<{trap.TrapType.TypeName.Name}>");
        Expression<Body> tree =
            compiler.CompileSingleLambda(trap.Body.Statements, trap.Body.Traps, name, null,
                null, null);
        var handler = new Block(source, call, name, trap);
        handler.Body = new Rewriter(source, handler, call, trap.Body).Rewrite(tree).Compile();
        return handler.Run;
    }
}
