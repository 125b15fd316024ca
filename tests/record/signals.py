"""Each signal reaches the program once, and a handler may leave the probe at any point."""
import os
import signal
import subprocess

from recorder import Recording

# Prints each signal as it comes.
ECHO = r"""
    #include <signal.h>
    #include <stdio.h>
    #include <unistd.h>
    void on_signal(int number, siginfo_t *information, void *context) {
        char line[32];
        int value = information->si_code == SI_QUEUE ? information->si_value.sival_int : 0;
        write(1, line, sprintf(line, "%d %d\n", number, value));
    }
    int main(void) {
        struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
        sigfillset(&action.sa_mask);
        for (int number = 1; number <= SIGRTMAX; number++)
            if (number != SIGTTIN && number != SIGCONT) sigaction(number, &action, NULL);
        dprintf(1, "%d\n", getpid());
        for (char byte; read(0, &byte, 1) > 0;)
            byte == 'g' ? kill(0, SIGUSR2) : kill(getppid(), SIGUSR2);
    }"""
JUMPS = r"""
    #include <setjmp.h>
    #include <signal.h>
    #include <stdio.h>
    #include <sys/time.h>
    #include <unistd.h>
    sigjmp_buf out;
    volatile int ticks;
    char other_stack[1 << 16];
    void inside(void) { ticks++; }
    void tick(int number) {
        inside();
        if (ticks == 500) signal(SIGALRM, SIG_IGN);
        siglongjmp(out, 1);
    }
    void leaf(int i) { if (WRITES && i % 8 == 0) write(2, ".", 1); }
    void spin(void) { for (int i = 0; i < 100; i++) leaf(i); }
    void run(void) {
        if (!sigsetjmp(out, 1))
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 150}, {0, 150}}, NULL);
        while (ticks < 500) spin();
    }
    void end(void) { printf("%d\n", ticks); }
    int main(void) {
        sigaltstack(&(stack_t){other_stack, 0, sizeof other_stack}, NULL);
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = FLAGS}, NULL);
        run();
        end();
    }"""
MARK = signal.SIGRTMAX


class Delivery(Recording):
    def setUp(self):
        super().setUp()
        words = [str(word) for word in self.recorder(self.compile(ECHO, instrument=False), "-q")]
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        bufsize=0, process_group=0)
        self.addCleanup(self.process.__exit__, None, None, None)
        self.pid = int(self.process.stdout.readline())

    def received(self):
        """All since the last time. The recorder takes the mark after any other signal."""
        self.process.send_signal(MARK)
        return [int(line.split()[0]) for line in iter(self.process.stdout.readline,
                                                      b"%d 0\n" % MARK)]

    def state(self, pid):
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0]

    def test_sent_to_the_recorder_the_program_or_the_group(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGPIPE,
                       signal.SIGSEGV, signal.SIGTSTP, signal.SIGCHLD, signal.SIGXCPU,
                       signal.SIGRTMIN + 1):
            for target in self.process.pid, self.pid, -self.process.pid:
                os.kill(target, number)
                self.assertEqual(self.received(), [number], (number, target))

    def test_queued_signals_are_neither_merged_nor_doubled(self):
        for _ in range(20):
            os.kill(-self.process.pid, signal.SIGRTMIN)
        self.assertEqual(self.received(), [signal.SIGRTMIN] * 20)
        self.run_program("env", "kill", "-q", "42", "-s", int(signal.SIGRTMIN), self.process.pid)
        self.assertEqual(self.process.stdout.readline(), b"%d 42\n" % signal.SIGRTMIN)

    def test_each_of_many_sent_to_the_group(self):
        for _ in range(200):
            os.kill(-self.process.pid, signal.SIGHUP)
            self.assertEqual(self.process.stdout.readline(), b"%d 0\n" % signal.SIGHUP)
        self.assertEqual(self.received(), [])

    def test_sent_by_the_program_to_its_group_or_its_parent(self):
        self.process.stdin.write(b"g")
        self.assertEqual(self.process.stdout.readline(), b"%d 0\n" % signal.SIGUSR2)
        self.assertEqual(self.received(), [])
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        self.addCleanup(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        self.process.stdin.write(b"p")
        self.assertTrue(signal.sigtimedwait([signal.SIGUSR2], 120))
        self.assertEqual(self.received(), [])

    def test_the_recorder_stops_and_goes_on_with_the_program(self):
        for target in self.process.pid, self.pid, -self.process.pid:
            os.kill(target, signal.SIGTTIN)
            self.assertEqual(os.WSTOPSIG(os.waitpid(self.process.pid, os.WUNTRACED)[1]),
                             signal.SIGTTIN)
            self.assertEqual(self.state(self.pid), "T")
            os.kill(target, signal.SIGCONT)
            self.assertEqual(self.received(), [])


class Jumps(Recording):
    def jump(self, *flags, options=(), instrument=True):
        program = self.compile(JUMPS, *flags, instrument=instrument)
        self.assertEqual(self.record(program, "-q", *options).stdout, b"500\n")
        counts = self.counts()
        self.assertEqual([counts[name] for name in ("main", "run", "tick", "inside", "end")],
                         [1, 1, 500, 500, 1])
        self.assertEqual(self.stack_of("500"), ["main", "end"])
        self.assertEqual([kind for kind in self.notices(self.db) if "too often" not in kind], [])

    def test_out_of_calls(self):
        self.jump("-DWRITES=0", "-DFLAGS=0")
        self.assertEqual(self.callers("leaf"), {"spin"})
        self.assertEqual(self.callers("spin"), {"run"})

    def test_out_of_writes_from_a_stack_of_its_own(self):
        self.jump("-DWRITES=1", "-DFLAGS=SA_ONSTACK")

    def test_with_values(self):
        if os.uname().machine != "x86_64":
            self.skipTest("needs x86-64")
        self.jump("-DWRITES=0", "-DFLAGS=0", "-pg", "-mfentry", options=["--args"],
                  instrument=False)

    def test_with_no_timeline(self):
        self.jump("-DWRITES=0", "-DFLAGS=0", options=["--no-timeline"])
