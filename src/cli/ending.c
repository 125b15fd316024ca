/* `stack --end`: where each thread was when the run ended, or is now. */
#include "analysis/step/ending.h"

#include "analysis/step/stepping.h"
#include "base/intern.h"
#include "base/units.h"
#include "cli/deaths.h"
#include "cli/stack.h"

enum {
    MOST_UNTRACED = 200 /* frames between two traced calls */
};

struct ending {
    struct question *question;
    death_list deaths;
    bool *is_shown;       /* by lane */
    struct call *open;    /* by thread: its innermost call that never ended, if it has one lane */
    const char **signals; /* by thread: the one that it died of */
};

static bool open_call(struct db *db, uint32_t lane, struct call *call)
{
    return last_call(db, db_lane(db, lane), call) && call->flags & CALL_UNFINISHED;
}

/* A probe may put the module before a name that is read from outside without it. */
static bool is_same_function(struct db *db, const struct call *seen, const struct call *traced)
{
    const struct function *part = db_function(db, seen->function);
    const struct function *full = db_function(db, traced->function);
    return !strcmp(part->name, full->name) || (part->line && part->line == full->line &&
                                               text_ends(text_of(full->name), text_of(part->name)));
}

/* Gives one more than the index of the innermost of the first `count` that is of its function. */
static size_t find_frame(struct db *db, const frame_rows *rows, size_t count,
                         const struct call *call)
{
    size_t least = count > MOST_UNTRACED ? count - MOST_UNTRACED : 0;
    while (count > least && !is_same_function(db, &rows->items[count - 1].call, call))
        count--;
    return count > least ? count : 0;
}

/* The frames that were seen have the lines, and the functions that were not traced. The calls that
 * were traced have times and values, so each takes the place of its frame. If none has one, the
 * frames are an interpreter's own, and only the calls are given. */
static void merge(struct db *db, frame_rows *rows, const struct call *innermost, bool is_cut)
{
    frame_rows calls = {0}, merged = {0}; /* the second is innermost first */
    stack_rows(db, innermost->id, innermost->end, 0, &calls);
    size_t left = rows->count;
    for (size_t i = calls.count; i--;) {
        size_t found = find_frame(db, rows, left, &calls.items[i].call);
        while (found && left > found)
            *ARRAY_ADD(merged) = rows->items[--left];
        *ARRAY_ADD(merged) = calls.items[i];
        if (found && rows->items[--left].at.file)
            ARRAY_LAST(merged)->at = rows->items[left].at;
    }
    while (left && left < rows->count && !is_cut)
        *ARRAY_ADD(merged) = rows->items[--left];
    for (rows->count = 0; merged.count; ARRAY_LAST(*rows)->call.depth = (int)rows->count - 1)
        *ARRAY_ADD(*rows) = merged.items[--merged.count];
    free(calls.items);
    free(merged.items);
}

static void rows_of_state(struct ending *ending, const struct thread_state *state, frame_rows *rows)
{
    struct db *db = ending->question->db;
    const struct call *open = &ending->open[state->thread];
    stack_rows(db, state->call, state->time, 0, rows);
    if (open->id)
        merge(db, rows, open, state->cut);
    for (size_t i = 0; i < rows->count; i++)
        rows->items[i].state = state;
    if (rows->count)
        ARRAY_LAST(*rows)->signal = ending->signals[state->thread];
}

/* Equal for threads that a table shows together. */
static uint32_t likeness(struct intern *seen, const frame_rows *rows)
{
    struct buffer key = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const struct frame_row *row = &rows->items[i];
        buffer_printf(&key, "%u %lld %lld %s\n", row->call.function, (long long)row->at.line,
                      is_unwound(&row->call) ? 0 : (long long)row->call.id,
                      row->signal ? row->signal : "");
    }
    if (rows->count)
        add_thread_state(&key, rows->items->state);
    uint32_t id = intern_add(seen, buffer_text(&key));
    buffer_free(&key);
    return id;
}

static void tell_of_state(struct ending *ending, const struct thread_state *state, bool has_rows,
                          struct intern *told)
{
    struct db *db = ending->question->db;
    struct buffer words = {0};
    if (state->signal && !ending->deaths.count && !told->ends.count) {
        intern_add(told, text_of(state->signal));
        buffer_printf(&words, "the threads are shown as %s found them", state->signal);
        tell_printable(&words);
        words.size = 0;
    }
    if (state->cycle && !intern_find(told, text_of(state->cycle))) {
        intern_add(told, text_of(state->cycle));
        buffer_printf(&words, "deadlock: %s", state->cycle);
        tell_printable(&words);
    }
    if (!has_rows || (state->cut && !ending->open[state->thread].id)) {
        words.size = 0;
        buffer_printf(&words, "thread %s is ", db_thread(db, state->thread)->name);
        add_thread_state(&words, state);
        buffer_printf(&words, "; %s: %s", has_rows ? "outer frames are missing" : "no frames",
                      state->cut ? state->cut : "they could not be read");
        tell_printable(&words);
    }
    buffer_free(&words);
}

static void print_states(struct ending *ending)
{
    struct question *question = ending->question;
    struct intern seen = {0}, told = {0};
    size_t count;
    const struct thread_state *states = query_thread_states(question->db, &count);
    frame_rows *stacks = xcalloc(count + 1, sizeof *stacks);
    uint32_t *kinds = xcalloc(count + 1, sizeof *kinds);
    int64_t *alike = xcalloc(count + 1, sizeof *alike);
    for (size_t i = 0; i < count; i++) {
        if (!scope_has_thread(&question->scope, states[i].thread))
            continue;
        rows_of_state(ending, &states[i], &stacks[i]);
        tell_of_state(ending, &states[i], stacks[i].count, &told);
        kinds[i] = question->format == FORMAT_TABLE ? likeness(&seen, &stacks[i]) : (uint32_t)i + 1;
        alike[kinds[i]]++;
    }
    for (size_t i = 0; i < count; i++) {
        if (stacks[i].count && alike[kinds[i]]) {
            ARRAY_LAST(stacks[i])->others = alike[kinds[i]] - 1;
            print_frames(question, &stacks[i]);
            ending->is_shown[ending->open[states[i].thread].lane] = true;
        }
        alike[kinds[i]] = 0;
        free(stacks[i].items);
    }
    intern_free(&seen);
    intern_free(&told);
    free(stacks);
    free(kinds);
    free(alike);
}

/* The stack of a thread that was looked at as its signal came is printed with the others'. */
static void print_deaths(struct ending *ending)
{
    struct db *db = ending->question->db;
    const death_list *deaths = &ending->deaths;
    for (const struct death *death = deaths->items; death && death < deaths->items + deaths->count;
         death++) {
        if (!death->call || ending->is_shown[death->lane])
            continue;
        uint32_t thread = db_lane(db, death->lane)->thread;
        const struct thread_state *state = query_thread_state(db, thread);
        if (state && state->call && state->signal && !strcmp(state->signal, death->signal)) {
            ending->signals[thread] = death->signal;
        } else {
            print_stack(ending->question, death->call, death->time, 0, death->signal);
            ending->is_shown[death->lane] = true;
        }
    }
}

/* If a signal caused the exception, the thread was looked at in that very call. */
static void print_raiser(struct ending *ending)
{
    struct db *db = ending->question->db;
    struct call call;
    if (!fatal_raiser(db, &ending->question->scope, &call))
        return;
    uint32_t thread = db_lane(db, call.lane)->thread;
    const struct thread_state *state = query_thread_state(db, thread);
    if (state && call.start <= state->time && state->time <= call.end && !ending->open[thread].id)
        ending->open[thread] = call;
    else
        print_stack(ending->question, call.id, call.end, 0, NULL);
}

static void explain_no_ending(const struct question *question)
{
    bool is_running = db_property(question->db, "running");
    if (!db_property(question->db, "calls_not_traced")) {
        if (question->summary->call_rows)
            tell(is_running ? "every call so far has ended" : "every call ended");
    } else if (is_running) {
        tell("no call was traced, and the trace does not say where its threads are; "
             "ask again of the recording itself");
    } else {
        tell("no signal ended the program, and no call was traced that could be left open");
    }
}

void print_ending(struct question *question)
{
    struct db *db = question->db;
    const struct summary *summary = question->summary;
    struct ending ending = {question, .is_shown = xcalloc(summary->lanes.count + 1, sizeof(bool)),
                            .open = xcalloc(summary->threads.count + 1, sizeof(struct call)),
                            .signals = xcalloc(summary->threads.count + 1, sizeof(char *))};
    struct call call;
    if (db_property(db, "running"))
        tell("the program is still running, after %s", format_duration(summary->duration).text);
    deaths_find(db, &ending.deaths);
    tell_deaths(db, &ending.deaths, DEATH_OF_CHILD, 0);
    print_deaths(&ending);
    for (uint32_t lane = 1; lane <= summary->lanes.count; lane++)
        if (db_lane(db, lane)->kind == LANE_MAIN && open_call(db, lane, &call))
            ending.open[db_lane(db, lane)->thread] = call;
    print_raiser(&ending);
    print_states(&ending);
    for (uint32_t lane = 1; lane <= summary->lanes.count; lane++)
        if (!ending.is_shown[lane] && open_call(db, lane, &call))
            print_stack(question, call.id, call.end, 0, NULL);
    if (!question->table.rows && !question->is_narrowed && !ending.deaths.count)
        explain_no_ending(question);
    deaths_free(&ending.deaths);
    free(ending.is_shown);
    free(ending.open);
    free(ending.signals);
}
