#include "store/build.h"

#include "base/units.h"

static bool has_times(const struct file *file)
{
    return file->first_time <= file->last_time;
}

static int clock_worth(enum clock_kind kind)
{
    return kind == CLOCK_KIND_EPOCH         ? 3
           : kind == CLOCK_KIND_TIME_OF_DAY ? 2
                                            : kind == CLOCK_KIND_OWN;
}

/* The file whose clock says the most. */
static const struct file *reference_file(const struct trace *trace)
{
    const struct file *best = NULL;
    for (size_t i = 0; i < trace->files.count; i++) {
        const struct file *file = &trace->files.items[i];
        if (has_times(file) && (!best || clock_worth(file->clock) > clock_worth(best->clock)))
            best = file;
    }
    return best;
}

/* What to add to a file's times to put them on the reference's clock. */
static int64_t offset_to(struct trace *trace, const struct file *file, const struct file *reference)
{
    int64_t start = reference->first_time + reference->offset;
    if (file == reference ||
        (file->clock == reference->clock && (file->clock != CLOCK_KIND_ORDER || file->is_joined)))
        return file->offset;
    if (file->clock == CLOCK_KIND_TIME_OF_DAY) {
        /* On whichever day brings it closest. */
        int64_t lead = ((file->first_time + file->offset) % DAY - local_time_of_day(start)) % DAY;
        lead -= lead > DAY / 2 ? DAY : lead < -DAY / 2 ? -DAY : 0;
        return add_clamped(add_clamped(start, lead), -file->first_time);
    }
    /* Times that overlap before any offset come from one machine's monotonic clock. */
    if (file->clock == CLOCK_KIND_OWN && file->first_time <= reference->last_time &&
        reference->first_time <= file->last_time)
        return reference->offset;
    notice_in(trace, file, "files on another clock, moved to start with the rest");
    return add_clamped(start, -file->first_time);
}

void align_clocks(struct build *build)
{
    struct trace *trace = build->trace;
    const struct file *reference = reference_file(trace);
    if (!reference)
        return;
    int64_t first = INT64_MAX, last = -INT64_MAX;
    for (size_t i = 0; i < trace->files.count; i++) {
        struct file *file = &trace->files.items[i];
        if (!has_times(file))
            continue;
        file->shift = offset_to(trace, file, reference);
        first = MIN(first, add_clamped(file->first_time, file->shift));
        last = MAX(last, add_clamped(file->last_time, file->shift));
    }
    build->duration = add_clamped(last, -first);
    if (build->duration > MAX_TIME || first == -INT64_MAX || last == INT64_MAX) {
        error_set(trace->error, "%s: the times span more than the limit of 146 years",
                  reference->name);
        return;
    }
    for (size_t i = 0; i < trace->files.count; i++)
        if (has_times(&trace->files.items[i]))
            trace->files.items[i].shift -= first;
    build->origin = first;
    build->clock = reference->clock;
}
