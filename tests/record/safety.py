"""Whatever happens to the recorder or its files, the program goes on and the trace is kept."""
import os
import shutil
import signal
import subprocess

from runs import Rounds
from recorder import TRACETUI

GIT = ("git init -q .; git config user.name a; git config user.email a@example.org; "
       "echo 1 >one; git add one; git commit -qm one; ")
# All that an archiver might notice. Links are followed, as zip follows them.
LISTING = r"find -L . -printf '%p %s %T@ %C@\n'"


class Files(Rounds):
    def meddle(self, command):
        """Does something to the directory in the middle of a run."""
        self.begin()
        self.ask(5)
        self.size_of_events()
        files = self.raw_files
        self.run_program("sh", "-ec", command, self.raw_directory, files)
        self.ask(70000)
        self.assertEqual((self.process.communicate()[0], self.process.returncode), (b"", 0))
        self.assertEqual(self.counts()["leaf"], 70005)
        self.assertEqual(self.stack_of("did 5"), ["main", "serve", "say"])
        self.assertEqual(self.notices(self.db), {})
        self.assertEqual(list(self.dir.glob("*recording*")), [])
        self.assertFalse(files.exists())

    def test_removed(self):
        self.meddle('rm -r "$0"')

    def test_moved(self):
        self.meddle('mv "$0" other.recording')

    def test_restored_from_a_copy(self):
        self.meddle('cp -a "$0" copy; rm -r "$0"; mv copy "$0"')

    def test_truncated(self):
        self.meddle('truncate -s 0 "$0"/* "$1"/*')

    def test_its_files_are_removed(self):
        self.meddle('rm -r "$1"')

    def test_events_that_were_cut_away_are_a_gap(self):
        self.begin()
        self.ask(200000)
        self.size_of_events()
        os.truncate(self.raw_files / "events", 100000)
        self.ask(100000)
        self.process.communicate()
        self.assertEqual(self.stack_of("did 100000"), ["main", "serve", "say"])
        self.assertTrue(self.has_gap() and 100000 < self.counts()["leaf"] < 200000)
        self.assertRegex(" ".join(self.notices(self.db)), "files were cut short")

    def test_git_does_not_see_it(self):
        self.need_program("git")
        done = self.record(["sh", "-ec", GIT + "echo 2 >two; git stash -qu; git stash pop >&2; "
                            "git add -A; git ls-files; git clean -fdxq; /bin/echo after"])
        self.assertEqual(done.stdout, b"one\ntwo\nafter\n")
        self.assertEqual(self.raw("stdout"), done.stdout)

    def test_git_takes_it_away_and_puts_it_back(self):
        self.need_program("git")
        self.record(["sh", "-ec", GIT + "sleep 0.2; git stash -qa; git stash pop >&2; echo after"])
        self.assertEqual(self.raw("stdout"), b"after\n")

    def test_nothing_changes_in_the_working_directory(self):
        self.begin()
        self.ask(5)
        before = self.run_program("sh", "-ec", LISTING).stdout
        self.ask(1000000)
        self.assertGreater(self.size_of_events(), 1000000)
        self.assertEqual(self.run_program("sh", "-ec", LISTING).stdout, before)
        self.assertIn(b"recording/control", before)
        self.process.communicate()

    def test_nor_when_its_file_system_has_no_other_place(self):
        script = f"{LISTING}; seq 300000 >&2; $0 info t.db >&2; echo; {LISTING}"
        done = self.on_small_disk("40m", '"$1" record -o t.db sh -ec "$2" "$1"', script)
        before, after = done.stdout.split(b"\n\n")
        self.assertEqual(before + b"\n", after)
        self.assertRegex(done.stderr, b"running +as process")

    def test_files_with_no_names_get_them_if_the_recorder_is_killed(self):
        self.on_small_disk(
            "40m", 'setsid "$1" record -o k.db sh -c "echo last; kill -KILL 0" || true; '
            'while test -e k.db.recording/elsewhere; do sleep 0.05; done; '
            '"$1" load k.db.recording -o t.db')
        self.assertEqual(self.raw("stdout"), b"last\n")

    def test_files_outside_the_working_directory_stay_in_place(self):
        (self.dir / "work").mkdir()
        done = self.record(["ls", self.raw_directory], cwd=self.dir / "work")
        self.assertEqual(done.stdout, b"control\nevents\nnotes\ntotals\n")

    def test_the_databases_directory_is_removed(self):
        self.db = self.dir / "build/deep/trace.db"
        self.db.parent.mkdir(parents=True)
        self.record(["sh", "-c", "rm -r build; echo clean"])
        self.assertEqual(self.raw("stdout"), b"clean\n")

    def test_the_databases_name_is_taken(self):
        done = self.tracetui("record", "-o", "t.db", "sh", "-c", "echo mine | tee t.db", status=1,
                             env={**os.environ, "TMPDIR": str(self.dir)})
        self.assertEqual((self.dir / "t.db").read_text(), "mine\n")
        (self.db,) = self.dir.glob("tracetui-*/t.db")
        self.assertIn(f"the trace is in {self.db}", done.stderr.decode())
        self.assertEqual(self.raw("stdout"), b"mine\n")

    def test_nothing_is_said_to_be_kept_that_is_not(self):
        nowhere = {**os.environ, "TMPDIR": str(self.dir / "absent")}
        removal = "rm $(cat t.db.recording/elsewhere)/events"
        for meddling, said in ("", b"is kept"), (removal, b"is lost"):
            done = self.tracetui("record", "-o", "t.db", "sh", "-c", f"mkdir t.db; {meddling}",
                                 env=nowhere, status=1)
            self.assertIn(said, done.stderr)
            for name in "t.db", "t.db.recording":
                shutil.rmtree(self.dir / name)


class Processes(Rounds):
    def keeper(self):
        with open(f"/proc/{self.process.pid}/task/{self.process.pid}/children") as children:
            return int(children.read().split()[0])

    def test_a_recorder_that_is_stopped_holds_nothing_up(self):
        self.begin()
        self.process.send_signal(signal.SIGSTOP)
        self.ask(300000)
        self.process.send_signal(signal.SIGCONT)
        self.process.communicate()
        self.assertEqual(self.counts()["leaf"], 300000)

    def test_a_keeper_that_is_stopped_costs_only_events(self):
        self.begin()
        self.ask(1)
        os.kill(self.keeper(), signal.SIGSTOP)
        self.ask(3000000)
        os.kill(self.keeper(), signal.SIGCONT)
        self.size_of_events()
        self.ask(5000)
        self.ask(7)
        self.process.communicate()
        self.assertEqual(self.stack_of("did 7"), ["main", "serve", "say"])
        self.assertTrue(self.has_gap())
        self.assertIn("bytes of output that were lost", self.notices(self.db))

    def test_a_keeper_that_is_killed_stops_only_the_recording(self):
        self.begin()
        self.ask(1)
        self.size_of_events()
        os.kill(self.keeper(), signal.SIGKILL)
        self.ask(3000000)
        self.assertIn(b"stopped early", self.process.communicate()[1])
        self.assertEqual(self.process.returncode, 0)
        self.assertEqual(self.stack_of("did 1"), ["main", "serve", "say"])

    def test_the_whole_job_is_killed(self):
        words = self.recorder(["sh", "-c", "echo last words; kill -KILL 0"])
        self.run_program(*words, start_new_session=True, status=-signal.SIGKILL)
        self.assertEqual(self.raw("stdout"), b"last words\n")

    def test_the_keeper_is_killed_with_all_the_rest(self):
        self.begin()
        self.ask(5000)
        self.size_of_events()
        self.addCleanup(shutil.rmtree, self.raw_files)
        keeper = self.keeper()
        self.process.send_signal(signal.SIGSTOP)
        os.kill(keeper, signal.SIGKILL)
        self.process.kill()
        self.process.communicate()
        self.tracetui("load", self.raw_directory, "-o", self.db)
        self.assertEqual(self.counts()["leaf"], 5000)

    def test_the_files_come_back_when_the_program_of_a_killed_recorder_ends(self):
        self.begin()
        self.ask(5000)
        files = self.raw_files
        self.run_program("sh", "-ec", 'cp -a "$0" copy; rm -r "$0"; mv copy "$0"',
                         self.raw_directory)
        self.process.kill()
        self.process.communicate()
        self.wait_until(lambda: not files.exists())
        self.assertEqual(self.raw_files, self.raw_directory)
        self.assertEqual(self.counts()["leaf"], 5000)
        self.assertIn("recorder was killed", self.text("info", self.db))

    def test_children_that_outlive_the_recorder_start_others_cleanly(self):
        script = ("for i in 1 2 3 4; do (for j in $(seq 60); do env true; done; echo done) & done")
        self.assertEqual(self.record(["sh", "-c", script], "-q").stdout, b"done\n" * 4)
        self.assertEqual(self.record(["sh", "-c", script], "-q").stderr, b"")

    def test_a_program_that_lacks_a_library_is_reported(self):
        self.run_program("cc", "-shared", self.write("gone.c", "int gone;"), "-o", "libgone.so")
        (program,) = self.compile("extern int gone; int main(void) { return gone; }",
                                  "-L.", "-lgone")
        for command in [program], ["sh", "-c", f"true; /absent 2>&-; env true; {program}"]:
            self.assertIn(b"libgone.so", self.record(command, "-q", status=127).stderr)
            self.assertEqual([count for kind, count in self.notices(self.db).items()
                              if "never loaded the probe" in kind], [1])

    def test_a_pipe_that_the_program_closes_is_closed(self):
        ours, theirs = os.pipe()
        with subprocess.Popen(self.recorder(["bash", "-c", f"exec {theirs}>&-; read line"], "-q"),
                              stdin=subprocess.PIPE, pass_fds=[theirs]) as process:
            os.close(theirs)
            self.assertEqual(os.read(ours, 1), b"")
            process.communicate(b"\n")
        os.close(ours)


class Environment(Rounds):
    def test_the_program_and_its_children_see_their_own(self):
        program = self.compile(r"""
            #include <stdio.h>
            #include <stdlib.h>
            int main(void) { system("echo \"$0 'quoted'\"; env"); pclose(popen("env >&2", "r")); }
            """)
        for added in {}, {"LD_PRELOAD": "", "ASAN_OPTIONS": "a=1"}, {"LD_PRELOAD": "libm.so.6"}:
            if added and b"__asan_init" in open(TRACETUI, "rb").read():
                continue  # these would be the recorder's too
            for command in ["env"], ["env", "-i", "env"], ["bash", "-c", "export -p; env"], program:
                with self.subTest(added=added, command=command):
                    self.compare(command, env={**added, "A": "b", "PATH": os.environ["PATH"]})

    def test_a_recorder_can_be_recorded(self):
        self.record([TRACETUI, "record", "-q", "-o", "inner.db", "sh", "-c", "env echo inside"])
        self.db = self.dir / "inner.db"
        self.assertEqual(self.raw("stdout"), b"inside\n")
