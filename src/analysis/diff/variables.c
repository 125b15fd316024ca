#include "analysis/diff/variables.h"

#include "analysis/words.h"
#include "query/moments.h"

enum {
    NEAREST_CALLS = 50,
    MOST_NAMES = 5
};

#define READ "getenv "

/* Each name has a space after it. */
static void list_reads(struct buffer *names, struct db *db, const struct difference_side *side)
{
    struct instant instant = {0};
    int64_t next = side->lane ? query_first_call_from(db, side->lane, side->time) : 0;
    int64_t time = add_clamped(side->time, 1);
    for (int left = MOST_NAMES;
         side->lane && left && query_instant_from(db, side->lane, time, true, &instant) &&
         next - query_first_call_from(db, side->lane, instant.time) <= NEAREST_CALLS;
         left--, time = instant.time) {
        struct text name =
            text_after(buffer_text(&instant.name), MIN(strlen(READ), instant.name.size));
        if (text_starts(buffer_text(&instant.name), TEXT(READ)) && name.size &&
            !find_word(buffer_text(names), name))
            buffer_printf(names, "%.*s ", TEXT_ARGS(name));
    }
    instant_free(&instant);
}

void add_variables_read(struct buffer *names, struct db *const dbs[SIDES],
                        const struct difference *difference)
{
    struct buffer read[SIDES] = {0};
    for (int side = 0; side < SIDES; side++)
        list_reads(&read[side], dbs[side], &difference->sides[side]);
    for (const char *at = buffer_string(&read[LEFT]); *at; at += strcspn(at, " ") + 1) {
        struct text name = {at, strcspn(at, " ")};
        if (name.size && find_word(buffer_text(&read[RIGHT]), name))
            buffer_printf(names, "%s%.*s", names->size ? ", " : "", TEXT_ARGS(name));
    }
    for (int side = 0; side < SIDES; side++)
        buffer_free(&read[side]);
}
