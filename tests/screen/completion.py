"""Completion in real shells."""
import pathlib

import terminal
from harness import SOURCE, TRACETUI


SCRIPTS = SOURCE / "build-aux/completion"


class Completion(terminal.Case):
    def check(self, shell, setup):
        self.write("some-trace.json", "")
        self.shell(f"PATH={pathlib.Path(TRACETUI).parent}:$PATH {shell}", size=(200, 24))
        self.answer("", f"{setup}; echo ready$((1 + 1))")
        self.see("ready2")
        for typed, completed in (
            ("tracetui timel", "timeline"),
            ("some-t", "some-trace.json"),
            ("--wid", "--width"),
        ):
            self.press(typed, "Tab")
            self.see(f" {completed} ?$")

    def test_bash(self):
        self.check("bash --norc", f". {SCRIPTS}/tracetui.bash")

    def test_zsh(self):
        self.need_program("zsh")
        self.check("zsh -f", f"fpath+=({SCRIPTS}); autoload compinit; compinit -u -D")
