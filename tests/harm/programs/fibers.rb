# Fibers, enumerators, threads, and each way out of a block.
def leaves
  [1, 2].each { |n| return n }
ensure
  puts "ensured"
end

def retries(tries = 0)
  raise IOError if (tries += 1) < 3
  tries
rescue IOError
  retry
end

fiber = Fiber.new { |n| loop { n = Fiber.yield(n * 2) } }
p fiber.resume(1), fiber.resume(5), leaves, retries
p catch(:out) { 9.times { |n| throw :out, n if n == 4 } }
letters = %w[a b].each
p letters.next, letters.next, (letters.next rescue $!.class)
p (1..).lazy.map { |n| n * n }.select(&:even?).first(3)
started = Queue.new
thread = Thread.new do
  started << true
  sleep
ensure
  puts "killed"
end
started.pop
thread.kill.join
