"""Ruby's allocations and collections, against GC.stat."""
import json

from rubies import RubyRecording, on_each_ruby

# The first calls fill Ruby's own caches, which are objects too.
WORK = """
    require 'json'
    def nothing(a) = a
    def strings(n) = Array.new(n) { |i| "item #{i}" }
    def pairs(n) = strings(n).map { |text| { text: text.upcase, size: 1e300 * n } }
    def failures(n) = n.times { Integer('x') rescue nil }
    def library(n) = JSON.parse(JSON.generate(strings(n)))
    def churn(n) = (n * 3000).times { Object.new }
    def measure(name)
      before = GC.stat(:total_allocated_objects)
      send(name, 100)
      GC.stat(:total_allocated_objects) - before
    end
    names = %i[nothing strings pairs failures library churn]
    puts JSON.generate(Array.new(3) { names.to_h { |name| [name, measure(name)] } }.last)
    """


class Allocations(RubyRecording):
    def measures(self, function, *columns):
        row = self.top(self.db)[function]
        return tuple(row[column] for column in columns)

    def of_last_call(self, function):
        """Of the one that `measure` made."""
        calls = self.rows("calls", self.db, "--function", function, "--measure", "allocations")
        return [call for call in calls if call["depth"] == 2][-1]["allocations"]

    @on_each_ruby
    def test_counts_equal_those_of_an_untraced_run(self):
        program = self.script(WORK)
        expected = json.loads(self.run_program(*program).stdout)
        self.assertEqual((expected["nothing"], expected["churn"]), (0, 300000))
        for options in [], ["--args"]:
            self.record(program, "--allocations", *options)
            self.assertEqual({name: self.of_last_call(f"Object#{name}") for name in expected},
                             expected)
            self.assertGreater(self.measures("Object#churn", "gc_count")[0], 0)

    @on_each_ruby
    def test_recursion_is_measured_once_and_threads_apart(self):
        program = self.script("""
            def make(n) = (Object.new while (n -= 1) >= 0)
            def nest(depth) = (make(1000); nest(depth - 1) if depth > 1)
            def collect = 2.times { GC.start }
            def waits(queue) = queue.pop
            def other(queue) = (make(5000); queue << 1)
            def in_fiber = (Fiber.yield; make(3000))
            queue = Queue.new
            fiber = Fiber.new { in_fiber }
            fiber.resume
            nest(10)
            collect
            thread = Thread.new { Thread.pass until queue.num_waiting == 1; other(queue) }
            waits(queue)
            thread.join
            fiber.resume
            """)
        for options in [], ["--no-timeline"], ["--lines"]:
            self.compare(program, "--allocations", *options)
            top = self.top(self.db)
            self.assertEqual(top["Object#nest"]["calls"], 10)
            for name, count in ("nest", 10000), ("other", 5000), ("waits", 0), ("in_fiber", 3000):
                self.assertIn(top[f"Object#{name}"]["allocations"] - count, range(12), name)
            self.assertLess(top["Object#nest"]["self_allocations"], 6)
            collect = top["Object#collect"]
            self.assertEqual(collect["gc_count"], 2)
            self.assertTrue(0 < collect["gc_ns"] <= collect["total_ns"])

    def test_nothing_is_counted_unless_asked(self):
        self.compare(self.script("def make = Object.new; make"))
        self.assertEqual(self.measures("Object#make", "allocations", "gc_count"), (None, None))
