// everyfloat: exact conversion and arithmetic for every float format from 4 to 128 bits. docs/c.md is the manual.
//
// - A function that can fail returns an `ef_status`, and `ef_message` says why. It then writes no output.
// - A pointer may be null where its comment says so, where its length is 0, and in every `_free`. Any other null is an
//   error. A pointer that is not null must be valid for its length. No function keeps one.
// - Strings are UTF-8, and end with a NUL unless they come with a size. A `_size` counts bytes.
// - `options` is null, or words with spaces between them, as the command's options without the dashes:
//   "round=toward-zero overflow=saturate".
// - Any thread may call any function at any time, also on the same object, unless that is being freed.
// - A struct whose first field is `struct_size` may gain fields in a later release.
//
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef EVERYFLOAT_H
#define EVERYFLOAT_H

// cbindgen generates this file from capi/src. Edit that.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version of the ABI. Releases that share it only add functions, statuses, options and the last fields of structs.
#define EF_ABI_VERSION 1

// How a call ended. After any status but `EF_OK`, `ef_message` says why. A later release may add more.
typedef enum ef_status {
    // It succeeded.
    EF_OK = 0,
    // A pointer is null, a string is not UTF-8, two buffers overlap, or a format or an operation is not ours.
    EF_BAD_ARGUMENT = 1,
    // A buffer is too short.
    EF_SHORT_BUFFER = 2,
    // A name or an option is unknown.
    EF_UNKNOWN_NAME = 3,
    // A format's definition is malformed, or contradicts itself.
    EF_INVALID_FORMAT = 4,
    // The arguments disagree in number, width or type.
    EF_MISMATCH = 5,
    // Text or a module could not be parsed.
    EF_SYNTAX = 6,
    // The request is well formed, but cannot be met.
    EF_UNSUPPORTED = 7,
    // A size is past a documented limit, or memory has run out.
    EF_LIMIT = 8,
    // The operation has no value for these operands: it is poison, undefined, or missing from the format.
    EF_NO_VALUE = 9,
    // The fold would lose something, and has the option `exact`.
    EF_NOT_EXACT = 10,
    // The checker has no more cases.
    EF_END = 11,
    // The checker has counted the answer, and it is wrong.
    EF_WRONG_ANSWER = 12,
    // A bug in everyfloat. Outputs may be partly written.
    EF_INTERNAL = 13,
} ef_status;

// What kind of value a code stands for, apart from its sign.
typedef enum ef_class {
    EF_CLASS_ZERO = 0,
    EF_CLASS_SUBNORMAL = 1,
    EF_CLASS_NORMAL = 2,
    EF_CLASS_INFINITE = 3,
    EF_CLASS_QUIET_NAN = 4,
    EF_CLASS_SIGNALLING_NAN = 5,
} ef_class;

// Where an operand of a step comes from.
typedef enum ef_origin {
    // The step has no such operand.
    EF_ORIGIN_NONE,
    // The code to convert, extended with zeros to a word.
    EF_ORIGIN_CODE,
    // The random bits, extended likewise.
    EF_ORIGIN_RANDOM,
    // The number is the operand.
    EF_ORIGIN_CONSTANT,
    // The number is the index of an earlier step.
    EF_ORIGIN_STEP,
} ef_origin;

// Text or bytes that the library made. Free it with `ef_buffer_free`.
typedef struct ef_buffer ef_buffer;

// Converts arrays from one format to another, on vector kernels. Free it with `ef_cast_free`.
typedef struct ef_cast ef_cast;

// An operation as it was meant to work, its test cases, and the answers so far. Free it with `ef_checker_free`.
//
// It works on bare codes: a complex number is two, and an integer has only its own bits. They need no alignment.
typedef struct ef_checker ef_checker;

// The format of results, and how to round into it. Free it with `ef_context_free`.
typedef struct ef_context ef_context;

// Converts row-major matrices of one shape to and from a scaled format. Free it with `ef_quantizer_free`.
typedef struct ef_quantizer ef_quantizer;

// A float format. It is a plain value that needs no freeing, and equal formats are equal numbers. 0 is no format.
typedef uint64_t ef_format;

// Up to 128 bits, right-aligned.
typedef struct ef_code {
    uint64_t low;
    uint64_t high;
} ef_code;

// A float: its format and its bits. With the format 0 it is an integer of 128 bits, in two's complement.
typedef struct ef_value {
    ef_format format;
    struct ef_code code;
} ef_value;

// A format's parameters and extreme values. A value that it lacks has the format 0.
typedef struct ef_format_info {
    // Set it to `sizeof(ef_format_info)`.
    size_t struct_size;
    uint32_t bits;
    uint32_t exponent_bits;
    // The bits in a significand, counting the leading one.
    uint32_t precision;
    int32_t bias;
    // The exponent of the smallest normal value.
    int32_t min_exponent;
    // The exponent of the largest value.
    int32_t max_exponent;
    bool is_signed;
    bool has_zero;
    bool has_negative_zero;
    bool has_explicit_leading_bit;
    struct ef_value largest;
    struct ef_value smallest_normal;
    struct ef_value smallest_positive;
    struct ef_value infinity;
    // The default NaN.
    struct ef_value nan;
} ef_format_info;

// A set of IEEE 754's exception flags, numbered as in Berkeley TestFloat and RISC-V.
typedef uint32_t ef_flags;

// An operation, from `ef_operation_find`. It needs no freeing. Its number may differ in another release.
typedef uint32_t ef_operation;

// How many values a cast lost outright. One value can count twice.
typedef struct ef_losses {
    // Set it to `sizeof(ef_losses)`.
    size_t struct_size;
    // Finite values that rounded past the largest one.
    uint64_t overflowed;
    // Values that were not NaN, and now are.
    uint64_t became_nan;
    // Finite values that were not zero, and now are.
    uint64_t flushed_to_zero;
    // Infinities and NaNs that are now finite.
    uint64_t became_finite;
} ef_losses;

// An operand of `ef_map`.
typedef struct ef_input {
    // The elements. A complex one is its real part and then its imaginary part.
    const void *data;
    // The bytes at `data`.
    size_t size;
    // The format of floats, or 0 for integers.
    ef_format format;
    // `native`, `bytes` or `packed`. Null is `native`.
    const char *layout;
    // The width of integers, up to 128, or 0 for floats.
    uint32_t bits;
    // Whether there is one element, which stands for all.
    bool repeats;
} ef_input;

// A result of `ef_map`. Floats are in the context's format.
typedef struct ef_output {
    // Where the elements go. Padding is written as zero, also above a negative integer.
    void *data;
    // The bytes at `data`.
    size_t size;
    // `native`, `bytes` or `packed`. Null is `native`.
    const char *layout;
    // The width of integers or truth values, up to 128, or 0 for floats.
    uint32_t bits;
} ef_output;

// What a matrix in a scaled format consists of.
typedef struct ef_quantizer_info {
    // Set it to `sizeof(ef_quantizer_info)`.
    size_t struct_size;
    ef_format element;
    ef_format scale;
    bool has_tensor_scale;
    size_t scale_rows;
    size_t scale_columns;
    // The bytes of all the elements.
    size_t elements_size;
    // The bytes of all the scales.
    size_t scales_size;
} ef_quantizer_info;

// One more scale for a whole tensor, as NVFP4 has. Checkpoints store it either way up.
typedef struct ef_tensor_scale {
    float value;
    // Whether a value is its element and scale over this, as in compressed-tensors, or times it, as in ModelOpt.
    bool divides;
} ef_tensor_scale;

// A set of the `EF_TYPE_` constants.
typedef uint32_t ef_type_traits;

// The type of a constant. Set the fields that apply, and leave the others zero.
typedef struct ef_type {
    // Set it to `sizeof(ef_type)`.
    size_t struct_size;
    // The format, if the numbers are floats.
    ef_format format;
    // The width, if they are integers.
    uint32_t integer_bits;
    ef_type_traits traits;
    // The `rank` extents of a vector or a tensor.
    const uint64_t *shape;
    size_t rank;
    // Bit n is set if extent n of a vector is scalable.
    uint64_t scalable;
} ef_type;

// A constant that the caller owns: every element in row-major order, or one for a splat or a scalar.
//
// Each number has whole little-endian bytes, right-aligned, as in MLIR's raw buffers. An `i1` has a byte too.
typedef struct ef_constant {
    const struct ef_type *type;
    const void *data;
    size_t size;
} ef_constant;

// Fills `output` with a result for each of the `count` elements of `input`. Both are aligned, and in the native layout.
typedef void (*ef_array_function)(const void *input, void *output, size_t count, void *data);

// One operation on unsigned words, or on truth values.
typedef struct ef_step {
    // `add`, `sub`, `and`, `or`, `xor`, `shift-left`, `shift-right`, `min`, `max`, `equal`, `less`, `not`, `select` or
    // `leading-zeros`. The last step is `result`, whose one operand is the result.
    char operation[16];
    // The width of what it gives: 1 for a truth value, and else that of every word, which is 32 or 64.
    uint32_t bits;
    enum ef_origin origins[3];
    uint64_t numbers[3];
} ef_step;

// The result differs from the exact one.
#define EF_FLAG_INEXACT 1

// The result is tiny and inexact.
#define EF_FLAG_UNDERFLOW 2

// Rounded with an unbounded exponent, the result exceeds the largest value.
#define EF_FLAG_OVERFLOW 4

// Finite operands have an exactly infinite result.
#define EF_FLAG_DIVIDE_BY_ZERO 8

// There is no meaningful result, the format lacks it, or an operand is a signalling NaN.
#define EF_FLAG_INVALID 16

// The integers are signed, as `si8` is. Without this or `EF_TYPE_UNSIGNED` they are signless, as `i8` is.
#define EF_TYPE_SIGNED 1

// The integers are unsigned, as `ui8` is.
#define EF_TYPE_UNSIGNED 2

// The numbers are of the type `index`, which has 64 bits in a constant.
#define EF_TYPE_INDEX 4

// Each element is two numbers: a real and an imaginary part.
#define EF_TYPE_COMPLEX 8

// It is a vector of elements.
#define EF_TYPE_VECTOR 16

// It is a tensor of elements.
#define EF_TYPE_TENSOR 32

// In place of the flags of an answer that has none, so that they are not checked.
#define EF_NO_FLAGS 256

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// One line on why this thread's last unsuccessful call ended as it did. It lasts until the next such call.
const char *ef_message(void);

// The contents, aligned as `malloc` aligns them. Text ends with a NUL. They last as long as the buffer.
const char *ef_buffer_data(const struct ef_buffer *buffer);

// How many bytes the contents have, without the NUL of text.
size_t ef_buffer_size(const struct ef_buffer *buffer);

// Frees a buffer.
void ef_buffer_free(struct ef_buffer *buffer);

// Finds a built-in format by its name in MLIR, such as `f8E4M3FN`, or by an alias; or one of IEEE P3109.
enum ef_status ef_format_find(const char *name, ef_format *format);

// Makes a format of your own from its parameters, given as the text of a format file.
enum ef_status ef_format_define(const char *toml, ef_format *format);

// Gives a format's name, or a description if it is one of your own.
enum ef_status ef_format_name(ef_format format, struct ef_buffer **name);

// Describes a format.
enum ef_status ef_format_describe(ef_format format, struct ef_format_info *info);

// Gives a float's class and, unless `negative` is null, its sign.
enum ef_status ef_classify(const struct ef_value *value, enum ef_class *kind, bool *negative);

// Writes a float as the shortest decimal that reads back, and a NUL. 64 bytes always hold that.
//
// Options, of which one may be given: `exact` for every digit, `hex` as C's `%a` with a NaN's payload, and `places=N`
// as `%.Nf`.
// Unless `length` is null, it gets the length without the NUL, even if the status is `EF_SHORT_BUFFER`.
enum ef_status ef_print(const struct ef_value *value,
                        const char *options,
                        char *text,
                        size_t text_size,
                        size_t *length);

// Makes a context for results in `format`.
//
// Options: `round=`, `overflow=`, `subnormals=`, `tininess=`, `like=` for a profile, and `bits=` for the width of
// the integer from `to_signed` and `to_unsigned`, which is otherwise 64. For `dot` in `ef_apply`, `like=` may also
// name a matrix unit or the path of a unit's file, and `format` is then the accumulator's.
//
// With `round=stochastic` and `seed=`, every operation rounds its exact result stochastically. Each element of each call
// takes the seed's next index, so the same calls in the same order give the same bits.
enum ef_status ef_context_new(ef_format format,
                              const char *options,
                              struct ef_context **context);

// Frees a context.
void ef_context_free(struct ef_context *context);

// Reads a decimal, a hex float such as `0x1.8p3`, `inf`, `nan`, or a bit pattern such as `0x3C00`, and rounds it in
// the context. `flags` may be null.
enum ef_status ef_parse(const struct ef_context *context,
                        const char *text,
                        size_t text_size,
                        struct ef_value *value,
                        ef_flags *flags);

// Finds an operation by its name, such as `add`, `convert`, `exp` or `compare_olt`.
enum ef_status ef_operation_find(const char *name, ef_operation *operation);

// Gives the kinds of an operation's operands and results, as in `float i32 -> float`.
enum ef_status ef_operation_signature(ef_operation operation, struct ef_buffer **signature);

// Computes an operation exactly, and rounds it once in the context. The operands may have any formats.
//
// A `complex` is two values. A `boolean`, an `i32` or an `i64` is one, with the format 0. A `signed` or an
// `unsigned` is as many as its bits need, lowest first, and extended to fill the last. `results` may overlap
// `operands`, and `flags` may be null. The status is `EF_NO_VALUE` for `ilogb` of zero, infinity or NaN.
//
// `dot` takes any number of first factors, as many second ones, and the addend. `sum` takes any number of terms, and
// the addend.
enum ef_status ef_apply(const struct ef_context *context,
                        ef_operation operation,
                        const struct ef_value *operands,
                        size_t operand_count,
                        struct ef_value *results,
                        size_t result_capacity,
                        ef_flags *flags);

// Gives the bytes that `count` elements take in a layout: `native`, `bytes` or `packed`.
enum ef_status ef_array_size(ef_format format, const char *layout, size_t count, size_t *size);

// Plans a cast. Keep it for many arrays.
//
// Options: a context's, but for `bits=`; `round=stochastic`, which needs `seed=`; and `from-layout=` and `layout=` for
// the input and the output, which are otherwise `native`, as arrays of C are.
enum ef_status ef_cast_new(ef_format source, ef_format target, const char *options, struct ef_cast **cast);

// Frees a cast.
void ef_cast_free(struct ef_cast *cast);

// Converts `count` elements, on this thread. The buffers need no alignment, and must not overlap.
//
// `first_index` is where these elements stand in the whole array, so that a stochastic cast in pieces equals one of
// the whole. `losses` may be null, which is faster.
enum ef_status ef_cast_run(const struct ef_cast *cast,
                           uint64_t first_index,
                           size_t count,
                           const void *input,
                           size_t input_size,
                           void *output,
                           size_t output_size,
                           struct ef_losses *losses);

// As `ef_cast_run`, but each element rounds stochastically, by the low `bits` bits of its number in `random`: away from
// zero if floor(discarded fraction × 2^`bits`) + that number reaches 2^`bits`. There may be 1 to 32 bits.
enum ef_status ef_cast_run_random(const struct ef_cast *cast,
                                  size_t count,
                                  const void *input,
                                  size_t input_size,
                                  const uint32_t *random,
                                  uint32_t bits,
                                  void *output,
                                  size_t output_size);

// Gives the source of a function that casts, in the language `c`, `mlir`, `triton` or `systemverilog`.
//
// Options: a context's, but for `bits=`; and `round=stochastic`, with `random-bits=` (24 by default) as a second operand.
enum ef_status ef_emit(ef_format source,
                       ef_format target,
                       const char *options,
                       const char *language,
                       const char *name,
                       struct ef_buffer **text);

// Gives the same program as a buffer that holds an array of `ef_step`.
enum ef_status ef_emit_steps(ef_format source, ef_format target, const char *options, struct ef_buffer **steps);

// Computes an operation on each of `count` elements as `ef_apply` would, on this thread and on vector kernels.
//
// `flags` gets those that any element raised, and may be null. The buffers need no alignment, and an output must
// overlap no other. An integer result has the width of its output, whatever the context's `bits=`. Where `ilogb` has no
// value it gives `INT32_MAX` for an infinity, and else `INT32_MIN`. The context keeps its last plan, so a repeated
// call is quickest.
enum ef_status ef_map(const struct ef_context *context,
                      ef_operation operation,
                      size_t count,
                      const struct ef_input *inputs,
                      size_t input_count,
                      const struct ef_output *outputs,
                      size_t output_count,
                      ef_flags *flags);

// Makes a quantizer between `plain` and a scheme: `mxfp4`, `nvfp4` and so on, or the path of its file.
//
// Options: `scale-rule=`, `round=`, and `layout=` for the elements, which are otherwise `packed`.
enum ef_status ef_quantizer_new(ef_format plain,
                                const char *scheme,
                                size_t rows,
                                size_t columns,
                                const char *options,
                                struct ef_quantizer **quantizer);

// Frees a quantizer.
void ef_quantizer_free(struct ef_quantizer *quantizer);

// Describes the quantized matrix.
enum ef_status ef_quantizer_describe(const struct ef_quantizer *quantizer, struct ef_quantizer_info *info);

// Writes the elements and the scales of `values`.
//
// `tensor_scale` may be null unless the scheme has one. If its value is 0, one is chosen and written there.
enum ef_status ef_quantize(const struct ef_quantizer *quantizer,
                           const void *values,
                           size_t values_size,
                           void *elements,
                           size_t elements_size,
                           void *scales,
                           size_t scales_size,
                           struct ef_tensor_scale *tensor_scale);

// Writes the values of `elements` and `scales`. `tensor_scale` may be null unless the scheme has one.
enum ef_status ef_dequantize(const struct ef_quantizer *quantizer,
                             const void *elements,
                             size_t elements_size,
                             const void *scales,
                             size_t scales_size,
                             const struct ef_tensor_scale *tensor_scale,
                             void *values,
                             size_t values_size);

// Gives one figure for a type in MLIR's syntax, such as `tensor<?x3xi79>`.
//
// The figures are `elements`, `bits`, `packed_bytes`, `dense_bytes`, `span_bytes`, `layout.bits`, `layout.bytes`,
// `layout.abi_align` and `layout.preferred_align`. Options: `extents=N,...` for dynamic shapes, and `index-width=`.
enum ef_status ef_type_size(const char *mlir_type, const char *figure, const char *options, uint64_t *size);

// Whether `ef_fold` knows an operation by its name in MLIR, such as `math.exp`.
bool ef_fold_knows(const char *operation);

// Folds one operation on constants. Each of `results` gets a buffer in the layout of an `ef_constant`.
//
// Any status but `EF_OK` means that the operation must stay. `flags` may be null, and so may `attributes`, which is
// the operation's dictionary as MLIR prints it. Options say the same without MLIR's syntax, and take precedence:
// `round=`, `overflow=`, `subnormals=`, `predicate=`, `dimensions=N,...`, `precision=EXPONENT,MANTISSA`,
// `total-order`, `nnan` and `ninf`. `body=` names the one operation in a reduction. The others are `exact`,
// `max-elements=`, and `execution-modes=NAME:WIDTH,...` for SPIR-V.
enum ef_status ef_fold(const char *operation,
                       const char *attributes,
                       const char *options,
                       const struct ef_constant *operands,
                       size_t operand_count,
                       const struct ef_type *const *result_types,
                       struct ef_buffer **results,
                       size_t result_count,
                       ef_flags *flags);

// Folds a file of MLIR, as `everyfloat fold` does. Options: `exact`, `prune` and `max-elements=`.
//
// Unless `count` is null, it gets the number of operations that were folded.
enum ef_status ef_fold_text(const char *text,
                            size_t text_size,
                            const char *options,
                            size_t *count,
                            struct ef_buffer **folded);

// As `ef_fold_text`, for a binary SPIR-V module.
enum ef_status ef_fold_spirv(const void *binary,
                             size_t binary_size,
                             const char *options,
                             size_t *count,
                             struct ef_buffer **folded);

// Makes a checker of `operation` on operands in `source`.
//
// `addend` is the format of the last operand of `fma`, `dot` or `sum`, and `target` that of the results. Each may be
// 0, for the format before it. Options: a context's, which say what was intended; `terms=`, which `dot` and `sum`
// need; `count=`, `seed=` and `hard` for the cases; and `exact-nan` or `any-nan`, without which any quiet NaN matches
// any NaN, unless a profile or a matrix unit fixes them. The command `check` has the others: `ulps=`, `relative=`,
// `ignore-flags=`, `random-bits=`, `second=`, `scale=`, `block=`, and for the operation `quantize`, `scheme=`,
// `scale-rule=` and `tensor-divisor=`.
enum ef_status ef_checker_new(const char *operation,
                              ef_format source,
                              ef_format addend,
                              ef_format target,
                              const char *options,
                              struct ef_checker **checker);

// Frees a checker.
void ef_checker_free(struct ef_checker *checker);

// Gives how many codes a case's operands and its results take. Either pointer may be null.
enum ef_status ef_checker_counts(const struct ef_checker *checker, size_t *operand_count, size_t *result_count);

// Gives the operands of the next test case, in the order of `everyfloat vectors`. After the last, it is `EF_END`.
enum ef_status ef_checker_next(const struct ef_checker *checker, struct ef_code *operands, size_t operand_capacity);

// Gives the right answer for any operands, and counts nothing. `flags` may be null.
enum ef_status ef_checker_expected(const struct ef_checker *checker,
                                   const struct ef_code *operands,
                                   size_t operand_count,
                                   struct ef_code *results,
                                   size_t result_capacity,
                                   ef_flags *flags);

// Checks and counts your answer for any operands. If it is wrong, the status is `EF_WRONG_ANSWER`.
//
// `flags` may be `EF_NO_FLAGS`. Where the operation has no value, the right answer has no results.
enum ef_status ef_checker_add(const struct ef_checker *checker,
                              const struct ef_code *operands,
                              size_t operand_count,
                              const struct ef_code *results,
                              size_t result_count,
                              ef_flags flags);

// Counts an answer with a simulator's `x` or `z` in its results or its flags. The status is `EF_WRONG_ANSWER`.
enum ef_status ef_checker_add_unknown(const struct ef_checker *checker,
                                      const struct ef_code *operands,
                                      size_t operand_count);

// Reports on the answers so far: how many there are, how many are wrong, and in words what fault explains them.
//
// Any output may be null. Having no answers is an error, so that a test which ran nothing cannot pass. So is
// having only right ones that stop partway through the cases, or that repeat a few inputs over and over.
enum ef_status ef_checker_report(const struct ef_checker *checker,
                                 uint64_t *cases,
                                 uint64_t *mismatches,
                                 struct ef_buffer **text);

// Tests a function on arrays, for an operation that takes one number to another, and reports as `ef_checker_report` does.
//
// `data` is passed on to it. With the option `count=4294967296` it gets every input of 32 bits, at the speed of `ef_map`.
// Flags are not checked, and the checker's own answers so far play no part.
enum ef_status ef_checker_run(const struct ef_checker *checker,
                              ef_array_function function,
                              void *data,
                              uint64_t *cases,
                              uint64_t *mismatches,
                              struct ef_buffer **text);

// The `EF_ABI_VERSION` of the library that is loaded.
uint32_t ef_abi_version(void);

// The release of the library that is loaded, such as `0.3.0`.
const char *ef_version(void);

// Gives the names of all `formats`, `operations`, `profiles`, `units` or `schemes`, each with a newline after it.
enum ef_status ef_names(const char *list, struct ef_buffer **names);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* EVERYFLOAT_H */
