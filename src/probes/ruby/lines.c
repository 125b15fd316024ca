/* --lines. Statements are numbered by line, and are those that Ruby's Coverage counts: lines of
 * files, and not of text given to `eval`. A rackup file is run by `eval`, but is a file. */
#include "probes/core/lines.h"

#include "probes/ruby/ruby.h"

enum {
    MOST_LINES = 1 << 20
};

struct source {
    uint32_t first, line_count;
    struct raw_place *places;
};

static struct probe_table sources; /* by the hashes of their paths */
static struct cached cache[CACHE_SIZE];

static bool is_of_file(const struct rb_iseq *iseq, const char *path)
{
    return !ruby.rb_iseq_from_eval_p(iseq) || glob_matches("*.ru", path);
}

static rb_value add_lines(rb_value code, void *context)
{
    struct source *source = context;
    volatile rb_value points = ruby.rb_funcallv(code, ruby.rb_intern("trace_points"), 0, NULL);
    for (long i = 0; i < array_size(points); i++) {
        rb_value point = ruby.rb_ary_entry(points, i);
        long line = integer_of(ruby.rb_ary_entry(point, 0));
        if (line < 1 || line > MOST_LINES || !is_named(ruby.rb_ary_entry(point, 1), "line"))
            continue;
        source->places[line - 1].line = (uint32_t)line;
        source->line_count = line > source->line_count ? (uint32_t)line : source->line_count;
    }
    return ruby.rb_block_call(code, ruby.rb_intern("each_child"), 0, NULL, add_lines, source);
}

/* Outside probe_begin, since the calls here let other threads run. */
void lines_announce(const struct rb_iseq *iseq)
{
    char path[PATH_SIZE];
    path_of(iseq, path);
    if (*path == '-' || *path == '<' || !is_of_file(iseq, path) ||
        !probe_wants_lines(path, NULL, file_is_own(path)))
        return;
    struct source found = {.places = probe_map(MOST_LINES * sizeof *found.places)};
    struct source *source = probe_keep(sizeof *source);
    int64_t objects = ruby_fiber ? ruby_fiber->counters[COUNT_OBJECTS] : 0;
    if (found.places && source) {
        add_lines(ruby.rb_iseqw_new(iseq), &found);
        probe_source(path, NULL);
        *source = (struct source){probe_statements(path, found.places, found.line_count),
                                  found.line_count, NULL};
        probe_table_put(&sources, ruby_hash(0, path), (uintptr_t)source);
    }
    if (ruby_fiber)
        ruby_fiber->counters[COUNT_OBJECTS] = objects;
    probe_unmap(found.places, MOST_LINES * sizeof *found.places);
}

static __attribute__((noinline)) const struct source *source_of(const struct rb_iseq *iseq)
{
    char path[PATH_SIZE];
    uintptr_t source = probe_table_get(&sources, ruby_hash(0, path_of(iseq, path)));
    return source && is_of_file(iseq, path) ? (const struct source *)source : NULL;
}

uint32_t statement_of(struct rb_event *event)
{
    const struct rb_iseq *iseq = event->frame->iseq;
    struct cached *entry = &cache[probe_table_home((uintptr_t)iseq) % CACHE_SIZE];
    size_t age = ruby_age();
    if (UNLIKELY(entry->iseq != iseq || entry->age != age))
        *entry = (struct cached){.iseq = iseq, .age = age, .found = source_of(iseq)};
    const struct source *source = entry->found;
    long line = source ? integer_of(ruby.rb_tracearg_lineno(event)) : 0;
    return line > 0 && line <= source->line_count ? source->first + (uint32_t)line - 1 : 0;
}
