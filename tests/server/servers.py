"""Debian's servers, set up to run in a test's directory, on loopback, and as nobody under root."""
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys

from harness import SOURCE, TRACETUI

sys.path.append(str(SOURCE / "tests" / "record"))
from recorder import Recording  # noqa: E402

NGINX_CONF = """
pid {dir}/nginx.pid;
error_log {dir}/error.log notice;
{main}
events {{}}
http {{
    access_log {dir}/access.log;
    client_body_temp_path {dir}/body;
    proxy_temp_path {dir}/proxy;
    fastcgi_temp_path {dir}/fastcgi;
    uwsgi_temp_path {dir}/uwsgi;
    scgi_temp_path {dir}/scgi;
    server {{
        listen 127.0.0.1:{port};
        root {dir}/www;
        {server}
    }}
}}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return not client.connect_ex(("127.0.0.1", port))


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Servers(Recording):
    """self.record and self.start run the recorder as the same user as self.as_user does."""

    def setUp(self):
        super().setUp()
        self.port = free_port()
        self.as_user = []
        self.program = TRACETUI
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.dir, nobody.pw_uid, nobody.pw_gid)
            self.as_user = [self.need_program("setpriv"), f"--reuid={nobody.pw_uid}",
                            f"--regid={nobody.pw_gid}", "--clear-groups"]
            # The build may lie where nobody cannot reach it.
            self.program = shutil.copy(TRACETUI, self.dir / "tracetui")

    def recorder(self, command, *options):
        return [*self.as_user, self.program, *super().recorder(command, *options)[1:]]

    def need_server(self, name):
        return self.need(shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"), name)

    def nginx(self, main="", server=""):
        """The command for a daemon, which has error.log, access.log and nginx.pid in self.dir."""
        conf = self.write("nginx.conf", NGINX_CONF.format(dir=self.dir, port=self.port, main=main,
                                                          server=server))
        self.write("www/index.html", "hello\n")
        self.addCleanup(self.stop_daemon, "nginx.pid")
        return [self.need_server("nginx"), "-p", self.dir, "-e", self.dir / "error.log", "-c", conf]

    def redis(self, *settings):
        """The command for a daemon, which has redis.log and redis.pid in self.dir."""
        conf = self.write("redis.conf", "\n".join([
            "bind 127.0.0.1", f"port {self.port}", "daemonize yes", f"dir {self.dir}",
            f"pidfile {self.dir}/redis.pid", f"logfile {self.dir}/redis.log", *settings, ""]))
        self.addCleanup(self.stop_daemon, "redis.pid")
        return [self.need_server("redis-server"), conf]

    def take_port(self):
        """So that a server cannot have it."""
        holder = socket.create_server(("127.0.0.1", self.port))
        self.addCleanup(holder.close)

    def launch(self, command):
        """Starts a daemon with no recorder, and waits until it listens."""
        subprocess.run([str(word) for word in self.as_user + command], cwd=self.dir, check=True,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)
        self.wait_until(lambda: is_listening(self.port))

    def daemon_pid(self, pid_file):
        path = self.dir / pid_file
        self.wait_until(lambda: path.exists() and path.read_text().endswith("\n"))
        return int(path.read_text().split()[0])

    def stop_daemon(self, pid_file, number=signal.SIGTERM):
        path = self.dir / pid_file
        words = path.read_text().split() if path.exists() else []
        if words and is_running(pid := int(words[0])):
            os.kill(pid, number)
            self.wait_until(lambda: not is_running(pid))
