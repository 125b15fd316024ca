#include "formats/packing.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "trace/model.h"

#include <archive.h>
#include <archive_entry.h>
#include <endian.h>

enum {
    READ_SIZE = 256 << 10,
    HEADER_SIZE = 512,
    /* Past the allowance, data may be only so many times as large as its file. An archive's goes to
     * disk, and a stream's is only parsed. */
    ALLOWANCE = 256 << 20,
    MOST_ARCHIVE_GROWTH = 500,
    MOST_STREAM_GROWTH = 5000
};

struct packing {
    struct archive *archive;
    struct archive_entry *entry;
    gzFile file;
    struct error *error;
    struct buffer block;
    size_t taken; /* of a block that holds messages */
    int64_t given;
    bool has_unread_block, has_unread_entry, is_damaged, is_cut;
};

/* libarchive's shorter ways to get these two crash if memory runs out. */
static struct archive_entry *new_entry(void)
{
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        out_of_memory();
    return entry;
}

static struct archive *new_archive(archive_read_callback *read, void *context)
{
    static int (*const supports[])(struct archive *) = {
        archive_read_support_filter_bzip2,          archive_read_support_filter_xz,
        archive_read_support_filter_zstd,           archive_read_support_format_tar,
        archive_read_support_format_zip_streamable, archive_read_support_format_raw};
    struct archive *archive = archive_read_new();
    for (size_t i = 0; i < COUNT_OF(supports); i++)
        if (!archive || supports[i](archive) == ARCHIVE_FATAL)
            out_of_memory();
    if (archive_read_set_read_callback(archive, read) ||
        archive_read_set_callback_data(archive, context))
        out_of_memory();
    return archive;
}

static la_ssize_t read_head(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    struct text *rest = context, head = *rest;
    rest->size = 0;
    *bytes = head.data;
    return (la_ssize_t)head.size;
}

/* The raw format takes any bytes, so only a filter or an archive can fail. Zeros pass for an empty
 * tar. */
static bool is_packed(struct text head)
{
    struct archive *archive = new_archive(read_head, &head);
    struct archive_entry *entry = new_entry();
    int status = archive_read_open1(archive);
    if (!status)
        status = archive_read_next_header2(archive, entry);
    bool is_plain =
        status == ARCHIVE_EOF || (!status && archive_format(archive) == ARCHIVE_FORMAT_RAW);
    is_plain &= archive_filter_count(archive) == 1;
    archive_entry_free(entry);
    archive_read_free(archive);
    return !is_plain;
}

static la_ssize_t read_block(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    struct packing *packing = context;
    struct buffer *block = &packing->block;
    if (!packing->has_unread_block) {
        block->size = 0;
        int got = gzread(packing->file, buffer_room(block, READ_SIZE), READ_SIZE);
        block->size = (size_t)MAX(got, 0);
    }
    packing->has_unread_block = false;
    *bytes = block->data;
    return (la_ssize_t)block->size;
}

/* OpenTelemetry's collector compresses each message apart, and puts its length before it. */
static bool has_packed_messages(struct text head)
{
    return text_starts(text_after(head, sizeof(uint32_t)), TEXT("\x28\xb5\x2f\xfd")) &&
           (unsigned char)*head.data < MAX_EVENT_SIZE >> 24;
}

/* NULL if the file ends first. */
static const char *take_from_block(struct packing *packing, size_t size)
{
    struct buffer *block = &packing->block;
    size_t left = block->size - packing->taken;
    if (left < size) {
        memmove(block->data, block->data + packing->taken, left);
        block->size = left;
        packing->taken = 0;
        unsigned wanted = (unsigned)MAX(size - left, READ_SIZE);
        int got = gzread(packing->file, buffer_room(block, wanted), wanted);
        block->size += (size_t)MAX(got, 0);
    }
    if (block->size - packing->taken < size)
        return NULL;
    packing->taken += size;
    return block->data + packing->taken - size;
}

/* A message that is cut is held back, since libarchive would drop some whole ones with it. */
static la_ssize_t read_message(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    struct packing *packing = context;
    uint32_t size = 0;
    const char *length = packing->is_cut ? NULL : take_from_block(packing, sizeof size);
    if (length)
        memcpy(&size, length, sizeof size);
    size = be32toh(size);
    *bytes = size && size < MAX_EVENT_SIZE ? take_from_block(packing, size) : NULL;
    packing->is_cut |= !*bytes && (length || packing->taken < packing->block.size);
    return *bytes ? size : 0;
}

static bool next_entry(struct packing *packing)
{
    int status = archive_read_next_header2(packing->archive, packing->entry);
    packing->is_damaged |= status < ARCHIVE_WARN;
    return status == ARCHIVE_OK || status == ARCHIVE_WARN;
}

struct packing *packing_open(struct text head, gzFile file, struct error *error)
{
    bool has_messages = has_packed_messages(head);
    if (!has_messages && (!head.size || !is_packed(head)))
        return NULL;
    struct packing *packing = xcalloc(1, sizeof *packing);
    *packing =
        (struct packing){.archive = new_archive(has_messages ? read_message : read_block, packing),
                         .entry = new_entry(),
                         .file = file,
                         .error = error,
                         .has_unread_block = true};
    buffer_set(&packing->block, head);
    if (archive_read_open1(packing->archive) || !next_entry(packing))
        error_set(error, "is compressed, but empty, damaged or cut short before its first data");
    packing->has_unread_entry = !failed(error);
    return packing;
}

void packing_close(struct packing *packing)
{
    archive_entry_free(packing->entry);
    archive_read_free(packing->archive);
    buffer_free(&packing->block);
    free(packing);
}

bool packing_is_archive(const struct packing *packing)
{
    return !failed(packing->error) && archive_format(packing->archive) != ARCHIVE_FORMAT_RAW;
}

static bool allows(struct packing *packing, int64_t size)
{
    int most = packing_is_archive(packing) ? MOST_ARCHIVE_GROWTH : MOST_STREAM_GROWTH;
    return size <= ALLOWANCE || size / most <= gzoffset(packing->file) ||
           FAIL(packing->error,
                "expands past the limit of %d MB and %d times its own size; unpack it first if you "
                "trust it",
                ALLOWANCE >> 20, most);
}

const char *packing_next_file(struct packing *packing)
{
    while (!failed(packing->error) && !packing->is_damaged &&
           (packing->has_unread_entry || next_entry(packing))) {
        struct archive_entry *entry = packing->entry;
        const char *name = archive_entry_pathname(entry);
        packing->has_unread_entry = false;
        if (archive_entry_is_encrypted(entry))
            error_set(packing->error, "is encrypted; unpack it first");
        else if (archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry))
            return name ? name : "?";
        /* What is passed over is still decompressed. */
        packing->given += MIN(MAX(archive_entry_size(entry), HEADER_SIZE), INT64_C(1) << 48);
        allows(packing, packing->given);
    }
    return NULL;
}

size_t packing_read(struct packing *packing, char *bytes, size_t size)
{
    size_t done = 0;
    for (la_ssize_t got = 1;
         got > 0 && done < size && !failed(packing->error) && allows(packing, packing->given);) {
        got = archive_read_data(packing->archive, bytes + done, size - done);
        packing->is_damaged |= got < 0;
        done += (size_t)MAX(got, 0);
        packing->given += MAX(got, 0);
    }
    return done;
}

bool packing_is_damaged(const struct packing *packing)
{
    return packing->is_damaged || packing->is_cut;
}
