#include "record/keeper/archive.h"

#include "base/files.h"
#include "probes/abi/kernel.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    NOTES_COPIED = 8 << 20,
    NOTES_BUFFERED = 256 << 10,
    COST_PER_NOTE_BYTE = 2,
};

void archive_stop_recording(const struct archive *archive, int cause)
{
    struct raw_control *control = archive->recording->control;
    if (!control->stop_errno && !control->keeper.is_ending)
        control->stop_errno = cause;
    control->state |= RAW_STOPPED;
}

void archive_move_to_memory(struct archive *archive)
{
    struct raw_control *control = archive->recording->control;
    const int *files = archive->recording->files;
    int copies[RECORDING_FILES], count = 0;
    bool is_copied = !control->keeper.is_in_memory;
    for (; is_copied && count < RECORDING_FILES; count++) {
        ssize_t sent = copies[count] = memfd_create("tracetui-file", MFD_CLOEXEC);
        for (off_t offset = 0; sent > 0;)
            sent = sendfile(copies[count], files[count], &offset, 1 << 30);
        is_copied = !sent;
    }
    /* What is left on the disk says that it is not whole. */
    if (is_copied)
        write_at(files[RECORDING_CONTROL], &(uint32_t){true}, sizeof(uint32_t),
                 offsetof(struct raw_control, dropped.was_cut));
    for (int i = 0; i < count; i++) {
        if (is_copied && i != RECORDING_CONTROL)
            KERNEL(ftruncate, files[i], 0);
        if (is_copied)
            dup2(copies[i], files[i]);
        close(copies[i]);
    }
    control->keeper.is_in_memory |= is_copied;
}

static void put(struct archive *archive, enum recording_file file, struct text bytes,
                int64_t offset)
{
    int descriptor = archive->recording->files[file];
    if (!write_at(descriptor, bytes.data, bytes.size, offset)) {
        archive_move_to_memory(archive);
        if (!write_at(descriptor, bytes.data, bytes.size, offset)) {
            archive->recording->control->loss_errno = errno;
            archive_stop_recording(archive, errno);
            return;
        }
    }
    archive->sizes[file] = MAX(archive->sizes[file], offset + (int64_t)bytes.size);
}

static void cut_to(struct archive *archive, enum recording_file file, int64_t size)
{
    if (size < archive->sizes[file] && !ftruncate(archive->recording->files[file], size))
        archive->sizes[file] = size;
}

static int64_t offset_of(const struct page *page)
{
    return (int64_t)(page->slot - 1) * RAW_CHUNK_SIZE;
}

void archive_write(struct archive *archive, struct page *page, const void *bytes, uint32_t cost)
{
    if (!page->slot && archive->free_slots.count) {
        page->slot = archive->free_slots.items[--archive->free_slots.count];
        archive->slots.items[page->slot - 1] = page;
    } else if (!page->slot) {
        *ARRAY_ADD(archive->slots) = page;
        page->slot = (uint32_t)archive->slots.count;
    }
    archive->pages_cost += (int64_t)cost - page->cost;
    page->cost = cost;
    put(archive, RECORDING_EVENTS, (struct text){bytes, RAW_CHUNK_SIZE}, offset_of(page));
}

void archive_amend(struct archive *archive, const struct page *page, size_t offset,
                   struct text bytes)
{
    put(archive, RECORDING_EVENTS, bytes, offset_of(page) + (int64_t)offset);
}

bool archive_read(const struct archive *archive, const struct page *page, void *bytes)
{
    return read_at(archive->recording->files[RECORDING_EVENTS], bytes, RAW_CHUNK_SIZE,
                   offset_of(page));
}

void archive_give_back(struct archive *archive, struct page *page)
{
    if (page->slot) {
        archive->slots.items[page->slot - 1] = NULL;
        *ARRAY_ADD(archive->free_slots) = page->slot;
    }
    archive->pages_cost -= page->cost;
    *page = (struct page){0};
}

void archive_write_notes(struct archive *archive)
{
    if (archive->notes.size)
        put(archive, RECORDING_NOTES, buffer_text(&archive->notes),
            archive->sizes[RECORDING_NOTES]);
    archive->notes.size = 0;
}

void archive_add_note(struct archive *archive, struct text note)
{
    buffer_add(&archive->notes, note);
    if (archive->first_notes.size + note.size <= NOTES_COPIED)
        buffer_add(&archive->first_notes, note);
    archive->notes_cost += (int64_t)note.size * COST_PER_NOTE_BYTE;
    if (archive->notes.size >= NOTES_BUFFERED)
        archive_write_notes(archive);
}

static bool is_cut(struct archive *archive, enum recording_file file)
{
    struct stat status;
    if (fstat(archive->recording->files[file], &status) || status.st_size >= archive->sizes[file])
        return false;
    archive->sizes[file] = status.st_size;
    return true;
}

bool archive_was_cut(struct archive *archive)
{
    int64_t notes_size = archive->sizes[RECORDING_NOTES] + (int64_t)archive->notes.size;
    bool lacks_notes = is_cut(archive, RECORDING_NOTES);
    if (lacks_notes) {
        cut_to(archive, RECORDING_NOTES, 0);
        put(archive, RECORDING_NOTES, buffer_text(&archive->first_notes), 0);
        if (notes_size > archive->sizes[RECORDING_NOTES])
            archive->recording->control->dropped.was_cut = true;
        else
            archive->notes.size = 0;
    }
    bool lacks_events = is_cut(archive, RECORDING_EVENTS);
    return is_cut(archive, RECORDING_TOTALS) || lacks_events;
}

/* The last pages move into the free slots. */
static void compact(struct archive *archive)
{
    char bytes[RAW_CHUNK_SIZE];
    size_t count = archive_page_count(archive);
    for (size_t last = archive->slots.count; archive->free_slots.count;) {
        uint32_t slot = archive->free_slots.items[--archive->free_slots.count];
        if (slot > count)
            continue;
        struct page *page;
        while (!(page = archive->slots.items[--last]))
            continue;
        if (!archive_read(archive, page, bytes))
            memset(bytes, 0, sizeof bytes);
        page->slot = slot;
        archive->slots.items[slot - 1] = page;
        archive_write(archive, page, bytes, page->cost);
    }
    archive->slots.count = count;
    cut_to(archive, RECORDING_EVENTS, (int64_t)count * RAW_CHUNK_SIZE);
}

void archive_save(struct archive *archive, struct text totals)
{
    const struct recording *recording = archive->recording;
    archive_write_notes(archive);
    compact(archive);
    /* A reader waits for the lock, and is not waited for. */
    if (totals.data) {
        flock(recording->files[RECORDING_TOTALS], LOCK_EX | LOCK_NB);
        put(archive, RECORDING_TOTALS, totals, 0);
        cut_to(archive, RECORDING_TOTALS, (int64_t)totals.size);
        flock(recording->files[RECORDING_TOTALS], LOCK_UN);
    }
    put(archive, RECORDING_CONTROL,
        (struct text){(const char *)recording->control, RECORDING_CONTROL_SIZE}, 0);
}

int64_t archive_size(const struct archive *archive)
{
    /* Each file, and the directory, may have a block to spare. */
    return (int64_t)(archive_page_count(archive) * RAW_CHUNK_SIZE + archive->notes.size) +
           archive->sizes[RECORDING_NOTES] + archive->sizes[RECORDING_TOTALS] +
           (int64_t)(RECORDING_FILES + 2) * RAW_PAGE;
}
