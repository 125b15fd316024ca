"""tracetui diff: alignment, threads, two calls, and timing."""
import json
import random

import made_up
from made_up import Call


def main(*body, **values):
    return Call("main", *body, **values)


class Alignment(made_up.Case):
    def compare(self, left, right, *options):
        return self.gist(self.trace(left), self.trace(right, pid=5200), *options)

    def test_runs_that_are_alike(self):
        program = main(Call("f", "hello", x=1, returns=2))
        self.assertEqual(self.compare(program, program, "--first"), [])
        self.assertEqual(self.text("diff", self.trace(program), self.trace(program)), "")

    def test_each_kind(self):
        base = main(Call("f", "a", x=1, y=2, returns=3))
        for other, row in [
            (Call("f", "a", x=1, y=5, returns=4), ("argument", "f", 2, 5)),
            (Call("f", "a", x=1, y=2, returns=4), ("return", "f", 3, 4)),
            (Call("f", "b", x=1, y=2, returns=4), ("output", "f", "a", "b")),
            (Call("f", "a", x=1, y=2, raises=True), ("exception", "f", None, "an exception")),
            (Call("f", "a", x=1, y=2, z=0), ("argument", "f", None, 0)),
            (Call("g"), ("call", "f", "f", "g")),
        ]:
            self.assertEqual(self.compare(base, main(other), "--first"), [row])

    def test_the_innermost_result_comes_first(self):
        def run(value):
            return main(Call("outer", Call("inner", returns=value), returns=value), str(value))
        self.assertEqual([row[:2] for row in self.compare(run(1), run(2))],
                         [("return", "inner"), ("return", "outer"), ("output", "main")])

    def test_an_exception_comes_before_the_calls_that_it_cut_off(self):
        self.assertEqual(self.compare(main(Call("a"), Call("b")), main(Call("a"), raises=True)),
                         [("exception", "main", None, "an exception"), ("call", "b", "b", None)])

    def test_a_skipped_iteration_is_not_a_changed_argument(self):
        def loop(numbers):
            return self.trace(main(*[Call("f", n=n) for n in numbers]))
        whole = loop(range(500))
        rows = self.differences(whole, loop(n for n in range(500) if n != 200))
        self.assertEqual([(row["kind"], row["left_call_id"]) for row in rows], [("call", 202)])
        self.assertEqual(self.gist(whole, loop(-1 if n == 200 else n for n in range(500))),
                         [("argument", "f", 200, -1)])

    def test_runs_come_together_after_a_long_insertion(self):
        tail = [Call("save"), "done", Call("close")]
        rows = self.differences(self.trace(main(*tail)),
                                self.trace(main(*[Call("retry")] * 20000, *tail)))
        self.assertEqual([(row["right"], row["count"]) for row in rows], [("retry", 20000)])
        rows = self.differences(self.trace(main(*tail)),
                                self.trace(main(*[Call("retry"), "again"] * 300, *tail)))
        self.assertEqual({row["left"] for row in rows}, {None})

    def test_seeded_edits_are_found_and_nothing_else(self):
        for seed in range(5):
            chance = random.Random(seed)
            left = [Call(chance.choice("abc"), Call("leaf"), n=n) for n in range(300)]
            right, expected = list(left), []
            for at in range(270, 0, -30):
                if chance.random() < 0.5:
                    expected.insert(0, ("call", left[at].name, left[at].name, None))
                    del right[at]
                else:
                    expected.insert(0, ("call", "new", None, "new"))
                    right.insert(at, Call("new"))
            self.assertEqual(self.compare(main(*left), main(*right)), expected)

    def test_deep_recursion(self):
        def nest(result):
            return self.load([{"ph": "X", "name": "f", "pid": 1, "tid": 1, "ts": depth,
                               "dur": 2 * (50000 - depth),
                               "args": {"return_value": str(result * (depth == 49999))}}
                              for depth in range(50000)])
        self.assertEqual(self.gist(nest(1), nest(2)), [("return", "f", 1, 2)])

    def test_options_that_narrow(self):
        left = main(Call("log", Call("fmt", x=1)), Call("f", "id=17", x=1), Call("g"))
        right = main(Call("log", Call("fmt", x=2)), Call("f", "id=93", x=2))

        def kinds(*options):
            return [row[:2] for row in self.compare(left, right, *options)]
        self.assertEqual(kinds("--kind", "call"), [("call", "g")])
        self.assertEqual(kinds("--function", "log"), [("argument", "fmt")])
        self.assertEqual(kinds("--exclude", "log", "--exclude", "g", "--ignore", "id=[0-9]+"),
                         [("argument", "f")])

    def test_two_calls_of_one_trace(self):
        db = self.trace(main(Call("job", Call("check", returns=True), Call("save"), n=1),
                             Call("job", Call("check", returns=False), n=2)))
        self.assertEqual(self.gist(db, "--call", "2", "--call", "5"), [
            ("argument", "job", 1, 2), ("return", "check", "True", "False"),
            ("call", "save", "save", None)])

    def test_trouble_is_status_two(self):
        db = self.trace(main())
        self.refusal("diff", db, "missing.db", status=2)
        self.refusal("diff", "missing.db", db, status=2)
        self.assertIn("no call 9", self.refusal("diff", db, "--call", 1, "--call", 9, status=2))
        self.assertIn("two traces", self.refusal("diff", db, status=2))
        self.assertIn("samples", self.refusal("diff", db, self.load("a;b 3\n"), status=2))


class Threads(made_up.Case):
    @staticmethod
    def worker(name, result=0):
        return Call("run", Call("work", Call("step", returns=result), name=name))

    def test_threads_in_another_order(self):
        left = self.trace(main(), *map(self.worker, "abc"))
        self.assertEqual(self.gist(left, self.trace(main(), *map(self.worker, "cab"), pid=777)), [])
        right = self.trace(main(), self.worker("c"), self.worker("b", 9), self.worker("a"))
        self.assertEqual(self.gist(left, right), [("return", "step", 0, 9)])

    def test_threads_that_differ_only_in_what_they_print(self):
        def run(*texts):
            return self.trace(*[Call("work", Call("price"), text, arg=0) for text in texts])
        self.assertEqual(self.gist(run("a", "b", "c"), run("c", "a", "b")), [])
        self.assertEqual(self.gist(run("a", "b", "c"), run("c", "x", "a")),
                         [("output", "work", "b", "x")])

    def test_jobs_that_other_workers_took(self):
        def pool(*shares, wrong=None):
            return self.trace(*[[Call("job", n=n, returns=n != wrong) for n in share]
                                for share in shares])
        left = pool([0, 2, 4], [1, 3, 5])
        self.assertEqual(self.gist(left, pool([1, 2], [0, 5], [3, 4])), [])
        self.assertEqual(self.gist(left, pool([1, 2, 3, 4], [0, 5], wrong=3)),
                         [("return", "job", "True", "False")])

    def test_an_async_method_may_go_on_in_any_thread(self):
        settle, main = Call("Settle (running)", Call("fee")), Call("Main (running)")
        left = self.trace(Call("start"), [settle, main, settle, main])
        self.assertEqual(self.gist(left, self.trace(Call("start"), [settle, main, settle], main)),
                         [])
        right = self.trace(Call("start"), [settle, main], [Call("Settle (running)"), main])
        self.assertEqual(self.gist(left, right), [("call", "fee", "fee", None)])

    def test_a_job_of_dotnets_pool_may_run_in_any_of_its_threads(self):
        def run(*jobs):
            return self.load([event for time, (tid, name) in enumerate(jobs) for event in (
                {"ph": "M", "name": "thread_name", "pid": 1, "tid": tid,
                 "args": {"name": f".NET TP Worker {tid}"}},
                {"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": 2 * time, "dur": 1})])
        left = run((2, "Load"), (2, "Save"))
        self.assertEqual(self.gist(left, run((2, "Load"), (3, "Save"))), [])
        self.assertEqual(self.gist(left, run((3, "Load"))), [("call", "Save", "Save", None)])

    def test_a_thread_that_never_started(self):
        self.assertEqual(self.gist(self.trace(main(), Call("upload")), self.trace(main())),
                         [("call", "upload", "upload", None)])

    def test_the_earliest_of_any_thread_is_first(self):
        def run(value):
            return self.load([
                {"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": tid, "dur": duration,
                 "args": {"return_value": value}}
                for tid, name, duration in [(1, "main", 100), (2, "worker", 10)]])
        self.assertEqual(self.gist(run("1"), run("2"), "--first"), [("return", "worker", 1, 2)])


class Timing(made_up.Case):
    def changes(self, left, right, *options, status):
        done = self.tracetui("diff", left, right, "--timing-change", "--format", "json", *options,
                             status=status)
        return [(row["function"], row["change_ns"]) for row in json.loads(done.stdout)]

    def test_ranking_threshold_and_status(self):
        before = self.trace(main(Call("parse", lasts=1000), Call("save", lasts=1000)))
        after = self.trace(main(Call("parse", lasts=1300), Call("save", lasts=400)))
        both = [("save", -600_000), ("parse", 300_000)]
        self.assertEqual(self.changes(before, after, status=1), both)
        self.assertEqual(self.changes(before, after, "--threshold", "50%", status=0), both[:1])
        self.assertEqual(self.changes(before, after, "--threshold", "1ms", status=0), [])
        self.assertEqual(self.changes(before, after, "--limit", "1", status=1), both[:1])
        self.assertEqual(self.changes(before, before, status=0), [])
        self.assertIn(("main", -300_000), self.changes(before, after, "--sort", "total", status=1))
        self.refusal("diff", before, after, "--timing-change", "--threshold", "soon", status=2)
