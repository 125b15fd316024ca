#include "probes/core/internal.h"
#include "probes/unwind/mappings.h"

#include <errno.h>
#include <sys/mman.h>

/* The linker's names for the ends of the probe's image. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

struct locking {
    bool locks_rest, is_over_limit;
};

static bool lock_unless_ours(struct mapping mapping, void *context)
{
    struct locking *locking = context;
    size_t size = mapping.end - mapping.start;
    bool is_ours = strstr(mapping.path, "/memfd:tracetui-") ||
                   (mapping.start >= (uintptr_t)__ehdr_start && mapping.start < (uintptr_t)_end);
    if (is_ours)
        KERNEL(munlock, mapping.start, size);
    else if (locking->locks_rest && (*mapping.path != '[' || mapping.path[1] != 'v') &&
             KERNEL(mlock, mapping.start, size))
        /* Pages that cannot be touched give the same error, but are locked. */
        locking->is_over_limit |= mapping.is_readable;
    return !locking->is_over_limit;
}

/* The probe's memory must not use up the little that a program may lock. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PROBE_EXPORT int mlockall(int flags)
{
    int saved = errno, result = NEXT(mlockall)(flags);
    if (!probe.control || (result && errno != ENOMEM) || (result && kernel_allows))
        return result;
    struct probe_shelter shelter;
    struct locking locking = {.locks_rest = result};
    probe_lock(&shelter);
    if (result && flags & MCL_FUTURE)
        KERNEL(mlockall, flags & ~MCL_CURRENT);
    mappings_visit(lock_unless_ours, &locking);
    if (locking.is_over_limit)
        KERNEL(munlockall);
    probe_unlocks_its_memory = flags & MCL_FUTURE && !locking.is_over_limit;
    probe_unlock(&shelter);
    errno = locking.is_over_limit ? ENOMEM : saved;
    return locking.is_over_limit ? -1 : 0;
}
