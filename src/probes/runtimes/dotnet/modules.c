/* Assemblies, and which of them are the program's own. */
#include "probes/runtimes/dotnet/metadata.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct probe_table modules;

const void *map_file(const char *path, size_t *size)
{
    struct stat status;
    void *memory = MAP_FAILED;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    if (!fstat(file, &status))
        memory = mmap(NULL, *size = (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

bool file_holds(const char *path, const void *bytes, size_t count)
{
    size_t size = 0;
    const void *content = map_file(path, &size);
    bool holds = content && memmem(content, size, bytes, count);
    probe_unmap((void *)content, size);
    return holds;
}

/* A .deps.json lists a package's assembly as "lib/net8.0/Name.dll", and a project's as "Name.dll".
 */
static bool is_from_package(const char *path)
{
    const char *slash = strrchr(path, '/');
    char entry[NAME_MAX + 3], list[PATH_MAX];
    int size = slash ? (int)(slash + 1 - path) : 0;
    snprintf(list, sizeof list, "%.*s", size, path);
    DIR *directory = slash ? opendir(list) : NULL;
    if (!directory)
        return false;
    snprintf(entry, sizeof entry, "%s\"", slash);
    bool found = false;
    for (const struct dirent *file; !found && (file = readdir(directory));) {
        snprintf(list, sizeof list, "%.*s%s", size, path, file->d_name);
        found = glob_matches("*.deps.json", list) && file_holds(list, entry, strlen(entry));
    }
    closedir(directory);
    return found;
}

static bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && !glob_matches(*patterns, text))
        patterns++;
    return *patterns;
}

bool module_symbols_path(const struct module *module, char path[PATH_MAX])
{
    const char *dot = strrchr(module->path, '.');
    return dot &&
           snprintf(path, PATH_MAX, "%.*s.pdb", (int)(dot - module->path), module->path) < PATH_MAX;
}

bool module_has_symbols(const struct module *module)
{
    char path[PATH_MAX];
    return module_symbols_path(module, path) && !access(path, F_OK);
}

/* A self-contained program has the framework beside it, where only names tell it apart. */
static bool is_own(const struct module *module)
{
    static const char *const places[] = {"*/shared/Microsoft.*.App/*", "*/.nuget/packages/*",
                                         "*/runtimes/*/lib/*", NULL};
    static const char *const names[] = {
        "System",      "System.*",      "Microsoft.*", "mscorlib", "netstandard",
        "FSharp.Core", "testhost",      "xunit.*",     "NUnit3.*", "nunit.*",
        "nunitlite",   "testcentric.*", NULL};
    return !matches_any(places, module->path) &&
           (!matches_any(names, module->name) || module_has_symbols(module)) &&
           !is_from_package(module->path);
}

/* The base library keeps its insides to itself even so: they hold keys under names such as D. */
static bool is_included_package(const struct module *module)
{
    return !starts_with(module->name, "System.") &&
           filter_includes_package(probe.control, &(struct function_facts){.name = module->name,
                                                                           .module = module->name});
}

static const struct guid import = {
    0xfce5efa0, 0x8bba, 0x4f8e, {0xa0, 0x36, 0x8f, 0x20, 0x22, 0xb0, 0x84, 0x66}};

static struct com *live_metadata(module_id id)
{
    struct com *metadata = NULL;
    return COM(clr, INFO_GET_MODULE_METADATA, id, OPEN_TO_READ, &import, &metadata) ? metadata
                                                                                    : NULL;
}

static const char *keep_module_name(struct com *metadata)
{
    char16_t units[NAME_SIZE];
    char name[NAME_SIZE];
    uint32_t count;
    name_of(name,
            COM(metadata, META_GET_SCOPE_PROPS, units, NAME_SIZE, &count, NULL) ? units : u"");
    if (glob_matches("*.dll", name) || glob_matches("*.exe", name))
        *strrchr(name, '.') = '\0';
    return keep_text(name);
}

static struct module *describe(module_id id)
{
    char16_t units[PATH_MAX] = {0};
    char path[PATH_MAX];
    uint32_t count = 0, flags = 0;
    const uint8_t *image = NULL;
    bool is_known =
        COM(clr, INFO_GET_MODULE_INFO2, id, &image, PATH_MAX, &count, units, NULL, &flags);
    struct com *copy = is_known ? image_metadata(image, flags, &import) : NULL;
    struct com *metadata = copy ? copy : live_metadata(id);
    struct module *module = metadata ? probe_keep(sizeof *module) : NULL;
    if (!module)
        return NULL;
    utf8_of(path, sizeof path, units, is_known && *units == '/' && count <= PATH_MAX ? count : 0);
    *module = (struct module){.id = id,
                              .metadata = metadata,
                              .path = keep_text(path),
                              .name = keep_module_name(metadata)};
    module->is_own = !(flags & MODULE_IS_DYNAMIC) && is_own(module);
    module->interest = interest_in(module);
    module->shows_fields = module->is_own || is_included_package(module);
    /* What is traced is edited: by the probe, and by hot reload. */
    if (copy && module->interest == INTEREST_CALLS && (metadata = live_metadata(id))) {
        module->metadata = metadata;
        (void)COM(copy, RELEASE);
    }
    return module;
}

/* A module is known by its address here, so two threads must not each make one. */
struct module *module_with(module_id id)
{
    struct module *module = table_pointer(&modules, id);
    if (module || !id || !(module = describe(id)))
        return module;
    struct probe_shelter shelter;
    probe_lock(&shelter);
    if (!table_pointer(&modules, id))
        probe_table_put(&modules, id, (uintptr_t)module);
    probe_unlock(&shelter);
    return table_pointer(&modules, id);
}

void module_forget(module_id id)
{
    struct module *module = table_pointer(&modules, id);
    if (!module)
        return;
    module->is_gone = true;
    probe_table_forget(&modules, id, id + 1);
}

void type_name(const struct module *module, token type, char name[NAME_SIZE])
{
    char16_t units[NAME_SIZE];
    uint32_t count;
    token table = type & TOKEN_ROW ? type & TOKEN_TABLE : 0;
    bool found = table == TOKEN_TYPE_DEF
                     ? COM(module->metadata, META_GET_TYPE_DEF_PROPS, type, units, NAME_SIZE,
                           &count, NULL, NULL)
                     : table == TOKEN_TYPE_REF && COM(module->metadata, META_GET_TYPE_REF_PROPS,
                                                      type, NULL, units, NAME_SIZE, &count);
    name_of(name, found ? units : u"");
}

token type_outside(const struct module *module, token type)
{
    token outer = 0, table = type & TOKEN_TABLE;
    bool found = table == TOKEN_TYPE_DEF
                     ? COM(module->metadata, META_GET_NESTED_CLASS_PROPS, type, &outer)
                     : table == TOKEN_TYPE_REF && COM(module->metadata, META_GET_TYPE_REF_PROPS,
                                                      type, &outer, NULL, 0, NULL);
    return found && (outer & TOKEN_TABLE) == table && outer != type ? outer : 0;
}

bool type_extends(const struct module *module, token type, const char *base)
{
    char name[NAME_SIZE];
    token parent = 0;
    if (!COM(module->metadata, META_GET_TYPE_DEF_PROPS, type, NULL, 0, NULL, NULL, &parent))
        return false;
    type_name(module, parent, name);
    return !strcmp(name, base);
}
