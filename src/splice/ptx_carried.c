/* The PTX in a cubin. ptxas keeps a NUL for each line's end, and leaves out the lines that are
 * comments or debug information. Linked cubins have a section for each input, under other names. */
#include <stdlib.h>

#include "ptx/header.h"
#include "splice/ptx_splice.h"

int cubin_carried_ptx(const struct cubin *cubin, struct bytes *out, struct error *error)
{
    uint32_t index = cubin_find_section(cubin, ".nv_debug_ptx_txt");
    Elf64_Shdr section = index ? cubin_section(cubin, index) : (Elf64_Shdr){0};
    struct ptx_header header;

    *out = (struct bytes){0};
    if (!index || !cubin_section_has_bytes(&section))
        return error_set(error, ENOENT, "the cubin carries no PTX");

    char *text = malloc(section.sh_size + 1);

    if (!text)
        return error_no_memory(error);
    for (size_t i = 0; i < section.sh_size; i++) {
        char byte = (char)cubin->data[section.sh_offset + i];

        text[i] = byte ? byte : '\n';
    }
    text[section.sh_size] = 0;
    if (!ptx_read_header(text, section.sh_size, &header)) {
        free(text);
        return error_set(error, ENOENT, "the cubin's copy of its PTX cannot be read");
    }
    *out = (struct bytes){(uint8_t *)text, section.sh_size};
    return 0;
}
