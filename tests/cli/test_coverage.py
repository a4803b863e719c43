"""What a back end cannot probe is counted, with the reason."""

import os
import unittest
from pathlib import Path

from command_case import CommandCase

NVCC = Path(os.environ["NVCC"])
CALLS = """#include <assert.h>
#include <stdio.h>
__device__ __noinline__ void say(int n) { printf("%d", n); }
extern "C" __global__ void calls(int **p, int n)
{ assert(n); say(n); free(*p); *p = (int *)malloc(n); }
extern "C" __global__ void quiet(int *p) { *p = 1; }
"""
PRODUCT = """.version 8.0
.target sm_90
.address_size 64
.visible .entry k(.param .u64 out)
{{
    .reg .b64 at;
    .reg .f32 a, m;
    ld.param.u64 at, [out];
    ld.global.f32 a, [at];
    mul{rounding}.f32 m, a, a;
    st.global.f32 [at+4], a;
    bar.sync 0;
    add.f32 a, m, a;
    bar.sync 0;
    st.global.f32 [at], a;
    ret;
}}
"""
COUNT = "__sync_fetch_and_add(&total, 1);"
TIME = "__sync_fetch_and_add(&total, bpf_get_globaltimer());"


class Coverage(CommandCase):
    @unittest.skipUnless(NVCC.exists(), "needs the CUDA toolkit")
    def test_calls_of_the_drivers_functions(self):
        """An attribute lists them in a whole program, and relocations do with -G."""
        self.write("k.cu", CALLS)
        memory = self.probe(COUNT, "memory.bpf.c", "gpu/mem/*")
        barrier = self.probe(COUNT, "barrier.bpf.c", "gpu/insn/barrier/*")
        for flags in ([], ["-G"]):
            self.call(NVCC, "-cubin", "-arch=sm_90", *flags, "k.cu")
            said = self.warpbee("splice", memory, "k.cubin", "-o", "out").stdout
            self.assertRegex(
                said, r"calls: .*\n  not covered: 4 CALL: the function is the driver's"
            )
            self.assertEqual(said.count("not covered:"), 1)
            said = self.warpbee("splice", barrier, "k.cubin", "-o", "out").stdout
            self.assertNotIn("not covered", said)

    def splice_product(self, rounding, *probes):
        self.write("k.ptx", PRODUCT.format(rounding=rounding))
        options = ["--backend=ptx", "--arch=sm_90", "--sites", "-o", "out"]
        return self.warpbee("splice", *probes, "k.ptx", *options).stdout

    def test_a_barrier_between_a_product_and_its_add_is_not_timed(self):
        for first, second in ((TIME, COUNT), (COUNT, TIME)):
            before = self.probe(first, "before.bpf.c", "gpu/insn/barrier/*")
            after = self.probe(second, "after.bpf.c", "gpu/insn/barrier.after/*")
            said = self.splice_product("", before, after)
            self.assertIn("cannot be timed between a multiply and its add", said)
            self.assertNotIn("ptx:12", said)
            self.assertIn("ptx:14", said)
            self.assertRegex((self.folder / "out").read_text(), r"bar.sync 0;\s*add.f32 a, m, a;")
        self.assertIn("ptx:12", self.splice_product(".rn", before, after))

    def test_other_probes_still_run_there(self):
        """A print is ordered by the clock, but does not show it."""
        barrier = self.probe('bpf_printk("here");', "barrier.bpf.c", "gpu/insn/barrier/*")
        said = self.splice_product("", barrier, self.probe(TIME, section="gpu/mem/*"))
        self.assertIn("ptx:11", said)
        self.assertIn("ptx:12", said)


if __name__ == "__main__":
    unittest.main()
