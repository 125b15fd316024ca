/* PCRE2 reads most of POSIX's syntax as it is, and the rest is translated first.
 *
 * It has two matchers. The one that backtracks is compiled to machine code, where the system allows
 * that, and is by far the faster. But it takes the first alternative that fits where POSIX takes
 * the longest, and nested repeats can cost it exponential time. The DFA has neither fault, so it
 * finds where a match ends, and takes over a pattern that has proved costly. */
#include "base/pattern.h"

#include "base/memory.h"
#include "base/unicode.h"

#include <assert.h>
#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <wctype.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    STEPS_BEFORE_DFA = 100000,
    MOST_STEPS = 10000000,
    MOST_HEAP_KB = 64 << 10,
    /* The DFA starts afresh at each character, and compares each of its states with all others. */
    LONGEST_DFA_SUBJECT = 4096,
    DFA_SPARE_STATES = 160,
    DFA_INTS_A_STATE = 6,
    /* A trace may hold any number of patterns, and counted repeats are written out. */
    STORED_SIZE = 1024,
    STORED_GROWTH = 64,
    SUBSTITUTE = 0x1a /* for a byte that is not UTF-8 */
};

struct matcher {
    char *text;
    pcre2_code *code;
    pcre2_match_context *brief, *patient;
    bool needs_backtracking; /* it says in what order to try things */
    atomic_bool is_costly;
    /* In every match. The C library rules out most subjects sooner than a match can be set up. */
    char *prefix;
    bool ignores_case;
};

static struct error failure;
static atomic_bool has_failed;

static bool is_ascii(struct text text)
{
    uint64_t bits = 0, word;
    size_t i = 0;
    for (; i + sizeof word <= text.size; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        bits |= word;
    }
    for (; i < text.size; i++)
        bits |= (unsigned char)text.data[i];
    return !(bits & 0x8080808080808080U);
}

/* A copy of the same length that is valid UTF-8. */
static char *with_substitutes(const char *string)
{
    char *copy = xstrdup(string);
    for (struct text rest = text_of(string); rest.size;) {
        const char *start = rest.data;
        if (utf8_take(&rest) == REPLACEMENT_CHARACTER &&
            !utf8_is_valid(text_between(start, rest.data)))
            memset(copy + (start - string), SUBSTITUTE, (size_t)(rest.data - start));
    }
    return copy;
}

struct translation {
    const char *at;
    struct buffer out;
    ARRAY(size_t) groups; /* where in `out` each open one starts */
    size_t atom;          /* and where the last thing that can be repeated does */
    bool ignores_case, follows_repeat, needs_backtracking;
};

static void copy_bytes(struct translation *translation, size_t count)
{
    buffer_add(&translation->out, (struct text){translation->at, count});
    translation->at += count;
}

static void add_literal(struct buffer *out, struct text text)
{
    for (size_t i = 0; i < text.size; i++) {
        buffer_repeat(out, '\\', ispunct((unsigned char)text.data[i]) != 0);
        buffer_add_char(out, text.data[i]);
    }
}

static struct text translate_class(struct text class, bool ignores_case)
{
    if (text_equal(class, TEXT("[:digit:]")))
        return TEXT("0-9");
    if (text_equal(class, TEXT("[:punct:]")))
        return TEXT("\\p{P}\\p{S}");
    bool is_case = text_equal(class, TEXT("[:upper:]")) || text_equal(class, TEXT("[:lower:]"));
    return is_case && ignores_case ? TEXT("[:alpha:]") : class;
}

/* In POSIX's brackets a backslash is plain, and [.c.] and [=c=] stand for c. */
static void translate_brackets(struct translation *translation)
{
    copy_bytes(translation, translation->at[1] == '^' ? 2 : 1);
    struct buffer *out = &translation->out;
    const char *first = translation->at, *at = first;
    for (; *at && (*at != ']' || at == first); at++) {
        const char *end = *at == '[' && at[1] && strchr(":.=", at[1]) && at[2]
                              ? strstr(at + 3, (char[]){at[1], ']', '\0'})
                              : NULL;
        if (end && at[1] == ':')
            buffer_add(out, translate_class(text_between(at, end + 2), translation->ignores_case));
        else if (*at == '-')
            buffer_add_char(out, '-');
        else
            add_literal(out, end ? text_between(at + 2, end) : (struct text){at, 1});
        at = end ? end + 1 : at;
    }
    translation->at = at;
    copy_bytes(translation, *at == ']');
}

static void translate_escape(struct translation *translation)
{
    static const char signs[] = "<>`'";
    static const char *const anchors[] = {"\\b(?=\\w)", "\\b(?<=\\w)", "\\A", "\\z"};
    const char *at = translation->at, *sign = at[1] ? strchr(signs, at[1]) : NULL;
    if (sign) {
        buffer_add(&translation->out, text_of(anchors[sign - signs]));
        translation->at += 2;
    } else if (at[1] == 'Q') {
        const char *end = strstr(at, "\\E");
        copy_bytes(translation, end ? (size_t)(end + 2 - at) : strlen(at));
    } else {
        copy_bytes(translation, at[1] ? 2 : 1);
    }
}

/* 0 if no repeat starts here. */
static size_t repeat_size(const char *at)
{
    size_t inside = *at == '{' ? strspn(at + 1, "0123456789,") : 0;
    return inside && at[inside + 1] == '}' ? inside + 2 : strchr("*+?", *at) != NULL;
}

/* A repeat of a repeat needs a group, unless it is the ? that makes one lazy. */
static void translate_repeat(struct translation *translation, size_t size)
{
    struct buffer *out = &translation->out;
    if (translation->follows_repeat && *translation->at == '?') {
        translation->needs_backtracking = true;
    } else if (translation->follows_repeat) {
        char *atom = text_copy(text_after(buffer_text(out), translation->atom));
        out->size = translation->atom;
        buffer_printf(out, "(?:%s)", atom);
        free(atom);
    }
    bool lacks_least = !strncmp(translation->at, "{,", 2);
    copy_bytes(translation, 1);
    buffer_repeat(out, '0', lacks_least);
    copy_bytes(translation, size - 1);
}

static void translate_atom(struct translation *translation)
{
    const char *at = translation->at;
    if ((*at & 0xc0) != 0x80)
        translation->atom = translation->out.size;
    if (*at == '[') {
        translate_brackets(translation);
    } else if (*at == '\\') {
        translate_escape(translation);
    } else if (*at == '(') {
        bool is_special = at[1] == '?' || at[1] == '*';
        *ARRAY_ADD(translation->groups) = translation->atom;
        translation->needs_backtracking |= is_special;
        copy_bytes(translation, 1 + is_special);
    } else {
        if (*at == ')' && translation->groups.count)
            translation->atom = translation->groups.items[--translation->groups.count];
        else if (*at == ')')
            buffer_add_char(&translation->out, '\\');
        copy_bytes(translation, 1);
    }
}

static void translate(struct translation *translation, const char *text)
{
    char *valid = with_substitutes(text);
    for (translation->at = valid; *translation->at;) {
        size_t repeat = repeat_size(translation->at);
        if (repeat)
            translate_repeat(translation, repeat);
        else
            translate_atom(translation);
        translation->follows_repeat = repeat;
    }
    translation->at = NULL;
    free(translation->groups.items);
    free(valid);
}

static void *allocated(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

static pcre2_match_context *limits_of(uint32_t steps)
{
    pcre2_match_context *limits = allocated(pcre2_match_context_create(NULL));
    pcre2_set_match_limit(limits, steps);
    pcre2_set_heap_limit(limits, MOST_HEAP_KB);
    return limits;
}

static bool explain(struct error *error, const char *text, const char *what, int status)
{
    if (status == PCRE2_ERROR_NOMEMORY || status == PCRE2_ERROR_HEAP_FAILED)
        out_of_memory();
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(status, reason, sizeof reason);
    return FAIL(error, "'%.200s' %s: %s", text, what, (char *)reason);
}

/* After any anchor, and without its last character, which what follows may repeat. */
static char *plain_prefix(const char *text)
{
    text += *text == '^' ? 1 : *text == '\\' && (text[1] == '<' || text[1] == 'b') ? 2 : 0;
    struct text prefix = {text, strcspn(text, "\\^$.[()*+?{")};
    prefix.size -= prefix.size && text[prefix.size];
    return text_copy(is_ascii(prefix) && !strchr(text, '|') ? prefix : TEXT(""));
}

static bool compile(struct regex *pattern, const char *text, bool ignores_case, struct error *error)
{
    struct translation translation = {.ignores_case = ignores_case};
    translate(&translation, text);
    int status;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)buffer_string(&translation.out), PCRE2_ZERO_TERMINATED,
                      PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY |
                          PCRE2_NEVER_BACKSLASH_C | (ignores_case ? PCRE2_CASELESS : 0),
                      &status, &(PCRE2_SIZE){0}, NULL);
    buffer_free(&translation.out);
    if (!code)
        return explain(error, text, "is not a regular expression", status);
    pattern->matcher = xmalloc(sizeof *pattern->matcher);
    *pattern->matcher = (struct matcher){.text = xstrdup(text),
                                         .code = code,
                                         .prefix = plain_prefix(text),
                                         .ignores_case = ignores_case,
                                         .brief = limits_of(STEPS_BEFORE_DFA),
                                         .patient = limits_of(MOST_STEPS),
                                         .needs_backtracking = translation.needs_backtracking};
    return true;
}

static bool has_capital(struct text typed)
{
    while (typed.size) {
        uint32_t character = utf8_take(&typed);
        if (character == '\\' && typed.size)
            utf8_take(&typed);
        else if (iswupper(character))
            return true;
    }
    return false;
}

bool compile_pattern(struct regex *pattern, const char *typed, struct error *error)
{
    if (!compile(pattern, typed, !has_capital(text_of(typed)), error))
        return false;
    /* Where this fails, as when executable memory is forbidden, PCRE2 interprets. */
    pcre2_jit_compile(pattern->matcher->code, PCRE2_JIT_COMPLETE);
    return true;
}

bool compile_stored_pattern(struct regex *pattern, const char *text, struct error *error)
{
    size_t size = 0;
    if (!compile(pattern, text, false, error))
        return false;
    pcre2_pattern_info(pattern->matcher->code, PCRE2_INFO_SIZE, &size);
    if (size <= STORED_SIZE + strlen(text) * STORED_GROWTH)
        return true;
    regex_free(pattern);
    return FAIL(error, "'%.200s' has too many repeats", text);
}

void regex_free(struct regex *pattern)
{
    pcre2_code_free(pattern->matcher->code);
    pcre2_match_context_free(pattern->matcher->brief);
    pcre2_match_context_free(pattern->matcher->patient);
    free(pattern->matcher->text);
    free(pattern->matcher->prefix);
    free(pattern->matcher);
}

struct search {
    struct matcher *matcher;
    PCRE2_SPTR subject;
    size_t size, from;
    pcre2_match_data *data;
    uint32_t options;
};

static int backtrack(const struct search *search, pcre2_match_context *limits)
{
    int status = PCRE2_ERROR_JIT_STACKLIMIT;
    for (uint32_t options = 0; status == PCRE2_ERROR_JIT_STACKLIMIT; options = PCRE2_NO_JIT)
        status = pcre2_match(search->matcher->code, search->subject, search->size, search->from,
                             options | search->options, search->data, limits);
    return status;
}

static int run_dfa(const struct search *search, size_t from, uint32_t options)
{
    size_t size = (DFA_SPARE_STATES + strlen(search->matcher->text)) * DFA_INTS_A_STATE;
    int *states = xmalloc(size * sizeof *states);
    int status = pcre2_dfa_match(search->matcher->code, search->subject, search->size, from,
                                 options, search->data, search->matcher->patient, states, size);
    free(states);
    return status;
}

static bool is_answer(int status)
{
    return status >= PCRE2_ERROR_NOMATCH;
}

static int run_matchers(const struct search *search)
{
    struct matcher *matcher = search->matcher;
    if (!matcher->needs_backtracking && search->size - search->from <= LONGEST_DFA_SUBJECT) {
        int status =
            matcher->is_costly ? PCRE2_ERROR_MATCHLIMIT : backtrack(search, matcher->brief);
        if (status != PCRE2_ERROR_MATCHLIMIT)
            return status;
        matcher->is_costly = is_answer(status = run_dfa(search, search->from, 0));
        if (is_answer(status))
            return status;
    }
    return backtrack(search, matcher->patient);
}

/* After a match. One that the DFA cannot follow, as with a back reference, stays as it is. */
static struct text longest_match(const struct search *search, const char *string)
{
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(search->data);
    size_t start = ends[0], end = ends[1];
    if (!search->matcher->needs_backtracking &&
        run_dfa(search, start, PCRE2_ANCHORED | PCRE2_NO_UTF_CHECK) >= 0)
        end = MAX(end, ends[1]);
    assert(start <= end && end <= search->size);
    return text_between(string + start, string + end);
}

static void give_up(const struct matcher *matcher, int status)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    explain(&failure, matcher->text, "is too costly to match; try fewer nested repeats", status);
    has_failed = true;
    pthread_mutex_unlock(&lock);
}

static bool match(const struct regex *pattern, const char *string, const char *at,
                  struct text *found)
{
    struct matcher *matcher = pattern->matcher;
    if (has_failed || !(matcher->ignores_case ? strcasestr : strstr)(at, matcher->prefix))
        return false;
    size_t from = (size_t)(at - string);
    struct search search = {.matcher = matcher,
                            .subject = (PCRE2_SPTR)string,
                            .size = from + strlen(at),
                            .from = from,
                            .data = allocated(pcre2_match_data_create(1, NULL))};
    /* PCRE2's own check takes longer than most matches. */
    search.options = is_ascii((struct text){string, search.size}) ? PCRE2_NO_UTF_CHECK : 0;
    char *valid = NULL;
    int status = run_matchers(&search);
    if (status == PCRE2_ERROR_BADUTFOFFSET ||
        (status <= PCRE2_ERROR_UTF8_ERR1 && status >= PCRE2_ERROR_UTF8_ERR21)) {
        search.subject = (PCRE2_SPTR)(valid = with_substitutes(string));
        while ((valid[search.from] & 0xc0) == 0x80)
            search.from++;
        status = run_matchers(&search);
    }
    if (!is_answer(status))
        give_up(matcher, status);
    else if (status >= 0 && found)
        *found = longest_match(&search, string);
    pcre2_match_data_free(search.data);
    free(valid);
    return status >= 0;
}

const char *pattern_prefix(const struct regex *pattern)
{
    return pattern->matcher->prefix;
}

bool pattern_matches(const struct regex *pattern, const char *string)
{
    return match(pattern, string, string, NULL);
}

struct text pattern_find(const struct regex *pattern, const char *string, const char *at)
{
    struct text found = NO_TEXT;
    match(pattern, string, at, &found);
    return found;
}

const char *pattern_failure(void)
{
    return has_failed ? failure.message : NULL;
}

void pattern_clear_failure(void)
{
    has_failed = false;
    failure.message[0] = '\0';
}
