#include "export/export.h"

#include "base/files.h"
#include "base/worker.h"
#include "query/contents.h"
#include "query/tree.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

enum {
    WRITE_SIZE = 256 << 10,
    PIECES = 4
};

/* A second thread compresses and writes. */
struct outlet {
    gzFile file;
    struct worker worker;
    struct buffer pieces[PIECES];
    _Atomic int failure; /* an errno */
};

bool export_is_going(const struct export *export)
{
    return !failed(&export->error) && !db_error(export->db);
}

void export_refuse_empty(struct export *export, const char *what)
{
    error_set(&export->error, "%s: %s has no %s to export", db_name(export->db),
              export->is_narrowed ? "that part of the trace" : "the trace", what);
}

void export_refuse_unmeasured(struct export *export)
{
    char *what = xformat("%s figures", measure_name(export->scope->measure));
    export_refuse_empty(export, what);
    free(what);
}

static void note_write_failure(struct export *export, int number)
{
    error_set(&export->error, "%s: %s", export->path ? export->path : "standard output",
              strerror(number));
}

static void write_piece(void *context, size_t slot)
{
    struct outlet *outlet = context;
    const struct buffer *piece = &outlet->pieces[slot];
    if (!outlet->failure && !gzfwrite(piece->data, piece->size, 1, outlet->file))
        outlet->failure = errno;
}

static void write_out(struct export *export)
{
    struct outlet *outlet = export->outlet;
    if (export->out.size && export_is_going(export)) {
        struct buffer *piece = &outlet->pieces[worker_slot(&outlet->worker)], spare = *piece;
        *piece = export->out;
        export->out = spare;
        worker_give(&outlet->worker);
    }
    if (outlet->failure)
        note_write_failure(export, outlet->failure);
    export->out.size = 0;
}

void export_flow(struct export *export)
{
    if (export->out.size >= WRITE_SIZE)
        write_out(export);
}

static void write_to(struct export *export, const struct writer *writer, int fd)
{
    /* "T" has zlib pass the bytes through as they are. */
    struct outlet outlet = {.file = gzdopen(dup(fd), writer->medium == MEDIUM_GZIP ? "w" : "wT")};
    if (!outlet.file) {
        note_write_failure(export, errno);
        return;
    }
    export->outlet = &outlet;
    worker_open(&outlet.worker, write_piece, &outlet, PIECES);
    writer->write(export);
    write_out(export);
    worker_close(&outlet.worker);
    export->outlet = NULL;
    if (gzclose(outlet.file) != Z_OK || outlet.failure)
        note_write_failure(export, outlet.failure ? outlet.failure : errno);
    for (size_t i = 0; i < PIECES; i++)
        buffer_free(&outlet.pieces[i]);
    if (db_error(export->db))
        error_set(&export->error, "%s", db_error(export->db));
}

bool export_run(struct export *export, const struct writer *writer)
{
    struct draft draft;
    if (writer->medium == MEDIUM_OWN_FILE) {
        writer->write(export);
    } else if (!export->path) {
        write_to(export, writer, STDOUT_FILENO);
    } else if (draft_open(&draft, export->path, &export->error)) {
        write_to(export, writer, draft.fd);
        draft_close(&draft, export->path, export->replace, &export->error);
    }
    for (size_t i = 0; i < export->quoted_names.capacity; i++)
        free(export->quoted_names.items[i]);
    free(export->quoted_names.items);
    buffer_free(&export->out);
    buffer_free(&export->scratch);
    return !failed(&export->error);
}

void add_located_name(struct buffer *out, const struct function *function)
{
    buffer_add(out, text_of(function->name));
    if (function->file)
        buffer_printf(out, " (%s:%lld)", function->file, (long long)function->line);
}

const char *export_quoted_name(struct export *export, uint32_t function)
{
    ARRAY_RESERVE(export->quoted_names, (size_t)function + 1);
    char **name = &export->quoted_names.items[function];
    if (!*name) {
        struct buffer quoted = {0};
        export->scratch.size = 0;
        add_located_name(&export->scratch, db_function(export->db, function));
        json_add_string(&quoted, buffer_text(&export->scratch));
        *name = buffer_string(&quoted);
    }
    return *name;
}

struct text export_program(const struct export *export)
{
    const char *command = db_property(export->db, "command");
    return command ? (struct text){command, strcspn(command, " \t\n")} : TEXT("");
}

const char *export_unit(const struct export *export, enum measure measure)
{
    const char *unit = db_property(export->db, "weight_unit");
    return measure_is_time(export->db, measure) ? "nanoseconds"
           : measure == MEASURE_WEIGHT && unit  ? unit
                                                : "count";
}

bool export_needs_timeline(struct export *export)
{
    const struct summary *summary = export->summary;
    const char *lack = summary->calls == UNKNOWN ? "holds samples, not calls"
                       : summary->calls && !query_has_traced_rows(export->db)
                           ? "holds totals, not a timeline"
                       : summary->clock == CLOCK_KIND_ORDER ? "has no times"
                                                            : NULL;
    return !lack || FAIL(&export->error,
                         "%s: %s, and this format needs the start and end of each call; "
                         "try speedscope, pprof, folded, svg or db",
                         db_name(export->db), lack);
}

bool export_takes(struct export *export, const struct replayed *call)
{
    if (!is_traced(&call->call)) {
        export->frames_left_out += call->call.end > call->call.start;
    } else if (!(call->call.flags & (CALL_GAP | CALL_CONTINUED))) {
        export->calls_written++;
        export->calls_cut += call->is_cut;
    }
    return is_traced(&call->call);
}

static void tell_count(const char *what, int64_t count)
{
    if (count > 0)
        tell("%s: %s", what, format_count(count).text);
}

void export_tell_omissions(struct export *export)
{
    struct tree tree;
    int64_t calls = 0;
    query_tree(export->db, export->scope, &tree);
    for (size_t i = 1; i < tree.nodes.count; i++)
        if (!tree.nodes.items[i].is_gap)
            calls = add_clamped(calls, MAX(tree.nodes.items[i].calls, 0));
    tree_free(&tree);
    if (!export_is_going(export))
        return;
    tell_count("calls cut at the edges of the range", export->calls_cut);
    tell_count("calls left out, as the trace has only their totals", calls - export->calls_written);
    tell_count("frames left out, as they were seen but not timed", export->frames_left_out);
}
