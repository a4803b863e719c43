"""`warpbee merge` on runs that number their kernels and sites differently."""

import unittest

from cluster_case import ClusterCase

STEPS = ["add_one:32 add_two:64", "add_two:16 add_three:5 add_one:48"]
SCRIPT_KEYS = ["kernel", "site", "line", "kernel, line", "line, kernel", "kernel, site"]
SCRIPT_KEYS += ["kernel, line, space", "kernel, site, line"]
C_KEYS = {
    "wbee_kernel_id kernel;": "kernel",
    "struct { wbee_kernel_id kernel; } inner;": "inner.kernel",
    "wbee_kernel_id kernels[1];": "kernels[0]",
    "__u32 low : 1; wbee_kernel_id kernel : 5; __u32 rest : 26;": "kernel",
}
COUNT = """struct key key = {{}}; key.{member} = bpf_get_kernel_id();
    __u64 *count = {lookup}(&threads, &key); if (count) __sync_fetch_and_add(count, 1);"""
C_MAPS = {
    "WBEE_MAP(threads, BPF_MAP_TYPE_GPU_ARRAY_MAP, struct key, __u64, 64);": "bpf_map_lookup_elem",
    "WBEE_HASH(threads, struct key, __u64, 8);": "wbee_lookup_or_zero",
}


class Ids(ClusterCase):
    def assert_merge_is_one_trace(self, *probes: str) -> None:
        together, _ = self.job("; ".join(f"rank {steps}" for steps in STEPS), *probes)
        files = [self.trace_rank(n, steps, *probes, size=2) for n, steps in enumerate(STEPS)]
        for order in (files, files[::-1]):
            merged = self.merge(*order)
            self.assertEqual(merged["notes"], [])
            for name, table in together["tables"].items():
                self.assertTrue(table["rows"])
                self.assertCountEqual(merged["tables"][name]["rows"], table["rows"], name)

    def test_each_key_of_a_script(self) -> None:
        for keys in SCRIPT_KEYS:
            with self.subTest(keys):
                body = f"@sum[{keys}] = sum(size); @hist[{keys}] = hist(threads);"
                self.assert_merge_is_one_trace("-e", f"mem {{ {body} }}")

    def test_an_id_within_a_struct(self) -> None:
        for members, member in C_KEYS.items():
            for declaration, lookup in C_MAPS.items():
                with self.subTest(members=members, map=declaration):
                    declarations = f"struct key {{ {members} }}; {declaration}"
                    body = COUNT.format(member=member, lookup=lookup)
                    self.assert_merge_is_one_trace(self.probe(body, declarations=declarations))

    def test_an_id_that_outgrows_its_bit_field(self) -> None:
        declarations = "struct { wbee_kernel_id kernel : 1; __u32 rest : 31; } last;"
        probe = self.probe("last.kernel = bpf_get_kernel_id();", declarations=declarations)
        files = [self.trace_rank(n, s, probe) for n, s in enumerate(("add_one:1", "add_two:1"))]
        notes = self.merge(*files)["notes"]
        self.assertIn("merged ids that do not fit their bit-fields became 0", notes)


if __name__ == "__main__":
    unittest.main()
