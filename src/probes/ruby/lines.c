/* --lines. Statements are numbered by line, and are those that Ruby's Coverage counts: lines of
 * files, and not of text given to `eval`. A rackup file is run by `eval`, but is a file. */
#include "probes/core/lines.h"

#include "probes/ruby/ruby.h"

static struct cached cache[CACHE_SIZE];

static bool is_of_file(const struct rb_iseq *iseq, const char *path)
{
    return !ruby.rb_iseq_from_eval_p(iseq) || glob_matches("*.ru", path);
}

static rb_value add_lines(rb_value code, void *lines)
{
    volatile rb_value points = ruby.rb_funcallv(code, ruby.rb_intern("trace_points"), 0, NULL);
    for (long i = 0; i < array_size(points); i++) {
        rb_value point = ruby.rb_ary_entry(points, i);
        if (is_named(ruby.rb_ary_entry(point, 1), "line"))
            file_lines_add(lines, integer_of(ruby.rb_ary_entry(point, 0)));
    }
    return ruby.rb_block_call(code, ruby.rb_intern("each_child"), 0, NULL, add_lines, lines);
}

/* Outside probe_begin, since the calls here let other threads run. */
void lines_announce(const struct rb_iseq *iseq)
{
    char path[PATH_SIZE];
    struct file_lines lines;
    path_of(iseq, path);
    if (*path == '-' || *path == '<' || !is_of_file(iseq, path) ||
        !probe_wants_lines(path, NULL, file_is_own(path)) || !file_lines_start(&lines))
        return;
    int64_t objects = ruby_fiber ? ruby_fiber->counters[COUNT_OBJECTS] : 0;
    add_lines(ruby.rb_iseqw_new(iseq), &lines);
    file_lines_announce(&lines, path);
    if (ruby_fiber)
        ruby_fiber->counters[COUNT_OBJECTS] = objects;
}

static __attribute__((noinline)) const struct file_lines *lines_of(const struct rb_iseq *iseq)
{
    char path[PATH_SIZE];
    return is_of_file(iseq, path_of(iseq, path)) ? file_lines_of(path) : NULL;
}

uint32_t statement_of(struct rb_event *event)
{
    const struct rb_iseq *iseq = event->frame->iseq;
    struct cached *entry = &cache[probe_table_home((uintptr_t)iseq) % CACHE_SIZE];
    size_t age = ruby_age();
    if (UNLIKELY(entry->iseq != iseq || entry->age != age))
        *entry = (struct cached){.iseq = iseq, .age = age, .found = lines_of(iseq)};
    return entry->found ? file_statement(entry->found, integer_of(ruby.rb_tracearg_lineno(event)))
                        : 0;
}
