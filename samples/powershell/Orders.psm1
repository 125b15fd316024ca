class Order {
    [int] $Id
    [double[]] $Prices
    [string] $Coupon

    [double] Total() {
        [double] $sum = 0
        foreach ($price in $this.Prices) {
            $sum += $price
        }
        return $sum - (Get-Discount $this.Coupon)
    }
}

function Get-Discount([string] $Coupon) {
    switch ($Coupon) {
        '' { 0 }
        'WELCOME10' { 10 }
        'STAFF' { 25 }
        default { throw [ArgumentException]::new("no such coupon as $Coupon") }
    }
}

function New-Order([int] $Id, [double[]] $Prices, [string] $Coupon) {
    [Order]@{ Id = $Id; Prices = $Prices; Coupon = $Coupon }
}
