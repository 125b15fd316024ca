"""Values that come again: what the probe remembers of them is never stale."""
import pathlib
import textwrap

from recorder import Recording, on_each, on_each_python, versions_of

on_each_ruby = on_each("ruby", versions_of("ruby", "TRACETUI_RUBIES"))
PROGRAMS = pathlib.Path(__file__).resolve().parent / "programs"


class RepeatedValues(Recording):
    def spellings(self, command):
        self.record(command, "--args")
        return [call["args"]["x"]
                for call in self.rows("calls", self.db, "--function", "*use", "--limit", 10_000)]

    def assert_spelled_as_if_anew(self, runtime, name):
        command = [runtime, self.write(name, (PROGRAMS / name).read_text())]
        remembered, anew = self.spellings(command), self.spellings([*command, "forget"])
        self.assertEqual((len(remembered), len(anew)), (10_000, 10_000))
        self.assertGreater(len(set(anew)), 2000)
        for number, (ours, expected) in enumerate(zip(remembered, anew)):
            self.assertEqual(ours, expected, f"call {number}")

    def in_python(self, source):
        return self.spellings(self.script("def use(x): pass\n" + textwrap.dedent(source)))

    def in_ruby(self, source):
        source = "def use(x) 1 end\n" + textwrap.dedent(source)
        return self.spellings([self.need_program(self.ruby), self.write("program.rb", source)])

    @on_each_python
    def test_a_harmless_string_that_becomes_a_secret(self):
        used = self.in_python("""
            def login(password): pass
            text = "a: later-" + "XYZZY of some length"
            for _ in range(3): use(text), use([text])
            login(text[3:14])
            use(text), use([text])
            """)
        self.assertEqual(used, ["<masked>"] * 7 + ["[<masked>]"])
        self.assertNotIn(b"XYZZY", self.db.read_bytes())

    @on_each_python
    def test_a_repeat_keeps_its_first_within_reach_of_erasure(self):
        used = self.in_python("""
            def other(n): pass
            def login(password): pass
            text = "a long time " + "XYZZY"
            for n in range(40): use(text), other(10000 + n)
            login(text)
            """)
        self.assertEqual(set(used), {"<masked>"})

    @on_each_python
    def test_a_secret_past_the_cut_becomes_known(self):
        used = self.in_python("""
            class Wide:
                def __init__(self):
                    self.a, self.b, self.c, self.n = "a" * 200, "b" * 200, "c" * 200, 1
                    self.inner = [{"password": "cut-" + "XYZZY"}]
            wide = Wide()
            use(wide), use(wide.inner[0]["password"])
            """)
        self.assertEqual(used[1], "<masked>")

    @on_each_python
    def test_a_secret_that_was_pushed_out_is_learned_again(self):
        used = self.in_python("""
            def login(password): pass
            url = "http://h/?token=" + "XYZZY"
            use(url), use(url)
            for n in range(200): login(f"other-{n}")
            use(url), use(url[-5:])
            """)
        self.assertEqual(used[-1], "<masked>")

    @on_each_python
    def test_a_large_copy_of_the_environment(self):
        self.assertEqual(self.in_python("""
            import os
            class Key(str):
                __hash__ = str.__hash__
                def __eq__(self, other): os._exit(3)
            more = {f"k{n}": n for n in range(20)}
            use({**more, **os.environ}), use({**more, **{Key(k): 1 for k in os.environ}})
            """), ["<environment>"] * 2)

    @on_each_python
    def test_python_objects_and_classes_that_change(self):
        used = self.in_python("""
            import gc, json
            class Box:
                def __init__(self, n): self.n = n
            box = Box(1)
            use(box), use(box)
            box.n = [2]; use(box)
            box.n.append(3); use(box)
            Box.__name__ = "Crate"; box.n; use(box)
            Box.__module__ = "json"; box.n; use(box)
            for n in range(40):
                made = type("Made", (float if n % 2 else object,), {})
                use(made())
                del made
                gc.collect()
            """)
        self.assertEqual(used, ["Box{n: 1}", "Box{n: 1}", "Box{n: [2]}", "Box{n: [2, 3]}",
                                "Crate{n: [2, 3]}", "Crate{…}"] + ["Made{}", 0.0] * 20)

    @on_each_ruby
    def test_ruby_objects_and_classes_that_change(self):
        used = self.in_ruby("""
            text = +"a string of some length"
            use(text); text[0] = "A"; use(text)
            made = Class.new { def initialize; @n = 1; end }
            object = made.new
            use(object); Named = made; use(object)
            40.times do |n|
              use(Object.const_set("Made#{n}", Class.new(n.odd? ? StandardError : Object)).new)
              Object.send(:remove_const, "Made#{n}")
              use("made#{n}".to_sym)
              GC.start
            end
            """)
        self.assertEqual(used[:2], ['"a string of some length"', '"A string of some length"'])
        self.assertRegex(used[2], r"^#<\(anonymous Object\)")
        self.assertRegex(used[3], "^#<Named")
        self.assertEqual(used[5::2], [f":made{n}" for n in range(40)])
        for n, spelling in enumerate(used[4::2]):
            self.assertRegex(spelling, f"^#<Made{n}" + ("(:|>)" if n % 2 else " …>"))

    @on_each_python
    def test_python_objects_that_change_at_random(self):
        self.assert_spelled_as_if_anew(self.python, "mutate.py")

    @on_each_ruby
    def test_ruby_objects_that_change_at_random(self):
        self.assert_spelled_as_if_anew(self.need_program(self.ruby), "mutate.rb")

    @on_each_python
    def test_a_secret_that_is_put_deep_in_an_object_past_the_cut(self):
        used = self.in_python("""
            class Wide:
                def __init__(self):
                    self.a, self.b, self.c = "a" * 200, "b" * 200, "c" * 200
                    self.inner = [{"password": None, **dict.fromkeys("abcdefgh")}]
            wide = Wide()
            use(wide), use(wide)
            wide.inner[0]["password"] = "late-" + "XYZZY"
            use(wide), use(wide.inner[0]["password"])
            """)
        self.assertEqual(used[-1], "<masked>")

    @on_each_python
    def test_a_list_that_comes_again_after_a_command_that_hides_its_word(self):
        used = self.in_python("""
            words = ["-u", "bob:" + "XYZZY", "a", "b", "c"]
            use([0, words]), use([0, words]), use(["curl", words])
            """)
        self.assertEqual(used[-1], "['curl', ['-u', <masked>, 'a', 'b', 'c']]")

    @on_each_python
    def test_strings_of_each_width(self):
        texts = ["\xe9b", "\u62e9", "\xe9b\U0001f600", "\xe9c", "\u62e9b",
                 "\xe9" * 500, "\udc80" * 500]
        self.assertEqual(self.in_python(f"for text in {texts!a} * 2: use(text)"),
                         [*map(repr, texts[:5]), repr("\xe9" * 100 + "…"),
                          repr("\\udc80" * 33 + "\\u…")] * 2)

    def test_each_byte_is_escaped_wherever_it_stands(self):
        texts = ["x" * at + chr(code) + "y" * 12 for code in (1, 10, 31, 32, 92, 126, 127, 233)
                 for at in range(10)] + ["x" * at + "'yyyyyyyyy\"" for at in range(10)]
        self.assertEqual(self.in_python(f"for text in {texts!a}: use(text)"),
                         list(map(repr, texts)))

    def test_repeats_are_small_in_the_recording_and_whole_in_the_database(self):
        count = 20_000
        recorder = self.start(self.script(f"""
            import sys
            def use(x): return x
            for n in range({count}): use(str(n % 3) * 190)
            print(flush=True)
            sys.stdin.read()
            """), "--args")
        recorder.stdout.readline()
        self.tracetui("info", self.raw_directory)
        size = (self.raw_files / "events").stat().st_size
        recorder.stdin.close()
        self.assertEqual(recorder.wait(), 0)
        self.assertLess(size, 120 * count)
        self.assertEqual([(call["args"]["x"], call["return"]) for call in self.rows(
            "calls", self.db, "--function", "use", "--limit", count)],
            [(repr(str(n % 3) * 190),) * 2 for n in range(count)])
