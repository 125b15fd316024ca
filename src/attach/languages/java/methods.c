/* A method's name, source and lines, from HotSpot's metadata. */
#include "attach/languages/java/hotspot.h"

#include "base/varint.h"

enum {
    HAS_LINES = 1,
    LAST_BYTE_BELOW = 192,
    LONG_STEP = 0xff,
    MOST_LINES = 1 << 16,
    FIRST_TO_SKIP_ZERO = 20
};

/* UNSIGNED5: up to five bytes, each worth 64 times the one before, until a low one. */
uint32_t hotspot_take(struct hotspot *vm, uint64_t *address)
{
    uint32_t sum = 0, excluded = vm->version >= FIRST_TO_SKIP_ZERO;
    for (int i = 0; i < 5; i++) {
        uint32_t byte = (uint32_t)peek_number(&vm->memory, (*address)++, 1);
        sum += (byte - excluded) << 6 * i;
        if (byte < LAST_BYTE_BELOW)
            break;
    }
    return sum;
}

struct text hotspot_symbol(struct hotspot *vm, uint64_t symbol)
{
    return peek_bytes(&vm->memory, symbol + vm->layout.class.symbol_text,
                      hotspot_short(vm, symbol + vm->layout.class.symbol_size));
}

struct text hotspot_constant(struct hotspot *vm, uint64_t pool, uint32_t index)
{
    return hotspot_symbol(vm, hotspot_word(vm, pool + vm->layout.pool.size + 8 * (uint64_t)index));
}

void hotspot_add_class(struct hotspot *vm, struct buffer *out, uint64_t class)
{
    struct text name = hotspot_symbol(vm, hotspot_word(vm, class + vm->layout.class.name));
    for (size_t i = 0; i < name.size; i++)
        buffer_add_char(out, name.data[i] == '/' ? '.' : name.data[i]);
}

const char *java_source(struct observer *observer, struct text method, struct text source)
{
    if (!source.size)
        return NULL;
    const char *dot = memrchr(method.data, '.', method.size);
    dot = dot ? memrchr(method.data, '.', (size_t)(dot - method.data)) : NULL;
    struct buffer path = {0};
    for (const char *at = method.data; dot && at <= dot; at++)
        buffer_add_char(&path, *at == '.' ? '/' : *at);
    buffer_add(&path, source);
    const char *kept = observer_keep(observer, buffer_text(&path));
    buffer_free(&path);
    return kept;
}

/* Each step is a byte with both changes, or a mark and then two signed numbers. */
static void read_lines(struct hotspot *vm, struct java_method *method)
{
    uint64_t at = method->code + method->code_size;
    struct java_line entry = {0};
    for (uint32_t step;
         method->count < MOST_LINES && (step = (uint32_t)peek_number(&vm->memory, at++, 1));
         method->count++) {
        entry.start += step == LONG_STEP ? (uint32_t)unzigzag(hotspot_take(vm, &at)) : step >> 3;
        entry.line += step == LONG_STEP ? (uint32_t)unzigzag(hotspot_take(vm, &at)) : step & 7;
        *ARRAY_ADD(vm->lines) = entry;
        method->first_line = method->count ? MIN(method->first_line, entry.line) : entry.line;
    }
}

/* A hidden class, such as a lambda's, has its address in its name. */
static bool is_hidden(struct text name)
{
    return text_find(name, TEXT("+0x")) ||
           (text_starts(name, TEXT("java.lang.invoke.")) && text_find(name, TEXT("$Holder.")));
}

static bool read_method(struct hotspot *vm, struct java_method *method)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct observer *observer = vm->memory.target->observer;
    uint64_t pool = hotspot_word(vm, method->constant + layout->method.pool);
    uint64_t class = hotspot_word(vm, pool + layout->pool.class);
    /* A class and its pool point to each other, or to a newer pool once it has been redefined. */
    if (!class || hotspot_word(vm, hotspot_word(vm, class + layout->class.pool) +
                                       layout->pool.class) != class)
        return false;
    vm->name.size = 0;
    hotspot_add_class(vm, &vm->name, class);
    buffer_add_char(&vm->name, '.');
    buffer_add(&vm->name, hotspot_constant(
                              vm, pool, hotspot_short(vm, method->constant + layout->method.name)));
    struct text name = buffer_text(&vm->name);
    uint32_t source = hotspot_short(vm, pool + layout->pool.source);
    method->name = is_hidden(name) ? NULL : observer_keep(observer, name);
    method->file = source ? java_source(observer, name, hotspot_constant(vm, pool, source)) : NULL;
    method->code = method->constant + layout->method.size;
    method->code_size = hotspot_short(vm, method->constant + layout->method.code_size);
    if (hotspot_short(vm, method->constant + layout->method.flags) & HAS_LINES)
        read_lines(vm, method);
    return true;
}

const struct java_method *hotspot_method(struct hotspot *vm, uint64_t address)
{
    struct java_method method = {hotspot_word(vm, address + vm->layout.method.constant),
                                 .first = vm->lines.count};
    int64_t number = map_get(&vm->method_numbers, address);
    if (number && vm->methods.items[number - 1].constant == method.constant)
        return &vm->methods.items[number - 1];
    if (!read_method(vm, &method))
        return NULL;
    *ARRAY_ADD(vm->methods) = method;
    *map_at(&vm->method_numbers, address) = (int64_t)vm->methods.count;
    return ARRAY_LAST(vm->methods);
}

/* The table of lines is in no order. */
struct snapshot_frame hotspot_frame(struct hotspot *vm, const struct java_method *method,
                                    uint32_t index)
{
    struct java_line best = {0};
    for (size_t i = 0; i < method->count; i++) {
        struct java_line entry = vm->lines.items[method->first + i];
        if (entry.start <= index && entry.start >= best.start)
            best = entry;
    }
    return (struct snapshot_frame){.function = method->name,
                                   .file = method->file,
                                   .line = method->first_line,
                                   .at_file = best.line ? method->file : NULL,
                                   .at_line = best.line};
}
