/* Addresses to symbols, by the .map, .sym and .dbg files that uftrace saves. */
#include "formats/uftrace/reader.h"

enum {
    MOST_PYTHON_FUNCTIONS = 1 << 22
};

uint32_t uftrace_module(struct uftrace *uftrace, struct text path, struct text build_id)
{
    uint32_t id = intern_add(&uftrace->names, path);
    int64_t *number = map_at(&uftrace->module_by_path, id);
    if (!*number) {
        *ARRAY_ADD(uftrace->modules) =
            (struct module){.path = id, .build_id = intern_add(&uftrace->names, build_id)};
        *number = (int64_t)uftrace->modules.count;
    }
    return (uint32_t)*number - 1;
}

/* A second module with the same base name has a suffix, from its build id or its path. */
static void read_module_file(struct uftrace *uftrace, const struct module *module,
                             const char *extension, struct buffer *content)
{
    struct text path = name_of(uftrace, module->path), id = name_of(uftrace, module->build_id);
    struct buffer name = {0};
    unsigned sum = 0;
    for (size_t i = 0; i < path.size; i++)
        sum += (unsigned char)path.data[i];
    if (id.size)
        buffer_printf(&name, "%.*s-%.4s.%s", TEXT_ARGS(base_name(path)), id.data, extension);
    else
        buffer_printf(&name, "%.*s-%04x.%s", TEXT_ARGS(base_name(path)), sum & 0xffff, extension);
    if (!uftrace_read_file(uftrace, buffer_text(&name), content)) {
        name.size = 0;
        buffer_printf(&name, "%.*s.%s", TEXT_ARGS(base_name(path)), extension);
        uftrace_read_file(uftrace, buffer_text(&name), content);
    }
    buffer_free(&name);
}

/* "ADDRESS [SIZE] TYPE NAME", in order of address. */
static void read_symbol(struct uftrace *uftrace, struct module *module, struct text line)
{
    struct symbol symbol = {.address = take_hex(&line)};
    struct text word = take_word(&line);
    if (word.size > 1) {
        symbol.size = take_hex(&word);
        word = take_word(&line);
    }
    symbol.type = first_character(word);
    struct symbol *last = module->symbols.count ? ARRAY_LAST(module->symbols) : NULL;
    if (word.size != 1 || (last && symbol.address < last->address))
        return;
    if (last && symbol.address == last->address) {
        if (last->type != '?')
            return;
        module->symbols.count--;
    }
    symbol.name = intern_add(&uftrace->names, text_trim(line));
    *ARRAY_ADD(module->symbols) = symbol;
}

static struct symbol *symbol_at(struct module *module, uint64_t address)
{
    size_t low = 0, high = module->symbols.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (module->symbols.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct symbol *symbol = low ? &module->symbols.items[low - 1] : NULL;
    if (!symbol || symbol->type == '?' ||
        (symbol->size && address - symbol->address >= symbol->size))
        return NULL;
    return symbol->size || low < module->symbols.count || address == symbol->address ? symbol
                                                                                     : NULL;
}

static void read_debug_lines(struct uftrace *uftrace, struct module *module, struct text rest)
{
    struct symbol *symbol = NULL;
    while (rest.size) {
        struct text line = take_until(&rest, '\n');
        if (take_prefix(&line, TEXT("E: "))) {
            uftrace_add_enums(uftrace, line);
        } else if (take_prefix(&line, TEXT("F: "))) {
            symbol = symbol_at(module, take_hex(&line));
            if (symbol)
                symbol->short_name = intern_add(&uftrace->names, text_trim(line));
        } else if (symbol && take_prefix(&line, TEXT("L: "))) {
            symbol->line = take_number(&line);
            symbol->file = intern_add(&uftrace->names, text_trim(line));
        } else if (symbol && take_prefix(&line, TEXT("A: @"))) {
            symbol->argument_text = intern_add(&uftrace->names, text_trim(line));
        } else if (symbol && take_prefix(&line, TEXT("R: @"))) {
            symbol->result_text = intern_add(&uftrace->names, text_trim(line));
        }
    }
}

static struct symbol *module_symbol(struct uftrace *uftrace, const struct mapping *mapping,
                                    uint64_t address)
{
    struct module *module = &uftrace->modules.items[mapping->module];
    if (!module->is_read) {
        struct buffer content = {0};
        module->is_read = true;
        read_module_file(uftrace, module, "sym", &content);
        for (struct text rest = buffer_text(&content); rest.size;) {
            struct text line = take_until(&rest, '\n');
            if (first_character(line) != '#')
                read_symbol(uftrace, module, line);
        }
        read_module_file(uftrace, module, "dbg", &content);
        read_debug_lines(uftrace, module, buffer_text(&content));
        buffer_free(&content);
    }
    return symbol_at(module, uftrace->has_relative_symbols ? address - mapping->start : address);
}

/* Lines as in /proc/PID/maps, with a build id after the path. */
static void read_mappings(struct uftrace *uftrace, struct session *session)
{
    struct buffer name = {0}, content = {0};
    session->is_read = true;
    buffer_printf(&name, "sid-%.*s.map", TEXT_ARGS(name_of(uftrace, session->id)));
    uftrace_read_file(uftrace, buffer_text(&name), &content);
    for (struct text rest = buffer_text(&content); rest.size;) {
        struct text line = take_until(&rest, '\n');
        struct mapping mapping = {.start = take_hex(&line)};
        take_prefix(&line, TEXT("-"));
        mapping.end = take_hex(&line);
        for (int i = 0; i < 4; i++)
            take_word(&line);
        const char *id = text_find(line, TEXT(" build-id:"));
        struct text path = text_trim(id ? text_between(line.data, id) : line);
        if (!path.size || path.data[0] == '[')
            continue;
        mapping.module = uftrace_module(uftrace, path,
                                        id ? text_from(line, id + strlen(" build-id:")) : NO_TEXT);
        if (session->mappings.count && ARRAY_LAST(session->mappings)->module == mapping.module)
            ARRAY_LAST(session->mappings)->end = mapping.end;
        else
            *ARRAY_ADD(session->mappings) = mapping;
    }
    /* Python's functions have small numbers for addresses, in a module that is in no map. */
    if (uftrace_read_file(uftrace, TEXT("python.fake.sym"), &content))
        *ARRAY_ADD(session->mappings) =
            (struct mapping){.end = MOST_PYTHON_FUNCTIONS,
                             .module = uftrace_module(uftrace, TEXT("python.fake"), NO_TEXT)};
    buffer_free(&name);
    buffer_free(&content);
}

struct symbol *uftrace_symbol(struct uftrace *uftrace, struct session *session, int64_t time,
                              uint64_t address)
{
    if (!session)
        return NULL;
    if (!session->is_read)
        read_mappings(uftrace, session);
    for (size_t i = 0; i < session->mappings.count; i++) {
        const struct mapping *mapping = &session->mappings.items[i];
        if (address >= mapping->start && address < mapping->end)
            return module_symbol(uftrace, mapping, address);
    }
    /* Of a library from dlopen only the start is known. */
    for (size_t i = session->opened.count; i--;) {
        const struct mapping *mapping = &session->opened.items[i];
        struct symbol *symbol = address >= mapping->start && time >= mapping->since
                                    ? module_symbol(uftrace, mapping, address)
                                    : NULL;
        if (symbol)
            return symbol;
    }
    return NULL;
}
