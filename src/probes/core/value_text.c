#include "probes/core/value_text.h"

#include "probes/abi/repeats.h"
#include "probes/core/internal.h"
#include "probes/core/texts.h"
#include "values/scan.h"

#include <stdio.h>

enum {
    NAME_MOST = 200,
    SCANNED_MOST = 2 * VALUE_TEXT_MOST,
    REPEAT_LEAST = 16, /* bytes of a spelling that is worth a reference */
    VERDICTS = 1 << 14,
};

/* A cut never falls inside a character. */
static size_t whole_characters(const char *text, size_t size)
{
    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    return size;
}

void format_cut(struct value_text *out, const char *text)
{
    char *end =
        mempcpy(out->text + out->size, text, whole_characters(text, VALUE_TEXT_MOST - out->size));
    end = mempcpy(end, ELLIPSIS, sizeof ELLIPSIS - 1);
    out->size = (size_t)(end - out->text);
    out->is_full = true;
}

void format_unsigned(struct value_text *out, uint64_t value)
{
    char digits[20], *at = digits + sizeof digits;
    if (out->is_full)
        return;
    do
        *--at = (char)('0' + value % 10);
    while (value /= 10);
    format_bytes(out, at, (size_t)(digits + sizeof digits - at));
}

void format_signed(struct value_text *out, int64_t value)
{
    if (value < 0)
        format_text(out, "-");
    format_unsigned(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void format_escape(struct value_text *out, unsigned char byte)
{
    static const char hex[] = "0123456789abcdef";
    char letter = (char)(byte == '\n' ? 'n' : byte == '\t' ? 't' : byte == '\r' ? 'r' : byte);
    if (letter >= ' ' && byte < 0x7f)
        format_bytes(out, (char[]){'\\', letter}, 2);
    else
        format_bytes(out, (char[]){'\\', 'x', hex[byte >> 4], hex[byte & 15]}, 4);
}

static bool mask_inside(const char *text, size_t size, struct masked_text *out)
{
    return text_mask_value(probe_masker(), text, size < SCANNED_MOST ? size : SCANNED_MOST,
                           probe_remember_part, out);
}

enum secrecy {
    SECRECY_NONE,
    SECRECY_KNOWN, /* it holds a string that was masked before */
    SECRECY_NAMED, /* it has a secret's name, and then the secret */
};

/* The same strings come again and again, so those that have no secret are remembered, by a hash of
 * all that is searched. Each word stands alone, so threads share them with no lock. */
static struct verdict {
    _Atomic uint64_t names_none; /* the hash: this depends on the rules alone */
    _Atomic uint64_t holds_none; /* the hash plus probe_secrets_age, so a new secret undoes it */
} verdicts[VERDICTS];

/* A message is searched even if it has nothing that seems to introduce a secret. */
static enum secrecy secrecy_of(const char *text, size_t size, bool is_message)
{
    size_t scanned = size < SCANNED_MOST ? size : SCANNED_MOST;
    uint64_t hash = name_hash(text, scanned) ^ (is_message ? UINT64_MAX : 0);
    uint64_t dated = hash + probe_secrets_age;
    struct verdict *verdict = &verdicts[hash % VERDICTS];
    if (LIKELY(verdict->holds_none == dated))
        return SECRECY_NONE;
    bool may_name =
        verdict->names_none != hash && (is_message || text_may_name_secret(text, scanned));
    bool has_query = may_name && probe_remember_query(text, size);
    size_t at = 0;
    do
        if (probe_holds_secret(text + at, size - at))
            return SECRECY_KNOWN;
    while (is_message && (at += STRING_MOST) < size && at < VALUE_TEXT_MOST);
    if (may_name && mask_inside(text, size, NULL))
        return SECRECY_NAMED;
    if (!has_query) {
        atomic_store_explicit(&verdict->names_none, hash, memory_order_relaxed);
        atomic_store_explicit(&verdict->holds_none, dated, memory_order_relaxed);
    }
    return SECRECY_NONE;
}

bool probe_masks_string(const char *text, size_t size)
{
    return probe_takes_secret_word(text, size) || secrecy_of(text, size, false) != SECRECY_NONE;
}

/* Apart, so that only a string with a secret in it takes this much stack. */
static __attribute__((noinline)) void format_masked(struct value_text *out, const char *text,
                                                    size_t size, char quote)
{
    struct masked_text masked;
    mask_inside(text, size, &masked);
    if (probe_holds_secret(masked.text, masked.size))
        format_text(out, MASKED);
    else if (quote)
        format_in_quotes(out, masked.text, masked.size, quote);
    else
        format_bytes(out, masked.text, masked.size);
}

void format_string(struct value_text *out, const char *text, size_t size, char quote)
{
    if (probe_takes_secret_word(text, size)) {
        format_text(out, MASKED);
        return;
    }
    if (probe_current && probe_current->wants_text) {
        texts_format(probe_current, out, text, size, quote);
        return;
    }
    enum secrecy secrecy = secrecy_of(text, size, false);
    if (secrecy == SECRECY_KNOWN)
        format_text(out, MASKED);
    else if (secrecy == SECRECY_NAMED)
        format_masked(out, text, size, quote);
    else if (!out->is_full)
        format_in_quotes(out, text, size, quote);
}

/* The size of the character that is not ASCII at the start of this text; 0 if it is not UTF-8. */
static size_t character_size(const char *text, size_t size)
{
    unsigned char first = (unsigned char)*text;
    size_t length = first < 0xc2 || first > 0xf4 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++)
        if (i == size || (text[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

/* Whether these eight bytes are all ASCII that needs no escape. A byte that is too small or is
 * matched borrows, and one that is too large carries, into its top bit. */
static bool are_plain(const char *text, char quote)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t bytes;
    memcpy(&bytes, text, sizeof bytes);
    return !((bytes | (bytes + ones) | (bytes - ' ' * ones) | ((bytes ^ '\\' * ones) - ones) |
              ((bytes ^ (unsigned char)quote * ones) - ones)) &
             0x80 * ones);
}

void format_in_quotes(struct value_text *out, const char *text, size_t size, char quote)
{
    size_t kept = size > STRING_MOST ? whole_characters(text, STRING_MOST) : size, plain = 0;
    format_bytes(out, &quote, 1);
    for (size_t i = 0; i < kept; i++) {
        while (i + 8 < kept && are_plain(text + i, quote))
            i += 8;
        unsigned char byte = (unsigned char)text[i];
        size_t length = byte > 0x7f ? character_size(text + i, kept - i) : 0;
        if (length) {
            i += length - 1;
        } else if (byte < ' ' || byte >= 0x7f || byte == '\\' || text[i] == quote) {
            format_bytes(out, text + plain, i - plain);
            format_escape(out, byte);
            plain = i + 1;
        }
    }
    format_bytes(out, text + plain, kept - plain);
    if (kept < size)
        format_text(out, ELLIPSIS);
    format_bytes(out, &quote, 1);
}

void format_message(struct value_text *out, const char *text, size_t size)
{
    enum secrecy secrecy = secrecy_of(text, size, true);
    if (secrecy == SECRECY_KNOWN)
        format_text(out, MASKED);
    else if (secrecy == SECRECY_NAMED)
        format_masked(out, text, size, 0);
    else
        format_bytes(out, text, size);
}

bool probe_is_secret(const char *name, size_t size)
{
    return masks_name(probe_masker(), name, size);
}

bool probe_wants_arguments_slowly(struct probe_thread *thread, probe_function function)
{
    if (function & FUNCTION_STARTS)
        calls_start_recording();
    if (!probe_shows(thread, function) || !timeline_is_on(thread))
        return false;
    /* Otherwise the arguments would go to a call that is entered late. */
    calls_catch_up(thread);
    probe_charge(thread);
    texts_begin(thread, function);
    return true;
}

bool probe_names_secret(const char *text, size_t size)
{
    return word_names_secret(probe_masker(), text, size);
}

bool probe_is_secret_option(const char *text, size_t size)
{
    return word_is_secret_option(probe_masker(), text, size);
}

/* Whether the value is a quoted word that names a secret. */
static bool names_secret(const struct value_text *value)
{
    return value->size > 2 && (*value->text == '\'' || *value->text == '"') &&
           probe_names_secret(value->text + 1, value->size - 2);
}

void probe_commit_value(struct probe_thread *thread, enum raw_record type, char *payload,
                        size_t before, const struct value_text *value, bool masked)
{
    char *room = payload + before, *first = NULL;
    size_t size = masked ? sizeof MASKED - 1 : value->size;
    if (masked)
        memcpy(room, MASKED, size);
    else if (thread->wants_text)
        size = texts_copy(thread, value, type == RAW_RESULT, room);
    else if (size < REPEAT_LEAST || !(first = recent_find(thread, value->text, size)))
        memcpy(room, value->text, size);
    if (first)
        memcpy(room, &(struct raw_repeat){0, true, (uint16_t)(room - first), (uint16_t)size},
               sizeof(struct raw_repeat));
    probe_commit(thread, type, before + (first ? sizeof(struct raw_repeat) : size));
    recent_add(thread, first ? first : room, size);
}

void probe_argument(struct probe_thread *thread, const char *name, const struct value_text *value)
{
    if (!timeline_is_on(thread) || (thread->wants_text && !texts_keep_argument(thread, name)))
        return;
    size_t name_size = strnlen(name, NAME_MOST);
    /* In set("password", text), the secret is the argument after its name. */
    bool masked = thread->secret_argument || (probe_is_secret(name, name_size) &&
                                              !(strcasestr(name, "token") && spells_lexeme(value)));
    size_t size = masked ? sizeof MASKED - 1 : value->size;
    char *room =
        probe_reserve(thread, thread->wants_text ? RAW_MOST_PAYLOAD : name_size + 1 + size);
    memcpy(room, name, name_size);
    room[name_size] = '\0';
    probe_commit_value(thread, RAW_ARGUMENT, room, name_size + 1, value, masked);
    thread->awaits_enter = true;
    thread->has_arguments = !thread->wants_text;
    thread->secret_argument |= !masked && names_secret(value);
}

void probe_result(struct probe_thread *thread, const struct value_text *value)
{
    bool masked =
        probe_result_is_secret(thread) &&
        (thread->stack.top->state & (FRAME_SECRET | FRAME_WITHHELD) || !spells_lexeme(value));
    size_t size = masked ? sizeof MASKED - 1 : value->size;
    char *room = probe_reserve(thread, thread->wants_text ? RAW_MOST_PAYLOAD : size);
    probe_commit_value(thread, RAW_RESULT, room, 0, value, masked);
}

void probe_throw(struct probe_thread *thread, const struct value_text *exception)
{
    char name[NAME_MOST];
    const char *colon = memmem(exception->text, exception->size, ": ", 2);
    if (!probe_wants_arguments_slowly(thread, FUNCTION_TRACED))
        return;
    snprintf(name, sizeof name, "throw %.*s",
             (int)(colon ? (size_t)(colon - exception->text) : exception->size), exception->text);
    probe_argument(thread, "exception", exception);
    probe_instant(thread, name);
}
