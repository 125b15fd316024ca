"""Random traces, and the answers that the simplest possible reading of them gives."""
import collections
import math


class Call:
    def __init__(self, name, start, parent, tid):
        self.name, self.start, self.parent, self.tid = name, start, parent, tid
        self.end = start
        self.children = []
        self.path = (parent.path if parent else ()) + (name,)
        if parent:
            parent.children.append(self)

    def inside(self, start, until):
        return max(0, min(self.end, until) - max(self.start, start))

    def self_inside(self, start, until):
        return self.inside(start, until) - sum(c.inside(start, until) for c in self.children)


def random_calls(rng, tid, count, least_step):
    """One thread's calls, parent first, in nanoseconds. Steps of 0 give calls that take no time."""
    calls, stack, now = [], [], rng.randrange(1000)
    while len(calls) < count or stack:
        now += least_step + rng.choice((0, 0, 1, 3, 40, 5000))
        floor = 2 if len(calls) % 9000 < 8500 else 0
        if stack and (
            len(calls) >= count or len(stack) > floor and rng.random() < 0.3 + len(stack) / 20
        ):
            stack.pop().end = now
        else:
            name = f"f{min(rng.randrange(6), rng.randrange(6))}"
            stack.append(Call(name, now, stack[-1] if stack else None, tid))
            calls.append(stack[-1])
    return calls


def microseconds(ns):
    return f"{ns // 1000}.{ns % 1000:03}"


def event_text(call, phase):
    time = microseconds(call.end if phase == "E" else call.start)
    length = f',"dur":{microseconds(call.end - call.start)}' if phase == "X" else ""
    return f'{{"ph":"{phase}","name":"{call.name}","pid":1,"tid":{call.tid},"ts":{time}{length}}}'


def events(calls, is_complete):
    """In the order they happened. `is_complete(call)` chooses X, written when it ends."""

    def walk(call):
        whole = is_complete(call)
        if not whole:
            yield event_text(call, "B")
        for child in call.children:
            yield from walk(child)
        yield event_text(call, "X" if whole else "E")

    return [text for call in calls if not call.parent for text in walk(call)]


def overlapping(calls, start, until):
    return [c for c in calls if c.start < until and (c.start >= start or c.end > start)]


def top(calls, start, until):
    by_name = collections.defaultdict(list)
    for call in overlapping(calls, start, until):
        by_name[call.name].append(call)
    rows = {}
    for name, found in by_name.items():
        lengths = sorted(call.end - call.start for call in found)
        rows[name] = {
            "calls": len(found),
            "total_ns": sum(c.inside(start, until) for c in found if name not in c.path[:-1]),
            "self_ns": sum(c.self_inside(start, until) for c in found),
            "min_ns": lengths[0],
            "median_ns": lengths[math.ceil(len(found) / 2) - 1],
            "p95_ns": lengths[math.ceil(len(found) * 95 / 100) - 1],
            "max_ns": lengths[-1],
            "first_start_ns": min(call.start for call in found),
        }
    return rows


def tree(calls, start, until):
    nodes = collections.defaultdict(lambda: [0, 0, 0])
    for call in overlapping(calls, start, until):
        for i, amount in enumerate((1, call.inside(start, until), call.self_inside(start, until))):
            nodes[call.path][i] += amount
    return dict(nodes)


def callers(calls, depth):
    """Bottom-up nodes. A total counts a call unless one around it has the same callers."""
    nodes = collections.defaultdict(lambda: [0, 0, 0])
    for call in calls:
        for length in range(1, min(depth, len(call.path)) + 1):
            tail = call.path[-length:]
            node = nodes[tail[::-1]]
            node[0] += 1
            node[2] += call.self_inside(0, math.inf)
            if all(call.path[:end][-length:] != tail for end in range(1, len(call.path))):
                node[1] += call.end - call.start
    return dict(nodes)
