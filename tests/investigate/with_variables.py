"""Records small programs with their variables. A comment such as `# @rate` names its line."""
import os
import re
import sys
import textwrap

import harness


class Case(harness.Case):
    def runner_of(self, name):
        if name.endswith(".ps1"):
            return [os.environ.get("TRACETUI_PWSH") or self.need_program("pwsh"), "-File"]
        return [self.need_program("ruby")] if name.endswith(".rb") else [sys.executable, "-B"]

    def record(self, source, *options, status=0, name="program.py", **environment):
        source = textwrap.dedent(source).lstrip("\n")
        self.marks = {mark: number for number, line in enumerate(source.splitlines(), 1)
                      for mark in re.findall(r"# @(\w+)", line)}
        return self.record_command([*self.runner_of(name), self.write(name, source)], *options,
                                   status=status, **environment)

    def record_command(self, command, *options, status=0, **environment):
        db = self.dir / f"run-{len(list(self.dir.glob('run-*')))}.db"
        self.tracetui("record", "-o", db, *(options or ["--vars"]), "--", *command, status=status,
                      env={**os.environ, **environment})
        return db

    def marks_of(self, rows):
        """The names of the rows' lines, leaving out those that have none."""
        names = {number: mark for mark, number in self.marks.items()}
        return [names[row["line"]] for row in rows if row["line"] in names]

    def trail(self, *arguments):
        return self.rows("origin", *arguments, "--depth", 1)

    @staticmethod
    def reads(row):
        return {read["name"]: read["value"] for read in row["reads"]}

    def line_with(self, db, text):
        return next(row["line"] for row in self.rows("output", db) if text in row["text"])
