"""The manual's examples run, and its lists agree with the program."""
import os
import pathlib
import re

from harness import SAMPLES, SOURCE, TRACETUI, Case

# These rightly print nothing on standard output.
QUIET = re.compile(r" -o |tracetui load")


def page(name):
    return (SOURCE / "man" / name).read_text()


class Manual(Case):
    def run_examples(self, name):
        self.need_program("sqlite3")
        (self.dir / "samples").symlink_to(SAMPLES)
        path = f"{pathlib.Path(TRACETUI).parent}:{os.environ['PATH']}"
        examples = re.findall(r"^\$ (.*(?:\n    .*)*)", page(name), re.MULTILINE)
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

    def test_the_examples_of_tracetui_logs_7(self):
        self.run_examples("tracetui-logs.7")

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
            name = "tracetui" if topic == "manual" else f"tracetui-{topic}"
            source = next((SOURCE / "man").glob(f"{name}.[0-9]")).read_text()
            shown = self.text("help", topic)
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
