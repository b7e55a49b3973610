"""A folder for each kind of device. Each implements `measuring.executor.Executor`."""
