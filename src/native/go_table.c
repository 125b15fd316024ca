/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime. */
#include "native/go_table.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/varint.h"

#include <gelf.h>

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

/* Words of the header. Those from HEADER_NAMES on are offsets from it. */
enum {
    HEADER_FUNCTION_COUNT = 1,
    HEADER_NAMES = 4,
    HEADER_UNITS,
    HEADER_FILES,
    HEADER_STEPS,
    HEADER_FUNCTIONS,
    HEADER_WORDS
};

/* Words of the module's record. Its fields change more often than the magic number does, so the
 * base of the functions' data is looked for among several. */
enum {
    MODULE_HEADER,
    MODULE_NAMES,
    MODULE_TEXT = 22,
    MODULE_FIRST_BASE = 38,
    MODULE_WORDS = 48
};

/* Bytes into a function's record, which a list of step tables and a list of data follow. */
enum {
    FUNCTION_NAME = 4,
    FUNCTION_STACK_STEPS = 16,
    FUNCTION_FILE_STEPS = 20,
    FUNCTION_LINE_STEPS = 24,
    FUNCTION_STEPS_COUNT = 28,
    FUNCTION_UNIT = 32,
    FUNCTION_FIRST_LINE = 36
};

enum {
    STEPS_OF_INLINING = 2,
    DATA_OF_INLINING = 3,
    TREES_CHECKED = 16,
    FUNCTIONS_CHECKED = 512,
    ABSENT = -1
};

struct layout {
    size_t function_size, call_size;
    size_t call_name, call_parent, call_first_line; /* the last is 0 where there is none */
};

static const struct layout layout_1_18 = {40, 20, 12, 16, 0}, layout_1_20 = {44, 16, 4, 8, 12};

struct go_table {
    const struct layout *layout;
    struct text names, units, files, steps, functions, data;
    uint64_t text, count;
    uint8_t quantum; /* the size of the shortest instruction */
};

struct function {
    struct text record;
    uint32_t size, into; /* the second is where the instruction is */
};

/* Past the end, this is ABSENT. */
static int32_t int_at(struct text bytes, uint64_t offset)
{
    int32_t value = ABSENT;
    if (offset < bytes.size && bytes.size - offset >= sizeof value)
        memcpy(&value, bytes.data + offset, sizeof value);
    return value;
}

static uint32_t uint_at(struct text bytes, uint64_t offset)
{
    return (uint32_t)int_at(bytes, offset);
}

/* NULL unless a whole string starts there. */
static const char *string_at(struct text strings, uint32_t offset)
{
    struct text rest = text_after(strings, offset);
    bool is_start = rest.size && *rest.data && (!offset || !rest.data[-1]);
    return is_start && memchr(rest.data, 0, rest.size) ? rest.data : NULL;
}

/* The index has two numbers for each function: its entry, and where its record is. */
static uint32_t entry_of(const struct go_table *table, uint64_t index)
{
    return uint_at(table->functions, index * 8);
}

static struct function function_numbered(const struct go_table *table, uint64_t index)
{
    return (struct function){
        .record = text_after(table->functions, uint_at(table->functions, index * 8 + 4)),
        .size = entry_of(table, index + 1) - entry_of(table, index)};
}

static bool find_function(const struct go_table *table, uint64_t address, struct function *found)
{
    if (!table || (address -= table->text) >= entry_of(table, table->count))
        return false;
    uint64_t low = 0, high = table->count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (entry_of(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    *found = function_numbered(table, low - 1);
    found->into = (uint32_t)address - entry_of(table, low - 1);
    return true;
}

/* A step table gives a value for each instruction of a function. It is a list of pairs: a change
 * of the value, which starts as -1, and the length of code for which the new value holds. */
static int32_t value_at(const struct go_table *table, const struct function *function, size_t field)
{
    uint32_t offset = uint_at(function->record, field), value = (uint32_t)ABSENT;
    struct text steps = text_after(table->steps, offset);
    const unsigned char *at = (const unsigned char *)steps.data, *end = at + steps.size;
    for (uint64_t reached = 0, change, length; offset && varint_get(&at, end, &change) &&
                                               (change || !reached) &&
                                               varint_get(&at, end, &length);) {
        value += (uint32_t)unzigzag(change);
        if ((reached += length * table->quantum) > function->into)
            return (int32_t)value;
    }
    return ABSENT;
}

/* The record of the innermost call that was inlined at the instruction. False if there is none. */
static bool find_call(const struct go_table *table, const struct function *function,
                      struct text *call)
{
    size_t lists = table->layout->function_size;
    uint64_t steps_count = uint_at(function->record, FUNCTION_STEPS_COUNT);
    uint32_t data_count = uint_at(function->record, lists - 4) >> 24;
    if (steps_count <= STEPS_OF_INLINING || data_count <= DATA_OF_INLINING)
        return false;
    int32_t index = value_at(table, function, lists + STEPS_OF_INLINING * sizeof(uint32_t));
    uint32_t tree = uint_at(function->record, lists + (steps_count + DATA_OF_INLINING) * 4);
    *call = text_after(table->data, tree + (uint32_t)index * table->layout->call_size);
    return index >= 0;
}

static struct go_frame frame_at(const struct go_table *table, const struct function *function)
{
    int32_t file = value_at(table, function, FUNCTION_FILE_STEPS);
    int32_t line = value_at(table, function, FUNCTION_LINE_STEPS);
    uint64_t slot = (uint64_t)uint_at(function->record, FUNCTION_UNIT) + (uint32_t)file;
    const char *path = string_at(table->files, uint_at(table->units, slot * 4));
    if (!path || line < 0 || !strcmp(path, "<autogenerated>"))
        return (struct go_frame){0};
    return (struct go_frame){.file = path, .line = (uint32_t)line};
}

static struct go_frame outermost_frame(const struct go_table *table, struct function function)
{
    struct go_frame frame = frame_at(table, &function);
    frame.name = string_at(table->names, uint_at(function.record, FUNCTION_NAME));
    function.into = 0;
    if (frame.file)
        frame.first_line = table->layout->call_first_line
                               ? uint_at(function.record, FUNCTION_FIRST_LINE)
                               : frame_at(table, &function).line;
    return frame;
}

/* The line tables give the innermost position. Each inlined call names an instruction that has the
 * position of the call itself, and so leads outward. */
size_t go_frames(const struct go_table *table, uint64_t address,
                 struct go_frame frames[GO_INLINING_MOST])
{
    struct function function;
    if (!find_function(table, address, &function))
        return 0;
    const struct layout *layout = table->layout;
    struct go_frame *end = frames + GO_INLINING_MOST, *first = end;
    for (struct text call; first > frames + 1 && find_call(table, &function, &call);) {
        struct go_frame frame = frame_at(table, &function);
        if (!(frame.name = string_at(table->names, uint_at(call, layout->call_name))))
            break;
        if (frame.file && layout->call_first_line)
            frame.first_line = uint_at(call, layout->call_first_line);
        *--first = frame;
        function.into = uint_at(call, layout->call_parent);
    }
    *--first = outermost_frame(table, function);
    memmove(frames, first, (size_t)(end - first) * sizeof *first);
    return frames->name ? (size_t)(end - first) : 0;
}

int64_t go_frame_size(const struct go_table *table, uint64_t address)
{
    struct function function;
    return find_function(table, address, &function)
               ? value_at(table, &function, FUNCTION_STACK_STEPS)
               : ABSENT;
}

/* Finding the table */

struct section {
    Elf_Scn *at;
    GElf_Shdr header;
    const char *name;
};

static bool next_section(Elf *file, struct section *section)
{
    size_t names;
    while ((section->at = elf_nextscn(file, section->at)))
        if (gelf_getshdr(section->at, &section->header) && !elf_getshdrstrndx(file, &names) &&
            (section->name = elf_strptr(file, names, section->header.sh_name)))
            return true;
    return false;
}

static struct text bytes_of(const struct section *section)
{
    Elf_Data *data = elf_rawdata(section->at, NULL);
    return data && data->d_buf ? (struct text){data->d_buf, data->d_size} : NO_TEXT;
}

/* From an address to the end of its section. */
static struct text bytes_from(Elf *file, uint64_t address)
{
    for (struct section section = {0}; next_section(file, &section);)
        if (section.header.sh_flags & SHF_ALLOC && section.header.sh_type != SHT_NOBITS &&
            address - section.header.sh_addr < section.header.sh_size)
            return text_after(bytes_of(&section), address - section.header.sh_addr);
    return NO_TEXT;
}

/* Some linkers leave the pointers of a position-independent program as 0, for the loader. */
static void relocate(Elf *file, uint64_t address, uint64_t *words, size_t count)
{
    for (struct section section = {0}; next_section(file, &section);) {
        struct text list = section.header.sh_type == SHT_RELA ? bytes_of(&section) : NO_TEXT;
        for (Elf64_Rela one; list.size >= sizeof one; list = text_after(list, sizeof one)) {
            memcpy(&one, list.data, sizeof one);
            uint64_t index = (one.r_offset - address) / sizeof *words;
            if (index < count && !ELF64_R_SYM(one.r_info))
                words[index] = (uint64_t)one.r_addend;
        }
    }
}

static bool read_header(Elf *file, const uint64_t *module, struct go_table *table)
{
    uint64_t header[HEADER_WORDS];
    /* The names come first, so this cheap test rules out nearly every other pair of words. */
    uint64_t distance = module[MODULE_NAMES] - module[MODULE_HEADER];
    if (distance < sizeof header || distance > 4 * sizeof header)
        return false;
    struct text bytes = bytes_from(file, module[MODULE_HEADER]);
    uint32_t magic = uint_at(bytes, 0);
    if (bytes.size < sizeof header || (magic != MAGIC_1_18 && magic != MAGIC_1_20))
        return false;
    memcpy(header, bytes.data, sizeof header);
    *table = (struct go_table){.layout = magic == MAGIC_1_18 ? &layout_1_18 : &layout_1_20,
                               .names = text_after(bytes, header[HEADER_NAMES]),
                               .units = text_after(bytes, header[HEADER_UNITS]),
                               .files = text_after(bytes, header[HEADER_FILES]),
                               .steps = text_after(bytes, header[HEADER_STEPS]),
                               .functions = text_after(bytes, header[HEADER_FUNCTIONS]),
                               .text = module[MODULE_TEXT],
                               .count = header[HEADER_FUNCTION_COUNT],
                               .quantum = (uint8_t)bytes.data[6]};
    return bytes.data[7] == sizeof(uint64_t) && header[HEADER_NAMES] == distance &&
           table->count < table->functions.size / 8;
}

/* Whether the calls that were inlined in the middle of the first functions make sense. */
static bool has_sound_trees(const struct go_table *table)
{
    size_t checked = 0;
    for (uint64_t i = 0; i < MIN(table->count, FUNCTIONS_CHECKED) && checked < TREES_CHECKED; i++) {
        struct function function = function_numbered(table, i);
        struct text call;
        function.into = function.size / 2;
        if (!find_call(table, &function, &call))
            continue;
        if (!string_at(table->names, uint_at(call, table->layout->call_name)) ||
            uint_at(call, table->layout->call_parent) >= function.size)
            return false;
        checked++;
    }
    return true;
}

static void find_data(Elf *file, const uint64_t *module, struct go_table *table)
{
    for (size_t i = MODULE_FIRST_BASE; i < MODULE_WORDS; i++)
        if ((table->data = bytes_from(file, module[i])).size && has_sound_trees(table))
            return;
    table->data = NO_TEXT;
}

/* Only the module's record says where the code and the inline trees are. It has no symbol in a
 * stripped file, and is known by its first words, which point at the table. */
static bool find_module(Elf *file, const struct section *section, struct go_table *table)
{
    struct text bytes = bytes_of(section);
    size_t count = bytes.size / sizeof(uint64_t), i = 0;
    uint64_t *words = xcalloc(count + MODULE_WORDS, sizeof *words);
    if (count)
        memcpy(words, bytes.data, count * sizeof *words);
    relocate(file, section->header.sh_addr, words, count);
    while (i < count && !read_header(file, words + i, table))
        i++;
    if (i < count)
        find_data(file, words + i, table);
    free(words);
    return i < count;
}

struct go_table *go_table_open(Elf *file, uint64_t bias)
{
    struct go_table *table = xcalloc(1, sizeof *table);
    for (struct section section = {0}; next_section(file, &section);) {
        if ((!strcmp(section.name, ".go.module") || !strcmp(section.name, ".noptrdata")) &&
            find_module(file, &section, table)) {
            table->text += bias;
            return table;
        }
    }
    free(table);
    return NULL;
}

void go_table_close(struct go_table *table)
{
    free(table);
}
