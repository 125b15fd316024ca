/* The parts of a smaller database that lie on no lane: properties, notices and source. */
#include "export/copy.h"
#include "query/contents.h"
#include "query/lines.h"

static bool leaves_anything_out(const struct export *export)
{
    return export->without_values || export->without_output || export->without_source;
}

struct text copy_name(const struct copy *copy, const char *name)
{
    struct text whole = text_of(name), program = export_program(copy->export);
    if (!leaves_anything_out(copy->export) || !program.size)
        return whole;
    /* A title may be the command line, or its start, with or without the directory. */
    const char *slash = memrchr(program.data, '/', program.size);
    program = slash ? text_between(slash + 1, program.data + program.size) : program;
    const char *at = program.size ? text_find(whole, program) : NULL;
    return at && at[program.size] == ' ' ? text_between(name, at + program.size) : whole;
}

/* Any other may hold a command line, a host or a user, as other tools' metadata does. */
static bool is_harmless(const char *key)
{
    static const char *const keys[] = {"exit", "profiled_for", "sample_type", "weight_unit"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!strcmp(key, keys[i]))
            return true;
    return false;
}

static void copy_properties(struct copy *copy)
{
    struct export *export = copy->export;
    for (size_t i = 0; i < export->summary->properties.count; i++) {
        const struct property *property = &export->summary->properties.items[i];
        if (!leaves_anything_out(export) || is_harmless(property->key))
            trace_property(copy->trace, property->key, text_of(property->value));
        else if (!strcmp(property->key, "command"))
            trace_property(copy->trace, property->key, export_program(export));
    }
    struct buffer *list = &export->scratch;
    list->size = 0;
    buffer_printf(list, "%s%s%s%s", export->is_narrowed ? ", the rest of the trace" : "",
                  export->without_values ? ", values" : "",
                  export->without_output ? ", output" : "",
                  export->without_source ? ", source" : "");
    if (list->size)
        trace_property(copy->trace, "left_out", text_after(buffer_text(list), 2));
}

void copy_facts(struct copy *copy)
{
    const struct summary *summary = copy->export->summary;
    trace_clock(copy->trace, summary->clock, summary->origin);
    copy_properties(copy);
    for (size_t i = 0; i < summary->notices.count; i++) {
        const struct notice *notice = &summary->notices.items[i];
        /* The store counts these again. */
        if (strcmp(notice->kind, "calls that never ended") &&
            strcmp(notice->kind, "writes whose text is cut or missing"))
            trace_notice(copy->trace, notice->kind, NULL, notice->count);
    }
    trace_notice(copy->trace, "calls cut at the edges of the range", NULL, copy->calls_cut);
}

static void add_source(void *context, struct text path, struct text content)
{
    trace_source_file(((struct copy *)context)->trace, path, content);
}

static void add_statement(void *context, const struct statement *statement)
{
    struct copy *copy = context;
    *map_at(&copy->statements, (uint64_t)statement->id) =
        trace_statement(copy->trace, statement->file, statement->line, statement->column);
}

void copy_source(struct copy *copy)
{
    query_stored_sources(copy->export->db, add_source, copy);
    query_statements(copy->export->db, add_statement, copy);
}

struct line_sums {
    const struct copy *copy;
    struct map statements, hits; /* by source line: one of its statements, and the hits copied */
};

static void sum_hits(void *context, const struct statement *statement)
{
    struct line_sums *sums = context;
    int64_t id = map_get(&sums->copy->statements, (uint64_t)statement->id);
    int64_t hits = map_get(&sums->copy->hits, (uint64_t)id);
    *map_at(&sums->statements, statement->source_line) = id;
    if (hits)
        *map_at(&sums->hits, statement->source_line) += hits;
}

/* Hits that are on no timeline belong to no range or thread, so only a whole copy has them. */
void copy_line_totals(struct copy *copy)
{
    struct export *export = copy->export;
    if (export->is_narrowed)
        return;
    struct line_sums sums = {.copy = copy};
    struct source_line_list lines = {0};
    query_statements(export->db, sum_hits, &sums);
    query_lines(export->db, export->scope, NULL, &lines);
    for (size_t i = 0; i < lines.count; i++) {
        const struct source_line *line = &lines.items[i];
        int64_t copied = map_get(&sums.hits, line->id);
        uint32_t statement = (uint32_t)map_get(&sums.statements, line->id);
        if (statement && line->hits > copied) {
            trace_hit_totals(copy->trace, statement, line->hits - copied,
                             copied ? UNKNOWN : line->total, copied ? UNKNOWN : line->self);
            copy->has_events = true;
        }
    }
    free(lines.items);
    map_free(&sums.statements);
    map_free(&sums.hits);
}
