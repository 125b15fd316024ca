/* The raw recording: what probes write and the recorder reads.
 *
 * Probes write only to the pool, a file in memory that every process maps: one struct raw_control,
 * the rules and their text, and then chunks. Nothing that is done to a disk can fault them or make
 * them wait. The keeper, a process of the recorder's, copies the pool into a directory of four
 * files, which is usable whenever its writers are killed:
 *
 *   control  the first part of the struct raw_control
 *   notes    rare facts, such as the names of functions
 *   events   chunks, each filled by one thread
 *   totals   chunks that stand for the events that were given up for want of room
 *
 * Version 1 has no `totals`, its `control` is shorter, and its chunks are of several sizes.
 * Numbers are in the machine's byte order. Times are ticks of the clock that `control` names. */
#pragma once

#include "trace/model.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define RAW_MAGIC "tracetui-raw-2\n"
#define RAW_MAGIC_1 "tracetui-raw-1\n"
/* Holds the pool's path, a colon, and where the process's seccomp filters are listed. It ends
 * with the mark if the program is counted in `starting`. */
#define RAW_VARIABLE "TRACETUI_RECORDING"
#define RAW_AWAITED "+"
/* These are lists. The probe's part goes first, with a colon after it if the program has a value of
 * its own, even an empty one; so the probe can put back just what the program was meant to see. */
#define RAW_PRELOAD_VARIABLE "LD_PRELOAD"
#define RAW_SANITIZER_VARIABLE "ASAN_OPTIONS"
/* AddressSanitizer otherwise refuses to start behind a preloaded library. */
#define RAW_SANITIZER_OPTION "verify_asan_link_order=0"
#define RAW_PACKED __attribute__((packed, aligned(4)))

/* The control file */

enum raw_state {
    RAW_PAUSED = 1,
    RAW_STOPPED = 2
};

enum raw_option {
    RAW_OPTION_TSC = 1,    /* ticks are the processor's; otherwise monotonic nanoseconds */
    RAW_OPTION_COARSE = 2, /* calls are timed by `coarse_time` */
    RAW_OPTION_CPU_TIME = 4,
    RAW_OPTION_NO_TIMELINE = 8,
    RAW_OPTION_NARROWED = 16, /* some rule includes, so nothing is traced by default */
    RAW_OPTION_NO_SYSTEM = 1 << 6,
    RAW_OPTION_ATTACHED = 1 << 7, /* to a process that was running: there is no probe */
    RAW_OPTION_LINES = 1 << 8,
    RAW_OPTION_ALLOCATIONS = 1 << 9,
    RAW_OPTION_PATCHES = 1 << 10, /* some rule patches */
    RAW_OPTION_THROWS = 1 << 11,
    RAW_OPTION_NO_CLOCK = 1 << 12,  /* in a probe: its process may not read one */
    RAW_OPTION_VARIABLES = 1 << 16, /* some rule asks for them; RAW_OPTION_LINES is set too */
    RAW_OPTION_SAMPLES_WAITING = 1 << 20,
    RAW_OPTION_ONLY_RUNS = 1 << 22,
    RAW_OPTION_LOGS = 1 << 24, /* some rule names logs */
    RAW_OPTION_SYSLOG = 1 << 25,
    RAW_OPTION_WAITS = 1 << 26, /* the recorder adopts orphans */
};

struct raw_stream {
    uint64_t device, inode;
    uint32_t open;
    uint32_t marks;        /* status flags that tell our /dev/null from any other */
    _Atomic uint32_t lock; /* held across a write, so that `order` is the true order */
    _Atomic uint64_t order;
    _Atomic uint64_t size; /* of all that was written, kept or not */
};

/* After those of enum stream come syslog, and one for each of the control's logs. */
enum {
    RAW_STREAM_SYSLOG = STREAM_STDERR + 1,
    RAW_FIRST_LOG,
    RAW_LOGS = 4096,
};

enum raw_content {
    CONTENT_UNKNOWN,
    CONTENT_LINES,
    CONTENT_DATA
};

/* See abi/logs.h. */
struct raw_log {
    _Atomic uint64_t hash; /* of its path; 0 in a free entry */
    _Atomic uint64_t order;
    _Atomic uint32_t lock, content;
};

enum raw_question {
    RAW_ASK_MODULE = 1, /* struct raw_address: keep this file open, in case it is deleted */
    RAW_ASK_FUNCTION,   /* struct raw_address; the answer is a probe_function */
    RAW_ASK_RUN_RULE,   /* the number of such a function; the answer is filter_run_rule's */
    RAW_ASK_PLAN,       /* struct raw_address; see entries/plan.h for these two */
    RAW_ASK_SELECTION,
    RAW_ASK_PATCHES, /* see patches.h */
    RAW_ASK_WATCH,   /* struct raw_watch; the answer is 0 or an errno, as an int32_t */
    RAW_ASK_PATH,    /* struct raw_descriptor; the answer is its file's path, with no NUL */
    RAW_ASK_STANDBY, /* see abi/standby.h */
};

/* See native/watch_guests.h. In a namespace a thread's id may be another's outside, so it shows
 * which it is by a word that only its memory has. */
struct raw_watch {
    uint64_t token, token_address;
    int32_t tid;
    uint32_t leaves; /* it is to be let go again */
};

struct raw_descriptor {
    uint64_t device, inode;
    int32_t tid, number;
};

/* For what only the recorder can work out, such as anything in DWARF. */
struct raw_mailbox {
    _Atomic uint32_t holder, asked, answered;
    uint32_t question, size;
    unsigned char data[8192];
};

enum {
    RAW_CAPTURES = 128,
    RAW_HANDOVERS = 1024,
    RAW_SHARED_NUMBERS = 8192,
    RAW_FILTER_WORDS = 8192,
};

/* What the keeper gave up to stay within a bound. */
struct raw_dropped {
    uint64_t bound;        /* in bytes, when it last gave something up; or 0 */
    uint64_t calls, until; /* that are not on the timeline, and the time of the last */
    uint64_t output_until; /* output up to this time is gone */
    uint64_t pathless;     /* calls that are counted, but whose time is their callers' */
    uint64_t system_events;
    uint32_t is_last; /* the bound is that of --last, which keeps no totals */
    uint32_t was_cut; /* something else cut the files short */
};

/* See core/pool.h. */
struct raw_pool {
    uint64_t offset; /* of its first chunk */
    _Atomic uint32_t segments, cursor, closings;
    _Atomic uint32_t wants_backlog,
        is_full;                    /* it is asked to grow for bursts now; it cannot grow */
    _Atomic uint32_t wakes, passes; /* futexes: to the keeper, and from it */
};

enum {
    RAW_SITES_MOST = 126,
    RAW_SITE_PLANS = 8,
};

/* Where a library makes system calls; see system/sites_x86_64.c. */
struct raw_sites {
    uint32_t count;
    struct raw_site {
        uint32_t offset; /* in its code, of what is to be replaced */
        uint16_t number;
        uint8_t room;
        uint8_t is_call; /* of a function that makes any call, and so has no number or room */
    } list[RAW_SITES_MOST];
};

struct raw_site_plans {
    _Atomic uint32_t count;
    _Atomic uint64_t keys[RAW_SITE_PLANS]; /* set last */
    struct raw_sites sites[RAW_SITE_PLANS];
};

/* See record/keeper/keeper.h. */
struct raw_keeper {
    int32_t pid;
    int32_t files[4]; /* its descriptors, once it keeps the files in memory */
    _Atomic uint32_t is_in_memory, saves_asked, saves_done;
    _Atomic uint32_t is_ending, has_ended, recorder_is_gone, recorder_is_stopped, lingers;
    _Atomic int64_t max_size, last;        /* 0 for no such bound */
    _Atomic int64_t bound, used, expected; /* the last is the sum once the database is made */
};

/* See abi/standby.h. */
struct raw_standby {
    _Atomic uint32_t round, woken; /* the second is the latest that the recorder has seen to */
    _Atomic uint64_t challenge;    /* which the recorder looks for in a process's memory */
};

enum raw_look_state {
    LOOK_FREE,
    LOOK_CLAIMED,
    LOOK_ASKED,
    LOOK_BEGUN,
    LOOK_DONE, /* whoever asked may go on */
    LOOK_READ,
};

enum {
    RAW_LOOKS = 16
};

/* See looks.h. */
struct raw_look {
    _Atomic uint32_t state;
    struct raw_look_request {
        int32_t pid, tid, signal; /* the first is 0 for all processes; the second is the asker */
        uint64_t context;
    } request;
    int32_t looker, file;   /* its process, and the descriptor there with the answer for all */
    _Atomic uint32_t holds; /* it wants watched threads to stay stopped */
};

struct raw_control {
    char magic[16];
    uint32_t options, rule_count;
    uint32_t ring_chunk_size; /* in version 1, with --last; see `ring_chunks` */
    uint32_t sample_hz;       /* 0 unless stacks are sampled */
    int32_t recorder_pid;
    _Atomic int32_t program_pid;
    _Atomic uint32_t state;
    _Atomic uint32_t started; /* a function of --start-at has been called */
    _Atomic uint32_t forking; /* children that have yet to announce themselves */
    char probe_path[64];
    int64_t start_epoch_ns;
    uint64_t start_time, ticks_per_ms;
    _Atomic uint64_t scale; /* nanoseconds in 2^32 ticks */
    _Atomic uint64_t end_time, paused_at, resumed_at, paused_ticks;

    _Alignas(64) _Atomic uint64_t coarse_time;

    _Alignas(64) _Atomic uint32_t functions, statements, processes, threads;
    uint32_t ring_chunks;
    uint64_t ring_turns; /* if there were more of these, old chunks were used again */
    _Atomic int32_t stop_errno, loss_errno;
    struct raw_stream streams[2];

    /* Version 1 ends here. */
    char pool_path[64];
    struct raw_dropped dropped;
    _Atomic uint64_t log_size;     /* of all that was written to syslog and logs, kept or not */
    _Atomic int32_t starting;      /* programs that were executed, and have yet to load the probe */
    _Atomic uint64_t unseen_bytes; /* of output, by tasks that have no thread to record it on */

    /* The rest is only in the pool. */
    /* By pid: which streams descriptors 1 and 2 are copies of, for the next image to read. */
    _Atomic uint64_t handovers[RAW_HANDOVERS];
    struct raw_log syslog, logs[RAW_LOGS];
    /* The latest files that catch what tests print; see console/logs.c. */
    _Atomic uint64_t captures[RAW_CAPTURES], capture_count;
    struct raw_mailbox mailbox;
    struct raw_look looks[RAW_LOOKS];
    _Atomic uint32_t has_own_ptracer; /* some process has said who may trace it */
    struct raw_pool pool;
    struct raw_keeper keeper;
    struct raw_standby standby;
    _Atomic uint32_t recorder_beat; /* goes up for as long as the recorder runs */
    /* Some process can wake nobody, or tells the time by `coarse_time` alone. */
    _Atomic uint32_t needs_polling;
    _Atomic int32_t relayed_from[32]; /* by signal: who sent the last that the recorder passed on */
    struct raw_site_plans site_plans;
    _Atomic uint64_t shared_numbers[RAW_SHARED_NUMBERS]; /* see unwind/shared.h */
    _Atomic uint32_t filters_end;
    uint64_t filters[RAW_FILTER_WORDS]; /* see core/seccomp.c */
    char directory[4096];
};

enum raw_rule_kind {
    RULE_INCLUDE = 1,
    RULE_EXCLUDE = 2,
    RULE_ARGUMENTS = 4,
    RULE_RESULT = 8,
    RULE_START = 16,
    RULE_NO_ARGUMENTS = 32,
    RULE_NO_RESULT = 64,
    RULE_VARIABLES = 1 << 7,
    RULE_NO_VARIABLES = 1 << 8,
    RULE_TEXT = 1 << 11,
    RULE_RUN = 1 << 12,
    RULE_NO_RUN = 1 << 13,
    RULE_TEST = 1 << 15, /* the run is a test */
    /* Those above are for functions. */
    RULE_FIELDS = 1 << 16, /* `name` is a type */
    RULE_MASK = 1 << 17,   /* `name` is a parameter, field or key */
    RULE_REVEAL = 1 << 18,
    RULE_COMMANDS = 1 << 19,   /* `fields` is the table of values/commands.h */
    RULE_LOGS = 1 << 24,       /* `fields` are patterns for paths */
    RULE_COPIERS = 1 << 25,    /* `fields` are programs whose own files are no logs */
    RULE_FILTERS = 1 << 26,    /* the same, and nor is a new file on their standard output */
    RULE_NOT_SYSLOG = 1 << 27, /* `fields` are patterns for lines */
    RULE_ONLY_RUNS = 1 << 28,  /* `name` is a run's; others have no values or lines */
};

/* Patterns are offsets into the control file, or 0. All that are given must match. */
struct raw_rule {
    uint32_t kinds;
    uint32_t any, name, module, file, parameters;
    uint32_t run, key, when, outcome; /* templates; see tracetui-rules(5) */
    uint32_t fields;      /* strings, up to an empty one; for "means", word and pattern */
    uint32_t patches;     /* it may choose native functions that were not built for calls */
    uint32_t is_built_in; /* every recording has it */
    _Atomic uint32_t matched;
};

static inline struct raw_rule *raw_rules(struct raw_control *control)
{
    return (struct raw_rule *)(control + 1);
}

static inline void raw_count_output(struct raw_control *control, uint32_t stream, uint64_t size)
{
    *(stream < RAW_STREAM_SYSLOG ? &control->streams[stream - 1].size : &control->log_size) += size;
}

static inline void raw_resume(struct raw_control *control, uint64_t now)
{
    control->paused_ticks += now > control->paused_at ? now - control->paused_at : 0;
    control->resumed_at = now;
    control->state &= ~(uint32_t)RAW_PAUSED;
}

static inline void raw_advance_coarse_time(struct raw_control *control, uint64_t now)
{
    for (uint64_t was = control->coarse_time;
         was < now && !atomic_compare_exchange_weak(&control->coarse_time, &was, now);)
        continue;
}

static inline uint64_t raw_fine_time(uint32_t options)
{
#ifdef __x86_64__
    if (options & RAW_OPTION_TSC)
        return __builtin_ia32_rdtsc();
#endif
    (void)options;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Notes: a struct raw_note, then `size` bytes of strings, each with its NUL. */

/* How the keeper can tell that a process has gone. */
enum raw_life {
    LIFE_UNKNOWN,
    LIFE_BY_PID,
    LIFE_BY_LOCK,       /* it has one on the byte of the pool that has its number */
    LIFE_BY_LOCK_ALONE, /* the same, and its id is of another namespace */
};

enum raw_note_kind {
    NOTE_FUNCTION = 1, /* id, a: line; name, file */
    NOTE_ADDRESS,      /* id, a: address in the module, b: its mtime; the module's path */
    NOTE_PROCESS,      /* id, a: pid, and above its 32 bits the process that forked it, b: time,
                        * extra: enum raw_life; name */
    NOTE_THREAD_NAME,  /* id; name */
    NOTE_CALL_COST,    /* id: process, a and b: ticks in 256 calls, inside them and in all;
                        * extra: ticks in a hit */
    NOTE_PAUSE,        /* a: time */
    NOTE_RESUME,       /* a: time */
    NOTE_PROPERTY,     /* key, value */
    NOTE_NOTICE,       /* a: how many, or 0 for one; kind, place */
    NOTE_RUNTIME,      /* id: process; a runtime that the probe now traces */
    NOTE_SOURCE,       /* path, text */
    NOTE_STATEMENTS,   /* id: the first; path, "LINE:COLUMN " for each */
    NOTE_FRAME,        /* as NOTE_ADDRESS, for an instruction `extra` bytes into its function;
                        * a second string may say where a watcher holds the file open */
    NOTE_TEMPLATES,    /* id: a function; the templates of its arguments and of its result */
    NOTE_LAST_SEEN,    /* id: a process that has ended, a: when it was last known to run */
    NOTE_LOG,          /* id: a stream; its path */
    NOTE_NO_LOG,       /* id: such a stream, whose file turned out to hold data */
    NOTE_ORPHAN_ENDED, /* a: pid, b: time, extra: its wait status; name */
    NOTE_COMMAND,      /* a: pid, b: time, extra: whether it is new; command, LD_LIBRARY_PATH */
    NOTE_CODE,         /* as NOTE_ADDRESS, for a function that another note names */
    NOTE_PLACE,        /* as NOTE_FUNCTION, for a frame that stands at line b */
    NOTE_SNAPSHOT,     /* a: pid, b: time; see attach/snapshot_json.h */
    NOTE_TITLE,        /* id: process; its new name */
};

struct raw_note {
    uint32_t kind, size, id, extra;
    uint64_t a, b;
};

struct raw_place {
    uint32_t line, column; /* from 1; the column may be 0 */
};

struct raw_address {
    uint64_t address, mtime;
    char path[4096];
};

static inline uint64_t raw_mtime(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

/* Chunks */

/* The locks of an open file, which glibc 2.17 does not name. */
enum {
    RAW_GET_LOCK = 36,
    RAW_SET_LOCK = 37
};

enum {
    RAW_CHUNK_MAGIC = 0x6b6e6863,
    RAW_PAGE = 4096,
    RAW_CHUNK_SIZE =
        16 << 10,            /* in the pool. In a file, none but a larger one crosses a multiple */
    RAW_RESTATING_STEP = 16, /* each chunk whose index is a multiple begins with RAW_OPEN */
    RAW_MOST_PAYLOAD = 4096,
};

enum raw_chunk_kind {
    CHUNK_EVENTS = 1,
    CHUNK_NODES,
    CHUNK_LINE_COUNTERS,
    CHUNK_NOTE,   /* only in the pool: part `index` of note number `thread`, `time` bytes long */
    CHUNK_OUTPUT, /* events: the output and samples of calls that were given up */
    CHUNK_PATHS,  /* nodes, packed; see below */
    CHUNK_RESUME, /* events: RAW_RESUME, then the calls that were open where those end */
};

struct raw_chunk {
    _Atomic uint32_t magic; /* set last */
    _Atomic uint32_t pins;  /* its thread, and each record that may yet be amended */
    uint32_t size, kind;
    uint32_t process, thread;
    int32_t pid, tid;
    uint32_t index; /* among the thread's chunks of this kind; one that is skipped was lost */
    uint32_t fiber;
    _Atomic uint32_t owner;   /* the process that took it; 0 while it is free */
    _Atomic uint32_t closing; /* 0 until its thread moves on; then its place in that order */
    uint64_t time;            /* that the first delta counts from */
};

/* After its header a chunk of events is 32-bit words, up to a zero. The low bits are a tag:
 *
 *   WORD_FROM    position:30, not 0: where the innermost call stands at the next enter
 *   WORD_ENTER   delta:14 function:16
 *   WORD_LEAVE   delta:30
 *   WORD_RECORD  size:24 type:6, then `size` bytes, padded to a word
 *
 * A delta is the ticks since the thread's last time. A record's first word is stored last. */
enum raw_tag {
    WORD_FROM,
    WORD_ENTER,
    WORD_LEAVE,
    WORD_RECORD
};

/* A position says where in its function a frame stands, so it needs no note: it is a line of the
 * function's file, or the distance of an instruction from the function's start. 0 is not known. */
enum {
    RAW_LINES = 1 << 24,
    RAW_CODE_MIDDLE = 1 << 29, /* the position of the start itself */
    RAW_CODE_REACH = RAW_CODE_MIDDLE - RAW_LINES,
};

/* In a list of frames, a number with this bit is the position of the frame before it, or, at the
 * start of the list, of the innermost open call. A sample's list is the same, backwards. */
#define RAW_STANDS UINT32_C(0x80000000)

static inline uint32_t raw_at_line(int64_t line)
{
    return line > 0 && line < RAW_LINES ? (uint32_t)line : 0;
}

static inline uint32_t raw_at_code(uintptr_t start, uintptr_t instruction)
{
    uintptr_t distance = instruction - start + RAW_CODE_REACH;
    return distance < (uintptr_t)2 * RAW_CODE_REACH ? (uint32_t)distance + RAW_LINES : 0;
}

enum raw_record {
    RAW_TIME = 1, /* uint64_t */
    RAW_ENTER,    /* struct raw_enter */
    RAW_OPEN,     /* struct raw_open: a call already open when the chunk began, outermost first */
    RAW_COST,     /* uint64_t: ticks of the probe's own work before the next enter or leave */
    RAW_COUNTER,  /* struct raw_counter */
    RAW_FIBER,    /* uint32_t: whose stack the events belong to from here; 0 is the thread's */
    RAW_END,      /* the thread or fiber is over */
    RAW_ARGUMENT, /* name, NUL, spelling (NULs once erased); for the next enter or instant */
    RAW_RESULT,   /* spelling; for the next leave */
    RAW_THREW,    /* "Type: message", or nothing; for the next leave */
    RAW_THREW_MANGLED, /* the same with a mangled type */
    RAW_UNCAUGHT,      /* the same, for all the calls that are open now and never end */
    RAW_ABANDONED,     /* the next leave is not a return: the call is unfinished */
    RAW_SEEN,          /* uint32_t functions: frames above the open calls, for the next moment */
    RAW_OUTPUT,        /* struct raw_output; a moment */
    RAW_INSTANT,       /* name; a moment */
    RAW_ASYNC_ENTER,   /* struct raw_async */
    RAW_ASYNC_LEAVE,   /* struct raw_async */
    RAW_SAMPLE,        /* struct raw_sample */
    RAW_HIT,           /* struct raw_hit */
    RAW_RUN,           /* struct raw_run, then a name: the innermost call is a root */
    RAW_VALUES,        /* see entries/plan.h; for the next enter or leave */
    RAW_REPORT,  /* uint32_t: 1 as the runtime starts to print an uncaught exception, then 0 */
    RAW_OUTLINE, /* the next async span's own time is that of calls on threads, so it has no self */
    RAW_CUT_BACK,   /* struct raw_cut_back */
    RAW_RESUME,     /* struct raw_resume */
    RAW_ASYNC_EDGE, /* struct raw_async_edge */
    RAW_SYSTEM,     /* struct raw_system; a moment */
    RAW_AT,         /* as RAW_SEEN, with only a position; for the next moment or leave */
    RAW_OUTCOME,    /* uint64_t key, then a word; see probe_outcome */
    RAW_CHANGE,     /* struct raw_change */
    RAW_RECORD_COUNT
};

/* A signal handler jumped out of a hook, so no leaves are written for the calls that it left. */
struct raw_cut_back {
    uint32_t depth; /* how many calls are still open */
};

struct RAW_PACKED raw_resume {
    uint64_t time;
    uint32_t next_index;   /* of the thread's chunks of events: those before it were given up */
    uint32_t output_count; /* of its chunks of output */
};

struct raw_enter {
    uint32_t function, delta, flags; /* of enum call_flag */
};

struct RAW_PACKED raw_run {
    uint64_t key;
    uint32_t function; /* to name it after if its name is empty, or 0 */
};

struct raw_hit {
    uint32_t statement, delta;
};

enum {
    RAW_CHANGE_TO_ARGUMENT = 128, /* among the flags: its value is the argument of that name */
    RAW_IDENTITY_BITS = 40,
};

/* See struct changed in trace/trace.h. After it come `through`, the name, a NUL and the spelling.
 */
struct RAW_PACKED raw_change {
    uint32_t delta, statement;
    uint64_t owner, identity; /* within its process */
    uint16_t through_size, name_size;
    uint16_t kind, flags;
};

struct RAW_PACKED raw_open {
    uint64_t start;
    uint32_t function;
    uint32_t from; /* as WORD_FROM; version 1 lacks it */
};

struct RAW_PACKED raw_counter {
    int64_t value;
    uint32_t measure;
};

struct RAW_PACKED raw_async {
    uint64_t key;
    uint32_t function;
};

/* An edge from the time that was given up, whose other end is not from that time. */
struct RAW_PACKED raw_async_edge {
    struct raw_async async;
    uint64_t time;
    uint32_t enters, is_outline;
};

/* A stack of some thread of the process, which need not be the one that records it. */
struct raw_sample {
    uint32_t thread; /* that thread's number, or 0 if it is not known */
    int32_t tid;
    uint32_t periods;     /* of sample_hz, that the stack stands for */
    uint32_t functions[]; /* innermost first */
};

enum {
    RAW_SAMPLE_DEPTH = (RAW_MOST_PAYLOAD - sizeof(struct raw_sample)) / sizeof(uint32_t)
};

enum raw_output_state {
    OUTPUT_BUFFERED, /* the program produced the bytes, but they never left its buffer */
    OUTPUT_WRITTEN,
    OUTPUT_WITHDRAWN,
    OUTPUT_MISSING, /* `written` bytes went by unseen */
    OUTPUT_STYLE,   /* see console_style */
};

enum {
    RAW_ORDER_STEP = 8 /* between the orders of two pieces, if nothing was written between them */
};

/* Made when bytes are produced, and amended when they are written. Until then `written` is 0, or
 * says how many of the bytes there are so far. */
struct RAW_PACKED raw_output {
    uint64_t order; /* the time of the write, made unique */
    uint32_t written;
    uint16_t stream;
    volatile uint16_t state;
    char bytes[];
};

enum raw_target {
    TARGET_GIVEN,
    TARGET_FORKED, /* the command that the new process `pid` went on to run */
    TARGET_ENDED,  /* the last command of the process `pid` */
};

enum {
    RAW_ERROR_UNKNOWN = -1 /* it failed, and the reason was not seen */
};

/* Four texts follow; see system_record.h. One that is made before its outcome is known is amended.
 */
struct raw_system {
    uint8_t kind, target;
    volatile uint16_t is_withdrawn;
    volatile int32_t error; /* an errno, in place of the error's text */
    int32_t pid;            /* of a child, which begins the detail; or 0 */
    uint32_t unused;        /* so that it is amended as a struct raw_output is */
};

/* The measures that a thread counts. In a probe, MEASURE_COMPENSATED counts its own cost. */
enum {
    RAW_MEASURES = MEASURE_GC_TIME + 1
};

enum {
    NODE_OUTLINE = 1 << 30 /* among `measured`: see RAW_OUTLINE */
};

/* A chunk of paths has, as varints for each: its function, how far back its parent is, its calls,
 * `measured`, and its amounts.
 *
 * A chunk of nodes holds these, up to one with no function. They are numbered from 1 across a
 * thread's chunks, and parent 0 is the root. */
struct raw_node {
    uint32_t function, parent, number;
    uint32_t measured; /* 1 << measure, for the counters among `amounts` */
    uint64_t calls;
    uint64_t opened;         /* when the open call began, or 0 */
    struct raw_node *recent; /* the probe's own: the child last entered */
    int64_t amounts[RAW_MEASURES];
};

/* A chunk of line counters holds these, up to one with no statement. */
struct raw_line_counter {
    uint32_t statement, open; /* the second counts the calls that are at it now */
    int64_t hits, total, self;
    uint64_t open_since, running_since;
};

static inline void raw_line_counter_end(struct raw_line_counter *line_counter, uint64_t now)
{
    if (!--line_counter->open)
        line_counter->total += (int64_t)(now - line_counter->open_since);
}

/* Self time now goes to `next`, which may be NULL. */
static inline void raw_line_counter_run(struct raw_line_counter **running,
                                        struct raw_line_counter *next, uint64_t now)
{
    struct raw_line_counter *last = *running;
    if (last) {
        last->self += (int64_t)(now - last->running_since);
        last->running_since = 0;
    }
    if ((*running = next))
        next->running_since = now;
}

/* The statement that a call is at, and the one that its callers were at. */
struct raw_call_line {
    struct raw_line_counter *own, *outer;
};

static inline void raw_line_counter_hit(struct raw_line_counter **running,
                                        struct raw_call_line *line,
                                        struct raw_line_counter *line_counter, uint64_t now)
{
    if (line->own)
        raw_line_counter_end(line->own, now);
    else
        line->outer = *running;
    line->own = line_counter;
    line_counter->hits++;
    if (!line_counter->open++)
        line_counter->open_since = now;
    raw_line_counter_run(running, line_counter, now);
}

static inline void raw_line_counter_leave(struct raw_line_counter **running,
                                          struct raw_call_line *line, uint64_t now)
{
    raw_line_counter_end(line->own, now);
    line->own = NULL;
    raw_line_counter_run(running, line->outer, now);
}
