"""Debian's own daemons, each in one recording with no option but --wait."""
import signal
import socket
import urllib.error
import urllib.request

from servers import Servers, is_listening, is_running


class Stock(Servers):
    def logged(self, name):
        rows = self.rows("output", self.db, "--stream", name)
        self.assertEqual({row["stream"] for row in rows}, {str(self.dir / name)})
        return rows

    def assert_whole(self, *names):
        for name in names:
            self.assertEqual(self.raw(name), (self.dir / name).read_bytes())

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=60).status
        except urllib.error.HTTPError as error:
            return error.code

    def test_nginx_whose_port_is_taken(self):
        self.take_port()
        done = self.record(self.nginx(), "--wait", "--quiet", status=1)
        self.assertIn("Address already in use", self.logged("error.log")[0]["text"])
        self.assert_whole("error.log")
        self.assert_captured(done)

    def test_nginx_whose_workers_cannot_start(self):
        recorder, log = self.start(self.nginx("working_directory /missing;"), "--wait"), "error.log"
        self.daemon_pid("nginx.pid")
        self.wait_until(lambda: "cannot be respawned" in (self.dir / log).read_text())
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(120), 0)
        self.assertIn(b'chdir("/missing") failed (2: No such', self.raw(log))

    def test_stack_behind_a_line_of_nginx(self):
        recorder = self.start(self.nginx(), "--wait")
        self.wait_until(lambda: is_listening(self.port))
        self.assertEqual(self.get("/missing"), 404)
        self.stop_daemon("nginx.pid")
        self.assertEqual(recorder.wait(120), 0)
        self.assert_whole("error.log", "access.log")
        (text,) = [row["text"] for row in self.logged("error.log") if "/missing" in row["text"]]
        stack = self.stack_of(text)
        for function in ("main", "ngx_spawn_process", "ngx_http_core_content_phase",
                         "ngx_log_error_core"):
            self.assertIn(function, stack)
        self.assertEqual(len(self.rows("sql", self.db, "SELECT * FROM streams")), 4)
        self.assertEqual({row["thread"].rstrip(" 0123456789") for row in self.logged("access.log")},
                         {"nginx: worker process"})

    def test_a_process_is_named_by_its_first_title_without_arguments(self):
        self.record([self.need_program("perl"), "-e", """
            $| = 1; $0 = "shop: master shop --password " . "hunter" . 22; print "master\\n";
            fork or do { print "idle\\n"; exit }; wait;
            fork and wait, exit;
            $0 = "shop: worker"; print "worker\\n"; $0 = "busy"; print "busy\\n";"""])
        names = self.rows("sql", self.db, "SELECT process FROM output JOIN threads USING (thread) "
                                          "ORDER BY line")
        self.assertEqual([row["process"] for row in names],
                         ["shop: master shop"] * 2 + ["shop: worker"] * 2)

    def test_nginx_rotates_its_log_and_outlives_the_recording(self):
        recorder = self.start(self.nginx(), "--wait")
        self.wait_until(lambda: is_listening(self.port))
        pid, log = self.daemon_pid("nginx.pid"), self.dir / "error.log"
        self.get("/before")
        log.rename(self.dir / "old")
        self.run_program("kill", "-USR1", pid)
        self.wait_until(lambda: self.get("/after") and log.exists() and "/after" in log.read_text())
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(120), 0)
        self.assertRegex(self.raw("error.log").decode(), "(?s)/before.*/after")
        self.run_program("kill", "-HUP", pid)
        self.wait_until(lambda: "exited with code 0" in log.read_text())
        self.assertEqual((self.get("/"), is_running(pid)), (200, True))
        self.assertNotRegex(log.read_text(), "alert|emerg|crit")

    def test_redis_whose_port_is_taken(self):
        self.take_port()
        self.record(self.redis(), "--wait")
        self.assertIn("bind: Address already in use", self.raw("redis.log").decode())
        self.assert_whole("redis.log")
        self.assertIn("listenToPort", self.stack_of(
            next(row["text"] for row in self.logged("redis.log") if "bind" in row["text"])))
        (end,) = self.rows("system", self.db, "--failed", "--kind", "process")
        self.assertEqual(end["error"], "exit 1")
        self.assertIn("redis-server", end["target"])

    def test_redis_keeps_its_data_to_itself(self):
        recorder = self.start(self.redis("appendonly yes"), "--wait")
        self.wait_until(lambda: is_listening(self.port))
        with socket.create_connection(("127.0.0.1", self.port)) as client:
            client.sendall(b"SET key private-value\r\nSAVE\r\n")
            self.assertEqual(client.makefile("rb").read(10), b"+OK\r\n+OK\r\n")
        self.stop_daemon("redis.pid")
        self.assertEqual(recorder.wait(120), 0)
        self.assert_whole("redis.log")
        self.assertNotIn(b"private-value", self.db.read_bytes())
