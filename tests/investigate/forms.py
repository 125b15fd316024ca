"""Ways in which a value is handed on, in each language."""

# Each program prints one value. It was made at @made, and the first item says whether a step on
# the way must be a guess. Lines marked @decoy hold an equal value.
PYTHON = {
    "copies": (False, """
        a = 6 * 7  # @made
        c = 40 + 2  # @decoy
        b = a
        print(b)"""),
    "a swap": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        a, b = b, a
        print(b)"""),
    "two statements on a line": (False, """
        a = 6 * 7  # @made
        c = 40 + 2  # @decoy
        c = a; b = c
        print(b)"""),
    "keywords and defaults": (False, """
        def pick(first, second=0, third=42):
            return second
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        print(pick(b, second=a))"""),
    "a decorator": (False, """
        def logged(function):
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper
        @logged
        def pick(first, second, third):
            return (second, third)
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        x, _ = pick(b, a, third=b)
        _, y = pick(b, b, third=x)
        print(y)"""),
    "a statement of several lines": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        table = {
            "b": b,  # a comment with a (
            "a": [0,
                  a],
        }
        print(table["a"][-1])"""),
    "a field, through another name": (False, """
        class Box:
            pass
        def fill(it):
            it.size = 6 * 7  # @made
        box, other = Box(), Box()
        fill(box)
        other.size = 40 + 2  # @decoy
        print(f"size {box.size:5.1f} cm")"""),
    "a property and a dataclass": (False, """
        import dataclasses
        @dataclasses.dataclass
        class Box:
            width: int
            height: int
            @property
            def tall(self):
                return self.height
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        box = Box(b, height=a)
        print(box.tall)"""),
    "an item with a computed key": (False, """
        xs, i = [0, 0, 0], 2
        xs[i - 1] = 6 * 7  # @made
        xs[i] = 40 + 2  # @decoy
        print(xs[len(xs) - 2])"""),
    "a loop's turn": (False, """
        xs = []
        xs.append(40 + 2)  # @decoy
        xs.append(6 * 7)  # @made
        for i, x in enumerate(xs):
            last = x
        print(last)"""),
    "an item past those that are spelled": (False, """
        xs = [0] * 50
        xs[30] = 6 * 7  # @made
        xs[31] = 40 + 2  # @decoy
        print(xs[30])"""),
    "a comprehension": (False, """
        xs = [0, 0]
        xs[0] = 40 + 2  # @decoy
        xs[1] = 6 * 7  # @made
        ys = [(x, 1) for x in xs]
        print(ys[1][0])"""),
    "a generator": (False, """
        def numbers():
            yield 40 + 2  # @decoy
            yield 6 * 7  # @made
        def again():
            yield from numbers()
        for n in again():
            last = n
        print(last)"""),
    "a coroutine": (False, """
        import asyncio
        async def fetch():
            await asyncio.sleep(0)
            return 6 * 7  # @made
        async def main():
            got = await fetch()
            await asyncio.sleep(0)
            print(got)
        asyncio.run(main())"""),
    "a closure and a global": (False, """
        def outer():
            kept = 40 + 2  # @decoy
            def inner():
                nonlocal kept
                kept = LIMIT
            inner()
            return kept
        LIMIT = 6 * 7  # @made
        print(outer())"""),
    "recursion": (False, """
        def down(n):
            own = 40 + 2  # @decoy
            if n == 0:
                own = 6 * 7  # @made
                return own
            return down(n - 1)
        print(down(3))"""),
    "a conditional, and a return through finally": (False, """
        def pick(a, b, n):
            try:
                return a if n > 3 else b
            finally:
                n = 0
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        print(pick(b, a, 2))"""),
    "another thread": (False, """
        import threading
        results = {}
        def work():
            results["answer"] = 6 * 7  # @made
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        print(results.get("answer"))"""),
    "a class's attribute": (False, """
        class Other:
            SIZE = 40 + 2  # @decoy
        class Box:
            SIZE = 6 * 7  # @made
            def size(self):
                return self.SIZE
        print(Box().size())"""),
    "two calls of one function": (False, """
        def same(n):
            return n
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        x, y = same(a), same(b)
        print(x)"""),
    "a logger": (False, """
        import logging
        def warn(text):
            logging.warning("look: %s", text)
        a = 6 * 7  # @made
        warn(f"it is {a} now")"""),
    "a method that is called through its class": (False, """
        class Base:
            def __init__(self, first, second=0):
                self.size = first
        class Box(Base):
            def __init__(this, first, second):
                Base.__init__(this, first, second)
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        print(Box(a, b).size)"""),
    "an inherited table, and a private field": (False, """
        class Base:
            table = {}
            @classmethod
            def put(cls, key, value):
                cls.table[key] = value
        class Other:
            table = {"k": 40 + 2}  # @decoy
        class Box(Base):
            def __init__(self):
                self.__size = self.table["key"[0]]
            def size(self):
                return self.__size
        a = 6 * 7  # @made
        Box.put("k", a)
        print(Box().size())"""),
    "special methods": (False, """
        class Box:
            def __setitem__(self, key, value):
                self.size = value
            def __int__(self):
                return getattr(self, "size")
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        box = Box()
        box[b] = a
        n = int(box)
        print(n)"""),
    "a call in one branch of two": (False, """
        def same(n):
            return n
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        c = same(b) if b < 0 else same(a)
        print(c)"""),
    "a call in a comprehension, and a slice": (False, """
        def same(n):
            return n
        xs = [0, 0, 0]
        xs[1] = 40 + 2  # @decoy
        xs[2] = 6 * 7  # @made
        ys = [same(x) for x in xs][1:]
        print(ys[1])"""),
    "a list of what was yielded": (False, """
        def numbers():
            yield 6 * 7  # @made
            yield 40 + 2  # @decoy
        lazy = numbers()
        xs = list(lazy)
        print(xs[0])"""),
    "a loop through a map's items": (False, """
        table = {}
        table["a"] = 40 + 2  # @decoy
        table["b"] = 6 * 7  # @made
        for key, value in sorted(table.items()):
            last = value
        print(last)"""),
    "a map's key": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        table = {}
        table[a] = b
        table[b] = b
        for key in table:
            print(key)"""),
    "a part of a string": (False, """
        text = "n=42"  # @decoy
        part = text[2:]  # @made
        print(part)"""),
    "a generator that was made earlier": (True, """
        def repeat(first, second):
            yield second
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        lazy = repeat(b, a)
        print(next(lazy))"""),
    "a task": (True, """
        import asyncio
        async def show(first, second):
            print(second)
        async def main():
            a = 6 * 7  # @made
            b = 40 + 2  # @decoy
            await asyncio.create_task(show(b, a))
        asyncio.run(main())"""),
    "a pool's job": (True, """
        import concurrent.futures
        def show(n):
            print(n)
        a = 6 * 7  # @made
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pool.submit(show, a)"""),
    "a partial, which is not the default": (True, """
        import functools
        def show(n=1):
            print(n)
        a = 6 * 7  # @made
        later = functools.partial(show, n=a)
        later()"""),
    "a long chain of or": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        c = None or a""" + " or b" * 60 + """
        print(c)"""),
    "max": (True, """
        a = 6 * 7  # @made
        b = max(a, 3)
        print(b)"""),
    "a sorted list": (True, """
        xs = [50]
        xs.append(6 * 7)  # @made
        xs.sort()
        print(xs[0])"""),
    "a heap of the library's": (True, """
        import heapq
        heap = []
        for n in range(30):
            heapq.heappush(heap, 100 + n)
        a = 6 * 7  # @made
        heapq.heappush(heap, a)
        heapq.heappush(heap, 77)
        print(heap[0])"""),
}

RUBY = {
    "a swap": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        a, b = b, a
        puts b"""),
    "keywords, and the value of the last statement": (False, """
        def pick(first, second: 0, third: 42)
          if first > 0
            second
          else
            first
          end
        end
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        got = pick b, second: a
        puts("got #{got} back")"""),
    "a string in percent brackets": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        text = %(not \\#{b}, but (#{a}) #{{a: 1}.size})
        puts text"""),
    "a here-document": (False, """
        def letter(a, b)
          text = <<~END.strip
            It came to #{a}
            in all.
          END
          text
        end
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        puts letter(a, b)"""),
    "attributes": (False, """
        class Box
          attr_accessor :width, :height
          def initialize(width, height)
            @width, @height = width, height
          end
          def tall = height
        end
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        box, other = Box.new(b, a), Box.new(0, b)
        other.width = box.tall
        puts other.width"""),
    "a struct": (False, """
        Box = Struct.new(:width, :height)
        box = Box.new(0, 0)
        box.height = 6 * 7  # @made
        box.width = 40 + 2  # @decoy
        puts box.height"""),
    "a hash and an array": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        table = { b: b, a: [0, a] }
        xs = []
        xs << table[:a][-1]
        xs << table[:b]
        puts xs.first"""),
    "a block's turn": (False, """
        xs, last = [], nil
        xs << 40 + 2  # @decoy
        xs.push(6 * 7)  # @made
        xs.each do |x|
          last = x
        end
        puts last"""),
    "a block's index": (False, """
        xs = [0, 0]
        xs[0] = 6 * 7  # @made
        xs[1] = 40 + 2  # @decoy
        xs.each_with_index { |x, i| puts x if i == 0 }"""),
    "a hash's pairs": (False, """
        table = {}
        table[:a] = 6 * 7  # @made
        table[:b] = 40 + 2  # @decoy
        table.each do |key, value|
          puts value
        end"""),
    "map": (False, """
        xs = [0, 0]
        xs[0] = 40 + 2  # @decoy
        xs[1] = 6 * 7  # @made
        ys = xs.map do |x|
          [x, 1]
        end
        puts ys[1][0]"""),
    "yield": (False, """
        def twice(first, second)
          got = yield first, second
          got
        end
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        c = twice(b, a) { |_, y| y }
        puts c"""),
    "a lambda, a constant and a global": (False, """
        module Limits
          MOST = 6 * 7  # @made
          LEAST = 40 + 2  # @decoy
        end
        same = ->(_, n) { n }
        $kept = same.call(Limits::LEAST, Limits::MOST)
        puts $kept"""),
    "an assignment of an if": (False, """
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        c = if a < 0
              b
            else
              a
            end
        puts c"""),
    "a memo, super and an early return": (False, """
        class Base
          def size(n)
            return 40 + 2 if n > 1  # @decoy
            6 * 7  # @made
          end
        end
        class Box < Base
          def size(n)
            @size ||= super
          end
        end
        box = Box.new
        box.size(1)
        puts box.size(2)"""),
    "options as a hash, through super": (False, """
        module Shop
          class Base
            attr_reader :size
            def initialize(name, options = {})
              @size = options[:size]
            end
            def twice() = size
          end
          class Box < Base
            def initialize(name, options)
              super
            end
          end
        end
        a = 6 * 7  # @made
        b = 40 + 2  # @decoy
        box = Shop::Box.new(b, other: b, size: a)
        puts box.twice"""),
    "a block and its yielder, with variables of one name": (False, """
        def each_size
          size = 40 + 2  # @decoy
          [1, 2].each do |n|
            yield n
          end
        end
        def same(n) = n
        size, kept = 6 * 7, []  # @made
        each_size { |n| kept << same(size) }
        puts kept[1]"""),
    "a sorted array": (True, """
        xs = [50]
        xs << 6 * 7  # @made
        puts xs.sort.first"""),
}

POWERSHELL = {
    "a swap": (False, """
        $a = 6 * 7  # @made
        $b = 40 + 2  # @decoy
        $a, $B = $b, $a
        Write-Host "got $b back"
        """),
    "parameters, and a result with no return": (False, """
        function Get-Second {
            param([int]$First, [int]$Second = 0, $Third = 42)
            $Second
        }
        function Get-First($First, $Second) { return $First }
        $a = 6 * 7  # @made
        $b = 40 + 2  # @decoy
        $got = Get-Second -Second $a -First $b
        $again = Get-First $got $b
        Write-Host $again"""),
    "a hashtable and an object": (False, """
        $a = 6 * 7  # @made
        $b = 40 + 2  # @decoy
        $table = @{ b = $b; a = @(0, $a) }
        $box = [pscustomobject]@{
            Width = $b
            Height = 0
        }
        $box.Height = $table['a'][-1]
        Write-Host "it is $($box.height)"
        """),
    "a loop's turn": (False, """
        $xs = @(0, 0)
        $xs[0] = 40 + 2  # @decoy
        $xs[1] = 6 * 7  # @made
        foreach ($x in $xs) {
            $last = $x
        }
        Write-Host $last"""),
    "a list that grows": (False, """
        $a = 6 * 7  # @made
        $b = 40 + 2  # @decoy
        $xs = @()
        $xs += $a
        $xs += $b
        $list = [System.Collections.Generic.List[int]]::new()
        $list.Add($xs[1])
        $list.Add($xs[0])
        Write-Host $list[1]"""),
    "a class": (False, """
        class Box {
            [int]$Size
            Box([int]$other, [int]$size) {
                $this.Size = $size
            }
            [int] Measure() {
                return $this.Size
            }
        }
        $a = 6 * 7  # @made
        $b = 40 + 2  # @decoy
        $box = [Box]::new($b, $a)
        Write-Host $box.Measure()"""),
    "a script's variable, and an if": (False, """
        function Set-Kept {
            $script:kept = if ($a -lt 0) { $b } else { $a }
        }
        $a = 6 * 7  # @made
        $b = 40 + 2  # @decoy
        Set-Kept
        Write-Host $kept"""),
    "one of several outputs": (True, """
        function Get-Boxes($Kind) {
            switch ($Kind) {
                'two' { @{ Size = 6 * 7 } }  # @made
            }
            @{ Size = 40 + 2 }  # @decoy
            Write-Verbose 'done'
        }
        $boxes = Get-Boxes 'two'
        Write-Host $boxes[0].Size"""),
    "a pipeline": (True, """
        $xs = @(50, 0)
        $xs[1] = 6 * 7  # @made
        $least = $xs | Sort-Object | Select-Object -First 1
        $least | ForEach-Object { Write-Host $_ }"""),
}
