/* generate DB SEED [MIN_DURATION]: a random trace with everything that a database can hold. Many
 * events share a time, as they do under a coarse clock. The seed "totals" gives no timeline. */
#include "base/buffer.h"
#include "base/memory.h"
#include "store/store.h"

#include <stdio.h>

enum {
    DEEPEST = 6,
    THREADS = 3,
    ROOTS = 8
};

static const char *const names[] = {"main", "parse", "fetch", "naïve", "a b", "f<T>", "job"};

struct generator {
    struct trace *trace;
    uint64_t state;
    uint32_t thread;
    int64_t time, cpu, flows;
    struct buffer text;
};

static int below(struct generator *g, int limit)
{
    g->state = g->state * 6364136223846793005U + 1442695040888963407U;
    return (int)((g->state >> 33) % (uint64_t)limit);
}

static void pass_time(struct generator *g)
{
    int64_t step = below(g, 3) ? below(g, 20) : 0;
    g->time += step;
    g->cpu += step / 2;
}

static struct text numbered(struct generator *g, const char *before, const char *after)
{
    g->text.size = 0;
    buffer_printf(&g->text, "%s%d%s", before, below(g, 1000), after);
    return buffer_text(&g->text);
}

static uint32_t any_function(struct generator *g)
{
    int i = below(g, COUNT_OF(names));
    return trace_function(g->trace, text_of(names[i]), i % 2 ? TEXT("src/a.py") : NO_TEXT,
                          i % 2 ? i : 0);
}

static void add_moment(struct generator *g)
{
    int kind = below(g, 12);
    if (kind < 2) {
        trace_write(g->trace, g->thread, g->time,
                    &(struct written){.stream = kind ? STREAM_STDOUT : STREAM_STDERR,
                                      .bytes = numbered(g, "OUTPUT-", "\n"),
                                      .missing = below(g, 10) ? 0 : 7});
    } else if (kind == 2) {
        trace_instant(g->trace, g->thread, g->time, TEXT("mark"),
                      numbered(g, "{\"at\":\"VALUE-", "\"}"));
    } else if (kind == 3) {
        trace_counter(g->trace, g->thread, g->time, TEXT("queue"), below(g, 100) / 8.0);
    } else if (kind < 7) {
        trace_hit(g->trace, g->thread, g->time,
                  trace_statement(g->trace, TEXT("src/a.py"), 1 + below(g, 5), 0));
    } else if (kind == 7) {
        trace_flow(g->trace, g->thread, g->time, (uint64_t)(g->flows / 2),
                   g->flows % 2 ? FLOW_END : FLOW_START, false, TEXT("hand over"));
        g->flows++;
    }
}

static void add_call(struct generator *g, int depth)
{
    uint32_t function = any_function(g);
    struct details details = {.arguments = below(g, 2) ? NO_TEXT
                                                       : numbered(g, "{\"n\":\"12\",\"s\":\"VALUE-",
                                                                  "\",\"l\":[1.5,null]}")};
    details_measure(&details, MEASURE_CPU, g->cpu);
    trace_enter(g->trace, g->thread, g->time, function, &details);
    if (depth == 1 && !below(g, 3))
        trace_run(g->trace, g->thread, g->time, (uint64_t)below(g, 3), numbered(g, "VALUE-", ""));
    for (int children = depth < DEEPEST ? below(g, 4) : 0;; children--) {
        pass_time(g);
        add_moment(g);
        pass_time(g);
        if (!children)
            break;
        if (below(g, 30)) {
            add_call(g, depth + 1);
        } else {
            trace_gap(g->trace, g->thread, g->time, g->time + 9);
            g->time += 9;
        }
    }
    details = (struct details){0};
    details_measure(&details, MEASURE_CPU, g->cpu);
    if (!below(g, 3))
        details.result = numbered(g, "\"VALUE-", "\"");
    else if (!below(g, 6))
        details.exception = numbered(g, "Error: VALUE-", "");
    trace_leave(g->trace, g->thread, g->time, function, &details);
}

static void add_thread(struct generator *g, int number)
{
    char id[] = {(char)('1' + number), '\0'};
    g->thread = trace_thread(g->trace, TEXT("1"), text_of(id));
    g->time = number ? below(g, 500) : 0;
    for (int i = 0; i < ROOTS; i++) {
        uint32_t function = any_function(g);
        uint64_t key = (uint64_t)number * ROOTS + i;
        trace_async_enter(g->trace, g->thread, key, g->time, function,
                          &(struct details){.arguments = numbered(g, "{\"a\":\"VALUE-", "\"}")});
        add_call(g, 0);
        trace_async_leave(g->trace, g->thread, key, g->time + 1, function, NULL);
        pass_time(g);
    }
    trace_write(g->trace, g->thread, g->time,
                &(struct written){.stream = STREAM_STDOUT, .bytes = TEXT("OUTPUT-done\n")});
    trace_enter(g->trace, g->thread, g->time + 1, any_function(g), NULL);
    trace_end_thread(g->trace, g->thread, g->time + 10);
}

/* As a recorder with no timeline gives them: totals, and a frame to hold the output. */
static void add_totals(struct generator *g)
{
    uint32_t thread = trace_thread(g->trace, TEXT("1"), TEXT("1"));
    uint32_t outer = trace_function(g->trace, TEXT("main"), NO_TEXT, 0);
    uint32_t inner = trace_function(g->trace, TEXT("job"), NO_TEXT, 0);
    trace_total(g->trace, thread, 0, outer, 1, &(struct details){.measured = 1, .measure = {100}});
    trace_total(g->trace, thread, 1, inner, 4, &(struct details){.measured = 1, .measure = {70}});
    trace_enter(g->trace, thread, 5, outer, &(struct details){.flags = CALL_UNCOUNTED});
    trace_write(g->trace, thread, 5,
                &(struct written){.stream = STREAM_STDOUT, .bytes = TEXT("OUTPUT-1\n")});
    trace_leave(g->trace, thread, 5, outer, NULL);
}

int main(int argc, char **argv)
{
    struct error error = {0};
    struct store_options options = {.min_duration = argc > 3 ? atoll(argv[3]) : 0};
    struct generator g = {.trace = argc > 2 ? store_create(argv[1], &options, &error) : NULL};
    if (!g.trace)
        return EXIT_FAILURE;
    g.state = (uint64_t)atoll(argv[2]);
    store_begin_file(g.trace, "generated");
    trace_clock(g.trace, CLOCK_KIND_EPOCH, INT64_C(1767182400123456789));
    trace_property(g.trace, "command", TEXT("/bin/app --key ARGUMENT-1"));
    trace_property(g.trace, "launcher", TEXT("sh -c 'app --key ARGUMENT-1'"));
    trace_name_process(g.trace, TEXT("1"), TEXT("app --key ARGUMENT-1"));
    trace_source_file(g.trace, TEXT("src/a.py"), TEXT("SOURCE-1\n2\n3\n4\n5\n6\n7\n"));
    trace_statement(g.trace, TEXT("src/a.py"), 6, 0);
    trace_hit_totals(g.trace, trace_statement(g.trace, TEXT("src/a.py"), 7, 0), 3, 30, 20);
    bool has_timeline = strcmp(argv[2], "totals");
    if (!has_timeline)
        add_totals(&g);
    for (int number = 0; has_timeline && number < THREADS; number++)
        add_thread(&g, number);
    buffer_free(&g.text);
    if (!store_finish(g.trace))
        fprintf(stderr, "%s\n", error.message);
    return failed(&error);
}
