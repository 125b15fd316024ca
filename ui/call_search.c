#include "ui/call_search.h"

#include "query/search.h"
#include "query/values.h"

bool *match_functions(struct ui *ui, const regex_t *pattern, const char *glob)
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

struct call_search {
    const bool *wanted;
    const regex_t *in_values; /* NULL if any wanted call will do */
    int step;
};

static bool find_from(struct ui *ui, const struct call_search *search, int64_t id,
                      struct call *call)
{
    struct buffer signature = {0};
    bool found = false;
    while (!found && !ui_should_stop(ui) &&
           query_find_call(ui->db, &ui->at.scope, search->wanted, id, search->step < 0, call)) {
        signature.size = 0;
        if (search->in_values)
            add_signature(&signature, ui->db, call, 0);
        found = passes(search->in_values, buffer_string(&signature));
        id = call->id;
    }
    buffer_free(&signature);
    return found;
}

bool select_next_match(struct ui *ui, const regex_t *pattern, const bool *among, int step)
{
    bool *wanted = match_functions(ui, pattern, NULL), by_name = wanted != NULL;
    if (!by_name)
        wanted = match_functions(ui, NULL, NULL);
    if (!wanted)
        return false;
    for (int64_t id = 1; among && id <= ui->summary->functions; id++)
        wanted[id] &= among[id];
    struct call_search search = {wanted, by_name ? NULL : pattern, step};
    struct call call;
    bool found = find_from(ui, &search, ui->at.call.id, &call);
    if (!found && find_from(ui, &search, step > 0 ? 0 : INT64_MAX, &call)) {
        found = true;
        ui_say_wrapped(ui, step);
    }
    if (found)
        ui_select(ui, NULL, call.id, call.start);
    free(wanted);
    return found;
}
