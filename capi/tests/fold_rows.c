// Folds one operation on each row of a table of codes, for the tests of lowering.

#include <everyfloat.h>
#include <stdlib.h>

// The first of `names` is the result's type, and the rest are those of the `count` operands.
void fold_rows(const char *operation, const char *options, const char *const *names, int count, const uint64_t *codes,
               int rows, uint64_t *results, bool *has_value) {
    ef_type types[4] = {{0}};
    size_t sizes[4] = {0};
    for (int place = 0; place <= count; place++) {
        ef_format_info info = {.struct_size = sizeof info};
        types[place].struct_size = sizeof(ef_type);
        if (ef_format_find(names[place], &types[place].format) == EF_OK) {
            ef_format_describe(types[place].format, &info);
        } else {
            info.bits = types[place].integer_bits = (uint32_t)strtoul(names[place] + 1, NULL, 10);
        }
        sizes[place] = (info.bits + 7) / 8;
    }
    for (int row = 0; row < rows; row++) {
        ef_constant operands[3];
        for (int place = 0; place < count; place++) {
            operands[place] = (ef_constant){&types[place + 1], codes++, sizes[place + 1]};
        }
        const ef_type *result = &types[0];
        ef_buffer *folded = NULL;
        has_value[row] = ef_fold(operation, NULL, options, operands, (size_t)count, &result, &folded, 1, NULL) == EF_OK;
        for (size_t byte = 0; byte < ef_buffer_size(folded); byte++) {
            results[row] |= (uint64_t)(unsigned char)ef_buffer_data(folded)[byte] << (8 * byte);
        }
        ef_buffer_free(folded);
    }
}
