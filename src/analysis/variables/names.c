/* From a name in the source to the variable that it stands for. */

#include "analysis/variables/evaluate.h"

#include "analysis/words.h"

#include <strings.h>

enum {
    MOST_ENCLOSING_FRAMES = 20,
    MOST_LOCALS = 200,
    MOST_NAMESAKES = 200
};

static struct text without_sigil(struct text name)
{
    const char *colon = has_shape(name, "$") ? text_find(name, TEXT(":")) : NULL;
    return text_after(name, colon ? (size_t)(colon + 1 - name.data) : has_shape(name, "$"));
}

bool names_variable(const struct syntax *syntax, struct text written, struct text recorded)
{
    if (!syntax->ignores_case)
        return text_equal(written, recorded);
    written = without_sigil(written);
    recorded = without_sigil(recorded);
    return written.size && written.size == recorded.size &&
           !strncasecmp(written.data, recorded.data, written.size);
}

/* PowerShell's names have no case, and may have a scope. */
static bool find_loosely(const struct execution *execution, int64_t call, struct text name,
                         struct point point, struct change *change)
{
    struct changes locals = {0};
    struct change_texts texts = {0};
    bool found = false;
    query_locals(execution->inquiry->db, call, point, MOST_LOCALS, &locals);
    for (size_t i = 0; i < locals.count && !found; i++) {
        query_change_texts(execution->inquiry->db, &locals.items[i], &texts);
        if ((found = names_variable(execution->statement->syntax, name, buffer_text(&texts.name))))
            *change = locals.items[i];
    }
    change_texts_free(&texts);
    free(locals.items);
    return found;
}

static bool find_local(const struct execution *execution, int64_t call, struct text name,
                       struct point point, struct change *change)
{
    return query_local(execution->inquiry->db, call, name, point, change) ||
           (execution->statement->syntax->ignores_case &&
            find_loosely(execution, call, name, point, change));
}

/* A block sees the variables of the method that it is in, and in PowerShell a function sees those
 * of its callers. */
static bool find_enclosing(const struct execution *execution, struct text name, struct point point,
                           struct change *change)
{
    struct db *db = execution->inquiry->db;
    bool is_dynamic = execution->statement->syntax->ignores_case;
    struct call frame = execution->call;
    bool goes_on = frame.id && (is_dynamic || is_nested_code(db, &frame));
    for (int i = 0; goes_on && i < MOST_ENCLOSING_FRAMES && query_call(db, frame.parent, &frame);
         i++) {
        const char *file = db_function(db, frame.function)->file;
        if ((is_dynamic || (file && execution->file && !strcmp(file, execution->file))) &&
            find_local(execution, frame.id, name, point, change))
            return true;
    }
    return false;
}

bool find_variable(const struct execution *execution, struct text name, struct point point,
                   struct change *change)
{
    struct db *db = execution->inquiry->db;
    if (!db_summary(db)->changes)
        return false;
    if (find_local(execution, execution->call.id, name, point, change) ||
        find_enclosing(execution, name, point, change) ||
        query_global(db, execution->call.id, name, point, change))
        return true;
    struct text bare = without_sigil(name);
    return execution->statement->syntax->ignores_case &&
           (query_global(db, execution->call.id, bare, point, change) ||
            query_global(db, execution->call.id,
                         arena_format(&execution->inquiry->arena, "$%.*s", TEXT_ARGS(bare)), point,
                         change));
}

static bool is_imported(const struct execution *execution, struct text name)
{
    const struct source_file *file = source_file(execution->inquiry->sources, execution->file);
    for (int64_t line = 1; line <= (int64_t)file->ends.count; line++)
        if (has_shape(text_trim(source_line_text(file, line)), "from ") &&
            find_word(statement_in(execution->inquiry, execution->file, line)->text, name))
            return true;
    return false;
}

bool find_imported(const struct execution *execution, struct text name, struct point point,
                   struct change *change)
{
    return is_python(execution->statement->syntax) &&
           query_global(execution->inquiry->db, 0, name, point, change) &&
           is_imported(execution, name);
}

static bool is_of_module(const char *file, struct text module)
{
    struct text path = text_of(file);
    size_t ending = text_ends(path, TEXT("/__init__.py")) ? strlen("/__init__.py") : strlen(".py");
    return path.size > ending &&
           text_equal(path_name((struct text){path.data, path.size - ending}), module);
}

static bool is_member(struct db *db, const struct change *change, struct text owner)
{
    struct change_texts texts = {0};
    struct call call;
    query_change_texts(db, change, &texts);
    bool is_through_it = texts.through.size;
    bool is_its = text_equal(buffer_text(&texts.through), owner);
    change_texts_free(&texts);
    if (is_through_it || !query_call(db, change->call, &call))
        return is_its;
    const struct function *function = db_function(db, call.function);
    if (change->kind == VARIABLE_GLOBAL)
        return is_of_module(function->file, owner);
    const char *class = strstr(function->name, "class ");
    return class && text_equal(short_name(class + strlen("class ")), owner);
}

bool find_member(struct db *db, struct text owner, struct text name, struct point point,
                 struct change *change)
{
    struct series series = series_named(db, name).set;
    int64_t end = series_count_until(db, series, point);
    for (int64_t i = 1; owner.size && i <= MOST_NAMESAKES && series_at(db, series, end - i, change);
         i++)
        if (is_member(db, change, owner))
            return true;
    return false;
}
