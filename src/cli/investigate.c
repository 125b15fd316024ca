#include "cli/investigate.h"

#include "base/unicode.h"
#include "cli/load.h"
#include "query/output.h"
#include "query/values.h"

#include <limits.h>

enum {
    VALUE_CELLS = 40,
    LONGEST_VALUE = 200
};

const struct command *const investigate_commands[] = {
    &command_system, &command_find,      &command_history,
    &command_origin, &command_diff,      &command_why_not,
    &command_step,   &command_bookmarks, NULL};

const struct option_spec option_at_call = {"call", 0, "ID", "at this call"};
const struct option_spec option_at_line = {"line", 0, "N", "where this line of output was printed"};
const struct option_spec option_at_time = {"time", 0, "TIME", "at this moment"};

bool place_is_given(const struct invocation *invocation)
{
    return option_given(invocation, &option_at_call) || option_given(invocation, &option_at_line) ||
           option_given(invocation, &option_at_time);
}

static bool spot_at_time(struct question *question, struct spot *spot)
{
    struct call call = {0};
    for (uint32_t lane = 1; lane <= question->summary->lanes.count && !call.id; lane++)
        if (scope_has_thread(&question->scope, db_lane(question->db, lane)->thread))
            query_call_at(question->db, lane, spot->time, INT_MAX, &call);
    spot->call = call.id;
    return spot->time >= 0 && spot->time <= question->summary->duration;
}

int read_place(struct question *question, struct spot *spot)
{
    const struct invocation *invocation = question->invocation;
    *spot = (struct spot){0};
    if (option_given(invocation, &option_at_call) + option_given(invocation, &option_at_line) +
            option_given(invocation, &option_at_time) !=
        1)
        return usage_error(invocation, "give one of --call, --line and --time");
    if (!read_count(invocation, &option_at_call, 1, &spot->call) ||
        !read_count(invocation, &option_at_line, 1, &spot->line) ||
        !read_moment(question, &option_at_time, &spot->time))
        return EXIT_USAGE;
    struct output_line line = {0};
    struct call call;
    bool exists = spot->call   ? query_call(question->db, spot->call, &call)
                  : spot->line ? query_line(question->db, spot->line, &line)
                               : spot_at_time(question, spot);
    if (!exists)
        tell("%s: the trace has no such %s", db_name(question->db),
             option_given(invocation, &option_at_time) ? "moment"
             : spot->call                              ? "call"
                                                       : "line");
    else if (line.fragments.count)
        *spot = (struct spot){line.fragments.items->time, line.fragments.items->call, spot->line};
    else if (option_given(invocation, &option_at_call) &&
             query_call(question->db, spot->call, &call))
        spot->time = call.start;
    output_line_free(&line);
    return exists ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool read_kinds(const struct invocation *invocation, const struct option_spec *spec,
                const char *const *names, unsigned *left_out)
{
    char *list = joined_values(invocation, spec, ','), *rest = list;
    bool is_right = true;
    *left_out = list ? ~0U : 0;
    for (const char *word; is_right && (word = strsep(&rest, ","));) {
        struct invocation one = *invocation;
        int kind = 0;
        one.options.items = &(struct given_option){spec, word};
        one.options.count = 1;
        is_right = read_choice(&one, spec, names, &kind);
        *left_out &= ~(1U << kind);
    }
    free(list);
    return is_right;
}

struct db *open_other(const struct invocation *invocation, const char *path)
{
    bool was_loaded;
    struct db *db = open_operands(invocation, (char *[]){(char *)path}, 1, &was_loaded);
    if (db && was_loaded)
        tell_notices(db);
    return db;
}

int close_other(struct db *db, int status)
{
    if (db_error(db)) {
        tell("%s", db_error(db));
        status = EXIT_FAILURE;
    }
    db_close(db);
    return status;
}

void cells_of_call(struct question *question, int64_t id, uint32_t lane, bool with_values)
{
    struct db *db = question->db;
    struct buffer name = {0};
    struct call call;
    bool exists = query_call(db, id, &call);
    if (exists && with_values && question->format == FORMAT_TABLE)
        add_signature(&name, db, &call, VALUE_CELLS);
    else if (exists)
        buffer_add(&name, text_of(db_function(db, call.function)->name));
    lane = exists ? call.lane : lane;
    cell_string(&question->table, lane ? db_thread(db, db_lane(db, lane)->thread)->name : NULL);
    cell_string(&question->table, exists ? buffer_string(&name) : NULL);
    buffer_free(&name);
}

void cell_value(struct question *question, struct text json)
{
    struct buffer shown = {0};
    if (question->format != FORMAT_TABLE || !json.size) {
        cell_json(&question->table, json);
        return;
    }
    add_value(&shown, json);
    size_t kept = text_fit(buffer_text(&shown), LONGEST_VALUE).size;
    if (kept < shown.size) {
        shown.size = kept;
        buffer_add(&shown, TEXT("..."));
    }
    cell_text(&question->table, buffer_text(&shown));
    buffer_free(&shown);
}
