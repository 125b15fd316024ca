/*
 * For debuggers, a thread that blocks on a monitor keeps a DebugBlockingItem on its stack, and the
 * runtime's record of the thread points to that for as long as it waits. No table says where either
 * is. So the native part of the stack is searched for what has the shape of an item and leads to a
 * lock that is held and waited for. As an earlier wait may have left it there, it counts only if
 * the stack also points to a record that has both its address and the thread's id.
 */
#include "attach/languages/dotnet/monitors.h"

#include "attach/languages/languages.h"

enum {
    MOST_WORDS = 1024, /* between the kernel and managed code */
    RECORD_WORDS = 384,
    ENTERING = 0,
    IS_LOCKED = 1,
    ONE_WAITER = 1 << 6
};

struct blocking_item {
    uint64_t lock, domain;
    uint32_t kind, timeout;
    uint64_t next;
};

struct aware_lock {
    uint32_t state, recursion;
    uint64_t holder_record, holder;
    uint32_t users, index;
};

static bool has_word(const uint64_t *words, size_t count, uint64_t wanted)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] == wanted)
            return true;
    return false;
}

static bool is_current(const struct target *target, const uint64_t *stack, size_t count,
                       uint64_t start, uint64_t item, pid_t tid)
{
    uint64_t record[RECORD_WORDS];
    for (size_t i = 0; i < count; i++) {
        /* The stack itself has both. */
        if (stack[i] % 8 || stack[i] + sizeof record - start < sizeof record + 8 * count ||
            has_word(stack, i, stack[i]))
            continue;
        size_t size = target_read(target, stack[i], record, sizeof record) / 8;
        if (has_word(record, size, item) && has_word(record, size, (uint64_t)tid))
            return true;
    }
    return false;
}

static bool read_lock(const struct target *target, const struct blocking_item *item,
                      struct aware_lock *lock)
{
    return item->lock && item->domain && item->kind == ENTERING && item->timeout && !item->next &&
           target_read(target, item->lock, lock, sizeof *lock) == sizeof *lock &&
           lock->state & IS_LOCKED && lock->state >= ONE_WAITER && lock->recursion && lock->users &&
           lock->holder && lock->holder <= INT32_MAX;
}

void monitor_explain_wait(struct target *target, struct snapshot_thread *thread)
{
    if (!thread->wait.address || !thread->frames.count || !thread->generated.known)
        return;
    uint64_t stack[MOST_WORDS], start = thread->frames.items->stack;
    size_t count = target_read(target, start, stack,
                               MIN(thread->generated.value[REGISTER_SP] - start, sizeof stack)) /
                   8;
    struct blocking_item item;
    struct aware_lock lock;
    for (size_t i = 0; i + sizeof item / 8 <= count; i++) {
        memcpy(&item, stack + i, sizeof item);
        if (read_lock(target, &item, &lock) &&
            is_current(target, stack, count, start, start + 8 * i, thread->inner_tid)) {
            struct buffer what = {0};
            buffer_printf(&what, "monitor %#llx", (unsigned long long)item.lock);
            wait_for_lock(target, thread, &what, (pid_t)lock.holder);
            thread->wait.is_timed = item.timeout != UINT32_MAX;
            return;
        }
    }
}
