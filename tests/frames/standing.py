"""What the tests of positions share. In a program, each @@ is replaced by the number of its line,
and a line of output ends with the lines that its own frames stand at, innermost first."""
import re
import sys
import textwrap

from harness import SOURCE

for folder in "record", "dotnet", "powershell", "ruby", "screen":
    sys.path.append(str(SOURCE / "tests" / folder))
from recorder import Recording  # noqa: E402


def numbered(source):
    lines = textwrap.dedent(source).lstrip("\n").splitlines(keepends=True)
    return "".join(line.replace("@@", str(number)) for number, line in enumerate(lines, 1))


class Standing(Recording):
    def lines_in(self, name, *place):
        """Where the frames in that file stand, innermost first."""
        return [row["at_line"] for row in reversed(self.rows("stack", self.db, *place))
                if (row["file"] or "").endswith(name)]

    def assert_stands(self, name, count):
        rows = [row for row in self.rows("output", self.db) if re.search(r"from \d", row["text"])]
        self.assertEqual(len(rows), count)
        for row in rows:
            said = [int(word) for word in re.findall(r"\d+", row["text"].split("from ")[1])]
            self.assertEqual(row["at_line"], said[0], row)
            self.assertTrue(row["at_file"].endswith(name), row)
            self.assertEqual(self.lines_in(name, "--call", row["call_id"])[1:len(said)], said[1:])
            lines = self.lines_in(name, "--line", row["line"])
            self.assertEqual(lines[lines.index(said[0]):][:len(said)], said, row)

    def line_with(self, name, text):
        lines = (self.dir / name).read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if text in line)
