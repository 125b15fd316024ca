// Asks itself for a page that ends in each way, and exits while the last ones hang.
using System;
using System.Linq;
using System.Net.Http;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Http;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Logging;

var builder = WebApplication.CreateSlimBuilder();
builder.WebHost.UseUrls("http://127.0.0.1:0");
var app = builder.Build();
app.MapGet("/slow", Handlers.Slow);
app.MapGet("/swallow", Handlers.Swallow);
app.MapGet("/down", () => Results.StatusCode(503));
app.MapGet("/late", Handlers.Late);
app.Map("/handled", branch => branch
    .UseExceptionHandler(page => page.Run(_ => Task.CompletedTask)).Run(Handlers.Handled));
app.MapGet("/broken", Handlers.Broken);
app.MapGet("/poll", Handlers.Poll);
app.MapGet("/wake", Handlers.Wake);
app.MapGet("/hang", Handlers.Hang);
app.StartAsync().Wait();

// Each has one connection, whose next request is taken only when the server is done with the last.
HttpClient Connect() => new(new SocketsHttpHandler { UseProxy = false });
HttpClient first = Connect(), second = Connect();
Task Get(HttpClient client, string path) =>
    client.GetAsync(app.Urls.First() + path).ContinueWith(_ => { });
foreach (var path in new[] { "/slow", "/swallow", "/missing", "/down", "/late", "/handled",
                             "/broken" })
    Get(first, path).Wait();
Task poll = Get(first, "/poll");
Handlers.Arrived.Wait();
Task.WaitAll(Get(second, "/wake"), poll);
foreach (var client in new[] { first, second })
{
    _ = Get(client, "/hang");
    Handlers.Arrived.Wait();
}
app.Services.GetRequiredService<ILoggerProvider>().Dispose();

static class Handlers
{
    public static readonly SemaphoreSlim Arrived = new(0);
    static readonly TaskCompletionSource News = new();

    public static async Task<int> Slow()
    {
        await Task.Delay(50);
        return 1;
    }

    public static int Swallow()
    {
        try { return int.Parse("x"); } catch (FormatException) { return 0; }
    }

    public static async Task Late()
    {
        await Task.Yield();
        throw new TimeoutException("too late");
    }

    public static Task Handled(HttpContext context) => throw new ArgumentException("handled");

    public static async Task Broken(HttpResponse response)
    {
        await response.WriteAsync("half");
        throw new InvalidOperationException();
    }

    // It ends inside the request that wakes it.
    public static async Task<IResult> Poll(HttpContext context, HttpRequest request)
    {
        Arrived.Release();
        await News.Task;
        return Results.Accepted();
    }

    public static void Wake() => News.SetResult();

    public static async Task Hang()
    {
        Arrived.Release();
        await Task.Delay(-1);
    }
}
