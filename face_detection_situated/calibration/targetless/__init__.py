"""The intrinsics with no board: from a grid, a drive and a rectangle."""
