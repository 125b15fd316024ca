#include "values/text_masks.h"

#include <string.h>

#define DIGITS "0123456789"
#define CLOSERS "\\'\"`]"

struct scan {
    struct masker *masker;
    void (*remember)(const char *secret, size_t size);
    const char *start, *at, *end;
    struct masked_text *out; /* or NULL, only to look */
    bool is_value, is_sql, names_secret, has_masked;
};

static bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_word(char c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' ||
           c == '-';
}

static const char *past(const char *at, const char *end, const char *set)
{
    while (at < end && is_among(*at, set))
        at++;
    return at;
}

static const char *up_to(const char *at, const char *end, const char *set)
{
    while (at < end && !is_among(*at, set))
        at++;
    return at;
}

static const char *past_word(const char *at, const char *end)
{
    while (at < end && is_word(*at))
        at++;
    return at;
}

/* `words` are in small letters, with a space around each. */
static bool is_one_of(const char *word, const char *end, const char *words)
{
    char spaced[16] = " ";
    size_t size = (size_t)(end - word);
    if (!size || size > sizeof spaced - 3)
        return false;
    for (size_t i = 0; i < size; i++)
        spaced[i + 1] = (char)(word[i] | 0x20);
    spaced[size + 1] = ' ';
    return strstr(words, spaced);
}

/* Past the spaces and comments that a statement may begin with. */
static const char *first_word(const char *at, const char *end)
{
    for (; end - (at = past(at, end, " \t\r\n(")) > 2;) {
        const char *close = !memcmp(at, "--", 2) ? "\n" : !memcmp(at, "/*", 2) ? "*/" : NULL;
        const char *found = close ? memmem(at, (size_t)(end - at), close, strlen(close)) : NULL;
        if (!found)
            break;
        at = found + strlen(close);
    }
    return at;
}

static void judge(struct scan *scan)
{
    const char *at = scan->at, *end = scan->end;
    const char *verb = first_word(at, end);
    scan->is_sql =
        is_one_of(verb, past_word(verb, end),
                  " select insert update delete replace merge create alter with grant set "
                  "call exec execute pragma attach begin declare do ");
    bool is_pragma = is_one_of(verb, past_word(verb, end), " pragma attach ");
    for (const char *stop; scan->is_sql && at < end; at = stop + 1) {
        stop = past_word(at, end);
        scan->names_secret |=
            stop > at && (masks_name(scan->masker, at, (size_t)(stop - at)) ||
                          is_one_of(at, stop, is_pragma ? " key rekey " : " identified "));
    }
}

static void add(struct scan *scan, const char *text, size_t size)
{
    if (!scan->out)
        return;
    size_t room = sizeof scan->out->text - scan->out->size;
    size = size < room ? size : room;
    memcpy(scan->out->text + scan->out->size, text, size);
    scan->out->size += size;
}

static void keep_until(struct scan *scan, const char *stop)
{
    add(scan, scan->at, (size_t)(stop - scan->at));
    scan->at = stop;
}

static void mask_until(struct scan *scan, const char *stop)
{
    if (stop > scan->at)
        add(scan, MASKED, sizeof MASKED - 1);
    scan->has_masked |= stop > scan->at;
    scan->at = stop;
}

/* For what is surely a secret, and may be taken out of the text later. */
static void mask_and_remember(struct scan *scan, const char *stop)
{
    if (scan->remember && !scan->is_sql && stop > scan->at)
        scan->remember(scan->at, (size_t)(stop - scan->at));
    mask_until(scan, stop);
}

static const char *past_brackets(const char *at, const char *end)
{
    for (int depth = 0; at < end; at++)
        if (!(depth += is_among(*at, "{[") - is_among(*at, "}]")))
            return at + 1;
    return end;
}

/* Dialects differ on whether a backslash escapes. Where it is in doubt, all the rest goes. */
static void mask_quoted(struct scan *scan)
{
    char quote = *scan->at;
    keep_until(scan, scan->at + 1);
    const char *stop = scan->at;
    for (; stop < scan->end; stop++) {
        bool is_before_quote = stop + 1 < scan->end && stop[1] == quote;
        if (*stop == quote && !is_before_quote)
            break;
        stop = *stop == '\\' && is_before_quote ? scan->end - 1 : stop + (*stop == quote);
    }
    mask_and_remember(scan, stop);
    keep_until(scan, stop + (stop < scan->end));
}

/* In SQL, a bare word is a column or a placeholder, and so is "table"."column". */
static bool is_sql_literal(const char *value, const char *end)
{
    const char *close = *value == '"' ? up_to(value + 1, end, "\"") : NULL;
    return close ? end - close < 2 || close[1] != '.' : is_among(*value, "'" DIGITS);
}

/* In prose, a word that is quoted, or that mixes letters and digits. NULL for any other. */
static const char *value_in_prose(const char *at, const char *end)
{
    if (at == end || *at != ' ')
        return NULL;
    const char *word = past(at, end, " ");
    if (is_one_of(word, past_word(word, end), " is was "))
        word = past(past_word(word, end), end, " ");
    const char *stop = up_to(word, end, " \t\r\n");
    bool is_mixed = up_to(word, stop, DIGITS) < stop && past(word, stop, DIGITS ".,%") < stop;
    return is_mixed || (word < end && is_among(*word, "'\"")) ? word : NULL;
}

static bool ends_with(const char *word, const char *stop, const char *ending)
{
    size_t size = strlen(ending);
    bool ends = (size_t)(stop - word) >= size;
    while (ends && size)
        ends = (*--stop | 0x20) == ending[--size];
    return ends;
}

/* Where a value with no quotes ends. That of a header, or of a setting that starts its line, may
 * have spaces in it. */
static const char *end_of_bare(const struct scan *scan, const char *name, const char *name_end,
                               const char *sign)
{
    const char *end = scan->end, *stop = up_to(scan->at, end, " \t\r\n&"), *before = name;
    const char *line_end = up_to(scan->at, end, "\r\n");
    while (before > scan->start && is_among(before[-1], " \t"))
        before--;
    bool starts_line = before == scan->start || is_among(before[-1], "\r\n");
    bool is_header = ends_with(name, name_end, "cookie") || ends_with(name, name_end, "cookies") ||
                     ends_with(name, name_end, "authorization");
    if (!is_among(*sign, ":=") || (*sign == '=' && stop < end && *stop == '&'))
        return stop;
    if (is_header || (starts_line && *sign == ':'))
        return line_end;
    for (const char *next; starts_line && stop < line_end; stop = next) {
        const char *word = past(stop, line_end, " \t");
        next = up_to(word, line_end, " \t");
        if (word == line_end || *word == '-' || up_to(word, next, "=") < next)
            break;
    }
    return stop;
}

/* What follows a secret's name in `token=x`, `"token": "x"` or `Authorization: Bearer x`. */
static void mask_value(struct scan *scan, const char *name)
{
    const char *name_end = scan->at;
    bool needs_sign = !is_one_of(name, name_end, " bearer ");
    const char *end = scan->end, *sign = past(past(scan->at, end, CLOSERS), end, " ");
    const char *value = past(past(sign, end, ":=>"), end, " ");
    if (needs_sign ? value == sign : value == scan->at)
        value = scan->is_sql ? NULL : value_in_prose(scan->at, end);
    if (!value || value == end || (scan->is_sql && !is_sql_literal(value, end)))
        return;
    bool has_scheme = is_one_of(value, past_word(value, end), " bearer basic token ") &&
                      past_word(value, end) < end && *past_word(value, end) == ' ';
    if (has_scheme)
        value = past(past_word(value, end), end, " ");
    keep_until(scan, value);
    if (value < end && is_among(*value, "'\""))
        mask_quoted(scan);
    else if (value < end && is_among(*value, "{["))
        mask_until(scan, up_to(past_brackets(value, end), end, " \t\r\n&,"));
    else if (has_scheme || !needs_sign)
        mask_and_remember(scan, up_to(value, end, " \t\r\n"));
    else if (scan->is_sql)
        mask_until(scan, up_to(value, end, " \t\r\n,);"));
    else
        mask_until(scan, end_of_bare(scan, name, name_end, sign));
}

/* What follows -----BEGIN, if that opens a private key. */
static void mask_private_key(struct scan *scan)
{
    static const char label[] = "PRIVATE KEY", closer[] = "-----END";
    const char *end = scan->end, *label_end = up_to(scan->at, end, "-");
    if (!memmem(scan->at, (size_t)(label_end - scan->at), label, sizeof label - 1))
        return;
    keep_until(scan, past(label_end, end, "- \r\n"));
    const char *stop = memmem(scan->at, (size_t)(end - scan->at), closer, sizeof closer - 1);
    mask_and_remember(scan, stop ? stop : end);
}

/* Whether it is user:password in base 64, which tells the scheme Basic from the word. */
static bool is_encoded_login(const char *at, const char *end)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS "+/";
    bool has_colon = false;
    for (unsigned bits = 0, count = 0; at < end && is_among(*at, digits); at++) {
        bits = (bits & 0xff) << 6 | (unsigned)(strchr(digits, *at) - digits);
        if ((count += 6) < 8)
            continue;
        unsigned byte = bits >> (count -= 8) & 0xff;
        if (byte < ' ' || (byte > '~' && !has_colon))
            return false;
        has_colon |= byte == ':';
    }
    return has_colon;
}

/* For the secrets that show what they are, after this word. */
static void mask_by_form(struct scan *scan, const char *word)
{
    const char *stop = scan->at;
    if (stop == scan->end || *stop != ' ')
        return;
    if (ends_with(word, stop, "-----begin")) {
        mask_private_key(scan);
    } else if (ends_with(word, stop, "basic") && is_encoded_login(stop + 1, scan->end)) {
        keep_until(scan, stop + 1);
        mask_and_remember(scan, up_to(scan->at, scan->end, " \t\r\n'\""));
    }
}

/* The word after --password. */
static void mask_option(struct scan *scan)
{
    keep_until(scan, past(scan->at, scan->end, " =:"));
    if (scan->at < scan->end && is_among(*scan->at, "'\""))
        mask_quoted(scan);
    else if (scan->at < scan->end && *scan->at != '-')
        mask_and_remember(scan, up_to(scan->at, scan->end, " \t\r\n"));
}

/* The password in scheme://user:password@host. */
static void mask_user(struct scan *scan)
{
    keep_until(scan, scan->at + 3);
    const char *host_end = up_to(scan->at, scan->end, "/ \t\r\n");
    const char *sign = memrchr(scan->at, '@', (size_t)(host_end - scan->at));
    const char *colon = sign ? memchr(scan->at, ':', (size_t)(sign - scan->at)) : NULL;
    keep_until(scan, colon ? colon + 1 : scan->at);
    mask_and_remember(scan, sign ? sign : scan->at);
}

/* In a value, only what surely introduces a secret: not Token::next, nor "/etc/passwd: gone". */
static bool may_introduce(const char *text, const char *word, const char *stop, const char *end)
{
    const char *sign = past(past(stop, end, CLOSERS), end, " ");
    if (sign == end || !is_among(*sign, ":=>"))
        return sign > stop && (*word == '-' || is_one_of(word, stop, " bearer "));
    bool is_file = word > text && word[-1] == '/';
    return *sign != ':' || !(is_file || (sign + 1 < end && sign[1] == ':'));
}

static void mask_all(struct scan *scan)
{
    const char *text = scan->start;
    judge(scan);
    while (scan->at < scan->end) {
        const char *word = scan->at, *stop = past_word(word, scan->end);
        if (*word == '\'' && scan->names_secret) {
            mask_quoted(scan);
        } else if (scan->end - word > 3 && !memcmp(word, "://", 3)) {
            mask_user(scan);
        } else {
            keep_until(scan, stop + (stop == word));
            mask_by_form(scan, word);
            if (stop != scan->at ||
                (scan->is_value && !may_introduce(text, word, stop, scan->end)) ||
                !masks_name(scan->masker, word, (size_t)(stop - word)))
                continue;
            if (*word == '-' && stop < scan->end && *stop == ' ')
                mask_option(scan);
            else
                mask_value(scan, word);
        }
    }
}

static bool mask(struct scan scan, const char *text, size_t size)
{
    scan.start = scan.at = text;
    scan.end = text + (size < sizeof scan.out->text ? size : sizeof scan.out->text);
    if (scan.out)
        scan.out->size = 0;
    mask_all(&scan);
    if (scan.out) {
        scan.out->is_sql = scan.is_sql;
        scan.out->names_secret = scan.names_secret;
    }
    return scan.has_masked;
}

void text_mask(struct masker *masker, const char *text, size_t size, struct masked_text *out)
{
    mask((struct scan){masker, .out = out}, text, size);
}

bool text_mask_value(struct masker *masker, const char *text, size_t size,
                     void (*remember)(const char *secret, size_t size), struct masked_text *out)
{
    return mask((struct scan){masker, remember, .out = out, .is_value = true}, text, size);
}

bool text_may_name_secret(const char *text, size_t size)
{
    enum {
        SIGN = 1,
        SPACE = 2,
        OPENER = 4,
        LETTER_B = 8
    };
    static const unsigned char marks[256] = {
        [':'] = SIGN,   ['='] = SIGN,    ['>'] = SIGN,     [' '] = SPACE,
        ['-'] = OPENER, ['\''] = OPENER, ['b'] = LETTER_B, ['B'] = LETTER_B};
    unsigned found = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < size; i++)
        found |= marks[(unsigned char)text[i]];
    if (found & SIGN || !(found & SPACE))
        return found & SIGN;
    for (size_t i = 0; found == (SPACE | LETTER_B) && i + 6 < size; i++)
        if ((text[i] | 0x20) == 'b' && (text[i + 5] == ' ' || text[i + 6] == ' ') &&
            is_one_of(text + i, text + i + 5 + (text[i + 5] != ' '), " basic bearer "))
            return true;
    return found & OPENER;
}
