"""The CPU device that the lab installs where no other device works."""
