/* The words of memory that an object's spelling depends on; see spellings.h. The layouts are from
 * include/ruby/internal/core, st.h, internal/hash.h and internal/struct.h. Wherever Ruby gives a
 * value too, the two are compared, and the guards fall short if they differ. */
#include "probes/runtimes/ruby/ruby.h"

enum {
    SLOT_WORDS = 5, /* no object takes fewer */
    ENTRIES_MOST = 64,
    HASH_HAS_TABLE = 1 << 15,
    HASH_SIZE_SHIFT = 16,
    HASH_BOUND_SHIFT = 20,
    OBJECT_HAS_HEAP = 1 << 16, /* from 4.0 */
    STRUCT_SIZE_SHIFT = 13,
    UNSET = 0x34, /* before 3.2, a variable that this instance of its class lacks */
};

/* What follows the first two words of an st_table. */
struct table {
    size_t count;
    const void *bins;
    size_t start, bound;
    const rb_value (*entries)[3];
};

static const rb_value *words_of(rb_value value)
{
    return (const rb_value *)value;
}

/* Only an instance is spelled by its class. */
void guard_header(rb_value value)
{
    enum rb_type type = type_of(value);
    guard_words(words_of(value), type == T_STRING || type == T_ARRAY || type == T_HASH ? 1 : 2);
}

void guard_slot(rb_value value)
{
    guard_words(words_of(value), SLOT_WORDS);
}

void guard_start(rb_value value, size_t most)
{
    enum rb_type type = type_of(value);
    if (!guard_stack || type == T_SPECIAL)
        return;
    /* A symbol has its hash there. */
    if (type == T_SYMBOL)
        guard_slot(value);
    else
        guard_header(value);
    if (type != T_STRING)
        return;
    /* Its size, unless that is in its flags, and where its bytes are, unless they follow. */
    guard_words(words_of(value) + 2, *words_of(value) & LAYOUT_BIT ? 2 : ruby.version >= 302);
    struct bytes text = bytes_of(value);
    guard_bytes(text.data, text.size < most ? text.size : most);
}

void guard_array(rb_value array)
{
    if (!(*words_of(array) & LAYOUT_BIT))
        guard_words(words_of(array) + 2, 1);
}

static void guard_equal(const rb_value *at, rb_value value)
{
    if (*at != value)
        guards_fall_short();
    guard_words(at, 1);
}

void guard_item(rb_value array, long index, rb_value item)
{
    const rb_value *words = words_of(array);
    if (!guard_stack)
        return;
    bool is_embedded = *words & LAYOUT_BIT;
    guard_words(words + 4, !index && !is_embedded);
    guard_equal((is_embedded ? words + 2 : words_of(words[4])) + index, item);
}

void guard_member(rb_value value, long index, rb_value member)
{
    const rb_value *words = words_of(value);
    bool is_embedded = *words >> STRUCT_SIZE_SHIFT & (ruby.version < 303 ? 3 : 0x7f);
    if (!guard_stack)
        return;
    if (!index && !is_embedded)
        guard_words(words + 2, 2);
    guard_equal((is_embedded ? words + 2 : words_of(words[3])) + index, member);
}

static void guard_table(const struct table *table, size_t count)
{
    if (table->count != count || table->bound - table->start > ENTRIES_MOST) {
        guards_fall_short();
        return;
    }
    guard_words(&table->count, 1);
    guard_words(&table->start, 3);
    guard_words(table->entries + table->start, 3 * (table->bound - table->start));
}

/* A small hash has an array of pairs, which from 3.3 follows a word of hints. */
void guard_hash(rb_value hash)
{
    if (!guard_stack)
        return;
    const rb_value *words = words_of(hash);
    bool is_embedded = ruby.version >= 303;
    const rb_value *body = is_embedded ? words + 3 : words_of(words[2]);
    size_t count = ruby.rb_hash_size_num(hash);
    guard_words(words + 2, !is_embedded && (count || *words & HASH_HAS_TABLE));
    if (*words & HASH_HAS_TABLE)
        guard_table((const struct table *)(body + 2), count);
    else if ((*words >> HASH_SIZE_SHIFT & 15) != count)
        guards_fall_short();
    else if (count)
        guard_words(body + is_embedded, 2 * (*words >> HASH_BOUND_SHIFT & 15));
}

/* Before 3.2 an object says how many places it has. From then its shape, in its flags, does. */
struct variable_places guard_variables(rb_value value)
{
    const rb_value *words = words_of(value);
    if (type_of(value) != T_OBJECT)
        guards_fall_short();
    if (!guard_stack || type_of(value) != T_OBJECT)
        return (struct variable_places){0};
    if (ruby.version >= 302) {
        bool is_embedded = ruby.version < 400 ? *words & LAYOUT_BIT : !(*words & OBJECT_HAS_HEAP);
        guard_words(words + 2, !is_embedded);
        return (struct variable_places){is_embedded ? words + 2 : words_of(words[2]), NULL, true};
    }
    if (*words & LAYOUT_BIT)
        return (struct variable_places){words + 2, words + SLOT_WORDS, false};
    guard_words(words + 2, 2);
    const rb_value *places = words_of(words[3]);
    return (struct variable_places){places, places ? places + (uint32_t)words[2] : NULL, false};
}

static void guard_unset(struct variable_places *places)
{
    while (places->end && places->at < places->end && *places->at == UNSET)
        guard_words(places->at++, 1);
}

void guard_variable(struct variable_places *places, rb_value value)
{
    if (!places->at)
        return;
    places->is_empty = false;
    guard_unset(places);
    if (places->at == places->end || *places->at != value) {
        guards_fall_short();
        places->at = NULL;
    } else {
        guard_words(places->at++, 1);
    }
}

void guard_no_more_variables(struct variable_places *places)
{
    if (!places->at)
        return;
    guard_unset(places);
    /* One with no variables may keep them in a table, whatever its shape. */
    if (places->is_empty || (places->end && places->at != places->end))
        guards_fall_short();
}
