"""Advice that names an argument or a flag. A view has neither, and puts its own in their place."""

GIVE_A_BASE = (
    "tune the model itself with a target, or give a tuner file that ACL saved as base= "
    "(--tuner-base)"
)
GIVE_A_RUN = "give --sample or --profile"
