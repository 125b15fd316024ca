#include "record/sleepers.h"

#include "probes/abi/kernel.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The descriptor stays good if the process changes its user or parent, and never comes to mean
 * another process, or another program in this one. */
struct sleeper {
    int memory;
    const struct pokes *pokes;
};

static bool fetch(int memory, const volatile void *address, void *to, size_t size)
{
    return pread(memory, to, size, (off_t)(uintptr_t)address) == (ssize_t)size;
}

static bool store(int memory, const void *address, uint8_t value)
{
    return pwrite(memory, &value, 1, (off_t)(uintptr_t)address) == 1;
}

static bool is_recorder(pid_t pid)
{
    char path[64];
    struct stat own, other;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return stat("/proc/self/exe", &own) || stat(path, &other) ||
           (own.st_dev == other.st_dev && own.st_ino == other.st_ino);
}

/* The id may be of another namespace, or a lie. Only a process of this recording sees its pool. */
static bool is_asker(int memory, struct raw_control *control,
                     const struct standby_question *question)
{
    uint64_t challenge = raw_fine_time(0), seen;
    uint32_t process;
    control->standby.challenge = challenge;
    return !is_recorder(question->pid) && fetch(memory, question->challenge, &seen, sizeof seen) &&
           seen == challenge && fetch(memory, question->pokes, &process, sizeof process) &&
           process == question->process;
}

static void forget_ended(struct sleepers *sleepers)
{
    size_t kept = 0;
    for (size_t i = 0; i < sleepers->list.count; i++) {
        struct sleeper sleeper = sleepers->list.items[i];
        if (fetch(sleeper.memory, sleeper.pokes, &(char){0}, 1))
            sleepers->list.items[kept++] = sleeper;
        else
            close(sleeper.memory);
    }
    sleepers->list.count = kept;
    sleepers->next_pruning = 2 * kept + 16;
}

bool sleepers_add(struct sleepers *sleepers, struct raw_control *control,
                  const struct standby_question *question)
{
    if (question->round != control->standby.round || !standby_is_on(control))
        return false;
    if (sleepers->list.count >= sleepers->next_pruning)
        forget_ended(sleepers);
    char path[64];
    uint8_t byte;
    snprintf(path, sizeof path, "/proc/%d/mem", question->pid);
    int memory = open(path, O_RDWR | O_CLOEXEC);
    if (memory < 0)
        return false;
    if (!is_asker(memory, control, question) || !fetch(memory, question->code, &byte, 1) ||
        !store(memory, question->code, byte)) {
        close(memory);
        return false;
    }
    *ARRAY_ADD(sleepers->list) = (struct sleeper){memory, question->pokes};
    return true;
}

static void wake(const struct sleeper *sleeper)
{
    uint32_t count = 0;
    const char *pokes = (const char *)sleeper->pokes;
    fetch(sleeper->memory, pokes + offsetof(struct pokes, count), &count, sizeof count);
    for (size_t i = 0; i < MIN(count, POKES_MOST); i++) {
        struct poke poke;
        uint64_t found;
        if (fetch(sleeper->memory, pokes + offsetof(struct pokes, list) + i * sizeof poke, &poke,
                  sizeof poke) &&
            fetch(sleeper->memory, poke.address, &found, sizeof found) && poke_fits(&poke, found))
            store(sleeper->memory, poke.address + poke.index, poke.value);
    }
}

void sleepers_tend(struct sleepers *sleepers, struct raw_control *control)
{
    uint32_t round = control->standby.round;
    if (round & 1 || round == control->standby.woken)
        return;
    for (size_t i = 0; i < sleepers->list.count; i++)
        wake(&sleepers->list.items[i]);
    sleepers_free(sleepers);
    control->standby.woken = round;
    kernel_wake(&control->standby.woken);
}

void sleepers_free(struct sleepers *sleepers)
{
    for (size_t i = 0; i < sleepers->list.count; i++)
        close(sleepers->list.items[i].memory);
    free(sleepers->list.items);
    *sleepers = (struct sleepers){0};
}
