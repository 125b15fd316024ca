"""A Rack application on Puma, over loopback."""
import http.client
import re
import signal

from harness import SAMPLES
from rubies import RubyRecording, on_each_ruby

PATHS = ["/orders/3", "/report?token=hush-1234&page=2", "/absent"]
NAMES = ["GET /absent", "GET /orders/3", "GET /report"]


class Rack(RubyRecording):
    def serve(self, options, *server_options):
        process = self.start([self.need_program("puma"), "--bind", "tcp://127.0.0.1:0",
                              *server_options, SAMPLES / "ruby" / "config.ru"], *options)
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        port = next(found[1] for line in process.stdout
                    if (found := re.search(rb"127\.0\.0\.1:(\d+)", line)))
        for path, status in zip(PATHS, [200, 200, 404]):
            connection = http.client.HTTPConnection("127.0.0.1", int(port))
            connection.request("GET", path, headers={"Cookie": "id=hush-5678"})
            response = connection.getresponse()
            self.assertEqual((response.status, bool(response.read())), (status, True))
            connection.close()
        process.send_signal(signal.SIGTERM)
        process.communicate()
        runs = {run["name"]: run for run in self.rows("runs", self.db)}
        self.assertEqual(sorted(run["name"] for run in self.rows("runs", self.db)), NAMES)
        self.assertEqual([(runs[name]["outcome"], runs[name]["status"]) for name in NAMES],
                         [("ok", 404), ("ok", 200), ("ok", 200)])
        return runs

    def test_each_request_is_a_run(self):
        runs = self.serve(["--allocations", "--args", "--lines"])
        methods = self.rows("runs", self.db, "--run", runs["GET /report"]["run"])
        self.assertEqual([(row["function"], row["calls"]) for row in methods[1:6]], [
            ("Shop::App#call", 1), ("Shop::App#report", 1), ("Shop::App#describe", 60),
            ("Shop::Record.find", 60), ("Shop::Customer.rows", 60)])
        self.assertGreater(methods[4]["allocations"], 60 * 200)
        self.assertEqual(self.stack_of("404, 12 bytes")[-2:], ["Shop::App#call", "Shop::App#reply"])
        self.assertEqual({row["file"] for row in self.rows("lines", self.db)},
                         {str((SAMPLES / "ruby" / name).resolve())
                          for name in ("shop.rb", "config.ru")})
        self.assertNotIn(b"hush-", self.db.read_bytes())

    def test_forked_workers_with_a_list_of_names(self):
        rules = self.write("names", "Shop::Customer.find\nShop::App#report\n")
        runs = self.serve(["--rules", rules], "--workers", "2", "--preload")
        methods = self.rows("runs", self.db, "--run", runs["GET /report"]["run"])
        self.assertEqual([(row["function"], row["calls"]) for row in methods[1:]],
                         [("Shop::App#report", 1), ("Shop::Customer.find", 60)])

    @on_each_ruby
    def test_the_outermost_application_is_the_root_and_other_callables_are_not(self):
        self.compare(self.script("""
            class Outer
              def initialize(app) = @app = app
              def call(env) = @app.call(env)
            end
            module Job; def self.call(options) = 1; end
            inner = ->(env) { [200, {}, []] }
            request = { 'REQUEST_METHOD' => 'PUT', 'SCRIPT_NAME' => '/app', 'PATH_INFO' => '/x' }
            Outer.new(Outer.new(inner)).call(request)
            Job.call({ 'PATH_INFO' => '/' })
            Thread.new(request.merge('PATH_INFO' => '/lambda'), &inner).join
            """))
        self.assertEqual(sorted((run["name"], run["calls"]) for run in self.rows("runs", self.db)),
                         [("PUT /app/lambda", 1), ("PUT /app/x", 2)])
