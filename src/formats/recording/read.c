/* Reads a whole recording, and says what there is to know of it. */
#include "base/units.h"
#include "formats/recording/stacks.h"
#include "native/process_state.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#define CLOCK_SLACK (20 * MILLISECOND)

enum {
    TOTALS_PATIENCE_MS = 1000
};

/* Its number may have gone to another process since, which is then the younger. */
static bool is_running(const struct reader *reader, const struct process *process)
{
    if (process->has_foreign_pid)
        return !process->has_ended;
    struct process_state found = process_state(process->pid);
    if (!found.state || found.state == 'Z')
        return false;
    struct timespec boot;
    int64_t known_for = nanoseconds(reader, since_start(reader, raw_fine_time(reader->options)) -
                                                process->first_time);
    clock_gettime(CLOCK_BOOTTIME, &boot);
    return boot.tv_sec * SECOND + boot.tv_nsec - found.started + CLOCK_SLACK >= known_for;
}

static void count_survivors(struct reader *reader)
{
    const char *kind = reader->options & RAW_OPTION_WAITS
                           ? "processes that outlived the program and its recording"
                           : "processes that outlived the program and its recording (--wait)";
    struct map seen = {0};
    for (size_t i = reader->processes.count; --i;) {
        const struct process *process = &reader->processes.items[i];
        if (!is_running(reader, process) || (*map_at(&seen, (uint64_t)process->pid))++)
            continue;
        const char *name = intern_text(&reader->names, process->name).data;
        trace_notice(reader->trace, kind, name, 1);
        snprintf(reader->reading->survivor, sizeof reader->reading->survivor, "%.40s (pid %d)",
                 name, process->pid);
    }
    /* It may have forked and ended since, as a daemon does. */
    trace_notice(reader->trace, kind, NULL, !seen.count && reader->reading->has_left_some);
    reader->reading->survivors = seen.count;
    map_free(&seen);
}

static void describe_dropped(struct reader *reader)
{
    const struct raw_control *control = reader->control;
    const struct raw_dropped *dropped = &control->dropped;
    struct buffer text = {0};
    uint64_t last = reader->last;
    if (last) {
        buffer_printf(&text, "%llu KB of events", (unsigned long long)last >> 10);
        trace_property(reader->trace, "last", buffer_text(&text));
    }
    if (dropped->bound) {
        text.size = 0;
        buffer_printf(
            &text, "%s calls before the last %s, to stay within %s KB; totals %s",
            format_count((int64_t)MIN(dropped->calls, INT64_MAX)).text,
            format_duration(
                nanoseconds(reader, control->end_time - MIN(dropped->until, control->end_time)))
                .text,
            format_count((int64_t)(dropped->bound >> 10)).text,
            last ? "leave them out" : "still count them");
        trace_property(reader->trace, "dropped", buffer_text(&text));
    }
    if (dropped->pathless)
        trace_notice(
            reader->trace,
            "calls whose time went to their callers, since there was no room for more paths", NULL,
            (int64_t)MIN(dropped->pathless, INT64_MAX));
    if (dropped->system_events)
        trace_notice(reader->trace, "system events dropped for want of room", NULL,
                     (int64_t)MIN(dropped->system_events, INT64_MAX));
    if (dropped->was_cut)
        trace_notice(reader->trace, "recordings with events lost, since their files were cut short",
                     NULL, 1);
    buffer_free(&text);
}

static void describe_thinning(struct reader *reader)
{
    if (!reader->calls_left_out)
        return;
    trace_property(reader->trace, "calls_shown",
                   TEXT("the latest, and earlier ones that are open or led to output or an event"));
    trace_notice(reader->trace,
                 "earlier calls left out of this quick view, though they are recorded", NULL,
                 reader->calls_left_out);
}

static void describe(struct reader *reader)
{
    const struct raw_control *control = reader->control;
    struct buffer text = {0};
    if (reader->calls) {
        int64_t overhead = nanoseconds(reader, reader->call_overhead + reader->other_overhead);
        buffer_printf(
            &text, "%s, of which %s for each call", format_duration(overhead).text,
            format_duration(nanoseconds(reader, reader->call_overhead / reader->calls)).text);
        trace_property(reader->trace, "estimated_overhead", buffer_text(&text));
    }
    trace_property(reader->trace, "clock",
                   text_of(reader->options & RAW_OPTION_COARSE ? "coarse" : "fine"));
    if (control->functions >= FUNCTION_LIMIT)
        trace_notice(reader->trace, "functions not traced, since there were too many", NULL,
                     control->functions - FUNCTION_LIMIT + 1);
    if (reader->options & RAW_OPTION_LINES && !control->statements)
        trace_notice(reader->trace,
                     reader->options & RAW_OPTION_VARIABLES
                         ? "recordings without variables or lines, which only Python, Ruby and "
                           "PowerShell have"
                         : "recordings without lines, which only Python, Ruby and PowerShell have",
                     NULL, 1);
    if (control->starting > 0 && control->state & RAW_STOPPED && !control->stop_errno)
        trace_notice(
            reader->trace,
            "programs that never loaded the probe, so that even the loader's errors are missing",
            NULL, control->starting);
    if (control->stop_errno)
        trace_notice(reader->trace, "recordings stopped early", strerror(control->stop_errno), 1);
    if (control->loss_errno)
        trace_notice(reader->trace, "recordings with events that could not be written",
                     strerror(control->loss_errno), 1);
    buffer_free(&text);
}

/* Open calls show how long a program ran. Without them, one that hangs leaves no event. */
static void describe_extent(struct reader *reader, bool is_live)
{
    int64_t end = nanoseconds(reader, since_start(reader, reader->control->end_time));
    bool has_calls = reader->reading->had_runtime;
    if (reader->options & RAW_OPTION_NO_TIMELINE || !has_calls)
        trace_extent(reader->trace, 0, end);
    else if (is_live)
        trace_extent(reader->trace, end, end);
    if (!has_calls)
        trace_property(reader->trace, "calls_not_traced", TEXT("yes"));
    if (is_live) {
        char process[32];
        snprintf(process, sizeof process, "as process %d", reader->control->program_pid);
        trace_property(reader->trace, "running", text_of(process));
    }
}

void reader_free(struct reader *reader)
{
    if (reader->notes)
        fclose(reader->notes);
    buffer_free(&reader->note);
    buffer_free(&reader->chunk);
    buffer_free(&reader->totals);
    intern_free(&reader->names);
    intern_free(&reader->templates);
    intern_free(&reader->runtimes);
    map_free(&reader->begun);
    free(reader->early_lanes.items);
    memo_free(&reader->spellings);
    map_free(&reader->process_index);
    map_free(&reader->snapshots);
    map_free(&reader->threads);
    map_free(&reader->threads_by_id);
    map_free(&reader->thread_names);
    buffer_free(&reader->detail);
    commands_free(&reader->commands);
    map_free(&reader->positions);
    statements_free(&reader->statements);
    free(reader->functions.items);
    free(reader->processes.items);
    free(reader->streams.items);
    free(reader->orphans.items);
    free(reader->pauses.items);
    free(reader->unfinished.items);
}

/* In version 1, --last was a ring of chunks. */
static uint64_t last_size(const struct raw_control *control)
{
    if (control->ring_turns > control->ring_chunks && control->ring_chunk_size)
        return (uint64_t)control->ring_chunks * control->ring_chunk_size;
    return control->dropped.is_last ? control->dropped.bound : 0;
}

/* The keeper writes it anew each time, so it is copied at once. */
static bool read_totals(struct reader *reader, int file, struct error *error)
{
    struct stat status;
    if (file < 0)
        return true;
    for (int tries = 0; tries < TOTALS_PATIENCE_MS && flock(file, LOCK_SH | LOCK_NB); tries++)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    ssize_t size = fstat(file, &status)
                       ? -1
                       : pread(file, buffer_room(&reader->totals, (size_t)status.st_size),
                               (size_t)status.st_size, 0);
    reader->totals.size = (size_t)MAX(size, 0);
    flock(file, LOCK_UN);
    return size >= 0 || FAIL(error, "totals: %s", strerror(errno));
}

struct reader reader_of(const struct recording *recording, struct trace *trace,
                        struct reading *reading)
{
    const struct raw_control *control = recording->control;
    return (struct reader){.control = control,
                           .trace = trace,
                           .reading = reading,
                           .start = control->start_time,
                           .scale = control->scale,
                           .options = control->options,
                           .is_version_1 = !memcmp(control->magic, RAW_MAGIC_1, sizeof RAW_MAGIC_1),
                           .last = last_size(control),
                           .events = recording->files[RECORDING_EVENTS]};
}

void reader_read(struct reader *reader, const struct recording *recording, struct error *error)
{
    const struct raw_control *control = reader->control;
    struct reading *reading = reader->reading;
    struct trace *trace = reader->trace;
    if (reader->options & RAW_OPTION_ATTACHED)
        symbols_be_quick(reading->symbols);
    if (read_totals(reader, recording->files[RECORDING_TOTALS], error) &&
        notes_read(reader, recording->files[RECORDING_NOTES], error)) {
        trace_clock(trace, CLOCK_KIND_EPOCH, MIN(MAX(control->start_epoch_ns, 0), MAX_TIME / 2));
        describe_extent(reader, recording_is_live(recording));
        chunks_read(reader, reading->wants_only_end && recording_is_kept(recording));
        snapshots_read(reader, recording_is_live(recording));
        system_finish(reader);
        if (!reader->calls) /* its events alone do not show how long it ran */
            trace_extent(trace, 0, nanoseconds(reader, since_start(reader, control->end_time)));
        stacks_finish(reader);
        system_add_orphans(reader);
        output_finish(reader);
        describe(reader);
        describe_dropped(reader);
        describe_thinning(reader);
        if (reading->is_fresh)
            count_survivors(reader);
    }
}

void recording_read(const struct recording *recording, struct trace *trace, struct reading *reading,
                    struct error *error)
{
    struct reader reader = reader_of(recording, trace, reading);
    reader_read(&reader, recording, error);
    reader_free(&reader);
}

static void read_directory(const char *path, struct trace *trace,
                           const struct read_options *options, struct error *error)
{
    struct recording recording = {0};
    struct buffer snapshots = {0};
    if (options->looks_at_threads)
        snapshots_ask(path, &snapshots);
    struct reading reading = {.symbols = symbols_new(),
                              .snapshots = buffer_text(&snapshots),
                              .wants_only_end = options->wants_only_end,
                              .shortcuts = options->shortcuts};
    if (recording_open(&recording, path, error))
        recording_read(&recording, trace, &reading, error);
    recording_close(&recording);
    symbols_free(reading.symbols);
    buffer_free(&snapshots);
}

const struct format format_recording = {
    .name = "recording",
    .recognise_directory = recording_exists,
    .read_directory = read_directory,
};
