/* The probe's own memory. It never comes from the program's allocator. */
#include "probes/core/internal.h"
#include "probes/unwind/mappings.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    KEPT_BLOCK_SIZE = 64 << 10,
    RESERVE_SIZE = 16 << 20,
};

/* For a process whose sandbox forbids it to map any more. */
static char *reserve;
static _Atomic size_t reserve_used;

static atomic_bool locks_new_memory;

static void *map_private(size_t size, int flags)
{
    void *memory =
        kernel_map(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1);
    if (memory && locks_new_memory)
        KERNEL(munlock, memory, size);
    return memory;
}

void probe_set_memory_aside(void)
{
    if (!reserve)
        reserve = map_private(RESERVE_SIZE, MAP_NORESERVE);
}

void *probe_map(size_t size)
{
    int saved = errno;
    char *memory = map_private(size, 0);
    size = (size + RAW_PAGE - 1) & -(size_t)RAW_PAGE;
    if (!memory && reserve && size <= RESERVE_SIZE) {
        size_t at = atomic_fetch_add(&reserve_used, size);
        memory = at + size <= RESERVE_SIZE ? reserve + at : NULL;
    }
    errno = saved;
    return memory;
}

void probe_unmap(void *memory, size_t size)
{
    int saved = errno;
    if (memory)
        KERNEL(munmap, memory, size);
    errno = saved;
}

void *probe_keep(size_t size)
{
    struct probe_unforked *own = &probe_unforked;
    struct probe_shelter shelter;
    probe_lock(&shelter);
    size = (size + 15) & ~(size_t)15;
    if (size > own->block_left) {
        own->block_left = size > KEPT_BLOCK_SIZE ? size : KEPT_BLOCK_SIZE;
        own->block = probe_map(own->block_left);
    }
    void *memory = own->block;
    own->block_left = memory ? own->block_left - size : 0;
    own->block += memory ? size : 0;
    probe_unlock(&shelter);
    return memory;
}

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
    locks_new_memory = flags & MCL_FUTURE && !locking.is_over_limit;
    probe_unlock(&shelter);
    errno = locking.is_over_limit ? ENOMEM : saved;
    return locking.is_over_limit ? -1 : 0;
}
