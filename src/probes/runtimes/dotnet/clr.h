/* The parts of the runtime's profiling interface that the probe uses, so that it builds without
 * .NET. The numbers are those of corprof.idl, cor.h and ECMA-335. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <uchar.h>

typedef int32_t hresult;
typedef uintptr_t class_id, function_id, module_id, thread_id;
typedef uint32_t token;
/* An object on the managed heap. It stays where it is while a hook runs, and no longer. */
typedef const unsigned char *object;

struct guid {
    uint32_t a;
    uint16_t b, c;
    uint8_t d[8];
};

struct com {
    hresult (*const *methods)(struct com *, ...);
};

/* Calls a method by its slot; true if it succeeded. Every parameter is an integer or a pointer,
 * which a variadic call passes as any other does. Write NULL, never 0, for a pointer. */
#define COM(interface, slot, ...) ((interface)->methods[slot]((interface), ##__VA_ARGS__) >= 0)

#define E_NOINTERFACE ((hresult)0x80004002)
#define E_CANCEL_ACTIVATION ((hresult)0x80131375)

enum unknown_slot {
    QUERY_INTERFACE,
    ADD_REFERENCE,
    RELEASE,
};

/* ICorProfilerInfo13 */
enum info_slot {
    INFO_IS_ARRAY_CLASS = 11,
    INFO_GET_FUNCTION_INFO = 15,
    INFO_GET_MODULE_METADATA = 21,
    INFO_GET_IL_FUNCTION_BODY = 22,
    INFO_GET_ASSEMBLY_INFO = 26,
    INFO_DO_STACK_SNAPSHOT = 36,
    INFO_GET_FUNCTION_INFO2 = 38,
    INFO_GET_CLASS_LAYOUT = 40,
    INFO_GET_CLASS_ID_INFO2 = 41,
    INFO_SET_FUNCTION_ID_MAPPER2 = 59,
    INFO_SET_HOOKS3 = 61,
    INFO_SET_HOOKS3_WITH_INFO = 62,
    INFO_GET_FUNCTION_ENTER3_INFO = 63,
    INFO_GET_FUNCTION_LEAVE3_INFO = 64,
    INFO_GET_RUNTIME_INFORMATION = 67,
    INFO_GET_MODULE_INFO2 = 70,
    INFO_ENUM_THREADS = 71,
    INFO_SET_EVENT_MASK2 = 82,
    INFO_GET_NATIVE_CODE_STARTS = 90,
    INFO_GET_IL_TO_NATIVE_MAPPING3 = 91,
    INFO_GET_CODE_INFO4 = 92,
    INFO_SUSPEND_RUNTIME = 97,
    INFO_RESUME_RUNTIME = 98,
    INFO_CREATE_HANDLE = 108,
    INFO_DESTROY_HANDLE = 109,
    INFO_GET_OBJECT_FROM_HANDLE = 110,
    THREADS_NEXT = 7, /* of ICorProfilerThreadEnum */
};

/* ICorProfilerCallback3 */
enum callback_slot {
    ON_INITIALIZE = 3,
    ON_SHUTDOWN = 4,
    ON_ASSEMBLY_LOAD_STARTED = 9,
    ON_ASSEMBLY_LOAD_FINISHED = 10,
    ON_MODULE_UNLOAD_STARTED = 15,
    ON_CLASS_LOAD_FINISHED = 19,
    ON_JIT_COMPILATION_STARTED = 23,
    ON_JIT_COMPILATION_FINISHED = 24,
    ON_PRECOMPILED_SEARCH = 25,
    ON_JIT_INLINING = 28,
    ON_THREAD_DESTROYED = 30,
    ON_THREAD_ASSIGNED = 31,
    ON_OBJECT_ALLOCATED = 50,
    ON_EXCEPTION_THROWN = 54,
    ON_SEARCH_FUNCTION_ENTER = 55,
    ON_SEARCH_FILTER_ENTER = 57,
    ON_SEARCH_FILTER_LEAVE = 58,
    ON_UNWIND_FUNCTION_ENTER = 62,
    ON_UNWIND_FUNCTION_LEAVE = 63,
    ON_UNWIND_FINALLY_ENTER = 64,
    ON_UNWIND_FINALLY_LEAVE = 65,
    ON_CATCHER_ENTER = 66,
    ON_THREAD_NAME_CHANGED = 72,
    ON_COLLECTION_STARTED = 73,
    ON_COLLECTION_FINISHED = 75,
    CALLBACK_COUNT = 83,
};

/* IMetaDataImport2 */
enum metadata_slot {
    META_CLOSE_ENUM = 3,
    META_COUNT_ENUM = 4,
    META_RESET_ENUM = 5,
    META_FIND_TYPE_DEF_BY_NAME = 9,
    META_GET_SCOPE_PROPS = 10,
    META_GET_TYPE_DEF_PROPS = 12,
    META_GET_TYPE_REF_PROPS = 14,
    META_ENUM_METHODS_WITH_NAME = 19,
    META_ENUM_FIELDS = 20,
    META_GET_METHOD_PROPS = 30,
    META_GET_MEMBER_REF_PROPS = 31,
    META_GET_PARAM_FOR_METHOD_INDEX = 52,
    META_GET_FIELD_PROPS = 57,
    META_GET_PARAM_PROPS = 59,
    META_GET_CUSTOM_ATTRIBUTE_BY_NAME = 60,
    META_GET_NESTED_CLASS_PROPS = 62,
    META_ENUM_GENERIC_PARAMS = 65,
    META_GET_GENERIC_PARAM_PROPS = 66,
    META_GET_METHOD_SPEC_PROPS = 67,
    EMIT_SET_METHOD_IMPL_FLAGS = 48, /* of IMetaDataEmit */
    DISPENSER_OPEN_IN_MEMORY = 5,    /* of IMetaDataDispenser */
};

enum event_mask {
    MONITOR_CLASS_LOADS = 0x2,
    MONITOR_MODULE_LOADS = 0x4,
    MONITOR_ASSEMBLY_LOADS = 0x8,
    MONITOR_JIT_COMPILATION = 0x20,
    MONITOR_EXCEPTIONS = 0x40,
    MONITOR_OBJECT_ALLOCATED = 0x100,
    MONITOR_THREADS = 0x200,
    MONITOR_ENTER_LEAVE = 0x1000,
    MONITOR_PRECOMPILED_SEARCHES = 0x20000,
    ENABLE_OBJECT_ALLOCATED = 0x800000,
    ENABLE_VALUES = 0xe000000, /* arguments, results and frames */
    ENABLE_STACK_SNAPSHOT = 0x10000000,
    HIGH_BASIC_GC = 0x10,
};

enum {
    TOKEN_TABLE = 0x7f000000,
    TOKEN_ROW = 0x00ffffff,
    TOKEN_TYPE_REF = 0x01000000,
    TOKEN_TYPE_DEF = 0x02000000,
    TOKEN_METHOD_DEF = 0x06000000,
    TOKEN_MEMBER_REF = 0x0a000000,
    TOKEN_METHOD_SPEC = 0x2b000000,
    TYPE_IS_INTERFACE = 0x20,
    FIELD_ACCESS = 0x7,
    FIELD_IS_PUBLIC = 0x6,
    FIELD_IS_LITERAL = 0x40,
    PARAMETER_IS_IN = 0x1,
    PARAMETER_IS_OUT = 0x2,
    METHOD_IS_VIRTUAL = 0x40,
    METHOD_NO_INLINING = 0x8,
    MODULE_IS_DYNAMIC = 0x4,
    MODULE_IS_COLLECTIBLE = 0x8,
    MODULE_IS_FLAT = 0x20,
    SIGNATURE_IS_GENERIC = 0x10,
    SIGNATURE_HAS_THIS = 0x20,
    HANDLE_IS_WEAK = 1,
    OPEN_TO_READ = 0,
    OPEN_TO_WRITE = 1,
    OPEN_READ_ONLY = 0x10,
};

enum element {
    ELEMENT_VOID = 1,
    ELEMENT_BOOL,
    ELEMENT_CHAR,
    ELEMENT_I1,
    ELEMENT_U1,
    ELEMENT_I2,
    ELEMENT_U2,
    ELEMENT_I4,
    ELEMENT_U4,
    ELEMENT_I8,
    ELEMENT_U8,
    ELEMENT_R4,
    ELEMENT_R8,
    ELEMENT_STRING,
    ELEMENT_POINTER,
    ELEMENT_BY_REF,
    ELEMENT_VALUE_TYPE,
    ELEMENT_CLASS,
    ELEMENT_CLASS_VARIABLE,
    ELEMENT_ARRAY,
    ELEMENT_GENERIC,
    ELEMENT_TYPED_REF,
    ELEMENT_NATIVE_INT = 0x18,
    ELEMENT_NATIVE_UINT,
    ELEMENT_FUNCTION_POINTER = 0x1b,
    ELEMENT_OBJECT,
    ELEMENT_VECTOR,
    ELEMENT_METHOD_VARIABLE,
    ELEMENT_REQUIRED_MODIFIER,
    ELEMENT_OPTIONAL_MODIFIER,
};

/* Every object begins with its class. A string or array has its length next. */
enum {
    OBJECT_LENGTH = sizeof(void *),
    STRING_CHARACTERS = OBJECT_LENGTH + 4,
    ARRAY_ELEMENTS = 2 * sizeof(void *), /* or its sizes and bounds, if it has those */
    CLASS_BASE_SIZE = 4, /* in a class: the size of an instance with no elements, and its header */
};

struct field_offset {
    token field;
    uint32_t offset;
};

struct argument_range {
    const unsigned char *start;
    uint32_t size;
};
