/* The recording's files, as the keeper writes them. They are never created or removed while the
 * program runs, which could trip up a command that walks or deletes its directory. If the disk
 * cannot hold them they move into memory, and if that fails too the recording stops. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"
#include "record/recording.h"

/* The content of one RAW_CHUNK_SIZE slot of the file of events. All zero has no slot yet. */
struct page {
    uint32_t slot; /* from 1 */
    uint32_t cost; /* bytes that it will add to the database and its scratch files */
};

struct archive {
    struct recording *recording;
    ARRAY(struct page *) slots; /* NULL where one is free */
    ARRAY(uint32_t) free_slots;
    int64_t sizes[RECORDING_FILES];
    int64_t pages_cost, notes_cost;
    struct buffer notes;       /* those that are not written yet */
    struct buffer first_notes; /* a copy, from which to mend the file */
};

void archive_write(struct archive *archive, struct page *page, const void *bytes, uint32_t cost);
/* Writes over a part of a page. */
void archive_amend(struct archive *archive, const struct page *page, size_t offset,
                   struct text bytes);
bool archive_read(const struct archive *archive, const struct page *page, void *bytes);
void archive_give_back(struct archive *archive, struct page *page);
void archive_add_note(struct archive *archive, struct text note);
void archive_write_notes(struct archive *archive);

/* Whether something else has cut the files short since this was last asked. It mends the notes. */
bool archive_was_cut(struct archive *archive);
/* Gives back the room of free slots, and writes the notes, the totals unless they have no data, and
 * the control. */
void archive_save(struct archive *archive, struct text totals);
void archive_move_to_memory(struct archive *archive);
void archive_stop_recording(const struct archive *archive, int cause);

/* What the files take, once they are saved. */
int64_t archive_size(const struct archive *archive);

static inline size_t archive_page_count(const struct archive *archive)
{
    return archive->slots.count - archive->free_slots.count;
}
