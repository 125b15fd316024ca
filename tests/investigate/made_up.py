"""Builds small traces from nested calls, in viztracer's form of Chrome JSON."""
import itertools
import json

import harness


class Call:
    """`body` holds calls, and strings that it prints."""

    def __init__(self, name, /, *body, returns=None, raises=False, lasts=0, **arguments):
        self.name, self.body, self.lasts = name, body, lasts
        self.values = {"func_args": {key: repr(value) for key, value in arguments.items()},
                       "return_value": "<NULL>" if raises else repr(returns)}


class Spelled(str):
    """A value whose spelling is this very text."""

    def __repr__(self):
        return str(self)


def events_of(part, clock, ids):
    start = next(clock)
    if isinstance(part, str):
        return [{"ph": "i", "name": f"print - {part}\n", "cat": "INSTANT", "s": "g", "ts": start,
                 "args": None, **ids}]
    inner = [event for child in part.body for event in events_of(child, clock, ids)]
    end = next(itertools.islice(clock, part.lasts, None))
    return [{"ph": "X", "name": part.name, "ts": start, "dur": end - start, "args": part.values,
             **ids}, *inner]


class Case(harness.Case):
    def trace(self, *threads, pid=4100, sources=None):
        """Each thread is a call or a list of them. They run one after another."""
        clock, events = itertools.count(1), []
        for number, thread in enumerate(threads):
            for part in thread if isinstance(thread, list) else [thread]:
                events += events_of(part, clock, {"pid": pid, "tid": pid + number})
        files = {path: [text, text.count("\n")] for path, text in (sources or {}).items()}
        return self.load(json.dumps({"traceEvents": events, "viztracer_metadata": {"version": "1"},
                                     "file_info": {"files": files, "functions": {}}}))

    def differences(self, *arguments):
        """The rows of a diff, whose exit status must say whether there are any."""
        done = self.tracetui("diff", *arguments, "--format", "json", status=None)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        rows = json.loads(done.stdout)
        self.assertEqual(done.returncode, bool(rows))
        return rows

    def gist(self, *arguments):
        return [(row["kind"], row["function"], row["left"], row["right"])
                for row in self.differences(*arguments)]
