/* How grave a line is. */
#include "formats/log/reader.h"
#include "formats/log/stamp.h"

enum {
    SEARCHED_BYTES = 120,
    LONGEST_WORD = 13
};

static enum level level_of_word(struct text word)
{
#define WORD(text, level)                     \
    {                                         \
        text, sizeof(text) - 1, LEVEL_##level \
    }
    static const struct {
        char text[LONGEST_WORD + 1];
        unsigned char size, level;
    } words[] = {
        WORD("info", INFO),        WORD("debug", DEBUG),        WORD("error", ERROR),
        WORD("warn", WARNING),     WORD("warning", WARNING),    WORD("notice", INFO),
        WORD("trace", DEBUG),      WORD("fatal", ERROR),        WORD("critical", ERROR),
        WORD("crit", ERROR),       WORD("severe", ERROR),       WORD("panic", ERROR),
        WORD("alert", ERROR),      WORD("emerg", ERROR),        WORD("emergency", ERROR),
        WORD("err", ERROR),        WORD("fail", ERROR),         WORD("ftl", ERROR),
        WORD("erro", ERROR),       WORD("wrn", WARNING),        WORD("inf", INFO),
        WORD("information", INFO), WORD("informational", INFO), WORD("log", INFO),
        WORD("note", INFO),        WORD("config", INFO),        WORD("dbg", DEBUG),
        WORD("dbug", DEBUG),       WORD("verbose", DEBUG),      WORD("fine", DEBUG),
        WORD("finer", DEBUG),      WORD("finest", DEBUG),
    };
#undef WORD
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i].size == word.size && words[i].text[0] == (word.data[0] | 0x20) &&
            !strncasecmp(words[i].text, word.data, word.size))
            return words[i].level;
    return LEVEL_NONE;
}

static enum level level_of_letter(char c)
{
    return c == 'E' || c == 'F' ? LEVEL_ERROR
           : c == 'W'           ? LEVEL_WARNING
           : c == 'I'           ? LEVEL_INFO
           : c == 'D'           ? LEVEL_DEBUG
                                : LEVEL_NONE;
}

static enum level level_from(int64_t number, int info, int warning, int error)
{
    return number >= error     ? LEVEL_ERROR
           : number >= warning ? LEVEL_WARNING
           : number >= info    ? LEVEL_INFO
                               : LEVEL_DEBUG;
}

/* syslog's counts down. */
static enum level level_of_priority(int64_t priority)
{
    return level_from(-priority, -6, -4, -3);
}

enum level log_level_named(struct text key, struct text value)
{
    int64_t number;
    if (!parse_integer(value, &number))
        return value.size == 1 ? level_of_letter(*value.data) : level_of_word(value);
    if (text_equal(key, TEXT("levelno"))) /* Python */
        return level_from(number, 20, 30, 40);
    if (text_ends(key, TEXT("umber"))) /* OpenTelemetry's severityNumber */
        return level_from(number, 9, 13, 17);
    if (number >= 0 && number < 8)
        return level_of_priority(number);
    /* pino and bunyan, or Monolog */
    return number < 100 ? level_from(number, 30, 40, 50) : level_from(number, 200, 300, 400);
}

/* A word of a message is no level: that is in capitals, in brackets, after "level=", or alone
 * between other fields. */
static bool stands_out(struct text before, struct text word, char next)
{
    char last = (char)(before.size ? before.data[before.size - 1] : ' ');
    if (last == '/' || next == '/' || next == '=' || (next == '.' && word.data[0] >= 'a'))
        return false;
    if (word.data[1] <= 'Z' || next == ']' || next == '>' || next == '\033' ||
        (next == '\t' && last == '\t'))
        return true;
    struct text lead = text_trim(before);
    if (*word.data <= 'Z' && lead.size && last == ' ' &&
        (is_digit(lead.data[lead.size - 1]) || text_ends(lead, TEXT("[")) ||
         text_ends(lead, TEXT("|"))))
        return true;
    take_suffix(&before, TEXT("\""));
    return text_ends(before, TEXT("level=")) || text_ends(before, TEXT("lvl=")) ||
           (next == ':' && last == ' ' && !text_equal(word, TEXT("config")) &&
            !text_equal(word, TEXT("log")));
}

enum level log_find_level(struct text line)
{
    struct text rest = line;
    if (line.size > 5 && is_digit(line.data[1]) && is_digit(line.data[4]) &&
        level_of_letter(line.data[0]))
        return level_of_letter(line.data[0]); /* glog */
    struct text priority = line;
    int number = take_character(&priority, '<') ? take_digits(&priority, 1, 3) : -1;
    if (number >= 0 && take_character(&priority, '>'))
        return level_of_priority(number % 8);
    for (rest.size = MIN(rest.size, SEARCHED_BYTES); rest.size;) {
        if (*rest.data == '\033') {
            take_until(&rest, 'm');
            continue;
        }
        struct text word = take_while(&rest, is_name_character);
        enum level level =
            word.size >= 3 && !is_digit(*word.data) ? level_of_word(word) : LEVEL_NONE;
        if (level && stands_out(text_between(line.data, word.data), word, first_character(rest)))
            return level;
        take_bytes(&rest, !word.size);
    }
    return LEVEL_NONE;
}
