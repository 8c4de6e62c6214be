"""Writes the .npy files in this folder. The committed ones are from NumPy 2.5."""

from pathlib import Path

import numpy as np


def main() -> None:
    here = Path(__file__).parent
    cube = (np.arange(24, dtype="<f4") / 4 - 1).reshape(2, 3, 4)
    np.save(here / "cube.npy", cube)
    np.save(here / "cube_float64.npy", cube.astype("<f8"))
    np.save(here / "cube_big_endian.npy", cube.astype(">f4"))
    np.save(here / "cube_fortran.npy", np.asfortranarray(cube))
    np.save(here / "cube_fortran_big_float64.npy", np.asfortranarray(cube, ">f8"))
    for major in (2, 3):
        with open(here / f"cube_version{major}.npy", "wb") as file:
            np.lib.format.write_array(file, cube, version=(major, 0))
    np.save(here / "matrix.npy", cube.reshape(6, 4))
    np.save(here / "matrix_fortran.npy", np.asfortranarray(cube.reshape(6, 4)))
    np.save(here / "vector.npy", cube.ravel())
    np.save(here / "scalar.npy", cube[0, 0, 0])
    np.save(here / "empty.npy", np.zeros((0, 80), "<f4"))


if __name__ == "__main__":
    main()
