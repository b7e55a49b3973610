from tests.support.mesa_stand_in import mesa, no_mesa, own_families  # noqa: F401
