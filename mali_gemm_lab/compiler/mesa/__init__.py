"""Install Mesa's compiler, and run it under an emulator."""
