/* The buffers of stdio and iostreams. Their bytes are claimed as they arrive, and seen as they
 * leave. */
#include "probes/console/stdio.h"

#include <dlfcn.h>
#include <errno.h>
#include <langinfo.h>
#include <string.h>
#include <unistd.h>

static char *const nothing = NULL;
struct watch stdout_watch = {.start = &nothing, .end = &nothing};
struct watch cout_watch = {.start = &nothing, .end = &nothing};
static FILE *watched_stdout;

/* Any other stream has one of these while there are claims on its buffer. */
static struct other_watch {
    FILE *_Atomic file;
    struct watch watch;
} other_watches[16];

static size_t put_utf8(char *bytes, uint32_t code)
{
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3f));
    bytes[0] = (char)(size == 1 ? code : 0xff00U >> size | code);
    return size;
}

/* Claims the bytes that the characters will become, as far as those are known. The C library's
 * converters may load a module. */
static __attribute__((noinline)) void claim_wide(struct probe_thread *thread, struct watch *watch,
                                                 int descriptor, const wchar_t *at,
                                                 const wchar_t *end)
{
    uint32_t limit = strcmp(nl_langinfo(CODESET), "UTF-8") ? 0x80 : 0x110000;
    char bytes[256];
    for (size_t size = 1; size;) {
        for (size = 0; at < end && (uint32_t)*at < limit && size + 4 <= sizeof bytes; at++)
            size += put_utf8(bytes + size, (uint32_t)*at);
        console_claim(thread, &watch->claims, descriptor, bytes, size);
    }
}

void watch_claim(struct probe_thread *thread, struct watch *watch, int descriptor)
{
    const char *start = *watch->start, *end = *watch->end;
    size_t size = start && end > start ? (size_t)(end - start) : 0;
    watch->seen = end;
    if (size < watch->claimed) {
        console_withdraw(thread, &watch->claims, 0);
        watch->claimed = 0;
    }
    if (size > watch->claimed && watch->is_wide)
        claim_wide(thread, watch, descriptor, (const void *)(start + watch->claimed),
                   (const void *)end);
    else if (size > watch->claimed)
        console_claim(thread, &watch->claims, descriptor, start + watch->claimed,
                      size - watch->claimed);
    watch->claimed = size;
}

void watch_reset(struct watch *watch)
{
    struct probe_thread *thread = watch->claims.first ? probe_begin() : NULL;
    if (thread) {
        console_withdraw(thread, &watch->claims, 0);
        probe_end(thread);
    }
    watch->claimed = 0;
    watch->seen = NULL;
}

void console_look_slowly(struct probe_thread *thread)
{
    static atomic_flag looking_at_cout = ATOMIC_FLAG_INIT;
    if (thread->is_interruption || thread->is_rehearsal)
        return;
    /* A handler that jumped out of here would leave the program's stream locked. */
    uint64_t signals = probe_block_signals();
    thread->has_moved_on = true;
    if (*stdout_watch.end != stdout_watch.seen && !ftrylockfile(watched_stdout)) {
        watch_claim(thread, &stdout_watch, watched_stdout->_fileno);
        NEXT(funlockfile)(watched_stdout);
    }
    if (*cout_watch.end != cout_watch.seen && !atomic_flag_test_and_set(&looking_at_cout)) {
        watch_claim(thread, &cout_watch, STDOUT_FILENO);
        atomic_flag_clear(&looking_at_cout);
    }
    thread->has_moved_on = false;
    probe_restore_signals(signals);
}

static struct other_watch *other_watch_of(const FILE *file)
{
    for (size_t i = 0; i < sizeof other_watches / sizeof *other_watches; i++)
        if (other_watches[i].file == file)
            return &other_watches[i];
    return NULL;
}

/* NULL if there is none to spare. */
static struct watch *watch_for(FILE *file)
{
    if (file == watched_stdout)
        return &stdout_watch;
    struct other_watch *other = other_watch_of(file);
    while (!other && (other = other_watch_of(NULL)))
        if (!atomic_compare_exchange_strong(&other->file, &(FILE *){NULL}, file))
            other = NULL;
    return other ? &other->watch : NULL;
}

/* The start of what waits to be written, and then its end. After a stream's offset come its
 * converter and its wide buffer, which has three pointers for reading first. */
static char *const *waiting_in(const FILE *file)
{
    return file->_mode > 0 ? ((char **const *)(&file->_offset + 1))[1] + 3 : &file->_IO_write_base;
}

static void watch_file(struct watch *watch, const FILE *file)
{
    watch->start = waiting_in(file);
    watch->end = watch->start + 1;
    watch->is_wide = file->_mode > 0;
}

void stdio_claim(FILE *file)
{
    char *const *waiting = waiting_in(file);
    struct watch *watch =
        waiting[0] != waiting[1] || file == watched_stdout ? watch_for(file) : NULL;
    struct probe_thread *thread = watch && waiting[1] != watch->seen ? probe_begin() : NULL;
    if (!thread)
        return;
    if (!thread->is_interruption) {
        watch_file(watch, file);
        watch_claim(thread, watch, file->_fileno);
    }
    probe_end(thread);
}

/* stdio writes through a table of functions inside glibc, where no symbol can be interposed. */

enum {
    WRITE_SLOT = 15,
    CLOSE_SLOT = 17
};

static ssize_t (*file_write)(FILE *file, const void *bytes, ssize_t size);
static int (*file_close)(FILE *file);
static void **file_methods, **wide_file_methods;

struct request {
    FILE *file;
    struct iovec part;
};

static ssize_t send_to_file(void *context)
{
    const struct request *request = context;
    return file_write(request->file, request->part.iov_base, (ssize_t)request->part.iov_len);
}

static ssize_t write_file(FILE *file, const void *bytes, ssize_t size)
{
    enum stream stream = size > 0 ? console_stream(file->_fileno) : 0;
    struct other_watch *other = other_watch_of(file);
    bool is_buffer = bytes == file->_IO_write_base || file->_mode > 0;
    struct watch *watch = !is_buffer               ? NULL
                          : file == watched_stdout ? &stdout_watch
                          : other                  ? &other->watch
                                                   : NULL;
    size_t claimed = watch ? watch->claims.size : 0;
    struct request request = {file, {(void *)bytes, (size_t)size}};
    ssize_t written = stream ? console_send(stream, watch ? &watch->claims : NULL, &request.part, 1,
                                            true, send_to_file, &request)
                             : send_to_file(&request);
    /* Wide characters leave in many writes, of as few as 16 bytes. After bytes that were not
     * foreseen, the other claims may never be taken. */
    if (watch && watch->is_wide && watch->claims.first &&
        watch->claims.size + (size_t)size == claimed) {
        watch->claimed = 0;
        watch->seen = NULL;
    } else if (watch) {
        watch_reset(watch);
        if (other)
            other->file = NULL;
    }
    if (file == stderr && written > 0)
        last_words_saw(bytes, (size_t)written);
    return written;
}

static int close_file(FILE *file)
{
    console_forget(file->_fileno);
    return file_close(file);
}

static bool replace_slots(void **table)
{
    if (table && table[CLOSE_SLOT] == (void *)file_close)
        probe_patch(&table[CLOSE_SLOT], (void *)close_file);
    return table && table[WRITE_SLOT] == (void *)file_write &&
           probe_patch(&table[WRITE_SLOT], (void *)write_file);
}

/* Another library's constructor may print before ours has run. */
static void stdio_start(void)
{
    static atomic_bool started;
    if (started || probe_sheltered || !probe_attach() || atomic_exchange(&started, true))
        return;
    int saved = errno;
    file_write = (__typeof__(file_write))dlsym(RTLD_NEXT, "_IO_file_write");
    file_close = (__typeof__(file_close))dlsym(RTLD_NEXT, "_IO_file_close");
    file_methods = dlsym(RTLD_NEXT, "_IO_file_jumps");
    wide_file_methods = dlsym(RTLD_NEXT, "_IO_wfile_jumps");
    if (replace_slots(file_methods) && replace_slots(wide_file_methods))
        watch_file(&stdout_watch, watched_stdout = stdout);
    else
        probe_notice("programs whose stdio output could not be captured",
                     program_invocation_short_name);
    errno = saved;
}

PROBE_CONSTRUCTOR static void start(void)
{
    stdio_start();
}

bool stdio_is_watched(FILE *file)
{
    if (UNLIKELY(!watched_stdout))
        stdio_start();
    if (!file || !watched_stdout)
        return false;
    if (file == watched_stdout)
        return true;
    /* A stream in memory has no descriptor, and the one inside dprintf has no lock. */
    void **methods = *(void ***)(file + 1);
    if ((methods != file_methods && methods != wide_file_methods) || !file->_lock)
        return false;
    /* With no buffer yet, stdio is about to ask the system about the file too. */
    return console_may_lead(file->_fileno) ||
           (!file->_IO_buf_base && console_stream(file->_fileno));
}

/* std::ios_base::sync_with_stdio(false) gives std::cout a buffer of its own. A streambuf is a table
 * of methods, three pointers for reading, and then those for writing. */
#define SYNC_WITH_STDIO "_ZNSt8ios_base15sync_with_stdioEb"
#define RDBUF "_ZNKSt9basic_iosIcSt11char_traitsIcEE5rdbufEv"

PROBE_EXPORT bool sync_with_stdio(bool wanted) __asm__(SYNC_WITH_STDIO);
bool sync_with_stdio(bool wanted)
{
    const void *caller = __builtin_return_address(0);
    bool (*next)(bool) = (bool (*)(bool))probe_next_for(caller, SYNC_WITH_STDIO);
    bool was_in_sync = next ? next(wanted) : true;
    char **(*rdbuf)(void *) = (char **(*)(void *))probe_next_for(caller, RDBUF);
    /* The program may hold the one true copy of the object. */
    char *cout = dlsym(RTLD_DEFAULT, "_ZSt4cout");
    if (was_in_sync && !wanted && cout && rdbuf && probe_attach()) {
        ptrdiff_t to_base = (*(ptrdiff_t **)cout)[-3];
        char **buffer = rdbuf(cout + to_base);
        Dl_info owner;
        /* Only the library's own buffer is sure to last. */
        if (buffer && dladdr(buffer, &owner) && strstr(owner.dli_fname, "libstdc++")) {
            cout_watch.start = &buffer[4];
            cout_watch.end = &buffer[5];
        }
    }
    dlerror();
    return was_in_sync;
}
