/* A uftrace data directory: `info` says how it was recorded, and task.txt which threads ran. */
#include "formats/format.h"
#include "formats/uftrace/reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct info_header {
    char magic[8];
    uint32_t version;
    uint16_t size;
    uint8_t endian, elf_class;
    uint64_t features, contents, reserved;
};

enum {
    KNOWN_VERSION = 4,
    ELF_LITTLE_ENDIAN = 1,
    ELF_32_BIT = 1,
    FEATURE_KERNEL = 1 << 2,
    FEATURE_RELATIVE_SYMBOLS = 1 << 5,
    PERF_RECORD_NAME = 3,
};

/* Empty for a file that is missing, empty or not an ordinary one. */
static struct text map_file(struct uftrace *uftrace, struct text name)
{
    struct stat status;
    void *bytes = MAP_FAILED;
    uftrace->path.size = 0;
    buffer_printf(&uftrace->path, "%s/%.*s", uftrace->directory, TEXT_ARGS(base_name(name)));
    int fd = open(buffer_string(&uftrace->path), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NO_TEXT;
    if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size)
        bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    return bytes == MAP_FAILED ? NO_TEXT : (struct text){bytes, status.st_size};
}

static void unmap_file(struct text bytes)
{
    if (bytes.size)
        munmap((void *)bytes.data, bytes.size);
}

bool uftrace_read_file(struct uftrace *uftrace, struct text name, struct buffer *content)
{
    struct text bytes = map_file(uftrace, name);
    buffer_set(content, bytes);
    unmap_file(bytes);
    return bytes.size;
}

/* What follows `key` in a text, up to `end`. */
static struct text value_after(struct text text, const char *key, char end)
{
    const char *at = text_find(text, text_of(key));
    struct text rest = at ? text_from(text, at + strlen(key)) : NO_TEXT;
    return take_until(&rest, end);
}

static void set_properties(struct uftrace *uftrace, struct text info)
{
    struct text line = value_after(info, "\ncmdline:", '\n');
    struct text program = value_after(info, "exename:", '\n');
    struct text status_text = value_after(info, "\nexit_status:", '\n');
    /* The line is uftrace's own; the program's part starts at its name. */
    struct text command = program;
    take_word(&line);
    for (struct text word; (word = take_word(&line)).size && command.data == program.data;)
        if (text_equal(base_name(word), base_name(program)))
            command = text_trim(text_between(word.data, line.data + line.size));
    trace_property(uftrace->trace, "command", mask_text(uftrace->masks, command));
    int64_t number = take_number(&status_text);
    int status = (int)MIN(number, 0xffff);
    char exit[32];
    if (status >= 0 && WIFSIGNALED(status) && sigabbrev_np(WTERMSIG(status)))
        snprintf(exit, sizeof exit, "SIG%s", sigabbrev_np(WTERMSIG(status)));
    else
        snprintf(exit, sizeof exit, "%d", WEXITSTATUS(status));
    if (status >= 0)
        trace_property(uftrace->trace, "exit", text_of(exit));
}

static void read_options(struct uftrace *uftrace, struct text info)
{
    struct text patterns = value_after(info, "\npattern_type:", '\n');
    uftrace->has_globs = text_equal(patterns, TEXT("glob"));
    uftrace->has_plain_patterns = text_equal(patterns, TEXT("simple"));
    while (info.size) {
        struct text value = take_until(&info, '\n'), key = take_until(&value, ':');
        if (text_equal(key, TEXT("argspec")) && !text_starts(value, TEXT("lines=")))
            uftrace_add_rules(uftrace, value, false);
        else if (text_equal(key, TEXT("retspec")))
            uftrace_add_rules(uftrace, value, true);
        else if (text_equal(key, TEXT("argauto")))
            uftrace_add_known(uftrace, value, &uftrace->known_arguments);
        else if (text_equal(key, TEXT("retauto")))
            uftrace_add_known(uftrace, value, &uftrace->known_results);
        else if (text_equal(key, TEXT("enumauto")))
            uftrace_add_enums(uftrace, value);
        else if (text_equal(key, TEXT("auto-args")))
            uftrace->has_auto_arguments = text_equal(value, TEXT("1"));
    }
}

static bool read_info(struct uftrace *uftrace, struct text info)
{
    struct info_header header;
    if (info.size < sizeof header || !text_starts(info, TEXT("Ftrace!")))
        return FAIL(uftrace->error,
                    "info: is missing or damaged; was uftrace stopped as it recorded?");
    memcpy(&header, info.data, sizeof header);
    if (header.endian != ELF_LITTLE_ENDIAN || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ ||
        header.version != KNOWN_VERSION)
        return FAIL(uftrace->error, "info: is of another byte order or version of uftrace; convert "
                                    "it with: uftrace dump --chrome -d DIRECTORY > trace.json");
    uftrace->word_size = header.elf_class == ELF_32_BIT ? 4 : 8;
    uftrace->has_relative_symbols = header.features & FEATURE_RELATIVE_SYMBOLS;
    if (header.features & FEATURE_KERNEL)
        trace_notice(uftrace->trace, "kernel recordings skipped", NULL, 1);
    set_properties(uftrace, text_after(info, header.size));
    read_options(uftrace, text_after(info, header.size));
    return true;
}

static int64_t number_after(struct text line, const char *key)
{
    struct text digits = value_after(line, key, ' ');
    return take_number(&digits);
}

static void add_task(struct uftrace *uftrace, struct uftask task)
{
    if (task.tid > 0 && !map_get(&uftrace->task_by_tid, task.tid)) {
        *ARRAY_ADD(uftrace->tasks) = task;
        *map_at(&uftrace->task_by_tid, task.tid) = (int64_t)uftrace->tasks.count;
    }
}

static void read_task_line(struct uftrace *uftrace, struct text line)
{
    int64_t time, pid = number_after(line, " pid="), tid = number_after(line, " tid=");
    if (!parse_seconds(value_after(line, " timestamp=", ' '), &time))
        return;
    uint32_t id = intern_add(&uftrace->names, value_after(line, " sid=", ' '));
    int64_t session = map_get(&uftrace->session_by_id, id);
    if (text_starts(line, TEXT("TASK"))) {
        add_task(uftrace, (struct uftask){.tid = tid, .pid = pid, .time = time});
    } else if (text_starts(line, TEXT("FORK"))) {
        add_task(uftrace, (struct uftask){pid, pid, number_after(line, " ppid="), time, 0});
    } else if (text_starts(line, TEXT("SESS"))) {
        int64_t *last = map_at(&uftrace->session_by_pid, pid);
        *ARRAY_ADD(uftrace->sessions) = (struct session){
            .time = time,
            .id = id,
            .program = intern_add(&uftrace->names, value_after(line, " exename=\"", '"')),
            .earlier = *last};
        *last = *map_at(&uftrace->session_by_id, id) = (int64_t)uftrace->sessions.count;
    } else if (text_starts(line, TEXT("DLOP")) && session) {
        struct text base = value_after(line, " base=", ' ');
        *ARRAY_ADD(uftrace->sessions.items[session - 1].opened) = (struct mapping){
            .start = take_hex(&base),
            .since = time,
            .module = uftrace_module(uftrace, value_after(line, " libname=\"", '"'), NO_TEXT)};
    }
}

/* The kernel's records in perf-cpuN.dat include the names that threads gave themselves. */
static void read_thread_names(struct uftrace *uftrace, struct text records)
{
    struct {
        uint32_t type;
        uint16_t flags, size;
        uint32_t pid, tid;
    } head;
    while (records.size >= sizeof head) {
        memcpy(&head, records.data, sizeof head);
        struct text name =
            text_after(take_bytes(&records, MAX(head.size, sizeof head)), sizeof head);
        int64_t number =
            head.type == PERF_RECORD_NAME ? map_get(&uftrace->task_by_tid, head.tid) : 0;
        if (number && head.pid != head.tid)
            uftrace->tasks.items[number - 1].name =
                intern_add(&uftrace->names, take_until(&name, '\0'));
    }
}

static void read_tasks(struct uftrace *uftrace, struct text list, int64_t processors)
{
    char name[48];
    bool has_records = false;
    while (list.size)
        read_task_line(uftrace, take_until(&list, '\n'));
    for (int i = 0; i < MIN(processors, 4096); i++) {
        snprintf(name, sizeof name, "perf-cpu%d.dat", i);
        struct text records = map_file(uftrace, text_of(name));
        read_thread_names(uftrace, records);
        unmap_file(records);
    }
    for (size_t i = 0; i < uftrace->tasks.count; i++) {
        snprintf(name, sizeof name, "%lld.dat", (long long)uftrace->tasks.items[i].tid);
        struct text records = map_file(uftrace, text_of(name));
        if (records.size)
            uftrace_read_task(uftrace, &uftrace->tasks.items[i], records);
        else
            trace_notice(uftrace->trace, "threads with no readable records", name, 1);
        has_records |= records.size > 0;
        unmap_file(records);
    }
    if (!has_records)
        error_set(uftrace->error, "task.txt: names no thread that has records");
}

static void free_all(struct uftrace *uftrace)
{
    for (size_t i = 0; i < uftrace->modules.count; i++) {
        struct module *module = &uftrace->modules.items[i];
        for (size_t j = 0; j < module->symbols.count; j++) {
            free(module->symbols.items[j].arguments.items);
            free(module->symbols.items[j].result.items);
        }
        free(module->symbols.items);
    }
    for (size_t i = 0; i < uftrace->sessions.count; i++) {
        free(uftrace->sessions.items[i].mappings.items);
        free(uftrace->sessions.items[i].opened.items);
    }
    free(uftrace->modules.items);
    free(uftrace->sessions.items);
    free(uftrace->tasks.items);
    uftrace_free_rules(uftrace);
    uftrace_free_forks(uftrace);
    struct map *maps[] = {
        &uftrace->task_by_tid,    &uftrace->session_by_pid,  &uftrace->session_by_id,
        &uftrace->module_by_path, &uftrace->known_arguments, &uftrace->known_results,
        &uftrace->enums};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    intern_free(&uftrace->names);
    buffer_free(&uftrace->path);
    buffer_free(&uftrace->scratch);
}

static void read_directory(const char *path, struct trace *trace,
                           const struct read_options *options, struct error *error)
{
    struct uftrace uftrace = {
        .trace = trace, .masks = options->masks, .directory = path, .error = error};
    struct text info = map_file(&uftrace, TEXT("info")),
                list = map_file(&uftrace, TEXT("task.txt"));
    if (read_info(&uftrace, info))
        read_tasks(&uftrace, list, number_after(info, "nr_cpus="));
    unmap_file(info);
    unmap_file(list);
    free_all(&uftrace);
}

static bool recognise_directory(const char *path)
{
    struct uftrace uftrace = {.directory = path};
    struct text info = map_file(&uftrace, TEXT("info")),
                list = map_file(&uftrace, TEXT("task.txt"));
    bool found = text_starts(info, TEXT("Ftrace!")) || text_starts(list, TEXT("SESS "));
    unmap_file(info);
    unmap_file(list);
    buffer_free(&uftrace.path);
    return found;
}

const struct format format_uftrace = {.name = "uftrace",
                                      .recognise_directory = recognise_directory,
                                      .read_directory = read_directory};
