/* Which command each process ran, and when. The process that waits for a child knows only its id.
 */
#include "formats/recording/reader.h"

#include <assert.h>

enum {
    GENERATIONS_MOST = 1000
};

static void add(struct reader *reader, uint64_t pid, struct command_start command)
{
    int64_t *latest = map_at(&reader->commands.latest, (uint32_t)pid);
    command.earlier = (uint32_t)*latest;
    *ARRAY_ADD(reader->commands.list) = command;
    *latest = (int64_t)reader->commands.list.count;
}

void commands_add(struct reader *reader, const struct note *note, int64_t offset)
{
    struct command_start command = {.time = since_start(reader, note->raw.b)};
    if (note->raw.kind == NOTE_COMMAND) {
        command.note = offset + 1;
        command.is_birth = note->raw.extra;
    } else {
        command.parent = (uint32_t)(note->raw.a >> 32);
        command.is_birth = true;
    }
    if (command.note || command.parent)
        add(reader, note->raw.a, command);
    else
        *map_at(&reader->commands.loaded, (uint32_t)note->raw.a) = (int64_t)command.time;
}

static const struct command_start *numbered(const struct reader *reader, int64_t number)
{
    assert(!number || reader->commands.list.items);
    return number ? &reader->commands.list.items[number - 1] : NULL;
}

static const struct command_start *latest_of(const struct reader *reader, int32_t pid)
{
    return numbered(reader, map_get(&reader->commands.latest, (uint32_t)pid));
}

struct text command_of_process(struct reader *reader, int32_t pid, uint64_t time)
{
    struct note note;
    for (int i = 0; i < GENERATIONS_MOST; i++) {
        const struct command_start *command = latest_of(reader, pid);
        while (command && command->time > time)
            command = numbered(reader, command->earlier);
        if (!command)
            break;
        if (command->note)
            return note_read(reader, command->note - 1, &note) ? text_of(note.first) : NO_TEXT;
        pid = process_numbered(reader, command->parent)->pid;
        time = command->time;
    }
    return NO_TEXT;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* An id may be used again, and a child may run before its parent hears of it. */
struct text command_of_child(struct reader *reader, const struct process *parent, int32_t pid,
                             uint64_t time)
{
    const struct command_start *birth = NULL, *first = NULL, *later = NULL;
    for (const struct command_start *command = latest_of(reader, pid); command;
         later = command, command = numbered(reader, command->earlier)) {
        if (command->parent != parent->number ||
            (birth && distance(birth->time, time) < distance(command->time, time)))
            continue;
        birth = command;
        first = later && !later->is_birth ? later : NULL;
    }
    /* It was killed before it could say that it was there. */
    if (!birth && pid)
        add(reader, (uint32_t)pid,
            (struct command_start){time, .parent = parent->number, .is_birth = true});
    return first ? command_of_process(reader, pid, first->time)
                 : command_of_process(reader, parent->pid, time);
}

bool command_never_started(struct reader *reader, int32_t pid, uint64_t time, struct note *note)
{
    const struct command_start *command = latest_of(reader, pid);
    return command && command->note && command->time <= time &&
           (uint64_t)map_get(&reader->commands.loaded, (uint32_t)pid) < time &&
           note_read(reader, command->note - 1, note);
}

void commands_free(struct commands *commands)
{
    map_free(&commands->loaded);
    map_free(&commands->latest);
    free(commands->list.items);
}
