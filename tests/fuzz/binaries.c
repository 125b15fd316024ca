/* What the recorder and the probes read of the program that they watch. */
#include "tests/fuzz/fuzz.h"

#include "native/go_table.h"
#include "native/patching/patcher.h"
#include "native/planner.h"
#include "probes/abi/pdb.h"
#include "probes/abi/program.h"
#include "probes/runtimes/dotnet/elements.h"
#include "probes/unwind/frames.h"
#include "record/recording.h"
#include "rules/rules.h"
#include "values/text_masks.h"

#include <assert.h>
#include <unistd.h>

enum {
    CODE_END = 2048, /* of the seeds, whose functions are aligned */
    CODE_ALIGNMENT = 16,
    MOST_ENTRIES = 200,
    RBP = 6
};

/* No keeper runs, so this frees the chunks that the last input's notes took. */
static struct pool *empty_pool(void)
{
    static struct recording recording;
    if (!recording.control) {
        char *path = xformat("%s/recording", fuzz_directory);
        struct rules rules = {0};
        rules_add_built_in(&rules);
        rules_add_option(&rules, RULE_INCLUDE, "include", "*");
        rules_add_option(&rules, RULE_INCLUDE, "include", "*+0x*");
        if (!recording_create(&recording, path, &(struct recording_options){0}, &rules,
                              &(struct error){0}))
            abort();
        recording.pool->has_given_up = true;
        rules_free(&rules);
        free(path);
    }
    for (uint32_t slot = 0; slot < recording.control->pool.segments * POOL_SEGMENT_CHUNKS; slot++) {
        struct raw_chunk *chunk = pool_chunk(recording.pool, slot);
        if (chunk->owner)
            memset(chunk, 0, RAW_CHUNK_SIZE);
    }
    return recording.pool;
}

static enum program_role role_of(const char *path)
{
    (void)path;
    return ROLE_NATIVE;
}

static void plan_patches(struct symbols *symbols, const struct raw_address *file)
{
    struct patcher *patcher = patcher_new(empty_pool(), symbols, role_of, "");
    struct patches_answer answer;
    patcher_answer(patcher, &(struct patches_question){.file = *file}, &answer);
    for (size_t i = 0; i < MIN(answer.total, PATCHES_MOST); i++)
        assert(answer.patches[i].size < JUMP_SIZE + INSTRUCTION_MOST);
    patcher_finish(patcher);
}

/* Symbols, the code to patch, and the DWARF from which the capture of values is planned. */
static void fuzz_elf(struct text input)
{
    struct stat status;
    write_file(input_path, input);
    program_kind(input_path);
    if (stat(input_path, &status))
        abort();
    struct raw_address place = {.mtime = raw_mtime(&status)};
    struct symbols *symbols = symbols_new();
    struct planner *planner = planner_new(empty_pool(), symbols);
    memcpy(place.path, input_path, strlen(input_path) + 1);
    for (; place.address < CODE_END; place.address += CODE_ALIGNMENT) {
        struct function_facts facts;
        probe_function function = (probe_function)(place.address + 1) << FUNCTION_SHIFT;
        if (symbols_describe(symbols, place.path, place.mtime, place.address, &facts) && facts.file)
            planner_plan(planner, &place, NULL, function | FUNCTION_ARGUMENTS | FUNCTION_RESULT);
    }
    planner_free(planner);
    plan_patches(symbols, &place);
    symbols_free(symbols);
}

static void fuzz_go_table(struct text input)
{
    enum {
        TEXT_START = 0x10000, /* of the seed */
        TEXT_SIZE = 48
    };
    elf_version(EV_CURRENT);
    char *copy = text_copy(input);
    Elf *file = elf_memory(copy, input.size);
    struct go_table *table = go_table_open(file, 0);
    for (uint64_t address = TEXT_START; address < TEXT_START + TEXT_SIZE; address++) {
        struct go_frame frames[GO_INLINING_MOST];
        go_frame_size(table, address);
        for (size_t i = go_frames(table, address, frames); i--;)
            assert(strlen(frames[i].name) && (!frames[i].file || strlen(frames[i].file)));
    }
    go_table_close(table);
    elf_end(file);
    free(copy);
}

/* The input is .eh_frame_hdr and what follows it. */
static void fuzz_frames(struct text input)
{
    const uint8_t *bytes = (const uint8_t *)input.data;
    struct module module = {.low = (uintptr_t)bytes,
                            .frame_index = input.size < sizeof(uint64_t) ? NULL : bytes,
                            .frames_end = bytes + input.size};
    struct frame_entry entry, found;
    struct frame_row row;
    for (size_t i = 0; i < MIN(frames_count(&module), MOST_ENTRIES); i++) {
        if (frames_entry(&module, i, &entry)) {
            frames_row(&module, &entry, entry.start, RBP, &row);
            if (frames_find(&module, entry.end - 1, &found))
                frames_row(&module, &found, entry.end - 1, RBP, &row);
        }
    }
}

static struct blob blob_of(struct text input)
{
    return (struct blob){(const uint8_t *)input.data, (const uint8_t *)input.data + input.size};
}

static void fuzz_pdb(struct text input)
{
    struct pdb pdb;
    char path[100];
    if (!pdb_open(&pdb, blob_of(input)))
        return;
    for (uint32_t method = 1, document; method <= MIN(pdb.method_count, MOST_ENTRIES); method++)
        if (pdb_line(&pdb, method, (uint32_t)input.size % 64, &document) &&
            pdb_document(&pdb, document, path, sizeof path))
            assert(document < pdb.document_count && strlen(path) < sizeof path);
}

static void fuzz_signature(struct text input)
{
    char name[NAME_SIZE];
    for (struct blob blob = blob_of(input); blob.at < blob.end;)
        blob_skip_type(&blob);
    blob_attribute_type(blob_of(input), name);
    assert(strlen(name) < sizeof name);
}

static void read_secret(const char *text, size_t size)
{
    free(text_copy((struct text){text, size}));
}

static void fuzz_secrets(struct text input)
{
    static struct masker masker;
    struct masked_text masked;
    if (!masker.names.context)
        filter_masker(empty_pool()->control, &masker);
    text_mask(&masker, input.data, input.size, &masked);
    assert(masked.size <= sizeof masked.text);
    text_mask_value(&masker, input.data, input.size, read_secret, &masked);
    assert(masked.size <= sizeof masked.text);
    text_may_name_secret(input.data, input.size);
}

const struct target binary_targets[] = {{"elf", fuzz_elf},
                                        {"frames", fuzz_frames},
                                        {"pdb", fuzz_pdb},
                                        {"signature", fuzz_signature},
                                        {"secrets", fuzz_secrets},
                                        {"go_table", fuzz_go_table},
                                        {0}};
