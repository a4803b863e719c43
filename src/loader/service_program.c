/* BPF_PROG_LOAD. */
#include <bpf/btf.h>

#include "base/util.h"
#include "loader/service_parts.h"
#include "loader/slots.h"

enum { MAX_PROGRAM_SLOTS = 1000000, LICENSE_BYTES = 128 }; /* as in Linux */

static int name_maps_by_index(const struct bpf_service *service, struct ebpf_slot *slots,
                              uint32_t count, struct error *error)
{
    for (struct ebpf_slot *slot = slots; slot < slots + count; slot++) {
        if (slot_loads_map_index(slot))
            return error_set(error, ENOTSUP, "arrays of map descriptors are not supported");
        if (slot_is_failed_relocation(slot))
            return error_set(error, ENOTSUP,
                             "it uses a relocatable (CO-RE) type, and a GPU has no Linux types");
        if (!slot_loads_map_fd(slot))
            continue;
        const struct served_map *map = bpf_service_map(service, slot->imm);

        if (!map)
            return error_set(error, EBADF, "instruction %td names no map", slot - slots);
        slot->src = slot->src == BPF_PSEUDO_MAP_FD ? BPF_PSEUDO_MAP_IDX : BPF_PSEUDO_MAP_IDX_VALUE;
        slot->imm = map->index;
    }
    return 0;
}

/* Line info only improves messages, so what is unusable is left out. So is line 0, which compilers
 * give to code that they merged: the line before it is the better guess. */
static int copy_lines(struct bpf_service *service, const union bpf_attr *attr,
                      const struct btf *btf, struct ebpf_program *program, struct error *error)
{
    const uint8_t *records = user_pointer(attr->line_info);
    uint32_t count = min_u64(attr->line_info_cnt, program->slot_count);
    struct bpf_line_info record;

    if (!btf || !records || !count || attr->line_info_rec_size < sizeof record)
        return 0;
    struct ebpf_line *lines = arena_alloc(&service->arena, count, sizeof *lines);

    if (!lines)
        return error_no_memory(error);
    program->lines = lines;
    for (size_t i = 0; i < count; i++) {
        memcpy(&record, records + i * attr->line_info_rec_size, sizeof record);
        struct ebpf_line line = {
            .pc = record.insn_off,
            .line = BPF_LINE_INFO_LINE_NUM(record.line_col),
            .column = BPF_LINE_INFO_LINE_COL(record.line_col),
            .file = btf__str_by_offset(btf, record.file_name_off),
            .text = btf__str_by_offset(btf, record.line_off),
        };

        if (line.line && line.file && line.text && line.pc < program->slot_count &&
            (!program->line_count || line.pc > lines[program->line_count - 1].pc))
            lines[program->line_count++] = line;
    }
    return 0;
}

/* The attributes hold only the first 15 characters. */
static const char *name_program(struct bpf_service *service, const union bpf_attr *attr,
                                const struct btf *btf)
{
    struct bpf_func_info first = {0};

    if (attr->func_info && attr->func_info_cnt && attr->func_info_rec_size >= sizeof first)
        memcpy(&first, user_pointer(attr->func_info), sizeof first);
    const struct btf_type *type = btf && first.type_id ? btf__type_by_id(btf, first.type_id) : NULL;
    const char *name = type ? btf__name_by_offset(btf, type->name_off) : NULL;

    return name ? name
                : arena_printf(&service->arena, "%.*s", (int)BPF_OBJ_NAME_LEN, attr->prog_name);
}

int service_load_program(struct bpf_service *service, const union bpf_attr *attr,
                         struct error *error)
{
    if (!attr->insns || !attr->insn_cnt || attr->insn_cnt > MAX_PROGRAM_SLOTS)
        return error_set(error, E2BIG, "a program has %u instructions; it may have 1 to %d",
                         attr->insn_cnt, MAX_PROGRAM_SLOTS);
    const struct btf *btf = service_find_btf(service, (int)attr->prog_btf_fd);
    const char *license = attr->license ? user_pointer(attr->license) : "";
    struct ebpf_slot *slots =
        arena_copy(&service->arena, user_pointer(attr->insns), attr->insn_cnt * sizeof *slots);
    struct served_program draft = {
        .id = ++service->program_count,
        .name = name_program(service, attr, btf),
        .code = {.slots = slots, .slot_count = attr->insn_cnt},
        .btf = btf,
        .type = attr->prog_type,
        .flags = attr->prog_flags,
        .expected_attach_type = attr->expected_attach_type,
        .attach_btf_id = attr->attach_btf_id,
        .license = arena_printf(&service->arena, "%.*s", LICENSE_BYTES, license),
    };
    struct served_program *program = arena_copy(&service->arena, &draft, sizeof draft);

    if (!slots || !draft.name || !draft.license || !program)
        return error_no_memory(error);
    int status = name_maps_by_index(service, slots, attr->insn_cnt, error);

    if (!status)
        status = copy_lines(service, attr, btf, &program->code, error);
    return status ? status : service_add(service, (struct resource){.program = program}, error);
}
