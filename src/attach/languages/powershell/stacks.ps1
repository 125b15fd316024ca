# Runs in the watched process, in a runspace of its own. For each input it gives the stacks of the
# other runspaces, as fields that each end with a NUL: a thread's id, its runspace's name and how
# many frames it has; then each frame's function, file, first line and present line.
# It uses no cmdlet, which could load a module, and only reads from the debugger.
begin {
    $ErrorActionPreference = 'Stop'
    $hidden = [Reflection.BindingFlags]'NonPublic, Public, Instance, Static'
    $engine = [runspace].Assembly
    function Member($type, $name) {
        $engine.GetType("System.Management.Automation.$type").GetMember($name, $hidden)[0]
    }
    $runspaces = Member Runspaces.Runspace RunspaceList
    $pipelineOf = Member Runspaces.Runspace GetCurrentlyRunningPipeline
    $threadOf = Member Runspaces.LocalPipeline NestedPipelineExecutionThread
    $contextOf = Member CallStackFrame FunctionContext
    $blockOf = Member Language.FunctionContext _scriptBlock

    # Only the runtime's own record of a thread has the kernel's id. Ours shows where.
    $recordOf = [Threading.Thread].GetField('_DONT_USE_InternalThread', $hidden)
    $record = $recordOf.GetValue([Threading.Thread]::CurrentThread)
    $id = [Threading.Thread].GetProperty('CurrentOSThreadId', $hidden).GetValue($null)
    $idAt = 128
    while ($idAt -lt 640 -and [Runtime.InteropServices.Marshal]::ReadInt64($record, $idAt) -ne $id) {
        $idAt += 8
    }

    function Name($frame, $ast) {
        $owner = $ast.Parent.Parent
        if ($ast.Parent -is [Management.Automation.Language.TypeDefinitionAst]) { $owner = $ast.Parent }
        if ($owner -is [Management.Automation.Language.TypeDefinitionAst]) {
            return "$($owner.Name).$(if ($frame.FunctionName -eq $owner.Name) { 'new' } else { $frame.FunctionName })"
        }
        if (-not $ast.Parent -and $frame.ScriptName) {
            return $frame.FunctionName.Replace('<ScriptBlock>', [IO.Path]::GetFileName($frame.ScriptName))
        }
        $frame.FunctionName
    }
    $known = [Runtime.CompilerServices.ConditionalWeakTable[object, string]]::new()
}
process {
    $answer = ''
    foreach ($runspace in $runspaces.GetValue($null)) {
        if ($runspace -eq [runspace]::DefaultRunspace) { continue }
        $pipeline = $pipelineOf.Invoke($runspace, $null)
        if (-not $threadOf.DeclaringType.IsInstanceOfType($pipeline)) { continue }
        # The runspace runs on: it may close, or be between two pipelines.
        try { $frames = [Linq.Enumerable]::ToArray($runspace.Debugger.GetCallStack()) } catch { continue }
        $fields, $count = '', 0
        foreach ($frame in $frames) {
            $block = $blockOf.GetValue($contextOf.GetValue($frame))
            if (-not $block) { continue }
            $position = $frame.Position
            $place = $null
            if (-not $known.TryGetValue($position, [ref]$place)) {
                $place = "$(Name $frame $block.Ast)`0$($position.File)`0$($block.Ast.Extent.StartLineNumber)`0$($position.StartLineNumber)`0"
                if ($position.StartLineNumber) { $known.Add($position, $place) }
            }
            $fields += $place
            $count++
        }
        $thread = $threadOf.GetValue($pipeline)
        $id = 0
        if ($thread -and $idAt -lt 640) {
            $id = [Runtime.InteropServices.Marshal]::ReadInt64($recordOf.GetValue($thread), $idAt)
        }
        $answer += "$id`0$($runspace.Name)`0$count`0$fields"
    }
    , [Text.Encoding]::UTF8.GetBytes($answer)
}
