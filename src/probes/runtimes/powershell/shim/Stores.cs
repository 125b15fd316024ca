// --vars. Puts a report after each operation of a block's tree that may change something. It is
// given the operands that the operation had, so no key is worked out twice and no value is held
// between statements. The tree has no source, so what a statement calls an operand is looked for
// in the syntax around the last mark.
sealed class Stores
{
    // Nested tuples have so many slots each.
    const int TupleSize = 128;

    readonly Source source;
    readonly MutableTuple locals;
    readonly Dictionary<IScriptExtent, Ast> byExtent = new();
    // What is assigned to, and the calls of methods.
    readonly List<ExpressionAst> operations = new();

    public Stores(Source source, MutableTuple locals, Ast scope)
    {
        (this.source, this.locals) = (source, locals);
        foreach (Ast node in scope.FindAll(_ => true, false))
        {
            byExtent.TryAdd(node.Extent, node);
            if (node is InvokeMemberExpressionAst || IsTarget(node))
                operations.Add((ExpressionAst)node);
        }
    }

    static bool IsTarget(Ast node) => node is ExpressionAst && node.Parent switch
    {
        AssignmentStatementAst assignment => assignment.Left == node,
        ForEachStatementAst loop => loop.Variable == node,
        UnaryExpressionAst unary => unary.TokenKind is TokenKind.PlusPlus or TokenKind.MinusMinus
            or TokenKind.PostfixPlusPlus or TokenKind.PostfixMinusMinus,
        ArrayLiteralAst or AttributedExpressionAst => IsTarget(node.Parent),
        CommandExpressionAst { Parent.Parent: ParenExpressionAst around } => IsTarget(around),
        _ => false,
    };

    // The value of an assignment may have marks of its own, so the search goes outwards.
    ExpressionAst[] Around(IScriptExtent mark, Func<ExpressionAst, bool> matches)
    {
        for (Ast node = mark == null ? null : byExtent.GetValueOrDefault(mark);
            node is not (null or ScriptBlockAst); node = node.Parent)
        {
            (int start, int end) = (node.Extent.StartOffset, node.Extent.EndOffset);
            ExpressionAst[] found = operations.Where(each => each.Extent.StartOffset >= start &&
                each.Extent.EndOffset <= end && matches(each)).ToArray();
            if (found.Length > 0)
                return found;
        }
        return Array.Empty<ExpressionAst>();
    }

    uint StatementOf(Ast node, IScriptExtent mark)
    {
        for (node ??= mark == null ? null : byExtent.GetValueOrDefault(mark); node != null;
            node = node.Parent)
            if (source.NumberOf(node.Extent) is > 0 and uint number)
                return number;
        return mark == null ? 0 : source.NumberOf(mark);
    }

    public Site SiteAt(IScriptExtent mark) =>
        new(StatementOf(null, mark), null, Array.Empty<ExpressionAst>());

    Site SiteAt(IScriptExtent mark, string name, Func<ExpressionAst, bool> matches)
    {
        ExpressionAst[] found = Around(mark, matches);
        return new(StatementOf(found.FirstOrDefault(), mark), name, found);
    }

    // Null for the engine's own, such as $foreach. It also sets $_, for `switch` and `catch`.
    Site SiteOfVariable(IScriptExtent mark, string name)
    {
        Site site = SiteAt(mark, name, node => node is VariableExpressionAst variable &&
            variable.VariablePath.UnqualifiedPath.Equals(name, StringComparison.OrdinalIgnoreCase));
        return name == "_" || site.IsWritten &&
            !name.Equals("null", StringComparison.OrdinalIgnoreCase) ? site : null;
    }

    // -1 for anything but a slot of the locals.
    static int SlotOf(Expression node) => node switch
    {
        ParameterExpression when node.Type.IsSubclassOf(typeof(MutableTuple)) => 0,
        MemberExpression { Member.Name: var name } item when name.StartsWith("Item") &&
            SlotOf(item.Expression) is >= 0 and int outer =>
            outer * TupleSize + int.Parse(name[4..]),
        _ => -1,
    };

    public Expression Report(Expression node, IScriptExtent mark) => node switch
    {
        BinaryExpression binary => ReportBinary(binary, mark),
        MethodCallExpression call => ReportCall(call, mark),
        DynamicExpression dynamic => ReportDynamic(dynamic, mark),
        _ => node,
    };

    Expression ReportBinary(BinaryExpression node, IScriptExtent mark) =>
        node is { NodeType: ExpressionType.Assign, Left: MemberExpression } &&
        SlotOf(node.Left) is >= 0 and int slot && Place.NameOfSlot(locals, slot) is { } name &&
        SiteOfVariable(mark, name) is { } site
            ? Then(node, result => Call(site, nameof(Site.SlotSet), result)) : node;

    Expression ReportCall(MethodCallExpression node, IScriptExtent mark)
    {
        if (node.Method == CachedReflectionInfo.ParserOps_MatchOperator ||
            node.Method == CachedReflectionInfo.SwitchOps_ConditionSatisfiedRegex)
            return Then(node, _ => Call(SiteAt(mark), nameof(Site.Matched)));
        return node.Method == CachedReflectionInfo.VariableOps_SetVariableValue &&
            node.Arguments[0] is ConstantExpression { Value: VariablePath path } &&
            SiteOfVariable(mark, path.UnqualifiedPath) is { } site
            ? Then(node, _ => Call(site, nameof(Site.VariableSet),
                Expression.Constant(path.IsUnscopedVariable ? path.CloneAndSetLocal() : path)))
            : node;
    }

    Expression ReportDynamic(DynamicExpression node, IScriptExtent mark) => node.Binder switch
    {
        PSSetMemberBinder { Name: var name } => Stored(node, nameof(Site.MemberSet),
            SiteAt(mark, name, each => each is not InvokeMemberExpressionAst && Names(each, name))),
        PSSetDynamicMemberBinder => Stored(node, nameof(Site.MemberSet), SiteAt(mark, null, each =>
            each is MemberExpressionAst { Member: not StringConstantExpressionAst }
                and not InvokeMemberExpressionAst)),
        PSSetIndexBinder => Stored(node, nameof(Site.ItemSet),
            SiteAt(mark, null, each => each is IndexExpressionAst)),
        PSInvokeMemberBinder { Name: var name } when node.Arguments.Count > 1 ||
            Effects.MayChange(name) => Invoked(node,
            SiteAt(mark, name, each => each is InvokeMemberExpressionAst && Names(each, name))),
        PSGetMemberBinder { Name: var name } when Probe.IsSecret(name) => Remembered(node),
        PSGetIndexBinder when node.Arguments[^1] is ConstantExpression { Value: string key } &&
            Probe.IsSecret(key) => Remembered(node),
        _ => node,
    };

    static bool Names(ExpressionAst node, string name) =>
        node is MemberExpressionAst { Member: StringConstantExpressionAst member } &&
        member.Value.Equals(name, StringComparison.OrdinalIgnoreCase);

    static Expression Remembered(Expression node) => Then(node, result => Expression.Call(
        typeof(Changes).GetMethod(nameof(Changes.Remember)), Boxed(result)));

    static Expression Stored(DynamicExpression node, string report, Site site) =>
        WithOperands(node, (operation, operands) =>
            Then(operation, result => Call(site, report, operands, result)));

    static Expression Invoked(DynamicExpression node, Site site) =>
        WithOperands(node, (operation, operands) =>
        {
            ParameterExpression before = Expression.Variable(typeof(Effects));
            return Expression.Block(new[] { before },
                Expression.Assign(before, Call(site, nameof(Site.Invoking), operands)),
                Then(operation, _ => Call(site, nameof(Site.Invoked), before)));
        });

    // `use` gets the operation, and an array of its operands, each of which is worked out once.
    static Expression WithOperands(DynamicExpression node,
        Func<Expression, Expression, Expression> use)
    {
        ParameterExpression[] operands =
            node.Arguments.Select(operand => Expression.Variable(operand.Type)).ToArray();
        return Expression.Block(operands,
            operands.Zip(node.Arguments, Expression.Assign).Append(use(node.Update(operands),
                Expression.NewArrayInit(typeof(object), operands.Select(Boxed)))));
    }

    static Expression Then(Expression node, Func<Expression, Expression> report)
    {
        ParameterExpression result = Expression.Variable(node.Type);
        return Expression.Block(new[] { result }, Expression.Assign(result, node),
            report(result), result);
    }

    static Expression Call(Site site, string name, params Expression[] operands) =>
        Expression.Call(Expression.Constant(site), typeof(Site).GetMethod(name),
            operands.Select(Boxed));

    static Expression Boxed(Expression value) =>
        value.Type.IsValueType ? Expression.Convert(value, typeof(object)) : value;
}
