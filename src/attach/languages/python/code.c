/* Code objects: their names, and their tables of lines and of exception handlers. */
#include "attach/languages/python/python.h"

enum {
    UNIT = 2, /* the bytes of an instruction */
    NO_LINE_DELTA = -128,
    /* The kinds of entry in a table of locations. */
    LOCATION_ONE_LINE = 10,
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15,
    STARTS_ENTRY = 0x80,
    CONTINUES = 0x40,
    HANDLERS = 24, /* in a code object, after the head */
    /* In a frame before 3.11. */
    VALUE_STACK = 64,
    MOST_BLOCKS = 20
};

static void add_line(struct python_code *code, uint32_t size, uint32_t line)
{
    uint32_t start = code->lines.count ? ARRAY_LAST(code->lines)->end : 0;
    if (code->lines.count && ARRAY_LAST(code->lines)->line == line)
        ARRAY_LAST(code->lines)->end += size;
    else
        *ARRAY_ADD(code->lines) = (struct python_line){start + size, line};
}

/* Pairs of a size and a change of line, which comes after those bytes in 3.9 and before in 3.10. */
static void read_pairs(struct python_code *code, struct text table, int minor)
{
    uint32_t line = code->first_line;
    for (size_t i = 0; i + 1 < table.size; i += 2) {
        int change = (uint8_t)table.data[i + 1] - (table.data[i + 1] & 0x80) * 2;
        bool has_line = minor == 9 || change != NO_LINE_DELTA;
        uint32_t before = line;
        line += has_line ? change : 0;
        add_line(code, (uint8_t)table.data[i], minor == 9 ? before : has_line ? line : 0);
    }
    if (minor == 9)
        add_line(code, INT32_MAX, line);
}

static int32_t signed_number(struct text bytes)
{
    uint32_t value = 0;
    for (size_t i = 0; i < bytes.size && i < 5; i++) {
        value |= (uint32_t)(bytes.data[i] & 63) << 6 * i;
        if (!(bytes.data[i] & CONTINUES))
            break;
    }
    return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

/* Only the first byte of an entry has its top bit set, so the columns need no parsing. */
static void read_locations(struct python_code *code, struct text table)
{
    uint32_t line = code->first_line;
    for (size_t i = 0; i < table.size; i++) {
        uint8_t first = (uint8_t)table.data[i], kind = first >> 3 & 15;
        if (!(first & STARTS_ENTRY))
            continue;
        if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG)
            line += signed_number(text_after(table, i + 1));
        else if (kind >= LOCATION_ONE_LINE && kind != LOCATION_NONE)
            line += kind - LOCATION_ONE_LINE;
        add_line(code, ((first & 7) + 1) * UNIT, kind == LOCATION_NONE ? 0 : line);
    }
}

static const char *keep_str(struct python *python, uint64_t place)
{
    struct text text = python_str(python, python_word(python, place));
    return text.data ? observer_keep(python->memory.target->observer, text) : NULL;
}

static bool read_code(struct python *python, struct python_code *code)
{
    const struct python_layout *layout = &python->layout;
    code->name = keep_str(python, code->address + layout->code.name);
    code->file = keep_str(python, code->address + layout->code.file);
    code->first_line = python_int32(python, code->address + layout->code.first_line);
    code->lines.count = 0;
    struct text table =
        python_bytes(python, python_word(python, code->address + layout->code.lines));
    if (layout->minor < 11)
        read_pairs(code, table, layout->minor);
    else
        read_locations(code, table);
    return code->name && code->file && table.data;
}

/* Another code object may take the address of one that was freed. */
static uint64_t fingerprint_of(struct python *python, uint64_t address)
{
    const struct python_layout *layout = &python->layout;
    uint64_t fields[] = {python_word(python, address + layout->head),
                         python_word(python, address + layout->code.name),
                         python_word(python, address + layout->code.file),
                         python_word(python, address + layout->code.lines),
                         python_int32(python, address + layout->code.first_line)};
    return text_hash((struct text){(const char *)fields, sizeof fields}) | 1;
}

const struct python_code *python_code(struct python *python, uint64_t address)
{
    uint64_t type = python_word(python, address + python->layout.head - 8);
    if (!type || (type != python->code_type && !python_is(python, address, "code")))
        return NULL;
    python->code_type = type;
    int64_t *number = map_at(&python->code_numbers, address);
    if (!*number) {
        *ARRAY_ADD(python->codes) = xcalloc(1, sizeof(struct python_code));
        *number = (int64_t)python->codes.count;
    }
    struct python_code *code = python->codes.items[*number - 1];
    uint64_t fingerprint = fingerprint_of(python, address);
    /* What `exec` compiles again and again is alike down to the addresses of its parts. */
    if (code->fingerprint == fingerprint && *code->file != '<')
        return code;
    struct python_code fresh = {.address = address, .fingerprint = fingerprint};
    bool is_read = read_code(python, &fresh);
    free(is_read ? code->lines.items : fresh.lines.items);
    if (is_read)
        *code = fresh;
    return is_read ? code : NULL;
}

uint32_t python_line(const struct python_frame *frame)
{
    const struct python_code *code = frame->code;
    if (frame->instruction < 0)
        return code->first_line;
    size_t low = 0, high = code->lines.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (code->lines.items[middle].end > frame->instruction)
            high = middle;
        else
            low = middle + 1;
    }
    return low < code->lines.count ? code->lines.items[low].line : 0;
}

static uint32_t take_handler_number(struct text *table)
{
    uint32_t value = 0;
    for (bool continues = true; continues && table->size; *table = text_after(*table, 1)) {
        value = value << 6 | (*table->data & 63);
        continues = *table->data & CONTINUES;
    }
    return value;
}

static uint64_t handler_depth(struct text table, int64_t instruction)
{
    while (table.size) {
        int64_t start = take_handler_number(&table), size = take_handler_number(&table);
        take_handler_number(&table);
        uint32_t depth = take_handler_number(&table) >> 1;
        if (instruction >= start * UNIT && instruction < (start + size) * UNIT)
            return depth;
    }
    return 0;
}

uint64_t python_kept_values(struct python *python, const struct python_frame *frame,
                            uint64_t *count)
{
    const struct python_layout *layout = &python->layout;
    if (layout->minor < 11) { /* after f_lasti and f_lineno come f_iblock and f_blockstack */
        uint64_t blocks = frame->address + layout->frame.instruction + 8;
        uint32_t open = python_int32(python, blocks);
        *count = open && open <= MOST_BLOCKS ? python_int32(python, blocks + 4 + 12 * open) : 0;
        return python_word(python, frame->address + VALUE_STACK);
    }
    uint64_t code = frame->code->address;
    *count =
        handler_depth(python_bytes(python, python_word(python, code + layout->head + HANDLERS)),
                      frame->instruction);
    return frame->address + layout->frame.locals +
           8 * python_tuple_size(python, python_word(python, code + layout->code.local_names));
}

void python_free_codes(struct python *python)
{
    for (size_t i = 0; i < python->codes.count; i++) {
        free(python->codes.items[i]->lines.items);
        free(python->codes.items[i]);
    }
    free(python->codes.items);
    map_free(&python->code_numbers);
}
