/* The stacks of a HotSpot JVM, from its memory alone. */
#include "attach/languages/java/hotspot.h"

const char *const java_modules[] = {"java", "libjli.so", "libjvm.so", NULL};

static bool recognise(struct target *target)
{
    struct hotspot *vm = hotspot_open(target);
    bool is_readable = vm && hotspot_is_readable(vm);
    hotspot_close(vm);
    return is_readable;
}

static void *open_hotspot(struct target *target, struct error *error)
{
    struct hotspot *vm = hotspot_open(target);
    if (!vm)
        error_set(error, "the JVM's frames are in its memory, which may not be read");
    return vm;
}

static void close_hotspot(void *state)
{
    hotspot_close(state);
}

static void read_thread(void *state, struct target *target, struct snapshot_thread *thread)
{
    struct hotspot *vm = state;
    peek_afresh(&vm->memory, target);
    struct hotspot_thread *own = hotspot_find_thread(vm, thread->inner_tid);
    enum java_walk walk =
        own ? hotspot_walk(vm, own->address, &thread->generated) : JAVA_WALK_WHOLE;
    thread->is_torn = walk == JAVA_WALK_TORN;
    if (!own || thread->is_torn || !vm->frames.count)
        return;
    if (!vm->heap.is_known) /* once Java runs, the heap is made */
        hotspot_read_heap(vm);
    const char *name = hotspot_thread_name(vm, own);
    thread->name = name ? name : thread->name;
    keep_foreign_frames(thread, NULL, vm->own_files);
    for (size_t i = 0; i < vm->frames.count; i++)
        *ARRAY_ADD(thread->frames) = vm->frames.items[i];
    if (walk == JAVA_WALK_CUT)
        thread->cut = "the JVM has the outer frames elsewhere";
    if (thread->wait.address)
        hotspot_explain_wait(vm, own, thread);
}

const struct language hotspot_language = {
    .name = "Java",
    .recognise = recognise,
    .open = open_hotspot,
    .read = read_thread,
    .close = close_hotspot,
    .modules = java_modules,
};
