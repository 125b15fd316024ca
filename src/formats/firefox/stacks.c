/* From a profile's tables to functions. samply saves addresses, and names them only as it serves
 * the profile, so they are looked up in the libraries on this machine. */
#include "formats/firefox/reader.h"
#include "formats/reading.h"
#include "native/symbols.h"

/* -1 for null, and for a row that is not there. */
static int64_t cell(const struct firefox *reader, const struct tables *own, enum column column,
                    int64_t row)
{
    const struct tables *tables = own->columns[column].count ? own : &reader->shared;
    return row >= 0 && (size_t)row < tables->columns[column].count
               ? tables->columns[column].items[row]
               : -1;
}

static struct text string_at(const struct firefox *reader, const struct tables *own, int64_t index)
{
    int64_t id = cell(reader, own, STRINGS, index);
    return id > 0 ? intern_text(&reader->strings, (uint32_t)id) : NO_TEXT;
}

static bool is_here(struct firefox *reader, struct library *library)
{
    if (!library->was_sought) {
        reader->symbols = reader->symbols ? reader->symbols : symbols_new();
        library->is_here = symbols_find_build(reader->symbols, library->path, library->build_id,
                                              &library->mtime, &library->base);
        if (!library->is_here)
            trace_notice(reader->trace,
                         "libraries whose functions have no names, as that build is not here",
                         library->name, 1);
    }
    library->was_sought = true;
    return library->is_here;
}

static uint32_t function_at(struct firefox *reader, struct library *library, uint64_t address)
{
    struct function_facts facts = {0};
    if (is_here(reader, library)) {
        address =
            symbols_start(reader->symbols, library->path, library->mtime, library->base + address);
        symbols_describe(reader->symbols, library->path, library->mtime, address, &facts);
    } else {
        reader->scratch.size = 0;
        buffer_printf(&reader->scratch, "%s+0x%llx", library->name, (unsigned long long)address);
        facts.name = buffer_string(&reader->scratch);
    }
    return trace_function(reader->trace, text_of(facts.name), text_of(facts.file), facts.line);
}

static uint32_t function_of(struct firefox *reader, const struct tables *own, int64_t frame)
{
    struct masks *masks = reader->walk.input->masks;
    int64_t function = cell(reader, own, FRAME_FUNCTION, frame);
    int64_t address = cell(reader, own, FRAME_ADDRESS, frame);
    int64_t library =
        MAX(cell(reader, own, FRAME_LIBRARY, frame),
            cell(reader, own, RESOURCE_LIBRARY, cell(reader, own, FUNCTION_RESOURCE, function)));
    int64_t file =
        MAX(cell(reader, own, FUNCTION_FILE, function),
            cell(reader, own, SOURCE_FILE, cell(reader, own, FUNCTION_SOURCE, function)));
    struct text name = string_at(reader, own, cell(reader, own, FUNCTION_NAME, function));
    if (text_starts(name, TEXT("0x")) && address >= 0 &&
        (uint64_t)library < reader->libraries.count)
        return function_at(reader, &reader->libraries.items[library], (uint64_t)address);
    return function < 0 ? 0
                        : trace_function(reader->trace,
                                         name.size ? mask_name(masks, name) : TEXT("(anonymous)"),
                                         mask_name(masks, string_at(reader, own, file)),
                                         MAX(cell(reader, own, FUNCTION_LINE, function), 0));
}

bool firefox_stack(struct firefox *reader, struct tables *own, int64_t stack, frame_list *frames)
{
    struct tables *home = own->columns[FRAME_FUNCTION].count ? own : &reader->shared;
    size_t frame_count = home->columns[FRAME_FUNCTION].count;
    ARRAY_RESERVE(home->functions, frame_count);
    for (frames->count = 0; stack >= 0;) {
        int64_t frame = cell(reader, own, STACK_FRAME, stack),
                offset = cell(reader, own, STACK_PREFIX_OFFSET, stack);
        int64_t caller = offset > 0 ? stack - offset : cell(reader, own, STACK_PREFIX, stack);
        if ((uint64_t)frame >= frame_count || caller >= stack)
            return false;
        uint32_t *function = &home->functions.items[frame];
        if ((!*function && !(*function = function_of(reader, own, frame))) ||
            !frames_add(frames, *function, reader->walk.input))
            return false;
        stack = caller;
    }
    frames_reverse(frames);
    return true;
}
