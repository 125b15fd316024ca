#include "values/command_words.h"

#include "values/bounds.h"

static bool is_plain(struct text word)
{
    for (size_t i = 0; i < word.size; i++) {
        char c = word.data[i];
        if (!(c & 0x80) && !is_digit(c) && !strchr("%+,-./:=@_", c) &&
            ((c | 0x20) < 'a' || (c | 0x20) > 'z'))
            return false;
    }
    return word.size;
}

static void add_escaped(const struct command_words *words, struct text text, bool is_quoted)
{
    for (const char *quote; is_quoted && (quote = memchr(text.data, '\'', text.size));) {
        words->add(words->context, text_between(text.data, quote));
        words->add(words->context, TEXT("'\\''"));
        text = text_between(quote + 1, text.data + text.size);
    }
    words->add(words->context, text);
}

/* A word may have a secret inside, as a URL, a header or a shell's command does. */
static void add_masked(const struct command_words *words, struct text word, bool may_quote)
{
    struct masked_text *masked = words->room;
    text_mask_value(words->masker, word.data, word.size, NULL, masked);
    const char *at = masked->text, *end = at + masked->size;
    bool is_quoted = may_quote && !is_plain(text_between(at, end));
    words->add(words->context, is_quoted ? TEXT("'") : TEXT(""));
    for (const char *secret, *stop;
         words->known && (secret = known_find(words->known, at, end, &stop)); at = stop) {
        add_escaped(words, text_between(at, secret), is_quoted);
        words->add(words->context, TEXT(MASKED));
    }
    add_escaped(words, text_between(at, end), is_quoted);
    words->add(words->context, is_quoted ? TEXT("'") : TEXT(""));
    if (word.size > sizeof masked->text || masked->size >= sizeof masked->text)
        words->add(words->context, TEXT("…"));
}

void command_words_add(struct command_words *words, struct text word)
{
    size_t kept =
        command_take_word(words->masker, &words->line, REACH_ASSIGNMENTS, word.data, word.size);
    words->add(words->context, words->has_begun ? TEXT(" ") : TEXT(""));
    words->has_begun = true;
    if (kept || !word.size)
        add_masked(words, (struct text){word.data, kept}, true);
    if (kept < word.size)
        words->add(words->context, TEXT(MASKED));
}

void command_words_add_masked(struct command_words *words, struct text text)
{
    add_masked(words, text, false);
}

/* A path says where a secret is. */
const char *variable_secret(struct masker *masker, const char *entry)
{
    const char *sign = strchr(entry, '=');
    return sign && sign[1] != '/' && strnlen(sign + 1, VARIABLE_LEAST) == VARIABLE_LEAST &&
                   masks_name(masker, entry, (size_t)(sign - entry))
               ? sign + 1
               : NULL;
}
