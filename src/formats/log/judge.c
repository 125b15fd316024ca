/* What a line is, and what the first lines say about a file. */
#include "formats/log/reader.h"
#include "probes/abi/logs.h"

enum {
    LINES_JUDGED = 200
};

/* Colours may part the date from the time. */
static struct text without_colours(struct log *log, struct text line)
{
    if (!line.size || !memchr(line.data, '\033', line.size))
        return line;
    buffer_set(&log->scratch, line);
    log->scratch.size = drop_colours(log->scratch.data, line.size, &(bool){false});
    return buffer_text(&log->scratch);
}

struct log_entry log_parse_line(struct log *log, struct text line)
{
    struct log_entry entry = {0};
    if (first_character(line) == '{' && (entry.is_json = log_parse_json(log, line, &entry)))
        return entry;
    entry = (struct log_entry){0};
    entry.has_time = !is_blank(first_character(line)) &&
                     log_find_time(&log->calendar, without_colours(log, line), &entry.time);
    return entry;
}

/* A table may start with numbers too, and a JSON document may have a date in it. */
static bool is_telling(struct text line, const struct log_entry *entry, bool is_only_line)
{
    if (entry->is_json)
        return entry->message.size || entry->level ||
               (!is_only_line && entry->time.clock != CLOCK_KIND_OWN);
    if (*line.data == '{' || text_starts(line, TEXT("[{")) || text_starts(line, TEXT("[\"")))
        return false;
    return entry->time.clock != CLOCK_KIND_OWN || *line.data == '[' || log_find_level(line);
}

bool log_judge_head(struct log *log, struct text head)
{
    static const enum clock_kind clocks[] = {CLOCK_KIND_EPOCH, CLOCK_KIND_TIME_OF_DAY,
                                             CLOCK_KIND_OWN};
    int counts[COUNT_OF(clocks)] = {0}, judged = 0, telling = 0, leading = 0, most = 0;
    bool is_text = log_may_be_text(head.data, head.size), wants_order = false;
    while (head.size && (judged < LINES_JUDGED || (wants_order && !log->calendar.order))) {
        struct text line = take_until(&head, '\n');
        if (!text_trim(line).size || is_blank(*line.data))
            continue;
        struct log_entry entry = log_parse_line(log, line);
        judged++;
        if (!entry.has_time)
            continue;
        wants_order |= entry.time.doubts & DOUBT_ORDER;
        bool tells = is_telling(line, &entry, judged == 1 && !text_trim(head).size);
        telling += tells;
        leading += tells && (entry.is_json || is_digit(*line.data) || *line.data == '[' ||
                             log_find_level(line));
        for (size_t i = 0; i < COUNT_OF(clocks); i++)
            counts[i] += entry.time.clock == clocks[i];
    }
    log->clock = CLOCK_KIND_ORDER;
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        log->clock = counts[i] > most ? clocks[i] : log->clock;
        most = MAX(most, counts[i]);
    }
    /* Programs print many lines with no time among those that have one; but a list of changes
     * also has a "Date:" now and then. */
    return is_text && telling &&
           (telling * 2 >= judged || (leading && telling * 3 >= judged) ||
            (leading >= 3 && leading * 20 >= judged));
}
