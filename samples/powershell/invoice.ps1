# Prices a few orders, and one total comes out wrong. To find out why:
#   tracetui record --args --lines --open -- pwsh -File samples/powershell/invoice.ps1
using module ./Orders.psm1
param([int] $First = 1041)

. "$PSScriptRoot/report.ps1"

$orders = @(
    New-Order -Id $First -Prices 12.5, 30
    New-Order -Id ($First + 1) -Prices 6.5 -Coupon WELCOME10
    New-Order -Id ($First + 2) -Prices 99 -Coupon BOGUS
)

Connect-Ledger -User billing -Password 'correct horse'
foreach ($order in $orders) {
    try {
        Show-Total -Id $order.Id -Total $order.Total()
    }
    catch {
        Write-Warning "order $($order.Id): $_"
    }
}

$orders.Id | ForEach-Object -Parallel {
    Start-Sleep -Milliseconds 20
    "invoice-$_.pdf"
} | Sort-Object | Send-Invoice -Verbose
