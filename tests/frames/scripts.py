"""Where the frames of Python, Ruby, .NET and PowerShell programs stand."""
from standing import Standing, numbered
from managed import on_each_dotnet
from pwsh import PWSH
from recorder import on_each_python
from rubies import RUBIES, on_each_ruby
from sdk import DOTNETS, build

PYTHON = numbered("""
    import io, logging, sys
    logging.basicConfig(level=logging.INFO)
    class Shelf:
        def __getitem__(self, caller):
            print("item from @@", caller)
    def numbers(caller):
        yield 1
        print("generator from @@", caller)
    def log_message(text):
        sys.stderr.write(text + "\\n")
    def work(n, caller):
        if n == 1:
            return print("first from @@", caller)
        logging.getLogger("shop").info("logged from @@ %d", caller)
        Shelf()[@@]
        for _ in numbers(@@): pass
        log_message("wrapped from @@")
        work(1, @@)
        try:
            io.FileIO("/absent")
        finally:
            raise ValueError
    work(2, @@)
    """)

RUBY = numbered("""
    require "logger"
    def work(n, caller)
      return puts "first from @@ #{caller}" if n == 1
      Logger.new($stdout).info "logged from @@ #{caller}"
      [1].each do
        $stderr.puts "block from @@ #{caller}"
      end
      work(1, @@)
      [1].each do
        raise "no"
      end
    end
    puts "top from @@"
    work(2, @@)
    """)

CSHARP = numbered("""
    using System;
    using System.Linq;
    using System.Threading.Tasks;
    using Microsoft.Extensions.Logging;
    static class Program {
        static int sum;
        static void Work(int n, int caller) {
            if (n == 1)
                Console.WriteLine($"first from @@ {caller}");
            if (n == 2)
                Work(1, @@);
            sum++;
        }
        static async Task Later() {
            await Task.Yield();
            Console.Error.WriteLine("resumed from @@");
        }
        static void Fail() {
            sum++;
            throw new InvalidOperationException();
        }
        static void Main() {
            Work(1, @@);
            Work(2, @@);
            Later().Wait();
            sum += new[] {1}.Sum(n => { Console.WriteLine("lambda from @@ @@"); return n; });
            using (var factory = LoggerFactory.Create(builder => builder.AddConsole())) {
                factory.CreateLogger("shop").LogWarning("logged from @@");
            }
            Fail();
        }
    }
    """)

POWERSHELL = numbered("""
    function Work($n, $caller) {
        if ($n -eq 1) {
            Write-Host "host from @@ $caller"
            "output from @@ $caller"
            return
        }
        Write-Warning "warned from @@ $caller"
        [Console]::WriteLine("console from @@ $caller")
        Work 1 @@
        throw "no"
    }
    Work 2 @@
    """)


class Scripts(Standing):
    @on_each_python
    def test_python(self):
        for options in [], ["--lines"], ["--no-timeline"]:
            self.record(self.script(PYTHON), *options, status=1)
            self.assert_stands("program.py", 5)
            if options != ["--no-timeline"]:
                self.assertEqual(self.lines_in("program.py", "--end"), [22, 23])
            (row,) = self.rows("system", self.db, "--grep", "/absent")
            self.assertEqual((row["function"], row["at_line"]), ("work", 20))

    @on_each_python
    def test_python_code_that_is_freed_leaves_no_line_behind(self):
        self.record(self.script("""
            for i in range(20):
                exec(compile("\\n" * i + f"print('from {i + 1}')", "made.py", "exec"), {})
            """))
        self.assert_stands("made.py", 20)

    def test_an_await_says_where_it_waits(self):
        self.record(self.script(numbered("""
            import asyncio
            async def main():
                pass
                await asyncio.sleep(0)
            asyncio.run(main())
            """)))
        waiting = self.call("main (awaiting)")["call_id"]
        self.assertEqual(self.lines_in("program.py", "--call", waiting)[1], 4)

    @on_each_ruby
    def test_ruby(self):
        self.need(RUBIES, "ruby")
        self.record([self.ruby, self.write("program.rb", RUBY)], status=1)
        self.assert_stands("program.rb", 4)
        self.assertEqual(self.lines_in("program.rb", "--end"), [10, 14])

    def test_powershell(self):
        self.need(PWSH, "pwsh")
        self.record([PWSH, "-File", self.write("main.ps1", POWERSHELL)], status=1)
        self.assert_stands("main.ps1", 4)
        self.assertEqual(self.lines_in("main.ps1", "--end"), [10, 12])


class Dotnet(Standing):
    def setUp(self):
        super().setUp()
        self.need(DOTNETS, "dotnet")
        self.source = self.write("Program.cs", CSHARP)

    @on_each_dotnet
    def test_console_logger_and_exception(self):
        for flag, options in ("-optimize-", ["--args"]), ("-optimize+", []):
            program = build("Program", flag, self.source, framework="AspNetCore")
            self.record([self.dotnet, program], *options, status=None)
            self.assert_stands("Program.cs", 5)
            # .NET 8 aborts at the throw, where later ones unwind first.
            failed = self.call("Program.Fail")
            place = ["--end"] if failed["unfinished"] else ["--call", failed["call_id"]]
            self.assertEqual(self.lines_in("Program.cs", *place), [20, 30])
