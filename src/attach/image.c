#include "attach/image.h"

#include "native/go_table.h"
#include "native/names.h"
#include "native/symbols.h"
#include "probes/abi/program.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static bool is_static(Elf *elf)
{
    GElf_Phdr segment;
    GElf_Ehdr header;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return false;
    return gelf_getehdr(elf, &header) && header.e_type == ET_EXEC;
}

static void open_elf(struct image *image)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    int file = fcntl(image->file, F_DUPFD_CLOEXEC, 0);
    if (file < 0)
        return;
    if ((image->session = dwfl_begin(&callbacks))) {
        image->module = dwfl_report_elf(image->session, image->path, image->path, file, 0, true);
        dwfl_report_end(image->session, NULL, NULL);
    }
    if (!image->module) {
        close(file);
        return;
    }
    Dwarf_Addr bias;
    image->elf = dwfl_module_getelf(image->module, &bias);
    image->go = go_table_open(image->elf, bias);
    image->is_runtime = program_is_runtime(image->path);
    image->is_static = !image->go && is_static(image->elf);
    dwfl_module_info(image->module, NULL, NULL, &image->end, NULL, NULL, NULL, NULL);
}

static struct image *image_new(struct target *target, const struct target_module *module)
{
    struct image *image = xcalloc(1, sizeof *image);
    struct stat status;
    *image = (struct image){module->path, module->name, .file = image_file_open(target, module)};
    if (image->file >= 0 && !fstat(image->file, &status)) {
        image->mtime = raw_mtime(&status);
        open_elf(image);
    }
    return image;
}

void image_free(struct image *image)
{
    for (size_t i = 0; i < image->rules.slot_count; i++)
        free((void *)(intptr_t)image->rules.slots[i].value);
    map_free(&image->rules);
    map_free(&image->names);
    free(image->symbols.items);
    go_table_close(image->go);
    dwfl_end(image->session);
    if (image->file >= 0)
        close(image->file);
    free(image);
}

void image_lend(const struct image *image, struct symbols *symbols)
{
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", image->file);
    symbols_keep_from(symbols, image->path, image->mtime, source);
}

static void find_bias(struct target_module *module)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(module->image->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            module->offset < segment.p_offset + segment.p_filesz &&
            segment.p_offset < module->offset + (module->end - module->start))
            module->bias = module->start - module->offset + segment.p_offset - segment.p_vaddr;
}

struct image *image_of(struct target *target, struct target_module *module)
{
    struct observer *observer = target->observer;
    if (!module->image && *module->path) {
        uint64_t key[] = {module->device, module->inode, (uintptr_t)module->path};
        uint32_t id = intern_add(&observer->files, (struct text){(char *)key, sizeof key});
        if (id > observer->images.count)
            *ARRAY_ADD(observer->images) = image_new(target, module);
        module->image = observer->images.items[id - 1];
        if (module->image->elf)
            find_bias(module);
    }
    return module->image && module->image->elf ? module->image : NULL;
}

bool image_is_of_libc(const struct image *image)
{
    static const char *const globs[] = {"libc.*", "libc-*", "libpthread*", "libm.*",
                                        "libm-*", "ld-*",   "[vdso]"};
    for (size_t i = 0; i < COUNT_OF(globs); i++)
        if (glob_matches(globs[i], image->name))
            return true;
    return false;
}

static uint64_t symbol_in(Elf *elf, Elf_Scn *table, size_t strings, struct text name)
{
    Elf_Data *symbols = elf_getdata(table, NULL),
             *names = elf_getdata(elf_getscn(elf, strings), NULL);
    if (!symbols || !symbols->d_buf || !names || !names->d_buf || names->d_size <= name.size)
        return 0;
    const Elf64_Sym *symbol = symbols->d_buf;
    for (size_t left = symbols->d_size / sizeof *symbol; left--; symbol++) {
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_name >= names->d_size - name.size)
            continue;
        const char *own = (const char *)names->d_buf + symbol->st_name;
        if ((!own[name.size] || own[name.size] == '@') && !memcmp(own, name.data, name.size))
            return symbol->st_value;
    }
    return 0;
}

/* Straight from the file's tables: libdw takes thirty times as long over each symbol. */
uint64_t image_symbol(struct image *image, const char *name)
{
    uint64_t address = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !address && (section = elf_nextscn(image->elf, section));)
        if (gelf_getclass(image->elf) == ELFCLASS64 && gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB))
            address =
                symbol_in(image->elf, section, header.sh_link, (struct text){name, strlen(name)});
    return address;
}

static void list_symbols(struct image *image)
{
    int count = dwfl_module_getsymtab(image->module);
    image->symbols.items = xcalloc((size_t)MAX(count, 1), sizeof *image->symbols.items);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(image->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && *name && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.st_info) != STT_TLS)
            image->symbols.items[image->symbols.count++] =
                (struct image_symbol){address, symbol.st_size, name};
    }
}

/* libdw would go through the file's table for each address. The global symbols, which have the
 * better names, come last. */
static const char *symbol_around(struct image *image, uint64_t address, GElf_Off *into)
{
    if (!image->symbols.items)
        list_symbols(image);
    for (size_t i = image->symbols.count; i--;)
        if ((*into = address - image->symbols.items[i].start) < image->symbols.items[i].size)
            return image->symbols.items[i].name;
    return "";
}

const char *image_name_at(struct image *image, uint64_t address)
{
    GElf_Off into;
    int64_t *known = map_at(&image->names, address);
    if (!*known)
        *known = (int64_t)(intptr_t)symbol_around(image, address, &into);
    return (const char *)(intptr_t)*known;
}

/* .eh_frame_hdr lists the functions' starts, in the one encoding that linkers use. */
static uint64_t listed_start(struct image *image, const GElf_Phdr *segment, uint64_t address)
{
    size_t size;
    const char *file = elf_rawfile(image->elf, &size);
    struct {
        uint8_t version, frames_encoding, count_encoding, table_encoding;
        uint32_t frames, count;
    } header;
    int32_t entry[2];
    if (!file || segment->p_offset > size - sizeof header)
        return 0;
    memcpy(&header, file + segment->p_offset, sizeof header);
    if (header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        header.count > (size - segment->p_offset - sizeof header) / sizeof entry)
        return 0;
    uint64_t found = 0;
    for (size_t low = 0, high = header.count; low < high;) {
        size_t middle = (low + high) / 2;
        memcpy(entry, file + segment->p_offset + sizeof header + middle * sizeof entry,
               sizeof entry);
        uint64_t start = segment->p_vaddr + (uint64_t)(int64_t)entry[0];
        if (start <= address)
            found = start, low = middle + 1;
        else
            high = middle;
    }
    return found;
}

uint64_t image_function_start(struct image *image, uint64_t address)
{
    GElf_Phdr segment;
    GElf_Off into;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME)
            return listed_start(image, &segment, address);
    return *symbol_around(image, address, &into) ? address - into : 0;
}

void target_name_variable(struct target *target, uint64_t address, struct buffer *name)
{
    /* A module's data follows its code. */
    struct target_module *module = NULL;
    for (size_t i = 0; i < target->modules.count && target->modules.items[i].start <= address; i++)
        module = *target->modules.items[i].path ? &target->modules.items[i] : module;
    struct image *image = module ? image_of(target, module) : NULL;
    GElf_Off into = 0;
    if (!image || address - module->bias >= image->end ||
        !*image_name_at(image, address - module->bias)) {
        buffer_printf(name, "0x%llx", (unsigned long long)address);
        return;
    }
    struct buffer scratch = {0};
    native_name(name, symbol_around(image, address - module->bias, &into), &scratch);
    if (into)
        buffer_printf(name, "+0x%llx", (unsigned long long)into);
    buffer_free(&scratch);
}

uint64_t target_symbol(struct target *target, struct target_module *module, const char *name)
{
    struct image *image = module ? image_of(target, module) : NULL;
    uint64_t address = image ? image_symbol(image, name) : 0;
    return address ? address + module->bias : 0;
}

int target_module_file(struct target *target, struct target_module *module)
{
    image_of(target, module);
    return module->image ? module->image->file : -1;
}
