/* The Java stack behind a write or a system event. The VM is asked for it on the spot, so it needs
 * no option or agent, and runs no Java code for us. */
#include "probes/runtimes/java/jvmti.h"
#include "probes/runtimes/shared/places.h"
#include "probes/unwind/modules.h"
#include "probes/unwind/unwind.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

enum {
    NAME_MOST = 512,
    /* A system call's wrapper and one such as opendir. More could be malloc, with its lock held. */
    LIBC_FRAMES_MOST = 2,
    HIDDEN = FUNCTION_LIMIT,
};

static int32_t (*get_created_vms)(interface *, int32_t, int32_t *);
static long vm_process;
static _Atomic(interface) vm, tool;

struct callers {
    unsigned of_libc, of_jdk;
    bool is_safe;
};

static bool is_of_jdk(const char *path)
{
    return glob_matches("*/libjava.so*", path) || glob_matches("*/libnio.so*", path) ||
           glob_matches("*/libnet.so*", path);
}

static bool judge_caller(const struct unwind_step *step, void *context)
{
    const struct module *module = step->module;
    struct callers *callers = context;
    if (module->is_probe)
        return !callers->of_jdk;
    if (module->is_runtime)
        return !callers->of_jdk && ++callers->of_libc <= LIBC_FRAMES_MOST;
    if (*module->file.path != '[')
        return is_of_jdk(module->file.path) && ++callers->of_jdk;
    callers->is_safe = callers->of_jdk;
    return false;
}

/* The VM may be called only from a native method. It crashes if its own code is on the way, as when
 * that writes a log, and a child that it has forked could wait for threads that are not there. */
static bool is_in_native_method(void)
{
    struct callers callers = {0};
    if (!probe_sheltered && KERNEL(getpid) == vm_process)
        unwind_steps(NULL, judge_caller, &callers);
    return callers.is_safe;
}

/* This fails until the VM has started. Of two threads that race here, each gets one that works. */
static bool find_tool(void)
{
    static const uint32_t capabilities[4] = {CAN_GET_SOURCE_FILE_NAME | CAN_GET_LINE_NUMBERS};
    interface created, found;
    int32_t count = 0;
    if (get_created_vms(&created, 1, &count) || !count ||
        VM_GET_ENV(created, &found, JVMTI_VERSION))
        return false;
    JVMTI_ADD_CAPABILITIES(found, capabilities);
    vm = created;
    tool = found;
    return true;
}

static void find_lines(struct java_frame frame, struct place *place)
{
    struct java_line *lines;
    int32_t count;
    int64_t nearest = -1;
    if (JVMTI_GET_LINE_NUMBER_TABLE(tool, frame.method, &count, &lines))
        return;
    for (const struct java_line *line = lines; line < lines + count; line++) {
        if (!place->first_line || (uint32_t)line->number < place->first_line)
            place->first_line = (uint32_t)line->number;
        if (line->start <= frame.location && line->start > nearest) {
            nearest = line->start;
            place->line = (uint32_t)line->number;
        }
    }
    JVMTI_DEALLOCATE(tool, lines);
}

/* A class names its file with no directory. Sources are laid out by package. */
static void name_file(char file[NAME_MOST], const char *class, const char *source)
{
    const char *slash = strrchr(class, '/');
    snprintf(file, NAME_MOST, "%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, source);
}

/* A signature is like "Ljava/io/File;". One with a dot is of a hidden class, such as a lambda's,
 * which Java's own stack traces leave out. */
static uint32_t number_method(struct java_frame frame, const char *signature, const char *method,
                              const char *source)
{
    if (strchr(signature, '.'))
        return HIDDEN;
    char name[NAME_MOST], file[NAME_MOST] = "";
    snprintf(name, sizeof name, "%.*s.%s", (int)strlen(signature) - 2, signature + 1, method);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    if (source)
        name_file(file, signature + 1, source);
    struct place place = {name, .file = file};
    find_lines(frame, &place);
    return place_number(&place);
}

static uint32_t learn(struct java_frame frame)
{
    char *signature = NULL, *method = NULL, *source = NULL;
    java_class class;
    interface jni;
    if (VM_GET_ENV(vm, &jni, JNI_VERSION) ||
        JVMTI_GET_METHOD_DECLARING_CLASS(tool, frame.method, &class))
        return 0;
    JVMTI_GET_CLASS_SIGNATURE(tool, class, &signature, NULL);
    JVMTI_GET_METHOD_NAME(tool, frame.method, &method, NULL, NULL);
    JVMTI_GET_SOURCE_FILE_NAME(tool, class, &source);
    JNI_DELETE_LOCAL_REF(jni, class);
    uint32_t number = signature && method ? number_method(frame, signature, method, source) : 0;
    JVMTI_DEALLOCATE(tool, signature);
    JVMTI_DEALLOCATE(tool, method);
    JVMTI_DEALLOCATE(tool, source);
    return number;
}

/* A method has at most 65,535 bytes of code, and a pointer has 16 bits to spare. */
static uint32_t number_of(struct java_frame frame)
{
    static struct probe_table known;
    uintptr_t key = (uintptr_t)frame.method << 16 | (uint16_t)frame.location;
    uint32_t number = (uint32_t)probe_table_get(&known, key);
    if (!number && (number = learn(frame)))
        probe_table_put(&known, key, number);
    return number == HIDDEN ? 0 : number;
}

static __attribute__((noinline)) bool record_stack(struct probe_thread *thread)
{
    struct java_frame frames[PLACES_MOST];
    int32_t count;
    size_t kept = 0;
    if ((!tool && !find_tool()) ||
        JVMTI_GET_STACK_TRACE(tool, NULL, 0, PLACES_MOST, frames, &count))
        return false;
    for (int32_t i = 0; i < count; i++)
        if ((thread->seen[kept] = number_of(frames[i])))
            kept++;
    return places_record(thread, thread->seen, kept, count == PLACES_MOST);
}

static bool give_stack(struct probe_thread *thread)
{
    int saved = errno;
    bool is_given = is_in_native_method() && record_stack(thread);
    errno = saved;
    return is_given;
}

static void meet_vm(void)
{
    void *library = probe.control ? dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library && (*(void **)&get_created_vms = dlsym(library, "JNI_GetCreatedJavaVMs"))) {
        vm_process = KERNEL(getpid);
        unwind_language = give_stack;
    }
    dlerror();
}

/* A VM reads this as it is created. */
PROBE_CONSTRUCTOR static void start(void)
{
    static struct variable_watch watch = {"_JAVA_OPTIONS", .before_read = meet_vm};
    probe_watch_variable(&watch);
}
