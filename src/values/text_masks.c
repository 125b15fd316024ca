#include "values/text_masks.h"

#include "values/commands.h"
#include "values/scan.h"

#define DIGITS "0123456789"
#define CLOSERS "\\'\"`]"

#define REVEALS(scan, name) reveals_name((scan)->masker, name, sizeof(name) - 1)

struct scan {
    struct masker *masker;
    const struct finder *finder;
    enum text_kind kind;
    const char *start, *at, *end;
    bool is_sql, may_be_shell, names_secret;
};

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
    if (!scan->is_sql)
        return;
    scan->may_be_shell = is_one_of(verb, past_word(verb, end), " set exec declare do ");
    bool is_pragma = is_one_of(verb, past_word(verb, end), " pragma attach ");
    for (const char *stop; at < end; at = stop + 1) {
        stop = past_word(at, end);
        scan->names_secret |=
            stop > at && (masks_name(scan->masker, at, (size_t)(stop - at)) ||
                          is_one_of(at, stop, is_pragma ? " key rekey " : " identified "));
    }
}

static void report(struct scan *scan, const char *stop, bool is_sure)
{
    if (stop > scan->at)
        scan->finder->found(scan->finder->context, scan->at, stop, is_sure);
    scan->at = stop;
}

static void mask_until(struct scan *scan, const char *stop)
{
    report(scan, stop, false);
}

/* For what is surely a secret, and may be taken out of the text later. */
static void mask_and_remember(struct scan *scan, const char *stop)
{
    report(scan, stop, !scan->is_sql);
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
    scan->at++;
    const char *stop = scan->at;
    for (; stop < scan->end; stop++) {
        bool is_before_quote = stop + 1 < scan->end && stop[1] == quote;
        /* The shell's spelling of a quote inside quotes. */
        if (scan->end - stop > 3 && quote == '\'' && !memcmp(stop, "'\\''", 4)) {
            stop += 3;
            continue;
        }
        if (*stop == quote && !is_before_quote)
            break;
        stop = *stop == '\\' && is_before_quote ? scan->end - 1 : stop + (*stop == quote);
    }
    mask_and_remember(scan, stop);
    scan->at = stop + (stop < scan->end);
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

static inline bool ends_with(const char *word, const char *stop, const char *ending)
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
    while (before > scan->start && is_among(before[-1], " \t"))
        before--;
    bool starts_line = before == scan->start || is_among(before[-1], "\r\n");
    bool is_header = ends_with(name, name_end, "cookie") || ends_with(name, name_end, "cookies") ||
                     ends_with(name, name_end, "authorization");
    if (!is_among(*sign, ":=") || (*sign == '=' && stop < end && *stop == '&'))
        return stop;
    if (!is_header && !starts_line)
        return stop;
    const char *line_end = up_to(stop, end, "\r\n");
    if (is_header || *sign == ':')
        return line_end;
    for (const char *next; stop < line_end; stop = next) {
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
    /* NAME=value, as a shell or a query has it. */
    bool is_assigned = sign == name_end && value == sign + 1 && *sign == '=';
    bool is_sql = scan->is_sql && !(is_assigned && (scan->may_be_shell || *name == '-'));
    if (!value || value == end || (is_sql && !is_sql_literal(value, end)))
        return;
    bool has_scheme = is_one_of(value, past_word(value, end), " bearer basic token ") &&
                      past_word(value, end) < end && *past_word(value, end) == ' ';
    if (has_scheme)
        value = past(past_word(value, end), end, " ");
    scan->at = value += is_assigned && end - value > 1 && !memcmp(value, "$'", 2);
    if (value < end && is_among(*value, "'\""))
        mask_quoted(scan);
    else if (value < end && is_among(*value, "{["))
        mask_until(scan, up_to(past_brackets(value, end), end, " \t\r\n&,"));
    else if (has_scheme || !needs_sign)
        mask_and_remember(scan, up_to(value, end, " \t\r\n"));
    else if (is_sql)
        mask_until(scan, up_to(value, end, " \t\r\n,);"));
    else
        report(scan, end_of_bare(scan, name, name_end, sign), is_assigned);
}

/* What follows -----BEGIN, if that opens a private key. */
static void mask_private_key(struct scan *scan)
{
    static const char label[] = "PRIVATE KEY", closer[] = "-----END";
    const char *end = scan->end, *label_end = up_to(scan->at, end, "-");
    if (!memmem(scan->at, (size_t)(label_end - scan->at), label, sizeof label - 1))
        return;
    scan->at = past(label_end, end, "- \r\n");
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

/* For the secrets that show what they are, after this word and a space. */
static void mask_by_form(struct scan *scan, const char *word)
{
    const char *stop = scan->at;
    if (ends_with(word, stop, "-----begin") && !REVEALS(scan, "private_key")) {
        mask_private_key(scan);
    } else if (ends_with(word, stop, "basic") && is_encoded_login(stop + 1, scan->end) &&
               !REVEALS(scan, "authorization")) {
        scan->at = stop + 1;
        mask_and_remember(scan, up_to(scan->at, scan->end, " \t\r\n'\""));
    }
}

/* The password in scheme://user:password@host. A text that was cut may have lost the host. */
static void mask_user(struct scan *scan)
{
    const char *user = scan->at + 3, *host_end = up_to(user, scan->end, "/ \t\r\n");
    const char *sign = memrchr(user, '@', (size_t)(host_end - user));
    const char *colon = memchr(user, ':', (size_t)((sign ? sign : host_end) - user));
    if (!sign && colon && host_end == scan->end && *user != '[' && colon + 1 < host_end &&
        past_word(colon + 1, host_end) > past(colon + 1, host_end, DIGITS))
        sign = host_end;
    scan->at = user;
    if (!sign || REVEALS(scan, "url_password"))
        return;
    scan->at = colon ? colon + 1 : user;
    mask_and_remember(scan, sign);
}

/* Outside prose, only what surely introduces a secret: not Token::next, nor list<Token>::size, nor
 * "/etc/passwd: gone". */
static bool may_introduce(const struct scan *scan, const char *word, const char *stop)
{
    const char *end = scan->end, *sign = past(past(stop, end, CLOSERS), end, " ");
    if (sign == end || !is_among(*sign, ":=>"))
        return sign > stop && stop - word == 6 && is_one_of(word, stop, " bearer ");
    char next = (char)(sign + 1 < end ? sign[1] : ' ');
    if (scan->kind == TEXT_NAME)
        return *sign == '=' && sign == stop && !is_among(next, " =(");
    if (*sign == '>')
        return !is_among(next, " :>,&*()");
    bool is_file = word > scan->start && word[-1] == '/';
    return *sign != ':' || !(is_file || next == ':');
}

static void take_word(struct scan *scan)
{
    const char *word = scan->at, *stop = past_word(word, scan->end);
    scan->at = stop;
    if (stop == scan->end || !is_among(*stop, CLOSERS " :=>"))
        return;
    if (*stop == ' ')
        mask_by_form(scan, word);
    if (stop == scan->at && (scan->kind == TEXT_PROSE || may_introduce(scan, word, stop)) &&
        masks_name(scan->masker, word, (size_t)(stop - word)))
        mask_value(scan, word);
}

unsigned text_find_secrets(struct masker *masker, enum text_kind kind, const char *text,
                           size_t size, const struct finder *finder)
{
    if (!size)
        return 0;
    struct scan scan = {masker, finder, kind, text, text, .end = text + size};
    judge(&scan);
    while (scan.at < scan.end) {
        if (is_word(*scan.at))
            take_word(&scan);
        else if (*scan.at == '\'' && scan.names_secret)
            mask_quoted(&scan);
        else if (*scan.at == ':' && scan.end - scan.at > 3 && !memcmp(scan.at, "://", 3))
            mask_user(&scan);
        else
            scan.at++;
    }
    command_find_secrets(masker, text, size, finder);
    return (scan.is_sql ? TEXT_IS_SQL : 0) | (scan.names_secret ? TEXT_NAMES_SECRET : 0);
}

struct marks {
    const char *text;
    void (*remember)(const char *secret, size_t size);
    bool has_any;
    uint64_t bits[(TEXT_MOST + 8) / 64]; /* one for each byte that is masked */
};

static void mark(void *context, const char *secret, const char *end, bool is_sure)
{
    struct marks *marks = context;
    marks->has_any = true;
    for (size_t i = (size_t)(secret - marks->text); marks->text + i < end; i++)
        marks->bits[i / 64] |= UINT64_C(1) << i % 64;
    if (is_sure && marks->remember)
        marks->remember(secret, (size_t)(end - secret));
}

static void copy_unmarked(const struct marks *marks, size_t size, struct masked_text *out)
{
    out->size = marks->has_any ? 0 : size;
    if (out->size)
        memcpy(out->text, marks->text, size);
    bool was_marked = false;
    for (size_t i = 0; marks->has_any && i < size && out->size < sizeof out->text; i++) {
        bool is_marked = marks->bits[i / 64] >> i % 64 & 1;
        if (!is_marked)
            out->text[out->size++] = marks->text[i];
        else if (!was_marked)
            for (const char *at = MASKED; *at && out->size < sizeof out->text; at++)
                out->text[out->size++] = *at;
        was_marked = is_marked;
    }
}

static bool mask(struct masker *masker, enum text_kind kind, struct marks *marks, size_t size,
                 struct masked_text *out)
{
    _Static_assert(sizeof marks->bits * 8 >= sizeof out->text, "each byte has a bit");
    size = size < sizeof out->text ? size : sizeof out->text;
    unsigned facts =
        text_find_secrets(masker, kind, marks->text, size, &(struct finder){mark, marks});
    if (out) {
        copy_unmarked(marks, size, out);
        out->is_sql = facts & TEXT_IS_SQL;
        out->names_secret = facts & TEXT_NAMES_SECRET;
    }
    return marks->has_any;
}

void text_mask(struct masker *masker, const char *text, size_t size, struct masked_text *out)
{
    mask(masker, TEXT_PROSE, &(struct marks){.text = text}, size, out);
}

bool text_mask_value(struct masker *masker, const char *text, size_t size,
                     void (*remember)(const char *secret, size_t size), struct masked_text *out)
{
    return mask(masker, TEXT_VALUE, &(struct marks){.text = text, .remember = remember}, size, out);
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
        [':'] = SIGN,   ['='] = SIGN,    ['>'] = SIGN,     [' '] = SPACE,   ['-'] = OPENER,
        ['_'] = OPENER, ['\''] = OPENER, ['b'] = LETTER_B, ['B'] = LETTER_B};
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
