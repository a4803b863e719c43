# The loaders and the launcher are built by tests/shim and examples/bpftime.
