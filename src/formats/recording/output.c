/* A piece of output on its way to the store. What never left the program's buffer is the last thing
 * that it had to say, so it is shown too: apart, after all that was written, and not among the
 * exact bytes. */
#include "formats/recording/reader.h"

#define FAINT "\033[0;2m"

/* Later than any write, and than the unflushed output of earlier processes. */
static int64_t unflushed_delay(const struct reader *reader, const struct process *process)
{
    int64_t step = MAX_TIME / (int64_t)reader->processes.count;
    return MAX_TIME / 2 + step * (process - reader->processes.items);
}

static void add_heading(struct reader *reader, const struct lane *lane, int64_t time,
                        struct written heading)
{
    struct buffer text = {0};
    uint32_t name = lane->process->name;
    buffer_printf(&text, "%s" FAINT "[not flushed by %s]\n",
                  reader->is_in_line[heading.stream - 1] ? "\n" : "",
                  name ? intern_text(&reader->names, name).data : "the program");
    heading.bytes = buffer_text(&text);
    heading.delay -= time + 1;
    trace_write(reader->trace, lane->thread, time, &heading);
    buffer_free(&text);
}

void output_add(struct reader *reader, struct lane *lane, int64_t time,
                const struct raw_output *output, struct text bytes)
{
    struct written written = {
        .stream = output->stream == STREAM_STDERR ? STREAM_STDERR : STREAM_STDOUT,
        .bytes = {bytes.data, MIN(bytes.size, output->written)},
        .at = lane->at,
        .missing = output->state == OUTPUT_MISSING ? output->written : 0,
        .unwritten = output->state == OUTPUT_STYLE || output->state == OUTPUT_BUFFERED,
        .delay = nanoseconds(reader, since_start(reader, output->order)) - time,
    };
    if (output->state == OUTPUT_BUFFERED) {
        written.bytes = bytes;
        written.delay = unflushed_delay(reader, lane->process);
        if (!lane->process->has_unflushed[written.stream - 1])
            add_heading(reader, lane, time, written);
        lane->process->has_unflushed[written.stream - 1] = true;
        trace_notice(reader->trace, "bytes of output that the program never flushed", NULL,
                     (int64_t)bytes.size);
    }
    trace_write(reader->trace, lane->thread, time, &written);
    if (!written.unwritten)
        reader->console_bytes[written.stream - 1] += (int64_t)written.bytes.size + written.missing;
    if (written.bytes.size && output->state != OUTPUT_STYLE)
        reader->is_in_line[written.stream - 1] = written.bytes.data[written.bytes.size - 1] != '\n';
}

void output_finish(struct reader *reader)
{
    const struct raw_control *control = reader->control;
    const struct raw_dropped *dropped = &control->dropped;
    int64_t missing[2], kept = reader->console_bytes[0] + reader->console_bytes[1];
    for (int i = 0; i < 2; i++)
        missing[i] =
            MAX((int64_t)MIN(control->streams[i].size, MAX_TIME) - reader->console_bytes[i], 0);
    for (int i = 0; dropped->output_until && reader->some_thread && i < 2; i++)
        trace_write(reader->trace, reader->some_thread,
                    nanoseconds(reader, since_start(reader, dropped->output_until)),
                    &(struct written){.stream = (enum stream)(i + 1), .missing = missing[i]});
    const char *kind = dropped->output_until ? "bytes of earlier output dropped for want of room"
                       : reader->last        ? "bytes of earlier output that --last dropped"
                       : dropped->was_cut || control->loss_errno ? "bytes of output that were lost"
                                                                 : NULL;
    if (kind && missing[0] + missing[1])
        trace_notice(reader->trace, kind, NULL, missing[0] + missing[1]);
    int64_t unseen = MAX(reader->reading->console_bytes_expected - kept,
                         (int64_t)MIN(control->unseen_bytes, MAX_TIME));
    if (unseen)
        trace_notice(reader->trace, "bytes of output that were written unseen", NULL, unseen);
}
