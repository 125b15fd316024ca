// Threads that wait in every way, and with an argument one that is busy, until stdin is closed.
using System;
using System.Threading;
using System.Threading.Tasks;

namespace Scenes;

class Box<T>
{
    public Box(T content) => Thread.Sleep(Timeout.Infinite); // sleeps
}

static class Shop
{
    static readonly object First = new(), Second = new();
    static readonly Barrier Both = new(2);
    static long sum;

    static void Transfer(object from, object to)
    {
        lock (from)
        {
            Both.SignalAndWait();
            lock (to) // enters
                sum++;
        }
    }

    static async Task Pay()
    {
        await Task.Yield();
        void Settle() => new Box<string>("coin"); // settles
        Settle(); // pays
    }

    static long Mix(long value) => value * 31 + value.ToString().Length; // mixes

    static void Spin()
    {
        while (true) sum = Mix(sum); // spins
    }

    static void Start(string name, ThreadStart job) =>
        new Thread(job) { Name = name, IsBackground = true }.Start();

    static int Main(string[] arguments)
    {
        Start("there", () => Transfer(First, Second));
        Start("back", () => Transfer(Second, First));
        _ = Pay();
        if (arguments.Length > 0)
            Start("busy", Spin);
        Console.WriteLine("ready");
        while (Console.ReadLine() != null) // reads
            Console.WriteLine("answer"); // prints
        Console.WriteLine("done");
        return 7;
    }
}
