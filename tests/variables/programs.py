"""Makes programs that change variables in many ways, in Python, Ruby or PowerShell.

Every scalar that is stored is a new one, so each store is a change. A statement that changes a list
or a set as a whole says so in a comment.
"""
import dataclasses
import random

FUNCTIONS = 4
# What a name in a statement stands for: one of the variables or paths that hold such a value.
HOLDERS = {
    "number": ("n", "m"),
    "list": ("xs", "ys"),
    "dict": ("d", "e"),
    "box": ("a", "b"),
}


@dataclasses.dataclass
class Language:
    prelude: str
    function: str       # with its {number} and {body}
    ending: str
    statements: tuple
    blocks: tuple       # each has a {body}
    call: str           # of the function {number}


PYTHON = Language(
    prelude='''\
import itertools, threading
fresh = itertools.count(1000).__next__
total = 0
long_list = [*range(50)]
long_dict = dict.fromkeys(range(50), 0)
bag = set()
class Box:
    def __init__(self):
        self.value = fresh()
        self.items = [fresh(), fresh()]
        self.table = {'k': fresh()}
        self.__hidden = fresh()
    def bump(self):
        self.value += fresh()
        return self.items
class Slim:
    __slots__ = ('items', 'other', 'table', 'value')
    def __init__(self):
        self.value, self.items, self.table = fresh(), [fresh(), fresh()], {}
    def bump(self):
        self.items[0] = fresh()
        return self.items
def count_up(into, limit):
    so_far = fresh()
    for i in range(limit):
        so_far += fresh()
        sent = yield so_far
        into.append(fresh())
class Pause:
    def __await__(self):
        yield
async def task(box):
    before = fresh()
    await Pause()
    box.value = before + fresh()
    return box
def drive(one, other):
    for each in one, other, one, other:
        try:
            each.send(None)
        except StopIteration:
            pass
def fail(box):
    box.value = fresh()
    raise KeyError
''',
    function='''\
def f{number}(depth, xs, d, a):
    global total
    n, m, real, text = fresh(), fresh(), 0.5, 'x'
    ys, e, b = [fresh(), fresh()], {{'k': fresh()}}, {kind}()
    shared = fresh()
    def inner():
        nonlocal shared
        shared += fresh()
{body}
    return ys
''',
    ending="for turn in 2, 0:\n    f0(turn, [1, 2], {}, Box())\n",
    call="if depth: {list} = f{number}(depth - 1, {list2}, {dict}, {box})",
    statements=(
        "{number} = fresh()", "{number} += fresh()", "n, m = fresh(), fresh()",
        "real = real + 1.0; real = real + 1.0", "text += 'y'", "total += fresh()",
        "gone = fresh()\ndel gone", "if (m := fresh()) > 0:\n    pass",
        "{list} = {list2}", "{dict} = {dict2}", "{box} = {box2}", "{list} = {box}.items",
        "{list} = [7, 7]", "{dict} = {{}}", "{box} = Box()", "{box} = Slim()",
        "{list}.append(fresh())", "{list}[0] = fresh()", "{list}[-1] += fresh()",
        "{list} += [fresh(), fresh()]", "{list}[{number} % 2] = fresh()",
        "{list}[int(real) & 1] = fresh()", "{list}.insert(0, fresh())  # whole",
        "if len({list}) > 2:\n    {list}.pop()  # whole",
        "if len({list}) > 2:\n    del {list}[0]  # whole", "bag.add(fresh())  # whole",
        "{dict}[{number}] = fresh()", "{dict}['k'] = fresh()", "{dict}[n, m] = fresh()",
        "{dict}[str(n)] = fresh()", "{dict}.update(u=fresh())",
        "{dict}['gone'] = fresh()\ndel {dict}['gone']", "{dict}['rows'] = {list}",
        "{dict}.setdefault('rows', [1, 2]).append(fresh())",
        "{box}.value = fresh()", "{box}.other = {box2}", "{box}.items = {list}",
        "{box}.items.append(fresh())", "{box}.table[{number}] = fresh()",
        "setattr({box}, 'value', fresh())", "{list} = {box}.bump()",
        "{box}.value = len({box2}.bump()) + fresh()",
        "long_list[{number} % 50] = fresh()", "long_list.append(fresh())",
        "long_dict[2 * n % 50] += fresh()", "long_dict.update({{fresh(): 1}})",
        "inner()", "shared = fresh()", "drive(task({box}), task({box2}))",
        "try:\n    n = fail({box})\nexcept KeyError:\n    m = fresh()",
        "thread = threading.Thread(target={box}.bump)\nthread.start(); thread.join()",
    ),
    blocks=("for i in range(2):\n{body}", "for m in count_up({list}, 2):\n{body}",
            "if n % 2:\n{body}"),
)


RUBY = Language(
    prelude='''\
srand(1)
N = 1 << 40
$total = 0
LONG_LIST = [*0...50]
LONG_HASH = LONG_LIST.to_h { [_1, 0] }
Slim = Struct.new(:value, :items, :table, :other)
# The lines above are not compared.
class Box
  attr_accessor :value, :items, :table, :other
  def initialize
    @value = rand(N)
    @items, @table = [rand(N), rand(N)], {k: rand(N)}
  end
  def twice
    yield rand(N)
    yield rand(N)
  end
end
def bump(box)
  box.value += rand(N)
  box.items << rand(N)
end
def fail_with(box)
  box.value = rand(N)
  raise KeyError
end
def newBox = Box.new
def newSlim = Slim.new(rand(N), [rand(N), rand(N)], {})
''',
    function='''\
def f{number}(depth, xs, d, a)
    n, m, real, text = rand(N), rand(N), 0.5, +'x'
    ys, e, b = [rand(N), rand(N)], {{k: rand(N)}}, new{kind}
    inner = -> {{ m += rand(N) }}
{body}
    ys
end
''',
    ending="[2, 0].each do |turn|\n    f0(turn, [1, 2], {}, Box.new)\nend\n",
    call="{list} = f{number}(depth - 1, {list2}, {dict}, {box}) if depth > 0",
    statements=(
        "{number} = rand(N)", "{number} += rand(N)", "n, m = rand(N), rand(N)", "real += 1.0",
        "text += 'y'", "text << 'z'  # whole", "$total += rand(N)", "n = rand(N) if m.odd?",
        "{list} = {list2}", "{dict} = {dict2}", "{box} = {box2}", "{list} = {box}.items",
        "{list} = [7, 7]", "{dict} = {{}}", "{box} = Box.new", "{box} = newSlim",
        "{list} << rand(N)", "{list}.push rand(N), rand(N)", "{list}[0] = rand(N)",
        "{list}[-1] += rand(N)", "{list}[{number} % 2] = rand(N)", "{list}[n & 1] = rand(N)",
        "{list}.unshift(rand(N))  # whole", "{list}.pop if {list}.size > 2  # whole",
        "{dict}[{number}] = rand(N)", "{dict}[:k] = rand(N)", "{dict}['s'] = rand(N)",
        "{dict}[n.to_s] = rand(N)", "{dict}.merge!(u: rand(N))", "{dict}[:rows] = {list}",
        "{dict}[:gone] = rand(N)\n{dict}.delete(:gone)  # whole", "{dict}[:once] ||= rand(N)",
        "{box}.value = rand(N)", "{box}.other = {box2}", "{box}.items = {list}",
        "{box}.items << rand(N)", "{box}.table[{number}] = rand(N)", "{list} = bump({box})",
        "LONG_LIST[{number} % 50] = rand(N)", "LONG_LIST << rand(N)",
        "LONG_HASH[2 * n % 50] += rand(N)", "inner.call", "GC.start(full_mark: false)",
        "begin\n    n = fail_with({box})\nrescue KeyError\n    m = rand(N)\nend",
        "Thread.new {{ bump({box}) }}.join", "Fiber.new {{ bump({box}) }}.resume",
    ),
    blocks=("2.times do\n{body}\nend", "[rand(N), rand(N)].each do |i|\n{body}\nend",
            "Box.new.twice do |j|\n{body}\nend", "if n.odd?\n{body}\nend"),
)


POWERSHELL = Language(
    prelude='''\
$fresh = [Random]::new(1)
$total = 0
class Box { $value = 0; $items = [Collections.ArrayList] (1, 2); $table = @{}; $other = 0 }
function newBox { [Box]::new() }
function newSlim {
    [pscustomobject] @{ value = 0; items = [Collections.ArrayList] (1, 2); table = @{}; other = 0 }
}
function newList { , [Collections.Generic.List[long]] ($fresh.Next(), $fresh.Next()) }
# The lines above are not compared.
function bump($box) {
    $box.value += $fresh.Next()
    $null = $box.items.Add($fresh.Next())
}
''',
    function='''\
function f{number}($depth, $xs, $d, $a) {{
    $n, $m, $real, $text = $fresh.Next(), $fresh.Next(), 0.5, 'x'
    $ys = newList
    $e, $b = [ordered] @{{ k = $fresh.Next() }}, (new{kind})
{body}
    , $ys
}}
''',
    ending="[void] (f0 1 (newList) @{} (newBox))\n",
    call="if ($depth) {{ ${list} = f{number} ($depth - 1) ${list2} ${dict} ${box} }}",
    statements=(
        "${number} = $fresh.Next()", "${number}++", "$N, $M = $fresh.Next(), $fresh.Next()",
        "$real += 1", "$text += 'y'", "$script:total += $fresh.Next()",
        "$gone = $fresh.Next()\nRemove-Variable gone", "Set-Variable n $fresh.Next()",
        "$null = [int]::TryParse($fresh.Next(), [ref] $m)",
        "${list} = ${list2}", "${dict} = ${dict2}", "${box} = ${box2}", "${list} = ${box}.items",
        "${list} = newList", "${dict} = @{{}}", "${box} = newBox", "${box} = newSlim",
        "$null = ${list}.Add($fresh.Next())", "${list}[0] = $fresh.Next()",
        "${list}[-1] += $fresh.Next()", "${list}[[int] $real % 2] = $fresh.Next()",
        "${list}.Insert(0, $fresh.Next())  # whole", "${list}.Reverse()  # whole",
        "if (${list}.Count -gt 2) {{ ${list}.RemoveAt(0) }}  # whole",
        "${dict}[\"n$n\"] = $fresh.Next()", "${dict}['k'] = $fresh.Next()",
        "${dict}.k = $fresh.Next()", "${dict}.rows = ${list}",
        "${dict}.Add('gone', $fresh.Next())\n${dict}.Remove('gone')",
        "${box}.Value = $fresh.Next()", "${box}.other = ${box2}", "${box}.items = ${list}",
        "$null = ${box}.items.Add($fresh.Next())", "${box}.table[${number}] = $fresh.Next()",
        "bump ${box}", "try {{ $n = 1 / $null }} catch {{ $m = $fresh.Next() }}",
        ". {{ ${number} = $fresh.Next() }}",
    ),
    blocks=("foreach ($i in 0, 1) {{\n{body}\n}}", "0, 1 | ForEach-Object {{\n{body}\n}}",
            "if ($n % 2) {{\n{body}\n}}"),
)


def indented(text):
    return "\n".join("    " + line for line in text.splitlines())


def body(language, chance, count, depth):
    lines = []
    for _ in range(count):
        names = {kind + mark: chance.choice(holders)
                 for kind, holders in HOLDERS.items() for mark in ("", "2")}
        roll = chance.random()
        if roll < 0.1 and depth < 2:
            inside = indented(body(language, chance, 3, depth + 1))
            lines.append(chance.choice(language.blocks).format(body=inside, **names))
        elif roll < 0.2 and not depth:
            lines.append(language.call.format(**{**names, "number": chance.randrange(FUNCTIONS)}))
        else:
            lines.append(chance.choice(language.statements).format(**names))
    return "\n".join(lines)


def program(language, seed):
    chance = random.Random(seed)
    functions = [language.function.format(number=number, kind=chance.choice(("Box", "Slim")),
                                          body=indented(body(language, chance, 30, 0)))
                 for number in range(FUNCTIONS)]
    return language.prelude + "".join(functions) + language.ending
