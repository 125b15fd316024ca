"""The JavaScript stack behind each line."""
import os
import pty
import subprocess
import textwrap

from languages import Stacks, on_each

on_each_node = on_each("node", "TRACETUI_NODES")

PRINTING = """\
    function say(text) { console.log(text); }
    async function inner() { await null; console.error('after await'); }
    async function outer() { await inner(); }
    say('plain');
    fs.writeSync(1, 'direct\\n');
    process.stdout.write(Buffer.from('bytes\\n'));
    outer();
    """


class Node(Stacks):
    def program(self, source, name="main.js"):
        head = ("import fs from 'fs';" if name.endswith(".mjs") else "const fs = require('fs');")
        return [self.need_program(self.node), self.write(name, head + textwrap.dedent(source))]

    def stands(self, text, file="main.js"):
        return [frame.replace(f"{file}:", "") for frame in self.own_frames_of(text, file)]

    def check_printing(self, file="main.js"):
        self.assertEqual(
            [self.stands(text, file) for text in ("plain", "direct", "bytes", "after await")],
            [["(anonymous) 4", "say 1"], ["(anonymous) 5"], ["(anonymous) 6"],
             ["outer 3", "inner 2"]])

    @on_each_node
    def test_both_kinds_of_module(self):
        for name in "main.js", "a module.mjs":
            self.compare(self.program(PRINTING, name))
            self.check_printing(name)

    @on_each_node
    def test_a_file_and_a_terminal(self):
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        for target in terminal, os.open(self.dir / "out", os.O_WRONLY | os.O_CREAT):
            self.addCleanup(os.close, target)
            subprocess.run(self.recorder(self.program(PRINTING), "-q"), stdout=target,
                           stderr=target, check=True)
            self.check_printing()
            self.assertEqual(len(self.rows("output", self.db)), 4)

    @on_each_node
    def test_what_waits_for_a_slow_reader_keeps_its_caller(self):
        recorder = self.start(self.program("""\
            function fill(n) { console.log(`${n} `.padEnd(999, '.')); }
            function last() { console.log('last'); }
            for (let n = 0; n < 300; n++) fill(n);
            last();
            console.error(process.stdout.writableLength > 0);
            """), "-q")
        self.assertEqual(recorder.stderr.readline(), b"true\n")
        self.assertEqual(recorder.communicate()[0], self.raw("stdout"))
        self.assertEqual(self.stands("last"), ["(anonymous) 4", "last 2"])
        self.assertEqual(self.stands("200 ".ljust(999, ".")), ["(anonymous) 3", "fill 1"])

    @on_each_node
    def test_logs_and_system_events(self):
        self.compare(self.program("""\
            const stream = fs.createWriteStream('stream.log', {flags: 'a'});
            function early() { stream.write('before it is open\\n'); }
            function late() { stream.write('one\\n'); stream.end('two\\n'); }
            function sync() { fs.appendFileSync('sync.log', 'appended\\n'); }
            function called() { fs.appendFile('called.log', 'with a callback\\n', () => {}); }
            async function promised() { await fs.promises.appendFile('p.log', 'promised\\n'); }
            function load() { try { fs.readFileSync('missing.json'); } catch {} }
            early(); sync(); called(); promised(); load();
            stream.on('ready', late);
            fs.createWriteStream('data.txt').end('not a log\\n');
            """))
        expected = {"before it is open": "early 2", "one": "late 3", "two": "late 3",
                    "appended": "sync 4", "with a callback": "called 5", "promised": "promised 6"}
        self.assertEqual(set(self.printers()), set(expected))
        version = self.run_program(self.node, "-p", "process.versions.node").stdout.split(b".")
        if [int(part) for part in version] < [20, 16]:
            expected = {text: expected[text] for text in ("appended", "promised")}
        self.assertEqual({text: self.stands(text)[-1:] for text in expected},
                         {text: [frame] for text, frame in expected.items()})
        self.assertIn("load main.js:7", self.frames_of_event("missing.json"))

    @on_each_node
    def test_workers_and_children(self):
        self.compare(self.program("""\
            const {Worker, workerData} = require('worker_threads');
            function work() { console.log(workerData); }
            function child() { console.log('in a child'); }
            if (workerData) work();
            else if (process.argv[2]) child();
            else new Worker(__filename, {workerData: 'unseen', stdout: true}).on('exit', () =>
                new Worker(__filename, {workerData: 'in a worker', env: {}}).on('exit', () =>
                    require('child_process').fork(__filename, ['child'], {env: {}})));
            """))
        self.assertEqual([self.stands(text)[-1] for text in self.printers()], ["work 2", "child 3"])

    @on_each_node
    def test_the_programs_own_handling_of_stacks_is_not_used(self):
        self.compare(self.program("""\
            Error.stackTraceLimit = 0;
            Object.defineProperty(Error, 'prepareStackTrace',
                {configurable: true, get() { process.exit(3); }, set() { process.exit(4); }});
            function say() { console.log('said'); }
            say();
            """))
        self.assertEqual(self.stands("said"), ["(anonymous) 5", "say 4"])
