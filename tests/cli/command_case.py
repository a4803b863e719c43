"""Runs the built warpbee in a scratch folder, with any GPU hidden."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

BUILD = Path(os.environ["WARPBEE_BUILD"])
WARPBEE = BUILD / "bin/warpbee"
NO_GPU = "no NVIDIA driver|no GPU"
PATIENCE = 60

Result = subprocess.CompletedProcess[str]


class CommandCase(unittest.TestCase):
    program = WARPBEE

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "TMPDIR": folder.name}

    def write(self, name: str, content: str | bytes) -> str:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def probe(
        self,
        body: str,
        name: str = "p.bpf.c",
        section: str = "gpu/entry/*",
        declarations: str = "u64 total;",
    ) -> str:
        """The body is line 5."""
        return self.write(
            name,
            f'#include <warpbee/probe.h>\n{declarations}\nSEC("{section}")\n'
            f"int probe(void) {{\n{body}\nreturn 0; }}\n",
        )

    def files(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir())

    def call(self, *command: str | Path, status: int = 0, **options: Any) -> Result:
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        result = subprocess.run(
            command, cwd=self.folder, env=self.environment, text=True, timeout=PATIENCE, **options
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def warpbee(self, *arguments: str | Path, **options: Any) -> Result:
        return self.call(self.program, *arguments, **options)

    def assert_refused(self, arguments: list[str], status: int, cause: str) -> None:
        """One line that names the cause, and no other output."""
        with self.subTest(arguments=arguments):
            result = self.warpbee(*arguments, status=status)
            self.assertRegex(result.stderr, r"\Awarpbee: [^\n]*\n\Z")
            self.assertIn(cause, result.stderr)
            self.assertEqual(result.stdout, "")
