"""SIMD vectors for Numba kernels, in portable LLVM IR that lowers to AVX-512, AVX2 or NEON."""
