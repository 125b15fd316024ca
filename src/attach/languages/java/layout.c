/* Reads the tables in which libjvm describes its own structures, for debuggers. */
#include "attach/languages/java/hotspot.h"

#include "base/intern.h"

#include <stdio.h>

enum {
    /* The tables leave out how frames and compressed streams are laid out. */
    OLDEST_VERSION = 17,
    NEWEST_VERSION = 25,
    MOST_ENTRIES = 1 << 13
};

#define NEEDED(member, names)                                \
    {                                                        \
        offsetof(struct hotspot_layout, member), names, true \
    }
#define OPTIONAL(member, names)                               \
    {                                                         \
        offsetof(struct hotspot_layout, member), names, false \
    }

/* Each has the names that versions have given it. A type's name alone stands for its size. */
static const struct {
    size_t member;
    const char *names;
    bool is_needed;
} wanted[] = {
    NEEDED(version, "Abstract_VM_Version::_vm_major_version"),
    NEEDED(flags, "JVMFlag::flags Flag::flags"),
    NEEDED(flag_count, "JVMFlag::numFlags Flag::numFlags"),
    NEEDED(flag_size, "JVMFlag Flag"),
    NEEDED(flag_name, "JVMFlag::_name Flag::_name"),
    NEEDED(flag_address, "JVMFlag::_addr Flag::_addr"),
    NEEDED(thread.list, "ThreadsSMRSupport::_java_thread_list"),
    NEEDED(thread.count, "ThreadsList::_length"),
    NEEDED(thread.items, "ThreadsList::_threads"),
    NEEDED(thread.os_thread, "JavaThread::_osthread Thread::_osthread"),
    NEEDED(thread.tid, "OSThread::_thread_id"),
    NEEDED(thread.object, "JavaThread::_threadObj"),
    NEEDED(thread.state, "JavaThread::_thread_state"),
    NEEDED(thread.anchor, "JavaThread::_anchor"),
    NEEDED(thread.stack_base, "JavaThread::_stack_base"),
    NEEDED(thread.stack_size, "JavaThread::_stack_size"),
    NEEDED(thread.entering, "JavaThread::_current_pending_monitor"),
    NEEDED(thread.waiting, "JavaThread::_current_waiting_monitor"),
    OPTIONAL(thread.owner_id, "JavaThread::_monitor_owner_id"),
    OPTIONAL(thread.locks, "JavaThread::_lock_stack"),
    OPTIONAL(thread.locks_top, "LockStack::_top"),
    OPTIONAL(thread.locks_base, "LockStack::_base[0]"),
    NEEDED(monitor.object, "ObjectMonitor::_object"),
    NEEDED(monitor.owner, "ObjectMonitor::_owner"),
    OPTIONAL(monitor.stack_locker, "ObjectMonitor::_stack_locker"),
    NEEDED(code.heaps, "CodeCache::_heaps"),
    NEEDED(code.memory, "CodeHeap::_memory"),
    NEEDED(code.segments, "CodeHeap::_segmap"),
    NEEDED(code.segment_shift, "CodeHeap::_log2_segment_size"),
    NEEDED(code.low, "VirtualSpace::_low"),
    NEEDED(code.high, "VirtualSpace::_high"),
    NEEDED(code.block_size, "HeapBlock"),
    NEEDED(code.interpreter, "AbstractInterpreter::_code"),
    NEEDED(code.stubs, "StubQueue::_stub_buffer"),
    NEEDED(code.stubs_size, "StubQueue::_buffer_limit"),
    NEEDED(code.entry_return, "StubRoutines::_call_stub_return_address"),
    NEEDED(code.entry_anchor, "JavaCallWrapper::_anchor"),
    NEEDED(blob.name, "CodeBlob::_name"),
    NEEDED(blob.frame_size, "CodeBlob::_frame_size"),
    OPTIONAL(blob.code, "CodeBlob::_code_begin"),
    OPTIONAL(blob.code_offset, "CodeBlob::_code_offset"),
    NEEDED(blob.data_offset, "CodeBlob::_data_offset"),
    NEEDED(blob.method, "nmethod::_method CompiledMethod::_method"),
    NEEDED(blob.id, "nmethod::_compile_id"),
    NEEDED(blob.original_pc, "nmethod::_orig_pc_offset"),
    NEEDED(blob.places, "nmethod::_scopes_pcs_offset"),
    NEEDED(blob.places_end, "nmethod::_dependencies_offset nmethod::_scopes_data_offset"),
    NEEDED(blob.place_size, "PcDesc"),
    OPTIONAL(blob.scopes, "CompiledMethod::_scopes_data_begin"),
    OPTIONAL(blob.scopes_offset, "nmethod::_scopes_data_offset"),
    OPTIONAL(blob.metadata, "nmethod::_metadata_offset"),
    OPTIONAL(blob.immutable, "nmethod::_immutable_data"),
    OPTIONAL(blob.mutable, "CodeBlob::_mutable_data"),
    OPTIONAL(blob.relocations_size, "CodeBlob::_relocation_size"),
    NEEDED(method.constant, "Method::_constMethod"),
    NEEDED(method.size, "ConstMethod"),
    NEEDED(method.pool, "ConstMethod::_constants"),
    NEEDED(method.flags, "ConstMethod::_flags._flags ConstMethod::_flags"),
    NEEDED(method.code_size, "ConstMethod::_code_size"),
    NEEDED(method.name, "ConstMethod::_name_index"),
    NEEDED(pool.size, "ConstantPool"),
    NEEDED(pool.class, "ConstantPool::_pool_holder"),
    NEEDED(pool.source, "ConstantPool::_source_file_name_index"),
    NEEDED(class.name, "Klass::_name"),
    NEEDED(class.super, "Klass::_super"),
    NEEDED(class.pool, "InstanceKlass::_constants"),
    OPTIONAL(class.fields, "InstanceKlass::_fields"),
    OPTIONAL(class.field_count, "InstanceKlass::_java_fields_count"),
    OPTIONAL(class.field_stream, "InstanceKlass::_fieldinfo_stream"),
    NEEDED(class.symbol_size, "Symbol::_length"),
    NEEDED(class.symbol_text, "Symbol::_body"),
    NEEDED(heap.base, "CompressedOops::_base CompressedOops::_narrow_oop._base"),
    NEEDED(heap.shift, "CompressedOops::_shift CompressedOops::_narrow_oop._shift"),
    NEEDED(heap.class_base,
           "CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base"),
    NEEDED(heap.class_shift,
           "CompressedKlassPointers::_shift CompressedKlassPointers::_narrow_klass._shift"),
};

struct tables {
    struct hotspot *vm;
    struct target_module *library;
    struct intern names;
    struct map values; /* by the number of a name, plus one */
};

static uint64_t exported(struct tables *tables, const char *table, const char *ending)
{
    char name[64];
    snprintf(name, sizeof name, "gHotSpotVM%s%s", table, ending);
    return hotspot_word(tables->vm,
                        target_symbol(tables->vm->memory.target, tables->library, name));
}

/* Where an entry keeps each of its parts is exported too. */
static void read_table(struct tables *tables, const char *table, bool has_fields)
{
    struct hotspot *vm = tables->vm;
    uint64_t entry = exported(tables, table, "s"),
             stride = exported(tables, table, "EntryArrayStride");
    uint64_t type = exported(tables, table, "EntryTypeNameOffset");
    uint64_t field = exported(tables, "Struct", "EntryFieldNameOffset");
    uint64_t address = exported(tables, "Struct", "EntryAddressOffset");
    uint64_t value = exported(tables, table, has_fields ? "EntryOffsetOffset" : "EntrySizeOffset");
    for (int i = 0; i < MOST_ENTRIES && hotspot_word(vm, entry + type); i++, entry += stride) {
        buffer_set(&vm->name, peek_string(&vm->memory, hotspot_word(vm, entry + type)));
        if (has_fields) {
            buffer_add(&vm->name, TEXT("::"));
            buffer_add(&vm->name, peek_string(&vm->memory, hotspot_word(vm, entry + field)));
        }
        uint64_t place = has_fields ? hotspot_word(vm, entry + address) : 0;
        *map_at(&tables->values, intern_add(&tables->names, buffer_text(&vm->name))) =
            (int64_t)((place ? place : hotspot_word(vm, entry + value)) << 1 | 1);
    }
}

static uint64_t look_up(const struct tables *tables, const char *names)
{
    for (size_t size; *names; names += size + !!names[size]) {
        size = strcspn(names, " ");
        uint32_t number = intern_find(&tables->names, (struct text){names, size});
        if (number)
            return (uint64_t)map_get(&tables->values, number) >> 1;
    }
    return ABSENT;
}

static uint64_t *member_at(struct hotspot *vm, size_t index)
{
    return (uint64_t *)((char *)&vm->layout + wanted[index].member);
}

struct hotspot *hotspot_open(struct target *target)
{
    struct target_module *library = target_module_named(target, "libjvm.so");
    if (!library || target->refusal)
        return NULL;
    struct hotspot *vm = xcalloc(1, sizeof *vm);
    struct tables tables = {vm, .library = library};
    peek_afresh(&vm->memory, target);
    read_table(&tables, "Struct", true);
    read_table(&tables, "Type", false);
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        *member_at(vm, i) = look_up(&tables, wanted[i].names);
    intern_free(&tables.names);
    map_free(&tables.values);
    vm->version = (int)hotspot_int(vm, vm->layout.version);
    /* The library is in lib/server/, and the others in lib/. */
    const char *slash =
        memrchr(library->path, '/', (size_t)MAX(strrchr(library->path, '/') - library->path, 0));
    vm->name.size = 0;
    buffer_printf(&vm->name, "%.*s/*", slash ? (int)(slash - library->path) : 0, library->path);
    vm->own_files = observer_keep(target->observer, buffer_text(&vm->name));
    return vm;
}

void hotspot_close(struct hotspot *vm)
{
    if (!vm)
        return;
    buffer_free(&vm->memory.text);
    buffer_free(&vm->name);
    map_free(&vm->field_offsets);
    map_free(&vm->method_numbers);
    map_free(&vm->site_numbers);
    free(vm->threads.items);
    free(vm->frames.items);
    free(vm->methods.items);
    free(vm->lines.items);
    free(vm->sites.items);
    free(vm->inlined.items);
    free(vm);
}

/* ZGC's references must be decoded by the collector itself. */
bool hotspot_is_readable(struct hotspot *vm)
{
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (wanted[i].is_needed && *member_at(vm, i) == ABSENT)
            return false;
    return vm->version >= OLDEST_VERSION && vm->version <= NEWEST_VERSION &&
           hotspot_flag(vm, "UseZGC") < 1;
}

int hotspot_flag(struct hotspot *vm, const char *name)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t flag = hotspot_word(vm, layout->flags), count = hotspot_word(vm, layout->flag_count);
    for (uint64_t i = 0; i < count && i < MOST_ENTRIES; i++, flag += layout->flag_size)
        if (text_equal(peek_string(&vm->memory, hotspot_word(vm, flag + layout->flag_name)),
                       text_of(name)))
            return !!peek_number(&vm->memory, hotspot_word(vm, flag + layout->flag_address), 1);
    return -1;
}
