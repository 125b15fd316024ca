"""Calls, values, lines and output of PowerShell scripts. Starting pwsh is slow, so each test
asks much of one recording."""
import json

from harness import SAMPLES
from pwsh import PWSH, PowerShell


class Scripts(PowerShell):
    def test_a_script_of_several_files(self):
        rules = {"functions": [{"function": "[Order]::Total", "run": "order {this.id}"},
                               {"function": "Send-Invoice", "run": "send {Name}"}]}
        self.compare([PWSH, "-File", SAMPLES / "powershell" / "invoice.ps1", "-First", "7"],
                     "--args", "--lines", "--rules", self.write("rules.json", json.dumps(rules)))
        self.assertEqual(self.counts(), {
            "invoice.ps1": 1, "report.ps1": 1, "Orders.psm1": 1, "New-Order": 3, "Order.new": 3,
            "Connect-Ledger": 1, "Order.Total": 3, "Get-Discount": 3, "Show-Total": 2,
            "ForEach-Object<ScriptBlock>": 3, "Send-Invoice": 3, "Start-Sleep": 3,
            "Sort-Object": 1})
        self.assertEqual(self.info()["notices"], [])
        self.assertEqual(self.call("invoice.ps1")["args"], {"First": 7})
        self.assertEqual(self.stack_of("order 8: total is -3.5"), ["invoice.ps1", "Show-Total"])
        totals = self.calls("Order.Total")
        self.assertEqual([(call["return"], call["exception"]) for call in totals],
                         [(42.5, None), (-3.5, None),
                          (None, "ArgumentException: no such coupon as BOGUS")])
        self.assertNotIn(b"correct horse", self.db.read_bytes().replace(
            (SAMPLES / "powershell" / "invoice.ps1").read_bytes(), b""))
        self.assertEqual(sorted(run["name"] for run in self.rows("runs", self.db)),
                         [f"order {n}" for n in "789"] + [f"send invoice-{n}.pdf" for n in "789"])

        parallel = self.top(self.db)["ForEach-Object<ScriptBlock>"]
        self.assertEqual((parallel["file"], parallel["line"]),
                         (str(SAMPLES / "powershell" / "invoice.ps1"), 24))
        self.assertEqual(self.call("invoice.ps1")["thread"], "Runspace1")
        self.assertNotIn("Runspace1", [call["thread"] for call in self.calls("*<ScriptBlock>")])
        self.assertEqual(self.hits("invoice.ps1"), {6: 1, 8: 1, 9: 1, 10: 1, 11: 1, 14: 1, 15: 5,
                                                    17: 3, 20: 1, 24: 1, 25: 3, 26: 3})
        self.assertEqual([self.missed(name) for name in ("invoice.ps1", "Orders.psm1")], [[], [19]])
        self.assertEqual(self.sql("SELECT line, \"column\" FROM hits WHERE file LIKE '%.psm1' "
                                  "AND line > 16 AND line < 21"), [(17, 14), (18, 23), (20, 19)])

    def test_control_flow_and_errors(self):
        self.compare(self.script("""
            $first = 1
            function Hot {
                for ($i = 0; $i -lt 5000; $i++) {
                    Leaf
                }
                do {
                    $i -= 1000
                } while ($i)
            }
            function Leaf { }
            function Never {
                'never'
            }
            function Staged {
                begin { 'begun' } clean { 'cleaned' }
                process { $_ }
                end { 'ended' }
            }
            function Trapping {
                trap {
                    "trapped $_"
                    continue
                }
                throw 'inner'
            }
            function Stopping { Get-Item /nonesuch -ErrorAction Stop }
            function Terminating { [CmdletBinding()] param()
                $PSCmdlet.ThrowTerminatingError([Management.Automation.ErrorRecord]::new(
                    [IO.IOException]::new('disk'), 'id', 'NotSpecified', $null)) }
            function Breaking { break }
            function Leaving { exit 3 }
            Hot
            1..100 | Staged | Select-Object -First 41
            Trapping
            try { Stopping } catch { $_.ScriptStackTrace }
            Terminating
            foreach ($once in 1) { Breaking }
            (Get-PSCallStack).Command
            Invoke-Expression 'function Made { Write-Error soft }; Made'
            Leaving
            'unreached'
            """), "--lines")
        self.assertEqual(self.counts(), {
            "main.ps1": 1, "Hot": 1, "Leaf": 5000, "Staged<Begin>": 1, "Staged<Process>": 40,
            "Trapping": 1, "Trapping<trap>": 1, "Stopping": 1, "Terminating": 1, "Breaking": 1,
            "Staged<Clean>": 1, "<ScriptBlock>": 1, "Made": 1, "Leaving": 1,
            "Select-Object": 1, "Get-Item": 1, "Get-PSCallStack": 1, "Invoke-Expression": 1})
        ends = self.rows("calls", self.db)
        self.assertEqual({call["function"]: call["exception"].split(":")[0]
                          for call in ends if call["exception"]},
                         {"Get-Item": "ItemNotFoundException", "Stopping": "ItemNotFoundException",
                          "Terminating": "IOException"})
        self.assertFalse([call for call in ends if call["unfinished"]])
        hits = self.hits("main.ps1")
        self.assertEqual([hits[line] for line in (1, 3, 4, 7, 8, 16, 21, 22, 24)],
                         [1, 10002, 5000, 5, 5, 40, 1, 1, 1])
        self.assertEqual(self.missed("main.ps1"), [12, 17, 41])
        self.assertEqual(self.stack_of("trapped inner"), ["main.ps1", "Trapping", "Trapping<trap>"])

    def test_errors_that_are_not_shown_are_found(self):
        self.compare(self.script("""
            function Silent { Get-Item /no/a -ErrorAction SilentlyContinue }
            function Preferring {
                $ErrorActionPreference = 'SilentlyContinue'
                Get-Content /no/b
                [int]::Parse('x')
            }
            function Ignoring { Get-Item / -ea Ignore >$null; Get-Item /no/c -ea Ignore }
            function Redirected { Get-Item /no/d, /no/e 2>$null; $Error.RemoveAt(0) }
            function Catching { try { 1 / 0 } catch { }; try { Throwing } catch { } }
            function Throwing { Get-Item /no/f -ErrorAction Stop }
            class Quiet { static [void] Hush() { try { throw 'hush' } catch { } } }
            Silent; Preferring; Ignoring; Redirected; Catching; [Quiet]::Hush()
            $Error.Count; $Error.GetType().Name
            """))
        expected = [("Silent", "Silent", "'/no/a'"), ("Preferring", "Preferring", "'/no/b'"),
                    ("Preferring", "Preferring", '"Parse"'),
                    ("Ignoring", "Ignoring", "Get-Item failed"),
                    ("Redirected", "Redirected", "'/no/d'"),
                    ("Redirected", "Redirected", "'/no/e'"),
                    ("Catching", "Catching", "divide by zero"), ("Get-Item", "Catching", "'/no/f'"),
                    ("Quiet.Hush", "Quiet.Hush", "hush")]
        rows = self.rows("lens", self.db, "exceptions", "all")
        self.assertEqual([(row["raised_in"], row["caught_in"]) for row in rows],
                         [places[:2] for places in expected])
        for row, (*_, words) in zip(rows, expected):
            self.assertIn(words, row["exception"])
        self.assertEqual([row["function"] for row in self.rows("find", self.db, "divide by")],
                         ["Catching"])

    def test_cmdlets_have_their_bound_arguments(self):
        self.compare(self.script("""
            Get-Item /no/a -ea 0 -Force
            $order = @{ Descending = $true }
            3, 1 | Sort-Object Length @order | Select-Object Length -First 1 >$null
            Join-Path a b c d
            Start-Sleep -Mil:1
            Set-Item env:API_TOKEN ('tiger' + 12345)
            $null = ('hunter' + 22) | ConvertTo-SecureString -AsPlainText
            $null = /bin/echo --password ('sword' + 'fish')
            try { Get-Date -M 1 } catch { 'ambiguous' }
            """), "--args")
        self.assertEqual({call["function"]: call["args"] for call in self.rows("calls", self.db)
                          if call["thread"] == "Runspace1" and call["args"]}, {
            "Get-Item": {"Path": "'/no/a'", "ErrorAction": 0, "Force": "$true"},
            "Sort-Object | Select-Object": {"input": "@(3, 1)", "Descending": "$true", "First": 1,
                                            "Property": "'Length'", "Property_2": "'Length'"},
            "Join-Path": {"Path": "'a'", "ChildPath": "'b'", "AdditionalChildPath": "@('c', 'd')"},
            "Start-Sleep": {"Milliseconds": 1},
            "Set-Item": {"Path": "'env:API_TOKEN'", "Value": "<masked>"},
            "ConvertTo-SecureString": {"input": "<masked>", "AsPlainText": "$true"},
            "echo": {"command": "@('echo', '--password', <masked>)"}})
        for secret in b"tiger12345", b"hunter22", b"swordfish":
            self.assertNotIn(secret, self.db.read_bytes())

    def test_pester_tests_are_runs(self):
        """Pester is only to be had from the Gallery, so this has just the names that rules use."""
        self.write("Pester/Pester.psd1", "@{ ModuleVersion = '5.0'; RootModule = 'Pester.psm1' }")
        self.write("Pester/Pester.psm1", """
            function Invoke-TestItem($Test) {
                if (-not $Test.ShouldRun) { return }
                $Test.ExpandedPath = $Test.ExpandedPath.Replace('<n>', 2)
                try { & $Test.Body; $Test.Result = $Test.Skip ? 'Skipped' : 'Passed' }
                catch { $Test.Result = 'Failed'; Write-Host "[-] $($Test.Name)" }
            }
            function It($Name, $Body, [switch] $Skip) {
                Invoke-TestItem @{ Name = $Name; Body = $Body; Skip = $Skip.IsPresent
                                   ShouldRun = $Name -ne 'filtered'
                                   ExpandedPath = "Cart.$Name" }
            }
            """)
        self.record(self.script("""
            Import-Module ./Pester
            function Get-Share { throw 'nobody' }
            It 'adds <n>' { }
            It 'shares out' { Get-Share }
            It waits -Skip { }
            It filtered { }
            """))
        runs = {row["name"]: row for row in self.rows("runs", self.db)}
        self.assertEqual({name: (run["outcome"], run["status"]) for name, run in runs.items()}, {
            "Cart.adds 2": ("ok", None), "Cart.shares out": ("failed", None),
            "Cart.waits": ("ok", "skipped")})
        failed = runs["Cart.shares out"]["run"]
        raiser = self.rows("stack", self.db, "--run", failed)[-1]
        self.assertEqual((raiser["function"], raiser["at_line"]), ("Get-Share", 2))
        self.assertIn(f"about run {failed};",
                      self.tracetui("stack", self.db, "--line", 1).stderr.decode())

    def test_requests_and_responses_are_summarised(self):
        self.record(self.script("""
            function Take($Asked, $Answer) { }
            $asked = [Net.Http.HttpRequestMessage]::new('GET', 'http://127.0.0.1/a')
            Take $asked ([Net.Http.HttpResponseMessage]::new(404))
            """), "--args")
        self.assertEqual(self.call("Take")["args"], {
            "Asked": "[HttpRequestMessage]@{method=[HttpMethod]@{method='GET'}; "
                     "requestUri='http://127.0.0.1/a'}",
            "Answer": "[HttpResponseMessage]@{statusCode=NotFound}"})

    def test_values_are_read_without_running_the_program_and_secrets_are_masked(self):
        rules = {"types": [{"type": "Wide", "fields": ["Kept"]}]}
        done = self.record(self.script("""
            class Loud { [int] $N = 1; [string] ToString() { Write-Host ran; return '' } }
            class Wide { $Kept = 1; $Dropped = 2 }
            function Take($Value) { }
            function Login($User, $Password, $Retries = 3, $Unbound) { throw "bad $Password" }
            function Get-Token { 'swordfish' }
            function Many { 1..20 }
            $note = [pscustomobject]@{ A = 1 }
            $note | Add-Member ScriptProperty B { Write-Host ran }
            $loop = @{}; $loop.self = $loop
            Take $null; Take $true; Take 1.5; Take "é`n"; Take ([DayOfWeek]::Friday)
            Take ([ordered]@{ a = 1, 2; 'api-key' = 'opensesame' }); Take $note; Take $loop
            Take ([Loud]::new()); Take ([Wide]::new()); Take ([Text.StringBuilder]::new())
            Take (ConvertTo-SecureString x -AsPlainText); Take '-Secret', 'tiger123'
            try { Login ann hunter22 } catch { }
            Take "Bearer $(Get-Token)"
            $null = Many
            $settings = ConvertFrom-Json '{"Credential": {"Word": "inside-it"}}'
            Take $settings; Take $settings.Credential.Word
            Take ([Environment]::GetEnvironmentVariables())
            Take ([ordered]@{ Name = 'DB_PASSWORD'; Value = 'inside-it'.ToUpper() })
            Take ([int], [regex]'a+', [ipaddress]'10.0.0.1', [Collections.Generic.HashSet[int]]@(1))
            """), "--args", "--rules", self.write("rules.json", json.dumps(rules)))
        self.assertEqual(done.stdout, b"")
        self.assertEqual([call["args"]["Value"] for call in self.calls("Take")], [
            "$null", "$true", 1.5, "'é\\n'", "Friday", "@{a=@(1, 2); 'api-key'=<masked>}",
            "[pscustomobject]@{A=1}", "@{self=@{self=@{self=@{… 1 item}}}}", "[Loud]@{N=1}",
            "[Wide]@{Kept=1}", "[StringBuilder]", "<masked>", "@('-Secret', <masked>)", "<masked>",
            "[pscustomobject]@{Credential=<masked>}", "<masked>", "<environment>",
            "@{Name='DB_PASSWORD'; Value=<masked>}", "@([type]'Int32', 'a+', 10.0.0.1, @(1))"])
        self.assertEqual(self.call("Login")["args"],
                         {"User": "'ann'", "Password": "<masked>", "Retries": 3})
        self.assertEqual(self.call("Many")["return"],
                         "@(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, … 8 more)")
        for secret in b"opensesame", b"hunter22", b"swordfish", b"tiger123", b"inside-it":
            self.assertNotIn(secret, self.db.read_bytes())

    def test_streams_and_colours(self):
        self.compare(self.script("""
            function Red { Write-Host red -ForegroundColor DarkRed -BackgroundColor Cyan }
            function Plain { 'plain'; [Console]::Error.WriteLine('direct') }
            function Streams {
                Write-Warning careful; Write-Verbose chatty -Verbose; Write-Verbose unseen
                Write-Error one; Write-Error two
            }
            Red; Plain; Streams
            1 | ForEach-Object -Parallel { function Far { Write-Host far }; Far }
            1 | ForEach-Object -Parallel { Write-Host dropped } 6>$null
            function Last { throw 'the end' }
            Last
            """))
        printers = {"red": "Red", "plain": "Plain", "direct": "Plain",
                    "WARNING: careful": "Streams", "far": "Far"}
        self.assertEqual(self.rows("output", self.db)[-1]["function"], "Last")
        self.assertLessEqual(printers.items(), self.printers().items())
        self.assertEqual(self.sql("SELECT hex(styles) FROM line WHERE text IN ('red', 'plain')"),
                         [self.styles_of("\x1b[31;106mred\x1b[0m"), ("",)])
        self.assertEqual(self.sql("SELECT name FROM instants WHERE name NOT GLOB 'throw *' "
                                  "ORDER BY time_ns"),
                         [("warning",), ("verbose",), ("error",), ("error",), ("error",)])

    def styles_of(self, text):
        other = self.dir / "printed.db"
        self.tracetui("record", "-q", "-o", other, "--", "printf", text)
        return tuple(self.rows("sql", other, "SELECT hex(styles) FROM line")[0].values())

    def test_libraries_and_filters(self):
        library = "function {0} {{ Inner{0} @args }}\nfunction Inner{0}($Block) {{ & $Block }}\n"
        self.write("powershell/Modules/Lib/Lib.psm1", library.format("Use"))
        self.write("vendor/Frame.psm1", library.format("It"))
        self.write("Kit/1.0/Kit.psd1", "@{ ModuleVersion = '1.0' }")
        self.write("Kit/1.0/parts/helper.ps1", "'helped'")
        self.write("saved.ps1", "# é\r\nfunction Saved {\r\n    'é'\r\n}\r\n".encode("utf-16"))
        self.record(self.script("""
            Import-Module ./powershell/Modules/Lib, ./vendor/Frame.psm1
            . ./saved.ps1
            Use { Saved } | Sort-Object
            It { Saved }
            ./Kit/1.0/parts/helper.ps1
            """), "--lines", "--no-timeline", "--exclude", "vendor/*", "--exclude", "Kit")
        self.assertEqual(set(self.counts()),
                         {"main.ps1", "Lib.psm1", "saved.ps1", "Import-Module", "Use", "Saved",
                          "Use<ScriptBlock>", "It<ScriptBlock>", "Sort-Object"})
        self.assertEqual({row["file"].split("/")[-1] for row in self.rows("lines", self.db)},
                         {"main.ps1", "saved.ps1"})
        self.assertEqual(self.hits("saved.ps1"), {3: 2})
        self.assertRegex(self.text("lines", self.db), r"saved.ps1:3 +'é'")
