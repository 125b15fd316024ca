#include "formats/strace/syntax.h"

#include "base/unicode.h"
#include "base/word.h"
#include "formats/reading.h"
#include "formats/scan.h"

/* Above any pid, and any pause between two lines; below any date. */
#define SMALLEST_EPOCH INT64_C(100000000)

static bool is_stamp_character(char c)
{
    return is_decimal_character(c) || c == ':';
}

static void take_pid(struct text *rest, struct strace_line *line)
{
    struct text after = *rest;
    bool is_bracketed = take_prefix(&after, TEXT("[pid "));
    if (is_bracketed)
        take_while(&after, is_blank);
    int64_t pid = take_number(&after);
    struct text command = take_prefix(&after, TEXT("<")) ? take_until(&after, '>') : NO_TEXT;
    if (pid <= 0 || pid >= SMALLEST_EPOCH ||
        !take_prefix(&after, is_bracketed ? TEXT("] ") : TEXT(" ")))
        return;
    *line = (struct strace_line){.pid = pid, .is_from_file = !is_bracketed, .command = command};
    *rest = after;
}

static bool take_stamp(struct text *rest, struct strace_line *line)
{
    take_while(rest, is_blank);
    struct text stamp = take_while(rest, is_stamp_character);
    if (!stamp.size)
        return true;
    if (!take_prefix(rest, TEXT(" ")))
        return false;
    if (take_prefix(rest, TEXT("(+")))
        take_until(rest, ')');
    if (stamp.size > 2 && stamp.data[2] == ':') {
        line->stamp = STAMP_TIME_OF_DAY;
        return parse_time_of_day(stamp, &line->time);
    }
    if (!parse_seconds(stamp, &line->time))
        return false;
    line->stamp = line->time >= SMALLEST_EPOCH * SECOND ? STAMP_EPOCH : STAMP_RELATIVE;
    return true;
}

static bool parse_body(struct text rest, struct strace_line *line)
{
    bool is_whole;
    if (take_prefix(&rest, TEXT("--- "))) {
        line->kind = LINE_SIGNAL;
        is_whole = take_suffix(&rest, TEXT(" ---")) && text_find(rest, TEXT("SIG"));
    } else if (take_prefix(&rest, TEXT("+++ "))) {
        line->kind = LINE_EXIT;
        is_whole = take_suffix(&rest, TEXT(" +++"));
    } else {
        line->kind = take_prefix(&rest, TEXT("<... ")) ? LINE_RESUMED : LINE_CALL;
        line->name = text_starts(rest, TEXT("???")) ? take_bytes(&rest, 3)
                                                    : take_while(&rest, is_name_character);
        is_whole = line->name.size &&
                   take_prefix(&rest, line->kind == LINE_CALL ? TEXT("(") : TEXT(" resumed>"));
    }
    line->rest = rest;
    return is_whole;
}

bool strace_parse_line(struct text text, struct strace_line *line)
{
    *line = (struct strace_line){0};
    take_pid(&text, line);
    if (!take_stamp(&text, line))
        return false;
    /* The system call's number and address, and security contexts. */
    for (take_while(&text, is_blank); take_prefix(&text, TEXT("[")); take_while(&text, is_blank))
        take_until(&text, ']');
    return parse_body(text, line);
}

/* Most bytes of a call mean nothing to the functions that split it. */
static const char *skip_plain(const char *at, const char *end)
{
    static const bool is_special[256] = {['"'] = 1, ['<'] = 1, ['/'] = 1, [','] = 1, ['('] = 1,
                                         [')'] = 1, ['['] = 1, [']'] = 1, ['{'] = 1, ['}'] = 1};
    while (at < end && !is_special[(unsigned char)*at])
        at++;
    return at;
}

static const char *skip_string(const char *at, const char *end)
{
    const char *past = past_quoted(at, end);
    return past ? past : end;
}

/* What -y puts after a descriptor: </a/path>, </dev/null<char 1:3>>, <TCP:[a->b]>. */
static const char *skip_annotation(const char *at, const char *end)
{
    bool is_path = at[1] == '/';
    for (int depth = 0; at < end;) {
        depth += (*at == '<') - (*at == '>' && (is_path || at[-1] != '-'));
        at = *at == '"' && !is_path ? skip_string(at, end) : at + 1;
        if (!depth)
            break;
    }
    return at;
}

/* Past a character and the plain ones after it, or all of something that may hold any: a string,
 * say. */
static inline const char *skip_piece(const char *start, const char *at, const char *end)
{
    if (*at == '"')
        return skip_string(at, end);
    if (*at == '<' && at > start && at + 1 < end && at[1] != '<' && is_name_character(at[-1]))
        return skip_annotation(at, end);
    if (*at == '/' && at + 1 < end && at[1] == '*') {
        const char *close = text_find(text_between(at, end), TEXT("*/"));
        return close ? close + 2 : end;
    }
    return skip_plain(at + 1, end);
}

static void take_duration(struct ending *ending)
{
    struct text result = ending->result;
    const char *open = take_suffix(&result, TEXT(">")) ? find_last(result, '<') : NULL;
    int64_t duration;
    ending->duration = UNKNOWN;
    if (!open || open == result.data || open[-1] != ' ')
        return;
    struct text inside = text_from(result, open + 1);
    if (parse_seconds(inside, &duration) && duration >= 0)
        ending->duration = duration;
    else if (!text_equal(inside, TEXT("unavailable")))
        return;
    ending->result = text_between(result.data, open - 1);
}

bool strace_parse_ending(struct text rest, struct ending *ending)
{
    const char *end = rest.data + rest.size;
    for (const char *at = rest.data; at < end; at = skip_piece(rest.data, at, end)) {
        if (*at != ')')
            continue;
        struct text after = text_between(at + 1, end);
        if (!take_while(&after, is_blank).size || !take_prefix(&after, TEXT("= ")) || !after.size)
            continue;
        *ending = (struct ending){text_between(rest.data, at), text_trim(after), UNKNOWN};
        strace_take_unfinished(&ending->arguments);
        take_duration(ending);
        return true;
    }
    return false;
}

bool strace_take_unfinished(struct text *rest)
{
    const char *open = text_ends(*rest, TEXT(" ...>")) ? find_last(*rest, '<') : NULL;
    if (!open)
        return false;
    struct text mark = text_from(*rest, open + 1);
    if (!text_starts(mark, TEXT("unfinished")) && !text_starts(mark, TEXT("detached")) &&
        !text_starts(mark, TEXT("pid changed")))
        return false;
    *rest = text_between(rest->data, open);
    take_suffix(rest, TEXT(" "));
    return true;
}

struct text strace_take_argument(struct text *rest)
{
    take_while(rest, is_blank);
    const char *at = rest->data, *end = rest->data + rest->size;
    for (int64_t depth = 0; at < end && (*at != ',' || depth > 0);) {
        depth +=
            (*at == '(' || *at == '[' || *at == '{') - (*at == ')' || *at == ']' || *at == '}');
        at = skip_piece(rest->data, at, end);
    }
    struct text argument = take_bytes(rest, (size_t)(at - rest->data));
    take_bytes(rest, 1);
    return argument;
}

struct text strace_take_name(struct text *value)
{
    struct text rest = *value, name = take_while(&rest, is_name_character);
    if (!name.size || !take_prefix(&rest, TEXT("=")))
        return NO_TEXT;
    *value = rest;
    return name;
}

struct text strace_argument(struct text arguments, int index)
{
    while (index--)
        strace_take_argument(&arguments);
    struct text value = strace_take_argument(&arguments);
    strace_take_name(&value);
    return value;
}

int64_t strace_number(struct text value)
{
    if (!text_starts(value, TEXT("0x")))
        return take_number(&value);
    int64_t number = (int64_t)take_hex(&value);
    return number < 0 ? -1 : number;
}

static inline char take_escape(struct text *rest)
{
    static const char letters[] = "tnvfr";
    bool is_hex = take_prefix(rest, TEXT("x"));
    int base = is_hex ? 16 : 8, value = 0, count = 0;
    for (int digit; count < 3 - is_hex; count++, take_bytes(rest, 1)) {
        digit = hex_digit(first_character(*rest));
        if (digit < 0 || digit >= base)
            break;
        value = value * base + digit;
    }
    if (count)
        return (char)value;
    char c = first_character(take_bytes(rest, 1));
    const char *letter = c ? strchr(letters, c) : NULL;
    return (char)(letter ? '\t' + (letter - letters) : c);
}

bool strace_take_string(struct text *rest, struct buffer *bytes)
{
    if (!take_prefix(rest, TEXT("\"")))
        return false;
    /* Local copies, which no byte that is written can change, stay in registers. */
    struct text left = *rest;
    char *start = buffer_room(bytes, left.size), *to = start;
    while (left.size && *left.data != '"') {
        *to = *take_bytes(&left, 1).data;
        if (*to == '\\')
            *to = take_escape(&left);
        to++;
    }
    bytes->size += (size_t)(to - start);
    *rest = left;
    return take_prefix(rest, TEXT("\"")) && !take_prefix(rest, TEXT("..."));
}

static void add_quoted(struct buffer *out, struct text text)
{
    buffer_add_char(out, '"');
    while (text.size) {
        size_t size = 0;
        while (size < text.size && text.data[size] != '"' && text.data[size] != '\\')
            size++;
        add_printable(out, take_bytes(&text, size));
        if (text.size)
            buffer_printf(out, "\\%c", *take_bytes(&text, 1).data);
    }
    buffer_add_char(out, '"');
}

/* Most binary data shows itself so, before it is decoded. */
static bool has_bare_nul(struct text string)
{
    for (take_until(&string, '\\'); string.size > 1; take_until(&string, '\\'))
        if (*take_bytes(&string, 1).data == '0' && !is_digit(*string.data))
            return true;
    return false;
}

void strace_add_readable(struct buffer *out, struct text value, struct buffer *scratch)
{
    const char *end = value.data + value.size;
    for (const char *at = value.data, *next; at < end; at = next) {
        next = skip_piece(value.data, at, end);
        struct text piece = text_between(at, next), rest = piece;
        scratch->size = 0;
        bool is_text = !has_bare_nul(piece) && strace_take_string(&rest, scratch) &&
                       scratch->size && !memchr(scratch->data, 0, scratch->size) &&
                       utf8_is_valid(buffer_text(scratch));
        if (is_text)
            add_quoted(out, buffer_text(scratch));
        else
            buffer_add(out, piece);
    }
}

bool strace_has_flag(struct text flags, const char *name, uint64_t bit)
{
    if (text_find(flags, text_of(name)))
        return true;
    return is_digit(first_character(flags)) && take_hex(&flags) & bit;
}

bool strace_is_constant(struct text argument, const char *name, uint64_t number)
{
    return is_digit(first_character(argument)) ? take_hex(&argument) == number
                                               : text_equal(argument, text_of(name));
}
