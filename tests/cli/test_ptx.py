"""ptxas takes what the PTX back end writes, for every architecture."""

import os
import re
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from command_case import CommandCase

NVCC = Path(os.environ["NVCC"])
GPU_TESTS = Path(__file__).resolve().parents[1] / "gpu"
ARCHITECTURES = (75, 80, 86, 89, 90, 100, 120)
PROBES = [
    GPU_TESTS / f"{name}.bpf.c"
    for name in (
        "probes/accesses",
        "probes/arguments",
        "probes/end_odd",
        "probes/registers",
        "arrays/probes/host_array",
        "arrays/probes/per_thread",
        "events/probes/exit_event",
        "hash/probes/hash_handover",
    )
]
KERNEL = """.version {version}
.target sm_{target}
.address_size 64
.visible .entry k(.param .u64 out, .param .u8 flag)
{{
    .reg .b64 at;
    ld.param.u64 at, [out];
    st.u32 [at], 1;
    ret;
}}
"""
INSTRUCTIONS = """activemask vote.sync.ballot vote.sync.any shfl.sync bar.warp.sync atom red
    ld.global.ca ld.param exit %smid %warpid %globaltimer"""


@unittest.skipUnless(NVCC.exists(), "needs the CUDA toolkit")
class Assembly(CommandCase):
    def splice(self, version, target):
        self.write("k.ptx", KERNEL.format(version=version, target=target))
        options = ["--destructive", "--backend=ptx", "--arch=sm_120", "-o", "probed.ptx"]
        result = self.warpbee("splice", *PROBES, "k.ptx", *options)
        self.assertEqual(result.stdout, "probed k: through PTX; 1 site\n")
        return (self.folder / "probed.ptx").read_text()

    def assemble(self, arch):
        ptxas = NVCC.resolve().with_name("ptxas")
        self.call(ptxas, "-Werror", f"-arch=sm_{arch}", "probed.ptx", "-o", f"{arch}.cubin")

    def test_every_architecture(self):
        text = self.splice("6.3", 75)
        for word in (*INSTRUCTIONS.split(), "match.any.sync", "fence.", ".relaxed.sys"):
            self.assertIn(word, text)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(self.assemble, ARCHITECTURES))

    def test_an_old_target_is_kept(self):
        """A newer one would change how the kernel's own warps are scheduled."""
        text = self.splice("5.0", 52)
        self.assertEqual(re.findall(r"\.(?:version|target) (\S+)", text), ["6.2", "sm_52"])
        self.assemble(90)


if __name__ == "__main__":
    unittest.main()
