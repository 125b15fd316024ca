"""Recording system events, against strace."""
from measure import Timing

FILES = 20000
CONFIGURE_AC = """AC_INIT([sample], [1])
AC_PROG_CC
AC_CHECK_HEADERS([fcntl.h limits.h netdb.h poll.h pthread.h signal.h nothing.h])
AC_CHECK_FUNCS([fork getcwd memchr mkdir realpath socket strchr strtol nothing])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""


def make_project(bench, path):
    path.mkdir()
    (path / "configure.ac").write_text(CONFIGURE_AC)
    (path / "Makefile.in").write_text("CC = @CC@\n")
    bench.run(bench.need("autoconf"), cwd=path)


def make_repository(bench, path):
    for number in range(FILES):
        folder = path / f"part{number // 40}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.c").write_text(f"{number % 40}\n")
    bench.run(bench.need("git"), "init", "-q", cwd=path)
    bench.run("git", "add", ".", cwd=path)
    bench.run("git", "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-qm", "All",
              cwd=path)


def compare(bench, label, command, directory):
    """The time that the program itself takes, and then that from start to database."""
    report = bench.dir / "program-time.txt"
    timed = ["bash", "-c", f'TIMEFORMAT=%3R; {{ time {command}; }} 2>"$0"', report]

    def job(*before):
        def run_once():
            whole = bench.run(*before, *timed, cwd=directory)
            return Timing(float(report.read_text().split()[-1]), whole.seconds, 0)
        return run_once

    record = bench.tracetui, "record", "--force", "-o", bench.dir / "recorded.db"
    alone, theirs, ours, without = bench.side_by_side(
        job(), job(bench.need("strace"), "-f", "-o", bench.dir / "strace.txt"), job(*record),
        job(*record, "--no-system"), rounds=5)
    added = theirs.seconds - alone.seconds
    bench.ratio(f"{label}: time added / by strace -f", ours.seconds - alone.seconds, added, 0.1)
    bench.ratio(f"{label}: by the system events alone", ours.seconds - without.seconds, added, 0.1)
    bench.ratio(f"{label}: with the making of the database", ours[1] - alone[1],
                theirs[1] - alone[1])


def run(bench):
    compare(bench, "./configure", "./configure",
            bench.made("project", lambda path: make_project(bench, path)))
    compare(bench, "git status", "git status",
            bench.made("repository", lambda path: make_repository(bench, path)))
