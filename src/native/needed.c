/* The order of the search is that of ld.so(8). */
#include "native/needed.h"

#include "base/buffer.h"
#include "base/intern.h"
#include "base/memory.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <unistd.h>

#define SYSTEM_DIRECTORIES "/lib64:/usr/lib64:/lib:/usr/lib"

enum {
    LIBRARIES_MOST = 1000
};

struct search {
    const char *variable;
    struct buffer cache;
    struct intern met;
    missing_library *report;
    void *context;
};

struct dynamic {
    ARRAY(char *) needed;
    struct buffer rpath, runpath; /* each directory has a colon after it */
};

static void add_directories(struct buffer *list, const char *text, const char *file)
{
    char *real = realpath(file, NULL);
    struct text origin = real ? text_between(real, strrchr(real, '/')) : TEXT(".");
    for (struct text rest = text_of(text); rest.size;) {
        size_t size = text_starts(rest, TEXT("$ORIGIN"))     ? strlen("$ORIGIN")
                      : text_starts(rest, TEXT("${ORIGIN}")) ? strlen("${ORIGIN}")
                                                             : 0;
        buffer_add(list, size ? origin : (struct text){rest.data, 1});
        rest = text_after(rest, MAX(size, 1));
    }
    buffer_add_char(list, ':');
    free(real);
}

static void read_section(Elf *elf, Elf_Scn *section, const char *path, struct dynamic *dynamic)
{
    GElf_Shdr header;
    GElf_Dyn entry;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *text = elf_strptr(elf, header.sh_link, entry.d_un.d_val);
        if (text && entry.d_tag == DT_NEEDED)
            *ARRAY_ADD(dynamic->needed) = xstrdup(text);
        else if (text && (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH))
            add_directories(entry.d_tag == DT_RPATH ? &dynamic->rpath : &dynamic->runpath, text,
                            path);
    }
}

static void read_dynamic(const char *path, struct dynamic *dynamic)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return;
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        read_section(elf, section, path, dynamic);
    elf_end(elf);
    close(file);
}

static char *find_in(const char *list, const char *name)
{
    for (size_t size; list && *list; list += size + (list[size] != '\0')) {
        size = strcspn(list, ":;");
        char *path = xformat("%.*s%s%s", (int)size, list, size ? "/" : "", name);
        if (!access(path, R_OK))
            return path;
        free(path);
    }
    return NULL;
}

/* Whatever its version, the cache holds each library's path as a string. */
static char *find_in_cache(struct text cache, const char *name)
{
    for (size_t size; cache.size; cache = text_after(cache, size + 1)) {
        size = strnlen(cache.data, cache.size);
        if (size < cache.size && *cache.data == '/' && !strcmp(basename(cache.data), name))
            return xstrdup(cache.data);
    }
    return NULL;
}

static char *find(struct search *search, struct dynamic *dynamic, const char *name)
{
    if (strchr(name, '/'))
        return access(name, R_OK) ? NULL : xstrdup(name);
    char *path = dynamic->runpath.size ? NULL : find_in(buffer_string(&dynamic->rpath), name);
    path = path ? path : find_in(search->variable, name);
    path = path ? path : find_in(buffer_string(&dynamic->runpath), name);
    path = path ? path : find_in_cache(buffer_text(&search->cache), name);
    return path ? path : find_in(SYSTEM_DIRECTORIES, name);
}

/* All of a file's own libraries are found before any of theirs, which may then need the same. */
static void visit(struct search *search, const char *path, struct text inherited)
{
    struct dynamic dynamic = {0};
    ARRAY(char *) found = {0};
    read_dynamic(path, &dynamic);
    buffer_add(&dynamic.rpath, inherited);
    for (size_t i = 0; i < dynamic.needed.count; i++) {
        char *name = dynamic.needed.items[i];
        size_t count = search->met.ends.count;
        if (count < LIBRARIES_MOST && intern_add(&search->met, text_of(name)) > count &&
            !(*ARRAY_ADD(found) = find(search, &dynamic, name)))
            search->report(search->context, name, path);
        free(name);
    }
    for (size_t i = 0; i < found.count; i++) {
        if (found.items[i])
            visit(search, found.items[i], buffer_text(&dynamic.rpath));
        free(found.items[i]);
    }
    free(found.items);
    free(dynamic.needed.items);
    buffer_free(&dynamic.rpath);
    buffer_free(&dynamic.runpath);
}

void needed_find_missing(const char *program, const char *search, missing_library *report,
                         void *context)
{
    struct search state = {search, .report = report, .context = context};
    FILE *cache = fopen("/etc/ld.so.cache", "re");
    for (size_t size; cache && (size = fread(buffer_room(&state.cache, BUFSIZ), 1, BUFSIZ, cache));)
        state.cache.size += size;
    if (cache)
        fclose(cache);
    elf_version(EV_CURRENT);
    visit(&state, program, NO_TEXT);
    buffer_free(&state.cache);
    intern_free(&state.met);
}
