"""Secrets that reach a function under an innocent name."""
import os
import textwrap

from recorder import Recording, on_each_python

VARIABLES = {"PLAIN": "plain-XYZZY", "LONG": "a-longer-one-XYZZY", "SHORT": "XYZZY"}


class SecretValues(Recording):
    def assert_no_secret(self, command, **how):
        self.record(command, "--args", env={**os.environ, **VARIABLES}, **how)
        self.assertNotIn("XYZZY", str(self.calls()))
        self.assertEqual(self.db.read_bytes().count(b"XYZZY"), 0)

    def used(self, source):
        self.assert_no_secret(self.script("def use(x): pass\n" + textwrap.dedent(source)))
        return [call["args"]["x"] for call in self.calls("use")]

    @on_each_python
    def test_a_typed_password(self):
        self.assertEqual(self.used("""
            import getpass, io, os, sys, warnings
            warnings.simplefilter("ignore")
            if os.getpgrp() != os.getpid(): os.setsid()  # away from any terminal
            sys.stdin = io.TextIOWrapper(io.BytesIO(bytes.fromhex("58595a5a590a")))
            use(getpass.getpass())
            """), ["<masked>"])

    @on_each_python
    def test_the_environment(self):
        self.assertEqual(self.used("""
            import os
            for name, value in os.environ.items(): pass
            use(os.environ["PLAIN"]), use(os.path.expandvars("at $LONG."))
            os.path.expandvars("$SHORT")
            use({"SHORT": os.environ["SHORT"]}), use({"SHORT": "other"})
            """), ["<masked>", "<masked>", "{'SHORT': <masked>}", "{'SHORT': 'other'}"])

    def test_the_environment_and_the_command_line_in_c(self):
        program = self.compile("""
            int put(const char *text) { return *text; }
            int main(int count, char **words, char **variables) {
                while (*variables) put(*variables++);
                put("postgres://ann:url-XYZZY@db");
                for (int i = 1; i < count; i++) put(words[i]);
            }""", "-fpatchable-function-entry=5", instrument=False)
        self.assert_no_secret([*program, "--password", "word-XYZZY", "kept"])
        self.assertEqual([call["args"]["text"] for call in self.calls("put")[-3:]],
                         ['"--password"', "<masked>", '"kept"'])

    def test_secrets_inside_the_words_of_the_command(self):
        self.assert_no_secret(["true", "postgres://ann:aXYZZY@db/shop", "-H",
                               "Authorization: Bearer bXYZZY", "--url=http://h/?token=cXYZZY&n=1",
                               "run --password dXYZZY -v", "x" * 9000])
        self.assertEqual(self.info()["command"],
                         "true 'postgres://ann:<masked>@db/shop' -H "
                         "'Authorization: Bearer <masked>' '--url=http://h/?token=<masked>&n=1' "
                         "'run --password <masked> -v' " + "x" * 3008 + "…")

    def test_an_option_in_a_ruby_list(self):
        source = 'def use(x) 1 end\nuse(["true", "--password", "XYZZY"])\n'
        self.assert_no_secret([self.need_program("ruby"), self.write("program.rb", source)])
        self.assertEqual(self.call("*use")["args"], {"x": '["true", "--password", <masked>]'})

    @on_each_python
    def test_text_that_names_its_secret(self):
        cases = [
            (["true", "--password", "aXYZZY", "b"], "['true', '--password', <masked>, 'b']"),
            ("true --password bXYZZY -v", "'true --password <masked> -v'"),
            ('{"password":"cXYZZY"}', """'{"password":"<masked>"}'"""),
            ('{"secrets": {"a": "dXYZZY"}, "b": 1}', """'{"secrets": <masked>, "b": 1}'"""),
            ("Authorization: Bearer eXYZZY", "'Authorization: Bearer <masked>'"),
            ("postgres://u:fXYZZY@h", "'postgres://u:<masked>@h'"),
            ("u:fXYZZY@h", "<masked>"),
            (b"Cookie: gXYZZY\r\n", "<masked>"),
            ({"value": "hXYZZY", "name": "DB_PASSWORD"},
             "{'value': <masked>, 'name': 'DB_PASSWORD'}"),
            ("Cookie: a=b; sid=iXYZZY\nHost: h", r"'Cookie: <masked>\nHost: h'"),
            ("sent Authorization: Digest a=b, c=jXYZZY", "'sent Authorization: <masked>'"),
            ("passphrase: two kXYZZY", "'passphrase: <masked>'"),
            ("DB_PASS=one lXYZZY n=1", "'DB_PASS=<masked> n=1'"),
            ("Basic dTpwXYZZYWFh", "'Basic <masked>'"),
            ("-----BEGIN RSA PRIVATE KEY-----\nmXYZZY\n-----END",
             r"'-----BEGIN RSA PRIVATE KEY-----\n<masked>-----END'"),
            (b"-----BEGIN PRIVATE KEY-----\nnXYZZY", "<masked>"),
            *((text, repr(text)) for text in [
                "Basic plan", "-----BEGIN PUBLIC KEY-----\nabcd", "bypass=1",
                "see the token docs", "unexpected token 'x'", "/etc/passwd: gone", "Token::next",
                {"name": "PORT", "value": "eighty"}])]
        self.assertEqual(self.used("".join(f"use({given!r})\n" for given, _ in cases)),
                         [shown for _, shown in cases])

    def test_a_word_of_a_name(self):
        self.assert_no_secret([*self.script("""
            def connect(db_pass, dbPass, auth_header, options, author, max_tokens): pass
            def count_tokens(): return 3
            def read_pass(): return "eXYZZY"
            connect("aXYZZY", "bXYZZY", "cXYZZY", {"db_pass": "dXYZZY"}, "Ann", 100)
            count_tokens(), read_pass()
            """), "--db-pass=fXYZZY"])
        self.assertEqual(list(self.call("connect")["args"].values()),
                         ["<masked>"] * 3 + ["{'db_pass': <masked>}", "'Ann'", 100])
        self.assertEqual(self.call("count_tokens")["return"], 3)

    @on_each_python
    def test_what_is_taken_from_a_secret(self):
        self.assertEqual(self.used(r"""
            def first(secrets): use(secrets["db"][0])
            def second(credentials): use(credentials[1])
            def parse(password): int(password)
            first({"db": ["aXYZZY"]}), second(("u", "bXYZZY"))
            for text in "c\\XYZZY", "d'\"XYZZY", "e\nXYZZY":
                try: parse(text)
                except ValueError: pass
            """), ["<masked>"] * 2)

    @on_each_python
    def test_a_file_name_is_not_the_name_of_a_secret(self):
        self.used("""
            def count(text, limit): return 42
            for text in "tokenizer.py", "token.c", "tokenizer.json", "db.password": count(text, 10)
            """)
        self.assertEqual([(call["args"]["limit"], call["return"]) for call in self.calls("count")],
                         [(10, 42)] * 3 + [("<masked>", "<masked>")])

    @on_each_python
    def test_short_options(self):
        self.assertEqual(self.used("""
            use(["sudo", "/usr/bin/curl", "-su", "ann:aXYZZY", "h"]), use("ann:aXYZZY")
            use((b"mysql", b"-pbXYZZY")), use("sh -c 'sshpass -p cXYZZY ssh -p 22 h'")
            use(["mkdir", "-p", "made"]), use(["mongo"]), use(["-p", "kept"])
            """), ["['sudo', '/usr/bin/curl', '-su', <masked>, 'h']", "<masked>",
                   "(b'mysql', <masked>)", '''"sh -c 'sshpass -p <masked> ssh -p 22 h'"''',
                   "['mkdir', '-p', 'made']", "['mongo']", "['-p', 'kept']"])

    def test_short_options_in_ruby_and_on_the_command_line(self):
        source = 'def use(*x) 1 end\nuse("redis-cli", "-a", "aXYZZY")\nuse(ARGV.last)\n'
        self.assert_no_secret([self.need_program("ruby"), self.write("program.rb", source),
                               "mysql", "-pbXYZZY", "curl", "-u", "cXYZZY"])
        self.assertRegex(self.info()["command"], "mysql -p<masked> curl -u <masked>$")
        self.assertEqual([call["args"]["x"] for call in self.calls("*use")],
                         ['["redis-cli", "-a", <masked>]', "[<masked>]"])
