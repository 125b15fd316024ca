/* strace logs: each system call is a call, and the writes to the console are the output. */
#include "formats/strace/strace.h"

#include "formats/strace/reader.h"

enum {
    LINES_JUDGED = 200,
    MAX_OPEN_FILES = 32
};

enum likeness {
    UNLIKE,
    LIKE, /* a call of something that is not known to be a system call */
    SURELY,
    FRAME /* what only starts or ends a log */
};

static enum likeness likeness_of(struct text text)
{
    struct strace_line line;
    struct ending ending;
    text = text_trim(text);
    if (!strace_parse_line(text, &line))
        return strace_is_summary(text, &(struct summary_columns){0}) ||
                       text_starts(text, TEXT("strace: Process "))
                   ? FRAME
                   : UNLIKE;
    if (line.kind == LINE_EXIT)
        return text_starts(line.rest, TEXT("exited with ")) ||
                       text_starts(line.rest, TEXT("killed"))
                   ? FRAME
                   : UNLIKE;
    if (line.kind == LINE_SIGNAL)
        return text_starts(line.rest, TEXT("SIG")) ? SURELY : UNLIKE;
    if (!strace_take_unfinished(&line.rest) && !strace_parse_ending(line.rest, &ending))
        return UNLIKE;
    return strace_argument_names(line.name) ? SURELY : line.pid || line.stamp ? LIKE : UNLIKE;
}

/* A program's own lines may be among strace's, but a text that quotes a call is no log of strace.
 */
static bool judge(struct text head, bool *has_colours)
{
    int judged = 0, counts[FRAME + 1] = {0};
    bool starts_so = false;
    struct buffer plain = {0};
    while (judged < LINES_JUDGED && head.size) {
        struct text line = take_until(&head, '\n');
        enum likeness likeness = likeness_of(line);
        if (!likeness && find_last(line, '\033')) {
            buffer_set(&plain, line);
            plain.size = drop_colours(plain.data, plain.size, &(bool){false});
            *has_colours |= likeness = likeness_of(buffer_text(&plain));
        }
        if (!text_trim(line).size || text_starts(line, TEXT(" > ")) ||
            text_starts(line, TEXT(" | ")))
            continue;
        starts_so |= !judged++ && likeness >= SURELY;
        counts[likeness]++;
    }
    buffer_free(&plain);
    return starts_so || counts[FRAME] || counts[SURELY] >= 5 || counts[SURELY] * 4 > judged ||
           counts[LIKE] * 2 > judged;
}

static bool recognise(struct text head)
{
    return judge(head, &(bool){false});
}

/* As --color=always gives them. Gives whether it is a log of strace. */
static bool take_off_colours(struct input *input)
{
    bool has_colours = false, is_log = judge(input_window(input), &has_colours);
    if (has_colours)
        input_drop_colours(input);
    return is_log;
}

/* The number after the last dot of a path, or 0. */
static int64_t id_in_name(const char *path)
{
    const char *dot = strrchr(path, '.');
    struct text digits = text_of(dot ? dot + 1 : "");
    int64_t id = take_number(&digits);
    return id > 0 && !digits.size ? id : 0;
}

struct family {
    char *const *paths;
    struct map unread; /* by id, the index + 1 of its path */
    struct error *error;
    int open_count;
};

static void read_member(struct strace *strace, struct family *family, struct task *task);

static void flush(struct strace *strace, struct family *family)
{
    strace->last_child = NULL;
    strace_flush_call(strace);
    /* Reading a child where it is born keeps output in order even with no times. */
    if (family && strace->last_child && family->open_count < MAX_OPEN_FILES)
        read_member(strace, family, strace->last_child);
}

/* A command's secret has often been read from a file or a pipe just before. */
static void search_commands(struct masks *masks, struct text lines)
{
    for (const char *call; lines.size && (call = text_find(lines, TEXT("execve(")));) {
        lines = text_from(lines, call + strlen("execve"));
        mask_text(masks, take_until(&lines, '\n'));
    }
}

static void read_lines(struct strace *strace, struct family *family)
{
    int64_t seen = 0;
    struct whole_line whole = {0};
    struct summary_columns columns;
    bool in_summary = false;
    take_off_colours(strace->input);
    while (!trace_failed(strace->trace)) {
        search_commands(strace->masks, lines_ahead(strace->input, &seen));
        if (!strace_read_line(strace, &whole))
            break;
        if (!whole.is_event && strace_read_addition(strace, whole.text))
            continue;
        flush(strace, family);
        in_summary = !whole.is_event && (in_summary || strace_is_summary(whole.text, &columns));
        if (whole.is_event)
            strace_read_event(strace, &whole);
        else if (in_summary && !strace->has_calls)
            strace_read_summary_row(strace->trace, &columns, whole.text);
        else if (!in_summary && text_trim(whole.text).size)
            notice_line(strace->trace, strace->input, "lines that are not strace's skipped");
    }
    flush(strace, family);
    buffer_free(&whole.joined);
    buffer_free(&whole.echo);
}

static void finish(struct strace *strace)
{
    for (size_t i = 0; i < strace->tasks.count; i++)
        strace_abandon_call(strace, strace->tasks.items[i]);
    for (size_t i = 0; i < strace->tasks.count; i++) {
        struct task *task = strace->tasks.items[i];
        descriptors_release(task->descriptors);
        strace_forget_process(task);
        buffer_free(&task->name);
        buffer_free(&task->unfinished.text);
        free(task);
    }
    free(strace->tasks.items);
    intern_free(&strace->call_names);
    free(strace->call_kinds.items);
    for (size_t i = 0; i < RECENT_CALLS; i++)
        buffer_free(&strace->recent[i].arguments);
    map_free(&strace->task_by_id);
    map_free(&strace->announced);
    buffer_free(&strace->ended.call.text);
    buffer_free(&strace->ended.dump);
    free(strace->ended.frames.items);
    buffer_free(&strace->arguments);
    buffer_free(&strace->result);
    buffer_free(&strace->spelling);
    buffer_free(&strace->bytes);
    buffer_free(&strace->target);
    buffer_free(&strace->detail);
}

static void read_log(struct input *input, struct trace *trace)
{
    struct strace strace = {.trace = trace, .masks = input->masks, .input = input};
    read_lines(&strace, NULL);
    finish(&strace);
}

const struct format format_strace = {.name = "strace", .recognise = recognise, .read = read_log};

static void read_member(struct strace *strace, struct family *family, struct task *task)
{
    int64_t number = map_get(&family->unread, task->id), now = strace->now;
    if (!number)
        return;
    map_remove(&family->unread, task->id);
    struct input input, *outer_input = strace->input;
    struct task *outer_task = strace->file_task;
    struct error cause = {0};
    strace->input = &input;
    strace->file_task = task;
    family->open_count++;
    if (input_open(&input, family->paths[number - 1], &cause))
        read_lines(strace, family);
    if (failed(&cause))
        error_set(family->error, "%s: %s", input.name, cause.message);
    input_close(&input);
    family->open_count--;
    strace->input = outer_input;
    strace->file_task = outer_task;
    if (strace->stamp == STAMP_TIME_OF_DAY)
        strace->now = now;
}

/* What must be known before any of the files is read. */
static void survey_member(const char *path, struct map *children, struct masks *masks)
{
    struct input input;
    struct strace_line line;
    struct ending ending;
    struct text text;
    struct error error = {0}; /* reported when the file is read again */
    if (input_open(&input, path, &error)) {
        take_off_colours(&input);
        while (input_line(&input, &text)) {
            search_commands(masks, text);
            if (strace_parse_line(text, &line) && is_clone(line.name) &&
                strace_parse_ending(line.rest, &ending))
                *map_at(children, strace_number(ending.result)) = 1;
        }
    }
    input_close(&input);
}

void strace_read_family(char *const *paths, size_t count, struct trace *trace, struct masks *masks,
                        struct error *error)
{
    struct input none = {0};
    struct strace strace = {
        .trace = trace, .masks = masks, .input = &none, .has_file_per_task = true};
    struct family family = {.paths = paths, .error = error};
    struct map children = {0};
    for (size_t i = 0; i < count; i++) {
        *map_at(&family.unread, id_in_name(paths[i])) = (int64_t)i + 1;
        survey_member(paths[i], &children, masks);
    }
    for (size_t i = 0; i < count; i++)
        if (!map_get(&children, id_in_name(paths[i])))
            read_member(&strace, &family, task_new(&strace, id_in_name(paths[i])));
    /* Those born too deep to be read in place, then any left, which claim to be their own kin. */
    for (size_t i = 0; i < strace.tasks.count; i++)
        read_member(&strace, &family, strace.tasks.items[i]);
    for (size_t i = 0; i < count; i++)
        if (map_get(&family.unread, id_in_name(paths[i])))
            read_member(&strace, &family, task_new(&strace, id_in_name(paths[i])));
    finish(&strace);
    map_free(&family.unread);
    map_free(&children);
}

static bool is_log_without_ids(const char *path)
{
    struct input input;
    struct strace_line line;
    struct error error = {0};
    struct text text;
    bool found = input_open(&input, path, &error) && take_off_colours(&input) &&
                 input_line(&input, &text) && strace_parse_line(text, &line) && !line.pid;
    input_close(&input);
    return found;
}

size_t strace_family_size(char *const *paths, size_t count)
{
    if (!id_in_name(paths[0]))
        return 0;
    size_t stem = (size_t)(strrchr(paths[0], '.') - paths[0]), size = 1;
    while (size < count && id_in_name(paths[size]) && !strncmp(paths[size], paths[0], stem) &&
           strrchr(paths[size], '.') == paths[size] + stem)
        size++;
    /* A thread that made no call of the kinds traced leaves an empty file. */
    for (size_t i = 0; size > 1 && i < size; i++)
        if (is_log_without_ids(paths[i]))
            return size;
    return 0;
}
