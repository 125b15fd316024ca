/* Arguments and results. A runtime formats each value as its language would, into a bounded buffer;
 * secrets are masked here, before they reach any file. */
#pragma once

#include "probes/core/probe.h"
#include "values/bounds.h"

#include <string.h>

/* Begin with value_text_start. What does not fit is left out, and an ellipsis marks the cut. */
struct value_text {
    size_t size;
    bool is_full;
    char text[VALUE_TEXT_MOST + 4];
};

static inline void value_text_start(struct value_text *out)
{
    out->size = 0;
    out->is_full = false;
}

/* For text that does not all fit. */
void format_cut(struct value_text *out, const char *text);

static inline __attribute__((always_inline)) void format_bytes(struct value_text *out,
                                                               const char *text, size_t size)
{
    if (out->is_full)
        return;
    if (UNLIKELY(size > VALUE_TEXT_MOST - out->size)) {
        format_cut(out, text);
        return;
    }
    memcpy(out->text + out->size, text, size);
    out->size += size;
}

void format_signed(struct value_text *out, int64_t value);
void format_unsigned(struct value_text *out, uint64_t value);
/* One byte, as \n or \x1b. */
void format_escape(struct value_text *out, unsigned char byte);
/* UTF-8 in quotes, with escapes; or MASKED, if it is a string that probe_remember_secret saw. */
void format_string(struct value_text *out, const char *text, size_t size, char quote);
/* The same, for text that has been masked already. */
void format_in_quotes(struct value_text *out, const char *text, size_t size, char quote);
/* Text with no quotes, such as an exception's message, with known secrets masked. */
void format_message(struct value_text *out, const char *text, size_t size);

static inline __attribute__((always_inline)) void format_text(struct value_text *out,
                                                              const char *text)
{
    if (!out->is_full)
        format_bytes(out, text, strlen(text));
}

/* Whether a parameter, field or key of this name is to be spelled MASKED. */
bool probe_is_secret(const char *name, size_t size);
/* For a string that is recorded unspelled: whether it is a word that names a secret, and whether
 * format_string would mask any of it. */
bool probe_names_secret(const char *text, size_t size);
bool probe_masks_string(const char *text, size_t size);
/* Whether it is a word such as --password, which makes the next in a list a secret. */
bool probe_is_secret_option(const char *text, size_t size);

/* lexemes.c: whether a value is a lexer's token or a list of them, and so no secret by any name. */
bool spells_lexeme(const struct value_text *value);

/* secrets.c */

struct masker *probe_masker(void);
const struct known *probe_known(void);
/* Remembers the values of those with a secret's name. The list may be NULL. */
void probe_remember_variables(char *const *environment);
/* Call with each string that is masked, so that it stays masked under any other name. */
void probe_remember_secret(const char *text, size_t size);
/* The same for a string that was found inside a secret, or inside other text. */
void probe_remember_part(const char *text, size_t size);
/* The same for the value in "?token=VALUE&", as a URL's query or a form has it. Gives whether
 * there is one. */
bool probe_remember_query(const char *text, size_t size);
/* Takes the next string of a call, and gives whether it is a secret, as after "curl" and "-u". */
bool probe_takes_secret_word(const char *text, size_t size);
void probe_begin_words(void);
/* Whether no word so far bears on the next. */
bool probe_words_are_idle(void);
/* Whether the start of this text holds such a string, or a value from the environment. */
bool probe_holds_secret(const char *text, size_t size);
/* Goes up once a new secret can be found. */
extern __attribute__((visibility("hidden"))) _Atomic uint64_t probe_secrets_age;
/* Whether the environment had this name with this value. */
bool probe_is_variable(const char *name, size_t name_size, const char *text, size_t size);

/* recent.c: one of the thread's latest values that is the same and is in its chunk; or NULL. */
char *recent_find(const struct probe_thread *thread, const char *text, size_t size);

/* texts.c: the values that are spelled next are this function's. */
void texts_begin(struct probe_thread *thread, probe_function function);

/* runs.c: whether this is a run whose values and lines are kept. */
bool runs_are_chosen(const struct probe_thread *thread);

static inline bool probe_keeps_details(const struct probe_thread *thread)
{
    return LIKELY(!(probe.options & RAW_OPTION_ONLY_RUNS)) || runs_are_chosen(thread);
}

/* Ask before spelling anything: the first before probe_enter, the second before probe_leave. */
bool probe_wants_arguments_slowly(struct probe_thread *thread, probe_function function);

static inline bool probe_wants_arguments(struct probe_thread *thread, probe_function function)
{
    return UNLIKELY(function & FUNCTION_ARGUMENTS) && probe_keeps_details(thread) &&
           probe_wants_arguments_slowly(thread, function);
}

static inline bool probe_wants_result(struct probe_thread *thread)
{
    if (LIKELY(!(thread->stack.top->function & FUNCTION_RESULT)) || !probe_keeps_details(thread) ||
        !probe_is_kept(thread))
        return false;
    probe_charge(thread);
    texts_begin(thread, thread->stack.top->function);
    return true;
}

/* Whether probe_result will mask the result: the function is named like a secret, or one of its
 * arguments was the name of one, as in getenv("API_TOKEN"). */
static inline bool probe_result_is_secret(const struct probe_thread *thread)
{
    return thread->stack.top->function & FUNCTION_SECRET ||
           thread->stack.top->state & (FRAME_SECRET | FRAME_WITHHELD);
}

/* For RAW_OPTION_THROWS: an instant in the call that is raising. The text is "Type: message". */
void probe_throw(struct probe_thread *thread, const struct value_text *exception);

/* These mask by name too, so a runtime cannot forget to. */
void probe_argument(struct probe_thread *thread, const char *name, const struct value_text *value);
void probe_result(struct probe_thread *thread, const struct value_text *value);
/* For the core's other records. The payload has `before` bytes, and then room for the value. */
void probe_commit_value(struct probe_thread *thread, enum raw_record type, char *payload,
                        size_t before, const struct value_text *value, bool masked);
