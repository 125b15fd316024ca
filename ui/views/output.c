/* The program's console and logs, with the time and thread of each line. */
#include "query/output.h"
#include "analysis/no_output.h"
#include "analysis/runs.h"
#include "analysis/words.h"
#include "base/unicode.h"
#include "formats/log/time.h"
#include "ui/clock.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/prompt.h"
#include "ui/questions.h"
#include "ui/runs.h"

enum {
    TAB_STOP = 8,
    WIDE = 120,
    SHORTEST_WRITER = 14, /* cells, to which the writer's name may be cut */
    LISTED_STREAMS = 12
};

struct output {
    struct view view;
    struct output_line line; /* the one last read */
    struct stream_set streams;
    char *streams_label; /* NULL while all are shown */
    size_t turn;         /* how often the key has gone on to the next stream */
    const char **labels; /* by stream */
    size_t fragment;     /* of the cursor's line */
    size_t word;         /* one more than an offset in the word that the user picked there, or 0 */
    bool has_console;    /* something was written to stdout or stderr */
    int shift;           /* cells scrolled out at the left */
    int time_cells, thread_cells, stream_cells, function_cells, text_cells;
};

static struct output *output_of(struct view *view)
{
    return (struct output *)view;
}

static bool next_line(struct view *view, int64_t number, int step)
{
    struct output *output = output_of(view);
    struct output_filter filter = {view->ui->at.scope, &output->streams,
                                   pattern_regex(&view->filter)};
    return query_next_line(view->db, &filter, number, step < 0, &output->line);
}

static bool step_line(struct view *view, struct row *row, int step, bool from_edge)
{
    if (!next_line(view, !from_edge ? row->id : step > 0 ? 0 : INT64_MAX, step))
        return false;
    row->id = output_of(view)->line.number;
    return true;
}

static bool read_cursor_line(struct view *view)
{
    struct output *output = output_of(view);
    if (!view->list.has_cursor || !query_line(view->db, view->list.cursor.id, &output->line))
        return false;
    output->fragment = MIN(output->fragment, output->line.fragments.count - 1);
    return true;
}

static void select_fragment(struct view *view)
{
    struct output *output = output_of(view);
    if (!read_cursor_line(view))
        return;
    const struct output_fragment *fragment = &output->line.fragments.items[output->fragment];
    struct stack_moment moment = {fragment->call, fragment->time,
                                  output->fragment ? 0 : output->line.number, 0};
    ui_select_own(view->ui, view, moment, DEED_OUTPUT);
    view->ui->at.line = output->line.number;
    view->ui->at.lane = fragment->lane;
}

static void moved(struct view *view)
{
    output_of(view)->fragment = output_of(view)->word = 0;
    select_fragment(view);
}

/* Goes to that line, or to the nearest that is not hidden. */
static void go_near(struct view *view, int64_t number)
{
    view->list.has_cursor = false;
    if (next_line(view, MAX(number, 1) - 1, 1) || next_line(view, number, -1))
        list_go(view, (struct row){.id = output_of(view)->line.number});
}

static void follow(struct view *view)
{
    struct output *output = output_of(view);
    const struct place *at = &view->ui->at;
    int64_t number = at->line, before = view->list.cursor.id;
    if (at->selection == FIRST_SELECTION && at->view == view->type) {
        go_near(view, 1);
        moved(view);
        view->ui->has_moved = false;
        return;
    }
    if (!number && at->call.id && at->moment == at->call.start)
        number = query_line_of_call(view->db, &at->call);
    go_near(view, number ? number : query_line_at(view->db, at->moment));
    output->word = view->list.cursor.id == before ? output->word : 0;
    output->fragment = 0;
    bool has_own = false;
    for (size_t i = read_cursor_line(view) ? output->line.fragments.count : 0; i--;) {
        const struct output_fragment *fragment = &output->line.fragments.items[i];
        bool is_inside =
            fragment->call >= at->call.id && fragment->call <= at->call.id + at->call.descendants;
        bool is_own = is_inside && (!at->line || fragment->time == at->moment);
        has_own |= is_own;
        /* If the call wrote none, the next is meant, as with the mark that follows a test. */
        if (has_own ? is_own : !at->line && fragment->time >= at->moment)
            output->fragment = i;
    }
}

static bool has_console_lines(struct output *output)
{
    struct stream_set console = {0};
    streams_pick(&console, output->view.ui->summary, STREAMS_CONSOLE);
    bool has =
        query_next_line(output->view.db, &(struct output_filter){WHOLE_TRACE, &console, NULL}, 0,
                        false, &output->line);
    free(console.has.items);
    return has;
}

/* Their names get a column if there are several to tell apart. */
static void load_streams(struct output *output)
{
    const struct summary *summary = output->view.ui->summary;
    free(output->labels);
    output->labels = stream_labels(summary);
    output->stream_cells = 0;
    output->has_console = !has_logs(summary) || has_console_lines(output);
    bool are_several = has_logs(summary) && !output->turn &&
                       !(is_only_logs(summary) && !output->has_console &&
                         is_console((int64_t)summary->streams.count - 1));
    for (size_t id = 1; are_several && id <= summary->streams.count; id++)
        if (streams_have(&output->streams, (int64_t)id))
            output->stream_cells =
                MAX(output->stream_cells, (int)MIN(text_width(text_of(output->labels[id])), 20));
}

/* A log that names no threads is given one that is named after it. */
static bool threads_repeat_streams(const struct output *output)
{
    const struct summary *summary = output->view.ui->summary;
    size_t repeats = 0;
    for (size_t i = 0; output->stream_cells && i == repeats && i < summary->threads.count; i++) {
        struct text name = text_of(summary->threads.items[i].name);
        for (size_t id = 1; id <= summary->streams.count && i == repeats; id++)
            repeats += !is_console((int64_t)id) && text_ends(name, text_of(output->labels[id]));
    }
    return repeats == summary->threads.count;
}

/* The threads of logs are their levels, and the stream says which log. */
static const char *thread_label(const struct view *view, const struct thread *thread)
{
    return is_only_logs(view->ui->summary) ? thread->tid : thread->name;
}

static int thread_cells(struct view *view)
{
    const struct summary *summary = view->ui->summary;
    int cells = 0;
    if (!is_only_logs(summary))
        return threads_repeat_streams(output_of(view)) ? 0 : thread_column_width(view->ui, 14);
    for (size_t i = 1; i < summary->threads.count; i++)
        if (strcmp(summary->threads.items[i].tid, summary->threads.items[0].tid))
            cells = (int)strlen("warning");
    return cells;
}

static void load(struct view *view)
{
    load_streams(output_of(view));
    int64_t before = view->list.cursor.id;
    output_of(view)->thread_cells = thread_cells(view);
    if (!before)
        return;
    go_near(view, before);
    if (view->list.cursor.id != before && view == ui_focus(view->ui) &&
        view->followed == view->ui->at.selection)
        moved(view);
}

/* The cell at which a byte of the line is shown. */
static int cell_of(const struct output_line *line, size_t offset)
{
    int cell = 0;
    for (struct text text = {line->text.data, MIN(offset, line->text.size)}; text.size;) {
        uint32_t character = utf8_take(&text);
        cell += character == '\t' ? TAB_STOP - cell % TAB_STOP : character_width(character);
    }
    return cell;
}

static void reveal_byte(struct output *output, size_t offset)
{
    int cell = cell_of(&output->line, offset), room = output->text_cells;
    if (output->view.ui->wrapping != WRAP_NONE)
        room *= MAX(output->view.box.height * 2 / 3, 1);
    if (cell < output->shift || cell >= output->shift + room - room / 8)
        output->shift = cell < room - room / 8 ? 0 : cell - room / 4;
}

static size_t end_of_word(const struct output *output, struct text word)
{
    return (size_t)(word.data - output->line.text.data) + word.size;
}

/* Of the line last read. Until the user picks one, it is the last number, or else the last word. */
static struct text picked_word(const struct output *output)
{
    struct text line = buffer_text(&output->line.text), picked = NO_TEXT;
    bool has_number = false;
    for (struct text word = next_word_or_number(line, 0); word.size;
         word = next_word_or_number(line, end_of_word(output, word))) {
        bool is_number = is_digit(*word.data) || *word.data == '-';
        picked = is_number || !has_number || output->word ? word : picked;
        has_number |= is_number;
        if (output->word && output->word <= end_of_word(output, word))
            break;
    }
    return picked;
}

static struct style picked_style(struct style style)
{
    style.attributes |=
        ATTRIBUTE_BOLD | (theme->cursor_background ? ATTRIBUTE_REVERSE : ATTRIBUTE_UNDERLINE);
    return style;
}

/* The time stamp of the line last read, if it is to give way to the message: the gutter has the
 * time too. On the console, a time in the middle of a line may be part of the message. */
static struct text needless_stamp(const struct output *output)
{
    const struct ui *ui = output->view.ui;
    struct text line = buffer_text(&output->line.text);
    bool is_repeated = tells_time_of_day(ui->summary) && output->view.box.width < WIDE;
    if (output->shift || !output->time_cells || ui->wrapping == WRAP_NONE ||
        (!is_repeated && text_fit(line, (size_t)output->text_cells).size == line.size))
        return NO_TEXT;
    struct text stamp = log_stamp_of(line);
    return stamp.size && (!is_console(output->line.stream) || stamp.data == line.data ||
                          stamp.data[-1] == '[')
               ? stamp
               : NO_TEXT;
}

/* Adds the cells from `shift` on, and no more than are needed. */
static void add_text(const struct output *output, bool is_cursor, struct line *text)
{
    const struct output_line *line = &output->line;
    int cell = 0, end = output->shift + line_limit(text, output->text_cells) + 2;
    bool shows_word = is_cursor && (output->word || output->view.ui->summary->changes);
    struct text word = shows_word ? picked_word(output) : NO_TEXT;
    struct text stamp = text->is_unbounded ? NO_TEXT : needless_stamp(output);
    for (size_t i = 0; i < line->segments.count && cell < end; i++) {
        const struct output_segment *segment = &line->segments.items[i];
        struct style style =
            segment->style.attributes & ATTRIBUTE_MISSING ? theme->faint : segment->style;
        if (is_cursor && line->fragments.count > 1 && segment->fragment == output->fragment)
            style.attributes |= ATTRIBUTE_UNDERLINE | ATTRIBUTE_BOLD;
        for (struct text rest = {line->text.data + segment->offset, segment->size};
             rest.size && cell < end;) {
            const char *start = rest.data;
            uint32_t character = utf8_take(&rest);
            if (stamp.size && start >= stamp.data && start < stamp.data + stamp.size) {
                line_add(text, theme->faint, start == stamp.data ? "…" : "");
                cell = text->cells;
                continue;
            }
            bool is_picked = word.size && start >= word.data && start < word.data + word.size;
            bool is_hidden = cell < output->shift;
            cell += character == '\t' ? TAB_STOP - cell % TAB_STOP : character_width(character);
            if (character == '\t' || is_hidden)
                line_fill(text, style, ' ', cell - output->shift);
            else
                line_add_text(text, is_picked ? picked_style(style) : style,
                              text_between(start, rest.data));
        }
    }
}

static void add_gutter(const struct output *output, const struct output_fragment *fragment,
                       struct line *line)
{
    const struct view *view = &output->view;
    if (output->time_cells) {
        line_add_right(line, theme->faint, moment_label(view->ui, fragment->time).text,
                       output->time_cells);
        line_add(line, theme->plain, output->thread_cells ? "  " : " ");
    }
    if (output->thread_cells && view->box.width >= 60) {
        uint32_t thread = fragment->lane ? db_lane(view->db, fragment->lane)->thread : 0;
        add_thread(line, theme->accent,
                   thread ? thread_label(view, db_thread(view->db, thread)) : "",
                   MIN(output->thread_cells, view->box.width / 8));
        line_add(line, theme->plain, " ");
    }
    if (output->stream_cells && view->box.width >= 40) {
        int end = line->cells + MIN(output->stream_cells, view->box.width / 6);
        line_add(line, theme->faint, output->labels[output->line.stream]);
        line_cut(line, end);
        line_fill(line, theme->plain, ' ', end + 1);
    }
    line_add(line, theme->failure, output->line.stream == STREAM_STDERR ? "▌" : " ");
}

/* The writer's name gives way to the text. */
static void add_writer(const struct output *output, int64_t id, int width, struct line *line)
{
    struct db *db = output->view.db;
    struct call call;
    int start = MAX(width - output->function_cells, line->cells + 2);
    if (!output->function_cells || start >= width || !query_own_call(db, id, DEED_OUTPUT, &call))
        return;
    const struct function *function = db_function(db, call.function);
    struct line name = {0};
    line_add(&name, theme->faint, name_to_fit(function->name, width - start));
    if (width - start >= MIN(name.cells, SHORTEST_WRITER)) {
        line_cut(&name, width - start);
        line_fill(line, theme->plain, ' ', width - name.cells);
        line_add_part(line, &name, 0, width);
    }
    line_free(&name);
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    struct output *output = output_of(view);
    if (!query_line(view->db, row.id, &output->line))
        return;
    bool is_cursor = list_is_cursor(view, row);
    size_t index = MIN(is_cursor ? output->fragment : 0, output->line.fragments.count - 1);
    const struct output_fragment *fragment = &output->line.fragments.items[index];
    add_gutter(output, fragment, line);
    output->text_cells = MAX(width - line->cells, 1);

    line->hang = line->cells;
    struct line text = {.is_unbounded = line->is_unbounded};
    add_text(output, is_cursor, &text);
    const struct regex *search = pattern_regex(&view->ui->search);
    line_highlight(&text, 0, search ? search : pattern_regex(&view->filter));
    line_add_part(line, &text, 0, text.cells);
    line_free(&text);
    add_writer(output, fragment->call, width, line);
}

static void draw(struct view *view)
{
    struct output *output = output_of(view);
    const struct ui *ui = view->ui;
    int width = view->box.width;
    output->time_cells = width < 40 ? 0 : (int)strlen(moment_label(ui, ui->summary->duration).text);
    output->function_cells = width < 70 ? 0 : width / 5;
    if (output->streams_label)
        line_printf(&view->note, theme->warning, "%s only   ", output->streams_label);
    if (output->shift)
        line_printf(&view->note, theme->faint, "from column %d   ", output->shift + 1);
    if (read_cursor_line(view) && output->line.fragments.count > 1)
        line_printf(&view->note, theme->faint, "fragment %zu of %zu   ", output->fragment + 1,
                    output->line.fragments.count);
    line_printf(&view->note, theme->faint, "%s of %s",
                format_count(view->list.has_cursor ? view->list.cursor.id : 0).text,
                format_count(ui->summary->output_lines).text);
}

static int64_t next_hit(struct view *view, const struct regex *pattern, int64_t number, int step)
{
    struct output *output = output_of(view);
    struct output_filter filter = {view->ui->at.scope, &output->streams, pattern};
    for (; query_next_line(view->db, &filter, number, step < 0, &output->line);
         number = output->line.number)
        if (passes(pattern_regex(&view->filter), buffer_string(&output->line.text)))
            return output->line.number;
    return 0;
}

static bool find(struct view *view, const struct regex *pattern, int step)
{
    struct output *output = output_of(view);
    if (!hits_next(view, next_hit, pattern, view->list.cursor.id, step))
        return false;
    const char *text = buffer_string(&output->line.text);
    const char *match = pattern_find(pattern, text, text).data;
    size_t offset = match ? (size_t)(match - text) : 0;
    output->fragment = 0;
    for (size_t i = 0; i < output->line.fragments.count; i++)
        if (output->line.fragments.items[i].offset <= offset)
            output->fragment = i;
    output->shift = 0;
    output->word = offset + 1;
    reveal_byte(output, offset);
    list_go(view, (struct row){.id = output->line.number});
    select_fragment(view);
    return true;
}

static void go_to_writer(struct view *view, int step UNUSED)
{
    if (is_only_logs(view->ui->summary)) {
        ui_say(view->ui,
               "A log alone has no calls. tracetui record finds the one behind each line.");
        return;
    }
    if (!view->list.has_cursor)
        return;
    select_fragment(view);
    ui_go_to_selection(view->ui);
    int64_t line = view->list.cursor.id, run = run_of_line(view->db, line);
    if (run) {
        ui_select_run(view->ui, view, run);
        ui_fit_window(view->ui, 2);
        view->ui->at.line = line;
        ui_say(view->ui, "This is the run that the line is about. Backspace leads back.");
    }
}

static void scroll_sideways(struct view *view, int step)
{
    struct output *output = output_of(view);
    int widest = 0;
    for (size_t i = 0; i < view->list.shown.count; i++)
        if (query_line(view->db, view->list.shown.items[i].id, &output->line))
            widest = MAX(widest, cell_of(&output->line, SIZE_MAX));
    if (step < 0 || output->shift + output->text_cells < widest)
        output->shift = MAX(output->shift + step * (output->text_cells / 2 + 1), 0);
}

static void pick_fragment(struct view *view, int step)
{
    struct output *output = output_of(view);
    if (!read_cursor_line(view))
        return;
    if (output->fragment == (step < 0 ? 0 : output->line.fragments.count - 1)) {
        scroll_sideways(view, step);
        return;
    }
    output->fragment += step;
    reveal_byte(output, output->line.fragments.items[output->fragment].offset);
    select_fragment(view);
}

static void pick_word(struct view *view, int step)
{
    struct output *output = output_of(view);
    struct text picked = read_cursor_line(view) ? picked_word(output) : NO_TEXT;
    struct text line = buffer_text(&output->line.text), word = picked;
    if (!picked.size)
        return;
    for (struct text each = next_word_or_number(line, 0); step < 0 && each.data < picked.data;
         each = next_word_or_number(line, end_of_word(output, each)))
        word = each;
    if (step > 0)
        word = next_word_or_number(line, end_of_word(output, picked));
    word = word.size ? word : picked;
    output->word = end_of_word(output, word);
    reveal_byte(output, output->word - word.size);
    ui_say(view->ui, "Picked %.*s. Y shows where it came from.", TEXT_ARGS(text_fit(word, 30)));
}

static bool pick_value(struct view *view, struct value_question *question)
{
    struct text word = read_cursor_line(view) ? picked_word(output_of(view)) : NO_TEXT;
    *question = (struct value_question){QUESTION_OUTPUT, word, .id = view->list.cursor.id};
    return word.size;
}

/* Takes `label`, which is NULL for all streams. */
static void show_streams(struct view *view, struct stream_set streams, char *label)
{
    struct output *output = output_of(view);
    free(output->streams.has.items);
    free(output->streams_label);
    output->streams = streams;
    output->streams_label = label;
    view_reload(view);
}

/* Standard error comes first, since it is the one most often wanted. */
static void change_stream(struct view *view, int step UNUSED)
{
    struct output *output = output_of(view);
    struct stream_set streams = {0};
    do
        output->turn = (output->turn + 1) % (view->ui->summary->streams.count + 1);
    while (output->turn && is_console((int64_t)output->turn) && !output->has_console);
    size_t stream = output->turn && is_console((int64_t)output->turn)
                        ? STREAM_STDERR + 1 - output->turn
                        : output->turn;
    if (stream)
        streams_add(&streams, stream);
    show_streams(view, streams, stream ? xstrdup(output->labels[stream]) : NULL);
}

/* The names have spaces or commas between them, unless all of the text is one. */
static bool pick_named(struct stream_set *streams, const struct summary *summary,
                       struct prompt *prompt)
{
    if (!*prompt->text || streams_pick(streams, summary, prompt->text))
        return true;
    for (const char *at = prompt->text; *(at += strspn(at, " ,")); at += strcspn(at, " ,")) {
        char *name = text_copy((struct text){at, strcspn(at, " ,")});
        if (!streams_pick(streams, summary, name) && !failed(&prompt->complaint)) {
            error_set(&prompt->complaint, "there is no stream '%s'", name);
            prompt->fault = (int)(at - prompt->text);
        }
        free(name);
    }
    return !failed(&prompt->complaint);
}

static void ask_for_streams(struct view *view, int step UNUSED)
{
    struct output *output = output_of(view);
    const struct summary *summary = view->ui->summary;
    struct buffer help = {0};
    buffer_add(&help, TEXT("Any of: " STREAMS_CONSOLE " " STREAMS_LOGS));
    for (size_t id = 1; id <= MIN(summary->streams.count, LISTED_STREAMS); id++)
        buffer_printf(&help, " %s", output->labels[id]);
    buffer_add(&help, TEXT("   (a glob picks many; nothing picks all)"));
    struct prompt prompt = {"Streams: ", buffer_string(&help), .text = "", .fault = -1};
    while (prompt_run(view->ui, &prompt)) {
        struct stream_set streams = {0};
        prompt.complaint = (struct error){0};
        if (pick_named(&streams, summary, &prompt)) {
            output->turn = 0;
            show_streams(view, streams, *prompt.text ? xstrdup(prompt.text) : NULL);
            break;
        }
        free(streams.has.items);
    }
    buffer_free(&help);
}

static const char *copy(struct view *view, struct buffer *text)
{
    if (!read_cursor_line(view))
        return NULL;
    buffer_add(text, buffer_text(&output_of(view)->line.text));
    return "line";
}

static void free_output(struct view *view)
{
    struct output *output = output_of(view);
    output_line_free(&output->line);
    free(output->streams.has.items);
    free(output->streams_label);
    free(output->labels);
}

static const struct binding keys[] = {
    {"Enter", NULL, go_to_writer, "Go to the call that printed this", "go to call"},
    {"Left h", "Right l", pick_fragment, "Pick a fragment, or scroll sideways", NULL},
    {"H Shift-Left", "L Shift-Right", scroll_sideways, "Scroll sideways", NULL},
    {",", ".", pick_word, "Pick a number or a word, for Y to follow", NULL},
    {"e", NULL, change_stream, "Show only stderr, stdout or one log, or all", "stderr"},
    {"p", NULL, ask_for_streams, "Pick streams by name", NULL},
    {0},
};

const struct view_type output_view = {
    .name = "Output",
    .size = sizeof(struct output),
    .keys = keys,
    .related_keys = "Y , E s \\",
    .list = &(const struct list_type){.format = format, .step = step_line, .moved = moved},
    .below = &timeline_view,
    .has_details = true,
    .has_filter = true,
    .lacks = why_no_output,
    .load = load,
    .follow = follow,
    .draw = draw,
    .find = find,
    .copy = copy,
    .pick_value = pick_value,
    .free = free_output,
};
