# Loops, mostly on one slow line, until the file named stop appears.
class Order {
    [int] Total() {
        [Threading.Thread]::Sleep(40) # slow
        return 1
    }
}

function Get-Total {
    process {
        $_.Total() # totals
    }
}

function Wait-Stop {
    while (-not [IO.File]::Exists('stop')) {
        $null = [Order]::new() | Get-Total # loops
    }
}

$side = [powershell]::Create().AddScript('function Wait-Aside { [Threading.Thread]::Sleep(-1) }; Wait-Aside')
$null = $side.BeginInvoke()
'ready'
Wait-Stop # main
"breakpoints $(@(Get-PSBreakpoint).Count), errors $($Error.Count), runspaces $(@(Get-Runspace).Count)"
[Environment]::Exit(7)
