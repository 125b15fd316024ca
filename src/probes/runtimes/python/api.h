/* The part of CPython's C API that the probe uses. */
#pragma once

#include "probes/runtimes/shared/symbols.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

typedef struct py_object py_object;
typedef int py_trace_function(py_object *self, py_object *frame, int what, py_object *argument);
typedef int py_audit_function(const char *event, py_object *arguments, void *context);

struct py_method {
    const char *name;
    void *function;
    int flags;
    const char *doc;
};

struct py_member {
    const char *name;
    int type;
    ssize_t offset;
    int flags;
    const char *doc;
};

struct py_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *calloc, *realloc;
    void (*release)(void *context, void *memory);
};

struct py_buffer {
    const char *data;
    py_object *object;
    ssize_t size, item_size;
    int is_read_only, axes;
    const char *format;
    const ssize_t *shape, *strides, *suboffsets;
    void *internal;
};

struct py_critical_section {
    uintptr_t outer;
    void *mutex;
};

/* What follows the header of a str. A free-threaded build arranges `state` otherwise. */
struct py_str {
    ssize_t length, hash;
    uint32_t state;
};

enum {
    LAYOUTS_LAST = 15, /* the latest minor version whose private layouts are known */
    STR_WIDTH_SHIFT = 2,
    STR_IS_COMPACT = 1 << 5,
    STR_IS_ASCII = 1 << 6,
};

enum {
    KEYS_OF_ANY_TYPE = 0
};

/* From 3.11, the keys of a dictionary, or the names that a class's instances share. Pairs of words,
 * each with a name first, follow the indices. */
struct shared_keys {
    ssize_t references;
    uint8_t log2_size, log2_index_bytes, kind;
    uint32_t version;
    ssize_t usable, count;
    char indices[];
};

/* What follows the header of a type object. */
struct py_type {
    ssize_t item_count;
    const char *name;
    ssize_t size, item_size;
    void (*destroy)(py_object *);
    void *unused_a[4];
    py_object *(*repr)(py_object *);
    void *unused_b[3];
    ssize_t (*hash)(py_object *);
    void *unused_f[5];
    unsigned long flags;
    void *unused_c[3], *compare, *unused_g[3];
    struct py_method *methods;
    struct py_member *members;
    void *getset;
    py_object *base, *dict;
    void *unused_d[2];
    ssize_t dict_offset;
    void *unused_e[11];
    unsigned version_tag;
};

enum {
    CO_OPTIMIZED = 1,
    CO_VARARGS = 4,
    CO_VARKEYWORDS = 8,
    CO_GENERATOR = 0x20,
    CO_COROUTINE = 0x80,
    CO_ASYNC_GENERATOR = 0x200,
    CO_RESUMABLE = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR,
    METH_VARARGS = 1,
    METH_KEYWORDS = 2,
    METH_NOARGS = 4,
    METH_O = 8,
    METH_FASTCALL = 0x80,
    TYPE_IS_IMMUTABLE = 1 << 8,
    TYPE_IS_HEAP = 1 << 9,
    TYPE_HAS_VERSION = 1 << 19, /* from 3.10, a tag that is not 0 says so */
    TYPE_IS_INT = 1 << 24,
    TYPE_IS_LIST = 1 << 25,
    TYPE_IS_TUPLE = 1 << 26,
    TYPE_IS_BYTES = 1 << 27,
    TYPE_IS_STR = 1 << 28,
    TYPE_IS_DICT = 1 << 29,
    TYPE_IS_EXCEPTION = 1 << 30,
    TYPE_IS_BUILT_IN = TYPE_IS_INT | TYPE_IS_STR | TYPE_IS_LIST | TYPE_IS_TUPLE | TYPE_IS_DICT,
};
#define TYPE_IS_TYPE (1UL << 31)

#define PYTHON_FUNCTIONS(X)                                                                  \
    X(const char *, Py_GetVersion, (void))                                                   \
    X(int, Py_IsInitialized, (void))                                                         \
    X(void, Py_IncRef, (py_object *))                                                        \
    X(void, Py_DecRef, (py_object *))                                                        \
    X(int, PySys_AddAuditHook, (py_audit_function *, void *))                                \
    X(py_object *, PySys_GetObject, (const char *))                                          \
    X(void, PyMem_GetAllocator, (int, struct py_allocator *))                                \
    X(void, PyMem_SetAllocator, (int, struct py_allocator *))                                \
    X(py_object *, PyErr_Occurred, (void))                                                   \
    X(void, PyErr_Fetch, (py_object **, py_object **, py_object **))                         \
    X(void, PyErr_NormalizeException, (py_object **, py_object **, py_object **))            \
    X(void, PyErr_Restore, (py_object *, py_object *, py_object *))                          \
    X(void, PyErr_Clear, (void))                                                             \
    X(py_object *, PyEval_GetFrame, (void))                                                  \
    X(py_object *, PyEval_GetGlobals, (void))                                                \
    X(py_object *, PyEval_GetBuiltins, (void))                                               \
    X(int, PyFrame_GetLineNumber, (py_object *))                                             \
    X(int, PyCode_Addr2Line, (py_object *, int))                                             \
    X(py_object *, PyImport_ImportModule, (const char *))                                    \
    X(py_object *, PyFrame_GetBack, (py_object *))                                           \
    X(py_object *, PyFrame_GetCode, (py_object *))                                           \
    X(py_object *, PyRun_StringFlags, (const char *, int, py_object *, py_object *, void *)) \
    X(py_object *, PyObject_GetAttr, (py_object *, py_object *))                             \
    X(py_object *, PyObject_GetAttrString, (py_object *, const char *))                      \
    X(py_object *, PyObject_GenericGetDict, (py_object *, void *))                           \
    X(py_object *, PyObject_CallFunction, (py_object *, const char *, ...))                  \
    X(py_object *, PyObject_CallMethod, (py_object *, const char *, const char *, ...))      \
    X(int, PySequence_Contains, (py_object *, py_object *))                                  \
    X(py_object *, PyObject_GetItem, (py_object *, py_object *))                             \
    X(py_object *, PyObject_GetIter, (py_object *))                                          \
    X(py_object *, PyIter_Next, (py_object *))                                               \
    X(py_object *, PyModule_GetDict, (py_object *))                                          \
    X(py_object *, PyCFunction_NewEx, (struct py_method *, py_object *, py_object *))        \
    X(py_object *, PyDict_New, (void))                                                       \
    X(void, PyDict_Clear, (py_object *))                                                     \
    X(ssize_t, PyDict_Size, (py_object *))                                                   \
    X(py_object *, PyDict_GetItem, (py_object *, py_object *))                               \
    X(py_object *, PyDict_GetItemString, (py_object *, const char *))                        \
    X(int, PyDict_SetItemString, (py_object *, const char *, py_object *))                   \
    X(int, PyDict_Next, (py_object *, ssize_t *, py_object **, py_object **))                \
    X(ssize_t, PyTuple_Size, (py_object *))                                                  \
    X(py_object *, PyTuple_GetItem, (py_object *, ssize_t))                                  \
    X(ssize_t, PyList_Size, (py_object *))                                                   \
    X(int, PyDict_SetItem, (py_object *, py_object *, py_object *))                          \
    X(int, PyDict_DelItemString, (py_object *, const char *))                                \
    X(py_object *, PyFunction_GetCode, (py_object *))                                        \
    X(py_object *, PyCFunction_GetSelf, (py_object *))                                       \
    X(py_object *, PyUnicode_FromString, (const char *))                                     \
    X(void *, PyThreadState_Get, (void))                                                     \
    X(void *, PyThreadState_Next, (void *))                                                  \
    X(void *, PyGILState_GetThisThreadState, (void))                                         \
    X(void *, PyInterpreterState_ThreadHead, (void *))                                       \
    X(int64_t, PyInterpreterState_GetID, (void *))                                           \
    X(void, PyEval_SetTrace, (py_trace_function *, py_object *))                             \
    X(int, PyType_IsSubtype, (py_object *, py_object *))                                     \
    X(py_object *, PyList_GetItem, (py_object *, ssize_t))                                   \
    X(ssize_t, PyObject_Size, (py_object *))                                                 \
    X(ssize_t, PySet_Size, (py_object *))                                                    \
    X(long long, PyLong_AsLongLongAndOverflow, (py_object *, int *))                         \
    X(py_object *, PyLong_FromUnsignedLong, (unsigned long))                                 \
    X(py_object *, PyLong_FromLongLong, (long long))                                         \
    X(py_object *, PyTuple_New, (ssize_t))                                                   \
    X(int, PyTuple_SetItem, (py_object *, ssize_t, py_object *))                             \
    X(py_object *, PyCell_Get, (py_object *))                                                \
    X(void, PyObject_GC_UnTrack, (py_object *))                                              \
    X(size_t, _PyLong_NumBits, (py_object *))                                                \
    X(int, PyBytes_AsStringAndSize, (py_object *, char **, ssize_t *))                       \
    X(char *, PyByteArray_AsString, (py_object *))                                           \
    X(ssize_t, PyByteArray_Size, (py_object *))                                              \
    X(int, PyUnicode_CompareWithASCIIString, (py_object *, const char *))                    \
    X(ssize_t, PyUnicode_GetLength, (py_object *))                                           \
    X(py_object *, PyUnicode_Substring, (py_object *, ssize_t, ssize_t))                     \
    X(py_object *, PyUnicode_AsEncodedString, (py_object *, const char *, const char *))     \
    X(const char *, PyUnicode_AsUTF8, (py_object *))                                         \
    X(py_object *, PyUnicode_InternFromString, (const char *))                               \
    X(int, PyObject_GetBuffer, (py_object *, struct py_buffer *, int))                       \
    X(void, PyBuffer_Release, (struct py_buffer *))                                          \
    X(char *, PyOS_double_to_string, (double, char, int, int, int *))                        \
    X(void, PyMem_Free, (void *))                                                            \
    X(py_object *, PyNumber_ToBase, (py_object *, int))                                      \
    X(int, PyCapsule_IsValid, (py_object *, const char *))                                   \
    X(void *, PyCapsule_GetPointer, (py_object *, const char *))                             \
    X(void *, PyInterpreterState_Get, (void))                                                \
    X(void *, PyInterpreterState_Main, (void))

/* Each of these is missing from some version. */
#define PYTHON_VERSIONED_FUNCTIONS(X)                                                           \
    X(py_object *, PyFrame_GetLocals, (py_object *))                                            \
    X(py_object *, PyList_GetItemRef, (py_object *, ssize_t))                                   \
    X(int, PyDict_GetItemRef, (py_object *, py_object *, py_object **))                         \
    X(py_object *, PyObject_Vectorcall, (py_object *, py_object *const *, size_t, py_object *)) \
    X(int, PyRefTracer_SetTracer, (int (*)(py_object *, int, void *), void *))                  \
    X(void *, PyRefTracer_GetTracer, (void **))                                                 \
    X(void, PyCriticalSection_Begin, (struct py_critical_section *, py_object *))               \
    X(void, PyCriticalSection_End, (struct py_critical_section *))                              \
    X(void, PyUnstable_EnableTryIncRef, (py_object *))                                          \
    X(int, PyUnstable_TryIncRef, (py_object *))                                                 \
    X(void, _PyEval_StopTheWorld, (void *))                                                     \
    X(void, _PyEval_StartTheWorld, (void *))                                                    \
    X(int, PyUnstable_InterpreterFrame_GetLasti, (const void *))                                \
    X(int, PyGC_Disable, (void))                                                                \
    X(int, PyGC_Enable, (void))

#define PYTHON_OBJECTS(X) \
    X(_Py_NoneStruct)     \
    X(_Py_TrueStruct)     \
    X(_Py_FalseStruct)    \
    X(PyCode_Type)        \
    X(PyFrame_Type)       \
    X(PyCell_Type)        \
    X(PyBaseObject_Type)  \
    X(PyList_Type)        \
    X(PyTuple_Type)       \
    X(PyDict_Type)        \
    X(PyUnicode_Type)     \
    X(PyLong_Type)        \
    X(PyFloat_Type)       \
    X(PyComplex_Type)     \
    X(PySet_Type)         \
    X(PyFrozenSet_Type)   \
    X(PyByteArray_Type)   \
    X(PyModule_Type)      \
    X(PyFunction_Type)    \
    X(PyCFunction_Type)   \
    X(PyCMethod_Type)     \
    X(PyMethodDescr_Type)

struct python {
    PYTHON_FUNCTIONS(API_FUNCTION)
    PYTHON_VERSIONED_FUNCTIONS(API_FUNCTION)
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define X(name) py_object *name;
    PYTHON_OBJECTS(X)
#undef X
    void *library; /* a handle for dlsym */
    int minor_version;
    bool is_free_threaded;
    size_t header_size; /* of every object; a free-threaded build's is larger */
};

extern __attribute__((visibility("hidden"))) struct python py;

/* False if this process has no Python, or one that cannot be traced, which the user is told. */
bool python_find_api(void *library);

static inline void *body_of(const py_object *object)
{
    return (char *)object + py.header_size;
}

static inline py_object *type_of(const py_object *object)
{
    return ((py_object **)body_of(object))[-1];
}

static inline struct py_type *type_body(const py_object *type)
{
    return body_of(type);
}

static inline bool has_flag(const py_object *object, unsigned long flag)
{
    return object && type_body(type_of(object))->flags & flag;
}

/* Any class may have the name of one of Python's, but only one in C is immutable. */
static inline bool is_in_c(const py_object *type)
{
    return (type_body(type)->flags & (TYPE_IS_HEAP | TYPE_IS_IMMUTABLE)) != TYPE_IS_HEAP;
}

static inline bool is_of_c_type(const py_object *object, const char *name)
{
    return is_in_c(type_of(object)) && !strcmp(type_body(type_of(object))->name, name);
}

static inline py_object *new_reference(py_object *object)
{
    py.Py_IncRef(object);
    return object;
}

/* The text of a str that holds only ASCII, in itself; NULL for any other str. */
static inline const char *ascii_of(const py_object *str, size_t *size)
{
    const struct py_str *head = body_of(str);
    if (py.is_free_threaded || ~head->state & (STR_IS_COMPACT | STR_IS_ASCII))
        return NULL;
    *size = (size_t)head->length;
    return (const char *)(head + 1) + (py.minor_version < 12 ? sizeof(wchar_t *) : 0);
}

/* Between these no other thread changes the object, as long as no other object is locked. */
static inline void lock_object(struct py_critical_section *section, py_object *object)
{
    if (py.is_free_threaded)
        py.PyCriticalSection_Begin(section, object);
}

static inline void unlock_object(struct py_critical_section *section)
{
    if (py.is_free_threaded)
        py.PyCriticalSection_End(section);
}

/* For what has no lock of its own. False if other threads cannot be kept from running. */
bool stop_world(void);
void start_world(void);

/* These give NULL, or 0, with no error set. They take NULL too. */

/* A new reference. Only for an object whose type runs no Python code to give it. */
py_object *attribute(py_object *object, const char *name);
int64_t integer_attribute(py_object *object, const char *name);
/* Lasts as long as the object does. */
const char *text_of_str(py_object *str);
/* Borrowed, so only for what no other thread can change. */
py_object *item(py_object *dict, const char *key);
py_object *loaded_module_dict(const char *name);
/* New references, which hold even if another thread changes the list or dictionary. */
py_object *held_value(py_object *dict, py_object *key);
py_object *held_item(py_object *dict, const char *key);
py_object *module_item(const char *module, const char *key);
py_object *class_item(py_object *type, const char *name);
py_object *list_item(py_object *list, ssize_t index);
/* Begin with zeros. Each step lets go of the key and value before it, and next_stop of the last. */
struct dict_cursor {
    ssize_t at;
    py_object *key, *value;
};
bool next_item(py_object *dict, struct dict_cursor *cursor);
void next_stop(struct dict_cursor *cursor);
/* The C function behind a built-in function or method, or NULL for any other object. */
struct py_method *method_of(const py_object *callable);

/* Puts `function` in the place of a built-in that takes its arguments as `flags` say, and gives the
 * original. Python code sees no difference. */
void *replace_builtin(py_object *callable, int flags, void *function);
/* The same where another thread may call the replacement at once, and so needs the original. */
void replace_builtin_live(py_object *callable, int flags, void *function, void **original);
