/* The stacks of a JVM whose memory cannot be read, from the thread dump that it gives when asked.
 */
#include "attach/languages/java/listener.h"
#include "attach/languages/java/thread_dump.h"

struct java {
    struct hotspot *vm; /* or NULL */
    struct buffer text;
    struct thread_dump dump;
};

static bool recognise(struct target *target)
{
    return target_module_named(target, "libjvm.so");
}

static void *open_java(struct target *target, struct error *error)
{
    if (target_module_named(target, "libj9vm*")) {
        error_set(error, "it runs OpenJ9, and only HotSpot's frames can be read");
        return NULL;
    }
    struct java *java = xcalloc(1, sizeof *java);
    java->vm = hotspot_open(target);
    return java;
}

static void close_java(void *state)
{
    struct java *java = state;
    hotspot_close(java->vm);
    buffer_free(&java->text);
    thread_dump_free(&java->dump);
    free(java);
}

static void give_wait(struct target *target, const struct dumped_thread *dumped,
                      struct snapshot_thread *thread)
{
    static const char *const before[] = {[WAITS_TO_ENTER] = JAVA_MONITOR,
                                         [WAITS_FOR_NOTIFY] = JAVA_NOTIFICATION,
                                         [WAITS_PARKED] = "",
                                         [WAITS_FOR_CLASS] = "the initialization of "};
    struct text address = dumped->object;
    if (!dumped->class.size)
        return;
    while (text_starts(address, TEXT("0")))
        address = text_after(address, 1);
    struct buffer what = {0};
    buffer_printf(&what, "%s%.*s%s%.*s", before[dumped->wait], TEXT_ARGS(dumped->class),
                  address.size ? " at 0x" : "", TEXT_ARGS(address));
    thread->wait = (struct snapshot_wait){"futex", .is_timed = dumped->is_timed, .is_sure = true};
    wait_for_lock(target, thread, &what, dumped->holder ? (pid_t)dumped->holder->tid : 0);
}

static void give_thread(struct java *java, struct target *target,
                        const struct dumped_thread *dumped, struct snapshot_thread *thread)
{
    thread->name = observer_keep(target->observer, dumped->name);
    for (size_t i = 0; i < dumped->frame_count; i++) {
        const struct dumped_frame *frame = &java->dump.frames.items[dumped->first_frame + i];
        const char *file = java_source(target->observer, frame->method, frame->source);
        *ARRAY_ADD(thread->frames) =
            (struct snapshot_frame){.function = observer_keep(target->observer, frame->method),
                                    .file = file,
                                    .at_file = file,
                                    .at_line = frame->line};
    }
    give_wait(target, dumped, thread);
}

/* Not with -l: to find who holds each ReentrantLock, that stops the JVM to walk its whole heap. */
static bool ask_java(void *state, struct target *target, struct snapshot *snapshot,
                     struct error *error)
{
    struct java *java = state;
    if (!listener_run(target, java->vm, "threaddump", &java->text, error))
        return false;
    thread_dump_read(&java->dump, buffer_text(&java->text));
    for (size_t i = 0; i < java->dump.threads.count; i++) {
        const struct dumped_thread *dumped = &java->dump.threads.items[i];
        if (dumped->frame_count)
            give_thread(java, target, dumped,
                        answered_thread(target, snapshot, (pid_t)dumped->tid));
    }
    return java->dump.threads.count ||
           FAIL(error, "the JVM's thread dump is of a form that is not known");
}

const struct language java_language = {
    .name = "Java",
    .recognise = recognise,
    .open = open_java,
    .ask = ask_java,
    .close = close_java,
    .modules = java_modules,
    .ask_interval = 50000000,
};
