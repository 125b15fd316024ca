"""The logs of runtimes that have buffers, or ways to write, of their own."""
import sys

from harness import SOURCE
from logs import Logging

for folder in "dotnet", "powershell":
    sys.path.append(str(SOURCE / "tests" / folder))
from managed import Managed, on_each_dotnet  # noqa: E402
from pwsh import PowerShell  # noqa: E402


class Others(Logging):
    def test_file_streams_of_cpp(self):
        self.record(self.compile(r"""
            #include <fstream>
            std::ofstream out("a.log"), data("data.txt");
            void early(int n) { out << "early " << n; out.put('\n'); data << "private\n"; }
            void late() { out << "late" << std::endl; }
            int main() { for (int n = 0; n < 2000; n++) early(n); late(); }
            """, name="program.cc", compiler="g++", instrument=False))
        self.assertEqual(self.raw("a.log"), (self.dir / "a.log").read_bytes())
        self.assertEqual({(text.split()[0], name) for text, name in self.printers().items()},
                         {("early", "early"), ("late", "late")})
        self.assertNotIn(b"private", self.db.read_bytes())

    def test_node(self):
        self.record([self.need_program("node"), self.write("program.js", """
            const fs = require("fs");
            function appended() { fs.appendFileSync("a.log", "appended\\n"); }
            appended();
            fs.createWriteStream("b.log").end("streamed\\n");
            fs.writeFileSync("data.json", "{}");
            """)])
        self.assertEqual(self.lines(), [("a.log", "appended"), ("b.log", "streamed")])

    def test_java(self):
        self.record([self.need_program("java"), self.write("Main.java", """
            import java.nio.file.*;
            public class Main {
                public static void main(String[] words) throws Exception {
                    new java.io.PrintStream("a.log").println("printed");
                    Files.writeString(Path.of("b.log"), "channelled\\n");
                }
            }""")])
        self.assertEqual(self.lines(), [("a.log", "printed"), ("b.log", "channelled")])


class DotNet(Managed, Logging):
    @on_each_dotnet
    def test_stream_writers(self):
        for options in (), ("--args",):
            self.record(self.scene("Logs"), *options)
            self.assertEqual(self.logs(), {"a.log", "b.log"})
            for name in self.logs():
                self.assertEqual(self.raw(name), (self.dir / name).read_bytes())
            writers = {(text.split()[0].lstrip("\ufeff\ufffd"), name.split(".")[-1])
                       for text, name in self.printers().items()}
            self.assertEqual(writers, {(name.lower(), name) for name in
                                       ("Line", "Formatted", "Letters", "Later", "Appended")})


class Cmdlets(PowerShell, Logging):
    def test_each_way_to_append(self):
        self.record(self.script("""
            function Added { Add-Content a.log added }
            function Redirected { 'redirected' >> a.log }
            function Piped { 'piped' | Out-File -Append a.log; 'private' > data.txt }
            Added; Redirected; Piped
            """))
        self.assertEqual(self.lines(),
                         [("a.log", text) for text in ("added", "redirected", "piped")])
        self.assert_written_by({name.lower(): name for name in ("Added", "Redirected", "Piped")})
