#include "sass/insn.h"

/* Opcodes are those of the forms without an immediate or a uniform register. */
const struct sass_op_info sass_ops[SASS_OP_COUNT] = {
    [SASS_MOV] = {"MOV", 0x202, PIPE_ALU, 1},
    [SASS_IADD3] = {"IADD3", 0x210, PIPE_ALU, 1},
    [SASS_IMAD] = {"IMAD", 0x224, PIPE_MULTIPLY, 1},
    [SASS_IMAD_WIDE] = {"IMAD.WIDE", 0x225, PIPE_MULTIPLY, 1},
    [SASS_IMAD_HI] = {"IMAD.HI", 0x227, PIPE_MULTIPLY, 1},
    [SASS_LOP3] = {"LOP3", 0x212, PIPE_ALU, 1},
    [SASS_SHF] = {"SHF", 0x219, PIPE_ALU, 1},
    [SASS_PRMT] = {"PRMT", 0x216, PIPE_ALU, 1},
    [SASS_SEL] = {"SEL", 0x207, PIPE_ALU, 1},
    [SASS_ISETP] = {"ISETP", 0x20c, PIPE_ALU, 1},
    [SASS_PLOP3] = {"PLOP3", 0x81c, PIPE_ALU, 1},
    [SASS_P2R] = {"P2R", 0x203, PIPE_ALU, 2},
    [SASS_R2P] = {"R2P", 0x204, PIPE_ALU, 2},
    [SASS_POPC] = {"POPC", 0x309, PIPE_QUEUED, 1},
    [SASS_FLO] = {"FLO", 0x300, PIPE_QUEUED, 1},
    [SASS_S2R] = {"S2R", 0x919, PIPE_QUEUED, 1},
    [SASS_CS2R] = {"CS2R", 0x805, PIPE_CLOCK, 2},
    [SASS_LDC] = {"LDC", 0xb82, PIPE_QUEUED, 1},
    [SASS_VOTE] = {"VOTE", 0x806, PIPE_ALU, 1},
    [SASS_MATCH] = {"MATCH", 0x3a1, PIPE_QUEUED, 1},
    [SASS_SHFL] = {"SHFL", 0x589, PIPE_QUEUED, 1},
    [SASS_QSPC] = {"QSPC", 0x3aa, PIPE_QUEUED, 1},
    [SASS_LDG] = {"LDG", 0x381, PIPE_MEMORY, 1},
    [SASS_STG] = {"STG", 0x386, PIPE_MEMORY, 1},
    [SASS_REDG] = {"REDG", 0x98e, PIPE_MEMORY, 1},
    [SASS_ATOMG] = {"ATOMG", 0x3a8, PIPE_MEMORY, 1},
    [SASS_ATOMG_CAS] = {"ATOMG.CAS", 0x3a9, PIPE_MEMORY, 1},
    [SASS_LDL] = {"LDL", 0x983, PIPE_MEMORY, 1},
    [SASS_STL] = {"STL", 0x387, PIPE_MEMORY, 1},
    [SASS_LDS] = {"LDS", 0x984, PIPE_MEMORY, 1},
    [SASS_STS] = {"STS", 0x388, PIPE_MEMORY, 1},
    [SASS_MEMBAR] = {"MEMBAR", 0x992, PIPE_CONTROL, 6},
    [SASS_ERRBAR] = {"ERRBAR", 0x9ab, PIPE_CONTROL, 0}, /* 0 waits for the pipes to empty */
    [SASS_CGAERRBAR] = {"CGAERRBAR", 0x5ab, PIPE_CONTROL, 6},
    [SASS_CCTL] = {"CCTL", 0x98f, PIPE_CONTROL, 11},
    [SASS_NOP] = {"NOP", 0x918, PIPE_CONTROL, 1},
    [SASS_BRA] = {"BRA", 0x947, PIPE_CONTROL, 5},
    [SASS_CALL] = {"CALL", 0x944, PIPE_CONTROL, 5},
    [SASS_RET] = {"RET", 0x950, PIPE_CONTROL, 5},
    [SASS_EXIT] = {"EXIT", 0x94d, PIPE_CONTROL, 5},
    [SASS_LABEL] = {"LABEL", 0, PIPE_CONTROL, 0},
};

void sass_emit(struct sass_code *code, struct sass_insn insn)
{
    code->out_of_memory |= !vec_push(&code->insns, insn);
}

struct sass_operand sass_new_virtual(struct sass_code *code, unsigned width)
{
    uint32_t number = code->widths.count;

    code->out_of_memory |= !vec_push(&code->widths, width);
    return (struct sass_operand){
        .kind = OPERAND_VIRTUAL, .number = number, .pair = width == 2, .quad = width == 4};
}

void sass_code_free(struct sass_code *code)
{
    vec_free(&code->insns);
    vec_free(&code->widths);
}
