/* --lines. Statements are numbered by line, and are those that Ruby's Coverage counts: lines of
 * files, and not of text given to `eval`. A rackup file is run by `eval`, but is a file. */
#include "probes/core/lines.h"

#include "probes/runtimes/ruby/ruby.h"
#include "probes/runtimes/shared/variables/mentions.h"

#include <stdlib.h>

static struct cached cache[CACHE_SIZE];

static bool is_of_file(const struct rb_iseq *iseq, const char *path)
{
    return !ruby.rb_iseq_from_eval_p(iseq) || glob_matches("*.ru", path);
}

/* Compiled code holds the code inside it, but also that around it. */
struct scope {
    const struct scope *outer;
    rb_value code;
    rb_value *inner;
    size_t count;
};

static void add_inner(rb_value held, void *context)
{
    struct scope *scope = context;
    if (!is_internal(held, INTERNAL_ISEQ) ||
        ruby.rb_iseq_path((void *)held) != ruby.rb_iseq_path((void *)scope->code))
        return;
    for (const struct scope *each = scope; each; each = each->outer)
        if (each->code == held)
            return;
    for (size_t i = 0; i < scope->count; i++)
        if (scope->inner[i] == held)
            return;
    rb_value *inner = realloc(scope->inner, (scope->count + 1) * sizeof *inner);
    if (inner)
        (scope->inner = inner)[scope->count++] = held;
}

/* No method is called in Ruby's way, as each_child would have to be: that would let other threads
 * and signal handlers run. */
static void add_lines(struct file_lines *lines, rb_value code, const struct scope *outer)
{
    static reader *points_of;
    struct scope scope = {outer, code, NULL, 0};
    rb_value points = read_by(&points_of, ruby.rb_iseqw_new((void *)code), "trace_points");
    for (long i = 0; i < array_size(points); i++) {
        rb_value point = ruby.rb_ary_entry(points, i);
        if (is_named(ruby.rb_ary_entry(point, 1), "line"))
            file_lines_add(lines, integer_of(ruby.rb_ary_entry(point, 0)));
    }
    ruby.rb_objspace_reachable_objects_from(code, add_inner, &scope);
    for (size_t i = 0; i < scope.count; i++)
        add_lines(lines, scope.inner[i], &scope);
    free(scope.inner);
}

void lines_announce(const struct rb_iseq *iseq)
{
    char path[PATH_SIZE];
    struct file_lines lines;
    path_of(iseq, path);
    if (*path == '-' || *path == '<' || !is_of_file(iseq, path) ||
        !probe_wants_lines(path, NULL, file_is_own(path)) || !file_lines_start(&lines))
        return;
    int64_t objects = ruby_fiber ? ruby_fiber->counters[COUNT_OBJECTS] : 0;
    /* A collection might move the code. */
    bool was_disabled = ruby.rb_gc_disable() == RB_TRUE;
    add_lines(&lines, (rb_value)iseq, NULL);
    if (!was_disabled)
        ruby.rb_gc_enable();
    file_lines_announce(&lines, path);
    statements_read(path, GRAMMAR_RUBY);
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
