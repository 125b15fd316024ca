"""record --vars, of Python."""
import programs
from changes import HERE, SEEDS, Changes
from recorder import Recording, on_each_python


class Python(Recording, Changes):
    @on_each_python
    def test_generated_programs_as_a_naive_recorder_sees_them(self):
        for seed in SEEDS:
            source = programs.program(programs.PYTHON, f"{seed} {self.python_version()}")
            python, path = self.script(source)
            self.record([python, path], "--vars")
            self.assert_as_naive([python, "-I", HERE / "naive.py", path], source, "total")

    def test_the_cart_whose_rate_goes_wrong(self):
        self.record([self.python, self.shared("cases/apps/locals.py")], "--vars")
        self.assertEqual([line for line, _ in self.history("rate")], [2, 5])
        trail = self.rows("origin", self.db, "37.4", "--line", "1")
        self.assertIn((5, "promo"), [(row["line"], row["function"]) for row in trail])

    @on_each_python
    def test_a_store_counts_even_if_the_value_is_the_same_but_only_if_it_is_made(self):
        self.record(self.script("""\
            def main(box):
                x = 0
                x = int(
                    "0")
                if x: x = 0
                try:
                    x = int("z")
                except ValueError:
                    box["k"] = 0
                for x in 0, 0:
                    box["k"] = 0
                with memoryview(b"") as view:
                    x = (lambda: 0)()
            main({})
            """), "--vars")
        self.assertEqual([line for line, _ in self.history("x")], [2, 3, 10, 10, 13])
        self.assertEqual([line for line, _ in self.history("''k''")], [9, 11, 11])
        self.assertEqual(len(self.history("view")), 1)

    @on_each_python
    def test_each_turn_of_a_loop_on_one_line(self):
        self.record(self.script("""\
            def main(total):
                for i in range(3): total += 0.5
                return [square * square for square in (4, 5)]
            main(0)
            """), "--vars")
        self.assertEqual([text for _, text in self.history("total")], ["0", "0.5", "1.0", "1.5"])
        self.assertEqual([text for _, text in self.history("square") if text], ["4", "5"])

    @on_each_python
    def test_an_object_at_the_address_of_a_dead_one_is_another(self):
        self.record(self.script("""\
            import collections, types
            class Plain: pass
            class Rows(list): pass
            def hold(make):
                thing = make()
            for make in (list, dict, set, bytearray, Plain, Rows, types.SimpleNamespace,
                         collections.deque, collections.OrderedDict, collections.defaultdict,
                         collections.Counter, lambda: tuple([1, 2])):
                hold(make), hold(make), hold(make)
            for pair in zip("abcd", "abcd"):
                pass
            """), "--vars")
        identities = [row["identity"] for row in self.changes("name IN ('thing', 'pair')")]
        self.assertEqual(len({*identities} - {None}), 40)

    @on_each_python
    def test_a_store_is_found_anywhere_in_a_large_object(self):
        self.record(self.script("""\
            import enum
            Color = enum.Enum("Color", "RED")
            def main(grid, counts, i, word):
                grid[i - 1][2 * i + 1] = 7
                counts[word] += 1
                counts[i, word] = 2
                counts[Color.RED] += 3
                counts[word.strip()] += 1
                grid[i].append(8)
                grid[i].sort(reverse=True, key=lambda number: number)
            counts = {Color.RED: 0, **{f"w{i}": 0 for i in range(5000)}}
            main([[0] * 2000 for _ in range(900)], counts, 800, "w4000")
            """), "--vars")
        self.assertEqual(
            [(row["line"], row["how"], row["through"], row["name"], row["text"][:5])
             for row in self.changes("function = 'main' AND how IN ('set', 'changed')")],
            [(4, "set", "grid[i - 1]", "1601", "7"), (5, "set", "counts", "'w4000'", "1"),
             (6, "set", "counts", "(800, 'w4000')", "2"), (7, "set", "counts", "Color.RED", "3"),
             (8, "changed", None, "counts", "{Colo"), (9, "set", "grid[i]", "2000", "8"),
             (10, "changed", "grid", "800", "[8, 0")])
        self.assertIn("more", self.changes("name = '800' AND how = 'changed'")[0]["text"])

    @on_each_python
    def test_globals_have_one_owner_by_any_name(self):
        self.write("settings.py", "LIMIT = 1\ndef lift():\n    global LIMIT\n    LIMIT += 1\n")
        self.record(self.script("""\
            import settings
            class Order:
                made = 0
            settings.lift()
            settings.LIMIT = 9
            Order.made += 1
            """), "--vars")
        rows = self.changes("name = 'LIMIT'")
        self.assertEqual([(row["kind"], row["text"]) for row in rows],
                         [("global", "1"), ("global", "2"), ("global", "9")])
        self.assertEqual(len({row["owner"] for row in rows}), 1)
        self.assertEqual(self.history("made"), [(3, "0"), (6, "1")])

    @on_each_python
    def test_a_generator_keeps_its_variables_between_its_steps(self):
        self.record(self.script("""\
            def running(start):
                total = start
                while True:
                    step = yield
                    total += step
                    print(total)
            one, other = running(10), running(20)
            next(one), next(other), one.send(1), other.send(1), one.send(1)
            """), "--vars")
        self.assertEqual(self.history("step"), [(4, "1")] * 3)
        frame = self.rows("stack", self.db, "--line", "3")[-1]
        self.assertEqual({name: str(value) for name, value in frame["variables"].items()},
                         {"start": "10", "total": "12", "step": "1"})

    @on_each_python
    def test_threads_that_run_at_once(self):
        self.record(self.script("""\
            import sys, threading
            sys.setswitchinterval(1e-6)
            def work(table, rows, name):
                for i in range(300):
                    table[name] = i
                    rows.append([name])
            table, rows = {}, []
            threads = [threading.Thread(target=work, args=(table, rows, name), name=name)
                       for name in "abc"]
            for thread in threads: thread.start()
            for thread in threads: thread.join()
            """), "--vars")
        for name in "abc":
            stores = self.changes(f"name = '''{name}'''")
            self.assertEqual([(row["thread"], row["text"]) for row in stores],
                             [(name, str(i)) for i in range(300)])
        appended = self.changes("through = 'rows'")
        self.assertEqual([row for row in appended if row["text"] != f"['{row['thread']}']"], [])
        whole = self.changes("name = 'rows' AND how = 'changed'")
        self.assertEqual(len(appended) + len(whole), 900)

    @on_each_python
    def test_secrets_are_masked(self):
        self.write("words", " ".join(f"hunter{letter * 9}" for letter in "abcdefghi"))
        self.record(self.script("""\
            import argparse, types
            def main(config, user, secrets, command):
                password = take()
                copy = password
                config["api_key"] = take()
                user.password = take()
                secrets["db"] = take()
                secrets.update(mail=take())
                command.append("--password")
                command.append(take())
                url = "postgres://me:" + take() + "@db/shop"
                early = take()
                login(password=early)
                found = vault.password
            def login(password): pass
            take = iter(open("words").read().split()).__next__
            vault = argparse.ArgumentParser()
            setattr(vault, "password", take())
            main({}, types.SimpleNamespace(), {}, ["mysql"])
            """), "--vars")
        self.assertEqual(self.history("copy"), [(4, "<masked>")])
        self.assertNotIn(b"hunter", self.db.read_bytes())

    def test_rules_and_runs_narrow_it(self):
        program = self.script("""\
            import unittest
            def price(): tax = 1
            def ship(): fee = 2
            class Shop(unittest.TestCase):
                def test_price(self): price()
                def test_ship(self): ship()
            unittest.main()
            """)
        only = self.write("only.json", '{"functions": [{"function": "price", "vars": true}]}')
        but = self.write("but.json", '{"functions": [{"function": "ship", "vars": false}]}')
        hidden = self.write("hidden.json", '{"functions": [{"function": "ship", "args": false}]}')
        for options in (("--rules", only), ("--vars", "--rules", but),
                        ("--vars", "--rules", hidden),
                        ("--vars", "--include", "price"), ("--vars", "--exclude", "ship"),
                        ("--vars", "--only-runs", "test_price")):
            with self.subTest(options):
                self.record(program, *options)
                self.assertEqual((self.history("tax"), self.history("fee")), ([(2, "1")], []))
        refusal = self.refusal("record", "--vars", "--no-timeline", "true", status=2)
        self.assertIn("timeline", refusal)

    def test_pytests_own_variables_are_left_out(self):
        self.write("test_sum.py", "def test_sum():\n    total = 2\n    assert total + 1 == 3\n")
        self.record(["/usr/bin/python3", "-m", "pytest", "-q", "test_sum.py"], "--vars")
        self.assertEqual([row["name"] for row in self.changes("function = 'test_sum'")], ["total"])

    def test_a_program_in_another_language_is_told_that_it_has_none(self):
        self.assertIn(b"without variables", self.record(["true"], "--vars").stderr)

    def test_source_as_editors_save_it(self):
        source = ("\ufeffdef f(box):\r\n\tbox['é'] = \\\r\n"
                  "\t  größe = 1  # x = 2\r\n\tgröße = 1\r\nf({})")
        self.record([self.python, self.write("saved.py", source)], "--vars")
        self.assertEqual(self.history("größe"), [(2, "1"), (4, "1")])
        self.assertEqual(self.history("''é''"), [(2, "1")])


class Harmless(Recording, Changes):
    @on_each_python
    def test_no_object_lives_longer(self):
        self.compare(self.script("""\
            import gc, sys, weakref
            gc.disable()
            class Noisy:
                def __init__(self, name): self.name = name
                def __del__(self): print("freed", self.name)
            def steps():
                kept = Noisy("in a generator")
                yield
                del kept
                print("deleted")
                yield
            def main(rows, table):
                one = Noisy("local")
                print(sys.getrefcount(one))
                one = print("replacing")
                rows.append(Noisy("item")); rows.pop(); print("popped")
                table[1] = Noisy("value")
                table[1] = None
                print("overwritten")
                for _ in steps(): print("step")
                gone = weakref.ref(bag := {1}); del bag; print(gone())
            main([], {})
            """), "--vars")
        self.assertIn((13, "Noisy{name: 'local'}"), self.history("one"))

    @on_each_python
    def test_none_of_the_programs_code_runs(self):
        self.compare(self.script("""\
            import collections
            def loud(name, base):
                def method(self, *rest):
                    print(name)
                    return getattr(base, name)(self, *rest)
                return method
            def spy(base):
                names = "hash eq repr str len iter getitem getattribute index bool contains".split()
                names = [f"__{name}__" for name in names if getattr(base, f"__{name}__", None)]
                return type("Spy", (base,), {name: loud(name, base) for name in names})
            class Lazy:
                rows = property(lambda self: print("property") or [])
                def __getattr__(self, name): return print("missing", name) or []
            def use(*things): pass
            def main(rows, table, key, text, index, queue, bag, lazy, plain):
                rows[index] = 1
                rows.append(key)
                table[key] = table[text] = table[key, text] = plain[text] = 2
                plain["k"] += 1
                lazy.rows.append(1), lazy.other.append(1)
                key.field = queue.append(1), bag.add(1)
                use(rows, table, key, text, index, queue, bag, lazy)
            main(spy(list)([0]), spy(dict)(), spy(object)(), spy(str)("k"), spy(int)(0),
                 spy(collections.deque)(), spy(set)(), Lazy(), {})
            """), "--vars")
        self.assertEqual(len(self.history("field")), 1)

    @on_each_python
    def test_nor_does_that_of_a_key_in_a_namespace(self):
        self.compare(self.script("""\
            import warnings
            warnings.simplefilter("ignore")
            class Key:
                def __hash__(self): return hash("rows")
                def __eq__(self, other): return compared.add(True)
            compared = set()
            Odd = type("Odd", (), {Key(): 1})
            def use(thing): pass
            def main(odd):
                compared or use(0) if odd else use(Odd.rows) + use(odd.rows)
                print(compared)
            main(Odd())
            """), "--vars")

    @on_each_python
    def test_deep_nests_are_freed_on_a_small_stack(self):
        self.compare(self.script("""\
            import functools, threading
            def main():
                for wrap in "[inner]", "(inner,)", "{0: inner}":
                    nest = functools.reduce(eval(f"lambda inner, _: {wrap}"), range(30000), None)
                    del nest
                print("freed")
            threading.stack_size(512 << 10)
            threading.Thread(target=main).start()
            """), "--vars", "--include", "main")
        self.assertEqual(len(self.history("nest")), 6)
