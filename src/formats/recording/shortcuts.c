#include "formats/recording/shortcuts.h"

#include "base/memory.h"
#include "probes/abi/raw.h"

#include <sys/mman.h>

/* Enough for 32 GB of events. Only the pages that are used take memory. */
struct shortcuts {
    struct shortcut by_slot[1 << 21];
};

struct shortcuts *shortcuts_new(void)
{
    void *memory = mmap(NULL, sizeof(struct shortcuts), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

struct shortcut *shortcut_at(struct shortcuts *shortcuts, int64_t offset)
{
    size_t slot = (size_t)offset / RAW_CHUNK_SIZE;
    return shortcuts && slot < COUNT_OF(shortcuts->by_slot) ? &shortcuts->by_slot[slot] : NULL;
}

void shortcuts_free(struct shortcuts *shortcuts)
{
    if (shortcuts)
        munmap(shortcuts, sizeof *shortcuts);
}
