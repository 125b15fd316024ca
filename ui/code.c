#include "ui/code.h"

#include "analysis/why_not/code.h"
#include "analysis/words.h"
#include "base/unicode.h"
#include "query/variables.h"
#include "ui/parts.h"

enum {
    VALUES_GAP = 2,
    MOST_VALUES = 12,
    MOST_TRIES = 3,         /* runs of a line; a loop's header sets nothing on its last */
    FARTHEST_STATEMENT = 50 /* lines */
};

const struct source_file *listing_file(struct listing *self, const char *path)
{
    self->sources.db = self->ui->db;
    self->sources.or_at_hand = true;
    return source_file(&self->sources, path);
}

static void survey(struct listing *self)
{
    struct source_line_list lines = {0};
    query_lines(self->ui->db, &WHOLE_TRACE, self->lines.path, &lines);
    map_free(&self->statements);
    for (size_t i = 0; i < lines.count; i++)
        if (!strcmp(lines.items[i].file, self->lines.path))
            *map_at(&self->statements, (uint64_t)lines.items[i].line) = true;
    self->surveyed = self->lines.file;
    free(lines.items);
}

/* A function's own line may be that of a decorator above it. The top level has no definition, even
 * if its first line is one. */
static int64_t definition_of(const struct listing *self)
{
    const struct function *function = db_function(self->ui->db, self->stop.call.function);
    struct text name = short_name(function->name);
    for (int64_t line = function->line; line < function->line + FARTHEST_STATEMENT; line++) {
        struct text defined = code_defines(self->lines.file, line);
        if (defined.size)
            return code_same_name(self->lines.file, defined, name) ? line : 0;
    }
    return 0;
}

void listing_go(struct listing *self, const struct stop *stop)
{
    listing_file(self, NULL);
    self->stop = stop ? *stop : (struct stop){0};
    self->point = ui_point(self->ui);
    db_suspend_hiding(self->ui->db);
    call_lines_go(&self->lines, &self->sources, &self->stop);
    db_resume_hiding(self->ui->db);
    if (self->lines.file && self->lines.file != self->surveyed)
        survey(self);
    self->definition = self->lines.file ? definition_of(self) : 0;
}

void listing_free(struct listing *self)
{
    sources_free(&self->sources);
    call_lines_free(&self->lines);
    map_free(&self->statements);
}

bool listing_owns(const struct listing *self, int64_t number)
{
    return code_function_around(self->lines.file, number) == self->definition;
}

/* A line that is no statement goes with the one that it continues or, as a comment or an `else`,
 * with the one that it comes before. */
bool listing_skips(struct listing *self, const struct source_file *file, int64_t number)
{
    if (file != self->lines.file)
        return false;
    int step = code_is_prelude(file, number) ? 1 : -1;
    for (int i = 0; i < FARTHEST_STATEMENT && !map_get(&self->statements, (uint64_t)number) &&
                    !code_defines(file, number).size;
         i++)
        number += step;
    return number != self->definition && call_lines_skipped(&self->lines, number);
}

static void add_named_value(struct line *line, struct text name, struct text value, bool is_past)
{
    line_add(line, theme->faint, line->cells ? ", " : "");
    line_add_text(line, is_past ? theme->accent : theme->faint, name);
    line_add(line, theme->faint, value.size ? " = " : " deleted");
    line_add_text(line, is_past ? theme->value : theme->faint, text_fit(value, LONGEST_VALUE));
}

static void add_changes(struct listing *self, const struct changes *changes, struct line *line)
{
    struct change_texts texts = {0};
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        if (change->flags & CHANGE_SEEN)
            continue;
        query_change_texts(self->ui->db, change, &texts);
        add_named_value(line, buffer_text(&texts.label), buffer_text(&texts.value),
                        has_happened(change, self->point));
    }
    change_texts_free(&texts);
}

static void add_result(struct listing *self, struct line *line)
{
    struct values values = {0};
    struct buffer result = {0};
    query_values(self->ui->db, self->stop.call.id, &values);
    add_value(&result, buffer_text(&values.result));
    if (result.size)
        line_printf(line, self->stop.kind == STOP_RETURN ? theme->value : theme->faint, "%s→ %.*s",
                    line->cells ? "  " : "",
                    TEXT_ARGS(text_fit(buffer_text(&result), LONGEST_VALUE)));
    buffer_free(&result);
    values_free(&values);
}

static void add_values(struct listing *self, int64_t number, struct line *line)
{
    struct db *db = self->ui->db;
    const struct call_lines *lines = &self->lines;
    struct changes changes = {0};
    struct hit hit;
    int64_t hits[MOST_TRIES];
    db_suspend_hiding(db);
    if (number == self->definition) {
        query_locals(db, lines->call, point_at_entry(db, &self->stop.call), MOST_VALUES, &changes);
        add_changes(self, &changes, line);
    }
    size_t count = call_lines_hits(lines, number, hits, MOST_TRIES);
    int before = line->cells;
    for (size_t i = 0; i < count && line->cells == before && query_hit(db, hits[i], &hit); i++) {
        query_changes_of_hit(db, &hit, MOST_VALUES, &changes);
        add_changes(self, &changes, line);
    }
    if (count && lines->has_end && hits[0] == ARRAY_LAST(lines->runs)->hit &&
        code_leaves(lines->file, number))
        add_result(self, line);
    db_resume_hiding(db);
    free(changes.items);
}

static struct style token_style(enum token_kind kind, struct style base)
{
    struct style style = kind == TOKEN_KEYWORD   ? theme->keyword
                         : kind == TOKEN_STRING  ? theme->string
                         : kind == TOKEN_NUMBER  ? theme->number
                         : kind == TOKEN_COMMENT ? theme->comment
                                                 : base;
    style.attributes |= base.attributes;
    return memcmp(&base, &theme->faint, sizeof base) ? style : base;
}

int add_tokens(struct line *code, struct tokenizer tokens, struct style style, int end)
{
    int cells = 0;
    for (struct token token; code->cells <= end && token_next(&tokens, &token);) {
        add_tabbed(code, token_style(token.kind, style), token.text, 0, end);
        cells = token.kind == TOKEN_COMMENT || token.kind == TOKEN_SPACE ? cells : code->cells;
    }
    return cells;
}

/* A comment gives way to the values first, and then the code does, by up to a third. */
void add_code(struct listing *self, struct line *line, const struct source_file *file,
              int64_t number, struct style style, int shift, int end)
{
    struct line code = {0}, values = {0};
    int margin = line->hang = line->cells, room = MAX(line_limit(line, end) - margin, 1);
    int needed = add_tokens(&code, source_tokens(file, number), style, shift + room) - shift;
    line_highlight(&code, 0, pattern_regex(&self->ui->search));
    line_add_part(line, &code, shift, code.cells);
    if (file == self->lines.file && self->ui->summary->changes)
        add_values(self, number, &values);
    if (values.cells) {
        int left = room - VALUES_GAP - 2 - values.cells;
        line_cut(line, margin + MAX(left, MIN(needed + 1, room * 2 / 3)));
        line_fill(line, theme->plain, ' ', line->cells + VALUES_GAP);
        line_add(line, theme->rule, "· ");
        line_add_part(line, &values, 0, values.cells);
    }
    line_free(&code);
    line_free(&values);
}

void add_listing_note(struct listing *self, struct line *line, const char *path)
{
    const struct call_lines *lines = &self->lines;
    const struct source_file *file = listing_file(self, path);
    if (lines->loops.count && file == lines->file) {
        const struct loop *loop = ARRAY_LAST(lines->loops);
        bool is_first = loop->whole.from || lines->has_start;
        bool is_last = loop->whole.until < lines->runs.count || lines->has_end;
        line_add(line, theme->key, "{ } ");
        if (is_first)
            line_printf(line, theme->accent, "iteration %s of %s%s   ",
                        format_count(loop->number).text, format_count(loop->count).text,
                        is_last ? "" : "+");
        else
            line_add(line, theme->accent, "in a long loop   ");
    }
    if (file->origin == SOURCE_AT_HAND)
        line_add(line, theme->warning, "as on disk now   ");
    line_add(line, theme->accent, base_name(path));
}

void listing_select(struct listing *self, int64_t number)
{
    struct stop stop = {STOP_LINE, .call = self->stop.call};
    int64_t id;
    if (call_lines_hits(&self->lines, number, &id, 1) && query_hit(self->ui->db, id, &stop.hit) &&
        id != self->stop.hit.id) {
        ui_select_hit(self->ui, &stop.hit);
        listing_go(self, &stop);
    }
}

void listing_turn(struct listing *self, int step)
{
    struct ui *ui = self->ui;
    struct hit hit;
    if (query_hit(ui->db, call_lines_turn(&self->lines, step < 0), &hit))
        ui_select_hit(ui, &hit);
    else if (self->lines.loops.count)
        ui_say(ui, "This is the loop's %s iteration.", step < 0 ? "first" : "last");
    else if (ui->summary->hits)
        ui_say(ui, "This line is in no loop that the selected call went round.");
    else
        ui_say(ui, "Lines were not recorded. record --lines or --vars keeps them.");
}
