/* Finds the callers of a function by its name in the source, then theirs, until some have run. */
#include "analysis/why_not/explainer.h"

#include "analysis/origin/origin.h"
#include "analysis/why_not/code.h"
#include "analysis/words.h"
#include "query/scan.h"

enum {
    MOST_LINKS = 64, /* functions that are followed outwards */
    MOST_GUARDS = 3
};

struct site {
    const char *path;
    const struct source_file *file;
    struct text callee;
    int64_t line, definition; /* the second is 0 outside any function */
};

/* A function that did not run, and the one that it would have called. */
struct link {
    struct text name;
    size_t towards;
};

struct hunt {
    struct explainer *explainer;
    ARRAY(const char *) paths;
    ARRAY(struct link) links;
    struct source_line_list lines;
    struct site definition;
    bool is_used;
};

static const struct source_line *hit_line(const struct source_line_list *lines,
                                          const struct site *site, int64_t number)
{
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i].line == number && lines->items[i].hits > 0 &&
            !strcmp(lines->items[i].file, site->path))
            return &lines->items[i];
    return NULL;
}

/* The last line before the site that ran in the same function. */
static const struct source_line *last_line_run(const struct source_line_list *lines,
                                               const struct site *site)
{
    for (size_t i = lines->count; i--;) {
        const struct source_line *line = &lines->items[i];
        if (line->hits > 0 && line->line <= site->line && line->line >= site->definition &&
            !strcmp(line->file, site->path) &&
            code_function_around(site->file, line->line) == site->definition)
            return line;
    }
    return NULL;
}

static void add_values_read(struct buffer *out, struct explainer *explainer, const struct hit *hit)
{
    struct inquiry inquiry = {.db = explainer->db, .sources = &explainer->sources};
    struct origin_step step = step_of_hit(&inquiry, hit);
    add_reads(out, &step);
    inquiry_free(&inquiry);
}

static void tell_line(struct explainer *explainer, enum reason_kind kind, const struct call *call,
                      const struct site *site, int64_t number, int64_t first_hit,
                      const char *remark)
{
    struct buffer place = {0};
    struct call own = *call;
    struct hit hit = {.time = call->start};
    if (query_hit(explainer->db, first_hit, &hit))
        query_call(explainer->db, hit.call, &own);
    add_source_place(&place, &explainer->sources, site->path, number);
    code_add_rest(&place, site->file, number);
    if (hit.id && db_summary(explainer->db)->changes)
        add_values_read(&place, explainer, &hit);
    struct reason *reason =
        add_reason(explainer, kind, &own, "%s %s", remark, buffer_string(&place));
    reason->file = site->path;
    reason->line = number;
    reason->time = hit.time;
    buffer_free(&place);
}

static void tell_turn(struct explainer *explainer, const struct source_line_list *lines,
                      const struct call *call, const struct site *site,
                      const struct source_line *last)
{
    const struct source_line *turn = NULL;
    if (last->line == site->line) {
        tell_line(
            explainer, REASON_BRANCH, call, site, last->line, last->first_hit,
            code_guards_in_line(site->file, site->line, site->callee)
                ? "it turned away at"
                : "either the call is not traced, or it was skipped within the line, which ran:");
        return;
    }
    /* The innermost branch around the call that was reached, and the arm of it that holds the call.
     */
    int64_t arm = site->line, header = code_header(site->file, arm);
    for (; header > site->definition && !(turn = hit_line(lines, site, header));
         header = code_header(site->file, header))
        arm = header;
    if (turn && code_branches(site->file, header) &&
        (last->line == header || code_is_sequel(site->file, arm))) {
        tell_line(explainer, REASON_BRANCH, call, site, header, turn->first_hit,
                  "it turned away at");
        return;
    }
    header = code_header(site->file, last->line);
    turn = code_leaves(site->file, last->line) && code_branches(site->file, header)
               ? hit_line(lines, site, header)
               : NULL;
    if (turn)
        tell_line(explainer, REASON_BRANCH, call, site, header, turn->first_hit,
                  "it turned away at");
    tell_line(explainer, REASON_BRANCH, call, site, last->line, last->first_hit,
              code_leaves(site->file, last->line) ? "it left at" : "it got no further than");
}

/* Without lines, any of these may be the one. */
static void tell_guards(struct explainer *explainer, const struct call *call,
                        const struct site *site)
{
    int told = code_guards_in_line(site->file, site->line, site->callee);
    if (told)
        tell_line(explainer, REASON_GUARD, call, site, site->line, 0, "the call depends on");
    for (int64_t header = code_header(site->file, site->line);
         header > site->definition && told < MOST_GUARDS;
         header = code_header(site->file, header)) {
        if (code_branches(site->file, header)) {
            tell_line(explainer, REASON_GUARD, call, site, header, 0, "the call depends on");
            told++;
        }
    }
    for (int64_t line = site->line - 1;
         site->definition && line > site->definition && told < MOST_GUARDS; line--) {
        int64_t header = code_may_leave(site->file, line) ? line
                         : code_leaves(site->file, line)  ? code_header(site->file, line)
                                                          : 0;
        if (header && (header == line || code_branches(site->file, header)) &&
            code_function_around(site->file, line) == site->definition) {
            tell_line(explainer, REASON_GUARD, call, site, header, 0,
                      "it can leave before the call, at");
            told++;
        }
    }
}

static void tell_site(struct explainer *explainer, const struct source_line_list *lines,
                      const struct call *call, const struct site *site)
{
    const struct source_line *last = last_line_run(lines, site);
    if (last)
        tell_turn(explainer, lines, call, site, last);
    else
        tell_guards(explainer, call, site);
}

static bool is_outermost(const char *name)
{
    return text_ends(text_of(name), TEXT("<module>")) || text_ends(text_of(name), TEXT("<main>")) ||
           text_ends(text_of(name), TEXT("<top (required)>")) ||
           text_ends(text_of(name), TEXT("<script>"));
}

/* Whether the function is the one around the site. Its line may be a decorator's, or a brace's. */
static bool holds_site(const struct function *function, const struct site *site)
{
    if (!function->file || strcmp(function->file, site->path))
        return false;
    if (!site->definition)
        return is_outermost(function->name);
    struct text name = code_defines(site->file, site->definition);
    int64_t line = function->line;
    while (has_shape(text_trim(source_line_text(site->file, line)), "@"))
        line++;
    return text_equal(short_name(function->name), name) &&
           (!line || !code_defines(site->file, line).size || line == site->definition);
}

void tell_branches(struct explainer *explainer, const struct call *call, struct text callee)
{
    const struct function *function = db_function(explainer->db, call->function);
    struct site site = {function->file, source_file(&explainer->sources, function->file), callee, 0,
                        0};
    struct source_line_list lines = {0};
    query_lines(explainer->db, &explainer->scope, NULL, &lines);
    for (site.line = 1; site.line <= (int64_t)site.file->ends.count; site.line++) {
        if (!code_uses(site.file, site.line, callee))
            continue;
        site.definition = code_function_around(site.file, site.line);
        if (holds_site(function, &site))
            tell_site(explainer, &lines, call, &site);
    }
    free(lines.items);
}

static void tell_caller(struct hunt *hunt, const struct function_totals *totals,
                        const struct site *site, size_t link)
{
    struct explainer *explainer = hunt->explainer;
    struct buffer text = {0};
    struct call call;
    next_call_of(explainer, totals->function, 0, &call);
    buffer_printf(&text, "%s %s %s ", db_function(explainer->db, totals->function)->name,
                  times_label(totals->calls).text, never_called(explainer));
    for (;; link = hunt->links.items[link].towards) {
        buffer_printf(&text, "%.*s%s", TEXT_ARGS(hunt->links.items[link].name),
                      link ? ", which calls " : ", at ");
        if (!link)
            break;
    }
    add_source_place(&text, &explainer->sources, site->path, site->line);
    add_reason(explainer, REASON_CALLER, &call, "%s", buffer_string(&text))->line = site->line;
    explainer->callers++;
    tell_site(explainer, &hunt->lines, &call, site);
    tell_behaviour(explainer, &call);
    buffer_free(&text);
}

static void visit_site(struct hunt *hunt, const struct site *site, size_t link)
{
    struct explainer *explainer = hunt->explainer;
    for (size_t i = 0; i < explainer->ran.count; i++) {
        if (holds_site(db_function(explainer->db, explainer->ran.items[i].function), site)) {
            tell_caller(hunt, &explainer->ran.items[i], site, link);
            return;
        }
    }
    struct text name = code_defines(site->file, site->definition);
    for (size_t i = 0; i < hunt->links.count; i++)
        if (text_equal(hunt->links.items[i].name, name))
            return;
    if (name.size && hunt->links.count < MOST_LINKS)
        *ARRAY_ADD(hunt->links) = (struct link){name, link};
}

static void search_file(struct hunt *hunt, const char *path, size_t link)
{
    struct text name = hunt->links.items[link].name;
    struct site site = {path, source_file(&hunt->explainer->sources, path), name, 0, 0};
    if (!site.file->syntax->ignores_case && !text_find(buffer_text(&site.file->text), name))
        return;
    for (site.line = 1;
         site.line <= (int64_t)site.file->ends.count && hunt->explainer->callers < MOST_CALLERS;
         site.line++) {
        if (!link && code_same_name(site.file, code_defines(site.file, site.line), name))
            hunt->definition = site;
        if (code_uses(site.file, site.line, name)) {
            hunt->is_used = true;
            site.definition = code_function_around(site.file, site.line);
            visit_site(hunt, &site, link);
        }
    }
}

static void list_paths(struct hunt *hunt)
{
    struct explainer *explainer = hunt->explainer;
    struct intern seen = {0};
    for (const char *path = ""; (path = query_source_after(explainer->db, path));)
        if (intern_add(&seen, text_of(path)) > hunt->paths.count)
            *ARRAY_ADD(hunt->paths) = path;
    for (size_t i = 0; i < explainer->ran.count; i++) {
        const char *path = db_function(explainer->db, explainer->ran.items[i].function)->file;
        if (path && intern_add(&seen, text_of(path)) > hunt->paths.count)
            *ARRAY_ADD(hunt->paths) = path;
    }
    intern_free(&seen);
}

static void tell_dead_end(const struct hunt *hunt)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  hunt->is_used ? "none of the functions that lead to %s ran"
                                : "nothing in the source calls %s by name",
                  hunt->explainer->sought);
    for (size_t i = 1; i < MIN(hunt->links.count, MOST_CALLERS); i++)
        buffer_printf(&text, "%s%.*s", i == 1 ? ": " : ", ", TEXT_ARGS(hunt->links.items[i].name));
    struct reason *reason =
        add_reason(hunt->explainer, REASON_UNKNOWN, NULL, "%s", buffer_string(&text));
    reason->file = hunt->definition.path;
    reason->line = hunt->definition.line;
    buffer_free(&text);
}

/* A function that ran, or that the source defines, with nearly the name that is sought. */
static struct text near_name(const struct hunt *hunt)
{
    struct explainer *explainer = hunt->explainer;
    struct text sought = short_name(explainer->sought), name;
    for (size_t i = 0; i < explainer->ran.count; i++)
        if (is_near(sought,
                    name = short_name(
                        db_function(explainer->db, explainer->ran.items[i].function)->name)))
            return name;
    for (size_t i = 0; i < hunt->paths.count; i++) {
        const struct source_file *file = source_file(&explainer->sources, hunt->paths.items[i]);
        for (int64_t line = 1; line <= (int64_t)file->ends.count; line++)
            if (is_near(sought, name = code_defines(file, line)))
                return name;
    }
    return NO_TEXT;
}

bool ask_source(struct explainer *explainer)
{
    struct hunt hunt = {.explainer = explainer};
    list_paths(&hunt);
    query_lines(explainer->db, &explainer->scope, NULL, &hunt.lines);
    *ARRAY_ADD(hunt.links) = (struct link){short_name(explainer->sought), 0};
    for (size_t link = 0; link < hunt.links.count; link++)
        for (size_t i = 0; i < hunt.paths.count && !db_error(explainer->db); i++)
            search_file(&hunt, hunt.paths.items[i], link);
    bool is_named = hunt.is_used || hunt.definition.path;
    if (is_named && !explainer->callers && !explainer->is_in_doubt)
        tell_dead_end(&hunt);
    if (!is_named)
        explainer->near_name = near_name(&hunt);
    free(hunt.paths.items);
    free(hunt.links.items);
    free(hunt.lines.items);
    return is_named;
}
