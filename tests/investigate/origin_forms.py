"""Each way of handing on a value leads back to its maker, and past any equal value."""
import pathlib
import sys

import forms
import with_variables

sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / "powershell"))
import pwsh  # noqa: E402, F401 (it gives pwsh a home of its own)


class Forms(with_variables.Case):
    def check(self, db, line, is_guess, made):
        rows = self.trail(db, 42, "--line", line)
        self.assertEqual(self.marks_of(rows), [made], rows)
        self.assertEqual(self.marks_of(rows[-1:]), [made], rows)
        self.assertEqual(any(row["guess"] for row in rows), is_guess, rows)
        times = [row["time_ns"] for row in rows]
        self.assertEqual(times, sorted(times, reverse=True), rows)

    def check_each(self, programs, name):
        for form, (is_guess, source) in programs.items():
            with self.subTest(form):
                self.check(self.record(source, name=name), 1, is_guess, "made")

    def test_python(self):
        self.check_each(forms.PYTHON, "program.py")

    def test_ruby(self):
        self.check_each(forms.RUBY, "program.rb")

    def test_powershell(self):
        """One script has them all, since it is slow to start."""
        db = self.record("".join(source.replace("@made", f"@made{number}") for number, (_, source)
                                 in enumerate(forms.POWERSHELL.values(), 1)), name="program.ps1")
        for number, (form, (is_guess, _)) in enumerate(forms.POWERSHELL.items(), 1):
            with self.subTest(form):
                self.check(db, number, is_guess, f"made{number}")
