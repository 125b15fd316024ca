// --vars. One operation of a statement, which reports here each time that it has run.
sealed class Site
{
    static readonly VariablePath Matches = new("local:Matches");

    // What it may be in the source. There are several in `$a[0], $b[0] = 1, 2`.
    readonly ExpressionAst[] candidates;
    readonly bool takesSecret, mayChangeOwner;

    public readonly uint Statement;
    // Of the variable, member or method, if it is fixed.
    public readonly string Name;

    public Site(uint statement, string name, ExpressionAst[] candidates)
    {
        (Statement, Name, this.candidates) = (statement, name, candidates);
        takesSecret = candidates.Any(target => ValueGiven(target)?.Find(Reveals, false) != null);
        mayChangeOwner = name != null && Effects.MayChange(name);
    }

    public bool IsWritten => candidates.Length > 0;

    static Ast ValueGiven(Ast target)
    {
        while (target.Parent is ArrayLiteralAst or AttributedExpressionAst)
            target = target.Parent;
        return target.Parent is AssignmentStatementAst
            { Right: PipelineBaseAst or CommandExpressionAst } assignment ? assignment.Right : null;
    }

    // The results of cmdlets and of .NET's methods are not seen, so their names must tell.
    static bool Reveals(Ast node) => node switch
    {
        CommandAst command => command.GetCommandName() is { } name &&
            Probe.IsSecret(name) && !name.Contains("token", StringComparison.OrdinalIgnoreCase),
        CommandParameterAst { ParameterName: var name } =>
            Effects.Abbreviates(name, "AsPlainText") || Effects.Abbreviates(name, "MaskInput"),
        InvokeMemberExpressionAst { Member: StringConstantExpressionAst { Value: var name } } =>
            name.StartsWith("PtrToString", StringComparison.OrdinalIgnoreCase),
        _ => false,
    };

    // An exception here means that another thread has changed an object that was being read.
    public static void Report<T>(T operands, Action<T> report)
    {
        try
        {
            if (Changes.AreWanted)
                report(operands);
        }
        catch (Exception)
        {
            Handles.Release();
        }
    }

    public void SlotSet(object value) => Report((site: this, value), static it =>
        it.site.Set(Place.OfVariable(it.site.Name), it.value));

    // It is read back, since its type may have converted the value.
    public void VariableSet(VariablePath path) => Report((site: this, path), static it =>
    {
        if (Place.Find(it.path, out SessionStateScope scope) is { } variable)
            it.site.Set(Place.OfVariable(variable, scope), Place.ValueOf(variable));
    });

    // Each match makes a new table.
    public void Matched() => Report(this, static site =>
    {
        PSVariable variable = Place.Find(Matches, out SessionStateScope scope);
        if (Identities.IsNew(Place.ValueOf(variable)))
            Changes.Record(Place.OfVariable("Matches", scope), site.Statement,
                Place.ValueOf(variable));
    });

    // The operands are the object, a name unless that is fixed, and the value before conversion.
    public void MemberSet(object[] operands, object value) =>
        Report((site: this, operands, value), static it =>
        {
            (object owner, object name) = (it.operands[0], it.site.Name ?? it.operands[1]);
            ExpressionAst through = it.site.NameFor(owner);
            it.site.Set(PSObject.Base(name) is string word ? Place.OfMember(owner, word, through)
                : Place.OfItem(owner, name, through), it.value);
        });

    public void ItemSet(object[] operands, object value) =>
        Report((site: this, operands, value), static it => it.site.Set(
            Place.OfItem(it.operands[0],
                it.operands.Length == 3 ? it.operands[1] : it.operands[1..^1],
                it.site.NameFor(it.operands[0])), it.value));

    public Effects Invoking(object[] operands) =>
        Changes.Running.IsOn ? Effects.Before(operands, mayChangeOwner) : null;

    public void Invoked(Effects effects)
    {
        if (effects != null)
            Report((site: this, effects), static it => it.effects.Record(it.site));
    }

    void Set(in Place place, object value) => Changes.Record(place, Statement, value,
        Name == "_" && !IsWritten ? Probe.Flags.Seen : 0, takesSecret);

    // What the statement calls an operand, of which the first is the object; or null.
    public ExpressionAst NameFor(object operand, int position = 0)
    {
        if (candidates.Length == 1)
            return OperandOf(candidates[0], position);
        IEnumerable<ExpressionAst> names = candidates.Select(each => OperandOf(each, position));
        return names.FirstOrDefault(name =>
            ReferenceEquals(PSObject.Base(Place.ValueOf(name)), PSObject.Base(operand)))
            ?? names.FirstOrDefault();
    }

    static ExpressionAst OperandOf(ExpressionAst operation, int position) => operation switch
    {
        InvokeMemberExpressionAst call when position > 0 =>
            call.Arguments?.ElementAtOrDefault(position - 1),
        MemberExpressionAst member => member.Expression,
        _ => (operation as IndexExpressionAst)?.Target,
    };
}
