/* What the interpreted languages do alike with values: where a collection is cut, which of its
 * items are secrets, and how arguments and results reach the core. */
#pragma once

#include "probes/core/texts.h"

/* The runtime's own handle on an object. */
typedef uintptr_t script_value;

enum {
    WORD_MOST = 100
};

/* The start of a string or symbol. Any other value has no size. */
struct word {
    size_t size;
    bool is_symbol; /* it comes from the source, so it may name a secret but is not one */
    char text[WORD_MOST + 1];
};

static inline void word_set(struct word *word, const char *text, size_t size)
{
    word->size = size < WORD_MOST ? size : WORD_MOST;
    word->is_symbol = false;
    if (size)
        probe_copy(word->text, text, word->size);
    word->text[word->size] = '\0';
}

/* `key` is NULL in a list. Gives whether to go on. */
typedef bool item_visitor(const script_value *key, script_value value, void *context);

/* None of these may run the program's code. */
struct language {
    void (*format_text)(struct value_text *out, script_value value, int depth);
    /* A key, and what stands between it and its value. */
    void (*format_key)(struct value_text *out, script_value key, int depth);
    void (*word_of)(script_value value, struct word *word);
    bool (*is_named)(script_value key, const char *name);
    /* Whether it is a number or the like, and so has no text in it. */
    bool (*is_scalar)(script_value value);
    /* True only if a map is quickly known not to have this key. May be NULL. */
    bool (*lacks_key)(script_value map, const char *name);
    /* Goes through a list or map, and does nothing with any other value. */
    void (*visit)(script_value collection, item_visitor *visitor, void *context);
    const char *before_pairs, *between_pairs, *before_fields, *after_field_name;
};

struct collection {
    script_value value;
    size_t count;
    bool has_pairs; /* in a list: a secret's name makes the next item one */
};

/* Says how many items are left out, if any. */
void format_rest(struct value_text *out, const char *separator, size_t shown, size_t count);
/* The items, with no brackets. */
void format_list_items(const struct language *language, struct value_text *out,
                       struct collection list, int depth);
/* With its braces; or ENVIRONMENT, for a copy of that. */
void format_map(const struct language *language, struct value_text *out, struct collection map,
                int depth);

/* The fields of one object, as they go by. */
struct fields {
    const struct language *language;
    struct value_text *out;
    int depth, count;
    const char *type, *alias;
    bool by_rule; /* filter_has_fields of those names */
    bool is_cut;  /* no more are wanted */
};

/* Rules know a name such as @total without its sign. */
void format_field(struct fields *fields, const char *name, size_t size, script_value value);

/* Gives whether it is the environment, so that what the call gets from it is to be withheld. */
bool script_argument(const struct language *language, struct probe_thread *thread, const char *name,
                     script_value value);
void script_result(const struct language *language, struct probe_thread *thread,
                   script_value value);

/* For --vars: the value of a variable or field, one that is inside a secret, and that of a map's
 * key. */
void script_format_named(const struct language *language, struct value_text *out, const char *name,
                         script_value value);
void script_format_secret(const struct language *language, struct value_text *out,
                          script_value value);
void script_format_entry(const struct language *language, struct value_text *out, script_value map,
                         script_value key, script_value value);
