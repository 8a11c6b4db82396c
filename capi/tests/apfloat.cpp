// The arithmetic of docs/apfloat.md, against LLVM's own APFloat: bits and status, in each mode.

#include <everyfloat.hpp>
#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APSInt.h>

#include "expect.h"

namespace ef = everyfloat;
using llvm::APFloat;
using llvm::RoundingMode;

namespace {

/// APFloat's way: it changes `x[0]` in place, and gives a status.
using Call = APFloat::opStatus (*)(APFloat *x, RoundingMode mode);

struct Row {
    const char *operation;
    Call call;
};

template <APFloat (*Function)(const APFloat &, const APFloat &)> APFloat::opStatus choose(APFloat *x, RoundingMode) {
    x[0] = Function(x[0], x[1]);
    return APFloat::opOK;
}

constexpr std::array<Row, 21> ROWS{{
    {"add", [](APFloat *x, RoundingMode mode) { return x[0].add(x[1], mode); }},
    {"sub", [](APFloat *x, RoundingMode mode) { return x[0].subtract(x[1], mode); }},
    {"mul", [](APFloat *x, RoundingMode mode) { return x[0].multiply(x[1], mode); }},
    {"div", [](APFloat *x, RoundingMode mode) { return x[0].divide(x[1], mode); }},
    {"fma", [](APFloat *x, RoundingMode mode) { return x[0].fusedMultiplyAdd(x[1], x[2], mode); }},
    {"remainder", [](APFloat *x, RoundingMode) { return x[0].remainder(x[1]); }},
    {"fmod", [](APFloat *x, RoundingMode) { return x[0].mod(x[1]); }},
    {"next_up", [](APFloat *x, RoundingMode) { return x[0].next(false); }},
    {"next_down", [](APFloat *x, RoundingMode) { return x[0].next(true); }},
    {"floor", [](APFloat *x, RoundingMode) { return x[0].roundToIntegral(RoundingMode::TowardNegative); }},
    {"ceil", [](APFloat *x, RoundingMode) { return x[0].roundToIntegral(RoundingMode::TowardPositive); }},
    {"rint", [](APFloat *x, RoundingMode mode) { return x[0].roundToIntegral(mode); }},
    {"neg", [](APFloat *x, RoundingMode) { return x[0].changeSign(), APFloat::opOK; }},
    {"abs", [](APFloat *x, RoundingMode) { return x[0].clearSign(), APFloat::opOK; }},
    {"copysign", [](APFloat *x, RoundingMode) { return x[0].copySign(x[1]), APFloat::opOK; }},
    {"minnum_2008", choose<llvm::minnum>},
    {"maxnum_2008", choose<llvm::maxnum>},
    {"minimum", choose<llvm::minimum>},
    {"maximum", choose<llvm::maximum>},
    {"minnum", choose<llvm::minimumnum>},
    {"maxnum", choose<llvm::maximumnum>},
}};

APFloat from_code(const llvm::fltSemantics &semantics, ef_code code) {
    return {semantics, llvm::APInt(APFloat::getSizeInBits(semantics), {code.low, code.high})};
}

/// The status bits in which the page says that APFloat may differ.
unsigned excused(std::string_view name, const APFloat &result, RoundingMode mode) {
    if (name == "floor" || name == "ceil") {
        return APFloat::opInexact;
    }
    if (name.substr(0, 3) == "min" || name.substr(0, 3) == "max") {
        return APFloat::opInvalidOp;
    }
    if (result.isLargest() && mode != RoundingMode::NearestTiesToEven && mode != RoundingMode::NearestTiesToAway) {
        return APFloat::opOverflow;
    }
    return result.isSmallestNormalized() ? APFloat::opUnderflow : APFloat::opOK;
}

void compare(const Row &row, ef_format in, const llvm::fltSemantics &semantics) {
    std::vector<std::pair<RoundingMode, ef::Context>> contexts;
    for (const RoundingMode mode :
         {RoundingMode::NearestTiesToEven, RoundingMode::NearestTiesToAway, RoundingMode::TowardZero,
          RoundingMode::TowardPositive, RoundingMode::TowardNegative}) {
        contexts.emplace_back(mode, ef::Context::make(in, ef::llvm_rounding(mode)).value());
    }
    const ef_operation what = operation(row.operation);
    const ef::Checker cases = ef::Checker::make(row.operation, in, 0, "count=500").value();
    while (const auto codes = cases.next()) {
        for (const auto &[mode, context] : contexts) {
            std::vector<ef_value> operands;
            std::vector<APFloat> theirs;
            for (const ef_code code : codes.value()) {
                operands.push_back({in, code});
                theirs.push_back(from_code(semantics, code));
            }
            const auto ours = context.apply(what, operands, 1).value();
            const APFloat result = from_code(semantics, ours.value[0].code);
            const unsigned differing = row.call(theirs.data(), mode) ^ ef::llvm_status(ours.flags);
            EXPECT(result.isNaN() ? theirs[0].isNaN() : result.bitwiseIsEqual(theirs[0]));
            EXPECT((differing & ~excused(row.operation, result, mode)) == 0);
        }
    }
}

ef_value to_value(ef_format in, const APFloat &number) {
    const llvm::APInt bits = number.bitcastToAPInt().zext(128);
    return {in, {bits.getRawData()[0], bits.getRawData()[1]}};
}

/// The calls whose operands or results are not all floats of one format.
void compare_mixed(ef_format in, const llvm::fltSemantics &semantics) {
    const RoundingMode mode = RoundingMode::NearestTiesToEven;
    const ef::Context own = ef::Context::make(in, "bits=16").value();
    const ef::Context half = ef::Context::make(format("f16"), "").value();
    const ef::Checker cases = ef::Checker::make("add", in, 0, "count=500").value();
    while (const auto codes = cases.next()) {
        const APFloat x = from_code(semantics, codes.value()[0]);
        const APFloat y = from_code(semantics, codes.value()[1]);
        const ef_value ours = to_value(in, x);
        const auto is = [](const ef_value &value, const APFloat &number) {
            const APFloat found = from_code(number.getSemantics(), value.code);
            return found.isNaN() ? number.isNaN() : found.bitwiseIsEqual(number);
        };

        APFloat narrow = x;
        bool flag = false;
        const unsigned status = narrow.convert(APFloat::IEEEhalf(), mode, &flag);
        const auto converted = half.apply(operation("convert"), {ours}).value();
        EXPECT(is(converted.value, narrow));
        const bool is_copied = x.isSignaling() && &semantics == &APFloat::IEEEhalf();
        const unsigned excuses = is_copied ? unsigned{APFloat::opInvalidOp} : excused("convert", narrow, mode);
        EXPECT(((status ^ ef::llvm_status(converted.flags)) & ~excuses) == 0);
        EXPECT(x.isNaN() || flag == ((converted.flags & EF_FLAG_INEXACT) != 0));

        llvm::APSInt whole(16, false);
        const unsigned rounded = x.convertToInteger(whole, mode, &flag);
        const auto integer = own.apply(operation("to_signed"), {ours}).value();
        EXPECT(static_cast<int64_t>(integer.value.code.low) == whole.getExtValue());
        EXPECT(rounded == ef::llvm_status(integer.flags));
        APFloat back(semantics);
        back.convertFromAPInt(whole, true, mode);
        EXPECT(is(own.apply(operation("from_signed"), {integer.value}).value().value, back));
        const auto scaled = own.apply(operation("scalbn"), {to_value(in, y), integer.value}).value();
        EXPECT(is(scaled.value, llvm::scalbn(y, static_cast<int>(whole.getExtValue()), mode)));

        int exponent = 0;
        const auto split = own.apply(operation("frexp"), std::vector<ef_value>{ours}, 2).value();
        EXPECT(is(split.value[0], llvm::frexp(x, exponent, mode)));
        EXPECT(static_cast<int>(split.value[1].code.low) == (x.isFinite() ? exponent : 0));
        const auto logarithm = own.apply(operation("ilogb"), {ours});
        EXPECT(x.isFiniteNonZero() ? static_cast<int>(logarithm.value().value.code.low) == llvm::ilogb(x) : !logarithm);
        const auto less = own.apply(operation("compare_olt"), {ours, to_value(in, y)}).value();
        EXPECT((less.value.code.low != 0) == (x.compare(y) == APFloat::cmpLessThan));
    }
}

/// The rows of the page's table of differences that concern conversions and formats without infinity.
void compare_edges() {
    const RoundingMode mode = RoundingMode::NearestTiesToEven;
    const auto differs = [&](APFloat x, const char *target, const llvm::fltSemantics &semantics, ef_flags ours,
                             unsigned theirs, bool loses_info) {
        const ef::Context context = ef::Context::make(format(target), "").value();
        EXPECT(context.apply(operation("convert"), {to_value(format("f32"), x)}).value().flags == ours);
        bool lost = false;
        EXPECT(x.convert(semantics, mode, &lost) == theirs && lost == loses_info);
    };
    const llvm::fltSemantics &single = APFloat::IEEEsingle();
    differs(APFloat::getSNaN(single), "f64", APFloat::IEEEdouble(), EF_FLAG_INVALID, APFloat::opInvalidOp, false);
    differs(APFloat(-0.0F), "f8E4M3FNUZ", APFloat::Float8E4M3FNUZ(), 0, APFloat::opInexact, true);
    differs(APFloat::getInf(single), "f8E4M3FN", APFloat::Float8E4M3FN(), EF_FLAG_INVALID, APFloat::opInexact, true);

    APFloat one = APFloat::getOne(APFloat::Float8E4M3FN());
    const APFloat zero = APFloat::getZero(APFloat::Float8E4M3FN());
    const ef_format fp8 = format("f8E4M3FN");
    const auto pole =
        ef::Context::make(fp8, "").value().apply(operation("div"), {to_value(fp8, one), to_value(fp8, zero)});
    EXPECT(pole.value().flags == (EF_FLAG_INVALID | EF_FLAG_DIVIDE_BY_ZERO));
    EXPECT(one.divide(zero, mode) == APFloat::opDivByZero);
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape): one that escapes fails the test.
    const std::array<std::pair<const char *, const llvm::fltSemantics *>, 6> formats{{
        {"f8E5M2", &APFloat::Float8E5M2()},
        {"f16", &APFloat::IEEEhalf()},
        {"bf16", &APFloat::BFloat()},
        {"f32", &APFloat::IEEEsingle()},
        {"f64", &APFloat::IEEEdouble()},
        {"f128", &APFloat::IEEEquad()},
    }};
    for (const auto &[name, semantics] : formats) {
        for (const Row &row : ROWS) {
            compare(row, format(name), *semantics);
        }
        compare_mixed(format(name), *semantics);
    }
    compare_edges();
}
