"""Values that would notice if they were looked at."""


class Touchy:
    def tell(self, *arguments):
        print("touched")
        raise SystemExit(9)

    __repr__ = __str__ = __len__ = __iter__ = __eq__ = __bool__ = __getattr__ = tell
    __hash__ = None
    field = property(tell)


class Text(str):
    __repr__ = __str__ = Touchy.tell


class Items(list):
    __repr__ = __iter__ = __len__ = __getitem__ = Touchy.tell


class Trouble(Exception):
    __repr__ = __str__ = Touchy.tell


def passes(value):
    return value


def fails():
    raise Trouble(Touchy())


numbers, nested = iter(range(3)), []
nested.append(nested)
for each in Touchy(), Text("a"), Items([1]), {1: Touchy()}, numbers, nested, 10 ** 9999, "\ud800":
    passes(each)
try:
    fails()
except Trouble:
    print(list(numbers))
