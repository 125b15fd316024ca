using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Collections.Immutable;
using System.Collections.ObjectModel;
using System.IO;
using System.Linq;
using System.Text;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Scenes;

enum Colour : sbyte { Red = -1, Green }

[Flags]
enum Access { None, Read = 1, Write = 2 }

record struct Point(int X, int Y);
record struct Mixed(double Weight, string Label);
record struct Flipped(long Count, float Share);
record struct Large(long A, long B, Point Where, string Note);
record struct Small(byte A, byte B, byte C);
record Customer(string Name, string Password);

class Order(int id, Customer customer)
{
    public decimal Total = -3.50m;
    public Order? Next = null;

    public int Id() => id + customer.Name.Length;
    public string? ApiKey { get; set; }
}

static unsafe class Values
{
    static T Same<T>(T value) => value;
    static void Integers(sbyte a, byte b, short c, ushort d, int e, uint f, long g, ulong h) { }
    static float Reals(float a, double b, double c, double d) => a;
    static char Text(bool flag, char letter, string text, string? nothing) => letter;
    static Colour Enums(Colour colour, Access access, Access odd, DayOfWeek day) => colour;
    static decimal Money(decimal a, decimal b, decimal c) => a * 2;
    static void Times(DateTime utc, DateTimeOffset local, TimeSpan span, DateOnly day) { }
    static int? Optional(int? some, Point? none, Guid id) => some + 1;
    static void Arrays(int[] few, string[] words, Small[] small, int[,] grid, long[] many) { }
    static void Spans(ReadOnlySpan<char> text, Span<int> numbers, int* pointer) { }
    static Large Structs(Point point, Mixed mixed, Large large) => large;
    static Mixed MakeMixed() => new(1.5, "a");
    static Flipped MakeFlipped() => new(7, 0.25f);
    static void Collections(List<Point> list, Dictionary<string, int> map, (int, string) pair) { }
    static void Objects(Order order, object boxed, Version library, CancellationToken cancellationToken) { }
    static void Rows(Queue<int> ring, Stack<int> stack, ArraySegment<int> part, Memory<int> memory,
                     ReadOnlyMemory<char> letters, IReadOnlyList<int> made, object wrapped, object unset) { }
    static void Tables(ConcurrentDictionary<string, string> map, IGrouping<int, int> group) { }
    static void Texts(StringBuilder chunks, Uri address, FileInfo file, Type type) { }
    static void Pending(Task task, IEnumerable<int> steps) { }
    static void Nowhere(ref string nothing, ref byte beyond) { }

    static bool References(ref int count, out string word, in Point point)
    {
        count++;
        word = "set";
        return true;
    }

    static void Collects(ref int onHeap) => GC.Collect();

    public static void Play()
    {
        Integers(-1, 255, -2, 65535, int.MinValue, uint.MaxValue, long.MinValue, ulong.MaxValue);
        Reals(0.1f, 0.1 + 0.2, double.NaN, 1e300);
        Text(true, '\'', "naïve \"😀\"\n", null);
        Enums(Colour.Red, Access.Read | Access.Write, (Access)8, DayOfWeek.Friday);
        Money(-3.50m, 0.001m, decimal.MaxValue);
        Times(new(2024, 2, 29, 13, 5, 9, 250, DateTimeKind.Utc),
              new(2000, 1, 1, 0, 0, 0, TimeSpan.FromMinutes(-210)), new(-1, -2, -3, -4), default);
        Optional(4, null, new("0f8fad5b-d9cb-469f-a165-70867728950e"));
        Arrays([1, 2], ["a", null!], [new(1, 2, 3), new(4, 5, 6)], new[,] { { 1, 2 }, { 3, 4 } },
               new long[1000]);
        Spans("a span".AsSpan(2), stackalloc[] { 1, 2 }, (int*)16);
        Structs(new(1, 2), MakeMixed(), new(1, 2, new(3, 4), "n"));
        MakeFlipped();
        var map = new Dictionary<string, int> { ["a"] = 1, ["b"] = 2, ["c"] = 3 };
        map.Remove("a");
        var ring = new Queue<int>([1, 2, 3]);
        ring.Dequeue();
        ring.Enqueue(4);
        Rows(ring, new([1, 2]), new([1, 2, 3], 1, 2), new[] { 1, 2, 3 }.AsMemory(2), "a word".AsMemory(2),
             [5, 6], new ReadOnlyCollection<int>(ImmutableArray.Create(7)), default(ImmutableArray<int>));
        Tables(new() { ["password"] = "x" }, new[] { 1, 3 }.GroupBy(n => n % 2).First());
        Texts(new StringBuilder(2).Append("in ").Append("three chunks").Append(" of text, at the least"),
              new("https://example.test/a?b=1"), new("/a/b"), typeof(List<int?>));
        Collections([new(1, 2)], map, (1, "one"));
        var order = new Order(7, new("Ada", "tulip-4821"));
        order.Id();
        Objects(order, Colour.Green, new(1, 2), default);
        Same(new Point(5, 6));
        Same("text");
        Pending(Task.Delay(Timeout.Infinite), Later.Steps(3));
        Same(new KeyValuePair<string, Point>("key", new(1, 2)));
        int factor = 3;
        int Times3(int n) => n * factor;
        Times3(2);
        int count = 1;
        References(ref count, out _, new(1, 2));
        Nowhere(ref Unsafe.NullRef<string>(), ref *(byte*)1);
        Collects(ref (new int[1])[0]);
    }
}

static class Later
{
    public static IEnumerable<int> Steps(int last) { yield return last; }
}

static class Masking
{
    static void Login(string user, string password) => Send($"{user}:{password}");
    static void Send(string line) { }
    static void Wrapped(Uri address, StringBuilder text, ConcurrentDictionary<string, string> map) { }
    record Token(Colour Kind, string Text);
    class AccessToken { public string Type = "id", Value = "olive-5120"; }
    static Token NextToken(Token token, AccessToken oldToken, string idToken) => token;
    static string GetToken() => "maple-7730";
    static void Configure(Dictionary<string, string> settings, string[] words) { }
    static bool TryGet(string name, out string value) => (value = "cedar-1156") != null;

    static async Task<string> ReadSecret()
    {
        await Task.Yield();
        return "birch-9904";
    }

    public static async Task Play()
    {
        Login("ada", "tulip-4821");
        Send(GetToken());
        NextToken(new(Colour.Red, "if"), new(), "olive-9034");
        Configure(new() { ["api_key"] = "aspen-3318", ["host"] = "db" }, ["--password", "elder-6642"]);
        TryGet("DB_PASSWORD", out _);
        new Order(1, new("Ada", "hazel-2075")).ApiKey = "rowan-5589";
        Send(await ReadSecret());
        Wrapped(new("https://ada:alder-4419@example.test/"), new("password=larch-7310"),
                new() { ["api_key"] = "olive-2264" });
    }
}
