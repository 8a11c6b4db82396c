// everyfloat for C++17: owning types over everyfloat.h, which says what each call does. docs/c.md is the manual.
//
// Whatever can fail gives a Result, so it also works with -fno-exceptions.
//
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef EVERYFLOAT_HPP
#define EVERYFLOAT_HPP

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "everyfloat.h"

namespace everyfloat {

/// Why a call did not succeed.
class Error : public std::runtime_error {
public:
    /// Takes this thread's `ef_message`.
    explicit Error(ef_status status) : Error(status, ef_message()) {}
    Error(ef_status status, const char *message) : std::runtime_error(message), status_(status) {}
    [[nodiscard]] ef_status status() const { return status_; }

private:
    ef_status status_;
};

/// A value or an Error. Taking the value of an Error throws it or, without exceptions, prints it and aborts.
template <class T = std::monostate> class [[nodiscard]] Result {
public:
    Result(T value) : outcome_(std::move(value)) {}
    Result(const Error &error) : outcome_(error) {}

    explicit operator bool() const { return outcome_.index() == 0; }
    [[nodiscard]] const Error &error() const { return std::get<Error>(outcome_); }
    [[nodiscard]] const T &value() const & { return checked(*this); }
    T value() && { return std::move(checked(*this)); }
    const T *operator->() const { return &value(); }

private:
    template <class Self> static auto &checked(Self &self) {
        if (!self) {
#ifdef __cpp_exceptions
            throw Error(self.error());
#else
            static_cast<void>(std::fprintf(stderr, "everyfloat: %s\n", self.error().what()));
            std::abort();
#endif
        }
        return std::get<T>(self.outcome_);
    }

    std::variant<T, Error> outcome_;
};

/// A result, with the flags that computing it raised.
template <class T> struct Rounded {
    T value;
    ef_flags flags;
};

namespace detail {

template <auto Free> struct Deleter {
    template <class T> void operator()(T *pointer) const { Free(pointer); }
};
template <class T, auto Free> using Owner = std::unique_ptr<T, Deleter<Free>>;

/// Calls a C function whose last argument is its output, of type `Raw`.
template <class T, class Raw = T, class Function, class... Arguments>
Result<T> call(Function function, Arguments... arguments) {
    Raw raw{};
    const ef_status status = function(arguments..., &raw);
    return status == EF_OK ? Result<T>(T(raw)) : Error(status);
}

/// `value` is read only now, after the call that gave `status` has filled it.
template <class T = std::monostate> Result<T> finish(ef_status status, const T &value = {}) {
    return status == EF_OK ? Result<T>(value) : Error(status);
}

template <class T> T sized() {
    T made{};
    made.struct_size = sizeof made;
    return made;
}

} // namespace detail

/// Text or bytes that the library made.
class Buffer {
public:
    explicit Buffer(ef_buffer *owned) : buffer_(owned) {}
    [[nodiscard]] const char *data() const { return ef_buffer_data(buffer_.get()); }
    [[nodiscard]] size_t size() const { return ef_buffer_size(buffer_.get()); }
    [[nodiscard]] std::string_view view() const { return {data(), size()}; }

private:
    detail::Owner<ef_buffer, ef_buffer_free> buffer_;
};

inline Result<ef_format> find_format(const char *name) { return detail::call<ef_format>(ef_format_find, name); }
inline Result<ef_format> define_format(const char *toml) { return detail::call<ef_format>(ef_format_define, toml); }
inline Result<Buffer> format_name(ef_format format) {
    return detail::call<Buffer, ef_buffer *>(ef_format_name, format);
}

inline Result<ef_format_info> describe(ef_format format) {
    auto info = detail::sized<ef_format_info>();
    return detail::finish(ef_format_describe(format, &info), info);
}

inline Result<ef_operation> find_operation(const char *name) {
    return detail::call<ef_operation>(ef_operation_find, name);
}

inline Result<uint64_t> type_size(const char *mlir_type, const char *figure, const char *options = nullptr) {
    return detail::call<uint64_t>(ef_type_size, mlir_type, figure, options);
}

/// A double as a value in f64.
inline ef_value from_double(double number) {
    static const ef_format f64 = find_format("f64").value();
    ef_value value{f64, {0, 0}};
    std::memcpy(&value.code.low, &number, sizeof number);
    return value;
}

/// An integer as an operand.
constexpr ef_value integer(int64_t number) { return {0, {static_cast<uint64_t>(number), number < 0 ? UINT64_MAX : 0}}; }

inline Result<ef_class> classify(const ef_value &value) {
    ef_class kind{};
    return detail::finish(ef_classify(&value, &kind, nullptr), kind);
}

inline Result<std::string> print(const ef_value &value, const char *options = nullptr) {
    std::string text(63, '\0');
    size_t length = 0;
    ef_status status = ef_print(&value, options, text.data(), text.size() + 1, &length);
    text.resize(length);
    if (status == EF_SHORT_BUFFER) {
        status = ef_print(&value, options, text.data(), text.size() + 1, nullptr);
    }
    return detail::finish(status, text);
}

/// The format of results, and how to round into it.
class Context {
public:
    explicit Context(ef_context *owned) : context_(owned) {}
    static Result<Context> make(ef_format format, const char *options = nullptr) {
        return detail::call<Context, ef_context *>(ef_context_new, format, options);
    }
    [[nodiscard]] const ef_context *get() const { return context_.get(); }

    Result<Rounded<ef_value>> parse(std::string_view text) const {
        Rounded<ef_value> read{};
        return detail::finish(ef_parse(get(), text.data(), text.size(), &read.value, &read.flags), read);
    }

    /// For an operation that gives one value.
    Result<Rounded<ef_value>> apply(ef_operation operation, std::initializer_list<ef_value> operands) const {
        Rounded<ef_value> one{};
        return detail::finish(ef_apply(get(), operation, operands.begin(), operands.size(), &one.value, 1, &one.flags),
                              one);
    }

    /// For any operation. Those of the `count` values that it does not give stay zero.
    Result<Rounded<std::vector<ef_value>>> apply(ef_operation operation, const std::vector<ef_value> &operands,
                                                 size_t count) const {
        Rounded<std::vector<ef_value>> all{std::vector<ef_value>(count), 0};
        return detail::finish(
            ef_apply(get(), operation, operands.data(), operands.size(), all.value.data(), count, &all.flags), all);
    }

    /// `a[0] * b[0] + a[1] * b[1] + ... + c`: exact and rounded once, or as the matrix unit of `like=` computes it.
    Result<Rounded<ef_value>> dot(std::vector<ef_value> a, const std::vector<ef_value> &b, ef_value c) const {
        if (a.size() != b.size()) {
            return Error(EF_MISMATCH, "a dot product needs factors of one length");
        }
        a.insert(a.end(), b.begin(), b.end());
        return reduce("dot", std::move(a), c);
    }

    /// The sum of `terms` and `c`, exact and rounded once.
    Result<Rounded<ef_value>> sum(std::vector<ef_value> terms, ef_value c) const {
        return reduce("sum", std::move(terms), c);
    }

private:
    Result<Rounded<ef_value>> reduce(const char *name, std::vector<ef_value> operands, ef_value c) const {
        operands.push_back(c);
        const auto all = apply(find_operation(name).value(), operands, 1);
        return all ? Result<Rounded<ef_value>>({all->value[0], all->flags}) : all.error();
    }

    detail::Owner<ef_context, ef_context_free> context_;
};

/// The memory of a container such as std::vector or std::array, or a pointer with a size in bytes.
template <class Void> struct Memory {
    Memory(Void *start, size_t bytes) : data(start), size(bytes) {}
    template <class Container, class = decltype(std::data(std::declval<Container &>()))>
    Memory(Container &items) : data(std::data(items)), size(std::size(items) * sizeof *std::data(items)) {}

    Void *data;
    size_t size;
};
using Input = Memory<const void>;
using Output = Memory<void>;

/// Converts arrays from one format to another.
class Cast {
public:
    explicit Cast(ef_cast *owned) : cast_(owned) {}
    static Result<Cast> make(ef_format source, ef_format target, const char *options = nullptr) {
        return detail::call<Cast, ef_cast *>(ef_cast_new, source, target, options);
    }
    [[nodiscard]] const ef_cast *get() const { return cast_.get(); }

    Result<> run(size_t count, Input input, Output output, uint64_t first_index = 0,
                 ef_losses *losses = nullptr) const {
        return detail::finish(
            ef_cast_run(get(), first_index, count, input.data, input.size, output.data, output.size, losses));
    }

private:
    detail::Owner<ef_cast, ef_cast_free> cast_;
};

/// A matrix in a scaled format.
struct Quantized {
    std::vector<uint8_t> elements;
    std::vector<uint8_t> scales;
    ef_tensor_scale tensor_scale;
};

/// Converts matrices of one shape to and from a scaled format.
class Quantizer {
public:
    explicit Quantizer(ef_quantizer *owned) : quantizer_(owned) {}
    static Result<Quantizer> make(ef_format plain, const char *scheme, size_t rows, size_t columns,
                                  const char *options = nullptr) {
        return detail::call<Quantizer, ef_quantizer *>(ef_quantizer_new, plain, scheme, rows, columns, options);
    }
    [[nodiscard]] const ef_quantizer *get() const { return quantizer_.get(); }

    Result<ef_quantizer_info> describe() const {
        auto info = detail::sized<ef_quantizer_info>();
        return detail::finish(ef_quantizer_describe(get(), &info), info);
    }

    Result<Quantized> quantize(Input values, ef_tensor_scale tensor_scale = {}) const {
        const auto info = describe();
        if (!info) {
            return info.error();
        }
        Quantized made{std::vector<uint8_t>(info->elements_size), std::vector<uint8_t>(info->scales_size),
                       tensor_scale};
        const ef_status status =
            ef_quantize(get(), values.data, values.size, made.elements.data(), made.elements.size(), made.scales.data(),
                        made.scales.size(), &made.tensor_scale);
        return status == EF_OK ? Result<Quantized>(std::move(made)) : Error(status);
    }

    Result<> dequantize(const Quantized &matrix, Output values) const {
        return detail::finish(ef_dequantize(get(), matrix.elements.data(), matrix.elements.size(), matrix.scales.data(),
                                            matrix.scales.size(), &matrix.tensor_scale, values.data, values.size));
    }

private:
    detail::Owner<ef_quantizer, ef_quantizer_free> quantizer_;
};

/// An ef_type, with its `struct_size` set and every other field zero.
inline ef_type blank_type() { return detail::sized<ef_type>(); }

/// Folds one operation, and gives a buffer for each of `result_types`.
inline Result<Rounded<std::vector<Buffer>>> fold(const char *operation, const std::vector<ef_constant> &operands,
                                                 const std::vector<const ef_type *> &result_types,
                                                 const char *options = nullptr, const char *attributes = nullptr) {
    std::vector<ef_buffer *> results(result_types.size());
    Rounded<std::vector<Buffer>> folded{};
    folded.value.reserve(results.size());
    const ef_status status = ef_fold(operation, attributes, options, operands.data(), operands.size(),
                                     result_types.data(), results.data(), results.size(), &folded.flags);
    if (status != EF_OK) {
        return Error(status);
    }
    for (ef_buffer *result : results) {
        folded.value.emplace_back(result);
    }
    return folded;
}

inline Result<Buffer> emit(ef_format source, ef_format target, const char *language, const char *name,
                           const char *options = nullptr) {
    return detail::call<Buffer, ef_buffer *>(ef_emit, source, target, options, language, name);
}

inline Result<std::vector<ef_step>> emit_steps(ef_format source, ef_format target, const char *options = nullptr) {
    const auto bytes = detail::call<Buffer, ef_buffer *>(ef_emit_steps, source, target, options);
    if (!bytes) {
        return bytes.error();
    }
    std::vector<ef_step> steps(bytes->size() / sizeof(ef_step));
    std::memcpy(steps.data(), bytes->data(), bytes->size());
    return steps;
}

inline Result<Buffer> fold_text(std::string_view text, const char *options = nullptr) {
    return detail::call<Buffer, ef_buffer *>(ef_fold_text, text.data(), text.size(), options, nullptr);
}

inline Result<Buffer> fold_spirv(Input binary, const char *options = nullptr) {
    return detail::call<Buffer, ef_buffer *>(ef_fold_spirv, binary.data, binary.size, options, nullptr);
}

/// What a Checker has found.
struct Report {
    uint64_t cases;
    uint64_t mismatches;
    std::string text;
};

/// An operation as it was meant to work, its test cases, and the answers so far.
class Checker {
public:
    using Codes = std::vector<ef_code>;

    explicit Checker(ef_checker *owned) : checker_(owned) {}
    static Result<Checker> make(const char *operation, ef_format source, ef_format target = 0,
                                const char *options = nullptr, ef_format addend = 0) {
        return detail::call<Checker, ef_checker *>(ef_checker_new, operation, source, addend, target, options);
    }
    [[nodiscard]] const ef_checker *get() const { return checker_.get(); }

    /// The operands of the next case. After the last, the error is `EF_END`.
    Result<Codes> next() const {
        Codes operands(counts()[0]);
        return detail::finish(ef_checker_next(get(), operands.data(), operands.size()), operands);
    }

    Result<Rounded<Codes>> expected(const Codes &operands) const {
        Rounded<Codes> right{Codes(counts()[1]), 0};
        return detail::finish(ef_checker_expected(get(), operands.data(), operands.size(), right.value.data(),
                                                  right.value.size(), &right.flags),
                              right);
    }

    /// Whether the answer is right.
    Result<bool> add(const Codes &operands, const Codes &results, ef_flags flags = EF_NO_FLAGS) const {
        const ef_status status =
            ef_checker_add(get(), operands.data(), operands.size(), results.data(), results.size(), flags);
        return detail::finish(status == EF_WRONG_ANSWER ? EF_OK : status, status == EF_OK);
    }

    Result<Report> report() const {
        Report made{};
        const auto text = detail::call<Buffer, ef_buffer *>(ef_checker_report, get(), &made.cases, &made.mismatches);
        return text ? Result<Report>({made.cases, made.mismatches, std::string(text->view())}) : text.error();
    }

private:
    [[nodiscard]] std::array<size_t, 2> counts() const {
        size_t operands = 0;
        size_t results = 0;
        ef_checker_counts(get(), &operands, &results);
        return {operands, results};
    }

    detail::Owner<ef_checker, ef_checker_free> checker_;
};

/// The option for an `llvm::RoundingMode`, or for its number. Dynamic and invalid modes give one that is refused.
template <class Mode> constexpr const char *llvm_rounding(Mode mode) {
    constexpr std::array options{"round=toward-zero", "round=nearest-even", "round=up", "round=down",
                                 "round=nearest-away"};
    const auto number = static_cast<size_t>(mode);
    return number < options.size() ? options[number] : "round=dynamic";
}

/// The flags as an `llvm::APFloat::opStatus`, which has the same five bits in the opposite order.
constexpr unsigned llvm_status(ef_flags flags) {
    unsigned status = 0;
    for (unsigned place = 0; place < 5; place++) {
        status = status << 1U | (flags >> place & 1U);
    }
    return status;
}

} // namespace everyfloat

#endif
