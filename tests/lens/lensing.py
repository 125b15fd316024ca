"""What the tests of lenses share."""
import os
import sys

from harness import SOURCE

for folder in "record", "dotnet", "screen":
    sys.path.append(str(SOURCE / "tests" / folder))

PROGRAMS = SOURCE / "tests" / "lens" / "programs"
# The lenses of whoever runs the tests stay out of them.
os.environ["XDG_CONFIG_HOME"] = "/nonexistent"


class Lensing:
    """For a Recording that has `scene`, which gives the command that plays one."""

    def play(self, lens, *options, scene=None, **how):
        """Every secret in the programs holds the word hunter."""
        self.lens = lens
        done = self.record(self.scene(scene or lens), "--lens", lens, *options, **how)
        self.assertNotIn(b"hunter", self.db.read_bytes())
        self.assertNotIn(b"matched nothing", done.stderr)
        return done

    def table(self, name, *columns):
        rows = self.rows("lens", self.db, self.lens, name)
        return [tuple(row[column] for column in columns) for row in rows] if columns else rows

    def stack(self, row):
        return [call["function"] for call in self.rows("stack", self.db, "--call", row["call_id"])]

    def waits(self):
        """The kinds and callers of those that the programs make long."""
        return {(kind, caller) for kind, caller, longest
                in self.table("places", "kind", "caller", "max_ns") if longest > 1_000_000}
