/* Names, files and lines for native frames. */
#include "attach/image.h"
#include "attach/snapshot.h"
#include "native/go_table.h"
#include "native/scopes.h"
#include "native/types.h"

struct naming {
    struct observer *observer;
    struct intern places;
    ARRAY(size_t) ends;                  /* by place, in `frames` */
    ARRAY(struct snapshot_frame) frames; /* outermost first */
    inline_scopes scopes;
    struct buffer name, path;
};

static const char *keep(struct naming *naming, const char *string)
{
    return string && *string ? observer_keep(naming->observer, text_of(string)) : NULL;
}

static bool add_go_frames(struct naming *naming, struct snapshot_frame frame)
{
    struct go_frame found[GO_INLINING_MOST];
    size_t count = go_frames(frame.image->go, frame.address, found);
    for (size_t i = 0; i < count; i++) {
        frame.function = keep(naming, found[i].name);
        frame.at_file = frame.file = keep(naming, found[i].file);
        frame.line = found[i].first_line;
        frame.at_line = found[i].line;
        *ARRAY_ADD(naming->frames) = frame;
    }
    return count;
}

static void add_scopes(struct naming *naming, struct debug_function *debug, uint64_t address)
{
    struct snapshot_frame frame = naming->frames.items[--naming->frames.count];
    scopes_at(debug, address, &naming->scopes);
    for (size_t i = 0; i < naming->scopes.count; i++) {
        struct inline_scope *scope = &naming->scopes.items[i];
        if (i) {
            scope_describe(&debug->unit, &scope->die, &naming->name, &naming->path);
            frame.function = observer_keep(naming->observer, buffer_text(&naming->name));
            frame.file = keep(naming, buffer_string(&naming->path));
            frame.line = (uint32_t)die_number(&scope->die, DW_AT_decl_line);
        }
        naming->path.size = 0;
        if (scope->file)
            symbols_add_path(&naming->path, &debug->unit, scope->file);
        frame.at_file = keep(naming, buffer_string(&naming->path));
        frame.at_line = (uint32_t)scope->line;
        *ARRAY_ADD(naming->frames) = frame;
    }
}

static void add_compiled_frames(struct naming *naming, struct snapshot_frame frame)
{
    struct symbols *symbols = naming->observer->symbols;
    const struct image *image = frame.image;
    struct function_facts facts;
    struct debug_function debug;
    image_lend(image, symbols);
    uint64_t start = symbols_start(symbols, image->path, image->mtime, frame.address);
    if (frame.start && !*symbols_symbol(symbols, image->path, image->mtime, start))
        start = frame.start;
    symbols_describe(symbols, image->path, image->mtime, start, &facts);
    frame.function = keep(naming, facts.name);
    frame.file = keep(naming, facts.file);
    frame.line = facts.line;
    *ARRAY_ADD(naming->frames) = frame;
    if (symbols_debug(symbols, image->path, image->mtime, start, &debug))
        add_scopes(naming, &debug, debug.address + (frame.address - start));
}

static void add_named(struct naming *naming, struct snapshot_frame frame,
                      struct snapshot_thread *thread)
{
    if (frame.function || !frame.image) {
        frame.function = frame.function ? frame.function : keep(naming, GENERATED_CODE);
        *ARRAY_ADD(thread->frames) = frame;
        return;
    }
    uint64_t place[] = {(uintptr_t)frame.image, frame.address};
    uint32_t id = intern_add(&naming->places, (struct text){(char *)place, sizeof place});
    if (id == naming->ends.count) {
        if (!add_go_frames(naming, frame))
            add_compiled_frames(naming, frame);
        *ARRAY_ADD(naming->ends) = naming->frames.count;
    }
    for (size_t i = naming->ends.items[id]; i > naming->ends.items[id - 1]; i--) {
        *ARRAY_ADD(thread->frames) = naming->frames.items[i - 1];
        ARRAY_LAST(thread->frames)->stack = frame.stack;
    }
}

void snapshot_name_frames(struct observer *observer, struct snapshot *snapshot)
{
    struct naming naming = {.observer = observer};
    *ARRAY_ADD(naming.ends) = 0;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        struct snapshot_thread *thread = &snapshot->threads.items[i], was = *thread;
        memset(&thread->frames, 0, sizeof thread->frames);
        for (size_t j = 0; j < was.frames.count; j++)
            add_named(&naming, was.frames.items[j], thread);
        free(was.frames.items);
    }
    intern_free(&naming.places);
    free(naming.ends.items);
    free(naming.frames.items);
    free(naming.scopes.items);
    buffer_free(&naming.name);
    buffer_free(&naming.path);
}
