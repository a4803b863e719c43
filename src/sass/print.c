/* A listing for those who work on the back end. nvdisasm shows the finished code better. */
#include "sass/insn.h"

static void print_operand(struct sass_operand operand, FILE *out)
{
    fputs(operand.negate ? " -" : " ", out);
    if (operand.kind == OPERAND_ZERO)
        fputs("RZ", out);
    else if (operand.kind == OPERAND_IMMEDIATE)
        fprintf(out, "0x%x", operand.number);
    else if (operand.kind == OPERAND_UNIFORM)
        fprintf(out, "UR%u", operand.number);
    else
        fprintf(out, "%c%u", operand.kind == OPERAND_VIRTUAL ? 'v' : 'R', operand.number);
    if (sass_width(operand) > 1)
        fprintf(out, ".%u", 32 * sass_width(operand));
    else if (operand.part)
        fprintf(out, "[%u]", operand.part);
}

static void print_predicate(const char *role, struct sass_predicate predicate, FILE *out)
{
    if (predicate.named)
        fprintf(out, " %s%sP%u", role, predicate.negate ? "!" : "", predicate.number);
}

void sass_code_print(const struct sass_code *code, const char *title, FILE *out)
{
    fprintf(out, "; machine code after %s\n", title);
    vec_for_each (insn, &code->insns) {
        if (insn->op == SASS_LABEL) {
            fprintf(out, "L%d:\n", insn->offset);
            continue;
        }
        fputs("   ", out);
        print_predicate("@", insn->guard, out);
        fprintf(out, " %s%s", sass_ops[insn->op].name, insn->extended ? ".X" : "");
        print_operand(insn->dst, out);
        for (unsigned i = 0; i < 3; i++)
            print_operand(insn->src[i], out);
        print_predicate("out=", insn->predicate_out, out);
        print_predicate("in=", insn->predicate_in, out);
        print_predicate("low=", insn->low_compare, out);
        if (insn->mode)
            fprintf(out, " mode=0x%x", insn->mode);
        if (insn->scope)
            fputs(insn->scope == SCOPE_SYSTEM ? " system" : " cached", out);
        if (insn->offset || insn->op == SASS_BRA)
            fprintf(out, " offset=%d", insn->offset);
        if (insn->control.stall)
            fprintf(out, " ; stall %u, write %u, read %u, wait 0x%x", insn->control.stall,
                    insn->control.write_barrier, insn->control.read_barrier,
                    insn->control.wait_mask);
        fputc('\n', out);
    }
}
