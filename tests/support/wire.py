"""Writers of binary formats, for tests, fuzz seeds and benchmarks."""
import struct


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Each field is a number, then a value: an int, a float, a string or bytes."""
    encoded = b""
    for number, value in zip(fields[::2], fields[1::2]):
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        elif isinstance(value, float):
            encoded += varint(number << 3 | 1) + struct.pack("<d", value)
        else:
            value = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(value)) + value
    return encoded


def utf8(text):
    return varint(len(text.encode())) + text.encode()


def row(content):
    content = content.encode() if isinstance(content, str) else content
    return struct.pack("<H", len(content)) + content


class Nettrace6:
    """The blocks of a .nettrace file, as `dotnet-trace collect-linux` writes them."""
    CPU, SWITCH, PROCESS, MAPPING, SYMBOL = range(1, 6)
    END = bytes(4)

    @staticmethod
    def block(kind, body):
        return struct.pack("<I", kind << 24 | len(body)) + body

    @classmethod
    def start(cls, *threads, pointer_size=8):
        """Threads, each a pid and a tid, are numbered from 0. It starts at noon on 2025-12-31."""
        types = [("Universal.Events", 1, "cpu"), ("Universal.Events", 2, "cswitch"),
                 ("Universal.System", 0, "ExistingProcess"),
                 ("Universal.System", 3, "ProcessMapping"),
                 ("Universal.System", 4, "ProcessSymbol")]
        return (b"Nettrace" + struct.pack("<3I", 0, 6, 0)
                + cls.block(1, struct.pack("<8H2Q2I", 2025, 12, 3, 31, 12, 0, 0, 0, 0, 10**9,
                                           pointer_size, 1) + utf8("SystemPageSize") + utf8("4096"))
                + cls.block(3, row(b"") + b"".join(
                    row(varint(number) + utf8(provider) + varint(id) + utf8(name) + bytes(4))
                    for number, (provider, id, name) in enumerate(types, 1)))
                + cls.block(6, b"".join(
                    row(varint(index) + b"\1" + utf8("t") + b"\2" + varint(pid) + b"\3"
                        + varint(tid)) for index, (pid, tid) in enumerate(threads))))

    @classmethod
    def stacks(cls, stacks, code="Q"):
        """They are numbered from 1, and have their innermost address first."""
        packed = [struct.pack(f"<{len(stack)}{code}", *stack) for stack in stacks]
        return cls.block(4, bytes(16)) + cls.block(5, struct.pack("<2I", 1, len(packed)) + b"".join(
            struct.pack("<I", len(stack)) + stack for stack in packed))

    @classmethod
    def events(cls, events, compressed=True):
        """Each is a type, a thread, a stack, a time and a payload."""
        rows, last = [struct.pack("<2H16x", 20, compressed)], 0
        for kind, thread, stack, time, payload in events:
            numbers = kind, 0, 0, 0, thread, stack, time - last, 1, len(payload)
            rows += [b"\xdf" + b"".join(map(varint, numbers)) if compressed else
                     struct.pack("<3I2Q2IQ2I", 48 + len(payload), kind, 0, thread, 0, 0, stack,
                                 time, 0, len(payload)), payload]
            last = time
        return cls.block(2, b"".join(rows))

    @classmethod
    def symbol(cls, thread, start, last, name):
        return cls.SYMBOL, thread, 0, 0, bytes(2) + varint(start) + varint(last) + row(name)
