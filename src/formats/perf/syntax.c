#include "formats/perf/syntax.h"

#include "base/memory.h"
#include "formats/reading.h"
#include "formats/scan.h"

/* Where fields are left out, only their padding tells one number from another. */
enum {
    PERIOD_COLUMNS = 10,
    ADDRESS_COLUMNS = 16,
    LONGEST_COMMAND = 128
};

/* With the blanks before it. */
static size_t first_word_columns(struct text text)
{
    struct text rest = text;
    take_word(&rest);
    return text.size - rest.size;
}

bool perf_starts_with_address(struct text text)
{
    struct text rest = text, word = take_word(&rest);
    if (!word.size || word.size > ADDRESS_COLUMNS || first_word_columns(text) <= ADDRESS_COLUMNS ||
        !is_blank(text.data[0]))
        return false;
    take_hex(&word);
    return !word.size;
}

static bool is_id(struct text word)
{
    take_prefix(&word, TEXT("-"));
    return take_number(&word) >= 0 && !word.size;
}

static void take_ids(struct text *rest, struct heading *heading)
{
    struct text after = *rest, word = take_word(&after), first = take_until(&word, '/');
    if (!is_id(first) || (word.size && !is_id(word)) || perf_starts_with_address(*rest))
        return;
    /* An id is never padded so wide; but simpleperf pads nothing, and has a time next. */
    struct text next = after;
    if (!word.size && first_word_columns(*rest) >= PERIOD_COLUMNS &&
        !text_find(take_word(&next), TEXT(".")) && !text_starts(text_trim(after), TEXT("[")))
        return;
    heading->pid = word.size ? first : NO_TEXT;
    heading->tid = word.size ? word : first;
    *rest = after;
}

static void take_cpu(struct text *rest, struct heading *heading)
{
    struct text after = *rest, word = take_word(&after);
    if (take_prefix(&word, TEXT("[")) && take_suffix(&word, TEXT("]")) && is_id(word)) {
        heading->cpu = word;
        *rest = after;
    }
}

static bool is_mode(char c)
{
    return c == 'K' || c == 'U' || c == 'H' || c == 'G' || c == 'g' || c == 'M' || c == 'E' ||
           c == 'S' || c == 'p';
}

/* -F +misc, and the date and time of day of -F +tod. */
static void take_mode_and_date(struct text *rest)
{
    struct text after = *rest, word = take_word(&after);
    if (word.size <= 3 && take_while(&word, is_mode).size && !word.size &&
        text_starts(after, TEXT("  ")))
        *rest = after;
    after = *rest;
    word = take_word(&after);
    if (word.size == strlen("2026-12-31") && word.data[4] == '-' && word.data[7] == '-' &&
        find_last(take_word(&after), ':'))
        *rest = after;
}

static void take_time(struct text *rest, struct heading *heading)
{
    struct text after = *rest, word = take_word(&after);
    heading->has_time = take_suffix(&word, TEXT(":")) && find_last(word, '.') &&
                        parse_seconds(word, &heading->time);
    heading->stamp = word;
    if (heading->has_time)
        *rest = after;
}

static void take_period(struct text *rest, struct heading *heading)
{
    struct text after = *rest, word = take_word(&after), ahead = after, next = take_word(&ahead);
    bool is_padded = first_word_columns(*rest) >= PERIOD_COLUMNS;
    bool is_period = heading->has_time ? !next.size || text_ends(next, TEXT(":")) ||
                                             perf_starts_with_address(after)
                                       : is_padded;
    if (is_period && is_id(word) && word.data[0] != '-' && !perf_starts_with_address(*rest)) {
        heading->period = take_number(&word);
        *rest = after;
    }
}

static void take_event(struct text *rest, struct heading *heading)
{
    struct text after = *rest, word = take_word(&after);
    if (text_starts(word, TEXT("PERF_RECORD_")) || take_suffix(&word, TEXT(":"))) {
        heading->event = word;
        *rest = after;
    }
}

static bool has_time(const struct heading *heading)
{
    return heading->has_time;
}

static bool has_nothing_unknown(const struct heading *heading)
{
    return !text_trim(heading->rest).size || perf_starts_with_address(heading->rest);
}

static bool has_id_and_event(const struct heading *heading)
{
    return heading->tid.size && heading->event.size;
}

/* The command may hold spaces and numbers, so it is taken to end at each word in turn. */
static bool parse_so_that(bool (*fits)(const struct heading *), struct text line,
                          struct heading *heading)
{
    struct text fields = line;
    /* Most lines start with a command, and a word that starts past the hex digits is no field. */
    struct text word = take_word(&fields);
    if (word.size <= 3 || *word.data < 'g' || *word.data > 'z' || text_ends(word, TEXT(":")))
        fields = line;
    while (line.size - fields.size < LONGEST_COMMAND) {
        *heading = (struct heading){
            .command = text_trim((struct text){line.data, line.size - fields.size}),
            .rest = fields,
            .period = UNKNOWN};
        take_ids(&heading->rest, heading);
        take_cpu(&heading->rest, heading);
        take_mode_and_date(&heading->rest);
        take_time(&heading->rest, heading);
        take_period(&heading->rest, heading);
        take_event(&heading->rest, heading);
        if (fits(heading))
            return true;
        if (!take_word(&fields).size)
            break;
    }
    return false;
}

bool perf_parse_heading(struct text line, bool needs_time, struct heading *heading)
{
    return parse_so_that(has_time, line, heading) ||
           (!needs_time && (parse_so_that(has_id_and_event, line, heading) ||
                            parse_so_that(has_nothing_unknown, line, heading)));
}

static bool is_page_size(struct text word)
{
    return text_equal(word, TEXT("N/A")) ||
           (take_number(&word) > 0 && word.size == 1 && strchr("BKMG", *word.data));
}

struct text perf_without_last_fields(struct text text)
{
    /* Registers, instructions, their rate, and branches. */
    static const char *const marks[] = {" ABI:", " ilen: ", " insn: ", "\t IPC: ", " 0x"};
    for (size_t i = 0; !text_ends(text, TEXT(")")) && i < COUNT_OF(marks); i++) {
        const char *mark = text_find(text, text_of(marks[i]));
        if (mark && (marks[i][1] != '0' || text_find(text_from(text, mark), TEXT("/0x"))))
            text = text_between(text.data, mark);
    }
    /* Page sizes, and before them a physical address, which is padded. */
    for (const char *blank; (blank = find_last(text, ' ')); text = text_between(text.data, blank)) {
        struct text word = text_from(text, blank + 1), digits = word;
        take_hex(&digits);
        bool is_address = !digits.size && blank > text.data && blank[-1] == ' ';
        if (word.size && !is_address && !is_page_size(word))
            break;
    }
    return text;
}

struct text perf_own_frame(struct text rest)
{
    struct text frame = rest = perf_without_last_fields(rest);
    /* The data's address and source, weights and a tracepoint's fields come first. */
    for (; rest.size; take_word(&rest))
        if (perf_starts_with_address(rest))
            frame = rest;
    return frame;
}

bool perf_parse_frame(struct text line, struct text *symbol, struct text *module)
{
    struct text address = take_word(&line), rest = text_trim(line);
    size_t open = rest.size;
    *module = NO_TEXT;
    for (int64_t depth = 0; text_ends(rest, TEXT(")")) && open--;) {
        depth += (rest.data[open] == ')') - (rest.data[open] == '(');
        if (depth)
            continue;
        if (!open || is_blank(rest.data[open - 1])) {
            *module = text_between(rest.data + open + 1, rest.data + rest.size - 1);
            rest = text_trim((struct text){rest.data, open});
        }
        break;
    }
    const char *plus = find_last(rest, '+');
    *symbol = plus && text_starts(text_from(rest, plus), TEXT("+0x"))
                  ? text_between(rest.data, plus)
                  : rest;
    bool has_address = address.size;
    take_hex(&address);
    return has_address && !address.size;
}
