"""Ruby as application developers run it: tests, tools, databases and hosts."""
import os

import terminal
from rubies import RubyRecording, on_each_ruby

CART = """\
    class Cart
      def parse(text) = Integer(text)
      def total(prices)
        puts "adding #{prices.size}"
        prices.sum { |price| parse(price) }
      end
    end
    """

RSPEC_SUITE = """\
    require_relative 'cart'
    RSpec.describe Cart do
      it('adds') { expect { subject.total([]) }.to output("adding 0\\n").to_stdout }
      it('adds at GET /cart?all#top') { expect(subject.total(['1'])).to eq 2 }
      it 'takes typos' do
        expect { subject.parse('expected') }.to raise_error(ArgumentError)
        subject.total(%w[1 2O])
      end
      xit('waits') {}
      it { is_expected.to be_nil }
      it { is_expected.to be_frozen }
      context 'with no stock' do
        before(:all) { raise 'no database' }
        it('is empty') {}
      end
    end
    """

MINITEST_SUITE = """\
    require 'minitest/autorun'
    require_relative 'cart'
    class CartTest < Minitest::Test
      def test_empty = assert_output("adding 0\\n") { Cart.new.total([]) }
      def test_sum = assert_equal(2, Cart.new.total(['1']))
      def test_typo = Cart.new.total(%w[1 2O])
      def test_later = (capture_subprocess_io { Cart.new.total([1, 2, 3]) }; skip)
      def test_request
        app = ->(env) { [500, {}, []] }
        [{ 'REQUEST_METHOD' => 'GET', 'PATH_INFO' => '/' }].each(&app)
        CartTest.new(:flunk).run
      end
    end
    describe Cart do
      it('is frozen') { _(Cart.new).must_be :frozen? }
    end
    """


class Applications(RubyRecording, terminal.Case):
    def need_gems(self, *names):
        finds = f"exit({list(names)}.all? {{ Gem::Specification.find_all_by_name(_1).any? }})"
        self.need(not self.run_program(self.ruby, "-e", finds, status=None).returncode,
                  ", ".join(names))

    def rspec(self, *options):
        self.script(CART, "cart.rb")
        self.script(RSPEC_SUITE, "cart_spec.rb")
        return self.record([self.need_program("rspec"), "cart_spec.rb"], *options, status=1)


class Tests(Applications):
    def test_rspec(self):
        done = self.rspec()
        self.assertEqual(self.raw("stdout"), done.stdout)
        names = ["./cart_spec.rb:" + name for name in (
            "3 # Cart adds", "4 # Cart adds at GET /cart?all#top", "5 # Cart takes typos",
            "9 # Cart waits", "10 # Cart is expected to be nil",
            "11 # Cart is expected to be frozen", "14 # Cart with no stock is empty")]
        failed = ("failed", None)
        self.assertEqual(self.endings(), dict(zip(
            names, [("ok", None), failed, failed, ("ok", "pending"), failed, failed, failed])))
        self.assertEqual(self.raise_of(names[1]), ("block at cart_spec.rb:4", 4))
        self.assertEqual(self.raise_of(names[2]), ("Cart#parse", 2))
        self.assertEqual(self.raise_of(names[6]), ("block at cart_spec.rb:13", 13))
        self.assertEqual([(row["text"], row["function"]) for row in
                          self.rows("output", self.db, "--stream", "captured")],
                         [("adding 0", "Cart#total")])
        for part, name in [("got: 1", names[1]), ("2) Cart takes", names[2]), ("2O\"", names[2]),
                           ("expected: nil", names[4]), ("be truthy", names[5]),
                           ("rspec ./cart_spec.rb:5", names[2]), ("7 examples", None)]:
            self.assertEqual(self.run_told_by(part), name, part)

    def test_an_exception_that_was_expected_is_not_the_failure(self):
        self.script(CART, "cart.rb")
        self.script("""\
            require_relative 'cart'
            RSpec.describe(Cart) { it {
              expect(subject).to receive(:total)
              expect { subject.parse('') }.to raise_error(//) } }
            """, "cart_spec.rb")
        self.record([self.need_program("rspec"), "cart_spec.rb"], status=1)
        self.assertIn(b"did not fail by an exception",
                      self.tracetui("stack", self.db, "--run", 1).stderr)

    def test_values_only_in_some_runs(self):
        self.rspec("--args", "--only-runs", "typos")
        self.assertEqual([call["args"]["prices"] for call in self.calls("Cart#total")
                          if call["args"]], ['["1", "2O"]'])

    def test_minitest(self):
        self.need_gems("minitest")
        self.script(CART, "cart.rb")
        self.record(self.script(MINITEST_SUITE, "cart_test.rb"), status=1)
        self.assertEqual(self.endings(), {
            "CartTest#test_empty": ("ok", None), "CartTest#test_sum": ("failed", None),
            "CartTest#test_typo": ("failed", "error"), "CartTest#test_later": ("ok", "skipped"),
            "CartTest#test_request": ("ok", None), "Cart#test_0001_is frozen": ("failed", None)})
        self.assertEqual(self.raise_of("CartTest#test_typo"), ("Cart#parse", 2))
        self.assertEqual(self.raise_of("CartTest#test_sum"), ("CartTest#test_sum", 5))
        captured = self.rows("output", self.db, "--stream", "captured")
        self.assertEqual(sorted((row["text"], row["function"]) for row in captured),
                         [("adding 0", "Cart#total"), ("adding 3", "Cart#total")])
        for part, name in [("Expected: 2", "CartTest#test_sum"), (") Error:", "CartTest#test_typo"),
                           ("be frozen?", "Cart#test_0001_is frozen"), ("6 runs,", None)]:
            self.assertEqual(self.run_told_by(part), name, part)

    @on_each_ruby
    def test_a_rule_reads_an_outcome_from_the_result(self):
        rules = self.write("jobs.json", """{"functions": [{"function": "work", "run": "job {id}",
            "outcome": "{return.state}", "means": {"lost*": "failed", "": "unknown"}}]}""")
        self.record(self.script("""
            def work(id) = { state: [:ok, 'lost at sea', :late][id] }
            4.times { work(_1) }
            """), "--rules", rules)
        self.assertEqual(self.endings(), {"job 0": ("ok", None), "job 1": ("failed", None),
                                          "job 2": ("ok", "late"), "job 3": ("ok", "unknown")})

    def test_test_unit(self):
        self.need_gems("test-unit")
        self.script(CART, "cart.rb")
        self.record(self.script("""\
            require 'test/unit'
            require_relative 'cart'
            class CartTest < Test::Unit::TestCase
              def test_empty = assert_equal(0, Cart.new.total([]))
              def test_sum = assert_equal(2, Cart.new.total(['1']))
              def test_typo = Cart.new.total(['2O'])
              def test_later = omit
            end
            """), status=1)
        self.assertEqual(self.endings(), {
            "CartTest#test_empty": ("ok", None), "CartTest#test_sum": ("failed", None),
            "CartTest#test_typo": ("failed", "error"), "CartTest#test_later": ("ok", "skipped")})
        self.assertEqual(self.raise_of("CartTest#test_typo"), ("Cart#parse", 2))
        self.assertEqual(self.run_told_by("<2> expected"), "CartTest#test_sum")

    def test_it_opens_on_failures_and_leads_to_the_raise(self):
        self.rspec()
        self.open(self.db, size=(110, 30))
        self.see("5 failed", r"▶ .*failed +./cart_spec.rb:")
        self.answer("&", "typos")
        self.press("Enter")
        self.see("─ Timeline", "› Cart#parse", "ArgumentError")
        self.press("x", "1")
        self.answer("/", "got: 1")
        self.press("Enter")
        self.see("─ Timeline", "› block at cart_spec.rb:4", "ExpectationNotMet")


class Tools(Applications):
    def install(self):
        self.script("""\
            module MyTool
              class Problem; def initialize(n) = @n = n; end
              def self.report(problem) = (puts 'problem'; $stdout.flush)
              def self.main = (7..10).each { report(Problem.new(_1)) }
            end
            """, "gems/my-tool-1.0/lib/my_tool.rb")
        self.script("require 'my_tool'\nMyTool.main\n", "gems/my-tool-1.0/exe/tool")
        return {**os.environ, "RUBYLIB": str(self.dir / "gems/my-tool-1.0/lib")}

    @on_each_ruby
    def test_an_executable_traces_its_gem(self):
        command = self.script("# generated by RubyGems\nload './gems/my-tool-1.0/exe/tool'", "tool")
        self.record(command, "--args", env=self.install())
        self.assertEqual(self.calls("MyTool.report")[0]["args"],
                         {"problem": "#<MyTool::Problem @n=7>"})
        self.assertEqual(self.printers(), {"problem": "MyTool.report"})

    def test_the_include_that_is_advised_opens_the_gem(self):
        command, env = self.script("require 'my_tool'\nMyTool.main\n"), self.install()
        self.assertIn(b"--include @default --include my-tool\n",
                      self.record(command, env=env).stderr)
        for name in "my-tool", "my_tool", "MyTool":
            self.record(command, "--args", "--include", "@default", "--include", name, env=env)
            self.assertEqual(self.calls("MyTool.report")[0]["args"],
                             {"problem": "#<MyTool::Problem @n=7>"})
        self.record(command, "--include", "@default", "--include", "my", env=env)
        self.assertNotIn("MyTool.report", self.counts())

    def test_a_library_of_rubys_own_is_included_by_its_name(self):
        self.record(self.script("require 'net/http'; Net::HTTP::Get.new('/')"),
                    "--include", "net-http")
        self.assertIn("Net::HTTPHeader#initialize_http_header", self.counts())

    def test_asciidoctor_leads_from_a_warning_to_its_cause(self):
        self.write("bad.adoc", "= Title\n\n==== Too deep\n")
        self.record([self.need_program("asciidoctor"), "bad.adoc"])
        self.assertEqual({name for text, name in self.printers().items() if "sequence" in text},
                         {"Asciidoctor::Parser.next_section"})
        self.open(self.db, size=(140, 30))
        self.answer("/", "out of sequence")
        self.press("Enter")
        self.see("─ Timeline", "Asciidoctor::Parser.next_section")


class Answers(Applications):
    @on_each_ruby
    def test_diff_names_the_variables_and_not_their_values(self):
        command = self.script("""\
            require 'tmpdir'
            def rate = ENV.key?('FREE') ? 0 : ENV.fetch('RATE', ENV['REGION'] == 'us' ? 2 : 1)
            Dir.tmpdir
            puts rate
            """)
        self.assertIn(b"from the environment: RATE, REGION, FREE\n", self.diff_of_regions(command))

    def test_a_lexers_token_is_no_secret(self):
        self.record(self.script("""\
            Token = Struct.new(:kind, :text)
            AuthToken = Struct.new(:kind, :text)
            def show(token) = nil
            show(Token.new(:number, '42')); show(AuthToken.new(:basic, 'hush-1234'))
            show('hush-5678')
            """), "--args")
        self.assertEqual([call["args"]["token"] for call in self.calls("Object#show")],
                         ['#<struct Token kind=:number, text="42">', "<masked>", "<masked>"])


class Hosts(Applications):
    DECLARATIONS = """
        void ruby_init(void), ruby_options(int, char **), rb_eval_string(char *);
        long rb_intern(char *), rb_funcall(long, long, int, ...); extern long rb_cObject;
        void ruby_init_stack(void *), rb_require(char *);
        #define START (ruby_init_stack(__builtin_frame_address(0)), ruby_init())
        """

    def library(self):
        path = self.run_program(self.ruby, "-e",
                                r"print File.read('/proc/self/maps')[%r{/\S*/libruby.*}]")
        return self.need(path.stdout.decode(), "libruby")

    def host(self, source, *flags, **how):
        library = self.library()
        return self.compile(self.DECLARATIONS + source, library, *flags,
                            "-Wl,-rpath," + os.path.dirname(library), instrument=False, **how)

    @on_each_ruby
    def test_a_host_that_only_starts_the_interpreter(self):
        self.script("def price(n) = $stdout.syswrite(%(priced\\n))", "job.rb")
        self.compare(self.host("""
            int main(void) {
                START; rb_require("./job.rb"); rb_funcall(rb_cObject, rb_intern("price"), 1, 3L);
                rb_eval_string("def twice = price(2); twice");
            }"""))
        self.assertEqual([call["depth"] for call in self.calls("Object#price")], [0, 1])
        self.assertEqual(self.printers(), {"priced": "Object#price"})

    @on_each_ruby
    def test_an_interpreter_that_a_plugin_brings(self):
        loader = self.compile("""
            #include <dlfcn.h>
            int main(int count, char **words) {
                ((void (*)(void))dlsym(dlopen(words[1], RTLD_NOW | RTLD_GLOBAL), "work"))();
            }""", "-ldl", instrument=False)
        for options in "", 'ruby_options(3, (char *[]){"host", "-e", "0"});':
            plugin = self.host('void work(void) { START; %s rb_eval_string("def f = 1; f"); }'
                               % options, "-shared", "-fPIC", name="plugin.c")
            self.compare(loader + plugin)
            self.assertEqual(self.counts().get("Object#f"), 1)


class Databases(Applications):
    def test_active_record_shows_its_repeated_query(self):
        self.need_gems("activerecord", "sqlite3")
        self.record(self.script("""\
            require 'active_record'
            ActiveRecord::Base.establish_connection(adapter: 'sqlite3', database: ':memory:')
            ['table customers(id integer primary key, name text, password text)',
             'table orders(id integer primary key, customer_id integer)'].each do |table|
              ActiveRecord::Base.connection.execute("create #{table}")
            end
            class Customer < ActiveRecord::Base; end
            class Order < ActiveRecord::Base; belongs_to :customer; end
            def fill = 6.times { Order.create!(customer: Customer.create!(password: 'hush-1234')) }
            def names = Order.all.map { |order| order.customer.name }
            fill
            names
            """), "--lens", "db")
        rows = self.rows("lens", self.db, "db", "repeated")
        self.assertEqual(sorted(row["statement"].split()[0] for row in rows),
                         ["INSERT", "INSERT", "SELECT"])
        (row,) = [row for row in rows if row["loop_in"] == "Object#names"]
        self.assertEqual(row["times"], 6)
        self.assertRegex(row["statement"], '^SELECT .* FROM "customers" WHERE')
        self.assertNotIn(b"hush-", self.db.read_bytes())
        self.open(self.db, size=(140, 30))
        self.press("8", "Enter")
        self.answer("&", "SELECT")
        self.press("Enter")
        self.see("─ Timeline", "block in Object#names", "sql = .*customers")

    def test_a_model_shows_its_columns(self):
        self.need_gems("activerecord", "sqlite3")
        self.record(self.script("""\
            require 'active_record'
            ActiveRecord::Base.establish_connection(adapter: 'sqlite3', database: ':memory:')
            ActiveRecord::Base.connection.execute(
              'create table users(id integer primary key, age integer, token text)')
            class User < ActiveRecord::Base; end
            def show(value) = nil
            show(user = User.new(age: 7, token: 'hush-1234'))
            user.save!
            show(user = User.first)
            user.age = 8
            show([user])
            show(User.allocate)
            """), "--args", "--include", "show")
        self.assertEqual([call["args"]["value"] for call in self.calls("Object#show")], [
            "#<User id=nil, age=7, token=<masked>>", "#<User id=1, age=7, token=<masked>>",
            "[#<User id=1, age=8, token=<masked>>]", "#<User>"])
        self.assertEqual(len(self.rows("find", self.db, "--where", "value.age == 7")), 2)


class Requests(Applications):
    def test_sinatra_leads_from_its_access_log_to_the_raise(self):
        self.need_gems("sinatra")
        self.record(self.script("""\
            require 'sinatra/base'
            def price(request) = { 'tea' => 3 }.fetch(request.params['sku'])
            def send_off(response) = nil
            class Shop < Sinatra::Base
              set environment: :production
              get('/price') { price(request).to_s }
              after { send_off(response) }
            end
            app = Rack::CommonLogger.new(Shop, $stdout)
            %w[/price?sku=tea /absent /price?sku=ale].each do |path|
              app.call(Rack::MockRequest.env_for(path, 'HTTP_COOKIE' => 'id=hush-1234'))[2].close
            end
            """), "--args")
        runs = sorted(self.rows("runs", self.db), key=lambda run: run["run"])
        self.assertEqual([(run["name"], run["outcome"], run["status"]) for run in runs], [
            ("GET /price", "ok", 200), ("GET /absent", "ok", 404), ("GET /price", "failed", 500)])
        self.assertEqual(self.rows("stack", self.db, "--run", 3)[-1]["function"], "Object#price")
        self.assertEqual([row["error"] for row in self.rows("lens", self.db, "http", "served")],
                         [None, None, 'KeyError: key not found: "ale"'])
        lines = [row["line"] for row in self.rows("output", self.db) if '"GET /' in row["text"]]
        for run, line in zip(runs, lines, strict=True):
            self.assertIn(b"about run %d;" % run["run"],
                          self.tracetui("stack", self.db, "--line", line).stderr)
        self.assertRegex(self.calls("Object#price")[0]["args"]["request"],
                         r'^#<Sinatra::Request @env=\{.*"PATH_INFO" => "/price".* more\}>$')
        self.assertEqual(self.calls("Object#send_off")[0]["args"]["response"],
                         "#<Sinatra::Response @status=200>")
        self.assertNotIn(b"hush-", self.db.read_bytes())

    def test_a_request_lasts_while_its_body_is_made(self):
        self.need_gems("sinatra")
        self.record(self.script("""\
            require 'sinatra/base'
            def row = (sleep 0.05; 'tea')
            class Shop < Sinatra::Base
              get('/rows') { stream { |out| out << row } }
            end
            [Shop, Rack::CommonLogger.new(Shop, $stdout)].each do |app|
              app.call(Rack::MockRequest.env_for('/rows'))[2].each {}
            end
            """))
        runs = self.rows("runs", self.db)
        self.assertEqual([(run["name"], run["status"], run["duration_ns"] > 50e6) for run in runs],
                         [("GET /rows", 200, True)] * 2)
        for run in runs:
            rows = self.rows("runs", self.db, "--run", run["run"])
            self.assertEqual([row["calls"] for row in rows if row["function"] == "Object#row"], [1])


class Tasks(Applications):
    def test_a_waiting_task_has_its_name_and_its_lines(self):
        self.need_gems("async")
        self.record(self.script("""\
            require 'async'
            require 'async/queue'
            def pay(queue) = queue.dequeue
            Async do |task|
              task.async(annotation: 'payments') { pay(Async::Queue.new) }
              task.async { |own| own.annotate('mail'); Async::Condition.new.wait }
              exit!(0)
            end
            """))
        rows = self.rows("stack", self.db, "--end")
        self.assertEqual([(row["function"], row["at_line"]) for row in rows
                          if row["thread"] == "payments"][:2],
                         [("block at program.rb:5", 5), ("Object#pay", 3)])
        self.assertEqual({row["thread"]: row["function"] for row in rows}["mail"],
                         "Async::Condition#wait")
