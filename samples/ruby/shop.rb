# frozen_string_literal: true

# A small shop as a Rack application. Its report is slow, since it looks up each order's customer
# again.
module Shop
  Order = Struct.new(:id, :customer_id, :cents)

  # What a database library would give every model.
  class Record
    def self.find(id)
      rows.map(&:dup).find { |row| row.id == id }
    end
  end

  class Customer < Record
    attr_reader :id, :name

    def self.rows
      @rows ||= (1..200).map { |id| new(id, "customer #{id}") }
    end

    def initialize(id, name)
      super()
      @id = id
      @name = name
    end
  end

  class App
    ORDERS = (1..60).map { |id| Order.new(id, id * 7 % 200 + 1, id * 125) }.freeze

    def call(env)
      case env['PATH_INFO']
      when %r{\A/orders/(\d+)\z} then reply(200, describe(ORDERS.fetch(Regexp.last_match(1).to_i)))
      when '/report' then reply(200, report)
      else reply(404, 'no such page')
      end
    end

    private

    def describe(order)
      format('%s owes %.2f', Customer.find(order.customer_id).name, order.cents / 100.0)
    end

    def report
      ORDERS.map { |order| describe(order) }.join("\n")
    end

    def reply(status, text)
      puts "#{status}, #{text.bytesize} bytes"
      [status, { 'content-type' => 'text/plain' }, [text]]
    end
  end
end

# With no server at hand, it visits itself.
if $PROGRAM_NAME == __FILE__
  app = Shop::App.new
  %w[/orders/3 /report /orders/41].each do |path|
    app.call({ 'REQUEST_METHOD' => 'GET', 'PATH_INFO' => path })
  end
end
