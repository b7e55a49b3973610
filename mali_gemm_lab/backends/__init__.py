"""A folder for each kind of device. Each implements `measuring.executor.Executor`.

`acl` is the exception: it runs whole layers in an installed Arm Compute Library.
"""
