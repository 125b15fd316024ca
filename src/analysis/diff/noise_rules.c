/* The rules that spot noise in a text. Each gives how many bytes are noise, or 0. */
#include "analysis/diff/noise.h"
#include "analysis/words.h"

#include <time.h>

#include <assert.h>

enum {
    DAY_SECONDS = 86400,
    NEAR_SECONDS = 31 * DAY_SECONDS, /* leaves room for expiry times */
    /* What passes for the present when a trace has no date: 2020 to 2036. */
    EARLIEST_SECOND = 1600000000,
    LATEST_SECOND = 2100000000,
    FIRST_EPHEMERAL_PORT = 32768,
    MEASURED_DECIMALS = 5,
    NEAR_BYTES = 24,    /* in which a word may say what a number is */
    ZONE_SECONDS = 900, /* time zones are a multiple of this apart */
    BARE_UUID_SIZE = 32
};

struct spot {
    struct text before, rest;
    struct text label; /* the word that names what follows, as in pid=7; may be empty */
};

static bool is_present(const struct noise *noise, int64_t second, int64_t slack)
{
    if (noise->lacks_date)
        return second >= EARLIEST_SECOND && second <= LATEST_SECOND;
    const struct period *first = noise->runs, *last = first + (noise->run_count > 1);
    return second >= MIN(first->first, last->first) - slack &&
           second <= MAX(first->last, last->last) + slack;
}

static int64_t value_of(struct text digits)
{
    int64_t value = 0;
    for (size_t i = 0; i < MIN(digits.size, 18); i++)
        value = value * 10 + digits.data[i] - '0';
    return value;
}

/* The year, month and day come first in the text, with anything between them. */
static bool is_today(const struct noise *noise, struct text text)
{
    int field[3] = {0};
    for (size_t i = 0; i < COUNT_OF(field); i++) {
        while (text.size && !is_digit(*text.data))
            text = text_after(text, 1);
        field[i] = (int)(value_of(leading_digits(text)) % 10000);
        text = text_after(text, leading_digits(text).size);
    }
    struct tm noon = {
        .tm_year = field[0] - 1900, .tm_mon = field[1] - 1, .tm_mday = field[2], .tm_hour = 12};
    return is_present(noise, timegm(&noon), DAY_SECONDS * 3 / 2);
}

static size_t time_of_day(struct text text)
{
    size_t size = has_shape(text, "99:99:99") ? 8 : has_shape(text, "9:99:99") ? 7 : 0;
    struct text rest = text_after(text, size);
    if (has_shape(rest, ":xx") || has_shape(rest, "9"))
        return 0;
    if (size && (has_shape(rest, ".9") || has_shape(rest, ",999")))
        size += 1 + leading_digits(text_after(rest, 1)).size;
    return size;
}

/* Sets `kept` to the size of a date and time that is data, so that its parts are not tried again.
 */
static size_t date(const struct noise *noise, struct text text, size_t *kept)
{
    if (!has_shape(text, "9999-99-99") && !has_shape(text, "9999/99/99"))
        return 0;
    size_t clock = time_of_day(text_after(text, 11)), size = clock ? 11 + clock : 10;
    if (is_today(noise, text) && (clock || !noise->lacks_date))
        return size;
    *kept = size;
    return 0;
}

/* "Thu Dec 31 15:49:36" and "Thu, 31 Dec 2026 15:49:36". */
static size_t date_in_words(struct text word, struct text text)
{
    if (word.size != 3 || *word.data > 'Z' ||
        !is_listed(word,
                   "Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"))
        return 0;
    for (size_t i = 4; i < MIN(text.size, 19); i++)
        if (text.data[i - 1] == ' ' && time_of_day(text_after(text, i)))
            return i + time_of_day(text_after(text, i));
    return 0;
}

static size_t hex_address(const struct spot *spot)
{
    uint64_t value = 0;
    size_t size = 2;
    for (; size < MIN(spot->rest.size, 18) && hex_digit(spot->rest.data[size]) >= 0; size++)
        value = value << 4 | (uint64_t)hex_digit(spot->rest.data[size]);
    bool is_high = value >> 36 && !(value >> 48) && value != (UINT64_C(1) << 48) - 1;
    /* The heap of a program with a fixed address lies low, where flags and colours do too. */
    bool is_low = value >> 22 && !(value >> 30) && !(value % 16) && value & 0xffff &&
                  __builtin_popcountll(value) > 2;
    return is_high || is_low || (value && text_ends(spot->before, TEXT(" at "))) ? size : 0;
}

static bool is_decimal_address(struct text digits)
{
    int64_t value = digits.size == 14 || digits.size == 15 ? value_of(digits) : 0;
    int64_t top = value >> 40;
    return !(value % 8) && value % 1000000 &&
           (top == 0x55 || top == 0x56 || (top >= 0x70 && top <= 0x7f) || top == 0xaa ||
            top == 0xff);
}

/* Seconds, milliseconds, microseconds or nanoseconds since 1970. */
static bool is_epoch_time(const struct noise *noise, struct text digits)
{
    return digits.size >= 10 && digits.size <= 19 && digits.size % 3 == 1 &&
           is_present(noise, value_of((struct text){digits.data, 10}), NEAR_SECONDS);
}

static bool is_port(const struct noise *noise, const struct spot *spot, struct text digits)
{
    return digits.size == 5 && value_of(digits) >= FIRST_EPHEMERAL_PORT &&
           noise->has_picked_ports && !intern_find(&noise->fixed_ports, digits) &&
           (is_listed(spot->label, "port htons localhost") ||
            text_ends(spot->before, TEXT("127.0.0.1:")) ||
            text_ends(spot->before, TEXT("127.0.0.1', ")) ||
            text_ends(spot->before, TEXT("::1]:")));
}

/* The last part of a name such as start_time or parentPid. */
static struct text last_part(struct text name)
{
    size_t start = name.size;
    while (start && name.data[start - 1] != '_' &&
           !(start < name.size && name.data[start] <= 'Z' && name.data[start - 1] >= 'a'))
        start--;
    return text_after(name, start);
}

/* Whether a word just before or after says that it is a setting, as in "retry in 5 ms". */
static bool is_called_setting(const struct spot *spot, size_t size)
{
    static const char *const words[] = {"timeout", "timed out", "delay",  "interval", "period",
                                        "retry",   "backoff",   "limit",  "ttl",      "every",
                                        "sleep",   "threshold", "budget", "grace",    "schedul",
                                        "cron",    NULL};
    char near[2 * NEAR_BYTES + 1];
    size_t before = 0, after = 0;
    /* Another number, or the end of a field, ends the look. */
    for (const char *at = spot->rest.data - 1;
         before < MIN(spot->before.size, NEAR_BYTES) && !is_digit(*at) && !strchr(",;{", *at); at--)
        before++;
    struct text rest = text_after(spot->rest, size);
    if (has_shape(rest, " "))
        after = MIN(1 + leading_word(text_after(rest, 1)).size, NEAR_BYTES);
    if (has_shape(text_after(rest, after), "=") || has_shape(text_after(rest, after), ":"))
        after = 0;
    memcpy(near, spot->rest.data - before, before);
    memcpy(near + before, rest.data, after);
    near[before + after] = '\0';
    const char *const *word = words;
    while (*word && !strcasestr(near, *word))
        word++;
    return *word;
}

/* A time of day on the full minute was chosen, unless a run was going on then in some zone. */
static bool is_appointed(const struct noise *noise, const struct spot *spot, size_t size)
{
    struct text time = {spot->rest.data, size};
    if (!text_ends(time, TEXT(":00")) || has_shape(time, "0:00:00") || has_shape(time, "00:00:00"))
        return false;
    int64_t second = value_of((struct text){time.data + size - 5, 2}) * 60;
    for (size_t i = 0; !noise->lacks_date && i < noise->run_count; i++) {
        struct period run = noise->runs[i];
        if (((second - run.first) % ZONE_SECONDS + ZONE_SECONDS) % ZONE_SECONDS <=
            run.last - run.first)
            return false;
    }
    return !noise->lacks_date || second % ZONE_SECONDS == 0;
}

/* Whether it is a whole value, or that of a key. */
static bool is_assigned(const struct spot *spot)
{
    struct text before = spot->before;
    while (before.size && strchr(" '\"\\", before.data[before.size - 1]))
        before.size--;
    return !before.size || strchr("=:", before.data[before.size - 1]);
}

/* A setting is round, or named as one. What a clock gave has many decimals, is named as a
 * measurement, or stands in running text with a fine unit. */
static size_t duration(const struct spot *spot, struct text number, size_t decimals)
{
    struct text after = text_after(spot->rest, number.size);
    size_t space = has_shape(after, " ");
    struct text unit = leading_word(text_after(after, space));
    size_t size = number.size + space + unit.size;
    if (is_listed(unit, "ms us µs μs ns msec usec milliseconds microseconds") ||
        (decimals && is_listed(unit, "s sec secs seconds"))) {
        bool is_measured =
            decimals > 1 || !is_assigned(spot) ||
            is_listed(last_part(spot->label),
                      "elapsed took uptime time duration latency rtt total runtime spent in");
        return is_measured && (decimals >= MEASURED_DECIMALS || !is_called_setting(spot, size))
                   ? size
                   : 0;
    }
    /* A rate, as in "414.98 runs/s". */
    struct text rest = text_after(spot->rest, size);
    if (decimals > 1 && text_starts(rest, TEXT("/s")) &&
        leading_word(text_after(rest, 1)).size == 1)
        return is_assigned(spot) || is_called_setting(spot, size) ? 0 : number.size;
    struct text name = last_part(spot->label);
    return (decimals && is_listed(name, "elapsed took uptime")) ||
                   (decimals >= MEASURED_DECIMALS &&
                    is_listed(name, "time now start started begin end deadline duration timeout "
                                    "latency seconds secs ms t dt ts at"))
               ? number.size
               : 0;
}

static bool is_labelled_noise(struct text label)
{
    return is_listed(last_part(label), "pid ppid tid pgid ino inode atime mtime ctime utime stime "
                                       "nsec usec") ||
           is_listed(label, "tv_sec ident native_id thread_id process_id ru_maxrss");
}

static bool is_in_hardware_address(struct text before)
{
    return before.size >= 3 && has_shape(text_after(before, before.size - 3), "xx:");
}

static size_t numeric_noise(const struct noise *noise, const struct spot *spot, size_t *kept)
{
    struct text number = leading_number(spot->rest), digits = leading_digits(number);
    *kept = number.size;
    if (number.size >= 3 && intern_find(&noise->numbers, number))
        return number.size;
    /* As in run-4242.1.log. */
    if (digits.size >= 3 && text_ends(spot->before, TEXT("-")) &&
        intern_find(&noise->numbers, digits))
        return digits.size;
    if (spot->before.size && is_letter(spot->before.data[spot->before.size - 1]) &&
        !text_ends(spot->before, TEXT("\\n")) && !text_ends(spot->before, TEXT("\\t")) &&
        !text_ends(spot->before, TEXT("T")))
        return 0;
    if (text_starts(spot->rest, TEXT("0x"))) {
        *kept = leading_word(spot->rest).size;
        return hex_address(spot);
    }
    size_t size = date(noise, spot->rest, kept);
    if (size || *kept != number.size)
        return size;
    if ((size = time_of_day(spot->rest)) && !is_in_hardware_address(spot->before)) {
        *kept = size;
        return is_appointed(noise, spot, size) ? 0 : size;
    }
    /* An address that was read as a double. */
    if (text_ends(number, TEXT("e-310")))
        return number.size;
    /* 0, 1 and -1 mean something even as a pid. */
    if (value_of(digits) > 1 &&
        (is_labelled_noise(spot->label) || is_epoch_time(noise, digits) ||
         is_decimal_address(digits) || is_port(noise, spot, digits) ||
         text_ends(spot->before, TEXT("pipe:[")) || text_ends(spot->before, TEXT("socket:["))))
        return number.size;
    return duration(spot, number, number.size - digits.size - (number.size > digits.size));
}

static size_t run_of(struct text text, size_t start, const char *bytes)
{
    while (start < text.size && text.data[start] && strchr(bytes, text.data[start]))
        start++;
    return start;
}

static size_t worded_noise(const struct noise *noise, struct text text)
{
    struct text word = leading_word(text), after = text_after(text, word.size);
    if (text_starts(word, TEXT("tmp")) && word.size == 11)
        return word.size;
    if (text_starts(text, TEXT("tmp.")) && leading_word(text_after(text, 4)).size == 10)
        return 14;
    /* Threads are numbered in the order in which they happened to start. */
    if (has_shape(after, "-9") && *word.data <= 'Z' &&
        is_listed(word, "Thread ThreadPoolExecutor ForkPoolWorker SpawnPoolWorker"))
        return run_of(text, word.size + 1, "0123456789_");
    /* .NET names its pipes for the process and the time that it started. */
    if (text_starts(text, TEXT("clr-debug-pipe-")))
        return run_of(text, strlen("clr-debug-pipe-"), "0123456789-");
    if (text_starts(text, TEXT("datetime(")) && has_shape(after, "(9999, 9") &&
        is_today(noise, after))
        return run_of(text, word.size + 1, "0123456789, ");
    return date_in_words(word, text);
}

/* A random one without its hyphens. One digest in 64 has the same two marks. */
static bool is_bare_uuid(struct text text)
{
    return text.size >= BARE_UUID_SIZE && text.data[12] == '4' &&
           has_shape(text, "xxxxxxxxxxxx4xxxxxxxxxxxxxxxxxxx") && strchr("89ab", text.data[16]) &&
           leading_word(text).size == BARE_UUID_SIZE;
}

/* Letters and underscores, so that a number at the end of a name is looked at by itself. */
static size_t name_size(struct text text)
{
    size_t size = 0;
    while (size < text.size && is_word_byte(text.data[size]) && !is_digit(text.data[size]))
        size++;
    return size;
}

void add_without_noise(const struct noise *noise, struct buffer *out, struct text text)
{
    struct spot spot = {.before = {text.data, 0}, .rest = text};
    const char *copied = text.data;
    while (spot.rest.size) {
        char c = *spot.rest.data;
        size_t noisy = 0, kept = 1;
        if (c == '/' && (noisy = root_size(noise, spot.rest))) {
            spot.label.size = 0;
        } else if (!is_word_byte(c)) {
            bool is_escape = c == '\\' && spot.rest.size > 1 && is_letter(spot.rest.data[1]);
            kept += is_escape;
            if (is_escape || !(c == '"' || c == ':' || c == '=' || c == ' ' || c == '\'' ||
                               c == '\\' || c == '(' || c == '>'))
                spot.label.size = 0;
        } else if (spot.rest.size >= 36 && spot.rest.data[8] == '-' &&
                   has_shape(spot.rest, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx")) {
            /* Versions 3 and 5 are made from a name, so they are the same each time. */
            kept = 36;
            noisy = strchr("147", spot.rest.data[14]) ? kept : 0;
        } else if (!(spot.before.size && is_word_byte(spot.rest.data[-1])) &&
                   is_bare_uuid(spot.rest)) {
            noisy = BARE_UUID_SIZE;
        } else if (is_digit(c)) {
            noisy = numeric_noise(noise, &spot, &kept);
            /* t0 names what follows it, as t does. */
            if (spot.label.size && spot.label.data + spot.label.size != spot.rest.data)
                spot.label.size = 0;
        } else {
            noisy = worded_noise(noise, spot.rest);
            kept = name_size(spot.rest);
            spot.label = (struct text){spot.rest.data, kept};
        }
        if (noisy) {
            buffer_add(out, text_between(copied, spot.rest.data));
            buffer_add_char(out, '\1');
            copied = spot.rest.data + noisy;
        }
        assert(noisy || kept);
        spot.before.size += noisy ? noisy : kept;
        spot.rest = text_after(text, spot.before.size);
    }
    buffer_add(out, text_between(copied, text.data + text.size));
}
