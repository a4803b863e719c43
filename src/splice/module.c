#include "splice/module.h"

#include "base/util.h"
#include "sass/compile.h"
#include "splice/attribute.h"
#include "splice/exit_groups.h"

/* Bits 9..11 of an opcode select the form of the operand; 0x800 is an immediate. */
enum opcode {
    FORM_IMMEDIATE = 0x800,
    OPERATION_CALL_ABSOLUTE = 0x143,
    OPERATION_CALL_RELATIVE = 0x144,
    OPERATION_BRANCH = 0x147,
    OPERATION_JUMP = 0x14a,
    OPERATION_JUMP_INDEXED = 0x14c,
    OPERATION_EXIT = SASS_OPCODE_EXIT - FORM_IMMEDIATE,
    OPERATION_SET_MAX_REGISTERS = 0x1c8,
};

#define BRANCH_DISTANCE_LOW SASS_FIELD(16, 8)
#define BRANCH_DISTANCE_HIGH SASS_FIELD(34, 48)
#define NEW_REGISTER_COUNT SASS_FIELD(32, 10)
#define HAS_UNIFORM_OPERAND SASS_FIELD(91, 1)

enum { WORD_BYTES = sizeof(struct sass_word), RELOCATION_DIRECT_CALL = 75 };

static const char loops_to_start[] = "it branches back to its first instruction";

/* The function in a section, or NULL. */
static struct function *function_in(const struct module *module, uint64_t section)
{
    bool is_code = section < module->cubin->section_count && module->functions[section].is_code;

    return is_code ? &module->functions[section] : NULL;
}

static struct sass_word word_at(const uint8_t *code, size_t index)
{
    struct sass_word word;

    memcpy(&word, code + index * sizeof word, sizeof word);
    return word;
}

/* The distance is 56 bits wide and counts 4-byte units from the next instruction. */
static bool targets_start(struct sass_word word, size_t index)
{
    uint64_t distance =
        sass_get(word, BRANCH_DISTANCE_HIGH) << 8 | sass_get(word, BRANCH_DISTANCE_LOW);

    return (distance + (index + 1) * (WORD_BYTES / 4)) << 8 == 0;
}

static void read_instruction(struct function *function, struct sass_word word, size_t index)
{
    unsigned opcode = sass_get(word, SASS_OPCODE), operation = sass_get(word, SASS_OPERATION);
    bool direct = opcode == (FORM_IMMEDIATE | operation) && !sass_get(word, HAS_UNIFORM_OPERAND);

    switch (operation) {
    case OPERATION_EXIT:
        function->has_exit = true;
        break;
    case OPERATION_SET_MAX_REGISTERS:
        function->exit_registers =
            min_u64(function->exit_registers, sass_get(word, NEW_REGISTER_COUNT));
        break;
    case OPERATION_BRANCH:
        if (targets_start(word, index))
            function->entry_problem = loops_to_start;
        break;
    case OPERATION_CALL_RELATIVE:
        if (direct && targets_start(word, index))
            function->entry_problem = loops_to_start;
        /* fall through */
    case OPERATION_CALL_ABSOLUTE:
    case OPERATION_JUMP:
    case OPERATION_JUMP_INDEXED:
        function->calls_through_pointer |= !direct;
        break;
    default:
        break;
    }
}

/* Hashes a word at a time: bytewise, the hash would cost more than all the rest of splicing. */
static void read_code(struct function *function, const uint8_t *code, size_t size)
{
    uint64_t hash = HASH_SEED;

    function->is_code = true;
    function->register_limit = function->exit_registers = SASS_MAX_REGISTER_BUDGET;
    if (size == 0 || size % WORD_BYTES)
        function->problem = "its code is not a whole number of instructions";
    for (size_t i = 0; i < size / WORD_BYTES; i++) {
        struct sass_word word = word_at(code, i);

        hash = (hash ^ word.low) * UINT64_C(0x9e3779b97f4a7c15) + word.high;
        hash ^= hash >> 32;
        read_instruction(function, word, i);
    }
    function->code_hash = hash;
}

static void read_symbols(struct module *module)
{
    const struct cubin *cubin = module->cubin;

    for (uint32_t i = 1; i < cubin->symbol_count; i++) {
        Elf64_Sym symbol = cubin_symbol(cubin, i);
        struct function *function = function_in(module, symbol.st_shndx);

        if (function && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && !symbol.st_value)
            function->symbol = i;
        if (symbol.st_shndx == SHN_UNDEF) {
            const char *name = cubin_symbol_name(cubin, i);

            module->launches_from_device |=
                strstr(name, "LaunchDevice") || strstr(name, "GraphLaunch");
        } else if (function && cubin_symbol_is_kernel(cubin, i)) {
            if (++function->kernel_count > 1 || symbol.st_value)
                function->problem = "it shares its section with other code";
        }
    }
}

/* Attributes of the whole module that give a number for a symbol. */
static void read_module_attribute(struct module *module, uint32_t section,
                                  const struct attribute *attribute)
{
    if (attribute->size != 8 || load_u32(attribute->data) >= module->cubin->symbol_count)
        return;

    Elf64_Sym symbol = cubin_symbol(module->cubin, load_u32(attribute->data));
    struct function *function = function_in(module, symbol.st_shndx);
    struct recorded number = {load_u32(attribute->data + 4), section, attribute->end - 4};

    if (!function || symbol.st_value)
        return;
    if (attribute->id == ATTRIBUTE_REGISTERS)
        function->registers = number;
    else if (attribute->id == ATTRIBUTE_FRAME_SIZE)
        function->frame_bytes = number;
    else if (attribute->id == ATTRIBUTE_STACK_SIZE)
        function->stack_bytes = number;
}

/* Steps through the targets of all the tables in an attribute. Start with a zeroed cursor. */
struct jump_cursor {
    size_t at;
    uint32_t left, target;
};

static bool next_jump_target(const struct attribute *attribute, struct jump_cursor *cursor)
{
    for (; !cursor->left && cursor->at + 12 <= attribute->size; cursor->at += 12)
        cursor->left = load_u32(attribute->data + cursor->at + 8);
    if (!cursor->left || cursor->at + 4 > attribute->size)
        return false;
    cursor->target = load_u32(attribute->data + cursor->at);
    cursor->at += 4;
    cursor->left--;
    return true;
}

static bool jump_table_targets_start(const struct attribute *attribute)
{
    for (struct jump_cursor cursor = {0}; next_jump_target(attribute, &cursor);) {
        if (cursor.target == 0)
            return true;
    }
    return false;
}

bool module_jump_targets(const struct module *module, uint32_t section, offset_list *out)
{
    Elf64_Shdr records = cubin_section(module->cubin, module->functions[section].attributes);
    struct attribute attribute = {0};

    out->count = 0;
    while (attribute_next(module->cubin->data + records.sh_offset, records.sh_size, &attribute)) {
        if (attribute.id != ATTRIBUTE_INDIRECT_BRANCHES)
            continue;
        for (struct jump_cursor cursor = {0}; next_jump_target(&attribute, &cursor);) {
            if (!vec_push(out, cursor.target))
                return false;
        }
    }
    return true;
}

static int read_attributes(struct module *module, uint32_t index, struct error *error)
{
    Elf64_Shdr section = cubin_section(module->cubin, index);
    struct function *function = function_in(module, section.sh_info);
    struct attribute attribute = {0};

    if (function)
        function->attributes = index;
    while (attribute_next(module->cubin->data + section.sh_offset, section.sh_size, &attribute)) {
        if (!function)
            read_module_attribute(module, index, &attribute);
        else if (attribute.id == ATTRIBUTE_MAX_REGISTERS)
            function->register_limit = attribute.value;
        else if (attribute.id == ATTRIBUTE_DRIVER_CALLS)
            function->driver_calls += attribute.size / sizeof(uint32_t);
        else if (attribute.id == ATTRIBUTE_INDIRECT_BRANCHES &&
                 jump_table_targets_start(&attribute))
            function->entry_problem = loops_to_start;
    }
    if (attribute.end != section.sh_size)
        return error_set(error, EINVAL, "the cubin's attributes in section %u are damaged", index);
    return 0;
}

static void check_relocated_word(struct function *function, const uint8_t *code, size_t index)
{
    if (index == 0)
        function->entry_problem = "its first instruction has a relocation";
    if (sass_get(word_at(code, index), SASS_OPCODE) == SASS_OPCODE_EXIT)
        function->exit_problem = "one of its EXIT instructions has a relocation";
}

/* In code, any mention of a device function counts as a call to it. */
static int read_relocations(struct module *module, const Elf64_Shdr *section, call_list *calls,
                            struct error *error)
{
    const struct cubin *cubin = module->cubin;
    struct function *function = function_in(module, section->sh_info);
    size_t step = section->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);

    if (section->sh_info >= cubin->section_count)
        return 0;

    Elf64_Shdr patched = cubin_section(cubin, section->sh_info);

    if (!function && !(patched.sh_flags & SHF_ALLOC))
        return 0;
    for (size_t at = 0; at + step <= section->sh_size; at += step) {
        Elf64_Rel relocation;

        memcpy(&relocation, cubin->data + section->sh_offset + at, sizeof relocation);
        if ((function && relocation.r_offset / WORD_BYTES >= patched.sh_size / WORD_BYTES) ||
            ELF64_R_SYM(relocation.r_info) >= cubin->symbol_count)
            return error_set(error, EINVAL, "the cubin's relocations are damaged");

        uint32_t target = cubin_symbol(cubin, ELF64_R_SYM(relocation.r_info)).st_shndx;
        struct function *callee = function_in(module, target);
        bool is_call = ELF64_R_TYPE(relocation.r_info) == RELOCATION_DIRECT_CALL;

        if (callee && !is_call)
            callee->address_taken = true;
        if (!function)
            continue;
        function->driver_calls += is_call && target == SHN_UNDEF;
        check_relocated_word(function, cubin->data + patched.sh_offset,
                             relocation.r_offset / WORD_BYTES);
        if (!vec_push(&function->relocated, relocation.r_offset / WORD_BYTES))
            return error_no_memory(error);
        if (callee && callee != function && !callee->kernel_count &&
            !vec_push(calls, (struct call){section->sh_info, target}))
            return error_no_memory(error);
    }
    return 0;
}

/* A device function hardly ever gives up registers, so it is assumed that any kernel calls it. */
static void share_exit_registers(struct module *module)
{
    struct function *end = module->functions + module->cubin->section_count;
    uint32_t fewest = SASS_MAX_REGISTER_BUDGET;

    for (const struct function *function = module->functions; function < end; function++) {
        if (function->is_code && !function->kernel_count)
            fewest = min_u64(fewest, function->exit_registers);
    }
    for (struct function *function = module->functions; function < end; function++)
        function->exit_registers = min_u64(fewest, function->exit_registers);
}

static int compare_callers(const void *left, const void *right)
{
    return (int)((const struct call *)left)->caller - (int)((const struct call *)right)->caller;
}

int module_read(const struct cubin *cubin, struct module *out, struct error *error)
{
    int status = 0;

    *out =
        (struct module){cubin, .functions = calloc(cubin->section_count, sizeof *out->functions)};
    if (!out->functions)
        return error_no_memory(error);
    for (uint32_t i = 1; i < cubin->section_count; i++) {
        Elf64_Shdr section = cubin_section(cubin, i);

        if ((section.sh_flags & SHF_EXECINSTR) && section.sh_type == SHT_PROGBITS)
            read_code(&out->functions[i], cubin->data + section.sh_offset, section.sh_size);
    }
    read_symbols(out);
    share_exit_registers(out);
    for (uint32_t i = 1; !status && i < cubin->section_count; i++) {
        Elf64_Shdr section = cubin_section(cubin, i);

        if (section.sh_type == CUBIN_SECTION_ATTRIBUTES)
            status = read_attributes(out, i, error);
        else if (section.sh_type == SHT_RELA || section.sh_type == SHT_REL)
            status = read_relocations(out, &section, &out->calls, error);
    }
    if (!status)
        status = exit_groups_find(out, &out->calls, error);
    if (out->calls.count)
        qsort(out->calls.items, out->calls.count, sizeof *out->calls.items, compare_callers);
    return status;
}

void module_free(struct module *module)
{
    for (uint32_t i = 0; module->functions && i < module->cubin->section_count; i++)
        vec_free(&module->functions[i].relocated);
    vec_free(&module->calls);
    free(module->functions);
    module->functions = NULL;
}

uint32_t module_kernel_args(const struct module *module, uint32_t section,
                            struct kernel_arg args[MAX_KERNEL_ARGS])
{
    Elf64_Shdr records = cubin_section(module->cubin, module->functions[section].attributes);
    struct attribute attribute = {0};
    uint32_t count = 0, base = CONSTANT_BANK_BYTES;

    memset(args, 0, MAX_KERNEL_ARGS * sizeof *args);
    while (attribute_next(module->cubin->data + records.sh_offset, records.sh_size, &attribute)) {
        const uint8_t *data = attribute.data;
        bool large = attribute.id == ATTRIBUTE_LARGE_PARAMETER;

        if (attribute.id == ATTRIBUTE_PARAMETER_BANK && attribute.size == 8)
            base = load_u16(data + 4);
        if ((large || attribute.id == ATTRIBUTE_PARAMETER) && attribute.size == 12 &&
            load_u16(data + 4) < MAX_KERNEL_ARGS) {
            uint32_t ordinal = load_u16(data + 4);

            args[ordinal].offset = load_u16(data + 6);
            args[ordinal].size = large ? load_u16(data + 8) : load_u32(data + 8) >> 18;
            count = max_u64(count, ordinal + 1);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        args[i].offset += base;
        if (!range_fits(args[i].offset, args[i].size, CONSTANT_BANK_BYTES))
            return i;
    }
    return count;
}
