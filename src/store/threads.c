#include "store/build.h"

#include "base/unicode.h"

static struct process *process_of(const struct trace *trace, const struct track *track)
{
    return &trace->processes.items[track_of(trace, track->thread)->process - 1];
}

static bool is_main_thread(const struct trace *trace, const struct track *track)
{
    return !strcmp(track->tid, process_of(trace, track)->pid);
}

enum {
    ORDER_KEYS = 9
};

struct ranked {
    int64_t key[ORDER_KEYS];
    struct track *track;
};

static int compare_ranked(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    for (int i = 0; i < ORDER_KEYS; i++)
        if (a[i] != b[i])
            return COMPARE(a[i], b[i]);
    return 0;
}

static bool has_events(const struct track *track)
{
    if (track->kind == LANE_ASYNC)
        return track->spans.count;
    return track->first_time != INT64_MAX || track->totals.count;
}

static void order_tracks(struct build *build)
{
    struct trace *trace = build->trace;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        struct track *track = trace->tracks.items[i], *thread = track_of(trace, track->thread);
        struct process *process = process_of(trace, track);
        thread->first_time = MIN(thread->first_time, track->first_time);
        process->first_time = MIN(process->first_time, track->first_time);
    }
    ARRAY(struct ranked) ranked = {0};
    for (size_t i = 0; i < trace->tracks.count; i++) {
        struct track *track = trace->tracks.items[i], *thread = track_of(trace, track->thread);
        const struct process *process = process_of(trace, track);
        if (has_events(track))
            *ARRAY_ADD(ranked) = (struct ranked){
                {track->file, process->rank, process->first_time, thread->process, thread->rank,
                 !is_main_thread(trace, thread), thread->first_time, track->thread, (int64_t)i},
                track};
    }
    sort_items(ranked.items, ranked.count, sizeof *ranked.items, compare_ranked);
    for (size_t i = 0; i < ranked.count; i++)
        *ARRAY_ADD(build->tracks) = ranked.items[i].track;
    free(ranked.items);
}

static const char *plain_name(const struct trace *trace, const struct track *track)
{
    const struct process *process = process_of(trace, track);
    if (track->name && *track->name)
        return track->name;
    if (process->name && *process->name && is_main_thread(trace, track))
        return process->name;
    return *track->tid ? track->tid : *process->pid ? process->pid : "main";
}

enum qualifier {
    BY_NOTHING,
    BY_TID,
    BY_PID,
    BY_BOTH,
    BY_NUMBER
};

static struct text qualified_name(const struct trace *trace, const struct track *track,
                                  enum qualifier qualifier, struct buffer *name)
{
    const char *plain = plain_name(trace, track), *pid = process_of(trace, track)->pid;
    name->size = 0;
    utf8_add_valid(name, text_of(plain));
    if (qualifier == BY_TID && plain != track->tid && *track->tid)
        buffer_printf(name, " %s", track->tid);
    else if (qualifier == BY_PID && *pid)
        buffer_printf(name, " %s", pid);
    else if (qualifier == BY_BOTH && *pid && strcmp(pid, track->tid))
        buffer_printf(name, " %s/%s", pid, track->tid);
    else if (qualifier == BY_NUMBER)
        buffer_printf(name, " #%u", track->row);
    return buffer_text(name);
}

/* Each thread gets the plainest name that no other thread would get. */
static void name_threads(struct build *build)
{
    struct buffer name = {0};
    struct intern names = {0};
    uint32_t *claims = xcalloc(build->threads.count * (BY_NUMBER + 1) + 1, sizeof *claims);
    uint32_t *ids = xcalloc(build->threads.count, sizeof *ids);
    for (enum qualifier qualifier = BY_NOTHING; qualifier <= BY_NUMBER; qualifier++) {
        for (size_t i = 0; i < build->threads.count; i++) {
            if (build->threads.items[i].name)
                continue;
            ids[i] = intern_add(&names, qualified_name(build->trace, build->threads.items[i].track,
                                                       qualifier, &name));
            claims[ids[i]]++;
        }
        for (size_t i = 0; i < build->threads.count; i++)
            if (!build->threads.items[i].name && (qualifier == BY_NUMBER || claims[ids[i]] == 1))
                build->threads.items[i].name = text_copy(intern_text(&names, ids[i]));
    }
    free(ids);
    free(claims);
    intern_free(&names);
    buffer_free(&name);
}

void arrange_threads(struct build *build)
{
    order_tracks(build);
    for (size_t i = 0; i < build->tracks.count; i++) {
        struct track *thread = track_of(build->trace, build->tracks.items[i]->thread);
        struct process *process = process_of(build->trace, thread);
        if (thread->row)
            continue;
        *ARRAY_ADD(build->threads) = (struct thread_row){.track = thread};
        thread->row = (uint32_t)build->threads.count;
        if (!process->row)
            process->row = thread->row;
    }
    name_threads(build);
}
