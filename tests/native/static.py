"""Static programs, whose output is taken from their system calls."""
import os
import pathlib
import signal

from builds import Native


class Static(Native):
    def test_output_is_exact_and_falls_to_the_call_that_wrote_it(self):
        self.write("file", "from a file\n" * 1000)
        self.compare(self.build(r"""
            #include <pthread.h>
            #include <stdio.h>
            #include <sys/sendfile.h>
            #include <sys/uio.h>
            #include <unistd.h>
            void complain(void) { fputs("trouble\n", stderr); }
            void produce(void) { puts("buffered"); }
            void flush(void) { fflush(stdout); }
            void *work(void *n) { writev(1, (struct iovec[]){{"in a ", 5}, {"thread\n", 7}}, 2); }
            void child(void) { write(dup(1), "forked\n", 7); }
            int main(int count, char **words) {
                pthread_t thread;
                if (count > 1)
                    return puts("again"), 3;
                complain(); produce(); flush();
                pthread_create(&thread, 0, work, 0); pthread_join(thread, 0);
                if (!fork()) { child(); _exit(0); }
                wait(0);
                write(creat("other", 0600), "elsewhere\n", 10);
                sendfile(1, open("file", 0), 0, 12000);
                system("echo dynamic");
                for (int i = 0; i < 9000; i++) printf("line %d\n", i);
                flush();
                execl(words[0], words[0], "again", NULL);
            }""", "-static"))
        texts = "trouble", "buffered", "in a thread", "forked"
        self.assertEqual([self.stack_of(text) for text in texts],
                         [["main", "complain"], ["main", "flush"], ["work"], ["main", "child"]])
        self.assertIn("not the call that printed it", self.info()["attribution"])
        self.assertEqual(self.notices(self.db),
                         {"static programs whose output falls to the call that flushed it": 1})

    def test_one_that_another_program_starts_is_watched_too(self):
        (static,) = self.build(r"""
            #include <stdio.h>
            extern char **environ;
            int main(int count, char **words) {
                printf("static %s\n", words[1]);
                for (char **entry = environ; *entry; entry++) puts(*entry);
                fflush(stdout);
                execl("/usr/bin/env", "env", NULL);
            }""", "-static")
        self.compare(self.script(f"""
            import os, subprocess, threading
            static, given = "{static}", {{"A": "1", "LD_PRELOAD": "libm.so.6"}}
            subprocess.run([static, "vfork"], env=given)
            os.waitpid(os.posix_spawn(static, [static, "spawn"], {{}}), 0)
            try: os.execve(static, [static, "x" * 200000], given)
            except OSError: pass
            print(open("/proc/self/status").read().split("TracerPid:")[1].split()[0], flush=True)
            threading.Thread(target=os.execve, args=(static, [static, "thread"], given)).start()
            threading.Event().wait()"""))
        self.assertEqual(self.raw("stdout").count(b"libm"), 4)

    def test_a_sanitized_program_that_it_starts_runs(self):
        (checked,) = self.compile("int main(void) { return 3; }", "-fsanitize=address",
                                  name="checked.c", instrument=False)
        source = f'int main(void) {{ execl("{checked}", "checked", 0); }}'
        self.record(self.build(source, "-static"), status=3)
        self.assertIn("could not load the probe", "".join(self.notices(self.db)))

    def test_signals_work_as_they_do_unwatched(self):
        self.compare(self.build(r"""
            #include <signal.h>
            #include <stdio.h>
            #include <sys/epoll.h>
            #include <sys/wait.h>
            void handle(int n) { write(1, "handled\n", 8); }
            int main(void) {
                struct epoll_event event = {EPOLLIN};
                int ends[2], status, poller = epoll_create(1), parent = getpid(), child;
                signal(SIGUSR1, handle); raise(SIGUSR1);
                signal(SIGUSR2, SIG_IGN);
                pipe(ends); epoll_ctl(poller, EPOLL_CTL_ADD, *ends, &event);
                if (!(child = fork())) {
                    for (int i = 0; i < 100; i++, usleep(200))
                        kill(parent, i % 2 ? SIGWINCH : SIGUSR2);
                    write(ends[1], "", 1);
                    raise(SIGSTOP);
                    return 5;
                }
                printf("%d ", epoll_wait(poller, &event, 1, -1));
                waitpid(child, &status, WUNTRACED); printf("%x ", status);
                kill(child, SIGCONT);
                waitpid(child, &status, 0); printf("%x\n", status);
                fflush(stdout);
                raise(SIGTERM);
            }""", "-static"))
        self.assertEqual((self.raw("stdout"), self.info()["exit"]),
                         (b"handled\n1 137f 500\n", "SIGTERM"))

    def test_the_program_outlives_its_recorder(self):
        recorder = self.start(self.build(r"""
            int main(void) {
                dprintf(1, "%d\n", getpid());
                for (char c; read(0, &c, 1) > 0;) write(1, &c, 1);
            }""", "-static"), "-q")
        status = pathlib.Path(f"/proc/{int(recorder.stdout.readline())}/status")
        os.kill(recorder.pid, signal.SIGKILL)
        self.wait_until(lambda: "TracerPid:\t0" in status.read_text())
        recorder.stdin.write(b"still here\n")
        self.assertEqual(recorder.stdout.readline(), b"still here\n")
