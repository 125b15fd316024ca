// A console program with a fault to find: one order's total comes out negative.
//
//     tracetui record --args --open -- dotnet run --project samples/dotnet/orders
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;

namespace Shop;

enum Shipping { Standard, Express }

record struct Item(string Name, decimal Price, int Count);

record Order(int Id, List<Item> Items, Shipping Shipping, decimal? Voucher);

static class Orders
{
    static decimal Price(Order order)
    {
        decimal goods = order.Items.Sum(item => item.Price * item.Count);
        decimal postage = order.Shipping == Shipping.Express ? 9.00m : 4.00m;
        return goods + postage - (order.Voucher ?? 0);
    }

    static void Report(int id, decimal total)
    {
        Console.ForegroundColor = total < 0 ? ConsoleColor.Red : ConsoleColor.Green;
        Console.WriteLine(FormattableString.Invariant($"order {id}: total is {total}"));
        Console.ResetColor();
    }

    static async Task<bool> Charge(decimal total, string apiKey)
    {
        await Task.Delay(20);
        return total >= 0 ? apiKey.Length > 0
                          : throw new ArgumentException("cannot charge a negative amount");
    }

    static async Task Process(Order order)
    {
        decimal total = Price(order);
        Report(order.Id, total);
        try
        {
            await Charge(total, "not-a-real-key");
        }
        catch (ArgumentException fault)
        {
            Console.Error.WriteLine($"order {order.Id} failed: {fault.Message}");
        }
    }

    static async Task Main()
    {
        await Process(new(1041, [new("kettle", 24.00m, 1)], Shipping.Express, null));
        await Process(new(1042, [new("tea", 1.25m, 2)], Shipping.Standard, 10.00m));
        await Process(new(1043, [new("cup", 3.50m, 4)], Shipping.Standard, 5.00m));
    }
}
