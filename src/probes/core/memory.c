/* The probe's own memory. It never comes from the program's allocator. */
#include "probes/core/internal.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    KEPT_BLOCK_SIZE = 64 << 10,
    RESERVE_SIZE = 16 << 20,
};

/* For a process whose sandbox forbids it to map any more. */
static char *reserve;
static _Atomic size_t reserve_used;

atomic_bool probe_unlocks_its_memory;

static void *map_private(size_t size, int flags)
{
    void *memory =
        kernel_map(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1);
    if (memory && probe_unlocks_its_memory)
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
