"""Nothing of a Ruby program runs inside the probe, and nothing of the probe shows in it."""
import os

from rubies import RubyRecording, on_each_ruby


class Harm(RubyRecording):
    @on_each_ruby
    def test_a_box_changes_nothing(self):
        self.write("part.rb", "def part = puts('part')")
        self.write("boxed.rb", "module Boxed; def self.work = 7; end")
        self.compare(self.script("""
            require './part'
            require_relative 'part'
            load './part.rb'
            box = defined?(Ruby::Box) ? Ruby::Box.new : Object
            box.send(:require, './boxed')
            part
            p box::Boxed.work
            """), "--args", "--lines", env={**os.environ, "RUBY_BOX": "1"})
        self.assertEqual(self.stack_of("part"), ["<main>", "Object#part"])
        self.assertEqual(self.call("*Boxed.work")["return"], 7)
        self.assertEqual(self.notices(self.db), {})

    @on_each_ruby
    def test_none_of_the_programs_methods_is_called(self):
        self.write("part.rb", "def part = [1].each { p 1 }")
        self.compare(self.script("""
            class Thread; def name = puts('name'); end
            class RubyVM::InstructionSequence
              def each_child = puts('each_child')
              def trace_points = puts('trace_points')
            end
            def take(value) = nil
            require './part'
            Thread.new { Thread.current.name = 'worker'; part }.join
            begin
              raise 'first'
            rescue
              take(Time.allocate)
              p $!
            end
            p TOPLEVEL_BINDING.local_variables, GC.disable, GC.enable
            """), "--args", "--lines")
        self.assertEqual(self.call("Object#part")["thread"], "worker")

    @on_each_ruby
    def test_every_trap_and_interrupt_is_the_programs(self):
        self.write("part.rb", "def part = [1].each { [2].each { 3 } }\n" * 50)
        self.compare(self.script("""
            require 'set'
            class Stop < Exception; end
            def take(*values) = values
            def trapped = $traps += 1
            def work
              load './part.rb' if RUBY_VERSION >= '3.4' # an older parser turns every hook off
              take(Time.now, 2**200, Set[1], {a: 1.5}, 1..2)
            end
            $VERBOSE, $traps, stops = nil, 0, 0
            trap('USR1') { trapped }
            main, go = Thread.current, Queue.new
            Thread.new { loop { go.pop.call } }
            40.times do |sent|
              begin
                go << -> { main.raise Stop }
                loop { work; Thread.pass }
              rescue Stop
                stops += 1
              end
              sender = spawn('kill', '-USR1', $$.to_s)
              work until $traps > sent
              Process.wait sender
            end
            p $traps, stops
            """), "--args", "--lines")
        self.assertEqual(self.counts()["Object#trapped"], 40)

    @on_each_ruby
    def test_threads_that_share_the_systems_keep_their_own_calls(self):
        self.compare(self.script("""
            def pause = sleep(0.001)
            def work(name) = (20.times { pause }; $turns.pop; puts name)
            $turns = Queue.new
            Warning[:experimental] = false
            ractor = Ractor.new { 9.times { sleep 0.001; $stderr.puts 1 }; Ractor.receive }
            threads = 8.times.map { |n| Thread.new { Thread.current.name = "w#{n}"; work("done") } }
            threads.each { $turns << 1 }.each(&:join)
            ractor.send(1)
            ractor.respond_to?(:value) ? ractor.value : ractor.take
            """), env={**os.environ, "RUBY_MN_THREADS": "1"})
        names = [f"w{n}" for n in range(8)]
        self.assertEqual(sorted(call["thread"] for call in self.calls("Object#pause")),
                         sorted(names * 20))
        self.assertEqual(sorted((row["thread"], row["function"]) for row in
                                self.rows("output", self.db) if row["text"] == "done"),
                         [(name, "Object#work") for name in names])
        self.assertFalse([call for call in self.calls() if call["unfinished"]])
        self.assertEqual(list(self.notices(self.db)),
                         ["Ruby programs with Ractors, whose calls were not recorded"])

    @on_each_ruby
    def test_a_stack_overflow_is_rescued_on_any_stack(self):
        self.compare(self.script("""
            def plain(n) = plain(n + 1)
            def through_c(n) = [n].cycle(1) { through_c(n + 1) }
            def after = puts('after')
            def overflow = %i[plain through_c].each do |name|
              send(name, 0)
            rescue SystemStackError
              after
            end
            overflow
            Thread.new { overflow }.join
            Fiber.new { overflow }.resume
            """), "--args")
        self.assertEqual(self.callers("Object#after"), {"Object#overflow"})
