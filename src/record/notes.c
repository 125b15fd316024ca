/* What the notes say of functions, processes, threads and pauses. */
#include "record/reader.h"

#include <errno.h>
#include <stdio.h>

/* False if it is cut or damaged. */
static bool note_at(const struct reader *reader, size_t offset, struct note *note)
{
    struct text left = text_after(buffer_text(&reader->notes), offset);
    if (left.size < sizeof note->raw)
        return false;
    memcpy(&note->raw, left.data, sizeof note->raw);
    left = text_after(left, sizeof note->raw);
    uint32_t size = note->raw.size;
    if (!note->raw.kind || size > left.size || (size && left.data[size - 1]))
        return false;
    note->first = size ? left.data : "";
    note->second = strlen(note->first) + 1 < size ? note->first + strlen(note->first) + 1 : "";
    return true;
}

struct process *process_numbered(struct reader *reader, uint32_t number)
{
    return &reader->processes.items[map_get(&reader->process_index, number)];
}

static void add_process(struct reader *reader, const struct note *note)
{
    *map_at(&reader->process_index, note->raw.id) = (int64_t)reader->processes.count;
    *ARRAY_ADD(reader->processes) = (struct process){
        .pid = (int32_t)note->raw.a, .name = intern_add(&reader->names, text_of(note->first))};
}

static void add_pause(struct reader *reader, const struct raw_note *note)
{
    struct pause none = {0}, *last = reader->pauses.count ? ARRAY_LAST(reader->pauses) : &none;
    uint64_t time = since_start(reader, note->a);
    bool is_paused = last->end == UINT64_MAX;
    if (note->kind == NOTE_RESUME && is_paused)
        last->end = MAX(time, last->start);
    if (note->kind == NOTE_PAUSE && !is_paused) {
        struct pause pause = {MAX(time, last->end), UINT64_MAX};
        *ARRAY_ADD(reader->pauses) = pause;
    }
}

static void take_note(struct reader *reader, const struct note *note, size_t offset,
                      struct intern *runtimes)
{
    struct process *process = process_numbered(reader, note->raw.id);
    switch (note->raw.kind) {
    case NOTE_FUNCTION:
    case NOTE_ADDRESS:
    case NOTE_FRAME:
        *ARRAY_ADD(reader->functions) = (struct function){.note = offset + 1};
        *map_at(&reader->function_index, note->raw.id) = (int64_t)reader->functions.count;
        break;
    case NOTE_TEMPLATES:
        *map_at(&reader->templates, note->raw.id) = (int64_t)offset + 1;
        break;
    case NOTE_PROCESS:
        add_process(reader, note);
        break;
    case NOTE_THREAD_NAME:
        *map_at(&reader->thread_names, note->raw.id) =
            intern_add(&reader->names, text_of(note->first));
        break;
    case NOTE_CALL_COST:
        /* Of two runtimes in one process, the first is the one that runs it. */
        if (!process->call_cost) {
            process->call_cost = MIN(note->raw.b, UINT32_MAX);
            process->inside_cost = MIN(note->raw.a, process->call_cost);
        }
        break;
    case NOTE_PAUSE:
    case NOTE_RESUME:
        add_pause(reader, &note->raw);
        break;
    case NOTE_PROPERTY:
        trace_property(reader->trace, note->first, text_of(note->second));
        break;
    case NOTE_NOTICE:
        trace_notice(reader->trace, note->first, *note->second ? note->second : NULL, 1);
        break;
    case NOTE_SOURCE:
        trace_source_file(reader->trace, text_of(note->first), text_of(note->second));
        break;
    case NOTE_STATEMENTS:
        statements_add(reader, note->raw.id, note->first, note->second);
        break;
    case NOTE_RUNTIME:
        intern_add(runtimes, text_of(note->first));
        break;
    default:
        trace_notice(reader->trace, "damaged notes skipped", NULL, 1);
    }
}

static void name_runtimes(struct reader *reader, const struct intern *runtimes)
{
    struct buffer list = {0};
    for (uint32_t id = 1; id <= runtimes->ends.count; id++)
        buffer_printf(&list, "%s%s", id > 1 ? ", " : "", intern_text(runtimes, id).data);
    reader->reading->had_runtime = list.size;
    if (list.size)
        trace_property(reader->trace, "runtime", buffer_text(&list));
    buffer_free(&list);
}

static bool read_whole(const char *directory, struct buffer *notes, struct error *error)
{
    char *path = xformat("%s/notes", directory);
    FILE *file = fopen(path, "re");
    for (size_t size; file && (size = fread(buffer_room(notes, BUFSIZ), 1, BUFSIZ, file));)
        notes->size += size;
    if (!file || ferror(file))
        error_set(error, "notes: %s", strerror(errno));
    if (file)
        fclose(file);
    free(path);
    return !failed(error);
}

bool notes_read(struct reader *reader, const char *directory, struct error *error)
{
    *ARRAY_ADD(reader->processes) = (struct process){0};
    if (!read_whole(directory, &reader->notes, error))
        return false;
    struct intern runtimes = {0};
    struct note note;
    size_t offset = 0;
    for (; note_at(reader, offset, &note); offset += sizeof note.raw + note.raw.size)
        take_note(reader, &note, offset, &runtimes);
    if (offset < reader->notes.size)
        trace_notice(reader->trace, "damaged notes skipped", NULL, 1);
    for (size_t i = 1; i < reader->processes.count; i++)
        if (reader->processes.items[i].pid == reader->control->program_pid)
            reader->program = &reader->processes.items[i];
    name_runtimes(reader, &runtimes);
    intern_free(&runtimes);
    return true;
}

static uint32_t define(struct reader *reader, const struct note *note)
{
    struct function_facts facts = {
        .name = note->first, .file = note->second, .line = (uint32_t)note->raw.a};
    if (note->raw.kind == NOTE_ADDRESS &&
        !symbols_describe(reader->reading->symbols, note->first, note->raw.b, note->raw.a, &facts))
        trace_notice(reader->trace, "functions not named, since their file is gone or has changed",
                     note->first, 1);
    return trace_function(reader->trace, text_of(facts.name), text_of(facts.file), facts.line);
}

bool note_of_function(const struct reader *reader, uint32_t number, bool templates,
                      struct note *note)
{
    size_t found =
        (size_t)map_get(templates ? &reader->templates : &reader->function_index, number);
    found = found && !templates ? reader->functions.items[found - 1].note : found;
    return found && note_at(reader, found - 1, note);
}

uint32_t function_numbered(struct reader *reader, uint32_t number)
{
    int64_t *index = map_at(&reader->function_index, number);
    if (!*index) {
        *ARRAY_ADD(reader->functions) = (struct function){0};
        *index = (int64_t)reader->functions.count;
    }
    struct function *function = &reader->functions.items[*index - 1];
    struct note note;
    if (!function->known && function->note && note_at(reader, function->note - 1, &note))
        function->known = define(reader, &note);
    if (!function->known) {
        char name[32];
        snprintf(name, sizeof name, "(function %u)", number);
        function->known = trace_function(reader->trace, text_of(name), NO_TEXT, 0);
        trace_notice(reader->trace, "functions whose names were lost", NULL, 1);
    }
    return function->known;
}

uint32_t lane_thread(struct reader *reader, struct lane *lane)
{
    const struct raw_chunk *origin = &lane->origin;
    if (lane->thread ||
        (!lane->fiber && (lane->thread = (uint32_t)map_get(&reader->threads, origin->thread))))
        return lane->thread;
    char pid[16], tid[16], fiber[32];
    snprintf(pid, sizeof pid, "%d", origin->pid);
    snprintf(tid, sizeof tid, "%d", origin->tid);
    lane->thread = trace_new_thread(reader->trace, text_of(pid), text_of(tid));
    if (!lane->fiber)
        *map_at(&reader->threads, origin->thread) = lane->thread;

    struct text process =
        lane->process->name ? intern_text(&reader->names, lane->process->name) : NO_TEXT;
    uint32_t given =
        (uint32_t)map_get(&reader->thread_names, lane->fiber ? lane->fiber : origin->thread);
    struct text name = given ? intern_text(&reader->names, given) : NO_TEXT;
    if (!given && lane->fiber)
        name = (struct text){fiber,
                             (size_t)snprintf(fiber, sizeof fiber, "fiber %u", ++reader->fibers)};
    else if (!given && origin->tid == origin->pid)
        name = origin->pid == reader->control->program_pid ? TEXT("main") : process;
    if (name.size)
        trace_name_thread(reader->trace, lane->thread, name);
    if (process.size)
        trace_name_process(reader->trace, text_of(pid), process);
    return lane->thread;
}
