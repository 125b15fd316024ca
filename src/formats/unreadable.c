#include "formats/unreadable.h"

#include "base/json.h"
#include "base/memory.h"

#define MAGIC(offset, bytes) offset, sizeof(bytes) - 1, bytes

#define CALLGRIND \
    "is callgrind's data, which has no stacks; read it with callgrind_annotate or KCachegrind"
#define CTF "is part of an LTTng or other CTF trace; read it with babeltrace2"
#define FTRACE                                                                                    \
    "is ftrace's text, of the kernel's events; open it in Perfetto, or record with: perf record " \
    "-g"
#define ANDROID "is an Android method trace; open it in Android Studio or the Firefox Profiler"
#define GECKO \
    "is a raw Gecko profile; open it in the Firefox Profiler, and load what that downloads"
#define SPEEDSCOPE "; open it in speedscope, and load what that exports"
#define PCAP "is a capture of network packets, not a trace; read it with tshark or Wireshark"

static const struct {
    size_t offset, size;
    const char *magic, *advice;
} kinds[] = {
    {MAGIC(0, "PERFILE2"), "is perf's own data; convert it with: perf script -i FILE > perf.txt"},
    {MAGIC(0, "2ELIFREP"), "is perf's own data; convert it with: perf script -i FILE > perf.txt"},
    {MAGIC(0, "FLR\0"),
     "is a Java flight recording; convert it with async-profiler's: jfrconv -o collapsed FILE "
     "stacks.folded"},
    {MAGIC(0, "Ftrace!\0"), "is one file of a uftrace recording; give the directory that holds it"},
    {MAGIC(0, "SIMPLEPERF"), "is a simpleperf report; convert its perf.data with: report_sample.py "
                             "-i perf.data > perf.txt"},
    {MAGIC(0, "SQLite format 3"),
     "is a database, which cannot be read zipped or from a pipe; name the file itself"},
    {MAGIC(0, "7z\xbc\xaf"), "is a 7-Zip archive; unpack it with: 7z x FILE"},
    {MAGIC(0, "\4\"M\30"), "is compressed with lz4; read it with: lz4 -dc FILE | tracetui -"},
    {MAGIC(0, "gmon"), "is gprof's data, which has no stacks; read it with gprof, or run the "
                       "program under: tracetui record"},
    {MAGIC(0, "\27\10Dtracing"),
     "is trace-cmd's data, of the kernel's events; open it in KernelShark or Perfetto"},
    {MAGIC(0, "# tracer: "), FTRACE},
    {MAGIC(0, "*version\n"), ANDROID},
    {MAGIC(0, "SLOW\xf3\0"), ANDROID},
    {MAGIC(4, "!FastSerialization"), "is a .netperf file, of .NET Core 2; convert it with: "
                                     "dotnet-trace convert --format Speedscope FILE"},
    {MAGIC(0, "Running Time\tSelf"), "is a copy from Instruments" SPEEDSCOPE},
    {MAGIC(0, "Weight\tSelf Weight"), "is a copy from Instruments" SPEEDSCOPE},
    {MAGIC(0, "# ninja log"),
     "is ninja's log; convert it with ninjatracing: ninjatracing FILE > trace.json"},
    {MAGIC(0, "# callgrind format"), CALLGRIND},
    {MAGIC(0, "version: 1\ncreator: "), CALLGRIND},
    {MAGIC(0, "desc: "),
     "is the output of Valgrind's massif or cachegrind; read it with ms_print or cg_annotate"},
    {MAGIC(0, "LPKSHHRH"),
     "is a file of the systemd journal; read it with: journalctl --file FILE -o json | tracetui -"},
    {MAGIC(0, "JAVA PROFILE"),
     "is a Java heap dump, not a trace; open it in VisualVM or Eclipse MAT"},
    {MAGIC(0, "\xc1\x1f\xfc\xc1"), CTF},
    {MAGIC(0, "/* CTF "), CTF},
    {MAGIC(0, "\xd4\xc3\xb2\xa1"), PCAP},
    {MAGIC(0, "\n\r\r\n"), PCAP},
    {MAGIC(0, "memray"), "is a memray capture; read it with: memray tree FILE"},
    {MAGIC(16, "\4\0>\0\1\0\0\0"),
     "is a core dump, not a trace; read it with gdb, or run the program under: tracetui record"},
    {MAGIC(0, "\177ELF"), "is a program, not a trace; trace it with: tracetui record -- FILE"},
    {MAGIC(0, "v8-version,"),
     "is the log of node --prof; run the program again with: node --cpu-prof"},
    {MAGIC(0, "heap profile: "),
     "is pprof's old text form; convert it with: go tool pprof -proto FILE > profile.pb.gz"},
    {MAGIC(0, "goroutine profile: "),
     "is pprof's old text form; convert it with: go tool pprof -proto FILE > profile.pb.gz"},
    {MAGIC(0, "\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"),
     "is a gperftools profile; convert it with: go tool pprof -proto PROGRAM FILE > profile.pb.gz"},
    {MAGIC(0, "go 1."),
     "is a Go execution trace; convert it with: go tool trace -pprof=sched FILE > profile.pb.gz"},
};

/* JSON documents, by a member of the outermost object and some text in that. */
static const struct {
    const char *member, *text, *advice;
} documents[] = {
    {"log", "\"entries\"",
     "is a HAR file of a browser's requests; open it in the browser's Network panel, or save a "
     "trace from the Performance panel"},
    {"snapshot", "\"node_fields\"",
     "is a V8 heap snapshot, not a trace; open it in DevTools' Memory panel"},
    {"meta", "\"stackwalk\"", GECKO},
    {"profile", "\"stackwalk\"", GECKO},
    {"recording", "\"instrumentTypes\"", "is a timeline of Safari's" SPEEDSCOPE},
    {"head", "\"hitCount\"", "is a V8 profile of the old form" SPEEDSCOPE},
    {"frames", "\"total_samples\"", "is stackprof's JSON" SPEEDSCOPE},
    {"cost_centres", "\"label\"", "is GHC's profile" SPEEDSCOPE},
    {"dhatFileVersion", "2", "is DHAT's data; open it in Valgrind's dh_view.html"},
};

static const char *advice_for_json(struct text head)
{
    if (text_starts(head, TEXT("[{\"traceId\"")) && text_find(head, TEXT("\"binaryAnnotations\"")))
        return "has Zipkin's spans of version 1; fetch them from the server's /api/v2/traces";
    for (size_t i = 0; i < COUNT_OF(documents); i++)
        if (text_find(json_field(head, documents[i].member), text_of(documents[i].text)))
            return documents[i].advice;
    return NULL;
}

const char *unknown_advice(struct text head)
{
    bool is_ftrace = text_find(head, TEXT(": sched_switch: prev_comm=")) ||
                     text_find(head, TEXT(": tracing_mark_write: "));
    const char *advice = is_ftrace ? FTRACE : advice_for_json(head);
    return advice ? advice : "line 1: not a trace format that tracetui knows";
}

const char *unreadable_advice(struct text head)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts(text_after(head, kinds[i].offset),
                        (struct text){kinds[i].magic, kinds[i].size}))
            return kinds[i].advice;
    return NULL;
}
