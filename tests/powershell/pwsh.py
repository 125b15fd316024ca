"""What the tests of PowerShell share."""
import atexit
import os
import pathlib
import shutil
import sys
import tempfile
import textwrap

sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / "record"))
from recorder import Recording  # noqa: E402

PWSH = os.environ.get("TRACETUI_PWSH") or shutil.which("pwsh")

# One home for all the tests of a file, so that the tracer is compiled once.
HOME = pathlib.Path(tempfile.mkdtemp(prefix="tracetui-home-"))
atexit.register(shutil.rmtree, HOME)
os.environ.update(HOME=str(HOME), XDG_CACHE_HOME=str(HOME), XDG_CONFIG_HOME=str(HOME),
                  XDG_DATA_HOME=str(HOME), POWERSHELL_TELEMETRY_OPTOUT="1",
                  POWERSHELL_UPDATECHECK="Off", DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1")


class PowerShell(Recording):
    def setUp(self):
        super().setUp()
        self.need(PWSH, "pwsh")

    def script(self, source, name="main.ps1"):
        return [PWSH, "-File", self.write(name, textwrap.dedent(source).lstrip("\n"))]

    def counts(self):
        """Not of the frames that were only seen, such as those of a launcher's system events."""
        return {name: count for name, count in super().counts().items() if count is not None}

    def sql(self, query):
        return [tuple(row.values()) for row in self.rows("sql", self.db, query)]

    def hits(self, name):
        """The hits of each line of a file that ran."""
        return {row["line"]: row["hits"] for row in self.rows("lines", self.db)
                if row["file"].endswith(name) and row["hits"]}

    def missed(self, name):
        """The lines of a file that could have run, and did not."""
        report = self.text("coverage", self.db, "--format", "lcov")
        (part,) = [part for part in report.split("end_of_record") if name + "\n" in part]
        return [int(line[3:-2]) for line in part.split() if line[:3] == "DA:" and line[-2:] == ",0"]
