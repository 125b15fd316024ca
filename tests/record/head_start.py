"""What is converted while the program runs must come out as it would afterwards."""
import os
import pathlib
import signal
import sqlite3

from recorder import Recording

# Each program does its work, says so on stderr, and goes on to its end after a line of input.
NATIVE = r"""
    #include <fcntl.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int leaf(int n) { return n % 7; }
    void say(int n) { printf("line "); printf("%d", n); putchar('\n'); }
    void look(int n) { close(open(n % 2 ? "absent" : "/dev/null", O_RDONLY)); }
    void *work(void *name) {
        for (int i = 0; i < 20000; i++) {
            leaf(i);
            if (i % 997 == 0) say(i), look(i);
        }
        pthread_setname_np(pthread_self(), name);
        return NULL;
    }
    int main(void) {
        pthread_t threads[2];
        if (!fork()) work("child"), fflush(stdout), execlp("true", "true", NULL);
        wait(NULL);
        for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, i ? "odd" : "even");
        work("first");
        for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
        fputs("ready\n", stderr);
        if (getchar() == 'k') abort();
        work("last");
    }
    """

PYTHON = """
    import asyncio, json, sys, threading
    def leaf(word): return word.upper()
    def fail(n): raise KeyError(n)
    def work(count):
        for n in range(count):
            leaf("parcel %d" % (n % 50))
            if n % 499 == 0:
                print(json.dumps(n), end=" ")
                print("of", count)
                try: fail(n)
                except KeyError: pass
    async def task():
        await asyncio.sleep(0)
        work(2000)
    async def tasks(): await asyncio.gather(task(), task())
    thread = threading.Thread(target=work, args=[COUNT], name="other")
    thread.start()
    asyncio.run(tasks())
    work(COUNT)
    thread.join()
    print("ready", file=sys.stderr)
    if input() == "k": fail(0)
    """

RUBY = """
    def leaf(n) = n % 7
    def work = 9000.times { |n| leaf(n); puts n if n % 999 == 0 }
    fibers = Array.new(3) { Fiber.new { work; Fiber.yield; work } }
    2.times { fibers.each(&:resume) }
    warn "ready"
    $stdin.gets
    Fiber.new { work }.resume
    """

VIEWS = ("calls arguments results functions threads output fragments instants runs run_roots lines "
         "hits notices properties sources system frames variables").split()
# These are numbered as they are met.
NUMBERS = {"function_id", "identity", "owner"}
MARK = "marked"


def contents(db):
    connection = sqlite3.connect(db)
    found = {}
    for view in VIEWS:
        names = [row[1] for row in connection.execute(f"PRAGMA table_info({view})")]
        columns = ", ".join(f'"{name}"' for name in names if name not in NUMBERS)
        rows = connection.execute(f"SELECT {columns} FROM {view}")
        found[view] = {row for row in rows if row[0] != "loaded_from"}
    connection.close()
    return found


class HeadStart(Recording):
    def has_read_ahead(self, recorder):
        """Its scratch file has no name."""
        for link in pathlib.Path(f"/proc/{recorder.pid}/fd").iterdir():
            try:
                if os.readlink(link).startswith(f"{self.dir}/#"):
                    return True
            except FileNotFoundError:
                continue
        return False

    def run_once(self, command, options, answer, meanwhile):
        """Gives whether the database was made from notes that were read during the run."""
        recorder = self.start([*command, MARK], *options)
        self.assertEqual(recorder.stderr.readline(), b"ready\n")
        self.wait_until(lambda: self.has_read_ahead(recorder))
        self.copy = self.dir / f"copy-{recorder.pid}"
        self.copy.mkdir()
        for file in self.raw_files.iterdir():
            os.link(file, self.copy / file.name)
        with open(self.copy / "notes", "r+b", buffering=0) as notes:
            place = notes.read().index(MARK.encode())
            os.pwrite(notes.fileno(), MARK.upper().encode(), place)
            meanwhile()
            recorder.communicate(answer)
            os.pwrite(notes.fileno(), MARK.encode(), place)
        self.status = recorder.returncode
        return self.info()["command"].endswith(MARK)

    def check(self, command, *options, answer=b"\n"):
        # The work is done again if the system's clock is adjusted meanwhile.
        self.assertTrue(any(self.run_once(command, options, answer, lambda: None)
                            for _ in range(3)))
        self.tracetui("load", self.copy, "-o", "afterwards.db")
        early, late = contents(self.db), contents(self.dir / "afterwards.db")
        for view in VIEWS:
            self.assertEqual((view, [*early[view] - late[view]][:3]),
                             (view, [*late[view] - early[view]][:3]))

    def test_threads_children_and_output_that_is_flushed_late(self):
        self.check(self.compile(NATIVE))
        self.assertEqual(self.counts()["leaf"], 100000)
        self.assertEqual(self.stack_of_first("line 997")[-2:], ["work", "say"])

    def test_values_and_output_that_is_never_flushed(self):
        self.check(self.compile(NATIVE), "--args", "--cpu-time", answer=b"k")
        self.assertEqual(self.status, -signal.SIGABRT)
        self.assertIn("not flushed by", self.text("output", self.db))

    def test_a_program_that_is_copied_over_after_it_ran(self):
        (program,) = self.compile(NATIVE)
        recorder = self.start(["sh", "-c", '"$0"; echo >"$0"; echo after', program])
        self.assertEqual(recorder.stderr.readline(), b"ready\n")
        self.wait_until(lambda: self.has_read_ahead(recorder))
        recorder.communicate(b"\n")
        self.assertEqual((recorder.returncode, self.counts()["leaf"]), (0, 100000))
        self.assertTrue(self.raw("stdout").endswith(b"after\n"))

    def test_python_with_an_uncaught_exception(self):
        self.check(self.script(PYTHON.replace("COUNT", "15000")), "--args", answer=b"k\n")
        self.assertEqual((self.status, self.counts()["leaf"]), (1, 34000))

    def test_python_with_lines_and_variables(self):
        self.check(self.script(PYTHON.replace("COUNT", "4000")), "--lines", "--vars")

    def test_fibers(self):
        self.check([self.need_program("ruby"), self.write("fibers.rb", RUBY)])
        self.assertEqual(self.counts()["Object#leaf"], 63000)

    def test_a_pause_sets_it_aside(self):
        def pause():
            self.tracetui("pause", self.db)
        self.assertFalse(self.run_once(self.compile(NATIVE), [], b"\n", pause))
        self.assertEqual(self.counts()["leaf"], 80000)

    def test_a_value_that_is_erased_long_afterwards_stays_secret(self):
        program = self.script("""
            import sys
            def leaf(): return 1  # too short to push the secret out of reach
            def carry(thing): pass
            def login(password): pass
            carry("hunter" + "-XYZZY")
            for _ in range(100000): leaf()
            print("ready", file=sys.stderr)
            input()
            login("hunter" + "-XYZZY")
            """)
        self.assertFalse(self.run_once(program, ["--args"], b"\n", lambda: None))
        self.assertEqual(self.call("carry")["args"], {"thing": "<masked>"})

    def stack_of_first(self, text):
        line = next(row["line"] for row in self.rows("output", self.db) if row["text"] == text)
        return [row["function"] for row in self.rows("stack", self.db, "--line", line)]
