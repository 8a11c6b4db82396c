// Runs one instruction of x86-64, AArch64 or RISC-V on each line of operands in hex, and writes the line back with
// the result and the flags. Without arguments it lists the instructions, as arguments of `everyfloat check`.
//
// Usage: instructions NAME ROUNDING SUBNORMALS DEFAULT_NAN RESULT_DIGITS

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// `FLAG_BITS` has the place of each flag in the status register, from inexact to invalid.
enum { FLAG_COUNT = 5 };

typedef struct {
    // A position in `ROUNDINGS`.
    uint64_t rounding;
    bool flush_inputs, flush_results, default_nan;
} Settings;

typedef struct {
    uint64_t operands[3], control, result, status;
} Registers;

// Each instruction finds its operands in the first three float registers, and the first also in `%[a]`. It leaves its
// result in the first float register. The whole run is one statement, so that no compiler can move or fold any of it.
#define ROW(name, text)                                                                                                \
    if (row-- == 0) {                                                                                                  \
        __asm__ volatile(BEFORE text AFTER                                                                             \
                         : [out] "=&r"(it->result), [status] STATUS(it->status)                                        \
                         : [a] "r"(it->operands[0]), [b] "r"(it->operands[1]), [c] "r"(it->operands[2]),               \
                           [control] CONTROL(it->control)                                                              \
                         : "cc", SCRATCH);                                                                             \
        return name;                                                                                                   \
    }

#if defined(__x86_64__)

static const char *const ROUNDINGS[] = {"nearest-even", "down", "up", "toward-zero", NULL};
static const int FLAG_BITS[FLAG_COUNT] = {5, 4, 3, 2, 0};

static uint64_t control(Settings it) {
    return 0x1F80U | it.rounding << 13U | (uint64_t)it.flush_results << 15U | (uint64_t)it.flush_inputs << 6U;
}

#define STATUS "+m"
#define CONTROL "m"
#define SCRATCH "xmm0", "xmm1", "xmm2"
#define BEFORE "movq %[a], %%xmm0; movq %[b], %%xmm1; movq %[c], %%xmm2; ldmxcsr %[control];"
#define AFTER "; stmxcsr %[status]; movq %%xmm0, %[out]"
#define XY " %%xmm1, %%xmm0"
#define XX " %%xmm0, %%xmm0"
#define INTEGER "; movq %[out], %%xmm0"
#define TRUTH "; movq %%xmm0, %[out]; and $1, %[out]" INTEGER
#define ROWS(f, s)                                                                                                     \
    ROW("add " f, "add" s XY)                                                                                          \
    ROW("sub " f, "sub" s XY)                                                                                          \
    ROW("mul " f, "mul" s XY)                                                                                          \
    ROW("div " f, "div" s XY)                                                                                          \
    ROW("sqrt " f, "sqrt" s XX)                                                                                        \
    ROW("fma " f, "vfmadd132" s " %%xmm1, %%xmm2, %%xmm0")                                                             \
    ROW("fmsub " f, "vfmsub132" s " %%xmm1, %%xmm2, %%xmm0")                                                           \
    ROW("fnmsub " f, "vfnmadd132" s " %%xmm1, %%xmm2, %%xmm0")                                                         \
    ROW("fnmadd " f, "vfnmsub132" s " %%xmm1, %%xmm2, %%xmm0")                                                         \
    ROW("recip " f, "mov $1, %[out]; cvtsi2" s " %[out], %%xmm1; div" s " %%xmm0, %%xmm1; movaps %%xmm1, %%xmm0")      \
    ROW("min_select " f, "min" s XY)                                                                                   \
    ROW("max_select " f, "max" s XY)                                                                                   \
    ROW("rint " f, "round" s " $4," XX)                                                                                \
    ROW("floor " f, "round" s " $9," XX)                                                                               \
    ROW("compare_oeq " f, "cmpeq" s XY TRUTH)                                                                          \
    ROW("compare_signalling_olt " f, "cmplt" s XY TRUTH)                                                               \
    ROW("to_signed " f " --bits 32", "cvt" s "2si %%xmm0, %k[out]" INTEGER)                                            \
    ROW("to_signed " f " --bits 64", "cvt" s "2si %%xmm0, %[out]" INTEGER)                                             \
    ROW("from_signed " f " --bits 32", "cvtsi2" s " %k[a], %%xmm0")                                                    \
    ROW("from_signed " f " --bits 64", "cvtsi2" s " %[a], %%xmm0")
#define ALL_ROWS                                                                                                       \
    ROWS("f32", "ss")                                                                                                  \
    ROWS("f64", "sd")                                                                                                  \
    ROW("convert f32 --to f64", "cvtss2sd" XX)                                                                         \
    ROW("convert f64 --to f32", "cvtsd2ss" XX)                                                                         \
    ROW("convert f32 --to f16", "vcvtps2ph $4," XX)                                                                    \
    ROW("convert f16 --to f32", "vcvtph2ps" XX)

#elif defined(__aarch64__)

static const char *const ROUNDINGS[] = {"nearest-even", "up", "down", "toward-zero", NULL};
static const int FLAG_BITS[FLAG_COUNT] = {4, 3, 2, 1, 0};

static uint64_t control(Settings it) {
    const uint64_t fz_and_fz16 = 1U << 24U | 1U << 19U;
    return it.rounding << 22U | (it.flush_results ? fz_and_fz16 : 0) | (uint64_t)it.default_nan << 25U;
}

#define STATUS "=&r"
#define CONTROL "r"
#define SCRATCH "v0", "v1", "v2"
#define BEFORE "fmov d0, %[a]; fmov d1, %[b]; fmov d2, %[c]; msr fpcr, %[control]; msr fpsr, xzr;"
#define AFTER "; mrs %[status], fpsr; fmov %[out], d0"
#define XX(r) " " r "0, " r "0"
#define XY(r) XX(r) ", " r "1"
#define INTEGER "; fmov d0, %[out]"
// A conversion to an integer has its mode in its name, so this branches on the current one.
#define TO_INTEGER(sign, to, r)                                                                                        \
    "tbnz %[control], 23, 2f; tbnz %[control], 22, 1f; fcvtn" sign to r "0; b 4f; 1: fcvtp" sign to r "0; b 4f;"       \
    "2: tbnz %[control], 22, 3f; fcvtm" sign to r "0; b 4f; 3: fcvtz" sign to r "0; 4:" INTEGER
#define ROWS(f, r)                                                                                                     \
    ROW("add " f, "fadd" XY(r))                                                                                        \
    ROW("sub " f, "fsub" XY(r))                                                                                        \
    ROW("mul " f, "fmul" XY(r))                                                                                        \
    ROW("div " f, "fdiv" XY(r))                                                                                        \
    ROW("sqrt " f, "fsqrt" XX(r))                                                                                      \
    ROW("fma " f, "fmadd" XY(r) ", " r "2")                                                                            \
    ROW("fmsub " f, "fnmsub" XY(r) ", " r "2")                                                                         \
    ROW("fnmsub " f, "fmsub" XY(r) ", " r "2")                                                                         \
    ROW("fnmadd " f, "fnmadd" XY(r) ", " r "2")                                                                        \
    ROW("recip " f, "fmov " r "1, #1.0; fdiv " r "0, " r "1, " r "0")                                                  \
    ROW("neg " f, "fneg" XX(r))                                                                                        \
    ROW("minimum " f, "fmin" XY(r))                                                                                    \
    ROW("maximum " f, "fmax" XY(r))                                                                                    \
    ROW("minnum_2008 " f, "fminnm" XY(r))                                                                              \
    ROW("maxnum_2008 " f, "fmaxnm" XY(r))                                                                              \
    ROW("rint " f, "frintx" XX(r))                                                                                     \
    ROW("round " f, "frinta" XX(r))                                                                                    \
    ROW("compare_signalling_olt " f, "fcmpe " r "0, " r "1; cset %[out], mi" INTEGER)                                  \
    ROW("to_signed " f " --bits 32", TO_INTEGER("s", " %w[out], ", r))                                                 \
    ROW("to_signed " f " --bits 64", TO_INTEGER("s", " %[out], ", r))                                                  \
    ROW("to_unsigned " f " --bits 32", TO_INTEGER("u", " %w[out], ", r))                                               \
    ROW("to_unsigned " f " --bits 64", TO_INTEGER("u", " %[out], ", r))                                                \
    ROW("from_signed " f " --bits 32", "scvtf " r "0, %w[a]")                                                          \
    ROW("from_unsigned " f " --bits 64", "ucvtf " r "0, %[a]")
#define ALL_ROWS                                                                                                       \
    ROWS("f16", "h")                                                                                                   \
    ROWS("f32", "s")                                                                                                   \
    ROWS("f64", "d")                                                                                                   \
    ROW("convert f32 --to f64", "fcvt d0, s0")                                                                         \
    ROW("convert f64 --to f32", "fcvt s0, d0")                                                                         \
    ROW("convert f32 --to f16", "fcvt h0, s0")                                                                         \
    ROW("convert f64 --to f16", "fcvt h0, d0")                                                                         \
    ROW("convert f16 --to f32", "fcvt s0, h0")                                                                         \
    ROW("convert f32 --to bf16", "bfcvt h0, s0")

#elif defined(__riscv)

static const char *const ROUNDINGS[] = {"nearest-even", "toward-zero", "down", "up", "nearest-away", NULL};
static const int FLAG_BITS[FLAG_COUNT] = {0, 1, 2, 3, 4};

static uint64_t control(Settings it) { return it.rounding << 5U; }

#define STATUS "=&r"
#define CONTROL "r"
#define SCRATCH "f0", "f1", "f2"
#define BEFORE "fmv.d.x f0, %[a]; fmv.d.x f1, %[b]; fmv.d.x f2, %[c]; fscsr %[control];"
#define AFTER "; frflags %[status]; fmv.x.d %[out], f0"
#define XX " f0, f0"
#define XY XX ", f1"
#define INTEGER "; fmv.d.x f0, %[out]"
#define ROWS(f, s)                                                                                                     \
    ROW("add " f, "fadd." s XY)                                                                                        \
    ROW("sub " f, "fsub." s XY)                                                                                        \
    ROW("mul " f, "fmul." s XY)                                                                                        \
    ROW("div " f, "fdiv." s XY)                                                                                        \
    ROW("sqrt " f, "fsqrt." s XX)                                                                                      \
    ROW("fma " f, "fmadd." s XY ", f2")                                                                                \
    ROW("fmsub " f, "fmsub." s XY ", f2")                                                                              \
    ROW("fnmsub " f, "fnmsub." s XY ", f2")                                                                            \
    ROW("fnmadd " f, "fnmadd." s XY ", f2")                                                                            \
    ROW("recip " f, "li %[out], 1; fcvt." s ".w f1, %[out]; fdiv." s " f0, f1, f0")                                    \
    ROW("copysign " f, "fsgnj." s XY)                                                                                  \
    ROW("minnum " f, "fmin." s XY)                                                                                     \
    ROW("maxnum " f, "fmax." s XY)                                                                                     \
    ROW("compare_oeq " f, "feq." s " %[out], f0, f1" INTEGER)                                                          \
    ROW("compare_signalling_olt " f, "flt." s " %[out], f0, f1" INTEGER)                                               \
    ROW("to_signed " f " --bits 32", "fcvt.w." s " %[out], f0" INTEGER)                                                \
    ROW("to_signed " f " --bits 64", "fcvt.l." s " %[out], f0" INTEGER)                                                \
    ROW("to_unsigned " f " --bits 32", "fcvt.wu." s " %[out], f0" INTEGER)                                             \
    ROW("to_unsigned " f " --bits 64", "fcvt.lu." s " %[out], f0" INTEGER)                                             \
    ROW("from_signed " f " --bits 32", "fcvt." s ".w f0, %[a]")                                                        \
    ROW("from_unsigned " f " --bits 64", "fcvt." s ".lu f0, %[a]")
#define ALL_ROWS                                                                                                       \
    ROWS("f16", "h")                                                                                                   \
    ROWS("f32", "s")                                                                                                   \
    ROWS("f64", "d")                                                                                                   \
    ROW("convert f32 --to f64", "fcvt.d.s" XX)                                                                         \
    ROW("convert f64 --to f32", "fcvt.s.d" XX)                                                                         \
    ROW("convert f32 --to f16", "fcvt.h.s" XX)                                                                         \
    ROW("convert f64 --to f16", "fcvt.h.d" XX)                                                                         \
    ROW("convert f16 --to f32", "fcvt.s.h" XX)

#endif

// Runs the instruction in this row and gives its name. Past the last row there is none.
static const char *run(int row, Registers *it) {
    ALL_ROWS
    return NULL;
}

// Reads operands into registers whose other bits are ones, as RISC-V needs and the others allow.
static void read_operands(const char *line, Registers *it) {
    for (int index = 0; index < 3; index++) {
        char *end = NULL;
        line += strspn(line, " ");
        const uint64_t code = strtoull(line, &end, 16);
        it->operands[index] = end - line < 16 ? code | UINT64_MAX << (4U * (uint64_t)(end - line)) : code;
        line = end;
    }
}

int main(int count, char **arguments) {
    Registers registers = {.control = control((Settings){0})};
    int row = 0;
    for (const char *name; (name = run(row, &registers)) && (count != 6 || strcmp(name, arguments[1]) != 0); row++) {
        if (count != 6) {
            puts(name);
        }
    }
    if (count != 6) {
        return EXIT_SUCCESS;
    }
    const bool both = strcmp(arguments[3], "flush") == 0;
    Settings settings = {
        .flush_inputs = both || strcmp(arguments[3], "flush-inputs") == 0,
        .flush_results = both || strcmp(arguments[3], "flush-results") == 0,
        .default_nan = strcmp(arguments[4], "1") == 0,
    };
    while (ROUNDINGS[settings.rounding] && strcmp(ROUNDINGS[settings.rounding], arguments[2]) != 0) {
        settings.rounding++;
    }
    const int digits = (int)strtol(arguments[5], NULL, 10);
    if (!ROUNDINGS[settings.rounding] || !run(row, &registers) || digits < 1 || digits > 16) {
        (void)fputs("unknown instruction, rounding mode or width\n", stderr);
        return EXIT_FAILURE;
    }
    registers.control = control(settings);
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        read_operands(line, &registers);
        run(row, &registers);
        uint64_t flags = 0;
        for (unsigned flag = 0; flag < FLAG_COUNT; flag++) {
            flags |= (registers.status >> (unsigned)FLAG_BITS[flag] & 1U) << flag;
        }
        const uint64_t result = registers.result & UINT64_MAX >> (64U - 4U * (unsigned)digits);
        printf("%s %0*" PRIX64 " %02" PRIX64 "\n", line, digits, result, flags);
    }
    return EXIT_SUCCESS;
}
