#include "cli/question.h"

#include "base/json.h"
#include "query/counts.h"
#include "query/streams.h"
#include "values/stored.h"

#include <stdio.h>
#include <time.h>

/* Empty if the trace does not say. */
static struct label started_at(const struct summary *summary)
{
    struct label label = {""};
    struct tm local;
    char date[16], zone[8];
    if (summary->clock == CLOCK_KIND_TIME_OF_DAY)
        return format_time_of_day(summary->origin);
    if (summary->clock == CLOCK_KIND_EPOCH &&
        localtime_r(&(time_t){summary->origin / SECOND}, &local) &&
        strftime(date, sizeof date, "%F", &local) && strftime(zone, sizeof zone, "%z", &local))
        snprintf(label.text, sizeof label.text, "%s %.15s %s", date,
                 format_time_of_day(local_time_of_day(summary->origin)).text, zone);
    return label;
}

/* The facts go out as rows of a table or CSV, or as the members of one JSON object. */
struct facts {
    struct question *question;
    struct buffer object, value;
};

static void add_json(struct facts *facts, const char *key)
{
    argument_add_json(&facts->object, text_of(key),
                      facts->value.size ? buffer_text(&facts->value) : TEXT("null"));
    facts->value.size = 0;
}

static void add_key(struct facts *facts, const char *key)
{
    char *words = xstrdup(key);
    if (facts->question->format == FORMAT_TABLE) {
        if (text_ends(text_of(words), TEXT("_ns")))
            words[strlen(words) - 3] = '\0';
        for (char *at = words; (at = strchr(at, '_'));)
            *at = ' ';
    }
    cell_string(&facts->question->table, words);
    free(words);
}

static void add_text(struct facts *facts, const char *key, const char *text)
{
    if (facts->question->format == FORMAT_JSON) {
        if (*text)
            json_add_string(&facts->value, text_of(text));
        add_json(facts, key);
        return;
    }
    /* In a table, each of its lines has a row. */
    for (const char *end; *text; text = end + !!*end, key = "") {
        end = strchrnul(text, facts->question->format == FORMAT_TABLE ? '\n' : '\0');
        add_key(facts, key);
        cell_text(&facts->question->table, text_between(text, end));
    }
}

static void add_amount(struct facts *facts, const char *key, int64_t amount, const char *label)
{
    if (facts->question->format == FORMAT_JSON) {
        if (amount != UNKNOWN)
            buffer_printf(&facts->value, "%lld", (long long)amount);
        add_json(facts, key);
    } else if (amount != UNKNOWN) {
        add_key(facts, key);
        cell_amount(&facts->question->table, amount, label ? label : format_count(amount).text);
    }
}

static void add_figures(struct facts *facts)
{
    const struct summary *summary = facts->question->summary;
    struct counts counts = facts->question->is_narrowed
                               ? query_counts_within(facts->question->db, &facts->question->scope)
                               : query_counts(facts->question->db);
    struct buffer measures = {0};
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        if (summary->measured >> measure & 1)
            buffer_printf(&measures, "%s%s", measures.size ? ", " : "", measure_name(measure));
    add_text(facts, "file", db_name(facts->question->db));
    add_text(facts, "started", started_at(summary).text);
    add_amount(facts, "duration_ns", counts.duration, format_duration(counts.duration).text);
    add_amount(facts, "calls", counts.calls, NULL);
    add_amount(facts, "functions", counts.functions, NULL);
    add_amount(facts, "threads", counts.threads, NULL);
    add_amount(facts, "output_lines", counts.lines, NULL);
    char *logs = logs_listed(summary);
    if (*logs)
        add_text(facts, "logs", logs);
    free(logs);
    if (summary->system_events && !facts->question->is_narrowed)
        add_amount(facts, "system_events", summary->system_events, NULL);
    add_text(facts, "measures", buffer_string(&measures));
    buffer_free(&measures);
    for (size_t i = 0; i < summary->properties.count; i++) {
        const struct property *property = &summary->properties.items[i];
        if (!json_member(buffer_text(&facts->object), text_of(property->key)).size)
            add_text(facts, property->key, property->value);
    }
}

static void add_member(struct buffer *json, const char *before, const char *string)
{
    buffer_add(json, text_of(before));
    if (string && *string)
        json_add_string(json, text_of(string));
    else
        buffer_add(json, TEXT("null"));
}

static void print_json(struct question *question)
{
    const struct summary *summary = question->summary;
    struct facts facts = {.question = question};
    struct buffer *list = &facts.value;
    add_figures(&facts);
    buffer_add_char(list, '[');
    for (size_t i = 0; i < summary->notices.count; i++) {
        const struct notice *notice = &summary->notices.items[i];
        add_member(list, i ? ",{\"kind\":" : "{\"kind\":", notice->kind);
        add_member(list, ",\"place\":", notice->place);
        buffer_printf(list, ",\"count\":%lld}", (long long)notice->count);
    }
    buffer_add_char(list, ']');
    add_json(&facts, "notices");
    buffer_add_char(list, '[');
    for (size_t i = 0; i < summary->threads.count; i++) {
        const struct thread *thread = &summary->threads.items[i];
        if (!scope_has_thread(&question->scope, thread->id))
            continue;
        add_member(list, list->size > 1 ? ",{\"thread\":" : "{\"thread\":", thread->name);
        add_member(list, ",\"pid\":", thread->pid);
        add_member(list, ",\"tid\":", thread->tid);
        add_member(list, ",\"process\":", thread->process);
        buffer_add_char(list, '}');
    }
    buffer_add_char(list, ']');
    add_json(&facts, "thread_list");
    puts(buffer_string(&facts.object));
    buffer_free(&facts.object);
    buffer_free(list);
}

static int busiest_first(const void *a, const void *b)
{
    const struct thread *first = a, *second = b;
    return first->calls != second->calls ? COMPARE(second->calls, first->calls)
                                         : COMPARE(first->id, second->id);
}

/* Thousands of threads would push the facts off the screen, so they are listed only on demand. */
static void print_threads(struct question *question)
{
    const struct summary *summary = question->summary;
    bool counted = summary->calls != UNKNOWN && !question->is_narrowed;
    const struct column columns[] = {{NULL, "thread", false},
                                     {NULL, "pid", true},
                                     {NULL, "tid", true},
                                     {NULL, counted ? "calls" : NULL, true},
                                     {NULL, "process", false}};
    enum {
        MOST_THREADS = 20
    };
    size_t count = summary->threads.count;
    size_t shown = question->scope.threads ? count : MIN(count, MOST_THREADS);
    struct thread *threads = xcalloc(count + 1, sizeof *threads);
    for (size_t i = 0; i < count; i++)
        threads[i] = summary->threads.items[i];
    if (shown < count)
        sort_items(threads, count, sizeof *threads, busiest_first);
    putchar('\n');
    table_open(&question->table, FORMAT_TABLE, columns, COUNT_OF(columns));
    for (const struct thread *thread = threads; thread < threads + shown; thread++) {
        if (!scope_has_thread(&question->scope, thread->id))
            continue;
        cell_string(&question->table, thread->name);
        cell_string(&question->table, thread->pid);
        cell_string(&question->table, thread->tid);
        cell_count(question, thread->calls);
        cell_string(&question->table, thread->process);
    }
    table_close(&question->table);
    if (shown < count)
        printf("and %s more; --thread '*' lists all\n",
               format_count((int64_t)(count - shown)).text);
    free(threads);
}

static void print_notices(struct question *question)
{
    const struct summary *summary = question->summary;
    const struct column columns[] = {
        {NULL, "count", true}, {NULL, "notice", false}, {NULL, "first at", false}};
    putchar('\n');
    table_open(&question->table, FORMAT_TABLE, columns, COUNT_OF(columns));
    question->table.widest = SIZE_MAX;
    for (size_t i = 0; i < summary->notices.count; i++) {
        cell_count(question, summary->notices.items[i].count);
        cell_string(&question->table, summary->notices.items[i].kind);
        cell_string(&question->table, summary->notices.items[i].place);
    }
    table_close(&question->table);
}

int answer_info(struct question *question)
{
    const struct summary *summary = question->summary;
    if (question->format == FORMAT_JSON) {
        print_json(question);
        return EXIT_SUCCESS;
    }
    struct facts facts = {.question = question};
    const struct column columns[] = {{"key", "", false}, {"value", "", false}};
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    add_figures(&facts);
    for (size_t i = 0; question->format == FORMAT_CSV && i < summary->notices.count; i++)
        add_amount(&facts, summary->notices.items[i].kind, summary->notices.items[i].count, NULL);
    table_close(&question->table);
    if (question->format == FORMAT_TABLE)
        print_threads(question);
    if (question->format == FORMAT_TABLE && summary->notices.count)
        print_notices(question);
    return EXIT_SUCCESS;
}

const struct command command_info = {
    .name = "info",
    .operands = "FILE...",
    .summary = "Sum up a trace, with all that was skipped or repaired in it",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .merges_operands = true,
    .options = OPTIONS(SCOPE_OPTIONS, &option_format),
    .answer = answer_info,
};
