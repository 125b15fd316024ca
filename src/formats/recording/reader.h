/* Turns a raw recording into events. Nothing in one is trusted: the program shared its memory. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "base/memo.h"
#include "formats/format.h"
#include "formats/recording/directory.h"
#include "native/symbols.h"
#include "probes/abi/system_record.h"

#include <stdio.h>

struct reading {
    struct symbols *symbols;
    progress_function *progress;    /* may be NULL */
    bool is_fresh;                  /* the program has only just ended */
    const char *program;            /* its path, if it is fresh */
    bool wants_only_end;            /* of the calls, if the program is running; see thinning.h */
    struct shortcuts *shortcuts;    /* may be NULL */
    bool had_runtime;               /* set if any process had calls that could be traced */
    bool has_left_some;             /* some process was running as the recording stopped */
    size_t survivors;               /* if it is fresh: how many processes live on */
    char survivor[64];              /* the name and id of the oldest */
    struct text snapshots;          /* of one that is live; see snapshots_ask */
    int64_t console_bytes_expected; /* at least; 0 if that is not known */
};

void recording_read(const struct recording *recording, struct trace *trace, struct reading *reading,
                    struct error *error);

/* The rest is what the reader's files share. Times are ticks since the recording began. */

struct process {
    int32_t pid;
    uint32_t number, name;
    uint64_t inside_cost, call_cost; /* ticks in 256 calls */
    uint32_t hit_cost;               /* ticks */
    uint64_t first_time, last_time;
    bool has_ended, has_foreign_pid;
};

/* One of the recording's streams. */
struct recorded_stream {
    uint32_t path;  /* of a log, among the names */
    uint32_t known; /* the store's number, once it has one */
    bool is_data;
    bool is_in_line;                      /* the piece last read did not end its line */
    const struct process *last_unflushed; /* the last process that left some in a buffer */
    int64_t size;
};

struct function {
    int64_t note;       /* one more than its offset in the notes */
    int64_t code;       /* the same for its NOTE_CODE */
    int64_t line;       /* where it is defined, once it is known */
    uint32_t known;     /* the store's number, once it has one */
    uint32_t templates; /* in the reader's */
};

/* The statements that a process numbered for one file. */
struct statement_range {
    uint32_t first, count;
    size_t start; /* in the list of the store's numbers */
};

struct known_statement {
    uint32_t number;     /* the store's, or 0 */
    uint32_t file, line; /* the first is among the reader's names */
    uint32_t position;   /* 0 until it is asked for */
};

struct statements {
    ARRAY(struct statement_range) ranges;
    const struct statement_range *recent;
    struct map starts; /* by the hash of a note, which many processes may repeat: one more */
    ARRAY(struct known_statement) known;
};

/* A process began to run a command: one of its own, or that of the process which forked it. */
struct command_start {
    uint64_t time;
    int64_t note;             /* one more than its offset in the notes, or 0 */
    uint32_t parent, earlier; /* the second is one more than an index, for the same pid */
    bool is_birth;
};

struct commands {
    ARRAY(struct command_start) list;
    struct map latest, loaded; /* by pid; the second is when a program last loaded the probe */
};

struct pause {
    uint64_t start, end;
};

struct open_frame {
    uint64_t start;
    uint32_t number;
    uint32_t last_at; /* the store's position, if it is known to have got no further */
    uint64_t parked;  /* ticks for which it was the innermost call of a fiber that was set aside */
};

/* With its id, stands for the number of a thread where that is not known. */
#define THREAD_BY_ID (1U << 31)

/* A thread or fiber. */
struct lane {
    struct raw_chunk origin; /* the header of its thread's first chunk */
    uint32_t fiber, thread;  /* the second is the store's, or 0 until it is needed */
    struct process *process;
    ARRAY(struct open_frame) starts; /* of the open calls */
    uint32_t at;     /* the store's position for the innermost of those, at the present moment */
    size_t too_deep; /* open calls beyond those */
    size_t next_pause;
    uint64_t time;        /* up to which gaps are accounted for */
    uint64_t edge_time;   /* of the last enter or leave, moved on by any gap since */
    uint64_t compensated; /* in 256ths of a tick, as `owed` is */
    int64_t owed, cpu;
    bool after_enter, is_parked;
    uint64_t worked;        /* while it is parked: the ticks from `edge_time` until then */
    struct buffer uncaught; /* the exception that ended the program, in so many calls */
    size_t uncaught_depth;
    struct details last_details; /* for its counters, if calls are left open */
};

/* One that has its thread in the store, but no name yet. */
struct early_lane {
    uint64_t key; /* see thread_key */
    uint32_t fiber, thread;
};

struct reader {
    const struct raw_control *control;
    struct trace *trace;
    struct reading *reading;
    uint64_t start, scale;
    uint32_t options;

    /* See ahead.h. */
    bool is_ahead, is_stale, is_hopeless;
    struct map begun; /* by thread_key: a struct thread that is yet to be taken up */
    ARRAY(struct early_lane) early_lanes;

    FILE *notes;
    int64_t notes_end;  /* of those that have been read */
    struct buffer note; /* the text of the one last read */
    struct intern names, templates, runtimes;
    struct memo spellings; /* of native values, by their records */
    struct statements statements;
    struct commands commands;
    struct buffer detail; /* of a system event */
    struct map process_index, thread_names;
    struct map snapshots;     /* by pid: one more than the offset of the latest note */
    struct map threads_by_id; /* the process's number, above the store's for the thread */
    struct map positions; /* by a function's number and a raw position: one more than the store's */
    ARRAY(struct function) functions; /* by number, up to its capacity */
    ARRAY(struct process) processes;  /* the first stands for any that is not known */
    ARRAY(struct pause) pauses;
    ARRAY(int64_t) orphans; /* the offsets of the notes of their ends */
    struct process *program;
    uint32_t fibers;

    bool is_version_1;
    uint64_t last;        /* the size that --last kept, if it dropped anything */
    uint32_t some_thread; /* the store's, or 0 */
    int events;
    struct buffer chunk, totals; /* the second is the whole of that file */
    int64_t chunks_read, chunk_count;
    /* These two are of the process that is being read. */
    struct map threads; /* the store's, by number, for a thread with both events and totals */
    ARRAY(struct lane *) unfinished;
    struct stacks *stacks;                 /* see native/stacks.h */
    ARRAY(struct recorded_stream) streams; /* by number, up to its capacity */
    uint64_t thinned_until;                /* a raw time, or 0 */
    int64_t calls_left_out;
    uint64_t calls;
    uint64_t call_overhead, other_overhead; /* in ticks: what calibration found, and the rest */
};

static inline int64_t nanoseconds(const struct reader *reader, uint64_t ticks)
{
    unsigned __int128 product = (unsigned __int128)ticks * reader->scale >> 32;
    return (int64_t)MIN(product, MAX_TIME / 2);
}

static inline uint64_t since_start(const struct reader *reader, uint64_t time)
{
    return time > reader->start ? MIN(time - reader->start, UINT64_C(1) << 62) : 0;
}

static inline uint64_t thread_key(const struct raw_chunk *header)
{
    return (uint64_t)header->process << 32 | header->thread;
}

/* read.c: the steps of recording_read. */

struct reader reader_of(const struct recording *recording, struct trace *trace,
                        struct reading *reading);
void reader_read(struct reader *reader, const struct recording *recording, struct error *error);
void reader_free(struct reader *reader);

/* notes.c */

struct note {
    struct raw_note raw;
    const char *first, *second;
};

/* Those that are whole, and have not been read yet. */
bool notes_read_new(struct reader *reader, int file, struct error *error);
/* The same, when there will be no more. */
bool notes_read(struct reader *reader, int file, struct error *error);
struct process *process_numbered(struct reader *reader, uint32_t number);
/* Valid until the next is read. False if it is cut or damaged. */
bool note_read(struct reader *reader, int64_t offset, struct note *note);

/* functions.c */

/* Takes a note that names a function, or has its templates. */
void function_add_note(struct reader *reader, const struct note *note, int64_t offset);
bool note_of_function(struct reader *reader, uint32_t number, struct note *note);
/* For a note that gives an address: the facts of the function that starts at `start`. */
void function_describe(struct reader *reader, const struct note *note, uint64_t start,
                       struct function_facts *facts);
/* NULL if it has none. */
const char *function_template(const struct reader *reader, uint32_t number, bool of_result);
uint32_t function_define(struct reader *reader, uint32_t number);

/* The store's number. */
static inline uint32_t function_numbered(struct reader *reader, uint32_t number)
{
    uint32_t known =
        number < reader->functions.capacity ? reader->functions.items[number].known : 0;
    return known ? known : function_define(reader, number);
}

uint32_t position_define(struct reader *reader, uint32_t number, uint32_t at);

/* The store's number for a raw position in a function, or 0. */
static inline uint32_t position_numbered(struct reader *reader, uint32_t number, uint32_t at)
{
    int64_t known = map_get(&reader->positions, (uint64_t)number << 32 | at);
    return known ? (uint32_t)(known - 1) : position_define(reader, number, at);
}

/* lane.c */

/* The store's thread for a lane, which is made on first use. */
uint32_t lane_thread(struct reader *reader, struct lane *lane);
/* Does for a thread's early lanes what lane_thread does for others. */
void lanes_introduce(struct reader *reader, const struct raw_chunk *origin);

/* lines.c */

void statements_add(struct reader *reader, uint32_t first, const char *file, const char *places);
/* After some are added. */
void statements_sort(struct statements *statements);
void statements_free(struct statements *statements);
/* The store's, or 0. */
uint32_t statement_numbered(struct reader *reader, uint32_t number);
/* The store's position for its line, or 0. */
uint32_t statement_position(struct reader *reader, uint32_t number);

/* output.c */

/* Takes a note about a log. */
void output_add_note(struct reader *reader, const struct note *note);
/* Whether it went to a file that turned out to be no log. */
bool output_is_data(struct reader *reader, const struct raw_output *output);
void output_add(struct reader *reader, struct lane *lane, int64_t time,
                const struct raw_output *output, struct text bytes);
/* Marks and counts the output that is known to be missing. */
void output_finish(struct reader *reader);

/* commands.c */

/* Takes a NOTE_COMMAND or a NOTE_PROCESS. */
void commands_add(struct reader *reader, const struct note *note, int64_t offset);
/* These two are valid until the next note is read, and empty if the command is not known. */
struct text command_of_process(struct reader *reader, int32_t pid, uint64_t time);
/* What a process that was forked at about this time went on to run. */
struct text command_of_child(struct reader *reader, const struct process *parent, int32_t pid,
                             uint64_t time);
/* Whether the program that was executed at this time never loaded the probe; `note` is then its. */
bool command_never_started(struct reader *reader, int32_t pid, uint64_t time, struct note *note);
void commands_free(struct commands *commands);

/* system.c */

/* How each process that the recorder adopted ended. Its parent was not there to hear of it. */
void system_add_orphans(struct reader *reader);
void system_add(struct reader *reader, struct lane *lane, uint64_t time,
                const struct raw_system *head, struct system_event *event);
/* Says which libraries the program lacked, if it never started. */
void system_finish(struct reader *reader);

/* snapshots.c */

/* Asks a live recording where its threads are now. The answer stays empty if it cannot say. */
void snapshots_ask(const char *path, struct buffer *answer);
/* After the chunks. */
void snapshots_read(struct reader *reader, bool is_live);

/* chunks.c */

struct chunk_entry {
    struct raw_chunk header;
    int64_t offset;
};

void chunks_read(struct reader *reader, bool thins);
/* What follows the header, valid until the next call; less than all if the file is cut, and with no
 * data if the chunk has gone. */
struct text chunk_load(struct reader *reader, const struct chunk_entry *entry);
/* The same for an entry in the file of events that has only its offset, and gets its header. */
struct text chunk_load_at(struct reader *reader, struct chunk_entry *entry);
/* When the calls that a process left open were last known to be running. */
uint64_t process_end(const struct reader *reader, const struct process *process);

/* With no timeline: the length of something that began at `since`, and never ended. */
uint64_t open_ticks(const struct reader *reader, const struct process *process, uint64_t since);

/* Each takes the chunks of one kind and thread, in order. */
void replay_events(struct reader *reader, const struct chunk_entry *chunks, size_t count);
void replay_line_counters(struct reader *reader, const struct chunk_entry *chunks, size_t count);
void replay_totals(struct reader *reader, const struct chunk_entry *chunks, size_t count);
