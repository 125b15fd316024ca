/* Which functions are libraries'. An installed tool lies among the libraries, but is the program:
 * its packages are those that the script which started it is in, or calls. */
#include "query/internal.h"
#include "query/roles.h"

enum {
    LAUNCHERS_DEPTH = 4,
    LAUNCHERS_CALLS = 1000
};

typedef ARRAY(struct text) packages;

/* The path up to the end of the package's name; empty if the file is in none. */
static struct text package_of(const char *file)
{
    static const char *const homes[] = {"-packages/", "/gems/", "/vendor_ruby/", "/node_modules/"};
    const char *name = NULL;
    for (size_t i = 0; file && i < COUNT_OF(homes); i++)
        for (const char *at = file; (at = strstr(at, homes[i])); at++)
            name = name && name > at ? name : at + strlen(homes[i]);
    return name ? text_between(file, name + strcspn(name, "/.")) : NO_TEXT;
}

static bool is_among(const packages *list, struct text package)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i], package))
            return true;
    return false;
}

static void add_launched(struct db *db, const struct call *call, bool is_launched, packages *list)
{
    const char *file = db_function(db, call->function)->file;
    bool is_launcher = is_command_file(file) || (file && !strcmp(basename(file), "__main__.py"));
    struct text package = package_of(file);
    if ((is_launcher || is_launched) && package.size && !is_among(list, package))
        *ARRAY_ADD(*list) = package;
    struct call child;
    bool exists = (is_launcher || !file) && call->depth < LAUNCHERS_DEPTH &&
                  query_first_child(db, call, &child);
    for (int i = 0; exists && i < LAUNCHERS_CALLS; i++) {
        add_launched(db, &child, is_launcher, list);
        exists = query_next_sibling(db, &child, &child);
    }
}

/* A tool that marks runs, and has the user's code to run, is a test runner or a server. */
static void leave_out_runners(struct db *db, packages *tools)
{
    bool has_users_code = false;
    for (int64_t id = 1; !has_users_code && id <= db->summary.functions && db_keep_going(db);
         id++) {
        const char *file = db_function(db, id)->file;
        has_users_code = query_file_is_own(db, file) && !is_command_file(file);
    }
    struct call root;
    if (!has_users_code || !db->summary.runs ||
        !query_call(db, db_integer(db, DB_QUERY(db, "SELECT min(call) FROM run_root", 0)), &root))
        return;
    struct text runner = package_of(db_function(db, root.function)->file);
    for (size_t i = 0; i < tools->count; i++)
        if (text_equal(tools->items[i], runner))
            tools->items[i] = tools->items[--tools->count];
}

static bool is_own(struct db *db, const packages *tools, const char *file)
{
    return file && (query_file_is_own(db, file) || is_among(tools, package_of(file)));
}

bool *library_functions(struct db *db)
{
    packages tools = {0};
    struct call call;
    for (size_t i = 0; i < db->summary.lanes.count; i++) {
        const struct lane *lane = &db->summary.lanes.items[i];
        bool exists = lane->call_count && query_call(db, lane->first_call, &call);
        for (int roots = 0; exists && roots < LAUNCHERS_CALLS; roots++) {
            if (is_counted(&call) && db_function(db, call.function)->file)
                add_launched(db, &call, false, &tools);
            exists = query_next_sibling(db, &call, &call);
        }
    }
    leave_out_runners(db, &tools);
    /* A function with no file is built in, unless the trace names no file of the program's. */
    bool has_own_files = false, *are = xcalloc((size_t)db->summary.functions + 1, sizeof *are);
    for (int64_t id = 1; !has_own_files && id <= db->summary.functions && db_keep_going(db); id++)
        has_own_files = is_own(db, &tools, db_function(db, id)->file);
    for (int64_t id = 1; id <= db->summary.functions && db_keep_going(db); id++) {
        const struct function *function = db_function(db, id);
        are[id] = query_name_is_library(db, function) ||
                  (function->file ? !is_own(db, &tools, function->file) : has_own_files);
    }
    free(tools.items);
    return are;
}
