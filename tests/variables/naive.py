"""usage: naive.py PROGRAM

Prints each change that a program makes, as JSON: line, what, owner, name, spelling, identity. At
every event it compares all variables and all objects, and it keeps every object alive.
"""
import inspect
import json
import operator
import sys
import threading

PATH = sys.argv[1]
SOURCE = open(PATH).read()
LINES = SOURCE.splitlines()
numbers, contents, objects, frames, changes = {}, {}, [], {}, []
module = {"__name__": "__main__"}


def is_box(value):
    return type(value).__name__ in ("Box", "Slim")


def members(value):
    if is_box(value):
        names = getattr(value, "__slots__", None) or vars(value)
        return {name: getattr(value, name) for name in names if hasattr(value, name)}
    if isinstance(value, list):
        return dict(enumerate(value))
    return dict.fromkeys(value) if isinstance(value, set) else dict(value)


def number_of(value):
    if not isinstance(value, (list, dict, set)) and not is_box(value):
        return None
    if id(value) not in numbers:
        objects.append(value)
        numbers[id(value)] = len(objects)
        contents[id(value)] = members(value)
        for member in members(value).values():
            number_of(member)
    return numbers[id(value)]


def spelling(value, depth=0):
    """With an ellipsis wherever a recording may be cut or differ."""
    if isinstance(value, (int, float, str)) or value is None:
        return repr(value)
    if not number_of(value) or depth > 2 or isinstance(value, set) or len(members(value)) > 12:
        return "…"
    if isinstance(value, list):
        return f"[{', '.join(spelling(item, depth + 1) for item in value)}]"
    pairs = (f"{key if is_box(value) else repr(key)}: {spelling(item, depth + 1)}"
             for key, item in members(value).items())
    return f"{type(value).__name__ if is_box(value) else ''}{{{', '.join(pairs)}}}"


def differences(old, new):
    def differ(one, other):
        return one is not other and (number_of(one) or number_of(other) or one != other)
    return [key for key in {**old, **new}
            if key not in old or key not in new or differ(old[key], new[key])]


def note(line, what, owner, name, now, key):
    value = now.get(key)
    changes.append([line, what, owner, name, spelling(value) if key in now else None,
                    number_of(value)])


def variables(frame):
    is_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
    return {name: value for name, value in frame.f_locals.items()
            if is_function or name == "__slots__"}


def look(frame):
    state = frames.get(frame)
    if not state:
        return
    line, now = state["line"], variables(frame)
    for name in differences(state["variables"], now):
        note(line, "local", None, name, now, name)
    state["variables"] = now
    for name in differences(contents["module"], module):
        if name == "total":
            note(line, "global", None, name, module, name)
        number_of(module.get(name) if not name.startswith("__") else None)
    contents["module"] = dict(module)
    for owner in objects:
        now, old = members(owner), contents[id(owner)]
        if len(now) == len(old) and all(map(operator.is_, now.values(), old.values())):
            continue
        keys = differences(old, now)
        if keys and LINES[line - 1].endswith("# whole"):
            note(line, "whole", None, None, {0: owner}, 0)
        else:
            for key in keys:
                name = key if is_box(owner) else repr(key)
                note(line, "member", number_of(owner), name, now, key)
        contents[id(owner)] = now


def forget_shared(frame):
    """What another frame did to a closure's variable is that frame's change."""
    if frame in frames and "shared" in frame.f_locals:
        frames[frame]["variables"]["shared"] = frame.f_locals["shared"]


def trace(frame, event, _):
    if frame.f_code.co_filename != PATH:
        return None
    if event == "call":
        look(frame.f_back)
        if frame not in frames:
            frames[frame] = {"line": frame.f_code.co_firstlineno, "variables": {}}
            forget_shared(frame)
    look(frame)
    if event == "line":
        frames[frame]["line"] = frame.f_lineno
    if event == "return" and frame.f_code.co_name == "inner":
        forget_shared(frame.f_back)
    return trace


contents["module"] = {}
threading.settrace(trace)
sys.settrace(trace)
exec(compile(SOURCE, PATH, "exec"), module)
sys.settrace(None)
json.dump(changes, sys.stdout)
