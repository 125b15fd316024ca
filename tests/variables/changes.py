"""What the tests of --vars share."""
import itertools
import json
import os
import sys

from harness import SOURCE

sys.path += [str(SOURCE / "tests" / folder) for folder in ("record", "ruby", "powershell")]

HERE = SOURCE / "tests" / "variables"
# More can be tried, as in TRACETUI_SEEDS=100.
SEEDS = range(int(os.environ.get("TRACETUI_SEEDS", "2")))


class Changes:
    """For a Recording."""

    def changes(self, condition="1"):
        return self.rows("sql", self.db, "SELECT *, CAST(value AS TEXT) AS text FROM variables "
                         "JOIN (SELECT id AS change_id, frame FROM change) USING (change_id) "
                         f"WHERE {condition} ORDER BY time_ns, change_id")

    def history(self, name):
        """The line and the value of each store."""
        return [(row["line"], row["text"])
                for row in self.changes(f"name = '{name}' AND how != 'seen'")]

    def recorded_changes(self, global_name):
        """As a naive recorder has them: it cannot see a store of the value that is there."""
        known = {}
        for row in self.changes("name != '_'"):
            is_member = row["kind"] in ("field", "item")
            holder = row["owner"] or row["frame"]
            place = (holder or row["call_id"], bool(holder), row["name"])
            state = row["identity"] or row["text"]
            before, known[place] = known.get(place), state
            if row["how"] == "changed":
                yield [row["line"], "whole", None, None, row["text"], row["identity"]]
            elif row["how"] == "seen" or (before == state and not str(state).startswith("<")):
                continue
            elif row["kind"] != "global" or row["name"] == global_name:
                yield [row["line"], "member" if is_member else row["kind"],
                       row["owner"] if is_member else None, row["name"], row["text"],
                       row["identity"]]

    def assert_as_naive(self, naive_command, source, global_name, first_line=0):
        """The same changes by the same lines, and one identity for each object."""
        def steps(changes):
            changes = (change for change in changes if change[0] >= first_line)
            return [(line, sorted(group, key=lambda change: (change[1], str(change[3]))))
                    for line, group in itertools.groupby(changes, key=lambda change: change[0])]
        expected = steps(json.loads(self.run_program(*naive_command).stdout))
        recorded = steps(self.recorded_changes(global_name))
        self.assertGreater(len(expected), 50)
        ours, theirs = {}, {}
        for want, got in itertools.zip_longest(expected, recorded, fillvalue=(1, [])):
            context = f"{source.splitlines()[want[0] - 1]}\nwanted {want}\n   got {got}"
            self.assertEqual([(c[0], c[1], c[3]) for c in want[1]],
                             [(c[0], c[1], c[3]) for c in got[1]], context)
            for one, other in zip(want[1], got[1]):
                if "…" not in f"{one[4]}{other[4]}":
                    self.assertEqual(one[4], other[4], context)
                for number, identity in (one[2], other[2]), (one[5], other[5]):
                    if number:
                        self.assertTrue(identity, context)
                        self.assertEqual(ours.setdefault(number, identity), identity, context)
                        self.assertEqual(theirs.setdefault(identity, number), number, context)
