#include "ui/call_search.h"

#include "base/unicode.h"
#include "base/words.h"
#include "query/scan.h"
#include "query/search.h"
#include "query/values.h"

bool *match_functions(struct ui *ui, const struct regex *pattern, const char *glob)
{
    bool *wanted = xcalloc((size_t)ui->summary->functions + 1, sizeof *wanted), any = false;
    for (int64_t id = 1; id <= ui->summary->functions && !ui_should_stop(ui); id++) {
        const char *name = db_function(ui->db, id)->name;
        wanted[id] = passes(pattern, name) && (!glob || name_matches(glob, name));
        any |= wanted[id];
    }
    if (any)
        return wanted;
    free(wanted);
    return NULL;
}

enum {
    REMEMBERED = 1 << 16,
    BACKWARD_STRIDE =
        1
        << 12 /* values are read forwards, so a search backwards takes this many calls at a time */
};

struct call_search {
    bool by_name;
    char word[32]; /* in every match, in small letters; or empty */
    struct sieve sieve;
    uint64_t misses[REMEMBERED]; /* hashes of signatures that do not match; most come again */
    bool wanted[];               /* by function */
};

/* Most escapes are shown otherwise than they are stored. */
static bool may_show_word(void *context, struct text json)
{
    const struct call_search *search = context;
    if (text_find_caseless(json, text_of(search->word)))
        return true;
    const char *at = json.data, *end = at + json.size;
    for (; end - at > 1 && (at = memchr(at, '\\', (size_t)(end - at - 1))); at += 2)
        if (!strchr("\"\\n", at[1]))
            return true;
    return false;
}

/* No word runs from one part of a signature into the next. So unless a function's name has the
 * pattern's first word, a call can match only if one of its values does. */
static void choose_word(struct ui *ui, const struct regex *pattern, struct call_search *search)
{
    struct text word = leading_word(text_of(pattern_prefix(pattern)));
    for (size_t i = 0; i < word.size && i + 1 < sizeof search->word; i++)
        search->word[i] = (char)(word.data[i] | (is_letter(word.data[i]) ? 0x20 : 0));
    for (int64_t id = 1; *search->word && id <= ui->summary->functions; id++)
        if (may_show_word(search, text_of(db_function(ui->db, id)->name)))
            *search->word = '\0';
    search->sieve.may_match = may_show_word;
    search->sieve.context = search;
}

static struct call_search *prepare(struct ui *ui, const struct regex *pattern, const bool *among)
{
    size_t count = (size_t)ui->summary->functions + 1;
    struct call_search *search = xcalloc(1, sizeof *search + count * sizeof(bool));
    bool *named = match_functions(ui, pattern, NULL);
    search->by_name = named;
    if (!named)
        choose_word(ui, pattern, search);
    for (size_t id = 1; id < count; id++)
        search->wanted[id] = (!named || named[id]) && (!among || among[id]);
    free(named);
    return search;
}

static bool is_in_scope(struct db *db, const struct scope *scope, int64_t id)
{
    struct call call;
    return query_call(db, id, &call) && !call.is_hidden && call.start < scope->until &&
           (call.start >= scope->from || call.end > scope->from) &&
           scope_has_thread(scope, db_lane(db, call.lane)->thread) && scope_has_call(db, scope, id);
}

struct value_scan {
    struct ui *ui;
    const struct regex *pattern;
    bool wants_last;
    int64_t found;
    struct buffer signature;
};

static bool signature_matches(struct value_scan *scan, uint32_t function,
                              const struct stored_values *values)
{
    struct call_search *search = scan->ui->hits.context;
    uint64_t hash = function;
    const struct text parts[] = {values->arguments, values->result, values->exception};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = (hash + (parts[i].size ? text_hash(parts[i]) : 0)) * 0x9e3779b97f4a7c15U + 1;
    uint64_t *miss = &search->misses[hash >> 48];
    if (*miss == hash)
        return false;
    scan->signature.size = 0;
    add_printable(&scan->signature, text_of(db_function(scan->ui->db, function)->name));
    add_call_values(&scan->signature, values->arguments, values->result, values->exception, 0);
    bool matches = pattern_matches(scan->pattern, buffer_string(&scan->signature));
    if (!matches && !pattern_failure())
        *miss = hash;
    return matches;
}

static bool try_values(void *context, const struct stored_values *values)
{
    struct value_scan *scan = context;
    struct ui *ui = scan->ui;
    const struct call_search *search = ui->hits.context;
    struct call_shape shape;
    if (values->call > ui->summary->call_rows ||
        !query_shapes(ui->db, values->call, values->call + 1, &shape))
        return false;
    if (search->wanted[shape.function] && signature_matches(scan, shape.function, values) &&
        is_in_scope(ui->db, &ui->at.scope, values->call))
        scan->found = values->call;
    return scan->wants_last || !scan->found;
}

static void scan_calls(struct value_scan *scan, int64_t first, int64_t end)
{
    struct call_search *search = scan->ui->hits.context;
    if (*search->word)
        query_sift_values(scan->ui->db, first, end, &search->sieve, try_values, scan);
    else
        query_each_value(scan->ui->db, first, end, try_values, scan);
}

static int64_t next_by_value(struct ui *ui, const struct regex *pattern, int64_t id, int step)
{
    struct value_scan scan = {.ui = ui, .pattern = pattern, .wants_last = step < 0};
    int64_t limit = ui->hits.limit;
    if (step > 0)
        scan_calls(&scan, id + 1, limit ? limit + 1 : INT64_MAX);
    for (id = MIN(id, ui->summary->call_rows + 1);
         step < 0 && !scan.found && id > MAX(limit, 1) && !ui_should_stop(ui);
         id -= BACKWARD_STRIDE)
        scan_calls(&scan, MAX(id - BACKWARD_STRIDE, 1), id);
    buffer_free(&scan.signature);
    return scan.found;
}

static int64_t next_hit(struct view *view, const struct regex *pattern, int64_t id, int step)
{
    struct ui *ui = view->ui;
    const struct call_search *search = ui->hits.context;
    struct call call;
    if (!search->by_name)
        return next_by_value(ui, pattern, id, step);
    return query_find_call(ui->db, &ui->at.scope, search->wanted, id, step < 0, &call) ? call.id
                                                                                       : 0;
}

bool select_next_match(struct ui *ui, const struct regex *pattern, const bool *among, int step)
{
    if (!ui->hits.context)
        ui->hits.context = prepare(ui, pattern, among);
    struct call call;
    bool found =
        query_call(ui->db, hits_next(ui_focus(ui), next_hit, pattern, ui->at.call.id, step), &call);
    if (found)
        ui_select(ui, NULL, call.id, call.start);
    return found;
}
