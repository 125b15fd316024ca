/* A line of a structured log. */
#include "base/json.h"
#include "formats/log/reader.h"

#include <stdio.h>
#include <time.h>

enum {
    DEEPEST = 3,
    MOST_KEYS = 1 << 12 /* whose roles are remembered */
};

enum role {
    ROLE_TIME = 1,
    ROLE_LEVEL,
    ROLE_MESSAGE,
    ROLE_THREAD,
    ROLE_OTHER_TIME, /* such as started_at, which serves if there is no better */
    ROLE_NONE
};

struct member {
    struct text key, value;
};

/* The best member so far for each of the first roles. */
struct choice {
    struct log *log;
    struct log_entry *entry;
    struct text values[ROLE_THREAD];
    int worth[ROLE_THREAD];
    bool has_thread;
};

static enum role look_up_role(struct text key)
{
    static const char *const keys[] = {
        [ROLE_TIME] =
            (" time timestamp ts @timestamp @t t asctime created date datetime eventTime instant "
             "timeUnixNano time_unix_nano timeMillis __REALTIME_TIMESTAMP time_local "
             "time_iso8601 "),
        [ROLE_LEVEL] = (" level severity levelname level_name lvl @l @level log.level severityText "
                        "severity_text "
                        "LogLevel log_level error_severity PRIORITY levelno severityNumber "
                        "severity_number s "),
        [ROLE_MESSAGE] = " message msg event text body @m @mt @message log short_message ",
        [ROLE_THREAD] = " tid thread thread_id threadId threadName thread_name pid process _PID ",
    };
    static const char *const endings[] = {"_at ",  "edAt ", "time ", "stamp ",
                                          "date ", "_ts ",  "UTC "};
    char word[48];
    if (key.size + 3 > sizeof word)
        return ROLE_NONE;
    snprintf(word, sizeof word, " %.*s ", TEXT_ARGS(key));
    /* An application's own "priority" is no level. */
    for (enum role role = ROLE_TIME; role <= ROLE_THREAD; role++)
        if (strcasestr(keys[role], word) && strcmp(word, " priority "))
            return role;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strcasestr(word, endings[i]))
            return ROLE_OTHER_TIME;
    return ROLE_NONE;
}

static enum role role_of(struct log *log, struct text key)
{
    if (log->roles.count > MOST_KEYS)
        map_clear(&log->roles);
    int64_t *role = map_at(&log->roles, text_hash(key));
    if (!*role)
        *role = look_up_role(key);
    return (enum role) * role;
}

static bool parse_plain_time(struct log *log, struct text value, struct log_time *time)
{
    struct text plain = json_unquote(value, &log->scratch);
    bool found = (is_digit(first_character(plain)) && log_number_time(plain, time)) ||
                 log_find_time(&log->calendar, plain, time);
    if (found && plain.data == log->scratch.data) /* which does not last */
        time->zone = value;
    return found;
}

/* An object has seconds and nanoseconds, or the time in some member, as in {"$date": ...}. */
static bool parse_time(struct log *log, struct text value, struct log_time *time)
{
    if (!json_is(value, '{'))
        return !json_is(value, '[') && parse_plain_time(log, value, time);
    bool found = false;
    int64_t ns = UNKNOWN;
    struct json json = json_over(value);
    json_open(&json, '{');
    for (struct text key; json_next_key(&json, &key);) {
        struct text inner = json_take(&json);
        if (text_starts(key, TEXT("nano")) || text_equal(key, TEXT("nsec")))
            ns = json_integer(inner, UNKNOWN);
        else if (!found)
            found = parse_plain_time(log, inner, time) && time->clock == CLOCK_KIND_EPOCH;
    }
    if (found && ns >= 0 && ns < SECOND && time->step == SECOND) {
        time->time += ns;
        time->step = 1;
    }
    return found;
}

static bool choose(struct choice *choice, enum role role, int worth, struct text value)
{
    if (worth <= choice->worth[role])
        return false;
    choice->worth[role] = worth;
    choice->values[role] = value;
    return true;
}

/* A date is worth more than a bare number, which may be a duration; then a usual name counts, and
 * then being near the top. */
static void consider_time(struct choice *choice, struct text value, bool is_usual, int height)
{
    struct log_time time;
    int worth = height + is_usual * DEEPEST;
    if (worth + 2 * DEEPEST <= choice->worth[ROLE_TIME] || !parse_time(choice->log, value, &time))
        return;
    bool has_date = time.clock == CLOCK_KIND_EPOCH;
    if ((has_date || (is_usual && height == DEEPEST)) &&
        choose(choice, ROLE_TIME, worth + has_date * 2 * DEEPEST, value))
        choice->entry->time = time;
}

static void consider_level(struct choice *choice, struct member member, int height)
{
    struct text value =
        json_is(member.value, '{') ? json_field(member.value, "name") : member.value;
    struct text plain = json_unquote(value, &choice->log->scratch);
    enum level level = log_level_named(member.key, plain);
    bool is_word = !is_digit(first_character(plain));
    /* MongoDB's "s" has a letter; anyone else's is something else. */
    if (!plain.size || (member.key.size == 1 && !(is_word && level)))
        return;
    if (choose(choice, ROLE_LEVEL, height + (level ? (1 + is_word) * DEEPEST : 0), value))
        choice->entry->level = level;
}

static void consider_members(struct choice *choice, struct json *json, int height)
{
    struct log *log = choice->log;
    json_open(json, '{');
    for (struct member member; json_next_key(json, &member.key);) {
        member.value = json_take(json);
        enum role role = role_of(log, member.key);
        if (height == DEEPEST)
            *ARRAY_ADD(log->members) = member;
        if ((role == ROLE_TIME || role == ROLE_OTHER_TIME) && !log->options->time_member) {
            consider_time(choice, member.value, role == ROLE_TIME, height);
        } else if (role == ROLE_LEVEL) {
            consider_level(choice, member, height);
        } else if (json_is(member.value, '{')) {
            struct json inner = json_over(member.value);
            if (height > 1)
                consider_members(choice, &inner, height - 1);
        } else if (role == ROLE_MESSAGE) {
            choose(choice, role, height, member.value);
        } else if (role == ROLE_THREAD && !choice->has_thread && log->survey) {
            choice->has_thread = log_consider_label(log, json_unquote(member.value, &log->scratch));
        }
    }
}

/* A key may hold dots itself. */
static struct text member_at(struct text object, struct text path)
{
    while (json_is(object, '{')) {
        struct text whole = json_member(object, path);
        if (whole.size)
            return whole;
        object = json_member(object, take_until(&path, '.'));
    }
    return NO_TEXT;
}

bool log_parse_json(struct log *log, struct text line, struct log_entry *entry)
{
    struct choice choice = {.log = log, .entry = entry};
    struct json json = json_over(line);
    log->members.count = 0;
    consider_members(&choice, &json, DEEPEST);
    if (json.status || json_peek(&json))
        return false;
    if (log->options->time_member) {
        struct text value = member_at(line, text_of(log->options->time_member));
        if (value.size && parse_time(log, value, &entry->time))
            choice.values[ROLE_TIME] = value;
    }
    entry->has_time = choice.values[ROLE_TIME].size;
    entry->time_value = choice.values[ROLE_TIME];
    entry->level_value = choice.values[ROLE_LEVEL];
    entry->message = choice.values[ROLE_MESSAGE];
    /* Docker wraps each line of text. */
    if (!entry->level_value.size && json_is(entry->message, '"'))
        entry->level = log_find_level(json_unquote(entry->message, &log->scratch));
    return true;
}

/* The journal gives a message that has control codes as a list of its bytes. */
static struct text message_text(struct text value, struct buffer *scratch)
{
    struct text element;
    if (!json_is(value, '['))
        return json_unquote(value, scratch);
    scratch->size = 0;
    for (struct json list = json_list(value); json_list_next(&list, &element);) {
        int64_t byte = json_integer(element, -1);
        if (byte < 0 || byte > UINT8_MAX)
            return value;
        buffer_add_char(scratch, (char)byte);
    }
    return buffer_text(scratch);
}

/* With no trace to give them a meaning, times are wanted as a text log has them. */
static void add_date(struct buffer *text, int64_t time)
{
    enum {
        ROOM = 32
    };
    struct tm date = {0};
    localtime_r(&(time_t){time / SECOND}, &date);
    text->size += strftime(buffer_room(text, ROOM), ROOM, "%F %T", &date);
    buffer_printf(text, ".%03d ", (int)(time % SECOND / MILLISECOND));
}

void log_add_json(struct log *log, const struct log_entry *entry)
{
    struct buffer *text = &log->text;
    if (!log->survey && entry->has_time && entry->time.clock == CLOCK_KIND_EPOCH)
        add_date(text, entry->time.time);
    size_t start = text->size;
    struct text level = json_unquote(entry->level_value, &log->scratch);
    buffer_add(text, is_digit(first_character(level)) ? level_name(entry->level) : level);
    buffer_repeat(text, ' ', level.size && entry->message.size);
    struct text message = message_text(entry->message, &log->scratch);
    take_suffix(&message, TEXT("\n"));
    buffer_add(text, message);
    for (size_t i = 0; i < log->members.count; i++) {
        struct text value = log->members.items[i].value;
        if (value.data == entry->time_value.data || value.data == entry->level_value.data ||
            value.data == entry->message.data)
            continue;
        struct text plain = json_unquote(value, &log->scratch);
        if (text->size > start)
            buffer_add_char(text, ' ');
        buffer_add(text, log->members.items[i].key);
        buffer_add_char(text, '=');
        buffer_add(text, find_last(plain, ' ') && !find_last(plain, '\n') ? value : plain);
    }
}
