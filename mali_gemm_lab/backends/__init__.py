"""The kinds of device that can run a plan. Each has a folder, and implements `Executor`."""
