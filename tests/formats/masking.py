"""The secrets of other tools' traces reach no database and no export."""
import json
import random
import shlex

from harness import Case

# Each is a command and what is left of it. XYZZY marks a secret.
COMMANDS = [line.split("  =>  ") for line in """\
curl -u ann:XYZZY http://h/  =>  curl -u <masked> http://h/
curl -sSLuann:XYZZY -XPUT -oout  =>  curl -sSLu<masked> -XPUT -oout
curl http://h/mysql -fsu XYZZY: -v  =>  curl http://h/mysql -fsu <masked> -v
curl --user=ann:XYZZY -v  =>  curl --user=<masked> -v
sudo -u bob env A=1 /usr/bin/mysql -uroot -pXYZZY  =>  \
sudo -u bob env A=1 /usr/bin/mysql -uroot -p<masked>
docker exec -it db mariadb-dump -pXYZZY shop  =>  docker exec -it db mariadb-dump -p<masked> shop
redis-cli -p 6379 -a XYZZY ping  =>  redis-cli -p 6379 -a <masked> ping
sshpass -p XYZZY ssh -p 22 host  =>  sshpass -p <masked> ssh -p 22 host
sshpass -P ask -pXYZZY scp -p a b  =>  sshpass -P ask -p<masked> scp -p a b
docker login -u ann -p XYZZY hub  =>  docker login -u ann -p <masked> hub
ldapsearch -xw -XYZZY -b o  =>  ldapsearch -xw <masked> -b o
keytool -list -storepass XYZZY -v  =>  keytool -list -storepass <masked> -v
xfreerdp /u:ann /p:XYZZY  =>  xfreerdp /u:ann /p:<masked>
7z a -pXYZZY a.7z  =>  7z a -p<masked> a.7z
tool --db.password XYZZY -v  =>  tool --db.password <masked> -v
aws configure set aws_secret_access_key XYZZY  =>  \
aws configure set aws_secret_access_key <masked>
mkdir -p /var/lib/mysql -p x
ssh -p 22 host
sshpass -f file ssh -p 22 host
sshpass -e ssh -p 22 host
mysql -p shop -hprod
docker run --name mongo -p 27017:27017 image
docker run -p 80:80 web
sudo -u mysql cp -pr a b
docker login --password-stdin hub""".splitlines()]
COMMANDS = [(pair[0], pair[-1]) for pair in COMMANDS]


def numbered(cases):
    """With a secret for each, so that none is masked only for being known."""
    return [(given.replace("XYZZY", f"{i:02}XYZZY"), left) for i, (given, left) in enumerate(cases)]


class Masking(Case):
    def load_masked(self, content, *options):
        db = self.load(content, *options)
        self.assertEqual(db.read_bytes().count(b"XYZZY"), 0)
        return db

    def calls(self, db):
        return self.rows("calls", db)

    def arguments(self, values, *options):
        events = [{"ph": "X", "name": "f", "ts": i, "dur": 1, "args": value}
                  for i, value in enumerate(values)]
        return [call["args"] for call in self.calls(self.load(events, *options))]

    def assert_strings(self, cases):
        cases = numbered(cases)
        self.assertEqual([args["x"] for args in self.arguments({"x": case[0]} for case in cases)],
                         [left for _, left in cases])

    def test_commands_in_text(self):
        self.assert_strings(COMMANDS)
        self.assert_strings((f"sh -c '{given}'", f"sh -c '{left}'") for given, left in COMMANDS)
        self.assert_strings([
            ("""sh -c 'curl -u "a XYZZY" h'""", """sh -c 'curl -u "<masked>" h'"""),
            ("mysql -p'a XYZZY' -e 'go; on'", "mysql -p'<masked>' -e 'go; on'"),
            ("curl -H 'a; b' x -u XYZZY", "curl -H 'a; b' x -u <masked>"),
            ("cd /;mysql -pXYZZY && cp -pr a b", "cd /;mysql -p<masked> && cp -pr a b"),
            ("x=$(curl -u XYZZY)", "x=$(curl -u <masked>)"),
            ("exec env TOKEN=XYZZY run", "exec env TOKEN=<masked> run"),
            ("Command '['curl', '-u', 'XYZZY']' failed",
             "Command '['curl', '-u', '<masked>']' failed"),
            ("curl x; sort -u names", "curl x; sort -u names"),
            ("curl x | sort -u names", "curl x | sort -u names"),
            ("curl x\nsort -u names", "curl x\nsort -u names")])

    def test_commands_in_lists(self):
        cases = numbered(COMMANDS)
        for spell in (lambda words: words, json.dumps, repr):
            self.assertEqual(self.arguments({"x": spell(given.split())} for given, _ in cases),
                             [{"x": spell(left.split())} for _, left in cases])

    def test_spellings(self):
        self.assert_strings([
            ("{'user': 'ann', 'password': 'XYZZY'}", "{'user': 'ann', 'password': <masked>}"),
            ('{:token=>"XYZZY", n: 1}', '{:token=><masked>, n: 1}'),
            ("User(name='ann', api_key=b'XYZZY', n=1)", "User(name='ann', api_key=<masked>, n=1)"),
            ('#<User @a="b" @pwd="XYZZY" @c=1>', '#<User @a="b" @pwd=<masked> @c=1>'),
            ("[('Cookie', 'XYZZY'), ('Host', 'h')]", "[('Cookie', <masked>), ('Host', 'h')]"),
            ("{'value': 'XYZZY', 'name': 'DB_PASS'}", "{'value': <masked>, 'name': 'DB_PASS'}"),
            ("environ({'A': 'XYZZY'})", "environ<masked>"),
            (r'"GET /\r\nX-Token: XYZZY\r\nHost: h"...',
             r'"GET /\r\nX-Token: <masked>\r\nHost: h"...'),
            (r'"{\"a\":[{\"secret\":\"XYZZY\"}]}"', r'"{\"a\":[{\"secret\":<masked>}]}"'),
            (r'"A=1\0DB_PASS=XYZZY\0B=2"', r'"A=1\0DB_PASS=<masked>\0B=2"'),
            ('"{"password":"XYZZY"}"', '"{"password":"<masked>"}"'),
            ('"postgres://ann:XYZZY"...', '"postgres://ann:<masked>"...'),
            ("{'a': 1, 'password': 'XYZZY...", "{'a': 1, 'password': <masked>"),
            ("[x] it's Bearer XYZZY", "[x] it's Bearer <masked>"),
            ("<a b='c'><password>XYZZY</password></a>", "<a b='c'><password><masked>"),
            ("update u set password = 'XYZZY'", "update u set password = '<masked>'"),
            ("é" * 5000 + " token=XYZZY&n=1", "é" * 5000 + " token=<masked>&n=1"),
            *((text, text) for text in ["http://localhost:8080", "list<Token>::size", "''", "'",
                                        "[" * 100 + "'", "see the token docs", "\\"])])

    def test_json_stays_whole(self):
        self.assertEqual(self.arguments([
            {"pin_token": 1234, "n": 1, "auth": {"a": ["XYZZY-1"]}, "db": {"Pass": None}},
            {"later": 'é"XYZZY-1\n', "max_tokens": 5, "route": "/auth", "next": "kept"},
            {"secret": 'a"b\\XYZZY', "same": 'is a"b\\XYZZY.'}]), [
            {"pin_token": "<masked>", "n": 1, "auth": "<masked>", "db": {"Pass": "<masked>"}},
            {"later": 'é"<masked>\n', "max_tokens": 5, "route": "/auth", "next": "kept"},
            {"secret": "<masked>", "same": "is <masked>."}])

    def test_any_text_leaves_the_arguments_whole(self):
        pieces = [*"'\"\\[]{}(),:=> \n;$é", "\\x", "token", "curl -u", "mysql -p", "--pass", "name",
                  "abcdefg", "Bearer ", "x://", "@", "envp", "value", "<masked>"]
        choose = random.Random(1)
        texts = ["".join(choose.choices(pieces, k=choose.randrange(16))) for _ in range(3000)]
        loaded = self.arguments({"x": text, "y": [text, 1], "n": 2} for text in texts)
        self.assertEqual([(list(args), len(args["y"]), args["n"]) for args in loaded],
                         [(["x", "y", "n"], 2, 2)] * len(texts))

    def test_rules_reveal_and_mask_more(self):
        given = {"token": "abcdefg", "card": "4111", "run": "curl -u a:b; tool -k c",
                 "url": "x://u:p@h"}

        def loaded(rules):
            return self.arguments([given], "--rules", self.write("rules", json.dumps(rules)))[0]
        self.assertEqual(loaded({"reveal": ["*"]}), given)
        self.assertEqual(loaded({"reveal": ["token", "curl"], "mask": ["card"],
                                 "commands": [{"programs": ["tool"], "options": ["-k"]}]}),
                         {"token": "abcdefg", "card": "<masked>", "url": "x://u:<masked>@h",
                          "run": "curl -u a:b; tool -k <masked>"})
        self.write("rules", '{"commands": [\n{"programs": ["tool"]}]}')
        self.assertIn('line 2: the rule needs "programs" and "options"',
                      self.refusal("load", "input", "--rules", "rules", "-o", "x.db"))
        self.assertFalse((self.dir / "x.db").exists())
        self.assertIn("was masked when it was made",
                      self.refusal("load", "loaded-0.db", "--rules", "rules", status=2))

    def test_chrome_names_and_facts(self):
        db = self.load_masked(json.dumps({
            "metadata": {"command_line": "app --token=aXYZZY -v", "api_key": "bXYZZY"},
            "traceEvents": [
                {"ph": "M", "name": "process_name", "args": {"name": "mysql -pcXYZZY"}},
                {"ph": "X", "ts": 1, "dur": 1, "name": "GET /?token=dXYZZY"},
                {"ph": "X", "ts": 3, "dur": 1, "name": "auth: login"},
                {"ph": "X", "ts": 5, "dur": 1, "name": "Lexer<Token>::next"},
                {"ph": "b", "ts": 7, "id": 1, "name": "a", "args": {"cookie": "eXYZZY"}},
                {"ph": "i", "ts": 8, "name": "password: fXYZZY", "args": {"jwt": "gXYZZY"}},
                {"ph": "s", "ts": 8, "id": 2, "name": "x://u:hXYZZY@h"}]}))
        self.assertEqual(set(self.top(db)),
                         {"GET /?token=<masked>", "auth: login", "Lexer<Token>::next", "a"})
        self.assertEqual(self.rows("info", db)["command"], "app --token=<masked> -v")

    def test_results(self):
        def call(time, function, result, **arguments):
            return {"ph": "X", "ts": time, "dur": 1, "name": function,
                    "args": {"func_args": arguments, "return_value": result}}
        db = self.load_masked([
            call(1, "read_token (a.py:1)", "'aXYZZY'"),
            call(2, "size (/token.py:1)", "'kept'", x="'aXYZZY'"),
            call(3, "setting (a.py:2)", "'bXYZZY'", name="'db_password'", default="'cXYZZY'"),
            {"ph": "B", "ts": 4, "name": "lookup", "args": {"arguments": '("API_TOKEN")'}},
            {"ph": "E", "ts": 5, "name": "lookup", "args": {"retval": '"dXYZZY"'}},
            {"ph": "B", "ts": 6, "name": "lookup", "args": {"arguments": '("PORT")'}},
            {"ph": "E", "ts": 7, "name": "lookup", "args": {"retval": '"80"'}}])
        self.assertEqual([call["return"] for call in self.calls(db)],
                         ["<masked>", "'kept'", "<masked>", "<masked>", '"80"'])

    def test_source(self):
        db = self.load_masked(json.dumps({
            "traceEvents": [{"ph": "X", "ts": 1, "dur": 1, "name": "f (/a.py:1)",
                             "args": {"func_args": {"token": "'aXYZZY'"}}}],
            "file_info": {"files": {"/a.py": ["token = next()\nf('-paXYZZY')\n", 2]}}}))
        self.assertIn(b"token = next()\nf('-p<masked>')\n", db.read_bytes())

    def test_folded_frames(self):
        db = self.load_masked('process 7:"app --password XYZZY -v";main 3\n')
        self.assertIn('process 7:"app --password <masked> -v"', self.top(db))

    def test_otlp(self):
        def attributes(**values):
            return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]
        db = self.load_masked(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [{
            "name": "GET /?api_key=aXYZZY", "traceId": "01", "spanId": "02",
            "startTimeUnixNano": "1", "endTimeUnixNano": "9",
            "attributes": attributes(**{"http.request.header.authorization": "Bearer bXYZZY",
                                        "url": "https://u:cXYZZY@h/", "method": "GET"}),
            "events": [{"name": "token=shown", "attributes": attributes(password="dXYZZY")}],
            "status": {"code": 2, "message": "bXYZZY has expired"}}]}]}]}))
        self.assertEqual(self.calls(db)[0]["args"],
                         {"http.request.header.authorization": "<masked>", "method": "GET",
                          "url": "https://u:<masked>@h/", "trace_id": "01"})
        self.assertEqual(self.text("output", db, "--raw"), "token=shown password=<masked>\n")

    def test_bash(self):
        script = self.write("job.sh", r"""
            set -x
            EARLY_TOKEN=aXYZZY
            PS4='+ $EPOCHREALTIME $BASHPID ${BASH_SOURCE-}:$LINENO [${FUNCNAME[*]-}] '
            login() { local password=$2; }
            login ann bXYZZY
            PASSWORD="it's cXYZZY"; export "API_KEY=two dXYZZY" N=1
            SECRET=$'one\neXYZZY'; TOKEN=$'\1 fXYZZY'; TOKENS=(one gXYZZY); TOKEN+=hXYZZY
            declare -x DB_PASS=iXYZZY
            : "$PASSWORD" -H 'Authorization: Bearer jXYZZY' next
            : sh -c "mysql -p'k XYZZY' shop"
            [[ $DB_PASS == "$DB_PASS" ]]
            echo token=shown
            """ + "".join(f": {shlex.join(given.split())}\n" for given, _ in numbered(COMMANDS)))
        db = self.load_masked(self.run_program("bash", "-c", f"bash {script} 2>&1").stdout)
        commands = [call["args"]["command"] for call in self.calls(db)]
        self.assertEqual(commands[-len(COMMANDS):], [f": {left}" for _, left in COMMANDS])
        for command in ["login ann <masked>", "export 'API_KEY=<masked>' N=1",
                        ": '<masked>' -H 'Authorization: Bearer <masked>' next",
                        "echo token=<masked>"]:
            self.assertIn(command, commands)
        self.assertIn("\ntoken=shown\n", self.text("output", db, "--raw"))

    def test_strace(self):
        self.write("secret", "cXYZZY")
        script = 'x=$(/bin/cat secret); /bin/true --password "$x"; /bin/true curl -u ann:dXYZZY'
        for options in [], ["-xx"], ["-ff"]:
            log = f"log{len(options) and options[0]}"
            self.run_program(self.need_program("strace"), "-f", "-v", "-s", "999", *options, "-o",
                             log, "/bin/sh", "-c", script, "--token", "eXYZZY",
                             env={"API_TOKEN": "aXYZZY", "PLAIN": "bXYZZY"})
            files = sorted(self.dir.glob(f"{log}.*")) or [self.dir / log]
            self.tracetui("load", *files, "-o", "s.db", "--force")
            self.assertEqual((self.dir / "s.db").read_bytes().count(b"XYZZY"), 0)
            self.assertEqual(self.rows("calls", "s.db", "--function", "execve")[0]["args"]["envp"],
                             '["API_TOKEN=<masked>", "PLAIN=<masked>"]')
            self.assertRegex(self.rows("info", "s.db")["command"],
                             "curl -u <masked> --token <masked>$")
        # A command that is given the trace itself loads it in the same way.
        self.assertNotIn("XYZZY", self.text("calls", "log0", "--format", "json"))
        for name, envp in [("envp", '["API_TOKEN=<masked>", "PLAIN=bXYZZY"]'),
                           ("api_token", '["API_TOKEN=aXYZZY", "PLAIN=<masked>"]')]:
            db = self.load(self.dir / "log0", "--rules",
                           self.write("rules", json.dumps({"reveal": [name]})))
            self.assertEqual(self.calls(db)[0]["args"]["envp"], envp)

    def test_what_strace_saw_printed_stays(self):
        db = self.load('write(1, "token=abcdef\\n", 13) = 13\n')
        self.assertEqual(self.calls(db)[0]["args"]["buf"], '"token=<masked>\\n"')
        self.assertEqual(self.text("output", db, "--raw"), "token=abcdef\n")

    def test_uftrace(self):
        self.write("a.c", """
            #include <stdlib.h>
            const char *read_token(void) { return "aXYZZY"; }
            int run(const char *a, const char *b) { return *a + *b; }
            int main(void) {
                run(read_token(), getenv("PLAIN"));
                run("mysql", "-pbXYZZY");
                run("password", "cXYZZY");
            }""")
        self.run_program(self.need_program("cc"), "-g", "-pg", "a.c", "-o", "app")
        self.run_program("env", "PLAIN=a-long-value-dXYZZY", self.need_program("uftrace"), "record",
                         "-a", "./app", "--password", "eXYZZY")
        db = self.load_masked(self.dir / "uftrace.data")
        self.assertEqual(self.rows("calls", db, "--function", "run")[1]["args"],
                         {"arg1": '"mysql"', "arg2": '"-p<masked>"'})
