#include "record/keeper/roll.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

enum {
    CALLING_INTERVAL_MS = 50,
    MOST_PROCESSES = 1 << 28 /* the program may have damaged a number */
};

static void note_last_seen(struct roll *roll, uint32_t process, uint64_t time)
{
    struct raw_note note = {.kind = NOTE_LAST_SEEN, .id = process, .a = time};
    archive_add_note(roll->archive, (struct text){(const char *)&note, sizeof note});
}

static void strike_off(struct roll *roll, size_t index)
{
    struct roll_entry *entry = &roll->present.items[index];
    struct raw_mailbox *mailbox = &roll->archive->recording->control->mailbox;
    note_last_seen(roll, entry->number, entry->seen_at);
    ARRAY_RESERVE(roll->has_gone, (size_t)entry->number + 1);
    roll->has_gone.items[entry->number] = true;
    atomic_compare_exchange_strong(&mailbox->holder, &(uint32_t){entry->number}, 0);
    *entry = roll->present.items[--roll->present.count];
}

void roll_add(struct roll *roll, const struct raw_note *note)
{
    struct roll_entry entry = {note->id, (pid_t)note->a, .life = note->extra};
    if (entry.life == LIFE_UNKNOWN || entry.number >= MOST_PROCESSES)
        note_last_seen(roll, entry.number, 0);
    else
        *ARRAY_ADD(roll->present) = entry;
}

static bool is_running(const struct roll *roll, const struct roll_entry *entry)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = entry->number, .l_len = 1};
    if (entry->life != LIFE_BY_PID)
        return fcntl(roll->archive->recording->pool_file, RAW_GET_LOCK, &lock) ||
               lock.l_type != F_UNLCK;
    return !kill(entry->pid, 0) || errno != ESRCH;
}

void roll_call(struct roll *roll, bool is_urgent)
{
    const struct raw_control *control = roll->archive->recording->control;
    uint64_t now = raw_fine_time(control->options);
    if (!is_urgent && now - roll->called_at < control->ticks_per_ms * CALLING_INTERVAL_MS)
        return;
    for (size_t i = roll->present.count; i--;) {
        if (is_running(roll, &roll->present.items[i]))
            roll->present.items[i].seen_at = now;
        else
            strike_off(roll, i);
    }
    roll->called_at = now;
}
