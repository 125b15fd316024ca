function Connect-Ledger([string] $User, [string] $Password) {
    Write-Host "connected as $User"
}

function Show-Total([int] $Id, [double] $Total) {
    if ($Total -lt 0) {
        Write-Host "order ${Id}: total is $Total" -ForegroundColor Red
    }
    else {
        Write-Host "order $Id ok" -ForegroundColor DarkGreen
    }
}

function Send-Invoice {
    [CmdletBinding()]
    param([Parameter(ValueFromPipeline)] [string] $Name)
    process {
        Write-Verbose "sending $Name"
    }
}
