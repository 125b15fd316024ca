/* From the numbers that probes gave functions to the store's. */
#include "formats/recording/reader.h"

#include <unistd.h>

#include "native/scopes.h"

/* Numbers past the limit are all damage, and share the entry after the last. */
static struct function *function_at(struct reader *reader, uint32_t number)
{
    size_t index = MIN(number, FUNCTION_LIMIT);
    ARRAY_RESERVE(reader->functions, index + 1);
    return &reader->functions.items[index];
}

void function_add_note(struct reader *reader, const struct note *note, int64_t offset)
{
    if (note->raw.id >= FUNCTION_LIMIT)
        return;
    struct function *function = function_at(reader, note->raw.id), before = *function;
    if (note->raw.kind == NOTE_TEMPLATES)
        function->templates = intern_add(&reader->templates, buffer_text(&reader->note));
    else if (note->raw.kind == NOTE_CODE)
        function->code = offset + 1;
    else
        function->note = offset + 1;
    reader->is_stale |= before.known && memcmp(&before, function, sizeof before);
}

bool note_of_function(struct reader *reader, uint32_t number, struct note *note)
{
    int64_t found = function_at(reader, number)->note;
    bool is_found = found && note_read(reader, found - 1, note);
    reader->is_stale |= number && !is_found;
    return is_found;
}

/* A file that has gone may still be held by the symbols that the rest is read with. */
static void need_file(struct reader *reader, const struct note *note)
{
    reader->is_hopeless |=
        reader->is_ahead && !symbols_keep(reader->reading->symbols, note->first, note->raw.b);
}

const char *function_template(const struct reader *reader, uint32_t number, bool of_result)
{
    if (number >= reader->functions.capacity || !reader->functions.items[number].templates)
        return NULL;
    struct text both = intern_text(&reader->templates, reader->functions.items[number].templates);
    return both.data + (of_result ? MIN(strlen(both.data) + 1, both.size) : 0);
}

/* The watcher holds the file open for as long as it lives. */
static void keep_from_watcher(struct reader *reader, const struct note *note)
{
    if (glob_matches("/proc/*/fd/*", note->second) && !access(note->second, R_OK))
        symbols_keep_from(reader->reading->symbols, note->first, note->raw.b, note->second);
}

void function_describe(struct reader *reader, const struct note *note, uint64_t start,
                       struct function_facts *facts)
{
    if (note->raw.kind == NOTE_FRAME && *note->second)
        keep_from_watcher(reader, note);
    need_file(reader, note);
    if (!symbols_describe(reader->reading->symbols, note->first, note->raw.b, start, facts))
        trace_notice(reader->trace, "functions not named, since their file is gone or has changed",
                     note->first, 1);
}

uint32_t function_define(struct reader *reader, uint32_t number)
{
    struct function *function = function_at(reader, number);
    if (function->known)
        return function->known;
    char lost[32];
    struct function_facts facts = {.name = lost};
    struct note note;
    if (!note_of_function(reader, number, &note)) {
        snprintf(lost, sizeof lost, "(function %u)", number);
        trace_notice(reader->trace, "functions whose names were lost", NULL, 1);
    } else if (note.raw.kind == NOTE_ADDRESS) {
        function_describe(reader, &note, note.raw.a, &facts);
    } else {
        facts = (struct function_facts){
            .name = note.first, .file = note.second, .line = (uint32_t)note.raw.a};
    }
    function->line = facts.line;
    return function->known =
               trace_function(reader->trace, text_of(facts.name), text_of(facts.file), facts.line);
}

static uint32_t position_of_code(struct reader *reader, const struct note *note, int64_t distance)
{
    struct buffer file = {0};
    uint64_t line = 0;
    need_file(reader, note);
    scopes_position(reader->reading->symbols, note->first, note->raw.b, note->raw.a,
                    note->raw.a + (uint64_t)distance, &file, &line);
    uint32_t position = trace_position(reader->trace, buffer_text(&file), (int64_t)line);
    buffer_free(&file);
    return position;
}

uint32_t position_define(struct reader *reader, uint32_t number, uint32_t at)
{
    const struct function *function = function_at(reader, number);
    int64_t found = function->code ? function->code : function->note;
    uint32_t position = 0;
    struct note note;
    if (found && note_read(reader, found - 1, &note)) {
        if (at < RAW_LINES && note.raw.kind == NOTE_FUNCTION)
            position = trace_position(reader->trace, text_of(note.second), at);
        else if (at >= RAW_LINES && (note.raw.kind == NOTE_CODE || note.raw.kind == NOTE_ADDRESS))
            position = position_of_code(reader, &note, (int64_t)at - RAW_CODE_MIDDLE);
    }
    *map_at(&reader->positions, (uint64_t)number << 32 | at) = (int64_t)position + 1;
    return position;
}
