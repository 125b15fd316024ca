"""What the tests of .NET share."""
import json
import sys

from harness import SOURCE
from sdk import DOTNETS, build

sys.path.append(str(SOURCE / "tests" / "record"))
from recorder import Recording  # noqa: E402


def on_each_dotnet(test):
    """Runs a test once for each installation, as self.dotnet."""
    def run(self):
        for self.dotnet in DOTNETS:
            with self.subTest(dotnet=str(self.dotnet)):
                test(self)
    return run


class Managed(Recording):
    def setUp(self):
        super().setUp()
        self.dotnet = self.need(DOTNETS, "dotnet")[-1]

    def scene(self, name, optimized=True):
        sources = sorted((SOURCE / "tests" / "dotnet" / "scenes").glob("*.cs"))
        return [self.dotnet, build("Scenes", f"-optimize{'+' if optimized else '-'}", *sources),
                name]

    def rules(self, **rules):
        return self.write("rules.json", json.dumps(rules))

    def instants(self, name):
        rows = self.rows("sql", self.db, f"SELECT arguments FROM instants WHERE name = '{name}'")
        return [json.loads(row["arguments"]) for row in rows]
