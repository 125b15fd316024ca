#include "attach/languages/languages.h"

#include "attach/image.h"

#include <fnmatch.h>

void keep_foreign_frames(struct snapshot_thread *thread, const struct image *runtime,
                         const char *standard)
{
    bool has_foreign = false;
    size_t count = 0;
    for (; count < thread->frames.count && thread->frames.items[count].image != runtime; count++) {
        const struct image *image = thread->frames.items[count].image;
        has_foreign =
            has_foreign || (image && !image_is_of_libc(image) && fnmatch(standard, image->path, 0));
    }
    thread->frames.count = has_foreign ? count : 0;
    thread->cut = NULL;
}

struct snapshot_thread *answered_thread(struct target *target, struct snapshot *snapshot,
                                        pid_t inner_tid)
{
    struct snapshot_thread *thread = snapshot_thread(snapshot, inner_tid);
    if (!thread) {
        thread = ARRAY_ADD(snapshot->threads);
        *thread = (struct snapshot_thread){
            .tid = target_outer_id(target, inner_tid), .inner_tid = inner_tid, .state = 'R'};
    }
    thread->frames.count = 0;
    thread->cut = NULL;
    return thread;
}

void wait_for_lock(struct target *target, struct snapshot_thread *thread, struct buffer *what,
                   pid_t holder)
{
    holder = thread->wait.holder = target_outer_id(target, holder);
    if (holder)
        buffer_printf(what, ", held by %sthread %d", holder == thread->tid ? "itself, " : "",
                      holder);
    thread->wait.what = observer_keep(target->observer, buffer_text(what));
    buffer_free(what);
}

void wait_for_thread(struct target *target, struct snapshot_thread *thread, pid_t awaited,
                     struct text name)
{
    struct buffer what = {0};
    buffer_printf(&what, "thread %d (%.*s) to end", target_outer_id(target, awaited),
                  TEXT_ARGS(name));
    wait_for_lock(target, thread, &what, 0);
    thread->wait.holder = target_outer_id(target, awaited);
}
