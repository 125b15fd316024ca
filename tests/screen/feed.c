/* Writes a database with what only a recording holds: lines, runs, allocations, an exception and a
 * gap. Unlike a recording's, its times are known. */
#include "base/units.h"
#include "store/store.h"

#define PROGRAM                 \
    "def double(n):\n"          \
    "\treturn 2 * n\n"          \
    "def serve(path):\n"        \
    "\tif not path:\n"          \
    "\t\tprint('impossible')\n" \
    "\tprint('served', double(21))\n"

struct feed {
    struct trace *trace;
    uint32_t thread;
    int64_t allocated;
};

static struct details counted(const struct feed *feed, const char *exception)
{
    struct details details = {.exception = text_of(exception)};
    details_measure(&details, MEASURE_ALLOCATIONS, feed->allocated);
    return details;
}

static void enter(struct feed *feed, int ms, const char *name, int line)
{
    struct details details = counted(feed, NULL);
    trace_enter(feed->trace, feed->thread, ms * MILLISECOND,
                trace_function(feed->trace, text_of(name), TEXT("/gone/app.py"), line), &details);
}

static void leave(struct feed *feed, int ms, const char *exception)
{
    struct details details = counted(feed, exception);
    trace_leave(feed->trace, feed->thread, ms * MILLISECOND, 0, &details);
}

static uint32_t statement(struct feed *feed, int line)
{
    return trace_statement(feed->trace, TEXT("/gone/app.py"), line, 0);
}

static void hit(struct feed *feed, int ms, int line)
{
    trace_hit(feed->trace, feed->thread, ms * MILLISECOND, statement(feed, line));
}

static void serve(struct feed *feed, int start, int length, const char *name, const char *exception)
{
    enter(feed, start, "serve", 3);
    trace_run(feed->trace, feed->thread, start * MILLISECOND, 0, text_of(name));
    hit(feed, start + 1, 4);
    hit(feed, start + 2, 6);
    enter(feed, start + 3, "double", 1);
    hit(feed, start + 4, 2);
    feed->allocated += length;
    leave(feed, start + length - 2, NULL);
    struct written written = {.stream = STREAM_STDOUT, .bytes = text_of(name)};
    trace_write(feed->trace, feed->thread, (start + length - 1) * MILLISECOND, &written);
    written.bytes = TEXT(" served\n");
    trace_write(feed->trace, feed->thread, (start + length - 1) * MILLISECOND, &written);
    leave(feed, start + length, exception);
}

int main(int argc, char **argv)
{
    struct error error = {0};
    struct feed feed = {
        argc == 2 ? store_create(argv[1], &(struct store_options){0}, &error) : NULL, 0, 0};
    if (!feed.trace)
        return 1;
    store_begin_file(feed.trace, "feed");
    feed.thread = trace_thread(feed.trace, TEXT("1"), TEXT("1"));
    trace_source_file(feed.trace, TEXT("/gone/app.py"), TEXT(PROGRAM));
    statement(&feed, 5);
    enter(&feed, 0, "main", 1);
    serve(&feed, 1, 10, "GET /small", NULL);
    trace_gap(feed.trace, feed.thread, 15 * MILLISECOND, 55 * MILLISECOND);
    serve(&feed, 60, 30, "GET /large", "ValueError: too large");
    leave(&feed, 100, NULL);
    return !store_finish(feed.trace);
}
