"""Look-ups in nested values that real programs made, held against what those values were."""
import collections
import json
import random
import re

import harness

PIECES = [*"'\"\\{}[]()<>,;:=@#/ \n\té…", ", ", ": ", " => ",
          "id", "id: 7", "id=7", "...", "x" * 60]
NAMES = ["id", "a", "b", "total", "item", "id2"]

# A leaf that is written in the program's own language, and is not looked up itself.
Source = collections.namedtuple("Source", "code")
Object = collections.namedtuple("Object", "style fields")


class Python:
    program, suffix = "python3", "py"
    head = """import collections
class Box:
    def __init__(self, fields): self.__dict__.update(fields)
def Row(fields): return collections.namedtuple("Row", fields)(*fields.values())
def take(value): pass
"""
    styles, pair = ["Box", "Row"], ": "

    @staticmethod
    def string(text):
        return repr(text)

    @classmethod
    def oddity(cls, chance, text):
        return chance.choice([f"ValueError({text!r})", f"KeyError({text!r})", repr(text.encode()),
                              "lambda: 0", "(Box,)", "{1.5}", "1+2j", "range(3)", "None"])


class Ruby:
    program, suffix = "ruby", "rb"
    head = """class Box
  def initialize(fields) = fields.each { |name, value| instance_variable_set("@#{name}", value) }
end
def Box(fields) = Box.new(fields)
def Row(fields) = Struct.new(:z, *fields.keys.map(&:to_sym)).new(0, *fields.values)
def Symbols(fields) = fields.transform_keys(&:to_sym)
def take(value) = nil
"""
    styles, pair = ["Box", "Row", "Symbols"], " => "

    @staticmethod
    def string(text):
        return json.dumps(text, ensure_ascii=False).replace("#", "\\#")

    @classmethod
    def oddity(cls, chance, text):
        string = cls.string(text)
        return chance.choice([
            f"RuntimeError.new({string})", f"{string}.to_sym",
            f"Regexp.new(Regexp.escape({string}))",
            f"({string}..'z')", "Rational(1, 2)", "(1...)", "Time.at(0)", "Box", "nil",
            chance.choice([":>", ":<", ":[]", ":[]=", ":<=>", ":>>", ":a=", ":$,", ":$'", ":/"])])


def made_up(language, chance, depth=0):
    def text():
        return "".join(chance.choices(PIECES, k=chance.randrange(6)))

    def items(keys):
        return {key: made_up(language, chance, depth + 1) for key in keys}

    kind = chance.randrange(0 if depth else 3, 6 if depth < 4 else 3)
    count = chance.choice([1, 2, 3, 4, 14 if depth > 1 else 5])
    if kind < 3:
        return [chance.randrange(10**6), text(), Source(language.oddity(chance, text()))][kind]
    if kind == 3:
        return list(items(range(count)).values())
    if kind == 4:
        return items(chance.choice([text(), *NAMES]) for _ in range(count))
    return Object(chance.choice(language.styles), items(chance.sample(NAMES, min(count, 5))))


def code_of(language, value):
    if isinstance(value, Source):
        return value.code
    if isinstance(value, Object):
        return f"{value.style}({code_of(language, value.fields)})"
    if isinstance(value, dict):
        return "{%s}" % ", ".join(language.string(key) + language.pair + code_of(language, item)
                                  for key, item in value.items())
    if isinstance(value, list):
        return "[%s]" % ", ".join(code_of(language, item) for item in value)
    return language.string(value) if isinstance(value, str) else str(value)


def leaves(value, path=()):
    """Each number and string with its path, and None for each name that is not there."""
    value = value.fields if isinstance(value, Object) else value
    if isinstance(value, dict):
        yield from ((path + (name,), None) for name in NAMES if name not in value)
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from leaves(item, path + (key,))
    elif not isinstance(value, Source):
        yield path, value


class Fields(harness.Case):
    def check(self, language, seed=1):
        chance = random.Random(seed)
        values = [made_up(language, chance) for _ in range(400)]
        program = self.write("program." + language.suffix, language.head + "".join(
            f"take({code_of(language, value)})\n" for value in values))
        db = self.dir / f"{seed}.db"
        self.tracetui("record", "-o", db, "--args", "--",
                      self.need_program(language.program), program)
        calls = self.rows("calls", db, "--function", "*take", "--sort", "start", "--limit", "400")
        self.assertEqual(len(calls), len(values))
        self.check_parts(db, calls, values)
        self.check_conditions(db, calls, values)

    def check_parts(self, db, calls, values):
        cases = [(call, path, leaf) for call, value in zip(calls, values)
                 for path, leaf in leaves(value)]
        lookups = " ".join(
            f"WHEN {count} THEN arg(value ->> 0, 1" +
            "".join(f", value ->> {at + 1}" for at in range(count)) + ")" for count in range(1, 6))
        exact = 0
        for start in range(0, len(cases), 2000):
            batch = cases[start:start + 2000]
            listed = json.dumps([[call["call_id"], *path] for call, path, _ in batch])
            rows = self.rows("sql", db, f"SELECT CASE json_array_length(value) - 1 {lookups} END "
                             "AS found FROM json_each('%s')" % listed.replace("'", "''"))
            self.assertEqual(len(rows), len(batch))
            for (call, path, leaf), row in zip(batch, rows):
                found, spelling = row["found"], call["args"]["value"]
                exact += found == leaf and leaf is not None
                is_cut = spelling.endswith("…") or (found is None and "…" in spelling and (
                    len(path) > 3 or " more" in spelling))
                if found != leaf and not (is_cut and (found is None or found.endswith("…"))):
                    self.fail(f"{path} of {spelling} is {found!r}, not {leaf!r}")
        self.assertGreater(exact, 800)

    def check_conditions(self, db, calls, values):
        for path in ("id",), ("a", "id"), (1, "id"), ("b", 2), ("item", "total"):
            typed = "value" + "".join(f"[{key - 1}]" if isinstance(key, int) else f".{key}"
                                      for key in path)
            truths = {call["call_id"]: isinstance(leaf := dict(leaves(value)).get(path), int)
                      and leaf > 500000 for call, value in zip(calls, values)}
            # PowerShell spells an object whose fields are unknown as Ruby does a list of one class.
            whole = {call["call_id"] for call in calls
                     if not re.search(r"…|\[Box]", call["args"]["value"])}
            for prefix, truth in ("", True), ("not ", False):
                found = {row["call_id"] for row in self.rows(
                    "find", db, "--function", "*take", "--limit", "400",
                    "--where", f"{prefix}{typed} > 500000")}
                expected = {call for call in truths if truths[call] == truth}
                wrong = (found - expected) | (expected & whole) - found
                self.assertEqual([call["args"]["value"] for call in calls
                                  if call["call_id"] in wrong], [], prefix + typed)

    def test_python(self):
        self.check(Python)

    def test_ruby(self):
        self.check(Ruby)
