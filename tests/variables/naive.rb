# usage: naive.rb PROGRAM
#
# Prints each change that a program makes, as naive.py does. It reads variables from bindings.
require "json"

class Naive
  Frame = Struct.new(:binding, :line, :variables)

  def initialize(path)
    @path = path
    @lines = File.readlines(path, chomp: true)
    @numbers, @contents = {}.compare_by_identity, {}.compare_by_identity
    @frames, @changes, @total = [], [], nil
  end

  def members(value)
    case value
    when Array then value.each_with_index.to_h { |item, index| [index.to_s, item] }
    when Hash then value.transform_keys(&:inspect)
    when Struct then value.to_h.transform_keys(&:to_s)
    when String then { "text" => value.to_sym }
    else value.instance_variables.to_h { |name| [name.to_s, value.instance_variable_get(name)] }
    end
  end

  def number_of(value)
    return unless %w[Array Hash String Box Slim].include?(value.class.name)
    return @numbers[value] if @numbers.key?(value)

    @numbers[value] = @numbers.size + 1
    (@contents[value] = members(value)).each_value { |member| number_of(member) }
    @numbers[value]
  end

  # With an ellipsis wherever a recording may be cut or differ.
  def spelling(value)
    is_plain = [Numeric, String, NilClass].any? { |kind| value.is_a?(kind) }
    is_plain || (value.is_a?(Array) && value.size <= 12) ? value.inspect : "…"
  end

  def differences(old, new)
    new.keys.reject { |key| old.key?(key) && old[key].equal?(new[key]) } + (old.keys - new.keys)
  end

  def note(frame, what, owner, name, value)
    @changes << [frame.line, what, owner, name, spelling(value), number_of(value)]
  end

  def variables(binding)
    binding.local_variables.to_h { |name| [name.to_s, binding.local_variable_get(name)] }
  end

  def look(frame)
    now = variables(frame.binding)
    differences(frame.variables, now).each do |name|
      note(frame, "local", nil, name, now[name]) unless now[name].nil?
    end
    frame.variables = now
    note(frame, "global", nil, "$total", @total = $total) if $total != @total
    %i[LONG_LIST LONG_HASH].each { |name| number_of(Object.const_get(name)) if Object.const_defined?(name) }
    number_of(frame.binding.receiver)
    @contents.keys.each { |owner| look_inside(frame, owner) }
  end

  def look_inside(frame, owner)
    now = members(owner)
    keys = differences(@contents[owner], now)
    if keys.any? && @lines[frame.line - 1].end_with?("# whole")
      note(frame, "whole", nil, nil, owner)
    else
      keys.each { |key| note(frame, "member", number_of(owner), key, now[key]) }
    end
    @contents[owner] = now
  end

  # The threads and fibers of these programs run inside one line, so one stack does for all.
  def hear(event)
    look(@frames.last) if @frames.any?
    case event.event
    when :call, :b_call, :class
      outer = event.event == :b_call ? variables(event.binding).except(*event.parameters.map { _2.to_s }) : {}
      @frames << Frame.new(event.binding, event.lineno, outer)
      look(@frames.last)
    when :line
      @frames << Frame.new(event.binding, 1, {}) if @frames.empty?
      @frames.last.line = event.lineno
    else
      @frames.pop
      @frames.last.variables = variables(@frames.last.binding)
    end
  end

  def run
    trace = TracePoint.new(:line, :call, :return, :b_call, :b_return, :class, :end) do |event|
      hear(event) if event.path == @path
    end
    trace.enable
    load @path
    trace.disable
    @changes
  end
end

puts JSON.generate(Naive.new(ARGV[0]).run)
