"""record --vars, of PowerShell. Starting pwsh is slow, so each test asks much of one recording."""
import json

import programs
from changes import HERE, SEEDS, Changes
from pwsh import PWSH, PowerShell


class Variables(PowerShell, Changes):
    def stores(self, condition):
        return [(row["line"], row["how"], row["through"], row["name"], row["text"])
                for row in self.changes(f"how NOT IN ('seen', 'argument') AND {condition}")]

    def test_generated_programs_as_a_naive_recorder_sees_them(self):
        prelude = programs.POWERSHELL.prelude.splitlines()
        first = prelude.index("# The lines above are not compared.")
        for seed in SEEDS[1:]:
            source = programs.program(programs.POWERSHELL, seed)
            command = self.script(source)
            self.record(command, "--vars")
            self.assert_as_naive([PWSH, "-File", HERE / "naive.ps1", command[-1], str(first + 2)],
                                 source, "total", first)

    def test_each_way_to_change_something(self):
        self.write("Till.psm1", "$script:fee = 7\n. $PSScriptRoot/fees.ps1\n")
        self.write("fees.ps1", "function Add-Fee($price) { $price + $fee }\n")
        self.compare(self.script("""
            class Cart {
                $Items = [Collections.Generic.List[int]]::new(); static [int] $Made
                [void] Add($price) { $this.items.Add($price); [Cart]::Made++ }
            }
            function Get-Sum {
                begin { [int] $sum = '1' }
                process { $_, 0 | ForEach-Object { $SUM += $_ } }
                end { "sum $sum" }
            }
            function Step-Up([ref] $count) { $count.Value++ }
            2, 3 | Get-Sum
            $cart = [Cart]::new(); $cart.Add('4')
            $k = 0; $null = [int]::TryParse('12', [ref] $k); Step-Up ([ref] $k)
            $row = 3, 2, 1; [Array]::Sort($row); [Array]::Sort($row)
            $table = @{ Rows = [Collections.ArrayList] (5, 4) }
            $table.rows.Sort(); $table.rows.Remove(9)
            $row[0], $table.Rows[-1] = if ($k) {
                7, 8 }
            $note = [pscustomobject] @{}; $note | Add-Member NoteProperty Age 4
            $which = 'AGE'; $note.$which++
            Set-Variable made 5; Clear-Variable made; Remove-Variable made
            Write-Output 6 -ov kept | Out-Null
            if ('ab12' -match '(\\d+)') { $digits = $Matches[1] }
            try { [int] $bad = 'x' } catch { $why = $_.CategoryInfo.Reason }
            & { trap { $script:trapped = 1; continue }; throw }
            for ($i = 0; $i -lt 300; $i++) { $row[1] = $i }
            Import-Module ./Till.psm1
            $table['due'] = Add-Fee $cart.Items[0]
            $typed = [Collections.Generic.Dictionary[int, int]]::new(); $typed.Add('5', '6')
            "due $($table.due) $($table['due'] + 1)"
            """), "--vars")
        self.assertEqual(self.info()["notices"], [])
        self.assertEqual(self.history("sum"), [(6, "1"), (7, "3"), (7, "3"), (7, "6"), (7, "6")])
        self.assertEqual(self.history("price"), [(3, "'4'"), (1, "4")])
        self.assertEqual(self.history("k"), [(13, "0"), (13, "12"), (13, "13")])
        self.assertEqual(self.history("made"), [(21, "5"), (21, "$null"), (21, None)])
        self.assertEqual(self.stores("(through NOTNULL OR how = 'changed') AND line < 26"), [
            (3, "set", "$this.items", "0", "4"), (3, "set", "[Cart]", "Made", "1"),
            (10, "set", "$count", "Value", "13"), (14, "changed", None, "row", "@(1, 2, 3)"),
            (16, "changed", "$table", "Rows", "@(4, 5)"), (17, "set", "$row", "0", "7"),
            (17, "set", "$table.Rows", "1", "8"), (19, "set", "$note", "Age", "4"),
            (20, "set", "$note", "Age", "5")])
        self.assertEqual([self.history(name) for name in ("kept", "digits", "bad", "trapped")],
                         [[(22, "@(6)")], [(23, "'12'")], [], [(25, "1")]])
        self.assertEqual(self.stores("through = '$typed'"), [(29, "set", "$typed", "5", "6")])
        self.assertEqual((len(self.history("Matches")), len(self.history("i"))), (1, 301))
        self.assertEqual(self.rows("stack", self.db, "--line", "1")[-1]["variables"]["sum"], 6)
        variables = self.rows("stack", self.db, "--line", "2")[-1]["variables"]
        self.assertEqual(variables["table"], "@{Rows=@(4, 8); due=11}")
        self.assertEqual(variables["note"], "[pscustomobject]@{Age=5}")
        for word in "11", "12":
            trail = self.text("origin", self.db, word, "--line", "2")
            self.assertIn("$table['due']", trail)
        self.assertRegex(self.text("origin", self.db, "11", "--line", "2"), r"\$fee\b.* 7\b")

    def test_secrets_rules_and_no_harm(self):
        self.write("words", "\n".join(f"hunter{letter * 9}" for letter in "abcdefghijk"))
        rules = {"functions": [{"function": "Hide-Word", "vars": False}]}
        done = self.compare(self.script("""
            # A reader shows none of its text.
            $in = [IO.File]::OpenText("$PWD/words")
            function Hide-Word { 1 | ForEach-Object { $private = $in.ReadLine() } }
            Hide-Word
            $password = $in.ReadLine()
            $copy = $password
            $config = @{}; $config.api_key = $in.ReadLine()
            $secrets = @{}; $secrets['db'] = $in.ReadLine()
            $config[$password] = 1
            $command = [Collections.ArrayList] @('--password')
            $null = $command.Add($in.ReadLine())
            $early = $in.ReadLine()
            $secure = ConvertTo-SecureString $early -AsPlainText
            $login = [Net.NetworkCredential]::new('me', $in.ReadLine())
            $plain = ConvertFrom-SecureString ([Net.NetworkCredential]::new(
                'me', $in.ReadLine()).SecurePassword) -AsPlainText
            $found = $login.Password

            class Spy {
                [int] GetHashCode() { Write-Host hash; return 1 }
                [bool] Equals($other) { Write-Host equals; return $false }
                [string] ToString() { Write-Host text; return '' }
            }
            $spy = [Spy]::new(); $table = @{}; $table[$spy] = $spy; $table.Remove($spy)
            $lazy = [pscustomobject] @{}
            $lazy | Add-Member ScriptProperty Rows { Write-Host get; , $command }
            $lazy.Rows.Reverse(); $lazy.Rows[0] = 1
            $null = Set-PSBreakpoint -Variable watched -Mode Read -Action { Write-Host read }
            $watched = @{ Rows = [Collections.ArrayList] (1, 2) }; $watched.Rows.Reverse()
            function Fill { $thing = [object]::new(); [WeakReference]::new($thing) }
            $weak = 1..50 | ForEach-Object { Fill }
            [GC]::Collect(); "alive: $(@($weak.Where({ $_.IsAlive })).Count -lt 5)"
            $shared = [hashtable]::Synchronized(@{})
            'one', 'two' | ForEach-Object -Parallel {
                $table = $using:shared
                foreach ($turn in 1..200) { $table[$_] = $turn } }
            """), "--vars", "--rules", self.write("rules.json", json.dumps(rules)))
        self.assertIn(b"alive: True", done.stdout)
        self.assertEqual(self.history("copy"), [(6, "<masked>")])
        self.assertEqual(self.history("private"), [])
        self.assertNotIn(b"hunter", self.db.read_bytes())
        self.assertEqual(len({row["identity"] for row in self.changes("name = 'thing'")}), 50)
        (shared,) = self.changes("name = 'shared'")
        for name in "one", "two":
            stores = self.changes(f"name = '{name}'")
            self.assertEqual([(row["owner"], row["text"]) for row in stores],
                             [(shared["identity"], str(turn)) for turn in range(1, 201)])
