"""Changes a graph of objects at random, and passes parts of it to use() after each change.

With an argument, it makes a new secret known before each call, so that no spelling is used again.
"""
import collections
import datetime
import enum
import random
import re
import sys

Pair = collections.namedtuple("Pair", "left right")
Colour = enum.Enum("Colour", "RED GREEN")
NAMES = ["a", "b", "c", "_d", "name", "value", *(f"field{n}" for n in range(12))]


class Node:
    def method(self):
        pass


class Slotted:
    __slots__ = ("a", "b", "__dict__")


class Text(str):
    pass


class Table(dict):
    pass


def use(x):
    pass


def login(password):
    pass


def main(forgets):
    rng = random.Random(17)
    makers = [Node, Node, Node, Slotted, list, list, dict, Table, set, collections.deque]
    nodes = [maker() for maker in makers * 2]
    for step in range(2500):
        n = rng.randrange(100)
        leaves = [None, True, n, n << 40, n << 70, n / 4, f"text {n}", f"\u62e9{n}", Text(n),
                  "x" * 150 + str(n), b"%d" % n, bytearray(n % 3), Colour(n % 2 + 1), Node,
                  re.compile(str(n % 4)), Node().method, datetime.date(2000 + n, 1, 1),
                  (n, f"{n}", [n]), Pair(rng.choice(nodes), n), *rng.choices(nodes, k=12)]
        value, name = rng.choice(leaves), rng.choice(NAMES)
        at = rng.randrange(len(nodes))
        node, adds = nodes[at], rng.random() < 0.7
        if n == 0:
            nodes[at] = makers[at % len(makers)]()
        elif n == 1:
            Node.__name__ = f"Node{step}"
        elif n == 2:
            Node.method.__qualname__ = f"method{step}"
        elif n == 3 and isinstance(node, Node):
            node.__dict__[name] = value
        elif isinstance(node, set):
            node.add(n % 4) if adds else node.clear()
        elif isinstance(node, dict):
            key = name if n % 8 else f"key{n}" if at % 2 else n
            node.update({key: value}) if adds else node.pop(key, None)
        elif isinstance(node, (list, collections.deque)):
            if node and n % 2:
                node[n % len(node)] = value
            else:
                node.append(value) if adds or not node else node.pop()
        elif adds:
            setattr(node, name, value)
        elif hasattr(node, name):
            delattr(node, name)
        for index, x in enumerate([nodes[0], nodes[4], node, [step % 2, node]]):
            login(f"secret-{step}-{index}" if forgets else "secret-0")
            use(x)


main(len(sys.argv) > 1)
