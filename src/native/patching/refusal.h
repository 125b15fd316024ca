#pragma once

/* Why calls of a function that the rules chose are missing. */
enum refusal {
    REFUSAL_NONE,
    REFUSAL_INLINED,
    REFUSAL_PARTLY_INLINED,
    REFUSAL_DIRECT_ONLY,
    /* For these three, the calls may be patched instead. */
    REFUSAL_SHORT,
    REFUSAL_JUMPED_INTO,
    REFUSAL_UNMOVABLE,

    REFUSAL_NO_UNWINDING,
    REFUSAL_SEES_CALLER,
    REFUSAL_RUNTIME,
    REFUSAL_POINTER,
    REFUSAL_COUNT
};
