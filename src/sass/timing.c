#include "sass/timing.h"

enum {
    ALU_TO_ALU = 4,
    ARITHMETIC_TO_ANY = 6,
    PREDICATE_TO_DISPATCH = 13,
    CLOCK_TO_ANY = 15,
};

static void add_read(struct footprint *footprint, unsigned resource, bool at_dispatch)
{
    footprint->reads[footprint->read_count].resource = resource;
    footprint->reads[footprint->read_count++].at_dispatch = at_dispatch;
}

static void read_predicate(struct footprint *footprint, struct sass_predicate predicate,
                           bool at_dispatch)
{
    if (predicate.named)
        add_read(footprint, FIRST_PREDICATE_RESOURCE + predicate.number, at_dispatch);
}

static unsigned registers_in(struct sass_operand operand)
{
    return operand.kind == OPERAND_REGISTER ? sass_width(operand) : 0;
}

struct footprint sass_footprint(const struct sass_insn *insn)
{
    struct footprint footprint = {.pipe = sass_ops[insn->op].pipe};

    for (unsigned i = 0; i < 3; i++)
        for (unsigned part = 0; part < registers_in(insn->src[i]); part++)
            add_read(&footprint, insn->src[i].number + part, false);
    read_predicate(&footprint, insn->guard, true);
    read_predicate(&footprint, insn->predicate_in, insn->op == SASS_VOTE);
    read_predicate(&footprint, insn->low_compare, false);
    for (unsigned part = 0; part < registers_in(insn->dst); part++)
        footprint.writes[footprint.write_count++] = insn->dst.number + part;
    if (insn->predicate_out.named)
        footprint.writes[footprint.write_count++] =
            FIRST_PREDICATE_RESOURCE + insn->predicate_out.number;
    return footprint;
}

unsigned sass_settle_delay(enum sass_pipe writer, unsigned resource)
{
    if (resource >= FIRST_PREDICATE_RESOURCE)
        return PREDICATE_TO_DISPATCH;
    return writer == PIPE_CLOCK ? CLOCK_TO_ANY : ARITHMETIC_TO_ANY;
}

unsigned sass_read_delay(enum sass_pipe writer, const struct footprint *reader, unsigned index)
{
    if (writer == PIPE_ALU && reader->pipe == PIPE_ALU && !reader->reads[index].at_dispatch)
        return ALU_TO_ALU;
    return sass_settle_delay(writer, reader->reads[index].resource);
}
