#include "values/known.h"

#include <string.h>

enum {
    PART_LEAST = 6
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

bool known_has_start(const struct known *known, const char *text, size_t size)
{
    uint64_t found = 0;
    for (size_t i = 0; i + sizeof(uint32_t) <= size; i++) {
        uint32_t bit = start_bit(text + i);
        found |= atomic_load_explicit(&known->starts[bit / 64], memory_order_relaxed) >> bit % 64;
    }
    return found & 1;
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

static bool add(struct known *known, struct known_ring *ring, const char *text, size_t size)
{
    if (size < KNOWN_LEAST || holds_one_of(ring, text, size))
        return false;
    struct known_secret *secret = &ring->secrets[ring->count++ % KNOWN_COUNT];
    char plain[KNOWN_MOST];
    size = at_most(size, KNOWN_MOST);
    size_t plain_size = unescape(text, size, plain);
    bool has_escapes = plain_size < size || memcmp(plain, text, size) || memchr(text, '"', size) ||
                       memchr(text, '\'', size);
    secret->is_unescaped = has_escapes && plain_size >= KNOWN_LEAST;
    secret->size = secret->is_unescaped ? plain_size : size;
    memcpy(secret->start, secret->is_unescaped ? plain : text, secret->size);
    known_add_start(known, secret->start);
    if (secret->is_unescaped)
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
