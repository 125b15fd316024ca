/* A line of a structured log. */
#include "base/json.h"
#include "formats/log/reader.h"

#include <stdio.h>

enum role {
    ROLE_TIME,
    ROLE_LEVEL,
    ROLE_MESSAGE,
    ROLE_THREAD,
    ROLE_NONE
};

static enum role role_of(struct text key)
{
    static const char *const keys[] = {
        [ROLE_TIME] =
            (" time timestamp ts @timestamp @t t asctime created date datetime eventTime "
             "timeUnixNano time_unix_nano timeMillis __REALTIME_TIMESTAMP Timestamp Time "),
        [ROLE_LEVEL] = " level severity levelname lvl @l log.level severityText Level LogLevel ",
        [ROLE_MESSAGE] = " message msg event text body @m @mt log MESSAGE Message ",
        [ROLE_THREAD] =
            " tid thread thread_id threadId threadName thread_name pid process TID _PID ",
    };
    char word[32];
    if (key.size + 3 > sizeof word)
        return ROLE_NONE;
    snprintf(word, sizeof word, " %.*s ", TEXT_ARGS(key));
    enum role role = ROLE_TIME;
    while (role < ROLE_NONE && !strstr(keys[role], word))
        role++;
    return role;
}

static bool is_complaint(struct text level)
{
    int64_t number;
    if (parse_integer(level, &number))
        return number >= 40; /* pino and bunyan's warnings, and Python's errors */
    return level.size && strchr("wefc", level.data[0] | 0x20) &&
           !text_starts(level, TEXT("FINE")) && !text_starts(level, TEXT("CONFIG"));
}

bool log_read_json(struct log *log, struct text line, struct log_time *time)
{
    struct text parts[ROLE_THREAD] = {0};
    struct buffer others = {0};
    struct json json = json_over(line);
    bool has_thread = false;
    json_open(&json, '{');
    for (struct text key; json_next_key(&json, &key);) {
        struct text value = json_take(&json), plain = json_unquote(value, &log->scratch);
        enum role role = role_of(key);
        if (role == ROLE_THREAD && !has_thread)
            has_thread = log_consider_label(log, plain);
        if (role < ROLE_THREAD && !parts[role].size &&
            (role != ROLE_TIME || log_number_time(plain, time) ||
             log_find_time(&log->calendar, plain, time)))
            parts[role] = value;
        else
            buffer_printf(&others, " %.*s=%.*s", TEXT_ARGS(key),
                          TEXT_ARGS(text_find(plain, TEXT(" ")) && !text_find(plain, TEXT("\n"))
                                        ? value
                                        : plain));
    }
    size_t start = log->text.size;
    struct text level = json_unquote(parts[ROLE_LEVEL], &log->scratch);
    log->is_complaint = is_complaint(level);
    buffer_add(&log->text, level);
    buffer_add(&log->text, level.size && parts[ROLE_MESSAGE].size ? TEXT(" ") : NO_TEXT);
    struct text message = json_unquote(parts[ROLE_MESSAGE], &log->scratch);
    take_suffix(&message, TEXT("\n"));
    buffer_add(&log->text, message);
    buffer_add(&log->text, text_after(buffer_text(&others), log->text.size == start));
    buffer_free(&others);
    return parts[ROLE_TIME].size;
}
