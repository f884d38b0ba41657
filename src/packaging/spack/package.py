"""Scree's Spack recipe. docs/install.md says how to build a checkout with it."""

from spack.package import CMakePackage, depends_on, variant, version


class Scree(CMakePackage):
    """A distributed data-parallel trainer for scientists, on MPI and HDF5."""

    version("0.1.0")

    variant("libxsmm", default=True, description="Faster matrix products")
    variant("onnx", default=False, description="Export of models to ONNX")

    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("mpi@3:")
    depends_on("hdf5@1.10:")
    depends_on("openblas")
    depends_on("jansson")
    depends_on("zlib-api")
    depends_on("libxsmm", when="+libxsmm")
    depends_on("onnx", type="build", when="+onnx")
    depends_on("protobuf-c", when="+onnx")

    def cmake_args(self) -> list[str]:
        return [self.define("BUILD_TESTING", self.run_tests)]
