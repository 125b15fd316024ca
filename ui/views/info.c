/* What was skipped or repaired in loading the trace, and its facts. */
#include "query/counts.h"
#include "query/streams.h"
#include "ui/list.h"
#include "ui/page.h"
#include "ui/parts.h"

enum {
    NAME_CELLS = 22
};

static void add_fact(struct page *page, const char *name, const char *value)
{
    struct line *line = page_add(page, 0);
    line_printf(line, theme->faint, "  %s ", name);
    for (size_t i = 0; i < line->glyphs.count; i++)
        if (line->glyphs.items[i].character == '_')
            line->glyphs.items[i].character = ' ';
    for (const char *end;; value = end + 1, line = page_add(page, 0)) {
        end = strchrnul(value, '\n');
        line_fill(line, theme->plain, ' ', MIN(NAME_CELLS, page->width / 2));
        line_add_text(line, theme->plain, text_between(value, end));
        page_wrap(page, NAME_CELLS);
        if (!*end || !end[1])
            break;
    }
}

static void add_count(struct page *page, const char *name, int64_t count)
{
    if (count > 0)
        add_fact(page, name, format_count(count).text);
}

static void add_notices(const struct summary *summary, struct page *page)
{
    line_add(page_add(page, 0), theme->strong, "Notices");
    for (size_t i = 0; i < summary->notices.count; i++) {
        const struct notice *notice = &summary->notices.items[i];
        struct line *line = page_add(page, 0);
        line_printf(line, theme->warning, "  %s: %s", notice->kind,
                    format_count(notice->count).text);
        if (notice->place)
            line_printf(line, theme->faint, ", first at %s", notice->place);
        page_wrap(page, 4);
    }
    if (!summary->notices.count)
        line_add(page_add(page, 0), theme->faint, "  Nothing was skipped or repaired.");
    page_add(page, 0);
}

static void add_measures(const struct summary *summary, struct page *page)
{
    struct buffer names = {0};
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (summary->measured & 1U << measure)
            buffer_printf(&names, "%s%s", names.size ? ", " : "", measure_name(measure));
    add_fact(page, "measures", names.size ? buffer_string(&names) : "none");
    buffer_free(&names);
}

static void add_threads(const struct summary *summary, struct page *page)
{
    page_add(page, 0);
    line_add(page_add(page, 0), theme->strong, "Threads");
    for (size_t i = 0; i < summary->threads.count; i++) {
        const struct thread *thread = &summary->threads.items[i];
        struct line *line = page_add(page, 0);
        line_printf(line, theme->accent, "  %s ", thread->name);
        line_fill(line, theme->plain, ' ', MIN(NAME_CELLS, page->width / 2));
        if (thread->calls > 0)
            line_printf(line, theme->plain, "%s  ", count_of(thread->calls, "call").text);
        line_add(line, theme->faint, thread->process);
    }
}

static void draw(struct view *view)
{
    const struct summary *summary = view->ui->summary;
    if (page_is_made(view))
        return;
    struct page *page = page_begin(view);
    add_notices(summary, page);
    line_add(page_add(page, 0), theme->strong, "Trace");
    add_fact(page, "file", db_name(view->db));
    for (size_t i = 0; i < summary->properties.count; i++)
        add_fact(page, summary->properties.items[i].key, summary->properties.items[i].value);
    if (summary->clock == CLOCK_KIND_EPOCH || summary->clock == CLOCK_KIND_TIME_OF_DAY)
        add_fact(page, "began at",
                 format_time_of_day(summary->clock == CLOCK_KIND_EPOCH
                                        ? local_time_of_day(summary->origin)
                                        : summary->origin)
                     .text);
    struct counts counts = query_counts(view->db);
    if (counts.duration > 0)
        add_fact(page, "duration", format_duration(counts.duration).text);
    add_measures(summary, page);
    add_count(page, "calls", counts.calls);
    add_count(page, "functions", counts.functions);
    add_count(page, "threads", counts.threads);
    add_count(page, "output lines", counts.lines);
    char *logs = logs_listed(summary);
    if (*logs)
        add_fact(page, "logs", logs);
    free(logs);
    add_count(page, "instants", summary->instants);
    add_count(page, "flows", summary->flows);
    add_threads(summary, page);
    page_end(view);
}

const struct view_type info_view = {
    .name = "Info",
    .size = sizeof(struct page_view),
    .keys = page_keys,
    .list = &page_rows,
    .load = page_rewind,
    .draw = draw,
    .free = page_view_free,
};
