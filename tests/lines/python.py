"""Python's lines, allocations and WSGI requests."""
import json
import sys

from harness import SOURCE

sys.path.append(str(SOURCE / "tests" / "record"))
from recorder import Recording, on_each_python  # noqa: E402

# Each line that can run says how often it does.
COUNTED = '''\
import threading  # 1
import unused  # 1


def halve(number):  # 1
    """Not a statement."""
    if number % 2:  # 4
        raise ValueError(number)  # 2
    return number // 2  # 2


def attempt(number):  # 1
    try:  # 4
        halve(number)  # 4
    except ValueError:  # 2
        return False  # 2
    if number > 9:  # 2
        print("never")  # 0
    return True  # 2


def numbers():  # 1
    yield 1  # 1
    yield 2  # 1
    yield 3  # 1


for each in numbers():  # 4
    attempt(each)  # 3
thread = threading.Thread(target=attempt, args=[4])  # 1
thread.start()  # 1
thread.join()  # 1
'''


class Python(Recording):
    def hits(self, name):
        rows = self.rows("sql", self.db, "SELECT file, line, hits FROM source_line")
        return {row["line"]: row["hits"] for row in rows if row["file"].endswith(name)}

    @on_each_python
    def test_hits_and_lines_that_never_ran(self):
        self.write("unused.py", "def never():\n    return 1\n")
        expected = {number: int(line.split("# ")[1])
                    for number, line in enumerate(COUNTED.splitlines(), 1) if "# " in line}
        for options in [], ["--no-timeline"], ["--include", "halve"]:
            self.compare(self.script(COUNTED), "--lines", *options)
            self.assertEqual(self.hits("program.py"), expected)
            self.assertEqual(self.hits("unused.py"), {1: 1, 2: 0})
            self.assertEqual(self.hits("threading.py"), {})
            self.assertEqual(self.notices(self.db), {})
        self.assertEqual([call["exception"] for call in self.calls("halve")],
                         ["ValueError: 1", None, "ValueError: 3", None])

    @on_each_python
    def test_rules_choose_files(self):
        self.write("part.py", "import shlex\nshlex.quote('a b')\n")
        program = self.script("import part")
        for options, files in ([["--exclude", "part.py"], ["program.py"]],
                               [["--include", "part.py"], ["part.py"]],
                               [["--include", "shlex"], ["part.py", "program.py", "shlex.py"]]):
            self.compare(program, "--lines", *options)
            paths = {row["file"] for row in self.rows("lines", self.db)}
            self.assertEqual(sorted(path.split("/")[-1] for path in paths), files)

    @on_each_python
    def test_allocations_and_collections(self):
        self.compare(self.script("""
            import gc
            class Thing: __slots__ = ()
            def make():
                for _ in range(200): Thing(), Thing()
            def idle(text):
                %s
                return len(text)
            def collect(): gc.collect(), gc.collect()
            make(), idle("x"), collect()
            """ % "; ".join(["len(text)"] * 100)), "--allocations", "--args", "--lines")
        top = self.top(self.db)
        self.assertEqual((top["collect"]["gc_count"], top["idle"]["gc_count"]), (2, 0))
        self.assertTrue(0 < top["collect"]["gc_ns"] <= top["collect"]["total_ns"])
        if self.python_version() < 13:
            self.assertIsNone(top["make"]["allocations"])
        else:
            self.assertEqual(top["idle"]["allocations"], 0)
            self.assertIn(top["make"]["allocations"], range(400, 610))

    @on_each_python
    def test_each_wsgi_request_is_a_run(self):
        program = self.script("""
            import http.client, threading, wsgiref.simple_server as simple
            class Quiet(simple.WSGIRequestHandler):
                def log_message(self, *words): pass
            class Middleware:
                def __call__(self, environ, start_response): return app(environ, start_response)
            def app(env, respond):
                respond("200 OK", [])
                return [page()]
            def page(): return b"page"
            server = simple.make_server("127.0.0.1", 0, Middleware(), handler_class=Quiet)
            for method, path in ("GET", "/a?token=hush" + "-1234"), ("POST", "/b/c"):
                thread = threading.Thread(target=server.handle_request)
                thread.start()
                connection = http.client.HTTPConnection(*server.server_address)
                connection.request(method, path)
                print(connection.getresponse().read())
                thread.join()
            """)
        for options, calls in (["--args"], 4), (["--include", "page"], 2):
            self.compare(program, *options)
            runs = self.rows("runs", self.db)
            self.assertEqual(sorted((run["name"], run["calls"]) for run in runs),
                             [("GET /a", calls), ("POST /b/c", calls)])
            self.assertNotIn(b"hush-", self.db.read_bytes())

    @on_each_python
    def test_a_coroutine_is_one_run_through_its_resumptions(self):
        rules = self.write("rules.json", json.dumps(
            {"functions": [{"function": "Job.run", "run": "{self.kind} {number}"}]}))
        self.compare(self.script("""
            import asyncio
            def step(): pass
            class Job:
                def __init__(self): self.kind = "job"
                async def run(self, number):
                    for _ in range(number):
                        await asyncio.sleep(0)
                        step()
            async def main(): await asyncio.gather(Job().run(2), Job().run(3))
            asyncio.run(main())
            """), "--rules", rules)
        self.assertEqual({run["name"]: self.top(self.db, "--run", run["run"])["step"]["calls"]
                          for run in self.rows("runs", self.db)}, {"job 2": 2, "job 3": 3})
