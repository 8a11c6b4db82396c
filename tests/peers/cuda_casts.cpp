// CUDA's float types convert on the host too. This exposes their constructors and operators to ctypes.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cstddef>
#include <type_traits>

template <class From, class To> static void cast(const void *input, void *output, size_t count) {
    for (size_t index = 0; index < count; index++) {
        static_cast<To *>(output)[index] = static_cast<To>(static_cast<const From *>(input)[index]);
    }
}

#define CAST(from, From, to, To)                                                        \
    extern "C" void from##_to_##to(const void *input, void *output, size_t count) {     \
        cast<From, To>(input, output, count);                                           \
    }
#define BOTH_WAYS(a, A, b, B) CAST(a, A, b, B) CAST(b, B, a, A)
#define NARROW(name, Type)                    \
    BOTH_WAYS(name, Type, f64, double)        \
    BOTH_WAYS(name, Type, f32, float)         \
    BOTH_WAYS(name, Type, f16, __half)        \
    BOTH_WAYS(name, Type, bf16, __nv_bfloat16)

NARROW(f8E4M3FN, __nv_fp8_e4m3)
NARROW(f8E5M2, __nv_fp8_e5m2)
NARROW(f8E8M0FNU, __nv_fp8_e8m0)
NARROW(f6E2M3FN, __nv_fp6_e2m3)
NARROW(f6E3M2FN, __nv_fp6_e3m2)
NARROW(f4E2M1FN, __nv_fp4_e2m1)
BOTH_WAYS(f16, __half, f32, float)
BOTH_WAYS(f16, __half, f64, double)
BOTH_WAYS(bf16, __nv_bfloat16, f32, float)
BOTH_WAYS(bf16, __nv_bfloat16, f64, double)
BOTH_WAYS(f16, __half, bf16, __nv_bfloat16)
BOTH_WAYS(f32, float, f64, double)
