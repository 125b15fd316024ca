/* What the notes say of functions, processes, threads and pauses. */
#include "formats/recording/reader.h"

#include <errno.h>
#include <fcntl.h>

enum {
    NOTE_STEP = 1 << 16 /* a damaged size takes no more memory than the file holds */
};

static bool read_next(struct reader *reader, struct note *note)
{
    struct buffer *text = &reader->note;
    if (fread(&note->raw, sizeof note->raw, 1, reader->notes) != 1 || !note->raw.kind)
        return false;
    uint32_t size = note->raw.size;
    for (text->size = 0; text->size < size;) {
        size_t step = MIN(size - text->size, NOTE_STEP);
        if (fread(buffer_room(text, step), step, 1, reader->notes) != 1)
            return false;
        text->size += step;
    }
    if (size && text->data[size - 1])
        return false;
    note->first = size ? text->data : "";
    note->second = strlen(note->first) + 1 < size ? note->first + strlen(note->first) + 1 : "";
    return true;
}

bool note_read(struct reader *reader, int64_t offset, struct note *note)
{
    return !fseeko(reader->notes, offset, SEEK_SET) && read_next(reader, note);
}

struct process *process_numbered(struct reader *reader, uint32_t number)
{
    return &reader->processes.items[map_get(&reader->process_index, number)];
}

static void add_process(struct reader *reader, const struct note *note)
{
    *map_at(&reader->process_index, note->raw.id) = (int64_t)reader->processes.count;
    *ARRAY_ADD(reader->processes) = (struct process){
        .number = note->raw.id,
        .pid = (int32_t)note->raw.a,
        .has_foreign_pid = note->raw.extra == LIFE_UNKNOWN || note->raw.extra == LIFE_BY_LOCK_ALONE,
        .name = intern_add(&reader->names, text_of(note->first)),
        .first_time = since_start(reader, note->raw.b)};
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

static void take_note(struct reader *reader, const struct note *note, int64_t offset)
{
    struct process *process = process_numbered(reader, note->raw.id);
    switch (note->raw.kind) {
    case NOTE_FUNCTION:
    case NOTE_ADDRESS:
    case NOTE_FRAME:
    case NOTE_PLACE:
    case NOTE_CODE:
    case NOTE_TEMPLATES:
        function_add_note(reader, note, offset);
        break;
    case NOTE_PROCESS:
        add_process(reader, note);
        commands_add(reader, note, offset);
        break;
    case NOTE_COMMAND:
        commands_add(reader, note, offset);
        break;
    case NOTE_LAST_SEEN:
        process->last_time = since_start(reader, note->raw.a);
        process->has_ended = true;
        break;
    case NOTE_TITLE:
        process->name = intern_add(&reader->names, text_of(note->first));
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
        process->hit_cost = MAX(process->hit_cost, note->raw.extra);
        break;
    case NOTE_PAUSE:
    case NOTE_RESUME:
        add_pause(reader, &note->raw);
        break;
    case NOTE_PROPERTY:
        trace_property(reader->trace, note->first, text_of(note->second));
        break;
    case NOTE_NOTICE:
        trace_notice(reader->trace, note->first, *note->second ? note->second : NULL,
                     (int64_t)MAX(MIN(note->raw.a, INT32_MAX), 1));
        break;
    case NOTE_SOURCE:
        trace_source_file(reader->trace, text_of(note->first), text_of(note->second));
        break;
    case NOTE_STATEMENTS:
        statements_add(reader, note->raw.id, note->first, note->second);
        break;
    case NOTE_LOG:
    case NOTE_NO_LOG:
        output_add_note(reader, note);
        break;
    case NOTE_ORPHAN_ENDED:
        *ARRAY_ADD(reader->orphans) = offset;
        break;
    case NOTE_SNAPSHOT:
        *map_at(&reader->snapshots, note->raw.a) = offset + 1;
        break;
    case NOTE_RUNTIME:
        intern_add(&reader->runtimes, text_of(note->first));
        break;
    default:
        trace_notice(reader->trace, "damaged notes skipped", NULL, 1);
    }
}

static void name_runtimes(struct reader *reader)
{
    const struct intern *runtimes = &reader->runtimes;
    struct buffer list = {0};
    for (uint32_t id = 1; id <= runtimes->ends.count; id++)
        buffer_printf(&list, "%s%s", id > 1 ? ", " : "", intern_text(runtimes, id).data);
    reader->reading->had_runtime = list.size;
    if (list.size)
        trace_property(reader->trace, "runtime", buffer_text(&list));
    buffer_free(&list);
}

/* They are not kept in memory: each process of a script names its functions again. */
bool notes_read_new(struct reader *reader, int file, struct error *error)
{
    struct stat status;
    if (!reader->processes.count)
        *ARRAY_ADD(reader->processes) = (struct process){0};
    if (!reader->notes)
        reader->notes = fdopen(fcntl(file, F_DUPFD_CLOEXEC, 0), "r");
    if (!reader->notes || fstat(file, &status) ||
        fseeko(reader->notes, reader->notes_end, SEEK_SET))
        return FAIL(error, "notes: %s", strerror(errno));
    size_t ranges = reader->statements.ranges.count;
    for (struct note note; reader->notes_end < status.st_size && read_next(reader, &note);
         reader->notes_end += (int64_t)sizeof note.raw + note.raw.size)
        take_note(reader, &note, reader->notes_end);
    if (ferror(reader->notes))
        return FAIL(error, "notes: %s", strerror(errno));
    if (!reader->is_ahead && reader->notes_end < status.st_size)
        trace_notice(reader->trace, "damaged notes skipped", NULL, 1);
    if (reader->statements.ranges.count != ranges)
        statements_sort(&reader->statements);
    return true;
}

bool notes_read(struct reader *reader, int file, struct error *error)
{
    if (!notes_read_new(reader, file, error))
        return false;
    for (size_t i = 1; i < reader->processes.count; i++)
        if (reader->processes.items[i].pid == reader->control->program_pid)
            reader->program = &reader->processes.items[i];
    name_runtimes(reader);
    return !failed(error);
}
