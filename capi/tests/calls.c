// Each function on good input, against values worked out from the formats' definitions, and on bad input.

#include <pthread.h>

#include "expect.h"

// What an output holds until something writes it.
enum { UNTOUCHED = 0x5A };

static bool untouched(const void *memory, size_t size) {
    const unsigned char *bytes = memory;
    for (size_t index = 0; index < size; index++) {
        if (bytes[index] != UNTOUCHED) {
            return false;
        }
    }
    return true;
}

static ef_value value(const char *name, uint64_t bits) { return (ef_value){format(name), {bits, 0}}; }

static bool has_text(ef_buffer *buffer, const char *text) {
    const bool equal = strcmp(ef_buffer_data(buffer), text) == 0 && ef_buffer_size(buffer) == strlen(text);
    ef_buffer_free(buffer);
    return equal;
}

// The released layouts and numbers, on a 64-bit host. A change here needs a new EF_ABI_VERSION.
static void abi(void) {
    EXPECT(EF_ABI_VERSION == 1 && ef_abi_version() == 1 && strchr(ef_version(), '.'));
    EXPECT(sizeof(ef_status) == 4 && sizeof(ef_class) == 4 && EF_INTERNAL == 13 && EF_CLASS_SIGNALLING_NAN == 5);
    EXPECT(sizeof(ef_code) == 16 && sizeof(ef_value) == 24 && sizeof(ef_tensor_scale) == 8);
    EXPECT(offsetof(ef_format_info, nan) == 136 && offsetof(ef_losses, became_finite) == 32);
    EXPECT(offsetof(ef_quantizer_info, scales_size) == 56 && offsetof(ef_type, scalable) == 40);
    EXPECT(sizeof(ef_constant) == 24 && sizeof(ef_input) == 40 && sizeof(ef_output) == 32);
    ef_buffer_free(NULL);
    ef_context_free(NULL);
    ef_cast_free(NULL);
    ef_quantizer_free(NULL);
    ef_checker_free(NULL);
    EXPECT(ef_buffer_data(NULL) == NULL && ef_buffer_size(NULL) == 0);
}

static void formats(void) {
    ef_format own = 0;
    ef_buffer *name = NULL;
    EXPECT(format("float8_e4m3fn") == format("f8E4M3FN") && format("f8E4M3") != format("f8E4M3FN"));
    OK(ef_format_name(format("bfloat16"), &name));
    EXPECT(has_text(name, "bf16"));
    REFUSED(ef_format_find("bf61", &own), EF_UNKNOWN_NAME, "did you mean bf16?");
    REFUSED(ef_format_find(NULL, &own), EF_BAD_ARGUMENT, "name is null");
    REFUSED(ef_format_find("f32", NULL), EF_BAD_ARGUMENT, "format is null");
    REFUSED(ef_format_find("f\xFF", &own), EF_BAD_ARGUMENT, "name is not UTF-8");
    REFUSED(ef_format_define("name = 'x'", &own), EF_INVALID_FORMAT, "exponent_bits");
    REFUSED(ef_format_name(32, &name), EF_BAD_ARGUMENT, "format is 0x20");
    REFUSED(ef_names("modes", &name), EF_UNKNOWN_NAME, "choose from formats");
    EXPECT(own == 0);

    ef_format_info info = {.struct_size = sizeof info};
    OK(ef_format_define("name = 'x'\nexponent_bits = 2\nprecision = 3\nbias = -4\ninfinity = false\nnan = 'none'",
                        &own));
    OK(ef_format_describe(own, &info));
    EXPECT(info.bits == 5 && info.exponent_bits == 2 && info.precision == 3 && info.bias == -4);
    EXPECT(info.min_exponent == 5 && info.max_exponent == 7 && info.struct_size == sizeof info);
    EXPECT(info.is_signed && info.has_zero && info.has_negative_zero && !info.has_explicit_leading_bit);
    EXPECT(info.largest.format == own && info.largest.code.low == 15 && info.smallest_normal.code.low == 4);
    EXPECT(info.smallest_positive.code.low == 1 && info.infinity.format == 0 && info.nan.format == 0);
    OK(ef_format_describe(format("f128"), &info));
    EXPECT(info.infinity.code.high == 0x7FFF000000000000 && info.nan.code.high == 0x7FFF800000000000);

    // A later header's struct is longer, and an unset size is no release's.
    struct {
        ef_format_info info;
        uint64_t later;
    } grown = {.info.struct_size = sizeof grown, .later = 1};
    OK(ef_format_describe(format("f80"), &grown.info));
    EXPECT(grown.info.has_explicit_leading_bit && grown.later == 0 && grown.info.struct_size == sizeof grown);
    info.struct_size = 0;
    REFUSED(ef_format_describe(own, &info), EF_BAD_ARGUMENT, "struct_size of 0");
    EXPECT(info.bits == 128);
}

static void options(void) {
    const ef_format f16 = format("f16");
    ef_context *context = NULL;
    REFUSED(ef_context_new(f16, "rounding=up", &context), EF_UNKNOWN_NAME, "choose from like, round,");
    REFUSED(ef_context_new(f16, "round=upp", &context), EF_UNKNOWN_NAME, "round: unknown rounding mode");
    REFUSED(ef_context_new(f16, "round=up round=down", &context), EF_MISMATCH, "round is given twice");
    REFUSED(ef_context_new(f16, "round", &context), EF_SYNTAX, "round needs a value");
    REFUSED(ef_context_new(f16, "round=stochastic", &context), EF_MISMATCH, "needs seed=");
    REFUSED(ef_context_new(f16, "bits=-1", &context), EF_SYNTAX, "bits: cannot read \"-1\"");
    REFUSED(ef_context_new(f16, "bits=0", &context), EF_LIMIT, "bits must be from 1");
    REFUSED(ef_context_new(format("f6E2M3FN"), "like=torch", &context), EF_UNSUPPORTED, "no cast to f6E2M3FN");
    REFUSED(ef_context_new(0, NULL, &context), EF_BAD_ARGUMENT, "format is 0x0");
    REFUSED(ef_context_new(f16, NULL, NULL), EF_BAD_ARGUMENT, "context is null");
    EXPECT(context == NULL);
}

static bool prints(ef_value number, const char *style, const char *expected) {
    char text[64];
    size_t length = 0;
    OK(ef_print(&number, style, text, sizeof text, &length));
    return strcmp(text, expected) == 0 && length == strlen(expected);
}

static void text(void) {
    ef_context *up = NULL;
    ef_value tenth;
    ef_flags flags = 0;
    OK(ef_context_new(format("bf16"), " round=up\n", &up));
    OK(ef_parse(up, "-0.1 and more", 4, &tenth, &flags));
    EXPECT(tenth.format == format("bf16") && tenth.code.low == 0xBDCC && flags == EF_FLAG_INEXACT);
    REFUSED(ef_parse(up, "0.1\0x", 5, &tenth, &flags), EF_SYNTAX, "cannot read \"0.1\\0x\"");
    REFUSED(ef_parse(up, NULL, 1, &tenth, &flags), EF_BAD_ARGUMENT, "text is null");
    REFUSED(ef_parse(NULL, "1", 1, &tenth, &flags), EF_BAD_ARGUMENT, "context is null");
    ef_context_free(up);

    EXPECT(prints(tenth, NULL, "-0.0996") && prints(tenth, "exact", "-0.099609375"));
    EXPECT(prints(tenth, "hex", "-0x1.98p-4") && prints(tenth, "places=2", "-0.10"));
    char small[7];
    size_t length = 0;
    memset(small, UNTOUCHED, sizeof small);
    REFUSED(ef_print(&tenth, "hex exact", small, sizeof small, &length), EF_MISMATCH, "only one");
    REFUSED(ef_print(&tenth, "hex=1", small, sizeof small, &length), EF_SYNTAX, "hex takes no value");
    REFUSED(ef_print(&tenth, NULL, NULL, 64, &length), EF_BAD_ARGUMENT, "text is null");
    EXPECT(length == 0);
    REFUSED(ef_print(&tenth, NULL, small, sizeof small, &length), EF_SHORT_BUFFER, "text needs 8 bytes, but has 7");
    EXPECT(length == 7 && untouched(small, sizeof small));

    const uint16_t by_class[] = {0x8000, 0x8001, 0x8400, 0xFC00, 0xFE00, 0xFC01};
    for (unsigned number = 0; number < 6; number++) {
        const ef_value half = value("f16", by_class[number]);
        ef_class kind = EF_CLASS_NORMAL;
        bool negative = false;
        OK(ef_classify(&half, &kind, &negative));
        EXPECT(kind == number && negative);
    }
}

static void operands(void) {
    ef_context *half = NULL;
    OK(ef_context_new(format("f16"), NULL, &half));
    const ef_operation add = operation("add");
    ef_value in[3] = {value("f4E2M1FN", 7), value("f64", 0x3FB999999999999A)};
    ef_value out[2];
    ef_flags flags = 0;
    // 6 + 0.1 is 1561.6 / 256.
    OK(ef_apply(half, add, in, 2, out, 2, &flags));
    EXPECT(out[0].format == format("f16") && out[0].code.low == 0x461A && flags == EF_FLAG_INEXACT);

    memset(out, UNTOUCHED, sizeof out);
    memset(&flags, UNTOUCHED, sizeof flags);
    REFUSED(ef_apply(NULL, add, in, 2, out, 1, &flags), EF_BAD_ARGUMENT, "context is null");
    REFUSED(ef_apply(half, 0, in, 2, out, 1, &flags), EF_BAD_ARGUMENT, "operation is 0");
    REFUSED(ef_apply(half, add, NULL, 2, out, 1, &flags), EF_BAD_ARGUMENT, "operands is null");
    REFUSED(ef_apply(half, add, in, 2, NULL, 1, &flags), EF_BAD_ARGUMENT, "results is null");
    REFUSED(ef_apply(half, add, in, SIZE_MAX, out, 1, &flags), EF_BAD_ARGUMENT, "cannot have the length");
    REFUSED(ef_apply(half, add, in, 1, out, 1, &flags), EF_MISMATCH, "add is float float -> float");
    REFUSED(ef_apply(half, add, in, 3, out, 1, &flags), EF_MISMATCH, "cannot take 3 values");
    REFUSED(ef_apply(half, add, in, 2, out, 0, &flags), EF_SHORT_BUFFER, "gives 1 value");
    REFUSED(ef_apply(half, operation("frexp"), in, 1, out, 1, &flags), EF_SHORT_BUFFER, "gives 2 values");
    REFUSED(ef_apply(half, operation("scalbn"), in, 2, out, 1, &flags), EF_MISMATCH, "must be an integer");
    in[1] = (ef_value){0, {UINT64_MAX, 0}};
    REFUSED(ef_apply(half, operation("scalbn"), in, 2, out, 1, &flags), EF_MISMATCH, "is no i32");
    REFUSED(ef_apply(half, add, in, 2, out, 1, &flags), EF_MISMATCH, "must be a float");
    in[1] = value("f16", 0x10000);
    REFUSED(ef_apply(half, add, in, 2, out, 1, &flags), EF_MISMATCH, "does not fit in the 16 bits");
    in[0] = value("f16", 0);
    REFUSED(ef_apply(half, operation("ilogb"), in, 1, out, 1, &flags), EF_NO_VALUE, "ilogb has no value");
    EXPECT(untouched(out, sizeof out) && untouched(&flags, sizeof flags));
    ef_context_free(half);

    in[1] = in[0];
    OK(ef_context_new(format("f16"), "like=torch", &half));
    REFUSED(ef_apply(half, add, in, 2, out, 1, &flags), EF_UNSUPPORTED, "like= does not apply to add");
    ef_context_free(half);

    ef_operation unknown = 0;
    REFUSED(ef_operation_find("mulf", &unknown), EF_UNKNOWN_NAME, "did you mean mul?");
}

static void wide_integers(void) {
    ef_context *context = NULL;
    OK(ef_context_new(format("f64"), "bits=150", &context));
    // -3 * 2^130.
    const ef_value number = value("f64", 0xC828000000000000);
    ef_value words[2];
    ef_value back;
    ef_flags flags = 1;
    OK(ef_apply(context, operation("to_signed"), &number, 1, words, 2, &flags));
    EXPECT(words[0].code.low == 0 && words[0].code.high == 0 && flags == 0);
    EXPECT(words[1].code.low == (uint64_t)-12 && words[1].code.high == UINT64_MAX && words[1].format == 0);
    OK(ef_apply(context, operation("from_signed"), words, 2, &back, 1, NULL));
    EXPECT(back.code.low == number.code.low);
    ef_context_free(context);
}

static void casts(void) {
    // 1, -2 and 1.5, whose tf32 codes are 1FC00, 60000 and 1FE00, in each layout.
    static const struct {
        const char *name;
        size_t size;
        uint8_t bytes[12];
    } layouts[] = {
        {"native", 12, {0, 0, 0x80, 0x3F, 0, 0, 0, 0xC0, 0, 0, 0xC0, 0x3F}},
        {"bytes", 9, {0, 0xFC, 1, 0, 0, 6, 0, 0xFE, 1}},
        {"packed", 8, {0, 0xFC, 1, 0, 0x30, 0x80, 0x7F, 0}},
    };
    const ef_format tf32 = format("tf32");
    ef_cast *cast = NULL;
    uint8_t out[16];
    for (size_t pair = 0; pair < 9; pair++) {
        const size_t from = pair / 3;
        const size_t to = pair % 3;
        char words[64];
        size_t size = 0;
        snprintf(words, sizeof words, "from-layout=%s layout=%s", layouts[from].name, layouts[to].name);
        memset(out, UNTOUCHED, sizeof out);
        OK(ef_array_size(tf32, layouts[to].name, 3, &size));
        OK(ef_cast_new(tf32, tf32, words, &cast));
        OK(ef_cast_run(cast, 0, 3, layouts[from].bytes, layouts[from].size, out + 1, sizeof out - 1, NULL));
        EXPECT(size == layouts[to].size && memcmp(out + 1, layouts[to].bytes, size) == 0);
        EXPECT(untouched(out, 1) && untouched(out + 1 + size, sizeof out - 1 - size));
        ef_cast_free(cast);
    }

    const uint16_t halves[4] = {0x7BFF, 0x7C00, 0x0001, 0x0002};
    ef_losses losses = {0};
    memset(out, UNTOUCHED, sizeof out);
    REFUSED(ef_cast_new(tf32, tf32, "seed=1", &cast), EF_MISMATCH, "seed= applies only to round=stochastic");
    REFUSED(ef_cast_new(tf32, tf32, "round=stochastic", &cast), EF_MISMATCH, "round=stochastic needs seed=");
    REFUSED(ef_cast_new(tf32, format("f16"), "like=torch", &cast), EF_UNSUPPORTED, "no cast from tf32");
    OK(ef_cast_new(format("f16"), format("f8E4M3FN"), NULL, &cast));
    REFUSED(ef_cast_run(cast, 0, 4, halves, 7, out, 4, NULL), EF_SHORT_BUFFER, "input needs 8 bytes, but has 7");
    REFUSED(ef_cast_run(cast, 0, 4, halves, 8, out, 3, NULL), EF_SHORT_BUFFER, "output needs 4 bytes");
    REFUSED(ef_cast_run(cast, 0, SIZE_MAX, halves, 8, out, 4, NULL), EF_LIMIT, "do not fit in memory");
    REFUSED(ef_cast_run(cast, 0, 4, NULL, 8, out, 4, NULL), EF_BAD_ARGUMENT, "input is null");
    REFUSED(ef_cast_run(cast, 0, 4, out, 8, out + 7, 4, NULL), EF_BAD_ARGUMENT, "output overlaps input");
    REFUSED(ef_cast_run(cast, 0, 4, halves, 8, out, 4, &losses), EF_BAD_ARGUMENT, "struct_size");
    OK(ef_cast_run(cast, 0, 0, NULL, 0, NULL, 0, NULL));
    EXPECT(untouched(out, sizeof out));
    losses.struct_size = sizeof losses;
    OK(ef_cast_run(cast, 0, 3, halves, 8, out, 4, &losses));
    EXPECT(losses.overflowed == 1 && losses.became_nan == 2 && losses.flushed_to_zero == 1 && !losses.became_finite);
    ef_cast_free(cast);
}

static void stochastic_casts(void) {
    enum { COUNT = 400, SPLIT = 123 };
    float values[COUNT];
    uint8_t whole[COUNT];
    uint8_t pieces[COUNT];
    for (size_t index = 0; index < COUNT; index++) {
        values[index] = 1.125F;
    }
    ef_cast *cast = NULL;
    OK(ef_cast_new(format("f32"), format("f4E2M1FN"), "round=stochastic seed=7", &cast));
    OK(ef_cast_run(cast, 0, COUNT, values, sizeof values, whole, COUNT, NULL));
    OK(ef_cast_run(cast, 0, SPLIT, values, sizeof values, pieces, SPLIT, NULL));
    OK(ef_cast_run(cast, SPLIT, COUNT - SPLIT, values, sizeof values, pieces + SPLIT, COUNT - SPLIT, NULL));
    ef_cast_free(cast);
    // A quarter go from the code 2 to the code 3, within four standard deviations.
    int up = 0;
    for (size_t index = 0; index < COUNT; index++) {
        up += whole[index] - 2;
    }
    EXPECT(memcmp(whole, pieces, COUNT) == 0 && up > 65 && up < 135);
}

// The calls on one context draw in turn what a cast of all their exact results does.
static void stochastic_operations(void) {
    enum { COUNT = 64 };
    float halves[COUNT];
    float sums[COUNT];
    uint8_t wanted[COUNT];
    uint8_t found[COUNT];
    for (size_t index = 0; index < COUNT; index++) {
        halves[index] = 0.625F;
        sums[index] = 1.25F;
    }
    ef_cast *cast = NULL;
    ef_context *context = NULL;
    ef_operation add = 0;
    OK(ef_cast_new(format("f32"), format("f4E2M1FN"), "round=stochastic seed=7", &cast));
    OK(ef_cast_run(cast, 0, COUNT, sums, sizeof sums, wanted, COUNT, NULL));
    OK(ef_context_new(format("f4E2M1FN"), "round=stochastic seed=7", &context));
    OK(ef_operation_find("add", &add));
    const ef_value operands[2] = {{format("f32"), {0x3F200000, 0}}, {format("f32"), {0x3F200000, 0}}};
    for (size_t index = 0; index < COUNT / 2; index++) {
        ef_value sum;
        OK(ef_apply(context, add, operands, 2, &sum, 1, NULL));
        found[index] = (uint8_t)sum.code.low;
    }
    const ef_input input = {halves, sizeof halves, format("f32"), NULL, 0, false};
    const ef_input inputs[2] = {input, input};
    const ef_output output = {found + COUNT / 2, COUNT / 2, NULL, 0};
    OK(ef_map(context, add, COUNT / 2, inputs, 2, &output, 1, NULL));
    EXPECT(memcmp(wanted, found, COUNT) == 0);
    ef_cast_free(cast);
    ef_context_free(context);
}

static void emitted_casts(void) {
    ef_buffer *made = NULL;
    OK(ef_emit(format("f32"), format("f16"), "round=stochastic random-bits=13", "c", "narrow", &made));
    EXPECT(strstr(ef_buffer_data(made), "uint16_t narrow(uint32_t x, uint32_t random)") != NULL);
    ef_buffer_free(made);
    REFUSED(ef_emit(format("f128"), format("f16"), NULL, "c", "narrow", &made), EF_LIMIT, "too wide");
    REFUSED(ef_emit(format("f32"), format("f16"), NULL, "go", "narrow", &made), EF_UNKNOWN_NAME, "unknown language");
    OK(ef_emit_steps(format("f32"), format("f16"), NULL, &made));
    const ef_step *last = (const ef_step *)ef_buffer_data(made) + ef_buffer_size(made) / sizeof(ef_step) - 1;
    EXPECT(strcmp(last->operation, "result") == 0 && last->bits == 32 && last->origins[0] == EF_ORIGIN_STEP);
    ef_buffer_free(made);
}

static void maps(void) {
    enum { COUNT = 101 };
    ef_context *context = NULL;
    OK(ef_context_new(format("f32"), "round=toward-zero", &context));
    float values[COUNT];
    float results[COUNT];
    int32_t exponents[COUNT];
    int8_t bytes[COUNT];
    uint8_t truths[(COUNT + 7) / 8];
    for (int index = 0; index < COUNT; index++) {
        values[index] = (float)(index - 50) * 2.75F;
    }
    const uint8_t half = 0x30;
    ef_input inputs[2] = {{.data = values, .size = sizeof values, .format = format("f32")},
                          {.data = &half, .size = 1, .format = format("f8E4M3FN"), .repeats = true}};
    ef_output outputs[2] = {{.data = results, .size = sizeof results},
                            {.data = exponents, .size = sizeof exponents, .bits = 32}};
    const ef_output integers = {.data = bytes, .size = sizeof bytes, .bits = 8};
    const ef_output bits = {.data = truths, .size = sizeof truths, .layout = "packed", .bits = 1};
    const ef_operation add = operation("add");
    ef_flags flags = 0;
    OK(ef_map(context, add, COUNT, inputs, 2, outputs, 1, &flags));
    EXPECT(flags == 0);
    OK(ef_map(context, operation("compare_ogt"), COUNT, inputs, 2, &bits, 1, NULL));
    OK(ef_map(context, operation("to_signed"), COUNT, inputs, 1, &integers, 1, &flags));
    EXPECT(flags == 0x11 && bytes[0] == -128 && bytes[49] == -2 && bytes[COUNT - 1] == 127);
    for (int index = 0; index < COUNT; index++) {
        EXPECT(results[index] == values[index] + 0.5F && (truths[index / 8] >> index % 8 & 1) == (index > 50));
    }
    OK(ef_map(context, operation("frexp"), COUNT, inputs, 1, outputs, 2, NULL));
    EXPECT(results[51] == 0.6875F && exponents[51] == 2);

    memset(results, UNTOUCHED, sizeof results);
    REFUSED(ef_map(context, add, COUNT, inputs, 1, outputs, 1, NULL), EF_MISMATCH, "float float -> float");
    REFUSED(ef_map(context, add, COUNT, NULL, 2, outputs, 1, NULL), EF_BAD_ARGUMENT, "inputs is null");
    REFUSED(ef_map(context, add, COUNT + 1, inputs, 2, outputs, 1, NULL), EF_SHORT_BUFFER, "an input needs 408");
    REFUSED(ef_map(context, add, COUNT, inputs, 2, &integers, 1, NULL), EF_MISMATCH, "no bits");
    REFUSED(ef_map(context, operation("scalbn"), COUNT, inputs, 2, outputs, 1, NULL), EF_MISMATCH, "no format");
    inputs[0].data = results;
    REFUSED(ef_map(context, add, COUNT, inputs, 2, outputs, 1, NULL), EF_BAD_ARGUMENT, "an output overlaps an input");
    EXPECT(untouched(results, sizeof results));
    ef_context_free(context);
}

static void scaled(void) {
    const float values[4] = {112.0F, -17.0F, 3.0F, 40.0F};
    const ef_format f32 = format("f32");
    ef_quantizer *quantizer = NULL;
    ef_quantizer_info info = {.struct_size = sizeof info};
    uint8_t out[5];
    REFUSED(ef_quantizer_new(f32, "mxfp5", 1, 4, NULL, &quantizer), EF_UNKNOWN_NAME, "unknown scheme");
    REFUSED(ef_quantizer_new(f32, "mxfp4", SIZE_MAX, 4, NULL, &quantizer), EF_LIMIT, "does not fit in memory");
    // Under rceil the scale is 32, where the usual 16 would saturate 112.
    OK(ef_quantizer_new(f32, "mxfp4", 1, 4, "scale-rule=rceil layout=bytes", &quantizer));
    OK(ef_quantizer_describe(quantizer, &info));
    EXPECT(info.element == format("f4E2M1FN") && info.scale == format("f8E8M0FNU") && !info.has_tensor_scale);
    EXPECT(info.scale_rows == 1 && info.scale_columns == 1 && info.elements_size == 4 && info.scales_size == 1);
    memset(out, UNTOUCHED, sizeof out);
    REFUSED(ef_quantize(quantizer, values, 16, out, 4, out + 4, 0, NULL), EF_SHORT_BUFFER, "scales needs 1");
    REFUSED(ef_quantize(quantizer, values, 16, out, 4, out + 3, 1, NULL), EF_BAD_ARGUMENT, "elements overlaps scales");
    EXPECT(untouched(out, sizeof out));
    OK(ef_quantize(quantizer, values, 16, out, 4, out + 4, 1, NULL));
    EXPECT(memcmp(out, (uint8_t[]){0x6, 0x9, 0x0, 0x2, 127 + 5}, 5) == 0);
    ef_quantizer_free(quantizer);

    // The elements are 6 and -1, and their scale is 2.
    const uint8_t elements = 0xA7;
    const uint8_t scale = 0x40;
    float back[2];
    OK(ef_quantizer_new(f32, "nvfp4", 1, 2, NULL, &quantizer));
    REFUSED(ef_quantize(quantizer, values, 8, out, 1, out + 1, 1, NULL), EF_BAD_ARGUMENT, "tensor_scale is null");
    REFUSED(ef_dequantize(quantizer, &elements, 1, &scale, 1, NULL, back, 8), EF_MISMATCH, "needs its tensor scale");
    OK(ef_dequantize(quantizer, &elements, 1, &scale, 1, &(ef_tensor_scale){4.0F, false}, back, sizeof back));
    EXPECT(back[0] == 48.0F && back[1] == -8.0F);
    OK(ef_quantize(quantizer, back, sizeof back, out, 1, out + 1, 1, &(ef_tensor_scale){0.25F, true}));
    EXPECT(out[0] == elements && out[1] == scale);
    ef_quantizer_free(quantizer);
}

static void sizes(void) {
    static const struct {
        const char *type;
        const char *figure;
        const char *options;
        uint64_t size;
    } cases[] = {
        {"tensor<?x3xi79>", "elements", "extents=4", 12},
        {"tensor<?x?xi79>", "bits", "extents=4,3", 948},
        {"tensor<12xi79>", "packed_bytes", NULL, 119},
        {"tensor<12xi79>", "dense_bytes", NULL, 120},
        {"vector<3xindex>", "bits", "index-width=32", 96},
        {"memref<4xf32, strided<[2]>>", "span_bytes", NULL, 28},
        {"vector<3xf32>", "layout.bits", NULL, 128},
        {"vector<3xf32>", "layout.bytes", NULL, 16},
        {"i64", "layout.abi_align", NULL, 4},
        {"i64", "layout.preferred_align", NULL, 8},
    };
    uint64_t size = 0;
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        OK(ef_type_size(cases[index].type, cases[index].figure, cases[index].options, &size));
        EXPECT(size == cases[index].size);
    }
    REFUSED(ef_type_size("tensor<4xf33>", "bits", NULL, &size), EF_UNKNOWN_NAME, "line 1, column 10");
    REFUSED(ef_type_size("f32", "bytes", NULL, &size), EF_UNKNOWN_NAME, "unknown figure");
    REFUSED(ef_type_size("tensor<4294967296x4294967296xi8>", "bits", NULL, &size), EF_LIMIT, "64 bits");
    EXPECT(size == 8);
}

static ef_type type(const char *name, uint32_t integer_bits, ef_type_traits traits, const uint64_t *extent) {
    return (ef_type){sizeof(ef_type), name ? format(name) : 0, integer_bits, traits, extent, extent ? 1 : 0, 0};
}

static bool has_bytes(ef_buffer *buffer, const void *bytes, size_t size) {
    const bool equal = ef_buffer_size(buffer) == size && memcmp(ef_buffer_data(buffer), bytes, size) == 0;
    ef_buffer_free(buffer);
    return equal;
}

static ef_status fold(const char *name, const char *words, const ef_constant *in, size_t count, ef_type to,
                      ef_buffer **out) {
    const ef_type *types = &to;
    return ef_fold(name, NULL, words, in, count, &types, out, 1, NULL);
}

static void folds(void) {
    const uint64_t three = 3;
    const ef_type floats = type("f32", 0, EF_TYPE_TENSOR, &three);
    const ef_type fp4 = type("f4E2M1FN", 0, EF_TYPE_TENSOR, &three);
    const ef_type truths = type(NULL, 1, EF_TYPE_TENSOR, &three);
    const ef_type bytes = type(NULL, 8, EF_TYPE_TENSOR, &three);
    const float values[3] = {5.9F, -1.0F, 300.0F};
    const float two = 2.0F;
    const uint8_t yes = 1;
    const ef_constant in[3] = {{&truths, &yes, 1}, {&floats, values, sizeof values}, {&floats, &two, sizeof two}};
    ef_buffer *out = NULL;
    EXPECT(ef_fold_knows("math.exp") && !ef_fold_knows("arith.addi") && !ef_fold_knows(NULL));
    OK(fold("arith.mulf", NULL, in + 1, 2, floats, &out));
    EXPECT(has_bytes(out, (float[]){11.8F, -2.0F, 600.0F}, 12));
    OK(fold("arith.negf", NULL, in + 2, 1, floats, &out));
    EXPECT(has_bytes(out, (float[]){-2.0F}, 4));
    OK(fold("arith.cmpf", "predicate=ogt", in + 1, 2, truths, &out));
    EXPECT(has_bytes(out, (uint8_t[]){1, 0, 1}, 3));
    OK(fold("arith.truncf", "round=down", in + 1, 1, fp4, &out));
    EXPECT(has_bytes(out, (uint8_t[]){0x6, 0xA, 0x7}, 3));
    OK(fold("spirv.ConvertFToS", "overflow=saturate", in + 1, 1, bytes, &out));
    EXPECT(has_bytes(out, (int8_t[]){5, -1, 127}, 3));
    OK(fold("stablehlo.reduce_precision", "precision=8,1", in + 1, 1, floats, &out));
    EXPECT(has_bytes(out, (float[]){6.0F, -1.0F, 256.0F}, 12));
    OK(fold("stablehlo.iota", "dimensions=0", NULL, 0, bytes, &out));
    EXPECT(has_bytes(out, (uint8_t[]){0, 1, 2}, 3));
    // A result that is an operand has its own copy.
    OK(fold("arith.select", NULL, in, 3, floats, &out));
    EXPECT(ef_buffer_data(out) != (const char *)values && has_bytes(out, values, sizeof values));

    const ef_type single = type("f32", 0, 0, NULL);
    const ef_type *types[2] = {&single, &single};
    const uint32_t least = 1;
    const ef_constant tiny[2] = {{&single, &least, 4}, {&single, &least, 4}};
    ef_buffer *both[2];
    ef_flags flags = 0;
    OK(ef_fold("math.sincos", "{fastmath = #arith.fastmath<fast>}", "subnormals=flush", tiny, 1, types, both, 2,
               &flags));
    EXPECT(has_bytes(both[0], (float[]){0.0F}, 4) && has_bytes(both[1], (float[]){1.0F}, 4) && flags == 0);

    out = NULL;
    REFUSED(fold("spirv.FAdd", "execution-modes=DenormFlushToZero:32", tiny, 2, single, &out), EF_NO_VALUE, "modes");
    REFUSED(fold("arith.addi", NULL, in + 1, 2, floats, &out), EF_UNKNOWN_NAME, "does not know arith.addi");
    REFUSED(fold("arith.fptosi", NULL, in + 1, 1, bytes, &out), EF_NO_VALUE, "300 is out of range");
    REFUSED(fold("math.sqrt", "nnan", in + 1, 1, floats, &out), EF_NO_VALUE, "nnan");
    REFUSED(fold("math.exp", "ninf", in + 1, 1, floats, &out), EF_NO_VALUE, "ninf");
    REFUSED(fold("math.exp", "exact", in + 1, 1, floats, &out), EF_NOT_EXACT, "not exact");
    REFUSED(fold("arith.addf", NULL, in, 2, floats, &out), EF_MISMATCH, "arith.addf");
    REFUSED(fold("arith.negf", NULL, &(ef_constant){&floats, values, 8}, 1, floats, &out), EF_MISMATCH,
            "operand 0: tensor<3xf32> takes 12 bytes, or 4 for a splat, but the data has 8");
    REFUSED(fold("arith.negf", NULL, &(ef_constant){&floats, NULL, 4}, 1, floats, &out), EF_BAD_ARGUMENT,
            "data is null");
    REFUSED(fold("arith.negf", NULL, &(ef_constant){NULL, values, 4}, 1, floats, &out), EF_BAD_ARGUMENT,
            "type is null");
    REFUSED(fold("arith.negf", NULL, tiny, 1, type("f32", 8, 0, NULL), &out), EF_MISMATCH, "result 0: the fields");
    REFUSED(fold("arith.negf", NULL, tiny, 1, type(NULL, 0, 0, NULL), &out), EF_MISMATCH, "neither a format");
    REFUSED(fold("arith.negf", NULL, tiny, 1, single, NULL), EF_BAD_ARGUMENT, "results is null");
    REFUSED(ef_fold("arith.negf", "{odd = 1}", NULL, tiny, 1, types, &out, 1, NULL), EF_UNSUPPORTED, "attribute odd");
    REFUSED(ef_fold("arith.negf", "nnan", NULL, tiny, 1, types, &out, 1, NULL), EF_UNSUPPORTED, "syntax");

    // A later header's type will do, unless it uses a later field.
    struct {
        ef_type type;
        uint64_t later;
    } grown = {single, 1};
    grown.type.struct_size = sizeof grown;
    REFUSED(fold("arith.negf", NULL, &(ef_constant){&grown.type, &two, 4}, 1, single, &out), EF_UNSUPPORTED, "later");
    EXPECT(out == NULL);
    grown.later = 0;
    OK(fold("arith.negf", NULL, &(ef_constant){&grown.type, &two, 4}, 1, single, &out));
    ef_buffer_free(out);
}

static void programs(void) {
    const char *source = "%x = arith.constant 4.0 : f16\n%y = math.sqrt %x : f16\n";
    ef_buffer *out = NULL;
    size_t count = 0;
    OK(ef_fold_text(source, strlen(source), "exact prune", &count, &out));
    EXPECT(count == 1 && has_text(out, "%y = arith.constant 2.0 : f16\n"));
    REFUSED(ef_fold_text("\n {", 3, NULL, &count, &out), EF_SYNTAX, "line 2, column 2");

    // After the header and the memory model: a float type, the constant 2, and a function that negates it.
    const uint32_t header[8] = {0x07230203, 0x10000, 0, 8, 0, 0x3000E, 0, 1};
    const uint32_t before[] = {0x30016, 1, 32, 0x30021, 2, 1,       0x4002B, 1, 3, 0x40000000, 0x50036, 1,
                               4,       0, 2,  0x200F8, 5, 0x4007F, 1,       6, 3, 0x200FE,    6,       0x10038};
    const uint32_t after[] = {0x30016, 1, 32, 0x30021, 2, 1,       0x4002B, 1,       6, 0xC0000000,
                              0x50036, 1, 4,  0,       2, 0x200F8, 5,       0x200FE, 6, 0x10038};
    uint32_t words[32];
    memcpy(words, header, sizeof header);
    memcpy(words + 8, before, sizeof before);
    REFUSED(ef_fold_spirv(words, 8, NULL, &count, &out), EF_SYNTAX, "ends within its header");
    OK(ef_fold_spirv(words, sizeof header + sizeof before, "prune", &count, &out));
    memcpy(words + 8, after, sizeof after);
    EXPECT(count == 1 && has_bytes(out, words, sizeof header + sizeof after));
}

static void dot_products(void) {
    const ef_operation dot = operation("dot");
    const ef_value large = value("f8E4M3FN", 0x78);
    const ef_value three = value("f8E4M3FN", 0x44);
    const ef_value terms[] = {large, three, large, three, value("f32", 0x3F800000)};
    ef_context *context = NULL;
    ef_value sum;
    ef_flags flags = 1;
    OK(ef_context_new(format("f32"), NULL, &context));
    OK(ef_apply(context, dot, terms, 5, &sum, 1, &flags));
    EXPECT(sum.code.low == 0x47800500 && flags == 0);
    OK(ef_apply(context, operation("sum"), terms, 5, &sum, 1, NULL));
    EXPECT(sum.code.low == 0x4401C000);
    OK(ef_apply(context, dot, &three, 1, &sum, 1, NULL));
    EXPECT(sum.code.low == 0x40400000);
    REFUSED(ef_apply(context, dot, terms, 4, &sum, 1, NULL), EF_MISMATCH, "not 4 values");
    REFUSED(ef_apply(context, operation("sum"), terms, 0, &sum, 1, NULL), EF_MISMATCH, "sum");
    ef_context_free(context);

    // Beside 256 * 256, this unit keeps multiples of 8.
    OK(ef_context_new(format("f32"), "like=ada-mma", &context));
    OK(ef_apply(context, dot, terms, 5, &sum, 1, NULL));
    EXPECT(sum.code.low == 0x47800400);
    REFUSED(ef_apply(context, dot, terms, 3, &sum, 1, NULL), EF_UNSUPPORTED, "in one format");
    REFUSED(ef_apply(context, operation("add"), terms, 2, &sum, 1, NULL), EF_UNSUPPORTED, "only dot");
    ef_context_free(context);

    ef_cast *cast = NULL;
    ef_checker *checker = NULL;
    REFUSED(ef_context_new(format("f32"), "like=ada-mma round=up", &context), EF_UNSUPPORTED, "does not apply");
    REFUSED(ef_cast_new(format("f32"), format("f16"), "like=ada-mma", &cast), EF_UNSUPPORTED, "only dot");
    REFUSED(ef_checker_new("dot", format("f16"), 0, 0, NULL, &checker), EF_MISMATCH, "terms=");
}

static void checkers(void) {
    const ef_format f16 = format("f16");
    ef_checker *checker = NULL;
    REFUSED(ef_checker_new("add", f16, f16, 0, NULL, &checker), EF_UNSUPPORTED, "an addend does not apply to add");
    REFUSED(ef_checker_new("add", f16, 0, 0, "bits=8", &checker), EF_UNSUPPORTED, "bits= does not apply to add");
    OK(ef_checker_new("fma", f16, format("f32"), 0, "count=1", &checker));
    uint64_t cases = 0;
    uint64_t mismatches = 0;
    REFUSED(ef_checker_report(checker, &cases, &mismatches, NULL), EF_MISMATCH, "no cases");

    ef_code in[3];
    REFUSED(ef_checker_next(checker, in, 2), EF_SHORT_BUFFER, "operands needs 3 codes");
    OK(ef_checker_next(checker, in, 3));
    REFUSED(ef_checker_next(checker, in, 3), EF_END, "no more cases");

    // 2 * 3 + 1, with the addend and the result in f32.
    memcpy(in, (ef_code[]){{0x4000, 0}, {0x4200, 0}, {0x3F800000, 0}}, sizeof in);
    ef_code out;
    ef_flags flags = 1;
    OK(ef_checker_expected(checker, in, 3, &out, 1, &flags));
    EXPECT(out.low == 0x40E00000 && out.high == 0 && flags == 0);
    OK(ef_checker_add(checker, in, 3, &out, 1, 0));
    REFUSED(ef_checker_add(checker, in, 3, &out, 1, EF_FLAG_INEXACT), EF_WRONG_ANSWER, "flags 01 (inexact)");
    out.low++;
    REFUSED(ef_checker_add(checker, in, 3, &out, 1, EF_NO_FLAGS), EF_WRONG_ANSWER, "expected 40E00000 (7), but got");
    REFUSED(ef_checker_add(checker, in, 2, &out, 1, 0), EF_MISMATCH, "fma takes codes of [16, 16, 32] bits");
    REFUSED(ef_checker_add(checker, in, 3, NULL, 0, 0), EF_MISMATCH, "fma gives 1 code, not 0");
    REFUSED(ef_checker_add(checker, in, 3, &out, 1, 32), EF_MISMATCH, "not a set of the five flags");
    REFUSED(ef_checker_add(NULL, in, 3, &out, 1, 0), EF_BAD_ARGUMENT, "checker is null");
    REFUSED(ef_checker_add_unknown(checker, in, 3), EF_WRONG_ANSWER, "expected 40E00000 (7), but got x or z");
    OK(ef_checker_report(checker, &cases, &mismatches, NULL));
    EXPECT(cases == 4 && mismatches == 3);
    ef_checker_free(checker);
}

// Feeds a checker of `neg` right answers: for so many of its cases, and then so many more times for the last of those.
static ef_status report_after(const char *options, int cases, int repeats) {
    ef_checker *checker = NULL;
    ef_code operand = {0, 0};
    OK(ef_checker_new("neg", format("f32"), 0, 0, options, &checker));
    for (int index = 0; index < cases + repeats; index++) {
        OK(index < cases ? ef_checker_next(checker, &operand, 1) : EF_OK);
        const ef_code result = {operand.low ^ 0x80000000U, 0};
        OK(ef_checker_add(checker, &operand, 1, &result, 1, EF_NO_FLAGS));
    }
    const ef_status status = ef_checker_report(checker, NULL, NULL, NULL);
    ef_checker_free(checker);
    return status;
}

static void broken_benches(void) {
    OK(report_after("count=300 seed=5", 300, 0));
    REFUSED(report_after("count=300 seed=5", 299, 0), EF_MISMATCH, "stop after 299 of the 300 vectors");
    REFUSED(report_after(NULL, 1, 0), EF_MISMATCH, "stop after 1 of");
    REFUSED(report_after("count=300", 1, 299), EF_MISMATCH, "only 1 distinct input");
}

typedef struct {
    const ef_checker *checker;
    const ef_context *context;
    char unknown_name[2];
} worker;

static void *work(void *argument) {
    const worker *own = argument;
    const ef_format fp6 = format("f6E3M2FN");
    const ef_operation mul = operation("mul");
    ef_format none = 0;
    ef_code in[2];
    while (ef_checker_next(own->checker, in, 2) == EF_OK) {
        ef_value product;
        ef_flags flags = 0;
        EXPECT(ef_format_find(own->unknown_name, &none) == EF_UNKNOWN_NAME);
        OK(ef_apply(own->context, mul, (ef_value[]){{fp6, in[0]}, {fp6, in[1]}}, 2, &product, 1, &flags));
        OK(ef_checker_add(own->checker, in, 2, &product.code, 1, flags));
        EXPECT(strchr(ef_message(), own->unknown_name[0]));
    }
    return NULL;
}

// They share a checker and a context, and each keeps its own message.
static void threads(void) {
    enum { THREADS = 4 };
    ef_checker *checker = NULL;
    ef_context *context = NULL;
    OK(ef_checker_new("mul", format("f6E3M2FN"), 0, 0, NULL, &checker));
    OK(ef_context_new(format("f6E3M2FN"), NULL, &context));
    pthread_t running[THREADS];
    worker workers[THREADS];
    for (int index = 0; index < THREADS; index++) {
        workers[index] = (worker){checker, context, {"!#$%"[index], 0}};
        EXPECT(pthread_create(&running[index], NULL, work, &workers[index]) == 0);
    }
    for (int index = 0; index < THREADS; index++) {
        EXPECT(pthread_join(running[index], NULL) == 0);
    }
    uint64_t cases = 0;
    OK(ef_checker_report(checker, &cases, NULL, NULL));
    EXPECT(cases == 4096);
    ef_context_free(context);
    ef_checker_free(checker);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "threads") == 0) {
        threads();
        return EXIT_SUCCESS;
    }
    abi();
    formats();
    options();
    text();
    operands();
    wide_integers();
    casts();
    stochastic_casts();
    stochastic_operations();
    emitted_casts();
    maps();
    scaled();
    sizes();
    folds();
    programs();
    dot_products();
    checkers();
    broken_benches();
    return EXIT_SUCCESS;
}
