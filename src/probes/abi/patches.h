/* RAW_ASK_PATCHES: where to patch a module that was not built for calls. The recorder reads the
 * module's file and judges what is safe; the probe makes the trampolines. */
#pragma once

#include "probes/abi/instruction_x86_64.h"
#include "probes/abi/raw.h"

enum patch_kind {
    PATCH_ENTRY,   /* a jump goes here, over `size` bytes of instructions */
    PATCH_ALREADY, /* a function that calls the probe by itself */
    /* These come after all those above. Each of the first two is followed by its calls. */
    PATCH_IMPORT, /* the address is a slot of the global offset table */
    PATCH_CALLEE, /* a function whose entry cannot be patched */
    PATCH_CALL,   /* an instruction of `size` bytes that names that slot or function */
};

/* An import that is not traced, but led to a function of the probe's. */
enum stand_in {
    STAND_IN_BACKTRACE = 1, /* _Unwind_Backtrace */
    STAND_IN_SET_REGISTER,  /* _Unwind_SetGR */
};

struct planned_patch {
    uint64_t address;
    /* A hash of the symbol, if modules share it; or 0. An import needs no patch when the function
     * itself is traced. */
    uint64_t name;
    uint8_t kind, size, stand_in;
    uint8_t expected[JUMP_SIZE]; /* what the file has there */
};

enum {
    PATCHES_MOST = 320 /* in one answer */
};

struct patches_question {
    uint32_t first;
    uint32_t program; /* as the answer about the process's program gave it; 0 to ask about that */
    struct raw_address file;
};

struct patches_answer {
    uint32_t entry_count, total;
    uint32_t program;    /* 0 if no rule applies to any module of the process */
    bool is_interpreter; /* the probe may call this module's functions itself */
    struct planned_patch patches[PATCHES_MOST];
};
