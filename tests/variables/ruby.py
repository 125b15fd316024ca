"""record --vars, of Ruby."""
import programs
from changes import HERE, SEEDS, Changes
from rubies import RUBIES, RubyRecording, on_each_ruby


class Ruby(RubyRecording, Changes):
    @on_each_ruby
    def test_generated_programs_as_a_naive_recorder_sees_them(self):
        for seed in SEEDS:
            source = programs.program(programs.RUBY, f"{seed} {RUBIES.index(self.ruby)}")
            ruby, path = self.script(source)
            self.record([ruby, path], "--vars")
            self.assert_as_naive([ruby, HERE / "naive.rb", path], source, "$total", first_line=8)

    @on_each_ruby
    def test_each_kind_of_variable(self):
        self.record(self.script("""\
            require "set"
            class Cart
              @@made = 0
              attr_reader :items
              def initialize
                @items = []
                @@made += 1
              end
              def add(price, seen)
                items << price
                seen << price
                @kind = case price
                        when 0 then :free
                        else :paid
                        end
                same = price
                same = price
                same = Integer("z") rescue same
              rescue KeyError
                nil
              ensure
                @done = true
              end
            end
            Cart.new.add(3, Set.new)
            """), "--vars")
        self.assertEqual(self.history("@@made"), [(3, "0"), (7, "1")])
        self.assertEqual([(row["line"], row["through"]) for row in self.changes("kind = 'item'")],
                         [(10, "items")])
        self.assertEqual([line for line, _ in self.history("seen")], [9, 11])
        self.assertEqual(self.history("@kind"), [(14, ":paid")])
        self.assertEqual(self.history("same"), [(16, "3"), (17, "3")])
        self.assertEqual(self.history("@done"), [(22, "true")])

    @on_each_ruby
    def test_an_attribute_is_stored_even_if_it_is_the_same_but_a_setter_may_refuse(self):
        self.record(self.script("""\
            class Box
              attr_accessor :width
              def height=(value)
                @height = value if value > 0
              end
            end
            box = Box.new
            box.width = 1
            box.width = 1
            box.height = 2
            box.height = -1
            box = nil
            """), "--vars")
        self.assertEqual(self.history("@width"), [(8, "1"), (9, "1")])
        self.assertEqual(self.history("@height"), [(4, "2")])

    @on_each_ruby
    def test_the_last_line_of_a_file_that_is_loaded(self):
        self.write("limits.rb", "most = 5\nLIMITS = {most: most}\n")
        self.write("local.rb", "key = :x\nrows = []\nrows << (LIMITS[key] = LIMITS[:most] = 6)\n")
        self.write("broken.rb", "$never = 1\n$never = Integer('z')\n")
        self.record(self.script("""\
            require_relative "limits"
            load "./local.rb"
            require_relative "broken" rescue require "set"
            """), "--vars")
        self.assertEqual(self.history("LIMITS"), [(2, "{most: 5}")])
        self.assertEqual(self.history(":most"), [(3, "6")])
        self.assertEqual(self.history("$never"), [(1, "1")])

    @on_each_ruby
    def test_closures_share_a_variable_before_and_after_their_method_returns(self):
        self.record(self.script("""\
            def counter
              count = 0
              2.times { count += 1 }
              -> { count += 10 }
            end
            one, other = counter, counter
            one.call; other.call; one.call
            """), "--vars")
        by_owner = {}
        for row in self.changes("name = 'count'"):
            by_owner.setdefault(row["owner"], []).append(int(row["text"]))
        self.assertEqual([*by_owner.values()], [[0, 1, 2, 12, 22], [0, 1, 2, 12]])

    @on_each_ruby
    def test_objects_that_die_or_move_are_not_taken_for_others(self):
        self.record(self.script("""\
            def hold = (thing = [])
            def main
              kept = [1]
              4.times { 200.times { hold }; GC.start }
              GC.compact
              kept << 2
            end
            main
            """), "--vars")
        self.assertEqual(len({row["identity"] for row in self.changes("name = 'thing'")}), 800)
        self.assertEqual(self.history("kept"), [(3, "[1]")])
        self.assertEqual(self.changes("kind = 'item'")[0]["owner"],
                         self.changes("name = 'kept'")[-1]["identity"])

    @on_each_ruby
    def test_secrets_are_masked_and_rules_withhold(self):
        self.write("words", " ".join(f"hunter{letter * 9}" for letter in "abcde"))
        rules = self.write("rules.json", '{"functions": [{"function": "hide", "vars": false}]}')
        self.record(self.script("""\
            def each_word = yield
            def hide(words)
              each_word { private_word = words.next }
              nil
            end
            def main(words, config)
              @password = words.next
              copy = @password
              config[:api_key] = words.next
              $secret = words.next
              hide(words)
            end
            main(File.read("words").split.each, {})
            """), "--vars", "--rules", rules, "--exclude", "each_word")
        self.assertEqual(self.history("copy"), [(8, "<masked>")])
        self.assertNotIn(b"hunter", self.db.read_bytes())

    @on_each_ruby
    def test_none_of_the_programs_code_runs_and_nothing_is_kept_alive(self):
        ruby, path = self.script("""\
            class Spy
              %i[hash eql? == inspect to_s respond_to? instance_variable_get].each do |name|
                define_method(name) { |*rest| puts name; super(*rest) }
              end
              def rows = (puts "rows"; [])
              def self.const_missing(name) = (puts name; [])
              def use(table)
                table[self] = table["k"] = table[:k] = 1
                rows << self
                Missing << 1
                $never_set = 1
              end
            end
            Spy.new.use({})
            Spy.new.use((1..20).to_h { [_1, 0] })
            def fill(weak, rows)
              rows << (thing = Object.new)
              weak[rows.pop] = true
            end
            weak = ObjectSpace::WeakMap.new
            Thread.new { 300.times { fill(weak, []) } }.join
            GC.start
            puts weak.keys.size < 30
            """)
        self.assertIn(b"true", self.compare([ruby, "-w", path], "--vars").stdout)
        self.assertEqual(len(self.history("thing")), 300)
