/* The little of JNI and of the JVM Tool Interface that is used, so that no JDK is needed to build.
 * Each interface points to a table of functions, whose places their specifications fix. */
#pragma once

#include <stdint.h>

typedef void *const *const *interface;
typedef struct java_method *java_method;
typedef struct java_class *java_class;

enum {
    JNI_VERSION = 0x00010006,
    JVMTI_VERSION = 0x30010000,
    CAN_GET_SOURCE_FILE_NAME = 1 << 11,
    CAN_GET_LINE_NUMBERS = 1 << 12,
};

struct java_frame {
    java_method method;
    int64_t location; /* in its bytecode, or -1 for a native method */
};

struct java_line {
    int64_t start;
    int32_t number;
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define INTERFACE_CALL(self, index, types, ...) \
    (((int32_t(*) types)(*(self))[index])(self, __VA_ARGS__))
/* NOLINTEND(bugprone-macro-parentheses) */

/* All but the second give 0 for success. JVMTI's are numbered from 1. */
#define VM_GET_ENV(vm, ...) INTERFACE_CALL(vm, 6, (interface, interface *, int32_t), __VA_ARGS__)
#define JNI_DELETE_LOCAL_REF(jni, ...) INTERFACE_CALL(jni, 23, (interface, java_class), __VA_ARGS__)
#define JVMTI_DEALLOCATE(tool, ...) INTERFACE_CALL(tool, 47 - 1, (interface, void *), __VA_ARGS__)
#define JVMTI_GET_CLASS_SIGNATURE(tool, ...) \
    INTERFACE_CALL(tool, 48 - 1, (interface, java_class, char **, char **), __VA_ARGS__)
#define JVMTI_GET_SOURCE_FILE_NAME(tool, ...) \
    INTERFACE_CALL(tool, 50 - 1, (interface, java_class, char **), __VA_ARGS__)
#define JVMTI_GET_METHOD_NAME(tool, ...) \
    INTERFACE_CALL(tool, 64 - 1, (interface, java_method, char **, char **, char **), __VA_ARGS__)
#define JVMTI_GET_METHOD_DECLARING_CLASS(tool, ...) \
    INTERFACE_CALL(tool, 65 - 1, (interface, java_method, java_class *), __VA_ARGS__)
#define JVMTI_GET_LINE_NUMBER_TABLE(tool, ...)                                             \
    INTERFACE_CALL(tool, 70 - 1, (interface, java_method, int32_t *, struct java_line **), \
                   __VA_ARGS__)
#define JVMTI_GET_STACK_TRACE(tool, ...)                                                  \
    INTERFACE_CALL(tool, 104 - 1,                                                         \
                   (interface, void *, int32_t, int32_t, struct java_frame *, int32_t *), \
                   __VA_ARGS__)
#define JVMTI_ADD_CAPABILITIES(tool, ...) \
    INTERFACE_CALL(tool, 142 - 1, (interface, const uint32_t *), __VA_ARGS__)
