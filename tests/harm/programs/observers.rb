# Values that would notice if they were looked at, and what a program sees of its own state.
class Touchy
  %i[inspect to_s to_str hash == respond_to_missing? method_missing].each do |name|
    define_method(name) { |*| puts "touched by #{name}"; exit! 9 }
  end
end

def passes(value) = value
def frames = caller(0)
def fails = raise(ArgumentError, "at last")

nested = []
nested << nested
"abc" =~ /b/
[Touchy.new, BasicObject.new, [Touchy.new], nested, "\xff", 10**999].each { |each| passes(each) }
p $~, $!, $?, frames, Thread.list.size, local_variables, $stdout.sync, $stdout.class
warn "warned", uplevel: 0
at_exit { p $! }
fails
