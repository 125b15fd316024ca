#include "analysis/step/deaths.h"

#include "base/map.h"
#include "probes/abi/signals.h"
#include "query/system.h"

struct search {
    struct db *db;
    death_list *deaths;
    struct map told;    /* by pid: one more than the index of a death that no parent has seen yet */
    struct map handled; /* by pid: the number of the last signal that a handler took */
    struct system_row earlier;
};

static int64_t pid_of_lane(struct db *db, uint32_t lane)
{
    return strtoll(db_thread(db, db_lane(db, lane)->thread)->pid, NULL, 10);
}

static char *copy(struct text text)
{
    return xformat("%.*s", (int)text.size, text.data);
}

static bool is_crash(struct text signal)
{
    static const char *const names[] = {"SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE",
                                        "SIGILL",  "SIGTRAP", "SIGSYS"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(signal, text_of(names[i])))
            return true;
    return false;
}

/* `got` is the event of the signal itself, or NULL. */
static struct death *add(struct search *search, int64_t pid, struct text signal, struct text name,
                         int64_t time, const struct system_row *got)
{
    struct db *db = search->db;
    struct death *death = ARRAY_ADD(*search->deaths);
    *death = (struct death){.kind = is_crash(signal)                      ? DEATH_CRASH
                                    : text_equal(signal, TEXT("SIGKILL")) ? DEATH_BY_KILL
                                                                          : DEATH_OF_CHILD,
                            .pid = pid,
                            .time = got ? got->time : time,
                            .call = got ? got->call : 0,
                            .lane = got ? got->lane : 0,
                            .signal = copy(signal),
                            .detail = copy(got ? got->event.detail : TEXT(""))};
    death->name =
        copy(got ? text_of(db_thread(db, db_lane(db, got->lane)->thread)->process) : name);
    return death;
}

/* NULL unless that was the last signal that the process handled. */
static const struct system_row *handled_before(struct search *search, int64_t pid,
                                               struct text signal)
{
    struct system_row *row = &search->earlier;
    return query_system_event(search->db, map_get(&search->handled, (uint64_t)pid), row) &&
                   text_equal(row->event.target, signal)
               ? row
               : NULL;
}

/* Python and Go end by sending themselves the signal that they got, whose sender says more. */
static void take_fatal(struct search *search, int64_t pid, const struct system_row *row)
{
    struct death *death = add(search, pid, row->event.error, NO_TEXT, row->time, row);
    const struct system_row *first = handled_before(search, pid, row->event.error);
    if (first && death->kind != DEATH_CRASH && !strcmp(death->detail, SIGNAL_FROM_ITSELF)) {
        free(death->detail);
        death->detail = copy(first->event.detail);
    }
    *map_at(&search->told, (uint64_t)pid) = (int64_t)search->deaths->count;
}

/* A handler may have had the signal first, and then let it kill out of the probe's sight. */
static struct death *see_end(struct search *search, int64_t pid, struct text signal,
                             struct text name, int64_t time)
{
    int64_t told = map_get(&search->told, (uint64_t)pid);
    map_remove(&search->told, (uint64_t)pid);
    if (told)
        return &search->deaths->items[told - 1];
    return add(search, pid, signal, name, time, handled_before(search, pid, signal));
}

static void take_event(struct search *search, const struct system_row *row)
{
    const struct system_event *event = &row->event;
    const char *child = strstr(event->detail.data, "pid ");
    if (text_equal(event->operation, TEXT("killed")) && child) {
        see_end(search, strtoll(child + strlen("pid "), NULL, 10), event->error, event->target,
                row->time);
    } else if (text_equal(event->operation, TEXT("crash")) ||
               text_equal(event->operation, TEXT("signal"))) {
        int64_t pid = pid_of_lane(search->db, row->lane);
        if (event->error.size)
            take_fatal(search, pid, row);
        else
            *map_at(&search->handled, (uint64_t)pid) = row->number;
    }
}

static void take_program(struct search *search)
{
    const char *status = db_property(search->db, "exit"), *pid = db_property(search->db, "pid");
    if (!status || !pid || strncmp(status, "SIG", 3) != 0)
        return;
    struct death *death = see_end(search, strtoll(pid, NULL, 10), text_of(status), TEXT(""),
                                  db_summary(search->db)->duration);
    death->is_program = true;
    death->kind = death->kind == DEATH_CRASH ? DEATH_CRASH : DEATH_OF_PROGRAM;
}

static void death_free(struct death *death)
{
    free(death->signal);
    free(death->name);
    free(death->detail);
}

static int compare(const void *one, const void *other)
{
    const struct death *a = one, *b = other;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind
                              : (a->time > b->time) - (a->time < b->time);
}

void deaths_find(struct db *db, death_list *deaths)
{
    struct search search = {.db = db, .deaths = deaths};
    struct system_filter filter = {{.until = INT64_MAX},
                                   .left_out = 1U << SYSTEM_FILE | 1U << SYSTEM_NETWORK};
    struct system_row row = {0};
    while (query_next_system_event(db, &filter, row.number, false, &row))
        take_event(&search, &row);
    take_program(&search);
    size_t kept = 0;
    for (struct death *death = deaths->items; death && death < deaths->items + deaths->count;
         death++) {
        if (death->kind == DEATH_OF_CHILD && !strcmp(death->signal, "SIGPIPE"))
            death_free(death);
        else
            deaths->items[kept++] = *death;
    }
    if ((deaths->count = kept))
        qsort(deaths->items, kept, sizeof *deaths->items, compare);
    system_row_free(&row);
    system_row_free(&search.earlier);
    map_free(&search.told);
    map_free(&search.handled);
}

void deaths_free(death_list *deaths)
{
    for (size_t i = 0; i < deaths->count; i++)
        death_free(&deaths->items[i]);
    free(deaths->items);
    *deaths = (death_list){0};
}

void death_describe(struct db *db, const struct death *death, struct buffer *words)
{
    const struct thread *thread =
        death->lane ? db_thread(db, db_lane(db, death->lane)->thread) : NULL;
    buffer_printf(words, "%s (pid %lld) %s %s", *death->name ? death->name : "the program",
                  (long long)death->pid,
                  death->kind == DEATH_CRASH ? "crashed with" : "was killed by", death->signal);
    if (thread && death->kind == DEATH_CRASH && strcmp(thread->tid, thread->pid) != 0)
        buffer_printf(words, " in thread %s", thread->tid);
    if (*death->detail)
        buffer_printf(words, ": %s", death->detail);
    else if (!strcmp(death->signal, "SIGKILL"))
        buffer_add(words, TEXT(", as by kill -9 or the kernel when memory runs out"));
}
