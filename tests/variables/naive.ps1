# usage: naive.ps1 PROGRAM FIRST_LINE
#
# Prints each change that a program makes, as naive.py does. It runs a copy that looks at all
# variables and all objects after each line.
param($Path, [int] $FirstLine)

$lines = [IO.File]::ReadAllLines($Path)
$known = [Collections.Generic.Dictionary[object, object]]::new(
    [Collections.Generic.ReferenceEqualityComparer]::Instance)
$changes = [Collections.Generic.List[object]]::new()
$names = [Collections.Generic.HashSet[string]](
    -split 'depth xs ys d e a b box n m i real text gone')
$lastTotal = 0

# By key, or null for a value that has none.
function Get-Members($value) {
    $members = @{}
    if ($value -is [Collections.IList]) {
        foreach ($item in $value) { $members["$($members.Count)"] = $item }
    }
    elseif ($value -is [Collections.IDictionary]) {
        foreach ($key in $value.Keys) { $members["$key"] = $value[$key] }
    }
    elseif ($value -is [ValueType] -or $value -is [string] -or $null -eq $value) {
        return
    }
    else {
        foreach ($member in $value.psobject.Properties) { $members[$member.Name] = $member.Value }
    }
    $members
}

function Get-Number($value) {
    if ($value -is [ValueType] -or $value -is [string] -or $null -eq $value) { return }
    if (-not $known.ContainsKey($value)) {
        $members = Get-Members $value
        $known[$value] = @{ Number = $known.Count + 1; Value = $value; Members = $members }
        foreach ($member in $members.Values) { $null = Get-Number $member }
    }
    $known[$value].Number
}

function Get-Differences($old, $new) {
    foreach ($key in $new.Keys) {
        if (-not $old.ContainsKey($key) -or -not [object]::Equals($old[$key], $new[$key])) { $key }
    }
    foreach ($key in $old.Keys) { if (-not $new.ContainsKey($key)) { $key } }
}

function Add-Change($line, $what, $owner, $name, $value) {
    $spelling = $null -eq $value ? $null : $value -is [string] ? "'$value'" :
        $value -is [ValueType] ? "$value" :
        $value -is [Collections.IList] -and $value.Count -le 12 ? "@($($value -join ', '))" : '…'
    $changes.Add(@($line, $what, $owner, $name, $spelling, $(Get-Number $value)))
}

# Each function has its own $seen.
function Look([int] $line) {
    $now = @{}
    foreach ($each in Get-Variable -Scope 1) {
        if ($names.Contains($each.Name)) { $now[$each.Name] = $each.Value }
    }
    foreach ($name in Get-Differences $seen.Variables $now) {
        Add-Change $line 'local' $null $name $now[$name]
    }
    $seen.Variables = $now
    if ($script:total -ne $script:lastTotal) {
        Add-Change $line 'global' $null 'total' ($script:lastTotal = $script:total)
    }
    foreach ($entry in @($known.Values)) {
        $members = Get-Members $entry.Value
        $keys = @(Get-Differences $entry.Members $members)
        $entry.Members = $members
        if ($keys -and $lines[$line - 1].EndsWith('# whole')) {
            Add-Change $line 'whole' $null $null $entry.Value
            continue
        }
        foreach ($key in $keys) { Add-Change $line 'member' $entry.Number $key $members[$key] }
    }
}

$copy = for ($at = 1; $at -le $lines.Count; $at++) {
    $text = $lines[$at - 1] -replace '# whole$'
    $at -lt $FirstLine -or $text -match '^\s*(}|\[void\])' ? $text :
        $text -match '^function' ? "$text `$seen = @{ Variables = @{} }; Look $at" :
        "$text; Look $at"
}
. ([scriptblock]::Create($copy -join "`n"))
ConvertTo-Json -Compress -InputObject $changes
