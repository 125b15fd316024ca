"""Python as application developers run it: tests, tools, servers and tasks."""
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import textwrap

import terminal
from recorder import PYTHONS, Recording, on_each_python

SYSTEM_PYTHON = "/usr/bin/python3"

PYTEST_SUITE = """\
    import logging, pytest
    def parse(text):
        return int(text)
    def total(prices):
        print("adding", prices)
        logging.getLogger("shop").warning("odd basket %d", len(prices))
        return sum(parse(price) for price in prices)
    def test_empty():
        assert total([]) == 0
    def test_typo():
        with pytest.raises(ValueError):
            parse("expected")
        total(["1", "2O"])
    def test_sum():
        assert total(["1"]) == 2
    @pytest.mark.skip
    def test_later(): pass
    """


class Applications(Recording, terminal.Case):
    def need_modules(self, *names):
        self.python = SYSTEM_PYTHON
        finds = f"import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, {names})))"
        self.need(os.path.exists(self.python) and
                  not subprocess.run([self.python, "-c", finds]).returncode, ", ".join(names))

    def pytest(self, *options, suite=PYTEST_SUITE, status=1):
        self.need_modules("pytest")
        self.script(suite, "test_shop.py")
        return self.record([self.python, "-m", "pytest", "-p", "no:cacheprovider"], *options,
                           status=status,
                           env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})


class Tests(Applications):
    def test_pytest(self):
        done = self.pytest()
        self.assertEqual(self.raw("stdout"), done.stdout)
        self.assertIn(b"2 of 4 runs failed", done.stderr)
        self.assertEqual(self.endings(), {
            "test_shop.py::test_empty": ("ok", None), "test_shop.py::test_typo": ("failed", None),
            "test_shop.py::test_sum": ("failed", None),
            "test_shop.py::test_later": ("ok", "skipped")})
        self.assertLess(sum(self.counts().values()), 100)
        self.assertEqual(self.raise_of("test_shop.py::test_typo"), ("parse", 3))
        self.assertEqual(self.raise_of("test_shop.py::test_sum"), ("test_sum", 15))
        captured = self.rows("output", self.db, "--stream", "captured")
        self.assertEqual([row["function"] for row in captured], ["total"] * 6)
        self.assertEqual(captured[0]["text"], "adding []")
        self.assertIn("odd basket 0", captured[1]["text"])
        self.assertEqual(self.run_told_by("E       ValueError"), "test_shop.py::test_typo")
        self.assertEqual(self.run_told_by("FAILED test_shop.py::test_sum"),
                         "test_shop.py::test_sum")
        self.assertIsNone(self.run_told_by("2 failed"))

    def test_tests_that_share_a_name_and_a_file_that_cannot_be_imported(self):
        self.script("import test_shop\ntest_shop.connect()\n", "test_broken.py")
        self.script("[pytest]\naddopts = --continue-on-collection-errors\n", "pytest.ini")
        self.pytest(suite="""\
            def connect(): raise OSError("no database")
            class TestOne:
                def test_same(self): assert 1 == 2
            class TestTwo:
                def test_same(self): assert 1 == 3
            @__import__("pytest").mark.xfail
            def test_known(): connect()
            """)
        self.assertEqual(self.endings()["test_shop.py::test_known"], ("ok", "xfailed"))
        self.assertEqual(self.run_told_by("assert 1 == 3"), "test_shop.py::TestTwo::test_same")
        self.assertEqual(self.endings()["test_broken.py"], ("failed", "error"))
        self.assertEqual(self.run_told_by("E   OSError"), "test_broken.py")
        self.assertEqual(self.raise_of("test_broken.py"), ("connect", 1))

    def test_what_c_code_and_children_print_and_a_request_that_is_meant_to_fail(self):
        self.pytest(suite="""\
            import ctypes, subprocess, tempfile
            def native(): ctypes.CDLL(None).write(1, b"from C\\n", 7)
            def start_response(status, headers): pass
            def test_quiet():
                native(); subprocess.run("echo from a child >&2", shell=True); print("from Python")
                subprocess.run(["echo", "the test's data"], stdout=tempfile.TemporaryFile())
                start_response("500 Internal Server Error", [])
            """, status=0)
        self.assertEqual(self.endings(), {"test_shop.py::test_quiet": ("ok", None)})
        captured = self.rows("output", self.db, "--stream", "captured")
        self.assertEqual([row["text"] for row in captured],
                         ["from C", "from a child", "from Python"])
        self.assertIn("native", self.stack_of("from C"))

    def test_a_fault_planted_in_an_installed_library(self):
        self.need_modules("pytest", "toolz")
        installed = self.run_program(self.python, "-c", "import toolz; print(*toolz.__path__)")
        copy = shutil.copytree(installed.stdout.decode().strip(), self.dir / "site-packages/toolz")
        lines = (copy / "itertoolz.py").read_text().split("\n")
        at = lines.index("        d[item] += 1")
        lines[at] += " if item != 'e' else None"
        (copy / "itertoolz.py").write_text("\n".join(lines))
        self.record([self.python, "-m", "pytest", "--pyargs", "toolz.tests.test_itertoolz"],
                    status=1, env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
                                   "PYTHONPATH": str(copy.parent)})
        (failed,) = [name for name, ending in self.endings().items() if ending[0] != "ok"]
        self.assertGreater(len(self.runs()), 40)
        self.assertEqual(self.run_told_by("E           TypeError"), failed)
        self.assertEqual(self.raise_of(failed), ("frequencies", at + 1))
        self.assertIn("test_frequencies", self.callers("frequencies"))

    def test_values_and_lines_only_in_some_runs(self):
        self.pytest("--args", "--lines", "--only-runs", "test_sum")
        self.assertEqual([call["args"] for call in self.calls("total") if call["args"]],
                         [{"prices": "['1']"}])
        hit = {row["line"] for row in self.rows("lines", self.db) if row["hits"]}
        self.assertEqual(hit, {3, 5, 6, 7, 15})

    @on_each_python
    def test_unittest(self):
        self.script("""\
            import unittest
            def price(): print("pricing"); return 3
            class Shop(unittest.TestCase):
                def test_right(self): self.assertEqual(price(), 3)
                def test_wrong(self): self.assertEqual(price(), 4)
                def test_broken(self): {}["key"]
                def test_parts(self):
                    with self.subTest(1): self.fail()
                    with self.assertRaises(OSError): connect()
                    self.assertRaises(OSError, connect)
                @unittest.skip("later")
                def test_later(self): pass
            def connect(): raise OSError("no database")
            class Stock(unittest.TestCase):
                @classmethod
                def setUpClass(cls): connect()
                def test_any(self): pass
            class Till(unittest.TestCase):
                def test_wrong(self): self.assertEqual(1, 77)
            """, "test_shop.py")
        self.record([self.python, "-m", "unittest", "-b"], status=1)
        self.assertEqual(self.endings(), {
            "Shop.test_right": ("ok", None), "Shop.test_wrong": ("failed", None),
            "Shop.test_broken": ("failed", "error"), "Shop.test_parts": ("failed", None),
            "Shop.test_later": ("ok", "skipped"), "Till.test_wrong": ("failed", None),
            "test_shop.Stock.setUpClass": ("failed", "error")})
        self.assertEqual(self.raise_of("test_shop.Stock.setUpClass"), ("connect", 13))
        self.assertRegex(self.raise_of("Shop.test_parts")[0], r"^unittest.*\.fail$")
        self.assertEqual(self.run_told_by("OSError"), "test_shop.Stock.setUpClass")
        self.assertEqual(self.run_told_by("1 != 77"), "Till.test_wrong")
        self.assertIsNone(self.run_told_by("FAILED ("))
        self.assertEqual(self.raise_of("Shop.test_wrong"), ("Shop.test_wrong", 5))
        self.assertEqual(self.run_told_by("KeyError"), "Shop.test_broken")
        self.assertEqual([row["function"] for row in
                          self.rows("output", self.db, "--stream", "captured")], ["price"] * 2)


class Browser(Applications):
    def test_it_opens_on_failures_and_leads_to_the_raise(self):
        self.pytest()
        self.open(self.db, size=(110, 30))
        self.see("2 failed", r"▶ .*failed +test_shop.py::test_", r"skipped +test_shop.py::test_la")
        self.answer("&", "typo")
        self.press("Enter")
        self.see("─ Timeline", "› parse", "ValueError")
        self.press("x", "1")
        self.answer("/", "FAILED.*test_sum")
        self.press("Enter")
        self.see("─ Timeline", "› test_sum", "AssertionError")


class Requests(Applications):
    def serve(self, source, paths):
        listener = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(listener.close)
        self.script(source, "shop.py")
        words = [str(word) for word in self.recorder([self.python, "shop.py", listener.fileno()])]
        server = subprocess.Popen(words, cwd=self.dir, pass_fds=[listener.fileno()],
                                  stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(server.kill)
        for path in paths:
            client = http.client.HTTPConnection(*listener.getsockname(), timeout=120)
            self.addCleanup(client.close)
            client.request("GET", path)
            if path != "/hang":
                client.getresponse().read()
        server.wait(120)

    def functions_of(self, name):
        return {row["function"] for row in
                self.rows("runs", self.db, "--run", self.runs()[name]["run"])}

    def check(self):
        self.assertEqual(self.endings(), {
            "GET /slow": ("ok", 200), "GET /nothing": ("ok", 404), "GET /broken": ("failed", 500),
            "GET /hang": ("unfinished", None)})
        self.assertGreater(self.runs()["GET /slow"]["duration_ns"], 100e6)
        self.assertGreater(self.runs()["GET /hang"]["duration_ns"], 100e6)
        self.assertEqual(self.raise_of("GET /broken"), ("price", 2))
        self.assertEqual(self.run_told_by("GET /slow?n=1 "), "GET /slow")
        routes = {row["route"]: row for row in self.rows("lens", self.db, "http", "routes")}
        self.assertEqual([routes[name]["failed"] for name in ("GET /broken", "GET /slow")], [1, 0])

    def test_fastapi_on_uvicorn(self):
        self.need_modules("fastapi", "uvicorn")
        self.serve("""\
            import asyncio, os, socket, sys, fastapi, uvicorn
            def price(): raise KeyError("sku")
            app = fastapi.FastAPI()
            @app.middleware("http")
            async def in_another_task(request, call_next): return await call_next(request)
            @app.get("/slow")
            async def slow(): await asyncio.sleep(0.11)
            @app.get("/broken")
            def broken(): price()
            @app.get("/hang")
            async def hang():
                asyncio.get_running_loop().call_later(0.2, lambda: os._exit(0))
                await asyncio.Event().wait()
            uvicorn.Server(uvicorn.Config(app)).run([socket.socket(fileno=int(sys.argv[1]))])
            """, ["/slow?n=1", "/nothing", "/broken", "/hang"])
        self.check()
        self.assertEqual(len(self.rows("runs", self.db)), 4)
        self.assertEqual(self.run_told_by("KeyError: 'sku'"), "GET /broken")
        self.assertLessEqual({"broken", "price"}, self.functions_of("GET /broken"))
        self.open(self.db, size=(110, 30))
        self.see(r"▶ .*500 +GET /broken")
        self.press("Enter")
        self.see("─ Timeline", "broken › price", "KeyError")

    @on_each_python
    def test_work_for_a_pool_is_part_of_its_request_and_does_not_prolong_it(self):
        self.record(self.script("""\
            import asyncio, threading, time
            answered = threading.Event()
            def price(): pass
            def mail(): answered.wait(); time.sleep(0.05)
            def unrelated(): pass
            async def app(scope, receive, send):
                await asyncio.to_thread(price)
                asyncio.get_running_loop().run_in_executor(None, mail)
            async def main():
                await app({"method": "GET", "path": "/"}, None, None)
                answered.set()
                await asyncio.to_thread(unrelated)
            asyncio.run(main())
            """))
        self.assertEqual(self.endings(), {"GET /": ("ok", None)})
        self.assertEqual(self.functions_of("GET /") & {"price", "unrelated"}, {"price"})
        run = self.runs()["GET /"]
        self.assertLess(run["start_ns"] + run["duration_ns"], self.call("unrelated")["start_ns"])

    @on_each_python
    def test_a_raise_is_followed_into_the_task_or_thread_that_handed_it_over(self):
        self.record(self.script("""\
            import asyncio, concurrent.futures
            def price(): raise KeyError("sku")
            async def part(): await asyncio.sleep(0); price()
            async def gathers(): await asyncio.gather(part(), asyncio.sleep(0))
            async def waits():
                future = asyncio.get_running_loop().create_future()
                future.get_loop().call_soon(future.set_exception, OSError("refused"))
                await future
            async def app(scope, receive, send): await globals()[scope["path"][1:]]()
            def application(environ, start_response):
                with concurrent.futures.ThreadPoolExecutor() as pool: pool.submit(price).result()
            async def main():
                for path in "/gathers", "/waits":
                    try: await app({"method": "GET", "path": path}, None, None)
                    except Exception: pass
            asyncio.run(main())
            application({"REQUEST_METHOD": "GET", "PATH_INFO": "/pool"}, None)
            """), status=1)
        self.assertEqual([self.raise_of("GET /" + path) for path in ("gathers", "waits", "pool")],
                         [("price", 2), ("waits (running)", 8), ("price", 2)])

    def test_a_request_ends_with_its_answer_and_not_with_work_in_the_background(self):
        self.record(self.script("""\
            import asyncio
            def streams(): pass
            def mail(): pass
            async def send(message): await asyncio.sleep(0)
            async def app(scope, receive, send):
                await send({"type": "http.response.start", "status": 201})
                await send({"type": "http.response.body", "more_body": True})
                streams()
                await send({"type": "http.response.body"})
                mail()
            asyncio.run(app({"method": "POST", "path": "/"}, None, send))
            """))
        self.assertEqual(self.endings(), {"POST /": ("ok", 201)})
        end = self.runs()["POST /"]["start_ns"] + self.runs()["POST /"]["duration_ns"]
        self.assertTrue(self.call("streams")["start_ns"] < end < self.call("mail")["start_ns"])

    @on_each_python
    def test_a_wsgi_request_lasts_while_its_body_is_made(self):
        self.record(self.script("""\
            import io, time, wsgiref.handlers, wsgiref.util
            def price(path): return {"/caf\\xc3\\xa9 1": b"3"}[path]
            def rows(path): yield b"a"; time.sleep(0.05); yield price(path)
            def app(environ, start_response):
                start_response("200 OK", []); return rows(environ["PATH_INFO"])
            def unrelated(): yield 1
            for path in "/caf\\xc3\\xa9 1", "/broken":
                environ = {"PATH_INFO": path}; wsgiref.util.setup_testing_defaults(environ)
                wsgiref.handlers.SimpleHandler(None, io.BytesIO(), io.StringIO(), environ).run(app)
            list(unrelated())
            print('"GET /caf%C3%A9%201 HTTP/1.1" 200')
            """))
        self.assertEqual(self.endings(), {"GET /café 1": ("ok", 200),
                                          "GET /broken": ("failed", 200)})
        self.assertGreater(self.runs()["GET /café 1"]["duration_ns"], 50e6)
        self.assertEqual(self.raise_of("GET /broken"), ("price", 2))
        self.assertNotIn("unrelated", self.functions_of("GET /broken"))
        self.assertEqual(self.run_told_by("GET /caf"), "GET /café 1")

    def test_aiohttp(self):
        self.need_modules("aiohttp")
        self.serve("""\
            import asyncio, logging, os, socket, sys; from aiohttp import web
            def price(): raise KeyError("sku")
            async def slow(request): await asyncio.sleep(0.11); return web.Response()
            async def broken(request): price()
            async def hang(request):
                asyncio.get_running_loop().call_later(0.2, lambda: os._exit(0))
                await asyncio.Event().wait()
            app = web.Application()
            app.add_routes([web.get("/" + f.__name__, f) for f in (slow, broken, hang)])
            logging.basicConfig(level=logging.INFO)
            web.run_app(app, sock=socket.socket(fileno=int(sys.argv[1])))
            """, ["/slow?n=1", "/nothing", "/broken", "/hang"])
        self.check()

    def test_uwsgi_has_statuses(self):
        uwsgi = self.need_program("uwsgi_python3")
        self.script("""\
            def price(path): return {"/": "200 OK", "/busy": "503 Later"}[path]
            def application(environ, start_response):
                start_response(price(environ["PATH_INFO"]), []); return [b"hi"]
            """, "shop.py")
        server = self.start([uwsgi, "--http-socket", "127.0.0.1:0", "--wsgi-file", "shop.py",
                             "--die-on-term"])
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        port = next(int(found[1]) for line in server.stderr
                    if (found := re.search(rb"127\.0\.0\.1:([1-9]\d*)", line)))
        for path in "/", "/busy", "/broken":
            with socket.create_connection(("127.0.0.1", port), timeout=120) as client:
                client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
                client.makefile("rb").read()
        server.terminate()
        server.communicate()
        self.assertEqual(self.endings(), {"GET /": ("ok", 200), "GET /busy": ("failed", 503),
                                          "GET /broken": ("failed", None)})
        self.assertEqual(self.raise_of("GET /broken"), ("price", 1))
        self.assertEqual(self.run_told_by("GET /busy =>"), "GET /busy")

    def test_a_wsgi_status_needs_no_lens(self):
        self.record(self.script("""\
            import io, wsgiref.handlers, wsgiref.util
            def app(environ, start_response):
                start_response("500 Internal Server Error", []); return [b"no"]
            environ = {}; wsgiref.util.setup_testing_defaults(environ)
            wsgiref.handlers.SimpleHandler(io.BytesIO(), io.BytesIO(), None, environ).run(app)
            """))
        self.assertEqual(self.endings(), {"GET /": ("failed", 500)})
        self.assertEqual(self.rows("lens", self.db, "http", "routes")[0]["failed"], 1)


class Tasks(Applications):
    @on_each_python
    def test_a_waiting_task_has_its_name_and_its_chain(self):
        self.record(self.script("""\
            import asyncio, os
            async def job(lock):
                await asyncio.sleep(0.001)
                await lock.acquire()
            async def outer(lock):
                await job(lock)
            async def main():
                lock = asyncio.Lock()
                await lock.acquire()
                task = asyncio.create_task(outer(lock), name="payments")
                while not lock._waiters:
                    await asyncio.sleep(0.001)
                os._exit(0)
            asyncio.run(main())
            """))
        rows = [row for row in self.rows("stack", self.db, "--end") if row["thread"] == "payments"]
        self.assertEqual([(row["function"], row["at_line"]) for row in rows[:2]],
                         [("outer", 6), ("job", 4)])
        self.assertEqual(rows[2]["function"], "job (awaiting)")
        self.assertRegex(rows[3]["function"], r"^asyncio.locks.(Lock.)?acquire \(suspended\)$")

    @on_each_python
    def test_a_chain_goes_through_asynchronous_generators(self):
        self.record(self.script("""\
            import asyncio, contextlib, os
            @contextlib.asynccontextmanager
            async def connection():
                await asyncio.Queue().get()
                yield
            async def rows():
                yield 1
                async with connection(): pass
            async def main():
                asyncio.get_running_loop().call_soon(lambda: os._exit(0))
                async for _ in rows(): pass
            asyncio.run(main())
            """))
        chain = [(row["function"].split(".")[-1], row["line"])
                 for row in self.rows("stack", self.db, "--end") if "suspended" in row["function"]]
        self.assertEqual([name.split()[0] for name, _ in chain],
                         ["rows", "__aenter__", "connection", "get"])
        self.assertEqual([chain[0][1], chain[2][1]], [8, 4])


class Tools(Applications):
    def install(self):
        (self.dir / "site-packages" / "my_tool").mkdir(parents=True, exist_ok=True)
        self.script("""\
            class Problem:
                def __init__(self, n): self.n = n
            def report(p): print("problem", p.n, flush=True)
            def main():
                for n in range(7, 11): report(Problem(n))
            """, "site-packages/my_tool/__init__.py")
        return {**os.environ, "PYTHONPATH": str(self.dir / "site-packages")}

    @on_each_python
    def test_a_console_script_traces_its_package(self):
        command = self.script("import sys\nfrom my_tool import main\nsys.exit(main())\n", "tool")
        self.record(command, "--args", env=self.install())
        self.assertEqual(self.calls("report")[0]["args"], {"p": "Problem{n: 7}"})
        self.assertEqual(set(self.printers().values()), {"report"})

    def test_the_include_that_is_advised_opens_the_library(self):
        command, env = self.script("import my_tool\nmy_tool.main()\n"), self.install()
        self.assertIn(b"--include @default --include my_tool\n",
                      self.record(command, env=env).stderr)
        done = self.record(command, "--args", "--include", "@default", "--include", "My-Tool",
                           env=env)
        self.assertNotIn(b"--include", done.stderr)
        self.assertEqual(self.calls("my_tool.report")[0]["args"], {"p": "Problem{n: 7}"})

    def test_a_front_end_that_is_no_console_script_traces_its_package(self):
        self.write("bad.rst", "`open\n")
        self.record([self.need_program("rst2html"), "bad.rst", "out.html"])
        self.assertEqual(self.counts()["publish_cmdline"], 1)
        (warning,) = self.printers()
        self.assertIn("Inliner.parse", self.stack_of(warning))
        self.assertEqual(self.callers("locale.setlocale"), {"<module>"})

    def test_yamllint(self):
        self.write("bad.yaml", "a: 1\na: 2\n")
        self.record([self.need_program("yamllint"), "bad.yaml"], status=1)
        self.assertEqual({name for text, name in self.printers().items() if "duplication" in text},
                         {"show_problems"})
        self.open(self.db, size=(110, 30))
        self.answer("/", "duplication")
        self.press("Enter")
        self.see("─ Timeline", "› show_problems")

    def test_a_bundle_of_pyinstallers(self):
        self.script("""\
            import json, logging
            def price(n): logging.warning("odd price"); return json.dumps(n)
            price(1)
            """, "shop.py")
        self.run_program(self.need(os.environ.get("TRACETUI_PYINSTALLER"), "PyInstaller"),
                         "-m", "PyInstaller", "shop.py",
                         env={**os.environ, "PYINSTALLER_CONFIG_DIR": str(self.dir)})
        self.compare([self.dir / "dist/shop/shop"])
        self.assertEqual(self.printers(), {"WARNING:root:odd price": "price"})
        self.assertEqual(self.callers("json.dumps"), {"price"})
        self.assertLess(sum(filter(None, self.counts().values())), 30)

    def test_embedded_interpreters(self):
        self.script("def price(n): return n\ndef main(): price(1); price(2)\n", "job.py")
        asks = ("import json, sys, sysconfig as s; print(json.dumps([sys.base_prefix, "
                "s.get_config_var('LIBDIR') + '/' + s.get_config_var('INSTSONAME')]))")
        found = [json.loads(self.run_program(python, "-c", asks).stdout)
                 for python in {SYSTEM_PYTHON, *PYTHONS} if os.path.exists(python)]
        found = [(home, path) for home, path in found if ".so" in path and os.path.exists(path)]
        self.need(found, "libpython")
        runs = 'PyRun_SimpleString("import job; job.main()");'
        hosts = [(2, 'PyObject_CallMethod(PyImport_ImportModule("job"), "main", 0);', 1),
                 (6, runs, 3)]
        for home, library in found:
            env = {**os.environ, "PYTHONHOME": home, "PYTHONPATH": str(self.dir)}
            for count, work, rounds in hosts:
                with self.subTest(library=library, rounds=rounds):
                    self.record(self.compile(textwrap.dedent("""
                        void *PyImport_ImportModule(char *), *PyObject_CallMethod(void *, ...);
                        void Py_Initialize(void), Py_Finalize(void), PyRun_SimpleString(char *);
                        int main(void) { for (int i = 0; i < %d; i++) {
                            Py_Initialize(); %s Py_Finalize(); } }
                        """) % (rounds, work), library, "-Wl,-rpath," + os.path.dirname(library),
                        instrument=False), env=env)
                    self.assertEqual(self.counts().get("price"), count)
            with self.subTest(library=library, loaded=True):
                self.record(self.compile("""
                    #include <dlfcn.h>
                    #define CALL(name) ((void (*)(const char *))dlsym(python, name))
                    int main(int count, char **words) {
                        void *python = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
                        CALL("Py_Initialize")(0);
                        CALL("PyRun_SimpleString")("import job; job.main()");
                        CALL("Py_Finalize")(0);
                    }""", "-ldl", instrument=False) + [library], env=env)
                self.assertEqual(self.counts().get("price"), 2)


class Answers(Applications):
    @on_each_python
    def test_only_what_was_raised_is_an_exception(self):
        self.record(self.script("""\
            def guarded():
                try: yield 1; yield 2
                finally: pass
            def failing(): yield 1; raise KeyError("real")
            class Lazy:
                def __getattr__(self, name): raise AttributeError(name)
            any(x % 2 == 0 for x in [1, 2, 3]); any(guarded()); hasattr(Lazy(), "colour")
            try: list(failing())
            except KeyError: pass
            """))
        self.assertEqual([row["exception"] for row in
                          self.rows("lens", self.db, "exceptions", "all")],
                         ["AttributeError: colour", "KeyError: 'real'"])

    def test_find_has_an_exception_that_was_caught_where_it_was_raised(self):
        self.record(self.script("""\
            def swallow():
                try: raise ValueError("quiet")
                except ValueError: pass
            def fail(): raise ValueError("loud")
            swallow()
            try: fail()
            except ValueError: pass
            """), "--lens", "exceptions")
        self.assertEqual([(row["function"], row["value"]) for row in
                          self.rows("find", self.db, "ValueError")],
                         [("swallow", "ValueError: quiet"), ("fail", "ValueError: loud")])

    def test_a_run_with_no_calls_has_its_duration(self):
        self.record(self.script("import time; print(1, flush=True); time.sleep(0.3)"),
                    "--include", "nothing")
        self.assertGreater(self.info()["duration_ns"], 300e6)

    def test_a_condition_on_what_was_cut_says_so(self):
        self.record(self.script("""\
            class Settings:
                def __init__(self, count):
                    self.__dict__.update({f"option{i}": 0 for i in range(count)}, timeout=-5)
            def use(settings): pass
            use(Settings(60)); use(Settings(14))
            """), "--args")
        done = self.tracetui("find", self.db, "--where", "settings.timeout < 0")
        self.assertEqual(done.stdout.count(b"use("), 1)
        self.assertIn(b"was masked or cut", done.stderr)

    def test_diff_names_a_variable_and_not_its_value(self):
        command = self.script("""\
            import os
            def rate(): return 0.2 if os.environ.get("REGION") == "elbonia" else 0
            os.environ.copy()
            print("tax" if rate() else "none")
            """)
        self.assertIn(b"from the environment: REGION\n", self.diff_of_regions(command))


class Values(Applications):
    def shown(self, source):
        self.record(self.script(source), "--args")
        return [value for call in self.calls("show") for value in call["args"].values()]

    def test_a_lexers_token_is_no_secret(self):
        self.assertEqual(self.shown("""\
            class Token:
                def __init__(self, **fields): self.__dict__.update(fields)
            def show(token): pass
            def next_token(): return Token(kind="NUMBER", text="42")
            show(next_token()); show("hunter2a"); show(Token(value="hunter2b"))
            show(Token(type="bearer", value="hunter2c"))
            """), ["Token{kind: 'NUMBER', text: '42'}"] + ["<masked>"] * 3)
        self.assertEqual(self.call("next_token")["return"], "Token{kind: 'NUMBER', text: '42'}")

    def test_tables_and_arrays(self):
        self.need_modules("pandas")
        self.assertEqual(self.shown("""\
            import numpy, pandas
            def show(value): pass
            orders = pandas.DataFrame({"cur": ["EUR", "USD", "USD"], "amount": [1.0, 2.5, 4.0]})
            show(orders); show(orders.amount); show(numpy.ones((1, 2), "int32"))
            show(orders.set_index(["cur", "amount"], drop=False)); show(pandas.DataFrame())
            """)[:4], [
                "DataFrame{shape: (3, 2), columns: ['cur', 'amount']}",
                "Series{shape: (3,), name: 'amount', dtype: float64, values: [1.0, 2.5, 4.0]}",
                "ndarray{shape: (1, 2), dtype: int32, values: [[1, 1]]}",
                "DataFrame{shape: (3, 2), columns: ['cur', 'amount']}"])

    def test_models_and_requests(self):
        self.need_modules("django", "requests")
        self.assertEqual(self.shown("""\
            import django, django.conf, requests
            django.conf.settings.configure(); django.setup()
            from django.db import models
            class Order(models.Model):
                total = models.IntegerField()
                class Meta: app_label = "shop"
            def show(value): pass
            show(Order(id=7, total=30))
            show(requests.Request("GET", "http://localhost/a").prepare())
            """), ["Order{id: 7, total: 30}",
                   "PreparedRequest{method: 'GET', url: 'http://localhost/a'}"])

    def test_requests_and_responses_of_servers(self):
        self.need_modules("django", "starlette")
        self.assertEqual(self.shown("""\
            import django.conf, starlette.requests, starlette.responses
            django.conf.settings.configure()
            from django import http, test
            def show(value): pass
            show(test.RequestFactory().post("/cart")); show(http.HttpResponseNotFound())
            show(http.JsonResponse({}, status=201))
            scope = dict(type="http", **dict.fromkeys("abcdefghijk"), method="GET", path="/cart",
                         raw_path=b"/cart", query_string=b"", headers=[(b"cookie", b"hush")])
            show(starlette.requests.Request(scope)); show(starlette.responses.Response(b"", 503))
            """), ["WSGIRequest{path: '/cart', method: 'POST'}",
                   "HttpResponseNotFound{status_code: 404}", "JsonResponse{status_code: 201}",
                   "Request{scope: {'type': 'http', 'method': 'GET', 'path': '/cart', … 14 more}}",
                   "Response{status_code: 503}"])
