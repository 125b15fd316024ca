/* libFuzzer's entry. $FUZZ_TARGET picks the parser. */
#include "tests/fuzz/fuzz.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/unicode.h"

#include <ftw.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

const char *target_name;
char *fuzz_directory, *input_path, *db_path;

void write_file(const char *path, struct text content)
{
    FILE *file = fopen(path, "we");
    if (file) {
        fwrite(content.data, 1, content.size, file);
        fclose(file);
    }
}

struct text take_part(struct text *input, struct text mark)
{
    const char *end = text_find(*input, mark);
    struct text part = end ? text_between(input->data, end) : *input;
    *input = text_after(*input, part.size + mark.size);
    return part;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_directory(void)
{
    nftw(fuzz_directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static const struct target *start(void)
{
    static const struct target *const lists[] = {trace_targets, text_targets, binary_targets,
                                                 runtime_targets};
    unicode_start();
    target_name = getenv("FUZZ_TARGET");
    fuzz_directory = xformat("%s/tracetui-fuzz-XXXXXX", temporary_directory());
    if (!mkdtemp(fuzz_directory) || atexit(remove_directory))
        abort();
    input_path = xformat("%s/input", fuzz_directory);
    db_path = xformat("%s/trace.db", fuzz_directory);
    setenv("XDG_STATE_HOME", fuzz_directory, 1);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct target *target = lists[i]; target->name; target++)
            if (text_equal(text_of(target_name), text_of(target->name)))
                return target;
    tell("FUZZ_TARGET names no target");
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct target *target;
    target = target ? target : start();
    target->run((struct text){(const char *)data, size});
    return 0;
}

/* A byte more or less moves all that follows from its offset, and such a file is refused at once.
 * So these change in place, at a spot that is not padding. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    enum {
        WINDOW = 12,
        TRIES = 20
    };
    bool has_offsets = !strcmp(target_name, "database") || !strcmp(target_name, "elf");
    if (!has_offsets || size <= WINDOW || seed % 50 == 0)
        return LLVMFuzzerMutate(data, size, most);
    size_t at = 0;
    for (int i = 0; i < TRIES && (!i || !data[at]); i++)
        at = (size_t)rand_r(&seed) % (size - WINDOW);
    LLVMFuzzerMutate(data + at, WINDOW, WINDOW);
    return size;
}
