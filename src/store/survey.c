#include "trace/survey.h"

#include "store/state.h"

static bool is_on_clock(const struct file *file, const struct survey *survey)
{
    return file->first_time <= file->last_time && file->clock == survey->clock &&
           file->offset == survey->offset;
}

static void choose_clock(const struct trace *trace, struct survey *survey)
{
    static const enum clock_kind best_first[] = {CLOCK_KIND_EPOCH, CLOCK_KIND_TIME_OF_DAY,
                                                 CLOCK_KIND_OWN, CLOCK_KIND_ORDER};
    for (size_t kind = 0; kind < COUNT_OF(best_first); kind++) {
        for (size_t i = 0; i < trace->files.count; i++) {
            survey->clock = best_first[kind];
            survey->offset = trace->files.items[i].offset;
            if (is_on_clock(&trace->files.items[i], survey))
                return;
        }
    }
    survey->clock = CLOCK_KIND_ORDER;
}

static int64_t count_events(const struct track *track)
{
    return track->added + track->unordered.count + track->spans.count + track->stragglers.count +
           (track->span_batch ? (int64_t)sorter_held(track->span_batch) : 0);
}

void trace_survey(const struct trace *trace, struct survey *survey)
{
    *survey = (struct survey){.first_time = MAX_TIME, .last_time = -MAX_TIME};
    choose_clock(trace, survey);
    for (size_t i = 0; i < trace->files.count; i++) {
        const struct file *file = &trace->files.items[i];
        if (is_on_clock(file, survey)) {
            survey->first_time = MIN(survey->first_time, file->first_time);
            survey->last_time = MAX(survey->last_time, file->last_time);
        }
    }
    if (survey->first_time > survey->last_time)
        survey->first_time = survey->last_time = 0;
    for (uint32_t id = 1; id <= trace->tracks.count; id++) {
        const struct track *track = track_of(trace, id);
        const struct file *file = &trace->files.items[track->file - 1];
        if (is_on_clock(file, survey) && track->thread == id && track->kind != LANE_ASYNC)
            *ARRAY_ADD(survey->threads) = (struct surveyed_thread){
                id, text_of(trace->processes.items[track->process - 1].pid), text_of(track->tid),
                text_of(track->name), count_events(track)};
    }
}

void trace_join(struct trace *trace, const struct survey *survey)
{
    struct file *file = ARRAY_LAST(trace->files);
    if (!trace->has_joined)
        trace->first_joined_write = trace->writes;
    trace->has_joined = file->is_joined = true;
    known_lines_close(trace->known_lines);
    trace_clock(trace, survey->clock, survey->offset);
    file->first_time = survey->first_time;
    file->last_time = survey->last_time;
    /* What comes now counts as out of order, so each track is sorted again when this file ends. */
    file->first_track = 0;
    for (size_t i = 0; i < trace->tracks.count; i++)
        trace->tracks.items[i]->last_time = INT64_MAX;
}

bool trace_has_stream(const struct trace *trace, struct text name)
{
    return intern_find(&trace->streams, name);
}
