#include "attach/languages/dotnet/assembly.h"

#include "attach/languages/dotnet/nettrace.h"
#include "attach/proc.h"

#include <limits.h>
#include <zlib.h>

enum {
    LARGEST_FILE = 1 << 28
};

/* The path is the process's to choose, and a pipe there would never end. */
static bool read_file(struct buffer *to, const struct target *target, struct text stem,
                      const char *ending)
{
    struct stat status;
    return proc_stat(&status, target->live_tid, "root%.*s%s", TEXT_ARGS(stem), ending) &&
           S_ISREG(status.st_mode) && status.st_size < LARGEST_FILE &&
           proc_read(to, target->live_tid, "root%.*s%s", TEXT_ARGS(stem), ending);
}

/* One that is left from another build is not believed. */
static bool open_pdb(struct assembly *assembly)
{
    const uint8_t *bytes = (const uint8_t *)assembly->file.data;
    struct pdb pdb;
    if (!pdb_open(&pdb, (struct blob){bytes, bytes + assembly->file.size}) ||
        memcmp(pdb.id, assembly->pdb_id, PDB_ID_SIZE))
        return false;
    assembly->pdb = pdb;
    return true;
}

static bool inflate_pdb(struct assembly *assembly, struct text deflated)
{
    uint64_t size = nettrace_number(&deflated, 4);
    z_stream stream = {.next_in = (Bytef *)deflated.data, .avail_in = (uInt)deflated.size};
    if (size > LARGEST_FILE || inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    assembly->file.size = 0;
    stream.next_out = (Bytef *)buffer_room(&assembly->file, size);
    stream.avail_out = (uInt)size;
    inflate(&stream, Z_FINISH);
    assembly->file.size = stream.total_out;
    inflateEnd(&stream);
    return open_pdb(assembly);
}

/* An embedded PDB is a mark, its size and its deflated bytes. Its id shows a false mark up. */
static bool open_embedded(struct assembly *assembly, const struct target *target)
{
    struct buffer image = {0};
    struct text rest =
        read_file(&image, target, text_of(assembly->path), "") ? buffer_text(&image) : TEXT("");
    bool is_open = false;
    for (const char *mark; !is_open && (mark = text_find(rest, TEXT("MPDB")));) {
        rest = text_after(rest, (size_t)(mark - rest.data) + 4);
        is_open = inflate_pdb(assembly, rest);
    }
    buffer_free(&image);
    return is_open;
}

static struct text stem_of(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    return *path == '/' && dot ? text_between(path, dot) : text_of(path);
}

static void open_assembly(struct assembly *assembly, const struct target *target)
{
    bool is_framework = strstr(assembly->path, "/shared/Microsoft.");
    assembly->was_opened = true;
    if (*assembly->path != '/' ||
        !((read_file(&assembly->file, target, stem_of(assembly->path), ".pdb") &&
           open_pdb(assembly)) ||
          (!is_framework && open_embedded(assembly, target))))
        buffer_free(&assembly->file);
}

static const char *locate(const struct pdb *pdb, struct observer *observer, uint32_t token,
                          uint32_t il_offset, uint32_t *line)
{
    char path[PATH_MAX];
    uint32_t document;
    *line = pdb_line(pdb, token, il_offset, &document);
    return *line && pdb_document(pdb, document, path, sizeof path)
               ? observer_keep(observer, text_of(path))
               : NULL;
}

void assembly_locate(struct assembly *assembly, struct target *target, uint32_t token,
                     int64_t il_offset, struct snapshot_frame *frame)
{
    if (!assembly->was_opened)
        open_assembly(assembly, target);
    frame->module = observer_keep(
        target->observer,
        text_after(stem_of(assembly->path), (size_t)(basename(assembly->path) - assembly->path)));
    frame->file = locate(&assembly->pdb, target->observer, token, 0, &frame->line);
    if (il_offset >= 0)
        frame->at_file =
            locate(&assembly->pdb, target->observer, token, (uint32_t)il_offset, &frame->at_line);
}

void assembly_close(struct assembly *assembly)
{
    free(assembly->path);
    buffer_free(&assembly->file);
}
