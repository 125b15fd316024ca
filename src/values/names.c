#include "values/names.h"

#include "values/scan.h"

void plain_name(const char *name, size_t size, char plain[PLAIN_NAME_SIZE])
{
    /* Of a long name, the end says what it is. */
    for (size_t i = size < PLAIN_NAME_SIZE ? 0 : size - PLAIN_NAME_SIZE + 1; i < size; i++)
        if (name[i] && name[i] != '_' && name[i] != '-' && name[i] != ' ')
            *plain++ = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] | 0x20 : name[i]);
    *plain = '\0';
}

static unsigned verdicts_of(const struct name_rules *rules, const char *name, const char *end,
                            unsigned wanted)
{
    char plain[PLAIN_NAME_SIZE];
    plain_name(name, (size_t)(end - name), plain);
    return rules->match(rules->context, plain, wanted);
}

static bool is_small(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_capital(char c)
{
    return c >= 'A' && c <= 'Z';
}

/* Each of db_pass, dbPass, DBPass and DB-PASS2 has two words. */
static const char *end_of_word(const char *word, const char *end)
{
    const char *at = word;
    while (at < end && is_capital(*at))
        at++;
    if (at - word > 1)
        return at - (at < end && is_small(*at));
    while (at < end && is_small(*at))
        at++;
    return at;
}

/* The name is judged whole, and from `words` to `end` a word at a time. */
static unsigned judge(const struct name_rules *rules, const char *name, const char *words,
                      const char *end)
{
    unsigned verdicts = verdicts_of(rules, name, end, NAME_MASKED | NAME_REVEALED);
    if (end - words > PLAIN_NAME_SIZE)
        words = end - PLAIN_NAME_SIZE;
    for (const char *stop; !verdicts && words < end; words = stop + (stop == words))
        if ((stop = end_of_word(words, end)) > words && stop - words < end - name)
            verdicts = verdicts_of(rules, words, stop, NAME_MASKED);
    return verdicts;
}

bool name_is_secret(const struct name_rules *rules, const char *name, size_t size)
{
    return judge(rules, name, name, name + size) == NAME_MASKED;
}

/* Not every function of a package named auth gives a secret, nor each that takes a Pass. */
bool name_gives_secret(const struct name_rules *rules, const char *name, size_t size)
{
    const char *end = name + size, *stop = memrchr(name, '(', size), *own;
    stop = stop && stop > name ? stop : end;
    for (own = stop; own > name && !strchr(".:#", own[-1]);)
        own--;
    return judge(rules, name, end, end) == NAME_MASKED ||
           judge(rules, name, own, stop) == NAME_MASKED;
}

static inline unsigned cached_verdicts(struct masker *masker, const char *name, size_t size)
{
    const uint64_t bits = NAME_MASKED | NAME_REVEALED, hash = name_hash(name, size);
    size_t count = sizeof masker->verdicts / sizeof *masker->verdicts;
    _Atomic uint64_t *entry = &masker->verdicts[hash % count];
    uint64_t known = atomic_load_explicit(entry, memory_order_relaxed);
    if ((known ^ hash) & ~bits) {
        known = (hash & ~bits) | judge(&masker->names, name, name, name + size);
        atomic_store_explicit(entry, known, memory_order_relaxed);
    }
    return (unsigned)(known & bits);
}

bool masks_name(struct masker *masker, const char *name, size_t size)
{
    return cached_verdicts(masker, name, size) == NAME_MASKED;
}

bool reveals_name(struct masker *masker, const char *name, size_t size)
{
    return cached_verdicts(masker, name, size) & NAME_REVEALED;
}

static uint64_t letters_of(const char *text, size_t size)
{
    uint64_t letters = 0;
    for (size_t i = 0; i < size; i++)
        letters |= (uint64_t)(is_small(text[i]) || is_capital(text[i])) << (text[i] & 31);
    return letters;
}

void masker_set_pattern(struct masker *masker, size_t number, const char *pattern)
{
    if (number < MASKER_PATTERNS)
        masker->pattern_letters[number] = letters_of(pattern, strlen(pattern));
    if (masker->pattern_count <= number)
        masker->pattern_count = number + 1;
}

/* Strings seldom repeat as names do, and would fill the cache. */
static bool may_be_masked(const struct masker *masker, const char *text, size_t size)
{
    uint64_t lacking = ~letters_of(text, size);
    for (size_t i = 0; i < masker->pattern_count; i++)
        if (i == MASKER_PATTERNS || !(masker->pattern_letters[i] & lacking))
            return true;
    return false;
}

static bool is_source_file(const char *dot, size_t size)
{
    static const char endings[] = ".c.h.cc.cpp.hpp.cs.py.pyc.rb.ps1.js.ts.go.rs.java.md.html.";
    for (const char *at = endings; (at = memmem(at, strlen(at), dot, size)); at++)
        if (size > 1 && at[size] == '.')
            return true;
    return false;
}

bool word_names_secret(struct masker *masker, const char *text, size_t size)
{
    if (!size || size >= 62 || memchr(text, ' ', size) || !may_be_masked(masker, text, size) ||
        !masks_name(masker, text, size))
        return false;
    const char *dot = memrchr(text, '.', size);
    if (!dot)
        return true;
    /* The parts are judged apart, so that what reveals tokenizer reveals tokenizer.json. */
    size_t stem = (size_t)(dot - text);
    return !is_source_file(dot, size - stem) &&
           (masks_name(masker, text, stem) || masks_name(masker, dot + 1, size - stem - 1));
}

bool word_is_secret_option(struct masker *masker, const char *text, size_t size)
{
    return size && *text == '-' && !memchr(text, '=', size) &&
           word_names_secret(masker, text, size);
}
