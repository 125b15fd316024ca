/* Languages spell values much alike: quoted strings, brackets, commas, and keys before a colon, an
 * equals sign or an arrow. So one lenient walk reads them all. It masks what has a secret's name,
 * and searches each string in turn: by another walk if it looks like a spelling, and otherwise as
 * text. A walk that meets what no spelling has takes back what it found, and the whole is searched
 * as text. A string with escapes is decoded first, and what is found in it is mapped back. */
#include "values/secret_search.h"

#include "values/commands.h"
#include "values/scan.h"

enum {
    MOST_NESTING = 32,      /* of a spelling; JSON has its own limit */
    CACHED_LEAST = 16,      /* a shorter text is as quickly searched again */
    WHOLE_WORD_MOST = 5,    /* a known secret this short counts only as a word of its own */
    NAMED_KNOWN_LEAST = 12, /* so that a secret which is a common word renames no function */
    TIDY_EVERY = 256,
};

/* What a text is taken as. One may be clean as this and not as that. */
enum reading {
    AS_JSON,
    AS_CALL,
    AS_TEXT,
    AS_NAME,
    AS_COMMAND
};

void search_open(struct secret_search *search)
{
    memset(search, 0, sizeof *search);
    search->masked_groups = -1;
}

void search_close(struct secret_search *search)
{
    free(search->places.items);
    for (size_t i = 0; i < SEARCH_DEPTH; i++)
        literal_free(&search->literals[i]);
}

static void add_place(struct secret_search *search, const char *start, const char *end,
                      bool is_json)
{
    if (start < end)
        *ARRAY_ADD(search->places) = (struct secret_place){start, end, is_json};
}

/* A path says where a secret is, and the rest are no strings. */
static bool is_worth_knowing(struct text text)
{
    static const char *const words[] = {"true", "True", "false", "False",
                                        "null", "NULL", "None",  "none"};
    if (text.size < KNOWN_LEAST || is_among(*text.data, "/<") || text_starts(text, TEXT("0x")) ||
        text_starts(text, TEXT("${")) || text_starts(text, TEXT("$(")) ||
        text_ends(text, TEXT(MASKED)))
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_equal(text, text_of(words[i])))
            return false;
    return true;
}

static void learn(struct secret_search *search, struct text text, bool is_part)
{
    if (is_worth_knowing(text) &&
        (is_part ? known_add_part : known_add)(&search->known, text.data, text.size) &&
        ++search->learned % TIDY_EVERY == 0)
        known_tidy(&search->known);
}

static void take_found(void *context, const char *secret, const char *end, bool is_sure)
{
    add_place(context, secret, end, false);
    if (is_sure)
        learn(context, text_between(secret, end), true);
}

static bool is_alphanumeric(char c)
{
    return c & 0x80 || (is_word(c) && c != '_' && c != '-');
}

/* Only the start of a long secret is compared, so the mask goes on to where the token ends. */
static void find_known(struct secret_search *search, struct text text, size_t least)
{
    const char *end = text.data + text.size, *stop = text.data;
    for (const char *at; (at = known_find(&search->known, stop, end, &stop));) {
        size_t size = (size_t)(stop - at);
        const char *last = stop;
        while (last < end &&
               (is_alphanumeric(*last) || (size > KNOWN_MOST && is_among(*last, "._-+/="))))
            last++;
        bool is_word_of_its_own = last == stop && (at == text.data || !is_alphanumeric(at[-1]));
        if (size >= least && (size > WHOLE_WORD_MOST || is_word_of_its_own))
            add_place(search, at, last, false);
        stop = last;
    }
}

static void find_in_plain(struct secret_search *search, struct text text)
{
    if (text_may_name_secret(text.data, text.size))
        text_find_secrets(&search->masker, TEXT_VALUE, text.data, text.size,
                          &(struct finder){take_found, search});
    if (search->learned && search->masked_groups < 0)
        find_known(search, text, 0);
}

struct lookup {
    uint64_t *entry, hash;
    size_t places;
};

/* Traces repeat themselves, and hashing a text is many times quicker than searching it. */
static inline bool is_known_clean(struct secret_search *search, struct text text,
                                  enum reading reading, struct lookup *lookup)
{
    uint64_t hash = name_hash(text.data, text.size);
    *lookup = (struct lookup){&search->clean[hash % COUNT_OF(search->clean)],
                              hash + (search->learned << 3 | reading), search->places.count};
    return *lookup->entry == lookup->hash && search->masked_groups < 0 &&
           !search->is_in_environment;
}

static void note_if_clean(const struct secret_search *search, const struct lookup *lookup)
{
    if (search->places.count == lookup->places && search->masked_groups < 0)
        *lookup->entry = lookup->hash;
}

/* The walk */

struct walk {
    struct secret_search *search;
    const char *at, *end;
    int nesting;
    bool is_json, is_call; /* these are of the outermost text only */
    bool has_prose;        /* words may follow a value, as in <User 'ann' at 0x10> */
    bool has_failed, names_secret;
};

/* The items between two brackets. */
struct group {
    char opener;
    bool is_call;
    size_t count;
    struct command_line command;
    struct text label, value; /* of {'name': 'TOKEN', 'value': ...} or ('TOKEN', ...) */
};

static void find_in_string(struct secret_search *search, struct text text);
static void walk_value(struct walk *walk, struct group *group);

static inline const char *past_plain(const char *at, const char *end)
{
    static const bool is_special[256] = {
        ['"'] = true, ['\''] = true, [','] = true, ['('] = true, [')'] = true,
        ['['] = true, [']'] = true,  ['{'] = true, ['}'] = true};
    while (at < end && !is_special[(unsigned char)*at])
        at++;
    return at;
}

/* As in a recording, no variable's value is shown, whatever its name. */
static void mask_variable(struct secret_search *search, struct text entry)
{
    const char *sign = text_find(entry, TEXT("=")), *end = entry.data + entry.size;
    if (!sign || reveals_name(&search->masker, entry.data, (size_t)(sign - entry.data)))
        return;
    add_place(search, sign + 1, end, false);
    if (end - sign > KNOWN_UNIQUE)
        learn(search, text_between(sign + 1, end), true);
}

static void find_in_word(struct secret_search *search, struct command_line *command,
                         struct text word)
{
    size_t kept =
        command_take_word(&search->masker, command, REACH_ASSIGNMENTS, word.data, word.size);
    if (kept == word.size)
        return;
    struct text secret = text_after(word, kept);
    add_place(search, secret.data, secret.data + secret.size, false);
    learn(search, secret, false);
    /* The password of user:password may go on alone. */
    const char *colon = text_find(secret, TEXT(":"));
    if (colon)
        learn(search, text_between(colon + 1, secret.data + secret.size), true);
}

/* `list` is the one that the text is an item of, or NULL. */
static void find_in_item(struct secret_search *search, struct text text, struct group *list)
{
    if (list)
        find_in_word(search, &list->command, text);
    if (list && search->is_in_environment)
        mask_variable(search, text);
    find_in_string(search, text);
}

static void find_in_literal(struct secret_search *search, enum literal_syntax syntax,
                            struct text written, struct group *list)
{
    if (search->depth == SEARCH_DEPTH) {
        find_in_plain(search, written);
        return;
    }
    struct literal *literal = &search->literals[search->depth++];
    bool has_escapes = syntax == LITERAL_SHELL || memchr(written.data, '\\', written.size);
    size_t first = search->places.count;
    find_in_item(search, has_escapes ? literal_decode(literal, syntax, written, false) : written,
                 list);
    search->depth--;
    if (!has_escapes || first == search->places.count)
        return;
    const char *bytes = literal_decode(literal, syntax, written, true).data;
    for (size_t i = first; i < search->places.count; i++) {
        struct secret_place *place = &search->places.items[i];
        struct text last = literal->sources.items[place->end - bytes - 1];
        place->start = literal->sources.items[place->start - bytes].data;
        place->end = last.data + last.size;
    }
}

static inline void walk_literal(struct walk *walk, struct group *group)
{
    const char *close = literal_close(walk->at, walk->end);
    bool is_in_list = group && is_among(group->opener, "[(");
    find_in_literal(walk->search, LITERAL_ESCAPED, text_between(walk->at + 1, close),
                    is_in_list ? group : NULL);
    walk->at = close + (close < walk->end);
}

/* Masks the next value, and learns its strings. */
static void walk_secret(struct walk *walk)
{
    struct secret_search *search = walk->search;
    const char *start = walk->at;
    size_t first = search->places.count;
    int outer = search->masked_groups;
    search->masked_groups = MAX(outer, 0);
    walk_value(walk, NULL);
    search->masked_groups = outer;
    search->places.count = first;
    add_place(search, start, walk->at, walk->is_json);
}

/* For one that is seen to be a secret only after it has been walked. */
static void mask_value(struct walk *walk, struct text value)
{
    /* All that is inside a secret is being learned already. */
    if (walk->search->masked_groups < 0)
        walk_secret(&(struct walk){walk->search, value.data, value.data + value.size,
                                   .is_json = walk->is_json});
}

/* Takes `"key":`, `:key =>`, `key=` or the like, if that is next. */
static struct text take_key(struct walk *walk, const struct group *group)
{
    const char *start = walk->at, *end = walk->end, *stop, *sign;
    if (walk->is_json && group->opener != '{')
        return NO_TEXT;
    start += end - start > 1 && *start == 'b' && is_quote(start[1]);
    if (start < end && is_quote(*start)) {
        if (group->opener != '{')
            return NO_TEXT;
        stop = literal_close(start++, end);
        sign = stop + (stop < end);
    } else {
        start = past(start, end, ":@.");
        sign = stop = past_word(start, end);
    }
    sign = past(sign, end, " ");
    if (end - sign < 2 || !is_among(*sign, ":=") || (sign[1] == *sign && !walk->is_json))
        return NO_TEXT;
    walk->at = past(sign + 1 + (sign[1] == '>'), end, " ");
    return text_between(start, stop);
}

/* The inside of a value that is one quoted string; otherwise empty. In JSON that may be the string
 * which a spelling has. */
static struct text word_of(struct text value, bool is_spelled)
{
    if (value.size < 2 || !is_quote(*value.data) || value.data[value.size - 1] != *value.data)
        return NO_TEXT;
    struct text inside = {value.data + 1, value.size - 2};
    if (inside.size >= 4 && text_starts(inside, TEXT("\\\"")) && text_ends(inside, TEXT("\\\"")))
        return (struct text){inside.data + 2, inside.size - 4};
    if (inside.size >= 2 && *inside.data == '\'' && inside.data[inside.size - 1] == '\'')
        return (struct text){inside.data + 1, inside.size - 2};
    return is_spelled ? NO_TEXT : inside;
}

static inline bool key_ends(struct text key, const char *ending)
{
    size_t size = strlen(ending);
    return key.size >= size && (key.data[key.size - size] | 0x20) == *ending &&
           (key.data[key.size - 1] | 0x20) == ending[size - 1] &&
           !strncasecmp(key.data + key.size - size, ending, size);
}

static void take_argument(struct walk *walk, struct group *call, struct text value)
{
    struct text word = word_of(value, true);
    if (!word.size)
        return;
    find_in_word(walk->search, &call->command, word);
    walk->names_secret |= word_names_secret(&walk->search->masker, word.data, word.size);
}

static inline void walk_plain_item(struct walk *walk, struct group *group, struct text key)
{
    struct secret_search *search = walk->search;
    bool is_environment = text_equal(key, TEXT("envp")) && !search->is_in_environment &&
                          !reveals_name(&search->masker, key.data, key.size) &&
                          !reveals_name(&search->masker, "environ", strlen("environ"));
    search->is_in_environment |= is_environment;
    /* Most items are a string or a number of JSON. */
    if (walk->is_json && walk->at < walk->end && *walk->at == '"')
        walk_literal(walk, group);
    else if (walk->is_json)
        walk->at = past_plain(walk->at, walk->end);
    if (walk->at < walk->end && !is_among(*walk->at, ",}"))
        walk_value(walk, group);
    search->is_in_environment &= !is_environment;
}

static inline void walk_item(struct walk *walk, struct group *group)
{
    struct secret_search *search = walk->search;
    struct text key = take_key(walk, group);
    const char *start = walk->at;
    bool is_first = !group->count++, is_listed = !key.size && group->opener != '{';
    bool is_secret = key.size && ((group->is_call && walk->names_secret) ||
                                  masks_name(&search->masker, key.data, key.size));
    if (key.size && !walk->is_json && search->learned)
        find_known(search, key, 0);
    /* Most of an environment is no secret, and is not to be learned as one. */
    if (is_secret && !key_ends(key, "environ")) {
        walk_secret(walk);
        return;
    }
    walk_plain_item(walk, group, key);
    struct text value = text_between(start, walk->at);
    if (is_secret)
        add_place(search, start, walk->at, walk->is_json);
    else if (group->is_call)
        take_argument(walk, group, value);
    else if (is_listed ? is_first : key_ends(key, "name") || key_ends(key, "key"))
        group->label = value;
    else if (is_listed || key_ends(key, "value"))
        group->value = !is_listed || group->count == 2 ? value : NO_TEXT;
}

static void walk_group(struct walk *walk)
{
    struct secret_search *search = walk->search;
    struct group group;
    group.opener = *walk->at++;
    group.is_call = walk->is_call && !walk->nesting;
    group.count = group.command.count = group.command.next = 0;
    group.label = group.value = NO_TEXT;
    walk->has_failed |= ++walk->nesting > MOST_NESTING && !walk->is_json;
    search->masked_groups += search->masked_groups >= 0;
    for (char after = ','; after == ',' && !walk->has_failed;) {
        walk->at = past(walk->at, walk->end, " \n");
        walk_item(walk, &group);
        after = (char)(walk->at < walk->end ? *walk->at++ : 0);
    }
    search->masked_groups -= search->masked_groups > 0;
    walk->nesting--;
    struct text label = group.value.size ? word_of(group.label, false) : NO_TEXT;
    if (label.size && !text_find(label, TEXT("=")) && *label.data != '/' &&
        word_names_secret(&search->masker, label.data, label.size))
        mask_value(walk, group.value);
}

/* What stands before a string or a bracket in a spelling, such as `b`, `Order` or `<User name=`.
 * Gives the name that it has for that string or bracket, if any. */
static struct text take_lead(struct walk *walk, struct text lead, bool follows_value)
{
    const char *start = past(lead.data, walk->at, " "), *at = walk->at;
    if (follows_value && !walk->has_prose && start < at && is_alphanumeric(*start))
        walk->has_failed = true;
    if (lead.size > 2)
        find_in_plain(walk->search, lead);
    if (at == walk->end || !is_among(*at, "\"'([{"))
        return NO_TEXT;
    if (*at == '(' && text_ends(lead, TEXT("environ")))
        return TEXT("environ");
    at -= is_quote(*at) && at > start && is_among(at[-1], "buL");
    while (at > start && at[-1] == ' ')
        at--;
    const char *stop = at;
    while (stop > start && is_among(stop[-1], ":=>"))
        stop--;
    if (stop == at && at > start && is_quote(*walk->at) && !walk->has_prose)
        walk->has_failed = true;
    const char *name = stop;
    while (stop < at && name > start && is_word(name[-1]))
        name--;
    return text_between(name, stop);
}

/* Up to a comma or a closing bracket. */
static void walk_value(struct walk *walk, struct group *group)
{
    for (bool follows_value = false; !walk->has_failed; follows_value = true) {
        const char *start = walk->at;
        walk->at = past_plain(start, walk->end);
        struct text name = walk->is_json || start == walk->at
                               ? NO_TEXT
                               : take_lead(walk, text_between(start, walk->at), follows_value);
        start = walk->at;
        if (start == walk->end || is_among(*start, ",)]}"))
            return;
        if (is_quote(*start))
            walk_literal(walk, group);
        else
            walk_group(walk);
        if (!name.size || !masks_name(&walk->search->masker, name.data, name.size))
            continue;
        if (key_ends(name, "environ"))
            add_place(walk->search, start, walk->at, false);
        else
            mask_value(walk, text_between(start, walk->at));
    }
}

static bool looks_spelled(struct text text)
{
    const char *end = text.data + text.size, *at = text.data;
    if (text.size < 2)
        return false;
    if (!is_among(*at, "\"'([{<#") && !(*at == 'b' && is_quote(at[1]))) {
        /* Order(id=1), or one that was cut. */
        if (!is_among(end[-1], ")}."))
            return false;
        while (at < end && (is_word(*at) || is_among(*at, ".:")))
            at++;
        if (at == end || !is_among(*at, "({"))
            return false;
    }
    return is_quote(*at) || memchr(at, '"', (size_t)(end - at)) ||
           memchr(at, '\'', (size_t)(end - at));
}

static bool walk_spelling(struct secret_search *search, struct text text)
{
    struct walk walk = {search, text.data, text.data + text.size,
                        .has_prose = (*text.data == '<' || text_starts(text, TEXT("#<"))) &&
                                     text_ends(text, TEXT(">")) && !text_find(text, TEXT("</"))};
    size_t first = search->places.count;
    for (; !walk.has_failed && walk.at < walk.end; walk.at += walk.at < walk.end)
        walk_value(&walk, NULL);
    if (walk.has_failed)
        search->places.count = first;
    return !walk.has_failed;
}

static void find_in_string(struct secret_search *search, struct text text)
{
    struct lookup lookup = {0};
    if (text.size >= CACHED_LEAST && is_known_clean(search, text, AS_TEXT, &lookup))
        return;
    if (!looks_spelled(text) || !walk_spelling(search, text)) {
        size_t places = search->places.count;
        find_in_plain(search, text);
        /* Of "Bearer X", X has been learned. */
        if (search->masked_groups >= 0 &&
            (search->places.count == places || !text_find(text, TEXT(" "))))
            learn(search, text, search->masked_groups > 0);
    }
    if (lookup.entry)
        note_if_clean(search, &lookup);
}

bool search_json(struct secret_search *search, struct text json, bool is_call)
{
    struct lookup lookup;
    if (is_known_clean(search, json, is_call ? AS_CALL : AS_JSON, &lookup))
        return false;
    struct walk walk = {search, json.data, json.data + json.size, .is_json = true,
                        .is_call = is_call};
    walk_value(&walk, NULL);
    if (!walk.names_secret)
        note_if_clean(search, &lookup);
    return walk.names_secret;
}

void search_secret_json(struct secret_search *search, struct text json)
{
    mask_value(&(struct walk){search, .is_json = true}, json);
}

void search_text(struct secret_search *search, struct text text)
{
    find_in_string(search, text);
}

void search_name(struct secret_search *search, struct text name)
{
    struct lookup lookup;
    if (is_known_clean(search, name, AS_NAME, &lookup))
        return;
    if (text_may_name_secret(name.data, name.size))
        text_find_secrets(&search->masker, TEXT_NAME, name.data, name.size,
                          &(struct finder){take_found, search});
    if (search->learned)
        find_known(search, name, NAMED_KNOWN_LEAST);
    note_if_clean(search, &lookup);
}

void search_source(struct secret_search *search, struct text code)
{
    const char *end = code.data + code.size, *stop = code.data;
    for (const char *at; search->learned && (at = known_find(&search->known, stop, end, &stop));)
        if (stop < end && is_quote(*stop) && !memchr(at, '\n', (size_t)(stop - at)))
            add_place(search, at, stop, false);
}

/* Words with no quotes are searched together, since `echo token: x` is three. */
void search_command(struct secret_search *search, struct text command)
{
    struct lookup lookup;
    if (is_known_clean(search, command, AS_COMMAND, &lookup))
        return;
    struct group words = {.opener = '['};
    const char *end = command.data + command.size, *plain = command.data;
    for (const char *at = plain, *stop; (at = past(at, end, " \t\n")) < end; at = stop) {
        stop = shell_word_end(at, end);
        if (up_to(at, stop, "'\"\\") == stop) {
            find_in_word(search, &words.command, text_between(at, stop));
            continue;
        }
        find_in_plain(search, text_between(plain, at));
        find_in_literal(search, LITERAL_SHELL, text_between(at, stop), &words);
        plain = stop;
    }
    find_in_plain(search, text_between(plain, end));
    note_if_clean(search, &lookup);
}
