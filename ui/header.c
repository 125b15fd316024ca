/* The first row: the trace, how its run went, and what the views are narrowed to. */
#include "base/unicode.h"
#include "query/runs.h"
#include "ui/clock.h"
#include "ui/frame.h"
#include "ui/parts.h"

enum {
    GAP = 3,
    RUN_CELLS = 28,
    COMMAND_CELLS = 20 /* that the lesser facts leave to it */
};

static void add_thread_scope(const struct ui *ui, struct line *line)
{
    const char *name = NULL;
    int64_t count = 0;
    for (size_t i = 0; i < ui->summary->threads.count; i++) {
        if (ui->at.scope.threads[i + 1]) {
            name = ui->summary->threads.items[i].name;
            count++;
        }
    }
    if (count == 1)
        line_printf(line, theme->range, " %s", name);
    else
        line_printf(line, theme->range, " %s", count_of(count, "thread").text);
    line_cut(line, 20);
    line_add(line, theme->range, " ");
}

static void add_run(const struct ui *ui, struct line *line)
{
    struct run run = {0};
    query_run(ui->db, ui->at.scope.run, &run);
    int end = line->cells + RUN_CELLS + 1;
    line_add(line, theme->range, " ");
    add_shortened(line, theme->range, buffer_string(&run.name), RUN_CELLS);
    line_cut(line, end);
    line_add(line, theme->range, " ");
    buffer_free(&run.name);
}

static void add_scope(const struct ui *ui, struct line *line)
{
    const struct scope *scope = &ui->at.scope;
    if (scope->threads)
        add_thread_scope(ui, line);
    if (scope->function)
        line_printf(line, theme->range, " %s ", scope->function);
    if (hides_any(ui->at.hiding))
        line_add(line, theme->range, " hiding ");
    if (scope->run) {
        add_run(ui, line);
    } else if (ui_has_range(ui) && has_clock(ui)) {
        int64_t span = MIN(scope->until, ui->summary->duration) - scope->from;
        struct label from = tells_time_of_day(ui->summary) ? moment_label(ui, scope->from)
                                                           : format_moment(scope->from, span / 100);
        line_printf(line, theme->range, " %s + %s ", from.text, format_duration(MAX(span, 0)).text);
    } else if (ui_has_range(ui)) {
        line_add(line, theme->range, " range ");
    }
    if (ui->can_follow)
        line_add(line, theme->range, ui->is_following ? " following " : " held ");
    if (ui->summary->measured)
        line_printf(line, theme->header, " %s ", measure_name(scope->measure));
}

static void add_fact(struct line *line, struct style style, const char *fact, int width)
{
    struct line text = {0};
    line_add(&text, style, fact);
    if (line->cells + GAP + text.cells <= width) {
        line_fill(line, theme->header, ' ', line->cells + GAP);
        line_add_part(line, &text, 0, width);
    }
    line_free(&text);
}

/* The counts keep within `spare`, and the rest within `width`. */
static void add_facts(const struct ui *ui, struct line *line, int width, int spare)
{
    const struct summary *summary = ui->summary;
    const char *status = db_property(ui->db, "exit");
    if (status) {
        bool is_good = !strcmp(status, "0");
        bool is_signal = !strncasecmp(status, "SIG", 3);
        char *fact = xformat(is_good     ? "exit %s"
                             : is_signal ? " killed by %s "
                                         : " exit %s ",
                             status);
        add_fact(line, is_good ? theme->header : theme->failed_bar, fact, width);
        free(fact);
    }
    if (db_property(ui->db, "running"))
        add_fact(line, theme->header, "running", width);
    if (db_property(ui->db, "calls_shown"))
        add_fact(line, theme->header, "earlier calls left out", width);
    if (has_clock(ui) && summary->duration)
        add_fact(line, theme->header, format_duration(summary->duration).text, width);
    if (is_only_logs(summary)) {
        add_fact(line, theme->header, count_of(summary->output_lines, "line").text, spare);
        return;
    }
    if (summary->calls != UNKNOWN)
        add_fact(line, theme->header, count_of(summary->calls, "call").text, spare);
    if (summary->runs)
        add_fact(line, theme->header, count_of(summary->runs, "run").text, spare);
    if (summary->threads.count > 1)
        add_fact(line, theme->header, count_of((int64_t)summary->threads.count, "thread").text,
                 spare);
}

/* Directories give way first: "python3 app.py" says more than "/opt/venv/bin/pyt…". */
static void add_command(struct line *line, const char *command, int end)
{
    bool fits = line->cells + (int)text_width(text_of(command)) <= end;
    for (const char *word = command; *word && line->cells <= end;) {
        const char *next = strchrnul(word, ' ');
        const char *slash = memrchr(word, '/', (size_t)(next - word));
        bool is_path = slash && slash + 1 < next && strcspn(word, "-:='\"") > 0 &&
                       !text_find(text_between(word, next), TEXT("://"));
        next += *next == ' ';
        line_add_text(line, theme->header, text_between(is_path && !fits ? slash + 1 : word, next));
        word = next;
    }
    line_cut(line, end);
}

void draw_header(const struct ui *ui, int width)
{
    struct line line = {0}, facts = {0}, scope = {0};
    add_scope(ui, &scope);
    int room = width - scope.cells - 1;
    struct style bold = theme->header;
    bold.attributes |= ATTRIBUTE_BOLD;
    line_printf(&line, bold, " %s", base_name(db_name(ui->db)));
    line_cut(&line, MIN(room, MAX(room / 2, 12)));
    const char *command = db_property(ui->db, "command");
    int wanted = command ? GAP + MIN((int)text_width(text_of(command)), COMMAND_CELLS) : 0;
    add_facts(ui, &facts, room - line.cells, room - line.cells - wanted);
    if (command && room - facts.cells - line.cells > 12) {
        line_fill(&line, theme->header, ' ', line.cells + GAP);
        add_command(&line, command, room - facts.cells);
    }
    line_add_part(&line, &facts, 0, width);
    line_fill(&line, theme->header, ' ', width - scope.cells);
    line_add_part(&line, &scope, 0, width);
    paint_line(0, 0, &line);
    line_free(&line);
    line_free(&facts);
    line_free(&scope);
}
