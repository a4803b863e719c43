#include "random/generator.h"

void emit_frame_address(struct generator *generator, unsigned reg, int offset)
{
    emit(generator, "mov r%u, r10", reg);
    emit(generator, "add r%u, %d", reg, offset);
}

static void store_key(struct generator *generator, unsigned reg)
{
    emit(generator, "stxw [r10%+d], r%u", SLOT_KEY, reg);
    generator->taken &= ~(1 << reg);
}

void emit_table_key(struct generator *generator)
{
    unsigned mask = one_in(generator, 4) ? 2 * TABLE_ENTRIES - 1 : below(generator, TABLE_ENTRIES);

    store_key(generator, register_take_masked(generator, mask));
}

void emit_per_thread_key(struct generator *generator)
{
    store_key(generator, register_take_masked(generator, 3));
}

void emit_thread_key(struct generator *generator)
{
    unsigned key = register_take(generator);

    emit(generator, "ldxdw r%u, [r10%+d]", key, SLOT_THREAD);
    if (one_in(generator, 4)) { /* past the end in some lanes */
        unsigned excess = register_take_masked(generator, 1);

        emit(generator, "lsh r%u, %u", excess, 16 + below(generator, 16));
        emit(generator, "or r%u, r%u", key, excess);
        generator->taken &= ~(1 << excess);
    }
    store_key(generator, key);
}

static void call_lookup(struct generator *generator)
{
    emit_frame_address(generator, 2, SLOT_KEY);
    emit(generator, "call %d", HELPER_MAP_LOOKUP);
    registers_after_call(generator);
    if (generator->skip == NO_LABEL)
        generator->skip = label_new(generator);
    emit(generator, "jeq r0, 0, L%u", generator->skip);
}

void emit_lookup(struct generator *generator, enum generated_map map)
{
    emit(generator, "ldmap r1, %d", map);
    call_lookup(generator);
}

void emit_either_map(struct generator *generator, enum generated_map map, enum generated_map other)
{
    emit(generator, "ldmap r1, %d", map);
    if (sometimes(generator, WITH_MIXED_POINTERS, 2)) {
        unsigned chosen = label_new(generator);

        generator->taken |= 1 << 1;
        emit_branch(generator, chosen, false);
        emit(generator, "ldmap r1, %d", other);
        label_place(generator, chosen);
    }
}

void emit_lookup_in_either(struct generator *generator, enum generated_map map,
                           enum generated_map other)
{
    emit_either_map(generator, map, other);
    call_lookup(generator);
}

static void emit_read_only_window(struct generator *generator)
{
    if (one_in(generator, 2)) {
        emit(generator, "ldmapval r0, %d, %u", FROZEN_MAP,
             8 * below(generator, (SCRATCH_BYTES - WINDOW_BYTES) / 8 + 1));
    } else {
        emit_table_key(generator);
        emit_lookup(generator, INPUT_MAP);
    }
}

static void emit_single_window(struct generator *generator, unsigned needs)
{
    unsigned choice = below(generator, needs & NEEDS_WRITES ? 6 : 8);

    if (choice < 2) {
        emit_frame_address(generator, 0, data_offset(generator, WINDOW_BYTES, 8));
    } else if (choice == 2) {
        emit(generator, "ldxdw r0, [r10%+d]", SLOT_WINDOW);
    } else if (choice == 3 || (choice < 6 && needs & NEEDS_ALIGNMENT)) {
        emit(generator, "ldxdw r0, [r10%+d]", SLOT_PRIVATE);
        emit(generator, "add r0, %u", 8 * below(generator, (SCRATCH_BYTES - WINDOW_BYTES) / 8 + 1));
    } else if (choice < 6 && one_in(generator, 3)) {
        emit_per_thread_key(generator);
        emit_lookup(generator, THREAD_MAP);
    } else if (choice < 6) {
        emit_thread_key(generator);
        emit_lookup_in_either(generator, choice == 4 ? PRIVATE_MAP : PACKED_MAP, PACKED_MAP);
    } else {
        emit_read_only_window(generator);
    }
}

void emit_window(struct generator *generator, unsigned needs)
{
    generator->taken |= 1 << 0;
    if (!sometimes(generator, WITH_MIXED_POINTERS, 3)) {
        emit_single_window(generator, needs);
        return;
    }
    unsigned other = label_new(generator), end = label_new(generator);

    emit_branch(generator, other, false);
    emit_single_window(generator, needs);
    emit(generator, "ja L%u", end);
    label_place(generator, other);
    emit_single_window(generator, needs);
    label_place(generator, end);
}

unsigned pointer_take(struct generator *generator, unsigned mask)
{
    bool varies = mask && sometimes(generator, WITH_VARIABLE_OFFSETS, 2);
    unsigned pointer = varies ? register_take_masked(generator, mask) : register_take(generator);

    if (!varies) {
        emit(generator, "mov r%u, r0", pointer);
    } else if (one_in(generator, 3)) {
        emit(generator, "add r%u, r0", pointer);
    } else {
        emit(generator, "add r0, r%u", pointer);
        emit(generator, "mov r%u, r0", pointer);
    }
    return pointer;
}
