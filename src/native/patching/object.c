#include "native/patching/object.h"

#include "base/map.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

const uint8_t *object_bytes(const struct object *object, uint64_t address, size_t *room)
{
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct object_segment *segment = &object->segments.items[i];
        if (address >= segment->extent.start && address < segment->extent.end) {
            *room = segment->extent.end - address;
            return segment->bytes + (address - segment->extent.start);
        }
    }
    *room = 0;
    return NULL;
}

size_t object_function_from(const struct object *object, uint64_t address)
{
    size_t low = 0, high = object->functions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (object->functions.items[middle].start < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool read_words(const struct object *object, uint64_t address, int32_t words[2])
{
    size_t room;
    const uint8_t *bytes = object_bytes(object, address, &room);
    return room >= 2 * sizeof *words && memcpy(words, bytes, 2 * sizeof *words);
}

/* Every linker writes .eh_frame_hdr in one encoding: a count, then each function's start and the
 * place of its record. A record has the start again and the size, after two words. */
static void read_functions(struct object *object, uint64_t header)
{
    static const uint8_t encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                        DW_EH_PE_datarel | DW_EH_PE_sdata4};
    int32_t head[2], row[2], record[2];
    if (!read_words(object, header, head) || memcmp(head, encodings, sizeof encodings) ||
        !read_words(object, header + 4, head))
        return;
    for (int64_t i = 0; i < head[1] && read_words(object, header + 12 + 8 * (uint64_t)i, row);
         i++) {
        uint64_t start = header + (uint64_t)row[0], place = header + (uint64_t)row[1] + 8;
        bool is_in_order = !object->functions.count || ARRAY_LAST(object->functions)->end <= start;
        if (is_in_order && read_words(object, place, record) && record[1] > 0 &&
            place + (uint64_t)record[0] == start && start <= INT64_MAX)
            *ARRAY_ADD(object->functions) = (struct extent){start, start + (uint64_t)record[1]};
    }
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct extent *)left)->start, ((const struct extent *)right)->start);
}

static void read_records(struct object *object, Elf_Data *data, uint64_t address)
{
    const unsigned char *identity = (const unsigned char *)elf_getident(object->elf, NULL);
    Dwarf_CFI_Entry entry;
    int32_t record[2];
    for (Dwarf_Off at = 0, next;
         !dwarf_next_cfi(identity, data, true, at, &next, &entry) && next > at; at = next) {
        if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof record)
            continue;
        memcpy(record, entry.fde.start, sizeof record);
        uint64_t start =
            address + (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf) + (uint64_t)record[0];
        if (record[1] > 0 && start <= INT64_MAX)
            *ARRAY_ADD(object->functions) = (struct extent){start, start + (uint64_t)record[1]};
    }
    sort_items(object->functions.items, object->functions.count, sizeof(struct extent),
               compare_starts);
}

void object_read_unindexed(struct object *object)
{
    size_t names;
    GElf_Shdr header;
    if (object->functions.count || !object->segments.count ||
        elf_getshdrstrndx(object->elf, &names))
        return;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(object->elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(object->elf, names, header.sh_name);
        Elf_Data *data = name && !strcmp(name, ".eh_frame") ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            read_records(object, data, header.sh_addr);
    }
}

/* Gives the address of the unwind table's index, or 0. */
static uint64_t read_segments(struct object *object)
{
    size_t size, count = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(object->elf, &size);
    uint64_t index = 0;
    GElf_Phdr header;
    elf_getphdrnum(object->elf, &count);
    for (size_t i = 0; file && i < count && gelf_getphdr(object->elf, (int)i, &header); i++) {
        bool is_in_order =
            !object->segments.count || ARRAY_LAST(object->segments)->extent.end <= header.p_vaddr;
        if (header.p_type == PT_GNU_EH_FRAME)
            index = header.p_vaddr;
        if (header.p_type == PT_LOAD && is_in_order && header.p_vaddr <= INT64_MAX &&
            header.p_offset <= size && header.p_filesz <= size - header.p_offset)
            *ARRAY_ADD(object->segments) =
                (struct object_segment){{header.p_vaddr, header.p_vaddr + header.p_filesz},
                                        file + header.p_offset,
                                        header.p_flags & PF_X};
    }
    return index;
}

struct dynamic_symbols {
    Elf_Data *symbols, *versions;
    size_t section, strings;
    struct map libraries; /* from a version's number to its library's name */
};

static void read_libraries(struct object *object, Elf_Data *data, const GElf_Shdr *header,
                           struct map *libraries)
{
    GElf_Verneed library;
    GElf_Vernaux version;
    for (uint64_t at = 0; at <= INT32_MAX && gelf_getverneed(data, (int)at, &library);
         at += library.vn_next ? library.vn_next : UINT32_MAX) {
        const char *name = elf_strptr(object->elf, header->sh_link, library.vn_file);
        for (uint64_t next = at + library.vn_aux;
             name && next <= INT32_MAX && gelf_getvernaux(data, (int)next, &version);
             next += version.vna_next ? version.vna_next : UINT32_MAX)
            *map_at(libraries, version.vna_other) = (intptr_t)name;
    }
}

static void read_symbols(struct object *object, struct dynamic_symbols *dynamic)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(object->elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_DYNSYM) {
            dynamic->symbols = elf_getdata(section, NULL);
            dynamic->section = elf_ndxscn(section);
            dynamic->strings = header.sh_link;
        } else if (header.sh_type == SHT_GNU_versym) {
            dynamic->versions = elf_getdata(section, NULL);
        } else if (header.sh_type == SHT_GNU_verneed) {
            read_libraries(object, elf_getdata(section, NULL), &header, &dynamic->libraries);
        }
    }
}

static void add_import(struct object *object, const struct dynamic_symbols *dynamic,
                       const GElf_Rela *relocation)
{
    GElf_Sym symbol;
    GElf_Versym version = 0;
    uint64_t type = GELF_R_TYPE(relocation->r_info);
    int index = (int)GELF_R_SYM(relocation->r_info);
    if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
        !gelf_getsym(dynamic->symbols, index, &symbol) || symbol.st_shndx != SHN_UNDEF ||
        GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
        return;
    const char *name = elf_strptr(object->elf, dynamic->strings, symbol.st_name);
    gelf_getversym(dynamic->versions, index, &version);
    if (name && *name)
        *ARRAY_ADD(object->imports) = (struct import){
            relocation->r_offset, name, (const char *)map_get(&dynamic->libraries, version)};
}

static void read_imports(struct object *object)
{
    struct dynamic_symbols dynamic = {0};
    GElf_Shdr header;
    GElf_Rela relocation;
    read_symbols(object, &dynamic);
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(object->elf, section)) && gelf_getshdr(section, &header);) {
        Elf_Data *data = header.sh_type == SHT_RELA && header.sh_link == dynamic.section
                             ? elf_getdata(section, NULL)
                             : NULL;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++)
            add_import(object, &dynamic, &relocation);
    }
    map_free(&dynamic.libraries);
}

void object_read(struct object *object, Elf *elf)
{
    GElf_Ehdr header;
    *object = (struct object){.elf = elf};
    if (!gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return;
    read_functions(object, read_segments(object));
    read_imports(object);
}

void object_free(struct object *object)
{
    free(object->segments.items);
    free(object->functions.items);
    free(object->imports.items);
}
