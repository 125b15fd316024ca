/* A piece of output on its way to the store. What never left the program's buffer is the last thing
 * that it had to say, so it is shown too: apart, after all that was written, and not among the
 * exact bytes. */
#include "base/units.h"
#include "formats/recording/reader.h"

/* A number that is damaged stands for stdout. */
static uint32_t checked(uint32_t number)
{
    return number && number < RAW_FIRST_LOG + RAW_LOGS ? number : STREAM_STDOUT;
}

static struct recorded_stream *stream_numbered(struct reader *reader, uint32_t number)
{
    ARRAY_RESERVE(reader->streams, (size_t)checked(number) + 1);
    return &reader->streams.items[checked(number)];
}

void output_add_note(struct reader *reader, const struct note *note)
{
    if (checked(note->raw.id) < RAW_FIRST_LOG)
        return;
    struct recorded_stream *stream = stream_numbered(reader, note->raw.id);
    if (note->raw.kind == NOTE_NO_LOG)
        stream->is_data = true;
    else
        stream->path = intern_add(&reader->names, text_of(note->first));
}

bool output_is_data(struct reader *reader, const struct raw_output *output)
{
    return stream_numbered(reader, output->stream)->is_data;
}

static const char *name_of(struct reader *reader, uint32_t number)
{
    uint32_t path = stream_numbered(reader, number)->path;
    return number == RAW_STREAM_SYSLOG ? STREAM_NAME_SYSLOG
           : path                      ? intern_text(&reader->names, path).data
                                       : "(unknown log)";
}

/* The store's number. A log that was never written gets none. */
static uint32_t stream_known(struct reader *reader, uint32_t number)
{
    struct recorded_stream *stream = stream_numbered(reader, number);
    if (!stream->known)
        stream->known = checked(number) < RAW_STREAM_SYSLOG
                            ? checked(number)
                            : trace_stream(reader->trace, text_of(name_of(reader, number)));
    return stream->known;
}

/* Later than any write, and than the unflushed output of earlier processes. */
static int64_t unflushed_delay(const struct reader *reader, const struct process *process)
{
    int64_t step = MAX_TIME / (int64_t)reader->processes.count;
    return MAX_TIME / 2 + step * (process - reader->processes.items);
}

static void add_heading(struct reader *reader, const struct lane *lane, int64_t time,
                        struct written heading, bool is_in_line)
{
    struct buffer text = {0};
    uint32_t name = lane->process->name;
    buffer_printf(&text, "%s" UNFLUSHED_STYLE UNFLUSHED_HEADING "%s]\n", is_in_line ? "\n" : "",
                  name ? intern_text(&reader->names, name).data : "the program");
    heading.bytes = buffer_text(&text);
    heading.delay -= time + 1;
    trace_write(reader->trace, lane->thread, time, &heading);
    buffer_free(&text);
}

void output_add(struct reader *reader, struct lane *lane, int64_t time,
                const struct raw_output *output, struct text bytes)
{
    struct recorded_stream *stream = stream_numbered(reader, output->stream);
    struct written written = {
        .stream = stream_known(reader, output->stream),
        .bytes = {bytes.data, MIN(bytes.size, output->written)},
        .at = lane->at,
        .missing = output->state == OUTPUT_MISSING ? output->written : 0,
        .unwritten = output->state == OUTPUT_STYLE || output->state == OUTPUT_BUFFERED,
        .delay = nanoseconds(reader, since_start(reader, output->order)) - time,
    };
    if (output->state == OUTPUT_BUFFERED) {
        written.bytes = output->written ? written.bytes : bytes;
        written.delay = unflushed_delay(reader, lane->process);
        if (stream->last_unflushed != lane->process)
            add_heading(reader, lane, time, written, stream->is_in_line);
        stream->last_unflushed = lane->process;
        trace_notice(reader->trace, UNFLUSHED_NOTICE, NULL, (int64_t)written.bytes.size);
    }
    trace_write(reader->trace, lane->thread, time, &written);
    if (!written.unwritten)
        stream->size += (int64_t)written.bytes.size + written.missing;
    if (written.bytes.size && output->state != OUTPUT_STYLE)
        stream->is_in_line = written.bytes.data[written.bytes.size - 1] != '\n';
}

/* Gives how many bytes of logs the recording lacks. */
static int64_t finish_logs(struct reader *reader)
{
    int64_t missing = (int64_t)MIN(reader->control->log_size, MAX_TIME);
    for (uint32_t number = RAW_STREAM_SYSLOG; number < reader->streams.capacity; number++) {
        const struct recorded_stream *stream = &reader->streams.items[number];
        missing -= stream->size;
        if (stream->is_data)
            trace_notice(reader->trace,
                         "files named like logs but not recorded, since they are not text",
                         name_of(reader, number), 1);
    }
    return MAX(missing, 0);
}

void output_finish(struct reader *reader)
{
    const struct raw_control *control = reader->control;
    const struct raw_dropped *dropped = &control->dropped;
    int64_t missing[2], kept = 0, all_missing = finish_logs(reader);
    for (uint32_t i = 0; i < 2; i++) {
        int64_t size = stream_numbered(reader, i + 1)->size;
        missing[i] = MAX((int64_t)MIN(control->streams[i].size, MAX_TIME) - size, 0);
        all_missing = add_clamped(all_missing, missing[i]);
        kept += size;
    }
    /* The marks come before all that was kept. */
    int64_t time = nanoseconds(reader, since_start(reader, dropped->output_until));
    for (int i = 0; dropped->output_until && reader->some_thread && i < 2; i++)
        trace_write(reader->trace, reader->some_thread, time,
                    &(struct written){
                        .stream = (enum stream)(i + 1), .missing = missing[i], .delay = -time});
    const char *kind = dropped->output_until ? "bytes of earlier output dropped for want of room"
                       : reader->last        ? "bytes of earlier output that --last dropped"
                       : dropped->was_cut || control->loss_errno ? "bytes of output that were lost"
                                                                 : NULL;
    if (kind && all_missing)
        trace_notice(reader->trace, kind, NULL, all_missing);
    int64_t unseen = MAX(reader->reading->console_bytes_expected - kept,
                         (int64_t)MIN(control->unseen_bytes, MAX_TIME));
    if (unseen)
        trace_notice(reader->trace, "bytes of output that were written unseen", NULL, unseen);
}
