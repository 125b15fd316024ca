/* Finds an event's members. Nearly all of a large trace passes through here, so the usual shape has
 * a quick way of its own; whatever that is unsure of goes to the general scanner. */

#include "formats/chrome.h"

#include "base/units.h"

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* The quick way reads up to this far past the start of a member without checking for the end. */
enum {
    MARGIN = 64
};

#define ONES UINT64_C(0x0101010101010101)
#define WORD(a, b, c, d) \
    ((uint64_t)(a) | (uint64_t)(b) << 8 | (uint64_t)(c) << 16 | (uint64_t)(d) << 24)

static inline uint64_t word_at(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

static enum chrome_key key_named(struct text name)
{
    static const char *const names[CHROME_OTHER] = {
        "ph",   "ts", "dur", "pid",   "tid", "name",    "cat",     "args",    "tts",
        "tdur", "id", "id2", "scope", "bp",  "bind_id", "flow_in", "flow_out"};
    enum chrome_key key = 0;
    while (key < CHROME_OTHER && !text_equal(name, text_of(names[key])))
        key++;
    return key;
}

static inline void set_member(struct chrome_event *event, enum chrome_key key, const char *start,
                              const char *end)
{
    event->member[key].offset = (uint32_t)(start - event->start);
    event->member[key].size = (uint32_t)(end - start);
    event->present |= 1U << key;
}

/* The quote that ends a string, or NULL. */
static inline const char *string_end(const char *at, const char *limit)
{
#ifdef __SSE2__
    for (; at < limit; at += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at); // NOLINT(portability-simd-intrinsics)
        int hits = _mm_movemask_epi8(_mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                                  _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
        if (hits) {
            at += __builtin_ctz((unsigned)hits);
            break;
        }
    }
#endif
    for (; at < limit; at += *at == '\\' ? 2 : 1)
        if (*at == '"')
            return at;
    return NULL;
}

/* Takes up to eight digits at once, and gives how many there were. */
static inline int take_digits(const char **at, uint64_t *value)
{
    static const uint32_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    uint64_t digits = word_at(*at) ^ ONES * '0',
             others = ((digits + ONES * 0x76) | digits) & ONES * 0x80;
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    if (!count)
        return 0;
    digits <<= 64 - 8 * count;
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffU;
    *value = *value * powers[count] + (uint32_t)(digits * 10000 + (digits >> 32));
    *at += count;
    return count;
}

/* Takes plain microseconds with at most three decimals, as nanoseconds; or gives NULL. */
static inline const char *take_time(const char *at, int64_t *time)
{
    static const uint32_t scales[] = {1000, 100, 10, 1};
    const char *start = at;
    uint64_t value = 0;
    int decimals = 0;
    if (take_digits(&at, &value) == 8)
        take_digits(&at, &value);
    if (at == start || (*start == '0' && at > start + 1) || value >= MAX_TIME / 1000)
        return NULL;
    if (*at == '.') {
        at++;
        decimals = take_digits(&at, &value);
        if (!decimals || decimals > 3)
            return NULL;
    }
    *time = (int64_t)(value * scales[decimals]);
    return *at == ',' || *at == '}' ? at : NULL;
}

static inline const char *take_small_integer(const char *at)
{
    const char *start = at;
    take_digits(&at, &(uint64_t){0});
    return at > start && (*start != '0' || at == start + 1) && (*at == ',' || *at == '}') ? at
                                                                                          : NULL;
}

/* Takes one of the commonest keys with its quotes and colon; or gives CHROME_OTHER. */
static inline enum chrome_key take_key(const char **at)
{
#define IS(size, a, b, c, d)                                                             \
    ((word << (40 - 8 * (size))) ==                                                      \
         (('"' | WORD(a, b, c, d) << 8 | (uint64_t)('"' | ':' << 8) << (8 + 8 * (size))) \
          << (40 - 8 * (size))) &&                                                       \
     (*at += (size) + 3))
    uint64_t word = word_at(*at);
    switch ((*at)[1]) {
    case 't':
        return IS(2, 't', 's', 0, 0)     ? CHROME_TS
               : IS(3, 't', 'i', 'd', 0) ? CHROME_TID
                                         : CHROME_OTHER;
    case 'p':
        return IS(2, 'p', 'h', 0, 0)     ? CHROME_PH
               : IS(3, 'p', 'i', 'd', 0) ? CHROME_PID
                                         : CHROME_OTHER;
    case 'n':
        return IS(4, 'n', 'a', 'm', 'e') ? CHROME_NAME : CHROME_OTHER;
    case 'd':
        return IS(3, 'd', 'u', 'r', 0) ? CHROME_DUR : CHROME_OTHER;
    case 'c':
        return IS(3, 'c', 'a', 't', 0) ? CHROME_CAT : CHROME_OTHER;
    default:
        return CHROME_OTHER;
    }
#undef IS
}

/* Takes `"key":value`, or gives NULL. */
static inline const char *take_quickly(const char *at, const char *limit,
                                       struct chrome_event *event)
{
    at += *at == ' ';
    enum chrome_key key = take_key(&at);
    if (key == CHROME_OTHER)
        return NULL;
    at += *at == ' ';
    const char *end;
    if (key == CHROME_TS || key == CHROME_DUR) {
        end = take_time(at, key == CHROME_TS ? &event->time : &event->duration);
    } else if (*at == '"') {
        end = string_end(at + 1, limit);
        end = end ? end + 1 : NULL;
    } else {
        end = take_small_integer(at);
    }
    if (end)
        set_member(event, key, at, end);
    return end;
}

static bool take_member(struct json *json, struct chrome_event *event)
{
    struct text name;
    if (!json_next_key(json, &name))
        return false;
    enum chrome_key key = key_named(name);
    struct text value = json_take(json);
    if (value.size && !json_is(value, 'n'))
        set_member(event, key, value.data, value.data + value.size);
    if (key == CHROME_TS || key == CHROME_DUR)
        *(key == CHROME_TS ? &event->time : &event->duration) = UNKNOWN;
    return true;
}

void chrome_scan_event(struct json *json, struct chrome_event *event)
{
    event->present = 0;
    event->time = event->duration = UNKNOWN;
    if (!json_open(json, '{'))
        return;
    event->start = json->at - 1;
    const char *limit = json->end - MIN(json->end - event->start, MARGIN), *at = json->at, *end;
    for (bool is_first = true;; is_first = false) {
        if (at < limit && (is_first || *at == ',') &&
            (end = take_quickly(at + !is_first, limit, event))) {
            at = end;
        } else if (at < limit && *at == '}') {
            json->at = at + 1;
            return;
        } else {
            json->at = at;
            if (!take_member(json, event) || json->status)
                return;
            at = json->at;
        }
    }
}
