"""What the tests of native programs share."""
import importlib
import pathlib
import platform
import sys

HERE = pathlib.Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "record"))
Recording = importlib.import_module("recorder").Recording

FENTRY = ("-pg", "-mfentry")
PATCHABLE = ("-fpatchable-function-entry=5",)
EVERY_BUILD = [(compiler, level, entry) for compiler in ("gcc", "clang")
               for level in ("-O0", "-O2") for entry in (FENTRY, PATCHABLE)]
# Each compiler at each level, and with each kind of entry.
SOME_BUILDS = [EVERY_BUILD[i] for i in (0, 3, 5, 6)]


class Native(Recording):
    def setUp(self):
        super().setUp()
        if platform.machine() != "x86_64":
            self.skipTest("needs x86-64")

    def build(self, source, *flags, name="program.c", compiler="gcc"):
        if name.endswith(".cc"):
            compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
        return self.compile(source, *flags, name=name, compiler=compiler, instrument=False)

    def build_file(self, name, *flags, compiler="gcc"):
        return self.build((HERE / name).read_text(), *flags, name=name, compiler=compiler)

    def values(self):
        """The arguments and result of each function's calls, in order."""
        found = {}
        for call in sorted(self.calls(), key=lambda call: call["call_id"]):
            found.setdefault(call["function"], []).append((call["args"] or {}, call["return"]))
        return found

    def traced(self):
        """How often each function was called. A frame that was only seen does not count."""
        return {name: calls for name, calls in self.counts().items() if calls}
