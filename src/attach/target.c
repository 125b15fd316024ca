#include "attach/image.h"
#include "attach/language.h"
#include "base/units.h"
#include "native/watch.h"
#include "native/watched.h"

#include <errno.h>
#include <signal.h>
#include <sys/sysmacros.h>

#define DELETED " (deleted)"
#define LEAST_TIME_TO_REFRESH (20 * MILLISECOND)

struct observer *observer_new(struct symbols *symbols)
{
    struct observer *observer = xcalloc(1, sizeof *observer);
    observer->symbols = symbols;
    return observer;
}

void observer_free(struct observer *observer)
{
    for (size_t i = 0; i < observer->images.count; i++)
        image_free(observer->images.items[i]);
    for (size_t i = 0; i < observer->kept.count; i++)
        free(observer->kept.items[i]);
    free(observer->images.items);
    free(observer->kept.items);
    intern_free(&observer->texts);
    intern_free(&observer->files);
    free(observer);
}

const char *observer_keep(struct observer *observer, struct text text)
{
    uint32_t id = intern_add(&observer->texts, text);
    if (id > observer->kept.count)
        *ARRAY_ADD(observer->kept) = text_copy(text);
    return observer->kept.items[id - 1];
}

bool mapping_take(const char **text, struct mapping *mapping)
{
    const char *end = strchr(*text, '\n');
    char *at;
    if (!end)
        return false;
    mapping->start = strtoull(*text, &at, 16);
    mapping->end = strtoull(at + 1, &at, 16);
    mapping->is_code = at[strlen(" rw")] == 'x';
    mapping->offset = strtoull(at + strlen(" rwxp"), &at, 16);
    unsigned major = (unsigned)strtoul(at, &at, 16);
    mapping->device = makedev(major, (unsigned)strtoul(at + 1, &at, 16));
    mapping->inode = strtoull(at, &at, 10);
    mapping->path = text_between(at + strspn(at, " "), end);
    *text = end + 1;
    return true;
}

static void add_module(struct target *target, const struct mapping *mapping)
{
    struct text path = mapping->path;
    path.size -= text_ends(path, TEXT(DELETED)) ? strlen(DELETED) : 0;
    const char *kept = observer_keep(
        target->observer, mapping->inode || text_equal(path, TEXT("[vdso]")) ? path : TEXT(""));
    *ARRAY_ADD(target->modules) =
        (struct target_module){.path = kept,
                               .name = observer_keep(target->observer, text_of(basename(kept))),
                               .start = mapping->start,
                               .end = mapping->end,
                               .offset = mapping->offset,
                               .device = mapping->device,
                               .inode = mapping->inode};
}

static bool find_live_thread(struct target *target)
{
    id_list threads = {0};
    proc_threads(&threads, target->pid);
    size_t i = 0;
    while (i < threads.count && !state_is_alive(proc_status(threads.items[i]).state))
        i++;
    if (i < threads.count)
        target->live_tid = threads.items[i];
    free(threads.items);
    return i < threads.count;
}

void target_refresh(struct target *target)
{
    struct buffer maps = {0};
    target->modules.count = 0;
    target->refusal = 0;
    if (!proc_read(&maps, target->live_tid, "maps") && (errno == EACCES || errno == EPERM))
        target->refusal = errno;
    else if (!maps.size && find_live_thread(target))
        proc_read(&maps, target->live_tid, "maps");
    const char *text = maps.data;
    for (struct mapping mapping; mapping_take(&text, &mapping);)
        if (mapping.is_code)
            add_module(target, &mapping);
    buffer_free(&maps);
    char byte;
    if (target->modules.count && !target_read(target, target->modules.items->start, &byte, 1) &&
        errno == EPERM)
        target->refusal = errno;
    target->modules_read = monotonic_now();
}

struct target *target_open(struct observer *observer, pid_t pid, struct error *error)
{
    struct thread_status status = proc_status(pid);
    if (status.state && status.pid != pid)
        status = proc_status(status.pid);
    struct target *target = xcalloc(1, sizeof *target);
    *target = (struct target){observer,   status.pid, status.inner_tid,
                              status.pid, status.uid, .gid = status.gid};
    struct stat own;
    if (!processor_is_supported)
        error_set(error, "looking at a running process is not supported on this processor");
    else if (!status.state && stat("/proc/self/status", &own))
        error_set(error, "looking at a running process needs /proc, which is not mounted");
    else if (!status.state && kill(pid, 0) && errno == EPERM)
        error_set(error, "process %d is another user's, and /proc hides it; run this as its owner",
                  pid);
    else if (!status.state)
        error_set(error, "there is no process %d", pid);
    else if (!state_is_alive(status.state) && !find_live_thread(target))
        error_set(error, "process %d (%s) has ended, and its parent %d has not waited for it yet",
                  target->pid, status.name, status.parent);
    else if (state_is_alive(status.state) && !status.has_memory && status.threads == 1)
        error_set(error, "process %d (%s) has no program: it is the kernel's, or it is ending",
                  target->pid, status.name);
    else {
        target_refresh(target);
        return target;
    }
    free(target);
    return NULL;
}

void target_close(struct target *target)
{
    if (!target)
        return;
    if (target->language_state && target->language->close)
        target->language->close(target->language_state);
    free(target->modules.items);
    free(target);
}

size_t target_read(const struct target *target, uint64_t address, void *to, size_t size)
{
    return watched_read(target->live_tid, address, to, size);
}

static pid_t find_inner(const id_list *ids, pid_t inner)
{
    for (size_t i = 0; i < ids->count; i++)
        if (proc_status(ids->items[i]).inner_tid == inner)
            return ids->items[i];
    return 0;
}

pid_t target_outer_id(const struct target *target, pid_t inner)
{
    if (inner <= 0 || target->inner_pid == target->pid)
        return MAX(inner, 0);
    id_list ids = {0};
    proc_threads(&ids, target->pid);
    pid_t found = find_inner(&ids, inner);
    if (!found) {
        proc_children(&ids, target->pid);
        found = find_inner(&ids, inner);
    }
    free(ids.items);
    return found;
}

struct target_module *target_module_named(struct target *target, const char *glob)
{
    struct buffer program = {0};
    struct target_module *found = NULL;
    if (!glob && proc_link(&program, target->live_tid, "exe") &&
        text_ends(buffer_text(&program), TEXT(DELETED)))
        program.size -= strlen(DELETED);
    for (size_t i = 0; i < target->modules.count && !found; i++) {
        struct target_module *module = &target->modules.items[i];
        if (*module->path && (glob ? glob_matches(glob, module->name)
                                   : text_equal(buffer_text(&program), text_of(module->path))))
            found = module;
    }
    buffer_free(&program);
    return found;
}

static int compare_with_module(const void *key, const void *item)
{
    const struct target_module *module = item;
    uint64_t address = *(const uint64_t *)key;
    return address < module->start ? -1 : address >= module->end;
}

static struct target_module *known_module(struct target *target, uint64_t address)
{
    return target->modules.count ? bsearch(&address, target->modules.items, target->modules.count,
                                           sizeof *target->modules.items, compare_with_module)
                                 : NULL;
}

struct target_module *target_module_at(struct target *target, uint64_t address)
{
    struct target_module *module = known_module(target, address);
    if (module || monotonic_now() - target->modules_read < LEAST_TIME_TO_REFRESH)
        return module;
    target_refresh(target);
    return known_module(target, address);
}
