/* The table of strace -c: totals with no timeline. */
#include "formats/strace/reader.h"

enum {
    MOST_COLUMNS = 12
};

bool strace_is_summary(struct text line, struct summary_columns *columns)
{
    *columns = (struct summary_columns){-1, -1, -1, -1, 0};
    for (struct text word; (word = take_word(&line)).size; columns->count++) {
        if (text_equal(word, TEXT("syscall")))
            columns->name = columns->count;
        else if (text_equal(word, TEXT("calls")))
            columns->calls = columns->count;
        else if (text_equal(word, TEXT("wall-total")) ||
                 (text_equal(word, TEXT("seconds")) && columns->seconds < 0))
            columns->seconds = columns->count;
        else if (text_equal(word, TEXT("errors")))
            columns->errors = columns->count;
        else if (!text_starts(word, TEXT("wall-")) && !text_equal(word, TEXT("seconds")) &&
                 !(text_equal(word, TEXT("%")) && text_equal(take_word(&line), TEXT("time"))) &&
                 !text_equal(word, TEXT("usecs/call")) && !text_equal(word, TEXT("shortest")) &&
                 !text_equal(word, TEXT("longest")))
            return false;
    }
    return columns->name >= 0 && columns->count > 1 && columns->count <= MOST_COLUMNS;
}

/* The table follows the locale, which may have a decimal comma. */
static struct text with_point(struct text number, char *room, size_t size)
{
    const char *comma = find_last(number, ',');
    if (!comma || number.size > size)
        return number;
    memcpy(room, number.data, number.size);
    room[comma - number.data] = '.';
    return (struct text){room, number.size};
}

void strace_read_summary_row(struct trace *trace, const struct summary_columns *columns,
                             struct text row)
{
    struct text words[MOST_COLUMNS + 1] = {0};
    int count = 0;
    while (count <= MOST_COLUMNS && (words[count] = take_word(&row)).size)
        count++;
    /* No errors are a blank. */
    if (count == columns->count - 1 && columns->errors >= 0)
        for (int i = count++; i > columns->errors; i--)
            words[i] = words[i - 1];
    struct text name = words[columns->name];
    struct details amounts = {0};
    int64_t time = 0, calls = UNKNOWN;
    char seconds[32];
    if (columns->seconds >= 0)
        words[columns->seconds] = with_point(words[columns->seconds], seconds, sizeof seconds);
    if (count != columns->count || !is_name_character(first_character(name)) ||
        text_equal(name, TEXT("total")) || text_equal(name, TEXT("syscall")) ||
        (columns->calls >= 0 && !parse_integer(words[columns->calls], &calls)) ||
        (columns->seconds >= 0 && !parse_seconds(words[columns->seconds], &time)))
        return;
    if (columns->seconds >= 0)
        details_measure(&amounts, MEASURE_WALL, time);
    trace_total(trace, trace_thread(trace, NO_TEXT, NO_TEXT), 0,
                trace_function(trace, name, NO_TEXT, 0), calls, &amounts);
}
