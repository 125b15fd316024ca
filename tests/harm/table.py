"""The programs that recording must not change, and the ways to build and record them.

To add one, put its source in programs/ and give it a Row. What it prints must not vary from run to
run. A new option of `record` gets an entry in OPTION_SETS.
"""
import dataclasses
import signal
import typing

BUILDS = {
    "plain": (),
    "instrumented": ("-finstrument-functions",),
    "fentry": ("-pg", "-mfentry"),
    "patchable": ("-fpatchable-function-entry=5",),
}


@dataclasses.dataclass
class Row:
    name: str               # a source file in programs/, or any name with:
    command: str = ""       # a line for `sh -e`
    needs: tuple = ()       # programs that may not be installed
    arguments: tuple = ()
    label: str = ""         # tells rows of one program apart
    flags: tuple = ()       # for the compiler
    compiler: str = ""      # in place of gcc
    builds: tuple = tuple(BUILDS)
    library: bool = False   # the source is also built with -DLIBRARY, as PROGRAM.so
    under: tuple = ()       # a command that starts the program, or its recorder
    env: dict = dataclasses.field(default_factory=dict)
    input: bytes = b""
    status: int = 0         # when it runs alone; minus the number of a signal that ends it
    calls: dict = dataclasses.field(default_factory=dict)   # of some functions, where traced
    inexact: str = ""       # why `output --raw` may lack bytes, if `info` has a notice
    stacks: dict = dataclasses.field(default_factory=dict)  # of some lines that it prints


class Options(typing.NamedTuple):
    words: tuple
    applies: typing.Callable = lambda row: True
    patches: bool = False   # it is only for programs that are not built for calls


def has_lines(row):
    return row.name.endswith((".py", ".rb")) or {"python3", "ruby"} & {*row.needs}


def is_virtual_machine(row):
    """To trace all of one takes minutes."""
    return row.name.endswith((".js", ".java")) or "node" in row.needs


def may_return_through_probe(row):
    return "patchable" in row.builds and not has_lines(row) and not is_virtual_machine(row)


OPTION_SETS = [
    Options(()),
    Options(("--args",)),
    # Every function of the program and every call of the C library, in whatever it starts too.
    Options(("--args", "--include", "*", "--include", "libc.so*", "--include", "*+0x*"),
            may_return_through_probe, patches=True),
    Options(("--args", "--include", "uv_*", "--include", "JVM_*"), is_virtual_machine),
    Options(("--no-system",), lambda row: row.command),
    Options(("--wait", "--log-file", "*"), lambda row: row.command),
    Options(("--no-logs",), lambda row: row.name == "redirections.sh"),
    Options(("--lines",), has_lines),
    Options(("--vars",), has_lines),
    Options(("--args", "--lines", "--only-runs", "test"), has_lines),
    Options(("--paused",), lambda row: not row.calls and not row.stacks and not row.command),
    Options(("--sample", "1000", "--sample-waiting"),
            lambda row: row.name in ("interrupted.c", "children.c", "timeout")),
]


def stock(name, command, **rest):
    """A row for an installed program."""
    return Row(name, command, needs=(name,), **rest)


def redirected(how):
    return ("sh", "-c", f'exec "$@" {how}', "sh")


WORDS = b"".join(b"%d word%d\n" % (n * 7919 % 1000, n % 37) for n in range(5000))
TREE = "mkdir -p a/b c; seq 99 >a/one; seq 5 >a/b/two; : >'c/th ree'; ln -s one a/link; "

ROWS = [
    stock("awk", "awk '{ n[$2] += $1 } END { for (w in n) print w, n[w] | \"sort\"; "
          "print NR >\"/dev/stderr\"; exit 3 }'", input=WORDS, status=3),
    stock("cat", "cat >in; cat in in; cat <in | cat; cat missing", input=WORDS, status=1),
    stock("dash", "dash -c 'trap \"echo bye\" EXIT; exec 3>&1; x=$(echo in >&3; echo out); "
          "echo $x >&2; (exit 4) || echo $?; nothing-here; kill -TERM $$'", status=128 + 15),
    stock("dd", "dd bs=777 conv=ucase status=none", input=WORDS),
    stock("diff", "seq 50 >a; seq 2 2 60 >b; diff -u --label a --label b a b", status=1),
    stock("env", "env -i A=1 env; env -i sh -c 'env -u PWD'; env -u HOME printenv HOME", status=1),
    stock("find", TREE + "find . -type f -print0 | sort -z | xargs -0 -n 1 wc -l; "
          "find a -name two -execdir cat {} +"),
    stock("gcc", "echo 'int main(void) { int unused; return 7; }' >a.c; gcc -Wall a.c; ./a.out",
          status=7),
    stock("git", "git init -q -b main .; seq 9 >a; git add a; "
          "git -c user.name=A -c user.email=a@example.org commit -m one; seq 3 12 >a; git diff; "
          "git gc -q; git log --stat; git checkout nothing", status=1,
          env={"GIT_AUTHOR_DATE": "1700000000 +0000", "GIT_COMMITTER_DATE": "1700000000 +0000"}),
    stock("grep", "grep -nE '^9.*(d1|d2)$'; grep -r x missing", input=WORDS, status=2),
    stock("gzip", "gzip -n | tee packed; gzip -dc <packed | tail -3", input=WORDS),
    stock("head", "yes | head -3; seq 1000000 | head -1"),
    stock("make", r"printf 'all: b\n\t+@$(MAKE) -s c\na b c:\n\techo $@\nb: a\nbad:\n\tfalse\n' "
          ">Makefile; make -j2; make bad", status=2, env={"MAKEFLAGS": "", "MAKELEVEL": "0"}),
    stock("perl", "perl -e '$| = 1; $SIG{USR1} = sub { print qq(got\\n) }; kill USR1 => $$; "
          "fork or exit 5; wait; print $? >> 8, `echo x`; open F, q(<none); die qq($!\\n)'",
          status=2),
    stock("python3", "echo '{\"b\": [1, 2.5], \"a\": null}' | python3 -m json.tool --sort-keys"),
    stock("ruby", "ruby --disable-gems -ne 'print if /^99/'", input=WORDS),
    stock("sed", "sed -n 's/word\\(1.\\)/<\\1>/p; 7w /dev/stderr\n4000q5'", input=WORDS, status=5),
    stock("sort", "sort -n -S 16K -T . --parallel=2 | uniq -c", input=WORDS),
    stock("sqlite3", "sqlite3 a.db 'PRAGMA journal_mode = wal; CREATE TABLE t AS WITH n(i) AS "
          "(SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 999) SELECT i FROM n; "
          "SELECT sum(i) FROM t; SELECT x FROM t'", status=1),
    stock("stdbuf", "stdbuf -oL cut -c 1-5 | stdbuf -o0 tr 0-9 a-j", input=WORDS[:999]),
    stock("tar", TREE + "tar -c --sort=name --mtime=@0 a c | tee all; tar -tvf all >&2"),
    stock("timeout", "timeout 0.05 sleep 100 || echo $?; nice nohup timeout 99 echo in time"),
    stock("xz", "xz -1 -T2 --block-size=9000 | tee packed; xz -dc <packed | cksum", input=WORDS),
    stock("zsh", "zsh -fc 'print -l ${(o)${=:-c a b}}; cat <(echo in) =(echo too); "
          "coproc cat; print -p hi; read -p x; print -u2 $x'"),

    Row("jobs.sh"),
    Row("redirections.sh"),
    Row("traps.sh", status=-signal.SIGTERM),

    Row("allocator.c"),
    Row("cancellation.c"),
    Row("children.c"),
    Row("closed_streams.c", under=redirected("<&- >&-")),
    Row("contexts.c"),
    Row("crash.c", status=-signal.SIGSEGV),
    Row("deaths.c"),
    Row("descriptors.c"),
    Row("errno.c"),
    Row("exit_order.c", status=3),
    Row("floating_point.c", flags=("-lm",)),
    Row("fork_in_threads.c"),
    Row("inherited.c", under=("env", "--ignore-signal=HUP,INT,PIPE,CHLD",
                              "--block-signal=USR1,TERM", "nice", "prlimit", "--nofile=77")),
    Row("interrupted.c"),
    Row("limits.c"),
    Row("limits.c", arguments=("memory",), inexact="no more of the recording can be mapped"),
    Row("main_exits_first.c"),
    Row("nonblocking.c"),
    Row("plugin.c", library=True, flags=("-ldl",)),
    Row("resolvers.c", stacks={"3 2": ["main"]}),
    Row("routes.c", flags=("-lrt",)),
    Row("signal_actions.c", builds=("plain", "instrumented")),
    Row("sigpipe.c", status=-signal.SIGPIPE),
    Row("streams.c", input=b"first\nsecond\nthird\n"),
    Row("thread_keys.c"),
    Row("write_faults.c"),

    Row("exceptions.cc", status=-signal.SIGABRT),
    Row("../../native/unharmed.cc", flags=("-ldl",)),

    Row("coroutines.py"),
    Row("finalizers.py", status=4),
    Row("introspection.py"),
    Row("observers.py"),
    Row("processes.py"),
    Row("tracebacks.py", status=1),

    Row("fibers.rb"),
    Row("observers.rb", status=1),
    Row("processes.rb"),

    Row("observers.js", status=1),
    Row("observers.js", status=1, label="with options",
        env={"NODE_OPTIONS": "--pending-deprecation --stack-trace-limit=50 --require os"}),
    Row("observers.js", status=1, label="frozen", env={"NODE_OPTIONS": "--frozen-intrinsics "
                                                       "--no-warnings"}),
    stock("node", "echo 'globalThis.n = 7' >a.js; node --snapshot-blob b --build-snapshot a.js; "
          "echo 'console.log(n)' >c.js; node --snapshot-blob b c.js; "
          "node -e 'setInterval(() => process.stdout.write(`y\\n`))' | head -1"),
    Row("Observers.java", status=1),
]

# -pg starts a timer, whose signal would come on any stack and whose end would write a file.
UNTIMED = ("plain", "instrumented", "patchable")
EAGER = ("-Wl,-z,now",)
ROWS += [
    *(Row("sandbox.c", arguments=(way,), flags=EAGER, calls={"leaf": 200000, "say": 2},
          builds=UNTIMED)
      for way in ("strict", "filter", "clock", "child")),
    Row("raw_children.c", calls={"leaf": 200000, "main": 1}, builds=UNTIMED),
    Row("raw_children.c", arguments=("sharing",), calls={"leaf": 50000}, builds=UNTIMED),
    Row("small_stacks.c", flags=EAGER, builds=("plain", "instrumented")),
    # A patched entry saves the vector registers, which with AVX-512 take 3 KB.
    Row("small_stacks.c", flags=(*EAGER, "-DSPARE=6144"), builds=("patchable",), label="patched"),
    Row("locked_memory.c", builds=("plain", "instrumented")),
    Row("own_strings.c", flags=("-fno-builtin",), builds=UNTIMED),
    *(Row("sanitized.c", compiler=compiler, flags=(f"-fsanitize={kind}",),
          builds=("plain", "instrumented"), label=f"{compiler}_{kind}")
      for compiler, kind in (("gcc", "address"), ("gcc", "thread"), ("clang", "address"),
                             ("clang", "thread"), ("clang", "memory"))),
    Row("musl", """echo 'int main() { return puts("musl") < 0; }' | musl-gcc -w -xc - -o musl
        python3 -c 'import os; os.execve(os.open("musl", 0), ["musl"], os.environ)'""",
        needs=("musl-gcc",), inexact="it cannot load the probe"),
    Row("saved_environment", "bash -c 'export -p' >saved; env -i bash -c '. ./saved; env' | sort",
        under=("env", "-i", "PATH=/usr/bin:/bin")),
]
