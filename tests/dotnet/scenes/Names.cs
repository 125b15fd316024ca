using System;
using System.Collections.Generic;
using System.Linq;

namespace Scenes;

class Box<T>
{
    T? item;

    public void Put(T value) => item = value;
    public static T Echo(T value) => value;
    public U Map<U>(Func<T, U> change) => change(item!);

    public class Lid<V>
    {
        public void Shut() { }
    }
}

class Crate : Box<string> { }

struct Pair<T>
{
    public T First;

    public T Take() => First;
}

class Café : IDisposable
{
    static Café() { }
    public Café() { }
    public Café(int seats) { }
    public int Tables { get; set; }
    void IDisposable.Dispose() { }
}

static class Names
{
    static int Add(int a, int b) => a + b;
    static double Add(double a, double b) => a + b;
    static void Add(List<string> items, int?[] more, ref long sum, out int[,]? grid) => grid = null;
    static T Larger<T>(T a, T b) where T : IComparable<T> => a.CompareTo(b) > 0 ? a : b;

    static IEnumerable<int> Count(int to)
    {
        for (int i = 0; i < to; i++)
            yield return i;
    }

    public static void Play()
    {
        long sum = Add(1, 2) + (long)Add(1.5, 2.5);
        Add(new(), [], ref sum, out _);
        Larger(1, 2);
        Larger("a", "b");
        new Box<int>().Put(1);
        new Box<List<int?>>().Put(new());
        new Crate().Put("a");
        Box<Uri?>.Echo(null);
        new Box<string>().Map(text => new int[0]);
        new Box<string>.Lid<byte>().Shut();
        new Pair<string> { First = "a" }.Take();
        using (new Café(2) { Tables = 1 }) { }
        int Scale(int n) => n * (int)sum;
        Console.WriteLine(Count(2).Select(n => Scale(n)).Sum());
    }
}
