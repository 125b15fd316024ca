using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Scenes;

static class Async
{
    static void Work(int milliseconds) => Thread.Sleep(milliseconds);

    static async Task<int> Fetch(int id, string unused)
    {
        Work(20);
        await Task.Delay(100);
        GC.Collect();
        Console.WriteLine($"fetched {id}");
        await Task.Delay(100);
        return id * 2;
    }

    static async ValueTask<T> Ready<T>(T value) => await new ValueTask<T>(value);

    static async Task Fail()
    {
        await Task.Yield();
        throw new TimeoutException("too slow");
    }

    static async void Forget(TaskCompletionSource done)
    {
        await Task.Yield();
        done.SetResult();
    }

    public static async Task Play()
    {
        await Fetch(21, "x");
        Work(300);
        await Ready("now");
        try { await Fail(); } catch (TimeoutException) { }
        var done = new TaskCompletionSource(TaskCreationOptions.RunContinuationsAsynchronously);
        Forget(done);
        await done.Task;
        Work(50);
    }
}

// Each waits for ever, and then the program ends.
static class Stuck
{
    static readonly SemaphoreSlim Gate = new(0);

    static async ValueTask<int> Lock()
    {
        await Task.Delay(1);
        Console.WriteLine("locking");
        await Gate.WaitAsync(); // in Lock
        return 1;
    }

    static async Task Charge()
    {
        await Task.CompletedTask;
        await Lock().ConfigureAwait(false); // in Charge
    }

    static Task Forward() => Charge();

    static async Task Aside() => await Task.Delay(-1); // in Aside

    static async Task Pay()
    {
        await Task.Yield();
        _ = Aside();
        await Forward(); // in Pay
    }

    static async Task Read()
    {
        _ = Aside();
        var pipe = new System.IO.Pipes.AnonymousPipeServerStream(System.IO.Pipes.PipeDirection.In);
        await new System.IO.StreamReader(pipe).ReadToEndAsync(); // in Read
    }

    public static void Play()
    {
        _ = Pay();
        _ = Read();
        Console.ReadLine();
    }
}

// Steps race each other between threads, while collections move their state.
static class Swarm
{
    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder<>))]
    static async ValueTask<T> Pooled<T>(T value)
    {
        await Task.Yield();
        return value;
    }

    static async Task<string> Hop(int id)
    {
        for (int i = 0; i < 3; i++)
        {
            await Task.Yield();
            if (id % 50 == 0)
                GC.Collect(i, GCCollectionMode.Forced, blocking: i < 2);
        }
        return await Pooled($"{id}");
    }

    public static Task Play() => Task.WhenAll(Enumerable.Range(0, 500).Select(Hop));
}
