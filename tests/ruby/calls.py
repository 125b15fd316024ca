"""Ruby's calls, names, stacks, output and values."""
import json
import os

from rubies import RubyRecording, on_each_ruby

MODELS = """
    module Stamped; def stamp = 1; end
    module Audited; def save = super; end
    class Base
      def self.find(id) = new
      def save = 2
      def reload = 3
    end
    class Other < Base; end
    module App
      class User < Base
        include Stamped
        prepend Audited
        def save = super
        def unused = 4
        define_method(:made) { 5 }
      end
    end
    def main
      Other.find(1).reload
      user = App::User.find(1)
      [user.save, user.reload, user.stamp, user.made, sleep(0)]
    end
    main
    """


class Names(RubyRecording):
    @on_each_ruby
    def test_methods_are_named_for_where_they_are_defined(self):
        self.compare(self.script(MODELS))
        self.assertEqual(self.counts(), {
            "<main>": 1, "Object#main": 1, "Base.find": 2, "Base#reload": 2, "Audited#save": 1,
            "App::User#save": 1, "Base#save": 1, "Stamped#stamp": 1, "App::User#made": 1})
        row = self.top(self.db)["Base#save"]
        self.assertEqual((row["file"], row["line"]), (str(self.dir / "program.rb"), 6))
        self.assertFalse([call for call in self.calls() if call["unfinished"]])

    @on_each_ruby
    def test_a_list_of_names_says_what_to_trace(self):
        names = ["App::User#save  # its own", "App::User.find", "", "# a comment", "Kernel#sleep",
                 "App::User#stamp", "App::User#unused", "App::User#sav", "Gone.find"]
        rules = self.write("names", "\ufeff" + "\r\n".join(names))
        message = self.record(self.script(MODELS), "--rules", rules).stderr.decode()
        self.assertEqual(self.counts(), {"App::User#save": 1, "App::User.find": 1,
                                         "App::User#stamp": 1, "Kernel#sleep": 1})
        self.assertIn("line 8: 'App::User#sav' matched nothing", message)
        self.assertIn("line 9: 'Gone.find' matched nothing", message)
        self.assertNotIn("unused", message)

    def test_a_malformed_name_is_refused_with_its_line(self):
        for name in ("User#", "User.", ".find", "User##save", "User#save#now", "user#save",
                     "User save", "User#save,", "User..find", '"User#save"'):
            rules = self.write("names", f"User#==\nUser#[]=\nUser#/\n{name}\n")
            message = self.record(["true"], "--rules", rules, status=1).stderr.decode()
            self.assertIn(f"line 4: '{name}' is not a name", message)

    @on_each_ruby
    def test_libraries_show_where_they_are_called_and_where_they_call_back(self):
        self.write("part.rb", "puts 'loading'")
        self.compare(self.script("""
            require 'tmpdir'
            require_relative 'part'
            def leaf = puts('leaf')
            def work
              Dir.mktmpdir { puts 'called back' }
              1.times { [1].each { leaf } }
              warn 'careful'
            end
            work
            """))
        self.assertEqual(self.stack_of("loading"), ["<main>", "part.rb <top (required)>"])
        self.assertEqual(self.stack_of("called back"),
                         ["<main>", "Object#work", "Dir.mktmpdir", "block in Object#work"])
        self.assertEqual(self.stack_of("leaf"), ["<main>", "Object#work", "Object#leaf"])
        self.assertEqual(self.stack_of("careful"), ["<main>", "Object#work"])
        self.assertNotIn("Dir.tmpdir", self.counts())

    @on_each_ruby
    def test_code_that_is_collected_or_moved_keeps_its_name(self):
        self.compare(self.script("""
            class Box; end
            60.times do |i|
              Box.class_eval("def m#{i}(a#{i}) = a#{i}", __FILE__)
              Box.new.send("m#{i}", i)
              Box.remove_method("m#{i}")
              i % 20 == 0 ? GC.compact : GC.start(full_mark: false)
            end
            """), "--args")
        self.assertEqual([(call["function"], call["args"]) for call in self.calls("Box#*")],
                         [(f"Box#m{i}", {"self": "#<Box>", f"a{i}": i}) for i in range(60)])


class Stacks(RubyRecording):
    @on_each_ruby
    def test_exceptions_and_non_local_exits(self):
        self.compare(self.script("""
            def raises = raise(ArgumentError, 'bad')
            def tidy = (Integer('x') rescue nil)
            def passes; return raises; ensure; tidy; end
            def mismatches; passes; rescue IOError; end
            def rescues; mismatches; rescue ArgumentError; return nil; end
            def yields = yield
            def returns = yields { return 7 }
            def breaks = yields { break }
            def throws = (raises rescue nil; throw :out)
            def loops = (loop { raise StopIteration }; yields { break })
            def retries; @n = (@n || 0) + 1; raises if @n < 3; rescue; retry; end
            def missing = nil.size
            def deep = deep
            def overflows; deep; rescue SystemStackError; puts 'overflowed'; end
            def last = puts('last')
            rescues; returns; breaks; catch(:out) { throws }; loops; retries
            missing rescue nil
            overflows; last
            raise IOError, 'the end'
            """), "--args")
        bad = "ArgumentError: bad"
        self.assertEqual(self.exceptions(), {
            "Object#raises": bad, "Object#passes": bad, "Object#mismatches": bad,
            "Object#missing": "NoMethodError: undefined method 'size'",
            "<main>": "IOError: the end",
            "Object#deep": "SystemStackError: stack level too deep"})
        self.assertEqual(self.call("Object#returns")["return"], 7)
        self.assertEqual(self.stack_of("overflowed"), ["<main>", "Object#overflows"])
        self.assertEqual(self.stack_of("last"), ["<main>", "Object#last"])

    @on_each_ruby
    def test_the_report_of_an_uncaught_exception_belongs_to_the_call_that_raised_it(self):
        self.record(self.script("""
            def in_thread = raise('one')
            def inner = Integer('two')
            def outer = inner
            at_exit { puts 'bye' }
            Thread.new { in_thread }.join rescue warn 'joined'
            outer
            """), status=1)
        rows = self.rows("output", self.db)
        self.assertEqual({(row["stream"], row["function"]) for row in rows}, {
            ("stderr", "Object#in_thread"), ("stderr", "<main>"), ("stderr", "Object#inner"),
            ("stdout", "<main>")})
        self.assertEqual([row["text"] for row in rows if row["function"] == "<main>"],
                         ["joined", "bye"])

    @on_each_ruby
    def test_each_fiber_has_a_stack(self):
        self.compare(self.script("""
            def inner(name) = (Fiber.yield; puts name)
            def first = inner('first')
            def second = inner('second')
            def dropped = Fiber.yield
            def drive(fibers) = (fibers.each(&:resume); puts "drove #{fibers.count(&:alive?)}")
            fibers = [Fiber.new { first }, Fiber.new { second }]
            2.times { drive(fibers) }
            50.times { Fiber.new { dropped }.resume; GC.start(full_mark: false) }
            """))
        for name in "first", "second":
            self.assertEqual(self.stack_of(name),
                             ["block at program.rb:7", f"Object#{name}", "Object#inner"])
        self.assertEqual(self.stack_of("drove 0"), ["<main>", "Object#drive"])
        dropped = self.calls("Object#dropped")
        self.assertEqual(({call["depth"] for call in dropped}, len(dropped)), ({1}, 50))

    @on_each_ruby
    def test_a_parked_fiber_takes_no_time_and_stands_where_it_waits(self):
        command = self.script("""\
            def produce(items)
              items << 1
              items << 2
            end
            def consume = sleep(0.3)
            numbers = Enumerator.new { |items| produce(items) }
            2.times { numbers.next; consume }
            """)
        for options in ["--no-timeline"], []:
            self.record(command, *options)
            for top in self.top(self.db), self.top(self.db, "--timing", "compensated"):
                self.assertLess(top["Object#produce"]["self_ns"],
                                top["Object#consume"]["self_ns"] / 3)
        self.assertGreater(self.call("Object#produce")["duration_ns"], 600e6)
        self.assertIn(("fiber 1", "Object#produce", 3),
                      [(row["thread"], row["function"], row["at_line"])
                       for row in self.rows("stack", self.db, "--end")])

    @on_each_ruby
    def test_threads_that_share_a_buffer_keep_their_own_lines(self):
        self.compare(self.script("""
            TURNS = [Queue.new, Queue.new]
            def even(i) = (TURNS[0].pop; puts "even #{i}"; TURNS[1] << 1)
            def odd(i) = (TURNS[1].pop; $stdout << "odd #{i}" << "\\n"; TURNS[0] << 1)
            def shown = p(:shown)
            threads = %i[even odd].map do |name|
              Thread.new do
                Thread.current.name = "the #{name} one of two"
                2000.times { send(name, _1) }
              end
            end
            TURNS[0] << 1
            threads.each(&:join)
            shown
            """))
        rows = self.rows("output", self.db)
        self.assertEqual({(row["text"].split()[0], row["function"], row["thread"]) for row in rows},
                         {("even", "Object#even", "the even one of two"),
                          ("odd", "Object#odd", "the odd one of two"),
                          (":shown", "Object#shown", "main")})
        self.assertEqual(self.notices(self.db), {})

    @on_each_ruby
    def test_forks_crashes_and_ractors(self):
        self.compare(self.script("""
            Warning[:experimental] = false
            def work(text) = puts(text)
            def split = Process.wait(fork { work('child') })
            def die = Process.kill(:KILL, $$)
            ractor = Ractor.new { 1000.times.map(&:to_s).size }
            work(ractor.respond_to?(:value) ? ractor.value : ractor.take)
            split
            $stdout.flush
            die
            """), "--allocations")
        self.assertEqual(self.stack_of("child"), ["<main>", "Object#split", "Object#work"])
        self.assertEqual((self.counts()["Object#split"], self.counts()["Object#work"]), (1, 2))
        self.assertTrue(self.call("Object#die")["unfinished"])

    @on_each_ruby
    def test_start_at_and_totals(self):
        program = self.script("""
            def step = 1
            def start = step
            step; start; step
            """)
        for options in [], ["--no-timeline"]:
            self.compare(program, "--start-at", "start", *options)
            self.assertEqual(self.counts()["Object#step"], 2)

    @on_each_ruby
    def test_setting_up_the_log_is_no_part_of_the_first_call(self):
        self.record(self.script("nil"), "--no-system")
        self.assertRegex(self.info()["estimated_overhead"], r"^(.*), of which \1 for each call$")

    @on_each_ruby
    def test_under_bundle_exec(self):
        self.write("Gemfile", "")
        script = self.write("job", f"#!{self.ruby}\ndef job = puts('done')\njob\n")
        script.chmod(0o755)
        bundle = [self.ruby, "-e", "load Gem.bin_path('bundler', 'bundle')", "exec"]
        for command in [script], [self.ruby, script]:
            self.record(bundle + command)
            self.assertEqual(self.stack_of("done")[-1], "Object#job")
            self.assertLess(len(self.calls()), 20)


class Values(RubyRecording):
    @on_each_ruby
    def test_arguments_of_every_kind_are_read_without_running_code(self):
        self.compare(self.script("""
            Point = Struct.new(:x, :y)
            class Order
              def initialize = (@id = 7; @lines = [1.5, nil]; @self = self)
              def inspect = abort('ran')
              def to_s = abort('ran')
            end
            def kinds(a, (b, c), d = 2, *e, f, g:, h: a + 1, **i, &j) = (local = 1; :done)
            def forwards(a, ...) = a
            def show(value) = nil
            kinds(1, [0, 0], 'é"', 3, 4, true, g: 2**70, z: 0.1) {}
            forwards(5, 6)
            [Point.new(1, 2.0), 1...3, { 'k' => [] }, 3r, /a+/, Order, Order.new, 1e300,
             IOError.new('x'), BasicObject.new, (1..20).to_a].each { show(_1) }
            """), "--args")
        call = self.call("Object#kinds")
        self.assertEqual((call["args"], call["return"]), ({
            "a": 1, "d": '"é\\""', "e": "[3, 4]", "f": "true", "g": 2**70, "h": 2, "i": "{z: 0.1}"},
            ":done"))
        self.assertEqual(self.call("Object#forwards")["args"], {"a": 5})
        inner = "#<Order @id=7, @lines=[… 2 items], @self=#<Order …>>"
        self.assertEqual([call["args"]["value"] for call in self.calls("Object#show")], [
            "#<struct Point x=1, y=2.0>", "1...3", '{"k" => []}', "(3/1)", "/a+/", "Order",
            "#<Order @id=7, @lines=[1.5, nil], @self=#<Order @id=7, @lines=[1.5, nil], "
            f"@self={inner}>>", 1e300, "#<IOError: x>", "#<BasicObject …>",
            "[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, … 8 more]"])

    @on_each_ruby
    def test_common_classes_show_their_values_and_methods_their_receiver(self):
        values = {
            "Set[1, :a]": "Set[1, :a]", "Pathname('/a')": 'Pathname("/a")',
            "Time.utc(2020, 1, 2, 3, 4, 5)": "2020-01-02 03:04:05 UTC",
            "Time.at(0) + 0.1": "1970-01-01 00:00:00.100 UTC", "Time.allocate": "#<Time …>",
            "Date.new(2020, 2, 29)": "#<Date 2020-02-29>", "Complex(1, 2)": "Complex(1, 2)",
            ":'a b'": ':"a b"', "{ 'a-b': :+ }": '{"a-b": :+}', "/a/mi": "/a/mi",
            "[1e15, 1e16, 2.5e-5]": "[1000000000000000.0, 1.0e+16, 2.5e-05]", "self": "main",
            "ENV": "<environment>", "Made.new.tap(&:set)": "#<Made @a=1>"}
        self.compare(self.script("""
            %w[set pathname date].each { require _1 }
            Made = Class.new { def set = @a = 1; def get(plus) = @a + plus }
            def show(value) = nil
            Made.new.tap(&:set).get(2)
            """ + "".join(f"show({source}); " for source in values)), "--args")
        self.assertEqual([call["args"]["value"] for call in self.calls("Object#show")],
                         list(values.values()))
        self.assertEqual(self.call("Made#get")["args"], {"self": "#<Made @a=1>", "plus": 2})

    @on_each_ruby
    def test_secrets_reach_no_file(self):
        self.compare(self.script("""
            class Account
              def password=(value)
                @hash = value.size
              end
              def prepare = (@token = 'hush' + '-2')
            end
            def log_in(user, password:) = forward(password)
            def forward(text) = raise("no #{text}")
            def set(name, value) = nil
            def show(value) = nil
            Account.new.password = 'hush' + '-1'
            Account.new.prepare
            log_in('ann', password: 'hush' + '-3') rescue nil
            set(:api_key, 'hush' + '-4')
            show({ secret: 'hush' + '-5', 'HTTP_COOKIE' => 'hush' + '-6' })
            show('/page?id=1&token=hush' + '-7')
            ENV['PLAIN'] = 'hush' + '-8'
            show(ENV.to_h)
            settings = { credentials: { user: 'ann', word: 'hush' + '-9' } }
            show(settings); show(settings[:credentials][:word])
            show({ name: 'DB_PASSWORD', value: 'hush' + '-a' })
            show(ENV.slice('SHORT'))
            """), "--args", env={**os.environ, "SHORT": "hush-b"})
        self.assertEqual(self.call("Object#log_in")["args"],
                         {"user": '"ann"', "password": "<masked>"})
        self.assertNotIn(b"hush-", self.db.read_bytes())

    @on_each_ruby
    def test_a_rule_names_fields(self):
        rules = self.write("rules.json", json.dumps({
            "functions": [{"function": "Object#show", "args": True}],
            "types": [{"type": "Order", "fields": ["total"]}]}))
        self.compare(self.script("""
            class Order; def initialize = (@id = 1; @total = 2); end
            def show(order) = nil
            show(Order.new)
            """), "--rules", rules)
        self.assertEqual(self.call("Object#show")["args"], {"order": "#<Order @total=2>"})


class Output(RubyRecording):
    @on_each_ruby
    def test_a_copy_of_stdout_has_a_buffer_of_its_own(self):
        self.compare(self.script("""
            COPY = $stdout.dup
            def early = COPY.puts('early')
            def late = COPY.flush
            early; late
            """))
        self.assertIn("Object#early", self.stack_of("early"))
