#include "cli/deaths.h"

#include "base/unicode.h"
#include "base/units.h"
#include "query/frames.h"

enum {
    MOST_DEATHS = 5,
    TOP_FRAMES = 5,
    MOST_FRAMES = 16, /* to reach one that has a line */
};

void tell_printable(const struct buffer *words)
{
    struct buffer safe = {0};
    add_printable(&safe, buffer_text(words));
    tell("%s", buffer_string(&safe));
    buffer_free(&safe);
}

/* Innermost first. Those of the C library's abort would alone fill the few that are shown. */
static void tell_frames(struct db *db, const struct death *death, size_t wanted)
{
    struct call_list stack = {0};
    struct buffer line = {0};
    query_stack(db, death->call, &stack);
    size_t left = stack.count, placed = 0;
    for (; left && placed < wanted && stack.count - left < (placed ? MOST_FRAMES : wanted * 2);
         left--) {
        const struct call *frame = &stack.items[left - 1];
        struct position at =
            left < stack.count
                ? query_position_calling(db, frame, frame + 1)
                : query_position_at(db, frame, (struct stack_moment){.time = death->time});
        line.size = 0;
        buffer_printf(&line, "    in %s", db_function(db, frame->function)->name);
        if (at.file)
            buffer_printf(&line, " at %s:%lld", basename(at.file), (long long)at.line);
        tell_printable(&line);
        placed += at.file || placed;
    }
    if (left)
        tell("    and %s more", format_count((int64_t)left).text);
    buffer_free(&line);
    free(stack.items);
}

void tell_deaths(struct db *db, const death_list *deaths, enum death_kind last, size_t frames)
{
    struct buffer words = {0};
    size_t count = 0;
    while (count < deaths->count && deaths->items[count].kind <= last)
        count++;
    for (size_t i = 0; i < MIN(count, MOST_DEATHS); i++) {
        const struct death *death = &deaths->items[i];
        words.size = 0;
        death_describe(db, death, &words);
        tell_printable(&words);
        if (frames && death->call && death->kind == DEATH_CRASH)
            tell_frames(db, death, i ? 1 : frames);
    }
    if (count > MOST_DEATHS)
        tell("%s more died of signals; list them with: tracetui system %s --failed --kind signal",
             format_count((int64_t)(count - MOST_DEATHS)).text, db_name(db));
    buffer_free(&words);
}

bool tell_recorded_deaths(const char *path, bool suggests_browser)
{
    struct error error = {0};
    struct db *db = db_open(path, path, &error);
    death_list deaths = {0};
    if (!db)
        return false;
    deaths_find(db, &deaths);
    tell_deaths(db, &deaths, DEATH_BY_KILL, TOP_FRAMES);
    bool has_told = deaths.count && deaths.items->kind <= DEATH_BY_KILL;
    if (has_told && suggests_browser && deaths.items->is_program)
        tell("the program died of %s; see where with: tracetui --end %s", db_property(db, "exit"),
             path);
    else if (has_told && suggests_browser)
        tell("see where with: tracetui --end %s", path);
    deaths_free(&deaths);
    db_close(db);
    return has_told;
}
