/* An open-addressed table under a spin lock. Nothing of an interpreter's is called while that is
 * held, so its holder never waits. */
#include "probes/runtimes/shared/variables/identities.h"

#include "probes/core/probe.h"

enum {
    FIRST_CAPACITY = 1 << 12,
    MOST_CAPACITY = 1 << 22,
    MANY_WATCHERS = (1 << WATCHER_BITS) - 1, /* for good */
};

struct entry {
    uintptr_t address; /* 0 in a free one */
    uint64_t number : RAW_IDENTITY_BITS, stamp : STAMP_BITS;
};

static struct {
    _Atomic uint32_t holder; /* a process's number, since a fork may leave it held by nobody */
    struct entry *entries;
    size_t capacity, count;
    uint64_t last_number;
} table;

static void lock(void)
{
    uint32_t own = probe.number;
    while (atomic_exchange_explicit(&table.holder, own, memory_order_acquire) == own)
        KERNEL(sched_yield);
}

static void unlock(void)
{
    atomic_store_explicit(&table.holder, 0, memory_order_release);
}

static size_t home_of(uintptr_t address)
{
    return probe_table_home(address) & (table.capacity - 1);
}

/* Its entry, or the free one where it belongs. */
static struct entry *find(uintptr_t address)
{
    size_t i = home_of(address);
    while (table.entries[i].address && table.entries[i].address != address)
        i = (i + 1) & (table.capacity - 1);
    return &table.entries[i];
}

static void clear(void)
{
    probe_unmap(table.entries, table.capacity * sizeof *table.entries);
    table.entries = NULL;
    table.capacity = table.count = 0;
}

/* A table that cannot grow starts again. Gives whether it had to. */
static bool grow(void)
{
    struct entry *old = table.entries;
    size_t old_capacity = table.capacity, capacity = old ? 4 * old_capacity : FIRST_CAPACITY;
    struct entry *entries = capacity <= MOST_CAPACITY ? probe_map(capacity * sizeof *old) : NULL;
    if (!entries) {
        clear();
        return old;
    }
    table.entries = entries;
    table.capacity = capacity;
    for (size_t i = 0; old && i < old_capacity; i++)
        if (old[i].address)
            *find(old[i].address) = old[i];
    probe_unmap(old, old_capacity * sizeof *old);
    return false;
}

enum action {
    ACTION_LOOK,
    ACTION_MAKE,
    ACTION_GIVE,
    ACTION_STAMP,
    ACTION_ADVANCE,
    ACTION_WATCH,
    ACTION_RESUME,
    ACTION_UNWATCH
};

static inline uint32_t next_stamp(uint32_t stamp, enum action action, uint32_t given)
{
    uint32_t watcher = stamp & MANY_WATCHERS;
    if (action == ACTION_WATCH || action == ACTION_RESUME)
        return stamp | (!watcher || watcher == given ? given : MANY_WATCHERS);
    if (action == ACTION_UNWATCH)
        return watcher == given ? stamp - watcher : stamp;
    return action == ACTION_STAMP ? given : stamp + (1 << WATCHER_BITS);
}

static inline struct identity act(uintptr_t address, enum action action, uint64_t given)
{
    struct identity identity = {0};
    bool makes = action != ACTION_LOOK && action < ACTION_RESUME;
    lock();
    bool overflowed = makes && table.count >= table.capacity / 4 * 3 && grow();
    if (overflowed)
        grow();
    struct entry *entry = table.entries ? find(address) : NULL;
    if (entry && makes && !entry->address) {
        *entry = (struct entry){address, ++table.last_number, 0};
        table.count++;
        identity.is_new = true;
    }
    if (entry && action == ACTION_GIVE)
        entry->number = given;
    if (entry) {
        identity.number = entry->number;
        identity.stamp = entry->stamp;
    }
    if (identity.number && action >= ACTION_STAMP)
        entry->stamp = next_stamp(identity.stamp, action, (uint32_t)given) & STAMP_MASK;
    unlock();
    if (UNLIKELY(overflowed))
        probe_notice("times when variables held too many objects, and all were taken for new ones",
                     NULL);
    return identity;
}

struct identity identity_of(uintptr_t address)
{
    return act(address, ACTION_MAKE, 0);
}

struct identity identity_known(uintptr_t address)
{
    return act(address, ACTION_LOOK, 0);
}

void identity_give(uintptr_t address, uint64_t number)
{
    act(address, ACTION_GIVE, number);
}

struct identity identity_stamp(uintptr_t address, uint32_t stamp)
{
    return act(address, ACTION_STAMP, stamp);
}

struct identity identity_advance(uintptr_t address)
{
    return act(address, ACTION_ADVANCE, 0);
}

static uint32_t watcher_of(uint32_t thread)
{
    return 1 + thread % (MANY_WATCHERS - 1);
}

struct identity identity_watch(uintptr_t address, uint32_t thread)
{
    return act(address, ACTION_WATCH, watcher_of(thread));
}

struct identity identity_resume(uintptr_t address, uint32_t thread)
{
    return act(address, ACTION_RESUME, watcher_of(thread));
}

struct identity identity_unwatch(uintptr_t address, uint32_t thread)
{
    return act(address, ACTION_UNWATCH, watcher_of(thread));
}

bool identity_is_raced(struct identity identity, uint32_t thread)
{
    uint32_t watcher = identity.stamp & MANY_WATCHERS;
    return watcher && watcher != watcher_of(thread);
}

/* Each later entry that was pushed past the hole moves back into it. */
static void remove_entry(size_t hole)
{
    size_t mask = table.capacity - 1;
    for (size_t i = (hole + 1) & mask; table.entries[i].address; i = (i + 1) & mask) {
        if (((i - home_of(table.entries[i].address)) & mask) >= ((i - hole) & mask)) {
            table.entries[hole] = table.entries[i];
            hole = i;
        }
    }
    table.entries[hole] = (struct entry){0};
    table.count--;
}

void identity_forget(uintptr_t address)
{
    lock();
    struct entry *entry = table.entries ? find(address) : NULL;
    if (entry && entry->address)
        remove_entry((size_t)(entry - table.entries));
    unlock();
}

void identities_forget_all(void)
{
    lock();
    clear();
    unlock();
}
