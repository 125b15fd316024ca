// Prints the seconds of CPU time that a loop of empty calls takes.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Calls
{
    const int ThreadClock = 3;

    [DllImport("libc")]
    static extern int clock_gettime(int clock, long[] time);

    static double Seconds()
    {
        var time = new long[2];
        clock_gettime(ThreadClock, time);
        return time[0] + time[1] / 1e9;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Empty() { }

    static void Main(string[] args)
    {
        int count = int.Parse(args[0]);
        double began = Seconds();
        for (int i = 0; i < count; i++)
            Empty();
        double ended = Seconds();
        Console.WriteLine(ended - began);
    }
}
