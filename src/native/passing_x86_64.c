/* See the System V psABI for x86-64, section 3.2.3. */
#include "native/passing.h"

#include "base/memory.h"
#include "probes/abi/registers_x86_64.h"

#define SAVED(member, index)                             \
    (int64_t)(offsetof(struct saved_registers, member) + \
              (index) * sizeof *((struct saved_registers *)0)->member)

enum {
    INTEGER_REGISTERS = 6,
    VECTOR_REGISTERS = 8,
    WORDS_MOST = 8,
    VECTOR_SAVED = 16, /* bytes of a vector register that can be read */
};

/* Of two in one word, the later in this list wins. */
enum class {
    CLASS_NONE,
    CLASS_VECTOR_REST,
    CLASS_VECTOR,
    CLASS_X87,
    CLASS_INTEGER,
    CLASS_MEMORY
};

struct layout {
    enum class words[WORDS_MOST];
    bool is_memory;
};

static void mark(struct layout *layout, size_t offset, size_t size, enum class class)
{
    for (size_t i = offset / 8; i < WORDS_MOST && i * 8 < offset + size; i++) {
        enum class *word = &layout->words[i];
        enum class own = class == CLASS_VECTOR && i > offset / 8 ? CLASS_VECTOR_REST : class;
        bool mixes = MAX(*word, own) == CLASS_X87 && *word && *word != own;
        *word = mixes ? CLASS_MEMORY : MAX(*word, own);
    }
}

/* A complex number, or a pointer to a method, is two scalars. */
static size_t part_size(struct type type)
{
    bool is_pair = type.tag == DW_TAG_ptr_to_member_type
                       ? type.size > 8
                       : die_number(&type.die, DW_AT_encoding) == DW_ATE_complex_float;
    return MAX(is_pair ? type.size / 2 : type.size, 1);
}

static void classify_scalar(struct layout *layout, struct type type, size_t offset)
{
    uint64_t encoding = die_number(&type.die, DW_AT_encoding);
    size_t part = part_size(type);
    bool is_vector = encoding == DW_ATE_complex_float || encoding == DW_ATE_float ||
                     encoding == DW_ATE_decimal_float || type.tag == DW_TAG_array_type;
    enum class class = type_is_x87(&type) ? CLASS_X87 : is_vector ? CLASS_VECTOR : CLASS_INTEGER;
    for (size_t at = 0; at < type.size; at += part)
        mark(layout, offset + at, part, class);

    layout->is_memory |= offset % part != 0;
}

static void classify(struct layout *layout, struct type type, size_t offset, int depth)
{
    Dwarf_Die child;
    struct member member;
    if (depth > TYPE_DEPTH_MOST || !type.tag)
        return;

    if (type.tag == DW_TAG_array_type && !die_flag(&type.die, DW_AT_GNU_vector)) {
        struct type element = type_of(&type.die);
        for (size_t at = 0; element.size && at < MIN(type.size, WORDS_MOST * 8); at += element.size)
            classify(layout, element, offset + at, depth + 1);
    } else if (!type_is_record(&type)) {
        classify_scalar(layout, type, offset);
    } else {
        for (EACH_CHILD(child, &type.die)) {
            if (!type_member(&child, &member))
                continue;
            if (member.bits)
                mark(layout, offset + member.offset, (member.shift + member.bits + 7) / 8,
                     CLASS_INTEGER);
            else
                classify(layout, member.type, offset + member.offset, depth + 1);
        }
    }
}

static struct layout layout_of(const struct type *type)
{
    struct layout layout = {0};
    classify(&layout, *type, 0, 0);
    layout.is_memory |= type->size > WORDS_MOST * 8;
    for (size_t i = 0; i < WORDS_MOST && i * 8 < type->size; i++) {
        enum class *word = &layout.words[i];
        layout.is_memory |= *word == CLASS_MEMORY ||
                            (type->size > 16 && *word != (i ? CLASS_VECTOR_REST : CLASS_VECTOR));
        if (*word == CLASS_VECTOR_REST && word[-1] != CLASS_VECTOR && word[-1] != CLASS_VECTOR_REST)
            *word = CLASS_VECTOR;
    }
    return layout;
}

static bool holds_records(struct type type)
{
    for (int depth = 0; type.tag == DW_TAG_array_type && depth < TYPE_DEPTH_MOST; depth++)
        type = type_of(&type.die);
    return type_is_record(&type);
}

/* DWARF does not say that a struct is packed, but a member's place or the size mostly shows it. */
static size_t alignment_of(struct type type, int depth)
{
    Dwarf_Die child;
    struct member member;
    if (!type.tag)
        return 1;
    size_t stated = die_number(&type.die, DW_AT_alignment), alignment = 1;
    if (stated || depth > TYPE_DEPTH_MOST)
        return MIN(MAX(stated, 1), RAW_PAGE);
    if (type.tag == DW_TAG_array_type && !die_flag(&type.die, DW_AT_GNU_vector))
        return alignment_of(type_of(&type.die), depth + 1);
    if (!type_is_record(&type))
        return part_size(type);
    for (EACH_CHILD(child, &type.die)) {
        if (!type_member(&child, &member))
            continue;
        size_t own = MAX(alignment_of(member.type, depth + 1), die_number(&child, DW_AT_alignment));
        bool is_astray = !member.bits && member.offset % own;
        if (is_astray && !holds_records(member.type))
            return 1;
        /* It may be the member that is packed. */
        alignment = MAX(alignment, is_astray ? 1 : own);
    }
    return type.size % alignment ? 1 : alignment;
}

static size_t count_of(const struct layout *layout, enum class class)
{
    size_t count = 0;
    for (size_t i = 0; i < WORDS_MOST; i++)
        count += layout->words[i] == class;
    return count;
}

/* Joins pieces that lie side by side. */
static void add_piece(struct place *place, struct piece piece)
{
    struct piece *last = place->count ? &place->pieces[place->count - 1] : NULL;
    if (last && last->source == piece.source && piece.source != FROM_CONSTANT &&
        last->offset + last->size == piece.offset && last->at + (int64_t)last->size == piece.at)
        last->size += piece.size;
    else if (place->count < PLACE_PIECES)
        place->pieces[place->count++] = piece;
}

/* `integers` is where the first integer register is saved. */
static struct place in_registers(const struct layout *layout, int64_t integers,
                                 struct passing *used)
{
    struct place place = {0};
    for (size_t i = 0; i < VECTOR_SAVED / 8; i++) {
        enum class class = layout->words[i];
        int64_t at = class == CLASS_INTEGER  ? integers + 8 * (int64_t)used->integers++
                     : class == CLASS_VECTOR ? SAVED(vectors, used->vectors++)
                                             : SAVED(vectors, used->vectors - 1) + 8;
        if (class)
            add_piece(&place, (struct piece){i * 8, 8, FROM_REGISTERS, at});
    }
    return place;
}

/* The caller's room for a result, which the first argument gave. The psABI has the function return
 * that address, but LLVM does not if it sees all the callers. */
static const struct place in_room = {1, {{0, SIZE_MAX, FROM_OBJECT, 0}}, false};

/* rustc passes a value that is one scalar, or two, as those; any other of up to a word as an
 * integer; and the rest by pointer. That is no promise, but it has held since version 1.61. */
struct scalars {
    size_t count; /* 3 for any more, or for what is never taken apart */
    bool is_unsure;
    struct scalar {
        size_t offset, size;
        bool is_floating;
    } each[2];
};

static void add_scalar(struct scalars *scalars, struct scalar scalar)
{
    if (scalars->count == 1 && scalar.offset < scalars->each->offset) {
        scalars->each[1] = scalars->each[0];
        scalars->each[0] = scalar;
    } else if (scalars->count < 2) {
        scalars->each[scalars->count] = scalar;
    }
    scalars->count = MIN(scalars->count + 1, 3);
}

static void list_scalars(struct scalars *scalars, struct type type, size_t offset, int depth);

/* An enum is its tag and what its variants hold in one same place; or, where the tag is hidden in
 * the one variant that holds anything, just that. */
static void list_variants(struct scalars *scalars, Dwarf_Die *variants, size_t offset, int depth)
{
    Dwarf_Die variant;
    struct member member;
    struct scalars held = {0};
    for (EACH_CHILD(variant, variants)) {
        struct scalars own = {0};
        if (dwarf_tag(&variant) == DW_TAG_variant && type_first_member(&variant, &member))
            list_scalars(&own, member.type, offset, depth + 1);
        scalars->is_unsure |= own.is_unsure || (own.count && held.count &&
                                                (own.count != 1 || held.count != 1 ||
                                                 own.each->offset != held.each->offset ||
                                                 own.each->size != held.each->size ||
                                                 own.each->is_floating != held.each->is_floating));
        held = own.count > held.count ? own : held;
    }
    bool has_tag = type_first_member(variants, &member);
    for (size_t i = 0; i < held.count; i++) {
        has_tag &= held.each[i % 2].offset != offset + member.offset;
        add_scalar(scalars, held.each[i % 2]);
    }
    if (has_tag)
        list_scalars(scalars, member.type, offset + member.offset, depth + 1);
}

static void list_scalars(struct scalars *scalars, struct type type, size_t offset, int depth)
{
    Dwarf_Die child;
    struct member member;
    if (!type.size)
        return;
    if (type.tag == DW_TAG_array_type || depth > TYPE_DEPTH_MOST) {
        scalars->count = 3;
    } else if (!type_is_record(&type)) {
        scalars->is_unsure |= type.size > 8;
        add_scalar(scalars, (struct scalar){offset, type.size,
                                            die_number(&type.die, DW_AT_encoding) == DW_ATE_float});
    } else if (type_variants(&type, &child)) {
        list_variants(scalars, &child, offset, depth);
    } else {
        scalars->is_unsure |= type.tag == DW_TAG_union_type;
        for (EACH_CHILD(child, &type.die))
            if (type_member(&child, &member))
                list_scalars(scalars, member.type, offset + member.offset, depth + 1);
    }
}

/* `integers` is where the first integer register is saved. */
static struct place in_rust(struct passing *used, const struct type *type, int64_t integers)
{
    struct scalars scalars = {0};
    struct place place = {0};
    list_scalars(&scalars, *type, 0, 0);
    bool is_large = type->size > 16 && die_number((Dwarf_Die *)&type->die, DW_AT_alignment) < 16;
    if (is_large || (scalars.count > 2 && !scalars.is_unsure)) {
        scalars = (struct scalars){1, false, {{0, MIN(type->size, 8), false}}};
        place.is_indirect = type->size > 8;
    }
    used->is_lost |= scalars.is_unsure;
    for (size_t i = 0; i < scalars.count && !used->is_lost; i++) {
        struct piece piece = {scalars.each[i].offset, scalars.each[i].size, FROM_REGISTERS, 0};
        if (scalars.each[i].is_floating ? used->vectors == VECTOR_REGISTERS
                                        : used->integers == INTEGER_REGISTERS) {
            piece.source = FROM_STACK;
            piece.at = (int64_t)(used->stack += 8) - 8;
        } else {
            piece.at = scalars.each[i].is_floating ? SAVED(vectors, used->vectors++)
                                                   : integers + 8 * (int64_t)used->integers++;
        }
        add_piece(&place, piece);
    }
    return place;
}

/* A result of up to a word takes no argument's register, however it is returned. */
static struct place rust_result(struct passing *passing, const struct type *type)
{
    struct passing used = {0};
    struct place place = in_rust(&used, type, SAVED(results, 0));
    passing->integers += place.is_indirect;
    passing->is_lost = used.is_lost && type->size > 8;
    return place.is_indirect ? in_room : place;
}

struct place passing_result(struct passing *passing, const struct type *type, bool is_nontrivial)
{
    if (passing->is_rust)
        return rust_result(passing, type);
    if (!type->tag || (!type->size && !is_nontrivial)) {
        passing->is_lost = type->tag;
        return (struct place){0};
    }
    struct layout layout = layout_of(type);
    if (type_is_x87(type) && type->size > 16)
        return (struct place){0};
    if (is_nontrivial || layout.is_memory) {
        passing->integers++;
        return in_room;
    }
    if (count_of(&layout, CLASS_X87))
        return (struct place){1, {{0, 16, FROM_X87, 0}}, false};
    return in_registers(&layout, SAVED(results, 0), &(struct passing){0});
}

struct place passing_argument(struct passing *passing, const struct type *type, bool is_nontrivial)
{
    if (passing->is_rust)
        return in_rust(passing, type, SAVED(arguments, 0));
    passing->is_lost |= !type->size && !is_nontrivial;
    if (passing->is_lost)
        return (struct place){0};
    struct layout layout =
        is_nontrivial ? (struct layout){{CLASS_INTEGER}, false} : layout_of(type);
    size_t size = is_nontrivial ? 8 : type->size;
    struct place place;
    if (!layout.is_memory && !count_of(&layout, CLASS_X87) &&
        passing->integers + count_of(&layout, CLASS_INTEGER) <= INTEGER_REGISTERS &&
        passing->vectors + count_of(&layout, CLASS_VECTOR) <= VECTOR_REGISTERS) {
        place = in_registers(&layout, SAVED(arguments, 0), passing);
    } else {
        size_t alignment = is_nontrivial ? 8 : MAX(alignment_of(*type, 0), 8);
        size_t start = (passing->stack + alignment - 1) / alignment * alignment;
        place = (struct place){1, {{0, size, FROM_STACK, (int64_t)start}}, false};
        passing->stack = start + size;
    }
    place.is_indirect = is_nontrivial;
    return place;
}

int64_t passing_scalar(struct passing *passing, bool is_floating)
{
    if (!passing)
        return is_floating ? SAVED(vectors, 0) : SAVED(results, 0);
    return is_floating ? SAVED(vectors, passing->vectors++) : SAVED(arguments, passing->integers++);
}

/* Only a register that carries arguments holds anything as a function starts. */
static bool in_register(uint64_t number, struct piece *piece)
{
    static const uint64_t integers[INTEGER_REGISTERS] = {5, 4, 1, 2, 8, 9};
    const uint64_t first_vector = 17;
    piece->source = FROM_REGISTERS;
    for (size_t i = 0; i < INTEGER_REGISTERS; i++) {
        piece->at = SAVED(arguments, i);
        if (integers[i] == number)
            return piece->size <= 8;
    }
    piece->at = SAVED(vectors, (number - first_vector) % VECTOR_REGISTERS);
    return number - first_vector < VECTOR_REGISTERS && piece->size <= VECTOR_SAVED;
}

static bool locate_piece(const Dwarf_Op *first, size_t count, uint8_t frame_base,
                         struct piece *piece)
{
    uint8_t atom = first->atom;
    if (count == 1 && (atom == DW_OP_regx || (atom >= DW_OP_reg0 && atom <= DW_OP_reg31)))
        return in_register(atom == DW_OP_regx ? first->number : atom - (uint64_t)DW_OP_reg0, piece);
    if (count == 1 && atom == DW_OP_fbreg) {
        /* A frame pointer has the caller's, and the return address, above it. */
        piece->source = FROM_STACK;
        piece->at = (int64_t)(first->number - (frame_base == DW_OP_reg6 ? 16 : 0));
        return piece->at >= 0 && piece->at <= INT32_MAX &&
               (frame_base == DW_OP_call_frame_cfa || frame_base == DW_OP_reg6);
    }
    bool is_literal = atom >= DW_OP_lit0 && atom <= DW_OP_lit31;
    piece->source = FROM_CONSTANT;
    piece->at = is_literal ? atom - DW_OP_lit0 : (int64_t)first->number;
    return count == 2 && first[1].atom == DW_OP_stack_value && piece->size <= 8 &&
           (is_literal || (atom >= DW_OP_const1u && atom <= DW_OP_consts));
}

struct place passing_located(const Dwarf_Op *operations, size_t count, size_t size,
                             uint8_t frame_base)
{
    struct place place = {0};
    struct piece piece = {.size = 8};
    uint64_t base = (uint64_t)operations->atom - DW_OP_breg0;
    if (count == 1 && base < 32 && !operations->number && in_register(base, &piece))
        return (struct place){1, {piece}, true};
    for (size_t first = 0, end, offset = 0; first < count; first = end + 1, offset += piece.size) {
        for (end = first; end < count && operations[end].atom != DW_OP_piece;)
            end++;
        piece =
            (struct piece){.offset = offset, .size = end < count ? operations[end].number : size};
        if (end > first && locate_piece(operations + first, end - first, frame_base, &piece))
            add_piece(&place, piece);
    }
    return place;
}

/* How far the stack pointer ever is from the first argument. That is more than the frame while a
 * call's arguments are pushed, but then by a multiple of 16. */
static uint64_t greatest_frame(struct debug_function *debug)
{
    uint64_t greatest = 0;
    Dwarf_Frame *frame;
    for (Dwarf_Addr at = debug->address;
         dwarf_haspc(&debug->die, at) > 0 && !dwarf_cfi_addrframe(debug->frames, at, &frame);
         free(frame)) {
        Dwarf_Op *operations;
        size_t count;
        dwarf_frame_info(frame, NULL, &at, NULL);
        if (!dwarf_frame_cfa(frame, &operations, &count) && count == 1)
            greatest = MAX(greatest, operations->number2);
    }
    return greatest;
}

bool passing_is_unaligned(struct debug_function *debug, const Dwarf_Op *location,
                          uint8_t frame_base)
{
    uint64_t frame =
        frame_base == DW_OP_reg7 && location->atom == DW_OP_fbreg ? greatest_frame(debug) : 0;
    return frame && (location->number - frame) % 16 == 8;
}
