/* From a name in the source to the variable that it stands for. */

#include "analysis/variables/evaluate.h"

#include "analysis/variables/blocks.h"
#include "analysis/words.h"

#include <strings.h>

enum {
    MOST_ENCLOSING_FRAMES = 20,
    MOST_LOCALS = 200,
    MOST_NAMESAKES = 200,
    MOST_BASES = 30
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

/* A method and the blocks that it yields to may each have a variable of one name. */
static bool find_in_ruby(const struct execution *execution, const struct call *frame,
                         struct text name, struct point point, struct change *change)
{
    struct inquiry *inquiry = execution->inquiry;
    struct db *db = inquiry->db;
    bool is_own = is_in_function(inquiry, frame->function,
                                 (struct position){execution->file, execution->line});
    struct change local;
    if (!query_local(db, frame->id, name, point, change))
        return false;
    if (is_in_function(inquiry, frame->function, query_position(db, change->position)) == is_own)
        return true;
    struct variable_series both = series_of(
        db, &(struct change){.id = change->id, .call = frame->id, .kind = VARIABLE_LOCAL});
    struct series series = both.set.count ? both.set : both.seen;
    int64_t end = series_count_until(db, series, point);
    for (int64_t i = 1; i <= MOST_NAMESAKES && series_at(db, series, end - i, &local); i++) {
        if (is_in_function(inquiry, frame->function, query_position(db, local.position)) != is_own)
            continue;
        if (!local.owner || !series_last(db, series_of(db, &local).set, point, change))
            *change = local;
        return true;
    }
    return false;
}

static bool find_in_frame(const struct execution *execution, const struct call *frame,
                          struct text name, struct point point, struct change *change)
{
    return is_ruby(execution->statement->syntax) && execution->line && frame->id
               ? find_in_ruby(execution, frame, name, point, change)
               : find_local(execution, frame->id, name, point, change);
}

/* A block sees the variables of the method that it is in, and in PowerShell a function sees those
 * of its callers. */
static bool find_enclosing(const struct execution *execution, struct text name, struct point point,
                           struct change *change)
{
    struct inquiry *inquiry = execution->inquiry;
    struct db *db = inquiry->db;
    struct position at = {execution->file, execution->line};
    bool is_dynamic = execution->statement->syntax->ignores_case;
    struct call frame = execution->call;
    bool goes_on = frame.id && (is_dynamic || is_nested_code(db, &frame) ||
                                (at.line && !is_in_function(inquiry, frame.function, at)));
    for (int i = 0; goes_on && i < MOST_ENCLOSING_FRAMES && query_call(db, frame.parent, &frame);
         i++) {
        const char *file = db_function(db, frame.function)->file;
        if ((is_dynamic || (file && at.file && !strcmp(file, at.file))) &&
            find_in_frame(execution, &frame, name, point, change))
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
    if (find_in_frame(execution, &execution->call, name, point, change) ||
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

struct text class_of(struct text spelling)
{
    struct text name = leading_word(spelling);
    if (has_shape(spelling, "<class "))
        for (struct text rest = text_after(spelling, strlen("<class ")); rest.size > 1;
             rest = text_after(rest, name.size + 1))
            name = leading_word(rest);
    return name;
}

/* The class whose body the function is; empty for any other. */
static struct text class_defined_by(const struct function *function)
{
    const char *class = strstr(function->name, "class ");
    return class ? short_name(class + strlen("class ")) : TEXT("");
}

static bool is_member(struct inquiry *inquiry, const struct change *change, struct text owner)
{
    struct db *db = inquiry->db;
    struct change_texts texts = {0};
    struct change object;
    struct call call;
    query_change_texts(db, change, &texts);
    struct text through = buffer_text(&texts.through), spelling = NO_TEXT;
    if (through.size && query_local(db, change->call, through, point_before(change), &object))
        spelling = held_of_change(inquiry, &object, point_before(change)).value.spelling;
    bool is_its = text_equal(has_shape(spelling, "<class ") ? class_of(spelling) : through, owner);
    change_texts_free(&texts);
    if (through.size || !query_call(db, change->call, &call))
        return is_its;
    const struct function *function = db_function(db, call.function);
    return change->kind == VARIABLE_GLOBAL ? is_of_module(function->file, owner)
                                           : text_equal(class_defined_by(function), owner);
}

/* What follows the name in `class Name(Base, other.Base):`. */
static struct text bases_of(struct inquiry *inquiry, struct text class)
{
    for (uint32_t id = 1; id <= db_summary(inquiry->db)->functions; id++) {
        const struct function *function = db_function(inquiry->db, id);
        if (!text_equal(class_defined_by(function), class))
            continue;
        struct text head = head_of(inquiry, function)->text;
        const char *name = find_word(head, class);
        return name ? text_between(name + class.size, head.data + head.size) : TEXT("");
    }
    return TEXT("");
}

static bool find_inherited(struct inquiry *inquiry, struct text owner, struct series earlier,
                           int *budget, struct change *change)
{
    for (int64_t i = 1;
         i <= MOST_NAMESAKES && series_at(inquiry->db, earlier, earlier.count - i, change); i++)
        if (is_member(inquiry, change, owner))
            return true;
    for (struct text rest = bases_of(inquiry, owner); rest.size && *rest.data != ':';) {
        struct text base = leading_word(rest);
        rest = text_after(rest, MAX(base.size, 1));
        if (base.size && !has_shape(rest, ".") && (*budget)-- > 0 &&
            find_inherited(inquiry, base, earlier, budget, change))
            return true;
    }
    return false;
}

bool find_member(struct inquiry *inquiry, struct text owner, struct text name, struct point point,
                 struct change *change)
{
    struct series earlier = series_named(inquiry->db, name).set;
    earlier.count = series_count_until(inquiry->db, earlier, point);
    return owner.size && earlier.count &&
           find_inherited(inquiry, owner, earlier, &(int){MOST_BASES}, change);
}

struct text mangled(const struct execution *execution, struct text name)
{
    struct inquiry *inquiry = execution->inquiry;
    if (!execution->call.id || !has_shape(name, "__") || text_ends(name, TEXT("__")))
        return name;
    struct text rest = text_of(db_function(inquiry->db, execution->call.function)->name);
    while (rest.size) {
        struct text class = *rest.data == '_' ? TEXT("") : leading_word(rest);
        struct text whole =
            arena_format(&inquiry->arena, "_%.*s%.*s", TEXT_ARGS(class), TEXT_ARGS(name));
        if (class.size && is_recorded(series_named(inquiry->db, whole)))
            return whole;
        rest = text_after(rest, MAX(class.size, 1));
    }
    return name;
}
