"""In a pause the hooks are away, and `resume` brings them back."""
import pathlib
import platform
import sys

from recorder import Recording, on_each_python

sys.path.append(str(pathlib.Path(__file__).resolve().parent.parent / "ruby"))
import rubies  # noqa: E402

# Each program serves lines of "WHO COUNT": its main thread, another thread or a child makes that
# many calls of leaf, and it answers.
C = r"""
    #include <pthread.h>
    #include <stdio.h>
    #include <unistd.h>
    #define APART __attribute__((noipa))
    int to_thread[2], to_child[2], done[2];
    APART void leaf(void) { __asm__ volatile("movl $0, %%eax; cltq" ::: "eax"); }
    static int is_hooked(void) {
        static void *volatile function = leaf;
        unsigned char *code = function;
        return code[*code == 0xe9 ? 5 + *(int *)(code + 1) : 0] == 0xe8;
    }
    APART void work(int count) { while (count--) leaf(); }
    APART void say(int count) { printf("%d %s\n", count, is_hooked() ? "hooked" : "free");
                                fflush(stdout); }
    APART void help(int from) {
        for (int n; read(from, &n, 4) > 0;) work(n), write(done[1], "", 1);
    }
    APART void *in_thread(void *unused) { help(*to_thread); return 0; }
    APART void in_child(void) { close(to_child[1]); help(*to_child); _exit(0); }
    APART void serve(void) {
        char who;
        for (int count; scanf(" %c %d", &who, &count) == 2; say(count))
            if (who == 'm') work(count);
            else write((who == 't' ? to_thread : to_child)[1], &count, 4), read(*done, &who, 1);
    }
    int main(void) {
        pthread_t thread;
        pipe(to_thread), pipe(to_child), pipe(done), work(1);
        if (!fork()) in_child();
        pthread_create(&thread, 0, in_thread, 0);
        serve();
        close(to_child[1]), wait(0);
    }"""
PYTHON = """
    import os, sys, threading
    to_thread, to_child, done = os.pipe(), os.pipe(), os.pipe()
    def leaf(): pass
    def work(count):
        for _ in range(count): leaf()
    def say(count): print(count, len(os.listdir("/proc/self/task")), flush=True)
    def help(source):
        while count := os.read(source, 99):
            work(int(count))
            os.write(done[1], b".")
    def in_thread(): help(to_thread[0])
    def in_child():
        os.close(to_child[1])
        help(to_child[0])
        os._exit(0)
    def serve():
        for line in sys.stdin.buffer:
            who, count = line.split()
            if who == b"m": work(int(count))
            else:
                os.write((to_thread if who == b"t" else to_child)[1], count)
                os.read(done[0], 1)
            say(int(count))
    def main():
        os.fork() or in_child()
        threading.Thread(target=in_thread, daemon=True).start()
        serve()
        os.close(to_child[1])
        os.wait()
    main()
    """
RUBY = """
    $stdout.sync = true
    THREAD, CHILD, DONE = IO.pipe, IO.pipe, IO.pipe
    def leaf = nil
    def work(count) = count.times { leaf }
    def say(count) = puts("#{count} said")
    def help(source)
      while count = source.gets do work(count.to_i); DONE[1].puts end
    end
    def in_thread = help(THREAD[0])
    def in_child = (CHILD[1].close; help(CHILD[0]); exit!(0))
    def serve
      $stdin.each_line do |line|
        who, count = line.split
        next (work(count.to_i); say(count)) if who == "m"
        (who == "t" ? THREAD : CHILD)[1].puts(count)
        DONE[0].gets
        say(count)
      end
    end
    def main
      fork or in_child
      Thread.new { in_thread }
      serve
      CHILD[1].close
      Process.wait
    end
    main
    """


class Standby(Recording):
    def setUp(self):
        super().setUp()
        self.need(platform.machine() == "x86_64", "x86-64")

    def ask(self, who, count):
        self.process.stdin.write(f"{who} {count}\n".encode())
        self.said[count] = self.process.stdout.readline().decode().strip()

    def converse(self, command, *options):
        """The rounds of tens and of thousands are recorded."""
        self.process, self.said = self.start(command, "--paused", *options), {}
        for unit, verb in (1, "resume"), (10, "pause"), (101, "resume"), (1000, "pause"):
            for who, times in ("m", 1), ("t", 2), ("c", 4):
                self.ask(who, unit * times)
            self.tracetui(verb, self.db)
        self.ask("m", 3)
        self.process.communicate()
        self.assertEqual(self.process.returncode, 0)

    def names(self, frames):
        """Of the functions that all three programs have."""
        names = [name.removeprefix("Object#") for name in frames]
        return [name for name in names if name.isidentifier()]

    def check(self, prefix=""):
        counts = self.counts()
        self.assertEqual([counts[prefix + name] for name in ("leaf", "work", "serve", "in_thread")],
                         [7070, 6, 1, 1])
        for count in 1, 10, 101, 1000, 3:
            self.assertEqual(self.names(self.stack_of(self.said[count]))[:3],
                             ["main", "serve", "say"], count)
        self.assertLessEqual({*self.notices(self.db)}, {"calls that never ended"})

    def check_callers(self, prefix=""):
        stacks = [self.stack_names(call["call_id"]) for call in self.calls(prefix + "work")]
        self.assertCountEqual(map(self.names, stacks),
                              2 * [["main", "serve", "work"], ["in_thread", "help", "work"],
                                   ["main", "in_child", "help", "work"]])
        self.assertFalse(any(call["unfinished"] for call in self.calls(prefix + "serve")))

    def stack_names(self, call):
        return [row["function"] for row in self.rows("stack", self.db, "--call", call)]

    def test_native(self):
        included = [f"--include={name}" for name in
                    ("main", "serve", "say", "work", "leaf", "help", "in_*")]
        for flags, options in (["-fpatchable-function-entry=5"], []), ([], included):
            self.converse(
                self.compile(C, "-O1", "-fcf-protection=none", *flags, instrument=False), *options)
            self.check()
            self.check_callers()
            self.assertEqual([self.said[count].split()[1] for count in (1, 10, 101, 1000)],
                             ["free", "hooked", "free", "hooked"])

    @on_each_python
    def test_python(self):
        self.converse(self.script(PYTHON))
        self.check()
        self.check_callers()
        self.assertEqual({text.split()[1] for text in self.said.values()}, {"2"})

    @rubies.on_each_ruby
    def test_ruby(self):
        self.converse([self.need_program(self.ruby), self.write("program.rb", RUBY)])
        self.check("Object#")
        self.check_callers("Object#")

    def test_with_no_timeline(self):
        self.converse(self.script(PYTHON), "--no-timeline")
        self.check()

    def busy(self, command, prefix=""):
        """The program never waits, and ends when it is told to."""
        process = self.start(command, "--paused")
        process.stdout.readline()
        self.tracetui("resume", self.db)
        self.wait_until(lambda: prefix + "leaf" in self.top(self.raw_directory))
        process.terminate()
        process.communicate()
        self.assertEqual(self.callers(prefix + "leaf"), {prefix + "spin"})

    @on_each_python
    def test_a_busy_python(self):
        self.busy(self.script("""
            def leaf(): return 7 ** 20000
            def spin():
                print(flush=True)
                while True: leaf()
            spin()
            """))

    @rubies.on_each_ruby
    def test_a_busy_ruby(self):
        self.busy([self.need_program(self.ruby), self.write("program.rb", """
            def leaf = (i = 0; i += 1 while i < 50000)
            def spin = (puts; $stdout.flush; leaf while true)
            spin
            """)], "Object#")
