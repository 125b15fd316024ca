#include "native/symbols.h"

#include "base/intern.h"
#include "base/map.h"
#include "native/debug.h"
#include "native/go_table.h"
#include "native/names.h"
#include "native/patching/object.h"
#include "native/types.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* A module's weight is the size of its file. */
enum {
    LEAST_WEIGHT = 512 << 10,
    MOST_WEIGHT = 64 << 20,
    MOST_COPIED = 32 << 20,
    OPENINGS_TO_STAY = 4
};

/* libdw's own lookups are linear, and need a table of ranges that clang does not write. */
struct span {
    uint64_t start, end;
    const char *name; /* of a symbol */
    Dwarf_Die unit;
    int rank; /* of two at one address, the higher wins */
    bool is_import;
};

struct spans {
    ARRAY(struct span) list;
};

/* A file that is open for reading. */
struct module {
    Dwfl *session;
    Dwfl_Module *file; /* NULL if it could not be opened */
    Dwarf_Addr bias;
    struct spans symbols, units;
    struct object object;             /* read when first needed */
    struct go_table *go;              /* or NULL */
    struct map read_units, functions; /* by entry; and from an address to an index in `dies` */
    ARRAY(Dwarf_Die) dies;
};

struct binary {
    int kept; /* a descriptor, in case the file is deleted; or -1 */
    int openings;
    struct module *module; /* NULL while it is closed */
};

struct symbols {
    struct intern keys;
    ARRAY(struct binary) binaries;
    int kept_below; /* the descriptors from here up are for other uses */
    int64_t weight; /* of the modules opened since they were last closed */
    uint32_t closings;
    bool is_quick, reads_copies;
    struct module none; /* stands for one whose file has changed since it was opened */
    struct buffer scratch, name, alias, file;
};

struct symbols *symbols_new(void)
{
    /* With this set, libdw would look for debug information on the network. */
    unsetenv("DEBUGINFOD_URLS");
    struct symbols *symbols = xcalloc(1, sizeof *symbols);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    symbols->kept_below = (int)(MIN(limit.rlim_max, INT32_MAX) / 2);
    return symbols;
}

static void close_module(struct binary *binary)
{
    struct module *module = binary->module;
    if (!module)
        return;
    go_table_close(module->go);
    object_free(&module->object);
    dwfl_end(module->session);
    free(module->symbols.list.items);
    free(module->units.list.items);
    free(module->dies.items);
    map_free(&module->read_units);
    map_free(&module->functions);
    free(module);
    binary->module = NULL;
}

void symbols_free(struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->binaries.count; i++) {
        struct binary *binary = &symbols->binaries.items[i];
        close_module(binary);
        if (binary->kept >= 0)
            close(binary->kept);
    }
    free(symbols->binaries.items);
    intern_free(&symbols->keys);
    buffer_free(&symbols->scratch);
    buffer_free(&symbols->name);
    buffer_free(&symbols->alias);
    buffer_free(&symbols->file);
    free(symbols);
}

/* A file that is copied over changes under its descriptor, and under its mapping. */
static bool is_unchanged(int file, uint64_t mtime, struct stat *status)
{
    return !fstat(file, status) && S_ISREG(status->st_mode) && raw_mtime(status) == mtime;
}

/* -1 if it is gone or has changed. */
static int open_file(const char *path, uint64_t mtime)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || is_unchanged(file, mtime, &(struct stat){0}))
        return file;
    close(file);
    return -1;
}

static struct binary *find_binary(struct symbols *symbols, const char *path, uint64_t mtime,
                                  const char *source)
{
    symbols->scratch.size = 0;
    buffer_printf(&symbols->scratch, "%llx %s", (unsigned long long)mtime, path);
    uint32_t id = intern_add(&symbols->keys, buffer_text(&symbols->scratch));
    if (id > symbols->binaries.count) {
        int file = open_file(source, mtime);
        if (file >= symbols->kept_below)
            close(file);
        *ARRAY_ADD(symbols->binaries) =
            (struct binary){.kept = file < symbols->kept_below ? file : -1};
    }
    return &symbols->binaries.items[id - 1];
}

bool symbols_keep(struct symbols *symbols, const char *path, uint64_t mtime)
{
    return find_binary(symbols, path, mtime, path)->kept >= 0;
}

void symbols_keep_from(struct symbols *symbols, const char *path, uint64_t mtime,
                       const char *source)
{
    find_binary(symbols, path, mtime, source);
}

void symbols_take_from(struct symbols *symbols, struct symbols *other)
{
    for (uint32_t theirs = 1; theirs <= other->binaries.count; theirs++) {
        uint32_t ours = intern_find(&symbols->keys, intern_text(&other->keys, theirs));
        struct module **module = &other->binaries.items[theirs - 1].module;
        if (ours && !symbols->binaries.items[ours - 1].module && *module && (*module)->file) {
            symbols->binaries.items[ours - 1].module = *module;
            *module = NULL;
        }
    }
    symbols->weight += other->weight;
}

void symbols_be_quick(struct symbols *symbols)
{
    symbols->is_quick = true;
}

void symbols_read_copies(struct symbols *symbols)
{
    symbols->reads_copies = true;
}

/* A suite of tests may run thousands of programs, each once. What is needed again and again stays.
 */
static void make_room(struct symbols *symbols, int64_t weight)
{
    if (symbols->weight && symbols->weight + weight > MOST_WEIGHT) {
        for (size_t i = 0; i < symbols->binaries.count; i++)
            if (symbols->binaries.items[i].openings < OPENINGS_TO_STAY)
                close_module(&symbols->binaries.items[i]);
        symbols->weight = 0;
        symbols->closings++;
    }
    symbols->weight += weight;
}

/* Takes the descriptor, and gives it back if no true copy can be made. */
static int copy_in_memory(int file, uint64_t mtime, off_t size)
{
    int copy = memfd_create("tracetui-module", MFD_CLOEXEC);
    bool is_made = copy >= 0 && sendfile(copy, file, &(off_t){0}, (size_t)size) == size &&
                   is_unchanged(file, mtime, &(struct stat){0});
    if (copy >= 0)
        close(is_made ? file : copy);
    return is_made ? copy : file;
}

static void open_module(struct symbols *symbols, struct binary *binary, const char *path,
                        uint64_t mtime)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    struct stat status;
    int file = binary->kept < 0 ? open_file(path, mtime) : fcntl(binary->kept, F_DUPFD_CLOEXEC, 0);
    bool is_same = file >= 0 && is_unchanged(file, mtime, &status);
    if (is_same)
        make_room(symbols, MAX(status.st_size, LEAST_WEIGHT));
    if (is_same && symbols->reads_copies && status.st_size <= MOST_COPIED)
        file = copy_in_memory(file, mtime, status.st_size);
    struct module *module = binary->module = xcalloc(1, sizeof *module);
    binary->openings++;
    if (is_same && (module->session = dwfl_begin(&callbacks))) {
        module->file = dwfl_report_elf(module->session, path, path, file, 0, true);
        dwfl_report_end(module->session, NULL, NULL);
    }
    if (file >= 0 && !module->file)
        close(file);
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->rank, b->rank);
}

static struct span *span_at(const struct spans *spans, uint64_t address)
{
    size_t low = 0, high = spans->list.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (spans->list.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < spans->list.items[low - 1].end ? &spans->list.items[low - 1] : NULL;
}

static void index_symbols(struct module *module)
{
    for (int i = 1, count = dwfl_module_getsymtab(module->file); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(module->file, i, &symbol, &address, NULL, NULL, NULL);
        /* A function of a library has its address in the program, if that is not relocatable. */
        if (name && *name && address && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            *ARRAY_ADD(module->symbols.list) = (struct span){
                address, address + MAX(symbol.st_size, 1), name,
                .rank = (GELF_ST_BIND(symbol.st_info) != STB_LOCAL) * 2 + (*name != '_'),
                .is_import = symbol.st_shndx == SHN_UNDEF};
    }
}

static void index_units(struct module *module)
{
    Dwarf *dwarf = dwfl_module_getdwarf(module->file, &module->bias);
    Dwarf_Die unit, split;
    for (Dwarf_CU *at = NULL;
         dwarf && !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, &split);) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&unit, next, &base, &start, &end)) > 0;)
            if (start && start < end)
                *ARRAY_ADD(module->units.list) =
                    (struct span){start, end, .unit = split.addr ? split : unit};
    }
}

static bool is_c_library(const char *name)
{
    return glob_matches("libc.so*", name) || glob_matches("libc-2.*.so", name) ||
           glob_matches("libpthread*.so*", name) || glob_matches("ld-*.so*", name);
}

static struct module *indexed_module(struct symbols *symbols, const char *path, uint64_t mtime)
{
    struct binary *binary = find_binary(symbols, path, mtime, path);
    /* To read the mapping of a file that has shrunk would be SIGBUS. */
    if (binary->kept >= 0 && !is_unchanged(binary->kept, mtime, &(struct stat){0}))
        return &symbols->none;
    if (binary->module)
        return binary->module;
    open_module(symbols, binary, path, mtime);
    struct module *module = binary->module;
    if (!module->file)
        return module;
    Dwarf_Addr bias;
    Elf *elf = dwfl_module_getelf(module->file, &bias);
    module->go = elf ? go_table_open(elf, bias) : NULL;
    index_symbols(module);
    if (!symbols->is_quick || !is_c_library(basename(path)))
        index_units(module);
    sort_items(module->symbols.list.items, module->symbols.list.count, sizeof(struct span),
               compare_spans);
    sort_items(module->units.list.items, module->units.list.count, sizeof(struct span),
               compare_spans);
    return module;
}

static int add_function(Dwarf_Die *die, void *context)
{
    struct module *module = context;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        *ARRAY_ADD(module->dies) = *die;
        *map_at(&module->functions, start) = (int64_t)module->dies.count;
    }
    return DWARF_CB_OK;
}

/* The entry of the function that starts at an address, which is the DWARF's; or NULL. */
static Dwarf_Die *function_at(struct module *module, struct span *span, uint64_t address)
{
    if (!(*map_at(&module->read_units, (uintptr_t)span->unit.addr))++)
        dwarf_getfuncs(&span->unit, add_function, module, 0);
    int64_t index = map_get(&module->functions, address);
    return index ? &module->dies.items[index - 1] : NULL;
}

void symbols_add_path(struct buffer *path, Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *directory =
        dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
    if (*file != '/' && directory && *directory == '/')
        buffer_printf(path, "%s/", directory);
    buffer_add(path, text_of(file + (strncmp(file, "./", 2) ? 0 : 2)));
}

/* Where the function is declared, or else where its first instruction comes from. */
static void locate(struct module *module, uint64_t address, struct buffer *path, uint32_t *line)
{
    struct span *span = span_at(&module->units, address -= module->bias);
    if (!span)
        return;
    Dwarf_Die *die = function_at(module, span, address);
    Dwarf_Line *first = dwarf_getsrc_die(&span->unit, address);
    const char *file = die ? die_file(die, DW_AT_decl_file) : NULL;
    int number = 0;
    if (!die || dwarf_decl_line(die, &number))
        dwarf_lineno(first, &number);
    if (!file && !(file = dwarf_linesrc(first, NULL, NULL)))
        return;
    symbols_add_path(path, &span->unit, file);
    *line = (uint32_t)MAX(number, 0);
}

/* What the system's headers define is compiled, and instrumented, with the program. */
bool symbols_is_system(const char *name, const char *file)
{
    return native_name_is_standard(text_of(name)) || !strncmp(file, "/usr/include/", 13) ||
           strstr(file, "/include/c++/") || strstr(file, "/lib/gcc/") ||
           strstr(file, "/lib/clang/");
}

bool symbols_describe(struct symbols *symbols, const char *path, uint64_t mtime, uint64_t address,
                      struct function_facts *facts)
{
    struct module *module = indexed_module(symbols, path, mtime);
    const char *slash = strrchr(path, '/');
    *facts = (struct function_facts){.module = slash ? slash + 1 : path};
    struct go_frame go[GO_INLINING_MOST];
    if (go_frames(module->go, address, go)) {
        *facts = (struct function_facts){go->name, .module = facts->module, .file = go->file,
                                         .line = go->first_line, .own = true};
        return true;
    }
    symbols->name.size = symbols->alias.size = symbols->file.size = 0;
    const struct span *symbol = span_at(&module->symbols, address);
    if (symbol) {
        native_name(&symbols->name, symbol->name, &symbols->scratch);
        native_signature(&symbols->alias, symbol->name, &symbols->scratch);
    } else {
        buffer_printf(&symbols->name, "%s+0x%llx", facts->module, (unsigned long long)address);
    }
    locate(module, address, &symbols->file, &facts->line);
    facts->name = buffer_string(&symbols->name);
    facts->alias = symbol ? buffer_string(&symbols->alias) : NULL;
    facts->file = symbols->file.size ? buffer_string(&symbols->file) : NULL;
    facts->own = !symbols_is_system(facts->name, buffer_string(&symbols->file));
    /* Output belongs to the caller of printf or operator<<, even if a header defines that. */
    facts->needs_rule = !facts->own && native_name_prints(facts->name);
    return module->file;
}

const struct go_table *symbols_go(struct symbols *symbols, const char *path, uint64_t mtime)
{
    return indexed_module(symbols, path, mtime)->go;
}

static const struct object *object_of(struct module *module)
{
    Elf *elf = module->object.elf ? NULL : dwfl_module_getelf(module->file, &(Dwarf_Addr){0});
    if (elf) {
        object_read(&module->object, elf);
        object_read_unindexed(&module->object);
    }
    return &module->object;
}

/* On x86-64 such a function first saves the vector registers, unless it is told that none is used:
 * a `je` over a `movaps` of xmm0, then of xmm1. */
bool symbols_is_variadic(struct symbols *symbols, const char *path, uint64_t mtime, uint64_t start)
{
    enum {
        PROLOGUE_MOST = 128,
        SAVES_SIZE = 16,
        REGISTER_BITS = 0x38
    };
    size_t room;
    const uint8_t *code =
        object_bytes(object_of(indexed_module(symbols, path, mtime)), start, &room);
    for (size_t at = 0; at < PROLOGUE_MOST && at + SAVES_SIZE <= room; at++) {
        if (memcmp(code + at + 2, "\x0f\x29", 2) || code[at] != 0x74 ||
            code[at + 4] & REGISTER_BITS)
            continue;
        const uint8_t *next = memmem(code + at + 5, SAVES_SIZE - 6, "\x0f\x29", 2);
        return next && (next[2] & REGISTER_BITS) == 1 << 3 &&
               symbols_start(symbols, path, mtime, start + at) == start;
    }
    return false;
}

bool symbols_find_build(struct symbols *symbols, const char *path, const char *build_id,
                        uint64_t *mtime, uint64_t *base)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    Dwfl_Module *file = indexed_module(symbols, path, *mtime = raw_mtime(&status))->file;
    const unsigned char *bits;
    Dwarf_Addr place;
    int size = file ? dwfl_module_build_id(file, &bits, &place) : 0;
    for (int i = 0; i < size; i++, build_id += 2)
        if (hex_digit(build_id[0]) != bits[i] >> 4 || hex_digit(build_id[1]) != (bits[i] & 15))
            return false;
    return size > 0 && dwfl_module_info(file, NULL, base, NULL, NULL, NULL, NULL, NULL);
}

uint64_t symbols_start(struct symbols *symbols, const char *path, uint64_t mtime, uint64_t address)
{
    struct module *module = indexed_module(symbols, path, mtime);
    const struct span *symbol = span_at(&module->symbols, address);
    if (symbol)
        return symbol->start;
    const struct object *object = object_of(module);
    size_t after = object_function_from(object, address + 1);
    return after && address < object->functions.items[after - 1].end
               ? object->functions.items[after - 1].start
               : address;
}

void symbols_visit(struct symbols *symbols, const char *path, uint64_t mtime,
                   void (*visit)(const struct symbol *symbol, void *context), void *context)
{
    const struct spans *spans = &indexed_module(symbols, path, mtime)->symbols;
    for (size_t first = 0, end = 0; first < spans->list.count; first = end) {
        const struct span *all = spans->list.items;
        while (end < spans->list.count && all[end].start == all[first].start)
            end++;
        for (size_t i = end; i-- > first;)
            if (!all[i].is_import)
                visit(&(struct symbol){all[i].name, all[i].start, all[i].rank < 2}, context);
    }
}

Elf *symbols_elf(struct symbols *symbols, const char *path, uint64_t mtime)
{
    return dwfl_module_getelf(indexed_module(symbols, path, mtime)->file, &(Dwarf_Addr){0});
}

Dwarf *symbols_dwarf(struct symbols *symbols, const char *path, uint64_t mtime)
{
    return dwfl_module_getdwarf(indexed_module(symbols, path, mtime)->file, &(Dwarf_Addr){0});
}

const char *symbols_symbol(struct symbols *symbols, const char *path, uint64_t mtime,
                           uint64_t address)
{
    const struct span *symbol = span_at(&indexed_module(symbols, path, mtime)->symbols, address);
    return symbol ? symbol->name : "";
}

bool symbols_debug(struct symbols *symbols, const char *path, uint64_t mtime, uint64_t address,
                   struct debug_function *debug)
{
    struct module *module = indexed_module(symbols, path, mtime);
    const struct span *symbol = span_at(&module->symbols, address);
    struct span *span = span_at(&module->units, address -= module->bias);
    Dwarf_Die *die = span ? function_at(module, span, address) : NULL;
    Dwarf_Addr bias;
    if (die)
        *debug = (struct debug_function){*die,
                                         span->unit,
                                         address,
                                         symbol ? symbol->name : "",
                                         !symbol || symbol->rank < 2,
                                         dwfl_module_eh_cfi(module->file, &bias),
                                         symbols->closings};
    return die;
}
