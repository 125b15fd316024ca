// A web application, each of whose requests becomes a run. It listens on loopback, prints its
// address, and stops after a POST to /quit.
//
//     tracetui record --args -o shop.db -- dotnet run --project samples/dotnet/shop
//     tracetui runs shop.db
using System;
using System.Linq;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

var builder = WebApplication.CreateSlimBuilder(args);
builder.Logging.ClearProviders();
builder.WebHost.UseUrls("http://127.0.0.1:0");
var app = builder.Build();
app.MapGet("/stock/{id}", Stock.Find);
app.MapPost("/orders", Stock.Reserve);
app.MapPost("/quit", app.Lifetime.StopApplication);
await app.StartAsync();
Console.WriteLine(app.Urls.First());
await app.WaitForShutdownAsync();

record Order(int Id, int Count);

static class Stock
{
    static int Count(int id) => id % 7;

    public static async Task<int> Find(int id)
    {
        await Task.Delay(50);
        return Count(id);
    }

    public static bool Reserve(Order order)
    {
        Console.WriteLine($"reserving {order.Count} of {order.Id}");
        return order.Count <= Count(order.Id);
    }
}
