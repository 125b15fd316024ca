/* Without -o, strace shares stderr with the program and with its own messages, and both land in the
 * middle of its lines. */
#include "formats/strace/reader.h"

/* Takes "strace: Process N attached" or the like off the end of a line. */
static bool take_message(struct strace *strace, struct text *text)
{
    static const char *const endings[] = {" attached", " detached", " threads"};
    bool may_be = false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        may_be |= text_ends(*text, text_of(endings[i]));
    const char *at = may_be ? text_find(*text, TEXT("strace: Process ")) : NULL;
    if (!at)
        return false;
    struct text message = text_from(*text, at + strlen("strace: Process "));
    int64_t id = take_number(&message);
    /* It may be run by its path. */
    struct text before = text_between(text->data, at);
    if (!take_suffix(&before, TEXT("/usr/bin/")) && text_starts(before, TEXT("/")))
        before.size = 0;
    *text = before;
    if (id > 0 && !strace->tasks.count)
        task_new(strace, id);
    else if (id > 0)
        *map_at(&strace->announced, id) = 1;
    return true;
}

static void skip_to(struct input *input, const char *place)
{
    for (; input->at < place; input->at++)
        input->line += *input->at == '\n';
}

/* In `write(2, "42\n", 342\n) = 3`, the bytes written follow the count. They are all there, even if
 * strace cut its own copy. */
static bool take_echo(struct strace *strace, struct whole_line *whole)
{
    struct input *input = strace->input;
    struct text rest = whole->line.rest;
    strace_take_argument(&rest);
    take_while(&rest, is_blank);
    strace_take_name(&rest);
    strace->bytes.size = 0;
    strace_take_string(&rest, &strace->bytes);
    if (!take_prefix(&rest, TEXT(", ")) || !strace->bytes.size)
        return false;
    strace_take_name(&rest);
    int64_t count = 0;
    for (size_t i = 0; i < MIN(rest.size, 9) && is_digit(rest.data[i]); i++) {
        count = count * 10 + (rest.data[i] - '0');
        struct text after = text_between(rest.data + i + 1, input->end);
        struct text echo = take_bytes(&after, count);
        if (!text_starts(echo, buffer_text(&strace->bytes)) ||
            (!text_starts(after, TEXT(") ")) && !text_starts(after, TEXT(" <unfinished"))))
            continue;
        buffer_set(&whole->echo, echo);
        buffer_set(&whole->joined, text_between(whole->text.data, echo.data));
        buffer_add(&whole->joined, text_trim(take_until(&after, '\n')));
        if (after.size)
            skip_to(input, after.data);
        else
            input->at = input->end;
        return true;
    }
    return false;
}

static bool is_complete(const struct strace_line *line)
{
    struct text rest = line->rest;
    struct ending ending;
    return line->kind > LINE_RESUMED || strace_take_unfinished(&rest) ||
           strace_parse_ending(rest, &ending);
}

static bool parse_event(const struct strace *strace, struct text text, struct strace_line *line)
{
    return strace_parse_line(text, line) && (!strace->has_stamp || line->stamp == strace->stamp);
}

/* The end of a call within a line that may start with anything. */
static struct text find_end(struct text text)
{
    struct text rest = text;
    if (strace_take_unfinished(&rest))
        return text_after(text, rest.size);
    for (const char *at; (at = find_last(rest, ')')); rest.size = (size_t)(at - rest.data)) {
        struct text after = text_from(text, at + 1);
        if (take_while(&after, is_blank).size && text_starts(after, TEXT("= ")))
            return text_from(text, at);
    }
    return NO_TEXT;
}

/* Reads on to the rest of a call whose line was broken. */
static void join_rest(struct strace *strace, struct whole_line *whole, bool follows_message)
{
    struct input *input = strace->input;
    struct text text;
    struct strace_line next;
    buffer_set(&whole->joined, whole->text);
    while (input_line(input, &text)) {
        if (parse_event(strace, text, &next) && (next.pid || next.stamp || is_complete(&next))) {
            unread_line(input, text);
            return;
        }
        bool has_message = take_message(strace, &text);
        struct text end = find_end(text);
        buffer_add(&whole->joined, follows_message ? text : end);
        if (end.size || !input_allows(input, whole->joined.size))
            return;
        follows_message &= has_message;
    }
}

static bool find_event(const struct strace *strace, struct whole_line *whole)
{
    if (parse_event(strace, whole->text, &whole->line))
        return true;
    /* Output with no line end may come first. */
    const char *at =
        text_starts(whole->text, TEXT(" | ")) ? NULL : text_find(whole->text, TEXT("[pid "));
    if (!at || !parse_event(strace, text_from(whole->text, at), &whole->line))
        return false;
    whole->text = text_from(whole->text, at);
    return true;
}

/* With -z or -Z, strace may break a line off and then end it on the next, with no "resumed". */
static bool take_bare_end(struct strace *strace, struct whole_line *whole)
{
    struct text start = whole->text, ahead = input_window(strace->input), end;
    struct strace_line line;
    struct ending ending;
    if (!whole->line.is_from_file || !strace_take_unfinished(&start))
        return false;
    end = take_until(&ahead, '\n');
    if (strace_parse_line(end, &line) || !strace_parse_ending(end, &ending))
        return false;
    buffer_set(&whole->joined, start);
    if (input_line(strace->input, &end))
        buffer_add(&whole->joined, end);
    whole->text = buffer_text(&whole->joined);
    whole->is_event = strace_parse_line(whole->text, &whole->line);
    return true;
}

bool strace_read_line(struct strace *strace, struct whole_line *whole)
{
    input_need(strace->input, LOOKAHEAD);
    if (!input_line(strace->input, &whole->text))
        return false;
    whole->echo.size = 0;
    while (take_suffix(&whole->text, TEXT(" "))) /* as a copy from a terminal has */
        continue;
    bool has_message = take_message(strace, &whole->text);
    whole->is_event = find_event(strace, whole);
    if (whole->is_event && take_bare_end(strace, whole))
        return true;
    if (!whole->is_event || whole->line.is_from_file)
        return true;
    bool is_write = whole->line.kind == LINE_CALL && text_equal(whole->line.name, TEXT("write"));
    if (!is_write || !take_echo(strace, whole)) {
        if (is_complete(&whole->line))
            return true;
        join_rest(strace, whole, has_message);
    }
    whole->text = buffer_text(&whole->joined);
    whole->is_event = strace_parse_line(whole->text, &whole->line);
    return true;
}
