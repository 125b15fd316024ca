/* A program is recognised at any place in a command, and stays so to its end. That covers sudo,
 * env, ssh, docker exec and all else that runs another program, with no need to know their options.
 */
#include "values/commands.h"

#include "values/scan.h"

#define QUOTES "'\"`\\"
#define SPACES " \t\r\n"
#define TRAILERS QUOTES ")],;"

enum {
    PROGRAM_MOST = 40,
    SHORT_TEXT = 256,
    WORD_MOST = 60 /* of those that are looked up in a list */
};

/* What the next word is. */
enum next_word {
    NEXT_ANY,
    NEXT_VALUE,       /* of an innocent option, so it names no program */
    NEXT_SETTING,     /* its name, as after `git config` or `aws configure set` */
    NEXT_SECRET,      /* unless it is surely an option */
    NEXT_NAMED_SECRET /* unless it may be one, since --no-auth takes no value */
};

static const char *column(const char *entry, enum command_column wanted)
{
    for (int i = 0; i < (int)wanted; i++)
        entry += strlen(entry) + 1;
    return entry;
}

static bool is_listed(const char *list, const char *word, size_t size)
{
    char spaced[WORD_MOST + 3] = " ";
    if (!size || size > WORD_MOST || memchr(word, ' ', size) || memchr(word, '\0', size))
        return false;
    *(char *)mempcpy(spaced + 1, word, size) = ' ';
    return strstr(list, spaced);
}

/* Each program has two bits: that of its last two bytes turns most words away unread, and that of
 * its hash nearly all the rest. */
static uint64_t ending_bit(const char *name, const char *end)
{
    return (unsigned char)end[-1] |
           (end - name > 1 && is_word(end[-2]) ? (uint64_t)end[-2] << 8 : 0);
}

static void set_bit(struct masker *masker, uint64_t bit)
{
    masker->programs[bit % MASKER_PROGRAM_BITS / 64] |= UINT64_C(1) << bit % 64;
}

static bool has_bit(const struct masker *masker, uint64_t bit)
{
    return masker->programs[bit % MASKER_PROGRAM_BITS / 64] >> bit % 64 & 1;
}

void masker_set_commands(struct masker *masker, const char *table)
{
    for (const char *entry = table; *entry; entry = column(entry, COMMAND_COLUMNS)) {
        for (const char *name = entry + 1, *end; (end = strchr(name, ' ')); name = end + 1) {
            set_bit(masker, ending_bit(name, end));
            set_bit(masker, name_hash(name, (size_t)(end - name)));
        }
    }
    masker->commands = table;
}

static void add_match(struct command_line *line, const char *entry)
{
    for (size_t i = 0; i < line->count; i++)
        if (line->matches[i].entry == entry)
            return;
    if (line->count == COMMAND_MOST_ENTRIES)
        memmove(line->matches, line->matches + 1, --line->count * sizeof *line->matches);
    line->matches[line->count++] =
        (struct command_match){entry, *column(entry, COMMAND_SUBCOMMAND)};
}

static void recognise_program(struct masker *masker, struct command_line *line, const char *word,
                              const char *end)
{
    if (end - word > 4 && !memcmp(end - 4, ".exe", 4))
        end -= 4;
    if (!has_bit(masker, ending_bit(word, end)))
        return;
    const char *name = end;
    while (name > word && end - name < PROGRAM_MOST && (is_word(name[-1]) || name[-1] == '.'))
        name--;
    size_t size = (size_t)(end - name);
    if (!has_bit(masker, name_hash(name, size)) ||
        (name > word && !is_among(name[-1], "/;&|(=" QUOTES)) ||
        memmem(word, (size_t)(name - word), "://", 3) || reveals_name(masker, name, size))
        return;
    for (const char *entry = masker->commands; *entry; entry = column(entry, COMMAND_COLUMNS))
        if (is_listed(entry, name, size))
            add_match(line, entry);
}

/* For -u X, -uX and -sSu X. Gives where the secret starts in the word, or `end`. */
static const char *take_letters(const char *entry, struct command_line *line, const char *word,
                                const char *end)
{
    const char *traits = column(entry, COMMAND_TRAITS);
    const char *letter = past(word + 1, end, column(entry, COMMAND_FLAGS));
    if (letter == end)
        return end;
    bool is_secret = is_listed(column(entry, COMMAND_OPTIONS), (char[]){'-', *letter}, 2);
    if (letter + 1 == end && is_secret && !strchr(traits, COMMAND_ATTACHED))
        line->next = NEXT_SECRET;
    else if (letter + 1 == end && !line->next && strchr(traits, COMMAND_WRAPS))
        line->next = NEXT_VALUE;
    return is_secret ? letter + 1 : end;
}

static const char *take_option(const char *entry, struct command_line *line, const char *word,
                               const char *end)
{
    const char *sign = up_to(word, end - word > WORD_MOST ? word + WORD_MOST : end, "=:");
    bool has_dash = *word == '-', is_letter = has_dash && sign - word == 2;
    if (is_letter || !is_listed(column(entry, COMMAND_OPTIONS), word, (size_t)(sign - word)))
        return has_dash && end - word > 1 && word[1] != '-' ? take_letters(entry, line, word, end)
                                                            : end;
    if (sign < end)
        return sign + 1;
    line->next = NEXT_SECRET;
    return end;
}

static const char *take_listed(struct command_line *line, const char *word, const char *end)
{
    for (size_t i = line->count; i--;) {
        struct command_match *match = &line->matches[i];
        const char *subcommand = column(match->entry, COMMAND_SUBCOMMAND), *secret;
        if (match->awaits_subcommand)
            match->awaits_subcommand = !is_exactly(word, end, subcommand);
        else if (*word != '-' && strchr(column(match->entry, COMMAND_TRAITS), COMMAND_WRAPS))
            memmove(match, match + 1, (--line->count - i) * sizeof *match);
        else if ((secret = take_option(match->entry, line, word, end)) < end)
            return secret;
    }
    return end;
}

/* TOKEN=X, --db.password=X, or --from-literal=token=X. */
static const char *take_assignment(struct masker *masker, const char *word, const char *end)
{
    for (const char *at = word; at < end; at++) {
        if (*at == '=' && masks_name(masker, word, (size_t)(at - word)))
            return at + 1;
        if (*at == '=')
            word = at + 1;
        else if (!is_word(*at) && !is_among(*at, ".+[]"))
            break;
    }
    return end;
}

/* In `sudo -u mysql` and `docker run --name mongo`, those are not programs. */
static bool takes_a_name(const char *word, const char *end)
{
    return is_exactly(word, end, "-u") || is_exactly(word, end, "--user") ||
           is_exactly(word, end, "-g") || is_exactly(word, end, "--name");
}

static void expect_named(struct masker *masker, struct command_line *line, enum next_word this_word,
                         const char *word, const char *end)
{
    size_t size = (size_t)(end - word);
    if (*word == '-' ? word_is_secret_option(masker, word, size)
                     : this_word == NEXT_SETTING && !memchr(word, '=', size) &&
                           word_names_secret(masker, word, size))
        line->next = NEXT_NAMED_SECRET;
    else if (is_exactly(word, end, "config") || is_exactly(word, end, "configure") ||
             (this_word == NEXT_SETTING && (*word == '-' || is_exactly(word, end, "set"))))
        line->next = NEXT_SETTING;
}

size_t command_take_word(struct masker *masker, struct command_line *line, enum command_reach reach,
                         const char *word, size_t size)
{
    enum next_word this_word = line->next;
    line->next = NEXT_ANY;
    if (!size)
        return 0;
    const char *end = word + size, *secret = end;
    bool has_dash = *word == '-', is_option = has_dash && size > 1 && (size == 2 || word[1] == '-');
    if ((this_word == NEXT_SECRET && !is_option) ||
        (this_word == NEXT_NAMED_SECRET && !has_dash && !is_exactly(word, end, "=")))
        return 0;
    bool is_value = this_word == NEXT_VALUE && !has_dash;
    if (line->count && !is_value)
        secret = take_listed(line, word, end);
    if (secret == end && reach == REACH_ASSIGNMENTS)
        secret = take_assignment(masker, word, end);
    if (secret < end || is_value || line->next == NEXT_SECRET)
        return (size_t)(secret - word);
    if (!has_dash)
        recognise_program(masker, line, word, end);
    else if (takes_a_name(word, end))
        line->next = NEXT_VALUE;
    if (reach != REACH_TABLE)
        expect_named(masker, line, this_word, word, end);
    return size;
}

/* A text is split at every space, in quotes or not, and each piece is taken without the quotes and
 * brackets around it. So one pass reads `sh -c 'curl -u "a b"'` and `['curl', '-u', 'x']`, nested
 * to any depth. Quotes count only for where a secret ends, and for whether a semicolon ends the
 * command: it does if the quotes that are open there are those that were open at the program. */
struct pieces {
    const char *at, *end;
    unsigned open_quotes; /* a bit for each kind */
};

static void take_piece(struct pieces *pieces)
{
    const char *at = pieces->at, *end = pieces->end;
    for (; at < end && (is_word(*at) || !is_among(*at, SPACES)); at++) {
        pieces->open_quotes ^= (unsigned)((*at == '\'') | (*at == '"') << 1);
        if (*at == '\\' && at + 1 < end && at[1] == ' ') {
            at++;
        } else if (*at == ',' && at > pieces->at && at + 1 < end && is_among(at[-1], QUOTES) &&
                   is_among(at[1], QUOTES)) {
            at++;
            break;
        }
    }
    pieces->at = at;
}

/* A quoted secret ends at the same quotes as it began with, where they end a piece. */
static const char *end_of_quoted(const char *quotes, size_t size, const char *at, const char *end)
{
    for (; (at = memmem(at, (size_t)(end - at), quotes, size)); at++) {
        const char *after = past(at + size, end, TRAILERS);
        if (after == end || is_among(*after, SPACES "&|") || at[size] == ',')
            return at;
        if (after - at > (ptrdiff_t)size + 1)
            at = after - size - 1;
    }
    return end;
}

/* `word` to `stop` is the piece from `start` without its quotes. */
static void report(struct pieces *pieces, const char *start, const char *word, const char *secret,
                   const char *stop, const struct finder *finder)
{
    const char *quotes = secret + (*secret == '$' && secret + 1 < stop && secret[1] == '\'');
    const char *quotes_end = past(quotes, stop, QUOTES);
    if (quotes_end > quotes)
        secret = quotes_end;
    else
        for (quotes = quotes_end = word; quotes > start && is_among(quotes[-1], QUOTES);)
            quotes--;
    if (quotes_end > quotes)
        stop = end_of_quoted(quotes, (size_t)(quotes_end - quotes), secret, pieces->end);
    if (stop > secret)
        finder->found(finder->context, secret, stop, true);
    while (pieces->at < stop) {
        pieces->at = past(pieces->at, pieces->end, SPACES);
        take_piece(pieces);
    }
}

/* A long text with no option in it is taken to be no command. */
static bool may_be_command(const char *text, size_t size)
{
    const char *end = text + size;
    if (size <= SHORT_TEXT)
        return memchr(text, ' ', size) || memchr(text, ',', size) || memchr(text, '\n', size) ||
               memchr(text, '\t', size);
    for (const char *at = text; (at = memchr(at, '-', (size_t)(end - at))); at++)
        if (at == text || is_among(at[-1], SPACES QUOTES))
            return true;
    return false;
}

void command_find_secrets(struct masker *masker, const char *text, size_t size,
                          const struct finder *finder)
{
    if (!size || !may_be_command(text, size))
        return;
    struct command_line line = {0};
    struct pieces pieces = {text, text + size, 0};
    unsigned program_quotes = 0;
    for (bool has_ended = false; pieces.at < pieces.end;) {
        const char *start = past(pieces.at, pieces.end, SPACES);
        has_ended |= line.count && pieces.open_quotes == program_quotes &&
                     memchr(pieces.at, '\n', (size_t)(start - pieces.at));
        pieces.at = start;
        take_piece(&pieces);
        const char *stop = pieces.at, *word = past(start, stop, QUOTES "$([");
        while (stop > word && is_among(stop[-1], TRAILERS))
            stop--;
        /* A command does not begin with an option, so that semicolon had lost its quotes. */
        if (has_ended && word < stop && *word != '-' && line.next != NEXT_SECRET)
            line.count = 0;
        size_t count = line.count, length = (size_t)(stop - word);
        bool is_separator = length <= 2 && word < stop && is_among(*word, "&|");
        size_t kept = length && !is_separator
                          ? command_take_word(masker, &line, REACH_OPTIONS, word, length)
                          : length;
        if (kept < length)
            report(&pieces, start, word, word + kept, stop, finder);
        if (line.count > count)
            program_quotes = pieces.open_quotes;
        has_ended = pieces.at > start && is_among(pieces.at[-1], ";&|") &&
                    pieces.open_quotes == program_quotes;
        if (has_ended)
            line.next = NEXT_ANY;
    }
}
