#include "analysis/closed_library.h"

#include "base/map.h"
#include "probes/abi/filter.h"
#include "query/output.h"
#include "query/roles.h"

enum {
    SAMPLED_LINES = 200,
    FEWEST_LINES = 3
};

/* The call that wrote more than half of the lines, and not at one stroke; or 0. */
static int64_t main_writer(struct db *db)
{
    int64_t lines = db_summary(db)->output_lines, sampled = MIN(lines, SAMPLED_LINES), found = 0;
    struct output_line line = {0};
    struct map counts = {0}, first_times = {0};
    for (int64_t i = 0; !found && i < sampled && query_line(db, 1 + i * lines / sampled, &line);
         i++) {
        const struct output_fragment *first = line.fragments.items;
        int64_t count = first->call ? ++*map_at(&counts, (uint64_t)first->call) : 0;
        if (count == 1)
            *map_at(&first_times, (uint64_t)first->call) = first->time;
        else if (count >= FEWEST_LINES && 2 * count > sampled &&
                 first->time != map_get(&first_times, (uint64_t)first->call))
            found = first->call;
    }
    map_free(&counts);
    map_free(&first_times);
    output_line_free(&line);
    return found;
}

/* As --include takes it: a gem's name, or else the outermost module or namespace. */
static void add_package(struct buffer *out, const struct function *function)
{
    const char *end, *gem = function->file ? gem_of_path(function->file, &end) : NULL;
    const char *name = function->name;
    if (gem) {
        buffer_add(out, text_between(gem, end));
        return;
    }
    const char *dot = function->file ? strrchr(function->file, '.') : NULL;
    name += strncmp(name, "import ", strlen("import ")) ? 0 : strlen("import ");
    bool is_module = name != function->name || (dot && !strcmp(dot, ".py"));
    buffer_printf(out, is_module ? "%.*s" : "'%.*s*'", (int)strcspn(name, ".:#' "), name);
}

bool add_include_advice(struct buffer *advice, struct db *db)
{
    struct call call;
    /* A runner's report and a server's log are all of one call, and lead to their runs. */
    if (db_summary(db)->runs || !query_call(db, main_writer(db), &call) ||
        call.flags & CALL_UNCOUNTED)
        return false;
    const struct function *function = db_function(db, call.function);
    struct call parent = {0};
    enum role role = query_role(db, &call);
    if ((role != ROLE_PACKAGE && role != ROLE_STANDARD) || !query_call(db, call.parent, &parent) ||
        query_role(db, &parent) != ROLE_OWN || (!function->file && !strpbrk(function->name, ".# ")))
        return false;
    for (struct call child = {.id = call.id};
         child.id < call.id + MIN(call.descendants, SAMPLED_LINES) &&
         query_call(db, child.id + 1, &child);)
        if (query_role(db, &child) == role && !(child.flags & CALL_UNCOUNTED))
            return false; /* it is open already */
    buffer_printf(advice,
                  "most output came from one call of %s; to see inside it, record with: --include "
                  "@default --include ",
                  function->name);
    add_package(advice, function);
    return true;
}
