"""The manual's examples run, and its lists agree with the program."""
import os
import pathlib
import re

from harness import SAMPLES, SOURCE, TRACETUI, Case

# These rightly print nothing on standard output.
QUIET = re.compile(r" -o |tracetui load")


def page(name):
    return (SOURCE / "man" / name).read_text().replace("\\e", "\\")


class Manual(Case):
    def run_examples(self, name, until=".Sh SEE ALSO"):
        self.need_program("sqlite3")
        (self.dir / "samples").symlink_to(SAMPLES)
        path = f"{pathlib.Path(TRACETUI).parent}:{os.environ['PATH']}"
        examples = re.findall(r"^\$ (.*(?:\n    .*)*)", page(name).split(until)[0], re.MULTILINE)
        self.assertTrue(examples)
        for example in examples:
            with self.subTest(example.split("\n")[0]):
                done = self.run_program("sh", "-ec", example, env={**os.environ, "PATH": path})
                if not QUIET.search(example) and " runs " not in example:
                    self.assertGreater(len(done.stdout.splitlines()), 1)

    def test_the_examples_of_tracetui_1(self):
        self.run_examples("tracetui.1")

    def test_the_examples_of_tracetui_db_5(self):
        self.run_examples("tracetui-db.5")

    def test_the_examples_of_tracetui_servers_7(self):
        self.run_examples("tracetui-servers.7")

    def test_the_examples_of_tracetui_native_7(self):
        self.run_examples("tracetui-native.7")

    def test_the_examples_of_python_and_ruby(self):
        self.need_program("ruby")
        self.run_examples("tracetui-runtimes.7", until=".Sh POWERSHELL")

    def test_the_first_releases_pages_lead_somewhere(self):
        self.need(self.text("help", "--topics"), "a build with mandoc")
        for topic in ("db dotnet export formats internals investigate lens native performance "
                      "powershell python record ruby rules tutorial ui").split():
            self.assertIn(f"tracetui-{topic}", self.text("help", topic).split("DESCRIPTION")[0])
            source = next((SOURCE / "man").glob(f"tracetui-{topic}.[0-9]")).read_text()
            if source.startswith(".so "):
                source = page(source.split("/")[1].strip())
            self.assertIn(f".Nm tracetui-{topic}", source)

    def test_no_quotes_are_lost_in_formatting(self):
        for path in (SOURCE / "man").glob("*.[157]"):
            self.assertNotRegex(path.read_text(), r'(?m)^\.(Dl|Ql|Li) .*"', path.name)

    def test_every_page_that_is_referred_to_exists(self):
        for path in *(SOURCE / "man").glob("*.[157]"), SOURCE / "README.md", SOURCE / "NEWS":
            for name in re.findall(r"\b(tracetui-[a-z]+)[ (]([157])\b", path.read_text()):
                self.assertTrue((SOURCE / "man" / ".".join(name)).exists(), (path.name, name))

    def test_every_view_is_described_as_it_is(self):
        db = self.load(SAMPLES / "words.strace")
        described = re.findall(r"^\.It Sy (\w+)\n([^.]+)", page("tracetui-db.5"), re.MULTILINE)
        actual = self.rows(
            "sql",
            db,
            "SELECT v.name, group_concat(c.name) AS columns FROM sqlite_schema v, "
            "pragma_table_info(v.name) c WHERE v.type = 'view' GROUP BY 1",
        )
        self.assertEqual(
            {view: re.findall(r"\w+", columns) for view, columns in described},
            {row["name"]: row["columns"].split(",") for row in actual},
        )

    def test_help_shows_no_escape(self):
        """mandoc writes <name> for a character that ASCII lacks."""
        topics = self.text("help", "--topics").split()
        self.need(topics, "a build with mandoc")
        for topic in topics:
            shown = self.text("help", topic)
            source = page(re.match(r"(\S+)\((\d)\)", shown).expand(r"\1.\2").lower())
            self.assertEqual([mark for mark in re.findall(r"<[\w?]+>", shown)
                              if mark not in source], [], topic)
            self.assertNotRegex(shown, r"[^ -~\n\t]|\\(\(..|\[\w+]|\*\(|f[BIRP]|&)", topic)

    def test_every_command_and_option_is_in_the_manual(self):
        manual = "".join(path.read_text() for path in (SOURCE / "man").glob("*.[157]")).replace(
            "\\-", "-"
        )
        for command in re.findall(r"^  ([a-z-]+)  ", self.text("--help"), re.MULTILINE):
            self.assertTrue(re.search(rf"(Ss|Ic|Cm|tracetui) {command}\b", manual), command)
            for option in re.findall(
                r"^  (?:-., |    )--([a-z-]+)", self.text(command, "--help"), re.MULTILINE
            ):
                found = re.search(rf"(Fl -|, -|--){option}\b", manual)
                self.assertTrue(found, f"{command} --{option}")
