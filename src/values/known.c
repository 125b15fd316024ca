#include "values/known.h"

#include <string.h>

enum {
    PART_LEAST = 6,
    CUT_LEAST = 12
};

static size_t at_most(size_t size, size_t most)
{
    return size < most ? size : most;
}

static uint32_t start_bit(const char *text)
{
    uint32_t start;
    _Static_assert(sizeof start <= KNOWN_LEAST, "every secret has a start");
    __builtin_memcpy(&start, text, sizeof start);
    return start * 0x9e3779b1U >> (32 - KNOWN_START_BITS);
}

void known_add_start(struct known *known, const char *text)
{
    known->starts[start_bit(text) / 64] |= UINT64_C(1) << start_bit(text) % 64;
}

static inline bool is_start(const struct known *known, const char *text)
{
    uint32_t bit = start_bit(text);
    return atomic_load_explicit(&known->starts[bit / 64], memory_order_relaxed) >> bit % 64 & 1;
}

bool known_has_start(const struct known *known, const char *text, size_t size)
{
    bool is_found = false;
    for (size_t i = 0; i + sizeof(uint32_t) <= size; i++)
        is_found |= is_start(known, text + i);
    return is_found;
}

/* Makes a string the same as its quoted form, however that escapes it. */
static size_t unescape(const char *text, size_t size, char *out)
{
    size_t kept = 0;
    for (const char *at = text; at < text + size; at++)
        if (*at != '\\')
            out[kept++] = (char)(*at == '\n' ? 'n' : *at == '\t' ? 't' : *at == '\r' ? 'r' : *at);
    return kept;
}

static bool holds_one_of(const struct known_ring *ring, const char *text, size_t size)
{
    char plain[KNOWN_SEARCHED];
    size_t count = at_most(ring->count, KNOWN_COUNT), plain_size = 0;
    size = at_most(size, KNOWN_SEARCHED);
    for (const struct known_secret *secret = ring->secrets; count--; secret++) {
        size_t length = secret->size;
        bool is_unescaped = secret->is_unescaped;
        if (!length || length > size)
            continue;
        if (is_unescaped && !plain_size)
            plain_size = unescape(text, size, plain);
        if (is_unescaped ? memmem(plain, plain_size, secret->start, length)
                         : memmem(text, size, secret->start, length))
            return true;
    }
    return false;
}

static bool is_same(const struct known_secret *a, const struct known_secret *b)
{
    return !memcmp(a->first, b->first, sizeof a->first) && a->size == b->size &&
           !memcmp(a->start, b->start, a->size);
}

static bool add(struct known *known, struct known_ring *ring, const char *text, size_t size)
{
    if (size < KNOWN_LEAST)
        return false;
    struct known_secret secret = {.whole_size = size};
    memcpy(secret.first, text, sizeof secret.first);
    size = at_most(size, KNOWN_MOST);
    secret.size = unescape(text, size, secret.start);
    bool has_escapes = secret.size < size || memcmp(secret.start, text, size) ||
                       memchr(text, '"', size) || memchr(text, '\'', size);
    secret.is_unescaped = has_escapes && secret.size >= KNOWN_LEAST;
    if (!secret.is_unescaped)
        memcpy(secret.start, text, secret.size = size);
    for (size_t i = is_start(known, text) ? at_most(ring->count, KNOWN_COUNT) : 0; i--;)
        if (is_same(&ring->secrets[i], &secret))
            return false;
    ring->secrets[ring->count++ % KNOWN_COUNT] = secret;
    known_add_start(known, secret.first);
    known_add_start(known, secret.start);
    if (secret.is_unescaped)
        known->has_unescaped = true;
    return true;
}

bool known_add(struct known *known, const char *text, size_t size)
{
    return add(known, &known->named, text, size);
}

bool known_add_part(struct known *known, const char *text, size_t size)
{
    return size >= PART_LEAST && add(known, &known->parts, text, size);
}

bool known_is_in(const struct known *known, const char *text, size_t size)
{
    return holds_one_of(&known->named, text, size) || holds_one_of(&known->parts, text, size);
}

static bool starts_with(const char *text, size_t size, const struct known_secret *secret)
{
    char plain[KNOWN_MOST];
    size = at_most(size, KNOWN_MOST);
    if (secret->is_unescaped) {
        size = unescape(text, size, plain);
        text = plain;
    }
    return size >= at_most(secret->size, CUT_LEAST) &&
           !memcmp(text, secret->start, at_most(size, secret->size));
}

static size_t longest_at(const struct known_ring *ring, const char *text, size_t size)
{
    size_t longest = 0;
    for (size_t i = at_most(ring->count, KNOWN_COUNT); i--;)
        if (!memcmp(text, ring->secrets[i].first, KNOWN_LEAST) &&
            ring->secrets[i].whole_size > longest && starts_with(text, size, &ring->secrets[i]))
            longest = ring->secrets[i].whole_size;
    return at_most(longest, size);
}

const char *known_find(const struct known *known, const char *text, const char *end,
                       const char **stop)
{
    for (const char *at = text; end - at >= KNOWN_LEAST; at++) {
        if (!is_start(known, at))
            continue;
        size_t named = longest_at(&known->named, at, (size_t)(end - at));
        size_t part = longest_at(&known->parts, at, (size_t)(end - at));
        *stop = at + (named > part ? named : part);
        if (*stop > at)
            return at;
    }
    return NULL;
}

static void add_starts(struct known *known, const struct known_ring *ring)
{
    for (size_t i = at_most(ring->count, KNOWN_COUNT); i--;) {
        known_add_start(known, ring->secrets[i].first);
        known_add_start(known, ring->secrets[i].start);
    }
}

void known_tidy(struct known *known)
{
    for (size_t i = 0; i < sizeof known->starts / sizeof *known->starts; i++)
        atomic_store_explicit(&known->starts[i], 0, memory_order_relaxed);
    add_starts(known, &known->named);
    add_starts(known, &known->parts);
}
