#include "probes/runtimes/native/patches.h"

#include "probes/core/redirect.h"
#include "probes/runtimes/native/entries.h"
#include "probes/unwind/heap.h"

enum {
    NOP_CODE = 0x90
};

static struct patch_set *sets;

static void refuse(struct patch_set *set)
{
    set->count = set->applied;
    probe_notice("modules not traced, since the system forbids patching them",
                 set->module->file.path);
}

/* A program may load and unload a library any number of times. */
static void free_unloaded(void)
{
    for (struct patch_set **link = &sets, *set; (set = *link);) {
        if (set->module->high) {
            link = &set->next;
            continue;
        }
        *link = set->next;
        set->trampolines.count = 0;
        entries_forget((uintptr_t)set->code, (uintptr_t)set->code + set->code_size);
        probe_unmap(set->code, set->code_size);
        probe_unmap(set->patches, set->room * sizeof *set->patches);
    }
}

struct patch_set *patch_set_new(struct module *module, size_t patches, size_t code_size)
{
    free_unloaded();
    heap_guard();
    struct patch_set *set = probe_keep(sizeof *set);
    if (!set)
        return NULL;
    struct code_range range = {(void *)module->low, (void *)(uintptr_t)module->high};
    *set = (struct patch_set){sets,
                              module,
                              probe_map(patches * sizeof *set->patches),
                              .room = patches,
                              .code = code_space_near(range, code_size),
                              .code_size = code_size};
    sets = set;
    if (set->patches && set->code)
        return set;
    refuse(set);
    return NULL;
}

bool patch_set_fill(struct patch_set *set, const void *code, size_t size)
{
    struct redirection redirection;
    redirection_begin(&redirection);
    redirection_write(&redirection, set->code, code, size);
    if (!redirection_end(&redirection))
        refuse(set);
    return !redirection.has_failed;
}

/* Those that follow one another in a page take one write. Gives how many that was. */
static size_t write_some(struct redirection *redirection, const struct patch *first, size_t most)
{
    static uint8_t bytes[RAW_PAGE];
    size_t count = 0, size = 0;
    for (const struct patch *patch = first; count < most; patch++, count++) {
        size_t into = (size_t)(patch->place - first->place);
        if (into < size || into > sizeof bytes - patch->size ||
            (count && (uintptr_t)patch->place / RAW_PAGE != (uintptr_t)first->place / RAW_PAGE))
            break;
        memcpy(bytes + size, first->place + size, into - size);
        memset(bytes + into, NOP_CODE, patch->size);
        memcpy(bytes + into, patch->bytes, patch->size < JUMP_SIZE ? patch->size : JUMP_SIZE);
        size = into + patch->size;
    }
    return redirection_write(redirection, first->place, bytes, size) ? count : 0;
}

static void apply(struct patch_set *set)
{
    struct redirection redirection;
    redirection_begin(&redirection);
    while (set->applied < set->count && !redirection.has_failed)
        set->applied +=
            write_some(&redirection, set->patches + set->applied, set->count - set->applied);
    if (!redirection_end(&redirection))
        refuse(set);
}

void patches_apply(void)
{
    for (struct patch_set *set = sets; set; set = set->next)
        if (set->module->high && set->applied < set->count)
            apply(set);
}
