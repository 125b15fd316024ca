/* The JVM's threads, their names, and the monitors and locks that they wait for. */
#include "attach/languages/java/hotspot.h"

#include "base/units.h"

enum {
    MOST_THREADS = 1 << 16,
    MOST_LOCKS = 8, /* on a thread's stack of them */
    ANONYMOUS_OWNER = 1,
    NAME_LASTS_NS = 250000000
};

static pid_t tid_of(struct hotspot *vm, uint64_t thread)
{
    return (pid_t)hotspot_int(vm, hotspot_word(vm, thread + vm->layout.thread.os_thread) +
                                      vm->layout.thread.tid);
}

/* The list is made anew for each change, with new threads at its end. */
static void list_threads(struct hotspot *vm)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t list = hotspot_word(vm, layout->thread.list),
             items = hotspot_word(vm, list + layout->thread.items);
    uint64_t count = hotspot_int(vm, list + layout->thread.count) % MOST_THREADS;
    uint64_t fingerprint =
        items ^ count << 48 ^ (uint64_t)tid_of(vm, hotspot_word(vm, items + 8 * count - 8)) << 24;
    if (fingerprint == vm->threads_fingerprint)
        return;
    vm->threads_fingerprint = fingerprint;
    vm->threads.count = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t address = hotspot_word(vm, items + 8 * i);
        *ARRAY_ADD(vm->threads) = (struct hotspot_thread){address, .tid = tid_of(vm, address)};
    }
}

struct hotspot_thread *hotspot_find_thread(struct hotspot *vm, pid_t tid)
{
    list_threads(vm);
    for (size_t i = 0; i < vm->threads.count; i++)
        if (vm->threads.items[i].tid == tid && tid_of(vm, vm->threads.items[i].address) == tid)
            return &vm->threads.items[i];
    return NULL;
}

/* A handle points to where the collector keeps the object's address. */
static uint64_t resolve(struct hotspot *vm, uint64_t handle)
{
    return hotspot_word(vm, hotspot_word(vm, handle));
}

const char *hotspot_thread_name(struct hotspot *vm, struct hotspot_thread *thread)
{
    if (!thread->name || monotonic_now() - thread->named > NAME_LASTS_NS) {
        uint64_t object = resolve(vm, thread->address + vm->layout.thread.object);
        thread->name = hotspot_string(vm, hotspot_reference(vm, object, "name"));
        thread->named = monotonic_now();
    }
    return thread->name;
}

static bool has_on_lock_stack(struct hotspot *vm, uint64_t thread, uint64_t object)
{
    const struct hotspot_layout *layout = &vm->layout;
    if (layout->thread.locks == ABSENT)
        return false;
    uint64_t base = thread + layout->thread.locks + layout->thread.locks_base;
    uint64_t top =
        thread + hotspot_int(vm, thread + layout->thread.locks + layout->thread.locks_top);
    for (uint64_t at = base; at < top && at < base + 8 * MOST_LOCKS; at += 8)
        if (hotspot_word(vm, at) == object)
            return true;
    return false;
}

/* An owner is a thread, its id from 24, or a place on its stack. A thread that took the lock before
 * it had a monitor may be anonymous; it then has the object on its stack of locks. */
static bool owns(struct hotspot *vm, uint64_t thread, uint64_t monitor)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t owner = hotspot_word(vm, monitor + layout->monitor.owner);
    if (owner == ANONYMOUS_OWNER &&
        has_on_lock_stack(vm, thread, resolve(vm, monitor + layout->monitor.object)))
        return true;
    if (owner == ANONYMOUS_OWNER && layout->monitor.stack_locker != ABSENT)
        owner = hotspot_word(vm, monitor + layout->monitor.stack_locker);
    return owner > ANONYMOUS_OWNER &&
           (owner == thread ||
            (layout->thread.owner_id != ABSENT &&
             owner == hotspot_word(vm, thread + layout->thread.owner_id)) ||
            hotspot_word(vm, thread + layout->thread.stack_base) - owner <
                hotspot_word(vm, thread + layout->thread.stack_size));
}

static pid_t owner_of(struct hotspot *vm, uint64_t monitor)
{
    for (size_t i = 0; i < vm->threads.count; i++)
        if (owns(vm, vm->threads.items[i].address, monitor))
            return vm->threads.items[i].tid;
    return 0;
}

/* A Thread points to the JVM's own record while it runs. */
static struct hotspot_thread *thread_of(struct hotspot *vm, uint64_t object)
{
    uint64_t address = hotspot_word(vm, hotspot_field(vm, object, "eetop"));
    for (size_t i = 0; address && i < vm->threads.count; i++)
        if (vm->threads.items[i].address == address)
            return &vm->threads.items[i];
    return NULL;
}

static bool is_within(const struct hotspot *vm, const char *function)
{
    for (size_t i = 0; i < vm->frames.count && i < 4; i++)
        if (!strcmp(vm->frames.items[i].function, function))
            return true;
    return false;
}

static void wait_for_object(struct hotspot *vm, struct snapshot_thread *thread, const char *before,
                            uint64_t object, pid_t holder)
{
    struct buffer what = {0};
    buffer_add(&what, text_of(before));
    hotspot_add_class(vm, &what, hotspot_class_of(vm, object));
    buffer_printf(&what, " at %#llx", (unsigned long long)object);
    wait_for_lock(vm->memory.target, thread, &what, holder);
}

void hotspot_explain_wait(struct hotspot *vm, const struct hotspot_thread *own,
                          struct snapshot_thread *thread)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t entering = hotspot_word(vm, own->address + layout->thread.entering);
    uint64_t waiting = hotspot_word(vm, own->address + layout->thread.waiting);
    uint64_t object = resolve(vm, (entering ? entering : waiting) + layout->monitor.object);
    struct hotspot_thread *other;
    if (entering) {
        wait_for_object(vm, thread, JAVA_MONITOR, object, owner_of(vm, entering));
        thread->wait.is_timed =
            false; /* one of a monitor's waiters wakes now and then, to try again */
    } else if (waiting && is_within(vm, "java.lang.Thread.join") &&
               (other = thread_of(vm, object))) {
        wait_for_thread(vm->memory.target, thread, other->tid,
                        text_of(hotspot_thread_name(vm, other)));
    } else if (waiting && !is_within(vm, "java.lang.Object.wait")) {
        thread->wait.what = "another thread to initialize a class";
    } else if (waiting) {
        wait_for_object(vm, thread, JAVA_NOTIFICATION, object, 0);
    } else if (is_within(vm, "jdk.internal.misc.Unsafe.park") &&
               (object = hotspot_reference(vm, resolve(vm, own->address + layout->thread.object),
                                           "parkBlocker"))) {
        other = thread_of(vm, hotspot_reference(vm, object, "exclusiveOwnerThread"));
        wait_for_object(vm, thread, "", object, other ? other->tid : 0);
    }
}
