"""Recording Ruby, against ruby-prof."""
from measure import Missing
from record import costs, recorder

# Times its own loop, and prints the nanoseconds for one call.
LOOP = """
def empty(a) = nil
def main(calls)
  start = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
  i = 0
  empty(i) while (i += 1) <= calls
  puts (Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond) - start).fdiv(calls)
end
if ARGV[1]
  require 'ruby-prof'
  RubyProf::Profile.profile { main(ARGV[0].to_i) }
else
  main(ARGV[0].to_i)
end
"""


def run(bench):
    (bench.dir / "loop.rb").write_text(LOOP)
    program = [bench.need("ruby"), "loop.rb", bench.calls // 5]
    try:
        bench.run(program[0], "-rruby-prof", "-e", "")
    except RuntimeError as error:
        raise Missing("ruby-prof") from error
    modes = [["--args"], ["--allocations"], ["--lines"], ["--no-timeline"]]
    theirs, ours, *others = costs(bench, lambda: program, lambda: [*program, "profile"],
                                  *[recorder(bench, *mode, *program) for mode in [[], *modes]])
    bench.ratio("Ruby: cost of a call / ruby-prof's", ours, theirs, 0.5, "ns")
    for mode, cost in zip(modes, others):
        bench.report(f"Ruby: cost of a call with {mode[0]}", cost, "ns")
