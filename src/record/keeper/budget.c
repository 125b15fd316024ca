#include "record/keeper/budget.h"

#include "record/keeper/cost.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

enum {
    BOUND_IN_MEMORY = 32 << 20,
    END_SHARE = 8,   /* an eighth of the bound is kept for the end of the timeline */
    PATHS_SHARE = 3, /* and at most a third goes to the merged tree */
    SYSTEM_SHARE = 4,
    SAVED_PATH_SIZE = 16,
};

static struct raw_control *control_of(const struct budget *budget)
{
    return budget->archive->recording->control;
}

static int64_t expected_size(const struct budget *budget)
{
    const struct archive *archive = budget->archive;
    const struct fold *fold = &budget->fold;
    return archive_size(archive) + archive->pages_cost + archive->notes_cost + COST_OF_DATABASE +
           fold->path_count * (COST_OF_PATH + SAVED_PATH_SIZE) +
           (int64_t)(fold->threads.count + fold->edge_count) * COST_OF_THREAD;
}

static int64_t bound_of_disk(const struct budget *budget)
{
    struct statvfs disk;
    struct rlimit limit;
    int64_t asked = control_of(budget)->keeper.max_size, room = INT64_MAX / 2;
    if (!fstatvfs(budget->archive->recording->files[RECORDING_EVENTS], &disk) && disk.f_blocks)
        room = (int64_t)MIN((double)disk.f_bavail * (double)disk.f_frsize, 0x1p60) +
               budget->archive->sizes[RECORDING_EVENTS] + budget->archive->sizes[RECORDING_NOTES];
    int64_t bound = asked ? MIN(asked, room) : room / 2;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < (rlim_t)bound)
        bound = MAX((int64_t)limit.rlim_cur, RECORDING_LEAST_SIZE);
    return bound;
}

/* The chunk is copied no further than it is whole, since its thread may be writing to it. */
static uint32_t copy_chunk(const struct budget *budget, const struct raw_chunk *chunk, char *copy,
                           size_t *size)
{
    struct chunk_cost cost = chunk_cost(control_of(budget), chunk, RAW_CHUNK_SIZE);
    memcpy(copy, chunk, cost.size);
    memset(copy + cost.size, 0, RAW_CHUNK_SIZE - cost.size);
    *size = cost.size;
    return cost.cost;
}

static void fold_oldest(struct budget *budget)
{
    _Alignas(struct raw_chunk) char bytes[RAW_CHUNK_SIZE];
    const struct raw_chunk *read = (const struct raw_chunk *)bytes;
    struct stored *stored = budget->oldest;
    budget->oldest = stored->next;
    budget->queued_cost -= stored->page.cost + RAW_CHUNK_SIZE;
    bool is_read = !stored->pinned && archive_read(budget->archive, &stored->page, bytes) &&
                   read->magic == RAW_CHUNK_MAGIC && read->thread == stored->thread &&
                   read->index == stored->index;
    archive_give_back(budget->archive, &stored->page);
    if (stored->pinned)
        fold_chunk(&budget->fold, stored->pinned, stored->ends_thread, &stored->amendments);
    else if (is_read)
        fold_chunk(&budget->fold, read, stored->ends_thread, NULL);
    stored->is_queued = false;
    stored->is_folded = true;
    if (!stored->pinned)
        free(stored);
}

/* False if `more` bytes will not fit, whatever is given up. */
static bool make_room(struct budget *budget, int64_t more, size_t more_pages, bool may_drop_output)
{
    struct raw_control *control = control_of(budget);
    int64_t last = control->keeper.last;
    while (last && budget->oldest &&
           (int64_t)(archive_page_count(budget->archive) + more_pages) * RAW_CHUNK_SIZE > last) {
        control->dropped.bound = (uint64_t)last;
        fold_oldest(budget);
    }
    while (expected_size(budget) + more > budget->bound) {
        bool is_at_end = budget->queued_cost + more <= budget->bound / END_SHARE;
        if (is_at_end && !may_drop_output)
            return false;
        if (!is_at_end || !extracts_drop_oldest(&budget->fold.extracts)) {
            if (budget->oldest)
                fold_oldest(budget);
            else if (!may_drop_output || !extracts_drop_oldest(&budget->fold.extracts))
                return false;
        }
        control->dropped.bound = (uint64_t)budget->bound;
    }
    return true;
}

void budget_review(struct budget *budget)
{
    struct raw_control *control = control_of(budget);
    if (!control->keeper.is_in_memory &&
        (budget->bound = bound_of_disk(budget)) < RECORDING_LEAST_SIZE) {
        budget->bound = BOUND_IN_MEMORY;
        make_room(budget, 0, 0, true);
        archive_save(budget->archive, NO_TEXT);
        archive_move_to_memory(budget->archive);
    }
    int64_t asked = control->keeper.max_size;
    if (control->keeper.is_in_memory)
        budget->bound = asked ? MIN(asked, BOUND_IN_MEMORY) : BOUND_IN_MEMORY;
    budget->fold.most_paths = budget->bound / PATHS_SHARE / (COST_OF_PATH + SAVED_PATH_SIZE);
    budget->fold.most_system_cost = budget->bound / SYSTEM_SHARE;
    if (!make_room(budget, 0, 0, true))
        archive_stop_recording(budget->archive, ENOSPC);
}

/* A chunk that no room can be made for is stored only if it must be. In the file it has a pin for
 * as long as it may change, so a second copy loses that only once it is whole. */
static void store(struct budget *budget, struct stored *stored, bool must)
{
    _Alignas(struct raw_chunk) char copy[RAW_CHUNK_SIZE];
    size_t size;
    bool was_closed = stored->pinned->closing, is_final = must && !stored->pinned->pins;
    uint32_t cost = copy_chunk(budget, stored->pinned, copy, &size);
    /* Events that are still open can be folded before any database is made of them. */
    cost = must || stored->pinned->kind != CHUNK_EVENTS ? cost : 0;
    struct raw_chunk *header = (struct raw_chunk *)copy;
    /* That tells it from an earlier copy which something has put back. */
    header->closing = must || was_closed;
    header->pins = !is_final || stored->hash;
    uint64_t hash = header->pins ? text_hash((struct text){copy, size}) | 1 : 0;
    if (!hash || hash != stored->hash) {
        int64_t more = (int64_t)cost - stored->page.cost + (stored->page.slot ? 0 : RAW_CHUNK_SIZE);
        if (!stored->is_queued && !make_room(budget, more, !stored->page.slot, must) && !must)
            return;
        stored->hash = hash;
        archive_write(budget->archive, &stored->page, copy,
                      stored->is_queued ? stored->page.cost : cost);
    }
    if (is_final && header->pins && stored->page.slot)
        archive_amend(budget->archive, &stored->page, offsetof(struct raw_chunk, pins),
                      (struct text){(const char *)&(uint32_t){0}, sizeof(uint32_t)});
}

void budget_store_open(struct budget *budget, struct stored *stored)
{
    store(budget, stored, false);
}

void budget_store_closed(struct budget *budget, struct stored *stored)
{
    store(budget, stored, true);
    if (stored->pinned->kind != CHUNK_EVENTS)
        return;
    stored->thread = stored->pinned->thread;
    stored->index = stored->pinned->index;
    stored->is_queued = true;
    *(budget->oldest ? &budget->newest->next : &budget->oldest) = stored;
    budget->newest = stored;
    budget->queued_cost += stored->page.cost + RAW_CHUNK_SIZE;
}

void budget_amend(struct budget *budget, struct stored *stored)
{
    if (stored->is_folded)
        extracts_amend(&budget->fold.extracts, &stored->amendments);
    else
        store(budget, stored, true);
}

/* One that is never folded stays for as long as the keeper does, since the archive points to it. */
void budget_release(struct stored *stored)
{
    stored->pinned = NULL;
    free(stored->amendments.items);
    if (stored->is_folded)
        free(stored);
}

void budget_save(struct budget *budget)
{
    struct fold *fold = &budget->fold;
    extracts_save(&fold->extracts);
    budget_review(budget);
    extracts_save(&fold->extracts);
    if (fold->has_changed)
        fold_save(fold, &budget->totals);
    archive_save(budget->archive, fold->has_changed ? buffer_text(&budget->totals) : NO_TEXT);
    fold->has_changed = false;
    struct raw_keeper *shared = &control_of(budget)->keeper;
    shared->bound = budget->bound;
    shared->used = archive_size(budget->archive);
    shared->expected = expected_size(budget);
}
