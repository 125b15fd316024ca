/* Reads a loaded assembly's metadata without the runtime's own reader. Once the runtime has handed
 * that out, it keeps the metadata in a form that can be edited, which makes each of its own
 * look-ups slower: a quarter of all the time of a program that loads many types. */
#include "probes/runtimes/dotnet/metadata.h"

#include <dlfcn.h>

/* Offsets in a PE file; see ECMA-335, II.25. */
enum {
    DOS_PE_HEADER = 0x3c,
    PE_SECTION_COUNT = 6,
    PE_OPTIONAL_SIZE = 20,
    PE_OPTIONAL = 24,
    OPTIONAL_MAGIC_32 = 0x10b,
    OPTIONAL_CLI_32 = 208,
    OPTIONAL_CLI_64 = 224,
    CLI_METADATA = 8,
    SECTION_ADDRESS = 12,
    SECTION_FILE_SIZE = 16,
    SECTION_FILE_OFFSET = 20,
    SECTION_SIZE = 40,
};

static struct com *dispenser;

void images_start(void)
{
    static const struct guid class = {
        0xe5cb7a31, 0x7512, 0x11d2, {0x89, 0xce, 0x00, 0x80, 0xc7, 0x92, 0xe5, 0xd8}};
    static const struct guid interface = {
        0x809c652e, 0x7396, 0x11d2, {0x97, 0x71, 0x00, 0xa0, 0xc9, 0xb4, 0xd5, 0x0c}};
    hresult (*get)(const struct guid *, const struct guid *, struct com **);
    Dl_info runtime;
    void *library =
        dladdr(clr->methods, &runtime) ? dlopen(runtime.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library && (*(void **)&get = dlsym(library, "MetaDataGetDispenser")))
        get(&class, &interface, &dispenser);
}

static uint32_t number_at(const uint8_t *at, size_t size)
{
    uint32_t number = 0;
    memcpy(&number, at, size);
    return number;
}

/* A flat image lies in memory as it does in its file. NULL if no section has the address. */
static const uint8_t *locate(const uint8_t *image, bool is_flat, uint32_t address)
{
    const uint8_t *header = image + number_at(image + DOS_PE_HEADER, 4);
    const uint8_t *section = header + PE_OPTIONAL + number_at(header + PE_OPTIONAL_SIZE, 2);
    for (uint32_t left = number_at(header + PE_SECTION_COUNT, 2); left--; section += SECTION_SIZE) {
        uint32_t within = address - number_at(section + SECTION_ADDRESS, 4);
        if (within < number_at(section + SECTION_FILE_SIZE, 4))
            return image +
                   (is_flat ? number_at(section + SECTION_FILE_OFFSET, 4) + within : address);
    }
    return NULL;
}

struct com *image_metadata(const uint8_t *image, uint32_t flags, const struct guid *interface)
{
    if (!dispenser || !image || flags & (MODULE_IS_DYNAMIC | MODULE_IS_COLLECTIBLE))
        return NULL;
    bool is_flat = flags & MODULE_IS_FLAT;
    const uint8_t *optional = image + number_at(image + DOS_PE_HEADER, 4) + PE_OPTIONAL;
    size_t entry = number_at(optional, 2) == OPTIONAL_MAGIC_32 ? OPTIONAL_CLI_32 : OPTIONAL_CLI_64;
    const uint8_t *cli = locate(image, is_flat, number_at(optional + entry, 4));
    const uint8_t *bytes = cli ? locate(image, is_flat, number_at(cli + CLI_METADATA, 4)) : NULL;
    struct com *metadata = NULL;
    return bytes && COM(dispenser, DISPENSER_OPEN_IN_MEMORY, bytes,
                        number_at(cli + CLI_METADATA + 4, 4), OPEN_READ_ONLY, interface, &metadata)
               ? metadata
               : NULL;
}
