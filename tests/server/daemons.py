"""Programs that leave a daemon behind, with and without --wait."""
import os
import pty
import re
import select
import signal

from servers import Servers, is_running

# It waits for a line from the FIFO named go, if there is one.
DAEMON = r"""
    #include <errno.h>
    #include <fcntl.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    void load_config(FILE *log) {
        if (open("missing.conf", O_RDONLY) < 0) fprintf(log, "cannot start: %s\n", strerror(errno));
    }
    int main(int count, char **words) {
        pid_t first = getpid(), second;
        if (fork()) return 0;
        if (count == 1) setsid();
        second = getpid();
        if (fork()) return 0;
        FILE *log = fopen("daemon.log", "w"), *pid = fopen("daemon.pid", "w");
        dup2(fileno(log), 1); dup2(1, 2); setlinebuf(log);
        while (getppid() == second) usleep(1000);
        fprintf(log, "adopted by %s\n", getppid() == 1 ? "init" : "another");
        fprintf(pid, "%d\n", getpid()); fclose(pid);
        read(open("go", O_RDONLY), &first, 1);
        load_config(log);
        fprintf(log, "status %d\n", system("/bin/echo ran; ! env | grep -e PRELOAD -e _RECORD"));
        return 3;
    }"""
ENDING = "cannot start: No such file or directory\nran\nstatus 0\n"


class Daemons(Servers):
    def daemon(self, *flags, held=True):
        if held:
            os.mkfifo(self.dir / "go")
        self.addCleanup(self.stop_daemon, "daemon.pid", signal.SIGKILL)
        return self.compile(DAEMON, *flags, instrument=False)

    def assert_goes_on_unharmed(self):
        pid = self.daemon_pid("daemon.pid")
        self.assertTrue(is_running(pid))
        self.write("go", "\n")
        self.wait_until(lambda: not is_running(pid))
        self.assertEqual((self.dir / "daemon.log").read_text().partition("\n")[2], ENDING)

    def test_wait_records_to_the_end(self):
        self.record(self.daemon(held=False), "--wait")
        self.assertEqual(self.raw("daemon.log").decode(), "adopted by init\n" + ENDING)
        self.assertIn("load_config", self.stack_of(ENDING.splitlines()[0]))
        failed = {(row["operation"], row["error"])
                  for row in self.rows("system", self.db, "--failed")}
        self.assertLessEqual({("open", "ENOENT"), ("exit", "exit 3")}, failed)
        self.assertNotIn("outlived", "".join(self.notices(self.db)))

    def test_wait_for_a_static_daemon_alone_and_from_a_script(self):
        command = self.daemon("-static", held=False)
        self.record(command, "--wait")
        self.assertIn(b"cannot start", self.raw("daemon.log"))
        self.record(["sh", "-c", *command], "--wait")
        self.assertEqual(self.raw("daemon.log").decode().partition("\n")[2], ENDING)

    def test_a_daemon_that_is_killed_is_named(self):
        recorder = self.start(self.daemon(), "--wait")
        os.kill(self.daemon_pid("daemon.pid"), signal.SIGKILL)
        self.assertEqual(recorder.wait(120), 0)
        self.assertIn(b"SIGKILL", recorder.stderr.readall())

    def test_without_wait_the_option_is_named(self):
        self.assertRegex(self.record(self.daemon()).stderr, b"still running.* --wait")
        self.assert_goes_on_unharmed()
        self.assertNotIn(b"--wait", self.record(["sh", "-c", "true | true"]).stderr)

    def test_without_wait_a_static_one_is_told_of_too(self):
        self.assertRegex(self.record(self.daemon("-static")).stderr, b"still running.* --wait")
        self.assert_goes_on_unharmed()

    def interrupt(self, *flags):
        recorder = self.start(self.daemon(*flags), "--wait")
        self.daemon_pid("daemon.pid")
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(120), 0)
        self.assertIn(b"adopted", self.raw("daemon.log"))
        return recorder

    def test_an_interrupt_leaves_it_running(self):
        self.assertRegex(self.interrupt().stderr.readall(), rb"still running.* program \(pid \d+\)")
        self.assert_goes_on_unharmed()

    def test_an_interrupt_leaves_a_static_one_running(self):
        self.interrupt("-static")
        self.assert_goes_on_unharmed()

    def test_ctrl_c_spares_one_that_stayed_in_the_job(self):
        words = [str(word) for word in self.recorder([*self.daemon(), "stay"], "--wait")]
        shell, terminal = pty.fork()
        if not shell:
            os.chdir(self.dir)
            os.execvp("bash", ["bash", "-mc", '"$@"; echo "status $?"; read', "bash", *words])
        self.addCleanup(os.waitpid, shell, 0)
        self.addCleanup(os.close, terminal)
        shown = bytearray()

        def shows(pattern):
            if select.select([terminal], [], [], 0)[0]:
                shown.extend(os.read(terminal, 4096))
            return re.search(pattern, shown)
        self.wait_until(lambda: shows(b"Ctrl-C"))
        self.daemon_pid("daemon.pid")
        os.write(terminal, b"\x03")
        self.wait_until(lambda: shows(rb"status \d+"))
        self.assertIn(b"status 0", shown)
        self.assert_goes_on_unharmed()

    def test_children_of_the_shell_that_became_the_recorder_are_not_waited_for(self):
        self.run_program("bash", "-c", 'exec "$@" 2> >(cat >said)', "bash",
                         *self.recorder(["sh", "-c", "exit 4"], "--wait"), status=4)
