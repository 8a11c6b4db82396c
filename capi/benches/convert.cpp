// Times a conversion through ef_apply beside APFloat's, and a sweep of a function beside a loop that only calls it.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <llvm/ADT/APFloat.h>
#include <vector>

#include "../tests/expect.h"

namespace {

constexpr size_t COUNT = 1 << 16;

template <typename Work> double seconds(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void time_conversions(const char *target, const llvm::fltSemantics &semantics) {
    ef_context *context = nullptr;
    OK(ef_context_new(format(target), nullptr, &context));
    const ef_operation convert = operation("convert");
    std::vector<llvm::APFloat> theirs;
    std::vector<ef_value> ours;
    for (size_t index = 0; index < COUNT; index++) {
        theirs.emplace_back((static_cast<double>(index * 7919 % 20011) / 970.0) - 10.0);
        ours.push_back({format("f64"), {theirs.back().bitcastToAPInt().getZExtValue(), 0}});
    }
    std::vector<double> ratios;
    for (int round = 0; round < 21; round++) {
        uint64_t sum = 0;
        const double own = seconds([&] {
            for (const ef_value &value : ours) {
                ef_value result;
                ef_flags flags = 0;
                OK(ef_apply(context, convert, &value, 1, &result, 1, &flags));
                sum += result.code.low;
            }
        });
        const double peer = seconds([&] {
            for (llvm::APFloat value : theirs) {
                bool loses_info = false;
                value.convert(semantics, llvm::APFloat::rmNearestTiesToEven, &loses_info);
                sum -= value.bitcastToAPInt().getZExtValue();
            }
        });
        EXPECT(sum == 0);
        ratios.push_back(peer / own);
    }
    std::sort(ratios.begin(), ratios.end());
    std::printf("| `convert` from f64 to %s, beside APFloat | %.2f | 2 |\n", target, ratios[10]);
    ef_context_free(context);
}

void narrow(const void *input, void *output, size_t count, void *cast) {
    OK(ef_cast_run(static_cast<const ef_cast *>(cast), 0, count, input, 4 * count, output, count, nullptr));
}

void time_sweep() {
    ef_cast *cast = nullptr;
    ef_checker *checker = nullptr;
    OK(ef_cast_new(format("f32"), format("f8E4M3FN"), nullptr, &cast));
    OK(ef_checker_new("convert", format("f32"), 0, format("f8E4M3FN"), "count=4294967296", &checker));
    uint64_t mismatches = 1;
    const double own = seconds([&] { OK(ef_checker_run(checker, narrow, cast, nullptr, &mismatches, nullptr)); });
    EXPECT(mismatches == 0);
    std::vector<uint32_t> input(COUNT);
    std::vector<uint8_t> expected(COUNT);
    std::vector<uint8_t> actual(COUNT);
    const double peer = seconds([&] {
        for (uint64_t start = 0; start >> 32 == 0; start += COUNT) {
            for (uint32_t index = 0; index < COUNT; index++) {
                input[index] = static_cast<uint32_t>(start) + index;
            }
            narrow(input.data(), expected.data(), COUNT, cast);
            narrow(input.data(), actual.data(), COUNT, cast);
            EXPECT(expected == actual);
        }
    });
    std::printf("| a sweep of 2^32 inputs in %.1f s, beside a loop around `ef_cast_run` | %.2f | 0.5 |\n", own,
                peer / own);
    ef_checker_free(checker);
    ef_cast_free(cast);
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape): one that escapes fails the benchmark.
    std::puts("| job | the peer's time over ours | target |\n| --- | --- | --- |");
    time_conversions("f32", llvm::APFloat::IEEEsingle());
    time_conversions("bf16", llvm::APFloat::BFloat());
    time_conversions("f8E4M3FN", llvm::APFloat::Float8E4M3FN());
    time_sweep();
}
