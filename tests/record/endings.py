"""Where `stack --end` says that a program hung or failed."""
from recorder import Recording, on_each_python


class Endings(Recording):
    def ending(self):
        return [row["function"] for row in self.rows("stack", self.db, "--end")]

    def said_of_end(self):
        return self.tracetui("stack", self.db, "--end").stderr.decode()

    @on_each_python
    def test_an_uncaught_python_exception(self):
        self.record(self.script("""
            import atexit
            def tidy(): pass
            def other(): raise KeyError
            def inner(): raise ValueError("bad")
            def outer():
                try: inner()
                finally:
                    try: other()
                    except KeyError: tidy()
            atexit.register(tidy)
            outer()
            """), status=1)
        self.assertEqual(self.ending(), ["<module>", "outer", "inner"])

    def test_an_uncaught_ruby_exception(self):
        source = ("require 'set'\ndef tidy() end\ndef inner() raise 'bad' end\n"
                  "def outer() inner ensure tidy end\nat_exit { tidy }\nouter\n")
        self.record([self.need_program("ruby"), self.write("program.rb", source)], status=1)
        self.assertEqual(self.ending()[-2:], ["Object#outer", "Object#inner"])
        self.assertRegex(self.top(self.db)["Kernel#require"]["file"], r"^/.*\.rb$")

    @on_each_python
    def test_a_program_that_succeeds(self):
        self.record(self.script("def leave(): raise SystemExit\nleave()"))
        self.assertIn("every call ended", self.said_of_end())

    @on_each_python
    def test_a_coroutine_that_waits_for_ever(self):
        self.record(self.script("""
            import asyncio, os
            async def getrow(event): await event.wait()
            async def main():
                asyncio.get_running_loop().call_soon(os._exit, 3)
                await getrow(asyncio.Event())
            asyncio.run(main())
            """), status=3)
        self.assertIn("getrow, getrow (awaiting)", ", ".join(self.ending()))

    def test_a_program_that_hangs_and_has_no_calls(self):
        program = self.compile("""
            #include <unistd.h>
            int main(void) { char byte; write(1, "up\\n", 3); return read(0, &byte, 1); }
            """, instrument=False)
        process = self.start(program)
        process.stdout.readline()
        self.wait_until(lambda: self.info()["duration_ns"] > 200000000)
        self.assertIn("still running", self.said_of_end())
        self.assertEqual(self.ending()[-2:], ["main", "read"])
        process.stdin.close()
        process.wait()
        self.assertGreater(self.info()["duration_ns"], 200000000)
        self.assertNotRegex(self.said_of_end(), "still running|every call")

    def test_advice_suits_the_program(self):
        script = self.write("job", "#!/usr/bin/env bash\ntrue\n")
        script.chmod(0o755)
        for command, advice in (script, b"bash -x"), ("true", b"--include"):
            self.assertIn(advice, self.record([command]).stderr)
