using System.IO;
using System.Text;
using System.Threading.Tasks;

namespace Scenes;

static class Logs
{
    static void Line(StreamWriter log, int n) => log.WriteLine($"line é {n}");
    static void Formatted(StreamWriter log) => log.Write("formatted {0}\n", new string('x', 3000));
    static Task Later(StreamWriter log) => log.WriteLineAsync("later");
    static void Appended() => File.AppendAllText("b.log", "appended\n");

    static void Letters(StreamWriter log)
    {
        foreach (char letter in "letters\n")
            log.Write(letter);
    }

    public static void Play()
    {
        File.Delete("b.log");
        using var log = new StreamWriter("a.log", false, Encoding.UTF8);
        using var data = new StreamWriter("data.txt");
        for (int n = 0; n < 1000; n++)
            Line(log, n);
        Line(data, 0);
        Formatted(log);
        Letters(log);
        Later(log).Wait();
        Appended();
    }
}
