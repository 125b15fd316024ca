/* Reads objects on the Java heap. The collector may move them meanwhile, so a class is believed
 * only if it has the field that is wanted. */
#include "attach/languages/java/hotspot.h"

#include "base/unicode.h"

enum {
    COMPACT_CLASS_SHIFT = 42,
    MOST_SUPERS = 64,
    MOST_FIELDS = 1 << 12,
    LONGEST_STRING = 1024,
    OLD_FIELD_SIZE = 12,
    /* The flags of a field that each bring one more number. */
    FIELD_EXTRAS = 1 | 4 | 16,
    FIRST_TO_PACK_ARRAYS = 23
};

void hotspot_read_heap(struct hotspot *vm)
{
    const struct hotspot_layout *layout = &vm->layout;
    vm->heap = (struct hotspot_heap){
        .is_known = true,
        .has_short_references = hotspot_flag(vm, "UseCompressedOops") == 1,
        .has_short_classes = hotspot_flag(vm, "UseCompressedClassPointers") == 1,
        .has_compact_headers = hotspot_flag(vm, "UseCompactObjectHeaders") == 1,
        .base = hotspot_word(vm, layout->heap.base),
        .shift = hotspot_int(vm, layout->heap.shift) % 32,
        .class_base = hotspot_word(vm, layout->heap.class_base),
        .class_shift = hotspot_int(vm, layout->heap.class_shift) % 32,
    };
}

uint64_t hotspot_class_of(struct hotspot *vm, uint64_t object)
{
    const struct hotspot_heap *heap = &vm->heap;
    if (!heap->has_short_classes)
        return hotspot_word(vm, object + 8);
    uint64_t narrow = heap->has_compact_headers ? hotspot_word(vm, object) >> COMPACT_CLASS_SHIFT
                                                : hotspot_int(vm, object + 8);
    return narrow ? heap->class_base + (narrow << heap->class_shift) : 0;
}

/* Before 21 a field is six shorts: flags, name, type, value, and its offset above two bits. */
static uint32_t offset_in_array(struct hotspot *vm, uint64_t class, uint64_t pool, struct text name)
{
    uint64_t field = hotspot_word(vm, class + vm->layout.class.fields) + 4;
    for (uint32_t count = hotspot_short(vm, class + vm->layout.class.field_count); count--;
         field += OLD_FIELD_SIZE)
        if (text_equal(hotspot_constant(vm, pool, hotspot_short(vm, field + 2)), name))
            return hotspot_int(vm, field + 8) >> 2;
    return 0;
}

/* Two counts; then for each field its name, type, offset, and two sets of flags. */
static uint32_t offset_in_stream(struct hotspot *vm, uint64_t class, uint64_t pool,
                                 struct text name)
{
    uint64_t at = hotspot_word(vm, class + vm->layout.class.field_stream) + 4;
    uint32_t count = hotspot_take(vm, &at), numbers[5];
    hotspot_take(vm, &at);
    for (uint32_t i = 0; i < count && i < MOST_FIELDS; i++) {
        for (size_t j = 0; j < COUNT_OF(numbers); j++)
            numbers[j] = hotspot_take(vm, &at);
        if (text_equal(hotspot_constant(vm, pool, numbers[0]), name))
            return numbers[2];
        for (int extras = __builtin_popcount(numbers[4] & FIELD_EXTRAS); extras--;)
            hotspot_take(vm, &at);
    }
    return 0;
}

/* The outermost class's, since a subclass of Thread may have a `name` of its own. */
static uint32_t offset_of(struct hotspot *vm, uint64_t class, struct text name)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint32_t found = 0;
    for (int i = 0; class && i < MOST_SUPERS;
         i++, class = hotspot_word(vm, class + layout->class.super)) {
        uint64_t pool = hotspot_word(vm, class + layout->class.pool);
        if (hotspot_word(vm, pool + layout->pool.class) != class)
            return 0;
        uint32_t offset =
            (layout->class.field_stream == ABSENT ? offset_in_array : offset_in_stream)(vm, class,
                                                                                        pool, name);
        found = offset ? offset : found;
    }
    return found;
}

uint64_t hotspot_field(struct hotspot *vm, uint64_t object, const char *name)
{
    uint64_t class = hotspot_class_of(vm, object);
    int64_t *known = map_at(&vm->field_offsets, class ^ text_hash(text_of(name)));
    if (!*known)
        *known = (int64_t)offset_of(vm, class, text_of(name)) + 1;
    return *known > 1 ? object + (uint64_t)*known - 1 : 0;
}

uint64_t hotspot_reference(struct hotspot *vm, uint64_t object, const char *name)
{
    uint64_t field = hotspot_field(vm, object, name);
    if (!vm->heap.has_short_references)
        return hotspot_word(vm, field);
    uint64_t narrow = hotspot_int(vm, field);
    return narrow ? vm->heap.base + (narrow << vm->heap.shift) : 0;
}

/* Its bytes are Latin-1, or else UTF-16. */
const char *hotspot_string(struct hotspot *vm, uint64_t string)
{
    uint64_t coder = hotspot_field(vm, string, "coder"),
             array = hotspot_reference(vm, string, "value");
    uint64_t length = array + (vm->heap.has_compact_headers ? 8
                               : vm->heap.has_short_classes ? 12
                                                            : 16);
    uint64_t data =
        length + (vm->heap.has_short_classes || vm->version >= FIRST_TO_PACK_ARRAYS ? 4 : 8);
    bool is_wide = peek_number(&vm->memory, coder, 1);
    uint32_t size = hotspot_int(vm, length);
    struct text bytes = peek_bytes(&vm->memory, data, MIN(size, LONGEST_STRING));
    vm->name.size = 0;
    while (bytes.size) {
        utf8_add(&vm->name, is_wide ? utf16_take(&bytes) : (uint8_t)*bytes.data);
        bytes = text_after(bytes, !is_wide);
    }
    return coder && vm->name.size
               ? observer_keep(vm->memory.target->observer, buffer_text(&vm->name))
               : NULL;
}
