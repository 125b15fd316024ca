#include "probes/abi/logs.h"

#include "probes/abi/filter.h"

#include <unistd.h>

enum {
    JUDGED_MOST = 4096, /* bytes of one write */
    BYTES_PER_STRAY = 64,
    HEADER_SIZE = 8,
};

static const char *first_pattern(const struct raw_control *control, const struct raw_rule *rule)
{
    return rule->fields ? (const char *)control + rule->fields : "";
}

static const char *next_pattern(const char *pattern)
{
    return pattern + strlen(pattern) + 1;
}

/* Most patterns fail at their last letter, which is quicker to see. */
static bool file_matches(const char *pattern, const char *path, const char *name)
{
    if (!*pattern || !*name)
        return false;
    char last = strchr(pattern, '\0')[-1];
    if (last != '*' && last != '?' && last != strchr(name, '\0')[-1])
        return false;
    return strchr(pattern, '/') ? path_matches(pattern, path) : glob_matches(pattern, name);
}

static bool is_named_as_log(struct raw_control *control, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    bool is_log = false;
    for (struct raw_rule *rule = raw_rules(control);
         rule < raw_rules(control) + control->rule_count; rule++) {
        const char *pattern = rule->kinds == RULE_LOGS ? first_pattern(control, rule) : "";
        for (; *pattern; pattern = next_pattern(pattern)) {
            bool excludes = *pattern == '!';
            /* One that has yet to match is tried even where it would change nothing. */
            if ((excludes != is_log && (excludes || rule->matched)) ||
                !file_matches(pattern + excludes, path, name))
                continue;
            is_log = !excludes;
            rule->matched = 1;
        }
    }
    return is_log;
}

static bool is_listed(struct raw_control *control, unsigned kind, const char *text)
{
    for (uint32_t i = 0; i < control->rule_count; i++) {
        const struct raw_rule *rule = &raw_rules(control)[i];
        const char *pattern = rule->kinds == kind ? first_pattern(control, rule) : "";
        for (; *pattern; pattern = next_pattern(pattern))
            if (glob_matches(pattern, text))
                return true;
    }
    return false;
}

uint64_t log_hash(struct text text)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < text.size; i++)
        hash = (hash ^ (unsigned char)text.data[i]) * 0x100000001b3U;
    return hash | 1;
}

/* A path keeps its stream, so a log that is rotated or opened again goes on where it was. */
static uint32_t find_stream(struct pool *pool, uint32_t owner, const char *path, bool may_add)
{
    struct raw_control *control = pool->control;
    uint64_t hash = log_hash(text_of(path));
    for (uint32_t tries = 0; tries < RAW_LOGS; tries++) {
        uint32_t index = (uint32_t)((hash >> 32) + tries) % RAW_LOGS;
        uint64_t found = control->logs[index].hash;
        if (!found && !may_add)
            return 0;
        if (!found && atomic_compare_exchange_strong(&control->logs[index].hash, &found, hash)) {
            pool_note(pool, owner, (struct raw_note){.kind = NOTE_LOG, .id = RAW_FIRST_LOG + index},
                      path, NULL);
            found = hash;
        }
        if (found == hash)
            return RAW_FIRST_LOG + index;
    }
    if (may_add)
        pool_note(pool, owner, (struct raw_note){.kind = NOTE_NOTICE},
                  "logs not recorded, since there were too many", path);
    return 0;
}

uint32_t log_stream(struct pool *pool, uint32_t owner, const struct log_file *file)
{
    struct raw_control *control = pool->control;
    if (!is_named_as_log(control, file->path))
        return 0;
    bool is_filter = is_listed(control, RULE_FILTERS, file->program);
    if (file->descriptor > STDERR_FILENO &&
        (is_filter || is_listed(control, RULE_COPIERS, file->program)))
        return 0;
    bool may_add = !is_filter || file->descriptor == STDERR_FILENO || file->appends;
    uint32_t stream = find_stream(pool, owner, file->path, may_add);
    return log_is_data(control, stream) ? 0 : stream;
}

uint32_t log_captured_stream(struct pool *pool, uint32_t owner)
{
    uint32_t stream = find_stream(pool, owner, "captured", true);
    if (stream)
        pool->control->logs[stream - RAW_FIRST_LOG].content = CONTENT_LINES;
    return stream;
}

bool log_ignores_line(struct raw_control *control, const char *line)
{
    return is_listed(control, RULE_NOT_SYSLOG, line);
}

bool log_takes_copies(const struct raw_control *control, uint32_t stream)
{
    return stream < RAW_FIRST_LOG || control->logs[stream - RAW_FIRST_LOG].content == CONTENT_LINES;
}

void log_trim_path(char *path, const struct stat *status)
{
    const struct text mark = TEXT(" (deleted)");
    if (!status->st_nlink && text_ends(text_of(path), mark))
        path[strlen(path) - mark.size] = '\0';
}

/* Bytes above ASCII are text in some encoding. Random ones give themselves away all the same, since
 * a tenth of them are such control codes. */
static size_t count_strays(const char *bytes, size_t size)
{
    const uint32_t usual = 1U << '\a' | 1U << '\b' | 1U << '\t' | 1U << '\n' | 1U << '\v' |
                           1U << '\f' | 1U << '\r' | 1U << '\016' | 1U << '\017' | 1U << '\033';
    size_t strays = 0;
    for (const unsigned char *at = (const void *)bytes, *end = at + size; at < end; at++)
        strays += *at < ' ' && !(usual >> *at & 1);
    return strays;
}

/* A stray byte is no reason to lose a line. */
bool log_may_be_text(const char *bytes, size_t size)
{
    size = size < JUDGED_MOST ? size : JUDGED_MOST;
    return count_strays(bytes, size) <= 1 + size / BYTES_PER_STRAY;
}

/* A log's first line must have none. */
enum log_bytes log_judge(struct pool *pool, uint32_t owner, uint32_t stream, const char *bytes,
                         size_t size)
{
    if (stream < RAW_FIRST_LOG)
        return LOG_TEXT;
    _Atomic uint32_t *content = &pool->control->logs[stream - RAW_FIRST_LOG].content;
    uint32_t before = *content;
    if (before == CONTENT_DATA)
        return LOG_DATA;
    size = size < JUDGED_MOST ? size : JUDGED_MOST;
    bool is_text = log_may_be_text(bytes, size);
    if (before == CONTENT_LINES)
        return is_text ? LOG_TEXT : LOG_BINARY;
    const char *end = memchr(bytes, '\n', size);
    /* The length of a record may be the code of a line's end, so a header's worth is looked at. */
    size_t head = end && end - bytes > HEADER_SIZE ? (size_t)(end - bytes)
                  : end                            ? HEADER_SIZE
                                                   : size;
    is_text &= !count_strays(bytes, head < size ? head : size);
    if (is_text && end)
        atomic_compare_exchange_strong(content, &before, CONTENT_LINES);
    if (is_text)
        return LOG_TEXT;
    if (atomic_compare_exchange_strong(content, &before, CONTENT_DATA))
        pool_note(pool, owner, (struct raw_note){.kind = NOTE_NO_LOG, .id = stream}, NULL, NULL);
    return before == CONTENT_LINES ? LOG_BINARY : LOG_DATA;
}
