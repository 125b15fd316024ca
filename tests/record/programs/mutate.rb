# Changes a graph of objects at random, and passes parts of it to use() after each change.
# With an argument, it makes a new secret known before each call, so that no spelling is used again.
require "set"

class Node; end
class Wide; end
Pair = Struct.new(:left, :right)
Row = Struct.new(*("a".."k").map(&:to_sym))
NAMES = %w[a b c name value] + (1..12).map { |n| "field#{n}" }

def use(x) 1 end
def login(password) 1 end

random = Random.new(17)
makers = [Node, Node, Wide, Wide, Array, Array, Hash, Hash, Pair, Row, String, Set]
nodes = (makers * 2).map(&:new)
2500.times do |step|
  n = random.rand(100)
  leaves = [nil, true, n, n << 70, n / 4.0, 1e300 * n, "text #{n}", "x" * 150 + n.to_s, :a,
            :"made#{n}", n..n + 1, Rational(n, 7), /#{n}/, Node, Time.at(n),
            [n, [n]], RuntimeError.new(n.to_s), *nodes.sample(12, random: random)]
  value, name = leaves.sample(random: random), NAMES.sample(random: random)
  at = random.rand(nodes.size)
  node, adds = nodes[at], random.rand < 0.7
  if n == 0
    nodes[at] = makers[at % makers.size].new
  elsif node.is_a?(Set)
    adds ? node << n % 4 : node.clear
  elsif node.is_a?(String)
    adds || node.empty? ? node << name * (n % 4) : node[n % node.size] = "!"
  elsif node.is_a?(Hash)
    key = at.odd? ? name : name.to_sym
    adds ? node[key] = value : node.delete(key)
  elsif node.is_a?(Struct) || (node.is_a?(Array) && n.odd? && node.any?)
    node[n % node.size] = value
  elsif node.is_a?(Array)
    adds ? node << value : node.shift
  elsif node.is_a?(Node) || adds
    node.instance_variable_set("@#{node.is_a?(Node) ? NAMES[n % 3] : name}", value)
  elsif node.instance_variable_defined?("@#{name}")
    node.remove_instance_variable("@#{name}")
  end
  [nodes[0], nodes[4], node, [step % 2, node]].each_with_index do |x, index|
    login(ARGV.any? ? "secret-#{step}-#{index}" : "secret-0")
    use(x)
  end
end
