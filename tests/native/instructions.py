"""The instruction decoder, against objdump on the machine's own libraries.
TRACETUI_DECODE names more files to compare on."""
import os
import re

from builds import HERE, Native
from harness import SOURCE

# In the order of enum flow.
FLOWS = [None, r"jmp +[0-9a-f]", r"j(?!mp|[er]cxz)\w+", r"loop|j[er]cxz|xbegin", r"call +[0-9a-f]",
         r"l?jmp +\*", r"l?call +\*", r"[il]?ret", r"int3|ud[012]|hlt", r"syscall"]
FLOW = re.compile(r"(?:(?:bnd|notrack|repz|addr32|data16|rex\S*|[cd]s) +)*(?:"
                  + "|".join(f"({flow})" for flow in FLOWS[1:]) + ")")


def expected(address, size, text):
    flow = FLOW.match(text)
    flow = flow.lastindex if flow else 0
    target = re.search(r" (?:0x)?([0-9a-f]+)(?: <|$)" if 1 <= flow <= 4
                       else r"%rip\).*# (?:0x)?([0-9a-f]+)", text)
    return f"{size} {flow} {(int(target[1], 16) - address) % 2**64 if target else 0}"


class Instructions(Native):
    def disagreements(self, decoder, path):
        listing = self.run_program(self.need_program("objdump"), "-dw", path).stdout.decode()
        distinct = {code: (int(address, 16), text) for address, code, text in re.findall(
            r"^ *([0-9a-f]+):\t([0-9a-f ]+?) *\t(.*)$", listing, re.M)
            # objdump joins fwait to what follows, and shows what it cannot read as bytes.
            if not code.startswith("9b ") and not re.search(r"\(bad\)|\.byte|^rex\S*$", text)}
        self.assertGreater(len(distinct), 1000)
        answers = self.run_program(*decoder, input=("\n".join(distinct) + "\n").encode())
        return [(code, text, answer) for (code, (address, text)), answer
                in zip(distinct.items(), answers.stdout.decode().splitlines(), strict=True)
                if answer != expected(address, len(code.split()), text)]

    def test_sizes_flows_and_targets_are_objdumps(self):
        decoder = self.build((HERE / "instructions.c").read_text(), "-O1", f"-I{SOURCE}/src",
                             "-fsanitize=address,undefined")
        # These have code for SSE, AVX, AVX-512, FMA4 and the x87.
        paths = [self.run_program("gcc", f"-print-file-name={name}").stdout.decode().strip()
                 for name in ("libc.so.6", "libm.so.6", "libmvec.so.1")]
        for path in paths + os.environ.get("TRACETUI_DECODE", "").split():
            self.assertEqual(self.disagreements(decoder, path)[:10], [], path)
