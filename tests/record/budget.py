"""A recording stays within its bound, and keeps exact totals, its output and its end."""
import pathlib
import re

from recorder import Recording, on_each_python

WORK = r"""
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    int lines, leaves;
    void leaf(void) {}
    void nest(int depth) { depth ? nest(depth - 1) : leaf(); }
    void round_of(int count) { for (int i = 0; i < count; i++) i % 64 ? leaf() : nest(i / 64 % 3); }
    void say(long worker, int line) { printf("worker %ld line %d\n", worker, line); }
    void *work(void *worker) {
        for (int i = 0; i < lines; i++) round_of(leaves), say((long)worker, i);
        return NULL;
    }
    void finish(void) { puts("finished"); }
    int main(int count, char **words) {
        pthread_t threads[64];
        int at_once = atoi(words[3]), waves = atoi(words[4]);
        lines = atoi(words[1]), leaves = atoi(words[2]);
        puts("started");
        for (long wave = 0; wave < waves; wave++) {
            for (long i = 0; i < at_once; i++)
                pthread_create(threads + i, NULL, work, (void *)(wave * at_once + i));
            for (long i = 0; i < at_once; i++) pthread_join(threads[i], NULL);
        }
        finish();
        if (count > 5) fflush(stdout), _exit(system(words[5]) ? 3 : 0);
    }"""


class Budget(Recording):
    def paths(self):
        """The calls on each path of the merged tree."""
        path, calls = [], {}
        for row in self.rows("tree", self.db):
            path[row["depth"]:] = [row["function"]]
            if row["calls"]:
                calls[tuple(path)] = row["calls"]
        return calls

    def hits(self):
        return {row["line"]: row["hits"] for row in self.rows("lines", self.db)}

    def within(self, size, command, *options):
        """Records with no bound and then with one, which must change no count."""
        self.record(command, *options)
        whole = self.paths()
        done = self.record(command, "-q", "--max-size", size, *options)
        self.assertIn("dropped", self.info())
        self.assertEqual(self.paths(), whole)
        self.assertLess(self.db.stat().st_size, size)
        return done

    def test_totals_output_and_the_end_are_kept(self):
        done = self.within(4 << 20, [*self.compile(WORK), 100, 3000, 4, 1])
        self.assert_captured(done)
        self.assertEqual(self.stack_of("started"), ["main"])
        self.assertEqual(self.stack_of("worker 2 line 0"), ["work", "say"])
        self.assertEqual(self.stack_of("finished"), ["main", "finish"])
        self.assertIsNotNone(self.call("finish")["duration_ns"])
        self.assertLess(len(self.calls("leaf")), 100000)
        self.assertTrue(self.has_gap())
        self.assertEqual(self.notices(self.db), {})

    def test_a_parked_context_gains_no_time_in_the_totals(self):
        self.within(2 << 20, self.compile("""
            #include <ucontext.h>
            ucontext_t home, away;
            char room[1 << 18];
            void leaf(void) {}
            void work(void) { for (int i = 0; i < 5000; i++) leaf(); }
            void idle(void) { for (;;) swapcontext(&away, &home); }
            int main(void) {
                getcontext(&away);
                away.uc_stack = (stack_t){.ss_sp = room, .ss_size = sizeof room};
                makecontext(&away, idle, 0);
                for (int i = 0; i < 50; i++) swapcontext(&home, &away), work();
            }"""))
        top = self.top(self.db)
        self.assertLess(top["idle"]["self_ns"], top["work"]["total_ns"] / 2)

    def test_times_add_up(self):
        self.within(2 << 20, [*self.compile(WORK), 50, 5000, 1, 1], "--cpu-time")
        top = self.top(self.db)
        self.assertAlmostEqual(sum(row["self_ns"] for row in top.values()),
                               top["main"]["total_ns"] + top["work"]["total_ns"], delta=100)
        self.assertAlmostEqual(top["main"]["total_ns"], self.info()["duration_ns"], delta=1e5)
        self.assertEqual(self.top(self.load(self.db)), top)
        cpu = self.top(self.db, "--timing", "cpu")
        self.assertTrue(0 < cpu["round_of"]["total_ns"] <= cpu["work"]["total_ns"])

    def test_info_and_top_say_how_much_was_dropped(self):
        program = [*self.compile(WORK), 50, 5000, 1, 1]
        for option, fate in ("--max-size", "still count them"), ("--last", "leave them out"):
            done = self.record(program, option, "1M")
            said = self.info()["dropped"]
            self.assertIn(fate, said)
            self.assertIn(said, done.stderr.decode())
            self.assertIn(said, self.tracetui("top", self.db).stderr.decode())
            (on_timeline,) = self.rows("sql", self.db, "SELECT count(*) AS n FROM calls "
                                       "WHERE duration_ns IS NOT NULL")
            dropped = int(re.match("[0-9,]+", said)[0].replace(",", ""))
            self.assertEqual(dropped + on_timeline["n"], 257953)

    def test_the_oldest_output_goes_last_and_leaves_a_mark(self):
        done = self.within(2 << 20, [*self.compile(WORK), 30000, 2, 1, 1])
        kept = self.raw("stdout")
        self.assertTrue(done.stdout.endswith(kept) and 20000 < len(kept) < len(done.stdout))
        missing = len(done.stdout) - len(kept)
        self.assertEqual(self.rows("output", self.db)[0]["text"], f"[{missing:,} bytes missing]")
        self.assertEqual(self.notices(self.db)["bytes of earlier output dropped for want of room"],
                         missing)

    def test_many_threads_one_after_another_or_at_once(self):
        program = self.compile(WORK)
        self.assert_captured(self.within(3 << 20, [*program, 1, 100, 1, 1500]))
        self.assertIn("earlier threads", self.text("info", self.db))
        self.assert_captured(self.within(2 << 20, [*program, 4, 3000, 64, 1]))

    def test_many_processes(self):
        self.assert_captured(self.within(2 << 20, [
            "sh", "-c", 'for i in $(seq 100); do "$0" 1 500 1 1; done', *self.compile(WORK)]))

    @on_each_python
    def test_lines_values_and_coroutines(self):
        program = self.script("""
            import asyncio
            def leaf(text): return text * 2
            async def job(number):
                for _ in range(20): leaf("some words")
                await asyncio.sleep(0)
                if number % 100 == 0: print("job", number)
            async def main():
                for number in range(600): await asyncio.gather(job(number), job(1))
            asyncio.run(main())
            """)
        self.record(program, "--args", "--lines")
        whole = self.counts(), self.hits()
        self.assert_captured(self.record(program, "-q", "--args", "--lines", "--max-size", "2M"))
        self.assertEqual((self.counts(), self.hits()), whole)
        self.assertEqual(self.stack_of("job 0")[-1], "job (running)")
        self.assertIn("dropped", self.info())

    def test_more_paths_than_there_is_room_for(self):
        self.record(self.compile("""
            void left(int depth), right(int depth);
            void left(int depth) { if (depth) left(depth - 1), right(depth - 1); }
            void right(int depth) { if (depth) left(depth - 1), right(depth - 1); }
            int main(void) { left(17); }"""), "--max-size", "1M")
        self.assertEqual(self.counts(), {"main": 1, "left": 1 << 17, "right": (1 << 17) - 1})
        self.assertRegex(" ".join(self.notices(self.db)), "no room for more paths")

    def test_a_recording_that_is_being_folded_can_be_read(self):
        process = self.start([*self.compile(WORK), 50, 5000, 1, 1, "read line"], "--max-size", "1M")
        while process.stdout.readline() != b"finished\n":
            continue
        self.assertEqual(self.counts()["leaf"], 250000)
        self.assertEqual(self.stack_of("worker 0 line 3"), ["work", "say"])
        self.assertLess(sum(path.stat().st_size for path in self.raw_files.iterdir()), 1 << 19)
        process.communicate(b"\n")

    def test_by_default_the_program_has_the_disk_and_half_is_never_passed(self):
        done = self.on_small_disk(
            "40m", '"$1" record -o t.db "$2" 100 40000 1 1 "head -c 30000000 /dev/zero >own"; '
            "rm own; du -k t.db", *self.compile(WORK))
        self.assertLess(int(done.stdout.split()[-2]), 6000)
        self.assertEqual(self.counts()["leaf"], 4000000)
        self.assertEqual(self.stack_of("worker 0 line 0"), ["work", "say"])

    def test_a_full_disk_still_gives_a_trace(self):
        done = self.on_small_disk(
            "4m", '"$1" record -o t.db "$2" 10 10000 1 1 "cat /dev/zero >own; echo full" || '
            "test $? = 1",
            *self.compile(WORK))
        (place,) = re.findall("the trace is in (.*) instead", done.stderr.decode())
        self.assertTrue(pathlib.Path(place).exists())
        self.assertEqual(self.counts()["leaf"], 100000)
        self.assertEqual(self.raw("stdout"), done.stdout)

    def test_a_limit_on_the_size_of_files_is_a_bound_too(self):
        words = self.recorder([*self.compile(WORK), 150, 5000, 1, 1], "-q")
        self.assert_captured(self.run_program("prlimit", "--fsize=2000000", *words))
        self.assertEqual(self.counts()["leaf"], 750000)
        (notice,) = self.notices(self.db)
        self.assertIn("fell to the call that flushed it", notice)

    def test_a_bound_that_is_too_small_is_refused(self):
        self.assertIn(b"1M or more", self.record(["true"], "--max-size", "9K", status=2).stderr)
