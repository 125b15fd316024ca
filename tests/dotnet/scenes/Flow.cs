using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;

namespace Scenes;

static class Exceptions
{
    class Broken
    {
        public static int Value;

        static Broken() => Fail("static");
    }

    public static bool Fail(string why) => throw new InvalidOperationException(why);
    static void After() { }

    static void Rethrow()
    {
        try { Fail("again"); } catch { After(); throw; }
    }

    static void Replace()
    {
        try { Fail("first"); } finally { Fail("second"); }
    }

    static void Survive()
    {
        try { Fail("outer"); } finally { try { Fail("inner"); } catch { } }
    }

    static void Filter()
    {
        try { Fail("filtered"); } catch when (Fail("filter")) { }
    }

    static void Recurse(int depth)
    {
        try
        {
            if (depth == 0)
                Fail("deep");
            Recurse(depth - 1);
        }
        catch when (depth == 2) { After(); }
    }

    static void Initialise() => Broken.Value++;
    static void Reflect() => typeof(Exceptions).GetMethod("Fail")!.Invoke(null, ["reflected"]);

    static void Guard(Action action)
    {
        try { action(); } catch { }
        After();
    }

    public static void Play()
    {
        foreach (Action action in new[] { Rethrow, Replace, Survive, Filter, Initialise, Reflect })
            Guard(action);
        Recurse(3);
    }
}

static class Unhandled
{
    static void Check(int size) => throw new ArgumentException("too big", nameof(size));

    public static void Play() => Check(9);
}

static class TailCalls
{
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    static bool IsEven(int n) => n == 0 ? true : IsOdd(n - 1);

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    static bool IsOdd(int n) => n == 0 ? false : IsEven(n - 1);

    static void After() { }

    public static void Play()
    {
        Console.WriteLine(IsEven(200_000));
        After();
    }
}

// The framework's precompiled code has some of its frames inlined.
static class Traces
{
    static int Ask() => 1;
    static int Pass() => Ask();

    public static void Play()
    {
        var pass = new Func<int>(Pass);
        Console.WriteLine($"{pass()} {pass.Method.MethodImplementationFlags}");
        foreach (var fail in new Action[] {
            () => System.Text.Json.JsonDocument.Parse("{]"), () => new Uri("::"),
            () => System.Linq.Enumerable.First(new string[0]),
            () => new System.Text.RegularExpressions.Regex("(") })
        {
            try { fail(); }
            catch (Exception error) { Console.WriteLine(error); }
        }
    }
}

// Runs until the runtime has had the time to compile these again, optimised.
static class Hot
{
    static int Inner(int n) => n + 1;
    static int Outer(int n) => Inner(n);
    static double Scale(double a, long b, float c, double d) => a * b + c - d;
    static void Say(string text) => Console.Write(text);

    public static void Play()
    {
        double sum = 0;
        for (int round = 0; round < 40; round++)
        {
            for (int i = 0; i < 100; i++)
            {
                sum += Scale(0.5, Outer(i), 2, 1);
                Say(i == 0 ? "round\n" : "");
            }
            Thread.Sleep(10);
        }
        Console.Error.WriteLine(sum);
    }
}

static class Events
{
    static object? kept;

    static void Work() => Console.WriteLine("worked");
    static void Collect() => GC.Collect();

    static void Allocate(int count)
    {
        for (int i = 0; i < count; i++)
            kept = new byte[8];
    }

    public static void Play()
    {
        var thread = new Thread(Work) { Name = "a worker with a long name" };
        thread.Start();
        thread.Join();
        Allocate(1000);
        Collect();
        Assembly.Load("System.Net.Primitives");
        try { Assembly.Load("Absent"); } catch (System.IO.FileNotFoundException) { }
    }
}

static class Plugins
{
    public static string Describe(Point point, Box<Order> box) => $"{point.X}";
    public static void Start() => Console.WriteLine(Describe(new(1, 2), new()));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Use()
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        context.LoadFromAssemblyPath(typeof(Plugins).Assembly.Location)
            .GetType("Scenes.Plugins")!.GetMethod("Start")!.Invoke(null, null);
        context.Unload();
        return new(context);
    }

    public static void Play()
    {
        for (int i = 0; i < 3; i++)
        {
            for (WeakReference context = Use(); context.IsAlive; GC.WaitForPendingFinalizers())
                GC.Collect();
        }
        Start();
    }
}

static class Dialogue
{
    static void Heard(string line) => Console.WriteLine(line);

    public static void Play()
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
            Heard(line);
    }
}

static class Crash
{
    static void Die(int code)
    {
        Console.WriteLine("last words");
        System.Diagnostics.Process.GetCurrentProcess().Kill();
    }

    public static void Play() => Die(7);
}

static class Busy
{
    static double Spin()
    {
        double sum = 0;
        for (int i = 0; i < 150_000_000; i++)
            sum += Math.Sqrt(i);
        return sum;
    }

    static void Idle() => Thread.Sleep(Timeout.Infinite);

    public static void Play()
    {
        new Thread(Idle) { IsBackground = true }.Start();
        Console.WriteLine(Spin() > 0);
    }
}
